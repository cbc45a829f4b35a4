//! The command line and the environment of a headless client.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    path::Path,
    process::Command,
};

use super::Agent;
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        agents::AgentRecord,
        launch::{ROOT_VARIABLE, member_flags, member_variables, word},
        releases::HEADLESS_TASK_TOOLS,
    },
    model::{Member, TeamConfig, Variables},
};

const HEADLESS: [&str; 9] = [
    "-p",
    "--verbose",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--permission-prompt-tool",
    "stdio",
    "--replay-user-messages",
];

pub(super) const BUDGET_FLAG: &str = "--max-budget-usd";

/// Flags that would undo Hive's own, or lose the agent's context.
const RESERVED_FLAGS: [&str; 17] = [
    "--",
    "--input-format",
    "--output-format",
    "--permission-prompt-tool",
    "--permission-mode",
    "--plan-mode-required",
    "--agent-id",
    "--agent-name",
    "--team-name",
    "--session-id",
    "--resume",
    "-r",
    "--continue",
    "-c",
    "--fork-session",
    "--no-session-persistence",
    BUDGET_FLAG,
];

/// What a session, its editor and its terminal set for the commands and hooks that they run. A name
/// that ends in `_` stands for all that start with it.
const SESSION_VARIABLES: [&str; 21] = [
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_AGENT_",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_PARENT_",
    "CLAUDE_CODE_PERSONS_",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_STARTER_",
    "CLAUDE_EFFORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PROJECT_DIR",
    "TMUX",
    "TMUX_PANE",
];

type Environment = BTreeMap<OsString, OsString>;

impl Agent {
    pub(super) fn command(
        &self,
        config: &TeamConfig,
        member: &Member,
        record: &AgentRecord,
        given: &Variables,
    ) -> Result<Command> {
        let (settings, team) = (&record.settings, &self.files.name);
        let is_lead = config.lead().is_some_and(|lead| lead.name == member.name);
        let lead_session = config.lead_session_id.as_deref().filter(|_| !is_lead);
        let mut command = Command::new(&settings.program);
        command.args(HEADLESS);
        command.args(member_flags(
            team,
            member,
            lead_session,
            settings.permission_mode.as_deref(),
        )?);
        command.arg(if record.has_context { "--resume" } else { "--session-id" });
        command.arg(word("the session's id", &record.session)?);
        check_args(&settings.args)?;
        command.args(&settings.args);

        let mut env = inherited_with(given)?;
        let root = Some(self.store.root()).filter(|root| !is_default_in(&env, root));
        for (name, value) in member_variables(team, self.files.task_list_name(), member, root) {
            match value {
                Some(value) => env.insert(name.into(), value.into()),
                None => env.remove(OsStr::new(name)),
            };
        }
        command.env_clear().envs(env).env(HEADLESS_TASK_TOOLS, "1");

        if let Some(cwd) = &member.cwd {
            // Starting would fail too, but with an error that seems to be about the program.
            if !cwd.is_dir() {
                let (reason, remedy) = ("there is no such folder to work in", "Check `cwd`");
                return Err(Error::new(ErrorKind::NotFound, reason, remedy).at(cwd));
            }
            command.current_dir(cwd);
        }
        Ok(command)
    }
}

fn check_args(args: &[String]) -> Result<()> {
    let flag_of =
        |arg: &String| RESERVED_FLAGS.into_iter().find(|it| arg.split('=').next() == Some(it));
    match args.iter().find_map(flag_of) {
        Some(flag) => Err(Error::invalid(
            format!("the argument {flag} would undo what Hive sets"),
            "Leave it out. The mode and the budget have options of their own",
        )),
        None if args.iter().any(|arg| arg.contains('\0')) => {
            Err(Error::invalid("an argument holds a null character", "Leave it out"))
        }
        None => Ok(()),
    }
}

/// A variable of the caller's session is left out even if `given` has it, as a copy of the caller's
/// environment would. Only another value counts as meant.
fn inherited_with(given: &Variables) -> Result<Environment> {
    let mut env: Environment = env::vars_os().filter(|(name, _)| !is_of_session(name)).collect();
    for (name, value) in &given.0 {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            let remedy = "Give a name without `=`, and no null character";
            return Err(Error::invalid(format!("the variable {name:?} cannot be set"), remedy));
        }
        if !(is_of_session(name.as_ref()) && env::var(name).as_ref() == Ok(value)) {
            env.insert(name.into(), value.into());
        }
    }
    Ok(env)
}

fn is_of_session(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    SESSION_VARIABLES.iter().any(|it| *it == name || (it.ends_with('_') && name.starts_with(it)))
}

/// Whether a client with that environment finds the root by itself.
fn is_default_in(env: &Environment, root: &Path) -> bool {
    let home = env.get(OsStr::new(if cfg!(windows) { "USERPROFILE" } else { "HOME" }));
    let home = home.map(Into::into).or_else(env::home_dir);
    !env.contains_key(OsStr::new(ROOT_VARIABLE))
        && home.is_some_and(|home| home.join(".claude") == root)
}
