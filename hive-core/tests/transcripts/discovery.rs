use hive_core::{ErrorKind, TranscriptRole};
use serde_json::json;

use crate::support::*;

fn spawn(name: &str, prompt: &str) -> [hive_core::Value; 2] {
    let details = json!({"status": "teammate_spawned", "name": name, "prompt": prompt});
    [call(name, "Task", json!({})), result(name, details)]
}

#[test]
fn a_session_is_found_once_it_has_had_its_first_turn() {
    let world = World::new();
    assert!(world.team.transcripts().unwrap().is_empty());
    world.bob_writes(&[json!({"type": "mode"})]);
    assert!(world.team.transcripts().unwrap().is_empty());
    world.bob_writes(&[turn("go")]);
    assert_eq!(world.team.transcripts().unwrap()[0].member.as_deref(), Some("bob"));
}

#[test]
fn other_teams_and_an_earlier_team_of_the_same_name_are_left_out() {
    let world = World::new();
    world.bob_writes(&[turn("go")]);
    set_modified(&world.path("elsewhere/bob.jsonl"), 1_000_000);
    let other = json!({"teamName": "other", "agentName": "bob"});
    append(&world.path("p/other.jsonl"), lines(&[with(turn("go"), other)]));
    world.lead_writes(&[with(mail("bob", "old"), json!({"teamName": "other"}))]);
    assert_eq!(world.team.transcripts().unwrap().len(), 1);
    assert!(world.team.history().unwrap().is_empty());
}

#[test]
fn twins_with_one_prompt_are_not_guessed_until_one_of_them_sends() {
    let world = World::new();
    world.lead_writes(&[spawn("bob", "work"), spawn("eve", "work")].concat());
    world.nested_writes("a1", &[mail("team-lead", "work"), response("r", "m", 5, 1)]);
    let usage = world.team.usage_report().unwrap();
    assert_eq!((usage.unattributed.requests, usage.problems[0].kind), (1, ErrorKind::Ambiguous));
    assert_eq!(world.team.transcripts().unwrap()[1].role, TranscriptRole::Unknown);

    world.nested_writes("a1", &send("s", "eve", "team-lead", "done"));
    let usage = world.team.usage_report().unwrap();
    assert_eq!((usage.members["eve"].requests, usage.problems.len()), (1, 0));
}

#[test]
fn a_later_turn_is_linked_through_a_row_of_any_kind() {
    let world = World::new();
    world.lead_writes(&spawn("bob", "work"));
    world.nested_writes(
        "a2",
        &[mail("team-lead", "work"), json!({"type": "progress", "uuid": "hook"})],
    );
    world.nested_writes("a1", &[with(mail("ext", "more"), json!({"parentUuid": "hook"}))]);
    assert_eq!(told(&world.team.history().unwrap()), ["team-lead>bob: work", "ext>bob: more"]);
}

#[test]
fn files_that_link_in_a_ring_are_unattributed() {
    let world = World::new();
    world.lead_writes(&[turn("go")]);
    for (own, other) in [("a1", "a2"), ("a2", "a1")] {
        world
            .nested_writes(own, &[with(mail("x", "y"), json!({"uuid": own, "parentUuid": other}))]);
    }
    assert_eq!(world.team.transcripts().unwrap().problems().len(), 2);
}

#[test]
fn a_session_id_must_name_a_transcript() {
    let hive = World::new().hive;
    assert_eq!(hive.session("nothing").unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(hive.session("../x").unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_turns_first_rows_are_attributed_in_whichever_order_they_were_written() {
    for order in [[3, 1, 2, 0], [3, 0, 1, 2], [2, 0, 3, 1], [1, 3, 0, 2]] {
        let world = World::new();
        world.lead_writes(&spawn("bob", "work"));
        let rows = [
            mail("team-lead", "work"),
            call("t", "Read", json!({})),
            result("t", json!({})),
            answer(7),
        ];
        let linked = |n: usize| {
            let parent = n.checked_sub(1).map(|it| format!("row{it}"));
            let timestamp = format!("2096-01-01T00:00:00.00{n}Z");
            let links =
                json!({"uuid": format!("row{n}"), "parentUuid": parent, "timestamp": timestamp});
            with(rows[n].clone(), links)
        };
        world.nested_writes("a1", &order.map(linked));
        assert_eq!(world.team.usage().unwrap()["bob"].output_tokens, 7, "{order:?}");
    }
}

#[test]
fn a_prompt_that_was_written_after_its_response_still_opens_the_file() {
    let world = World::new();
    let after = |parent: &hive_core::Value, row| {
        with(row, serde_json::json!({"parentUuid": parent["uuid"]}))
    };
    let [call, result] = send("1", "bob", "team-lead", "hi");
    let prompt = after(&result, mail("team-lead", "more"));
    world.lead_writes(&[turn("go")]);
    world.nested_writes("a1", &[mail("team-lead", "work"), call, result]);
    world.nested_writes("a2", &[after(&prompt, response("m", "x", 10, 1))]);
    assert_eq!(world.team.usage_report().unwrap().unattributed.requests, 1);
    world.nested_writes("a2", &[prompt]);
    assert_eq!(world.team.usage().unwrap()["bob"].requests, 1);
}

#[test]
fn a_meta_file_reads_in_any_encoding_and_lasting_damage_is_listed() {
    let world = World::new();
    world.lead_writes(&[turn("Go")]);
    world.teammate_writes(SESSION, "bob", &[turn("Hi")]);
    let meta = world.path(&format!("p/{SESSION}/subagents/agent-abob-1.meta.json"));
    let (text, clean) =
        (std::fs::read_to_string(&meta).unwrap(), world.team.transcripts().unwrap());
    let read = |bytes: Vec<u8>, modified| {
        std::fs::write(&meta, bytes).unwrap();
        set_modified(&meta, modified);
        world.fresh_hive().team("ops").unwrap().transcripts().unwrap()
    };
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!((read(utf16, 0), clean.len()), (clean, 2));

    let damaged = || text.replace('}', ",}").into_bytes();
    assert!(read(damaged(), 4_000_000_000).problems().is_empty(), "it may be half-written");
    let listed = read(damaged(), 0);
    let [problem] = listed.problems() else { panic!("{listed:?}") };
    assert!(problem.path == meta && problem.reason.contains("trailing comma"), "{problem}");
}
