//! The end of a client's process, asked for or not.

use std::{
    sync::mpsc::Sender,
    thread,
    time::{Duration, Instant},
};

use super::Supervisor;
use crate::{
    agent::TICK,
    clock,
    error::{Error, Result},
    format::agents::LeadNotice,
    json::Object,
    model::{AgentExit, AgentState, ExitReason, Payload, Task, TeammateTerminated},
    store::Operation,
};

/// How long a turn gets to end after an interrupt, before its process is asked to exit anyway.
const LONGEST_INTERRUPT: Duration = Duration::from_secs(2);

/// How long the first try at recording the end waits for locks. A stop waits as long.
const FIRST_SETTLING: Duration = Duration::from_secs(2);

pub(super) enum Ending {
    /// By `stop`, whose caller waits for the tasks.
    Asked(Sender<Result<Vec<Task>>>),
    /// It is out of the roster, or the team has ended.
    Removed,
    /// With what has been spent, in words.
    Budget(String),
    /// The client has exited, or has agreed to.
    Exited,
}

impl Supervisor {
    /// The first cause counts.
    pub(super) fn end_as(&mut self, ending: Ending) {
        let ending = self.ending.get_or_insert(ending);
        self.client.is_stopping = !matches!(ending, Ending::Exited);
    }

    pub(super) fn has_approved_shutdown(&self, op: Operation<'_>) -> Result<bool> {
        Ok(self.agent.inbox_of(&self.lead).messages_in(op)?.iter().any(|message| {
            message.sender == self.agent.name()
                && message.timestamp >= Some(self.started)
                && message.payload.as_ref().is_some_and(Payload::approves_shutdown)
        }))
    }

    pub(super) fn finish(mut self) {
        self.agent.slot.update(|slot| slot.is_ending = true);
        let ended = self.end_process();
        let store = self.agent.store.clone();
        let exit = self.exit(store.begin());
        let (reason, words) =
            (exit.reason, self.client.connection.with_stderr(&format!("{}.", exit.message)));

        self.client.count_last_response();
        if self.state() != AgentState::Idle {
            self.patient_step(|it, op| it.client.spend.count_transcripts(op));
        }
        if reason != ExitReason::Crashed {
            self.lines.settle_taken();
        }
        self.withdraw_permissions(None);
        self.step(Self::send_notices);
        let member = Error::unless_not_found(self.agent.membership(store.begin()));
        let is_member = !matches!(member, Ok(None));
        if is_member {
            self.patient_step(Self::mark_taken_mail);
        }
        let freed = member.and_then(|member| match member {
            Some((_, member)) if reason != ExitReason::Crashed => {
                let freed = self.agent.free_tasks(store.begin(), &member);
                self.agent.ignore_waiting_mail(store.begin()).and(freed)
            }
            _ => Ok(Vec::new()),
        });

        let mut record = self.update_record();
        record.end(exit, clock::now());
        record.notices = self.lasting_notices();
        if is_member && reason == ExitReason::Crashed {
            // Now that it counts as crashed, this also withdraws a plan.
            record.notices.push(LeadNotice::Withdrawal);
        }
        if is_member && matches!(reason, ExitReason::Budget | ExitReason::Crashed) {
            record.notices.push(LeadNotice::new(TeammateTerminated::new(words), Object::new()));
        }
        let is_resumable = matches!(reason, ExitReason::Stopped | ExitReason::Crashed)
            && record.settings.resume_on_mail
            && is_member;
        self.agent.slot.update(|slot| {
            (slot.record, slot.is_unsettled) = (record, true);
            slot.note_old_mail();
        });
        // This thread tries again for as long as it takes, so a failure is only a problem.
        if let Err(error) = self.agent.settle(store.begin_for(FIRST_SETTLING)) {
            self.agent.report(&error);
        }
        self.agent.slot.update(|slot| {
            slot.inputs = None;
            slot.mail_waiter = (is_resumable && !slot.is_released).then(|| thread::current().id());
            slot.unlock_if_unused();
        });

        let result = ended.and(freed).map_err(Error::after_write);
        result.as_ref().err().inspect(|error| self.agent.report(error));
        if let Some(Ending::Asked(reply)) = &self.ending {
            let _ = reply.send(result);
        }
    }

    /// An interrupt comes first, so that the transcript says what became of the running command.
    fn end_process(&mut self) -> Result<()> {
        if self.client.is_stopping && !self.client.would_go_on() {
            let started = Instant::now();
            self.client.interrupt();
            while self.client.is_in_turn()
                && started.elapsed() < LONGEST_INTERRUPT
                && !self.client.connection.process.has_exited()
            {
                self.take_inputs(TICK);
            }
        }
        let ended = self.client.connection.end();
        self.take_inputs(Duration::ZERO);
        ended
    }

    fn exit(&mut self, op: Operation<'_>) -> AgentExit {
        let has_approved = self.has_approved_shutdown(op).unwrap_or_else(|error| {
            self.agent.report(&error);
            false
        });
        let (reason, what) = match &self.ending {
            _ if has_approved => (ExitReason::Shutdown, "has shut down".to_owned()),
            Some(Ending::Asked(_)) => (ExitReason::Stopped, "was stopped".to_owned()),
            Some(Ending::Removed) => (ExitReason::Stopped, "is no longer in the team".to_owned()),
            Some(Ending::Budget(overrun)) => {
                (ExitReason::Budget, format!("was stopped, since {overrun}"))
            }
            Some(Ending::Exited) | None => {
                (ExitReason::Crashed, self.client.connection.how_it_ended())
            }
        };
        let (process, message) =
            (&self.client.connection.process, format!("{} {what}", self.agent.name()));
        let ((code, signal), stderr) = (process.outcome(), process.stderr());
        AgentExit { reason, message, code, signal, stderr }
    }
}
