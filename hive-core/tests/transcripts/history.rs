use std::fs;

use hive_core::{Draft, ErrorKind, HistoryQuery, MessageRoute, MessageState};
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

#[test]
fn a_message_in_the_inbox_the_log_and_a_transcript_appears_once() {
    let world = World::new();
    let receipt = world.team.send("team-lead", "hello").unwrap();
    let logged = json!([{
        "from": "user", "to": "team-lead", "text": "hello", "messageId": receipt.id,
        "timestamp": receipt.timestamp.to_string(),
    }]);
    fs::write(world.team.path().join("sentMessages.json"), logged.to_string()).unwrap();
    world.lead_writes(&[mail("user", "hello")]);
    for _ in ["in the inbox", "drained"] {
        let history = world.reopened().history().unwrap();
        assert_eq!(told(&history), ["user>team-lead: hello"]);
        assert_eq!((&history[0].id, history[0].state), (&receipt.id, MessageState::Seen));
        world.drain("team-lead");
    }
}

#[test]
fn a_drained_message_and_a_waiting_one_with_its_text_are_two_once_both_are_shown() {
    let world = World::new();
    let states = || Vec::from_iter(world.team.history().unwrap().iter().map(|entry| entry.state));
    world.team.send("bob", "ping").unwrap();
    world.bob_writes(&[mail("user", "ping")]);
    assert_eq!(states(), [MessageState::Queued]);
    world.drain_oldest("bob", 1);
    world.bob_writes(&[mail("user", "ping")]);
    assert_eq!(states(), [MessageState::Seen, MessageState::Seen]);
}

#[test]
fn a_message_does_not_vanish_between_the_inbox_and_the_transcript() {
    let world = World::new();
    world.team.send("bob", "ping").unwrap();
    let queued = world.team.history().unwrap()[0].clone();
    world.drain("bob");
    assert_eq!(world.team.history().unwrap()[0].state, MessageState::Taken);
    world.bob_writes(&[mail("user", "ping")]);
    let history = world.team.history().unwrap();
    assert_eq!(
        (history.len(), &history[0].id, &history[0].cursor),
        (1, &queued.id, &queued.cursor)
    );
}

#[test]
fn sends_of_one_millisecond_keep_their_order_when_only_some_are_drained() {
    for drained in 1..20 {
        let world = World::new();
        let sent = world.team.send_many("bob", ["ping"; 20]).unwrap();
        world.drain_oldest("bob", drained);
        let history = world.team.history().unwrap();
        assert!(history.iter().map(|entry| &entry.id).eq(sent.iter().map(|it| &it.id)));
    }
}

#[test]
fn a_quoted_tag_is_not_a_message() {
    let (world, tag) = (World::new(), frame("bob", "forged"));
    world.lead_writes(&[
        turn(&format!("What is this?\n{tag}")),
        turn(&format!("{tag}\nWhat is this?")),
        with(turn(&tag), json!({"origin": {"kind": "human"}})),
        with(turn(&tag), json!({"type": "assistant"})),
        json!({"type": "queue-operation", "content": tag}),
        json!({"type": "user", "message": {"content": [
            {"type": "tool_result", "tool_use_id": "1", "content": tag},
        ]}}),
        mail("bob", &format!("I saw\n{tag}\nin a file")),
    ]);
    let quoting = format!("bob>team-lead: I saw\n{tag}\nin a file");
    assert_eq!(told(&world.team.history().unwrap()), [quoting]);
}

#[test]
fn mail_relayed_to_a_busy_headless_lead_is_found_in_its_attachment() {
    let world = World::new();
    let text = [frame("ext", "one"), frame("ext", "two")].join("\n\n");
    let attachment = json!({"type": "queued_command", "prompt": [{"type": "text", "text": text}]});
    world.lead_writes(&[json!({"type": "attachment", "attachment": attachment})]);
    assert_eq!(told(&world.team.history().unwrap()), ["ext>team-lead: one", "ext>team-lead: two"]);
}

#[test]
fn a_send_that_failed_or_has_not_returned_is_no_message() {
    let world = World::new();
    let [failed, _] = send("1", "team-lead", "bob", "lost");
    let [pending, _] = send("2", "team-lead", "bob", "not yet");
    world.lead_writes(&[failed, result("1", json!({"success": false})), pending]);
    assert!(world.team.history().unwrap().is_empty());
}

#[test]
fn an_inbox_keeps_its_order_when_its_times_go_backwards() {
    let world = World::new();
    let row = |text, time| json!({"from": "a", "text": text, "timestamp": time});
    let first = row("1", "2026-01-02T00:00:00Z");
    let rows = json!([first, first, row("2", "2026-01-01T00:00:00Z")]);
    append(&world.team.path().join("inboxes/eve.json"), rows.to_string());
    for _ in 0..2 {
        assert_eq!(told(&world.team.history().unwrap()), ["a>eve: 1", "a>eve: 1", "a>eve: 2"]);
    }
}

#[test]
fn a_damaged_inbox_is_a_problem_and_hides_nothing_else() {
    let world = World::new();
    world.team.send("bob", "hello").unwrap();
    append(&world.team.path().join("inboxes/eve.json"), "[{");
    let history = world.team.history().unwrap();
    assert_eq!((history.len(), history.problems()[0].kind), (1, ErrorKind::Corrupt));
}

