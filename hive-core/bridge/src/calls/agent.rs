//! The calls of `Agent` and `JobStream`.

use std::time::Duration;

use hive_core::{
    Agent, AgentExit, AgentState, AgentStatus, ContextUsage, Job, JobStream, Problem,
    ResumeOptions, RunResult, Task, TimelineEntry,
};

use super::TYPED_RESULT;
use crate::args::Deadline;

const REPR: Option<&str> = Some("<Agent {self.name!r}, {self.state}>");

calls! {
    /// A real client that Hive runs, alone or as a member of a team. Give it jobs with `run`. Write to
    /// a member as to any teammate, through the lead.
    ///
    /// It runs until it is stopped or this program ends. A member also stops when its lead is closed,
    /// and an agent without a team when its handle is freed. Its properties follow a process that this
    /// program runs. For any other, they are as of the last `Lead.agent`.
    ///
    /// Mail that a `UserPromptSubmit` hook blocks is marked read, fails its turn and is listed in
    /// its problems. The messages that came with it are delivered.
    AGENT = Agent(agent: &Agent) [has_own_schema: true, python_repr: REPR] {
        /// Its name.
        Property name() -> String => agent.name().into(),
        /// What it is doing.
        Getter state() -> AgentState => agent.state(),
        /// The id of its process, while that runs.
        Getter pid() -> Option<u64> => agent.pid(),
        /// How its process last ended. Resuming does not clear it.
        Getter exit() -> Option<AgentExit> => agent.exit(),
        /// All of those at one moment, with its session, its spend, and any retry or rate limit.
        Getter status() -> AgentStatus => agent.status(),
        /// What it goes without, such as an untrusted folder's hooks or an MCP server that has failed, and
        /// what has gone wrong in serving it: the last 100.
        Getter problems() -> Vec<Problem> => agent.problems(),
        /// Gives it a job, and waits for the result of that job's own turn. The model gets the prompt
        /// as it is, so `@path` attaches no file. The prompt can have 8 MiB, the schema 100 kB, and the
        /// images 24 MiB in all.
        ///
        /// Jobs run one at a time, and a member's mail waits for them. A request for permission that
        /// neither a rule nor the gate answers is denied, and listed. A job with another schema than
        /// the last starts the client again, with its context.
        ///
        /// It fails as `job_failed` if its turn fails or is cut short, its value is missing or wrong, a
        /// budget is passed or the agent ends. A timeout or a cancellation interrupts the turn. Each of
        /// those errors has the job's `result`.
        Wait run(job: Job, timeout: Deadline) -> RunResult
            [is_adapted: true, generic: TYPED_RESULT] => agent.run(job.timeout(timeout.0))?,
        /// Starts a job as `run` does, and gives what happens in it as it happens. The `timeout` is for
        /// the whole job.
        Now stream(job: Job, timeout: Option<Duration>) -> JobStream
            [is_adapted: true, generic: Some("JobStream<T>")]
            => agent.stream(job.timeout(timeout.unwrap_or(Duration::MAX)))?,
        /// Has it use that model from its next request on, and after a resume.
        Io set_model(model: String) -> () => agent.set_model(&model)?,
        /// Puts it in that permission mode, such as `acceptEdits`, at once and after a resume.
        Io set_permission_mode(mode: String) -> () => agent.set_permission_mode(&mode)?,
        /// How full its context is, by its client's count.
        Io context() -> ContextUsage => agent.context()?,
        /// Ends its running command, its turn and its subagents, and says whether it was at work. It keeps its
        /// context. A job or mail that was waiting starts the next turn.
        Io interrupt() -> bool => agent.interrupt()?,
        /// Gives it its user's own words, as if typed: `@path` attaches that file. They pass through
        /// no inbox, so they are lost if it ends before it takes them. During a job, they are refused.
        Io say(text: String) -> () [lane: Some("`say ${this.name}`")] => agent.say(&text)?,
        /// Ends its process and all that this has started. Stopping twice is no error. A member's
        /// unfinished tasks are freed, and given. It stays in the roster, and its mail waits.
        ///
        /// It interrupts the turn, closes the input and sends SIGTERM, and kills the process after
        /// 3 s. The descendants then get SIGTERM, and SIGKILL after 1 s, as they do after a crash.
        Io stop() -> Vec<Task> [closes: true] => agent.stop()?,
        /// Starts a stopped or crashed agent again, with its context and all that was set.
        /// It takes the mail that has waited, and is otherwise idle. A running one only gets the
        /// new budgets.
        Io resume(options: ResumeOptions) -> () [is_adapted: true] => agent.resume_with(options)?,
    }
}

calls! {
    /// What happens in one job: its prompt, each piece of text as it is written, the whole texts, the
    /// tool calls, the permissions, the spend and the end of its turn, as a timeline's entries.
    ///
    /// Iterate it, and then take its `result`. If the job fails, the iteration ends with that error.
    /// Closing or dropping it early interrupts the job, and so does cancelling a wait on it.
    JOB_STREAM = JobStream(stream: &JobStream) [is_event_source: true, is_generic: true] {
        /// Whether it has been closed.
        Getter is_closed() -> bool => stream.is_closed(),
        /// The entries since the last poll, waiting for the first. Empty at the deadline, and at once
        /// after the last entry of a job that has succeeded.
        Poll poll(timeout: Deadline) -> Vec<TimelineEntry> => stream.poll(timeout.0)?,
        /// Waits for the job to end, and gives what `Agent.run` would. After this call's `timeout`,
        /// the job goes on.
        Wait result(timeout: Deadline) -> RunResult [is_adapted: true, generic: TYPED_RESULT]
            => stream.with_timeout(timeout.0).result()?,
        /// Ends an iteration, and interrupts the job unless that has ended. It does not wait.
        Now close() -> () [closes: true] => stream.close(),
    }
}
