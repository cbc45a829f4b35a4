//! Sixteen processes and a watcher on one team. `HIVE_SOAK_SECONDS` sets the length of the run.

use std::{
    collections::BTreeMap,
    env, fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use hive_core::{Draft, Event, FindingKind, Hive, Team, Value};
use serde_json::json;

use crate::support::{BOB, TIME, World, report, reports, role, this_test_as};

const ROLES: [(&str, usize); 7] = [
    ("sender", 6),
    ("client", 2),
    ("creator", 2),
    ("joiner", 1),
    ("doctor", 1),
    ("reader", 1),
    ("claimer", 3),
];
const PRODUCERS: usize = 12;
const PACE: Duration = Duration::from_millis(40);

/// Counts by name. Sums of ids and of their squares stand in for sets, to keep memory flat.
type Tally = BTreeMap<String, u64>;

#[test]
fn a_long_mixed_run_loses_nothing_and_does_not_grow() {
    if let Some(role) = role() {
        return work(&role);
    }
    let seconds: u64 = env::var("HIVE_SOAK_SECONDS").map_or(4, |seconds| seconds.parse().unwrap());
    let world = World::new();
    let watcher = world.hive.watch().unwrap();
    let names = ROLES
        .iter()
        .flat_map(|(role, count)| (0..*count).map(move |number| format!("{role}{number}")));
    let mut producers: Vec<_> =
        names.map(|name| this_test_as(&name, world.root.path()).spawn().unwrap()).collect();
    let consumers = producers.split_off(PRODUCERS);

    let (started, mut gauge, mut watched) = (Instant::now(), Gauge::default(), Tally::new());
    while started.elapsed().as_secs() < seconds {
        if started.elapsed().as_secs() >= seconds / 4 {
            fs::create_dir_all(world.path("warm")).unwrap();
        }
        gauge.tick(&world.path("warm"));
        for event in watcher.poll(PACE).unwrap() {
            assert!(!matches!(event, Event::Problem { .. }), "{event:?}");
            if let Event::MessageAdded { message, .. } = event {
                let number: u64 = message.text.parse().unwrap();
                assert!(watched.insert(message.sender, number) < Some(number), "reported twice");
            }
        }
        thread::sleep(PACE);
    }
    println!("the watcher: {}", gauge.finish());
    fs::write(world.path("stop"), "").unwrap();
    let produced = total(reports(producers));
    fs::write(world.path("drain"), "").unwrap();
    let consumed = total(reports(consumers));

    println!("{produced:?}");
    assert!(produced.len() == 11 && produced.values().all(|count| *count > 0), "{produced:?}");
    assert_eq!(consumed, produced);
    watcher.poll(Duration::ZERO).unwrap();
    assert_eq!(watcher.snapshot(), Hive::open(&world.root).unwrap().watch().unwrap().snapshot());
    assert_eq!(world.hive.doctor().unwrap(), []);
}

fn total(lines: Vec<String>) -> Tally {
    let mut total = Tally::new();
    for line in lines {
        let (tally, gauge): (Tally, String) = serde_json::from_str(&line).unwrap();
        println!("{gauge}");
        tally.into_iter().for_each(|(name, count)| *total.entry(name).or_default() += count);
    }
    total
}

fn work(name: &str) {
    let hive = Hive::open(".").unwrap();
    let (team, role) = (hive.team("crew").unwrap(), name.trim_end_matches(char::is_numeric));
    let end = Path::new(if matches!(role, "reader" | "claimer") { "drain" } else { "stop" });
    let (mut tally, mut gauge) = (Tally::new(), Gauge::default());
    loop {
        let is_last = end.exists();
        let found_work = step(&hive, &team, role, name, &mut tally);
        gauge.tick(Path::new("warm"));
        if is_last && !found_work {
            return report(json!([tally, format!("{name}: {}", gauge.finish())]));
        }
        thread::sleep(if found_work { Duration::ZERO } else { PACE });
    }
}

/// Whether a consumer found something to consume.
fn step(hive: &Hive, team: &Team, role: &str, name: &str, tally: &mut Tally) -> bool {
    let (tasks, inbox) = (team.tasks(), team.inbox("bob").unwrap());
    match role {
        "sender" => drop(
            team.send("bob", Draft::new(count(tally, name, 1).to_string()).sender(name)).unwrap(),
        ),
        "client" => append_in_place(
            json!({"from": name, "text": count(tally, name, 1).to_string(), "timestamp": TIME}),
        ),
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

fn count(tally: &mut Tally, name: &str, more: u64) -> u64 {
    let count = tally.entry(name.to_owned()).or_default();
    *count += more;
    *count
}

fn count_task(tally: &mut Tally, id: &str) {
    let id: u64 = id.parse().unwrap();
    for (name, more) in [("tasks", 1), ("task ids", id), ("task ids squared", id * id)] {
        count(tally, name, more);
    }
}

/// As an old client sends: under its lock, and over the file itself.
fn append_in_place(row: Value) {
    let lock = format!("{BOB}.lock");
    while fs::create_dir(&lock).is_err() {
        thread::sleep(Duration::from_millis(2));
    }
    let mut rows: Vec<Value> = serde_json::from_slice(&fs::read(BOB).unwrap()).unwrap();
    rows.push(row);
    fs::write(BOB, serde_json::to_string_pretty(&rows).unwrap()).unwrap();
    fs::remove_dir(lock).unwrap();
}

/// This process's resident KiB and open descriptors, once it was warm.
#[derive(Default)]
struct Gauge(Option<(usize, usize)>);

impl Gauge {
    fn tick(&mut self, warm: &Path) {
        if self.0.is_none() && warm.exists() {
            self.0 = Some(Self::read());
        }
    }

    fn finish(&self) -> String {
        let (now, warm) = (Self::read(), self.0.unwrap());
        let figures = format!("{} to {} KiB, {} to {} descriptors", warm.0, now.0, warm.1, now.1);
        // In the everyday run, the parent shares its process with the other tests.
        if role().is_some() || env::var_os("HIVE_SOAK_SECONDS").is_some() {
            assert!(now.0 < warm.0 + 8192 && now.1 <= warm.1 + 1, "{figures}");
        }
        figures
    }

    fn read() -> (usize, usize) {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap();
        (resident.parse().unwrap(), fs::read_dir("/proc/self/fd").unwrap().count())
    }
}
