//! Which lines each turn of a client has taken, and how it counts as having ended.

use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;

use super::{Client, ClientEvent, gate::Clearance};
use crate::{
    format::{
        stream::result::{TurnEnding, TurnResult},
        transcript::item::TurnItem,
    },
    model::{ApiFailure, Denial, TurnOutcome},
};

#[derive(Clone)]
pub(crate) struct EndedTurn {
    pub(crate) outcome: TurnOutcome,
    pub(crate) error: Option<String>,
    /// The client's result: its last words, or an error.
    pub(crate) text: String,
    /// The model's latest text, however the turn has ended.
    pub(in crate::agent) last_words: String,
    pub(in crate::agent) value: Option<Value>,
    pub(in crate::agent) denials: Vec<Denial>,
    pub(in crate::agent) api_failure: Option<ApiFailure>,
    /// The agent's tokens and dollars at its end.
    pub(in crate::agent) spent: (u64, f64),
    /// Its caller gets its result, so nobody else needs to hear of it.
    pub(crate) is_job: bool,
    pub(crate) is_answered: bool,
    /// The client has held itself to the budget that it was started with.
    pub(crate) is_over_budget: bool,
    /// The lines that started it and reached no model: they were commands, or a hook has blocked them.
    pub(crate) unanswered_lines: Vec<String>,
}

#[derive(Default)]
pub(super) struct TurnNotes {
    /// Its model's latest text, which a result may never bring.
    pub(super) last_words: String,
    pub(super) has_delegated: bool,
    /// Why Hive has interrupted it, if nobody asked for that.
    pub(super) failure: Option<String>,
    /// How it counts as ending and why, even if the client calls it a success.
    pub(super) verdict: Option<(TurnOutcome, String)>,
    pub(super) clearance: Clearance,
    pub(super) api_failure: Option<ApiFailure>,
}

impl Client {
    pub(super) fn start_turn(&mut self, session: Option<String>, now: Timestamp) {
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

    pub(super) fn take_line(&mut self, uuid: String, is_mid_turn: bool) {
        if let Some(at) = self.queued.iter().position(|it| *it == uuid) {
            self.queued.remove(at);
            self.events.push(ClientEvent::Taken { uuid, is_mid_turn });
        }
    }

    pub(super) fn take_openers(&mut self) {
        for uuid in std::mem::take(&mut self.openers) {
            self.take_line(uuid, false);
        }
    }

    /// Interrupts the turn, which then counts as failed.
    pub(in crate::agent) fn fail_turn(&mut self, reason: String) {
        if self.is_in_turn() && !self.turns().is_interrupted() {
            self.turn.failure = Some(reason);
        }
        self.interrupt();
    }

    pub(super) fn end_turn(&mut self, result: TurnResult, now: Timestamp) {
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
            api_failure: notes.api_failure.filter(|_| outcome == TurnOutcome::Failed),
            spent: self.spend.so_far(),
            is_job: false,
            is_answered: end.is_answered,
            is_over_budget,
            unanswered_lines,
        })));
    }
}
