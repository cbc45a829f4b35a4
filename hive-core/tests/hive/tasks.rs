//! Tasks: ids, updates and owners.

use hive_core::{ErrorKind::*, NewTask, Payload, TaskStatus, TaskUpdate, Value};
use serde_json::json;

use crate::support::*;

#[test]
fn a_new_task_has_what_the_client_needs_and_no_null() {
    let world = World::new();
    let task = world.tasks.create(NewTask::new("Build").metadata("gone", Value::Null)).unwrap();
    let expected = json!({"id": "1", "subject": "Build", "description": "", "status": "pending", "blocks": [], "blockedBy": []});
    assert_eq!(world.json(TASK), expected);
    assert_eq!(world.tasks.get("1").unwrap(), task);
    assert_eq!(world.text("tasks/crew/.lock"), "");
    assert!(!world.path(MARK).exists());
    refused(world.tasks.create(" "), InvalidInput, "subject");
    refused(
        world.tasks.update("1", TaskUpdate::new().status("deleted")),
        InvalidInput,
        "would hide",
    );
}

#[test]
fn tasks_are_listed_by_number_and_bookkeeping_only_on_request() {
    let world = World::new();
    world.put(MARK, "7");
    world.tasks.create(NewTask::new("Own").metadata("_internal", true)).unwrap();
    world.tasks.create("Nine").unwrap();
    world.tasks.create("Ten").unwrap();
    assert_eq!(ids(world.tasks.list()), ["9", "10"]);
    assert_eq!(ids(world.tasks.list_all()), ["8", "9", "10"]);
    refused(world.tasks.claim("8", "bob"), Conflict, "bookkeeping");
    assert_eq!(world.tasks.claim_next("bob").unwrap().unwrap().id, "9");
}

#[test]
fn deleting_and_clearing_raise_the_mark_so_that_no_id_returns() {
    let world = World::new();
    for _ in 0..40 {
        world.tasks.create("Build").unwrap();
    }
    world.tasks.delete("40").unwrap();
    world.tasks.delete("1").unwrap();
    assert_eq!(world.text(MARK), "40");
    assert_eq!(world.tasks.create("Next").unwrap().id, "41");
    assert_eq!(world.tasks.clear().unwrap(), 39);
    assert_eq!(
        tree(world.tasks.path()).into_keys().collect::<Vec<_>>(),
        [world.path(MARK), world.path("tasks/crew/.lock")]
    );
    assert_eq!(world.tasks.create("Next").unwrap().id, "42");
}

#[test]
fn an_update_can_insist_that_nothing_has_changed() {
    let world = World::new();
    let read = world.tasks.create("Build").unwrap();
    let update = |subject| TaskUpdate::new().subject(subject).if_revision(&read.revision);
    world.tasks.update("1", update("Ship")).unwrap();
    refused(world.tasks.update("1", update("Sink")), Conflict, "has changed");
    assert_eq!(world.json(TASK)["subject"], "Ship");
}

#[test]
fn an_update_never_brings_a_deleted_task_back() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    world.tasks.get("1").unwrap();
    std::fs::remove_file(world.path(TASK)).unwrap();
    refused(world.tasks.complete("1"), NotFound, "no task 1");
    assert!(!world.path(TASK).exists());
}

#[test]
fn claiming_takes_the_lowest_task_that_is_free_or_already_mine() {
    let world = World::new();
    world.tasks.create(NewTask::new("Hers").owner("eve")).unwrap();
    world.tasks.create(NewTask::new("Blocked").blocked_by(["1"])).unwrap();
    world.tasks.create(NewTask::new("Mine").owner("bob")).unwrap();
    world.tasks.create("Free").unwrap();
    refused(world.tasks.claim("1", "bob"), Conflict, "belongs to eve");
    refused(world.tasks.claim("2", "bob"), Conflict, "waits for 1");
    let claimed: Vec<_> = std::iter::from_fn(|| world.tasks.claim_next("bob").unwrap()).collect();
    let claimed: Vec<_> =
        claimed.iter().map(|t| (&*t.id, t.status.as_str(), t.owner.as_deref())).collect();
    assert_eq!(claimed, [("3", "in_progress", Some("bob")), ("4", "in_progress", Some("bob"))]);

    assert_eq!(world.tasks.release("3").unwrap().status, TaskStatus::Pending);
    assert_eq!(world.json("tasks/crew/3.json").get("owner"), None);
    assert_eq!(
        world.tasks.claim_next_where("eve", |task| task.subject == "Mine").unwrap().unwrap().id,
        "3"
    );
}

#[test]
fn assigning_tells_the_owner_once() {
    let world = World::new();
    world.tasks.create(NewTask::new("Build").description("All of it")).unwrap();
    refused(world.tasks.assign("1", "bbo", "team-lead"), NotFound, "team-lead, bob");
    assert_eq!(world.tasks.get("1").unwrap().owner, None);
    for _ in 0..2 {
        assert_eq!(world.tasks.assign("1", "bob", "team-lead").unwrap().owner.unwrap(), "bob");
    }
    let mail = world.team.inbox("bob").unwrap().messages().unwrap();
    let [message] = &mail[..] else { panic!("{mail:?}") };
    let Some(Payload::TaskAssignment(told)) = &message.payload else { panic!("{message:?}") };
    assert_eq!(
        [&told.task_id, &told.subject, &told.description, &told.assigned_by],
        ["1", "Build", "All of it", "team-lead"]
    );
}

#[test]
fn an_owner_is_told_again_when_a_task_comes_back_to_it() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    for told in 1..=3 {
        world.tasks.assign("1", "bob", "team-lead").unwrap();
        world.tasks.assign("1", "bob", "team-lead").unwrap();
        assert_eq!(world.texts("bob").len(), told);
        world.tasks.release("1").unwrap();
    }
}

#[test]
fn an_assignment_that_cannot_be_told_is_not_made() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    world.put(BOB, "[{");
    refused(world.tasks.assign("1", "bob", "team-lead"), Corrupt, "cut off");
    assert_eq!(world.tasks.get("1").unwrap().owner, None);
    world.put(BOB, "[]");
    world.tasks.assign("1", "bob", "team-lead").unwrap();
    assert_eq!(world.texts("bob").len(), 1);
}
