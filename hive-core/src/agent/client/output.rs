//! What each line of a client's output changes, and what its owner is told of it.

use std::time::Instant;

use jiff::Timestamp;

use super::{Client, ClientEvent};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        releases,
        stream::{
            control::ControlAnswer,
            health::{MissingPart, api_failure},
            input::{Control, refusal_line},
            output::ClientOutput,
            schema::DELIVERY_TOOL,
        },
        transcript::row::{Kind, Row},
    },
    model::{ApiFailure, TurnOutcome},
};

/// The client tries a refused key for minutes. It renews a login or asks its key helper between the
/// tries, so the first refusals can still mend themselves.
const MOST_REFUSALS: u64 = 3;

impl Client {
    pub(super) fn take_output(&mut self, output: ClientOutput, now: Timestamp) {
        match output {
            ClientOutput::TurnStarted { session, mode, version, names_lines, missing, tools } => {
                self.report_missing(missing);
                tools.as_ref().inspect(|offered| self.report_missing_tools(offered));
                (self.version, self.is_old_stream) = (version, !names_lines);
                self.events.extend(mode.map(ClientEvent::ModeChanged));
                self.start_turn(session, now);
                let lacks_delivery = tools.is_some_and(|it| !it.contains(&DELIVERY_TOOL.into()));
                if self.schema.is_some() && lacks_delivery {
                    self.events.push(ClientEvent::CannotDeliver);
                }
            }
            ClientOutput::ModeChanged(mode) => self.events.push(ClientEvent::ModeChanged(mode)),
            ClientOutput::Taken(uuid) if !self.is_in_turn() => {
                self.openers.extend(self.queued.iter().find(|it| **it == uuid).cloned());
            }
            ClientOutput::Taken(_) if self.is_stopping => {}
            ClientOutput::Taken(uuid) => self.take_line(uuid, self.turns().is_answered()),
            ClientOutput::TakenWithoutImage(uuid, words) => {
                self.take_output(ClientOutput::Taken(uuid), now);
                let reason = format!("the client could not read an image: {words}");
                self.turn.verdict = Some((TurnOutcome::Failed, reason));
                self.interrupt();
            }
            ClientOutput::TextDeltas(pieces) => {
                self.heard_at = Instant::now();
                if self.streamed_calls.is_some() {
                    self.events.push(ClientEvent::Text(pieces, now));
                }
            }
            ClientOutput::Writing => self.heard_at = Instant::now(),
            ClientOutput::Row(line) => {
                if let Some(row) = Row::parse(&line) {
                    self.take_row(&row, now);
                }
            }
            ClientOutput::Retrying(notice) => {
                if notice.is_for_credentials() && notice.attempt >= MOST_REFUSALS {
                    let reason =
                        "The API has refused its key or its login (401). Check them, and its `env`";
                    self.turn.api_failure = Some(ApiFailure::Account);
                    self.fail_turn(reason.into());
                }
                self.events.push(ClientEvent::Retrying(notice, now));
            }
            ClientOutput::RateLimit(until) => self.events.push(ClientEvent::RateLimit(until)),
            ClientOutput::TaskStarted { id, is_agent } => {
                if is_agent && self.is_old_stream {
                    // See "late subagent" in `releases`.
                    if self.turns().is_interrupted() {
                        self.connection.request(Control::StopTask(&id));
                    }
                    self.subagents.push(id.clone());
                }
                self.tasks.push(id);
            }
            ClientOutput::TaskEnded(id) => {
                if self.subagents.contains(&id) {
                    self.untold_since = Some(Instant::now());
                }
                self.tasks.retain(|it| *it != id);
                // See "held result" in `releases`: there a subagent counts until the result comes.
                if !releases::holds_results(&self.version) {
                    self.subagents.retain(|it| *it != id);
                }
            }
            ClientOutput::Tasks { subagents, all } => {
                if self.subagents.iter().any(|id| !subagents.contains(id)) {
                    self.untold_since = Some(Instant::now());
                }
                (self.subagents, self.tasks) = (subagents, all);
            }
            ClientOutput::TurnEnded(result) => {
                self.count_last_response();
                self.spend.end_turn(&result);
                // The oldest releases tell of a subagent's end only after the result that it has held.
                if releases::holds_results(&self.version)
                    && self.subagents.drain(..).any(|id| self.tasks.contains(&id))
                {
                    self.untold_since = Some(Instant::now());
                }
                self.end_turn(result, now);
            }
            ClientOutput::Permission { id, request, subagent } => {
                self.take_permission(id, request, subagent)
            }
            ClientOutput::Denied(denial) => self.events.push(ClientEvent::Denied(denial)),
            ClientOutput::Hook { id, input, is_for_guard: true } => self.ask_guard(&id, &input),
            ClientOutput::Hook { id, input, .. } => self.take_callback(id, input),
            ClientOutput::Server(request, message) => self.take_server_message(request, message),
            ClientOutput::Withdrawn(id) => {
                if !self.gate.as_mut().is_some_and(|gate| gate.withdraw(Some(&id))) {
                    self.events.push(ClientEvent::PermissionWithdrawn(id));
                }
            }
            ClientOutput::OtherRequest { id, kind } => {
                self.connection.refuse(refusal_line(&id, "Nobody is there to answer"));
                let reason =
                    format!("the client's {kind:?} request was refused, since it needs a person");
                self.report(Error::conflict(reason, "Run that work in a terminal"));
            }
            ClientOutput::Answer { id, answer } => self.take_answer(&id, answer),
        }
    }

