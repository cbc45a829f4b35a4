//! Which rows a conversation has, and how they make turns.

use std::process;

use hive_core::{ErrorKind, TurnOutcome::*};

use super::*;

fn leaf(row: &Value, is_exact: bool) -> Value {
    json!({"type": "last-prompt", "leafUuid": row["uuid"], "explicit": is_exact})
}

/// Two turns, in the order of their rows.
fn two_turns() -> (World, Vec<Value>) {
    let (world, rows) = (World::new(), chain(None, [turn("a"), says("A"), turn("b"), says("B")]));
    world.lead_writes(&rows);
    (world, rows)
}

#[test]
fn a_rewind_leaves_turns_behind_that_only_their_cursors_lead_to() {
    let (world, rows) = two_turns();
    let session = world.session();
    let old = session.conversation(()).unwrap();
    world.lead_writes(&chain(Some(&rows[1]), [turn("c"), says("C")]));
    assert_eq!(story(&session.conversation(()).unwrap()), ["a: A", "c: C"]);

    let found = session.conversation(page().before(&old[1].items[0].cursor)).unwrap();
    assert_eq!(story(&found), ["a: A", "b: B"]);
    assert_eq!([found[0].is_abandoned, found[1].is_abandoned], [false, true]);

    world.lead_writes(&chain(None, [turn("anew")]));
    assert_eq!(world.story(), ["anew:"]);
    assert_eq!(story(&session.conversation(page().at(&old[0].cursor)).unwrap()), ["a: A", "c: C"]);
}

#[test]
fn the_clients_note_of_its_branch_holds_unless_it_is_running_on_another() {
    let (world, rows) = two_turns();
    world.lead_writes(&[leaf(&rows[2], false)]);
    world.lead_writes(&chain(Some(&rows[1]), [turn("c"), says("C")]));
    assert_eq!(world.story(), ["a: A", "b: B"]);
    world.lead_writes(&[leaf(&json!({"uuid": "00000000-0000"}), true)]);
    assert_eq!(world.story(), ["a: A", "c: C"]);
    world.lead_writes(&[leaf(&json!({"uuid": "unknown"}), true)]);
    assert_eq!(world.story(), ["a: A", "c: C"]);
    world.lead_writes(&[leaf(&rows[1], true)]);
    assert_eq!(world.story(), ["a: A"]);

    world.lead_writes(&[leaf(&rows[3], false)]);
    world.lead_writes(&chain(Some(&rows[1]), [turn("d")]));
    world.register(process::id(), SESSION, json!({}));
    assert_eq!(world.story(), ["a: A", "d:"]);
}

#[test]
fn parallel_calls_keep_their_results_whichever_the_chain_goes_on_from() {
    for last in 0..3 {
        let world = World::new();
        let calls = ["x", "y", "z"].map(|id| part("r", id, id));
        let rows = chain(None, [turn("go"), thinks("hm")].into_iter().chain(calls));
        world.lead_writes(&rows);
        let mut results = Vec::from_iter(
            ["x", "y", "z"]
                .iter()
                .zip(&rows[2..])
                .flat_map(|(id, call)| chain(Some(call), [returns(id, id.to_uppercase())])),
        );
        results.swap(last, 2);
        world.lead_writes(&results);
        world.lead_writes(&chain(results.last(), [says("Done")]));
        assert_eq!(world.story(), ["go: thinking(hm) x(X) y(Y) z(Z) Done"]);
    }
}

#[test]
fn a_resume_at_a_row_in_mid_turn_drops_the_rest_of_that_turn() {
    let world = World::new();
    let rows = chain(None, [turn("go"), part("r", "x", "Read"), returns("x", "X"), says("Wrong")]);
    world.lead_writes(&rows);
    world.lead_writes(&chain(Some(&rows[2]), [says("Better")]));
    assert_eq!(world.story(), ["go: Read(X) Better"]);
    world.lead_writes(&chain(Some(&rows[2]), [turn("else")]));
    assert_eq!(world.story(), ["go: Read(X)", "else:"]);
}

