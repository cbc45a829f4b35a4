//! Files as people save them.

use hive_core::{ErrorKind::*, Task, TaskUpdate, Timestamp};
use serde_json::json;

use crate::support::*;

fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    vec![
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into_bytes(),
        text.into(),
    ]
}

fn forms(clean: &str) -> Vec<Vec<u8>> {
    let layouts = [
        clean.replace('\n', "\r\n") + "\r\n",
        format!("\n{}\n\n", clean.replace("  ", "\t")),
        clean.lines().map(str::trim).collect(),
    ];
    layouts.iter().flat_map(|text| encodings(text)).collect()
}

#[test]
fn any_encoding_and_layout_reads_like_the_clean_file_and_is_edited_into_utf8() {
    let world = World::new();
    world.team.send("bob", "Привет 🐝").unwrap();
    world.tasks.create("Привет 🐝").unwrap();
    let read = || {
        let mut task: Task = world.tasks.get("1").unwrap();
        task.revision.clear();
        (world.team.inbox("bob").unwrap().messages().unwrap(), task, world.team.config().unwrap())
    };
    let (clean, saved) = (read(), [BOB, TASK, CONFIG].map(|file| (file, forms(&world.text(file)))));
    for form in 0..saved[0].1.len() {
        saved.iter().for_each(|(file, forms)| world.put(file, &forms[form]));
        assert_eq!(read(), clean, "form {form}");

        world.team.send("bob", "more").unwrap();
        world.tasks.update("1", TaskUpdate::new().owner("bob")).unwrap();
        world.team.add_member("eve").unwrap();
        assert_eq!(world.json(BOB)[0]["text"], "Привет 🐝");
        assert_eq!(world.json(TASK)["owner"], "bob");
        assert_eq!(world.json(CONFIG)["members"][2]["name"], "eve");
    }
}

#[test]
fn the_mark_is_read_in_any_encoding_and_junk_is_zero() {
    let marks = ["20", "20\n", " 20\r\n"].into_iter().flat_map(encodings).map(|mark| (mark, "21"));
    let world = World::new();
    for (mark, next) in marks.chain([(b"junk".to_vec(), "1"), (Vec::new(), "1")]) {
        world.put(MARK, &mark);
        assert_eq!(world.tasks.create("Build").unwrap().id, next, "{mark:?}");
        std::fs::remove_file(world.path(&format!("tasks/crew/{next}.json"))).unwrap();
    }
    world.put(MARK, "9".repeat(30));
    refused(world.tasks.create("Build"), Corrupt, "no id is left");
}

#[test]
fn a_legacy_code_page_is_named_rather_than_guessed() {
    let world = World::new();
    world.put(BOB, b"[{\"from\":\"a\",\"text\":\"caf\xe9\"}]");
    refused(world.team.send("bob", "hi"), Corrupt, "is not UTF-8, at line 1");
}

#[test]
fn utf16_without_its_mark_is_named_rather_than_guessed() {
    let world = World::new();
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes = Vec::from_iter(r#"[{"from":"a","text":"t"}]"#.encode_utf16().flat_map(unit));
        world.put(BOB, &bytes);
        refused(world.team.send("bob", "hi"), Corrupt, "UTF-16");
        assert_eq!(std::fs::read(world.path(BOB)).unwrap(), bytes);
    }
}

#[test]
fn every_clear_spelling_of_a_time_is_read_and_an_unclear_one_is_a_problem() {
    let world = World::new();
    let read = |time| {
        world.put(BOB, json!([{"from": "a", "text": "t", "timestamp": time}]).to_string());
        let mail = world.team.inbox("bob").unwrap().messages().unwrap();
        (mail[0].timestamp, mail.problems().len())
    };
    let clear = json!([
        "2026-02-17T15:30:00Z",
        "2026-02-17T16:30:00.000000+01:00",
        "2026-02-17 15:30:00+0000",
        "2026-02-17t15:30z",
        "20260217T153000Z",
        "2026-02-17 15:30:00 UTC",
        "Tue, 17 Feb 2026 15:30:00 GMT",
        "1771342200",
        1_771_342_200.0,
        1_771_342_200_000_u64,
        1_771_342_200_000_000_u64,
        1_771_342_200_000_000_000_u64,
    ]);
    for time in clear.as_array().unwrap() {
        assert_eq!(read(time), (Some(TIME.parse::<Timestamp>().unwrap()), 0), "{time}");
    }
    let unclear = json!([
        "2026-02-17T15:30:00",
        "2026-02-17",
        "01/02/2026 15:30",
        "20260217153000",
        "46070.64583333",
        46070.6,
        20_260_217,
        "NaN",
        true,
    ]);
    for time in unclear.as_array().unwrap() {
        assert_eq!(read(time), (None, 1), "{time}");
    }
}

#[test]
fn a_slip_of_the_hand_is_named() {
    let world = World::new();
    for (text, reason) in [
        (
            "{\"a\": [1,\n]}",
            "line 2, column 1 (byte 10): expected a value, but found a trailing comma",
        ),
        ("{\"a\": 1, }", "a trailing comma"),
        ("// mine\n{}", "a comment"),
        ("```json\n{}\n```", "a Markdown fence"),
        ("{\"a\": -Infinity}", "NaN or Infinity"),
        ("\n", "the file is empty"),
    ] {
        world.put(TASK, text);
        refused(world.tasks.get("1"), Corrupt, reason);
    }
}

#[test]
fn of_two_equal_keys_only_the_last_counts() {
    let world = World::new();
    world.put(
        TASK,
        r#"{"subject": [], "subject": "Build", "status": "pending", "owner": "a", "owner": null}"#,
    );
    let task = world.tasks.get("1").unwrap();
    assert_eq!((&*task.subject, task.owner), ("Build", None));
}

#[test]
fn an_emptied_config_is_restored_from_its_copy_in_any_encoding() {
    let (world, copy) = (World::new(), "teams/crew/.config.last");
    let clean = world.team.config().unwrap();
    for form in encodings(&world.text(copy)) {
        world.put(copy, form);
        world.put(CONFIG, "");
        let hive = hive_core::Hive::open(world.hive.root()).unwrap();
        assert_eq!(hive.team("crew").unwrap().config().unwrap(), clean);
    }
}

#[test]
fn an_emptied_config_names_the_damage_in_its_copy() {
    let world = World::new();
    world.put("teams/crew/.config.last", r#"{"version": 1, "inb"#);
    world.put(CONFIG, "");
    let hive = hive_core::Hive::open(world.hive.root()).unwrap();
    let config = hive.team("crew").and_then(|team| team.config());
    let error = refused(config, Corrupt, "empty, and its copy .config.last is damaged too");
    assert_eq!(error.path(), Some(&*world.path(CONFIG)));
}

#[test]
fn a_time_in_a_config_that_names_no_instant_is_a_listed_problem() {
    let world = World::new();
    let members = json!([
        {"name": "team-lead", "joinedAt": null},
        {"name": "bob", "joinedAt": "02/03/2026 10:00"},
        {"name": "eve", "joinedAt": "2026-03-02T10:00:00Z"},
        {"name": "dan"},
    ]);
    world
        .put(CONFIG, json!({"name": "crew", "createdAt": "today", "members": members}).to_string());
    let members = world.hive.team("crew").unwrap().members().unwrap();
    let problems = Vec::from_iter(members.problems().iter().map(|it| (it.row, &*it.reason)));
    let wanted = [
        (Some(1), "member 1 has a `joinedAt` that names no single instant"),
        (None, "the config has a `createdAt` that names no single instant"),
    ];
    assert_eq!((members.len(), &*problems), (4, &wanted[..]));
}
