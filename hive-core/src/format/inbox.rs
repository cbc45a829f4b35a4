//! An inbox file as an index of rows, and the edits to it as pieces of the old text.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    ops::Range,
    path::Path,
};

use serde_json::Value;

use super::{encoding, message, message::Fields};
use crate::{
    error::{Error, Result},
    json,
    json::{Editor, Raw, ScanError, Scanner},
    limits::Limits,
    model::{FileProblems, Key, Listing, Message},
};

/// The key that marks a request's row, since recent clients remove the answer as they take it.
pub(crate) const ANSWERED: &str = "answered";

/// On the idle notice of an agent that Hive runs: the ids of the messages that the turn was shown.
pub(crate) const TURN_MAIL: &str = "turnMessageIds";

/// On a message whose sender waits for an answer.
pub(crate) const QUESTION: &str = "awaitsReply";

/// On the question to an agent that Hive runs: the time from which its messages can be answers.
pub(crate) const SHOWN_AT: &str = "shownAt";

/// On a program's reply, and on the notice of a turn that had only a question: the id of that message.
pub(crate) const REPLY_TO: &str = "inReplyTo";

/// New content for a file, mostly borrowed from the old.
pub(crate) type Pieces<'a> = Vec<Cow<'a, [u8]>>;

impl Message {
    /// Whether its sender waits, or has waited, for an answer.
    pub(crate) fn is_question(&self) -> bool {
        self.extra.contains_key(QUESTION)
    }

    /// The id of the question that it answers, if it names one.
    pub(crate) fn reply_to(&self) -> Option<&str> {
        self.extra.get(REPLY_TO)?.as_str()
    }
}

/// Where each row lies in the file, and what state it is in.
#[derive(Clone, Default)]
pub(crate) struct InboxIndex {
    /// The text as UTF-8, when the file holds it in another form.
    recoded: Option<Vec<u8>>,
    rows: Vec<IndexedRow>,
    /// How many rows at the start are read, which is nearly all in a long inbox.
    read_prefix: usize,
}

#[derive(Clone)]
struct IndexedRow {
    span: Range<usize>,
    state: RowState,
    stored_id: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum RowState {
    Unread,
    Read,
    Unreadable,
}

impl InboxIndex {
    /// Checks the whole file. Rows of `earlier` that end within its unchanged prefix are known good.
    pub(crate) fn parse(
        bytes: &[u8],
        earlier: Option<(Self, usize)>,
        limits: &Limits,
    ) -> Result<Self> {
        let mut rows = Vec::new();
        if let Some((Self { recoded: None, rows: known, .. }, unchanged)) = earlier {
            rows = known;
            // Keep only rows that end before the unchanged prefix does, since a number at its very
            // end could have gained digits.
            rows.truncate(rows.partition_point(|row| row.span.end < unchanged));
        }
        let decoded = match rows.last() {
            // The known rows have been checked.
            Some(last) if str::from_utf8(&bytes[last.span.end..]).is_ok() => bytes.into(),
            _ => encoding::decode(bytes)?,
        };
        match decoded.trim_ascii_start().first() {
            None => {}
            Some(b'[') => {
                scan_rows(&decoded, &mut rows, limits).map_err(|error| error.explain(&decoded))?
            }
            Some(_) => {
                json::parse(&decoded, limits.depth)?;
                return Err(Error::corrupt("the inbox is not an array"));
            }
        }
        let recoded = (!std::ptr::eq(&*decoded, bytes)).then(|| decoded.into_owned());
        let read_prefix = rows.iter().take_while(|row| row.state == RowState::Read).count();
        Ok(Self { recoded, rows, read_prefix })
    }
}

fn scan_rows(text: &[u8], rows: &mut Vec<IndexedRow>, limits: &Limits) -> Result<(), ScanError> {
    let mut scanner =
        Scanner::resume(text, rows.last().map_or(0, |row| row.span.end), limits.depth - 1);
    let mut more = if rows.is_empty() {
        scanner.eat(b'[') && scanner.peek() != Some(b']')
    } else {
        scanner.eat(b',')
    };
    let mut shape = Vec::new();
    while more {
        let mut fields = Fields::default();
        let row = scanner.value_like(Some(&mut shape), Fields::slot, |slot, value| {
            if let Some(slot) = slot {
                *slot(&mut fields) = Some(value);
            }
        });
        let span = row?.span();
        let state = match fields.missing_key() {
            Some(_) => RowState::Unreadable,
            None if fields.is_read() => RowState::Read,
            None => RowState::Unread,
        };
        let stored_id = fields.stored_id().map(|id| id.span()).unwrap_or_default();
        rows.push(IndexedRow { span, state, stored_id });
        more = scanner.eat(b',');
    }
    scanner.expect(b']', "`,` or `]`")?;
    scanner.end()
}

/// A row that is marked read.
pub(crate) struct ReadRow<'a> {
    pub(crate) position: usize,
    pub(crate) bytes: &'a [u8],
    pub(crate) message: Message,
}