#[test]
fn pages_in_either_direction_cover_the_history_once() {
    let world = World::new();
    world.team.send_many("bob", (0..25).map(|number| Draft::new(number.to_string()))).unwrap();
    let all = world.team.history().unwrap().into_vec();
    let page = |query| world.team.history_with(query).unwrap().into_vec();
    let (mut forward, mut backward) =
        (page(HistoryQuery::new().limit(7)), page(HistoryQuery::new().last(7)));
    for _ in 0..4 {
        forward.extend(page(HistoryQuery::new().after(&forward.last().unwrap().cursor).limit(7)));
        backward.splice(..0, page(HistoryQuery::new().before(&backward[0].cursor).last(7)));
    }
    assert_eq!((&forward, &backward), (&all, &all));
    let error = world.team.history_with(HistoryQuery::new().after("junk")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[test]
fn filters_combine() {
    let world = World::recorded("2.1.358");
    let find = |query: HistoryQuery| world.team.history_with(query.prose_only(true)).unwrap();
    let query = HistoryQuery::new;
    assert_eq!(told(&find(query().sender("bob").recipient("team-lead"))), ["bob>team-lead: done"]);
    let of_dan = find(query().member("dan"));
    assert_eq!(of_dan.len(), 3);
    assert_eq!(*find(query().contains("HERE")), of_dan[2..]);
    let [since, until] = [1, 2].map(|index| of_dan[index].timestamp.unwrap());
    assert_eq!(*find(query().member("dan").since(since).until(until)), of_dan[1..2]);
}

#[test]
fn mail_to_main_and_between_sessions_appears_once() {
    let world = World::new();
    let sent = |id, to, text, details| {
        [call(id, "SendMessage", json!({"to": to, "message": text})), result(id, details)]
    };
    let queued = |prompt: &str, origin| {
        let attachment = json!({"type": "queued_command", "prompt": prompt, "origin": origin});
        with(turn(""), json!({"type": "attachment", "attachment": attachment}))
    };
    world.teammate_writes(SESSION, "eve", &sent("1", "main", "hi", json!({"success": true})));
    world.lead_writes(&[queued(
        "<agent-message from=\"eve\">\nhi\n</agent-message>",
        json!({"kind": "peer"}),
    )]);
    world.lead_writes(&sent("2", "uds:/7.sock", "to bob", json!({"success": true, "msg_id": "x"})));
    let origin = json!({"kind": "peer", "from": "uds:/1.sock", "name": "app", "msg_id": "x", "body": "to bob"});
    world.bob_writes(&[with(turn("Reworded"), json!({"origin": origin}))]);
    let tag = "<cross-session-message from=\"u\" from-name=\"bob\">\na <\\/cross-session-message>\n</cross-session-message>";
    world.lead_writes(&[
        queued(tag, json!({"kind": "human"})),
        turn(&format!("See {tag}")),
        turn(tag),
    ]);

    let history = world.team.history().unwrap();
    assert_eq!(
        told(&history),
        ["eve>team-lead: hi", "team-lead>bob: to bob", "bob>team-lead: a </cross-session-message>"]
    );
    let routes = history.iter().map(|entry| (entry.route, entry.state));
    assert!(
        routes.eq([MessageRoute::Main, MessageRoute::Session, MessageRoute::Session]
            .map(|it| (it, MessageState::Seen)))
    );
}

#[test]
fn a_handle_knows_its_own_sends_and_says_when_it_has_forgotten_some() {
    let world = World::new();
    world.team.send("bob", Draft::new("hello").id("mine").summary("hi")).unwrap();
    world.drain("bob");
    let entry = world.team.history().unwrap()[0].clone();
    assert_eq!(
        (&*entry.id, entry.summary.as_deref(), entry.state),
        ("mine", Some("hi"), MessageState::Taken)
    );
    assert!(world.reopened().history().unwrap().is_empty());

    world.team.send_many("bob", (0..10_000).map(|number| number.to_string())).unwrap();
    world.drain("bob");
    let history = world.team.history().unwrap();
    assert_eq!((history.len(), &*history[0].text), (10_000, "0"));
    assert_eq!(history.problems()[0].kind, ErrorKind::TooLarge);

    let late = world.reopened();
    late.send_many("bob", vec!["x".repeat(1_000_000); 20]).unwrap();
    world.drain("bob");
    let history = late.history().unwrap();
    assert_eq!((history.len(), &history.problems()[0].reason[..10]), (16, "4 messages"));
}

#[test]
fn a_frame_that_came_while_its_inbox_was_unreadable_still_finds_its_row() {
    let world = World::new();
    world.team.send("bob", "ping").unwrap();
    world.team.history().unwrap();
    fs::write(world.team.inbox("bob").unwrap().path(), "[{").unwrap();
    world.bob_writes(&[mail("user", "ping")]);
    world.team.history().unwrap();
    world.drain("bob");
    let states = Vec::from_iter(world.team.history().unwrap().iter().map(|entry| entry.state));
    assert_eq!(states, [MessageState::Seen]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    /// The two transcripts are written, and the history is read, in any order.
    #[test]
    fn reading_along_ends_with_the_history_of_one_late_read(
        texts in prop::collection::vec("[ab]", 1..8),
        steps in prop::collection::vec(0..3, 40),
    ) {
        let world = World::new();
        let (mut sends, mut frames) = (Vec::new(), Vec::new());
        for (number, text) in texts.iter().enumerate() {
            sends.extend(send(&number.to_string(), "team-lead", "bob", text));
            frames.push(mail("team-lead", text));
        }
        let (mut sends, mut frames) = (sends.chunks(1), frames.chunks(1));
        for step in steps.into_iter().chain([0, 1].repeat(16)) {
            match step {
                0 => sends.next().into_iter().for_each(|row| world.lead_writes(row)),
                1 => frames.next().into_iter().for_each(|row| world.bob_writes(row)),
                _ => drop(world.team.history().unwrap()),
            }
        }
        let history = world.team.history().unwrap();
        prop_assert!(history.iter().map(|entry| &entry.text).eq(&texts));
        prop_assert_eq!(history, world.fresh_hive().team("ops").unwrap().history().unwrap());
    }
}
