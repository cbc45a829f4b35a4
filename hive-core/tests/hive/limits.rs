//! Input at, past and well within the limits.

use hive_core::{
    Draft, ErrorKind::*, Limits, MemberOptions, NewTask, Options, Result, TaskUpdate, TeamOptions,
    Value,
};
use serde_json::json;

use crate::support::*;

fn limited(limits: Limits) -> World {
    World::with(Options::new().limits(limits))
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!([inner]))
}

#[test]
fn the_defaults_are_above_real_use() {
    let world = World::new();
    let one = row(&"x".repeat(66_000)).to_string();
    world.put(BOB, format!("[{}]", vec![one; 160].join(",")));
    world.team.send("bob", "y".repeat(66_000)).unwrap();
    assert_eq!(world.texts("bob").len(), 161);
    refused(world.team.send("bob", "x".repeat(1 << 20)), TooLarge, "message limit of 1048576");
}

#[test]
fn a_text_past_the_limit_is_refused_before_it_is_encoded() {
    // Encoding would double its size.
    let text = "\n".repeat(2_000_000);
    refused(World::new().team.send("bob", text), TooLarge, "2000000 bytes is over");
}

#[test]
fn no_write_makes_a_file_too_large_to_read() {
    let world = limited(Limits::new().max_file_bytes(2000));
    let (long, sent) =
        ("x".repeat(2000), (0..99).take_while(|_| world.team.send("bob", "hi").is_ok()).count());
    world.tasks.create("Build").unwrap();
    let before = world.tree();
    refused(world.team.send("bob", "hi"), TooLarge, "file limit of 2000");
    refused(world.tasks.create(&*long), TooLarge, "file limit");
    refused(world.tasks.update("1", TaskUpdate::new().description(&long)), TooLarge, "file limit");
    refused(
        world.team.update_member("bob", MemberOptions::new().prompt(&long)),
        TooLarge,
        "file limit",
    );
    refused(
        world.hive.create_team_with("big", TeamOptions::new().description(&long)),
        TooLarge,
        "file limit",
    );
    assert_eq!((world.tree(), world.texts("bob").len()), (before, sent));
    assert!(sent > 5);
}

#[test]
fn values_nest_exactly_as_deep_as_files_may() {
    type Change = fn(&World, Value) -> Result<()>;
    let changes: [(usize, Change); 4] = [
        (6, |world, value| world.team.send("bob", Draft::new("").extra("x", value)).map(drop)),
        (6, |world, value| world.tasks.create(NewTask::new("s").metadata("x", value)).map(drop)),
        (7, |world, value| {
            world.team.update_config(TeamOptions::new().extra("x", value)).map(drop)
        }),
        (5, |world, value| {
            world.team.update_member("bob", MemberOptions::new().extra("x", value)).map(drop)
        }),
    ];
    let world = limited(Limits::new().max_depth(8));
    for (deepest, change) in changes {
        refused(change(&world, nested(deepest + 1)), TooLarge, "more than 8 deep");
        change(&world, nested(deepest)).unwrap();
    }
    assert_eq!(world.team.inbox("bob").unwrap().messages().unwrap()[0].extra["x"], nested(6));
    assert_eq!(world.tasks.get("1").unwrap().metadata["x"], nested(6));
    assert_eq!(world.team.member("bob").unwrap().extra["x"], nested(5));

    world.put(BOB, "[".repeat(1_000_000));
    refused(
        world.team.inbox("bob").unwrap().messages(),
        TooLarge,
        "nested too deeply at line 1, column 9",
    );
}

#[test]
fn an_oversized_inbox_can_be_pruned() {
    let world = limited(Limits::new().max_file_bytes(2000));
    let mut rows = vec![json!({"from": "a", "text": "old", "read": true}); 100];
    rows.push(row("new"));
    world.put(BOB, json!(rows).to_string());
    let inbox = world.team.inbox("bob").unwrap();
    refused(inbox.messages(), TooLarge, "file limit");
    assert!(inbox.prune(100).unwrap().is_empty());
    refused(inbox.messages(), TooLarge, "file limit");
    assert_eq!(inbox.prune(0).unwrap().len(), 100);
    assert_eq!(world.texts("bob"), ["new"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_huge_file_is_refused_without_being_read_into_memory() {
    use rustix::process::{Resource, Rlimit, setrlimit};
    if role().is_some() {
        setrlimit(Resource::Data, Rlimit { current: Some(48 << 20), maximum: Some(48 << 20) })
            .unwrap();
        let team = hive_core::Hive::open(".").unwrap().team("crew").unwrap();
        refused(team.inbox("bob").unwrap().messages(), TooLarge, "file limit");
        refused(team.send("bob", "hi"), TooLarge, "file limit");
        refused(team.inbox("bob").unwrap().prune(0), TooLarge, "no memory");
        return report(team.tasks().list().unwrap().problems()[0].kind);
    }
    let world = World::new();
    for file in [BOB, TASK] {
        world.put(file, "");
        std::fs::File::create(world.path(file)).unwrap().set_len(900 << 20).unwrap();
    }
    assert_eq!(
        reports([this_test_as("reader", world.root.path()).spawn().unwrap()]),
        ["too_large"]
    );
}

/// Sized so that a pass over the file for each key or id would take many minutes.
#[test]
fn one_update_can_change_tens_of_thousands_of_keys_and_ids() {
    let world = World::new();
    let keys = || (0..30_000).map(|number| format!("k{number}"));
    let task =
        json!({"subject": "s", "status": "pending", "blockedBy": keys().collect::<Vec<_>>()});
    world.put(TASK, task.to_string());
    let update = keys().fold(TaskUpdate::new(), |update, key| update.metadata(key, 1));
    assert_eq!(world.tasks.update("1", update).unwrap().metadata.len(), 30_000);
    let update = keys().fold(TaskUpdate::new(), |update, key| update.metadata(key, Value::Null));
    let task = world.tasks.update("1", update.remove_blocked_by(["k7"])).unwrap();
    assert_eq!((task.metadata.len(), task.blocked_by.len()), (0, 29_999));
}
