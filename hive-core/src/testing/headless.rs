//! A fake agent that Hive has spawned. It speaks the client's stream to its program.

use std::{
    process::Command,
    sync::mpsc::TryRecvError,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    host::{FakeEnding, FakeHost, FakeIdentity, FakeInput, FakePrompt, HostKind},
    rules::FakeRules,
    transcript,
};
use crate::{
    agent::ClientStdout,
    error::{Error, Result},
    format::{
        hook::{PRE_TOOL_USE, STOP},
        releases,
        transcript::frame,
    },
    hive::Hive,
    json::Object,
    model::{FakeSpend, PermissionRequest, PermissionResponse},
    store::child::Placeholder,
};

/// The size of every fake model's context, in tokens.
const WINDOW: u64 = 200_000;

pub(super) struct HeadlessHost {
    pub(super) rules: FakeRules,
    pub(super) has_gate: bool,
    /// The tools whose calls its guard judges, between `|`.
    pub(super) guarded_tools: String,
    /// What the running turn has delivered.
    pub(super) value: Option<Object>,
    denials: Vec<Value>,
    process: Placeholder,
    stdout: ClientStdout,
    session: String,
    model: String,
    mode: String,
    tokens: u64,
    /// Those of its latest response.
    context_tokens: u64,
    dollars: f64,
    /// The id and the subtype of the request that it waits for.
    open_request: Option<(String, Value)>,
}

impl HeadlessHost {
    /// As the client does, it learns who it is from its command line.
    pub(super) fn new(
        hive: &Hive,
        name: &str,
        command: &Command,
        process: Placeholder,
        stdout: ClientStdout,
    ) -> Result<(Self, FakeIdentity)> {
        let flag = |name: &str| {
            let value = command.get_args().skip_while(|word| *word != name).nth(1);
            value.map(|value| value.to_string_lossy().into_owned())
        };
        let identity = FakeIdentity {
            name: name.to_owned(),
            session: flag("--session-id").or_else(|| flag("--resume")).unwrap_or_default(),
            cwd: command.get_current_dir().unwrap_or(hive.root()).to_owned(),
            model: flag("--model"),
            team: flag("--team-name").map(|team| hive.team(&team)).transpose()?,
            address: None,
            kind: HostKind::Headless,
        };
        if let Some(past) = flag("--resume") {
            let session = Error::unless_not_found(hive.session(&past))?;
            let session = session.ok_or(Error::conflict(releases::NO_CONVERSATION, ""))?;
            if past != identity.session
                && let Some(original) = session.transcripts()?.first()
            {
                transcript::fork(hive.root(), original, &identity)?;
            }
        }
        let host = Self {
            rules: FakeRules::of(command),
            has_gate: false,
            guarded_tools: String::new(),
            value: None,
            denials: Vec::new(),
            process,
            stdout,
            session: identity.session.clone(),
            model: identity.model.clone().unwrap_or(transcript::MODEL.into()),
            mode: flag("--permission-mode").unwrap_or_default(),
            tokens: 0,
            context_tokens: 0,
            dollars: 0.0,
            open_request: None,
        };
        Ok((host, identity))
    }

    pub(super) fn bypasses_permissions(&self) -> bool {
        self.mode == "bypassPermissions"
    }

    pub(super) fn note_denial(&mut self, id: &str, tool: &str, input: &Object) {
        self.denials.push(json!({ "tool_name": tool, "tool_use_id": id, "tool_input": input }));
    }

    /// Asks its program. The answer arrives with a later look.
    pub(super) fn request(&mut self, request: Value) {
        let id = uuid::Uuid::new_v4().to_string();
        self.print(&json!({ "type": "control_request", "request_id": id, "request": request }));
        self.open_request = Some((id, request["subtype"].clone()));
    }

    fn print(&mut self, row: &Value) {
        (self.stdout)(&row.to_string());
    }

