//! The adapter that makes a headless client a member of a team.
//!
//! `start` has `launch` make a client ready, and hands it to a `supervisor` on a thread of its own.
//! That thread and the handles share a `slot`. Its `notices` reach the lead even after its end.

mod launch;
mod locks;
mod mail_wait;
mod notices;
mod slot;
mod start;
mod stop;
mod supervisor;

use std::{
    fmt,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::Duration,
};

pub(crate) use self::slot::TeamAgents;
#[cfg(feature = "testing")]
pub(crate) use self::supervisor::Route;
use self::{slot::AgentSlot, supervisor::Call};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{AgentExit, AgentState, AgentStatus, Member, Problem, TeamConfig},
    session::Index,
    store::{Operation, Store},
    team::{files::TeamFiles, mail::Inbox},
};

/// How often a wait for the supervisor looks at the cancel token.
const CANCEL_CHECK: Duration = Duration::from_millis(10);

/// A real client that Hive runs as a member. Write to it as to any teammate, through the lead.
///
/// Dropping the handle does not stop it: [`stop`](Self::stop) and [`Lead::close`](crate::Lead::close)
/// do, and so does the end of this program.
///
/// Its getters follow a process that this program runs. For any other, they say what was known when
/// the handle was last given out.
#[derive(Clone)]
pub struct Agent {
    store: Store,
    files: Arc<TeamFiles>,
    transcripts: Index,
    slot: Arc<AgentSlot>,
}

impl Agent {
    wait_controls!(store);

    /// The member's name.
    pub fn name(&self) -> &str {
        &self.slot.name
    }

    /// What it is doing.
    pub fn state(&self) -> AgentState {
        self.status().state
    }

    /// The id of its process, while that runs.
    pub fn pid(&self) -> Option<u64> {
        self.status().pid
    }

    /// How its process last ended. Resuming does not clear it.
    pub fn exit(&self) -> Option<AgentExit> {
        self.status().exit
    }

    /// All of those at one moment, with its session, its spend, and any retry or rate limit.
    pub fn status(&self) -> AgentStatus {
        self.slot.update(|state| state.record.status())
    }

    /// What it goes without, such as an untrusted folder's hooks or an MCP server that has failed, and what
    /// has gone wrong in serving it: the last 100.
    pub fn problems(&self) -> Vec<Problem> {
        self.slot.update(|state| state.problems.iter().cloned().collect())
    }

    /// Ends its running command, its turn and its subagents, and says whether it was at work.
    ///
    /// It keeps its context. Mail that was waiting for the command to end starts the next turn.
    ///
    /// # Errors
    ///
    /// `conflict` if another program runs it.
    pub fn interrupt(&self) -> Result<bool> {
        let op = self.store.begin();
        match self.request(op, Call::Interrupt, "end its turn")? {
            Some(was_in_turn) => Ok(was_in_turn),
            None => self.check_not_elsewhere(op).map(|()| false),
        }
    }

    /// Gives it its user's own words, as if typed: `@path` attaches that file, and `/compact` is a
    /// command. They pass through no inbox, so they are lost if it ends before it takes them.
    ///
    /// # Errors
    ///
    /// `conflict` unless this program is running it, or while it has much input unread.
    pub fn say(&self, text: &str) -> Result<()> {
        let op = self.store.begin();
        if text.trim().is_empty() {
            return Err(Error::invalid("the text is empty", "Give some words"));
        }
        if text.len() > op.limits().message_bytes {
            let reason = format!("{} bytes is over the message limit", text.len());
            return Err(Error::new(ErrorKind::TooLarge, reason, "Raise `max_message_bytes`"));
        }
        op.check_cancelled().and(self.slot.with(|_| ()))?;
        let said = self.request(op, |done| Call::Say(text.to_owned(), done), "take the text");
        if let Some(said) = said.map_err(Error::after_send)? {
            return said;
        }
        self.check_not_elsewhere(op)?;
        Err(Error::conflict(format!("{} is not running", self.name()), "Resume it first"))
    }

    /// Has the supervisor do something. `None` if there is none, or it has ended instead.
    fn request<T>(
        &self,
        op: Operation<'_>,
        call: impl FnOnce(Sender<T>) -> Call,
        what: &str,
    ) -> Result<Option<T>> {
        op.check_cancelled()?;
        let (reply, replies) = mpsc::channel();
        let inputs = self.slot.with(|state| state.inputs.clone())?;
        if inputs.is_none_or(|inputs| !inputs.send(call(reply))) {
            return Ok(None);
        }
        loop {
            match replies.recv_timeout(CANCEL_CHECK) {
                Ok(value) => return Ok(Some(value)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(_) if op.remaining().is_zero() => return Err(self.too_slow(what)),
                Err(_) => op.check_cancelled()?,
            }
        }
    }

    fn too_slow(&self, what: &str) -> Error {
        let reason = format!("{} did not {what} in time", self.name());
        Error::new(ErrorKind::Timeout, reason, "Try again with a longer timeout, or stop it")
    }

    fn check_not_elsewhere(&self, op: Operation<'_>) -> Result<()> {
        if !self.slot.is_locked_here()?
            && op.is_writer_lock_held(&self.files.agent_lock(self.name()))?
        {
            return Err(self.run_elsewhere());
        }
        Ok(())
    }

    fn run_elsewhere(&self) -> Error {
        let reason = format!("another program is running {}", self.name());
        Error::conflict(reason, "Stop it there, or end that program").at(&self.files.folder)
    }

    /// The config, and its entry there. `not_found` once it has left, even if its name is back.
    fn membership(&self, op: Operation<'_>) -> Result<(Arc<TeamConfig>, Member)> {
        let config = self.files.live_config(op)?.unwrap_or_default();
        let member = config.member(self.name());
        let Some(member) = member.filter(|it| it.agent_record_id() == Some(&self.slot.id)) else {
            let reason = format!("{} has left the team", self.name());
            let error = Error::new(ErrorKind::NotFound, reason, "Spawn a new agent");
            return Err(error.at(&self.files.config));
        };
        Ok((Arc::clone(&config), member.clone()))
    }

    fn inbox_of(&self, member: &str) -> Inbox {
        Inbox::new(&self.store, &self.files, member)
    }

    /// Lists a failure that no call could return.
    fn report(&self, error: &Error) {
        self.slot.add_problem(Problem::new(&error.clone().at(&self.files.folder), None));
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Agent");
        fields.field("name", &self.name()).field("state", &self.state()).finish_non_exhaustive()
    }
}
