//! Changes of tasks, which both their files and the agents' tool calls show.

use hive_core::{MemberOptions, TaskUpdate};

use super::*;

fn task_story(entries: &[TimelineEntry]) -> Vec<String> {
    only(entries, |kind| kind.starts_with("task"))
}

/// A team in which `bob` runs a client, and a timeline of it with no journal to slow its looks.
fn with_client() -> (World, Timeline) {
    let world = World::new();
    world.team.update_member("bob", MemberOptions::new().is_active(true)).unwrap();
    let timeline = world.fresh_hive().team(world.team.name()).unwrap().timeline().unwrap();
    news(&timeline);
    (world, timeline)
}

/// The rows of a call, which has the effect of `write` between them.
fn calling(tool: &str, input: Value, write: impl FnOnce() -> Value) -> [Value; 2] {
    let id = format!("{tool} {input}");
    [call(&id, tool, input), result(&id, write())]
}

fn creating(world: &World, subject: &str) -> [Value; 2] {
    let create = || json!({"task": {"id": world.team.tasks().create(subject).unwrap().id}});
    calling("TaskCreate", json!({"subject": subject}), create)
}

#[test]
fn calls_tell_of_a_task_whose_file_was_never_seen() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let update = |id, status| {
        let fields = json!({"success": true, "updatedFields": ["status", "owner"]});
        [call(id, "TaskUpdate", json!({"taskId": "1", "status": status})), result(id, fields)]
    };
    world.lead_writes(&[
        call("t1", "TaskCreate", json!({"subject": "Build"})),
        result("t1", json!({"task": {"id": "1"}})),
    ]);
    world.lead_writes(&[update("t2", "in_progress"), update("t3", "completed")].concat());
    world.team.force_delete().unwrap();
    let expected = [
        "- task_added Build pending",
        "team-lead task_changed Build in_progress",
        "team-lead task_changed Build completed",
    ];
    assert_eq!(task_story(&until(&timeline, "team_ended")), expected);
}

#[test]
fn a_change_of_a_task_is_told_once_though_a_file_and_a_call_both_show_it() {
    let world = World::new();
    world.team.tasks().create("Build").unwrap();
    let timeline = world.follow_from_now();
    let started = call("t1", "TaskUpdate", json!({"taskId": "1", "subject": "Ship"}));
    world.team.tasks().update("1", TaskUpdate::new().subject("Ship")).unwrap();
    let mut entries = news(&timeline);
    world.lead_writes(&[started, result("t1", json!({"updatedFields": ["subject"]}))]);
    entries.extend(news(&timeline));
    assert_eq!(task_story(&entries), ["- task_changed Ship pending"]);
}

#[test]
fn a_tasks_file_follows_its_call_though_its_time_trails_the_clock() {
    // The file has what the call wrote, or more than that.
    for written in [TaskUpdate::new(), TaskUpdate::new().description("More")] {
        let world = World::new();
        world.team.tasks().create("Build").unwrap();
        let timeline = world.follow_from_now();
        world.team.tasks().update("1", written.subject("Ship")).unwrap();
        set_modified(&world.team.tasks().path().join("1.json"), 4_000_000_000);
        let at = |row, time: &str| {
            with(row, json!({"timestamp": format!("2096-10-02T07:06:40.{time}Z")}))
        };
        let started = call("t1", "TaskUpdate", json!({"taskId": "1", "subject": "Ship"}));
        world.lead_writes(&[
            at(started, "002"),
            at(result("t1", json!({"updatedFields": ["subject"]})), "020"),
        ]);
        let kinds = Vec::from_iter(news(&timeline).iter().map(|entry| entry.kind.as_str()).take(3));
        assert_eq!(kinds, ["tool_started", "task_changed", "tool_ended"]);
    }
}

#[test]
fn a_calls_change_comes_at_once_and_with_the_files_revision() {
    let (world, timeline) = with_client();
    world.lead_writes(&creating(&world, "Build"));
    let added = news(&timeline).into_iter().find_map(|entry| match entry.kind {
        EntryKind::TaskAdded { task, .. } => Some(task),
        _ => None,
    });
    assert_eq!(added, Some(world.team.tasks().get("1").unwrap()));
}

#[test]
fn a_programs_task_keeps_its_place_and_is_in_the_report_beside_an_idle_client() {
    let (world, timeline) = with_client();
    world.team.tasks().create("Build").unwrap();
    std::thread::sleep(Duration::from_millis(20));
    world.team.send("team-lead", "See task 1").unwrap();
    let expected = ["- task_added Build pending", "user message to team-lead: See task 1"];
    assert_eq!(story(&until(&timeline, "See task 1")), expected);

    world.team.tasks().create("Ship").unwrap();
    assert_eq!(timeline.report().unwrap().tasks.len(), 2);
}

#[test]
fn a_reused_id_gives_the_same_entries_after_whichever_line_the_journal_is_cut() {
    let create = |subject| {
        calling("TaskCreate", json!({"subject": subject}), || json!({"task": {"id": "1"}}))
    };
    let delete = calling(
        "TaskUpdate",
        json!({"taskId": "1", "status": "deleted"}),
        || json!({"updatedFields": ["status"]}),
    );
    let rows = [create("Design"), create("Build"), delete, create("Ship")].concat();
    let expected = [
        "- task_added Design pending",
        "- task_removed Design pending",
        "- task_added Build pending",
        "- task_removed Build pending",
        "- task_added Ship pending",
    ];
    for is_root in [false, true] {
        let world = World::new();
        world.session_writes("one", &rows);
        let (hive, options) = (world.fresh_hive(), TimelineOptions::new().journal(world.journal()));
        news(&match is_root {
            true => hive.timeline(options).unwrap(),
            false => hive.session("one").unwrap().timeline_with(options).unwrap(),
        });
        world.resume_at_each_line(|entries, kept| {
            assert_eq!(task_story(entries), expected, "{kept}")
        });
    }
}

#[test]
fn an_iterator_that_is_dropped_loses_no_entry() {
    let world = World::new();
    let timeline = world.follow_from_now();
    for subject in ["Design", "Build"] {
        world.team.tasks().create(subject).unwrap();
    }
    let mut entries = vec![timeline.entries().next().unwrap().unwrap()];
    entries.extend(until(&timeline, "Build"));
    assert_eq!(only(&entries, |kind| kind == "task_added").len(), 2);
}
