//! The timeline of a whole root.

use hive_core::ErrorKind;

use super::*;

impl World {
    fn follow_root(&self, options: TimelineOptions) -> Timeline {
        self.fresh_hive().timeline(options.journal(self.journal())).unwrap()
    }
}

fn from_now() -> TimelineOptions {
    TimelineOptions::new().from_now(true)
}

/// Each entry of those kinds, after its session.
fn by_session(entries: &[TimelineEntry], kinds: &[&str]) -> Vec<String> {
    let wanted = entries.iter().filter(|entry| kinds.contains(&entry.kind.as_str()));
    let line = |entry: &TimelineEntry| {
        format!(
            "{} {}",
            entry.session_id.as_ref().unwrap(),
            words(entry).split_once(' ').unwrap().1
        )
    };
    wanted.map(line).collect()
}

const WORDS: &[&str] = &["user_prompt", "agent_text"];

#[test]
fn each_row_comes_once_in_order_under_its_own_session_across_clears_forks_and_restarts() {
    let world = World::new();
    let first = [ago(50, turn("a")), ago(30, in_process("one", says("A")))];
    world.session_writes("one", &first);
    world.session_writes("other", &[ago(40, turn("b"))]);
    world.session_writes("cleared", &[ago(20, turn("c")), ago(19, in_process("one", says("C")))]);
    world.session_writes("fork", &[&first[..], &[ago(10, turn("d"))]].concat());
    let timeline = world.follow_root(TimelineOptions::new());
    let mut entries = news(&timeline);
    let expected = [
        "one user_prompt a",
        "other user_prompt b",
        "one agent_text A",
        "cleared user_prompt c",
        "cleared agent_text C",
        "fork user_prompt d",
    ];
    assert_eq!(by_session(&entries, WORDS), expected);

    append(&world.path("new-folder/new.jsonl"), lines(&[turn("e")]));
    entries.extend(until(&timeline, "user_prompt e"));
    drop(timeline);
    world.session_writes("meanwhile", &[ago(1, turn("f"))]);
    world.session_writes("other", &[says("B")]);
    let rest = news(&world.resume(entries.len() as u64));
    assert_eq!(by_session(&rest, WORDS), ["meanwhile user_prompt f", "other agent_text B"]);

    entries.extend(rest);
    assert!(entries.iter().map(|entry| entry.seq).eq(1..=entries.len() as u64));
    assert_eq!(world.caught_up(), entries);
    assert_eq!(by_session(&entries, &["spend"]).len(), 3);
}

#[test]
fn from_now_leaves_out_just_what_was_there_also_after_a_restart() {
    let world = World::new();
    let create = [
        call("t", "TaskCreate", json!({"subject": "Build"})),
        result("t", json!({"task": {"id": "1"}})),
    ];
    let old = [&[turn("old")], &create[..], &[response("r", "m", 1, 1)]].concat();
    world.session_writes("one", &old);
    world.session_writes("parent", &[turn("older"), says("ok")]);
    let timeline = world.follow_root(from_now());
    assert_eq!(news(&timeline), []);

    let update = call("u", "TaskUpdate", json!({"taskId": "1", "status": "completed"}));
    world.session_writes(
        "one",
        &[response("r", "m", 1, 9), update, result("u", json!({"updatedFields": []}))],
    );
    let entries = news(&timeline);
    assert_eq!(
        by_session(&entries, &["spend", "task_added", "task_changed"]),
        ["one spend 8", "one task_changed Build completed"]
    );
    drop(timeline);

    fs::copy(world.path("p/parent.jsonl"), world.path("p/unmarked-fork.jsonl")).unwrap();
    world.session_writes("unmarked-fork", &[turn("new")]);
    world.session_writes("one", &[ago(9000, turn("with an old time"))]);
    let rest = news(&world.follow_root(TimelineOptions::new().after(entries.len() as u64)));
    let mut told = by_session(&rest, &[WORDS, &["spend", "task_added", "task_changed"]].concat());
    told.sort();
    assert_eq!(told, ["one user_prompt with an old time", "unmarked-fork user_prompt new"]);
}

#[test]
fn a_turn_that_runs_at_the_start_gets_its_end_although_no_row_tells_of_it() {
    let world = World::new();
    world.lead_writes(&[turn("go"), call("x", "Bash", json!({}))]);
    world.register(std::process::id(), SESSION, json!({"status": "busy"}));
    let timeline = world.follow_root(from_now());
    assert_eq!(news(&timeline), []);
    fs::remove_dir_all(world.root.path().join("sessions")).unwrap();
    world.register(DEAD, SESSION, json!({"status": "busy"}));
    assert_eq!(story(&until(&timeline, "turn_ended")), ["team-lead turn_ended cut_off"]);
}

