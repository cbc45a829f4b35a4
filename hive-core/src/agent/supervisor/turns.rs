//! Following a client's turns.

use std::{
    sync::mpsc::Sender,
    time::{Duration, Instant},
};

use super::{Supervisor, ending::Ending};
use crate::{
    agent::spend::RecordedTokens,
    clock,
    format::{
        inbox::{REPLY_TO, TURN_MAIL},
        releases,
        stream::{input::Control, result::TurnEnding},
    },
    json::Object,
    model::{AgentState, IdleNotification},
};

/// How long a client takes to give a turn's result after its last response, unless a hook runs.
const RESULT_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct RunningTurn {
    /// The lines that have started it. A hook can still block them, until the model has answered.
    openers: Vec<String>,
    /// The ids of the mail that it has been shown.
    mail: Vec<String>,
    /// The words of its model's latest response, once there is one.
    last_words: Option<String>,
    /// Why that response ended, and when that was read.
    stop: Option<(String, Instant)>,
    /// The id of the question among its mail.
    pub(super) question: Option<String>,
    /// It has had something to do beside that question.
    has_other_work: bool,
    pub(super) has_delegated: bool,
    is_interrupted: bool,
    /// Why Hive has interrupted it, if nobody asked for that.
    failure: Option<&'static str>,
}

impl RunningTurn {
    /// Whether its model has just had its last word.
    pub(super) fn is_ending(&self) -> bool {
        self.stop
            .as_ref()
            .is_some_and(|(reason, at)| reason == "end_turn" && at.elapsed() < RESULT_DELAY)
    }

    /// See "no ending" in `releases`. A turn that has run its course has its model's last words as
    /// its result, and does not end on a tool call.
    fn was_halted(&self, result: &str) -> bool {
        let has_spoken = self.last_words.as_ref().is_some_and(|words| !words.trim().is_empty());
        let has_called = self.stop.as_ref().is_some_and(|(reason, _)| reason == "tool_use");
        result.is_empty() && (has_spoken || has_called)
    }

    /// The keys that its idle notice has beside the payload.
    fn notice_keys(&self) -> Object {
        let mut keys = Object::from_iter([(TURN_MAIL.to_owned(), self.mail.clone().into())]);
        if let Some(question) = self.question.clone().filter(|_| !self.has_other_work) {
            keys.insert(REPLY_TO.to_owned(), question.into());
        }
        keys
    }
}

impl Supervisor {
    pub(super) fn interrupt(&mut self, reply: Sender<bool>) {
        // The turn that the caller means can be one that its last message has yet to start.
        if self.turn.is_none() {
            self.last_look = None;
            self.step(Self::look_at_inbox);
        }
        if self.state() == AgentState::Idle {
            let _ = reply.send(false);
            return;
        }
        self.interrupters.push(reply);
        self.interrupt_turn();
    }

    pub(super) fn state(&self) -> AgentState {
        let is_at_work =
            self.turn.is_some() || !self.subagents.is_empty() || self.lines.is_any_queued();
        match (self.permissions.is_empty(), is_at_work) {
            (false, _) => AgentState::Waiting,
            (true, true) => AgentState::Working,
            (true, false) => AgentState::Idle,
        }
    }

    /// The client ignores an interrupt before a turn has started, so each start calls this again.
    pub(super) fn interrupt_turn(&mut self) {
        let request = if self.is_stopping() { Control::InterruptAll } else { Control::Interrupt };
        self.turn.iter_mut().for_each(|turn| turn.is_interrupted = true);
        if self.turn.is_some() || !self.subagents.is_empty() {
            self.client.process.write(request.line());
        }
        // See "held result" in `releases`.
        for id in self.subagents.iter().filter(|_| self.is_old_stream) {
            self.client.process.write(Control::StopTask(id).line());
        }
    }

