//! Where a turn ends, and with what outcome.

use super::*;

#[test]
fn a_turn_ends_once_with_its_text_its_error_or_its_interruption() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let mut failure = with(says("API Error: 529"), json!({"isApiErrorMessage": true}));
    failure["message"]["model"] = "<synthetic>".into();
    world.lead_writes(&[turn("One"), says("Done"), noted("turn_duration"), turn("Two"), failure]);
    world.lead_writes(&[turn("Three"), turn("[Request interrupted by user]")]);
    let expected = [
        "team-lead user_prompt One",
        "team-lead agent_text Done",
        "team-lead turn_ended completed Done",
        "team-lead user_prompt Two",
        "team-lead turn_ended failed API Error: 529",
        "team-lead user_prompt Three",
        "team-lead turn_ended interrupted",
    ];
    assert_eq!(story(&news(&timeline)), expected);
}

#[test]
fn a_duration_in_mid_turn_does_not_end_the_turn() {
    let world = World::new();
    let timeline = world.follow_from_now();
    world.lead_writes(&[turn("Go"), call("t1", "Bash", json!({})), result("t1", json!({}))]);
    world.lead_writes(&[noted("turn_duration")]);
    let mut entries = news(&timeline);
    world.lead_writes(&[says("Done")]);
    entries.extend(news(&timeline));
    assert_eq!(only(&entries, |it| it == "turn_ended"), ["team-lead turn_ended completed Done"]);
}

#[test]
fn an_empty_response_does_not_end_a_turn_that_the_client_carries_on() {
    let world = World::new();
    let note = with(turn("[Your previous response had no words]"), json!({"isMeta": true}));
    world.lead_writes(&[turn("Go"), says(""), note, says("Done")]);
    let ends = only(&news(&world.follow()), |kind| kind == "turn_ended");
    assert_eq!(ends, ["team-lead turn_ended completed Done"]);
}

#[test]
fn a_response_does_not_end_a_turn_that_a_stop_hook_carries_on() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let ends = || only(&news(&timeline), |kind| kind == "turn_ended");
    let hook = |kind| {
        let attachment = json!({"type": kind, "hookEvent": "Stop"});
        with(noted(""), json!({"type": "attachment", "attachment": attachment}))
    };
    let summary = || noted("stop_hook_summary");
    let (output, context) = ("hook_success", "hook_additional_context");
    world.lead_writes(&[turn("Go"), says("Soon"), hook(output), hook(context), summary()]);
    // The hook is known by now, so its word is waited for.
    world.lead_writes(&[says("Nearly")]);
    assert_eq!(ends(), [""; 0]);
    world.lead_writes(&hook_feedback());
    world.lead_writes(&[says("Done"), hook(output), summary()]);
    assert_eq!(ends(), ["team-lead turn_ended completed Done"]);
}

#[test]
fn a_stop_hook_is_known_though_its_row_is_written_before_the_response() {
    let world = World::new();
    let timeline = world.follow_from_now();
    world.lead_writes(&[ago(2, turn("Go")), noted("stop_hook_summary"), ago(1, says("Ready"))]);
    world.lead_writes(&[turn("Is it safe?"), says("Yes")]);
    let ends = only(&news(&timeline), |kind| kind == "turn_ended");
    assert_eq!(ends, ["team-lead turn_ended completed Ready"]);
}

#[test]
fn without_a_stop_reason_a_turn_ends_after_a_silence() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let mut last = with(says("Done"), json!({"version": "2.1.47"}));
    last["message"]["stop_reason"] = Value::Null;
    world.lead_writes(&[turn("Go"), last]);
    set_modified(&world.lead_path(), 0);
    assert_eq!(story(&until(&timeline, "ended"))[2], "team-lead turn_ended completed Done");
}

#[test]
fn a_session_that_no_process_runs_waits_for_no_stop_hook() {
    let world = World::new();
    let rows = [turn("One"), says("A"), noted("stop_hook_summary"), turn("Two"), says("B")];
    let ages = (3600..3605).rev();
    world.session_writes("over", &Vec::from_iter(ages.zip(rows).map(|(age, it)| ago(age, it))));
    let timeline = world.hive.session("over").unwrap().timeline().unwrap();
    let ends = only(&until(&timeline, "completed B"), |kind| kind == "turn_ended");
    assert_eq!(ends, ["A", "B"].map(|text| format!("team-lead turn_ended completed {text}")));
}

#[test]
fn the_turn_that_approves_a_shutdown_ends_though_no_row_tells_of_the_exit() {
    let world = World::new();
    let approval = json!({"type": "shutdown_response", "request_id": "r", "approve": true});
    let approves = call("t1", "SendMessage", json!({"to": "team-lead", "message": approval}));
    world.bob_writes(&[ago(1, mail("team-lead", "Stop")), approves]);
    let path = world.path("elsewhere/bob.jsonl");
    let timeline = world.follow_from_now();
    set_modified(&path, hive_core::Timestamp::now().as_second() as u64 - 31);
    let ends = only(&until(&timeline, "turn_ended"), |kind| kind == "turn_ended");
    assert_eq!(ends, ["bob turn_ended completed"]);
}

#[test]
fn a_row_that_is_there_twice_ends_both_turns_after_whichever_line_the_journal_is_cut() {
    let world = World::new();
    let (one, failure) = (turn("One"), with(says("No"), json!({"isApiErrorMessage": true})));
    world.lead_writes(&[one, failure.clone(), turn("Two"), failure]);
    let whole = news(&world.follow());
    assert_eq!(only(&whole, |kind| kind == "turn_ended"), ["team-lead turn_ended failed No"; 2]);
    world.resume_at_each_line(|entries, kept| assert_eq!(story(entries), story(&whole), "{kept}"));
}
