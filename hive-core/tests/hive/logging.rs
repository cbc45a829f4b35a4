//! What is logged, and what never is. The logger is global, so each test reads its own root's lines.

use std::{fs, sync::Mutex, thread, time::Duration};

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::support::*;

struct Recorder(Mutex<Vec<(Level, String, String)>>);

static RECORDER: Recorder = Recorder(Mutex::new(Vec::new()));

impl Log for Recorder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("hive_core")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let line = (record.level(), record.target().into(), record.args().to_string());
            self.0.lock().unwrap().push(line);
        }
    }

    fn flush(&self) {}
}

fn logged_world() -> World {
    // It fails if another of these tests has set it.
    let _ = log::set_logger(&RECORDER);
    log::set_max_level(LevelFilter::Trace);
    World::new()
}

#[track_caller]
fn assert_logged(world: &World, level: Level, target: &str, words: &str, file: &str) {
    let root = world.root.path().file_name().unwrap().to_str().unwrap();
    let mut lines = RECORDER.0.lock().unwrap().clone();
    lines.retain(|(.., text)| text.contains(root));
    assert!(lines.iter().all(|(.., text)| !text.contains("secret")), "{lines:?}");
    let fits = |line: &(Level, String, String)| {
        (line.0, &*line.1) == (level, target) && line.2.contains(words) && line.2.contains(file)
    };
    assert!(lines.iter().any(fits), "{lines:?}");
}

#[test]
fn a_wait_for_a_lock_is_logged_whether_or_not_it_ends_in_time() {
    let world = logged_world();
    let lock = world.path(&format!("{BOB}.lock"));
    fs::create_dir(&lock).unwrap();
    world.team.with_timeout(Duration::from_millis(100)).send("bob", "secret").unwrap_err();
    assert_logged(&world, Level::Debug, "hive_core::locks", "waited", "bob.json.lock");

    world.tasks.create("secret").unwrap();
    let writer_lock = fs::File::open(world.path("tasks/crew/.lock")).unwrap();
    writer_lock.lock().unwrap();
    thread::scope(|scope| {
        let create = scope.spawn(|| world.tasks.with_timeout(Duration::MAX).create("secret"));
        world.tasks.with_timeout(Duration::from_millis(200)).create("secret").unwrap_err();
        drop(writer_lock);
        create.join().unwrap().unwrap();
    });
    assert_logged(&world, Level::Debug, "hive_core::locks", "waited", ".lock\"");
}

#[test]
fn a_stale_takeover_is_a_warning() {
    let world = logged_world();
    let lock = world.path(&format!("{BOB}.lock"));
    fs::create_dir(&lock).unwrap();
    backdate(&lock);
    world.team.send("bob", "secret").unwrap();
    assert_logged(&world, Level::Warn, "hive_core::locks", "stale", "bob.json.lock");
}

#[test]
fn a_mended_config_is_a_warning() {
    let world = logged_world();
    world.put(CONFIG, "");
    world.team.send("bob", "secret").unwrap();
    assert_logged(&world, Level::Warn, "hive_core::config", "mended", "config.json");
}
