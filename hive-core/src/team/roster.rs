//! A team's members.

use super::Team;
use crate::{
    clock,
    error::{Error, Result},
    format::{config::ConfigFile, names},
    model::{LEAD, Listing, Member, MemberOptions, Task, TeamConfig},
    store::Operation,
    team::files::check_name_is_free,
};

impl TeamConfig {
    /// The usual name, if the config shows no lead.
    pub(super) fn lead_name(&self) -> &str {
        self.lead().map_or(LEAD, |lead| &lead.name)
    }

    pub(super) fn is_led_by(&self, name: &str) -> bool {
        self.lead().is_some_and(|lead| lead.name == name)
    }
}

impl Team {
    /// The roster, lead included. A team without a config has none.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// let names: Vec<String> = team.members()?.into_iter().map(|member| member.name).collect();
    /// assert_eq!(names, ["team-lead", "bob"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn members(&self) -> Result<Listing<Member>> {
        let loaded = self.files.load(self.store.begin())?;
        Ok(loaded.content.as_ref().map(|file| file.members(&self.files.config)).unwrap_or_default())
    }

    /// One member.
    ///
    /// # Errors
    ///
    /// `not_found`, listing the members, if there is no such member.
    pub fn member(&self, name: &str) -> Result<Member> {
        self.files.find_member(&self.config()?.unwrap_or_default(), name)
    }

    /// The lead, if the config shows one.
    pub fn lead(&self) -> Result<Option<Member>> {
        Ok(self.config()?.and_then(|config| config.lead().cloned()))
    }

    /// Adds a member with the next free colour, and creates its inbox. No process is started.
    ///
    /// Unread control messages that an earlier member of that name left are marked read.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// let bob = team.add_member("bob")?;
    /// assert_eq!(bob.agent_id.as_deref(), Some("bob@review"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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

    /// Fails as adding that member would, and writes nothing.
    pub(super) fn check_new_member(
        &self,
        op: Operation<'_>,
        name: &str,
        options: &MemberOptions,
    ) -> Result<()> {
        names::check("member name", name)?;
        options.check(op.limits())?;
        let loaded = self.files.load(op)?;
        let file = loaded.content.as_ref().ok_or_else(|| self.files.no_config())?;
        let text = self.with_member(file, name, options)?;
        op.limits().check_file_size(text.len()).map_err(|error| error.at(&self.files.config))?;
        self.files.check_inbox_spelling(op, name)
    }

    fn with_member(
        &self,
        file: &ConfigFile,
        name: &str,
        options: &MemberOptions,
    ) -> Result<Vec<u8>> {
        check_name_is_free(&file.config, name).map_err(|error| error.at(&self.files.config))?;
        names::check_new_member(name)?;
        let options = options.clone().colored_among(&file.config.members);
        let entry = options.entry(name, self.name(), clock::now(), &file.config.cwd());
        Ok(file.with_members([entry]))
    }

    pub(crate) fn add_member_in(
        &self,
        op: Operation<'_>,
        name: &str,
        options: &MemberOptions,
    ) -> Result<Member> {
        self.check_new_member(op, name, options)?;
        // The inbox comes first: an old client that finds none creates it unlocked, over any mail.
        let has_written = self
            .inbox(name)?
            .prepare_for_new_member(op, |op, task| self.tasks().is_held_by(op, task, name))?;
        let config = self.files.edit_config(op, |file| self.with_member(file, name, options));
        self.files.find_member(&config.map_err(|error| error.after_write_if(has_written))?, name)
    }

    /// Changes a member, and gives the result.
    pub fn update_member(&self, name: &str, changes: MemberOptions) -> Result<Member> {
        changes.check(self.store.limits())?;
        let edit = |file: &ConfigFile| Ok(file.with_member_updated(name, &changes));
        let config = self.files.edit_config(self.store.begin(), edit)?;
        self.files.find_member(&config, name)
    }

    /// Removes a member and frees its unfinished tasks, which it gives. The inbox is kept.
    ///
    /// An agent that Hive runs is stopped a moment after this returns.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// # team.tasks().create("Design")?;
    /// team.tasks().claim_next("bob")?;
    /// let freed = team.remove_member("bob")?;
    /// assert_eq!(freed[0].owner, None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `invalid_input` for the lead.
    pub fn remove_member(&self, name: &str) -> Result<Vec<Task>> {
        let op = self.store.begin();
        // Read the tasks first, so that an unreadable one fails the call before the roster changes.
        self.tasks().board(op)?.check_readable()?;
        let gone = self.remove_from_roster(op, name)?;
        let freed = self.tasks().release_owned(op, &|_, owner| Ok(gone.answers_to(owner)));
        let remedy = "The member is removed. Free its tasks with `release_all`";
        // A team that has ended meanwhile has no tasks left to free.
        let freed = Error::unless_not_found(freed).map(Option::unwrap_or_default);
        freed.map_err(|error| error.after_write().with_remedy(remedy))
    }

    /// Leaves its tasks as they are, and gives its entry.
    pub(crate) fn remove_from_roster(&self, op: Operation<'_>, name: &str) -> Result<Member> {
        let mut gone = Member::default();
        self.files.edit_config(op, |file| {
            gone = self.files.find_member(&file.config, name)?;
            if file.config.lead() == Some(&gone) {
                let reason = format!("{name:?} is the lead");
                return Err(Error::invalid(reason, "Delete the team instead"));
            }
            Ok(file.without_member(name))
        })?;
        // Its process may be idle, and must not keep the name from the next.
        op.remove_file(&self.files.receiver(name)).map_err(Error::after_write)?;
        Ok(gone)
    }
}
