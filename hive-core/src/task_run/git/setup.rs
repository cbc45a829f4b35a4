//! Keeping what the set-up command has written out of a task's commits, unless its agent has changed
//! that. It can be large, or be a copy of the user's secrets.

use std::collections::HashSet;

use super::{program::items, worktree::Worktree};
use crate::{error::Result, layout::documents::Unparsed, store::Operation};

/// In git's folder for the worktree: what the command has changed, as `git diff-tree -z` gives it.
const CHANGES: &str = "hive-setup";
/// Beside that: the files that git ignored after the command. An agent can change the rules.
const IGNORED: &str = "hive-ignored";
const SPARE_INDEX: &str = "hive-index";

const LIST_IGNORED: [&str; 5] = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];

impl Worktree<'_> {
    /// Runs the set-up command, and notes what it changes even if it fails.
    pub(in crate::task_run) fn set_up<T>(
        &self,
        op: Operation<'_>,
        command: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (before, outcome) = (self.snapshot()?, command());
        let changes = self.git.feed(&["diff-tree", "-r", "-z", &before, &self.snapshot()?], &[])?;
        op.replace_file(&self.git_folder.join(IGNORED), &self.git.feed(&LIST_IGNORED, &[])?)?;
        op.replace_file(&self.git_folder.join(CHANGES), &changes).and(outcome)
    }

    /// The ignored files that the command has not made, but for whole folders such as a build's.
    pub(in crate::task_run) fn new_ignored_files(&self, op: Operation<'_>) -> Result<Vec<String>> {
        let noted = op.load::<Unparsed>(&self.git_folder.join(IGNORED))?;
        let now = self.git.feed(&[&LIST_IGNORED[..], &["--directory"]].concat(), &[])?;
        let noted: HashSet<&[u8]> = items(noted.file.bytes()).collect();
        let new = items(&now).filter(|path| !path.ends_with(b"/") && !noted.contains(path));
        Ok(new.map(|path| String::from_utf8_lossy(path).into()).collect())
    }

    /// Takes what the command has written out of the index.
    pub(super) fn unstage_setup(&self, op: Operation<'_>) -> Result<()> {
        self.unstage_ignored(op).and_then(|()| self.undo_changes(op))
    }

    fn unstage_ignored(&self, op: Operation<'_>) -> Result<()> {
        let noted = op.load::<Unparsed>(&self.git_folder.join(IGNORED))?;
        let noted: HashSet<&[u8]> = items(noted.file.bytes()).collect();
        if noted.is_empty() {
            return Ok(());
        }
        let list = ["diff-index", "--cached", "--name-only", "--diff-filter=A", "-z", "HEAD"];
        let added = self.git.feed(&list, &[])?;
        let unwanted = Vec::from_iter(items(&added).filter(|path| noted.contains(path)));
        self.git
            .feed(&["update-index", "--force-remove", "-z", "--stdin"], &unwanted.join(&0))
            .map(drop)
    }

    /// Gives each file in the index that is as the command left it the content that it had before.
    fn undo_changes(&self, op: Operation<'_>) -> Result<()> {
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
