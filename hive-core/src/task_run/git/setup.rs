//! Keeping what the set-up command has written out of a task's commits, unless its agent has changed
//! that. It can be large, or be a copy of the user's secrets.

use std::collections::HashSet;

use super::{program::items, worktree::Worktree};
use crate::{error::Result, layout::documents::Unparsed, store::Operation};

/// In git's folder for the worktree: what the command has changed, as `git diff-tree -z` gives it.
const CHANGES: &str = "hive-setup";
const SPARE_INDEX: &str = "hive-index";

impl Worktree<'_> {
    /// Runs the set-up command, and notes what it changes even if it fails.
    pub(in crate::task_run) fn set_up<T>(
        &self,
        op: Operation<'_>,
        command: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (before, outcome) = (self.snapshot()?, command());
        let changes = self.git.feed(&["diff-tree", "-r", "-z", &before, &self.snapshot()?], &[])?;
        op.replace_file(&self.git_folder.join(CHANGES), &changes).and(outcome)
    }

    /// Gives each file in the index that is as the command left it the content that it had before.
    pub(super) fn unstage_setup(&self, op: Operation<'_>) -> Result<()> {
        let changes = op.load::<Unparsed>(&self.git_folder.join(CHANGES))?;
        if changes.file.bytes().is_empty() {
            return Ok(());
        }
        let index = self.git.feed(&["ls-files", "--stage", "-z"], &[])?;
        let staged: HashSet<&[u8]> = items(&index).collect();
        let paths: HashSet<&[u8]> =
            items(&index).filter_map(|entry| entry.splitn(2, |it| *it == b'\t').nth(1)).collect();
        let (mut changes, mut undone) = (items(changes.file.bytes()), Vec::new());
        while let Some((change, path)) = changes.next().zip(changes.next()) {
            let change = String::from_utf8_lossy(change);
            let fields = Vec::from_iter(change.trim_start_matches(':').split(' '));
            let [old_mode, mode, old_id, id, kind] = fields[..] else { continue };
            let entry = |mode, id| [format!("{mode} {id} 0\t").as_bytes(), path].concat();
            let is_as_left = match kind {
                "D" => !paths.contains(path),
                _ => staged.contains(&entry(mode, id)[..]),
            };
            if is_as_left {
                // For a new file the old mode is 0, which removes the entry.
                undone.extend(entry(old_mode, old_id).into_iter().chain([0]));
            }
        }
        self.git.feed(&["update-index", "-z", "--index-info"], &undone).map(drop)
    }

    /// The id of a tree with its files as they are. The real index may hold a merge's conflicts.
    fn snapshot(&self) -> Result<String> {
        let git = self.git.clone().variable("GIT_INDEX_FILE", self.git_folder.join(SPARE_INDEX));
        git.run(&["read-tree", "--reset", "HEAD"])?;
        git.run(&["add", "--all"])?;
        git.run(&["write-tree"])
    }
}
