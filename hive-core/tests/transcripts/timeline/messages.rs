//! Each message once, with one id, and in its true order.

use std::{collections::HashSet, fs};

use hive_core::{
    Draft, MemberOptions, MessageRoute, MessageState, PermissionRequest, PresenceReason, Timestamp,
};

use super::*;

fn mail_story(entries: &[TimelineEntry]) -> Vec<String> {
    only(entries, |kind| kind.starts_with("message"))
}

impl World {
    /// Makes `bob` a client in a process of its own.
    fn bob_runs(&self) {
        let path = self.team.path().join("config.json");
        let mut config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        config["members"][1]["isActive"] = true.into();
        fs::write(path, config.to_string()).unwrap();
    }
}

#[test]
fn a_message_is_told_once_with_its_own_id_and_keys_and_then_its_states() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let receipt = world.team.send("bob", Draft::new("Hello").extra("ticket", 7)).unwrap();
    let sent = news(&timeline);
    let [message] = &records(&sent)[..] else { panic!("{sent:?}") };
    assert_eq!((&message.id, json!(message.extra)), (&receipt.id, json!({"ticket": 7})));
    assert_eq!((message.route, message.state), (MessageRoute::Team, MessageState::Queued));

    world.drain("bob");
    let mut later = news(&timeline);
    world.bob_writes(&[mail("user", "Hello")]);
    later.extend(news(&timeline));
    let states = ["bob message_state_changed taken", "bob message_state_changed seen"];
    assert_eq!(story(&later), states);
    assert!(matches!(
        &later[0].kind,
        EntryKind::MessageStateChanged { message_seq, message_id, .. }
            if (*message_seq, message_id) == (sent[0].seq, &receipt.id)
    ));
}

#[test]
fn identical_texts_are_as_many_messages_in_whichever_order_their_traces_are_read() {
    // Each bit says whether a new process looks at that point.
    for looks in 0..16 {
        let world = World::new();
        drop(world.follow());
        let look = |point: u8| _ = (looks >> point & 1 == 1).then(|| world.caught_up());
        for point in [0, 1] {
            world.team.send("bob", "Again").unwrap();
            world.team.send("bob", "Again").unwrap();
            look(point);
            world.drain("bob");
        }
        look(2);
        world.bob_writes(&[(); 3].map(|()| mail("user", "Again")));
        look(3);
        world.bob_writes(&[mail("user", "Again")]);

        let entries = world.caught_up();
        let ids = HashSet::<_>::from_iter(records(&entries).into_iter().map(|it| it.id));
        let seen = story(&entries).iter().filter(|line| line.ends_with("seen")).count();
        assert_eq!((messages(&entries).len(), ids.len(), seen), (4, 4, 4), "{looks:04b}");
    }
}

#[test]
fn a_row_a_call_and_a_frame_are_one_message() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let rows = send("t1", "team-lead", "bob", "Hello");
    let row = json!({"from": "team-lead", "text": "Hello", "timestamp": Timestamp::now()});
    world.set_inbox("bob", &[row]);
    let mut entries = news(&timeline);
    world.lead_writes(&rows);
    entries.extend(news(&timeline));
    world.drain("bob");
    world.bob_writes(&[mail("team-lead", "Hello")]);
    entries.extend(news(&timeline));
    assert_eq!(messages(&entries), ["team-lead message to bob: Hello"]);
    assert_eq!(mail_story(&entries).last().unwrap(), "bob message_state_changed seen");
}

#[test]
fn a_frame_that_comes_before_its_row_is_removed_is_that_rows() {
    let world = World::new();
    let timeline = world.follow_from_now();
    world.team.send("bob", "Hello").unwrap();
    world.bob_writes(&[mail("user", "Hello")]);
    let mut entries = news(&timeline);
    world.drain("bob");
    entries.extend(news(&timeline));
    assert_eq!(story(&entries), ["user message to bob: Hello", "bob message_state_changed seen"]);
}

#[test]
fn sends_in_one_millisecond_or_with_times_that_go_backwards_keep_their_files_order() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let now = Timestamp::now();
    let row = |text, time: Timestamp| json!({"from": "ext", "text": text, "timestamp": time});
    let rows = [row("c", now), row("a", now), row("b", now - LONG), row("a", now)];
    world.set_inbox("bob", &rows);
    let expected = ["c", "a", "b", "a"].map(|text| format!("ext message to bob: {text}"));
    assert_eq!(messages(&news(&timeline)), expected);
}

