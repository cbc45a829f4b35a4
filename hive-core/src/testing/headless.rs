//! A fake agent that Hive has spawned. It speaks the client's stream to its supervisor.

use std::{process::Command, sync::mpsc::TryRecvError, time::Duration};

use serde_json::{Value, json};

use super::host::{FakeEnding, FakeHost, FakeIdentity, FakeInput, FakePrompt, HostKind};
use crate::{
    agent::ClientStdout,
    error::{Error, Result},
    format::{releases, transcript::frame},
    hive::Hive,
    model::{FakeSpend, PermissionRequest, PermissionResponse},
    store::child::Placeholder,
};

pub(super) struct HeadlessHost {
    process: Placeholder,
    stdout: ClientStdout,
    session: String,
    tokens: u64,
    dollars: f64,
    open_request: Option<String>,
}

impl HeadlessHost {
    /// As the client does, it learns who it is from its command line.
    pub(super) fn new(
        hive: &Hive,
        command: &Command,
        process: Placeholder,
        stdout: ClientStdout,
    ) -> Result<(Self, FakeIdentity)> {
        let flag = |name: &str| {
            let value = command.get_args().skip_while(|word| *word != name).nth(1);
            value.map(|value| value.to_string_lossy().into_owned())
        };
        let session = flag("--session-id").or_else(|| flag("--resume")).unwrap_or_default();
        let is_resumed = flag("--resume").is_some();
        if is_resumed && Error::unless_not_found(hive.session(&session))?.is_none() {
            return Err(Error::conflict(releases::NO_CONVERSATION, ""));
        }
        let identity = FakeIdentity {
            name: flag("--agent-name").unwrap_or_default(),
            session: session.clone(),
            cwd: command.get_current_dir().unwrap_or(hive.root()).to_owned(),
            model: flag("--model"),
            team: Some(hive.team(&flag("--team-name").unwrap_or_default())?),
            address: None,
            kind: HostKind::Headless,
        };
        let host = Self { process, stdout, session, tokens: 0, dollars: 0.0, open_request: None };
        Ok((host, identity))
    }

    fn print(&mut self, row: &Value) {
        (self.stdout)(&row.to_string());
    }

    fn take_line(&mut self, line: &Value, arrivals: &mut FakeInput) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match line["type"].as_str() {
            Some("user") => {
                let id = text(&line["uuid"]);
                let text = text(&line["message"]["content"][0]["text"]);
                let messages = frame::parse(&text);
                arrivals.prompts.push(FakePrompt { id, text, messages, origin: None });
            }
            Some("control_response") => {
                let id = text(&line["response"]["request_id"]);
                let answer = &line["response"]["response"];
                if self.open_request.take_if(|open| *open == id).is_some() {
                    let response = PermissionResponse::new(id, answer["behavior"] == "allow");
                    let updated_input = answer["updatedInput"].as_object().cloned();
                    let response = response.error(text(&answer["message"]));
                    arrivals.permission = Some(PermissionResponse { updated_input, ..response });
                }
            }
            _ => {
                let request = &line["request"];
                arrivals.is_interrupted |= request["subtype"] == "interrupt";
                if request["cancel_queued"] == true {
                    arrivals.prompts.clear();
                }
                // Only the request for the cost has an answer that is read.
                let answer = json!({ "text": format!("Total cost: ${}", self.dollars) });
                let answer = json!({ "subtype": "success", "request_id": line["request_id"], "response": answer });
                self.print(&json!({ "type": "control_response", "response": answer }));
            }
        }
    }
}

impl FakeHost for HeadlessHost {
    fn look(&mut self, arrivals: &mut FakeInput) -> Result<()> {
        loop {
            match self.process.input.try_recv() {
                Ok((line, _)) => {
                    let corrupt = |error: serde_json::Error| Error::corrupt(error.to_string());
                    self.take_line(&serde_json::from_str(&line).map_err(corrupt)?, arrivals);
                }
                Err(reason) => {
                    arrivals.has_ended = reason == TryRecvError::Disconnected;
                    return Ok(());
                }
            }
        }
    }

    fn start_turn(&mut self, prompts: &[FakePrompt]) -> Result<()> {
        self.join_turn(prompts);
        self.print(&json!({
            "type": "system",
            "subtype": "init",
            "session_id": self.session,
            "claude_code_version": releases::IMITATED,
            "capabilities": ["msg_lifecycle_v1"],
        }));
        Ok(())
    }

    fn join_turn(&mut self, prompts: &[FakePrompt]) {
        let mut row = json!({ "type": "command_lifecycle", "state": "started" });
        for prompt in prompts {
            row["command_uuid"] = prompt.id.as_str().into();
            self.print(&row);
        }
    }

    fn note_row(&mut self, row: &Value, spend: Option<FakeSpend>) {
        if let Some(spend) = spend {
            self.tokens = spend.tokens().into_iter().fold(self.tokens, u64::saturating_add);
            self.dollars += spend.dollars.unwrap_or_default();
        }
        self.print(row);
    }

    fn note_rate_limit(&mut self, wait: Duration) {
        self.print(&json!({
            "type": "system",
            "subtype": "api_retry",
            "attempt": 1,
            "max_retries": 10,
            "retry_delay_ms": wait.as_secs_f64() * 1000.0,
            "error_status": 429,
            "error": "rate_limit",
        }));
    }

    fn ask_permission(&mut self, request: PermissionRequest) -> Result<()> {
        let PermissionRequest { tool_name, tool_use_id: id, input, safety_warning, .. } = request;
        let mut request = json!({ "subtype": "can_use_tool", "tool_name": tool_name, "tool_use_id": id, "input": input });
        if let Some(warning) = safety_warning {
            request["decision_reason"] = warning.into();
            request["decision_reason_type"] = "safetyCheck".into();
        }
        self.print(&json!({ "type": "control_request", "request_id": id, "request": request }));
        self.open_request = Some(id);
        Ok(())
    }

    fn end_turn(&mut self, ending: &FakeEnding) -> Result<()> {
        if let Some(id) = self.open_request.take() {
            self.print(&json!({ "type": "control_cancel_request", "request_id": id }));
        }
        let (subtype, text, is_error) = match ending {
            FakeEnding::Completed(text) => ("success", &**text, false),
            FakeEnding::Failed(error) => ("success", &**error, true),
            FakeEnding::Halted => ("success", "", false),
            FakeEnding::Interrupted => ("error_during_execution", "", true),
        };
        self.print(&json!({
            "type": "result",
            "subtype": subtype,
            "result": text,
            "is_error": is_error,
            "terminal_reason": matches!(ending, FakeEnding::Halted).then_some("hook_stopped"),
            "total_cost_usd": self.dollars,
            "modelUsage": { "all": { "inputTokens": self.tokens } },
        }));
        Ok(())
    }

    fn crash(&mut self, words: &str) {
        self.process.crash(words);
    }
}
