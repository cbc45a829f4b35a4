//! The core's log on standard error, in the form of Node's `util.debuglog`.

use std::{
    io::{self, Write},
    process,
};

use napi_derive::napi;

/// Turns the log on, for the whole process.
#[napi(catch_unwind)]
pub fn enable_logging() {
    hive_bridge::forward_log(|record| {
        // One write, so that threads do not mix their lines. A closed stream fails no call.
        let line = format!("HIVE {}: {}\n", process::id(), record.args());
        let _ = io::stderr().write_all(line.as_bytes());
    });
}
