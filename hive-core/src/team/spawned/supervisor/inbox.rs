//! Passing a member's mail to its client, which reads no inbox.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::Supervisor;
use crate::{
    agent::Ending,
    error::{Error, Result},
    format::{
        agents::AgentRecord,
        inbox::SHOWN_AT,
        stream::input::{Author, Control, permission_line},
        transcript::frame,
    },
    json::time,
    model::{Key, Message, Payload, PermissionResponse},
    session::links,
    store::{Operation, Version},
    team::mail::History,
};

/// A write in place can leave a file's metadata as it was, so the files are read this often anyway.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// The control messages that a client keeps from its model, beside those that Hive has types for.
const HIDDEN_TYPES: [&str; 7] = [
    "mode_set_request",
    "permission_request",
    "permission_response",
    "plan_approval_response",
    "sandbox_permission_request",
    "sandbox_permission_response",
    "team_permission_update",
];

/// When the config and the inbox were last read, their versions then, and whether it had jobs.
pub(super) struct InboxLook(Instant, [Option<Version>; 2], bool);

/// Where a message in an agent's inbox goes.
pub(crate) enum Route<'a> {
    /// To its model, after a change to that permission mode.
    Model {
        mode: Option<&'a str>,
    },
    Permission(&'a PermissionResponse),
    /// It stays unread, for the program behind a headless lead.
    Program,
    Nowhere,
}

impl<'a> Route<'a> {
    pub(crate) fn of(message: &'a Message, agent: &str, lead: &str) -> Self {
        let is_from_lead = message.sender == lead;
        match &message.payload {
            _ if agent == lead && message.is_for_program_of(lead) => Self::Program,
            Some(Payload::PermissionResponse(answer)) if is_from_lead => Self::Permission(answer),
            Some(Payload::PlanApprovalResponse(answer)) if is_from_lead => {
                let mode = answer.permission_mode.as_deref().unwrap_or("default");
                Self::Model { mode: answer.approved.then_some(mode) }
            }
            Some(Payload::PlanApprovalRequest(_)) => Self::Nowhere,
            Some(payload) if HIDDEN_TYPES.contains(&payload.type_name()) => Self::Nowhere,
            _ => Self::Model { mode: None },
        }
    }
}

impl Supervisor {
    pub(super) fn look_at_inbox(&mut self, op: Operation<'_>) -> Result<()> {
        let inbox = self.agent.inbox_of(self.agent.name());
        let versions = [op.version(&self.agent.files.config)?, op.version(inbox.path())?];
        // Mail that has waited for a job is looked for again once that is over.
        if let Some(InboxLook(time, seen, had_jobs)) = &self.last_look
            && *had_jobs == self.runner.is_busy_with_jobs()
            && *seen == versions
            && time.elapsed() < LOOK_INTERVAL
        {
            return Ok(());
        }
        self.last_look = Some(InboxLook(Instant::now(), versions, self.runner.is_busy_with_jobs()));
        match Error::unless_not_found(self.agent.membership(op)) {
            Ok(None) => self.runner.end_as(Ending::Removed),
            // Its mail need not wait for a damaged config.
            Err(error) if error.is_damage() => self.agent.report(&error),
            other => drop(other?),
        }
        if self.is_asked_to_shut_down && self.has_approved_shutdown(op)? {
            self.runner.end_as(Ending::Exited);
        }
        if self.runner.ending.is_some() {
            return Ok(());
        }

        let unread = inbox.unread_in(op)?;
        for problem in unread.problems() {
            self.agent.slot.add_problem(problem.clone());
        }
        self.pass_on(op, self.not_yet_passed_on(unread.into_vec()))
    }

    /// Mail is marked read only after the transcript has it, so a crash between the two shows it again.
    pub(super) fn find_repeats(&mut self, op: Operation<'_>) -> Result<()> {
        let (files, name) = (&self.agent.files, self.agent.name());
        if self.agent.inbox_of(name).unread_in(op)?.is_empty() {
            return Ok(());
        }
        let sessions = links::of_team(op, &files.name, files.created_at())?;
        if self.saved.has_context || sessions.values().filter(|it| *it == name).count() > 1 {
            let history = History::new(&files.transcripts(&self.agent.transcripts), Some(files));
            self.repeats = history.shown_but_unread(op, name)?;
        }
        Ok(())
    }

