//! A team's members.

use super::{Team, list_or_none, no_config};
use crate::{
    Error, ErrorKind, Listing, Member, MemberOptions, Result, Task, TeamConfig, clock,
    format::{app_roster::AppRoster, config::ConfigFile, names},
    store::Operation,
};

impl Team {
    /// The roster, lead included. A team without a config has none.
    pub fn members(&self) -> Result<Listing<Member>> {
        let loaded = self.home.load(self.store.begin())?;
        Ok(loaded.content.as_ref().map(|file| file.members(&self.home.config)).unwrap_or_default())
    }

    /// One member.
    ///
    /// # Errors
    ///
    /// `not_found`, listing the members, if there is no such member.
    pub fn member(&self, name: &str) -> Result<Member> {
        self.find_member(&self.config()?.unwrap_or_default(), name)
    }

    /// The lead, if the config shows one.
    pub fn lead(&self) -> Result<Option<Member>> {
        Ok(self.config()?.and_then(|config| config.lead().cloned()))
    }

    /// Adds a member with the next free colour, and creates its inbox. No process is started.
    ///
    /// Unread control messages that an earlier member of that name left are marked read.
    ///
    /// # Errors
    ///
    /// `already_exists` if the name, or one that maps to the same inbox, is taken.
    pub fn add_member(&self, name: &str) -> Result<Member> {
        self.add_member_with(name, MemberOptions::new())
    }

    /// [`add_member`](Self::add_member), with details.
    pub fn add_member_with(&self, name: &str, options: MemberOptions) -> Result<Member> {
        self.add_member_in(self.store.begin(), name, &options)
    }

    pub(crate) fn add_member_in(
        &self,
        op: Operation<'_>,
        name: &str,
        options: &MemberOptions,
    ) -> Result<Member> {
        names::check("member name", name)?;
        options.check(op.limits())?;
        let with_member = |file: &ConfigFile| {
            check_free(&file.config, name).map_err(|error| error.at(&self.home.config))?;
            names::check_new_member(name)?;
            let options = options.clone().colored_among(&file.config.members);
            let entry = options.entry(name, self.name(), clock::now(), &file.config.cwd());
            Ok(file.with_members([entry]))
        };
        let loaded = self.home.load(op)?;
        let text =
            with_member(loaded.content.as_ref().ok_or_else(|| no_config().at(&self.home.config))?)?;
        op.limits().check_file_size(text.len()).map_err(|error| error.at(&self.home.config))?;
        self.check_inbox_spelling(op, name)?;

        // The inbox comes first: an old client that finds none creates it unlocked, over any mail.
        let has_written = self.inbox(name)?.prepare_for_new_member(op)?;
        let config = self.edit_config(op, with_member);
        self.find_member(&config.map_err(|error| error.after_write_if(has_written))?, name)
    }

    /// Changes a member, and gives the result.
    pub fn update_member(&self, name: &str, changes: MemberOptions) -> Result<Member> {
        changes.check(self.store.limits())?;
        let config = self
            .edit_config(self.store.begin(), |file| Ok(file.with_member_updated(name, &changes)))?;
        self.find_member(&config, name)
    }

    /// Removes a member and frees its unfinished tasks, which it gives. The inbox is kept.
    ///
    /// # Errors
    ///
    /// `invalid_input` for the lead.
    pub fn remove_member(&self, name: &str) -> Result<Vec<Task>> {
        let op = self.store.begin();
        // Tasks that could not be freed afterwards must stop the call while it has changed nothing.
        self.tasks().board(op)?.check_readable()?;
        let mut gone = Member::default();
        self.edit_config(op, |file| {
            gone = self.find_member(&file.config, name)?;
            if file.config.lead() == Some(&gone) {
                return Err(Error::invalid(
                    format!("{name:?} is the lead"),
                    "Delete the team instead",
                ));
            }
            Ok(file.without_member(name))
        })?;
        let freed = self.tasks().release_owned(op, &|_, owner| Ok(gone.answers_to(owner)));
        // A team that has ended meanwhile has no tasks left to free.
        Error::unless_not_found(freed).map(Option::unwrap_or_default).map_err(|error| {
            error
                .after_write()
                .with_remedy("The member is removed. Free its tasks with `release_all`")
        })
    }

    /// The members in the config, and those in an app's own roster. `None` without a config.
    pub(crate) fn everyone(&self, op: Operation<'_>) -> Result<Option<Vec<Member>>> {
        let Some(config) = self.home.live_config(op)? else { return Ok(None) };
        Ok(Some([config.members, self.app_members(op)?].concat()))
    }

    pub(crate) fn is_app_member(&self, op: Operation<'_>, name: &str) -> Result<bool> {
        Ok(self.app_members(op)?.iter().any(|member| member.name == name))
    }

    fn app_members(&self, op: Operation<'_>) -> Result<Vec<Member>> {
        let loaded = op.load::<AppRoster>(&self.home.app_roster());
        let loaded = loaded.map_err(|error| match error.kind() {
            ErrorKind::Corrupt => {
                error.with_remedy("Mend it by hand, or with the app that wrote it")
            }
            _ => error,
        })?;
        Ok(loaded.content.clone().unwrap_or_default().0)
    }

    pub(crate) fn find_member(&self, config: &TeamConfig, name: &str) -> Result<Member> {
        let names = config.members.iter().map(|member| &member.name);
        config.member(name).cloned().ok_or_else(|| self.no_member(name, names))
    }

    pub(super) fn no_member(
        &self,
        name: &str,
        members: impl IntoIterator<Item: AsRef<str>>,
    ) -> Error {
        let reason = format!(
            "{name:?} is not in the team {:?} (members: {})",
            self.name(),
            list_or_none(members)
        );
        Error::new(ErrorKind::NotFound, reason, "Check the name, or add the member")
            .at(&self.home.config)
    }

    /// Refuses a name whose inbox would be another's on a filesystem that ignores case.
    pub(super) fn check_inbox_spelling(&self, op: Operation<'_>, name: &str) -> Result<()> {
        let stems = self.home.inbox_names(op)?;
        let own = names::path_name(name);
        match stems.iter().find(|stem| names::collide(stem, name)).filter(|_| !stems.contains(&own))
        {
            Some(other) => Err(names::collision("inbox", name, other).at(&self.home.inbox(other))),
            None => Ok(()),
        }
    }
}

/// Whether a task's `owner` is none of [`Team::everyone`].
pub(crate) fn is_stranger(everyone: Option<&[Member]>, owner: &str) -> bool {
    owner != names::USER
        && everyone.is_some_and(|members| !members.iter().any(|member| member.answers_to(owner)))
}

pub(super) fn check_free(config: &TeamConfig, name: &str) -> Result<()> {
    match config.members.iter().find(|member| names::collide(&member.name, name)) {
        Some(other) => Err(names::collision("member", name, &other.name)),
        None => Ok(()),
    }
}
