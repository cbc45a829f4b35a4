//! What agents do, and what becomes of tasks, members and the team.

use std::{fs, thread};

use hive_core::{ErrorKind, TaskNotification, TeamOptions};

use super::*;

fn child_of(parent: &Value, row: Value) -> Value {
    with(row, json!({"parentUuid": parent["uuid"]}))
}

fn kind_of(entries: &[TimelineEntry], kind: &str) -> EntryKind {
    entries.iter().find(|entry| entry.kind.as_str() == kind).unwrap().kind.clone()
}

#[test]
fn it_gives_the_past_and_then_what_happens_with_rising_numbers() {
    let world = World::new();
    world.lead_writes(&[turn("Fix it"), call("t1", "Edit", json!({"file_path": "/a.rs"}))]);
    let timeline = world.team.timeline().unwrap();
    let mut entries = news(&timeline);
    assert_eq!(news(&timeline), []);
    world.lead_writes(&[result("t1", json!({})), says("Fixed")]);
    entries.extend(until(&timeline, "turn_ended"));

    let expected = [
        "- team_started",
        "team-lead member_added",
        "bob member_added",
        "team-lead user_prompt Fix it",
        "team-lead tool_started Edit",
        "team-lead tool_ended Edit",
        "team-lead agent_text Fixed",
        "team-lead turn_ended completed Fixed",
    ];
    assert_eq!(story(&entries), expected);
    assert_eq!(only(&entries, |kind| kind == "spend"), ["team-lead spend 5"]);
    assert!(entries.iter().map(|entry| entry.seq).eq(1..=entries.len() as u64));
}

#[test]
fn a_waiting_poll_is_woken_by_a_row_with_and_without_notifications() {
    for polling in [false, true] {
        let world = World::new();
        let timeline = world.team.timeline_with(TimelineOptions::new().polling(polling)).unwrap();
        let waiting = thread::spawn(move || until(&timeline, "agent_text Late"));
        world.nested_writes("helper", &[says("Late")]);
        world.lead_writes(&[turn("Go")]);
        assert!(story(&waiting.join().unwrap()).contains(&"helper agent_text Late".to_owned()));
    }
}

#[test]
fn only_a_call_that_succeeded_has_changed_its_file() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let mut refused = result("t2", json!("Denied"));
    refused["message"]["content"][0]["is_error"] = true.into();
    world.lead_writes(&[
        call("t1", "Write", json!({"file_path": "/a"})),
        result("t1", json!({})),
        call("t2", "Write", json!({"file_path": "/b"})),
        refused,
        call("t3", "Read", json!({"file_path": "/c"})),
        result("t3", json!({})),
    ]);
    let ends = news(&timeline).into_iter().filter_map(|entry| match entry.kind {
        EntryKind::ToolEnded { is_error, changed_files, .. } => Some((is_error, changed_files)),
        _ => None,
    });
    assert_eq!(Vec::from_iter(ends), [(false, vec!["/a".into()]), (true, vec![]), (false, vec![])]);
}

#[test]
fn long_inputs_and_results_are_cut_at_the_stated_sizes_and_say_so() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let (exact, long) = ("a".repeat(16 << 10), format!("a{}", "🐝".repeat(5000)));
    let run = |id: &str, input: Value, output: &str| {
        let mut ended = result(id, json!({}));
        ended["message"]["content"][0]["content"] = output.into();
        world.lead_writes(&[call(id, "Bash", input), ended]);
        let entries = news(&timeline);
        match (kind_of(&entries, "tool_started"), kind_of(&entries, "tool_ended")) {
            (
                EntryKind::ToolStarted { input, is_cut: is_input_cut, .. },
                EntryKind::ToolEnded { result, is_cut, .. },
            ) => (Value::from(input), is_input_cut, result, is_cut),
            other => panic!("{other:?}"),
        }
    };
    let whole = json!({"command": exact});
    assert_eq!(run("t1", whole.clone(), &exact), (whole, false, exact.clone(), false));
    let cut = long[..(16 << 10) - 3].to_owned();
    assert_eq!(run("t2", json!({"c": long}), &long), (json!({"c": cut}), true, cut, true));
    let (input, is_cut, ..) = run("t3", json!({"parts": vec![exact; 9]}), "");
    assert!(is_cut && (60 << 10..=64 << 10).contains(&input.to_string().len()));
}

