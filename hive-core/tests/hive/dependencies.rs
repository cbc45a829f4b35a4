//! Tasks that wait for each other.

use hive_core::{ErrorKind::*, NewTask, TaskUpdate};
use serde_json::json;

use crate::support::*;

/// 3 waits for 2, which waits for 1.
fn chain() -> World {
    let world = World::new();
    world.tasks.create("Design").unwrap();
    world.tasks.create(NewTask::new("Build").blocked_by(["1"])).unwrap();
    world.tasks.create(NewTask::new("Ship").blocked_by(["2"])).unwrap();
    world
}

#[test]
fn an_edge_stands_on_both_sides_until_its_task_is_deleted() {
    let world = chain();
    assert_eq!(
        (ids(world.tasks.ready()), ids(world.tasks.blocked())),
        (vec!["1".into()], vec!["2".into(), "3".into()])
    );
    assert_eq!(world.tasks.complete("1").unwrap().blocks, ["2"]);
    assert_eq!(ids(world.tasks.ready()), ["2"]);
    world.tasks.delete("2").unwrap();
    assert_eq!(world.json(TASK)["blocks"], json!([]));
    assert_eq!(world.json("tasks/crew/3.json")["blockedBy"], json!([]));
}

#[test]
fn a_cycle_is_refused_and_named() {
    let world = chain();
    let before = world.tree();
    let update = TaskUpdate::new;
    refused(
        world.tasks.update("1", update().add_blocked_by(["3"])),
        InvalidInput,
        "1 -> 3 -> 2 -> 1",
    );
    refused(world.tasks.update("3", update().add_blocks(["1"])), InvalidInput, "1 -> 3 -> 2 -> 1");
    refused(world.tasks.update("1", update().add_blocks(["1"])), InvalidInput, "1 -> 1");
    refused(
        world.tasks.create(NewTask::new("Loop").blocked_by(["2"]).blocks(["1"])),
        InvalidInput,
        "1 -> 4 -> 2 -> 1",
    );
    refused(world.tasks.create(NewTask::new("Lost").blocked_by(["9"])), NotFound, "no task 9");
    assert_eq!(world.tree(), before);
}

#[test]
fn one_update_can_turn_an_edge_around() {
    let world = chain();
    world.tasks.update("2", TaskUpdate::new().remove_blocked_by(["1"]).add_blocks(["1"])).unwrap();
    assert_eq!(ids(world.tasks.ready()), ["2"]);
}

#[test]
fn a_damaged_blocker_blocks_and_stays_but_a_missing_one_does_not() {
    let world = chain();
    world.put(TASK, "{\"id\":");
    let listed = world.tasks.list().unwrap();
    assert_eq!((listed.len(), &listed.problems()[0].path), (2, &world.path(TASK)));
    assert_eq!(world.tasks.claim_next("bob").unwrap(), None);
    refused(world.tasks.claim("2", "bob"), Conflict, "waits for 1");
    refused(world.tasks.complete("1"), Corrupt, "cut off");
    assert_eq!(world.text(TASK), "{\"id\":");

    std::fs::remove_file(world.path(TASK)).unwrap();
    assert_eq!(world.tasks.claim_next("bob").unwrap().unwrap().id, "2");
}

#[test]
fn the_graph_is_drawn_with_subjects_escaped() {
    let world = chain();
    world.tasks.update("1", TaskUpdate::new().subject("\"a\"\n<b>").owner("bob")).unwrap();
    let chart = world.tasks.to_mermaid().unwrap();
    let expected = [
        "flowchart TD",
        "t1[\"1: #34;a#34; #60;b#62; (bob)\"]:::pending",
        "t2[\"2: Build\"]:::pending",
        "t3[\"3: Ship\"]:::pending",
        "t1 --> t2",
        "t2 --> t3",
    ];
    assert_eq!(chart.lines().map(str::trim).take(6).collect::<Vec<_>>(), expected);
}
