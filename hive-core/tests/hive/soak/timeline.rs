//! A timeline that follows the whole run, and what its journal must hold afterwards.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    time::{Duration, Instant},
};

use hive_core::{EntryKind, Hive, MessageState, TimelineOptions};

use super::{
    conversation::AGENT,
    worker::{PACE, PATIENCE, Tally, Worker, count},
};

const JOURNAL: &str = "journal.jsonl";
/// The sender of the run's last message, whose text is `1`.
pub(super) const LAST_SENDER: &str = "last";
/// A timeline keeps a few hundred bytes for each entry.
const BYTES_PER_ENTRY: usize = 512;

/// Follows up to the answer to the last message. Its tally identifies the entries that it was given.
pub(super) fn follower(worker: &mut Worker) {
    let timeline = worker.team.timeline_with(TimelineOptions::new().journal(JOURNAL)).unwrap();
    let (mut digest, mut has_all, mut heard) = (DefaultHasher::new(), false, Instant::now());
    let last_answer = format!("{LAST_SENDER} 1");
    worker.repeat(|Worker { tally, gauge, .. }| {
        for entry in timeline.poll(PACE).unwrap() {
            assert_eq!(entry.seq, count(tally, "entries", 1));
            entry.hash(&mut digest);
            has_all |=
                matches!(entry.kind, EntryKind::TurnEnded { text, .. } if text == last_answer);
            gauge.allow(BYTES_PER_ENTRY);
            heard = Instant::now();
        }
        assert!(heard.elapsed() < PATIENCE, "the timeline has stalled");
        tally.insert("digest".into(), digest.finish());
        !has_all
    });
}

/// `followed` is the follower's tally, and `asked` counts each sender's mail to the agent.
pub(super) fn check_journal(root: &Path, followed: &Tally, asked: &Tally) {
    let (hive, journal) = (Hive::open(root).unwrap(), root.join(JOURNAL));
    let mut entries = hive.read_journal(&journal, 0).unwrap();
    let mut digest = DefaultHasher::new();
    entries.iter().for_each(|entry| entry.hash(&mut digest));
    assert_eq!((entries.len() as u64, digest.finish()), (followed["entries"], followed["digest"]));
    // Whatever a resumed timeline adds is held to the same rules, so it can repeat nothing.
    let resumed = hive.resume_timeline(&journal, followed["entries"]).unwrap();
    entries.extend(resumed.poll(Duration::ZERO).unwrap());

    let [mut told, mut seen, mut answered, mut latest] = [(); 4].map(|()| Tally::new());
    let (mut unseen, mut tasks, mut tokens) = (HashMap::new(), HashSet::new(), 0);
    for entry in &entries {
        match &entry.kind {
            EntryKind::Message { message, .. } if message.recipient == AGENT => {
                let number = count(&mut told, &message.sender, 1);
                assert_eq!(message.text, number.to_string(), "{entry:?}");
                if message.state == MessageState::Seen {
                    count(&mut seen, &message.sender, 1);
                } else {
                    unseen.insert(entry.seq, &message.sender);
                }
            }
            // Mail that is pruned between two looks leaves no trace, so this can have gaps.
            EntryKind::Message { message, .. } => {
                let number = message.text.parse().unwrap();
                assert!(latest.insert(message.sender.clone(), number) < Some(number), "{entry:?}");
            }
            EntryKind::MessageStateChanged { message_seq, state: MessageState::Seen, .. } => {
                count(&mut seen, unseen.remove(message_seq).expect("seen twice"), 1);
            }
            EntryKind::TurnEnded { text, .. } => {
                let (sender, number) = text.split_once(' ').unwrap();
                assert_eq!(number, count(&mut answered, sender, 1).to_string(), "{entry:?}");
                assert!(answered.get(sender) <= seen.get(sender), "answered unseen: {entry:?}");
            }
            EntryKind::Spend { usage, .. } => tokens += usage.output_tokens,
            EntryKind::TaskAdded { task, .. } => assert!(tasks.insert(&task.id), "{entry:?}"),
            EntryKind::Problem { .. } => panic!("{entry:?}"),
            _ => {}
        }
    }
    assert_eq!([&told, &seen, &answered], [asked; 3]);
    assert_eq!(tokens, asked.values().sum::<u64>());
    println!("the timeline: {} entries", entries.len());
}
