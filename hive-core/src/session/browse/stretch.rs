//! Reading some lines of a transcript for an outline, on all cores if they are many.

use std::ops::Range;

use jiff::Timestamp;
use memchr::memmem;

use super::{
    Source,
    scan::{RowScan, any_line, copied_row},
};
use crate::{
    error::Result,
    format::{
        KeyMap, fingerprint, releases,
        transcript::{
            glance::{self, ProgressLinks},
            item::{self, Item, TurnItem},
            line,
            row::{Kind, Row, unquoted},
        },
    },
    json::Raw,
    model::{FileProblems, Problem},
    store::{Operation, parallel},
};

/// About how many bytes one thread reads at a time.
const PIECE_BYTES: u64 = 128 << 10;

#[derive(Default)]
pub(super) struct Stretch {
    /// In the file's order.
    pub(super) rows: Vec<OutlineRow>,
    pub(super) notes: Notes,
    pub(super) cut_off: Option<Problem>,
}

/// What some rows say about their conversation as a whole.
#[derive(Default)]
pub(super) struct Notes {
    /// The last note of the live branch.
    pub(super) leaf: Option<Leaf>,
    /// The subagent that each call's notes of progress name, by the fingerprint of the call's id.
    pub(super) subagents: KeyMap<u64, String>,
    /// For a copied subagent: its call has a result, and that says that it is done.
    pub(super) has_result: bool,
    pub(super) has_returned: bool,
    /// Its client has a record in the registry while it runs.
    pub(super) keeps_a_record: bool,
    pub(super) problems: FileProblems,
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
    pub(super) can_branch: bool,
    pub(super) is_compaction: bool,
    /// It has something that a reader is shown.
    pub(super) is_shown: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Parent {
    Row(u64),
    /// That row, if it was written shortly before. It may never have been.
    Recent(u64),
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

impl Stretch {
    /// The lines between those offsets, each of which starts a line or ends the file.
    pub(super) fn read(
        op: Operation<'_>,
        scan: &mut RowScan<'_>,
        source: &Source,
        bytes: Range<u64>,
    ) -> Result<Self> {
        // Each piece opens the file anew, so a long stretch has longer ones.
        let size = PIECE_BYTES.max((bytes.end - bytes.start) / 16);
        let (mut pieces, mut end) = (Vec::new(), bytes.end);
        while end > bytes.start {
            let start = match end - bytes.start < 2 * size {
                true => bytes.start,
                false => scan.file.line_start(end - size)?.max(bytes.start),
            };
            pieces.push(start..end);
            end = start;
        }
        let read = |piece: &Range<u64>| Self::read_piece(op, source, piece);
        let mut whole = Self::default();
        for piece in parallel::try_map(&pieces, pieces.len() > 1, read)?.into_iter().rev() {
            whole.rows.extend(piece.rows);
            whole.notes.add(piece.notes);
            whole.cut_off = piece.cut_off;
        }
        Ok(whole)
    }

    fn read_piece(op: Operation<'_>, source: &Source, bytes: &Range<u64>) -> Result<Self> {
        let Some(mut scan) = RowScan::open(op, &source.path)? else { return Ok(Self::default()) };
        scan.file.restrict(bytes.start, bytes.end);
        let copied = source.subagent.as_deref().filter(|_| source.is_copied);
        let finder = copied.map(memmem::Finder::new);
        let find =
            |lines: &[u8]| finder.as_ref().map_or_else(|| any_line(lines), |it| it.find(lines));
        let (mut rows, mut notes) = (Vec::new(), Notes::default());
        let mut take = |text: &[u8], offset| {
            if let Some(links) = glance::progress_links(text).filter(|_| copied.is_none()) {
                rows.push(notes.take_progress(&links, offset));
                return None;
            }
            line::for_each_row(text, offset, |row, offset| {
                rows.extend(match copied {
                    Some(id) => notes.take_copy(row, offset, id),
                    None if row.is_sidechain && source.subagent.is_none() => None,
                    None => notes.take(row, offset),
                });
            })
        };
        while scan.previous_lines(find, &mut take)?.is_some() {}
        rows.sort_by_key(|row| row.offset);
        Ok(Self { rows, notes: Notes { problems: scan.problems, ..notes }, cut_off: scan.cut_off })
    }
}

impl Notes {
    pub(super) fn add(&mut self, other: Self) {
        self.leaf = self.leaf.into_iter().chain(other.leaf).max_by_key(|leaf| leaf.offset);
        self.subagents.extend(other.subagents);
        self.has_result |= other.has_result;
        self.has_returned |= other.has_returned;
        self.keeps_a_record |= other.keeps_a_record;
        self.problems.append(other.problems);
    }

    fn take_progress(&mut self, links: &ProgressLinks<'_>, offset: u64) -> OutlineRow {
        if let Some(id) = links.subagent {
            self.subagents
                .entry(fingerprint(links.call))
                .or_insert_with(|| String::from_utf8_lossy(id).into());
        }
        let (id, parent) = (Some(fingerprint(links.id)), Parent::Row(fingerprint(links.parent)));
        OutlineRow { offset, id, parent, ..OutlineRow::default() }
    }

    fn take_copy(&mut self, note: &Row<'_>, offset: u64, subagent: &str) -> Option<OutlineRow> {
        if let Some(details) = note.tool_result.filter(|it| it.has("agentId", subagent)) {
            self.has_result = true;
            self.has_returned |= details.has("status", "completed");
        }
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
                Item::Compaction(compaction) => {
                    outlined.is_compaction = true;
                    if let Parent::Row(id) = parent
                        && compaction.is_automatic
                        && releases::loses_compaction_links(&row.version())
                    {
                        outlined.parent = Parent::Recent(id);
                    }
                }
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
        }
        outlined.can_branch = outlined.turn.as_ref().is_some_and(|turn| turn.can_branch(row));
        if outlined.can_branch && row.is_root {
            outlined.parent = Parent::None;
        }
        Some(outlined).filter(|it| it.id.is_some() || it.turn.is_some() || it.is_shown)
    }
}
