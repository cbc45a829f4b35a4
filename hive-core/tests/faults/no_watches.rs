//! A watcher on a system that has run out of notifications.

use std::{env, process::Command};

use hive_core::{Event, Hive};

use crate::{files::Root, writer::FOREVER};

const TEST: &str = "no_watches::a_watcher_falls_back_to_polling_and_misses_nothing";

/// Each shortage, and whether it is there from the start. `Root` takes six watches.
const SHORTAGES: [(&str, bool); 3] = [
    ("inotify_init1:error=EMFILE", true),
    ("inotify_add_watch:error=ENOSPC", true),
    ("inotify_add_watch:error=ENOSPC:when=7+", false),
];

#[test]
fn a_watcher_falls_back_to_polling_and_misses_nothing() {
    if let Ok(root) = env::var("HIVE_TEST_ROOT") {
        return follow_new_teams(&Hive::open(root).unwrap());
    }
    for (shortage, from_the_start) in SHORTAGES {
        let root = Root::new();
        let child = Command::new("strace")
            .args(["-fqq", "-e", "trace=inotify_init1,inotify_add_watch"])
            .arg(format!("--inject={shortage}"))
            .arg(env::current_exe().unwrap())
            .args(["--exact", TEST, "--nocapture"])
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HIVE_TEST_ROOT", root.path())
            .output()
            .expect("these tests need strace: install it");
        let wanted = format!(r#"polling {from_the_start}, then true, with ["one", "two"]"#);
        let passed =
            child.status.success() && String::from_utf8_lossy(&child.stdout).contains(&wanted);
        assert!(passed, "{shortage}: {child:?}");
    }
}

fn follow_new_teams(hive: &Hive) {
    let watcher = hive.watch().unwrap();
    let at_first = watcher.is_polling();
    let mut mail = Vec::new();
    for name in ["one", "two"] {
        hive.create_team(name).unwrap().send("team-lead", name).unwrap();
        while mail.last().is_none_or(|last| last != name) {
            let events = watcher.poll(FOREVER).unwrap();
            assert!(!events.is_empty(), "the mail of {name} was missed");
            mail.extend(events.into_iter().filter_map(|event| match event {
                Event::MessageAdded { message, .. } => Some(message.text),
                _ => None,
            }));
        }
    }
    println!("polling {at_first}, then {}, with {mail:?}", watcher.is_polling());
}
