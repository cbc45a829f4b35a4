//! What differs between the ways in which a client runs.

use std::{path::PathBuf, thread, time::Duration};

use serde_json::Value;

use super::headless::HeadlessHost;
use crate::{
    error::Result,
    format::transcript::frame::Frame,
    model::{FakeSpend, PermissionRequest, PermissionResponse},
    team::Team,
};

/// The name, session and team under which a fake agent runs.
pub(super) struct FakeIdentity {
    pub(super) name: String,
    pub(super) session: String,
    pub(super) cwd: PathBuf,
    pub(super) model: Option<String>,
    pub(super) team: Option<Team>,
    /// Where a session can be answered.
    pub(super) address: Option<String>,
    pub(super) kind: HostKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum HostKind {
    Headless,
    Terminal,
    Session,
}

/// What is to be shown to the model in one row.
pub(super) struct FakePrompt {
    pub(super) id: String,
    pub(super) text: String,
    /// The messages in the text. Each sender is spelled as a reply to it would be addressed.
    pub(super) messages: Vec<Frame>,
    /// The row's `origin`, for a message from another session.
    pub(super) origin: Option<Value>,
}

/// What has reached a run, and has not been dealt with.
#[derive(Default)]
pub(super) struct FakeInput {
    pub(super) prompts: Vec<FakePrompt>,
    pub(super) permission: Option<PermissionResponse>,
    /// The program's answer to any other request.
    pub(super) answer: Option<Value>,
    /// The model that it is to use from now on.
    pub(super) model: Option<String>,
    pub(super) is_interrupted: bool,
    /// Its input has closed, or its process was killed.
    pub(super) has_ended: bool,
}

pub(super) enum FakeEnding {
    Completed(String),
    Failed(String),
    Halted,
    OutOfTurns,
    Interrupted,
}

pub(super) trait FakeHost: Send {
    /// Adds what has arrived. It never waits.
    fn look(&mut self, arrivals: &mut FakeInput) -> Result<()>;

    /// Lets that much time pass.
    fn pause(&mut self, length: Duration, _arrivals: &mut FakeInput) -> Result<()> {
        thread::sleep(length);
        Ok(())
    }

    fn headless(&mut self) -> Option<&mut HeadlessHost> {
        None
    }

    fn start_turn(&mut self, prompts: &[FakePrompt]) -> Result<()>;

    /// Those prompts have joined the running turn.
    fn join_turn(&mut self, _prompts: &[FakePrompt]) {}

    /// The transcript has gained that row of a response, or of a tool's result.
    fn note_row(&mut self, _row: &Value, _spend: Option<FakeSpend>) {}

    /// The API has refused a request, which is tried again after that long.
    fn note_rate_limit(&mut self, _wait: Duration) {}

    fn ask_permission(&mut self, request: PermissionRequest) -> Result<()>;

    fn end_turn(&mut self, ending: &FakeEnding) -> Result<()>;

    /// Dies with those words, and cleans nothing up.
    fn crash(&mut self, _words: &str) {}

    /// Exits in good order, before those prompts were shown.
    fn exit(&mut self, _unseen: &[FakePrompt]) -> Result<()> {
        Ok(())
    }
}
