//! A job's input at and past its limits.

use hive_core::{
    EntryKind, ErrorKind::*, Hive, Hook, HookOutcome, Job, Limits, Options, Tool, Value,
};
use serde_json::json;

use crate::{
    jobs::{alone, options},
    support::refused,
};

#[test]
fn a_prompt_can_be_longer_than_a_message() {
    let (_scratch, hive, fake) = alone();
    fake.say("Done");
    hive.run("word ".repeat(1 << 18), options()).unwrap();
    assert_eq!(fake.heard()[0].len(), 5 << 18);
}

#[test]
fn a_prompt_a_schema_or_images_that_are_too_large_reach_no_model() {
    let (scratch, hive, fake) = alone();
    let file = scratch.path().join("huge.png");
    std::fs::File::create(&file).unwrap().set_len(65 << 20).unwrap();
    let image = [b"\x89PNG".to_vec(), vec![0; 24 << 20]].concat();
    for (job, reason) in [
        (Job::new("x".repeat((8 << 20) + 1)), "of at most 8388608"),
        (Job::new("Go").schema(json!({"description": "x".repeat(100_000)})), "of at most 100000"),
        (Job::new("Look").images([image]), "over 24 MiB"),
        (Job::new("Look").images([file]), "over 24 MiB"),
    ] {
        refused(hive.run(job, options()), TooLarge, reason);
    }
    assert!(fake.heard().is_empty());
}

#[test]
fn an_answer_that_is_too_large_is_a_failure_of_its_tool_or_gate() {
    let (scratch, _, fake) = alone();
    let limits = Limits::new().max_file_bytes(100_000);
    let hive = Hive::open_with(&scratch, Options::new().limits(limits)).unwrap();
    let giving = |name: &str, value: Value| {
        Tool::new(name, json!({"type": "object"}), move |_: Value, _| Ok(value.clone()))
    };
    let deep = (0..513).fold(json!(1), |inner, _| Value::Array(vec![inner]));
    let tools = [giving("long", "x".repeat(100_001).into()), giving("deep", deep)];
    let gate = |hook: &Hook| {
        let is_meant = hook.input.get("tool_name").is_some_and(|name| name == "Read");
        Ok(if is_meant { HookOutcome::Block("x".repeat(100_002)) } else { HookOutcome::Allow })
    };
    let agent = hive.spawn(options().tools(tools).gate(gate)).unwrap();
    fake.call_tool("mcp__hive__long").call_tool("mcp__hive__deep").call_tool("Read").say("Done");
    let failures = agent.stream("Go").unwrap().filter_map(|entry| match entry.unwrap().kind {
        EntryKind::ToolEnded { result, is_error: true, .. } => Some(result),
        _ => None,
    });
    let (failures, problems) = (Vec::from_iter(failures), agent.problems());
    assert_eq!((failures.len(), problems.len()), (3, 3), "{problems:?}");
    for (at, cause) in
        ["has 100001 bytes", "more than 512 deep", "has 100002 bytes"].iter().enumerate()
    {
        assert!(failures[at].contains(cause) && problems[at].reason.contains(cause), "{cause}");
    }
}
