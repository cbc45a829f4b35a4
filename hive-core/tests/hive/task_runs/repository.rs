//! The user's checkout and branches stay as they are, and nobody's work is discarded.

use std::{fs, thread};

use hive_core::ErrorKind::*;

use super::*;
use crate::fakes::until;

/// Runs one task, whose agent first has that done in its worktree.
fn run_with(project: &Project, act: impl FnOnce(&Path)) -> RunReport {
    let agent = project.task("Go", &[]);
    thread::scope(|scope| {
        let run = scope.spawn(|| project.run(project.options()));
        agent.wait_until_heard("Your task", PATIENCE).unwrap();
        act(&project.worktrees()[0]);
        agent.write_file("last", "last").say("Done");
        run.join().unwrap()
    })
}

#[test]
fn the_users_checkout_index_branches_and_hooks_are_left_alone() {
    let project = Project::new();
    project.git(&["branch", "hive/ops"]);
    project.git(&["branch", "hive/ops-2-task-1"]);
    project.write("staged", "staged");
    project.git(&["add", "staged"]);
    project.write("shared.txt", "unsaved");
    for (key, value) in
        [("commit.gpgSign", "true"), ("merge.ff", "only"), ("user.useConfigOnly", "true")]
    {
        project.git(&["config", key, value]);
    }
    #[cfg(unix)]
    for hook in ["post-checkout", "pre-commit", "reference-transaction"] {
        let path = project.folder.path().join(".git/hooks").join(hook);
        std::os::unix::fs::symlink("/bin/false", path).unwrap();
    }
    let read = |file| fs::read(project.folder.path().join(file)).unwrap();
    let state = || {
        (
            [".git/index", ".git/HEAD", ".git/config", "shared.txt"].map(read),
            project.git(&["rev-parse", "main", "hive/ops"]),
        )
    };
    let before = state();
    for name in ["a", "b", "c"] {
        project.task(name, &[]).write_file(name, name).say("Done");
    }
    assert_eq!(project.run(project.options()).branch.unwrap(), "hive/ops-3");
    assert_eq!(project.files("hive/ops-3"), ["a=a", "b=b", "c=c", "shared.txt=start"]);
    assert_eq!(state(), before);
}

#[test]
fn an_agents_own_commits_land_and_the_branch_that_it_has_switched_to_stays() {
    let (project, mut own) = (Project::new(), String::new());
    project.git(&["branch", "users"]);
    let start = project.git(&["rev-parse", "users"]);
    run_with(&project, |worktree| {
        fs::write(worktree.join("own"), "own").unwrap();
        git(worktree, &["add", "own"]);
        git(worktree, &["commit", "-qm", "My own"]);
        own = git(worktree, &["rev-parse", "HEAD"]);
    });
    project.git(&["merge-base", "--is-ancestor", &own, "hive/ops"]);
    assert_eq!(project.git(&["log", "--first-parent", "--format=%s", "hive/ops"]), "Go\nStart");

    project.git(&["branch", "-D", "hive/ops"]);
    run_with(&project, |worktree| {
        git(worktree, &["switch", "-q", "users"]);
        fs::remove_file(worktree.join(".git")).unwrap();
    });
    assert_eq!(project.files("hive/ops"), ["last=last", "shared.txt=start"]);
    assert_eq!(project.git(&["rev-parse", "users"]), start);
}

#[test]
fn a_worktree_with_work_that_no_commit_can_hold_is_kept() {
    for has_commit in [true, false] {
        let project = Project::new();
        let report = run_with(&project, |worktree| {
            git(worktree, &["init", "-q", "inner"]);
            fs::write(worktree.join("inner/work"), "work").unwrap();
            if has_commit {
                git(&worktree.join("inner"), &["commit", "-q", "--allow-empty", "-m", "Inner"]);
            }
        });
        assert_eq!(report.failed.is_empty(), has_commit);
        assert!(reasons(&report)[0].contains("worktree of task-1 is kept"), "{report:?}");
        assert!(report.problems[0].path.join("inner/work").exists());
    }
}

