//! The calls of `Agent`.

use hive_core::{Agent, AgentExit, AgentState, AgentStatus, Problem, ResumeOptions, Task};

const REPR: Option<&str> = Some("<Agent {self.name!r}, {self.state}>");

calls! {
    /// A real client that Hive runs as a member. Write to it as to any teammate, through the lead.
    ///
    /// It runs until it is stopped, its lead is closed or this program ends. Its properties follow a
    /// process that this program runs. For any other, they are as of the last `Lead.agent`.
    ///
    /// Mail that a `UserPromptSubmit` hook blocks is marked read, fails its turn and is listed in
    /// its problems. The messages that came with it are delivered.
    AGENT = Agent(agent: &Agent) [python_repr: REPR] {
        /// The member's name.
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
        /// Ends its running command, its turn and its subagents, and says whether it was at work. It keeps its
        /// context. Mail that was waiting for the command to end starts the next turn.
        Io interrupt() -> bool => agent.interrupt()?,
        /// Gives it its user's own words, as if typed: `@path` attaches that file. They pass through
        /// no inbox, so they are lost if it ends before it takes them.
        Io say(text: String) -> () [lane: Some("`say ${this.name}`")] => agent.say(&text)?,
        /// Ends its process and all that this has started. It frees its unfinished tasks, and gives
        /// them. It stays in the roster, and its mail waits. Stopping twice is no error.
        ///
        /// It interrupts the turn, closes the input and sends SIGTERM, and kills the process after
        /// 3 s. The descendants then get SIGTERM, and SIGKILL after 1 s, as they do after a crash.
        Io stop() -> Vec<Task> => agent.stop()?,
        /// Starts a stopped or crashed agent again, with its context, and returns when it is ready.
        /// It takes the mail that has waited, and is otherwise idle. A running one only gets the
        /// new budgets. It goes on in the permission mode that it was last in.
        Io resume(options: ResumeOptions) -> () => agent.resume_with(options)?,
    }
}
