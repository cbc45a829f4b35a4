//! What lands on the branch, and what becomes of a task that fails.

use std::{fs, sync::Barrier, thread, time::Duration};

use hive_core::{EntryKind, ErrorKind::*, TaskStatus};

use super::*;
use crate::{fakes::until, support::refused};

/// Runs two tasks that both start from the first commit. The first lands first.
fn run_side_by_side(
    project: &Project,
    options: RunTasksOptions,
    first: impl FnOnce(&FakeAgent),
    second: impl FnOnce(&FakeAgent),
) -> RunReport {
    let agents = ["One", "Two"].map(|subject| project.task(subject, &[]));
    thread::scope(|scope| {
        let run = scope.spawn(|| project.run(options));
        agents[1].wait_until_heard("Your task", PATIENCE).unwrap();
        first(&agents[0]);
        until(|| project.tasks.get("1").unwrap().status == TaskStatus::Completed);
        second(&agents[1]);
        run.join().unwrap()
    })
}

#[test]
fn two_changes_that_pass_only_alone_do_not_both_land() {
    let project = Project::new();
    let options = project.options().retries(1).check_by(|folder, _, _| {
        let has_both = folder.join("a").exists() && folder.join("b").exists();
        if has_both { Err("a and b clash".into()) } else { Ok(()) }
    });
    let report = run_side_by_side(
        &project,
        options,
        |one| _ = one.write_file("a", "a").say("Done"),
        |two| _ = two.write_file("b", "b").say("Done").say("I see no fault"),
    );
    assert_eq!(outcome(&report), ["1", "2", ""]);
    assert!(project.agent("2").heard()[1].contains("> a and b clash"));
    assert_eq!(project.files("hive/ops"), ["a=a", "shared.txt=start"]);
    assert_eq!(project.files("hive/ops-task-2"), ["a=a", "b=b", "shared.txt=start"]);
    assert_eq!((project.record("2").attempts, project.worktrees()), (2, vec![]));
}

#[test]
fn a_conflict_goes_back_until_its_markers_are_gone() {
    let project = Project::new();
    let report = run_side_by_side(
        &project,
        project.options(),
        |one| _ = one.write_file("shared.txt", "one\n").say("Done"),
        |two| {
            two.write_file("shared.txt", "two\n").say("Done").say("I leave it so");
            two.write_file("shared.txt", "one two\n").say("Resolved");
        },
    );
    assert_eq!((outcome(&report), reasons(&report)), (["1 2", "", ""].map(String::from), vec![]));
    let heard = project.agent("2").heard();
    assert!(heard[1].contains("conflicts with the branch in: shared.txt"), "{heard:?}");
    assert!(heard[2].contains("markers are left in: shared.txt"), "{heard:?}");
    assert_eq!(project.files("hive/ops"), ["shared.txt=one two"]);
    assert_eq!(
        project.git(&["log", "--first-parent", "--format=%s", "hive/ops"]),
        "Two\nOne\nStart"
    );
}

#[test]
fn a_failed_task_is_claimed_by_nobody_until_it_is_retried() {
    let project = Project::new();
    let agent = project.task("Hard", &[]);
    agent.write_file("half.txt", "half").fail("The prompt is too long");
    project.task("After", &["1"]).say("Done");
    project.task("Long after", &["2"]).say("Done");
    project.task("Other", &[]).say("Done");

    let report = project.run(project.options());
    assert_eq!(outcome(&report), ["4", "1", "2 3"]);
    let (failed, team) = (&report.failed[0], project.lead.team());
    assert!(failed.failure.as_ref().unwrap().contains("The prompt is too long"));
    assert_eq!(
        (&failed.status, project.record("1").branch),
        (&TaskStatus::Pending, Some("hive/ops-task-1".into()))
    );
    assert_eq!(project.tasks.claim_next("bob").unwrap(), None);
    assert!(
        project.tasks.ready().unwrap().is_empty()
            && project.lead.reclaim_tasks().unwrap().is_empty()
    );
    assert!(Hive::open(&project.scratch).unwrap().doctor().unwrap().is_empty());
    refused(project.tasks.claim("1", "bob"), Conflict, "has failed");
    refused(project.lead.wait_until_done_with(["3"], PATIENCE), Conflict, "task 1 has failed");
    refused(project.tasks.retry("4"), Conflict, "has not failed");
    assert_eq!((project.run(project.options()), agent.heard().len()), (report, 1));

    assert_eq!(project.tasks.retry("1").unwrap().failure, None);
    agent.write_file("rest.txt", "rest").say("Done");
    let report = project.run(project.options());
    assert_eq!(
        (outcome(&report), reasons(&report)),
        (["1 2 3 4", "", ""].map(String::from), vec![])
    );
    assert!(agent.heard()[1].contains("The prompt is too long"));
    assert_eq!(project.files("hive/ops"), ["half.txt=half", "rest.txt=rest", "shared.txt=start"]);
    assert_eq!(team.members().unwrap().len(), 1);
}

#[test]
fn the_check_sees_only_what_is_committed_and_runs_for_a_task_without_a_change() {
    let project = Project::new();
    project.commit(".gitignore", "needed\ncache\n");
    project.task("Hide it", &[]).write_file("needed", "").say("Done").say("Done");
    let report = project.run(project.options().retries(1).check_by(|folder, _, _| {
        fs::File::create_new(folder.join("cache"))?;
        fs::write(folder.join("litter"), "")?;
        if folder.join("needed").exists() { Ok(()) } else { Err("It is missing".into()) }
    }));
    assert_eq!(report.failed[0].failure.as_deref(), Some("The check has failed:\nIt is missing"));
    assert_eq!((project.record("1").branch, project.worktrees()), (None, vec![]));
}

