//! Crashes, silences, rate limits, keys and budgets.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use hive_core::{
    ApiFailure, Budget, EntryKind, ErrorKind::*, FakeSpend, SpawnOptions, TaskStage, TaskStatus,
};

use super::*;

/// Runs a task until its agent has written a file and its key is refused.
fn paused(project: &Project) -> FakeAgent {
    let agent = project.task("Go", &[]);
    agent.write_file("half", "half").fail_with("The key is wrong", 401);
    let error = ends(project.lead.run_tasks(project.options()), JobFailed, "The key is wrong");
    assert_eq!(error.result().unwrap().api_failure, Some(ApiFailure::Account));
    agent
}

#[test]
fn an_agent_that_crashes_or_is_silent_is_resumed_only_so_often() {
    let project = Project::new();
    project.task("Once", &[]).write_file("a", "a").crash("out of memory").say("Done");
    project.task("Always", &[]).write_file("b", "b").crash("one").crash("two");
    project.task("Outage", &[]).fail_with("Overloaded", 529).say("Done");
    project.task("Silent", &[]);
    let options = project.options().restarts(1).options_for(|task, options| {
        Ok(if task.id == "4" {
            options.silence_timeout(Duration::from_millis(100))
        } else {
            options
        })
    });
    let report = project.run(options);
    assert_eq!(outcome(&report), ["1 3", "2 4", ""]);
    assert!(project.agent("1").heard()[1].contains("interrupted"));
    assert!(
        ["1", "2", "3", "4"]
            .map(|id| project.record(id))
            .iter()
            .all(|it| (it.attempts, it.restarts) == (1, 1))
    );
    assert!(report.failed[0].failure.as_ref().unwrap().contains("two"));
    assert!(report.failed[1].failure.as_ref().unwrap().contains("silent"));
    assert_eq!(project.files("hive/ops"), ["a=a", "shared.txt=start"]);
    assert_eq!(project.files("hive/ops-task-2")[0], "b=b");
    assert_eq!(project.lead.team().usage().unwrap()["task-1"].requests, 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_client_that_is_killed_as_it_starts_is_tried_again_and_fails_no_task() {
    // A scratch root would start a fake.
    let root = tempfile::tempdir().unwrap();
    let team = Hive::open(&root).unwrap().create_team("ops").unwrap();
    let project = Project { lead: team.as_lead().unwrap(), tasks: team.tasks(), ..Project::new() };
    let tries = root.path().join("tries");
    let run = |start: &str| {
        let env = [("STUB_START", format!("echo >> {}; {start}", tries.display()))];
        let agents = SpawnOptions::new().program(crate::agents::STUB).env(env);
        fs::write(&tries, "").unwrap();
        project.lead.run_tasks(project.options().restarts(1).agents(agents))
    };
    let count = || fs::read(&tries).unwrap().len();

    project.tasks.create("Once").unwrap();
    let report = run(&format!("[ $(wc -l < {}) = 2 ] || kill -9 $$", tries.display())).unwrap();
    assert_eq!((ids(&report.completed), project.record("1").restarts), (vec!["1"], 1));

    project.tasks.create("Never").unwrap();
    ends(run("exit 7"), Conflict, "exited with code 7");
    assert_eq!(count(), 1);
    ends(run("kill -9 $$"), Conflict, "killed by signal 9");
    assert_eq!(count(), 2);
    assert_eq!(outcome(&run("true").unwrap()), ["1 2", "", ""]);
}

#[test]
fn a_rate_limit_is_waited_out_and_costs_nothing() {
    let project = Project::new();
    project.task("Longer than its silence", &[]).hit_rate_limit(Duration::from_secs(3)).say("Done");
    project.task("With no time", &[]).fail_with("Slow down", 429).say("Done");
    let waits = Arc::new(Mutex::new(Vec::new()));
    let (options, notes) = (project.options().retries(0).restarts(0), Arc::clone(&waits));
    let options = options.agents(SpawnOptions::new().silence_timeout(Duration::from_secs(2)));
    let report = project.run(options.on_entry(move |entry| {
        let mut notes = notes.lock().unwrap();
        match &entry.kind {
            EntryKind::TaskChanged { task, .. } => {
                notes.extend(
                    task.run.as_ref().unwrap().waiting_until.map(|it| (entry.member.clone(), it)),
                );
            }
            EntryKind::UserPrompt { .. } => {
                assert!(notes.iter().all(
                        |(member, until)| *member != entry.member || entry.timestamp >= *until
                    ));
            }
            _ => {}
        }
    }));
    assert_eq!((outcome(&report), reasons(&report)), (["1 2", "", ""].map(String::from), vec![]));
    assert!(
        ["task-1", "task-2"].iter().all(|name| waits
            .lock()
            .unwrap()
            .iter()
            .any(|it| it.0.as_deref() == Some(name)))
    );
}

#[test]
fn a_wrong_key_ends_the_run_and_the_next_call_goes_on_with_the_same_session() {
    let project = Project::new();
    let other = project.task("Other", &[]);
    let agent = paused(&project);
    let tasks = project.tasks.list().unwrap();
    assert!(tasks.iter().all(|it| (&it.status, &it.owner) == (&TaskStatus::Pending, &None)));
    let before = project.record("2");
    assert_eq!((before.stage, before.tokens), (TaskStage::Working, 110));

    other.say("Done");
    agent.write_file("denied", "").say("Done");
    let report = project.run(project.options().agents(SpawnOptions::new().deny(["Write"])));
    assert_eq!(outcome(&report)[0], "1 2");
    assert_eq!(project.files("hive/ops"), ["half=half", "shared.txt=start"]);
    let after = project.record("2");
    assert_eq!(
        (after.session_id, after.attempts, after.restarts, after.tokens),
        (before.session_id, 1, 0, 330)
    );
}

#[test]
fn a_spent_budget_ends_the_run_and_still_holds_in_the_next() {
    for is_teams in [true, false] {
        let project = Project::new();
        let agent = project.task("Costly", &[]);
        agent.spend(FakeSpend::new().dollars(1.0)).unwrap().write_file("a", "a").call_tool("Read");
        project.task("Next", &["1"]).say("Done");
        let run = |dollars: f64| {
            let mut agents = SpawnOptions::new();
            match is_teams {
                true => project.lead.set_budget(Budget::new().dollars(dollars)).unwrap(),
                false => agents = agents.dollar_budget(dollars),
            }
            project.lead.run_tasks(project.options().agents(agents))
        };
        ends(run(2.0), JobFailed, "budget of $2 is spent");
        ends(run(2.0), Conflict, "budget of $2 is spent");
        assert_eq!((agent.heard().len(), project.tasks.ready().unwrap().len()), (1, 1));
        agent.say("Done");
        assert_eq!(run(9.0).unwrap().dollars.0, 3.0);
        assert_eq!(project.files("hive/ops"), ["a=a", "shared.txt=start"]);
    }
}

#[test]
fn a_run_that_is_out_of_time_or_whose_lead_is_closed_can_go_on() {
    let project = Project::new();
    let agent = project.task("Go", &[]);
    ends(
        project.lead.run_tasks(project.options().timeout(Duration::from_millis(300))),
        Timeout,
        "go on",
    );
    let lead = project.lead.clone();
    let closes = project.options().on_entry(move |entry| {
        if entry.kind.as_str() == "user_prompt" {
            lead.close().unwrap();
        }
    });
    ends(project.lead.run_tasks(closes), JobFailed, "was stopped");
    agent.say("Done");
    assert_eq!(outcome(&project.run(project.options()))[0], "1");
}

#[test]
fn a_task_goes_on_without_its_transcript_or_its_worktree() {
    let project = Project::new();
    paused(&project).write_file("rest", "rest").say("Done");
    fs::remove_dir_all(project.scratch.path().join("projects")).unwrap();
    project.run(project.options());
    assert_eq!(project.files("hive/ops"), ["half=half", "rest=rest", "shared.txt=start"]);

    let project = Project::new();
    paused(&project).write_file("rest", "rest").say("Done");
    fs::remove_dir_all(&project.worktrees()[0]).unwrap();
    assert!(reasons(&project.run(project.options()))[0].contains("worktree of task-1 is gone"));
    assert_eq!(project.files("hive/ops"), ["rest=rest", "shared.txt=start"]);
}

#[test]
fn the_work_of_a_task_that_was_finished_by_hand_meanwhile_is_put_on_a_branch() {
    let project = Project::new();
    let agent = paused(&project);
    project.tasks.complete("1").unwrap();
    let report = project.run(project.options());
    assert_eq!(
        reasons(&report),
        ["work of task-1 that was not merged is on the branch hive/ops-task-1"]
    );
    assert_eq!(project.files("hive/ops-task-1"), ["half=half", "shared.txt=start"]);
    assert_eq!((agent.heard().len(), project.worktrees()), (1, vec![]));
    assert_eq!(project.lead.team().members().unwrap().len(), 1);
}

#[test]
fn a_worktree_that_git_has_forgotten_is_never_removed() {
    let project = Project::new();
    paused(&project);
    let worktree = project.worktrees().remove(0);
    fs::remove_dir_all(project.folder.path().join(".git/worktrees")).unwrap();
    for _ in 0..2 {
        assert_eq!(outcome(&project.run(project.options()))[1], "1");
        assert!(worktree.join("half").exists());
        project.tasks.retry("1").unwrap();
    }
}

#[test]
fn a_tasks_own_error_does_not_end_the_run() {
    let project = Project::new();
    project.task("Unrelated", &[]).write_file("a", "a").fail("No");
    project.run(project.options());
    project.git(&["commit", "-q", "--amend", "-m", "Another start"]);
    project.git(&["branch", "-D", "hive/ops"]);
    project.tasks.retry("1").unwrap();
    project.task("Elsewhere", &[]);
    project.task("Fine", &[]).say("Done");
    let options = project.options().options_for(|task, options| {
        Ok(if task.id == "2" { options.cwd("missing") } else { options })
    });
    assert_eq!(outcome(&project.run(options)), ["3", "1 2", ""]);
}

#[test]
fn a_listener_that_hangs_does_not_outlast_the_call() {
    let project = Project::new();
    project.task("Go", &[]);
    let options = project.options().timeout(Duration::from_millis(300));
    ends(project.lead.run_tasks(options.on_entry(|_| std::thread::park())), Timeout, "go on");
}
