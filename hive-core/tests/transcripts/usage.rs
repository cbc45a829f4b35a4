use hive_core::{ErrorKind, Price, Prices};
use serde_json::json;

use crate::support::*;

#[test]
fn a_response_over_several_rows_counts_once_with_its_largest_counters() {
    let world = World::new();
    world.lead_writes(&[response("a", "m", 100, 1), response("b", "<synthetic>", 5, 5)]);
    assert_eq!(world.team.usage().unwrap()["team-lead"].output_tokens, 1);
    world.lead_writes(&[
        response("a", "m", 100, 40),
        response("c", "m", 200, 2),
        response("a", "m", 0, 9),
    ]);
    let lead = &world.team.usage().unwrap()["team-lead"];
    assert_eq!((lead.requests, lead.input_tokens, lead.output_tokens), (2, 300, 42));
    assert_eq!((lead.cache_creation_input_tokens, lead.cache_read_input_tokens), (6, 14));
}

#[test]
fn progress_is_the_latest_input_and_all_output() {
    let world = World::new();
    world.lead_writes(&[response("a", "m", 100, 40), response("b", "n", 200, 2)]);
    assert_eq!(world.team.usage().unwrap()["team-lead"].progress_tokens, 200 + 3 + 7 + 42);
}

#[test]
fn the_total_has_members_and_subagents() {
    let world = World::new();
    world.lead_writes(&[response("a", "m", 1, 1)]);
    world.bob_writes(&[response("b", "n", 10, 1)]);
    world.nested_writes("a1", &[turn("Search"), response("c", "n", 100, 1)]);
    let usage = world.team.usage_report().unwrap();
    let parts =
        [&usage.members["team-lead"], &usage.members["bob"], &usage.subagents, &usage.total];
    assert_eq!(parts.map(|part| part.input_tokens), [1, 10, 100, 111]);
    assert_eq!(world.team.usage().unwrap(), usage.members);
    assert_eq!(usage.total.models["n"].requests, 2);
}

#[test]
fn the_last_five_tool_calls_are_kept() {
    let world = World::new();
    let read = |n: u8| call(&n.to_string(), "Read", json!({"file_path": n.to_string()}));
    world.lead_writes(&[0, 1, 2, 3, 4, 5, 6, 6].map(read));
    let lead = &world.team.usage().unwrap()["team-lead"];
    let subjects: String = lead.activities.iter().filter_map(|a| a.subject.clone()).collect();
    assert_eq!((lead.tool_uses, &*subjects), (7, "23456"));
}

