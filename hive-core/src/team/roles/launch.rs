//! The command line that starts a real teammate.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    error::{Error, Result},
    format::member::agent_id,
    model::{Launch, LaunchOptions, Member, TeamConfig},
    team::Team,
};

impl Launch {
    pub(super) fn new(
        team: &Team,
        config: &TeamConfig,
        member: Member,
        options: &LaunchOptions,
    ) -> Result<Self> {
        let (root, task_list, team) = (team.store.root(), team.tasks(), team.name());
        let mut command =
            vec![word("the program", options.program.as_deref().unwrap_or("claude"))?];
        let agent_id = agent_id(&member.name, team);
        let flags = [
            ("--agent-id", Some(&*agent_id)),
            ("--agent-name", Some(&member.name)),
            ("--team-name", Some(team)),
            ("--agent-color", member.color.as_deref()),
            ("--agent-type", member.agent_type.as_deref()),
            ("--parent-session-id", config.lead_session_id.as_deref()),
            ("--model", member.model.as_deref()),
            ("--permission-mode", options.permission_mode.as_deref()),
        ];
        for (flag, value) in flags {
            if let Some(value) = value {
                command.extend([flag.to_owned(), word(&format!("the value of {flag}"), value)?]);
            }
        }
        command.extend(member.plan_mode_required.then(|| "--plan-mode-required".to_owned()));

        let variables = [
            ("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", Some("1".into())),
            ("CLAUDE_CODE_ENABLE_TODO_TOOLS", Some("1".into())),
            ("CLAUDE_CODE_TEAM_NAME", Some(team.into())),
            // Always set, since a value inherited from the caller would give the teammate another
            // task list.
            ("CLAUDE_CODE_TASK_LIST_ID", Some(task_list.name().into())),
            ("CLAUDE_CODE_PLAN_MODE_REQUIRED", member.plan_mode_required.then(|| "true".into())),
            // Naming even the default root would move where the client looks for the user's login.
            ("CLAUDE_CONFIG_DIR", (!is_default(root)).then(|| root.to_string_lossy().into_owned())),
        ];
        let env = variables
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect();
        Ok(Self { member, command, env })
    }

    /// The command with its environment and folder, ready to be spawned.
    pub fn to_command(&self) -> Command {
        let mut command = Command::new(self.command.first().map_or("claude", String::as_str));
        command.args(self.command.iter().skip(1)).envs(&self.env);
        command.current_dir(self.member.cwd.clone().unwrap_or_else(|| PathBuf::from(".")));
        command
    }
}

/// One word of the command that is not a flag.
fn word(what: &str, value: &str) -> Result<String> {
    let fault = match value {
        _ if value.starts_with('-') => "would be taken for a flag",
        _ if value.contains(char::is_control) => "holds a control character",
        _ => return Ok(value.to_owned()),
    };
    let remedy = "Give a value that is one line, and does not start with `-`";
    Err(Error::invalid(format!("{what}, {value:?}, {fault}"), remedy))
}

fn is_default(root: &Path) -> bool {
    env::var_os("CLAUDE_CONFIG_DIR").is_none()
        && env::home_dir().is_some_and(|home| home.join(".claude") == root)
}
