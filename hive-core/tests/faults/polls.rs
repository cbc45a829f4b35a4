//! Whatever polls must not open files that have not changed: on Windows, that can fail the client's
//! rename. The child runs without change times, as there.

use std::{env, fs, process::Command, thread, time::Duration};

use hive_core::{AgentState, Hive, SpawnOptions, Team, TimelineOptions, WatchOptions};
use serde_json::json;

use crate::{
    files::{BOB, CONFIG, Root, T3, T4, row},
    writer::FOREVER,
};

/// Each poller gets this long, which is several of its looks.
const A_WHILE: Duration = Duration::from_millis(300);

/// Runs the test again as a child, and gives the data files that it opens in each [`phase`].
fn opened_by_phase(root: &Root) -> Vec<(String, Vec<String>)> {
    let scratch = tempfile::tempdir().unwrap();
    let (shim, trace) = (scratch.path().join("shim.so"), scratch.path().join("trace"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults/no_change_time.c");
    let built = Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&shim).status();
    assert!(built.expect("this test needs a C compiler").success());
    let child = Command::new("strace")
        .args(["-fqq", "-e", "trace=openat", "-E"])
        .arg(format!("LD_PRELOAD={}", shim.display()))
        .arg("-o")
        .arg(&trace)
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env_clear()
        .envs(env::var_os("PATH").map(|path| ("PATH", path)))
        .envs([("HOME", scratch.path()), ("TMPDIR", scratch.path())])
        .env("HIVE_TEST_ROOT", root.path())
        .output()
        .expect("these tests need strace: install it");
    assert!(child.status.success(), "{child:?}");

    let (mut phases, mut is_inside) = (Vec::new(), false);
    for line in fs::read_to_string(trace).unwrap().lines().filter(|it| it.contains("openat(")) {
        let path = line.split('"').nth(1).unwrap_or_default();
        if let Some(name) = path.strip_prefix("phase:") {
            is_inside = !name.is_empty();
            phases.extend(is_inside.then(|| (name.to_owned(), Vec::new())));
        } else if is_inside && path.contains(".json") && !line.contains("ENOENT") {
            phases.last_mut().unwrap().1.push(path.to_owned());
        }
    }
    phases
}

/// Runs `work` once to fill the cache, and again between two marks in the trace.
fn phase(name: &str, mut work: impl FnMut()) {
    work();
    let _ = fs::File::open(format!("phase:{name}"));
    work();
    let _ = fs::File::open("phase:");
}

fn child_team() -> Option<Team> {
    Some(Hive::open(env::var_os("HIVE_TEST_ROOT")?).unwrap().team("crew").unwrap())
}

/// Nothing is unread or free, one task is damaged, and the lead's transcript ends in half a row.
fn quiet_root() -> Root {
    let root = Root::new();
    let mut config = root.read(CONFIG);
    config["leadSessionId"] = "s".into();
    root.write(CONFIG, &config);
    root.write(BOB, &json!([row("read", true)]));
    root.write(&BOB.replace("bob", "team-lead"), &json!([]));
    fs::remove_file(root.join(T3)).unwrap();
    fs::write(root.join(T4), "{").unwrap();
    fs::create_dir_all(root.join("projects/p")).unwrap();
    fs::write(root.join("projects/p/s.jsonl"), r#"{"type":"#).unwrap();
    root.age("projects/p/s.jsonl");
    // Until then, the damaged task may be half-written.
    thread::sleep(A_WHILE);
    root
}

#[test]
fn no_wait_watcher_or_timeline_opens_an_unchanged_file() {
    if let Some(team) = child_team() {
        let (lead, bob) = (team.as_lead().unwrap(), team.join("bob").unwrap());
        for task in ["1", "2"] {
            team.tasks().update(task, hive_core::TaskUpdate::new().owner("team-lead")).unwrap();
        }
        thread::sleep(A_WHILE);
        phase("a plain read", || drop(team.inbox("bob").unwrap().unread().unwrap()));
        phase("receive", || assert!(lead.receive(A_WHILE).unwrap().is_empty()));
        phase("wait", || assert!(bob.wait(A_WHILE).unwrap().is_none()));
        phase("wait_until_done", || drop(lead.wait_until_done(A_WHILE).unwrap_err()));
        phase("wait_until_idle", || drop(lead.wait_until_idle(A_WHILE)));
        let relay = team.relay().unwrap();
        phase("relay", || assert!(relay.next_batch(A_WHILE).unwrap().is_none()));
        let watcher = team.watch_with(WatchOptions::new().polling(true)).unwrap();
        phase("watcher", || drop(watcher.poll(A_WHILE).unwrap()));
        let timeline = team.timeline_with(TimelineOptions::new().polling(true)).unwrap();
        return phase("timeline", || while !timeline.poll(A_WHILE).unwrap().is_empty() {});
    }
    let mut phases = opened_by_phase(&quiet_root());
    assert_eq!(phases.remove(0).1.len(), 1, "without a change time, a plain read compares bytes");
    assert_eq!(phases.len(), 7);
    assert!(phases.iter().all(|(_, opened)| opened.is_empty()), "{phases:#?}");
}

#[test]
fn no_supervisor_opens_an_unchanged_file() {
    if let Some(team) = child_team() {
        let stub = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stub-client/claude");
        let options = SpawnOptions::new().program(stub).cwd(team.path()).resume_on_mail(true);
        let lead = team.as_lead().unwrap();
        let agent = lead.spawn("eve", options.prompt("Start")).unwrap();
        lead.receive(FOREVER).unwrap();
        while agent.state() != AgentState::Idle {
            thread::sleep(A_WHILE);
        }
        // A supervisor reads its files once a second, whatever their metadata says.
        thread::sleep(Duration::from_secs(1));
        phase("idle", || thread::sleep(Duration::from_millis(1500)));
        agent.stop().unwrap();
        phase("waiting for mail", || thread::sleep(A_WHILE * 3));
        return lead.close().unwrap();
    }
    let phases = opened_by_phase(&Root::new());
    assert_eq!(phases.len(), 2);
    assert!(phases.iter().all(|(_, opened)| opened.is_empty()), "{phases:#?}");
}

#[test]
fn a_write_behind_an_unchanged_stamp_is_kept_though_a_poll_has_believed_the_stamp() {
    if let Some(team) = child_team() {
        let (bob, inbox) = (team.join("bob").unwrap(), team.inbox("bob").unwrap());
        thread::sleep(A_WHILE);
        bob.receive(Duration::ZERO).unwrap();
        let (path, text) = (inbox.path(), fs::read_to_string(inbox.path()).unwrap());
        let modified = fs::metadata(path).unwrap().modified().unwrap();
        fs::write(path, text.replace("unread", "UNREAD")).unwrap();
        fs::File::open(path).unwrap().set_modified(modified).unwrap();
        return drop(team.send("bob", "new").unwrap());
    }
    let root = Root::new();
    opened_by_phase(&root);
    assert_eq!(root.mail(), ["read", "UNREAD", "new"]);
}
