//! What the client cannot use in a file, and the nearest file that it can.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{
    config::ConfigFile,
    encoding,
    inbox::{InboxIndex, Rows},
    member,
    message::Fields,
    names,
    task::TaskFile,
    task_edit::normalise,
};
use crate::{
    error::Result,
    json,
    json::{Editor, Raw, Scanner, time},
    limits::Limits,
    model::{LEAD, Member, MemberOptions, USER},
};

/// Whether Hive can decode the file, but the client cannot.
pub(crate) fn is_foreign_encoding(bytes: &[u8]) -> bool {
    encoding::decode(bytes).is_ok_and(|text| text != bytes)
}

/// Why some release of the client would drop the row, or stop at it.
pub(crate) fn row_fault(row: Raw<'_>) -> Option<String> {
    let fields = Fields::of(row);
    if let Some(key) = fields.missing_key() {
        return Some(format!("has no `{key}` string, which can stop a teammate for good"));
    }
    if !fields.timestamp.is_some_and(|time| time.is_string()) {
        return Some("has no `timestamp` string, so the client would delete it unseen".into());
    }
    let key = mistyped_keys(row).next()?;
    Some(format!("has a `{key}` that is not a string, so the client would delete it unseen"))
}

/// The keys of the row that must be strings if they are there at all, and are something else.
fn mistyped_keys(row: Raw<'_>) -> impl Iterator<Item = &'static str> {
    let is_mistyped = move |key: &&str| row.get(key).is_some_and(|value| !value.is_string());
    ["summary", "color"].into_iter().filter(is_mistyped)
}

/// The inbox with every whole message in it, each in a form that the client delivers.
pub(crate) fn inbox(bytes: &[u8], now: Timestamp, limits: &Limits) -> Vec<u8> {
    let text = readable(bytes);
    let index = InboxIndex::parse(&text, None, limits);
    let found = match &index {
        Ok(index) => Rows::new(&text, Some(index)).all().collect(),
        Err(_) => salvage_rows(&text, limits),
    };
    let messages = found.into_iter().filter(|row| Fields::of(*row).missing_key().is_none());
    let rows: Vec<Vec<u8>> = messages.map(|row| repair_row(row, now)).collect();
    if rows.is_empty() {
        return b"[]".to_vec();
    }
    Rows::new(b"", None).appended(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>()).concat()
}

fn salvage_rows<'a>(text: &'a [u8], limits: &Limits) -> Vec<Raw<'a>> {
    let mut rows =
        whole_objects(text, limits.depth - 1, |row| Fields::of(row).missing_key().is_none());
    // What follows a whole array is the tail of an older, longer version, and may repeat its rows.
    if let Ok(current) = Scanner::new(text, limits.depth).value() {
        let is_current = |row: &Raw<'_>| row.span().end <= current.span().end;
        let keys: HashSet<_> =
            rows.iter().filter(|row| is_current(row)).map(|row| Fields::of(*row).key()).collect();
        rows.retain(|row| is_current(row) || !keys.contains(&Fields::of(*row).key()));
    }
    rows
}

fn repair_row(row: Raw<'_>, now: Timestamp) -> Vec<u8> {
    let mut editor = Editor::new(row.bytes(), 1);
    let timestamp = Fields::of(row).timestamp;
    if !timestamp.is_some_and(|time| time.is_string()) {
        editor.set("timestamp", time::spell(timestamp.and_then(time::read).unwrap_or(now)));
    }
    for key in mistyped_keys(row) {
        editor.remove(key);
    }
    editor.finish()
}

/// Whether the client would hide the task for its spelling alone.
pub(crate) fn is_misspelt(file: &TaskFile) -> bool {
    let mut text = file.text.clone();
    normalise(&mut text, &file.task.id);
    text.raw().bytes() != file.text.raw().bytes()
}

