//! The end of a client's process, asked for or not.

use std::{
    sync::mpsc::Sender,
    time::{Duration, Instant},
};

use super::Runner;
use crate::{
    error::Result,
    model::{AgentExit, ExitReason, Task},
    store::Operation,
};

/// How long a turn gets to end after an interrupt, before its process is asked to exit anyway.
const LONGEST_INTERRUPT: Duration = Duration::from_secs(2);

pub(crate) enum Ending {
    /// By `stop`, whose caller waits for the tasks.
    Asked(Sender<Result<Vec<Task>>>),
    /// It is out of the roster, or the team has ended.
    Removed,
    /// With what has been spent, in words.
    Budget(String),
    /// Its turn had to end for that reason, and has not.
    Stuck(String),
    /// The client has exited, or has agreed to.
    Exited,
}

impl Runner {
    /// The first cause counts.
    pub(crate) fn end_as(&mut self, ending: Ending) {
        let ending = self.ending.get_or_insert(ending);
        self.client.is_stopping = !matches!(ending, Ending::Exited);
    }

    /// Says whether it has interrupted the turn, which should then get a moment to end.
    pub(super) fn begin_end(&mut self) -> bool {
        self.slot.update(|slot| slot.is_ending = true);
        if matches!(self.ending, Some(Ending::Stuck(_))) {
            self.client.connection.process.skip_grace();
            return false;
        }
        let is_wanted = self.client.is_stopping && !self.client.would_go_on();
        if is_wanted {
            self.client.interrupt();
        }
        is_wanted
    }

    pub(super) fn is_turn_ending(&mut self, interrupted_at: Instant) -> bool {
        self.client.is_in_turn()
            && interrupted_at.elapsed() < LONGEST_INTERRUPT
            && !self.client.connection.process.has_exited()
    }

    /// How its process has ended. `has_shut_down` says that it had agreed to that.
    pub(crate) fn exit(&self, has_shut_down: bool) -> AgentExit {
        let (reason, what) = match &self.ending {
            _ if has_shut_down => (ExitReason::Shutdown, "has shut down".to_owned()),
            Some(Ending::Asked(_)) => (ExitReason::Stopped, "was stopped".to_owned()),
            Some(Ending::Removed) => (ExitReason::Stopped, "is no longer in the team".to_owned()),
            Some(Ending::Budget(overrun)) => {
                (ExitReason::Budget, format!("was stopped, since {overrun}"))
            }
            Some(Ending::Stuck(cause)) => {
                (ExitReason::Crashed, format!("was killed, since it ignored an interrupt: {cause}"))
            }
            Some(Ending::Exited) | None => {
                (ExitReason::Crashed, self.client.connection.process.how_it_ended())
            }
        };
        let (process, message) =
            (&self.client.connection.process, format!("{} {what}", self.slot.name));
        let ((code, signal), stderr) = (process.outcome(), process.stderr());
        AgentExit { reason, message, code, signal, stderr }
    }

    /// Counts what a process that has ended for that reason had not told of.
    pub(crate) fn count_last_spend(&mut self, op: Operation<'_>, reason: ExitReason) -> Result<()> {
        // A client that exits in good order has written its transcript.
        self.has_made_context |= reason != ExitReason::Crashed && self.first_line_at.is_some();
        self.client.count_last_response();
        if self.is_at_work() { self.client.spend.count_transcripts(op) } else { Ok(()) }
    }

    /// Ends the jobs, and answers a stop. The record must show the end by now.
    pub(crate) fn answer_callers(&mut self, exit: &AgentExit, stopped: Result<Vec<Task>>) {
        self.finish_job(Some(exit));
        self.waiting_jobs.clear();
        if let Some(Ending::Asked(reply)) = &self.ending {
            let _ = reply.send(stopped);
        }
    }
}
