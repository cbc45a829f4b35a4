//! A transcript's rows from its end, with what is wrong with them.

use std::path::Path;

use jiff::Timestamp;

use crate::{
    clock,
    error::{Error, Result},
    format::transcript::{line, row::Row},
    model::{FileProblems, Problem},
    session::file::cut_off,
    store::{
        Operation,
        backwards::Backwards,
        tail::{UNFINISHED_LINE, too_long},
    },
};

pub(super) struct RowScan<'a> {
    pub(super) file: Backwards<'a>,
    /// Those of its whole lines.
    pub(super) problems: FileProblems,
    /// Set if it has long ended in a line that is no whole row. A later scan may find that line whole.
    pub(super) cut_off: Option<Problem>,
    path: &'a Path,
    longest_line: usize,
}

/// Picks every line.
pub(super) fn any_line(_: &[u8]) -> Option<usize> {
    Some(0)
}

impl<'a> RowScan<'a> {
    /// `None` if there is no such file.
    pub(super) fn open(op: Operation<'a>, path: &'a Path) -> Result<Option<Self>> {
        let (problems, longest_line) = (FileProblems::default(), op.limits().file_bytes);
        Ok(Backwards::open(op, path)?.map(|file| Self {
            file,
            problems,
            cut_off: None,
            path,
            longest_line,
        }))
    }

    pub(super) fn modified(&self) -> Timestamp {
        self.file.modified().try_into().map(clock::to_millisecond).unwrap_or_default()
    }

    /// Shows the rows of the block before the last one, in the file's order, and gives its offset. It
    /// parses only the lines in which `find` gives a place.
    pub(super) fn previous(
        &mut self,
        find: impl Fn(&[u8]) -> Option<usize>,
        mut show: impl FnMut(&Row<'_>, u64),
    ) -> Result<Option<u64>> {
        self.previous_lines(find, |text, offset| line::for_each_row(text, offset, &mut show))
    }

    /// The same, but it shows the lines. `show` gives an error for one that has lost part of a row.
    pub(super) fn previous_lines(
        &mut self,
        find: impl Fn(&[u8]) -> Option<usize>,
        mut show: impl FnMut(&[u8], u64) -> Option<Error>,
    ) -> Result<Option<u64>> {
        let modified = self.modified();
        let Self { file, problems, path, .. } = self;
        let found = file.previous()?;
        let (offset, block) = found.unwrap_or_default();
        let mut next = 0;
        while next < block.len()
            && let Some(place) = find(&block[next..]).map(|place| next + place)
        {
            let start =
                memchr::memrchr(b'\n', &block[next..place]).map_or(next, |at| next + at + 1);
            let end = memchr::memchr(b'\n', &block[place..]).map(|at| place + at);
            let (text, line_offset) =
                (&block[start..end.unwrap_or(block.len())], offset + start as u64);
            next = start + text.len() + 1;
            let lost = match text.len() > self.longest_line {
                true => Some(too_long(line_offset, text.len() as u64)),
                false => show(text, line_offset),
            };
            match (lost, end) {
                (None, _) => {}
                (Some(lost), Some(_)) => problems.add(None, || lost.at(path)),
                // Its writer may be at it still.
                (Some(_), None) if clock::between(modified, clock::now()) <= UNFINISHED_LINE => {}
                (Some(_), None) => self.cut_off = Some(cut_off(path)),
            }
        }
        let offset = found.map(|(offset, _)| offset);
        for error in file.skipped.drain(..) {
            problems.add(None, || error);
        }
        Ok(offset)
    }

    pub(super) fn all_problems(&self) -> Vec<Problem> {
        self.problems.to_vec().into_iter().chain(self.cut_off.clone()).collect()
    }
}

/// The row of which a note of progress has a copy, with the copy's offset and its subagent's id.
pub(super) fn copied_row<'a>(note: &Row<'a>, offset: u64) -> Option<(Row<'a>, u64, String)> {
    let (subagent, copy) = note.subagent_progress()?;
    let copy = copy?;
    Some((Row::parse(copy.bytes())?, offset + copy.span().start as u64, subagent.string()?))
}
