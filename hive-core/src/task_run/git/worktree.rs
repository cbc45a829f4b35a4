//! One of a run's worktrees. It is on no branch, so nothing that is done in it moves one.

use std::path::{Path, PathBuf};

use super::{
    branch::RunBranch,
    program::{Git, items},
};
use crate::{
    error::{Error, Result},
    store::{
        Operation,
        own_files::{move_aside, remove_tree},
    },
};

/// A folder gets this ending first, so that one which is half removed never passes for someone's work.
const REMOVED: &str = "removed";

const MERGE_HEAD: &str = "MERGE_HEAD";
const NESTED_REPOSITORY: &[u8] = b"160000 ";

pub(in crate::task_run) struct Worktree<'a> {
    branch: &'a RunBranch,
    pub(super) git: Git,
    pub(in crate::task_run) path: PathBuf,
    /// Git's own folder for it, which is named after it.
    pub(super) git_folder: PathBuf,
}

impl RunBranch {
    /// Its folder's name must be one that no other worktree of the repository has.
    pub(in crate::task_run) fn worktree(&self, path: PathBuf) -> Worktree<'_> {
        let git_folder = self.git_folders().join(path.file_name().unwrap_or_default());
        // Git is not left to find those, since an agent can remove the file that leads there.
        let git = self.git().inside(&path).variable("GIT_DIR", &git_folder);
        Worktree { branch: self, git: git.variable("GIT_WORK_TREE", &path), path, git_folder }
    }

    /// The worktrees in that folder whose names start so. What a kill has left half made or half
    /// removed is removed.
    pub(in crate::task_run) fn worktrees(
        &self,
        op: Operation<'_>,
        folder: &Path,
        prefix: &str,
    ) -> Result<Vec<Worktree<'_>>> {
        let mut names = [op.names_in(folder)?, op.names_in(&self.git_folders())?].concat();
        names.retain(|name| name.starts_with(prefix));
        let mut paths = Vec::from_iter(names.iter().map(|it| folder.join(it).with_extension("")));
        paths.sort();
        paths.dedup();
        let mut whole = Vec::new();
        for worktree in paths.into_iter().map(|path| self.worktree(path)) {
            match op.names_in(&worktree.path)?.iter().any(|name| name != ".git")
                || worktree.exists(op)?
            {
                true => whole.push(worktree),
                false => worktree.remove(op)?,
            }
        }
        Ok(whole)
    }

    fn git_folders(&self) -> PathBuf {
        self.repository.common.join("worktrees")
    }
}

impl Worktree<'_> {
    /// Whether it has been checked out.
    pub(in crate::task_run) fn exists(&self, op: Operation<'_>) -> Result<bool> {
        Ok(op.exists(&self.path)? && op.exists(&self.git_folder.join("index"))?)
    }

    /// Gives it that commit's files, and makes it first if it does not exist. Other files stay.
    pub(in crate::task_run) fn check_out(&self, op: Operation<'_>, commit: &str) -> Result<()> {
        if !self.exists(op)? {
            self.remove(op)?;
            let (_adding, path) = (self.branch.lock_worktrees(), self.path.to_string_lossy());
            self.branch.git().run(&[
                "worktree",
                "add",
                "--detach",
                "--no-checkout",
                &path,
                commit,
            ])?;
        }
        self.remove_stale_locks(op)?;
        self.git.run(&["checkout", "-q", "--force", "--detach", commit, "--"]).map(drop)
    }

    /// Removes every file that is not committed. With `ignored_too`, even those that git ignores.
    pub(in crate::task_run) fn clean(&self, ignored_too: bool) -> Result<()> {
        self.git.run(&["clean", if ignored_too { "-ffdqx" } else { "-dfq" }]).map(drop)
    }

    /// Merges that commit into its files, and gives those that conflict. The next commit concludes it.
    pub(in crate::task_run) fn merge(&self, commit: &str) -> Result<Vec<String>> {
        if self.git.holds(&["merge", "-q", "--no-ff", "--no-commit", commit])? {
            return Ok(Vec::new());
        }
        let listed = self.git.feed(&["diff", "--name-only", "--diff-filter=U", "-z"], &[])?;
        let files = Vec::from_iter(items(&listed).map(|it| String::from_utf8_lossy(it).into()));
        if files.is_empty() {
            return Err(Error::conflict("git cannot merge there", "Look at it").at(&self.path));
        }
        Ok(files)
    }

    /// Commits all that has changed in it. Gives its last commit, and whether that is new.
    pub(in crate::task_run) fn commit(
        &self,
        op: Operation<'_>,
        message: &str,
    ) -> Result<(String, bool)> {
        self.remove_stale_locks(op)?;
        self.git.run(&["add", "--all"])?;
        self.unstage_setup(op)?;
        let tree = self.git.run(&["write-tree"])?;
        let found = self.git.run(&["rev-parse", "HEAD", "HEAD^{tree}"])?;
        let (head, old_tree) = found.split_once('\n').unwrap_or_default();
        let merge_head = self.git_folder.join(MERGE_HEAD);
        let mut args = vec!["commit-tree", &tree, "-p", head];
        if op.exists(&merge_head)? {
            args.extend(["-p", MERGE_HEAD]);
        } else if tree == old_tree {
            return Ok((head.to_owned(), false));
        }
        let commit = self.git.feed(&args, message.as_bytes())?;
        let commit = String::from_utf8_lossy(&commit).trim().to_owned();
        // Its agent may have checked out one of the user's branches.
        self.git.run(&["update-ref", "--no-deref", "HEAD", &commit])?;
        op.remove_file(&merge_head).map(|()| (commit, true))
    }

    /// A repository inside it, such as a submodule, with changes or commits that exist nowhere else.
    pub(in crate::task_run) fn nested_work(&self, op: Operation<'_>) -> Result<Option<PathBuf>> {
        let index = self.git.feed(&["ls-files", "--stage", "-z"], &[])?;
        for entry in items(&index).filter(|entry| entry.starts_with(NESTED_REPOSITORY)) {
            let entry = String::from_utf8_lossy(entry);
            let folder = self.path.join(entry.split_once('\t').unwrap_or_default().1);
            let git = self.branch.git().inside(&folder);
            let own_commit = ["rev-list", "-1", "HEAD", "--branches", "--not", "--remotes"];
            if op.exists(&folder.join(".git"))?
                && !(git.run(&["status", "--porcelain"])? + &git.run(&own_commit)?).is_empty()
            {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// Git's own command refuses a worktree that a kill has left in part, and its pruning would also
    /// forget those of the user's that are on another disk.
    pub(in crate::task_run) fn remove(&self, op: Operation<'_>) -> Result<()> {
        let aside = self.path.with_extension(REMOVED);
        remove_tree(&aside)?;
        move_aside(&self.path, &aside)?;
        let removing = self.branch.lock_worktrees();
        // Without this file, git passes over the rest.
        op.remove_file(&self.git_folder.join("gitdir"))?;
        remove_tree(&self.git_folder)?;
        drop(removing);
        remove_tree(&aside)
    }

    /// No process works in it while the run does, so a lock there is a killed one's.
    fn remove_stale_locks(&self, op: Operation<'_>) -> Result<()> {
        let mut locks =
            op.names_in(&self.git_folder)?.into_iter().filter(|it| it.ends_with(".lock"));
        locks.try_for_each(|lock| op.remove_file(&self.git_folder.join(lock)))
    }
}
