//! Spawned agents on Windows. This test's own program stands in for the client.

use std::{
    env,
    fs::File,
    io, thread,
    time::{Duration, Instant},
};

use hive_core::{Hive, SpawnOptions, Value};
use serde_json::json;

use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// It holds a lock for as long as it lives, and outlives its input.
fn act_as_client() {
    let alive = File::create("alive").unwrap();
    alive.lock().unwrap();
    for line in io::stdin().lines().map_while(Result::ok) {
        let id = &serde_json::from_str::<Value>(&line).unwrap()["request_id"];
        let response = json!({"subtype": "success", "request_id": id, "response": {}});
        println!("{}", json!({"type": "control_response", "response": response}));
    }
    thread::sleep(PATIENCE * 2);
}

fn until(mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "it never came true");
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn npms_client_is_found_and_ends_with_its_program() {
    match role().as_deref() {
        Some("client") => return act_as_client(),
        Some(_) => {
            let lead = Hive::open(".").unwrap().team("crew").unwrap().as_lead().unwrap();
            let home = env::current_dir().unwrap().display().to_string();
            let env = [("HIVE_TEST_ROLE", "client"), ("APPDATA", &home), ("PATH", "")];
            lead.spawn("ann", SpawnOptions::new().program("claude").cwd(".").env(env)).unwrap();
            return thread::sleep(PATIENCE);
        }
        None => {}
    }
    let (world, exe, test) = (World::new(), env::current_exe().unwrap(), thread::current());
    let script = format!("@\"{}\" --exact {} --nocapture\r\n", exe.display(), test.name().unwrap());
    world.put("npm/claude.cmd", script);
    let mut program = this_test_as("program", world.root.path()).spawn().unwrap();
    until(|| world.team.agents().unwrap().len() == 1);
    let has_ended = || File::open(world.path("alive")).unwrap().try_lock().is_ok();
    assert!(!has_ended());
    program.kill().unwrap();
    program.wait().unwrap();
    until(has_ended);
}
