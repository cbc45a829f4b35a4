//! Work that the client runs beside a conversation. It has nothing to do with the task list.

use std::path::PathBuf;

use jiff::Timestamp;

use super::reflect::*;
use crate::error::Result;

record! {
    /// One run of a background command or agent.
    ///
    /// A run counts as `killed` when `TaskStop` ends it or its monitor expires. So does one that
    /// leaves a stream's list of running tasks, or whose lead's process exits, with no word of its
    /// end. Its `error` then says so, and a command's own process may still be running.
    ///
    /// A stream tells an end in two rows, so a poll between them lacks the summary. Transcripts
    /// give an agent's counters only at its end. The oldest clients list a teammate as a task that
    /// never ends.
    #[derive(Default, Eq, Hash)]
    pub struct BackgroundTask {
        /// The task's id, which it keeps when it is resumed.
        pub id: String,
        /// What tells this run from the task's others. Only recent clients give one.
        pub run_id: Option<String>,
        /// What sort of work it is.
        pub kind: BackgroundKind,
        /// How far it has come.
        pub state: BackgroundState,
        /// What it was started to do.
        pub description: Option<String>,
        /// The tool call that started it.
        pub tool_use_id: Option<String>,
        /// When it started. Older streams give no time.
        pub started_at: Option<Timestamp>,
        /// When it ended.
        pub ended_at: Option<Timestamp>,
        /// An agent's latest input plus its summed output. This is not its spend.
        pub progress_tokens: Option<u64>,
        /// How many tools an agent has called.
        pub tool_uses: Option<u64>,
        /// How long it has run, in milliseconds.
        pub duration_ms: Option<u64>,
        /// What an agent was last doing.
        pub activity: Option<String>,
        /// A command's output, or a link to an agent's transcript.
        pub output_file: Option<PathBuf>,
        /// How it ended, in words.
        pub summary: Option<String>,
        /// An agent's last answer.
        pub result: Option<String>,
        /// Why it failed, or why it ended without anyone having stopped it.
        pub error: Option<String> = default,
    }
    computed {
        /// Whether it has completed, failed or been killed.
        has_ended: bool,
    }
}

impl BackgroundTask {
    /// Whether it has completed, failed or been killed.
    pub fn has_ended(&self) -> bool {
        self.state.is_terminal()
    }
}

words! {
    /// What sort of work a background task is.
    pub open enum BackgroundKind {
        /// A shell command.
        LocalBash = "local_bash",
        /// A subagent.
        LocalAgent = "local_agent",
        /// An agent on another machine.
        RemoteAgent = "remote_agent",
        /// A teammate inside the lead's process.
        InProcessTeammate = "in_process_teammate",
        /// A workflow.
        LocalWorkflow = "local_workflow",
        /// A monitor on an MCP server.
        MonitorMcp = "monitor_mcp",
        /// The client's own tidying of its memory. This kind, the remote agent and the monitor are
        /// only reported, and were not observed.
        Dream = "dream",
    }
    /// A kind that Hive does not know. It is `unknown` where nothing names the kind.
    Other;
}

static ID_PREFIXES: [(BackgroundKind, char); 7] = [
    (BackgroundKind::LocalBash, 'b'),
    (BackgroundKind::LocalAgent, 'a'),
    (BackgroundKind::RemoteAgent, 'r'),
    (BackgroundKind::InProcessTeammate, 't'),
    (BackgroundKind::LocalWorkflow, 'w'),
    (BackgroundKind::MonitorMcp, 'm'),
    (BackgroundKind::Dream, 'd'),
];

impl BackgroundKind {
    /// The letter that the ids of this kind start with.
    pub fn id_prefix(&self) -> Option<char> {
        ID_PREFIXES.iter().find(|(kind, _)| kind == self).map(|(_, prefix)| *prefix)
    }

    /// The kind that an id's first letter stands for.
    pub fn of_id(id: &str) -> Self {
        let known = ID_PREFIXES.iter().find(|(_, prefix)| id.starts_with(*prefix));
        known.map(|(kind, _)| kind.clone()).unwrap_or_default()
    }
}

