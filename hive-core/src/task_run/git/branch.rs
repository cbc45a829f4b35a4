//! The user's repository, and the branches that a run makes in it.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::program::Git;
use crate::{
    cancel::CancelToken,
    error::{Error, ErrorKind, Result},
    store::Operation,
};

pub(in crate::task_run) struct Repository {
    pub(super) git: Git,
    /// The top of the user's checkout.
    pub(in crate::task_run) top: PathBuf,
    /// The `.git` folder that all its worktrees share.
    pub(in crate::task_run) common: PathBuf,
}

pub(in crate::task_run) struct RunBranch {
    pub(super) repository: Repository,
    pub(in crate::task_run) name: String,
    /// Git fails if it lists the worktrees while one is being added or removed.
    worktrees: Mutex<()>,
}

impl Repository {
    /// `None` if that real path is in no repository. One that git refuses is an error, since agents
    /// would otherwise work in the user's checkout.
    pub(in crate::task_run) fn around(
        op: Operation<'_>,
        folder: &Path,
        stop: &CancelToken,
    ) -> Result<Option<Self>> {
        for top in folder.ancestors() {
            if op.exists(&top.join(".git"))? {
                let git = Git::new(top, stop);
                let common =
                    git.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"])?;
                return Ok(Some(Self { git, top: top.to_owned(), common: common.into() }));
            }
        }
        Ok(None)
    }

    /// The wanted name, or else one for that team. No branch has it, or starts as its tasks' would.
    pub(in crate::task_run) fn new_branch_name(
        &self,
        team: &str,
        wanted: Option<&str>,
    ) -> Result<String> {
        let listed =
            self.git.run(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
        let is_free = |name: &str| {
            !listed.lines().any(|other| {
                let rest = other.strip_prefix(name);
                rest.is_some_and(|it| {
                    it.is_empty() || it.starts_with('/') || it.starts_with("-task-")
                }) || name.strip_prefix(other).is_some_and(|rest| rest.starts_with('/'))
            })
        };
        let Some(wanted) = wanted else {
            let stem = if listed.lines().any(|it| it == "hive") { "hive-" } else { "hive/" };
            return Ok(numbered(&format!("{stem}{team}"))
                .find(|it| is_free(it))
                .unwrap_or_default());
        };
        let is_word = !wanted.starts_with('-') && !wanted.contains('\0') && wanted != "HEAD";
        if !is_word || !self.git.holds(&["check-ref-format", &reference(wanted)])? {
            let reason = format!("git does not accept the branch name {wanted:?}");
            return Err(Error::invalid(reason, "Use letters, digits, `-` and `/`"));
        }
        if !is_free(wanted) {
            let reason = format!("the branch name {wanted:?} is taken");
            let error = Error::new(ErrorKind::AlreadyExists, reason, "Choose another `branch`");
            return Err(error.at(&self.top));
        }
        Ok(wanted.to_owned())
    }

    /// Fails unless a run in that folder can start from `HEAD`.
    pub(in crate::task_run) fn check_start(&self, folder: &Path) -> Result<()> {
        if !self.git.holds(&["rev-parse", "-q", "--verify", "HEAD"])? {
            let reason = "the repository has no commit to start from";
            return Err(Error::invalid(reason, "Make a first commit").at(&self.top));
        }
        self.check_has("HEAD", folder)
    }

    /// Fails unless that commit has that folder, since a worktree would lack it.
    fn check_has(&self, commit: &str, folder: &Path) -> Result<()> {
        let inner = folder.strip_prefix(&self.top).unwrap_or(folder);
        let parts = Vec::from_iter(inner.iter().map(|part| part.to_string_lossy()));
        if self.git.holds(&[
            "rev-parse",
            "-q",
            "--verify",
            &format!("{commit}:{}", parts.join("/")),
        ])? {
            return Ok(());
        }
        let reason = "nothing in this folder is committed, so a worktree would not have it";
        Err(Error::invalid(reason, "Commit its files first").at(folder))
    }
}

impl RunBranch {
    /// Every git that it runs has that marker. With `is_synced`, a commit outlasts a power cut.
    pub(in crate::task_run) fn new(
        mut repository: Repository,
        name: String,
        marker: &str,
        is_synced: bool,
    ) -> Self {
        let mut git = repository.git.variable(marker, "1");
        if git.run(&["var", "GIT_COMMITTER_IDENT"]).is_err() {
            git = git.setting("user.name=Hive").setting("user.email=hive@localhost");
        }
        if is_synced {
            git = git.setting("core.fsync=committed").setting("core.fsyncMethod=batch");
        }
        repository.git = git;
        Self { repository, name, worktrees: Mutex::default() }
    }

    pub(in crate::task_run) fn repository(&self) -> &Repository {
        &self.repository
    }

