//! A lead's session changes its id, and the team goes on.

use std::{fs, process};

use hive_core::{ErrorKind, Hook, MessageState, Result, TeamOptions, UsageReport};
use serde_json::json;

use crate::support::*;

fn output(report: Result<UsageReport>) -> u64 {
    let report = report.unwrap();
    assert_eq!(report.problems, []);
    report.total.output_tokens
}

/// The output that a fresh reader finds for the team, which must have each of those sessions.
fn found_afresh(world: &World, sessions: &[&str]) -> u64 {
    for id in sessions {
        assert_eq!(world.fresh_hive().team_for_session(id).unwrap().name(), world.team.name());
    }
    output(world.fresh_hive().team(world.team.name()).unwrap().usage_report())
}

#[test]
fn everything_goes_on_through_any_number_of_clears() {
    let world = World::new();
    let ids = [SESSION, "second", "third", "fourth"];
    for (count, id) in (1..).zip(ids) {
        let sent = world.team.send("team-lead", "ping").unwrap();
        world.drain("team-lead");
        world.session_writes(id, &[mail("user", "ping"), in_process(SESSION, answer(1))]);
        assert_eq!(world.team.message_state(&sent).unwrap(), MessageState::Seen);
        assert_eq!(world.team.history().unwrap().len() as u64, count);
        assert_eq!(output(world.team.usage_report()), count);
    }
    assert_eq!(found_afresh(&world, &ids), 4);
    let from = |id| output(world.hive.session(id).unwrap().usage_report());
    assert_eq!(ids.map(from), [4, 3, 2, 1]);

    let input = json!({"hook_event_name": "Stop", "session_id": "third", "transcript_path": world.path("p/third.jsonl")});
    assert_eq!(Hook::parse(input.to_string()).unwrap().team().unwrap().unwrap().name(), "ops");
}

#[test]
fn each_link_alone_is_enough() {
    let links: [fn(&World); 3] = [
        |world| world.teammate_writes("next", "bob", &[mail("team-lead", "go")]),
        |world| world.session_writes("next", &[with(turn("go"), json!({"teamName": "ops"}))]),
        |world| {
            world.lead_runs_as(process::id());
            world.register(process::id(), "next", json!({}));
        },
    ];
    for (link, lead_has_transcript) in links.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let world = World::new();
        if lead_has_transcript {
            world.lead_writes(&[turn("go")]);
        }
        world.session_writes("stranger", &[turn("go"), answer(100)]);
        assert_eq!(output(world.team.usage_report()), 0);
        link(&world);
        world.session_writes("next", &[answer(7)]);
        assert_eq!((output(world.team.usage_report()), found_afresh(&world, &["next"])), (7, 7));
        assert_eq!(
            world.hive.team_for_session("stranger").unwrap_err().kind(),
            ErrorKind::NotFound
        );
    }
}

