//! What a spawned fake agent asks of the program that runs it: its gate's verdicts, and its tools.

use serde_json::{Value, json};

use super::{
    headless::HeadlessHost,
    host::FakeEnding,
    run::{FakeRun, Stop},
    tools::FakeResult,
};
use crate::{
    format::{
        hook::{PRE_TOOL_USE, STOP},
        releases::MOST_STOP_BLOCKS,
        stream::{
            guard::GUARD_CALLBACK,
            schema::DELIVERY_TOOL,
            server::{SERVER, full_name},
        },
    },
    json::Object,
    model::FakeCallOptions,
};

/// What the gate and the rules make of a call.
pub(super) enum FakeClearance {
    /// With whether it needs no permission any more.
    Passed(bool),
    /// With what the model is told, and whether the turn ends.
    Refused(String, bool),
}

impl FakeRun {
    /// It changes the call's input if the gate does.
    pub(super) fn clear(
        &mut self,
        id: &str,
        tool: &str,
        call: &mut FakeCallOptions,
    ) -> Result<FakeClearance, Stop> {
        if self.host.headless().is_some_and(|host| !host.rules.has(tool)) {
            return Ok(FakeClearance::Refused(format!("No such tool available: {tool}"), false));
        }
        let about = json!({ "tool_name": tool, "tool_input": call.input, "tool_use_id": id });
        let mut answer = self.ask_gate(PRE_TOOL_USE, about.clone())?;
        let is_guarded =
            |host: &mut HeadlessHost| host.guarded_tools.split('|').any(|it| it == tool);
        let is_refused = answer["hookSpecificOutput"]["permissionDecision"] == "deny";
        if !is_refused && self.host.headless().is_some_and(is_guarded) {
            let request = json!({ "subtype": "hook_callback", "callback_id": GUARD_CALLBACK, "input": about });
            answer = self.ask_program(request)?;
        }
        let Some(host) = self.host.headless() else { return Ok(FakeClearance::Passed(false)) };
        let verdict = &answer["hookSpecificOutput"];
        let reason = match verdict["permissionDecisionReason"].as_str() {
            Some(reason) => reason.to_owned(),
            None if host.rules.denies(tool, &call.input) => format!("A rule has denied {tool}"),
            None => {
                if let Some(input) = verdict["updatedInput"].as_object() {
                    call.input.clone_from(input);
                }
                let is_allowed =
                    host.rules.allows(tool, &call.input) || host.bypasses_permissions();
                return Ok(FakeClearance::Passed(
                    is_allowed || verdict["permissionDecision"] == "allow",
                ));
            }
        };
        host.note_denial(id, tool, &call.input);
        Ok(FakeClearance::Refused(reason, answer["continue"] == false))
    }

    /// `None` unless it is one of the program's tools, or the one that delivers a value.
    pub(super) fn call_program(
        &mut self,
        tool: &str,
        input: &Object,
    ) -> Result<Option<FakeResult>, Stop> {
        let Some(host) = self.host.headless() else { return Ok(None) };
        if tool == DELIVERY_TOOL {
            host.value = Some(input.clone());
            return Ok(Some(FakeResult { text: "Delivered".into(), ..FakeResult::default() }));
        }
        let Some(name) = tool.strip_prefix(&full_name("")) else { return Ok(None) };
        let id = uuid::Uuid::new_v4().to_string();
        let mcp = |method, parameters| {
            let message = json!({ "id": id, "method": method, "params": parameters });
            json!({ "subtype": "mcp_message", "server_name": SERVER, "message": message })
        };
        let answer =
            self.ask_program(mcp("tools/call", json!({ "name": name, "arguments": input })));
        if let (Err(Stop::Interrupt), Some(host)) = (&answer, self.host.headless()) {
            host.request(mcp("notifications/cancelled", json!({ "requestId": id })));
        }
        let result = &answer?["mcp_response"]["result"];
        let text = result["content"][0]["text"].as_str().unwrap_or_default().to_owned();
        Ok(Some(FakeResult { text, is_error: result["isError"] == true, ..FakeResult::default() }))
    }

    /// How the turn ends after those last words, or `None` if the gate has it go on.
    pub(super) fn try_to_stop(
        &mut self,
        text: String,
        blocks: &mut u32,
    ) -> Result<Option<FakeEnding>, Stop> {
        let about = json!({ "stop_hook_active": *blocks > 0, "last_assistant_message": text });
        let answer = self.ask_gate(STOP, about)?;
        *blocks += 1;
        Ok(match answer["reason"].as_str() {
            _ if answer["continue"] == false => Some(FakeEnding::Halted),
            None => Some(FakeEnding::Completed(text)),
            Some(_) if *blocks > MOST_STOP_BLOCKS => Some(FakeEnding::Completed(String::new())),
            Some(reason) => {
                self.hear_feedback(reason)?;
                None
            }
        })
    }

    /// The answer is null if there is no gate.
    fn ask_gate(&mut self, event: &str, mut input: Value) -> Result<Value, Stop> {
        if self.host.headless().is_none_or(|host| !host.has_gate) {
            return Ok(Value::Null);
        }
        input["hook_event_name"] = event.into();
        input["session_id"] = self.identity.session.as_str().into();
        input["cwd"] = self.identity.cwd.to_string_lossy().into();
        input["transcript_path"] = self.transcript.path.to_string_lossy().into();
        self.ask_program(json!({ "subtype": "hook_callback", "input": input }))
    }

    fn ask_program(&mut self, request: Value) -> Result<Value, Stop> {
        self.arrivals.answer = None;
        if let Some(host) = self.host.headless() {
            host.request(request);
        }
        self.wait(|run| run.arrivals.answer.take())
    }
}
