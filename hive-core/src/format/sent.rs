//! `sentMessages.json`: inbox rows with a recipient, as desktop apps keep them.

use std::{collections::HashSet, path::Path};

use super::{inbox::Rows, message::Fields};
use crate::{
    json::Editor,
    model::{Listing, Message},
};

const MOST_ROWS: usize = 200;

/// Unlike in an inbox, a row without `read` is read.
pub(crate) fn list(rows: Rows<'_>, path: &Path) -> Listing<Message> {
    rows.list_with(path, true, |message, fields| {
        message.read = fields.read.and_then(|read| read.as_bool()) != Some(false);
    })
}

/// The file with those of the inbox rows that it lacks, cut to the caps. `None` if it lacks none.
pub(crate) fn extended(
    file: Rows<'_>,
    to: &str,
    inbox_rows: &[&[u8]],
    max_bytes: usize,
) -> Option<Vec<u8>> {
    let mut kept: HashSet<_> = file.all().map(|row| Fields::of(row).key()).collect();
    let mut new_rows = Vec::new();
    for row in inbox_rows {
        let mut row = Editor::new(row, 1);
        let id = Fields::of(row.raw()).id();
        row.set("to", to);
        row.set("messageId", &*id);
        row.set("read", true);
        if kept.insert(Fields::of(row.raw()).key()) {
            new_rows.push(row.finish());
        }
    }
    if new_rows.is_empty() {
        return None;
    }
    let sizes: Vec<usize> =
        file.all().map(|row| row.bytes().len()).chain(new_rows.iter().map(Vec::len)).collect();
    // Half the limit leaves room for what stands between the rows, and the newest row always stays.
    let mut room = max_bytes / 2;
    let newest = sizes.iter().rev().take(MOST_ROWS);
    let fitting = newest.map_while(|size| room.checked_sub(*size).map(|left| room = left));
    let excess = sizes.len() - fitting.count().max(1);
    let new_rows = Vec::from_iter(new_rows.iter().map(Vec::as_slice));
    let mut text = Editor::new(&file.appended(&new_rows).concat(), 0);
    text.retain(|position, _| position >= excess);
    Some(text.finish())
}
