//! A timeline's journal: a header line, and then one line for each entry.
//!
//! The file has the mode 0600, and its writer holds `flock` on it. The header names a `team`, a
//! `session` or `allSessions`, which has the length of each transcript that a timeline from now has
//! left out:
//!
//! ```text
//! {"format":"hive-timeline","version":3,"root":"…",
//!  "team":{"name":…,"folder":…,"taskList":…,"config":…}}
//! ```
//!
//! Each later line is one entry as Node has it, with ISO 8601 times, and `seq` counts from 1
//! without a gap. Readers pass over a last line that a kill has torn, and the next writer drops it.
//! Any other bad line is damage.
//!
//! A line's `source` says what has been read, by keys and not by offsets, since transcripts get
//! rewritten and repeat each other's rows. A key shares a line with its entry, so no kill can
//! separate them. The price is that a resumed timeline reads the journal and the transcripts from
//! their starts.
//!
//! Version 2 adds the outcomes `halted` and `cut_off`, and its number as `rules` in each line.
//! Version 3 adds `allSessions`, `sessionId` and the kinds `rewound` and `compacted`. An older
//! journal is carried on with such lines. Its past stays as it was, so an end that it lacks is
//! added only after that agent's last entry.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::digest;
use crate::{
    error::{Error, Result},
    json,
    limits::Limits,
    model::{TeamConfig, TimelineEntry},
};

const FORMAT: &str = "hive-timeline";
/// A new kind of entry or of outcome, or a change of what goes into a key, needs a new one.
const VERSION: u32 = 3;

/// How Hive starts the header, and each later line.
const HEADER_START: &[u8] = br#"{"format":"hive-timeline","#;
const ENTRY_START: &[u8] = br#"{"kind":""#;

/// An entry holds values that can be as deep as any file's.
const DEEPEST: usize = Limits::DEEPEST + 8;

/// What a journal follows.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct JournalHeader {
    pub(crate) root: PathBuf,
    #[serde(flatten)]
    pub(crate) subject: JournalSubject,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum JournalSubject {
    Team(Box<JournalTeam>),
    Session(String),
    /// Every session of the root. It leaves out what the transcripts had up to those lengths.
    #[serde(rename = "allSessions")]
    Root(Lengths),
}

/// The length of each transcript, by its path below the root.
pub(crate) type Lengths = BTreeMap<String, u64>;

/// What it takes to find a team's transcripts and tasks after its folder is gone.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct JournalTeam {
    pub(crate) name: String,
    pub(crate) folder: String,
    pub(crate) task_list: String,
    pub(crate) config: Option<TeamConfig>,
}

/// An entry, and what was taken in since the line before it.
#[derive(Deserialize, Serialize)]
pub(crate) struct JournalLine {
    #[serde(flatten)]
    pub(crate) entry: TimelineEntry,
    #[serde(default)]
    pub(crate) source: Sources,
    /// The version whose rules gave this line, since a journal of version 1 is carried on as it is.
    /// The lines of version 1 have none.
    pub(crate) rules: Option<u32>,
}

/// What a later reader must not give entries for again.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Sources {
    /// Parts of transcript rows. The last of a `spend` stands for its response, which can have several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) keys: Vec<SourceKey>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) traces: Vec<JoinedTrace>,
    /// Sessions that only the registry has shown to be the lead's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) sessions: Vec<String>,
}

/// A trace, and the `seq` of the message that it belongs to.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct JoinedTrace {
    pub(crate) key: SourceKey,
    pub(crate) kind: TraceKind,
    pub(crate) has_own_id: bool,
    pub(crate) message: u64,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum TraceKind {
    Inbox,
    Log,
    Call,
    Receipt,
    Frame,
}

/// Stands for one thing in a file. Journals store these, so what goes into one must never change.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct SourceKey(u64);

impl SourceKey {
    pub(crate) fn of(parts: &[&[u8]]) -> Self {
        Self((digest(parts) >> 64) as u64)
    }

    /// The key of one of the things in what this one stands for.
    pub(crate) fn part(self, name: &str, number: u64) -> Self {
        Self::of(&[&self.0.to_be_bytes(), name.as_bytes(), &number.to_be_bytes()])
    }
}

impl fmt::Display for SourceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for SourceKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for SourceKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let digits = String::deserialize(deserializer)?;
        u64::from_str_radix(&digits, 16).map(Self).map_err(de::Error::custom)
    }
}

#[derive(Deserialize, Serialize)]
struct Versioned<T> {
    format: String,
    version: u32,
    #[serde(flatten)]
    rest: T,
}

