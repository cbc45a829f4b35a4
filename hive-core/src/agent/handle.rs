//! The public handle of an agent, with or without a team.

use std::{fmt, sync::Arc};

use super::{
    job::QueuedJob,
    runner::{Call, Query},
    slot::{AgentSlot, not_running},
    stream::JobStream,
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{launch::word, stream::control::ControlAnswer},
    limits::Limits,
    model::{
        AgentExit, AgentState, AgentStatus, ContextUsage, Job, Problem, ResumeOptions, RunResult,
        Task,
    },
    store::{Operation, Store},
};

/// Whoever starts and stops an agent's client.
pub(crate) trait AgentOwner: Send + Sync {
    fn stop(&self, op: Operation<'_>) -> Result<Vec<Task>>;

    fn resume(&self, op: Operation<'_>, options: &ResumeOptions) -> Result<()>;

    /// Keeps the model for its later starts.
    fn store_model(&self, op: Operation<'_>, model: &str) -> Result<()>;

    /// Fails if another program runs it.
    fn check_not_elsewhere(&self, _op: Operation<'_>) -> Result<()> {
        Ok(())
    }
}

/// A real client that Hive runs, alone or as a member of a team. Give it jobs with [`run`](Self::run).
/// Write to a member as to any teammate, through the lead.
///
/// It runs until it is [stopped](Self::stop) or this program ends. A member also stops when its lead
/// is [closed](crate::Lead::close), and an agent without a team when its last handle is dropped.
///
/// Its getters follow a process that this program runs. For any other, they say what was known when
/// the handle was last given out.
#[derive(Clone)]
pub struct Agent {
    pub(super) store: Store,
    pub(super) slot: Arc<AgentSlot>,
    owner: Arc<dyn AgentOwner>,
}

impl Agent {
    pub(crate) fn new(store: &Store, slot: &Arc<AgentSlot>, owner: Arc<dyn AgentOwner>) -> Self {
        Self { store: store.clone(), slot: Arc::clone(slot), owner }
    }

    wait_controls!(store);

    /// Its name.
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

    /// Gives it a job, and waits for the result of that job's own turn.
    ///
    /// Jobs run one at a time, and a member's mail waits for them. A request for permission that
    /// neither a rule nor the gate answers is denied, and listed. A job with another schema than the
    /// last starts the client again, with its context.
    ///
    /// ```no_run
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// let agent = hive.spawn(hive_core::SpawnOptions::new().program("/opt/claude"))?;
    /// agent.run("Read the parser")?;
    /// println!("{}", agent.run("What would you change?")?.text);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `job_failed` if its turn fails or is cut short, its value is missing, a budget is passed or the
    /// agent ends. After `timeout` or `cancelled`, the turn has been interrupted. All of those carry a
    /// [`result`](Error::result). `conflict` unless this program is running it, and `unsupported` if the
    /// release could not keep to the job.
    pub fn run(&self, job: impl Into<Job>) -> Result<RunResult> {
        self.submit(self.prepare(job.into(), false)?)?.result()
    }

    /// Starts a job as [`run`](Self::run) does, and gives what happens in it as it happens.
    pub fn stream(&self, job: impl Into<Job>) -> Result<JobStream> {
        self.submit(self.prepare(job.into(), true)?)
    }

    /// Has it use that model from its next request on, and after a resume.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the client refuses it, and `conflict` unless this program is running it.
    pub fn set_model(&self, model: &str) -> Result<()> {
        self.ask(Query::SetModel(word("the model", model)?))?;
        self.owner.store_model(self.store.detached().begin(), model).map_err(Error::after_write)
    }

    /// Puts it in that permission mode, such as `acceptEdits`, at once and after a resume.
    ///
    /// # Errors
    ///
    /// As for [`set_model`](Self::set_model).
    pub fn set_permission_mode(&self, mode: &str) -> Result<()> {
        self.ask(Query::SetMode(word("the mode", mode)?)).map(drop)
    }

    /// How full its context is, by its client's count.
    ///
    /// # Errors
    ///
    /// `conflict` unless this program is running it, and `unsupported` on the oldest releases.
    pub fn context(&self) -> Result<ContextUsage> {
        Ok(self.ask(Query::Context)?.context)
    }

    /// Ends its running command, its turn and its subagents, and says whether it was at work.
    ///
    /// It keeps its context. A job or mail that was waiting starts the next turn.
    ///
    /// # Errors
    ///
    /// `conflict` if another program runs it.
    pub fn interrupt(&self) -> Result<bool> {
        let op = self.store.begin();
        match self.slot.request(op, Call::Interrupt, "end its turn")? {
            Some(was_in_turn) => Ok(was_in_turn),
            None => self.owner.check_not_elsewhere(op).map(|()| false),
        }
    }

    /// Gives it its user's own words, as if typed: `@path` attaches that file, and `/compact` is a
    /// command. They pass through no inbox, so they are lost if it ends before it takes them.
    ///
    /// # Errors
    ///
    /// `conflict` unless this program is running it, or while it is in a job or has much input
    /// unread.
    pub fn say(&self, text: &str) -> Result<()> {
        let op = self.store.begin();
        check_words(text, op.limits())?;
        op.check_cancelled().and(self.slot.with(|_| ()))?;
        let said = self.slot.request(op, |done| Call::Say(text.to_owned(), done), "take the text");
        said.map_err(Error::after_send)?.unwrap_or_else(|| Err(self.absence(op)))
    }

    /// Ends its process and all that this has started, politely and then by force. Stopping twice, or
    /// after a crash, is no error.
    ///
    /// A member's unfinished tasks are freed, and given. It stays in the roster, and its mail waits
    /// until it is [resumed](Self::resume).
    ///
    /// # Errors
    ///
    /// `conflict` if another program runs it. After `timeout` or `cancelled`, the stop goes on.
    pub fn stop(&self) -> Result<Vec<Task>> {
        let op = self.store.begin();
        let _transition = self.slot.begin_transition(op)?;
        self.owner.stop(op)
    }

    /// Starts a stopped or crashed agent again, with its context and all that was set, and returns when
    /// it is ready. It takes the mail that has waited, and is otherwise idle. A running one is left as
    /// it is.
    ///
    /// # Errors
    ///
    /// As for [`Lead::spawn`](crate::Lead::spawn). Also `conflict` if another program runs it or a
    /// budget is spent, `not_found` if it has left the team or its transcript is gone, and
    /// `invalid_input` if a later run of the program has not given it its variables or functions.
    pub fn resume(&self) -> Result<()> {
        self.resume_with(ResumeOptions::new())
    }

    /// [`resume`](Self::resume), with other variables, functions or budgets. A running agent gets the
    /// budgets at once, and the rest at its next start.
    pub fn resume_with(&self, options: ResumeOptions) -> Result<()> {
        let op = self.store.begin();
        let _transition = self.slot.begin_transition(op)?;
        self.owner.resume(op, &options)
    }

    /// Starts a job that lasts until its subagents have ended. Its prompt must not start with `/`.
    pub(crate) fn start_task(&self, prompt: String, is_streamed: bool) -> Result<JobStream> {
        let store = self.store.without_message_limit();
        let mut job = QueuedJob::new(store.begin(), self.name(), prompt.into(), is_streamed)?;
        (job.is_only, job.may_be_escaped) = (true, true);
        self.submit(job)
    }

    fn prepare(&self, job: Job, is_streamed: bool) -> Result<QueuedJob> {
        QueuedJob::new(self.store.begin(), self.name(), job, is_streamed)
    }

    pub(super) fn submit(&self, job: QueuedJob) -> Result<JobStream> {
        let (op, progress) = (self.store.begin(), Arc::clone(&job.progress));
        op.check_cancelled()?;
        match self.slot.send(Call::Job(job))? {
            true => Ok(JobStream::new(self, progress)),
            false => Err(self.absence(op)),
        }
    }

    fn ask(&self, query: Query) -> Result<ControlAnswer> {
        let op = self.store.begin();
        let answer = self.slot.request(op, |done| Call::Ask(query, done), "answer")?;
        answer.unwrap_or_else(|| Err(self.absence(op)))
    }

    /// Why no runner has taken a call.
    fn absence(&self, op: Operation<'_>) -> Error {
        self.owner.check_not_elsewhere(op).err().unwrap_or_else(|| not_running(self.name()))
    }
}

pub(super) fn check_words(text: &str, limits: &Limits) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid("the text is empty", "Give some words"));
    }
    let limit = limits.prompt_bytes();
    if text.len() > limit {
        let reason = format!("the prompt has {} bytes, of at most {limit}", text.len());
        return Err(Error::new(
            ErrorKind::TooLarge,
            reason,
            "Shorten it, or raise `max_message_bytes` above that",
        ));
    }
    Ok(())
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Agent");
        fields.field("name", &self.name()).field("state", &self.state()).finish_non_exhaustive()
    }
}
