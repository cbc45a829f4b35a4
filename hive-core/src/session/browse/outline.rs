//! The last rows of one conversation without their texts: how they are linked, and what each does to
//! its turn. It reaches further back as it is asked to.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Source,
    branch::Branch,
    scan::RowScan,
    stretch::{Notes, OutlineRow, Stretch},
};
use crate::{
    error::Result,
    model::Problem,
    store::{Operation, backwards::Mark},
};

/// The client's note of the live branch counts if it is this near the end. It repeats that note far more
/// often, and the end of a file without one must not cost a search of it all.
pub(super) const FIRST_BYTES: u64 = 512 << 10;

/// The least that it reaches back by at a time.
const LEAST_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub(super) struct Outline {
    /// In the file's order.
    pub(super) rows: Vec<OutlineRow>,
    pub(super) notes: Notes,
    /// It has the rows between those offsets.
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) modified: Timestamp,
    /// The live branch of these rows, and whether that was found for a running session.
    pub(super) live: Option<(bool, Arc<Branch>)>,
    mark: Option<Mark>,
    cut_off: Option<Problem>,
}

impl Outline {
    /// No rows yet, of those before that offset.
    pub(super) fn ending_at(end: u64) -> Self {
        Self { start: end, end, ..Self::default() }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.start == 0
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        self.notes.problems.to_vec().into_iter().chain(self.cut_off.clone()).collect()
    }

    /// The row at that offset.
    pub(super) fn find(&self, offset: u64) -> Option<usize> {
        self.rows.binary_search_by_key(&offset, |row| row.offset).ok()
    }

    /// Takes in what has been added to the file. It starts again if that is much, or if the file has
    /// been rewritten.
    pub(super) fn refresh(&mut self, op: Operation<'_>, source: &Source) -> Result<()> {
        let Some(mut scan) = RowScan::open(op, &source.path)? else {
            *self = Self::default();
            return Ok(());
        };
        let (mark, length) = (scan.file.mark()?, scan.file.len());
        // Until all has gone well, it counts as unread.
        let start = match self.mark.take() {
            Some(it) if scan.file.has(&it)? && length - it.offset <= FIRST_BYTES => it.offset,
            _ => {
                *self = Self::ending_at(scan.file.line_start(length.saturating_sub(FIRST_BYTES))?);
                self.start
            }
        };
        if start < length || self.end != length {
            let Stretch { rows, notes, cut_off } =
                Stretch::read(op, &mut scan, source, start..length)?;
            // A last line without its newline has been read again.
            self.rows.truncate(self.rows.partition_point(|row| row.offset < start));
            self.rows.extend(rows);
            self.notes.add(notes);
            (self.cut_off, self.live) = (cut_off, None);
        }
        (self.mark, self.end, self.modified) = (Some(mark), length, scan.modified());
        Ok(())
    }

    /// Reaches back at least twice as far as it did, and to that offset.
    pub(super) fn extend(&mut self, op: Operation<'_>, source: &Source, offset: u64) -> Result<()> {
        let Some(mut scan) = RowScan::open(op, &source.path)? else {
            *self = Self::default();
            return Ok(());
        };
        let twice_as_far = self.start.saturating_sub((self.end - self.start).max(LEAST_BYTES));
        let start = scan.file.line_start(twice_as_far.min(offset))?;
        let Stretch { mut rows, notes, .. } =
            Stretch::read(op, &mut scan, source, start..self.start)?;
        rows.append(&mut self.rows);
        self.notes.add(notes);
        (self.rows, self.start, self.live) = (rows, start, None);
        Ok(())
    }
}
