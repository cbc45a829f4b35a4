//! Recorded runs, read in pieces by processes that are killed at any byte of the journal.

use std::{collections::BTreeMap, fs, time::UNIX_EPOCH};

use hive_core::{MessageState, Payload};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

/// What one agent has yet to write. Older releases start a file for each turn.
#[derive(Default)]
struct Unwritten(Vec<(PathBuf, Vec<u8>)>);

impl Unwritten {
    /// Empties the transcripts, and gives what each agent had written.
    fn of(world: &World) -> Vec<Self> {
        let mut agents = BTreeMap::<_, Self>::new();
        for transcript in world.team.transcripts().unwrap() {
            let bytes = fs::read(&transcript.path).unwrap();
            fs::write(&transcript.path, "").unwrap();
            agents.entry(transcript.member).or_default().0.push((transcript.path, bytes));
        }
        let last_time = |(_, bytes): &(PathBuf, Vec<u8>)| {
            let rows = serde_json::Deserializer::from_slice(bytes).into_iter::<Value>();
            rows.filter_map(|row| Some(row.unwrap()["timestamp"].as_str()?.to_owned())).max()
        };
        agents.values_mut().for_each(|agent| agent.0.sort_by_cached_key(last_time));
        agents.into_values().collect()
    }

    fn len(&self) -> usize {
        self.0.iter().map(|(_, bytes)| bytes.len()).sum()
    }

    fn write(&mut self, mut length: usize) {
        for (path, bytes) in &mut self.0 {
            let part = length.min(bytes.len());
            append(path, bytes.drain(..part));
            // As for the rest of the recording, so that no wait for a later row runs out.
            set_modified(path, 4_000_000_000);
            length -= part;
        }
    }
}

fn end(world: &World) -> Vec<TimelineEntry> {
    world.caught_up();
    fs::remove_dir_all(world.team.path()).unwrap();
    // Long ago, so that nothing waits for an exiting client's last rows.
    set_modified(&world.root.path().join("teams"), 0);
    world.caught_up()
}

/// What must not depend on when the files were read: each agent's own entries, each conversation,
/// and which messages were seen.
fn sequences(entries: &[TimelineEntry]) -> BTreeMap<String, Vec<String>> {
    let (mut all, mut seen) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for entry in entries.iter().rev() {
        let (key, line) = match &entry.kind {
            EntryKind::MessageStateChanged { message_seq, state, .. } => {
                seen.extend((*state == MessageState::Seen).then_some(message_seq));
                continue;
            }
            EntryKind::Message { message, .. } => {
                // The client sends these itself, so no call puts them among the sender's others.
                let is_notice = matches!(message.payload, Some(Payload::IdleNotification(_)));
                let pair = format!("{} to {}, {is_notice}", message.sender, message.recipient);
                (pair, format!("{}, seen: {}", words(entry), seen.contains(&&entry.seq)))
            }
            EntryKind::PresenceChanged { .. } => continue,
            EntryKind::MemberAdded { .. } | EntryKind::TeamEnded { .. } => {
                ("roster".to_owned(), words(entry))
            }
            kind => (format!("{:?}", entry.member), format!("{} {kind:?}", entry.timestamp)),
        };
        all.entry(key).or_default().insert(0, line);
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::with_cases(48)
    })]

    #[test]
    fn a_journal_that_is_cut_at_any_byte_is_carried_on_to_the_same_entries(
        release in prop::sample::select(&RELEASES[..]),
        cut: Index,
    ) {
        let world = World::recorded(release);
        // Otherwise a row that waits for a missing one would be given only by a slow look.
        let hour_ago = UNIX_EPOCH.elapsed().unwrap().as_secs() - 3600;
        world.team.transcripts().unwrap().iter().for_each(|it| set_modified(&it.path, hour_ago));
        let whole = news(&world.follow());
        let bytes = fs::read(world.journal()).unwrap();
        fs::write(world.journal(), &bytes[..cut.index(bytes.len())]).unwrap();
        let again = news(&world.follow());
        let undated = |entries: &[TimelineEntry]| {
            Vec::from_iter(entries.iter().map(|it| (it.seq, it.member.clone(), it.kind.clone())))
        };
        prop_assert_eq!(only(&again, |_| true), only(&whole, |_| true));
        prop_assert_eq!(undated(&again), undated(&whole));
        prop_assert_eq!(world.hive.read_journal(world.journal(), 0).unwrap(), again);
    }

    /// In each run, each agent's transcripts have grown by some bytes, and the process is killed while it
    /// writes its entries. The consumer has had only those that were written whole.
    #[test]
    fn transcripts_and_a_journal_that_are_cut_at_any_bytes_give_the_same_entries(
        release in prop::sample::select(&RELEASES[..]),
        runs in prop::collection::vec((any::<[Index; 4]>(), any::<Index>()), 1..5),
    ) {
        let expected = World::recorded(release);
        expected.follow();
        let world = World::recorded(release);
        let mut agents = Unwritten::of(&world);
        let (inboxes, aside) = (world.team.path().join("inboxes"), world.path("../aside"));
        fs::rename(&inboxes, &aside).unwrap();

        let mut consumed = news(&world.follow());
        for (growths, kill) in runs {
            for (agent, growth) in agents.iter_mut().zip(growths) {
                agent.write(growth.index(agent.len() + 1));
            }
            let before = fs::read(world.journal()).unwrap().len();
            let mut entries = news(&world.resume(consumed.len() as u64));
            let mut bytes = fs::read(world.journal()).unwrap();
            let before = before.min(bytes.len());
            bytes.truncate(before + kill.index(bytes.len() - before + 1));
            let whole_lines = bytes.iter().filter(|byte| **byte == b'\n').count();
            fs::write(world.journal(), bytes).unwrap();
            entries.retain(|entry| entry.seq < whole_lines as u64);
            consumed.extend(entries);
        }
        agents.iter_mut().for_each(|agent| agent.write(usize::MAX));
        fs::rename(aside, inboxes).unwrap();

        let entries = end(&world);
        prop_assert_eq!(&entries[..consumed.len()], &consumed[..]);
        let (found, expected) = (sequences(&entries), sequences(&end(&expected)));
        prop_assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(expected.keys()));
        for (key, lines) in expected {
            let same = found[&key].iter().zip(&lines).take_while(|(a, b)| a == b).count();
            prop_assert_eq!(found[&key].get(same), lines.get(same), "{} in {}", key, release);
        }
    }
}

#[test]
fn a_recorded_run_has_the_messages_and_the_usage_that_the_other_calls_give() {
    for release in RELEASES {
        let world = World::recorded(release);
        let (mut history, usage) =
            (told(&world.team.history().unwrap()), world.team.usage().unwrap());
        world.follow();
        let entries = end(&world);
        let mut found = messages(&entries);
        found.iter_mut().for_each(|line| *line = line.replacen(" message to ", ">", 1));
        found.sort();
        history.sort();
        assert_eq!(found, history, "{release}");

        let report = world.hive.journal_report(world.journal()).unwrap();
        for (name, spent) in usage {
            let summed = &report.members[&name].usage;
            assert_eq!((&summed.models, summed.tool_uses), (&spent.models, spent.tool_uses));
        }
        assert_eq!(report.problems, [], "{release}");
    }
}
