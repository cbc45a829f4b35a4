//! The core's log, passed to Python's `logging`.

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

use crate::convert::Converter;

struct PythonLogging;

impl Log for PythonLogging {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("hive_core")
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let level = match record.level() {
            Level::Error => 40,
            Level::Warn => 30,
            Level::Info => 20,
            Level::Debug | Level::Trace => 10,
        };
        let entry = (record.target().replace("::", "."), level, record.args().to_string());
        // An interpreter that is shutting down has no log any more.
        Python::try_attach(|py| {
            let logged = Converter::new(py).and_then(|it| it.helpers.call_method1("log", entry));
            logged.map(drop).unwrap_or_else(|error| error.write_unraisable(py, None));
        });
    }

    fn flush(&self) {}
}

pub(crate) fn register() {
    // It fails only if the module is initialised again.
    let _ = log::set_logger(&PythonLogging);
    log::set_max_level(LevelFilter::Debug);
}