impl Default for BackgroundKind {
    fn default() -> Self {
        Self::Other("unknown".to_owned())
    }
}

words! {
    /// How far a background task has come.
    #[derive(Default)]
    pub open enum BackgroundState {
        /// Not started yet.
        Pending = "pending",
        /// At work.
        #[default]
        Running = "running",
        /// Suspended, and able to go on.
        Paused = "paused",
        /// Ended well.
        Completed = "completed",
        /// Ended with an error.
        Failed = "failed",
        /// Ended by someone. Notifications also call this `stopped`.
        Killed = "killed" | "stopped",
    }
    /// A state that Hive does not know, which it does not take for an end.
    Other;
}

impl BackgroundState {
    /// Whether the run is over.
    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Killed)
    }
}

record! {
    /// A stretch of a background task's output.
    #[derive(Eq, Hash)]
    pub struct BackgroundOutput {
        /// Up to 1 MiB. What is not UTF-8 reads as U+FFFD.
        pub text: String,
        /// Where to go on from.
        pub next_offset: u64,
        /// The task has ended, and this is the last of its output.
        pub finished: bool,
    }
}

record! {
    /// What a model is told when a background task ends.
    ///
    /// ```
    /// use hive_core::TaskNotification;
    ///
    /// let notice = TaskNotification::new("b1", "completed", "Built <main>").tool_uses(3_u64);
    /// assert_eq!(TaskNotification::parse(&notice.to_text()), [notice]);
    /// ```
    #[derive(Eq, Hash)]
    pub struct TaskNotification {
        /// The background task's id.
        pub task_id: String,
        /// How it ended.
        pub state: BackgroundState,
        /// The same, in words.
        pub summary: String,
        /// The tool call that started it.
        pub tool_use_id: Option<String> = default,
        /// Where its output is.
        pub output_file: Option<PathBuf> = default,
        /// An agent's last answer.
        pub result: Option<String> = default,
        /// An agent's latest input plus its summed output.
        pub progress_tokens: Option<u64> = default,
        /// How many tools an agent called.
        pub tool_uses: Option<u64> = default,
        /// How long it ran, in milliseconds.
        pub duration_ms: Option<u64> = default,
    }
}

impl TaskNotification {
    /// A notification with only what every one has.
    pub fn new(
        task_id: impl Into<String>,
        state: impl Into<BackgroundState>,
        summary: impl Into<String>,
    ) -> Self {
        Self {
            task_id: task_id.into(),
            state: state.into(),
            summary: summary.into(),
            tool_use_id: None,
            output_file: None,
            result: None,
            progress_tokens: None,
            tool_uses: None,
            duration_ms: None,
        }
    }

    /// The tool call that started the task.
    #[must_use]
    pub fn tool_use_id(self, tool_use_id: impl Into<String>) -> Self {
        Self { tool_use_id: Some(tool_use_id.into()), ..self }
    }

    /// Where its output is.
    #[must_use]
    pub fn output_file(self, output_file: impl Into<PathBuf>) -> Self {
        Self { output_file: Some(output_file.into()), ..self }
    }

    /// An agent's last answer.
    #[must_use]
    pub fn result(self, result: impl Into<String>) -> Self {
        Self { result: Some(result.into()), ..self }
    }

    /// An agent's latest input plus its summed output.
    #[must_use]
    pub fn progress_tokens(self, progress_tokens: impl Into<u64>) -> Self {
        Self { progress_tokens: Some(progress_tokens.into()), ..self }
    }

    /// How many tools an agent called.
    #[must_use]
    pub fn tool_uses(self, tool_uses: impl Into<u64>) -> Self {
        Self { tool_uses: Some(tool_uses.into()), ..self }
    }

    /// How long it ran, in milliseconds.
    #[must_use]
    pub fn duration_ms(self, duration_ms: impl Into<u64>) -> Self {
        Self { duration_ms: Some(duration_ms.into()), ..self }
    }
}
