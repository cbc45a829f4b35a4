//! A resumed parse equals a fresh one, edits keep the other rows, and salvage gives a sound file.

use std::path::Path;

use crate::{
    format::{
        inbox::{InboxIndex, Rows},
        salvage, sent,
    },
    json,
    limits::Limits,
    model::Message,
};

const ROW: &[u8] = br#"{"from":"a","text":"new","timestamp":"2026-01-01T00:00:00Z"}"#;

fn messages(bytes: &[u8]) -> Vec<Message> {
    let index = InboxIndex::parse(bytes, None, &Limits::new()).unwrap();
    Rows::new(bytes, Some(&index)).list(Path::new(""), true).into_vec()
}

pub fn check(bytes: &[u8]) {
    let (limits, path) = (Limits::new(), Path::new(""));
    let (bytes, other_tail) = super::halves(bytes);
    let mended = salvage::inbox(bytes, super::NOW, &limits);
    let mended_index = InboxIndex::parse(&mended, None, &limits).unwrap();
    assert!(
        Rows::new(&mended, Some(&mended_index)).all().all(|row| salvage::row_fault(row).is_none())
    );

    if str::from_utf8(bytes).is_ok() && bytes.starts_with(b"[") && !bytes.contains(&0) {
        assert_eq!(
            InboxIndex::parse(bytes, None, &limits).is_ok(),
            json::parse(bytes, limits.depth).is_ok()
        );
    }
    let Ok(index) = InboxIndex::parse(bytes, None, &limits) else { return };
    let rows = Rows::new(bytes, Some(&index));
    let all = rows.list(path, true).into_vec();
    assert_eq!(messages(&mended).len(), all.len());

    let kept = bytes.len() - other_tail.first().map_or(0, |cut| usize::from(*cut)).min(bytes.len());
    let changed = [&bytes[..kept], other_tail.get(1..).unwrap_or_default()].concat();
    let read = |earlier| {
        Some(
            Rows::new(&changed, Some(&InboxIndex::parse(&changed, earlier, &limits).ok()?))
                .list(path, true),
        )
    };
    assert_eq!(read(Some((index.clone(), kept))), read(None));

    assert_eq!(messages(&rows.appended(&[ROW]).concat()).split_last().unwrap().1, all);
    let marked: Vec<_> =
        all.iter().map(|message| Message { read: true, ..message.clone() }).collect();
    assert_eq!(
        messages(&rows.marked_read(rows.rows_of(&all.iter().collect::<Vec<_>>())).0.concat()),
        marked
    );
    let (positions, removed): (Vec<_>, Vec<_>) =
        rows.read_rows().map(|row| (row.position, row.message)).unzip();
    assert_eq!(
        (removed, messages(&rows.without(&positions).concat())),
        all.iter().cloned().partition(|message| message.read)
    );
    assert_eq!(sent::list(rows, path).len(), all.len());
    if let Some(extended) = sent::extended(rows, "lead", &[ROW], 4096) {
        assert_eq!(messages(&extended).last().unwrap().text, "new");
    }
}
