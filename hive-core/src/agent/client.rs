//! Following a running client: which lines it has taken, its turns, its subagents and its spend.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    connection::{ClientConnection, Input},
    spend::SpendCounter,
};
use crate::{
    clock,
    error::{Error, Result},
    format::{
        releases,
        stream::{
            health::{MissingPart, RetryNotice},
            input::{Author, Control, refusal_line, turn_line},
            output::ClientOutput,
            result::TurnEnding,
        },
        transcript::{
            item::TurnItem,
            row::{Kind, Row},
        },
    },
    model::{PermissionRequest, TurnOutcome},
    session::conversation::{Conversation, Detail, turns::Turns},
    store::Operation,
};

/// How long a client takes to give a turn's result after its last response, unless a hook runs.
const RESULT_DELAY: Duration = Duration::from_secs(1);

/// How often the spend of a busy client is looked up, beside after each of its rows.
const SPEND_INTERVAL: Duration = Duration::from_millis(500);

/// The client tries a refused key for minutes. It renews a login or asks its key helper between the
/// tries, so the first refusals can still mend themselves.
const MOST_REFUSALS: u64 = 3;

/// What a client's owner has to know or to do.
pub(crate) enum ClientEvent<C> {
    Call(C),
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
    TurnEnded(EndedTurn),
}

pub(crate) struct EndedTurn {
    pub(crate) outcome: TurnOutcome,
    pub(crate) error: Option<String>,
    /// Its last words.
    pub(crate) text: String,
    pub(crate) is_answered: bool,
    /// The client has held itself to the budget that it was started with.
    pub(crate) is_over_budget: bool,
    /// The lines that started it and reached no model: they were commands, or a hook has blocked them.
    pub(crate) unanswered_lines: Vec<String>,
}

pub(crate) struct Client<C> {
    pub(crate) connection: ClientConnection<C>,
    pub(crate) spend: SpendCounter,
    pub(crate) version: String,
    /// See "unnamed opener" and "held result" in `releases`.
    pub(crate) is_old_stream: bool,
    /// Its owner is ending it, so a line that it takes now will not be acted on.
    pub(crate) is_stopping: bool,
    /// When its last tool call ended.
    pub(crate) tools_ended_at: Option<Timestamp>,
    conversation: Conversation,
    events: Vec<ClientEvent<C>>,
    /// The lines that its model has not been given, in the order in which the client takes them.
    queued: Vec<String>,
    /// Those of them that start the running or the next turn. A hook can still block them.
    openers: Vec<String>,
    subagents: Vec<String>,
    turn: TurnNotes,
    /// `None` if it is due now.
    spend_checked_at: Option<Timestamp>,
    has_every_tool: bool,
}

#[derive(Default)]
struct TurnNotes {
    /// The words of its latest response, where a result may never bring them.
    last_words: String,
    has_delegated: bool,
    /// Why Hive has interrupted it, if nobody asked for that.
    failure: Option<&'static str>,
}

