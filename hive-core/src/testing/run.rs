//! The turns of a fake agent, from its start to its exit.

use std::{
    mem,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{
    host::{FakeEnding, FakeHost, FakeIdentity, FakeInput, FakePrompt, HostKind},
    script::{FakeAction, FakeScript},
    tools::{self, FakeResult},
    transcript::FakeTranscript,
};
use crate::{
    error::{Error, ErrorKind},
    format::transcript::send,
    model::{FakeCallOptions, FakeSpend, LEAD, Payload, PermissionRequest},
};

/// The pause between two looks, and before each response. It lets a supervisor check its budgets.
const TICK: Duration = Duration::from_millis(10);

/// Why a turn or a run does not go on.
enum Halt {
    Interrupt,
    Exit,
    Crash(String),
    Failure(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failure(error)
    }
}

pub(super) struct FakeRun {
    script: Arc<FakeScript>,
    host: Box<dyn FakeHost>,
    identity: FakeIdentity,
    transcript: FakeTranscript,
    arrivals: FakeInput,
    last_sender: Option<String>,
    shutdown_request: Option<String>,
}

impl FakeRun {
    pub(super) fn new(
        script: Arc<FakeScript>,
        host: Box<dyn FakeHost>,
        identity: FakeIdentity,
    ) -> Self {
        let transcript = FakeTranscript::new(script.store.root(), &identity);
        let (arrivals, last_sender, shutdown_request) = Default::default();
        Self { script, host, identity, transcript, arrivals, last_sender, shutdown_request }
    }

    pub(super) fn play(mut self) {
        let failure = loop {
            match self.take_turn() {
                // An idle client ignores an interrupt.
                Ok(()) | Err(Halt::Interrupt) => {}
                Err(Halt::Exit) => break self.host.exit(&self.arrivals.prompts).err(),
                Err(Halt::Crash(words)) => return self.host.crash(&words),
                Err(Halt::Failure(error)) => {
                    self.host.crash(&error.to_string());
                    break Some(error);
                }
            }
        };
        // A test can end its team at any time.
        let failure = failure.filter(|error| error.kind() != ErrorKind::NotFound);
        failure.into_iter().for_each(|error| self.script.report(error));
    }

    fn take_turn(&mut self) -> Result<(), Halt> {
        self.wait(|run| (!run.arrivals.prompts.is_empty()).then_some(()))?;
        let count = if self.reads_mail_between_turns() { 1 } else { self.arrivals.prompts.len() };
        let prompts = Vec::from_iter(self.arrivals.prompts.drain(..count));
        self.host.start_turn(&prompts)?;
        self.show(prompts, false)?;
        let ending = match self.respond() {
            Err(Halt::Interrupt) => {
                self.transcript.interrupt().map(|()| FakeEnding::Interrupted)?
            }
            ending => ending?,
        };
        self.transcript.end_turn()?;
        Ok(self.host.end_turn(&ending)?)
    }

    /// Plays responses until one ends the turn.
    fn respond(&mut self) -> Result<FakeEnding, Halt> {
        loop {
            let (action, spend) = self.wait(|run| run.script.next_response())?;
            let (tool, options) = match action {
                FakeAction::Say(text) => {
                    self.host.note_row(&self.transcript.say(&text, spend)?, Some(spend));
                    return Ok(FakeEnding::Completed(text));
                }
                FakeAction::Fail(error) => {
                    let error = format!("API Error: 400 {error}");
                    self.host.note_row(&self.transcript.fail(&error)?, None);
                    return Ok(FakeEnding::Failed(error));
                }
                FakeAction::Halt => {
                    return Ok(self.transcript.halt().map(|()| FakeEnding::Halted)?);
                }
                FakeAction::RateLimit(length) => {
                    let started = Instant::now();
                    self.host.note_rate_limit(length);
                    self.wait(|_| (started.elapsed() >= length).then_some(()))?;
                    continue;
                }
                FakeAction::Crash(words) => return Err(Halt::Crash(words)),
                FakeAction::Call(tool, options) => (tool, options),
                FakeAction::Reply(text) => sending(self.last_sender.as_deref(), text.into()),
                FakeAction::AnswerShutdown(mut answer) => {
                    answer["type"] = "shutdown_response".into();
                    answer["request_id"] = self.shutdown_request.clone().into();
                    sending(Some(LEAD), answer)
                }
            };
            self.call(&tool, options, spend)?;
            if !self.reads_mail_between_turns() {
                self.host.look(&mut self.arrivals)?;
                let prompts = mem::take(&mut self.arrivals.prompts);
                self.host.join_turn(&prompts);
                self.show(prompts, true)?;
            }
        }
    }

    fn call(
        &mut self,
        tool: &str,
        mut call: FakeCallOptions,
        spend: FakeSpend,
    ) -> Result<(), Halt> {
        let id = format!("toolu_{}", uuid::Uuid::new_v4().simple());
        self.host.note_row(&self.transcript.call(&id, tool, &call.input, spend)?, Some(spend));
        let mut answer = None;
        if call.needs_permission || call.safety_warning.is_some() {
            self.arrivals.permission = None;
            let request = PermissionRequest::new(tool).tool_use_id(&id).input(call.input.clone());
            let safety_warning = call.safety_warning.clone();
            self.host.ask_permission(PermissionRequest { safety_warning, ..request })?;
            answer = match self.wait(|run| run.arrivals.permission.take()) {
                Err(Halt::Interrupt) => {
                    self.transcript.withdraw(&id)?;
                    return Err(Halt::Interrupt);
                }
                answer => Some(answer?),
            };
        }
        let is_allowed = answer.as_ref().map(|answer| answer.allowed);
        let result = match answer {
            Some(answer) if !answer.allowed => FakeResult::error(answer.error.unwrap_or_default()),
            answer => {
                let input = answer.and_then(|it| it.updated_input).filter(|it| !it.is_empty());
                call.input = input.unwrap_or(call.input);
                tools::run(&self.script, &self.identity, tool, call)
            }
        };
        self.host.note_row(&self.transcript.result(&id, &result, is_allowed)?, None);
        if result.ends_client { Err(Halt::Exit) } else { Ok(()) }
    }

    fn show(&mut self, prompts: Vec<FakePrompt>, is_mid_turn: bool) -> Result<(), Halt> {
        for prompt in prompts {
            self.transcript.show(&prompt, is_mid_turn)?;
            let mut texts = Vec::new();
            for message in prompt.messages {
                if let Some(Payload::ShutdownRequest(request)) = Payload::parse(&message.text) {
                    self.shutdown_request = Some(request.request_id);
                }
                self.last_sender = Some(message.sender);
                texts.push(message.text);
            }
            texts.extend(texts.is_empty().then_some(prompt.text));
            self.script.update(|state| state.heard.extend(texts));
        }
        Ok(())
    }

    fn wait<T>(&mut self, mut find: impl FnMut(&mut Self) -> Option<T>) -> Result<T, Halt> {
        loop {
            thread::sleep(TICK);
            self.host.look(&mut self.arrivals)?;
            if self.arrivals.has_ended || self.script.update(|state| state.is_asked_to_exit) {
                return Err(Halt::Exit);
            }
            if mem::take(&mut self.arrivals.is_interrupted) {
                return Err(Halt::Interrupt);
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