/// An inbox's text and its index.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    text: &'a [u8],
    rows: &'a [IndexedRow],
    read_prefix: usize,
}

impl<'a> Rows<'a> {
    /// A missing file has no index, and no rows.
    pub(crate) fn new(bytes: &'a [u8], index: Option<&'a InboxIndex>) -> Self {
        let text = index.and_then(|index| index.recoded.as_deref()).unwrap_or(bytes);
        let (rows, read_prefix) =
            index.map_or((&[][..], 0), |index| (&index.rows, index.read_prefix));
        Self { text, rows, read_prefix }
    }

    pub(crate) fn list(&self, path: &Path, with_read: bool) -> Listing<Message> {
        self.list_with(path, with_read, |_, _| ())
    }

    /// The same, with `adjust` shown each message and the fields of its row.
    pub(crate) fn list_with(
        &self,
        path: &Path,
        with_read: bool,
        adjust: impl Fn(&mut Message, &Fields<'_>),
    ) -> Listing<Message> {
        let (mut entries, mut problems) = (Vec::new(), FileProblems::default());
        let numbered =
            self.rows.iter().enumerate().skip(if with_read { 0 } else { self.read_prefix });
        let wanted = numbered.filter(|(_, row)| with_read || row.state != RowState::Read);
        for (number, row) in wanted {
            let Some((mut message, fields)) = message::decode(self.raw(row)) else {
                problems.add(Some(number), || not_a_message(number, self.raw(row)).at(path));
                continue;
            };
            let is_unclear = |time: &Raw<'_>| message.timestamp.is_none() && !time.is_null();
            if let Some(time) = fields.timestamp.filter(is_unclear) {
                problems.add(Some(number), || unclear_timestamp(number, time).at(path));
            }
            adjust(&mut message, &fields);
            entries.push(message);
        }
        Listing { entries, problems: problems.to_vec() }
    }

    /// The first message for each chosen id, among the ids that rows carry themselves.
    pub(crate) fn with_stored_ids(
        &self,
        chosen: impl Fn(&str) -> bool,
    ) -> HashMap<String, Message> {
        let is_chosen = |row: &&IndexedRow| self.stored_id(row).is_some_and(|id| chosen(&id));
        let rows = self.rows.iter().rev().filter(is_chosen);
        let found = rows.filter_map(|row| message::decode(self.raw(row)));
        found.map(|(message, _)| (message.id.clone(), message)).collect()
    }

    pub(crate) fn stored_ids(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.rows.iter().filter_map(move |row| self.stored_id(row))
    }

    /// Every row, message or not.
    pub(crate) fn all(self) -> impl Iterator<Item = Raw<'a>> {
        self.rows.iter().map(move |row| self.raw(row))
    }

