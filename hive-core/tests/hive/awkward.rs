//! Small files that each stand for a kind of fault.

use hive_core::{ErrorKind::*, MemberOptions, TaskStatus, TaskUpdate};

use crate::support::*;

fn world_with(place: &str, name: &str) -> World {
    let world = World::new();
    world.put(place, std::fs::read(fixture("awkward").join(name)).unwrap());
    world
}

/// Marks everything read and sends one more, and checks that nothing else changed.
fn assert_edits_keep_the_rest(world: &World) {
    let (before, inbox) = (world.text(BOB), world.team.inbox("bob").unwrap());
    inbox.mark_read(inbox.messages().unwrap().iter().map(|message| &message.id)).unwrap();
    let expected =
        before.trim_start_matches('\u{feff}').replace("\"read\": false", "\"read\": true");
    assert_eq!(world.text(BOB), expected);
    world.team.send("bob", "more").unwrap();
    assert!(world.text(BOB).starts_with(&expected[..=expected.rfind('}').unwrap()]));
    assert_eq!(world.texts("bob").last().unwrap(), "more");
}

#[test]
fn a_lone_surrogate_reads_as_a_replacement_and_keeps_its_escape() {
    let world = world_with(BOB, "inbox-lone-surrogate.json");
    assert_eq!(world.texts("bob"), ["cut \u{fffd}", "two"]);
    assert_eq!(world.team.inbox("bob").unwrap().unread().unwrap()[0].id, "inbox-ebe80630eb79beea");
    assert_edits_keep_the_rest(&world);
}

#[test]
fn a_bad_row_is_named_and_kept() {
    let world = world_with(BOB, "inbox-bad-row.json");
    assert_eq!(world.texts("bob"), ["one", "three"]);
    let inbox = world.team.inbox("bob").unwrap();
    let mail = inbox.messages().unwrap();
    let [problem] = mail.problems() else { panic!("{mail:?}") };
    assert_eq!((problem.row, &*problem.reason), (Some(1), "row 1 has no `text` string"));
    assert_edits_keep_the_rest(&world);
    assert_eq!(inbox.prune(0).unwrap().len(), 2);
    assert_eq!(world.json(BOB)[0]["content"], "no text");
}

#[test]
fn an_apps_keys_are_readable_and_keep_their_spelling() {
    let world = world_with(BOB, "inbox-app-keys.json");
    let mail = world.team.inbox("bob").unwrap().messages().unwrap();
    assert_eq!((mail.len(), &*mail[0].id), (1, "m-1"));
    assert_eq!(mail[0].extra["taskRefs"][0]["taskId"], "7");
    assert_eq!(mail[0].extra["cost"], 1.5);
    assert_edits_keep_the_rest(&world);
}

#[test]
fn a_byte_order_mark_is_read_past_and_dropped() {
    let world = world_with(BOB, "inbox-bom-crlf.json");
    assert_eq!(world.texts("bob"), ["one", "two"]);
    assert_edits_keep_the_rest(&world);
}

#[test]
fn an_empty_inbox_has_no_mail_and_takes_some() {
    let world = world_with(BOB, "inbox-empty.json");
    assert!(world.texts("bob").is_empty());
    world.team.send("bob", "one").unwrap();
    assert_eq!(world.texts("bob"), ["one"]);
}

#[test]
fn a_damaged_inbox_is_explained_and_never_overwritten() {
    for (name, reason) in [
        ("inbox-truncated.json", "cut off at line 11, column 39 (byte 196)"),
        ("inbox-trailing-bytes.json", "line 14, column 2"),
        ("inbox-object.json", "not an array"),
    ] {
        let world = world_with(BOB, name);
        let (before, inbox) = (world.tree(), world.team.inbox("bob").unwrap());
        assert_eq!(refused(inbox.messages(), Corrupt, reason).path(), Some(&*world.path(BOB)));
        refused(world.team.send("bob", "more"), Corrupt, reason);
        refused(inbox.mark_read(["x"]), Corrupt, reason);
        refused(inbox.prune(0), Corrupt, reason);
        assert_eq!(world.tree(), before);
    }
}

#[test]
fn a_null_owner_is_no_owner_and_is_left_out() {
    let world = world_with(TASK, "task-null-owner.json");
    assert_eq!(world.tasks.get("1").unwrap().owner, None);
    let expected = world.text(TASK).replace(",\n  \"owner\": null", "").replace("Build", "Ship");
    world.tasks.update("1", TaskUpdate::new().subject("Ship")).unwrap();
    assert_eq!(world.text(TASK), expected);
}

#[test]
fn an_apps_task_is_never_claimed_and_keeps_its_keys() {
    let id = "3f2b8c1e-5d4a-4e7b-9a10-6c2d8e4f7a91";
    let file = format!("tasks/crew/{id}.json");
    let world = world_with(&file, "task-app-uuid.json");
    assert_eq!(world.tasks.get(id).unwrap().status, TaskStatus::Other("deleted".into()));
    assert_eq!(world.tasks.claim_next("bob").unwrap(), None);
    refused(world.tasks.claim(id, "bob"), Conflict, "is deleted");
    let expected = world.text(&file).replace("Build", "Ship");
    world.tasks.update(id, TaskUpdate::new().subject("Ship")).unwrap();
    assert_eq!(world.text(&file), expected);
    assert_eq!(world.tasks.create("First").unwrap().id, "1");
}

#[test]
fn a_minimal_config_has_a_lead_and_gains_no_keys() {
    let world = world_with(CONFIG, "config-minimal.json");
    let (before, team) = (world.text(CONFIG), world.reopened());
    let members = team.members().unwrap();
    assert_eq!((members.len(), team.lead().unwrap().as_ref()), (2, members.first()));
    team.add_member("eve").unwrap();
    team.update_member("eve", MemberOptions::new().model("m")).unwrap();
    team.remove_member("eve").unwrap();
    assert_eq!(world.text(CONFIG), before);
}