#[test]
fn mail_that_a_busy_client_took_unseen_is_told_before_later_mail() {
    let world = World::new();
    world.bob_runs();
    world.bob_writes(&[ago(9, turn("Work")), ago(9, call("t1", "Bash", json!({})))]);
    drop(world.follow());
    world.team.send("bob", "First").unwrap();
    world.drain("bob");
    world.team.send("bob", "Second").unwrap();
    let timeline = world.resume(0);
    let mut entries = news(&timeline);
    world.drain("bob");
    entries.extend(news(&timeline));
    world.bob_writes(&[result("t1", json!({})), says("Done")]);
    world.bob_writes(&[mail("user", "First"), mail("user", "Second")]);
    entries.extend(news(&timeline));
    assert_eq!(messages(&entries), ["user message to bob: First", "user message to bob: Second"]);
}

#[test]
fn mail_that_was_taken_unseen_keeps_its_place_among_rows_of_one_millisecond() {
    let world = World::new();
    world.bob_runs();
    world.bob_writes(&[ago(9, turn("Work")), ago(9, call("t1", "Bash", json!({})))]);
    drop(world.follow());
    let now = Timestamp::now();
    let row = |text| json!({"from": "ci", "text": text, "timestamp": now});
    world.set_inbox("bob", &[row("Same"), row("Last")]);
    let timeline = world.resume(0);
    let mut entries = news(&timeline);
    world.drain("bob");
    entries.extend(news(&timeline));
    let texts = ["Same", "Taken unseen", "Same", "Last"];
    world.bob_writes(&[result("t1", json!({})), says("Done")]);
    world.bob_writes(&texts.map(|text| mail("ci", text)));
    entries.extend(news(&timeline));
    assert_eq!(messages(&entries), texts.map(|text| format!("ci message to bob: {text}")));
}

#[test]
fn its_own_handles_send_keeps_its_id_though_the_row_was_never_read() {
    let world = World::new();
    let timeline = world.team.timeline().unwrap();
    let receipt = world.team.send("bob", "Quick").unwrap();
    world.drain("bob");
    world.bob_writes(&[mail("user", "Quick")]);
    assert!(records(&news(&timeline)).iter().map(|it| &it.id).eq([&receipt.id]));
}

#[test]
fn a_spawns_prompt_comes_before_the_leads_next_message() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let spawned = json!({"status": "teammate_spawned", "name": "bob", "prompt": "Start"});
    world.lead_writes(&[call("t1", "Agent", json!({"name": "bob"})), result("t1", spawned)]);
    world.lead_writes(&send("t2", "team-lead", "bob", "And then"));
    let mut entries = news(&timeline);
    let shown = [mail("team-lead", "Start"), mail("team-lead", "And then")];
    world.teammate_writes(SESSION, "bob", &shown);
    entries.extend(news(&timeline));
    let expected = ["Start", "And then"].map(|text| format!("team-lead message to bob: {text}"));
    assert_eq!(messages(&entries), expected);
    let ids = Vec::from_iter(world.team.history().unwrap().into_iter().map(|it| it.id));
    assert_eq!(Vec::from_iter(records(&entries).into_iter().map(|it| it.id)), ids);
}

#[test]
fn a_request_and_its_answer_are_told_once_as_messages_and_once_as_permissions() {
    let world = World::new();
    let (timeline, lead) = (world.follow_from_now(), world.team.as_lead().unwrap());
    let request = json!({
        "type": "permission_request", "request_id": "perm-1-a", "agent_id": "bob",
        "tool_name": "Bash", "tool_use_id": "t1", "description": "List", "input": {},
    });
    let row = json!({"from": "bob", "text": request.to_string(), "timestamp": Timestamp::now()});
    world.set_inbox("team-lead", &[row]);
    let mut entries = news(&timeline);
    lead.allow(&lead.receive(Duration::ZERO).unwrap()[0]).unwrap();
    entries.extend(news(&timeline));
    let decision =
        json!({"permissionDecision": {"decision": "accept", "source": "user_temporary"}});
    world.bob_writes(&[call("t1", "Bash", json!({})), with(result("t1", json!({})), decision)]);
    entries.extend(news(&timeline));
    let expected = [
        "bob message to team-lead: permission_request",
        "bob permission_requested Bash",
        "team-lead message to bob: permission_response",
        "bob permission_answered true",
    ];
    assert_eq!(only(&entries, |it| it == "message" || it.starts_with("permission")), expected);
}

