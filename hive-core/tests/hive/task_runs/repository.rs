//! The user's checkout and branches stay as they are, and nobody's work is discarded.

use std::{fs, thread};

use hive_core::ErrorKind::*;

use super::*;
use crate::fakes::until;

/// Runs one task, whose agent first has that done in its worktree.
fn run_with(project: &Project, act: impl FnOnce(&Path)) -> RunReport {
    let agent = project.task("Go", &[]);
    thread::scope(|scope| {
        let run = scope.spawn(|| project.run(project.options().retries(0)));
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
fn a_commit_that_its_agent_has_left_behind_is_put_on_a_branch() {
    let project = Project::new();
    let report = run_with(&project, |worktree| {
        git(worktree, &["commit", "-q", "--allow-empty", "-m", "Left behind"]);
        git(worktree, &["checkout", "-q", "HEAD^"]);
    });
    assert_eq!(
        reasons(&report),
        ["work of task-1 that was not merged is on the branch hive/ops-task-1"]
    );
    assert_eq!(project.git(&["log", "-1", "--format=%s", "hive/ops-task-1"]), "Left behind");
}

#[test]
fn an_agent_that_commits_to_the_runs_branch_is_found_out() {
    let project = Project::new();
    let report = run_with(&project, |worktree| {
        git(worktree, &["switch", "-q", "hive/ops"]);
        git(worktree, &["commit", "-q", "--allow-empty", "-m", "Unchecked"]);
    });
    assert!(reasons(&report)[0].contains("has moved hive/ops"), "{report:?}");
}

#[test]
fn the_users_settings_hide_no_change() {
    let project = Project::new();
    project.commit("outside/file", "old");
    project.git(&["sparse-checkout", "set", "inside"]);
    project.git(&["config", "core.ignoreStat", "true"]);
    project.write(".git/info/exclude", "*.md");
    project
        .task("Edit", &[])
        .write_file("outside/file", "new")
        .write_file("shared.txt", "new")
        .say("Done");
    project.task("Report", &[]).write_file("outside/REPORT.md", "found").say("Done");
    let report = project.run(project.options());
    assert_eq!(project.files("hive/ops"), ["outside/file=new", "shared.txt=new"]);
    assert_eq!(
        reasons(&report),
        ["task-2 has made only files that git ignores: outside/REPORT.md"]
    );
    assert!(report.scratchpad.join("task-2/outside/REPORT.md").exists());
    assert!(!project.folder.path().join("outside").exists());
}

#[test]
fn work_that_no_commit_can_hold_fails_the_task_and_keeps_its_worktree() {
    for case in ["submodule", "repository", "repository with a commit"] {
        let project = Project::new();
        let entry = format!("160000,{},module", project.git(&["rev-parse", "HEAD"]));
        project.git(&["update-index", "--add", "--cacheinfo", &entry]);
        project.git(&["commit", "-qm", "Add a submodule"]);
        let folder = if case == "submodule" { "module" } else { "inner" };
        let report = run_with(&project, |worktree| {
            if case != "submodule" {
                git(worktree, &["init", "-q", folder]);
            }
            fs::write(worktree.join(folder).join("work"), "work").unwrap();
            if case.ends_with("commit") {
                git(&worktree.join(folder), &["commit", "-q", "--allow-empty", "-m", "Inner"]);
            }
        });
        assert_eq!(outcome(&report), ["", "1", ""], "{case}");
        assert!(reasons(&report)[0].contains("worktree of task-1 is kept"), "{report:?}");
        assert!(report.problems[0].path.join(folder).join("work").exists());
    }
}

#[test]
fn a_new_branch_in_place_of_a_deleted_one_says_what_it_lacks() {
    let project = Project::new();
    project.task("Go", &[]).write_file("a", "a").say("Done");
    project.run(project.options());
    project.git(&["branch", "-D", "hive/ops"]);
    assert!(reasons(&project.run(project.options()))[0].ends_with("these completed tasks: 1"));
}

#[cfg(unix)]
#[test]
fn a_git_that_hangs_does_not_outlast_the_call() {
    let project = Project::new();
    project.commit(".gitattributes", "slow filter=slow\n");
    project.git(&["config", "filter.slow.clean", "sleep 600"]);
    project.task("Go", &[]).write_file("slow", "slow").keep_saying("Done");
    let options = project.options().timeout(std::time::Duration::from_secs(2));
    ends(project.lead.run_tasks(options), Timeout, "go on");
    project.git(&["config", "filter.slow.clean", "cat"]);
    project.run(project.options());
    assert!(project.files("hive/ops").contains(&"slow=slow".into()));
}

#[test]
fn a_branch_that_is_checked_out_is_not_moved() {
    let project = Project::new();
    project.task("Go", &[]).write_file("a", "a").say("Done");
    let folder = project.folder.path().to_owned();
    let looks = project.options().check_by(move |_, _, _| {
        git(&folder, &["switch", "-q", "hive/ops"]);
        Ok(())
    });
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
    assert!(!project.lead.team().path().join(".run.json").exists());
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
