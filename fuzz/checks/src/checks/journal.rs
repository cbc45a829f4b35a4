//! A journal gives back what was written. Cut at any byte, it keeps each whole entry and is carried on
//! to the same end. Damaged, it is refused and left as it is, or else read whole.

use std::fs;

use hive_core::{EntryKind, ErrorKind, TimelineEntry, TimelineOptions};

use crate::{
    format::journal::{JournalPart, JournalReader},
    inputs::{Choices, Root, rows, texts},
};

pub fn check(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let for_damage = &mut Choices::new(choices.bytes(32));
    let follows_root = choices.one_in(2);
    let transcript = if choices.one_in(4) { rows::task_calls } else { rows::wild };
    let root = Root::with_transcript(&transcript(choices));
    let (hive, path) = (root.hive(), root.path("journal.jsonl"));
    let follow = || {
        let options = TimelineOptions::new().polling(true).journal(&path);
        super::entries(&match follows_root {
            true => root.hive().timeline(options).unwrap(),
            false => root.session().timeline_with(options).unwrap(),
        })
    };
    let whole = follow();
    assert_eq!(hive.read_journal(&path, 0).unwrap(), whole);
    let journal = fs::read(&path).unwrap();
    let lines = Vec::from_iter(journal.split_inclusive(|byte| *byte == b'\n'));
    let number = for_damage.below(lines.len());
    check_every_cut(lines[number], number);

    let part = &lines[number][..for_damage.below(lines[number].len() + 1)];
    let kept = (number + usize::from(part.len() + 1 >= lines[number].len())).checked_sub(1);
    fs::write(&path, [&lines[..number].concat(), part].concat()).unwrap();
    let read = hive.read_journal(&path, 0).map_err(|error| error.kind());
    assert_eq!(read, kept.map(|kept| whole[..kept].to_vec()).ok_or(ErrorKind::Corrupt));
    let again = follow();
    assert_eq!(undated(&again), undated(&whole));
    assert_eq!(hive.read_journal(&path, 0).unwrap(), again);

    let mut value = serde_json::from_slice(lines[number]).unwrap();
    texts::damage(&mut value, for_damage);
    let line = format!("{value}\n");
    let damaged = [&lines[..number], &[line.as_bytes()], &lines[number + 1..]].concat().concat();
    fs::write(&path, &damaged).unwrap();
    let (read, resumed) = (hive.read_journal(&path, 0), hive.resume_timeline(&path, 0).map(drop));
    match read {
        Ok(entries) => {
            assert!(entries.iter().map(|entry| entry.seq).eq(1..=whole.len() as u64));
            assert!(hive.read_journal(&path, 0).unwrap().starts_with(&entries));
            hive.journal_report(&path).unwrap().to_markdown();
        }
        Err(error) => {
            assert_eq!((error.kind(), resumed), (ErrorKind::Corrupt, Err(error)));
            assert_eq!(fs::read(&path).unwrap(), damaged);
        }
    }
}

/// `number` is 0 for the header, and else the entry's.
fn check_every_cut(line: &[u8], number: usize) {
    for cut in 1..=line.len() {
        let mut reader = match number {
            0 => JournalReader::default(),
            _ => JournalReader::after(number as u64 - 1),
        };
        let is_torn = matches!(reader.take(&line[..cut]).unwrap(), JournalPart::Torn);
        assert_eq!(is_torn, cut < line.len() - 1);
    }
}

/// An entry without a row has the time at which it was noticed.
fn undated(entries: &[TimelineEntry]) -> Vec<(u64, &Option<String>, &EntryKind)> {
    entries.iter().map(|it| (it.seq, &it.subagent, &it.kind)).collect()
}
