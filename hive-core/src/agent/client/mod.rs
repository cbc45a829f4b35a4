//! Following a running client: which lines it has taken, its turns, its subagents and its spend.
//!
//! It also serves its `calls` of this program's tools, asks the `gate`, and makes a job's `entries`.

mod calls;
mod entries;
mod gate;
mod start;

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde_json::Value;

pub(super) use self::entries::StreamEntry;
use self::{
    calls::OpenCalls,
    entries::StartedCalls,
    gate::{Clearance, Gate},
};
use super::{
    command::Invocation,
    connection::{ClientConnection, FunctionAnswer, Input},
    runner::Call,
    spend::SpendCounter,
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        releases,
        stream::{
            control::ControlAnswer,
            health::{MissingPart, RetryNotice},
            input::{Author, Control, job_line, refusal_line, turn_line},
            output::ClientOutput,
            result::{TurnEnding, TurnResult},
            schema::ResultSchema,
            server::ServerRequest,
        },
        transcript::{
            item::TurnItem,
            row::{Kind, Row},
        },
    },
    model::{Denial, EntryKind, ModelUsage, PermissionRequest, TurnOutcome},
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

/// The client tries a refused key for minutes. It renews a login or asks its key helper between the
/// tries, so the first refusals can still mend themselves.
const MOST_REFUSALS: u64 = 3;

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

#[derive(Clone)]
pub(crate) struct EndedTurn {
    pub(crate) outcome: TurnOutcome,
    pub(crate) error: Option<String>,
    /// The client's result: its last words, or an error.
    pub(crate) text: String,
    /// The model's latest text, however the turn has ended.
    pub(super) last_words: String,
    pub(super) value: Option<Value>,
    pub(super) denials: Vec<Denial>,
    /// The agent's tokens and dollars at its end.
    pub(super) spent: (u64, f64),
    /// Its caller gets its result, so nobody else needs to hear of it.
    pub(crate) is_job: bool,
    pub(crate) is_answered: bool,
    /// The client has held itself to the budget that it was started with.
    pub(crate) is_over_budget: bool,
    /// The lines that started it and reached no model: they were commands, or a hook has blocked them.
    pub(crate) unanswered_lines: Vec<String>,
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
    tool_calls: OpenCalls<ServerRequest>,
    /// The ids of the requests that were made for a caller.
    awaited: HashSet<u64>,
    /// When its model or a tool was last heard from, or it last had cause to be silent.
    heard_at: Instant,
    spend_checked_at: Instant,
    has_new_rows: bool,
    needs_mail_tool: bool,
}

#[derive(Default)]
struct TurnNotes {
    /// Its model's latest text, which a result may never bring.
    last_words: String,
    has_delegated: bool,
    /// Why Hive has interrupted it, if nobody asked for that.
    failure: Option<String>,
    /// How it counts as ending and why, even if the client calls it a success.
    verdict: Option<(TurnOutcome, String)>,
    clearance: Clearance,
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

