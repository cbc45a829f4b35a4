//! Teams: their files, mail, tasks and presence, the roles in them, and the handle of one.
//!
//! The handle's methods are in this folder, in files named for their subjects. Only its watcher and
//! its timeline are with those.

mod agents;
mod app_files;
pub(crate) mod files;
mod lifecycle;
pub(crate) mod live_sessions;
pub(crate) mod lookup;
pub(crate) mod mail;
pub(crate) mod presence;
mod roles;
mod roster;
mod send;
#[cfg(feature = "processes")]
pub(crate) mod spawned;
pub(crate) mod tasks;
mod transcripts;

use std::{path::Path, sync::Arc};

pub use self::roles::{Lead, Participant, Relay, Teammate};
use self::{
    files::TeamFiles,
    mail::{History, Inbox},
    tasks::TaskList,
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{TeamConfig, TeamOptions},
    session::{Index, TranscriptSource},
    store::{Operation, Store, WriterLock},
};

/// One team.
///
/// The handle stays with the team that it opened. Once that has ended, its writes and its reads of
/// the config are `not_found`, even if a new team has the same name. Mail and tasks are read from
/// whatever is at their paths.
#[derive(Clone, Debug)]
pub struct Team {
    pub(crate) store: Store,
    pub(crate) files: Arc<TeamFiles>,
    pub(crate) transcripts: TranscriptSource,
    history: History,
}

impl Team {
    pub(crate) fn new(store: Store, root: &Index, files: TeamFiles) -> Self {
        let files = Arc::new(files);
        let transcripts = files.transcripts(root);
        Self { store, history: History::new(&transcripts, Some(&files)), transcripts, files }
    }

    /// A handle for the caller, which has seen the config and so can restore it.
    pub(crate) fn open(
        op: Operation<'_>,
        store: Store,
        root: &Index,
        files: TeamFiles,
    ) -> Result<Self> {
        Error::unless_damaged(files.load(op.read_only()))?;
        Ok(Self::new(store, root, files))
    }

    wait_controls!(store);

    /// The team's name.
    pub fn name(&self) -> &str {
        &self.files.name
    }

    /// The folder of its config.
    pub fn path(&self) -> &Path {
        &self.files.folder
    }

    /// Reads the config. `None` for a team that has none.
    pub fn config(&self) -> Result<Option<TeamConfig>> {
        Ok(self.files.live_config(self.store.begin())?.map(Arc::unwrap_or_clone))
    }

    /// Changes the config, and gives the result.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// let config = team.update_config(hive_core::TeamOptions::new().description("The parser"))?;
    /// assert_eq!(config.description.as_deref(), Some("The parser"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if the team has no config.
    pub fn update_config(&self, changes: TeamOptions) -> Result<TeamConfig> {
        changes.check(self.store.limits())?;
        self.files.edit_config(self.store.begin(), |file| Ok(file.updated(&changes)))
    }

    /// A member's inbox, whether or not it exists yet.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the name could not be a file's.
    pub fn inbox(&self, member: &str) -> Result<Inbox> {
        Inbox::named(&self.store, &self.files, member)
    }

    /// The names of the inboxes that exist, sorted. They include those of members who have left.
    pub fn inboxes(&self) -> Result<Vec<String>> {
        self.files.inbox_names(self.store.begin())
    }

    /// The team's task list.
    pub fn tasks(&self) -> TaskList {
        TaskList::of_team(self.store.clone(), &self.files)
    }
}

/// Takes a writer lock, or fails with `taken` if someone else still has it at the deadline.
pub(crate) fn take_lock_or(op: Operation<'_>, path: &Path, taken: Error) -> Result<WriterLock> {
    match op.take_writer_lock(path) {
        Err(error) if error.kind() == ErrorKind::LockTimeout => Err(taken),
        lock => lock,
    }
}
