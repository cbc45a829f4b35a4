//! A hook's input, and its answer.

use std::{
    fs,
    io::Write,
    process::{ExitCode, Stdio},
};

use hive_core::{
    ErrorKind, Hook, HookEvent, HookOutcome, HookResponse, OnCrash, Value, run_hook, run_hook_with,
};
use serde_json::json;

use crate::support::{World, fixture, refused, report, reports, role, this_test_as};

#[test]
fn every_input_that_the_clients_gave_is_typed() {
    for release in ["2.1.47", "2.1.150", "2.1.358"] {
        let lines =
            fs::read_to_string(fixture("samples").join(release).join("hooks.jsonl")).unwrap();
        let hooks: Vec<Hook> = lines
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| Hook::parse(line).unwrap())
            .collect();
        let [.., completed, idle] = &hooks[..] else { panic!() };
        assert_eq!(
            (&completed.event, completed.task_subject.as_deref()),
            (&HookEvent::TaskCompleted, Some("Design"))
        );
        assert_eq!(
            (&idle.event, idle.teammate_name.as_deref()),
            (&HookEvent::TeammateIdle, Some("bob"))
        );
        assert_eq!(idle.input["permission_mode"], "default");
    }
}

#[test]
fn other_events_are_kept_and_other_input_is_refused() {
    assert_eq!(
        Hook::parse(r#"{"hook_event_name":"Stop"}"#).unwrap().event,
        HookEvent::Other("Stop".into())
    );
    refused(
        Hook::parse(r#"{"hook_event_name":"TaskCreated"}"#),
        ErrorKind::InvalidInput,
        "`task_id`",
    );
    for input in ["", "[]", "{}"] {
        refused(Hook::parse(input), ErrorKind::InvalidInput, "not a hook's input");
    }
}

#[test]
fn the_team_and_task_are_found_by_name_by_session_or_in_a_lone_sessions_list() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    world.hive.task_list("lone").unwrap().create("Alone").unwrap();
    let session = world.team.config().unwrap().unwrap().lead_session_id.unwrap();
    let found = |key: &str, value: &str| {
        let transcript = world.path("projects/-work/session/subagents/agent-1.jsonl");
        let input = json!({"hook_event_name": "TaskCompleted", "task_id": "1", "task_subject": "?", "transcript_path": transcript, key: value});
        let hook = Hook::parse(input.to_string()).unwrap();
        assert_eq!(hook.hive().unwrap().root(), world.hive.root());
        (hook.team().unwrap().is_some(), hook.task().unwrap().map(|task| task.subject))
    };
    assert_eq!(found("team_name", "crew"), (true, Some("Build".into())));
    assert_eq!(found("session_id", &session), (true, Some("Build".into())));
    assert_eq!(found("session_id", "lone"), (false, Some("Alone".into())));
    assert_eq!(found("session_id", "unknown"), (false, None));

    world.tasks.delete("1").unwrap();
    world.hive.task_list(&session).unwrap().create("Unrelated").unwrap();
    assert_eq!(found("session_id", &session), (true, None));
}

#[test]
fn each_outcome_has_its_exit_code_and_output() {
    let [allow, block, stop] =
        [HookOutcome::Allow, HookOutcome::Block("why".into()), HookOutcome::Stop("enough".into())]
            .map(|outcome| outcome.response(&HookEvent::TeammateIdle));
    assert_eq!((allow.exit_code, &*allow.stdout, &*allow.stderr), (0, "", ""));
    assert_eq!((block.exit_code, &*block.stdout, &*block.stderr), (2, "", "why\n"));
    let verdict: Value = serde_json::from_str(&stop.stdout).unwrap();
    assert_eq!(
        (stop.exit_code, &verdict["continue"], &verdict["stopReason"]),
        (0, &json!(false), &json!("enough"))
    );
    let blocks =
        |event| HookOutcome::Stop("enough".into()).response(&event).stdout.contains(r#""block""#);
    let events = [HookEvent::TaskCreated, HookEvent::TaskCompleted, HookEvent::TeammateIdle];
    assert_eq!(events.map(blocks), [true, true, false]);
    assert_eq!(
        [OnCrash::default(), OnCrash::Allow].map(|policy| policy.response("oops").exit_code),
        [2, 0]
    );
}

#[test]
fn a_tool_call_is_refused_as_each_of_its_events_needs() {
    let printed = |response: HookResponse| {
        assert_eq!(response.exit_code, 0);
        serde_json::from_str::<Value>(&response.stdout).unwrap()["hookSpecificOutput"].take()
    };
    let (block, stop) = (HookOutcome::Block("why".into()), HookOutcome::Stop("why".into()));
    let (asking, starting) = (HookEvent::from("PermissionRequest"), HookEvent::from("PreToolUse"));
    let denial = |interrupt| json!({"behavior": "deny", "message": "why", "interrupt": interrupt});
    assert_eq!(printed(block.response(&asking))["decision"], denial(false));
    assert_eq!(printed(stop.response(&asking))["decision"], denial(true));
    assert_eq!(
        printed(OnCrash::Block.response_to(&asking, "oops"))["decision"]["behavior"],
        "deny"
    );
    assert_eq!(block.response(&starting).exit_code, 2);
    assert_eq!(printed(stop.response(&starting))["permissionDecision"], "deny");
}

#[test]
fn a_gate_that_fails_or_panics_blocks_unless_told_otherwise() {
    if let Some(role) = role() {
        let code = match &*role {
            "allows" | "gets junk" => run_hook(|_| Ok(HookOutcome::Allow)),
            "fails" => run_hook(|_| Err("no tests found".into())),
            "panics" => run_hook(|_| panic!("oops")),
            _ => run_hook_with(OnCrash::Allow, |_| panic!("oops")),
        };
        return report([0, 2].into_iter().find(|known| ExitCode::from(*known) == code).unwrap());
    }
    let home = tempfile::tempdir().unwrap();
    let children =
        ["allows", "gets junk", "fails", "panics", "panics, but is lenient"].map(|role| {
            let mut child = this_test_as(role, home.path()).stdin(Stdio::piped()).spawn().unwrap();
            let input = if role == "gets junk" { "junk" } else { r#"{"hook_event_name":"Stop"}"# };
            child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
            child
        });
    assert_eq!(reports(children), ["0", "2", "2", "2", "0"]);
}

#[test]
fn an_endless_input_is_refused_at_its_limit() {
    if role().is_some() {
        return report(run_hook(|_| Ok(HookOutcome::Allow)) == ExitCode::from(2));
    }
    let mut input = br#"{"hook_event_name":"Stop"}"#.to_vec();
    input.resize(Hook::MAX_INPUT_BYTES + 1, b' ');
    refused(Hook::parse(&input), ErrorKind::TooLarge, "over the limit");

    let home = tempfile::tempdir().unwrap();
    let mut child = this_test_as("hook", home.path()).stdin(Stdio::piped()).spawn().unwrap();
    // It stays open, so the hook must not wait for its end.
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(&input).unwrap();
    assert_eq!(reports([child]), ["true"]);
}

#[test]
fn an_approval_is_spelt_as_its_event_needs_and_must_answer_every_question() {
    let input = json!({"questions": [{"question": "One?"}, {"question": "Two?"}]});
    let respond = |event: &str, outcome: &HookOutcome| {
        let hook =
            json!({"hook_event_name": event, "tool_name": "AskUserQuestion", "tool_input": input});
        Hook::parse(hook.to_string()).unwrap().response(outcome)
    };
    let output = |response: HookResponse| {
        serde_json::from_str::<Value>(&response.stdout).unwrap()["hookSpecificOutput"].take()
    };
    let half = HookOutcome::approve().answer("One?", "A");
    let whole = half.clone().answer("Two?", "Free text");
    let answered =
        json!({"questions": input["questions"], "answers": {"One?": "A", "Two?": "Free text"}});
    assert_eq!(
        output(respond("PermissionRequest", &whole))["decision"],
        json!({"behavior": "allow", "updatedInput": answered})
    );
    assert_eq!(
        output(respond("PreToolUse", &whole)),
        json!({"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": answered})
    );
    let failure = respond("PermissionRequest", &half);
    assert!(failure.exit_code == 1 && failure.stdout.is_empty() && failure.stderr.contains("Two?"));
    assert_eq!(respond("Stop", &half), HookResponse::default());
    assert_eq!(respond("PermissionRequest", &HookOutcome::Allow), HookResponse::default());
}
