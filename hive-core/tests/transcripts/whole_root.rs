//! The sessions of a whole root, and their spend.

use std::{fs, process};

use hive_core::{Dollars, Timestamp};
use serde_json::json;

use crate::support::*;

fn client_total(dollars: f64, tokens: u64, since: Timestamp) -> hive_core::Value {
    let models = json!({"m": {"inputTokens": tokens}});
    json!({"type": "cost-state", "totalCostUSD": dollars, "modelUsage": models, "startTime": since})
}

#[test]
fn a_team_is_found_among_the_sessions_after_its_folder_is_gone() {
    let world = World::new();
    let cwd = json!({"cwd": "/srv/app"});
    world.session_writes("lone", &[ago(40, turn("go"))]);
    world.session_writes(SESSION, &[ago(30, with(turn("go"), cwd)), ago(5, answer(1))]);
    world.teammate_writes(SESSION, "eve", &[mail("team-lead", "go")]);
    world.session_writes("cleared", &[ago(20, in_process(SESSION, answer(1)))]);
    world.bob_writes(&[ago(10, turn("go"))]);
    world.register(process::id(), "unprompted", json!({"startedAt": Timestamp::now()}));
    world.register(DEAD, "killed", json!({}));
    fs::write(world.root.path().join("sessions/0.json"), "[]").unwrap();
    fs::create_dir(world.path("p/memory")).unwrap();

    for _ in ["with its folder", "without"] {
        let sessions = world.hive.sessions().unwrap();
        let listed =
            sessions.iter().map(|it| (&*it.id, it.team.as_deref().zip(it.member.as_deref())));
        let lead = Some(("ops", "team-lead"));
        let expected = [
            ("unprompted", None),
            (SESSION, lead),
            ("bob", Some(("ops", "bob"))),
            ("cleared", lead),
            ("lone", None),
        ];
        assert_eq!(Vec::from_iter(listed), expected);
        assert_eq!(sessions[1].cwd, Some("/srv/app".into()));
        assert_eq!((sessions[0].path.as_ref(), sessions.problems().len()), (None, 1));
        fs::remove_dir_all(world.root.path().join("teams")).ok();
    }
}

#[test]
fn the_sessions_add_up_to_the_teams_total_on_every_release() {
    for release in RELEASES {
        let world = World::recorded(release);
        let (sessions, total) =
            (world.hive.usage_by_session().unwrap(), world.team.usage_report().unwrap().total);
        let sum = |of: fn(&hive_core::Usage) -> u64| sessions.values().map(of).sum::<u64>();
        let sums = [sum(|it| it.requests), sum(|it| it.output_tokens), sum(|it| it.tool_uses)];
        assert_eq!(sums, [total.requests, total.output_tokens, total.tool_uses], "{release}");
        assert_eq!(world.hive.usage_by_session().unwrap(), sessions, "after a fuller read");
        assert!(!world.team.history().unwrap().is_empty());
    }
}

#[test]
fn a_root_that_is_read_on_several_threads_follows_additions_and_removals() {
    let world = World::new();
    let padding = turn(&"x".repeat(20_000));
    for number in 0..100 {
        world.session_writes(&number.to_string(), &[answer(number), padding.clone()]);
    }
    let output =
        || world.hive.usage_by_session().unwrap().values().map(|it| it.output_tokens).sum::<u64>();
    assert_eq!(output(), 4950);
    world.session_writes("7", &[answer(50)]);
    assert_eq!(output(), 5000);
    fs::remove_file(world.path("p/99.jsonl")).unwrap();
    assert_eq!(output(), 4901);
}

#[test]
fn agents_count_for_their_session_wherever_their_files_are() {
    let world = World::new();
    world.lead_writes(&[turn("go"), answer(1)]);
    let own =
        |tokens| lines(&[with(answer(tokens), json!({"sessionId": SESSION, "agentId": "a"}))]);
    append(
        &world.path(&format!("p/{SESSION}/subagents/workflows/wf_1/inner/agent-a1.jsonl")),
        own(10),
    );
    append(&world.path(&format!("p/{SESSION}/subagents/workflows/wf_1/journal.jsonl")), own(1000));
    append(&world.path("p/agent-a2.jsonl"), own(100));
    let (sessions, report) =
        (world.hive.usage_by_session().unwrap(), world.team.usage_report().unwrap());
    assert_eq!((sessions.len(), sessions[SESSION].output_tokens), (1, 111));
    assert_eq!((report.subagents.output_tokens, report.problems), (110, vec![]));
}

#[test]
fn the_clients_total_is_given_only_while_it_covers_all_and_only_this_sessions_spend() {
    let (world, start) = (World::new(), Timestamp::now());
    let rows = [turn("go"), answer(9)];
    let of = |id: &str| world.hive.usage_by_session().unwrap().remove(id).unwrap();
    world.lead_writes(&rows);
    world.lead_writes(&[client_total(0.25, 50, start)]);
    assert_eq!((of(SESSION).client_cost, of(SESSION).uncounted_tokens), (Some(Dollars(0.25)), 30));

    world.session_writes("fork", &rows.map(|row| with(row, json!({"forkedFrom": {}}))));
    world.session_writes("fork", &[answer(1), client_total(0.5, 99, start)]);
    assert_eq!(of("fork").client_cost, None);

    let of_team = || world.team.usage_report().unwrap().total.client_cost;
    world.session_writes("next", &[in_process(SESSION, answer(1))]);
    assert_eq!(of_team(), None);
    world.session_writes("next", &[client_total(0.5, 0, start)]);
    assert_eq!(of_team(), Some(Dollars(0.75)));
    world.lead_writes(&[answer(1)]);
    assert_eq!(of(SESSION).client_cost, None);
}

#[test]
fn a_response_after_a_torn_row_without_spend_is_counted() {
    let world = World::new();
    world.lead_writes(&[answer(1)]);
    let starts = [r#"{"type":"api-request","a":{"b":"c"#, r#"{"attachment":{"type":"x"#];
    starts.iter().for_each(|start| append(&world.lead_path(), format!("{start}{}\n", answer(10))));
    let usage = &world.hive.usage_by_session().unwrap()[SESSION];
    assert_eq!((usage.output_tokens, usage.problems.len()), (21, 2));
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_listed_is_an_entry_with_its_problem() {
    let (world, outside) = (World::new(), tempfile::tempdir().unwrap());
    world.lead_writes(&[answer(1)]);
    std::os::unix::fs::symlink(&outside, world.path("link")).unwrap();
    let sessions = world.hive.usage_by_session().unwrap();
    assert_eq!((sessions["link"].problems.len(), sessions[SESSION].output_tokens), (1, 1));
    assert_eq!(world.hive.sessions().unwrap().problems(), sessions["link"].problems);
}

#[test]
fn the_spend_that_only_a_forks_copies_tell_of_is_a_problem() {
    let (world, copied) = (World::new(), answer(100));
    world.session_writes(
        "fork",
        &[with(copied.clone(), json!({"requestSessionId": SESSION})), answer(1)],
    );
    let fork = || world.hive.usage_by_session().unwrap().remove("fork").unwrap();
    assert_eq!((fork().output_tokens, fork().problems.len()), (1, 1));
    world.lead_writes(&[copied]);
    assert_eq!((fork().output_tokens, fork().problems.len()), (1, 0));
}