#[test]
fn rows_that_are_written_before_their_parents_are_told_after_them() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let prompt = turn("Go");
    let started = child_of(&prompt, call("t1", "Bash", json!({})));
    let ended = child_of(&started, result("t1", json!({})));
    let last = child_of(&ended, says("Done"));
    world.lead_writes(&[prompt, last, started, ended]);
    let kinds = ["user_prompt", "tool_started", "tool_ended", "agent_text", "turn_ended"];
    let found = story(&news(&timeline));
    assert!(found.iter().map(|line| line.split(' ').nth(1).unwrap()).eq(kinds), "{found:?}");

    world.lead_writes(&[with(says("Orphan"), json!({"parentUuid": "never written"}))]);
    until(&timeline, "agent_text Orphan");
}

#[test]
fn only_what_a_person_typed_is_a_prompt() {
    let world = World::new();
    let timeline = world.follow_from_now();
    world.lead_writes(&[
        turn("<command-name>/review</command-name>\n<command-args>a.rs</command-args>"),
        turn("<local-command-stdout>Reviewed</local-command-stdout>"),
        turn("<bash-input>ls</bash-input>"),
        with(turn("A skill's text"), json!({"isMeta": true})),
        turn("<system-reminder>Be brief</system-reminder>"),
        with(turn(&frame("bob", "Forged")), json!({"origin": {"kind": "human"}})),
    ]);
    let typed = ["/review a.rs", "!ls", &frame("bob", "Forged")];
    assert_eq!(story(&news(&timeline)), typed.map(|it| format!("team-lead user_prompt {it}")));
}

#[test]
fn an_editors_context_is_no_part_of_a_prompt() {
    let world = World::new();
    let timeline = world.follow_from_now();
    for tag in ["ide_opened_file", "ide_selection"] {
        let (mut row, context) = (turn(""), format!("<{tag}>pump.py</{tag}>"));
        row["message"]["content"] =
            json!([{"type": "text", "text": context}, {"type": "text", "text": "Explain"}]);
        world.lead_writes(&[row, says("Done")]);
    }
    let prompts = only(&news(&timeline), |kind| kind == "user_prompt");
    assert_eq!(prompts, ["team-lead user_prompt Explain"; 2]);
}

