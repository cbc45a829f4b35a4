//! The roles that share one inbox, the tasks and the roster.

use std::{fs, thread, time::Duration};

use hive_core::{Draft, FindingKind, Value};
use serde_json::json;

use super::worker::{PACE, Tally, Worker, count};
use crate::support::{BOB, TIME};

pub(super) fn work(worker: &mut Worker) {
    worker.repeat(step);
}

/// Whether a consumer found something to consume.
fn step(worker: &mut Worker) -> bool {
    let role = worker.role();
    let Worker { name, hive, team, tally, .. } = worker;
    let (tasks, inbox) = (team.tasks(), team.inbox("bob").unwrap());
    match role {
        "sender" => drop(
            team.send("bob", Draft::new(count(tally, name, 1).to_string()).sender(&*name)).unwrap(),
        ),
        "client" => {
            let text = count(tally, name, 1).to_string();
            let row = json!({"from": name, "text": text, "timestamp": TIME});
            edit_in_place(BOB, |rows| rows.push(row));
        }
        "creator" if tasks.list().unwrap().len() < 20 => {
            count_task(tally, &tasks.create("Work").unwrap().id)
        }
        "creator" => {}
        "joiner" => drop(team.join("visitor").unwrap().leave().unwrap()),
        "doctor" => {
            // The reader can fall behind, and that is no fault of the files.
            let findings = hive.doctor().unwrap();
            assert!(
                findings.iter().all(|found| found.kind == FindingKind::OversizedInbox),
                "{findings:?}"
            );
            thread::sleep(PACE * 10);
        }
        "reader" => {
            let mail = inbox.unread().unwrap();
            for message in &mail {
                assert_eq!(
                    message.text,
                    count(tally, &message.sender, 1).to_string(),
                    "lost, doubled or out of order"
                );
            }
            inbox.mark_read(mail.iter().map(|message| &message.id)).unwrap();
            inbox.prune(50).unwrap();
            return !mail.is_empty();
        }
        _ => {
            let Some(task) = tasks.claim_next("bob").unwrap() else { return false };
            count_task(tally, &task.id);
            tasks.complete(&task.id).unwrap();
            tasks.delete(&task.id).unwrap();
            return true;
        }
    }
    false
}

fn count_task(tally: &mut Tally, id: &str) {
    let id: u64 = id.parse().unwrap();
    for (name, more) in [("tasks", 1), ("task ids", id), ("task ids squared", id * id)] {
        count(tally, name, more);
    }
}

/// As a client changes an inbox: under its lock, and over the file itself.
pub(super) fn edit_in_place<T>(inbox: &str, edit: impl FnOnce(&mut Vec<Value>) -> T) -> T {
    let lock = format!("{inbox}.lock");
    while fs::create_dir(&lock).is_err() {
        thread::sleep(Duration::from_millis(2));
    }
    let mut rows: Vec<Value> = serde_json::from_slice(&fs::read(inbox).unwrap()).unwrap();
    let result = edit(&mut rows);
    fs::write(inbox, serde_json::to_string_pretty(&rows).unwrap()).unwrap();
    fs::remove_dir(lock).unwrap();
    result
}