#[test]
fn what_a_client_did_is_kept_although_a_second_one_has_branched_before_it() {
    let (world, rows) = two_turns();
    let aside = chain(Some(&rows[1]), [command("/context"), stand_in(), turn("c"), says("C")]);
    world.lead_writes(&aside);
    assert_eq!(world.story(), ["a: A", "b: B", "/context all:", "c: C"]);

    // A resume drops a call that has no result.
    let start = chain(aside.last(), [turn("d"), part("r", "x", "Bash")]);
    world.lead_writes(&start);
    world.lead_writes(&chain(Some(&start[0]), [stand_in(), turn("e")]));
    assert_eq!(world.story()[4..], ["d: Bash(?)", "e:"]);
}

#[test]
fn it_goes_on_across_compactions_even_if_one_has_lost_its_link() {
    let (world, rows) = two_turns();
    let first = compaction(&rows[1], "so far");
    let printed = turn("<local-command-stdout>Compacted</local-command-stdout>");
    let next =
        chain(first.last(), [command("/compact"), printed, turn("c"), part("r", "x", "Read")]);
    world.lead_writes(&[first, next].concat());
    assert_eq!(world.session().context(None).unwrap().tokens, Some(40));
    let second = compaction(&json!({"uuid": "never written"}), "more");
    world.lead_writes(&[second.clone(), chain(second.last(), [says("C")])].concat());
    let expected = [
        "a: A compaction(so far)",
        "/compact all: notice(Compacted)",
        "c: Read(?) compaction(more) C",
    ];
    assert_eq!(world.story(), expected);

    let context = world.session().context(64).unwrap();
    assert_eq!(
        (context.tokens, context.model.as_deref(), context.fraction),
        (Some(16), Some("m"), Some(0.25))
    );
}

#[test]
fn a_damaged_row_is_a_problem_and_hides_nothing_else() {
    let rows = chain(
        None,
        [turn("a"), says("A"), turn("b"), part("r", "x", "Read"), returns("x", "X"), says("B")],
    );
    for (damaged, expected) in [(1, ["a:", "b: Read(X) B"]), (3, ["a: A", "b: (X) B"])] {
        for newline in ["\n", ""] {
            let world = World::new();
            let torn = format!("{:.60}{newline}", rows[damaged].to_string());
            append(
                &world.lead_path(),
                [lines(&rows[..damaged]), torn, lines(&rows[damaged + 1..])].concat(),
            );
            let turns = world.session().conversation(()).unwrap();
            assert_eq!(story(&turns), expected);
            assert_eq!(
                Vec::from_iter(turns.problems().iter().map(|it| it.kind)),
                [ErrorKind::Corrupt]
            );
        }
    }
}

#[test]
fn links_that_form_a_cycle_or_come_late_lose_no_row() {
    let (world, mut rows) =
        (World::new(), chain(None, [turn("a"), says("A"), turn("b"), says("B")]));
    rows[0]["parentUuid"] = rows[3]["uuid"].clone();
    world.lead_writes(&rows);
    let turns = world.session().conversation(()).unwrap();
    assert_eq!(
        turns.iter().map(|turn| turn.items.len() + turn.prompt.iter().len()).sum::<usize>(),
        4
    );

    let (world, mut rows) =
        (World::new(), chain(None, [turn("a"), says("A"), turn("b"), says("B")]));
    rows.swap(2, 3);
    world.lead_writes(&rows);
    assert_eq!(world.story(), ["a: A", "b: B"]);
}