#[test]
fn a_rewind_and_a_compaction_are_entries_and_parallel_calls_are_none() {
    let world = World::new();
    let rows = chain(
        None,
        [
            turn("a"),
            says("A"),
            turn("b"),
            call("x", "Read", json!({})),
            call("y", "Read", json!({})),
        ],
    );
    let first_result = chain(
        Some(&rows[3]),
        [result("x", json!({})), turn("[Request interrupted by user]"), turn("c")],
    );
    world.lead_writes(&[rows.clone(), first_result].concat());
    let abandoned =
        world.hive.session(SESSION).unwrap().conversation(()).unwrap()[1].cursor.clone();
    let again = chain(Some(&rows[1]), [turn("d"), says("D")]);
    let compacted = compaction(&again[1], "so far");
    world.lead_writes(&[again, compacted.clone(), chain(compacted.last(), [turn("e")])].concat());

    let entries = news(&world.follow_root(TimelineOptions::new()));
    let kinds = only(&entries, |kind| ["user_prompt", "rewound", "compacted"].contains(&kind));
    let expected =
        "user_prompt a,user_prompt b,user_prompt c,rewound,user_prompt d,compacted,user_prompt e";
    assert_eq!(kinds.join(",").replace("team-lead ", ""), expected);
    assert!(
        entries.iter().any(
            |it| matches!(&it.kind, EntryKind::Rewound { cursor, .. } if *cursor == abandoned)
        )
    );
    assert_eq!(world.caught_up()[..entries.len()], entries);
    assert_eq!(only(&world.caught_up(), |kind| kind == "rewound").len(), 1);
}

#[test]
fn a_compact_command_that_is_also_written_as_a_prompt_is_told_once_and_rewinds_nothing() {
    let world = World::new();
    let typed = |text| with(turn(text), json!({"version": "2.1.280"}));
    let for_the_model = with(typed("/compact it"), json!({"permissionMode": "default"}));
    let rows = chain(None, [for_the_model, says("A"), typed("/compact all")]);
    let compacted = compaction(&rows[1], "so far");
    let command = typed("<command-name>/compact</command-name><command-args>all</command-args>");
    let after = chain(compacted.last(), [command, typed("/compacter"), says("B")]);
    world.lead_writes(&[rows, compacted, after].concat());

    let entries = news(&world.follow_root(TimelineOptions::new()));
    let kinds = only(&entries, |kind| ["user_prompt", "rewound", "compacted"].contains(&kind));
    let expected =
        "user_prompt /compact it,compacted,user_prompt /compact all,user_prompt /compacter";
    assert_eq!(kinds.join(",").replace("team-lead ", ""), expected);
}

#[test]
fn it_has_what_each_recorded_sessions_timeline_has() {
    let sorted = |timeline: Timeline| {
        let entries = Vec::from_iter(
            std::iter::from_fn(|| Some(news(&timeline)).filter(|it| !it.is_empty())).flatten(),
        );
        assert!(entries.iter().all(|entry| entry.session_id.is_some()));
        let mut all = only(&entries, |kind| !kind.starts_with("message_state"));
        all.sort();
        all
    };
    for release in RELEASES {
        let world = World::recorded(release);
        let lead = world.team.config().unwrap().unwrap().lead_session_id.unwrap();
        let of_session = sorted(world.hive.session(&lead).unwrap().timeline().unwrap());
        assert_eq!(sorted(world.fresh_hive().timeline(()).unwrap()), of_session, "{release}");
    }
}

#[test]
fn a_damaged_row_is_its_sessions_problem_and_a_journal_is_of_one_subject() {
    let world = World::new();
    append(&world.path("p/one.jsonl"), "{\"type\":\"user\",\"mess\n");
    world.session_writes("one", &[turn("go")]);
    let entries = news(&world.follow_root(TimelineOptions::new()));
    assert_eq!(
        by_session(&entries, &["user_prompt", "problem"]),
        ["one user_prompt go", "one problem"]
    );
    let errors = [TimelineOptions::new().journal(world.journal()), from_now()]
        .map(|it| world.team.timeline_with(it).unwrap_err().kind());
    assert_eq!(errors, [ErrorKind::Conflict, ErrorKind::InvalidInput]);
}

#[test]
fn a_session_that_moves_to_another_folder_keeps_its_past() {
    for is_open in [true, false] {
        let world = World::new();
        world.lead_writes(&[turn("old"), says("ok")]);
        world.nested_writes("a1", &[turn("nested"), says("ok")]);
        let timeline =
            Some(world.follow_root(from_now())).filter(|it| news(it).is_empty() && is_open);
        fs::rename(world.path("p"), world.path("q")).unwrap();
        append(&world.path(&format!("q/{SESSION}.jsonl")), lines(&[turn("new")]));
        let entries = until(&timeline.unwrap_or_else(|| world.resume(0)), "user_prompt new");
        assert_eq!(by_session(&entries, WORDS), [format!("{SESSION} user_prompt new")]);
    }
}

#[test]
fn its_journal_is_refused_in_another_root_unless_its_own_is_gone() {
    let (world, other) = (World::new(), World::new());
    world.lead_writes(&[turn("go")]);
    let entries = news(&world.follow_root(TimelineOptions::new()));
    fs::copy(world.journal(), other.journal()).unwrap();
    let refusal = other.hive.resume_timeline(other.journal(), 0).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Conflict);
    drop(world);
    assert_eq!(other.caught_up(), entries);
}