    fn take_answer(&mut self, id: &str, answer: Result<ControlAnswer, String>) {
        let asked = self.connection.close_request(id).unwrap_or(id);
        let refusal = |words: &str| format!("the client refused {asked}: {words}");
        if let Some(id) = id.parse().ok().filter(|id| self.awaited.remove(id)) {
            let answer = answer.map_err(|words| match releases::is_unknown_request(&words) {
                true => Error::new(ErrorKind::Unsupported, refusal(&words), "Update the client"),
                false => Error::invalid(refusal(&words), "Check what was asked of it"),
            });
            return self.events.push(ClientEvent::Answer(id, answer));
        }
        match answer {
            Ok(answer) => {
                answer.dollars.inspect(|total| self.spend.note_cost(*total));
                self.report_missing(answer.missing);
            }
            // The subagent has ended already.
            Err(_) if asked == Control::StopTask("").subtype() => {}
            // The start of the next turn tells the same.
            Err(_) if asked == Control::McpStatus.subtype() => {}
            Err(words) => {
                self.report(Error::conflict(refusal(&words), "Check what was asked of it"))
            }
        }
    }

    fn take_row(&mut self, row: &Row<'_>, now: Timestamp) {
        self.conversation.take(row, 0, now);
        self.add_entries_of(row, now);
        self.check_gate_was_asked(row);
        self.count_responses();
        (self.has_new_rows, self.heard_at) = (true, Instant::now());
        if row.kind == Kind::User {
            self.tools_ended_at = row.time().or(Some(now));
            self.untold_since.take_if(|_| row.subagent_call.is_none());
        } else if row.subagent_call.is_some() {
            self.turn.has_delegated = true;
        } else if row.kind == Kind::StreamEvent || row.is_from_model() {
            if let Some(words) = row.text().and_then(|text| text.string()) {
                self.turn.last_words = words;
            }
            if self.is_in_turn() && !self.is_stopping {
                // See "unnamed opener" in `releases`. A job must not rest on a guess, so only its echo
                // counts, which comes before the first whole response.
                let job = self.job_line.as_ref().filter(|_| self.is_old_stream);
                let guess = self.openers.extract_if(.., |uuid| job == Some(uuid)).next();
                self.take_openers();
                self.openers.extend(guess.filter(|_| row.kind == Kind::StreamEvent));
            }
            self.turn.api_failure = None;
            self.events.push(ClientEvent::Responded);
        } else if let Some(failure) = api_failure(row) {
            self.turn.api_failure = Some(failure);
        }
    }

    fn report_missing(&mut self, parts: Vec<MissingPart>) {
        for part in parts {
            let (reason, remedy) = match part {
                MissingPart::Server { name, status } => (
                    format!("it goes without the MCP server {name:?}, whose status is {status}"),
                    "Check the server's command, address and login",
                ),
                MissingPart::Plugin { name, cause } => (
                    format!("the plugin {name:?} did not load in full: {cause:.300}"),
                    "Check the plugin",
                ),
                MissingPart::MailTool if self.needs_mail_tool => (
                    "the client has started reduced, without SendMessage".to_owned(),
                    "Check its variables and the user's settings",
                ),
                MissingPart::MailTool => continue,
            };
            self.report(Error::conflict(reason, remedy));
        }
    }
}