    fn take_line(&mut self, line: &Value, arrivals: &mut FakeInput) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match line["type"].as_str() {
            Some("user") => {
                let id = text(&line["uuid"]);
                // Images come before the text.
                let blocks = line["message"]["content"].as_array();
                let text = blocks.and_then(|it| it.last()).map(|it| text(&it["text"]));
                let text = text.unwrap_or_default();
                let messages = frame::parse(&text);
                arrivals.prompts.push(FakePrompt { id, text, messages, origin: None });
            }
            Some("control_response") => {
                let id = text(&line["response"]["request_id"]);
                let answer = &line["response"]["response"];
                match self.open_request.take_if(|(open, _)| *open == id) {
                    Some((_, subtype)) if subtype == "can_use_tool" => {
                        let response = PermissionResponse::new(id, answer["behavior"] == "allow");
                        let updated_input = answer["updatedInput"].as_object().cloned();
                        let response = response.error(text(&answer["message"]));
                        arrivals.permission =
                            Some(PermissionResponse { updated_input, ..response });
                    }
                    Some(_) => arrivals.answer = Some(answer.clone()),
                    None => {}
                }
            }
            _ => {
                let answer = self.answer(&line["request"], arrivals);
                let answer = json!({ "subtype": "success", "request_id": line["request_id"], "response": answer });
                self.print(&json!({ "type": "control_response", "response": answer }));
            }
        }
    }

    fn answer(&mut self, request: &Value, arrivals: &mut FakeInput) -> Value {
        let text = |key: &str| request[key].as_str().unwrap_or_default().to_owned();
        match &*text("subtype") {
            "initialize" => {
                self.has_gate = request["hooks"][STOP].is_array();
                let hooks = request["hooks"][PRE_TOOL_USE].as_array().into_iter().flatten();
                self.guarded_tools = hooks.filter_map(|hook| hook["matcher"].as_str()).collect();
                let version = releases::IMITATED;
                return json!({ "claude_code_version": version, "hook_on_failure_supported": true });
            }
            "get_session_cost" => {
                return json!({ "text": format!("Total cost: ${}", self.dollars) });
            }
            "get_context_usage" => {
                let tokens = self.context_tokens;
                return json!({ "totalTokens": tokens, "maxTokens": WINDOW, "model": self.model });
            }
            "interrupt" => {
                arrivals.is_interrupted = true;
                if request["cancel_queued"] == true {
                    arrivals.prompts.clear();
                }
            }
            "set_model" => (self.model, arrivals.model) = (text("model"), Some(text("model"))),
            "set_permission_mode" => self.mode = text("mode"),
            _ => {}
        }
        json!({})
    }
}

impl FakeHost for HeadlessHost {
    fn look(&mut self, arrivals: &mut FakeInput) -> Result<()> {
        loop {
            match self.process.input.try_recv() {
                Ok((line, _)) => self.take_line(&parsed(&line)?, arrivals),
                Err(reason) => {
                    arrivals.has_ended = reason == TryRecvError::Disconnected;
                    return Ok(());
                }
            }
        }
    }

    /// As the client does, it answers requests meanwhile, and exits as soon as its input ends.
    fn pause(&mut self, length: Duration, arrivals: &mut FakeInput) -> Result<()> {
        let started = Instant::now();
        while let Some(left) = length.checked_sub(started.elapsed())
            && let Ok((line, _)) = self.process.input.recv_timeout(left)
        {
            self.take_line(&parsed(&line)?, arrivals);
        }
        Ok(())
    }

    fn headless(&mut self) -> Option<&mut HeadlessHost> {
        Some(self)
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
            self.context_tokens = spend.tokens().into_iter().fold(0, u64::saturating_add);
            self.tokens = self.tokens.saturating_add(self.context_tokens);
            self.dollars += spend.dollars.unwrap_or_default();
        }
        let text = row["message"]["content"][0]["text"].as_str().filter(|_| spend.is_some());
        for word in text.unwrap_or_default().split_inclusive(' ') {
            let delta = json!({ "type": "text_delta", "text": word });
            let event = json!({ "type": "content_block_delta", "delta": delta });
            self.print(&json!({ "type": "stream_event", "event": event }));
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
        self.request(request);
        Ok(())
    }

    fn end_turn(&mut self, ending: &FakeEnding) -> Result<()> {
        if let Some((id, _)) = self.open_request.take().filter(|(_, it)| it != "mcp_message") {
            self.print(&json!({ "type": "control_cancel_request", "request_id": id }));
        }
        let (subtype, text, is_error) = match ending {
            FakeEnding::Completed(text) => ("success", &**text, false),
            FakeEnding::Failed(error) => ("success", &**error, true),
            FakeEnding::Halted => ("success", "", false),
            FakeEnding::OutOfTurns => {
                ("error_max_turns", "Reached the maximum number of turns", true)
            }
            FakeEnding::Interrupted => ("error_during_execution", "", true),
        };
        let (value, denials) = (self.value.take(), std::mem::take(&mut self.denials));
        self.print(&json!({
            "type": "result",
            "structured_output": value,
            "permission_denials": denials,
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

fn parsed(line: &str) -> Result<Value> {
    serde_json::from_str(line).map_err(|error| Error::corrupt(error.to_string()))
}