    fn take_output(&mut self, output: ClientOutput, now: Timestamp) {
        match output {
            ClientOutput::TurnStarted { session, mode, version, names_lines, missing, tools } => {
                self.report_missing(missing);
                tools.inspect(|offered| self.report_missing_tools(offered));
                (self.version, self.is_old_stream) = (version, !names_lines);
                self.events.extend(mode.map(ClientEvent::ModeChanged));
                self.start_turn(session, now);
            }
            ClientOutput::ModeChanged(mode) => self.events.push(ClientEvent::ModeChanged(mode)),
            ClientOutput::Taken(uuid) if !self.is_in_turn() => {
                self.openers.extend(self.queued.iter().find(|it| **it == uuid).cloned());
            }
            ClientOutput::Taken(_) if self.is_stopping => {}
            ClientOutput::Taken(uuid) => self.take_line(uuid, self.turns().is_answered()),
            ClientOutput::TakenWithoutImage(uuid, words) => {
                self.take_output(ClientOutput::Taken(uuid), now);
                let reason = format!("the client could not read an image: {words}");
                self.turn.verdict = Some((TurnOutcome::Failed, reason));
                self.interrupt();
            }
            ClientOutput::TextDeltas(pieces) => {
                self.heard_at = Instant::now();
                if self.streamed_calls.is_some() {
                    self.events.push(ClientEvent::Text(pieces, now));
                }
            }
            ClientOutput::Writing => self.heard_at = Instant::now(),
            ClientOutput::Row(line) => {
                if let Some(row) = Row::parse(&line) {
                    self.take_row(&row, now);
                }
            }
            ClientOutput::Retrying(notice) => {
                if notice.is_for_credentials() && notice.attempt >= MOST_REFUSALS {
                    let reason =
                        "The API has refused its key or its login (401). Check them, and its `env`";
                    self.fail_turn(reason.into());
                }
                self.events.push(ClientEvent::Retrying(notice, now));
            }
            ClientOutput::RateLimit(until) => self.events.push(ClientEvent::RateLimit(until)),
            ClientOutput::TaskStarted { id, is_agent } => {
                if is_agent && self.is_old_stream {
                    // See "late subagent" in `releases`.
                    if self.turns().is_interrupted() {
                        self.connection.request(Control::StopTask(&id));
                    }
                    self.subagents.push(id.clone());
                }
                self.tasks.push(id);
            }
            ClientOutput::TaskEnded(id) => {
                if self.subagents.contains(&id) {
                    self.untold_since = Some(Instant::now());
                }
                self.tasks.retain(|it| *it != id);
                // See "held result" in `releases`: there a subagent counts until the result comes.
                if !releases::holds_results(&self.version) {
                    self.subagents.retain(|it| *it != id);
                }
            }
            ClientOutput::Tasks { subagents, all } => {
                if self.subagents.iter().any(|id| !subagents.contains(id)) {
                    self.untold_since = Some(Instant::now());
                }
                (self.subagents, self.tasks) = (subagents, all);
            }
            ClientOutput::TurnEnded(result) => {
                self.count_last_response();
                self.spend.end_turn(&result);
                // The oldest releases tell of a subagent's end only after the result that it has held.
                if releases::holds_results(&self.version)
                    && self.subagents.drain(..).any(|id| self.tasks.contains(&id))
                {
                    self.untold_since = Some(Instant::now());
                }
                self.end_turn(result, now);
            }
            ClientOutput::Permission { id, request, subagent } => {
                self.take_permission(id, request, subagent)
            }
            ClientOutput::Denied(denial) => self.events.push(ClientEvent::Denied(denial)),
            ClientOutput::Hook { id, input } => self.take_callback(id, input),
            ClientOutput::Server(request, message) => self.take_server_message(request, message),
            ClientOutput::Withdrawn(id) => {
                if !self.gate.as_mut().is_some_and(|gate| gate.withdraw(Some(&id))) {
                    self.events.push(ClientEvent::PermissionWithdrawn(id));
                }
            }
            ClientOutput::OtherRequest { id, kind } => {
                self.connection.refuse(refusal_line(&id, "Nobody is there to answer"));
                let reason =
                    format!("the client's {kind:?} request was refused, since it needs a person");
                self.report(Error::conflict(reason, "Run that work in a terminal"));
            }
            ClientOutput::Answer { id, answer } => self.take_answer(&id, answer),
        }
    }

    fn take_answer(&mut self, id: &str, answer: Result<ControlAnswer, String>) {
        let asked = self.connection.close_request(id).unwrap_or(id);
        let refusal = |words: &str| format!("the client refused {asked}: {words}");
        if let Some(id) = id.parse().ok().filter(|id| self.awaited.remove(id)) {
            let answer = answer.map_err(|words| match releases::is_unknown_request(&words) {
                true => Error::new(ErrorKind::Unsupported, refusal(&words), "Update the client"),
                false => Error::invalid(refusal(&words), "Check what was asked of it"),
            });
            return self.events.push(ClientEvent::Answer(id, answer));
        }
        match answer {
            Ok(answer) => {
                answer.dollars.inspect(|total| self.spend.note_cost(*total));
                self.report_missing(answer.missing);
            }
            // The subagent has ended already.
            Err(_) if asked == Control::StopTask("").subtype() => {}
            // The start of the next turn tells the same.
            Err(_) if asked == Control::McpStatus.subtype() => {}
            Err(words) => {
                self.report(Error::conflict(refusal(&words), "Check what was asked of it"))
            }
        }
    }

