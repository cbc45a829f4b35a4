//! A team: its config, its roster and its mail.

mod app_files;
mod home;
mod lifecycle;
mod newcomers;
mod recovery;
mod roster;
mod send;

use std::{path::Path, sync::Arc};

pub use self::send::Delivery;
pub(crate) use self::{
    home::{Home, LoadedConfig},
    roster::is_stranger,
};
use crate::{
    Error, ErrorKind, Inbox, Result, TaskList, TeamConfig, TeamOptions,
    format::{config::ConfigFile, names},
    store::{Operation, Store, Write},
};

/// One team.
///
/// The handle stays with the team that it opened. Once that has ended, its writes and its reads of
/// the config are `not_found`, even if a new team has the same name. Mail and tasks are read from
/// whatever is at their paths.
#[derive(Clone, Debug)]
pub struct Team {
    pub(crate) store: Store,
    pub(crate) home: Arc<Home>,
}

impl Team {
    pub(crate) fn new(store: Store, home: Home) -> Self {
        Self { store, home: Arc::new(home) }
    }

    /// A handle for the caller, which has seen the config and so can restore it.
    pub(crate) fn open(op: Operation<'_>, store: Store, home: Home) -> Result<Self> {
        Error::unless_damaged(home.load(op.read_only()))?;
        Ok(Self::new(store, home))
    }

    wait_controls!(store);

    /// The team's name.
    pub fn name(&self) -> &str {
        &self.home.name
    }

    /// The folder of its config.
    pub fn path(&self) -> &Path {
        &self.home.folder
    }

    /// Reads the config. `None` for a team that has none.
    pub fn config(&self) -> Result<Option<TeamConfig>> {
        self.home.live_config(self.store.begin())
    }

    /// Changes the config, and gives the result.
    ///
    /// # Errors
    ///
    /// `not_found` if the team has no config.
    pub fn update_config(&self, changes: TeamOptions) -> Result<TeamConfig> {
        changes.check(self.store.limits())?;
        self.edit_config(self.store.begin(), |file| Ok(file.updated(&changes)))
    }

    /// A member's inbox, whether or not it exists yet.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the name could not be a file's.
    pub fn inbox(&self, member: &str) -> Result<Inbox> {
        names::check("member name", member)?;
        Ok(Inbox::new(self.clone(), member))
    }

    /// The names of the inboxes that exist, sorted. They include those of members who have left.
    pub fn inboxes(&self) -> Result<Vec<String>> {
        self.home.inbox_names(self.store.begin())
    }

    /// The team's task list.
    pub fn tasks(&self) -> TaskList {
        TaskList::of_team(self)
    }

    pub(crate) fn edit_config(
        &self,
        op: Operation<'_>,
        mut edit: impl FnMut(&ConfigFile) -> Result<Vec<u8>>,
    ) -> Result<TeamConfig> {
        let written = self.home.write(op, Write::synced(&self.home.config_turn()), |plan| {
            plan.lock(&self.home.config);
            let loaded = self.home.assume_alive(plan)?;
            let file = loaded.content.as_ref().ok_or_else(no_config)?;
            let text = edit(file)?;
            if !file.has_text(&text) {
                plan.put(&loaded.file, &[&text])?;
                self.home.put_copy(plan, &loaded.file, &text)?;
            }
            Ok(ConfigFile::parse(&text, op.limits())?.config)
        });
        written.map_err(|error| error.at(&self.home.config))
    }
}

fn no_config() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "the team has no config, and so no roster",
        "Use a team that has one, or create a new team",
    )
}

/// Names for an error message.
pub(crate) fn list_or_none(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
