//! The running test again, in a child process under `strace` that prints Hive's log.

use std::{env, process::Command, thread};

use hive_core::Hive;
use log::{LevelFilter, Log, Metadata, Record};

use crate::files::Root;

struct Printer;

impl Log for Printer {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        println!("{} {}: {}", record.level(), record.target(), record.args());
    }

    fn flush(&self) {}
}

/// In the child, its root.
pub(crate) fn child_hive() -> Option<Hive> {
    let root = env::var_os("HIVE_TEST_ROOT")?;
    log::set_logger(&Printer).unwrap();
    log::set_max_level(LevelFilter::Debug);
    Some(Hive::open(root).unwrap())
}

/// What the child prints, with that fault injected.
pub(crate) fn printed_with(injection: &str) -> String {
    let root = Root::new();
    let child = Command::new("strace")
        .args(["-fqq", "-e", "trace=inotify_init1,inotify_add_watch,getdents64,fsync,fdatasync"])
        .arg(format!("--inject={injection}"))
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env_clear()
        .envs(env::var_os("PATH").map(|path| ("PATH", path)))
        .env("HIVE_TEST_ROOT", root.path())
        .output()
        .expect("these tests need strace: install it");
    assert!(child.status.success(), "{injection}: {child:?}");
    String::from_utf8(child.stdout).unwrap()
}
