//! Mail to an agent that deletes what it takes, so that receipts and history need its transcript.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom, Write},
    mem, thread,
};

use hive_core::{Draft, HistoryEntry, MessageState, Timestamp, Value};
use serde_json::json;

use super::{
    files::edit_in_place,
    worker::{PACE, PATIENCE, Tally, Worker, count},
};

pub(super) const AGENT: &str = "ann";
const INBOX: &str = "teams/crew/inboxes/ann.json";
const TRANSCRIPT: &str = "projects/p/ann.jsonl";

/// The index keeps each message of a transcript, and a few hundred bytes for its response.
pub(super) const BYTES_PER_TURN: usize = 2048;
/// A handle remembers this many messages that no file holds any more.
const REMEMBERED: usize = 10_000;
const BYTES_PER_MESSAGE: usize = 1024;

/// As a recent client: empties its inbox, and then answers each message with that message's text.
pub(super) fn agent(worker: &mut Worker) {
    fs::create_dir_all("projects/p").unwrap();
    let mut transcript = File::create_new(TRANSCRIPT).unwrap();
    let mut written = 0;
    worker.repeat(|worker| {
        if worker.team.inbox(AGENT).unwrap().unread().unwrap().is_empty() {
            return false;
        }
        for mail in edit_in_place(INBOX, mem::take) {
            let [sender, text] = ["from", "text"].map(|key| mail[key].as_str().unwrap());
            assert_eq!(text, count(&mut worker.tally, sender, 1).to_string(), "from {sender}");
            transcript.write_all(turn(&mut written, sender, text).as_bytes()).unwrap();
        }
        true
    });
}

fn turn(written: &mut u64, sender: &str, text: &str) -> String {
    let frame = format!("<teammate-message teammate_id=\"{sender}\">\n{text}\n</teammate-message>");
    let response = json!({
        "id": format!("response-{written}"), "model": "m", "stop_reason": "end_turn",
        "content": [{"type": "text", "text": format!("{sender} {text}")}],
        "usage": {"input_tokens": 1, "output_tokens": 1},
    });
    let mut row = |kind: &str, message: Value| {
        let parent = written.checked_sub(1).map(|parent| parent.to_string());
        let row = json!({
            "type": kind, "uuid": written.to_string(), "parentUuid": parent, "message": message,
            "timestamp": format!("{:.3}", Timestamp::now()), "sessionId": AGENT,
            "teamName": "crew", "agentName": AGENT, "version": "2.1.358",
        });
        *written += 1;
        format!("{row}\n")
    };
    row("user", json!({"content": frame})) + &row("assistant", response)
}

/// Sends, and follows each receipt to its end. The first stays seen, however old it gets.
pub(super) fn asker(worker: &mut Worker) {
    let mut first = None;
    worker.repeat(|Worker { name, team, tally, gauge, .. }| {
        let text = count(tally, name, 1).to_string();
        let receipt = team.send(AGENT, Draft::new(&text).sender(&*name)).unwrap();
        assert_ne!(team.wait_until_taken(&receipt, PATIENCE).unwrap(), MessageState::Queued);
        assert_eq!(team.wait_until_seen(&receipt, PATIENCE).unwrap(), MessageState::Seen);
        assert!(was_shown_lately(name, &text), "{name} was told too soon that {text} was seen");
        let first = first.get_or_insert(receipt);
        assert_eq!(team.message_state(first).unwrap(), MessageState::Seen);
        gauge.allow(super::ASKERS * BYTES_PER_TURN);
        false
    });
}

/// Reads only the transcript's end, to keep memory flat.
fn was_shown_lately(sender: &str, text: &str) -> bool {
    let (mut file, mut end) = (File::open(TRANSCRIPT).unwrap(), String::new());
    let length = file.metadata().unwrap().len();
    file.seek(SeekFrom::Start(length.saturating_sub(1 << 19))).unwrap();
    file.read_to_string(&mut end).unwrap();
    end.contains(&format!("\\\"{sender}\\\">\\n{text}\\n"))
}

/// Reads the whole history again and again. Its tally is what the last one has of the agent's mail.
pub(super) fn historian(worker: &mut Worker) {
    let mut known = (0, 0);
    worker.repeat(|Worker { team, tally, gauge, .. }| {
        let history = team.history().unwrap();
        // The only loss that it may list is of the other inbox's pruned mail, past the limit.
        let has_lost_early = !history.problems().is_empty() && history.len() < REMEMBERED;
        assert!(!has_lost_early && history.problems().len() <= 1, "{:?}", history.problems());
        let (to_agent, others): (Vec<_>, Vec<_>) =
            history.iter().partition(|entry| entry.recipient == AGENT);
        assert_once_and_in_order(&to_agent);

        let mut seen = Tally::new();
        for entry in to_agent.iter().filter(|entry| entry.state == MessageState::Seen) {
            assert_eq!(entry.text, count(&mut seen, &entry.sender, 1).to_string(), "{entry:?}");
        }
        assert!(tally.iter().all(|(name, before)| seen.get(name) >= Some(before)), "mail vanished");
        *tally = seen;
        assert_once_and_in_order(&others);

        let now = (to_agent.len().max(known.0), others.len().min(REMEMBERED).max(known.1));
        gauge.allow((now.0 - known.0) * BYTES_PER_TURN + (now.1 - known.1) * BYTES_PER_MESSAGE);
        known = now;
        thread::sleep(PACE * 10);
        false
    });
}

fn assert_once_and_in_order(entries: &[&HistoryEntry]) {
    let mut last = Tally::new();
    for entry in entries {
        let number = entry.text.parse().unwrap();
        assert!(last.insert(entry.sender.clone(), number) < Some(number), "{entry:?}");
    }
}
