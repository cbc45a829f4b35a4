//! A headless client's lines mean the same in any spelling, each request gets an answer under its own
//! id, and each result ends one turn.

use serde_json::{Value, json};

use crate::{
    format::{
        stream::{
            input::{permission_line, refusal_line},
            output::ClientOutput,
            server::ServerMessage,
        },
        transcript::{item::TurnItem, row::Row},
    },
    inputs::{
        Choices, rows,
        texts::{self, text},
    },
    json,
    limits::Limits,
    model::PermissionResponse,
    session::conversation::{Conversation, Detail},
};

pub fn check(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let (mut fold, mut number) = (Conversation::new("", Detail::Stream), 0);
    while !choices.is_empty() {
        number += 1;
        let mut line = any_line(choices, number);
        let is_damaged = choices.one_in(4);
        if is_damaged {
            texts::damage(&mut line, choices);
        }
        let spelled = texts::spelled(&line, choices);
        super::stream::check(spelled.as_bytes());
        let output = parse(&spelled);
        if line["type"].is_string() {
            let stray = choices.pick(&["warning: ", "\u{1b}[0m", "{\"half\":", "\u{feff}"]);
            assert_eq!(parse(&format!("{stray}{spelled}\r")), output, "{spelled}");
        }
        if !matches!(output, Some(ClientOutput::Row(_))) {
            assert_eq!(parse(&line.to_string()), output, "{spelled}");
        }
        if line["type"] == "control_request" && line["request_id"].is_string() {
            check_answer(&line, output.as_ref().expect("the client would wait for ever"));
        }
        match output {
            Some(ClientOutput::TurnStarted { .. }) => {
                assert!(fold.take_turn_item(TurnItem::Started, super::NOW).is_none());
            }
            Some(ClientOutput::Row(row)) => {
                let was_open = fold.facts.turns.is_open();
                fold.take(&Row::parse(&row).unwrap(), 0, super::NOW);
                assert_eq!(fold.facts.turns.is_open(), was_open, "only the stream's word counts");
            }
            Some(ClientOutput::TurnEnded(result)) => {
                assert!(
                    is_damaged || result.value.unwrap_or_default() == line["structured_output"]
                );
                let verdict = TurnItem::Verdict(result.ending, result.text);
                assert!(fold.take_turn_item(verdict, super::NOW).is_some());
                assert!(!fold.is_unsettled());
            }
            _ => {}
        }
        check_text_delta(choices);
    }
}

fn parse(line: &str) -> Option<ClientOutput> {
    ClientOutput::parse(line.as_bytes(), &Limits::new()).ok().flatten()
}

fn check_answer(line: &Value, output: &ClientOutput) {
    let request = &line["request"];
    let input = request["input"].as_object().cloned().unwrap_or_default();
    let answer = match output {
        ClientOutput::Permission { id, request, .. } => {
            let answer = permission_line(id, &request.input, &PermissionResponse::new("", true));
            assert_eq!(read(&answer)["response"]["updatedInput"], Value::from(input));
            answer
        }
        ClientOutput::Hook { id, input: given, .. } => {
            assert_eq!(*given, input);
            refusal_line(id, "no")
        }
        ClientOutput::Server(server, message) => {
            let answer = match message {
                ServerMessage::Call { arguments, .. } => {
                    server.result_line(Ok(json!(arguments).to_string()))
                }
                _ => server.answer_line(message, &[]),
            };
            if let Some(id) = request["message"].get("id") {
                assert_eq!(read(&answer)["response"]["mcp_response"]["id"], *id);
            }
            answer
        }
        ClientOutput::OtherRequest { id, kind } => refusal_line(id, kind),
        other => panic!("{line} is taken for {other:?}"),
    };
    assert_eq!(answer.find(['\n', '\r', '\u{2028}']), Some(answer.len() - 1));
    assert_eq!(read(&answer)["request_id"], line["request_id"]);
}

fn read(answer: &str) -> Value {
    json::parse(answer.as_bytes(), 64).unwrap().to_value()["response"].take()
}

/// The client's usual spelling of these has a parser of its own.
fn check_text_delta(choices: &mut Choices<'_>) {
    let text = text(choices);
    let spelled = texts::spelled(&json!(text), choices);
    let usual = format!(
        r#"{{"type":"stream_event","event":{{"type":"content_block_delta","index":0,"delta":{{"type":"text_delta","text":{spelled}}}}}}}"#
    );
    for line in [format!(" {usual}"), usual] {
        assert_eq!(parse(&line), Some(ClientOutput::TextDeltas(vec![text.clone()])));
    }
}

fn any_line(choices: &mut Choices<'_>, number: usize) -> Value {
    let (words, object) = (text(choices), texts::object(choices, 2));
    let request = |body| json!({"type": "control_request", "request_id": words, "request": body});
    let usage = json!({"input_tokens": choices.count(), "output_tokens": choices.count()});
    match choices.below(12) {
        0 => {
            json!({"type": "system", "subtype": "init", "tools": [words], "plugin_errors": [object]})
        }
        1 => json!({
            "type": "result", "subtype": choices.pick(&["success", "error_during_execution", "x"]),
            "result": words, "structured_output": object, "total_cost_usd": choices.float(),
            "usage": usage, "modelUsage": {"m": {"inputTokens": choices.count(), "outputTokens": choices.count()}},
            "stop_reason": choices.pick(&["end_turn", "max_tokens"]), "permission_denials": [{"tool_input": object}],
        }),
        2 => request(json!({
            "subtype": "can_use_tool", "tool_name": text(choices), "input": object,
            "decision_reason": text(choices), "permission_suggestions": [object],
        })),
        3 => request(json!({"subtype": "hook_callback", "callback_id": "gate", "input": object})),
        4 => {
            let methods =
                ["tools/call", "tools/list", "initialize", "notifications/cancelled", "x"];
            let message = json!({
                "id": texts::value(choices, 0), "method": choices.pick(&methods),
                "params": {"name": text(choices), "arguments": object, "protocolVersion": words},
            });
            request(json!({"subtype": "mcp_message", "message": message}))
        }
        5 => request(json!({"subtype": text(choices)})),
        6 => {
            let body = json!({
                "text": format!("Total cost: ${words}"), "totalTokens": choices.count(),
                "maxTokens": choices.count(), "agents": [{"name": words}], "account": object,
            });
            json!({"type": "control_response", "response": {"request_id": words, "response": body}})
        }
        7 => json!({
            "type": "system", "subtype": "api_retry", "retry_delay_ms": choices.float(),
            "attempt": choices.count(), "usage_limit": {"resets_at": choices.count()},
        }),
        8 => {
            let kind = choices.pick(&["message_start", "message_delta", "content_block_start"]);
            let message = json!({"id": words, "model": "m", "usage": usage});
            let event = json!({"type": kind, "message": message, "usage": usage, "delta": object});
            json!({"type": "stream_event", "event": event})
        }
        _ => rows::any_row(choices, number),
    }
}
