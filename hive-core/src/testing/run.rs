//! The turns of a fake agent, from its start to its exit.

use std::{
    mem,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    host::{FakeEnding, FakeHost, FakeIdentity, FakeInput, FakePrompt, HostKind},
    program::FakeClearance,
    script::{FakeAction, FakeScript},
    tools::{self, FakeResult},
    transcript::{self, FakeTranscript},
};
use crate::{
    error::{Error, ErrorKind},
    format::{
        stream::schema::{DELIVERY_TOOL, delivery_of},
        transcript::send,
    },
    model::{FakeCallOptions, FakeSpend, LEAD, Payload, PermissionRequest, PermissionResponse},
};

/// The pause between two looks, and before each response. It lets a supervisor check its budgets.
const TICK: Duration = Duration::from_millis(10);

/// Why a turn or a run does not go on.
pub(super) enum Stop {
    Interrupt,
    Exit,
    Crash(String),
    Failure(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failure(error)
    }
}

pub(super) struct FakeRun {
    script: Arc<FakeScript>,
    pub(super) host: Box<dyn FakeHost>,
    pub(super) identity: FakeIdentity,
    pub(super) transcript: FakeTranscript,
    pub(super) arrivals: FakeInput,
    last_sender: Option<String>,
    shutdown_request: Option<String>,
    /// What the present call writes if it is allowed to run.
    file_to_write: Option<(PathBuf, String)>,
}

impl FakeRun {
    pub(super) fn new(
        script: Arc<FakeScript>,
        host: Box<dyn FakeHost>,
        identity: FakeIdentity,
    ) -> Self {
        let transcript = FakeTranscript::new(script.store.root(), &identity);
        let (arrivals, last_sender, shutdown_request, file_to_write) = Default::default();
        Self {
            script,
            host,
            identity,
            transcript,
            arrivals,
            last_sender,
            shutdown_request,
            file_to_write,
        }
    }

    pub(super) fn play(mut self) {
        let failure = loop {
            match self.take_turn() {
                // An idle client ignores an interrupt.
                Ok(()) | Err(Stop::Interrupt) => {}
                Err(Stop::Exit) => break self.host.exit(&self.arrivals.prompts).err(),
                Err(Stop::Crash(words)) => return self.host.crash(&words),
                Err(Stop::Failure(error)) => {
                    self.host.crash(&error.to_string());
                    break Some(error);
                }
            }
        };
        // A test can end its team at any time.
        if let Some(error) = failure.filter(|error| error.kind() != ErrorKind::NotFound) {
            self.script.report(error);
        }
    }

    fn take_turn(&mut self) -> Result<(), Stop> {
        self.wait(|run| (!run.arrivals.prompts.is_empty()).then_some(()))?;
        let count = if self.reads_mail_between_turns() { 1 } else { self.arrivals.prompts.len() };
        let prompts = Vec::from_iter(self.arrivals.prompts.drain(..count));
        self.host.start_turn(&prompts)?;
        // A resumed client first closes the turn that the session was left in.
        let session = self.identity.session.clone();
        if self.script.update(|state| state.mid_turn.replace(session)).is_some() {
            self.transcript.add(transcript::made_up_response("No response requested."))?;
        }
        while self.script.take_rewind() {
            if !self.transcript.rewind() {
                self.script.report(Error::invalid(
                    "it has no turn to take back",
                    "Have it answer one first",
                ));
            }
        }
        self.transcript.note_turn_start();
        self.show(prompts, false)?;
        let ending = match self.respond() {
            Err(Stop::Interrupt) => {
                self.transcript.add(transcript::interruption())?;
                FakeEnding::Interrupted
            }
            ending => ending?,
        };
        if self.identity.kind != HostKind::Headless {
            self.transcript.add(json!({ "type": "system", "subtype": "turn_duration" }))?;
        }
        self.script.update(|state| state.mid_turn.remove(&self.identity.session));
        Ok(self.host.end_turn(&ending)?)
    }

