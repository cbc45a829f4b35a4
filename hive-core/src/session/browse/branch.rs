//! Dividing a branch's rows into turns.

use super::stretch::OutlineRow;
use crate::{
    format::{KeyMap, transcript::item::TurnItem},
    model::TurnOutcome,
    session::conversation::turns::{RowAt, TurnEnd, Turns},
};

/// Rows are given by their places in the outline.
#[derive(Default)]
pub(super) struct Branch {
    pub(super) turns: Vec<BranchTurn>,
    /// It has its conversation's start, so there are no earlier turns.
    pub(super) is_complete: bool,
    /// What has become of each row of the outline.
    pub(super) fates: Vec<Fate>,
    /// The state after the last row.
    pub(super) state: Turns,
    /// The turns that the next end is for. Two prompts in a row can have one answer.
    running: Vec<usize>,
    /// Its rows so far show whether a turn is running.
    knows_state: bool,
    /// What has become of each call's row, by the fingerprint of its id.
    calls: KeyMap<u64, Fate>,
}

pub(super) struct BranchTurn {
    pub(super) rows: Vec<usize>,
    /// How it ended, and with what error, unless it is still running.
    pub(super) end: (TurnOutcome, Option<String>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// It is in the turn with that number.
    InTurn(usize),
    /// It is on the branch, before the first of the turns.
    Earlier,
    Abandoned,
    /// No row of the outline links it to the branch.
    Unknown,
}

impl Branch {
    pub(super) fn new(rows: usize, is_complete: bool) -> Self {
        let fates = vec![Fate::Unknown; rows];
        Self { fates, is_complete, knows_state: is_complete, ..Self::default() }
    }

    pub(super) fn add(&mut self, at: usize, row: &OutlineRow, is_on_chain: bool) {
        use TurnItem::*;

        let place = RowAt { time: row.time.unwrap_or_default(), offset: row.offset };
        // What a second client has done beside a turn does not end it.
        let item =
            row.turn.as_ref().filter(|it| is_on_chain || !matches!(it, Abandoned | Command | Note));
        let earlier_end = item.and_then(|item| self.state.end_before(item, place));
        self.end_turns(earlier_end);

        let is_between_turns =
            self.knows_state && (!self.state.is_open() || self.state.is_ending());
        let is_first = self.is_complete
            && self.turns.is_empty()
            && (row.is_shown || matches!(item, Some(Stopped(_, Some(_)))));
        let starts_turn =
            item == Some(&Prompt) || (row.can_start_turn && is_between_turns) || is_first;
        if starts_turn {
            // A command has run its course as soon as it is recorded.
            let end = (TurnOutcome::Completed, None);
            self.turns.push(BranchTurn { rows: Vec::new(), end });
        }
        let latest = self.turns.len().checked_sub(1);
        let is_models = matches!(item, Some(Prompt | Response(_) | Stopped(_, Some(_))));
        self.knows_state |= is_models;
        if let Some(number) = latest.filter(|it| self.running.last() != Some(it))
            && (is_models || (starts_turn && matches!(item, Some(QueuedPrompt | Note))))
        {
            self.running.push(number);
        }

        // A result belongs with its call, even if another turn has started since.
        let of_call = row.results.iter().find_map(|id| self.calls.get(id).copied());
        let fate = of_call.unwrap_or(latest.map_or(Fate::Earlier, Fate::InTurn));
        self.calls.extend(row.calls.iter().map(|id| (*id, fate)));
        self.fates[at] = fate;
        if let Fate::InTurn(number) = fate {
            self.turns[number].rows.push(at);
        }

        let was_open = self.state.is_open();
        let end = item.and_then(|item| self.state.take(item.clone(), place));
        if end.is_none() && !was_open && !self.state.is_open() {
            // It is one more row of a turn that has ended.
            self.running.clear();
        }
        self.end_turns(end);
    }

    /// Whether no row has ended the turn with that number.
    pub(super) fn is_running(&self, number: usize) -> bool {
        self.running.contains(&number)
    }

    fn end_turns(&mut self, end: Option<TurnEnd>) {
        if end.is_some() || !self.state.is_open() {
            // The rules give no end to a prompt that a command has followed unanswered.
            let end =
                end.map_or((TurnOutcome::Interrupted, None), |it| (it.position.outcome, it.error));
            for number in self.running.drain(..) {
                self.turns[number].end = end.clone();
            }
        }
    }
}
