//! The handle through which a test scripts one agent.

use std::{fmt, path::Path, sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::{
    script::{FakeAction, FakeScript},
    session::SessionHost,
    terminal::TerminalHost,
};
use crate::{
    error::Result,
    format::transcript::send,
    hive::Hive,
    model::{Budget, FakeCallOptions, FakeSpend, LiveSession, Problem},
    store::{Store, real_path, timed_out},
};

/// An agent that takes mail as the current client does, and follows a script in place of a model.
///
/// Each of [`say`](Self::say), [`send`](Self::send), [`call_tool`](Self::call_tool) and their kin adds
/// one response to the script, and returns at once. A message starts a turn, which plays responses
/// until one ends it. With none left, the agent stays at work until it is given more.
///
/// It runs once it is spawned, has [joined](Self::join) a team or has
/// [started a session](Self::start_session).
///
/// ```
/// use hive_core::{Hive, ScratchRoot};
/// use std::time::Duration;
///
/// let scratch = ScratchRoot::new()?;
/// let lead = Hive::open(&scratch)?.create_team("ops")?.as_lead()?;
/// let bob = scratch.fake_agent("bob")?;
/// bob.reply("It is").say("I have answered").join("ops")?;
///
/// assert_eq!(lead.ask("bob", "Is it safe?", Duration::from_secs(60))?.text, "It is");
/// assert_eq!(bob.heard(), ["Is it safe?"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct FakeAgent {
    store: Store,
    hive: Hive,
    script: Arc<FakeScript>,
}

impl FakeAgent {
    pub(super) fn new(store: &Store, hive: &Hive, script: Arc<FakeScript>) -> Self {
        Self { store: store.clone(), hive: hive.clone(), script }
    }

    wait_controls!(store);

    /// Its name, as a member or a session.
    pub fn name(&self) -> &str {
        &self.script.name
    }

    /// Ends its turn with that text.
    pub fn say(&self, text: &str) -> &Self {
        self.then(FakeAction::Say(text.to_owned()))
    }

    /// Ends its turn with that value, for a job that has a schema. It does not check the value.
    pub fn deliver(&self, value: impl Into<Value>) -> &Self {
        self.then(FakeAction::Deliver(value.into()))
    }

    /// Has it end each turn with that text, whenever its script has run out.
    pub fn keep_saying(&self, text: &str) -> &Self {
        let action = FakeAction::Say(text.to_owned());
        self.script.update(|state| state.usual_response = Some((action, state.spend)));
        self
    }

    /// Thinks that, and goes on with its turn.
    pub fn think(&self, text: &str) -> &Self {
        self.then(FakeAction::Think(text.to_owned()))
    }

    /// Has its context compacted to that summary, and goes on with its turn.
    pub fn compact(&self, summary: &str) -> &Self {
        self.then(FakeAction::Compact(summary.to_owned()))
    }

    /// Gives its session that title, as its user can, and goes on with its turn.
    pub fn rename(&self, title: &str) -> &Self {
        self.then(FakeAction::Rename(title.to_owned()))
    }

    /// Takes back its last turn, so that its next prompt replaces that. Add it between two turns.
    pub fn rewind(&self) -> &Self {
        self.then(FakeAction::Rewind)
    }

    /// Sends a message to a member or, from a session, to an address or a listed name.
    pub fn send(&self, to: &str, text: &str) -> &Self {
        let options = FakeCallOptions::new().input("to", to).input("message", text);
        self.call_tool_with(send::TOOL, options)
    }

    /// Sends a message to whoever wrote to it last.
    pub fn reply(&self, text: &str) -> &Self {
        self.then(FakeAction::Reply(text.into()))
    }

    /// Calls a tool. `SendMessage`, `TaskCreate`, `TaskUpdate` and the program's own `mcp__hive__NAME`
    /// take effect, and give results of their own. No other tool is run.
    pub fn call_tool(&self, tool: &str) -> &Self {
        self.call_tool_with(tool, FakeCallOptions::new())
    }

    /// [`call_tool`](Self::call_tool), with an input, a result or a request for permission.
    pub fn call_tool_with(&self, tool: &str, options: FakeCallOptions) -> &Self {
        self.then(FakeAction::Call(tool.to_owned(), options))
    }

    /// Calls `Write`, and really writes that file, with its folders. The path is relative to its own
    /// folder.
    pub fn write_file(&self, path: impl AsRef<Path>, text: &str) -> &Self {
        self.then(FakeAction::Write(path.as_ref().to_owned(), text.to_owned()))
    }

