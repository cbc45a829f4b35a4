//! One job, from its line to its result. Nothing of another turn becomes a part of it.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    agent::{
        client::{Client, EndedTurn, StreamEntry},
        job::QueuedJob,
        slot::MOST_PROBLEMS,
    },
    clock,
    error::{Error, ErrorKind, Result},
    json,
    model::{
        AgentExit, Denial, Dollars, EntryKind, ExitReason, Problem, RunResult, TimelineEntry,
        TurnOutcome,
    },
};

pub(super) struct RunningJob {
    pub(super) queued: QueuedJob,
    /// Why Hive is ending it early.
    pub(super) abort: Option<Error>,
    /// The `uuid` of its line.
    line: String,
    /// Whether the running turn is known to be its own.
    is_taken: bool,
    turn: Option<EndedTurn>,
    /// The last turn of an agent's only job, while a subagent's end can bring another.
    latest_turn: Option<EndedTurn>,
    /// The subagents that earlier turns have left running.
    others: Vec<String>,
    /// The agent's tokens and dollars before its turn.
    spent_before: (u64, f64),
    /// Those that its caller has not been given, and how many it has.
    entries: Vec<StreamEntry>,
    published: u64,
    denials: Vec<Denial>,
    problems: Vec<Problem>,
}

impl RunningJob {
    pub(super) fn new(queued: QueuedJob, line: String, client: &Client) -> Self {
        let mut job = Self {
            queued,
            abort: None,
            line,
            is_taken: false,
            turn: None,
            latest_turn: None,
            others: Vec::new(),
            spent_before: (0, 0.0),
            entries: Vec::new(),
            published: 0,
            denials: Vec::new(),
            problems: Vec::new(),
        };
        job.await_turn(client);
        let text = job.queued.prompt.clone();
        job.add_entry(StreamEntry::now(EntryKind::UserPrompt { text }));
        job.send_entries(client);
        job
    }

    pub(super) fn is_in_turn(&self) -> bool {
        self.is_taken && !self.has_ended()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.turn.is_some()
    }

    /// Says whether the line that the client has taken is its own.
    pub(super) fn take_line(&mut self, uuid: &str) -> bool {
        self.is_taken |= uuid == self.line;
        uuid == self.line
    }

    pub(super) fn add_entry(&mut self, entry: StreamEntry) {
        let is_own = entry.subagent.as_ref().is_none_or(|id| !self.others.contains(id));
        if self.queued.is_streamed && is_own && !self.has_ended() {
            self.entries.push(entry);
        }
    }

    pub(super) fn add_text(&mut self, pieces: Vec<String>, time: Timestamp) {
        for text in pieces {
            self.add_entry(StreamEntry {
                time,
                subagent: None,
                kind: EntryKind::TextDelta { text },
            });
        }
    }

    /// The gate, a row and the turn's result can each tell a part of one denial.
    pub(super) fn add_denial(&mut self, denial: Denial) {
        let is_same = |it: &&mut Denial| it.tool_use_id == denial.tool_use_id;
        match self.denials.iter_mut().rev().find(is_same) {
            Some(known) if known.input.is_empty() => known.input = denial.input,
            None if self.turn.is_none() => self.denials.push(denial),
            _ => {}
        }
    }

    pub(super) fn add_problem(&mut self, problem: &Problem) {
        if self.problems.len() < MOST_PROBLEMS && !self.problems.contains(problem) {
            self.problems.push(problem.clone());
            self.add_entry(StreamEntry::now(EntryKind::Problem { problem: problem.clone() }));
        }
    }

    /// Says whether the turn that has ended was its own.
    pub(super) fn end_turn(&mut self, turn: &EndedTurn, client: &Client) -> bool {
        if self.has_ended() {
            return false;
        }
        self.is_taken |= turn.unanswered_lines.contains(&self.line);
        if !self.is_taken {
            self.await_turn(client);
            return false;
        }
        for denial in &turn.denials {
            self.add_denial(denial.clone());
        }
        // Older releases tell of a rule's denial only now, and the result has the true order.
        let places =
            HashMap::<_, _>::from_iter(turn.denials.iter().map(|it| &it.tool_use_id).zip(0..));
        self.denials.sort_by_key(|it| places.get(&it.tool_use_id).map_or(usize::MAX, |at| *at));
        let earlier = self.latest_turn.take().and_then(|earlier| earlier.value);
        let turn = EndedTurn { value: turn.value.clone().or(earlier), ..turn.clone() };
        let is_good = turn.outcome == TurnOutcome::Completed && self.abort.is_none();
        match self.queued.is_only && is_good && client.awaits_subagents() {
            true => self.latest_turn = Some(turn),
            false => self.turn = Some(turn),
        }
        true
    }

    /// Gives its caller the entries so far, and ends a job whose subagents have brought no further turn.
    pub(super) fn attend(&mut self, client: &Client) {
        if self.is_taken && !self.entries.is_empty() {
            self.send_entries(client);
        }
        let is_over = !client.is_in_turn() && !client.awaits_subagents();
        if let Some(mut turn) = self.latest_turn.take_if(|_| is_over) {
            turn.spent = client.spend.so_far();
            if let Some((outcome, reason)) = client.late_verdict() {
                (turn.outcome, turn.error) = (outcome, Some(reason));
            } else if self.abort.is_some() {
                turn.outcome = TurnOutcome::Interrupted;
            }
            self.turn = Some(turn);
        }
    }

