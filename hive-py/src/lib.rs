//! `hive_core._native`: runs the bridge's calls without the GIL, and lets Ctrl-C end their waits.

mod convert;
#[cfg(unix)]
mod fork;

use std::{
    process,
    sync::{
        Arc, Mutex,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use hive_bridge::{Callback, Data, Failure, Language, Request};
use pyo3::{prelude::*, types::PyDict};
use serde_json::Value;

use crate::convert::Converter;

/// How often a waiting call looks for signals.
const SLICE: Duration = Duration::from_millis(25);

/// Ends the waits of the calls that it is given to.
#[pyclass(frozen, module = "hive_core._native")]
#[derive(Default)]
struct CancelToken(hive_bridge::CancelToken);

#[pymethods]
impl CancelToken {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Cancel, for good.
    fn cancel(&self) {
        self.0.cancel();
    }
}

/// An object of the core. A new one stands for the module's own functions.
#[pyclass(frozen, module = "hive_core._native")]
struct Handle(hive_bridge::Handle);

/// What the thread of a call tells the thread that waits for it.
enum Report {
    Ask(Data, mpsc::Sender<Value>),
    Done(Result<Data, Failure>),
}

#[pymethods]
impl Handle {
    #[new]
    fn new() -> Self {
        Self(hive_bridge::Handle::module())
    }

    /// Run a call that never waits, on this thread.
    fn get(&self, py: Python<'_>, name: String, args: &Bound<'_, PyDict>) -> PyResult<Py<PyAny>> {
        let converter = Converter::new(py)?;
        let request = request(name, converter.arguments(args)?, Default::default());
        converter.outcome(py.detach(|| self.0.call(request)))
    }

    /// Run any call. `function` is run on this thread whenever the call needs it.
    fn call(
        &self,
        py: Python<'_>,
        name: String,
        args: &Bound<'_, PyDict>,
        token: Option<&CancelToken>,
        function: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        let converter = Converter::new(py)?;
        let cancel = token.map(|token| token.0.clone()).unwrap_or_default();
        let (sender, reports) = mpsc::channel();
        let mut request = request(name, converter.arguments(args)?, cancel.clone());
        request.callback = function.map(|_| asking(sender.clone()));

        // Signal handlers run only on this thread, and must never run while the core holds a lock.
        let handle = self.0.clone();
        thread::Builder::new()
            .name("hive-call".into())
            .spawn(move || sender.send(Report::Done(handle.call(request))).is_ok())?;

        let reports = Mutex::new(reports);
        let (mut raised, started_in) = (None, process::id());
        loop {
            // The function or a signal handler has forked, and only the parent has the call's thread.
            if process::id() != started_in {
                return converter.outcome(Err(Failure::forked()));
            }
            let report = py.detach(|| {
                reports.lock().map_err(|_| RecvTimeoutError::Disconnected)?.recv_timeout(SLICE)
            });
            let step = match (report, function) {
                (Ok(Report::Done(result)), _) => {
                    return raised.map_or_else(|| converter.outcome(result), Err);
                }
                (Err(RecvTimeoutError::Disconnected), _) => {
                    return converter.outcome(Err(Failure::internal("a call was lost")));
                }
                _ if raised.is_some() => continue,
                (Ok(Report::Ask(data, reply)), Some(function)) => converter
                    .to_python(data)
                    .and_then(|value| {
                        converter.to_json("the function's result", &function.call1((value,))?, 0)
                    })
                    .map(|answer| drop(reply.send(answer))),
                _ => py.check_signals(),
            };
            // The call is left to end first, so that nothing is written after the error is raised.
            if let Err(error) = step {
                cancel.cancel();
                raised = Some(error);
            }
        }
    }
}

fn request(
    name: String,
    args: serde_json::Map<String, Value>,
    cancel: hive_bridge::CancelToken,
) -> Request {
    Request { language: Language::Python, name, args, cancel, callback: None }
}

fn asking(reports: mpsc::Sender<Report>) -> Callback {
    Arc::new(move |data| {
        let (reply, answer) = mpsc::channel();
        reports.send(Report::Ask(data, reply)).ok()?;
        answer.recv().ok()
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{CancelToken, Handle};

    #[cfg(unix)]
    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::fork::register(module)
    }
}
