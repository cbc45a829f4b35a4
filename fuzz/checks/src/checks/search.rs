//! A search finds exactly what a plain search of every row's decoded texts finds.

use std::collections::{BTreeMap, BTreeSet};

use hive_core::SearchQuery;
use jiff::Timestamp;

use crate::{
    format::{
        cursor::Cursor,
        transcript::{
            item::{self, Item},
            line,
            row::{Kind, Row},
            tool,
        },
    },
    inputs::{Choices, Root, rows, texts},
    json::Raw,
};

struct Searchable {
    cursor: String,
    texts: Vec<String>,
    /// Its row's id and its place in the row, which its copies share.
    identity: (Vec<u8>, usize),
    time: Option<Timestamp>,
    is_of_subagent: bool,
}

pub fn check(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let for_phrases = &mut Choices::new(choices.bytes(24));
    // Half of the transcripts have each row twice.
    let transcript = rows::wild(choices).repeat(1 + bytes.len() % 2);
    let (items, root) = (searchable(&transcript), Root::with_transcript(&transcript));
    let hive = root.hive();
    for _ in 0..3 {
        let phrase = phrase(&items, for_phrases);
        let has_phrase = |text: &String| folded(text).contains(&folded(&phrase));
        let expected = newest_copies(items.iter().filter(|it| it.texts.iter().any(has_phrase)));
        let hits = hive.search(&phrase).unwrap().into_vec();
        let mut cursors = Vec::from_iter(hits.iter().map(|hit| &hit.cursor));
        cursors.sort();
        assert_eq!(cursors, expected, "{phrase:?} in\n{}", String::from_utf8_lossy(&transcript));
        assert!(hits.iter().all(|hit| has_phrase(&hit.snippet)), "{phrase:?} in {hits:?}");
        assert!(hits.is_sorted_by(|newer, older| newer.timestamp >= older.timestamp));
        if hits.len() > 1 {
            let limit = for_phrases.below(hits.len());
            let newest = hive.search(SearchQuery::new(&phrase).limit(limit)).unwrap();
            assert_eq!(newest.into_vec(), hits[..limit]);
        }
    }
}

/// The sorted cursors of those items, with only the newest of each one's copies.
fn newest_copies<'a>(items: impl Iterator<Item = &'a Searchable>) -> Vec<&'a String> {
    let mut items = Vec::from_iter(items);
    items.sort_by_key(|it| (it.time, !it.is_of_subagent));
    let newest = BTreeMap::from_iter(items.into_iter().map(|it| (&it.identity, &it.cursor)));
    Vec::from_iter(BTreeSet::from_iter(newest.into_values()))
}

/// Mostly a part of one of the texts, in some case.
fn phrase(items: &[Searchable], choices: &mut Choices<'_>) -> String {
    let all = Vec::from_iter(items.iter().flat_map(|it| &it.texts).filter(|it| !it.is_empty()));
    if all.is_empty() || choices.one_in(8) {
        return texts::text(choices);
    }
    let text = choices.pick(&all);
    let part = text.chars().skip(choices.below(text.chars().count())).take(1 + choices.below(40));
    let part = String::from_iter(part);
    choices.pick(&[part.clone(), part.to_uppercase(), part.to_lowercase()])
}

/// Unicode's simple case folding, as far as the generated texts need it.
fn folded(text: &str) -> String {
    fn only(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if letters.len() == 1 { letters.next() } else { None }
    }
    let fold = |c: char| {
        // The dotless i has a capital, but only Turkish takes the two for one letter.
        let upper = only(c.to_uppercase()).filter(|_| c != 'ı').unwrap_or(c);
        only(upper.to_lowercase()).unwrap_or(c)
    };
    text.chars().map(fold).collect()
}

/// It parses every row, where the core first rules out most by their bytes.
fn searchable(transcript: &[u8]) -> Vec<Searchable> {
    let mut all = Vec::new();
    let mut add = |row: &Row<'_>, offset, subagent: Option<&str>| {
        let (items, cursor) = (item::all(row), Cursor::of_row(row, offset, subagent));
        let id = row.uuid.map_or_else(|| cursor.to_string().into(), |id| id.bytes().to_vec());
        all.extend(items.iter().enumerate().map(|(at, item)| Searchable {
            cursor: cursor.of_item(at),
            texts: texts_of(item, &items),
            identity: (id.clone(), at),
            time: row.time(),
            is_of_subagent: subagent.is_some(),
        }));
    };
    for (text, offset) in rows::lines(transcript) {
        line::for_each_row(text, offset, |row, offset| match row.subagent_progress() {
            Some((subagent, Some(copy))) => {
                if let Some(copied) = Row::parse(copy.bytes()) {
                    add(&copied, offset + copy.span().start as u64, subagent.string().as_deref());
                }
            }
            _ if row.is_sidechain || row.kind == Kind::Progress => {}
            _ => add(row, offset, None),
        });
    }
    all
}

fn texts_of(item: &Item<'_>, row: &[Item<'_>]) -> Vec<String> {
    match item {
        Item::Text(_, text) | Item::Thinking(text) => Vec::from_iter(text.string()),
        Item::Call(_, call) => values_in(call.input),
        Item::Result(_, result) => vec![tool::whole_result(*result)],
        _ => Vec::from_iter(item::prompt_of(item, row).map(|(text, _)| text.to_owned())),
    }
}

fn values_in(value: Raw<'_>) -> Vec<String> {
    match value.bytes()[0] {
        b'[' => value.items().flat_map(values_in).collect(),
        b'{' => value.entries().flat_map(|(_, value)| values_in(value)).collect(),
        b'"' => vec![value.string().unwrap()],
        b't' | b'f' | b'n' => Vec::new(),
        _ => vec![String::from_utf8_lossy(value.bytes()).into()],
    }
}