    fn pass_on(&mut self, op: Operation<'_>, mail: Vec<Message>) -> Result<()> {
        let mut for_model = Vec::new();
        // Two questions never share a turn, or the answer to one would pass for the other's.
        let mut has_question = self.lines.has_queued_question() || self.turn.question.is_some();
        let mut is_waiting = self.runner.client.is_behind()
            || self.lines.is_full()
            || self.runner.is_busy_with_jobs();
        for message in mail {
            match Route::of(&message, self.agent.name(), &self.lead) {
                // What follows waits too, to keep the order.
                Route::Model { .. } if is_waiting || (has_question && message.is_question()) => {
                    is_waiting = true
                }
                Route::Model { mode } => {
                    if let Err(error) = self.runner.restore_schema() {
                        let reason = format!("its mail waits, since {}", error.reason());
                        self.agent.report(&Error::new(
                            error.kind(),
                            reason,
                            error.remedy().to_owned(),
                        ));
                        is_waiting = true;
                        continue;
                    }
                    has_question |= message.is_question();
                    if let Some(mode) = mode {
                        self.runner.client.connection.request(Control::SetMode(mode));
                    }
                    self.is_asked_to_shut_down |=
                        matches!(message.payload, Some(Payload::ShutdownRequest(_)));
                    for_model.push(message);
                }
                Route::Permission(answer) => {
                    // What was sent before the answer reaches the model with the tool's result.
                    self.write_mail(&std::mem::take(&mut for_model));
                    self.answer(op, &message, answer)?;
                }
                Route::Program => {}
                Route::Nowhere => self.withhold(message, "a teammate does not act on it"),
            }
        }
        self.write_mail(&for_model);
        Ok(())
    }

    fn write_mail(&mut self, mut mail: &[Message]) {
        let is_alone = self.lines.to_send_singly > 0;
        if is_alone {
            let is_free =
                !self.runner.client.is_in_turn() && !self.runner.client.has_queued_lines();
            mail = &mail[..mail.len().min(is_free.into())];
            self.lines.to_send_singly -= mail.len();
        }
        for mail in mail.chunks(frame::MOST_IN_A_TURN) {
            let text = frame::render_all(mail, |message| self.repeats.contains(&message.id));
            let uuid = self.runner.client.write_turn(&text, Author::Program);
            self.lines.add(uuid, &text, mail.to_vec());
            self.lines.is_last_alone = is_alone;
        }
    }

    /// Tells whoever has asked which of the agent's messages can be the answer.
    pub(super) fn mark_shown_questions(&mut self, op: Operation<'_>) -> Result<()> {
        while let Some((question, at)) = self.lines.shown_questions.last() {
            let inbox = self.agent.inbox_of(self.agent.name());
            inbox.set_key(op, question, SHOWN_AT, time::spell(*at).into())?;
            self.lines.shown_questions.pop();
        }
        Ok(())
    }

    pub(super) fn mark_taken_mail(&mut self, op: Operation<'_>) -> Result<()> {
        self.lines.settle_recorded();
        if self.lines.done.is_empty() {
            return Ok(());
        }
        // A resume must know of the session before the only other copy of its mail is given up.
        let record = self.update_record();
        if record.has_context && !self.saved.has_context {
            let (state, notices) = (self.saved.state, self.lasting_notices());
            let record = AgentRecord { state, notices, ..record };
            self.agent.files.save_agent(op, &record)?;
            self.saved = record;
        }
        let inbox = self.agent.inbox_of(self.agent.name());
        inbox.mark_delivered(op, &Vec::from_iter(&self.lines.done))?;
        self.lines.done.clear();
        inbox.archive_if_due(op);
        Ok(())
    }

    /// Two rows can be alike, so each message that is on its way stands for one row.
    fn not_yet_passed_on(&self, mut unread: Vec<Message>) -> Vec<Message> {
        let mut passed: HashMap<Key<String>, usize> = HashMap::new();
        for message in self.lines.mail() {
            *passed.entry(message.owned_key()).or_default() += 1;
        }
        unread.retain(|message| {
            let left = passed.get_mut(&message.owned_key()).filter(|it| **it > 0);
            left.map(|left| *left -= 1).is_none()
        });
        unread
    }

    fn answer(
        &mut self,
        op: Operation<'_>,
        row: &Message,
        answer: &PermissionResponse,
    ) -> Result<()> {
        let Some(at) = self.permissions.iter().position(|it| it.is_answered_by(answer)) else {
            self.withhold(row.clone(), "its request is no longer open");
            return Ok(());
        };
        // Marked first, since the lead can take an allowance back for as long as it is unread.
        if self.agent.inbox_of(self.agent.name()).mark_delivered(op, &[row])? > 0 {
            let open = self.permissions.remove(at);
            self.runner.client.connection.process.write(permission_line(
                &open.client_id,
                &open.input,
                answer,
            ));
        }
        Ok(())
    }

    pub(super) fn withhold(&mut self, message: Message, cause: &str) {
        let kind = message.payload.as_ref().map_or("message", Payload::type_name);
        let reason = format!(
            "the {kind} {:?} from {:?} was not passed on, since {cause}",
            message.id, message.sender
        );
        let error =
            Error::conflict(reason, "It is marked read. Send it in another form if it is needed");
        self.agent.report(&error.at(&self.agent.files.inbox(self.agent.name())));
        self.lines.done.push(message);
    }
}
