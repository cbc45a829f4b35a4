//! The last rows of one conversation without their texts: how they are linked, and what each does to
//! its turn. It reaches further back as it is asked to.

use std::sync::Arc;

use jiff::Timestamp;
use memchr::memmem;

use super::{
    Source,
    branch::Branch,
    scan::{Scan, any_line, copied_row},
};
use crate::{
    error::Result,
    format::{
        KeyMap, fingerprint, releases,
        transcript::{
            item::{self, Item, TurnItem},
            row::{Kind, Row, unquoted},
        },
    },
    json::Raw,
    model::{FileProblems, Problem},
    store::{Operation, backwards::Mark},
};

/// The client's note of the live branch counts if it is this near the end. It repeats that note far more
/// often, and the end of a file without one must not cost a search of it all.
pub(super) const FIRST_BYTES: u64 = 512 << 10;

#[derive(Default)]
pub(super) struct Outline {
    /// In the file's order.
    pub(super) rows: Vec<OutlineRow>,
    /// It has the rows between those offsets.
    pub(super) start: u64,
    pub(super) end: u64,
    /// The last note of the live branch.
    pub(super) leaf: Option<Leaf>,
    /// The subagent that each call's notes of progress name, by the fingerprint of the call's id.
    pub(super) subagents: KeyMap<u64, String>,
    /// For a copied subagent: its parent's transcript has its result.
    pub(super) has_returned: bool,
    pub(super) modified: Timestamp,
    /// Its client has a record in the registry while it runs.
    pub(super) keeps_a_record: bool,
    /// The live branch of these rows, and whether that was found for a running session.
    pub(super) live: Option<(bool, Arc<Branch>)>,
    mark: Option<Mark>,
    problems: FileProblems,
    cut_off: Option<Problem>,
}

/// Ids are fingerprints.
#[derive(Default)]
pub(super) struct OutlineRow {
    pub(super) offset: u64,
    pub(super) id: Option<u64>,
    pub(super) parent: Parent,
    pub(super) time: Option<Timestamp>,
    pub(super) turn: Option<TurnItem>,
    pub(super) calls: Vec<u64>,
    pub(super) results: Vec<u64>,
    /// It has words, mail or a notice of background work, and so starts a turn unless one is running.
    pub(super) can_start_turn: bool,
    pub(super) is_compaction: bool,
    /// It has something that a reader is shown.
    pub(super) is_shown: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Parent {
    Row(u64),
    /// It starts the conversation, or starts it again.
    None,
    /// It names none, and so follows the row before it.
    #[default]
    Unnamed,
}

#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub(super) offset: u64,
    pub(super) id: u64,
    pub(super) is_exact: bool,
}

impl Outline {
    /// The rows before that offset.
    pub(super) fn ending_at(end: u64) -> Self {
        Self { start: end, end, ..Self::default() }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.start == 0
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        self.problems.to_vec().into_iter().chain(self.cut_off.clone()).collect()
    }

    /// The row at that offset.
    pub(super) fn find(&self, offset: u64) -> Option<usize> {
        self.rows.binary_search_by_key(&offset, |row| row.offset).ok()
    }

    /// Takes in what has been added to the file, and starts again if it has been rewritten.
    pub(super) fn refresh(&mut self, op: Operation<'_>, source: &Source) -> Result<()> {
        let Some(mut scan) = Scan::open(op, &source.path)? else {
            *self = Self::default();
            return Ok(());
        };
        let (mark, length) = (scan.file.mark()?, scan.file.len());
        // Until all has gone well, it counts as unread.
        match self.mark.take() {
            Some(earlier) if scan.file.has(&earlier)? && length - earlier.offset <= FIRST_BYTES => {
                if earlier.offset < length {
                    self.rows
                        .truncate(self.rows.partition_point(|row| row.offset < earlier.offset));
                    scan.file.restrict(earlier.offset, length);
                    let (mut rows, _) = self.read(&mut scan, source, 0)?;
                    self.rows.append(&mut rows);
                    self.cut_off = scan.cut_off.take();
                }
            }
            _ => {
                *self = Self::ending_at(length);
                let start = length.saturating_sub(FIRST_BYTES).min(mark.offset.saturating_sub(1));
                (self.rows, self.start) = self.read(&mut scan, source, start)?;
                self.cut_off = scan.cut_off.take();
            }
        }
        (self.mark, self.end, self.modified) = (Some(mark), length, scan.modified());
        Ok(())
    }

