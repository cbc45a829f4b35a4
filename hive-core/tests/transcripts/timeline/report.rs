//! The sums of a timeline, as values and as Markdown.

use hive_core::{Prices, TaskStatus, TaskUpdate};

use super::*;

#[test]
fn it_sums_each_members_work_and_gives_the_same_from_the_journal() {
    let world = World::new();
    let edit = |id, file| [call(id, "Edit", json!({"file_path": file})), result(id, json!({}))];
    world.lead_writes(&[&[turn("Go")][..], &edit("t1", "/b"), &[says("Done")]].concat());
    world.bob_writes(&[edit("t2", "/a"), edit("t3", "/a")].concat());
    world.bob_writes(&send("t4", "bob", "team-lead", "Edited"));
    world.nested_writes("helper", &[response("r1", "m", 10, 20)]);
    let table = json!({"m": {
        "input_cost_per_token": 1, "output_cost_per_token": 2,
        "cache_creation_input_token_cost": 0, "cache_read_input_token_cost": 0,
    }});
    let prices = Prices::from_litellm(table.to_string()).unwrap();

    let report = world.follow().report_with(&prices).unwrap();
    let (lead, bob) = (&report.members["team-lead"], &report.members["bob"]);
    assert_eq!((lead.turns, lead.messages, lead.usage.output_tokens), (1, 0, 5));
    assert_eq!((bob.tools["Edit"], bob.messages, &bob.changed_files), (2, 1, &vec!["/a".into()]));
    let costs = [lead, &report.subagents, &report.total].map(|it| it.cost.as_ref().unwrap().total);
    assert_eq!(costs, [11.0, 50.0, 61.0]);
    assert_eq!(report.total.changed_files, ["/a", "/b"].map(PathBuf::from));
    assert_eq!(world.hive.journal_report_with(world.journal(), &prices).unwrap(), report);
    assert_eq!(world.hive.journal_report(world.journal()).unwrap().total.cost, None);
}

#[test]
fn a_tasks_time_is_shared_among_those_who_had_it_in_progress() {
    let world = World::new();
    let (timeline, tasks) = (world.follow(), world.team.tasks());
    tasks.create("Build").unwrap();
    let changes = [
        (10, TaskStatus::InProgress, "bob"),
        (70, TaskStatus::Pending, "bob"),
        (100, TaskStatus::InProgress, "team-lead"),
        (105, TaskStatus::Completed, "team-lead"),
    ];
    for (second, status, owner) in changes {
        tasks.update("1", TaskUpdate::new().status(status).owner(owner)).unwrap();
        set_modified(&tasks.path().join("1.json"), 4_000_000_000 + second);
        news(&timeline);
    }
    let report = timeline.report().unwrap();
    let task = &report.tasks[0];
    assert_eq!((task.duration_ms, task.duration_ms_by_owner["bob"]), (Some(65_000), 60_000));
    assert_eq!(task.completed_at.unwrap().duration_since(task.started_at.unwrap()).as_secs(), 95);
    let row = "| 1 | Build | completed | team-lead | 1 min 5 s (bob 1 min 0 s, team-lead 5.0 s) |";
    assert!(report.to_markdown().contains(row), "{report}");
}

#[test]
fn a_task_that_was_deleted_is_not_shown_as_open() {
    let world = World::new();
    world.team.tasks().create("Scrap").unwrap();
    let timeline = world.follow();
    world.team.tasks().delete("1").unwrap();
    let report = timeline.report().unwrap();
    assert!(report.tasks[0].removed_at.is_some());
    assert!(report.to_markdown().contains("| 1 | Scrap | deleted |"), "{report}");
}

#[test]
fn the_time_between_a_teams_end_and_a_late_resume_is_not_counted() {
    let world = World::new();
    world.team.tasks().create("Build").unwrap();
    world.team.tasks().claim("1", "bob").unwrap();
    let last = news(&world.follow()).iter().map(|entry| entry.timestamp).max();
    world.team.force_delete().unwrap();
    set_modified(&world.root.path().join("teams"), 0);
    std::thread::sleep(Duration::from_millis(5));
    assert_eq!(world.resume(0).report().unwrap().ended_at, last);
}

#[test]
fn agents_text_stays_text_in_markdown() {
    let cases = [
        ("a | b\n\n# c", r"a \| b  \# c"),
        ("<img src=x> &amp;", "&lt;img src=x&gt; &amp;amp;"),
        ("![a](b) *c* `d` \\", r"\!\[a\](b) \*c\* \`d\` \\"),
        ("https://a.example www.b.example", r"https\:\//a\.example www\.b\.example"),
        ("See README.md. Or //localhost", r"See README\.md. Or \//localhost"),
        ("@all \u{1b}[2J\u{202e}", r"@&#8288;all  \[2J "),
    ];
    for (text, escaped) in cases {
        let world = World::new();
        world.team.tasks().create(text).unwrap();
        world.lead_writes(&[
            call("t1", text, json!({})),
            call("t2", "Write", json!({"file_path": text})),
        ]);
        world.lead_writes(&[result("t2", json!({}))]);
        let markdown = world.follow().report().unwrap().to_markdown();
        // The task, the file, and the tool for its member and in the total.
        assert_eq!(markdown.matches(escaped).count(), 4, "{markdown}");
    }
}
