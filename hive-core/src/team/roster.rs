//! A team's members.

use super::{Team, list_or_none, no_config, own_cwd};
use crate::{
    Error, ErrorKind, Listing, Member, MemberOptions, Result, Task, TeamConfig, clock,
    format::names, store::Operation,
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
    /// # Errors
    ///
    /// `already_exists` if the name, or one that maps to the same inbox, is taken.
    pub fn add_member(&self, name: &str) -> Result<Member> {
        self.add_member_with(name, MemberOptions::new())
    }

    /// [`add_member`](Self::add_member), with details.
    pub fn add_member_with(&self, name: &str, options: MemberOptions) -> Result<Member> {
        let op = self.store.begin();
        names::check("member name", name)?;
        options.check(op.limits())?;
        let config = self.home.live_config(op)?.ok_or_else(|| no_config().at(&self.home.config))?;
        check_free(&config, name).map_err(|error| error.at(&self.home.config))?;
        names::check_new_member(name)?;
        self.check_inbox_spelling(op, name)?;

        // The inbox comes first: an old client that finds none creates it unlocked, over any mail.
        self.inbox(name)?.create(op)?;
        let config = self.edit_config(op, |file| {
            check_free(&file.config, name)?;
            let options = options.clone().colored_among(&file.config.members);
            Ok(file.with_member(&options.entry(name, self.name(), clock::now(), &own_cwd())))
        })?;
        self.find_member(&config, name)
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
        self.tasks().release_owned(op, &|owner| gone.answers_to(owner)).map_err(|error| {
            error
                .after_write()
                .with_remedy("The member is removed. Free its tasks with `release_all`")
        })
    }

    /// Whether the roster can be read, and a task's `owner` is nobody in it.
    pub(crate) fn is_stranger(&self, op: Operation<'_>, owner: &str) -> bool {
        let lacks =
            |config: &TeamConfig| !config.members.iter().any(|member| member.answers_to(owner));
        owner != names::USER
            && self.home.load(op).is_ok_and(|loaded| loaded.config().is_some_and(lacks))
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

pub(super) fn check_free(config: &TeamConfig, name: &str) -> Result<()> {
    match config.members.iter().find(|member| names::collide(&member.name, name)) {
        Some(other) => Err(names::collision("member", name, &other.name)),
        None => Ok(()),
    }
}