    fn send_entries(&mut self, client: &Client) {
        let entries = self.entries.drain(..).map(|StreamEntry { time, subagent, kind }| {
            self.published += 1;
            TimelineEntry {
                seq: self.published,
                timestamp: clock::to_millisecond(time),
                member: subagent.is_none().then(|| self.queued.agent.clone()),
                subagent,
                session_id: Some(client.spend.session().to_owned()),
                kind,
            }
        });
        self.queued.progress.add(&mut entries.collect());
    }

    /// Why the result may not be the model's last word on the job.
    pub(super) fn unfinished_work(&self, client: &Client) -> Option<Error> {
        let (reason, remedy) = if self.queued.is_only && !client.tasks.is_empty() {
            ("work in the background was ended with the job", "Use `spawn` to keep it running")
        } else if client.subagents.iter().any(|id| !self.others.contains(id)) {
            (
                "a subagent of the job still runs in the background",
                "Ask for its result in a later job",
            )
        } else {
            return None;
        };
        Some(Error::conflict(reason, remedy))
    }

    /// `exit` is how the agent has ended, if it has.
    pub(super) fn finish(mut self, client: &Client, exit: Option<&AgentExit>) {
        let schema = client.schema.as_ref();
        let delivered = self.turn.as_mut().and_then(|turn| turn.value.take());
        let value = schema.zip(delivered).and_then(|(schema, value)| schema.value_in(value));
        let failure = self.failure(schema.is_some() && value.is_none(), exit);
        let text = match (&value, &self.turn) {
            (Some(value), _) => json::compact(value),
            (_, Some(turn)) if turn.outcome == TurnOutcome::Completed && turn.is_answered => {
                turn.text.clone()
            }
            (_, Some(turn)) => turn.last_words.clone(),
            (_, None) if self.is_taken => client.last_words().to_owned(),
            (_, None) => String::new(),
        };
        let outcome = failure.as_ref().map_or(TurnOutcome::Completed, |(outcome, _)| *outcome);
        if self.queued.is_streamed {
            self.entries.retain(|_| self.is_taken);
            let error = failure.as_ref().map(|(_, error)| error.reason().to_owned());
            let text = if error.is_none() { text.clone() } else { String::new() };
            self.entries.push(StreamEntry::now(EntryKind::TurnEnded { outcome, text, error }));
            self.send_entries(client);
        }
        let (tokens, dollars) = self.turn.as_ref().map_or(client.spend.so_far(), |turn| turn.spent);
        let result = RunResult {
            text,
            value: value.unwrap_or(Value::Null),
            outcome,
            tokens: tokens.saturating_sub(self.spent_before.0),
            dollars: Dollars((dollars - self.spent_before.1).max(0.0)),
            denials: self.denials,
            session_id: client.spend.session().to_owned(),
            problems: self.problems,
            api_failure: self.turn.and_then(|turn| turn.api_failure),
        };
        let end: Result<RunResult> = match failure {
            Some((_, error)) => Err(error.after_start().carrying(result)),
            None => Ok(result),
        };
        self.queued.progress.finish(end);
    }

    /// Forgets what has come so far, which was another turn's.
    fn await_turn(&mut self, client: &Client) {
        self.spent_before = client.spend.so_far();
        self.entries.clear();
        self.denials.clear();
        self.others.clone_from(&client.subagents);
    }

    fn failure(&self, lacks_value: bool, exit: Option<&AgentExit>) -> Option<(TurnOutcome, Error)> {
        use TurnOutcome::{Completed, CutOff, Failed, Halted, Interrupted};

        let failed = |outcome, cause: &str, remedy: &'static str| {
            let reason = format!("the job has failed: {}", cause.trim().trim_end_matches('.'));
            Some((outcome, Error::new(ErrorKind::JobFailed, reason, remedy)))
        };
        let outcome = self.turn.as_ref().map_or(CutOff, |turn| turn.outcome);
        match (exit, &self.abort, &self.turn) {
            (Some(exit), ..) if exit.reason == ExitReason::Budget => {
                failed(Halted, &exit.message, "Raise that budget")
            }
            (_, Some(abort), _) if outcome != Completed => {
                Some((if outcome == CutOff { CutOff } else { Interrupted }, abort.clone()))
            }
            (Some(exit), ..) if matches!(outcome, CutOff | Interrupted) => {
                let outcome = if exit.reason == ExitReason::Crashed { CutOff } else { Interrupted };
                let cause = [&*exit.message, &*exit.stderr].join("\n");
                failed(outcome, &cause, "Resume its session, and ask again")
            }
            (_, _, Some(turn)) if outcome == Completed && !turn.is_answered => {
                failed(Halted, &format!("no model has seen it. {}", turn.text), "Check the hooks")
            }
            _ if outcome == Completed && lacks_value => {
                failed(Failed, "the model has given no value", "Ask for it more plainly")
            }
            _ if outcome == Completed => None,
            (.., turn) => {
                let cause = turn.as_ref().and_then(|turn| turn.error.as_deref());
                failed(outcome, cause.unwrap_or("it was interrupted"), "See the error's `result`")
            }
        }
    }
}
