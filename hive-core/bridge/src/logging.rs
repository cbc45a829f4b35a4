//! The core's log, on its way to the host language.

use log::{LevelFilter, Log, Metadata, Record};

struct Forwarder(fn(&Record<'_>));

impl Log for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("hive_core")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            self.0(record);
        }
    }

    fn flush(&self) {}
}

/// Gives each of the core's records, and none of its dependencies', to `write`.
pub fn forward_log(write: fn(&Record<'_>)) {
    // It fails only if the package was loaded before, as by another worker thread.
    let _ = log::set_logger(Box::leak(Box::new(Forwarder(write))));
    log::set_max_level(LevelFilter::Debug);
}