#[test]
fn a_later_process_with_the_leads_pid_is_not_the_lead() {
    let world = World::new();
    world.lead_runs_as(process::id());
    world.register(process::id(), "later", json!({"startedAt": 4_000_000_000_000_u64}));
    world.session_writes("later", &[turn("go"), answer(7)]);
    assert_eq!(found_afresh(&world, &[]), 0);
    assert_eq!(world.hive.team_for_session("later").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_lead_that_resumed_an_older_session_is_found_by_its_later_rows() {
    let world = World::new();
    world.lead_runs_as(DEAD);
    for (id, tokens) in [("old", 1), ("stranger", 100)] {
        world.session_writes(
            id,
            &[turn("go"), in_process(id, answer(tokens))].map(|it| ago(900, it)),
        );
    }
    assert_eq!(output(world.team.usage_report()), 0);
    world.session_writes("old", &[turn("on"), in_process(SESSION, answer(2))]);
    assert_eq!((output(world.team.usage_report()), found_afresh(&world, &["old"])), (3, 3));
    world.register(DEAD, "cleared-since", json!({}));
    assert_eq!(found_afresh(&world, &["old"]), 3);
}

#[test]
fn a_session_that_was_cleared_before_its_first_prompt_opens() {
    let world = World::new();
    world.session_writes("next", &[turn("go"), in_process(SESSION, answer(7))]);
    assert_eq!(output(world.hive.session(SESSION).unwrap().usage_report()), 7);
}

#[test]
fn a_teammates_own_session_has_its_team_too() {
    let world = World::new();
    world.bob_writes(&[turn("go"), answer(7)]);
    assert_eq!(found_afresh(&world, &["bob"]), 7);
}

#[test]
fn a_fork_is_no_part_of_the_team_and_spends_only_its_own() {
    let marks = [json!({}), json!({"requestSessionId": SESSION}), json!({"forkedFrom": {}})];
    for (mark, names_process) in marks.into_iter().flat_map(|it| [(it.clone(), true), (it, false)])
    {
        let world = World::new();
        let by = |id, row| if names_process { in_process(id, row) } else { row };
        let rows = [turn("go"), by(SESSION, answer(100)), call("t", "Read", json!({}))];
        world.session_writes(SESSION, &rows);
        world.session_writes("fork", &rows.map(|row| with(row, mark.clone())));
        world.session_writes("fork", &[turn("on"), by("fork", answer(7))]);

        assert_eq!(found_afresh(&world, &[]), 100, "{mark}");
        let own = world.fresh_hive().session("fork").unwrap().usage_report().unwrap().total;
        assert_eq!((own.output_tokens, own.tool_uses, own.activities.len()), (7, 0, 0), "{mark}");
        assert_eq!(world.hive.usage_by_session().unwrap()["fork"], own);
        assert_eq!(world.hive.team_for_session("fork").unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[test]
fn a_fork_is_known_though_its_first_response_is_written_before_its_copies() {
    let world = World::new();
    let rows = [ago(90, turn("go")), ago(80, in_process(SESSION, answer(100)))];
    world.session_writes(SESSION, &rows);
    let prompt = turn("on");
    let early = with(in_process("fork", answer(7)), json!({"parentUuid": prompt["uuid"]}));
    world.session_writes("fork", &[early]);
    world.session_writes("fork", &rows);
    world.session_writes("fork", &[prompt]);
    assert_eq!(output(world.fresh_hive().session("fork").unwrap().usage_report()), 7);
}

#[test]
fn a_team_name_links_a_clear_only_to_the_session_that_led_it_last() {
    let world = World::new();
    let led = |seconds, tokens| ago(seconds, with(answer(tokens), json!({"teamName": "alpha"})));
    world.session_writes("first", &[ago(90, turn("go")), led(80, 1)]);
    world.session_writes("cleared", &[led(70, 10)]);
    world.session_writes("other", &[ago(60, turn("go")), led(50, 100)]);
    world.session_writes("others-clear", &[led(40, 1000)]);
    let bob = with(led(75, 10_000), json!({"agentName": "bob"}));
    world.session_writes("started-after-the-leads-first-file", &[bob]);
    let from = |id| output(world.fresh_hive().session(id).unwrap().usage_report());
    assert_eq!(["first", "other"].map(from), [10_011, 1100]);
}

#[test]
fn a_resumed_leads_team_keeps_the_teammates_of_its_earlier_run() {
    let world = World::new();
    let name = "session-0a1b2c3d";
    world.lead_writes(&[ago(900, answer(1))]);
    world.session_writes(
        "bob",
        &[ago(800, with(answer(10), json!({"teamName": name, "agentName": "bob"})))],
    );
    set_modified(&world.path("p/bob.jsonl"), hive_core::Timestamp::now().as_second() as u64 - 800);
    let team = world.hive.create_team_with(name, TeamOptions::new().lead_session_id(SESSION));
    assert_eq!(output(team.unwrap().usage_report()), 11);
}

#[test]
fn a_live_team_is_preferred_to_a_dead_one_and_a_tie_names_its_candidates() {
    let world = World::new();
    let here = std::env::current_dir().unwrap();
    world.hive.create_team_with("twin", TeamOptions::new().cwd(&here)).unwrap();
    let error = world.hive.team_for_directory(&here).unwrap_err();
    assert_eq!(error.candidates(), ["ops", "twin"]);
    let stored: hive_core::Error = serde_json::from_value(json!(error)).unwrap();
    assert_eq!(stored.candidates(), error.candidates());

    world.register(DEAD, SESSION, json!({}));
    assert_eq!(world.team.is_lead_alive().unwrap(), Some(false));
    assert_eq!(world.hive.team_for_directory(&here).unwrap().name(), "twin");
    fs::remove_dir_all(world.root.path().join("teams/twin")).unwrap();
    assert_eq!(world.hive.team_for_directory(&here).unwrap().name(), "ops");
}

#[test]
fn a_clear_is_followed_at_once_in_a_large_root() {
    let world = World::new();
    (0..100).for_each(|n| append(&world.path(&format!("q{n}/s{n}.jsonl")), lines(&[answer(9)])));
    world.lead_writes(&[in_process(SESSION, answer(1))]);
    assert_eq!(output(world.team.usage_report()), 1);
    world.session_writes("next", &[turn("go")]);
    assert_eq!(output(world.team.usage_report()), 1);
    world.session_writes("next", &[in_process(SESSION, answer(2))]);
    assert_eq!(output(world.team.usage_report()), 3);
}

#[test]
fn a_session_is_followed_through_any_number_of_resumes_with_a_clear_each() {
    let world = World::new();
    let ids =
        Vec::from_iter([SESSION.to_owned()].into_iter().chain((0..20).map(|it| it.to_string())));
    for pair in ids.windows(2) {
        pair.iter().for_each(|id| world.session_writes(id, &[in_process(&pair[0], answer(1))]));
    }
    assert_eq!(output(world.hive.session(SESSION).unwrap().usage_report()), 40);
}

#[test]
fn a_live_team_has_the_session_that_a_killed_leads_team_names_too() {
    let world = World::new();
    world.lead_runs_as(process::id());
    world.register(process::id(), "resumed", json!({}));
    let left = json!({"leadSessionId": "resumed", "leadProcess": {"pid": DEAD}, "members": []});
    append(&world.root.path().join("teams/zombie/config.json"), left.to_string());
    assert_eq!(world.hive.team_for_session("resumed").unwrap().name(), "ops");
    assert_eq!(world.hive.sessions().unwrap()[0].team.as_deref(), Some("ops"));
}
