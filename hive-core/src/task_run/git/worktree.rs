//! One of a run's worktrees. It is on no branch, so nothing that is done in it moves one.
//!
//! Deleting a branch would also take a lock on all of the user's, which a kill would leave behind.

use std::path::PathBuf;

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

    pub(in crate::task_run) fn git_folders(&self) -> PathBuf {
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

    /// Those of the files that have a conflict's markers now.
    pub(in crate::task_run) fn with_markers(&self, files: &[String]) -> Result<Vec<String>> {
        self.git.with_markers(None, files)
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
            return self.detach_at(head).map(|()| (head.to_owned(), false));
        }
        let commit = self.git.feed(&args, message.as_bytes())?;
        let commit = String::from_utf8_lossy(&commit).trim().to_owned();
        self.detach_at(&commit)?;
        op.remove_file(&merge_head).map(|()| (commit, true))
    }

    /// The newest commit that it has been at and that would be lost with it.
    pub(in crate::task_run) fn commit_on_no_branch(&self) -> Result<Option<String>> {
        let visited = self.git.run(&["rev-list", "--walk-reflogs", "HEAD"])?;
        let args = [
            "rev-list",
            "-1",
            "--topo-order",
            "--stdin",
            "HEAD",
            "--not",
            "--branches",
            "--remotes",
            "--tags",
        ];
        let found = self.git.feed(&args, visited.as_bytes())?;
        Ok(Some(String::from_utf8_lossy(&found).trim().to_owned()).filter(|it| !it.is_empty()))
    }

    /// A repository inside it, such as a submodule, with files or commits that exist nowhere else.
    pub(in crate::task_run) fn nested_work(&self, op: Operation<'_>) -> Result<Option<String>> {
        let index = self.git.feed(&["ls-files", "--stage", "-z"], &[])?;
        for entry in items(&index).filter(|entry| entry.starts_with(NESTED_REPOSITORY)) {
            let entry = String::from_utf8_lossy(entry);
            let name = entry.split_once('\t').unwrap_or_default().1;
            let (folder, pinned) =
                (self.path.join(name), format!("refs/heads/{}:{name}", self.branch.name));
            let has_work = if op.exists(&folder.join(".git"))? {
                let pinned =
                    self.git.answer(&["rev-parse", "-q", "--verify", &pinned])?.unwrap_or_default();
                let (git, pinned) =
                    (self.branch.git().inside(&folder), String::from_utf8_lossy(&pinned));
                let mut own =
                    vec!["rev-list", "-1", "--ignore-missing", "HEAD", "--not", "--remotes"];
                own.extend(pinned.lines());
                !(git.run(&["status", "--porcelain", "-unormal"])? + &git.run(&own)?).is_empty()
            } else {
                !op.names_in(&folder)?.is_empty()
            };
            if has_work {
                return Ok(Some(name.to_owned()));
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

    /// Its agent may have checked out a branch, which must not move.
    fn detach_at(&self, commit: &str) -> Result<()> {
        self.git.run(&["update-ref", "--no-deref", "HEAD", commit]).map(drop)
    }

    /// No process works in it while the run does, so a lock there is a killed one's.
    fn remove_stale_locks(&self, op: Operation<'_>) -> Result<()> {
        let mut locks =
            op.names_in(&self.git_folder)?.into_iter().filter(|it| it.ends_with(".lock"));
        locks.try_for_each(|lock| op.remove_file(&self.git_folder.join(lock)))
    }
}