#[test]
fn each_turn_has_the_outcome_that_the_timeline_gives_it() {
    let world = World::new();
    let error = with(says("API Error: 500"), json!({"isApiErrorMessage": true}));
    let queued =
        json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and"}});
    world.lead_writes(&[turn("a"), part("1", "x", "Read"), queued, returns("x", "X"), says("A")]);
    world.lead_writes(&[mail("bob", "b"), error, turn("c"), part("2", "y", "Bash")]);
    world.lead_writes(&[turn("[Request interrupted by user]"), turn("d"), part("3", "z", "Bash")]);
    world.register(process::id(), SESSION, json!({"status": "busy"}));
    let outcomes =
        || Vec::from_iter(world.session().conversation(()).unwrap().iter().map(|it| it.outcome));
    assert_eq!(world.story(), ["a: Read(X) prompt(and) A", "b:", "c: Bash(?)", "d: Bash(?)"]);
    assert_eq!(outcomes(), [Some(Completed), Some(Failed), Some(Interrupted), None]);
    let failed = &world.session().conversation(()).unwrap()[1];
    assert_eq!(
        (failed.sender.as_deref(), failed.error.as_deref()),
        (Some("bob"), Some("API Error: 500"))
    );

    world.register(process::id(), "another", json!({}));
    world.register(DEAD, SESSION, json!({"status": "busy"}));
    assert_eq!(outcomes()[3], Some(CutOff));
}

#[test]
fn a_call_leads_to_its_subagent_wherever_its_rows_are() {
    let world = World::new();
    let start = |id: &str| part(id, id, "Agent");
    let done = |id: &str, agent: &str| result(id, json!({"status": "completed", "agentId": agent}));
    let copy = |row: Value| with(progress("a2", &row), json!({"parentToolUseID": "y"}));
    world.lead_writes(&[
        turn("go"),
        start("x"),
        done("x", "a1"),
        start("y"),
        copy(turn("copied")),
        copy(thinks("hm")),
    ]);
    world.lead_writes(&[done("y", "a2"), start("z"), done("z", "a3"), start("w")]);
    world.nested_writes("a1", &[turn("own"), says("file")]);
    world.nested_writes("a4", &[turn("running")]);
    append(
        &world.path(&format!("p/{SESSION}/subagents/agent-a4.meta.json")),
        r#"{"toolUseId":"w"}"#,
    );

    let session = world.session();
    let subagents = Vec::from_iter(session.conversation(()).unwrap()[0].items.iter().map(|item| {
        let ItemKind::Tool { subagent: Some(id), .. } = &item.kind else { panic!("{item:?}") };
        session.conversation(page().subagent(id)).unwrap()
    }));
    let stories = Vec::from_iter(subagents.iter().map(|turns| story(turns).concat()));
    assert_eq!(stories, ["own: file", "copied: thinking(hm)", "", "running:"]);
    assert_eq!((subagents[1][0].outcome, subagents[2].problems().len()), (Some(Completed), 1));
    assert_eq!(session.content(&subagents[1][0].items[0].cursor).unwrap().text, "hm");
    assert_eq!(
        session.conversation(page().subagent("a5")).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn each_recorded_release_has_the_calls_that_usage_counts() {
    for release in RELEASES {
        let hive = World::recorded(release);
        let (mut calls, hive) = (0, &hive.hive);
        for info in &hive.sessions().unwrap() {
            let session = hive.session(&info.id).unwrap();
            let files =
                session.transcripts().unwrap().into_iter().filter(|it| it.session_id == info.id);
            let mut ids = std::collections::HashSet::new();
            for file in files {
                let turns = session
                    .conversation(file.agent_id.map_or(page(), |id| page().subagent(id)))
                    .unwrap();
                assert_eq!(turns.problems(), [], "{release}");
                for item in turns.iter().flat_map(|turn| &turn.items) {
                    if let ItemKind::Tool { tool_use_id, .. } = &item.kind {
                        calls += u64::from(ids.insert(tool_use_id.clone()));
                    }
                }
            }
        }
        assert_eq!(
            calls,
            hive.usage_by_session().unwrap().values().map(|it| it.tool_uses).sum::<u64>(),
            "{release}"
        );
    }
}