#[test]
fn cost_needs_a_sane_price_for_every_model() {
    let world = World::new();
    world.lead_writes(&[
        response("a", "opus-4-20250514", 1_000_000, 2_000_000),
        response("b", "opus-4-7", 0, 0),
    ]);
    let total = world.team.usage_report().unwrap().total;
    let prices = Prices::new().model("opus-4", Price::new(3.0, 15.0, 1e6, 2e6));
    assert_eq!(total.cost(&prices).unwrap_err().kind(), ErrorKind::NotFound);
    let with = |price| prices.clone().model("opus-4-7", Price::new(price, 0.0, 0.0, 0.0));
    assert_eq!(total.cost(&with(f64::NAN)).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(total.cost(&with(0.0)).unwrap(), 3.0 + 30.0 + 3.0 + 14.0);
}

#[test]
fn a_gateways_repeated_id_is_a_new_response_after_a_prompt_or_with_more_input() {
    let world = World::new();
    let same = |input| {
        let mut row = with_usage(answer(10), json!({"input_tokens": input}));
        row["message"]["id"] = "same".into();
        row
    };
    let requests = |rows: &[hive_core::Value]| {
        world.lead_writes(rows);
        world.team.usage_report().unwrap().total.requests
    };
    let first = ago(9, same(1));
    assert_eq!(requests(&[first.clone(), ago(8, result("t", json!({}))), ago(7, same(1))]), 1);
    let skill = with(turn("A skill's text"), json!({"isMeta": true}));
    assert_eq!(requests(&[ago(7, skill), ago(7, same(1))]), 1);
    assert_eq!(requests(&[ago(6, turn("more")), ago(5, same(1))]), 2);
    assert_eq!(requests(&[result("u", json!({})), same(2)]), 3);
    assert_eq!(requests(&[with(same(2), json!({"requestId": "r"}))]), 4);
    world.bob_writes(&[same(1)]);
    assert_eq!(requests(&[first]), 5, "a row that is written again is no new response");
}

#[test]
fn a_count_that_was_never_finished_is_marked() {
    let world = World::new();
    let row = |id, output, stop_reason| {
        let mut row = response(id, "m", 5, output);
        row["message"]["stop_reason"] = stop_reason;
        row
    };
    let marked = || world.team.usage_report().unwrap().total.placeholder_responses;
    world.nested_writes("a1", &[turn("Search"), row("a", 1, json!(null)), answer(9)]);
    assert_eq!(marked(), 1);
    world.nested_writes("a1", &[row("a", 70, json!("tool_use"))]);
    world.lead_writes(&[with(row("b", 70, json!(null)), json!({"version": "2.1.47"}))]);
    assert_eq!(marked(), 0, "that release gives a lead's whole count without a reason");
}

#[test]
fn spend_that_cannot_be_counted_is_a_problem_on_the_figure() {
    let world = World::new();
    let done = json!({"status": "completed", "agentId": "a1", "totalTokens": 5000});
    let progress = json!({"type": "progress", "data": {"agentId": "a2"}});
    let negative = with_usage(answer(1), json!({"input_tokens": -1}));
    world.lead_writes(&[call("t", "Agent", json!({})), result("t", done), progress, negative]);
    let kinds = || {
        Vec::from_iter(world.team.usage().unwrap()["team-lead"].problems.iter().map(|it| it.kind))
    };
    assert_eq!(kinds(), [ErrorKind::Corrupt, ErrorKind::NotFound, ErrorKind::NotFound]);
    assert_eq!(world.team.usage_report().unwrap().problems.len(), 3);
    ["a1", "a2"].into_iter().for_each(|id| world.nested_writes(id, &[turn("Search")]));
    assert_eq!(kinds(), [ErrorKind::Corrupt]);
}

#[test]
fn the_clients_own_helper_is_a_subagent_though_it_continues_the_leads_rows() {
    let (world, reply) = (World::new(), answer(1));
    let prompt = with(turn("Suggest"), json!({"parentUuid": reply["uuid"]}));
    world.lead_writes(std::slice::from_ref(&reply));
    world.nested_writes("aprompt_suggestion-01", &[prompt, reply, answer(10)]);
    let report = world.team.usage_report().unwrap();
    assert_eq!((report.subagents.output_tokens, report.total.output_tokens), (10, 11));
    assert_eq!(report.problems, []);
}

#[test]
fn a_response_with_a_prompt_between_its_rows_counts_once() {
    let world = World::new();
    let part = |output| with(response("a", "m", 1, output), json!({"requestId": "r"}));
    world.lead_writes(&[ago(4, turn("One")), ago(3, part(1)), ago(2, turn("Two")), part(10)]);
    let total = world.team.usage_report().unwrap().total;
    assert_eq!((total.requests, total.output_tokens), (1, 10));
}

#[test]
fn a_subagents_response_counts_once_with_or_without_its_own_file() {
    let (world, reply) = (World::new(), answer(500));
    world.lead_writes(&[turn("Go"), progress("a1", &reply), progress("a1", &reply), answer(20)]);
    let outputs = |team: &hive_core::Team| {
        let report = team.usage_report().unwrap();
        (report.subagents.output_tokens, report.total.output_tokens)
    };
    assert_eq!(outputs(&world.team), (500, 520));
    world.nested_writes("a1", &[turn("Search"), reply]);
    assert_eq!(outputs(&world.team), (500, 520));
    assert_eq!(outputs(&world.fresh_hive().team("ops").unwrap()), (500, 520));
}

#[test]
fn a_clock_that_was_set_back_hides_no_teammate() {
    let world = World::new();
    let path = world.team.path().join("config.json");
    let config = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let ahead = json!({"createdAt": hive_core::Timestamp::now().as_millisecond() + 5000});
    std::fs::write(path, with(config, ahead).to_string()).unwrap();
    world.bob_writes(&[mail("team-lead", "Go"), answer(9)]);
    let usage = world.fresh_hive().team("ops").unwrap().usage().unwrap();
    assert_eq!(usage["bob"].output_tokens, 9);
}

#[test]
fn an_unclear_count_is_listed_in_a_last_row_without_a_newline_too() {
    let world = World::new();
    let row = with_usage(answer(5), json!({"input_tokens": "many"}));
    append(&world.lead_path(), row.to_string());
    set_modified(&world.lead_path(), 0);
    let report = world.team.usage_report().unwrap();
    let reasons = Vec::from_iter(report.problems.iter().map(|it| &*it.reason));
    assert_eq!(reasons, ["the row at byte 0 has a token count that is no count"]);
    assert_eq!(report.total.output_tokens, 5);
}

#[test]
fn the_latest_response_is_the_same_whether_its_rows_are_read_together_or_apart() {
    let at =
        |second, row| with(row, json!({ "timestamp": format!("2100-01-01T00:00:0{second}Z") }));
    let world = World::new();
    let progress = |team: &hive_core::Team| team.usage().unwrap()["team-lead"].progress_tokens;
    for (second, id, input) in [(1, "a", 100), (3, "a", 100), (2, "b", 200)] {
        world.lead_writes(&[at(second, response(id, "m", input, 1))]);
        assert_eq!(progress(&world.team), progress(&world.fresh_hive().team("ops").unwrap()));
    }
    assert_eq!(progress(&world.team), 200 + 3 + 7 + 2);
}

#[test]
fn a_prompt_behind_a_torn_row_still_parts_two_responses_with_one_id() {
    let at =
        |second, row| with(row, json!({ "timestamp": format!("2100-01-01T00:00:0{second}Z") }));
    let answer = || {
        let mut row = answer(5);
        row["message"]["id"] = "same".into();
        row
    };
    let world = World::new();
    world.lead_writes(&[turn("Go"), at(1, answer())]);
    let torn = r#"{"parentUuid":"a","type":"attachment","attachment":{"type":"#;
    let next = r#"{"parentUuid":"b","type":"user","message":{"content":"On"},"uuid":"c","#;
    append(&world.lead_path(), format!("{torn}{next}\"timestamp\":\"2100-01-01T00:00:02Z\"}}\n"));
    world.lead_writes(&[at(3, answer())]);
    assert_eq!(world.fresh_hive().team("ops").unwrap().usage().unwrap()["team-lead"].requests, 2);
}

#[test]
fn a_result_belongs_to_the_last_call_with_its_id_also_when_only_counting() {
    let world = World::new();
    world.lead_writes(&[
        turn("Go"),
        call("same", "Agent", json!({})),
        call("same", "Read", json!({})),
        result("same", json!({"agentId": "a1"})),
    ]);
    let usage = world.fresh_hive().team("ops").unwrap().usage().unwrap();
    assert_eq!(usage["team-lead"].problems, []);
}