#[test]
fn a_branch_that_is_checked_out_is_not_moved() {
    let project = Project::new();
    project.task("Go", &[]).write_file("a", "a").say("Done");
    let folder = project.folder.path().to_owned();
    let looks = project
        .options()
        .check_by(move |_, _, _| Ok(drop(git(&folder, &["switch", "-q", "hive/ops"]))));
    ends(project.lead.run_tasks(looks), Conflict, "hive/ops is checked out");
    assert_eq!(
        (project.git(&["status", "-s"]), project.files("hive/ops").len()),
        (String::new(), 1)
    );
    project.git(&["switch", "-q", "main"]);
    assert_eq!(outcome(&project.run(project.options()))[0], "1");
    assert_eq!((project.files("hive/ops").len(), project.agent("1").heard().len()), (2, 1));
}

#[test]
fn a_commit_that_reaches_the_branch_during_the_check_is_checked_with_the_change() {
    let project = Project::new();
    project.task("Go", &[]).write_file("a", "a").say("Done");
    project.commit("later", "later");
    project.git(&["branch", "later"]);
    project.git(&["reset", "-q", "--hard", "HEAD^"]);
    let folder = project.folder.path().to_owned();
    project.run(project.options().check_by(move |checked, _, _| {
        if !checked.join("later").exists() {
            git(&folder, &["branch", "-f", "hive/ops", "later"]);
        }
        Ok(())
    }));
    assert_eq!(project.files("hive/ops"), ["a=a", "later=later", "shared.txt=start"]);
}

#[test]
fn a_tasks_text_stays_text() {
    let project = Project::new();
    let subject = "--amend $(touch x) `y` <b>|#\0\n\nSigned-off-by: nobody";
    let task = serde_json::json!({ "subject": subject, "status": "pending" });
    project.tasks.create("First").unwrap();
    project.tasks.delete("1").unwrap();
    fs::write(project.tasks.path().join("-x @{u}..Y.json"), task.to_string()).unwrap();
    let options = project.options().on_entry({
        let scratch = project.scratch.clone();
        move |entry| {
            if let Some(name) = entry.member.as_ref().filter(|it| it.starts_with("task-_")) {
                let agent = scratch.fake_agent(name).unwrap();
                if entry.kind.as_str() == "user_prompt" {
                    agent.write_file("a", "a").say("```\n# Heading\n<img src=x>\x1b[2J");
                }
            }
        }
    });
    let report = project.run(options);
    let message = project.git(&["log", "-1", "--format=%B%(trailers)", "hive/ops"]);
    let line = subject.replace(['\0', '\n'], " ");
    assert_eq!(message, format!("{line}\n\nTask -x @{{u}}..Y of the team ops."));
    let shown = report.to_markdown();
    assert!(shown.contains("````text\n```\n# Heading\n<img src=x>[2J\n````"), "{shown}");
    assert!(!shown.contains("<b>") && !shown.contains(" `y`"), "{shown}");
}

#[test]
fn a_folder_that_cannot_be_worked_on_is_refused_with_the_remedy() {
    let project = Project::without_repository();
    let run = |options| project.lead.run_tasks(options);
    project.task("Go", &[]).write_file("a", "a");
    ends(run(project.options().branch("x")), InvalidInput, "in no repository");
    ends(run(project.options().cwd(project.folder.path().join("no"))), NotFound, "`cwd`");
    project.git(&["init", "-q", "-b", "main"]);
    ends(run(project.options()), InvalidInput, "first commit");
    project.commit("src/lib", "");
    project.write("new/file", "");
    ends(run(project.options().cwd(project.folder.path().join("new"))), InvalidInput, "Commit its");
    ends(run(project.options().branch("main")), AlreadyExists, "is taken");
    for name in ["-f", "a b", "a..b", "HEAD", ""] {
        ends(run(project.options().branch(name)), InvalidInput, "branch name");
    }

    let options = || project.options().cwd(project.folder.path().join("src")).branch("night");
    let token = hive_core::CancelToken::new();
    thread::scope(|scope| {
        let first = scope.spawn(|| project.lead.with_cancel(&token).run_tasks(options()));
        until(|| project.worktrees().iter().any(|it| it.join("src/a").exists()));
        token.cancel();
        ends(first.join().unwrap(), Cancelled, "cancelled");
    });
    ends(run(project.options().branch("day")), Conflict, "task 1 was begun");
    project.agent("1").say("Done");
    assert_eq!(project.run(options()).branch.unwrap(), "night");
    assert_eq!(project.files("night"), ["src/a=a", "src/lib="]);
}