impl JournalHeader {
    pub(crate) fn append_to(&self, bytes: &mut Vec<u8>) -> Result<()> {
        append(&Versioned { format: FORMAT.to_owned(), version: VERSION, rest: self }, bytes)
    }
}

impl JournalLine {
    pub(crate) fn new(entry: TimelineEntry, source: Sources) -> Self {
        Self { entry, source, rules: Some(VERSION) }
    }

    /// `None` unless it is a sound line. It needs no earlier one, so many can be decoded at once.
    pub(crate) fn decode(line: &[u8]) -> Option<Box<Self>> {
        json::parse(line, DEEPEST).ok()?.deserialize().ok()
    }

    pub(crate) fn append_to(&self, bytes: &mut Vec<u8>) -> Result<()> {
        append(self, bytes)
    }
}

fn append(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    let line = serde_json::to_vec(value).map_err(|error| {
        Error::invalid(format!("a line cannot be written: {error}"), "Use paths that are UTF-8")
    })?;
    bytes.extend(line.into_iter().chain([b'\n']));
    Ok(())
}

/// Checks a journal's lines, one after another. A BOM, CRLF, blank lines and a missing last newline
/// are accepted.
#[derive(Default)]
pub(crate) struct JournalReader {
    has_header: bool,
    lines: usize,
    last_seq: u64,
}

/// What one line is.
pub(crate) enum JournalPart {
    Header(JournalHeader),
    Entry(Box<JournalLine>),
    Blank,
    /// The start of a line whose writer was killed. No consumer has had its entry.
    Torn,
}

impl JournalReader {
    /// For the lines after the entry with that `seq`.
    pub(crate) fn after(last_seq: u64) -> Self {
        Self { has_header: true, lines: last_seq as usize + 1, last_seq }
    }

    /// `line` has its newline, unless it is the last and lacks one.
    pub(crate) fn take(&mut self, line: &[u8]) -> Result<JournalPart> {
        self.lines += 1;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if text.is_empty() {
            return Ok(JournalPart::Blank);
        }
        let value = match json::parse(text, DEEPEST) {
            Ok(value) => value,
            Err(_) if self.is_torn(line) => return Ok(JournalPart::Torn),
            Err(_) => return Err(self.damaged("is not JSON")),
        };
        if self.has_header {
            return self.take_entry(self.usable(value.deserialize())?);
        }
        let Versioned::<json::Object> { format, version, rest } =
            self.usable(value.deserialize())?;
        if format != FORMAT {
            return Err(self.damaged("names another format"));
        }
        if !(1..=VERSION).contains(&version) {
            let reason =
                format!("the journal has version {version}, and this Hive reads up to {VERSION}");
            return Err(Error::corrupt(reason).with_remedy("Open it with a newer Hive"));
        }
        let header = self.usable(serde_json::from_value(rest.into()))?;
        self.has_header = true;
        Ok(JournalPart::Header(header))
    }

    /// [`take`](Self::take), for a line that [`JournalLine::decode`] has seen already.
    pub(crate) fn take_decoded(
        &mut self,
        line: &[u8],
        decoded: Option<Box<JournalLine>>,
    ) -> Result<JournalPart> {
        let Some(decoded) = decoded.filter(|_| self.has_header) else { return self.take(line) };
        self.lines += 1;
        self.take_entry(decoded)
    }

    fn take_entry(&mut self, line: Box<JournalLine>) -> Result<JournalPart> {
        let (found, wanted) = (line.entry.seq, self.last_seq + 1);
        if found != wanted {
            return Err(self.damaged(&format!("has the entry {found} in place of {wanted}")));
        }
        self.last_seq = found;
        Ok(JournalPart::Entry(line))
    }

    fn is_torn(&self, line: &[u8]) -> bool {
        let start = if self.has_header { ENTRY_START } else { HEADER_START };
        let has_line_end = line.iter().any(|byte| b"\r\n".contains(byte));
        !has_line_end && (line.starts_with(start) || start.starts_with(line))
    }

    fn usable<T>(&self, decoded: serde_json::Result<T>) -> Result<T> {
        decoded
            .map_err(|error| self.damaged(&format!("cannot be used: {:.200}", error.to_string())))
    }

    fn damaged(&self, what: &str) -> Error {
        let line = self.lines;
        if self.has_header {
            let remedy = "Restore it from a copy, or cut it off before that line";
            Error::corrupt(format!("line {line} of the journal {what}")).with_remedy(remedy)
        } else {
            Error::corrupt(format!("this is no timeline's journal in UTF-8: line {line} {what}"))
                .with_remedy("Name the journal, or a new file to start one in")
        }
    }
}
