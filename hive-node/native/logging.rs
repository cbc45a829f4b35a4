//! The core's log on standard error, in the form of Node's `util.debuglog`.

use std::{
    io::{self, Write},
    process,
};

use log::{LevelFilter, Log, Metadata, Record};
use napi_derive::napi;

struct StandardError;

impl Log for StandardError {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("hive_core")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            // One write, so that threads do not mix their lines. A closed stream fails no call.
            let line = format!("HIVE {}: {}\n", process::id(), record.args());
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}

/// Turns the log on, for the whole process.
#[napi(catch_unwind)]
pub fn enable_logging() {
    // It fails only if another worker thread has done this already.
    let _ = log::set_logger(&StandardError);
    log::set_max_level(LevelFilter::Debug);
}