    fn take_row(&mut self, row: &Row<'_>, now: Timestamp) {
        self.conversation.take(row, 0, now);
        self.add_entries_of(row, now);
        self.check_gate_was_asked(row);
        self.count_responses();
        (self.has_new_rows, self.heard_at) = (true, Instant::now());
        if row.kind == Kind::User {
            self.tools_ended_at = row.time().or(Some(now));
            self.untold_since.take_if(|_| row.subagent_call.is_none());
        } else if row.subagent_call.is_some() {
            self.turn.has_delegated = true;
        } else if row.kind == Kind::StreamEvent || row.is_from_model() {
            if let Some(words) = row.text().and_then(|text| text.string()) {
                self.turn.last_words = words;
            }
            if self.is_in_turn() && !self.is_stopping {
                // See "unnamed opener" in `releases`. A job must not rest on a guess, so only its echo
                // counts, which comes before the first whole response.
                let job = self.job_line.as_ref().filter(|_| self.is_old_stream);
                let guess = self.openers.extract_if(.., |uuid| job == Some(uuid)).next();
                self.take_openers();
                self.openers.extend(guess.filter(|_| row.kind == Kind::StreamEvent));
            }
            self.events.push(ClientEvent::Responded);
        }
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

    fn start_turn(&mut self, session: Option<String>, now: Timestamp) {
        // See "held result" in `releases`.
        if self.is_old_stream && !self.subagents.is_empty() && self.turns().is_answered() {
            self.end_turn(TurnResult::of_words(self.turn.last_words.clone()), now);
        }
        // See "unnamed opener" in `releases`.
        if self.is_old_stream && !self.is_in_turn() {
            let next = self.queued.iter().find(|uuid| !self.openers.contains(uuid)).cloned();
            self.openers.extend(next);
        }
        self.conversation.take_turn_item(TurnItem::Started, now);
        (self.heard_at, self.untold_since) = (Instant::now(), None);
        let new_session = session.filter(|session| self.spend.note_session(session));
        self.events.push(ClientEvent::TurnStarted { new_session });
        if self.is_stopping {
            self.interrupt();
        }
    }

    fn take_line(&mut self, uuid: String, is_mid_turn: bool) {
        if let Some(at) = self.queued.iter().position(|it| *it == uuid) {
            self.queued.remove(at);
            self.events.push(ClientEvent::Taken { uuid, is_mid_turn });
        }
    }

    fn take_openers(&mut self) {
        for uuid in std::mem::take(&mut self.openers) {
            self.take_line(uuid, false);
        }
    }

    /// Interrupts the turn, which then counts as failed.
    pub(super) fn fail_turn(&mut self, reason: String) {
        if self.is_in_turn() && !self.turns().is_interrupted() {
            self.turn.failure = Some(reason);
        }
        self.interrupt();
    }

    fn end_turn(&mut self, result: TurnResult, now: Timestamp) {
        let TurnResult { ending, text, value, denials, .. } = result;
        let is_stopped = ending == TurnEnding::CutShort && self.is_stopping;
        if (self.turns().is_answered() || ending != TurnEnding::Completed) && !is_stopped {
            self.take_openers();
        }
        if self.is_stopping {
            self.conversation.facts.turns.note_interrupt();
        }
        // A line that a stop has cut off stays queued, so that its owner keeps it for the next run.
        let openers = std::mem::take(&mut self.openers);
        let unanswered_lines =
            self.queued.extract_if(.., |uuid| !is_stopped && openers.contains(uuid)).collect();
        let is_over_budget = ending == TurnEnding::OverBudget;
        let notes = std::mem::take(&mut self.turn);
        self.untold_since = self.untold_since.map(|_| Instant::now());
        let verdict = TurnItem::Verdict(ending, text.clone());
        let Some(end) = self.conversation.take_turn_item(verdict, now) else { return };
        let is_gated = self.gate.is_some() && end.is_answered;
        let objection = notes.clearance.objection().filter(|_| is_gated);
        let is_withheld = matches!(notes.clearance, Clearance::Withheld(_));
        let (outcome, error) = match (end.position.outcome, notes.verdict, notes.failure) {
            (_, Some((outcome, reason)), _) => (outcome, Some(reason)),
            (TurnOutcome::Interrupted, _, Some(reason)) if !self.is_stopping => {
                (TurnOutcome::Failed, Some(reason))
            }
            (TurnOutcome::Completed, ..) if objection.is_some() => (TurnOutcome::Halted, objection),
            (TurnOutcome::Halted, ..) if is_withheld => (TurnOutcome::Halted, objection),
            (outcome, ..) => (outcome, end.error),
        };
        self.events.push(ClientEvent::TurnEnded(Box::new(EndedTurn {
            outcome,
            error,
            text,
            last_words: notes.last_words,
            value,
            denials,
            spent: self.spend.so_far(),
            is_job: false,
            is_answered: end.is_answered,
            is_over_budget,
            unanswered_lines,
        })));
    }

    fn report_missing(&mut self, parts: Vec<MissingPart>) {
        for part in parts {
            let (reason, remedy) = match part {
                MissingPart::Server { name, status } => (
                    format!("it goes without the MCP server {name:?}, whose status is {status}"),
                    "Check the server's command, address and login",
                ),
                MissingPart::Plugin { name, cause } => (
                    format!("the plugin {name:?} did not load in full: {cause:.300}"),
                    "Check the plugin",
                ),
                MissingPart::MailTool if self.needs_mail_tool => (
                    "the client has started reduced, without SendMessage".to_owned(),
                    "Check its variables and the user's settings",
                ),
                MissingPart::MailTool => continue,
            };
            self.report(Error::conflict(reason, remedy));
        }
    }

    fn report(&mut self, error: Error) {
        self.events.push(ClientEvent::Problem(error));
    }
}
