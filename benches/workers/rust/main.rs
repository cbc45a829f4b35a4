//! Runs one Rust contender for the harness. `harness/worker.py` describes the protocol.

mod browsing;
mod floor;
mod hive;
mod peers;

use std::{
    env, io,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use hive_core::Durability;
use serde::Deserialize;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const TEAM: &str = "bench";
const SENDER: &str = "team-lead";
const RECIPIENT: &str = "bob";
const SUMMARY: &str = "Status";
const DESCRIPTION: &str = "Made by the benchmark";
const TIMESTAMP: &str = "2026-03-01T00:00:00.000Z";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    op: String,
    text: String,
    fresh: bool,
    count: usize,
    seconds: f64,
    pause: f64,
}

trait Contender {
    fn run(&mut self, request: &Request) -> Result<Vec<String>>;
}

fn inbox_path(root: &Path) -> PathBuf {
    root.join(format!("teams/{TEAM}/inboxes/{RECIPIENT}.json"))
}

fn open(name: &str, root: &Path) -> Result<Box<dyn Contender>> {
    Ok(match name {
        "hive" => Box::new(hive::Subject::open(root, Durability::Off)?),
        "hive-fsync" => Box::new(hive::Subject::open(root, Durability::Full)?),
        "floor" => Box::new(floor::Floor::new(root, true)),
        "floor-unlocked" => Box::new(floor::Floor::new(root, false)),
        "agent-teams" => Box::new(peers::AgentTeams::new(root)),
        "agent-team-mail-core" => Box::new(peers::TeamMail::new(root)),
        _ => return Err(format!("no contender is named {name}").into()),
    })
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}

fn burst(contender: &mut dyn Contender, request: &Request) -> Value {
    let (started, mut sent, mut errors, mut worst) = (Instant::now(), Vec::new(), 0, 0.0_f64);
    for number in 0..request.count {
        if started.elapsed().as_secs_f64() > request.seconds {
            break;
        }
        let text = format!("{} {number}", request.text);
        let send = Request { op: "send".into(), text, ..Request::default() };
        let before = Instant::now();
        match contender.run(&send) {
            Ok(_) => sent.push(send.text),
            Err(_) => errors += 1,
        }
        worst = worst.max(milliseconds(before));
        thread::sleep(Duration::from_secs_f64(request.pause));
    }
    json!({ "ms": worst, "values": sent, "errors": errors })
}

fn main() -> Result<()> {
    let [_, name, root] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: worker CONTENDER ROOT".into());
    };
    let mut handle = None;
    for line in io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        if request.fresh {
            handle = None; // Freeing the old cache is no part of a cold call.
        }
        let started = Instant::now();
        let contender = match &mut handle {
            Some(contender) => contender,
            none => none.insert(open(name, Path::new(root))?),
        };
        let reply = match request.op.as_str() {
            "open" => json!({ "ms": 0, "values": [] }),
            "burst" => burst(contender.as_mut(), &request),
            _ => {
                let values = contender.run(&request)?;
                let ms = milliseconds(started);
                json!({ "ms": ms, "values": values })
            }
        };
        println!("{reply}");
    }
    Ok(())
}
