//! Work that the client runs beside a conversation. It has nothing to do with the task list.

use std::{fmt, path::PathBuf};

use jiff::Timestamp;

/// One run of a background command or agent.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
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
}

/// What sort of work a background task is.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum BackgroundKind {
    /// A shell command.
    LocalBash,
    /// A subagent.
    LocalAgent,
    /// An agent on another machine.
    RemoteAgent,
    /// A teammate inside the lead's process.
    InProcessTeammate,
    /// A workflow.
    LocalWorkflow,
    /// A monitor on an MCP server.
    MonitorMcp,
    /// The client's own tidying of its memory.
    Dream,
    /// A kind that Hive does not know. It is `unknown` where nothing names the kind.
    Other(String),
}

static KINDS: [(BackgroundKind, &str, char); 7] = [
    (BackgroundKind::LocalBash, "local_bash", 'b'),
    (BackgroundKind::LocalAgent, "local_agent", 'a'),
    (BackgroundKind::RemoteAgent, "remote_agent", 'r'),
    (BackgroundKind::InProcessTeammate, "in_process_teammate", 't'),
    (BackgroundKind::LocalWorkflow, "local_workflow", 'w'),
    (BackgroundKind::MonitorMcp, "monitor_mcp", 'm'),
    (BackgroundKind::Dream, "dream", 'd'),
];

impl BackgroundKind {
    /// The client's name for it, such as `local_bash`.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Other(name) => name,
            _ => KINDS.iter().find(|(kind, ..)| kind == self).map_or("", |(_, name, _)| name),
        }
    }

    /// The letter that the ids of this kind start with.
    pub fn id_prefix(&self) -> Option<char> {
        KINDS.iter().find(|(kind, ..)| kind == self).map(|(.., prefix)| *prefix)
    }

    /// The kind that an id's first letter stands for.
    pub fn of_id(id: &str) -> Self {
        let known = KINDS.iter().find(|(.., prefix)| id.starts_with(*prefix));
        known.map(|(kind, ..)| kind.clone()).unwrap_or_default()
    }
}

impl Default for BackgroundKind {
    fn default() -> Self {
        Self::Other("unknown".to_owned())
    }
}

impl From<&str> for BackgroundKind {
    fn from(name: &str) -> Self {
        let known = KINDS.iter().find(|(_, known, _)| *known == name);
        known.map_or_else(|| Self::Other(name.to_owned()), |(kind, ..)| kind.clone())
    }
}

impl fmt::Display for BackgroundKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How far a background task has come.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum BackgroundState {
    /// Not started yet.
    Pending,
    /// At work.
    #[default]
    Running,
    /// Suspended, and able to go on.
    Paused,
    /// Ended well.
    Completed,
    /// Ended with an error.
    Failed,
    /// Ended by someone. Notifications also call this `stopped`.
    Killed,
    /// A state that Hive does not know, which it does not take for an end.
    Other(String),
}

impl BackgroundState {
    /// The client's name for it, such as `running`.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Killed => "killed",
            Self::Other(name) => name,
        }
    }

    /// Whether the run is over.
    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Killed)
    }
}

impl From<&str> for BackgroundState {
    fn from(name: &str) -> Self {
        match name {
            "pending" => Self::Pending,
            "running" => Self::Running,
            "paused" => Self::Paused,
            "completed" => Self::Completed,
            "failed" => Self::Failed,
            "killed" | "stopped" => Self::Killed,
            other => Self::Other(other.to_owned()),
        }
    }
}

impl fmt::Display for BackgroundState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl BackgroundTask {
    /// Whether it has completed, failed or been killed.
    pub fn has_ended(&self) -> bool {
        self.state.is_terminal()
    }
}