    /// Removes the locks that a killed git has left on the run's own branches.
    pub(in crate::task_run) fn remove_stale_locks(&self, op: Operation<'_>) -> Result<()> {
        let own = self.repository.common.join(reference(&self.name));
        let stem = own.file_name().unwrap_or_default().to_string_lossy();
        for name in op.names_in(&own.with_file_name(""))? {
            let rest = name.strip_suffix(".lock").and_then(|name| name.strip_prefix(&*stem));
            if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("-task-")) {
                op.remove_file(&own.with_file_name(name))?;
            }
        }
        Ok(())
    }

    /// Makes it at the user's `HEAD` unless it exists, and says whether it is new. It must have that
    /// folder.
    pub(in crate::task_run) fn create(&self, folder: &Path) -> Result<bool> {
        if let Some((tip, _)) = self.find(&self.name)? {
            return self.repository.check_has(&tip, folder).map(|()| false);
        }
        self.repository.check_start(folder)?;
        self.git().run(&["update-ref", &reference(&self.name), "HEAD", ""]).map(|_| true)
    }

    /// Fails if it is checked out, since moving it would then change that checkout.
    pub(in crate::task_run) fn tip(&self) -> Result<String> {
        let (reason, remedy) = match self.find(&self.name)? {
            Some((commit, None)) => return Ok(commit),
            Some((_, Some(folder))) => {
                (format!("is checked out in {folder}"), "Leave it there with `git switch --detach`")
            }
            None => ("has been deleted".into(), "Put it back, or repeat the call to start anew"),
        };
        let error = Error::conflict(format!("the run's branch {} {reason}", self.name), remedy);
        Err(error.at(&self.repository.top))
    }

    /// Moves it to that commit. False if something else has moved it from that tip.
    pub(in crate::task_run) fn advance(&self, tip: &str, commit: &str) -> Result<bool> {
        // The user can have checked it out since it was read.
        if self.tip()? != tip {
            return Ok(false);
        }
        match self.git().run(&["update-ref", &reference(&self.name), commit, tip]) {
            Err(_) if self.tip()? != tip => Ok(false),
            moved => moved.map(|_| true),
        }
    }

    pub(in crate::task_run) fn has(&self, commit: &str) -> Result<bool> {
        self.is_ancestor(commit, &reference(&self.name))
    }

    pub(in crate::task_run) fn is_first_parent(&self, parent: &str, commit: &str) -> Result<bool> {
        Ok(self.git().run(&["rev-parse", &format!("{commit}^@")])?.lines().next() == Some(parent))
    }

    /// Those of the files that have a conflict's markers in that commit.
    pub(in crate::task_run) fn with_markers(
        &self,
        commit: &str,
        files: &[String],
    ) -> Result<Vec<String>> {
        self.git().with_markers(Some(commit), files)
    }

    /// Puts that commit on a branch for that agent's work, and gives its name. It moves no branch that
    /// is checked out, or that would lose a commit.
    pub(in crate::task_run) fn keep(&self, agent: &str, commit: &str) -> Result<String> {
        for name in numbered(&format!("{}-{agent}", self.name)) {
            let old = match self.find(&name)? {
                Some((old, _)) if self.is_ancestor(commit, &old)? => return Ok(name),
                Some((old, None)) if self.is_ancestor(&old, commit)? => old,
                Some(_) => continue,
                None => String::new(),
            };
            return self.git().run(&["update-ref", &reference(&name), commit, &old]).map(|_| name);
        }
        Err(Error::conflict("no name is left for a branch", "Delete some").at(&self.repository.top))
    }

    /// A branch's commit, and the folder in which it is checked out.
    pub(in crate::task_run) fn find(&self, name: &str) -> Result<Option<(String, Option<String>)>> {
        let (_listing, wanted) = (self.lock_worktrees(), reference(name));
        let format = "--format=%(refname) %(objectname) %(worktreepath)";
        let found = self.git().run(&["for-each-ref", format, &wanted])?;
        let fields = found.strip_prefix(&format!("{wanted} ")).and_then(|it| it.split_once(' '));
        Ok(fields
            .map(|(commit, folder)| (commit.into(), (!folder.is_empty()).then(|| folder.into()))))
    }

    pub(super) fn git(&self) -> &Git {
        &self.repository.git
    }

    pub(super) fn lock_worktrees(&self) -> MutexGuard<'_, ()> {
        self.worktrees.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool> {
        self.git().holds(&["merge-base", "--is-ancestor", "--end-of-options", earlier, later])
    }
}

fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// That name, and then the same with `-2` and so on.
fn numbered(name: &str) -> impl Iterator<Item = String> {
    [name.to_owned()].into_iter().chain((2..u32::MAX).map(move |number| format!("{name}-{number}")))
}