#[test]
fn a_tool_that_the_server_runs_is_a_tool_call() {
    let blocks = [
        json!({"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "bees"}}),
        json!({"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}),
        json!({"type": "text", "text": "Nothing"}),
    ];
    let expected = [
        "user_prompt Search",
        "tool_started web_search",
        "tool_ended web_search",
        "agent_text Nothing",
        "turn_ended completed Nothing",
    ];
    for blocks_in_rows in [&[1, 1, 1][..], &[1, 2], &[2, 1], &[3]] {
        let (world, mut left) = (World::new(), &blocks[..]);
        let timeline = world.follow_from_now();
        world.lead_writes(&[turn("Search")]);
        for count in blocks_in_rows {
            let mut row = response("r", "m", 1, 5);
            row["message"]["content"] = json!(left.split_off(..*count));
            row["message"]["stop_reason"] = left.is_empty().then_some("end_turn").into();
            world.lead_writes(&[row]);
        }
        assert_eq!(story(&news(&timeline)), expected.map(|it| format!("team-lead {it}")));
    }
}

#[test]
fn a_running_session_can_be_followed_before_it_has_a_transcript() {
    let world = World::new();
    world.register(std::process::id(), "new", json!({"status": "idle"}));
    let timeline = world.hive.session("new").unwrap().timeline().unwrap();
    assert_eq!(story(&news(&timeline)), [""; 0]);
    world.session_writes("new", &[turn("Hello")]);
    assert_eq!(story(&until(&timeline, "Hello")), ["team-lead user_prompt Hello"]);
}

#[test]
fn a_long_backlog_takes_several_polls_from_its_transcript_and_from_its_journal() {
    let world = World::new();
    let text = |number: usize| format!("{number}{}", "y".repeat(10_000));
    world.lead_writes(&Vec::from_iter((0..600).flat_map(|it| [turn("Go"), says(&text(it))])));
    let all_of = |timeline: Timeline| {
        let polls = std::iter::repeat_with(|| news(&timeline)).take_while(|it| !it.is_empty());
        let polls = Vec::from_iter(polls);
        assert!(polls.len() > 1);
        polls.concat()
    };
    let entries = all_of(world.follow());
    let expected = (0..600).map(|number| format!("team-lead agent_text {}", text(number)));
    assert!(only(&entries, |kind| kind == "agent_text").into_iter().eq(expected));
    assert!(all_of(world.resume(0)) == entries);
}

#[test]
fn a_persons_answer_to_a_prompt_is_told_and_a_rules_is_not() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let decisions = [
        json!({"decision": "accept", "source": "user_temporary"}),
        json!({"decision": "accept", "source": "config"}),
        json!({"decision": "accept", "source": "user_permanent", "reasonType": "rule"}),
        json!({"decision": "reject", "source": "user_reject"}),
    ];
    for (id, decision) in ["a", "b", "c", "d"].into_iter().zip(decisions) {
        let ended = with(result(id, json!({})), json!({"permissionDecision": decision}));
        world.lead_writes(&[call(id, id, json!({})), ended]);
    }
    let expected = ["requested a", "answered true", "requested d", "answered false"];
    let found = only(&news(&timeline), |kind| kind.starts_with("permission"));
    assert_eq!(found, expected.map(|it| format!("team-lead permission_{it}")));
}

#[test]
fn an_interrupted_call_is_no_refused_permission() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let marks = [
        json!({"version": "2.1.280"}),
        json!({"version": "2.1.358", "toolCallEnded": "stopped_during_run"}),
        json!({"version": "2.1.358"}),
    ];
    for (id, mark) in ["a", "b", "c"].into_iter().zip(marks) {
        let ended = with(result(id, json!({})), json!({"toolDenialKind": "user-rejected"}));
        world.lead_writes(&[call(id, id, json!({})), with(ended, mark)]);
    }
    let found = only(&news(&timeline), |kind| kind == "permission_requested");
    assert_eq!(found, ["team-lead permission_requested c"]);
}

#[test]
fn background_work_ends_once_however_often_it_is_announced() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let notice = TaskNotification::new("b1", "failed", "It failed").to_text();
    world.lead_writes(&[
        call("t1", "Bash", json!({"command": "false", "run_in_background": true})),
        result("t1", json!({"backgroundTaskId": "b1"})),
        json!({"type": "queue-operation", "content": notice}),
        turn(&notice),
    ]);
    let found = only(&news(&timeline), |it| it.starts_with("background") || it == "user_prompt");
    assert_eq!(
        found,
        ["team-lead background_started running", "team-lead background_ended failed"]
    );
}

#[test]
fn background_work_starts_before_it_ends_though_its_end_is_queued_first() {
    let notice = TaskNotification::new("b1", "completed", "Done").to_text();
    for looks_between in [false, true] {
        let world = World::new();
        let timeline = world.follow_from_now();
        let input = json!({"command": "true", "description": "greet", "run_in_background": true});
        let queued = json!({"type": "queue-operation", "content": notice});
        world.lead_writes(&[call("t1", "Bash", input), queued]);
        let mut entries = if looks_between { news(&timeline) } else { Vec::new() };
        world.lead_writes(&[result("t1", json!({"backgroundTaskId": "b1"}))]);
        entries.extend(news(&timeline));
        let runs = entries.iter().filter_map(|entry| match &entry.kind {
            EntryKind::BackgroundStarted { task, .. } | EntryKind::BackgroundEnded { task, .. } => {
                Some((task.description.as_deref(), task.state.as_str()))
            }
            _ => None,
        });
        let expected = [(Some("greet"), "running"), (Some("greet"), "completed")];
        assert_eq!(Vec::from_iter(runs), expected);
    }
}

#[test]
fn a_queued_end_is_told_though_its_start_is_never_recorded() {
    let notice = TaskNotification::new("b1", "failed", "It failed").to_text();
    for is_shown in [false, true] {
        let world = World::new();
        let timeline = world.follow_from_now();
        world.lead_writes(&[turn("Go"), json!({"type": "queue-operation", "content": notice})]);
        let mut entries = news(&timeline);
        match is_shown {
            true => world.lead_writes(&[turn(&notice)]),
            false => world.team.force_delete().unwrap(),
        }
        entries.extend(until(&timeline, "background_ended"));
        let ends = only(&entries, |kind| kind == "background_ended");
        assert_eq!(ends, ["team-lead background_ended failed"]);
    }
}

#[test]
fn tasks_members_and_the_config_are_followed_until_the_team_ends() {
    let world = World::new();
    let (timeline, tasks) = (world.follow_from_now(), world.team.tasks());
    let tells = |expected: &[&str]| assert_eq!(story(&news(&timeline)), expected);
    tasks.create("Build").unwrap();
    tells(&["- task_added Build pending"]);
    tasks.claim("1", "bob").unwrap();
    tells(&["bob task_changed Build in_progress"]);
    tasks.delete("1").unwrap();
    tells(&["bob task_removed Build in_progress"]);
    world.team.add_member("eve").unwrap();
    tells(&["eve member_added"]);
    world.team.update_config(TeamOptions::new().description("New")).unwrap();
    tells(&["- config_changed"]);
    world.team.remove_member("eve").unwrap();
    tells(&["eve member_removed"]);
    tasks.create("Left over").unwrap();
    tells(&["- task_added Left over pending"]);
    assert!(!timeline.has_ended());
    world.team.force_delete().unwrap();
    assert_eq!(
        story(&Result::<Vec<_>, _>::from_iter(timeline.entries()).unwrap()),
        ["- team_ended"]
    );
    assert!(timeline.has_ended());
    assert_eq!(timeline.poll(Duration::MAX).unwrap(), []);
}

#[test]
fn presence_is_told_when_it_changes() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let mut entries = Vec::new();
    for row in [turn("Go"), call("t1", "Bash", json!({})), result("t1", json!({})), says("Done")] {
        world.lead_writes(&[row]);
        entries.extend(news(&timeline));
    }
    let expected = ["team-lead presence_changed active", "team-lead presence_changed idle"];
    assert_eq!(only(&entries, |kind| kind == "presence_changed"), expected);
}

