//! Where a run works: its folder under the root, its branch, and the worktrees there.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Mutex,
};

use serde_json::Value;

use super::{
    git::{Repository, RunBranch, Worktree},
    schedule::Standing,
};
use crate::{
    cancel::CancelToken,
    error::{Error, ErrorKind, Result, list_or_none},
    format::{
        names,
        task_run::{self, RunFile},
    },
    json,
    layout::WORKTREES,
    model::{Durability, RunTasksOptions, Task},
    store::{
        Operation, Write,
        child::{ChildProcess, end_marked, is_marker},
        real_path, writer_lock_for,
    },
    team::Team,
};

/// How the name of a worktree starts in which changes are merged and checked. It holds nobody's work.
const CHECK_WORKTREE: &str = "check-";

const SCRATCHPAD: &str = "scratchpad";
const IGNORE_FILE: &str = ".gitignore";

pub(super) struct RunPlace {
    /// The caller's folder, as a real path.
    pub(super) cwd: PathBuf,
    /// `None` outside a repository.
    pub(super) branch: Option<RunBranch>,
    pub(super) scratchpad: PathBuf,
    pub(super) marker: String,
    /// Held from reading the branch's tip to moving it, so that a check sees all earlier changes.
    pub(super) merging: Mutex<MergeState>,
    folder: PathBuf,
    /// How the name of each of its worktrees starts.
    prefix: String,
}

#[derive(Default)]
pub(super) struct MergeState {
    /// Where the run has last seen its branch.
    pub(super) tip: String,
    pub(super) abandoned_checks: u64,
}

impl MergeState {
    pub(super) fn worktree_name(&self) -> String {
        format!("{CHECK_WORKTREE}{}", self.abandoned_checks + 1)
    }
}

impl RunPlace {
    /// Goes on where the team's last run was, unless that was another repository. Also gives the
    /// problems.
    pub(super) fn open(
        op: Operation<'_>,
        team: &Team,
        options: &RunTasksOptions,
        stop: &CancelToken,
    ) -> Result<(Self, Vec<Error>)> {
        let cwd = match options.cwd.as_ref().or(options.parts.agents.cwd.as_ref()) {
            Some(given) => real_path::of_directory(given)?,
            None => real_path::of_directory((*team.config()?.unwrap_or_default().cwd()).as_ref())?,
        };
        if !cwd.is_dir() {
            let (reason, remedy) = ("there is no such folder to work in", "Check `cwd`");
            return Err(Error::new(ErrorKind::NotFound, reason, remedy).at(&cwd));
        }
        let repository = Repository::around(op, &cwd, stop)?;
        let file = run_file(op, team, &cwd, repository.as_ref(), options.branch.as_deref())?;
        let folder_name = format!("hive-{}-{}", names::path_name(team.name()), file.id);
        let folder = op.root().join(WORKTREES).join(folder_name);
        // The root can lie in a repository, even in this one.
        op.replace_file(&folder.join(IGNORE_FILE), b"*\n")?;
        let scratchpad = folder.join(SCRATCHPAD);
        op.make_folder(&scratchpad)?;

        let is_synced = op.store().options.durability != Durability::Off;
        let RunFile { id, branch, marker, .. } = file;
        let branch =
            repository.zip(branch).map(|(it, name)| RunBranch::new(it, name, &marker, is_synced));
        let (merging, prefix) = (Mutex::default(), format!("{id}-"));
        let mut place = Self { cwd, branch, scratchpad, marker, merging, folder, prefix };
        let Some(branch) = &place.branch else { return Ok((place, Vec::new())) };
        branch.remove_stale_locks(op)?;
        place.remove_spare_worktrees(op)?;
        let is_new = branch.create(&place.cwd)?;
        let problems = if is_new { missing_changes(op, team, branch)? } else { Vec::new() };
        place.merging = Mutex::new(MergeState { tip: branch.tip()?, abandoned_checks: 0 });
        Ok((place, problems))
    }

