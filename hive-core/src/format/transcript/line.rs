//! Lines that are not one whole row. A client that is killed in mid-write leaves half a row, and
//! the next one appends to that line.

use super::row::Row;
use crate::{error::Error, json::Raw};

/// Shows the rows of a line, each with its offset. Gives an error if part of a row has been lost.
pub(crate) fn for_each_row<'a>(
    line: &'a [u8],
    offset: u64,
    mut show: impl FnMut(&Row<'a>, u64),
) -> Option<Error> {
    if let Some(row) = &Row::parse(line) {
        show(row, offset);
        return None;
    }
    let mut rest = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    let (mut rows, start) = (Vec::new(), line.trim_ascii_end().len().saturating_sub(rest.len()));
    while let Some((before, object)) = last_object(rest).and_then(|at| rest.split_at_checked(at)) {
        // The half row may end with an object of its own, which is no row.
        let is_row = |row: &Row<'_>| before.is_empty() || row.uuid.or(row.session).is_some();
        let Some(row) = Row::parse(object).filter(is_row) else { break };
        rows.push((row, offset + (start + before.len()) as u64));
        rest = before.trim_ascii_end();
    }
    for (row, offset) in rows.iter().rev() {
        show(row, *offset);
    }
    // With fewer quotes than one key and its text have, it holds nothing that a row could tell.
    let holds_something = memchr::memchr_iter(b'"', rest).nth(2).is_some();
    (holds_something || (!rows.is_empty() && !rest.is_empty())).then(|| {
        let reason =
            format!("the line at byte {offset} has {} bytes that are no whole row", rest.len());
        Error::corrupt(reason).with_remedy("Nothing can be done: its writer was cut off")
    })
}

/// The row that starts those bytes, which run to the end of its line.
pub(crate) fn first_row(bytes: &[u8]) -> Option<Row<'_>> {
    Row::parse(bytes).or_else(|| Row::parse(Raw::leading(bytes)?.bytes()))
}

/// Where the object that ends the text would start.
fn last_object(text: &[u8]) -> Option<usize> {
    text.last().filter(|last| **last == b'}')?;
    let (mut depth, mut in_string) = (0_usize, false);
    (0..text.len()).rev().find(|&at| {
        let backslashes = || text[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        match text[at] {
            b'"' if backslashes() % 2 == 0 => in_string = !in_string,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}
