//! Following a running client: which lines it has taken, its turns, its subagents and its spend.
//!
//! It reads its `output` into `turns`, serves its `calls` of this program's tools, asks the `gate`, and
//! makes a job's `entries`.

mod calls;
mod entries;
mod gate;
mod output;
mod start;
mod turns;

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde_json::Value;

pub(super) use self::entries::StreamEntry;
pub(crate) use self::turns::EndedTurn;
use self::{calls::OpenCalls, entries::StartedCalls, gate::Gate, turns::TurnNotes};
use super::{
    command::Invocation,
    connection::{ClientConnection, FunctionAnswer, Input},
    runner::Call,
    spend::SpendCounter,
};
use crate::{
    clock,
    error::{Error, Result},
    format::{
        releases,
        stream::{
            control::ControlAnswer,
            health::RetryNotice,
            input::{Author, Control, job_line, turn_line},
            schema::ResultSchema,
            server::ServerRequest,
        },
    },
    model::{Denial, EntryKind, ModelUsage, PermissionRequest, ToolGuard, TurnOutcome},
    session::conversation::{Conversation, Detail, turns::Turns},
    store::Operation,
};

/// How long a client takes to give a turn's result after its last response, unless a hook runs.
const RESULT_DELAY: Duration = Duration::from_secs(1);

/// How often the spend of a busy client is looked up: at least, and at most while rows come and no
/// budget depends on it.
const SPEND_INTERVAL: Duration = Duration::from_millis(500);
const SHORTEST_SPEND_INTERVAL: Duration = Duration::from_millis(100);

/// How long a client takes at most to start a turn for a subagent that has ended.
const FOLLOW_UP_DELAY: Duration = Duration::from_secs(2);

/// What a client's owner has to know or to do.
pub(crate) enum ClientEvent {
    Call(Call),
    /// The answer to the request with that id, which was made for a caller.
    Answer(u64, Result<ControlAnswer>),
    Entry(Box<StreamEntry>),
    /// The next pieces of its text, while a job is streamed.
    Text(Vec<String>, Timestamp),
    Denied(Denial),
    Problem(Error),
    /// With the id of its session if that has changed, as with a clear.
    TurnStarted {
        new_session: Option<String>,
    },
    /// It has a schema, but its model has no tool with which to give a value.
    CannotDeliver,
    ModeChanged(String),
    /// Its model has been given the line with that `uuid`, maybe after it had begun to answer others.
    Taken {
        uuid: String,
        is_mid_turn: bool,
    },
    /// The API has answered.
    Responded,
    Retrying(RetryNotice, Timestamp),
    RateLimit(Option<Timestamp>),
    /// A tool call waits for an answer with that id.
    Permission(String, Box<PermissionRequest>),
    PermissionWithdrawn(String),
    TurnEnded(Box<EndedTurn>),
}

pub(crate) struct Client {
    pub(crate) connection: ClientConnection,
    pub(crate) spend: SpendCounter,
    pub(crate) version: String,
    /// See "unnamed opener" and "held result" in `releases`.
    pub(crate) is_old_stream: bool,
    /// Its owner is ending it, so a line that it takes now will not be acted on.
    pub(crate) is_stopping: bool,
    /// When its last tool call ended.
    pub(crate) tools_ended_at: Option<Timestamp>,
    /// The one that its process was started with.
    pub(super) schema: Option<ResultSchema>,
    conversation: Conversation,
    events: Vec<ClientEvent>,
    /// The lines that its model has not been given, in the order in which the client takes them.
    queued: Vec<String>,
    /// Those of them that start the running or the next turn. A hook can still block them.
    openers: Vec<String>,
    /// The `uuid` of the running job's line.
    job_line: Option<String>,
    /// `None` unless that job is streamed.
    streamed_calls: Option<StartedCalls>,
    pub(super) subagents: Vec<String>,
    /// When a subagent last ended, until its model has been told of that.
    untold_since: Option<Instant>,
    /// Its subagents and commands that have not ended.
    pub(super) tasks: Vec<String>,
    turn: TurnNotes,
    gate: Option<Gate>,
    guard: Option<Arc<dyn ToolGuard>>,
    tool_calls: OpenCalls<ServerRequest>,
    /// The ids of the requests that were made for a caller.
    awaited: HashSet<u64>,
    /// When its model or a tool was last heard from, or it last had cause to be silent.
    heard_at: Instant,
    spend_checked_at: Instant,
    has_new_rows: bool,
    needs_mail_tool: bool,
}