    /// The one for that agent.
    pub(super) fn worktree(&self, name: &str) -> Option<Worktree<'_>> {
        Some(self.branch.as_ref()?.worktree(self.path_of(name)))
    }

    pub(super) fn check_worktree<'a>(
        &self,
        branch: &'a RunBranch,
        state: &MergeState,
    ) -> Worktree<'a> {
        branch.worktree(self.path_of(&state.worktree_name()))
    }

    /// The name of each, even if only git's folder for it is left.
    pub(super) fn worktree_names(&self, op: Operation<'_>) -> Result<BTreeSet<String>> {
        let Some(branch) = &self.branch else { return Ok(BTreeSet::new()) };
        let files = [op.names_in(&self.folder)?, op.names_in(&branch.git_folders())?].concat();
        let names =
            files.iter().filter_map(|file| file.strip_prefix(&self.prefix)?.split('.').next());
        Ok(names.map(str::to_owned).collect())
    }

    /// Removes the check's, and what a kill has left half made or half removed, which can make git fail.
    fn remove_spare_worktrees(&self, op: Operation<'_>) -> Result<()> {
        for name in self.worktree_names(op)? {
            let Some(worktree) = self.worktree(&name) else { continue };
            let has_files = op.names_in(&worktree.path)?.iter().any(|file| file != ".git");
            if name.starts_with(CHECK_WORKTREE) || !(has_files || worktree.exists(op)?) {
                worktree.remove(op)?;
            }
        }
        Ok(())
    }

    fn path_of(&self, worktree: &str) -> PathBuf {
        self.folder.join(format!("{}{worktree}", self.prefix))
    }

    /// What stands for that folder of the user's in the worktree of that name.
    pub(super) fn folder_in(&self, name: &str, folder: &Path) -> Result<PathBuf> {
        let folder = real_path::of_directory(&self.cwd.join(folder))?;
        let Some((branch, worktree)) = self.branch.as_ref().zip(self.worktree(name)) else {
            return Ok(folder);
        };
        match folder.strip_prefix(&branch.repository().top) {
            Ok(inner) => Ok(worktree.path.join(inner).components().collect()),
            Err(_) => {
                let reason = "an agent's folder is outside the run's repository";
                Err(Error::invalid(reason, "Check its `cwd`").at(&folder))
            }
        }
    }

    /// Leaves only what holds something.
    pub(super) fn close(&self, op: Operation<'_>) -> Result<()> {
        self.remove_spare_worktrees(op)?;
        if op.names_in(&self.scratchpad)?.is_empty() {
            op.remove_empty_folder(&self.scratchpad)?;
        }
        if op.names_in(&self.folder)? == [IGNORE_FILE] {
            op.remove_file(&self.folder.join(IGNORE_FILE))?;
            op.remove_empty_folder(&self.folder)?;
        }
        Ok(())
    }
}

/// The stored file if it fits, and otherwise a new one, which is stored before its branch is made.
fn run_file(
    op: Operation<'_>,
    team: &Team,
    cwd: &Path,
    repository: Option<&Repository>,
    branch: Option<&str>,
) -> Result<RunFile> {
    let (path, wanted) = (team.files.run(), repository.map_or(cwd, |it| &it.common));
    if repository.is_none() && branch.is_some() {
        return Err(Error::invalid("the folder is in no repository", "Leave out `branch`").at(cwd));
    }
    if let Some(stored) = &op.load::<Value>(&path)?.content {
        let file: RunFile = task_run::read(stored).map_err(|error| error.at(&path))?;
        // One goes into paths, and the other into the environment of commands.
        if names::check_new_member(&file.id).is_err() || !is_marker(&file.marker) {
            let cause = "its `id` or its `marker` is none that Hive makes";
            return Err(task_run::unreadable(cause).at(&path));
        }
        // A killed run's git or check can still be at work.
        end_marked(&file.marker)?;
        if file.repository == wanted && branch.is_none_or(|it| file.branch.as_deref() == Some(it)) {
            return Ok(file);
        }
        check_nothing_is_begun(op, team, &file).map_err(|error| error.at(&path))?;
    }
    repository.map_or(Ok(()), |it| it.check_start(cwd))?;
    let name = names::path_name(team.name());
    let file = RunFile {
        id: format!("{:.8}", uuid::Uuid::new_v4().simple().to_string()),
        repository: wanted.to_owned(),
        branch: repository.map(|it| it.new_branch_name(&name, branch)).transpose()?,
        marker: ChildProcess::new_marker(),
    };
    let text = json::pretty(&task_run::stored(&file)?, 0);
    team.files.write(op, Write::synced(&writer_lock_for(&path)), |plan| {
        team.files.assume_alive(plan)?;
        let loaded = plan.load::<Value>(&path)?;
        plan.put(&loaded.file, &[&text])
    })?;
    Ok(file)
}

/// For a branch that has been deleted and made again.
fn missing_changes(op: Operation<'_>, team: &Team, branch: &RunBranch) -> Result<Vec<Error>> {
    let board = team.tasks().board(op)?;
    // Git fails for a commit that it has thrown away.
    let is_missing = |task: &&Task| {
        let commit = task.run.as_ref().and_then(|run| run.commit.as_ref());
        Standing::of(task) == Standing::Done && commit.is_some_and(|it| branch.has(it) != Ok(true))
    };
    let ids = Vec::from_iter(board.tasks().filter(is_missing).map(|task| &task.id));
    let reason = format!(
        "the new branch {} lacks the commits of these completed tasks: {}",
        branch.name,
        list_or_none(&ids)
    );
    let error = Error::conflict(reason, "Merge them, unless they were squashed or are unwanted");
    Ok(Vec::from_iter((!ids.is_empty()).then(|| error.at(&branch.repository().top))))
}

fn check_nothing_is_begun(op: Operation<'_>, team: &Team, earlier: &RunFile) -> Result<()> {
    let board = team.tasks().board(op)?;
    let Some(task) = board.tasks().find(|task| Standing::of(task) == Standing::Begun) else {
        return Ok(());
    };
    let branch = earlier.branch.as_ref().map(|it| format!(", for {it}")).unwrap_or_default();
    let reason = format!("task {} was begun in {}{branch}", task.id, earlier.repository.display());
    Err(Error::conflict(reason, "Give the same `cwd` and `branch` as then, or delete that task"))
}
