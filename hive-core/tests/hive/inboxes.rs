//! Sending, reading and tidying mail.

use hive_core::{Draft, ErrorKind::*};
use serde_json::json;

use crate::support::*;

#[test]
fn a_sent_row_has_one_uuid_under_both_keys_and_the_senders_colour() {
    let world = World::new();
    let draft = Draft::new("Привет 🐝").sender("bob").summary("s").extra("app", json!([1]));
    let receipt = world.team.send("team-lead", draft).unwrap();
    assert_eq!(uuid::Uuid::parse_str(&receipt.id).unwrap().get_version_num(), 4);
    let expected = json!([{
        "from": "bob", "text": "Привет 🐝", "summary": "s", "color": "blue", "read": false,
        "timestamp": format!("{:.3}", receipt.timestamp), "app": [1],
        "messageId": receipt.id, "msg_id": receipt.id,
    }]);
    assert_eq!(world.json("teams/crew/inboxes/team-lead.json"), expected);
    refused(world.team.send("bob", Draft::new("x").extra("read", true)), InvalidInput, "reserved");
}

#[test]
fn many_messages_arrive_in_order_or_not_at_all() {
    let world = World::new();
    assert_eq!(world.team.send_many("bob", ["a", "b"]).unwrap().len(), 2);
    refused(
        world.team.send_many("bob", [Draft::new("c"), Draft::new("d").sender("")]),
        InvalidInput,
        "empty",
    );
    assert_eq!(world.texts("bob"), ["a", "b"]);
}

#[test]
fn a_repeated_id_gives_the_first_messages_receipt_while_that_is_in_the_file() {
    let world = World::new();
    let draft = |text| Draft::new(text).id("m-1");
    refused(world.team.send_many("bob", [draft("first"), draft("other")]), Conflict, "m-1");
    let mut receipts = world.team.send_many("bob", [draft("first"), draft("first")]).unwrap();
    receipts.push(world.team.send("bob", draft("first")).unwrap());
    assert_eq!(Vec::from_iter(receipts.iter().map(|it| it.duplicate)), [false, true, true]);
    for other in [draft("other"), draft("first").sender("ann")] {
        refused(world.team.send("bob", other), Conflict, "belongs to another message");
    }
    assert_eq!(world.texts("bob"), ["first"]);

    world.put(BOB, "[]");
    assert!(!world.team.send("bob", draft("again")).unwrap().duplicate);
}

#[test]
fn only_members_the_user_and_those_opted_in_get_mail() {
    let world = World::new();
    let before = world.tree();
    refused(world.team.send("bbo", "hi"), NotFound, "members: team-lead, bob");
    assert_eq!(world.tree(), before);
    world.team.send("user", "hi").unwrap();
    world.team.send("a b🐝", Draft::new("hi").allow_unknown(true)).unwrap();
    assert_eq!(world.team.inboxes().unwrap(), ["a-b--", "bob", "team-lead", "user"]);
}

#[test]
fn a_broadcast_skips_the_sender_and_outlives_a_damaged_inbox() {
    let world = World::new();
    world.team.add_member("eve").unwrap();
    world.put(BOB, "[{");
    let deliveries = world.team.broadcast(Draft::new("hi").sender("team-lead")).unwrap();
    let results: Vec<_> = deliveries
        .iter()
        .map(|d| (&*d.recipient, d.result.as_ref().err().map(|e| e.kind())))
        .collect();
    assert_eq!(results, [("bob", Some(Corrupt)), ("eve", None)]);
    assert_eq!(world.texts("eve"), ["hi"]);
}

#[test]
fn marking_goes_by_id_and_pruning_gives_back_what_it_removed() {
    let world = World::new();
    let sent = world.team.send_many("bob", ["a", "b", "c", "d"]).unwrap();
    let inbox = world.team.inbox("bob").unwrap();
    assert_eq!(inbox.mark_read([&*sent[0].id, &sent[2].id, &sent[3].id, "gone"]).unwrap(), 3);
    assert_eq!(inbox.unread().unwrap().iter().map(|m| &m.text).collect::<Vec<_>>(), ["b"]);
    assert_eq!(inbox.prune(1).unwrap().iter().map(|m| &m.text).collect::<Vec<_>>(), ["a", "c"]);
    assert_eq!(world.texts("bob"), ["b", "d"]);
    inbox.mark_read([&sent[1].id]).unwrap();
    inbox.prune(0).unwrap();
    assert_eq!(world.text(BOB), "[]");
}

#[test]
fn a_row_without_an_id_gets_a_derived_one_that_is_never_stored() {
    let world = World::new();
    let rows = json!([
        {"from": "alice", "timestamp": TIME, "text": "hello"},
        {"from": "alice", "timestamp": "2026-02-17T15:30:00Z", "text": "hello"},
        {"from": "team-lead", "timestamp": "2026-03-23T10:00:00.000Z", "text": "Привет 🐝\nline2"},
        {"from": "alice", "text": "", "msg_id": "b"},
        {"from": "alice", "text": "", "msg_id": "b", "messageId": "a"},
    ]);
    world.put(BOB, rows.to_string());
    let inbox = world.team.inbox("bob").unwrap();
    let ids: Vec<_> = inbox.unread().unwrap().into_iter().map(|message| message.id).collect();
    assert_eq!(
        ids,
        ["inbox-0049d0860198d1c6", "inbox-d3df42c815ceab11", "inbox-561fb77610a9b7c9", "b", "a"]
    );
    assert_eq!(inbox.mark_read(&ids).unwrap(), 5);
    assert!(inbox.unread().unwrap().is_empty() && !world.text(BOB).contains("inbox-"));
}