#[test]
fn a_function_that_takes_too_long_fails_the_check_and_cannot_sway_the_next() {
    let (project, turns) = (Project::new(), Barrier::new(2));
    project.task("Slow", &[]).say("Done");
    project.task("Next", &[]).say("Done");
    let options = project.options().retries(0).parallel(1).check_timeout(Duration::from_secs(2));
    let report = project.run(options.check_by(move |folder, task, cancel| {
        until(|| task.id == "2" || cancel.is_cancelled());
        turns.wait();
        if task.id == "1" {
            fs::write(folder.join("late"), "")?;
        }
        turns.wait();
        Ok(fs::read(folder.join("late")).map(drop)?)
    }));
    assert!(report.failed[0].failure.as_ref().unwrap().contains("not finish in 2s"));
    assert_eq!(
        (outcome(&report), project.worktrees()),
        (["", "1 2", ""].map(String::from), vec![])
    );
}

#[cfg(unix)]
#[test]
fn a_commands_output_goes_back_and_nothing_of_it_outlives_its_time() {
    let project = Project::new();
    let pid_file = project.scratch.path().join("pid");
    project.task("Loud", &[]).keep_saying("Done");
    project.task("Slow", &[]).keep_saying("Done");
    let script = r#"cat; [ "$HIVE_TASK_ID" = 2 ] && { sleep 600 & echo $! >"$0"; wait; }
        echo first >&2; seq 1000000; echo last; exit 3"#;
    let options =
        project.options().retries(0).check(["sh", "-c", script, pid_file.to_str().unwrap()]);
    let report = project.run(options.check_timeout(Duration::from_secs(3)));
    let [loud, slow] = [0, 1].map(|at| report.failed[at].failure.clone().unwrap());
    assert!(loud.contains("exited with code 3.\nfirst\n1\n") && loud.ends_with("1000000\nlast"));
    assert!(loud.contains("bytes are left out") && loud.len() < 17_000);
    assert!(slow.contains("did not finish in 3s"), "{slow}");
    let stat = format!("/proc/{}/stat", fs::read_to_string(pid_file).unwrap().trim());
    assert!(fs::read_to_string(stat).map_or(true, |stat| stat.contains(") Z ")));

    project.tasks.retry("1").unwrap();
    ends(project.lead.run_tasks(project.options().check(["no-such-check"])), NotFound, "`check`");
    let report = project.run(project.options().retries(0).check(["./gone.sh"]));
    assert!(report.failed[0].failure.as_ref().unwrap().contains("did not run"));
}

#[cfg(unix)]
#[test]
fn what_the_setup_writes_is_there_for_agent_and_check_but_is_not_committed() {
    let project = Project::new();
    project.commit("unwanted", "old");
    let agent = project.task("Go", &[]);
    agent.write_file("lock", "mine").say("Done").write_file("a", "a").say("Done");
    project.task("Broken", &[]);
    let setup = r#"echo key >.env; [ -e lock ] || echo made >lock; echo local >>shared.txt; rm unwanted
        [ "$HIVE_TASK_ID" = 1 ] || { echo No network; exit 1; }"#;
    let options = project.options().setup(["sh", "-c", setup]).check(["cat", ".env", "a"]);
    let report = project.run(options);
    assert_eq!((outcome(&report), reasons(&report)), (["1", "2", ""].map(String::from), vec![]));
    assert_eq!(project.files("hive/ops"), ["a=a", "lock=mine", "shared.txt=start", "unwanted=old"]);
    assert!(report.failed[0].failure.as_ref().unwrap().ends_with("code 1.\nNo network"));
    assert!(!project.git(&["log", "--all", "--name-only"]).contains(".env"));
    assert_eq!(project.worktrees(), [""; 0].map(PathBuf::from));
}

#[cfg(unix)]
#[test]
fn what_the_setup_has_written_stays_out_when_the_agent_stops_ignoring_it() {
    let project = Project::new();
    project.commit(".gitignore", ".env\ncache/\n");
    project
        .task("Go", &[])
        .write_file(".gitignore", "other")
        .write_file("cache/mine", "")
        .say("Done");
    project.run(project.options().setup([
        "sh",
        "-c",
        "echo key >.env; mkdir cache; touch cache/a",
    ]));
    assert_eq!(project.files("hive/ops"), [".gitignore=other", "cache/mine=", "shared.txt=start"]);
}

#[test]
fn a_conflict_without_markers_is_listed() {
    let project = Project::new();
    let report = run_side_by_side(
        &project,
        project.options(),
        |one| _ = one.write_file("image", "\0one").say("Done"),
        |two| _ = two.write_file("image", "\0two").say("Done").say("I keep mine"),
    );
    assert_eq!(
        reasons(&report),
        ["the conflict in image has no markers, so what task-2 leaves there lands"]
    );
}

#[test]
fn a_task_that_is_retried_as_soon_as_it_fails_keeps_its_work() {
    let project = Project::new();
    let agent = project.task("Go", &[]);
    for round in 0..5 {
        agent.write_file(round.to_string(), "").fail("No");
    }
    agent.say("Done");
    let (tasks, other) = (project.tasks.clone(), project.task("Keeps the run going", &[]));
    let report = project.run(project.options().on_entry(move |entry| match &entry.kind {
        EntryKind::TaskChanged { task, .. } if task.failure.is_some() => {
            drop(tasks.retry("1").unwrap())
        }
        EntryKind::TaskChanged { task, .. } if task.status == TaskStatus::Completed => {
            _ = other.say("Done")
        }
        _ => {}
    }));
    assert_eq!((&*outcome(&report)[0], reasons(&report)), ("1 2", vec![]));
    assert_eq!(project.files("hive/ops").len(), 6);
}
