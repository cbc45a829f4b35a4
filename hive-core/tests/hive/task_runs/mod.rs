//! Running a task list, with fake agents and real git. `test_run_tasks.py`, in the real-client suite,
//! has it with the client, and `test_killed_runs.py` kills it.

mod limits;
mod merging;
mod recovery;
mod repository;
mod scheduling;
mod stored;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use hive_core::{
    Error, ErrorKind, FakeAgent, FakeCallOptions, Hive, Lead, NewTask, RunReport, RunTasksOptions,
    ScratchRoot, Task, TaskList, TaskRun,
};
use tempfile::TempDir;

use crate::fakes::PATIENCE;

/// A team, and a repository with one commit.
struct Project {
    scratch: ScratchRoot,
    lead: Lead,
    tasks: TaskList,
    folder: TempDir,
}

impl Project {
    fn new() -> Self {
        let project = Self::without_repository();
        project.git(&["init", "-q", "-b", "main"]);
        project.commit("shared.txt", "start\n");
        project
    }

    fn without_repository() -> Self {
        let scratch = ScratchRoot::new().unwrap();
        let team = Hive::open(&scratch).unwrap().create_team("ops").unwrap();
        let (lead, tasks) = (team.as_lead().unwrap(), team.tasks());
        Self { scratch, lead, tasks, folder: tempfile::tempdir().unwrap() }
    }

    fn git(&self, args: &[&str]) -> String {
        git(self.folder.path(), args)
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn commit(&self, file: &str, text: &str) {
        self.write(file, text);
        self.git(&["add", file]);
        self.git(&["commit", "-qm", "Start"]);
    }

    /// Creates a task, and gives its agent.
    fn task(&self, subject: &str, blockers: &[&str]) -> FakeAgent {
        let task = self.tasks.create(NewTask::new(subject).blocked_by(blockers.to_vec())).unwrap();
        self.agent(&task.id)
    }

    fn agent(&self, id: &str) -> FakeAgent {
        self.scratch.fake_agent(&format!("task-{id}")).unwrap()
    }

    fn options(&self) -> RunTasksOptions {
        RunTasksOptions::new().cwd(self.folder.path()).timeout(PATIENCE)
    }

    #[track_caller]
    fn run(&self, options: RunTasksOptions) -> RunReport {
        self.lead.run_tasks(options).unwrap()
    }

    /// Each file on that branch, as `name=text`.
    fn files(&self, branch: &str) -> Vec<String> {
        let names = self.git(&["ls-tree", "-r", "--name-only", branch]);
        let show = |name| format!("{name}={}", self.git(&["show", &format!("{branch}:{name}")]));
        names.lines().map(show).collect()
    }

    /// Those of the run's that are left.
    fn worktrees(&self) -> Vec<PathBuf> {
        let listed = self.git(&["worktree", "list", "--porcelain"]);
        listed
            .lines()
            .filter_map(|it| it.strip_prefix("worktree "))
            .skip(1)
            .map(Into::into)
            .collect()
    }

    fn record(&self, id: &str) -> TaskRun {
        *self.tasks.get(id).unwrap().run.unwrap_or_default()
    }
}

#[track_caller]
fn git(folder: &Path, args: &[&str]) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=Test", "-c", "user.email=test@localhost"]);
    let output = command.args(args).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{args:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[track_caller]
fn ends(run: hive_core::Result<RunReport>, kind: ErrorKind, words: &str) -> Error {
    let error = run.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    error
}

fn ids(tasks: &[Task]) -> Vec<&str> {
    tasks.iter().map(|task| &*task.id).collect()
}

/// The ids of the completed, the failed and the blocked tasks.
fn outcome(report: &RunReport) -> [String; 3] {
    [&report.completed, &report.failed, &report.blocked].map(|tasks| ids(tasks).join(" "))
}

fn reasons(report: &RunReport) -> Vec<&str> {
    report.problems.iter().map(|problem| &*problem.reason).collect()
}

fn call(input: serde_json::Value) -> FakeCallOptions {
    let input = input.as_object().unwrap().clone().into_iter();
    input.fold(FakeCallOptions::new(), |call, (key, value)| call.input(key, value))
}
