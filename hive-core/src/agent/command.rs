//! The command line of a headless client.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use serde_json::Value;

use super::{
    environment::{Environment, is_yes},
    instructions::{INSTRUCTIONS_VARIABLE, instructions_for},
    limits::ToolLimits,
    trust::{self, Trust},
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        agents::AgentRecord,
        launch::{REPOSITORY_VARIABLES, ROOT_VARIABLE, limit_flags, word},
        releases::{HEADLESS_TASK_TOOLS, LONGEST_HOOK},
        stream::{
            input::Introduction,
            schema::{ResultSchema, SCHEMA_FLAG},
            server::check_tools,
        },
    },
    model::{AgentFunctions, Variables},
    store::{Operation, real_path},
};

const HEADLESS: [&str; 10] = [
    "-p",
    "--verbose",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--permission-prompt-tool",
    "stdio",
    "--replay-user-messages",
    // Only those rows have a response's output tokens before its turn ends.
    "--include-partial-messages",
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

const USER_SETTINGS: &str = "settings.json";
const SOURCES_FLAG: &str = "--setting-sources";

/// The variables and flags that start a reduced client, and what that goes without.
const REDUCTIONS: [(Option<&str>, Option<&str>, &str); 5] = [
    (Some("CLAUDE_CODE_SIMPLE"), Some("--bare"), "most tools, hooks and CLAUDE.md"),
    (Some("CLAUDE_CODE_SAFE_MODE"), Some("--safe-mode"), "hooks, MCP servers and CLAUDE.md"),
    (Some("CLAUDE_CODE_SKIP_PROMPT_HISTORY"), None, "a transcript, so it cannot be resumed"),
    (Some("CLAUDE_CODE_DISABLE_CLAUDE_MDS"), None, "CLAUDE.md"),
    (None, Some("--restricted"), "some tools, hooks and CLAUDE.md"),
];

/// It outranks `--permission-mode`.
const BYPASS_FLAG: &str = "--dangerously-skip-permissions";

/// What a client is to be started with.
pub(crate) struct ClientSetup<'a> {
    pub(crate) record: &'a AgentRecord,
    /// This process's own folder by default.
    pub(crate) cwd: Option<&'a Path>,
    pub(crate) env: &'a Variables,
    pub(crate) functions: &'a AgentFunctions,
    /// Its owner's flags, which name its model and its mode.
    pub(crate) flags: Vec<String>,
    /// Its owner's variables. One without a value is removed.
    pub(crate) variables: Vec<(&'static str, Option<String>)>,
    /// The agent definition that those flags name.
    pub(crate) definition: Option<&'a str>,
    pub(crate) must_plan: bool,
    pub(crate) is_member: bool,
    /// Stores that text as the instructions in a folder of the owner's, and gives the folder.
    pub(crate) store_instructions: &'a dyn Fn(&str) -> Result<PathBuf>,
}

/// The whole command, as it follows from a [`ClientSetup`].
pub(crate) struct Invocation {
    /// The agent's name.
    pub(super) name: String,
    program: PathBuf,
    args: Vec<OsString>,
    env: Environment,
    cwd: PathBuf,
    pub(super) schema: Option<ResultSchema>,
    pub(super) introduction: Introduction,
    pub(super) functions: AgentFunctions,
    pub(super) limits: ToolLimits,
    pub(super) needs_mail_tool: bool,
    pub(super) gate_timeout: Duration,
    pub(super) silence_timeout: Option<Duration>,
    /// What the agent will go without.
    pub(super) problems: Vec<Error>,
}

impl Invocation {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env.0).current_dir(&self.cwd);
        command.args(self.schema.iter().map(|schema| format!("{SCHEMA_FLAG}={}", schema.text)));
        command
    }

    fn note_reductions(&mut self, op: Operation<'_>, args: &[String]) {
        // The client says itself what is wrong with its user's settings.
        let settings = op.load::<Value>(&op.root().join(USER_SETTINGS)).ok();
        let is_in_settings = |name: &str| {
            let value = settings.as_ref().and_then(|it| it.content.as_ref()?["env"][name].as_str());
            value.is_some_and(|value| is_yes(value.as_ref()))
        };
        for (variable, flag, lacking) in REDUCTIONS {
            let variable = variable.filter(|name| self.env.is_on(name) || is_in_settings(name));
            if let Some(cause) = flag.filter(|flag| has_flag(args, flag)).or(variable) {
                let reason = format!("{cause} starts a reduced client, without {lacking}");
                self.problems.push(Error::conflict(reason, "Unset it, unless that is meant"));
            }
        }
    }

    fn users_trust(&mut self, op: Operation<'_>, folder: &Path) -> Result<Trust> {
        let Some(client_state) = self.env.client_state() else { return Ok(Trust::Missing) };
        match trust::of(op, &client_state, folder) {
            Err(error) if error.is_about_one_file() => {
                let reason = format!("the folder counts as not trusted, since {}", error.reason());
                let problem = Error::new(error.kind(), reason, error.remedy().to_owned());
                self.problems.push(problem.at(error.path().unwrap_or(&client_state)));
                Ok(Trust::Missing)
            }
            other => other,
        }
    }

    pub(crate) fn new(op: Operation<'_>, setup: &ClientSetup<'_>) -> Result<Self> {
        let (settings, functions) = (&setup.record.settings, setup.functions);
        let (session, work) = (session_flags(setup.record)?, &settings.work);
        check_tools(&functions.tools, op.limits())?;
        check_args(&settings.args)?;
        let mode = settings.permission_mode.as_deref().filter(|it| *it != "bypassPermissions");
        if has_flag(&settings.args, BYPASS_FLAG) && (mode.is_some() || setup.must_plan) {
            let reason = format!("the argument {BYPASS_FLAG} would undo the permission mode");
            return Err(Error::invalid(reason, "Leave out one of them"));
        }

        let mut env = Environment::inherited_with(setup.env)?;
        for (name, value) in &setup.variables {
            match value {
                Some(value) => env.set(name, value),
                None => env.remove(name),
            }
        }
        if settings.is_for_task {
            for name in REPOSITORY_VARIABLES {
                env.remove(name);
            }
        }
        match env.has_as_default(op.root()) {
            true => env.remove(ROOT_VARIABLE),
            false => env.set(ROOT_VARIABLE, op.root()),
        }
        env.set(HEADLESS_TASK_TOOLS, "1");

        let flags = [setup.flags.clone(), limit_flags(work)?].concat();
        let flags = HEADLESS.into_iter().chain(flags.iter().map(String::as_str));
        let schema = work.schema.as_ref().map(|schema| ResultSchema::new(schema, op.limits()));
        let limits = ToolLimits::of(setup.definition, settings);
        let gate_timeout = work.gate_timeout.unwrap_or(LONGEST_HOOK);
        let mut invocation = Self {
            name: setup.record.name.clone(),
            program: env.find_program(&settings.program),
            args: flags.map(OsString::from).collect(),
            env,
            cwd: working_folder(setup.cwd)?,
            schema: schema.transpose()?,
            introduction: Introduction {
                system_prompt: work.system_prompt.clone(),
                append_system_prompt: work.append_system_prompt.clone(),
                has_tools: !functions.tools.is_empty(),
                // Hive's own limit comes first, since the client would let a turn end at its own.
                gate_patience: functions
                    .gate
                    .as_ref()
                    .map(|_| gate_timeout.saturating_add(LONGEST_HOOK)),
                guarded_tools: functions.guard.as_ref().map(|guard| guard.tools()),
            },
            functions: functions.clone(),
            needs_mail_tool: setup.is_member && limits.is_empty(),
            limits,
            gate_timeout,
            silence_timeout: work.silence_timeout,
            problems: Vec::new(),
        };
        invocation.note_reductions(op, &settings.args);
        let folder = real_path::of_directory(&invocation.cwd)?;
        let trust = match settings.trust_folder {
            true => Trust::Given,
            false => invocation.users_trust(op, &folder)?,
        };
        if !matches!(trust, Trust::Missing) {
            invocation.problems.extend(trust::damaged_settings(op, &folder)?);
        }
        match trust {
            Trust::Given if !has_flag(&settings.args, SOURCES_FLAG) => {
                let rules = trust::allow_rules(op, &folder)?.into_iter();
                invocation.args.extend(rules.map(|rule| format!("--allowedTools={rule}").into()));
            }
            Trust::Own | Trust::Given => {}
            Trust::Missing => invocation.leave_out_folder(op, setup, &folder)?,
        }
        invocation.args.extend(session.iter().chain(&settings.args).map(Into::into));
        Ok(invocation)
    }

    /// Has the client take nothing from its folder but the instructions.
    fn leave_out_folder(
        &mut self,
        op: Operation<'_>,
        setup: &ClientSetup<'_>,
        folder: &Path,
    ) -> Result<()> {
        let sources = Vec::from_iter(values_of(&setup.record.settings.args, SOURCES_FLAG));
        if sources.iter().flat_map(|it| it.split(',')).any(|it| !matches!(it.trim(), "" | "user")) {
            let reason =
                format!("{SOURCES_FLAG} would load the settings of a folder that is not trusted");
            return Err(Error::invalid(reason, "Leave it out, or give `trust_folder`").at(folder));
        }
        let home = self.env.home().as_deref().map(real_path::of_directory).transpose()?;
        self.problems.extend(trust::left_out(op, folder, home.as_deref())?);
        // The caller's own choice of sources leaves out the folder's instructions too.
        if !sources.is_empty() {
            return Ok(());
        }
        self.args.extend([SOURCES_FLAG.into(), "user".into()]);
        let instructions = instructions_for(op, folder)?;
        if !instructions.is_empty() {
            self.args
                .extend(["--add-dir".into(), (setup.store_instructions)(&instructions)?.into()]);
            self.env.set(INSTRUCTIONS_VARIABLE, "1");
        }
        Ok(())
    }
}

