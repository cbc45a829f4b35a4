//! A tool's result can be written before its call. Every reader then gives what it gives otherwise.

use std::{collections::BTreeMap, fmt::Debug, fs, path::Path, time::Duration};

use hive_core::Value;

use crate::support::*;

/// Moves each call in that folder's transcripts behind its result, and gives their number.
fn delay_calls(folder: &Path) -> usize {
    let mut moved = 0;
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            moved += delay_calls(&path);
        } else if path.extension().is_some_and(|it| it == "jsonl") {
            let (text, mut rows) = (fs::read_to_string(&path).unwrap(), Vec::new());
            for line in text.split_inclusive('\n') {
                let row: Value = serde_json::from_str(line).unwrap();
                let id = row["message"]["content"][0].get("tool_use_id").cloned();
                rows.push((line, row));
                // A row without an id has no links, so only its place in the file gives its order.
                let mut linked = rows.iter().rev().take_while(|(_, it)| it["uuid"].is_string());
                let is_call = |it: &Value| id.as_ref() == Some(&it["message"]["content"][0]["id"]);
                if let Some(distance) = linked.position(|(_, it)| is_call(it)) {
                    let call = rows.len() - 1 - distance;
                    rows[call..].rotate_left(1);
                    moved += 1;
                }
            }
            fs::write(&path, String::from_iter(rows.iter().map(|(line, _)| *line))).unwrap();
            set_modified(&path, 4_000_000_000);
        }
    }
    moved
}

/// What each reader makes of the root. Each has a handle of its own, since usage alone reads less.
fn readings(world: &World) -> BTreeMap<&'static str, Vec<String>> {
    // A cursor has the offset of its row.
    let lines = |value: &dyn Debug| {
        format!("{value:#?}").lines().filter(|it| !it.contains("cursor")).map(Into::into).collect()
    };
    let team = || world.fresh_hive().team(world.team.name()).unwrap();
    let id = team().config().unwrap().unwrap().lead_session_id.unwrap();
    let entries = team().timeline().unwrap().poll(Duration::ZERO).unwrap();
    let entries = Vec::from_iter(entries.into_iter().map(|entry| (entry.member, entry.kind)));
    BTreeMap::from([
        ("history", lines(&team().history())),
        ("usage", lines(&team().usage_report())),
        ("presence", lines(&team().presence())),
        ("background", lines(&team().background_tracker().tasks())),
        ("conversation", lines(&world.fresh_hive().session(&id).unwrap().conversation(()))),
        ("timeline", lines(&entries)),
    ])
}

#[test]
fn each_releases_recording_reads_the_same() {
    for release in RELEASES {
        let world = World::recorded(release);
        let in_order = readings(&world);
        assert!(delay_calls(&world.path("")) > 10);
        for (reader, late) in readings(&world) {
            assert_eq!(late, in_order[reader], "{reader} of {release}");
        }
    }
}
