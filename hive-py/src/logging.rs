//! The core's log, passed to Python's `logging`.

use log::{Level, Record};
use pyo3::prelude::*;

use crate::convert::Converter;

pub(crate) fn write(record: &Record<'_>) {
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