    /// Agrees to the last shutdown request that it has heard, and exits.
    pub fn approve_shutdown(&self) -> &Self {
        self.then(FakeAction::AnswerShutdown(json!({ "approve": true })))
    }

    /// Refuses the last shutdown request that it has heard. Its turn goes on.
    pub fn reject_shutdown(&self, reason: &str) -> &Self {
        self.then(FakeAction::AnswerShutdown(json!({ "approve": false, "reason": reason })))
    }

    /// Ends its turn as the API's refusal of a request does.
    pub fn fail(&self, error: &str) -> &Self {
        self.fail_with(error, 400)
    }

    /// [`fail`](Self::fail), with that HTTP status: 401 for a wrong key, or 429 for a rate limit that
    /// has outlasted the client's own tries.
    pub fn fail_with(&self, error: &str, status: u64) -> &Self {
        self.then(FakeAction::Fail(error.to_owned(), status))
    }

    /// Ends its turn as a hook does that says not to continue.
    pub fn halt(&self) -> &Self {
        self.then(FakeAction::Halt)
    }

    /// Has the API turn it away for that long. A spawned agent's status shows the wait.
    pub fn hit_rate_limit(&self, wait: Duration) -> &Self {
        self.then(FakeAction::RateLimit(wait))
    }

    /// Has its client die in mid-turn, with that text on its standard error.
    pub fn crash(&self, error: &str) -> &Self {
        self.then(FakeAction::Crash(error.to_owned()))
    }

    /// Sets what each response spends that is added from now on.
    pub fn spend(&self, spend: FakeSpend) -> Result<&Self> {
        Budget::check_dollars(spend.dollars)?;
        self.script.update(|state| state.spend = spend);
        Ok(self)
    }

    /// Runs it as a teammate in a terminal, and adds it to that team unless it is a member.
    ///
    /// # Errors
    ///
    /// `not_found` if there is no such team, and `conflict` if it is running already.
    pub fn join(&self, team: &str) -> Result<()> {
        self.script.start(self.store.begin(), || TerminalHost::join(&self.hive, team, self.name()))
    }

    /// Runs it as a session in the current folder, which [peers](crate::Peer) can message.
    ///
    /// # Errors
    ///
    /// `conflict` if it is running already, and `unsupported` on Windows.
    pub fn start_session(&self) -> Result<LiveSession> {
        self.start_session_with(".")
    }

    /// [`start_session`](Self::start_session), in that folder.
    pub fn start_session_with(&self, cwd: impl AsRef<Path>) -> Result<LiveSession> {
        let (cwd, id) = (real_path::absolute(cwd.as_ref())?, uuid::Uuid::new_v4().to_string());
        let open = || SessionHost::open(&self.script.store, self.name(), &id, cwd);
        self.script.start(self.store.begin(), open)?;
        self.hive.live_session(&id)
    }

    /// Has its client exit, as if its user had quit. It can then be started again.
    pub fn quit(&self) -> Result<()> {
        self.script.stop(self.store.begin())
    }

    /// The text of each message, prompt and objection of a gate that it has been shown, oldest first.
    pub fn heard(&self) -> Vec<String> {
        self.script.update(|state| state.heard.clone())
    }

    /// Waits until it has been shown a message that contains `text`, and gives the first such one.
    ///
    /// # Errors
    ///
    /// `timeout`, with what it has heard instead.
    pub fn wait_until_heard(&self, text: &str, timeout: Duration) -> Result<String> {
        let find = |_| Ok(self.heard().into_iter().find(|heard| heard.contains(text)));
        self.store.begin_for(timeout).wait_for(find)?.ok_or_else(|| {
            let (name, heard) = (self.name(), self.heard());
            timed_out(format!("{name} has not heard {text:?}, but only {heard:?}")).with_remedy(
                "Check that it runs, that its script has ended its last turn, and its `problems`",
            )
        })
    }

    /// What it could not do as scripted, such as send to a name that nobody has.
    pub fn problems(&self) -> Vec<Problem> {
        self.script.update(|state| state.problems.clone())
    }

    fn then(&self, action: FakeAction) -> &Self {
        self.script.update(|state| state.responses.push_back((action, state.spend)));
        self
    }
}

impl fmt::Debug for FakeAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FakeAgent").field(&self.name()).finish()
    }
}
