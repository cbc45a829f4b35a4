//! Spawned agents, with a stub in the client's place. The real one is in `scripts/test-client`.

mod asking;
mod crashing;
mod health;
mod limits;
mod mail;
mod spending;
mod starting;
mod stopping;
mod trust;

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use hive_core::{Agent, AgentState, IdleNotification, Lead, Message, Payload, SpawnOptions};

use crate::support::*;

pub(crate) const STUB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stub-client/claude");

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A team's lead, whose agents end with the test.
struct Crew {
    world: World,
    lead: Lead,
}

impl Crew {
    fn new() -> Self {
        Self::of(World::new())
    }

    fn of(world: World) -> Self {
        world.team.remove_member("bob").unwrap();
        Self { lead: world.team.as_lead().unwrap(), world }
    }

    fn options(&self) -> SpawnOptions {
        let log = self.world.path("stub.log").display().to_string();
        SpawnOptions::new().program(STUB).cwd(self.world.root.path()).env([("STUB_LOG", log)])
    }

    fn spawn(&self, prompt: &str) -> Agent {
        self.lead.spawn("bob", self.options().prompt(prompt)).unwrap()
    }

    /// Options for an agent whose turn is that shell script, whenever it hears `SCRIPT`.
    fn scripted(&self, turn: &str) -> SpawnOptions {
        self.options().env([("STUB_TURN", turn)])
    }

    /// What follows that word in each line of the stub's log that starts with it.
    fn logged(&self, word: &str) -> Vec<String> {
        let log = fs::read_to_string(self.world.path("stub.log")).unwrap_or_default();
        log.lines().filter_map(|line| Some(line.strip_prefix(word)?.trim().to_owned())).collect()
    }

    fn times_heard(&self, text: &str) -> usize {
        self.logged("heard").iter().map(|line| line.matches(text).count()).sum()
    }

    /// The lead's next message, acknowledged.
    fn next(&self) -> Message {
        let message = self.lead.receive(PATIENCE).unwrap()[0].clone();
        self.lead.acknowledge([&message]).unwrap();
        message
    }

    fn next_idle(&self) -> IdleNotification {
        match self.next().payload {
            Some(Payload::IdleNotification(notice)) => notice,
            other => panic!("{other:?} is no idle notice"),
        }
    }

    fn next_exit(&self) -> String {
        match self.next().payload {
            Some(Payload::TeammateTerminated(notice)) => notice.message,
            other => panic!("{other:?} tells of no exit"),
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.lead.close().unwrap();
    }
}

/// The shell command with which the stub writes that row.
fn echo(row: &serde_json::Value) -> String {
    format!("echo '{row}'")
}

fn reasons(agent: &Agent) -> Vec<String> {
    agent.problems().iter().map(|problem| problem.reason.clone()).collect()
}

#[track_caller]
fn until(mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "it never came true");
        thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
fn until_state(agent: &Agent, state: AgentState) {
    until(|| agent.state() == state);
}

fn is_running(pid: impl std::fmt::Display) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