impl Client {
    fn new(connection: ClientConnection, spend: SpendCounter, invocation: &Invocation) -> Self {
        let gate = invocation.functions.gate.clone();
        Self {
            connection,
            spend,
            version: String::new(),
            is_old_stream: true,
            is_stopping: false,
            tools_ended_at: None,
            schema: None,
            conversation: Conversation::new("", Detail::Stream),
            events: Vec::new(),
            queued: Vec::new(),
            openers: Vec::new(),
            job_line: None,
            streamed_calls: None,
            subagents: Vec::new(),
            untold_since: None,
            tasks: Vec::new(),
            turn: TurnNotes::default(),
            gate: gate.map(|gate| Gate::new(gate, invocation.gate_timeout)),
            guard: invocation.functions.guard.clone(),
            tool_calls: OpenCalls::new(),
            awaited: HashSet::new(),
            heard_at: Instant::now(),
            spend_checked_at: Instant::now(),
            has_new_rows: false,
            needs_mail_tool: invocation.needs_mail_tool,
        }
    }

    pub(crate) fn is_in_turn(&self) -> bool {
        self.turns().is_open()
    }

    pub(crate) fn has_queued_lines(&self) -> bool {
        !self.queued.is_empty()
    }

    pub(crate) fn is_at_work(&self) -> bool {
        self.is_in_turn() || self.has_queued_lines() || !self.subagents.is_empty()
    }

    /// Whether a line that is written now gets a turn of its own, whose end the client will tell of.
    pub(super) fn is_free(&self) -> bool {
        let holds_results = releases::holds_results(&self.version) && !self.subagents.is_empty();
        !self.is_in_turn() && !self.has_queued_lines() && !holds_results
    }

    /// Whether a subagent runs, or has ended and will start a turn.
    pub(super) fn awaits_subagents(&self) -> bool {
        !self.subagents.is_empty()
            || self.untold_since.is_some_and(|it| it.elapsed() < FOLLOW_UP_DELAY)
    }

    /// What the gate has decided while no turn ran.
    pub(super) fn late_verdict(&self) -> Option<(TurnOutcome, String)> {
        self.turn.verdict.clone()
    }

    /// Whether nothing would be lost with its process.
    pub(super) fn can_restart(&self) -> bool {
        !self.is_at_work() && self.tasks.is_empty()
    }

    /// Whether it must get no further turns for now, since it or its owner is not keeping up.
    pub(crate) fn is_behind(&self) -> bool {
        self.connection.process.is_behind() || self.connection.backlog.is_full()
    }

    /// For how long it has owed a word. `is_waiting` says that it waits for its owner's answer.
    pub(super) fn silence(&mut self, is_waiting: bool) -> Duration {
        let is_served =
            !self.tool_calls.is_empty() || self.gate.as_ref().is_some_and(Gate::is_judging);
        if is_waiting
            || is_served
            || !(self.is_in_turn() || self.has_queued_lines() || self.job_line.is_some())
        {
            self.heard_at = Instant::now();
        }
        self.heard_at.elapsed()
    }

    pub(super) fn last_words(&self) -> &str {
        &self.turn.last_words
    }

    /// Whether its result is about to come, which an interrupt would lose.
    pub(crate) fn is_finishing(&self, now: Timestamp) -> bool {
        let is_recent = |time| clock::between(time, now) < RESULT_DELAY;
        self.turns().last_word().is_some_and(is_recent) && self.subagents.is_empty()
    }

    /// Whether an interrupt would have it start a turn with the lines that wait.
    pub(crate) fn would_go_on(&self) -> bool {
        let is_opener = |uuid| self.is_in_turn() && self.openers.contains(uuid);
        self.is_old_stream && !self.queued.iter().all(is_opener)
    }

    /// Writes a line for its model, and gives the `uuid` by which events name it.
    pub(crate) fn write_turn(&mut self, text: &str, author: Author) -> String {
        let uuid = uuid::Uuid::new_v4().to_string();
        self.connection.process.write(turn_line(text, author, Some(&uuid)));
        self.queued.push(uuid.clone());
        uuid
    }

