//! The pages of a conversation, a history and the list of sessions add up to the whole, and a cursor
//! opens its own place or none.

use hive_core::{
    ConversationQuery, ErrorKind, HistoryQuery, ItemKind, Session, SessionQuery, Turn,
};

use crate::{
    format::cursor::Cursor,
    inputs::{Choices, Root, rows},
};

pub fn check(bytes: &[u8]) {
    check_spelling(&String::from_utf8_lossy(bytes));
    let choices = &mut Choices::new(bytes);
    let for_cursors = &mut Choices::new(choices.bytes(16));
    let transcript = rows::wild(choices);
    let root = Root::with_transcript(&transcript);
    let whole = root.session().conversation(()).unwrap().into_vec();
    let shown = String::from_utf8_lossy(&transcript);
    let size = 1 + for_cursors.below(3);
    assert_eq!(backwards(&root.session(), size, whole.len()), whole, "{shown}");
    assert_eq!(forwards(&root.session(), size, whole.len()), whole, "{shown}");
    check_history(&root.session(), size);
    if whole.is_empty() {
        return;
    }

    let turn = for_cursors.pick(&whole);
    let session = root.session();
    let at = |cursor: &str| session.conversation(ConversationQuery::new().at(cursor).limit(1));
    assert_eq!(at(&turn.cursor).unwrap().first(), Some(&turn), "{shown}");
    for item in &turn.items {
        check_spelling(&item.cursor);
        assert_eq!(at(&item.cursor).unwrap().first(), Some(&turn), "{shown}");
        let content = session.content(&item.cursor).unwrap();
        if let ItemKind::Text { text, .. } | ItemKind::Thinking { text, .. } = &item.kind {
            assert_eq!(content.text, *text);
        }
    }

    // Whatever becomes of the cursor or of the file, it is refused or opens the same row.
    let content = session.content(&turn.cursor).unwrap();
    let mut changed = turn.cursor.clone();
    let place = for_cursors.below(changed.len());
    changed
        .replace_range(place..=place, for_cursors.pick(&["", "0", "7", "f", "99", "+", " ", "é"]));
    let check_opens_the_same = |cursor: &str| match session.content(cursor) {
        Ok(found) => assert_eq!(found, content, "{cursor}"),
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert_eq!(at(cursor).unwrap_err().kind(), ErrorKind::InvalidInput);
        }
    };
    check_opens_the_same(&changed);
    let lines = Vec::from_iter(transcript.split_inclusive(|byte| *byte == b'\n'));
    let gone = for_cursors.below(lines.len());
    root.rewrite(&[&lines[..gone], &lines[gone + 1..]].concat().concat());
    check_opens_the_same(&turn.cursor);
    check_list(&root, &lines[..lines.len().min(3)], size);
}

fn check_history(session: &Session, size: usize) {
    let whole = session.history().unwrap().into_vec();
    for (at, entry) in whole.iter().enumerate() {
        let page = |query| session.history_with(query).unwrap().into_vec();
        let (after, before) = (at + 1..whole.len().min(at + 1 + size), at.saturating_sub(size)..at);
        assert_eq!(page(HistoryQuery::new().after(&entry.cursor).limit(size)), whole[after]);
        assert_eq!(page(HistoryQuery::new().before(&entry.cursor).last(size)), whole[before]);
    }
}

/// Each of those lines becomes one more session.
fn check_list(root: &Root, lines: &[&[u8]], size: usize) {
    for (number, line) in lines.iter().enumerate() {
        std::fs::write(root.path(&format!("projects/p/other-{number}.jsonl")), line).unwrap();
    }
    let hive = root.hive();
    let whole = hive.sessions().unwrap().into_vec();
    for (at, session) in whole.iter().enumerate() {
        let page = hive.sessions_with(SessionQuery::new().after(&session.cursor).limit(size));
        assert_eq!(page.unwrap().into_vec(), whole[at + 1..whole.len().min(at + 1 + size)]);
    }
}

fn check_spelling(text: &str) {
    if let Ok(cursor) = text.parse::<Cursor>() {
        assert_eq!(cursor.to_string().parse(), Ok(cursor));
    }
}

/// It gives up once it has more than `most` turns.
fn backwards(session: &Session, size: usize, most: usize) -> Vec<Turn> {
    let (mut turns, mut query) = (Vec::new(), ConversationQuery::new());
    loop {
        let page = session.conversation(query.last(size)).unwrap().into_vec();
        let Some(first) = page.first().filter(|_| turns.len() <= most) else { return turns };
        query = ConversationQuery::new().before(&first.cursor);
        turns.splice(..0, page);
    }
}

fn forwards(session: &Session, size: usize, most: usize) -> Vec<Turn> {
    let (mut turns, mut query) = (Vec::new(), ConversationQuery::new());
    loop {
        let page = session.conversation(query.limit(size)).unwrap().into_vec();
        let Some(last) = page.last().filter(|_| turns.len() <= most) else { return turns };
        query = ConversationQuery::new().after(&last.cursor);
        turns.extend(page);
    }
}
