//! Long-lived processes and a watcher on one team. `HIVE_SOAK_SECONDS` sets the length of the run.

mod conversation;
mod files;
mod gauge;
mod peers;
mod timeline;
mod worker;

use std::{
    env, fs,
    process::Child,
    thread,
    time::{Duration, Instant},
};

use hive_core::{Draft, Event, Hive};

use self::{
    Group::*,
    conversation::{AGENT, BYTES_PER_TURN},
    gauge::Gauge,
    timeline::LAST_SENDER,
    worker::{PACE, Tally, Worker, count},
};
use crate::support::{World, reports, role, this_test_as};

const ASKERS: usize = 2;
static ROLES: [Role; 13] = [
    Role::new("sender", 6, Producers, files::work),
    Role::new("client", 2, Producers, files::work),
    Role::new("creator", 2, Producers, files::work),
    Role::new("joiner", 1, Producers, files::work),
    Role::new("doctor", 1, Producers, files::work),
    Role::new("asker", ASKERS, Producers, conversation::asker),
    Role::new("caller", 1, Producers, peers::caller),
    Role::new("reader", 1, Consumers, files::work),
    Role::new("claimer", 3, Consumers, files::work),
    Role::new("agent", 1, Consumers, conversation::agent),
    Role::new("echo", 1, Consumers, peers::echo),
    Role::new("historian", 1, Historians, conversation::historian),
    Role::new("follower", 1, Followers, timeline::follower),
];

struct Role {
    name: &'static str,
    processes: usize,
    group: Group,
    work: fn(&mut Worker),
}

impl Role {
    const fn new(
        name: &'static str,
        processes: usize,
        group: Group,
        work: fn(&mut Worker),
    ) -> Self {
        Self { name, processes, group, work }
    }
}

/// Processes that end together, and whose tallies are added up.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    Producers,
    Consumers,
    Historians,
    Followers,
}

impl Group {
    fn start(self, world: &World) -> Vec<Child> {
        let roles = ROLES.iter().filter(|role| role.group == self);
        let names = roles.flat_map(|role| (0..role.processes).map(|n| format!("{}{n}", role.name)));
        // A peer makes its socket in the temporary folder.
        let start = |name: String| {
            this_test_as(&name, world.root.path()).env("TMPDIR", env::temp_dir()).spawn().unwrap()
        };
        names.map(start).collect()
    }

    fn end_file(self) -> &'static str {
        match self {
            Producers => "stop",
            Consumers => "drain",
            Historians | Followers => "done",
        }
    }

    fn end(self, world: &World, processes: Vec<Child>) -> Tally {
        fs::write(world.path(self.end_file()), "").unwrap();
        let mut total = Tally::new();
        for line in reports(processes) {
            let (tally, figures): (Tally, String) = serde_json::from_str(&line).unwrap();
            println!("{figures}");
            tally.iter().for_each(|(name, more)| _ = count(&mut total, name, *more));
        }
        total
    }
}

#[test]
fn a_long_mixed_run_loses_nothing_and_does_not_grow() {
    if let Some(name) = role() {
        let role = ROLES.iter().find(|role| name.starts_with(role.name)).unwrap();
        return (role.work)(&mut Worker::new(name, role));
    }
    let asked_for = env::var("HIVE_SOAK_SECONDS").ok().map(|seconds| seconds.parse().unwrap());
    let seconds: u64 = asked_for.unwrap_or(4);
    let world = World::new();
    world.team.add_member(AGENT).unwrap();
    let watcher = world.hive.watch().unwrap();
    let [producers, consumers, historians, followers] =
        [Producers, Consumers, Historians, Followers].map(|group| group.start(&world));

    let (started, mut gauge, mut watched) = (Instant::now(), Gauge::default(), Tally::new());
    loop {
        if started.elapsed().as_secs() >= seconds / 4 {
            fs::create_dir_all(world.path("warm")).unwrap();
        }
        gauge.tick(&world.path("warm"));
        if started.elapsed().as_secs() >= seconds && world.path("warm").exists() {
            break;
        }
        for event in watcher.poll(PACE).unwrap() {
            assert!(!matches!(event, Event::Problem { .. }), "{event:?}");
            if let Event::MessageAdded { message, .. } = event {
                let number: u64 = message.text.parse().unwrap();
                gauge.allow(if message.sender.starts_with("asker") { BYTES_PER_TURN } else { 0 });
                assert!(watched.insert(message.sender, number) < Some(number), "reported twice");
            }
        }
        thread::sleep(PACE);
    }
    let figures = gauge.finish();
    let mut produced = Producers.end(&world, producers);
    let last = Draft::new(count(&mut produced, LAST_SENDER, 1).to_string());
    world.team.send(AGENT, last.sender(LAST_SENDER)).unwrap();
    let consumed = Consumers.end(&world, consumers);
    let in_history = Historians.end(&world, historians);
    let followed = Followers.end(&world, followers);

    println!("the watcher: {figures:?}\n{produced:?}");
    // In the everyday run, the watcher shares its process with the other tests.
    assert!(figures.is_ok() || asked_for.is_none(), "the watcher has grown");
    assert!(produced.len() == 15 && produced.values().all(|count| *count > 0), "{produced:?}");
    assert_eq!(consumed, produced);
    let mut asked = produced;
    asked.retain(|name, _| name.starts_with("asker") || name == LAST_SENDER);
    assert_eq!(in_history, asked);
    timeline::check_journal(world.root.path(), &followed, &asked);
    watcher.poll(Duration::ZERO).unwrap();
    assert_eq!(
        watcher.snapshot().unwrap(),
        Hive::open(&world.root).unwrap().watch().unwrap().snapshot().unwrap()
    );
    assert_eq!(world.hive.doctor().unwrap(), []);
}