    /// The same for a job. Until [`forget_job`](Self::forget_job), a streamed one gets entries.
    pub(super) fn write_job(
        &mut self,
        prompt: &str,
        images: Vec<Value>,
        is_streamed: bool,
    ) -> String {
        let uuid = uuid::Uuid::new_v4().to_string();
        self.connection.process.write(job_line(prompt, images, &uuid));
        self.queued.push(uuid.clone());
        (self.job_line, self.heard_at) = (Some(uuid.clone()), Instant::now());
        self.streamed_calls = is_streamed.then(StartedCalls::new);
        uuid
    }

    pub(super) fn forget_job(&mut self) {
        (self.job_line, self.streamed_calls) = (None, None);
    }

    /// Writes a request whose answer is an event, and gives its id.
    pub(super) fn ask_for_caller(&mut self, request: Control<'_>) -> u64 {
        let id = self.connection.request(request);
        self.awaited.insert(id);
        id
    }

    /// Ends its process, and the calls that this was waiting for.
    pub(super) fn end(&mut self) -> Result<()> {
        self.tool_calls.cancel_where(|_| true);
        self.gate.as_mut().map(|gate| gate.withdraw(None));
        self.connection.end()
    }

    /// The client ignores this before a turn has started, so call it again at each start.
    pub(crate) fn interrupt(&mut self) {
        self.conversation.facts.turns.note_interrupt();
        if self.is_in_turn() || !self.subagents.is_empty() {
            self.connection.request(if self.is_stopping {
                Control::InterruptAll
            } else {
                Control::Interrupt
            });
        }
        // See "held result" in `releases`.
        for id in self.subagents.iter().filter(|_| self.is_old_stream) {
            self.connection.request(Control::StopTask(id));
        }
    }

    /// Its output has no cost in mid-turn, and not the output tokens of its subagents.
    pub(super) fn refresh_spend(&mut self, op: Operation<'_>, has_budget: bool) -> Result<()> {
        let since = self.spend_checked_at.elapsed();
        let is_due = match self.has_new_rows {
            true => has_budget || since >= SHORTEST_SPEND_INTERVAL,
            false => since >= SPEND_INTERVAL && self.is_at_work(),
        };
        if !is_due {
            return Ok(());
        }
        (self.spend_checked_at, self.has_new_rows) = (Instant::now(), false);
        if self.spend.tells_cost && !self.connection.process.is_behind() {
            self.connection.request(Control::SessionCost);
        }
        if self.turn.has_delegated
            || !self.subagents.is_empty()
            || self.connection.backlog.is_full()
        {
            self.spend.count_transcripts(op)?;
        }
        Ok(())
    }

    /// Counts the response that was being written when its process ended.
    pub(crate) fn count_last_response(&mut self) {
        self.conversation.end_response();
        self.count_responses();
    }

    /// Adds what its next line of output, or the next call, leads to. False if none comes in that time.
    pub(super) fn next_events(
        &mut self,
        patience: Duration,
        events: &mut Vec<ClientEvent>,
    ) -> bool {
        if self.events.is_empty() {
            match self.connection.next(patience) {
                Some(Input::Output(output, read_at)) => self.take_output(output, read_at),
                Some(Input::Unreadable(error)) => self.report(error),
                Some(Input::Call(call)) => self.events.push(ClientEvent::Call(call)),
                Some(Input::Answer(FunctionAnswer::Tool(call, it))) => {
                    self.take_tool_result(call, it)
                }
                Some(Input::Answer(FunctionAnswer::Gate(call, it))) => self.take_verdict(call, it),
                None => return false,
            }
        }
        events.append(&mut self.events);
        true
    }

    fn turns(&self) -> &Turns {
        &self.conversation.facts.turns
    }

    fn count_responses(&mut self) {
        for response in std::mem::take(&mut self.conversation.records).responses {
            let (usage, total) = self.spend.add(&response);
            if usage != ModelUsage::default() {
                let (fast, us_only, input_above) = total.tier();
                let model = || response.model.to_string();
                self.add_entry(None, || EntryKind::Spend {
                    model: model(),
                    usage,
                    fast,
                    us_only,
                    input_above,
                });
            }
        }
    }

    fn report(&mut self, error: Error) {
        self.events.push(ClientEvent::Problem(error));
    }
}
