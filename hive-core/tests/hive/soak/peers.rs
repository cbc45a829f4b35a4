//! Two peers in two processes: one sends and asks, and the other answers.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use hive_core::{PeerMessageState, PeerOptions};

use super::worker::{PACE, PATIENCE, Worker, count};

const ECHO: &str = "echo";
const ECHO_IS_OPEN: &str = "echo-is-open";
/// Every this many messages, one is a question.
const ROUND: u64 = 4;
/// A peer keeps the states of this many of its messages.
const STATES: u64 = 100_000;
const BYTES_PER_STATE: usize = 512;

pub(super) fn caller(worker: &mut Worker) {
    let (me, started) = (worker.hive.peer(&worker.name).unwrap(), Instant::now());
    while !Path::new(ECHO_IS_OPEN).exists() {
        assert!(started.elapsed() < PATIENCE, "the other peer never opened");
        thread::sleep(PACE);
    }
    worker.repeat(|Worker { name, tally, gauge, .. }| {
        let mut next = || count(tally, name, 1).to_string();
        let receipts = Vec::from_iter((1..ROUND).map(|_| me.send(ECHO, &next()).unwrap()));
        let question = next();
        assert_eq!(me.ask(ECHO, &question, PATIENCE).unwrap().text, question);
        for receipt in &receipts {
            assert_eq!(me.wait_until_seen(receipt, PATIENCE).unwrap(), PeerMessageState::Seen);
        }
        let stray = me.receive(Duration::ZERO).unwrap();
        assert!(stray.is_empty() && stray.problems().is_empty(), "{stray:?}");
        if tally[name] <= STATES {
            gauge.allow(ROUND as usize * BYTES_PER_STATE);
        }
        false
    });
}

pub(super) fn echo(worker: &mut Worker) {
    let me = worker.hive.peer_with(ECHO, PeerOptions::new().listed(true)).unwrap();
    fs::write(ECHO_IS_OPEN, "").unwrap();
    worker.repeat(|Worker { tally, gauge, .. }| {
        let messages = me.receive(PACE).unwrap();
        assert_eq!(messages.problems(), []);
        for message in messages.iter() {
            let number = count(tally, &message.sender, 1);
            assert_eq!(message.text, number.to_string(), "lost, doubled or out of order");
            if number.is_multiple_of(ROUND) {
                me.reply(message, &message.text).unwrap();
                gauge.allow(if number / ROUND <= STATES { BYTES_PER_STATE } else { 0 });
            }
        }
        !messages.is_empty()
    });
}
