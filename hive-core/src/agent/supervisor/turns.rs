//! Following a client's turns.

use std::sync::mpsc::Sender;

use super::{Supervisor, ending::Ending};
use crate::{
    clock,
    error::Error,
    format::{
        releases,
        stream::{
            input::{Control, refusal_line},
            output::{ClientOutput, TurnEnding},
        },
    },
    model::{AgentState, IdleNotification},
};

#[derive(Default)]
pub(super) struct RunningTurn {
    /// The lines that have started it. A hook can still block them, until the model has answered.
    openers: Vec<String>,
    /// The ids of the mail that it has been shown.
    mail: Vec<String>,
    /// The words of its model's latest response, once there is one.
    last_words: Option<String>,
    is_interrupted: bool,
}

impl Supervisor {
    pub(super) fn take_output(&mut self, output: ClientOutput) {
        match output {
            ClientOutput::TurnStarted { session, mode, version, names_lines } => {
                if let Some(definition) = self.unchecked_definition.take() {
                    self.agent.check_definition(&definition, &version);
                }
                (self.version, self.is_old_stream) = (version, !names_lines);
                self.start_turn(session, mode);
            }
            ClientOutput::ModeChanged(mode) => {
                self.agent.slot.update(|slot| slot.record.settings.permission_mode = Some(mode));
            }
            ClientOutput::Taken(uuid) if self.turn.is_none() => self.next_openers.push(uuid),
            ClientOutput::Taken(uuid) => self.note_taken(&uuid),
            ClientOutput::Response { id, tokens, text } => {
                self.spend.add_response(id, tokens);
                self.spend_checked_at = None;
                text.into_iter().for_each(|text| self.note_response(text));
            }
            ClientOutput::SubagentStarted(id) if self.is_old_stream => self.note_subagent(id),
            ClientOutput::SubagentStarted(_) => {}
            // See "held result" in `releases`: there a subagent counts until the result comes.
            ClientOutput::TaskEnded(_) if releases::holds_results(&self.version) => {}
            ClientOutput::TaskEnded(id) => self.subagents.retain(|it| *it != id),
            ClientOutput::Subagents(ids) => self.subagents = ids,
            ClientOutput::ToolsEnded => self.spend_checked_at = None,
            ClientOutput::TurnEnded(result) => {
                self.spend.end_turn(&result);
                self.subagents.retain(|_| !releases::holds_results(&self.version));
                if self.end_turn(result.ending, &result.text) {
                    self.answered_interrupters.append(&mut self.interrupters);
                }
            }
            ClientOutput::Permission { id, request } => self.ask_permission(id, request),
            ClientOutput::Withdrawn(id) => self.withdraw_permissions(Some(&id)),
            ClientOutput::OtherRequest { id, kind } => {
                let reason =
                    format!("the client's {kind:?} request was refused, since it needs a person");
                self.client.process.write(refusal_line(&id, "Nobody is there to answer"));
                self.agent.report(&Error::conflict(reason, "Run that work in a terminal"));
            }
            ClientOutput::Answer { answer: Ok(answer), .. } => {
                answer.dollars.inspect(|total| self.spend.note_cost(*total));
            }
            // The subagent has ended already.
            ClientOutput::Answer { id, .. } if id == Control::StopTask("").id() => {}
            ClientOutput::Answer { id, answer: Err(words) } => {
                let reason = format!("the client refused {id}: {words}");
                self.agent.report(&Error::conflict(reason, "Check what was asked of it"));
            }
        }
    }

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

    /// Whether an interrupt would have it start a turn with the lines that wait.
    pub(super) fn would_go_on(&self) -> bool {
        let is_opener = |uuid| self.turn.iter().any(|turn| turn.openers.contains(uuid));
        self.is_old_stream && !self.lines.queued().all(is_opener)
    }

    fn start_turn(&mut self, session: Option<String>, mode: Option<String>) {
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

    fn note_subagent(&mut self, id: String) {
        // See "late subagent" in `releases`.
        if self.turn.as_ref().is_some_and(|turn| turn.is_interrupted) {
            self.client.process.write(Control::StopTask(&id).line());
        }
        self.subagents.push(id);
    }

    fn note_taken(&mut self, uuid: &str) {
        // A turn that is being stopped will not act on it, so it is kept for the next run.
        let is_stopping = self.is_stopping();
        let Some(turn) = self.turn.as_mut().filter(|_| !is_stopping) else { return };
        let is_recorded =
            !(turn.last_words.is_some() && releases::forgets_mid_turn_lines(&self.version));
        turn.mail.extend(self.lines.take(uuid, is_recorded));
    }

    fn note_response(&mut self, words: String) {
        if !self.is_stopping() {
            self.take_openers();
        }
        self.turn.iter_mut().for_each(|turn| turn.last_words = Some(words.clone()));
    }

    fn take_openers(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        turn.mail.extend(turn.openers.drain(..).flat_map(|uuid| self.lines.take(&uuid, true)));
    }

    /// False if it was no turn that anyone had asked for or could have interrupted.
    fn end_turn(&mut self, ending: TurnEnding, words: &str) -> bool {
        let has_responded = self.turn.as_ref().is_some_and(|turn| turn.last_words.is_some());
        let is_stopped = ending == TurnEnding::CutShort && self.is_stopping();
        if (has_responded || ending != TurnEnding::Completed) && !is_stopped {
            self.take_openers();
        }
        self.lines.settle_taken();
        // An approval of a shutdown, and mail that has been held back, are looked for now.
        self.last_look = None;
        let mut turn = self.turn.take().unwrap_or_default();
        let idle = |reason| IdleNotification::new().idle_reason(reason);
        let notice = match ending {
            _ if is_stopped => None,
            TurnEnding::OverBudget => {
                self.step(Self::check_budgets);
                self.end_as(Ending::Budget("the budget that it started with is spent".into()));
                None
            }
            TurnEnding::CutShort if turn.is_interrupted => Some(idle("interrupted")),
            TurnEnding::CutShort | TurnEnding::Failed => Some(self.failure_notice(words)),
            // It was in a stop hook.
            TurnEnding::Completed if has_responded && turn.is_interrupted && words.is_empty() => {
                Some(idle("interrupted"))
            }
            TurnEnding::Completed if has_responded => Some(idle("available").result(words)),
            // A resumed client closes the background work of its last run in such a turn.
            TurnEnding::Completed if turn.openers.is_empty() && turn.mail.is_empty() => {
                return false;
            }
            // No model has answered its openers: they were commands, or a hook has blocked them.
            TurnEnding::Completed => match &self.lines.drop_queued(&turn.openers)[..] {
                [] => Some(idle("available").result(words)),
                // An older client has not said that it was this line, so that gets a second try.
                [message] if self.lines.is_last_alone || !self.is_old_stream => {
                    turn.mail.push(message.id.clone());
                    self.withhold(message.clone(), "a hook has blocked it");
                    Some(self.failure_notice(&format!("A hook has blocked its mail. {words}")))
                }
                several => {
                    self.lines.to_send_singly += several.len();
                    return false;
                }
            },
        };
        notice.into_iter().for_each(|notice| self.tell_idle(notice, turn.mail.clone()));
        true
    }

    fn failure_notice(&self, words: &str) -> IdleNotification {
        IdleNotification::new().idle_reason("failed").failure_reason(self.with_stderr(words.trim()))
    }
}
