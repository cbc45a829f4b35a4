//! Busy writers, killed at random moments. `HIVE_KILLS` says how many.

use std::{
    collections::HashSet,
    env,
    io::{BufRead, BufReader, Lines},
    os::unix::process::ExitStatusExt,
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::Duration,
};

use hive_core::{Hive, NewTask};
use serde_json::json;

use crate::files::{CONFIG, Root};

/// A root is reused this often, so that writers meet what the dead have left.
const PAIRS_PER_ROOT: usize = 20;

/// Writes until it is killed, and prints a line for each acknowledgement.
fn write_until_killed(root: &str, name: &str) {
    let team = Hive::open(root).unwrap().team("crew").unwrap();
    let tasks = team.tasks();
    println!("\nready");
    for round in 0.. {
        let text = format!("{name}-{round}");
        team.send("bob", &*text).unwrap();
        println!("sent {text}");
        let id = tasks.create(NewTask::new(&text).blocked_by(["3"])).unwrap().id;
        println!("created {id}");
        if round % 2 == 0 {
            println!("deleting {id}");
            tasks.delete(&id).unwrap();
            println!("deleted {id}");
        } else {
            tasks.complete(&id).unwrap();
            println!("completed {id}");
            team.add_member(&text).unwrap();
            println!("added {text}");
        }
    }
}

struct Victim(Child, Lines<BufReader<ChildStdout>>);

impl Victim {
    fn start(root: &Root, name: &str) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env("HIVE_TEST_ROOT", root.path())
            .env("HIVE_TEST_VICTIM", name)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        lines.find(|line| line.as_ref().unwrap() == "ready");
        Self(child, lines)
    }

    /// Gives what it had been told was done.
    fn kill_soon(mut self) -> Vec<String> {
        let micros = uuid::Uuid::new_v4().as_u64_pair().1 % 40_000;
        thread::sleep(Duration::from_micros(micros));
        self.0.kill().unwrap();
        assert!(self.0.wait().unwrap().signal().is_some(), "the writer failed by itself");
        self.1.map(Result::unwrap).collect()
    }
}

fn assert_kept(root: &Root, log: &[String]) {
    let (state, mail) = (root.state(), root.mail());
    assert_eq!(mail.iter().collect::<HashSet<_>>().len(), mail.len(), "a message is there twice");
    let members = state[CONFIG].1["members"].as_array().unwrap();
    let mut ids = HashSet::new();
    for (verb, what) in log.iter().filter_map(|line| line.split_once(' ')) {
        let task = state.get(&format!("tasks/crew/{what}.json")).map(|(_, task)| task);
        let is_kept = match verb {
            "sent" => mail.iter().any(|text| text == what),
            "created" => {
                assert!(ids.insert(what), "id {what} was given twice");
                let edges = state["tasks/crew/3.json"].1["blocks"].as_array().unwrap();
                (task.is_some() && edges.contains(&json!(what)))
                    || log.contains(&format!("deleting {what}"))
            }
            "deleting" => true,
            "deleted" => task.is_none(),
            "completed" => task.is_some_and(|task| task["status"] == "completed"),
            "added" => members.iter().any(|member| member["name"] == what),
            _ => panic!("unknown line: {verb}"),
        };
        assert!(is_kept, "lost: {verb} {what}");
    }
}

#[test]
fn random_kills_tear_no_file_and_lose_no_acknowledged_write() {
    if let (Ok(root), Ok(name)) = (env::var("HIVE_TEST_ROOT"), env::var("HIVE_TEST_VICTIM")) {
        return write_until_killed(&root, &name);
    }
    let kills: usize = env::var("HIVE_KILLS").map_or(40, |kills| kills.parse().unwrap());
    let pairs: Vec<usize> = (0..kills.div_ceil(2)).collect();
    let (mut acknowledged, mut locks_left) = (0, 0);
    for pairs in pairs.chunks(PAIRS_PER_ROOT) {
        let (root, mut log) = (Root::new(), Vec::new());
        for pair in pairs {
            let victims = ["a", "b"].map(|side| Victim::start(&root, &format!("{side}{pair}")));
            log.extend(victims.into_iter().flat_map(Victim::kill_soon));
            assert_kept(&root, &log);
            locks_left += root.locks().len();
            root.age_locks();
        }
        acknowledged += log.iter().filter(|line| !line.starts_with("deleting")).count();
    }
    println!("{kills} kills, {acknowledged} acknowledged writes, {locks_left} locks left behind");
    assert!(acknowledged > 0);
}
