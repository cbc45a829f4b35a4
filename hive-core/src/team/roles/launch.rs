//! The command line that starts a real teammate in a terminal.

use std::{env, path::Path, process::Command};

use crate::{
    error::Result,
    format::launch::{
        DEFAULT_PROGRAM, PLAN_MODE, ROOT_VARIABLE, member_flags, member_variables, plan_settings,
        word,
    },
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
        let lead_session = config.lead_session_id.as_deref();
        let mode = options.permission_mode.as_deref();
        let program = options.program.as_deref().unwrap_or(DEFAULT_PROGRAM);
        let mut command = vec![word("the program", program)?];
        command.extend(member_flags(team.name(), &member, lead_session, mode)?);
        if member.plan_mode_required || mode == Some(PLAN_MODE) {
            command.extend(["--settings".to_owned(), plan_settings().to_string()]);
        }

        let root = Some(team.store.root()).filter(|root| !is_default(root));
        let env = member_variables(team.name(), team.tasks().name(), &member)
            .into_iter()
            .chain([(ROOT_VARIABLE, root.map(|root| root.to_string_lossy().into_owned()))])
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect();
        Ok(Self { member, command, env })
    }

    /// The command with its environment and folder, ready to be spawned.
    pub fn to_command(&self) -> Command {
        let mut command =
            Command::new(self.command.first().map_or(DEFAULT_PROGRAM, String::as_str));
        command.args(self.command.iter().skip(1)).envs(&self.env);
        command.current_dir(self.member.cwd.as_deref().unwrap_or(Path::new(".")));
        command
    }
}

fn is_default(root: &Path) -> bool {
    env::var_os(ROOT_VARIABLE).is_none()
        && env::home_dir().is_some_and(|home| home.join(".claude") == root)
}