    /// Ends the turn as a failure with that reason.
    pub(super) fn fail_turn(&mut self, reason: &'static str) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_interrupted) {
            turn.failure = Some(reason);
        }
        self.interrupt_turn();
    }

    /// Whether an interrupt would have it start a turn with the lines that wait.
    pub(super) fn would_go_on(&self) -> bool {
        let is_opener = |uuid| self.turn.iter().any(|turn| turn.openers.contains(uuid));
        self.is_old_stream && !self.lines.queued().all(is_opener)
    }

    pub(super) fn start_turn(&mut self, session: Option<String>, mode: Option<String>) {
        // See "held result" in `releases`.
        let held = self.turn.as_ref().filter(|_| self.is_old_stream && !self.subagents.is_empty());
        if let Some(words) = held.and_then(|turn| turn.last_words.clone()) {
            self.end_turn(TurnEnding::Completed, &words);
        }
        let is_new_session = self.agent.slot.update(|slot| {
            let record = &mut slot.record;
            record.since = clock::now();
            record.settings.permission_mode = mode.or(record.settings.permission_mode.take());
            let session = session.filter(|session| *session != record.session);
            record.has_context &= session.is_none();
            session.map(|session| record.session = session).is_some()
        });
        if is_new_session {
            self.lines.has_made_context = false;
            self.recorded = RecordedTokens::new(&self.agent, &self.update_record());
            self.spend.may_restart = true;
        }
        if self.turn.is_none() {
            let mut openers = std::mem::take(&mut self.next_openers);
            // See "unnamed opener" in `releases`. It takes its lines in order.
            let next = self.lines.queued().find(|uuid| !openers.contains(uuid));
            openers.extend(next.filter(|_| self.is_old_stream).cloned());
            self.turn = Some(RunningTurn { openers, ..RunningTurn::default() });
        }
        if !self.interrupters.is_empty() || self.is_stopping() {
            self.interrupt_turn();
        }
    }

    pub(super) fn note_subagent(&mut self, id: String) {
        // See "late subagent" in `releases`.
        if self.turn.as_ref().is_some_and(|turn| turn.is_interrupted) {
            self.client.process.write(Control::StopTask(&id).line());
        }
        self.subagents.push(id);
    }

    pub(super) fn note_taken(&mut self, uuid: &str) {
        // A turn that is being stopped will not act on it, so it is kept for the next run.
        let Some(turn) = self.turn.as_ref().filter(|_| !self.is_stopping()) else { return };
        self.take_line(uuid, turn.last_words.is_some());
    }

    fn take_line(&mut self, uuid: &str, is_mid_turn: bool) {
        let is_recorded = !(is_mid_turn && releases::forgets_mid_turn_lines(&self.version));
        let taken = self.lines.take(uuid, is_recorded, self.tools_ended_at);
        let Some((turn, mail)) = self.turn.as_mut().zip(taken) else { return };
        turn.has_other_work |= is_mid_turn || mail.is_empty();
        for message in mail {
            turn.mail.push(message.id.clone());
            match message.is_question() {
                true => turn.question = Some(message.id.clone()),
                false => turn.has_other_work = true,
            }
        }
    }

    pub(super) fn note_response(&mut self, words: String) {
        if !self.is_stopping() {
            self.take_openers();
        }
        self.note_api_works();
        if let Some(turn) = &mut self.turn {
            (turn.last_words, turn.stop) = (Some(words), None);
        }
    }

    pub(super) fn note_stop(&mut self, reason: Option<String>) {
        if let Some(turn) = &mut self.turn {
            turn.stop = reason.map(|reason| (reason, Instant::now()));
        }
    }

    fn take_openers(&mut self) {
        let openers = self.turn.as_mut().map(|turn| std::mem::take(&mut turn.openers));
        for uuid in openers.unwrap_or_default() {
            self.take_line(&uuid, false);
        }
    }

    /// False if it was no turn that anyone had asked for or could have interrupted.
    pub(super) fn end_turn(&mut self, ending: TurnEnding, words: &str) -> bool {
        let has_responded = self.turn.as_ref().is_some_and(|turn| turn.last_words.is_some());
        let is_stopped = ending == TurnEnding::CutShort && self.is_stopping();
        if (has_responded || ending != TurnEnding::Completed) && !is_stopped {
            self.take_openers();
        }
        self.lines.settle_taken();
        // An approval of a shutdown, and mail that has been held back, are looked for now.
        self.last_look = None;
        self.agent.slot.update(|slot| slot.record.retry = None);
        let mut turn = self.turn.take().unwrap_or_default();
        let has_prompt = self.lines.has_prompt_among(&turn.openers);
        let idle = |reason| IdleNotification::new().idle_reason(reason);
        let notice = match ending {
            _ if is_stopped => None,
            TurnEnding::OverBudget => {
                self.step(Self::check_budgets);
                self.end_as(Ending::Budget("the budget that it started with is spent".into()));
                None
            }
            TurnEnding::Halted(_) if self.is_stopping() => None,
            TurnEnding::CutShort | TurnEnding::Halted(_) if turn.is_interrupted => {
                Some(turn.failure.map_or(idle("interrupted"), |reason| self.failure_notice(reason)))
            }
            TurnEnding::Halted(cause) => Some(self.halted_notice(&cause, words)),
            TurnEnding::CutShort | TurnEnding::Failed => Some(self.failure_notice(words)),
            // It was in a stop hook.
            TurnEnding::Completed if has_responded && turn.is_interrupted && words.is_empty() => {
                (!self.is_stopping()).then(|| idle("interrupted"))
            }
            TurnEnding::Completed if turn.was_halted(words) => {
                Some(self.halted_notice("a hook or a limit", words))
            }
            TurnEnding::Completed if has_responded => Some(idle("available").result(words)),
            // A resumed client closes the background work of its last run in such a turn.
            TurnEnding::Completed if turn.openers.is_empty() && turn.mail.is_empty() => {
                return false;
            }
            // No model has answered its openers: they were commands, or a hook has blocked them.
            TurnEnding::Completed => match &self.lines.drop_queued(&turn.openers)[..] {
                [] if has_prompt => {
                    Some(self.failure_notice(&format!("A hook has blocked its prompt. {words}")))
                }
                [] => Some(idle("available").result(words)),
                // An older client has not said that it was this line, so that gets a second try.
                [message] if self.lines.is_last_alone || !self.is_old_stream => {
                    turn.mail.push(message.id.clone());
                    turn.question = message.is_question().then(|| message.id.clone());
                    self.withhold(message.clone(), "a hook has blocked it");
                    Some(self.failure_notice(&format!("A hook has blocked its mail. {words}")))
                }
                several => {
                    self.lines.to_send_singly += several.len();
                    return false;
                }
            },
        };
        if let Some(notice) = notice {
            self.tell_idle(notice, turn.notice_keys());
        }
        true
    }

    /// What it had said until then is kept.
    fn halted_notice(&self, cause: &str, words: &str) -> IdleNotification {
        let notice = self.failure_notice(&format!("Its turn was cut short: {cause}"));
        if words.is_empty() { notice } else { notice.result(words) }
    }

    fn failure_notice(&self, words: &str) -> IdleNotification {
        IdleNotification::new().idle_reason("failed").failure_reason(self.with_stderr(words.trim()))
    }
}