    /// Plays responses until one ends the turn.
    fn respond(&mut self) -> Result<FakeEnding, Stop> {
        let max_turns = self.host.headless().and_then(|host| host.rules.max_turns);
        let (mut calls, mut blocks) = (0, 0);
        loop {
            if Some(calls) == max_turns {
                self.transcript.add(transcript::out_of_turns())?;
                return Ok(FakeEnding::OutOfTurns);
            }
            let (action, spend) = self.wait(|run| run.script.next_response())?;
            let (tool, options) = match action {
                FakeAction::Say(text) => {
                    let row = self.transcript.respond(transcript::text(&text), spend)?;
                    self.host.note_row(&row, Some(spend));
                    match self.try_to_stop(text, &mut blocks)? {
                        Some(ending) => return Ok(ending),
                        None => continue,
                    }
                }
                FakeAction::Deliver(value) => {
                    let schema = self.host.headless().and_then(|host| host.rules.schema.as_deref());
                    let Some(input) = schema.map(|schema| delivery_of(value, schema)) else {
                        let reason = "it cannot deliver a value, since it was given no schema";
                        self.script.report(Error::invalid(reason, "Give the job a `schema`"));
                        return Ok(FakeEnding::Failed(reason.into()));
                    };
                    (DELIVERY_TOOL.into(), FakeCallOptions { input, ..FakeCallOptions::new() })
                }
                FakeAction::Think(text) => {
                    let block = json!({ "type": "thinking", "thinking": text });
                    self.host.note_row(&self.transcript.respond(block, spend)?, Some(spend));
                    continue;
                }
                FakeAction::Compact(summary) => {
                    self.transcript.compact(&summary)?;
                    continue;
                }
                FakeAction::Rename(title) => {
                    self.transcript.rename(&title)?;
                    continue;
                }
                FakeAction::Rewind => {
                    let remedy = "Add it between the end of one turn and the next prompt";
                    self.script.report(Error::invalid("it cannot rewind in mid-turn", remedy));
                    continue;
                }
                FakeAction::Fail(error, status) => {
                    let error = format!("API Error: {status} {error}");
                    self.host.note_row(&self.transcript.add(transcript::api_error(&error))?, None);
                    return Ok(FakeEnding::Failed(error));
                }
                FakeAction::Halt => {
                    self.transcript.add(transcript::halt())?;
                    return Ok(FakeEnding::Halted);
                }
                FakeAction::RateLimit(length) => {
                    let started = Instant::now();
                    self.host.note_rate_limit(length);
                    self.wait(|_| (started.elapsed() >= length).then_some(()))?;
                    continue;
                }
                FakeAction::Crash(words) => return Err(Stop::Crash(words)),
                FakeAction::Call(tool, options) => (tool, options),
                FakeAction::Write(path, text) => {
                    let path = self.identity.cwd.join(path);
                    let call = FakeCallOptions::new().input("file_path", path.to_string_lossy());
                    let call = call.input("content", text.as_str());
                    self.file_to_write = Some((path, text));
                    ("Write".into(), call)
                }
                FakeAction::Reply(text) => sending(self.last_sender.as_deref(), text.into()),
                FakeAction::AnswerShutdown(mut answer) => {
                    answer["type"] = "shutdown_response".into();
                    answer["request_id"] = self.shutdown_request.clone().into();
                    sending(Some(LEAD), answer)
                }
            };
            let ending = self.call(&tool, options, spend);
            self.file_to_write = None;
            if let Some(ending) = ending? {
                return Ok(ending);
            }
            (calls, blocks) = (calls + 1, 0);
            if !self.reads_mail_between_turns() {
                self.host.look(&mut self.arrivals)?;
                let prompts = mem::take(&mut self.arrivals.prompts);
                self.host.join_turn(&prompts);
                self.show(prompts, true)?;
            }
        }
    }

