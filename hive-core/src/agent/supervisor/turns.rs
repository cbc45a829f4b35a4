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
            output::{ClientOutput, TurnEnding, TurnResult},
        },
    },
    model::IdleNotification,
};

#[derive(Default)]
pub(super) struct RunningTurn {
    /// The lines that have started it. A hook can still block them, until the model has answered.
    openers: Vec<String>,
    /// The ids of the mail that it has been shown.
    mail: Vec<String>,
    has_responded: bool,
    is_interrupted: bool,
}

impl Supervisor {
    pub(super) fn take_output(&mut self, output: ClientOutput) {
        match output {
            ClientOutput::TurnStarted { session, mode, version } => {
                self.version = version;
                self.start_turn(session, mode);
            }
            ClientOutput::ModeChanged(mode) => {
                self.agent.slot.update(|slot| slot.record.settings.permission_mode = Some(mode));
            }
            ClientOutput::Queued => self.names_openers = true,
            ClientOutput::Taken(uuid) if self.turn.is_none() => self.next_openers.push(uuid),
            ClientOutput::Taken(uuid) => self.note_taken(&uuid),
            ClientOutput::Response { id, tokens } => {
                self.take_openers();
                self.turn.iter_mut().for_each(|turn| turn.has_responded = true);
                self.spend.add_response(id, tokens);
                self.is_cost_due = true;
            }
            ClientOutput::ToolsEnded => self.is_cost_due = true,
            ClientOutput::TurnEnded(result) => self.end_turn(&result),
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
        if self.turn.is_none() && !self.lines.is_any_queued() {
            let _ = reply.send(false);
            return;
        }
        self.interrupters.push(reply);
        self.interrupt_turn();
    }

    /// The client ignores an interrupt between turns, so each turn's start calls this again.
    pub(super) fn interrupt_turn(&mut self) {
        if let Some(turn) = &mut self.turn {
            turn.is_interrupted = true;
            self.client.process.write(Control::Interrupt.line());
        }
    }

    fn start_turn(&mut self, session: Option<String>, mode: Option<String>) {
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
            openers.extend(next.filter(|_| !self.names_openers).cloned());
            self.turn = Some(RunningTurn { openers, ..RunningTurn::default() });
        }
        if !self.interrupters.is_empty() || self.is_stopping() {
            self.interrupt_turn();
        }
    }

    fn note_taken(&mut self, uuid: &str) {
        // A turn that is being stopped will not act on it, so it is kept for the next run.
        let is_stopping = self.is_stopping();
        let Some(turn) = self.turn.as_mut().filter(|_| !is_stopping) else { return };
        let is_recorded = !(turn.has_responded && releases::forgets_mid_turn_lines(&self.version));
        turn.mail.extend(self.lines.take(uuid, is_recorded));
    }

    fn take_openers(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        turn.mail.extend(turn.openers.drain(..).flat_map(|uuid| self.lines.take(&uuid, true)));
    }

    fn end_turn(&mut self, result: &TurnResult) {
        self.spend.end_turn(result);
        self.answered_interrupters.append(&mut self.interrupters);
        let is_stopped = result.ending == TurnEnding::CutShort && self.is_stopping();
        if result.ending != TurnEnding::Completed && !is_stopped {
            self.take_openers();
        }
        self.lines.settle_taken();
        let mut turn = self.turn.take().unwrap_or_default();
        let idle = |reason| IdleNotification::new().idle_reason(reason);
        let notice = match result.ending {
            _ if is_stopped => return,
            TurnEnding::OverBudget => {
                self.step(Self::check_budgets);
                return self
                    .end_as(Ending::Budget("the budget that it started with is spent".into()));
            }
            TurnEnding::CutShort if turn.is_interrupted => idle("interrupted"),
            TurnEnding::CutShort | TurnEnding::Failed => self.failure_notice(&result.text),
            // If no model has answered its openers, they were commands, or a hook has blocked them.
            TurnEnding::Completed => {
                let had = turn.mail.len();
                turn.mail.extend(turn.openers.iter().flat_map(|uuid| self.lines.drop_queued(uuid)));
                match turn.mail.len() > had {
                    true => self
                        .failure_notice(&format!("A hook has blocked its mail. {}", result.text)),
                    false => idle("available").result(&result.text),
                }
            }
        };
        self.tell_idle(notice, turn.mail);
        // An approval of a shutdown is looked for after each turn.
        self.last_look = None;
    }

    fn failure_notice(&self, words: &str) -> IdleNotification {
        IdleNotification::new().idle_reason("failed").failure_reason(self.with_stderr(words.trim()))
    }
}
