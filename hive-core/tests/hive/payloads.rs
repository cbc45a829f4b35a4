//! Control messages, and prose that only looks like one.

use hive_core::{ErrorKind::*, *};
use serde_json::json;

use crate::support::*;

#[test]
fn every_type_is_built_and_parsed_as_the_client_spells_it() {
    let time: Timestamp = TIME.parse().unwrap();
    let input = json!({"command": "ls"}).as_object().unwrap().clone();
    let cases: [(Payload, Value); 11] = [
        (
            TaskAssignment::new("1", "s").description("d").assigned_by("a").timestamp(time).into(),
            json!({"type": "task_assignment", "taskId": "1", "subject": "s", "description": "d", "assignedBy": "a", "timestamp": TIME}),
        ),
        (
            IdleNotification::new()
                .sender("a")
                .idle_reason("i")
                .summary("s")
                .result("r")
                .failure_reason("f")
                .into(),
            json!({"type": "idle_notification", "from": "a", "idleReason": "i", "summary": "s", "result": "r", "failureReason": "f"}),
        ),
        (
            ShutdownRequest::new().request_id("r").sender("a").reason("why").into(),
            json!({"type": "shutdown_request", "requestId": "r", "from": "a", "reason": "why"}),
        ),
        (
            ShutdownApproved::new("r").sender("a").pane_id("p").backend_type("b").into(),
            json!({"type": "shutdown_approved", "requestId": "r", "from": "a", "paneId": "p", "backendType": "b"}),
        ),
        (
            ShutdownRejected::new("r", "busy").sender("a").into(),
            json!({"type": "shutdown_rejected", "requestId": "r", "from": "a", "reason": "busy"}),
        ),
        (
            PlanApprovalRequest::new("plan").request_id("r").sender("a").plan_file_path("p").into(),
            json!({"type": "plan_approval_request", "requestId": "r", "from": "a", "planContent": "plan", "planFilePath": "p"}),
        ),
        (
            PlanApprovalResponse::new("r", false).feedback("f").permission_mode("m").into(),
            json!({"type": "plan_approval_response", "requestId": "r", "approved": false, "feedback": "f", "permissionMode": "m"}),
        ),
        (
            PermissionRequest::new("Bash")
                .request_id("r")
                .agent_id("a")
                .tool_use_id("t")
                .input(input.clone())
                .into(),
            json!({"type": "permission_request", "request_id": "r", "agent_id": "a", "tool_name": "Bash", "tool_use_id": "t",
                "description": "", "input": input, "permission_suggestions": []}),
        ),
        (
            PermissionResponse::new("r", true).updated_input(input.clone()).into(),
            json!({"type": "permission_response", "request_id": "r", "subtype": "success",
                "response": {"updated_input": input, "permission_updates": []}}),
        ),
        (
            PermissionResponse::new("r", false).error("no").into(),
            json!({"type": "permission_response", "request_id": "r", "subtype": "error", "error": "no"}),
        ),
        (
            TeammateTerminated::new("gone").into(),
            json!({"type": "teammate_terminated", "message": "gone"}),
        ),
    ];
    for (payload, mut wire) in cases {
        assert_eq!(payload.to_text().parse::<Value>().unwrap(), wire);
        assert_eq!(Payload::parse(&wire.to_string()), Some(payload));
        wire["future"] = json!({"kept": null});
        assert_eq!(
            Payload::parse(&wire.to_string()).unwrap().to_text().parse::<Value>().unwrap(),
            wire
        );
    }
}

#[test]
fn an_unknown_type_or_shape_is_kept_whole() {
    for wire in [
        json!({"type": "mode_set_request", "mode": "plan", "deep": [{"a": null}]}),
        json!({"type": "plan_approval_response", "requestId": "r", "approved": "yes"}),
        json!({"type": "permission_response", "request_id": "r", "subtype": "maybe"}),
    ] {
        let payload = Payload::parse(&wire.to_string()).unwrap();
        assert!(matches!(payload, Payload::Unknown(_)), "{payload:?}");
        assert_eq!(payload.to_text().parse::<Value>().unwrap(), wire);
    }
}

#[test]
fn a_time_without_a_zone_does_not_hide_a_request() {
    let text = r#"{"type":"shutdown_request","requestId":"r","timestamp":"2026-02-17T15:30:00"}"#;
    let Some(Payload::ShutdownRequest(request)) = Payload::parse(text) else { panic!("not typed") };
    assert_eq!(
        (request.timestamp, &request.extra["timestamp"]),
        (None, &json!("2026-02-17T15:30:00"))
    );
}

#[test]
fn requests_get_distinct_ids_in_the_shapes_that_the_client_shows() {
    let world = World::new();
    let requests: [(Payload, &str, &str); 3] = [
        (ShutdownRequest::new().into(), "shutdown-", "@bob"),
        (PlanApprovalRequest::new("plan").into(), "plan_approval-", "@team-lead@crew"),
        (PermissionRequest::new("Bash").into(), "perm-", ""),
    ];
    for (request, prefix, suffix) in requests {
        let draft = Draft::payload(request).sender("team-lead");
        let sent = world.team.send_many("bob", [draft.clone(), draft]).unwrap();
        assert_ne!(sent[0].request_id, sent[1].request_id);
        let id = sent[0].request_id.as_deref().unwrap();
        let rest =
            id.strip_prefix(&format!("{prefix}{}", sent[0].timestamp.as_millisecond())).unwrap();
        match rest.strip_prefix('-') {
            Some(tail) => {
                assert!(tail.len() == 7 && tail.chars().all(char::is_alphanumeric), "{id}")
            }
            None => assert_eq!(rest, suffix),
        }
        assert_eq!(Payload::parse(&sent[0].text).unwrap().request_id(), Some(id));
    }
}

#[test]
fn prose_that_the_client_would_obey_is_refused() {
    let world = World::new();
    let deep =
        format!(r#"{{"type":"permission_response","x":{}{}}}"#, "[".repeat(999), "]".repeat(999));
    for text in [
        r#"{"type":"permission_response"}"#,
        "\n {\"type\":\"shutdown_request\"}\r\n",
        r#"{"typ\u0065":"permission\u005fresponse"}"#,
        r#"{"type":"note","type":"mode_set_request"}"#,
        r#"{"type":"team_permission_update","x":"\ud83d"}"#,
        &deep,
    ] {
        let error = refused(world.team.send("bob", text), InvalidInput, "control message");
        assert!(error.remedy().contains("typed payload"));
    }
    assert_eq!(world.text(BOB), "[]");
}

#[test]
fn what_the_client_shows_as_prose_is_sent_and_read_as_prose() {
    let world = World::new();
    let control = r#"{"type":"shutdown_request"}"#;
    let around = [("see ", ""), ("", " ok"), ("[", "]"), ("\u{feff}", ""), ("\u{a0}", "")];
    let texts = around.map(|(before, after)| format!("{before}{control}{after}"));
    world.team.send_many("bob", texts.clone()).unwrap();
    assert_eq!(world.texts("bob"), texts);
    for message in world.team.inbox("bob").unwrap().messages().unwrap() {
        assert!(message.payload.is_none() && !message.is_control(), "{message:?}");
    }
}