    pub(crate) fn read_rows(self) -> impl DoubleEndedIterator<Item = ReadRow<'a>> {
        let read = self.rows.iter().enumerate().filter(|(_, row)| row.state == RowState::Read);
        read.filter_map(move |(position, row)| {
            let row = self.raw(row);
            Some(ReadRow { position, bytes: row.bytes(), message: message::decode(row)?.0 })
        })
    }

    /// How many rows are read, and their bytes.
    pub(crate) fn read_size(self) -> (usize, usize) {
        let read = self.rows.iter().filter(|row| row.state == RowState::Read);
        read.fold((0, 0), |(rows, bytes), row| (rows + 1, bytes + row.span.len()))
    }

    /// The unread rows whose id is chosen.
    pub(crate) fn unread_rows(
        self,
        mut chosen: impl FnMut(&str) -> bool,
    ) -> impl Iterator<Item = Raw<'a>> {
        let unread =
            self.rows[self.read_prefix..].iter().filter(|row| row.state == RowState::Unread);
        let id =
            move |row| self.stored_id(row).unwrap_or_else(|| Fields::of(self.raw(row)).id().into());
        let wanted = unread.filter(move |row| chosen(&id(row)));
        wanted.map(move |row| self.raw(row))
    }

    /// The unread rows that those messages were read from, one for each. Another row can have the
    /// same id without ever having been delivered.
    pub(crate) fn rows_of(self, messages: &[&Message]) -> Vec<Raw<'a>> {
        let mut wanted: HashMap<Key<String>, usize> = HashMap::new();
        for message in messages {
            *wanted.entry(message.owned_key()).or_default() += 1;
        }
        let ids: HashSet<&str> = messages.iter().map(|message| &*message.id).collect();
        let mut take = |row: Raw<'_>| {
            let left = wanted.get_mut(&Fields::of(row).key())?;
            left.checked_sub(1).map(|fewer| *left = fewer)
        };
        self.unread_rows(|id| ids.contains(id)).filter(|row| take(*row).is_some()).collect()
    }

    /// The unread rows that the client would act on.
    pub(crate) fn unread_control(self) -> Vec<(Raw<'a>, Message)> {
        let rows =
            self.unread_rows(|_| true).filter_map(|row| Some((row, message::decode(row)?.0)));
        rows.filter(|(_, message)| message.is_control()).collect()
    }

    /// The rows, read or not, that a message could have come from, each with what it holds now.
    pub(crate) fn copies_of(self, message: &Message) -> Vec<(Raw<'a>, Message)> {
        let may_be_it = |row: &&IndexedRow| self.stored_id(row).is_none_or(|id| id == message.id);
        let rows = self.rows.iter().filter(may_be_it).map(|row| self.raw(row));
        let decoded = rows.filter_map(|row| Some((row, message::decode(row)?.0)));
        decoded.filter(|(_, found)| found.key() == message.key()).collect()
    }

    pub(crate) fn appended(&self, new_rows: &[&'a [u8]]) -> Pieces<'a> {
        let (head, mut separator, tail): (&[u8], &[u8], &[u8]) = match self.rows.last() {
            Some(last) => (&self.text[..last.span.end], b",\n  ", &self.text[last.span.end..]),
            None => (b"[", b"\n  ", b"\n]"),
        };
        let mut pieces = vec![head.into()];
        for row in new_rows {
            pieces.extend([separator.into(), Cow::Borrowed(*row)]);
            separator = b",\n  ";
        }
        pieces.push(tail.into());
        pieces
    }

    /// Marks those rows, which are in order, and counts them.
    pub(crate) fn marked_read(
        &self,
        rows: impl IntoIterator<Item = Raw<'a>>,
    ) -> (Pieces<'a>, usize) {
        self.with_values(rows, &[("read", true.into())])
    }

    /// Sets those keys in those rows, which are in order, and counts the rows.
    pub(crate) fn with_values(
        &self,
        rows: impl IntoIterator<Item = Raw<'a>>,
        values: &[(&str, Value)],
    ) -> (Pieces<'a>, usize) {
        let (mut pieces, mut copied, mut count) = (Pieces::new(), 0, 0);
        for row in rows {
            let mut editor = Editor::new(row.bytes(), 1);
            for (key, value) in values {
                editor.set(key, value.clone());
            }
            pieces.extend([self.text[copied..row.span().start].into(), editor.finish().into()]);
            copied = row.span().end;
            count += 1;
        }
        pieces.push(self.text[copied..].into());
        (pieces, count)
    }

    /// The text without the rows at those positions, which are sorted.
    pub(crate) fn without(&self, removed: &[usize]) -> Pieces<'a> {
        if removed.is_empty() {
            return vec![self.text.into()];
        }
        let opened = self.text.len() - self.text.trim_ascii_start().len() + 1;
        let inside = opened..self.text.trim_ascii_end().len() - 1;
        let spans: Vec<_> = self.rows.iter().map(|row| row.span.clone()).collect();
        let kept =
            json::without(self.text, inside, &spans, |at| removed.binary_search(&at).is_ok());
        kept.into_iter().map(Cow::Borrowed).collect()
    }

    fn stored_id(&self, row: &IndexedRow) -> Option<Cow<'a, str>> {
        Raw::new(self.text, row.stored_id.clone()).as_str()
    }

    fn raw(&self, row: &IndexedRow) -> Raw<'a> {
        Raw::new(self.text, row.span.clone())
    }
}

fn not_a_message(number: usize, row: Raw<'_>) -> Error {
    Error::corrupt(match Fields::of(row).missing_key().filter(|_| row.is_object()) {
        Some(key) => format!("row {number} has no `{key}` string"),
        None => format!("row {number} is not an object"),
    })
}

fn unclear_timestamp(number: usize, time: Raw<'_>) -> Error {
    let shown: String = String::from_utf8_lossy(time.bytes()).chars().take(60).collect();
    Error::corrupt(format!(
        "row {number} is listed without a time, since {shown} names no single instant"
    ))
    .with_remedy("Spell it with a time zone, as in 2026-02-18T02:37:16.890Z")
}