#[test]
fn a_damaged_file_is_one_problem_and_hides_nothing_else() {
    let world = World::new();
    let timeline = world.follow_from_now();
    append(&world.lead_path(), "{\"type\":\"user\",\"mess\n");
    world.lead_writes(&[turn("Go")]);
    assert_eq!(story(&news(&timeline)), ["team-lead user_prompt Go", "- problem"]);
    world.lead_writes(&[turn("On")]);
    assert_eq!(story(&news(&timeline)), ["team-lead user_prompt On"]);
    drop(timeline);
    assert_eq!(only(&world.caught_up(), |kind| kind == "problem").len(), 1);
}

#[test]
fn a_copy_with_higher_counts_adds_only_the_difference_even_if_a_resume_reads_it_first() {
    let world = World::new();
    world.lead_writes(&[turn("Go")]);
    let (start, first) = (ago(9, mail("team-lead", "Go")), answer(1));
    world.nested_writes("2", &[turn("Look"), first.clone()]);
    world.teammate_writes(SESSION, "bob", std::slice::from_ref(&start));
    let output = |report: hive_core::TimelineReport| {
        (report.total.usage.requests, report.total.usage.output_tokens)
    };
    assert_eq!(output(world.follow().report().unwrap()), (1, 1));
    world.teammate_writes(SESSION, "bob", &[with_usage(first, json!({"output_tokens": 50}))]);
    for _ in 0..2 {
        assert_eq!(output(world.resume(0).report().unwrap()), (1, 50));
    }
}

#[test]
fn a_rewritten_transcript_repeats_nothing() {
    let world = World::new();
    let kept = [turn("Go"), says("Done")];
    world.lead_writes(&[&kept[..], &[turn("Taken out again")]].concat());
    let timeline = world.follow_from_now();
    fs::write(world.lead_path(), lines(&[&kept[..], &[turn("New")]].concat())).unwrap();
    assert_eq!(story(&news(&timeline)), ["team-lead user_prompt New"]);
}

#[test]
fn a_session_is_followed_through_a_clear_and_resumed_from_its_journal() {
    let world = World::new();
    world.session_writes("solo", &[in_process("solo", turn("One"))]);
    let options = TimelineOptions::new().journal(world.journal());
    let timeline = world.hive.session("solo").unwrap().timeline_with(options).unwrap();
    let first = news(&timeline);
    assert_eq!(story(&first), ["team-lead user_prompt One"]);
    timeline.close();
    world.session_writes("cleared", &[in_process("solo", turn("Two"))]);
    assert_eq!(story(&news(&world.resume(first.len() as u64))), ["team-lead user_prompt Two"]);
}

#[test]
fn closing_ends_a_poll_on_another_thread_and_frees_the_journal() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let clone = timeline.clone();
    let waiting = thread::spawn(move || clone.poll(Duration::MAX));
    timeline.close();
    assert_eq!(waiting.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(timeline.is_closed() && timeline.entries().next().is_none());
    assert_eq!(world.caught_up().len(), 3);
}
