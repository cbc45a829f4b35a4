//! Watching one team.

use super::Team;
use crate::{
    error::Result,
    model::WatchOptions,
    watch::{WatchScope, Watcher},
};

impl Team {
    /// Watches this team and its tasks, and any later team in the same folder.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// let watcher = team.watch()?;
    /// team.tasks().create("Design")?;
    /// assert_eq!(watcher.events().next().unwrap().kind(), "task_added");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn watch(&self) -> Result<Watcher> {
        self.watch_with(WatchOptions::new())
    }

    /// [`watch`](Self::watch), with options.
    pub fn watch_with(&self, options: WatchOptions) -> Result<Watcher> {
        Watcher::start(
            &self.store,
            &self.transcripts.root,
            WatchScope::Team(self.files.folder_name()),
            options,
        )
    }
}
