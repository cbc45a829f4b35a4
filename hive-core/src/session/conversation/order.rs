//! Putting one transcript's rows in their true order (see "late rows" in `releases`).

use std::collections::VecDeque;

use super::{
    records::StepKind,
    turns::{RowAt, SHORT_SILENCE},
};
use crate::{clock, format::transcript::item::TurnItem};

/// A row's parent is among this many rows before it, or else within as many after it.
const NEARBY_ROWS: usize = 64;

/// The part of a row for which order matters. Ids are fingerprints.
#[derive(Default)]
pub(super) struct OrderedRow {
    pub(super) id: Option<u64>,
    pub(super) parent: Option<u64>,
    /// It is of its session's own conversation, and says which row it follows, or that there is none.
    pub(super) is_linked: bool,
    pub(super) can_branch: bool,
    pub(super) at: RowAt,
    pub(super) turn: Option<TurnItem>,
    pub(super) steps: Vec<StepKind>,
}

#[derive(Default)]
pub(super) struct RowOrder {
    /// The rows whose turn it is.
    pub(super) ready: Vec<OrderedRow>,
    /// The ids of the last rows that were made ready.
    recent_ids: VecDeque<u64>,
    /// The rows that wait, each with the id of the row that it must follow.
    held: Vec<(u64, OrderedRow)>,
}

impl RowOrder {
    pub(super) fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub(super) fn add(&mut self, row: OrderedRow) {
        // An overloaded client was seen to write a parent half a second late.
        let has_waited = |(_, first): &(u64, OrderedRow)| {
            clock::between(first.at.time, row.at.time) > SHORT_SILENCE
        };
        if self.held.len() == NEARBY_ROWS || self.held.first().is_some_and(has_waited) {
            self.release();
        }
        if let Some(awaited) = self.awaited_by(&row) {
            return self.held.push((awaited, row));
        }
        self.pass(row);
        while let Some(at) = self.held.iter().position(|(id, _)| self.recent_ids.contains(id)) {
            let (_, row) = self.held.remove(at);
            self.pass(row);
        }
    }

    /// The steps of the row at that offset, if it still waits.
    pub(super) fn held_steps(&mut self, offset: u64) -> Option<&mut Vec<StepKind>> {
        self.held.iter_mut().find(|(_, row)| row.at.offset == offset).map(|(_, row)| &mut row.steps)
    }

    /// Stops waiting for any parent.
    pub(super) fn release(&mut self) {
        self.held.sort_by_key(|(_, row)| row.at.time);
        for (_, row) in std::mem::take(&mut self.held) {
            self.pass(row);
        }
    }

    fn awaited_by(&self, row: &OrderedRow) -> Option<u64> {
        if let Some(parent) = row.parent {
            let has_parent_here = match row.turn {
                Some(
                    TurnItem::Response(_) | TurnItem::ToolResult | TurnItem::Stopped(_, Some(_)),
                ) => true,
                // The parent of a file's first prompt can be in another file.
                Some(TurnItem::Prompt) => !self.recent_ids.is_empty(),
                _ => false,
            };
            let is_missing =
                has_parent_here && !self.recent_ids.iter().rev().any(|id| *id == parent);
            if is_missing || self.held.iter().any(|(_, held)| held.id == Some(parent)) {
                return Some(parent);
            }
        }
        // A row that is newer than those which wait must not overtake them.
        self.held.last().filter(|(_, last)| last.at.time < row.at.time)?;
        self.held.iter().rev().find_map(|(_, held)| held.id)
    }

    fn pass(&mut self, row: OrderedRow) {
        self.recent_ids.extend(row.id);
        if self.recent_ids.len() > NEARBY_ROWS {
            self.recent_ids.pop_front();
        }
        self.ready.push(row);
    }
}
