//! A team's roster: who is in it, and changing it.

use super::{TeamFiles, with_remedy_if_corrupt};
use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    format::{app_roster::AppRoster, config::ConfigFile, names},
    model::{Member, TeamConfig, USER},
    store::{Operation, Write},
};

impl TeamFiles {
    /// The members in the config, and those in an app's own roster. `None` without a config.
    pub(crate) fn everyone(&self, op: Operation<'_>) -> Result<Option<Vec<Member>>> {
        let Some(config) = self.live_config(op)? else { return Ok(None) };
        Ok(Some([&config.members[..], &self.app_members(op)?].concat()))
    }

    pub(crate) fn is_app_member(&self, op: Operation<'_>, name: &str) -> Result<bool> {
        Ok(self.app_members(op)?.iter().any(|member| member.name == name))
    }

    fn app_members(&self, op: Operation<'_>) -> Result<Vec<Member>> {
        let remedy = "Mend it by hand, or with the app that wrote it";
        let loaded = op.load::<AppRoster>(&self.app_roster());
        let loaded = loaded.map_err(|error| with_remedy_if_corrupt(error, remedy))?;
        Ok(loaded.content.clone().unwrap_or_default().0)
    }

    pub(crate) fn find_member(&self, config: &TeamConfig, name: &str) -> Result<Member> {
        let names = config.members.iter().map(|member| &member.name);
        config.member(name).cloned().ok_or_else(|| self.no_member(name, names))
    }

    pub(crate) fn no_member(
        &self,
        name: &str,
        members: impl IntoIterator<Item: AsRef<str>>,
    ) -> Error {
        let (team, members) = (&self.name, list_or_none(members));
        let reason = format!("{name:?} is not in the team {team:?} (members: {members})");
        Error::new(ErrorKind::NotFound, reason, "Check the name, or add the member")
            .at(&self.config)
    }

    /// Refuses a name whose inbox would be another's on a filesystem that ignores case.
    pub(crate) fn check_inbox_spelling(&self, op: Operation<'_>, name: &str) -> Result<()> {
        let stems = self.inbox_names(op)?;
        let has_own = stems.contains(&names::path_name(name));
        match stems.iter().find(|stem| !has_own && names::collide(stem, name)) {
            Some(other) => Err(names::collision("inbox", name, other).at(&self.inbox(other))),
            None => Ok(()),
        }
    }

    pub(crate) fn edit_config(
        &self,
        op: Operation<'_>,
        mut edit: impl FnMut(&ConfigFile) -> Result<Vec<u8>>,
    ) -> Result<TeamConfig> {
        let written = self.write(op, Write::synced(&self.config_writer_lock()), |plan| {
            plan.lock(&self.config);
            let loaded = self.assume_alive(plan)?;
            let file = loaded.content.as_ref().ok_or_else(|| self.no_config())?;
            let text = edit(file)?;
            if !file.has_text(&text) {
                plan.put(&loaded.file, &[&text])?;
                self.put_copy(plan, &loaded.file, &text)?;
            }
            Ok(TeamConfig::clone(&ConfigFile::parse(&text, op.limits())?.config))
        });
        written.map_err(|error| error.at(&self.config))
    }

    /// The roster, or without a config, whoever has an inbox.
    pub(crate) fn known_recipients(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
    ) -> Result<Vec<String>> {
        match config {
            Some(config) => Ok(config.members.iter().map(|member| member.name.clone()).collect()),
            None => self.inbox_names(op),
        }
    }

    pub(crate) fn no_config(&self) -> Error {
        let remedy = "Use a team that has one, or create a new team";
        Error::new(ErrorKind::NotFound, "the team has no config, and so no roster", remedy)
            .at(&self.config)
    }
}

/// Whether a task's `owner` is none of [`TeamFiles::everyone`].
pub(crate) fn is_unknown_owner(everyone: Option<&[Member]>, owner: &str) -> bool {
    owner != USER
        && everyone.is_some_and(|members| !members.iter().any(|member| member.answers_to(owner)))
}

pub(crate) fn check_name_is_free(config: &TeamConfig, name: &str) -> Result<()> {
    match config.members.iter().find(|member| names::collide(&member.name, name)) {
        Some(other) => Err(names::collision("member", name, &other.name)),
        None => Ok(()),
    }
}
