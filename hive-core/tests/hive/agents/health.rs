//! What an agent's program is told of failures around its turns.

use hive_core::Timestamp;
use serde_json::{Value, json};

use super::*;

fn retry(attempt: u32, status: u32, error: &str) -> String {
    echo(&json!({
        "type": "system", "subtype": "api_retry", "attempt": attempt, "max_retries": 10,
        "retry_delay_ms": 30_000, "error_status": status, "error": error,
    }))
}

fn notice_of(turn: &str) -> IdleNotification {
    let crew = Crew::new();
    crew.lead.spawn("bob", crew.scripted(turn).prompt("SCRIPT")).unwrap();
    crew.next_idle()
}

#[test]
fn a_turn_that_was_cut_short_is_no_success() {
    let result = |key: &str, value: &str| {
        echo(&json!({"type": "result", "subtype": "success", "result": "So far", key: value}))
    };
    for (key, cause) in [
        ("terminal_reason", "hook_stopped"),
        ("terminal_reason", "a_word_of_a_later_release"),
        ("stop_reason", "max_tokens"),
        ("stop_reason", "refusal"),
    ] {
        let notice = notice_of(&format!("respond; {}", result(key, cause)));
        assert_eq!(notice.idle_reason.unwrap(), "failed");
        assert!(notice.failure_reason.unwrap().contains(cause));
        assert_eq!(notice.result.unwrap(), "So far");
    }
    let completed = notice_of(&format!("respond; {}", result("terminal_reason", "completed")));
    assert_eq!(completed.idle_reason.unwrap(), "available");

    // An old release names no cause, and its turn just ends on a tool call.
    let event = json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}});
    let call = echo(&json!({"type": "stream_event", "event": event}));
    let unnamed = notice_of(&format!("respond; {call}; end_turn success ''"));
    assert_eq!(unnamed.idle_reason.unwrap(), "failed");
}

#[test]
fn a_key_that_is_refused_again_and_again_fails_the_turn() {
    let refusals = [1, 2, 3].map(|attempt| retry(attempt, 401, "authentication_failed"));
    let notice = notice_of(&refusals.join(";"));
    assert_eq!(notice.idle_reason.unwrap(), "failed");
    assert!(notice.failure_reason.unwrap().contains("401"));

    let mended = notice_of(&format!("{}; respond; end_turn success Done", refusals[0]));
    assert_eq!(mended.result.unwrap(), "Done");
}

#[test]
fn retries_and_rate_limits_show_to_any_process_until_the_model_answers() {
    let crew = Crew::new();
    let info = json!({"status": "rejected", "resetsAt": 4_000_000_000_u64});
    let limit = echo(&json!({"type": "rate_limit_event", "rate_limit_info": info}));
    let turn = format!("{limit}; {}", retry(2, 429, "rate_limit"));
    let bob = crew.lead.spawn("bob", crew.scripted(&turn).prompt("SCRIPT")).unwrap();
    let before = Timestamp::now();
    let stored = || crew.world.reopened().agents().unwrap().remove(0);
    until(|| stored().retry.is_some());
    let (status, retry) = (stored(), stored().retry.unwrap());
    assert_eq!((retry.attempt, retry.status, &*retry.error), (2, Some(429), "rate_limit"));
    assert!(retry.next_at > before);
    assert_eq!(status.rate_limited_until, Timestamp::from_second(4_000_000_000).ok());

    crew.lead.send("bob", "Go on").unwrap();
    crew.next_idle();
    assert_eq!((bob.status().retry, bob.status().rate_limited_until), (None, None));
}

#[test]
fn what_it_has_started_without_is_a_problem_once() {
    let servers: Value = [("db", "failed"), ("docs", "connected"), ("mail", "needs-auth")]
        .map(|(name, status)| json!({"name": name, "status": status}))
        .into();
    let init = json!({
        "type": "system", "subtype": "init", "tools": ["Bash"], "mcp_servers": servers,
        "mcp_server_errors": [{"name": "typo", "type": "invalid_config"}],
        "plugin_errors": [{"plugin": "lint", "message": "No manifest"}],
    });
    let crew = Crew::new();
    crew.world.put("settings.json", r#"{"env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"}}"#);
    let turn = format!("{}; respond; end_turn success Done", echo(&init));
    let options = crew.scripted(&turn).env([("CLAUDE_CODE_SIMPLE", "1")]).args(["--safe-mode"]);
    let bob = crew.lead.spawn("bob", options).unwrap();
    for _ in 0..2 {
        crew.lead.ask("bob", "SCRIPT", PATIENCE).unwrap();
    }
    let (reasons, causes) = (
        reasons(&bob),
        [
            "CLAUDE_CODE_SIMPLE",
            "--safe-mode",
            "PROMPT_HISTORY",
            "\"db\"",
            "\"mail\"",
            "\"typo\"",
            "No manifest",
            "SendMessage",
        ],
    );
    assert_eq!(reasons.len(), causes.len(), "{reasons:?}");
    assert!(reasons.iter().zip(causes).all(|(it, cause)| it.contains(cause)), "{reasons:?}");
}