/// The task with every whole key in it. One whose status is lost is pending, and so still blocks.
pub(crate) fn task(id: &str, bytes: &[u8], limits: &Limits) -> Result<Vec<u8>> {
    let mut text = whole_entries(&readable(bytes), limits);
    let lost_subject = format!("Task {id} (its subject was lost)");
    for (key, otherwise) in [("subject", &*lost_subject), ("status", "pending")] {
        if !text.raw().has_string_at(key) {
            text.set(key, otherwise);
        }
    }
    for key in ["owner", "activeForm"] {
        if !text.raw().has_string_at(key) {
            text.remove(key);
        }
    }
    if !text.raw().get("metadata").is_some_and(|value| value.is_object()) {
        text.remove("metadata");
    }
    normalise(&mut text, id);
    let text = text.finish();
    TaskFile::parse(id, &text, limits).map(|_| text)
}

/// The config with every whole key and member in it. If the roster is not whole, whoever has an
/// inbox is taken for a member too.
pub(crate) fn config(
    bytes: &[u8],
    team: &str,
    inboxes: &[String],
    now: Timestamp,
    limits: &Limits,
) -> Result<Vec<u8>> {
    let original = readable(bytes);
    let mut text = whole_entries(&original, limits);
    if !text.raw().get("members").is_some_and(|members| members.is_array()) {
        let is_member = |entry| Member::decode(entry).is_some_and(|it| it.agent_id.is_some());
        let whole = whole_objects(&original, limits.depth - 2, is_member);
        let mut members = Vec::from_iter(whole.iter().map(|entry| entry.bytes().to_vec()));
        let saved = whole.into_iter().filter_map(Member::decode);
        let saved: HashSet<String> = saved.map(|member| names::path_name(&member.name)).collect();
        let lead = saved.is_empty().then_some(LEAD);
        let is_lost = |name: &&str| !saved.contains(*name) && *name != USER && Some(*name) != lead;
        let lost = inboxes.iter().map(String::as_str).filter(is_lost);
        for name in lead.into_iter().chain(lost) {
            members.push(MemberOptions::new().entry(name, team, now, ""));
        }
        for (key, otherwise) in [("name", team), ("leadAgentId", &member::agent_id(LEAD, team))] {
            if text.raw().get(key).is_none() {
                text.set(key, otherwise);
            }
        }
        text.edit("members", b"[]", |roster| roster.push_all(members.into_iter()));
    }
    let text = text.finish();
    ConfigFile::parse(&text, limits).map(|_| text)
}

/// The text as UTF-8. Invalid bytes become U+FFFD, as they do in the client.
fn readable(bytes: &[u8]) -> Vec<u8> {
    encoding_rs::UTF_8.decode(bytes).0.into_owned().into_bytes()
}

/// The whole objects in the text that are wanted, but none that is part of another.
fn whole_objects<'a>(
    text: &'a [u8],
    max_depth: usize,
    wanted: impl Fn(Raw<'a>) -> bool,
) -> Vec<Raw<'a>> {
    let document = text.len() - text.trim_ascii_start().len();
    let (mut objects, mut at, mut broken_until) = (Vec::new(), 0, 0);
    while let Some(start) = memchr::memchr(b'{', &text[at..]).map(|offset| at + offset) {
        at = start + 1;
        match Scanner::resume(text, start, max_depth).value() {
            // This object lies inside a damaged row, which only quotes it. It is not mail of this
            // inbox.
            Ok(object) if object.span().end <= broken_until => at = object.span().end,
            Ok(object) if wanted(object) => {
                at = object.span().end;
                objects.push(object);
            }
            _ if start == document => {}
            Ok(object) => at = object.span().end,
            Err(error) => broken_until = broken_until.max(error.offset),
        }
    }
    objects
}

/// The object that the text starts with, up to its first entry that is not whole.
fn whole_entries(text: &[u8], limits: &Limits) -> Editor {
    let mut end = None;
    // A number that the text ends in may have lost digits.
    let scanned = Scanner::new(text, limits.depth).value_with(|_, value| {
        if value.span().end < text.len() || value.as_number::<f64>().is_none() {
            end = Some(value.span().end);
        }
    });
    let object = match (scanned, end) {
        (Ok(whole), _) if whole.is_object() => whole.bytes().to_vec(),
        (_, Some(end)) => [&text[..end], b"\n}"].concat(),
        _ => Vec::new(),
    };
    let is_valid = json::parse(&object, limits.depth).is_ok();
    if is_valid { Editor::new(&object, 0) } else { Editor::object(0) }
}