    /// Gives the turn's end if the call brings that.
    fn call(
        &mut self,
        tool: &str,
        mut call: FakeCallOptions,
        spend: FakeSpend,
    ) -> Result<Option<FakeEnding>, Stop> {
        let id = format!("toolu_{}", uuid::Uuid::new_v4().simple());
        let block = json!({ "type": "tool_use", "id": id, "name": tool, "input": call.input });
        self.host.note_row(&self.transcript.respond(block, spend)?, Some(spend));
        let (mut decision, mut is_halted) = (("accept", "config"), false);
        let result = match self.clear(&id, tool, &mut call)? {
            FakeClearance::Refused(words, ends_turn) => {
                (decision.0, is_halted) = ("reject", ends_turn);
                FakeResult::error(words)
            }
            FakeClearance::Passed(is_allowed) => {
                call.needs_permission &= !is_allowed;
                match self.permission(&id, tool, &call)? {
                    None => self.run_tool(tool, call)?,
                    Some(PermissionResponse { allowed: true, updated_input, .. }) => {
                        let input = updated_input.filter(|it| !it.is_empty()).unwrap_or(call.input);
                        decision.1 = "user_temporary";
                        self.run_tool(tool, FakeCallOptions { input, ..call })?
                    }
                    Some(refusal) => {
                        decision = ("reject", "user_reject");
                        if let Some(host) = self.host.headless() {
                            host.note_denial(&id, tool, &call.input);
                        }
                        FakeResult::error(refusal.error.unwrap_or_default())
                    }
                }
            }
        };
        let mut row = transcript::tool_result(&id, &result);
        row["permissionDecision"] = json!({ "decision": decision.0, "source": decision.1 });
        self.host.note_row(&self.transcript.add(row)?, None);
        // A teammate in a terminal has no record, so only this row shows that it has left.
        if result.ends_client && self.identity.kind == HostKind::Terminal {
            self.transcript.add(json!({ "type": "cost-state" }))?;
        }
        let (row, ending) = match self.host.headless().and_then(|host| host.value.as_ref()) {
            _ if result.ends_client => return Err(Stop::Exit),
            _ if is_halted => (transcript::halt(), FakeEnding::Halted),
            Some(value) => {
                (transcript::delivery(value), FakeEnding::Completed(json!(value).to_string()))
            }
            None => return Ok(None),
        };
        self.transcript.add(row)?;
        Ok(Some(ending))
    }

    fn run_tool(&mut self, tool: &str, call: FakeCallOptions) -> Result<FakeResult, Stop> {
        if let Some((path, text)) = self.file_to_write.take() {
            return Ok(tools::write_file(&path, &text)?);
        }
        let own = self.call_program(tool, &call.input)?;
        Ok(own.unwrap_or_else(|| tools::run(&self.script, &self.identity, tool, call)))
    }

    /// Asks for permission and waits for the answer, if the call needs that.
    fn permission(
        &mut self,
        id: &str,
        tool: &str,
        call: &FakeCallOptions,
    ) -> Result<Option<PermissionResponse>, Stop> {
        if !call.needs_permission && call.safety_warning.is_none() {
            return Ok(None);
        }
        self.arrivals.permission = None;
        let mut request = PermissionRequest::new(tool).tool_use_id(id).input(call.input.clone());
        request.safety_warning = call.safety_warning.clone();
        self.host.ask_permission(request)?;
        let answer = self.wait(|run| run.arrivals.permission.take());
        if let Err(Stop::Interrupt) = answer {
            self.transcript.add(transcript::withdrawal(id))?;
        }
        answer.map(Some)
    }

    pub(super) fn hear_feedback(&mut self, reason: &str) -> Result<(), Stop> {
        self.script.update(|state| state.heard.push(reason.to_owned()));
        Ok(self.transcript.add(transcript::feedback(reason)).map(drop)?)
    }

    fn show(&mut self, prompts: Vec<FakePrompt>, is_mid_turn: bool) -> Result<(), Stop> {
        for prompt in prompts {
            self.transcript.add(transcript::prompt(&prompt, is_mid_turn))?;
            let mut texts = Vec::new();
            for message in prompt.messages {
                if let Some(Payload::ShutdownRequest(request)) = Payload::parse(&message.text) {
                    self.shutdown_request = Some(request.request_id);
                }
                self.last_sender = Some(message.sender);
                texts.push(message.text);
            }
            if texts.is_empty() {
                texts.push(prompt.text);
            }
            self.script.update(|state| state.heard.extend(texts));
        }
        Ok(())
    }

    pub(super) fn wait<T>(
        &mut self,
        mut find: impl FnMut(&mut Self) -> Option<T>,
    ) -> Result<T, Stop> {
        loop {
            self.host.pause(TICK, &mut self.arrivals)?;
            self.host.look(&mut self.arrivals)?;
            if let Some(model) = self.arrivals.model.take() {
                self.transcript.model = model;
            }
            if self.arrivals.has_ended || self.script.update(|state| state.is_asked_to_exit) {
                return Err(Stop::Exit);
            }
            if mem::take(&mut self.arrivals.is_interrupted) {
                return Err(Stop::Interrupt);
            }
            if let Some(found) = find(self) {
                return Ok(found);
            }
        }
    }

    /// Any other client also shows its model what has arrived after each tool call.
    fn reads_mail_between_turns(&self) -> bool {
        self.identity.kind == HostKind::Terminal
    }
}

fn sending(to: Option<&str>, message: Value) -> (String, FakeCallOptions) {
    (send::TOOL.to_owned(), FakeCallOptions::new().input("to", to).input("message", message))
}