impl<C: Send + 'static> Client<C> {
    pub(super) fn new(
        connection: ClientConnection<C>,
        spend: SpendCounter,
        has_every_tool: bool,
    ) -> Self {
        Self {
            connection,
            spend,
            version: String::new(),
            is_old_stream: true,
            is_stopping: false,
            tools_ended_at: None,
            conversation: Conversation::new("", Detail::Stream),
            events: Vec::new(),
            queued: Vec::new(),
            openers: Vec::new(),
            subagents: Vec::new(),
            turn: TurnNotes::default(),
            spend_checked_at: Some(clock::now()),
            has_every_tool,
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
    pub(crate) fn refresh_spend(&mut self, op: Operation<'_>, now: Timestamp) -> Result<()> {
        let is_recent = |time| clock::apart(time, now) < SPEND_INTERVAL || !self.is_at_work();
        if self.spend_checked_at.is_some_and(is_recent) {
            return Ok(());
        }
        self.spend_checked_at = Some(now);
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

    /// What its next line of output, or the next call, leads to. `None` if none comes in that time.
    pub(crate) fn next_events(&mut self, patience: Duration) -> Option<Vec<ClientEvent<C>>> {
        match self.connection.next(patience)? {
            Input::Output(output, read_at) => self.take_output(output, read_at),
            Input::Unreadable(error) => self.events.push(ClientEvent::Problem(error)),
            Input::Call(call) => self.events.push(ClientEvent::Call(call)),
        }
        Some(std::mem::take(&mut self.events))
    }

    fn turns(&self) -> &Turns {
        &self.conversation.facts.turns
    }

    fn take_output(&mut self, output: ClientOutput, now: Timestamp) {
        match output {
            ClientOutput::TurnStarted { session, mode, version, names_lines, missing } => {
                self.report_missing(missing);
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
            ClientOutput::Row(line) => {
                if let Some(row) = Row::parse(&line) {
                    self.take_row(&row, now);
                }
            }
            ClientOutput::Retrying(notice) => {
                if notice.is_for_credentials() && notice.attempt >= MOST_REFUSALS {
                    self.fail_turn(
                        "The API has refused its key or its login (401). Check them, and its `env`",
                    );
                }
                self.events.push(ClientEvent::Retrying(notice, now));
            }
            ClientOutput::RateLimit(until) => self.events.push(ClientEvent::RateLimit(until)),
            ClientOutput::SubagentStarted(id) if self.is_old_stream => {
                // See "late subagent" in `releases`.
                if self.turns().is_interrupted() {
                    self.connection.request(Control::StopTask(&id));
                }
                self.subagents.push(id);
            }
            ClientOutput::SubagentStarted(_) => {}
            // See "held result" in `releases`: there a subagent counts until the result comes.
            ClientOutput::TaskEnded(_) if releases::holds_results(&self.version) => {}
            ClientOutput::TaskEnded(id) => self.subagents.retain(|it| *it != id),
            ClientOutput::Subagents(ids) => self.subagents = ids,
            ClientOutput::TurnEnded(result) => {
                self.count_last_response();
                self.spend.end_turn(&result);
                self.subagents.retain(|_| !releases::holds_results(&self.version));
                self.end_turn(result.ending, result.text, now);
            }
            ClientOutput::Permission { id, request } => {
                self.events.push(ClientEvent::Permission(id, request))
            }
            ClientOutput::Withdrawn(id) => self.events.push(ClientEvent::PermissionWithdrawn(id)),
            ClientOutput::OtherRequest { id, kind } => {
                self.connection.refuse(refusal_line(&id, "Nobody is there to answer"));
                let reason =
                    format!("the client's {kind:?} request was refused, since it needs a person");
                self.report(reason, "Run that work in a terminal");
            }
            ClientOutput::Answer { id, answer } => {
                match (self.connection.close_request(&id), answer) {
                    (_, Ok(answer)) => {
                        answer.dollars.inspect(|total| self.spend.note_cost(*total));
                        self.report_missing(answer.missing);
                    }
                    // The subagent has ended already.
                    (Some(asked), _) if asked == Control::StopTask("").subtype() => {}
                    // The start of the next turn tells the same.
                    (Some(asked), _) if asked == Control::McpStatus.subtype() => {}
                    (asked, Err(words)) => {
                        let reason =
                            format!("the client refused {}: {words}", asked.unwrap_or(&id));
                        self.report(reason, "Check what was asked of it");
                    }
                }
            }
        }
    }

    fn take_row(&mut self, row: &Row<'_>, now: Timestamp) {
        self.conversation.take(row, 0, now);
        self.count_responses();
        self.spend_checked_at = None;
        if row.kind == Kind::User {
            self.tools_ended_at = row.time().or(Some(now));
        } else if row.subagent_call.is_some() {
            self.turn.has_delegated = true;
        } else if row.kind == Kind::StreamEvent || row.is_from_model() {
            if self.is_old_stream && row.kind == Kind::Assistant {
                self.turn.last_words =
                    row.text().and_then(|text| text.string()).unwrap_or_default();
            }
            if self.is_in_turn() && !self.is_stopping {
                self.take_openers();
            }
            self.events.push(ClientEvent::Responded);
        }
    }

    fn count_responses(&mut self) {
        for response in std::mem::take(&mut self.conversation.records).responses {
            self.spend.add(&response);
        }
    }

    fn start_turn(&mut self, session: Option<String>, now: Timestamp) {
        // See "held result" in `releases`.
        if self.is_old_stream && !self.subagents.is_empty() && self.turns().is_answered() {
            let words = std::mem::take(&mut self.turn.last_words);
            self.end_turn(TurnEnding::Completed, words, now);
        }
        // See "unnamed opener" in `releases`.
        if self.is_old_stream && !self.is_in_turn() {
            let next = self.queued.iter().find(|uuid| !self.openers.contains(uuid)).cloned();
            self.openers.extend(next);
        }
        self.conversation.take_turn_item(TurnItem::Started, now);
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

    fn fail_turn(&mut self, reason: &'static str) {
        if self.is_in_turn() && !self.turns().is_interrupted() {
            self.turn.failure = Some(reason);
        }
        self.interrupt();
    }

    fn end_turn(&mut self, ending: TurnEnding, text: String, now: Timestamp) {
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
        let failure = std::mem::take(&mut self.turn).failure.filter(|_| !self.is_stopping);
        if let Some(end) =
            self.conversation.take_turn_item(TurnItem::Verdict(ending, text.clone()), now)
        {
            let (outcome, error) = match (end.position.outcome, failure) {
                (TurnOutcome::Interrupted, Some(reason)) => {
                    (TurnOutcome::Failed, Some(reason.to_owned()))
                }
                (outcome, _) => (outcome, end.error),
            };
            let turn = EndedTurn {
                outcome,
                error,
                text,
                is_answered: end.is_answered,
                is_over_budget,
                unanswered_lines,
            };
            self.events.push(ClientEvent::TurnEnded(turn));
        }
    }

    fn report_missing(&mut self, parts: Vec<MissingPart>) {
        for part in parts {
            match part {
                MissingPart::Server { name, status } => self.report(
                    format!("it goes without the MCP server {name:?}, whose status is {status}"),
                    "Check the server's command, address and login",
                ),
                MissingPart::Plugin { name, cause } => self.report(
                    format!("the plugin {name:?} did not load in full: {cause:.300}"),
                    "Check the plugin",
                ),
                MissingPart::MailTool if self.has_every_tool => self.report(
                    "the client has started reduced, without SendMessage".to_owned(),
                    "Check its variables and the user's settings",
                ),
                MissingPart::MailTool => {}
            }
        }
    }

    fn report(&mut self, reason: String, remedy: &'static str) {
        self.events.push(ClientEvent::Problem(Error::conflict(reason, remedy)));
    }
}