    /// Reaches back at least twice as far as it did, and to that offset.
    pub(super) fn extend(&mut self, op: Operation<'_>, source: &Source, offset: u64) -> Result<()> {
        let Some(mut scan) = Scan::open(op, &source.path)? else {
            *self = Self::default();
            return Ok(());
        };
        scan.file.restrict(0, self.start);
        let start = self.start.saturating_sub((self.end - self.start).max(1)).min(offset);
        let (mut rows, start) = self.read(&mut scan, source, start)?;
        rows.append(&mut self.rows);
        (self.rows, self.start) = (rows, start);
        Ok(())
    }

    /// The rows that the scan has left, at least as far back as `start`, and the offset that they start at.
    fn read(
        &mut self,
        scan: &mut Scan<'_>,
        source: &Source,
        start: u64,
    ) -> Result<(Vec<OutlineRow>, u64)> {
        let copied = source.subagent.as_deref().filter(|_| source.is_copied);
        let finder = copied.map(memmem::Finder::new);
        let find =
            |lines: &[u8]| finder.as_ref().map_or_else(|| any_line(lines), |it| it.find(lines));
        (self.live, scan.problems) = (None, self.problems.clone());
        let mut blocks = Vec::new();
        let reached = loop {
            let mut rows = Vec::new();
            let take = |row: &Row<'_>, offset| {
                rows.extend(match copied {
                    Some(id) => self.take_copy(row, offset, id),
                    None if row.is_sidechain && source.subagent.is_none() => None,
                    None => self.take(row, offset),
                });
            };
            let reached = scan.previous(find, take)?.unwrap_or(0);
            blocks.push(rows);
            if reached <= start {
                break reached;
            }
        };
        self.problems = std::mem::take(&mut scan.problems);
        Ok((blocks.into_iter().rev().flatten().collect(), reached))
    }

    fn take_copy(&mut self, note: &Row<'_>, offset: u64, subagent: &str) -> Option<OutlineRow> {
        self.has_returned |= note
            .tool_result
            .is_some_and(|it| it.has("agentId", subagent) && it.has("status", "completed"));
        let (row, offset, _) = copied_row(note, offset).filter(|(.., id)| id == subagent)?;
        Some(OutlineRow { parent: Parent::Unnamed, ..self.take(&row, offset)? })
    }

    fn take(&mut self, row: &Row<'_>, offset: u64) -> Option<OutlineRow> {
        let id_of = |id: Raw<'_>| fingerprint(unquoted(id));
        let parent = row.follows().map_or(Parent::Unnamed, |id| Parent::Row(id_of(id)));
        let mut outlined =
            OutlineRow { offset, id: row.uuid.map(id_of), parent, ..OutlineRow::default() };
        if row.kind == Kind::Progress {
            if let Some(call) =
                row.progress_call().map(id_of).filter(|it| !self.subagents.contains_key(it))
                && let Some(id) = row.subagent_progress().and_then(|(id, _)| id.string())
            {
                self.subagents.insert(call, id);
            }
            return Some(outlined);
        }
        let (items, mut has_notice) = (item::all(row), false);
        for item in &items {
            match item {
                Item::Turn(turn) => outlined.turn = Some(turn.clone()),
                Item::Call(_, call) => outlined.calls.push(id_of(call.id)),
                Item::Result(_, result) => outlined.results.push(id_of(result.id)),
                Item::Compaction(_) => outlined.is_compaction = true,
                Item::Notice(_) => has_notice = true,
                Item::Text(..) | Item::Thinking(_) | Item::Image(_) | Item::Summary(_) => {
                    outlined.is_shown = true
                }
                // After a rewind it notes an id of zeros, which would be sought in the whole file.
                Item::Leaf(id, is_exact) if self.leaf.is_none_or(|leaf| leaf.offset < offset) => {
                    let id = if unquoted(*id).iter().all(|it| b"0-".contains(it)) {
                        0
                    } else {
                        id_of(*id)
                    };
                    self.leaf = Some(Leaf { offset, id, is_exact: *is_exact });
                }
                _ => outlined.can_start_turn |= item::prompt_of(item, &items).is_some(),
            }
        }
        let has_tools = !outlined.calls.is_empty() || !outlined.results.is_empty();
        outlined.is_shown |=
            has_tools || has_notice || outlined.can_start_turn || outlined.is_compaction;
        outlined.can_start_turn |= has_notice && outlined.turn == Some(TurnItem::Note);
        outlined.time = row.time();
        if outlined.turn == Some(TurnItem::Prompt) {
            self.keeps_a_record |= releases::keeps_a_record(&row.version()) && row.agent.is_none();
            if row.is_root {
                outlined.parent = Parent::None;
            }
        }
        Some(outlined).filter(|it| it.id.is_some() || it.turn.is_some() || it.is_shown)
    }
}
