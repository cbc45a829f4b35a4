//! The values of agents that Hive runs.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    functions::{AgentFunctions, GateResult, StartCall, Tool, function_options, on_threads},
    hook::{Hook, HookOutcome},
    reflect::*,
    secret::{Secret, Variables},
    usage::Dollars,
};
use crate::error::{Error, Result};

words! {
    /// What an agent that Hive runs is doing.
    #[derive(Default)]
    pub enum AgentState {
        /// Its process is not ready yet.
        Starting = "starting",
        /// It waits for a job or for mail.
        Idle = "idle",
        /// It is in a turn, or one of its subagents is running.
        Working = "working",
        /// It waits for the answer to a permission request.
        Waiting = "waiting",
        /// It was stopped, has shut down, or has passed a budget. Its tasks are free.
        #[default]
        Stopped = "stopped",
        /// Its process ended unasked, or with the program that ran it. It keeps its tasks.
        Crashed = "crashed",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

impl AgentState {
    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Stopped | Self::Crashed)
    }
}

words! {
    /// Why an agent's process ended.
    pub enum ExitReason {
        /// It was stopped, its lead was closed, or it is no longer in a team.
        Stopped = "stopped",
        /// It agreed to a shutdown request.
        Shutdown = "shutdown",
        /// It passed its own budget, or the team's.
        Budget = "budget",
        /// It exited unasked, or was killed.
        Crashed = "crashed",
        /// The program that ran it ended without stopping it.
        Orphaned = "orphaned",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

record! {
    /// How an agent's process ended.
    #[derive(Eq, Hash)]
    pub struct AgentExit {
        /// Why.
        pub reason: ExitReason,
        /// The same in words, with the agent's name.
        pub message: String,
        /// Its exit code, if it gave one.
        pub code: Option<u64>,
        /// The number of the signal that killed it, if one did.
        pub signal: Option<u64>,
        /// The last 4 KiB of its standard error.
        pub stderr: String,
    }
}

record! {
    /// An agent that Hive runs or has run, as any process can read it.
    #[derive(Default, Eq, Hash)]
    pub struct AgentStatus {
        /// Its name.
        pub name: String,
        /// What it is doing. While its subagent runs in the background it is `working`, even after
        /// its idle notice.
        pub state: AgentState,
        /// The id of its process, while that runs.
        pub pid: Option<u64>,
        /// The session that holds its context.
        pub session_id: String,
        /// The tokens that count against its budget: input, cached or not, and output. A subagent's
        /// count up to a second late.
        pub tokens: u64,
        /// What it has spent, by the client's own estimate.
        pub dollars: Dollars,
        /// How its process last ended. Resuming does not clear it.
        pub exit: Option<AgentExit>,
        /// The request to the API that has failed, while it waits to try that again.
        pub retry: Option<AgentRetry> = default,
        /// When the rate limit that it has met is reset. It is cleared by the model's next response.
        pub rate_limited_until: Option<Timestamp> = default,
    }
}

record! {
    /// A request to the API that has failed, and that an agent's client will try again.
    #[derive(Eq, Hash)]
    pub struct AgentRetry {
        /// How often it has failed.
        pub attempt: u64,
        /// How often the client tries again before the turn fails.
        pub max_retries: u64,
        /// The client's word for the cause, such as `rate_limit`, `overloaded` or `server_error`.
        pub error: String,
        /// The HTTP status, if the API answered.
        pub status: Option<u64>,
        /// When the next try is due.
        pub next_at: Timestamp,
    }
}

record! {
    /// What a team's spawned agents have spent together, those who have left included.
    #[derive(Default)]
    pub struct TeamSpend {
        /// Tokens: input, cached or not, and output.
        pub tokens: u64,
        /// Dollars, by the client's own estimate.
        pub dollars: Dollars,
        /// The team's budget in tokens.
        pub token_budget: Option<u64>,
        /// The team's budget in dollars.
        pub dollar_budget: Option<f64>,
    }
}

/// A list that can be given and be empty.
type Names = Vec<String>;

builder! {
    /// How to start an agent.
    ///
    /// The client gets none of the variables that tie a process to the session, the editor or the
    /// tmux pane that started it, such as `CLAUDE_CODE_SESSION_ID`.
    #[derive(Default)]
    pub struct SpawnOptions {
        /// What an agent without a team is called in errors, and the name of the fake agent that
        /// plays it. The default is `agent`.
        name: Option<String>,
        /// A member's first message, from the lead. Without one, it waits for mail.
        prompt: Option<String>,
        /// The model that it runs on.
        model: Option<String>,
        /// The name of an agent definition for the client to load. An unknown one is refused.
        agent_type: Option<String>,
        /// The client's permission mode, such as `acceptEdits`. In `plan`, a member's lead approves its plan.
        /// The default is `default`, whatever the settings say.
        permission_mode: Option<String>,
        /// Whether a member starts in plan mode, and needs the lead to approve its plan.
        plan_mode_required: bool,
        /// Its working directory. The default is that of the session to resume, else the lead's or this
        /// program's.
        cwd: Option<PathBuf>,
        /// Whether that folder's hooks, variables, MCP servers, permission rules, agents and skills apply
        /// even if the user has not trusted it in Claude Code. Its CLAUDE.md always does.
        trust_folder: bool,
        /// Variables to add to this process's environment. Their values are never stored.
        env: Option<Variables>,
        /// Further arguments for the client, such as `--add-dir` and its value. One that
        /// would undo Hive's own is refused.
        args: Vec<Secret>,
        /// The client's program. The default is `claude`, on the `PATH` or where its installers put it.
        program: Option<PathBuf>,
        /// How many tokens it may spend in all its runs: input, cached or not, and output.
        token_budget: Option<u64>,
        /// How many dollars it may spend in all its runs, by the client's own estimate.
        dollar_budget: Option<f64>,
        /// Whether mail resumes a member after a stop or a crash, until the lead is closed. Each message
        /// does so at most once, and mail from before a stop does not. After the lead is closed or
        /// the program has ended, the option rests until the next `resume`.
        resume_on_mail: bool,
        /// A system prompt in place of the client's own.
        system_prompt: Option<String>,
        /// Text to add to the system prompt.
        append_system_prompt: Option<String>,
        /// The client's rules for the calls that need no permission, such as `Read` or `Bash(git log:*)`.
        allow: Vec<String>,
        /// Such rules for the calls that are refused, whatever `allow` or the gate says.
        deny: Vec<String>,
        /// The only tools of the client's own that it has. With an empty list it has none.
        builtin_tools: Option<Names>,
        /// How often its model may be asked in one job or turn.
        max_turns: Option<u64>,
        /// How long a turn may go without a word from the model or a tool's result, before it is
        /// interrupted and fails. A wait for this program's answer does not count.
        silence_timeout: Option<Duration>,
        /// How long the gate may take for one verdict. The default is 10 minutes.
        gate_timeout: Option<Duration>,
        /// A JSON Schema that the value of each of its jobs must fit.
        schema: Option<Value>,
        /// The id of a past session to go on with. Its earlier spend counts against no budget.
        resume: Option<String>,
        /// Whether to go on in a copy of that session, and leave the original as it is.
        fork: bool,
    }
    with {
        functions: AgentFunctions,
    }
}

function_options!(SpawnOptions);

builder! {
    /// What to change as an agent is resumed. A later run of the program must give it its tools and its
    /// gate again.
    #[derive(Default)]
    pub struct ResumeOptions {
        /// Variables in place of those that it was spawned with. A later run of the program must give
        /// them again.
        env: Option<Variables>,
        /// Whether to trust its folder from now on, in place of what it was spawned with.
        trust_folder: Option<bool>,
        /// A new budget in tokens, which includes what it has spent.
        token_budget: Option<u64>,
        /// A new budget in dollars, which includes what it has spent.
        dollar_budget: Option<f64>,
    }
    with {
        functions: AgentFunctions,
    }
}

function_options!(ResumeOptions);

builder! {
    /// How much a team's agents may spend together. What is left out has no limit.
    #[derive(Copy, Default)]
    pub struct Budget {
        /// Tokens: input, cached or not, and output.
        tokens: Option<u64>,
        /// Dollars, by the client's own estimate.
        dollars: Option<f64>,
    }
}

impl Budget {
    pub(crate) fn check_dollars(dollars: Option<f64>) -> Result<()> {
        match dollars {
            Some(dollars) if !(dollars.is_finite() && dollars >= 0.0) => {
                Err(Error::invalid(format!("{dollars} is no budget"), "Give 0 dollars or more"))
            }
            _ => Ok(()),
        }
    }
}