#[test]
fn a_member_waits_until_all_its_requests_are_answered_in_either_order() {
    for order in [[0, 1], [1, 0]] {
        let world = World::new();
        let (bob, lead) = (world.team.join("bob").unwrap(), world.team.as_lead().unwrap());
        let (timeline, mut entries) = (world.follow_from_now(), Vec::new());
        let mut reasons = || {
            entries.extend(news(&timeline));
            let in_timeline = entries.iter().rev().find_map(|entry| match &entry.kind {
                EntryKind::PresenceChanged { presence, .. } if presence.name == "bob" => {
                    presence.reason
                }
                _ => None,
            });
            [in_timeline, world.team.presence().unwrap()[1].reason]
        };
        for call in ["a", "b"] {
            let request = PermissionRequest::new("Bash").tool_use_id(call);
            bob.send("team-lead", Draft::payload(request)).unwrap();
        }
        let requests = lead.receive(Duration::ZERO).unwrap();
        assert_eq!(reasons(), [Some(PresenceReason::WaitingForPermission); 2]);
        lead.allow(&requests[order[0]]).unwrap();
        assert_eq!(reasons(), [Some(PresenceReason::WaitingForPermission); 2]);
        lead.allow(&requests[order[1]]).unwrap();
        assert_eq!(reasons(), [Some(PresenceReason::Working); 2]);
    }
}

#[test]
fn an_answer_that_is_given_at_once_follows_its_request() {
    let world = World::new();
    world.team.update_member("bob", MemberOptions::new().is_active(true)).unwrap();
    let (timeline, lead) = (world.follow_from_now(), world.team.as_lead().unwrap());
    let request = json!({
        "type": "permission_request", "request_id": "perm-1-a", "tool_name": "Bash",
        "tool_use_id": "t1",
    });
    // The request waits for Bob's transcript, which has nothing yet.
    let row = json!({"from": "bob", "text": request.to_string(), "timestamp": Timestamp::now()});
    world.set_inbox("team-lead", &[row]);
    lead.allow(&lead.receive(Duration::ZERO).unwrap()[0]).unwrap();
    let mut entries = until(&timeline, "permission_answered");
    let decision =
        json!({"permissionDecision": {"decision": "accept", "source": "user_temporary"}});
    world.bob_writes(&[call("t1", "Bash", json!({})), with(result("t1", json!({})), decision)]);
    entries.extend(until(&timeline, "tool_ended"));
    let expected = ["bob permission_requested Bash", "bob permission_answered true"];
    assert_eq!(only(&entries, |kind| kind.starts_with("permission")), expected);
}

#[test]
fn an_inbox_that_is_damaged_for_a_while_repeats_nothing_and_takes_nothing() {
    let world = World::new();
    world.team.send("bob", "One").unwrap();
    let (timeline, inbox) = (world.follow_from_now(), world.team.inbox("bob").unwrap());
    let whole = fs::read(inbox.path()).unwrap();
    fs::write(inbox.path(), "{ not an inbox").unwrap();
    set_modified(inbox.path(), 0);
    assert_eq!(story(&news(&timeline)), ["- problem"]);
    fs::write(inbox.path(), whole).unwrap();
    world.team.send("bob", "Two").unwrap();
    assert_eq!(story(&news(&timeline)), ["user message to bob: Two"]);
}

#[test]
fn a_send_is_a_message_even_if_its_call_is_written_long_after_its_result() {
    let world = World::new();
    let timeline = world.follow_from_now();
    let [call, result] = send("1", "team-lead", "bob", "Hi");
    world.lead_writes(&[result]);
    until(&timeline, "tool_ended");
    world.lead_writes(&[call]);
    assert_eq!(messages(&until(&timeline, "Hi")), ["team-lead message to bob: Hi"]);
    drop(timeline);
    assert_eq!(messages(&world.caught_up()), ["team-lead message to bob: Hi"]);
}