fn session_flags(record: &AgentRecord) -> Result<Vec<String>> {
    let own = word("the session's id", &record.session)?;
    let flags = match &record.fork_of {
        _ if record.has_context => vec!["--resume".into(), own],
        Some(original) => {
            let original = word("the session's id", original)?;
            vec!["--resume".into(), original, "--fork-session".into(), "--session-id".into(), own]
        }
        None => vec!["--session-id".into(), own],
    };
    Ok(flags)
}

fn working_folder(given: Option<&Path>) -> Result<PathBuf> {
    let own = || env::current_dir().map_err(|error| Error::io("find it", ".".as_ref(), error));
    let cwd = given.map(Path::to_owned).map_or_else(own, Ok)?;
    // Starting would fail too, but with an error that seems to be about the program.
    if !cwd.is_dir() {
        let (reason, remedy) = ("there is no such folder to work in", "Check `cwd`");
        return Err(Error::new(ErrorKind::NotFound, reason, remedy).at(&cwd));
    }
    Ok(cwd)
}

pub(super) fn has_flag(args: &[String], flag: &str) -> bool {
    args.iter().any(|arg| arg.split('=').next() == Some(flag))
}

/// The word after each use of that flag, or after its `=`.
pub(super) fn values_of<'a>(args: &'a [String], flag: &'a str) -> impl Iterator<Item = &'a str> {
    args.iter().enumerate().filter_map(move |(at, arg)| match arg.strip_prefix(flag)? {
        "" => args.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

fn check_args(args: &[String]) -> Result<()> {
    match RESERVED_FLAGS.into_iter().find(|flag| has_flag(args, flag)) {
        Some(flag) => Err(Error::invalid(
            format!("the argument {flag} would undo what Hive sets"),
            "Leave it out. The mode, the session and the budget have options of their own",
        )),
        None if args.iter().any(|arg| arg.contains('\0')) => {
            Err(Error::invalid("an argument holds a null character", "Leave it out"))
        }
        None => Ok(()),
    }
}
