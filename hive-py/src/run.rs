//! The two ways to run a call without the GIL: on this thread, or on another while this one
//! handles signals.

use std::{
    process,
    sync::{
        Arc, Mutex, OnceLock,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use hive_bridge::{Callback, Failure, Handle, Reply, Request, Viewable, pool};
use pyo3::prelude::*;
use serde_json::Value;

use crate::convert::Converter;

/// How often a waiting call looks for signals.
const SLICE: Duration = Duration::from_millis(25);

/// For a call that never waits, or that asyncio has given a thread of its own.
pub(crate) fn here(
    py: Python<'_>,
    handle: &Handle,
    mut request: Request,
    function: Option<&Bound<'_, PyAny>>,
) -> PyResult<Py<PyAny>> {
    let raised = Arc::new(OnceLock::new());
    request.callback = function.map(|it| calling(it.clone().unbind(), Arc::clone(&raised)));
    let result = py.detach(|| handle.call(request));
    match raised.get() {
        Some(error) => Err(error.clone_ref(py)),
        None => Converter::new(py)?.outcome(result),
    }
}

fn calling(function: Py<PyAny>, raised: Arc<OnceLock<PyErr>>) -> Callback {
    let started_in = process::id();
    Arc::new(move |value| {
        let answer = Python::try_attach(|py| {
            let converter = Converter::new(py)?;
            let answer = converter.ask(function.bind(py), &value.as_view())?;
            // The function has forked, and the locks of the write are the parent's.
            let is_child = process::id() != started_in;
            if is_child { Err(converter.raise(Failure::forked())) } else { Ok(answer) }
        });
        answer?.map_err(|error| raised.set(error)).ok()
    })
}

/// What the thread of a call tells the thread that waits for it.
enum Report {
    Ask(Box<dyn Viewable>, mpsc::Sender<Value>),
    Done(Result<Reply, Failure>),
}

/// Signal handlers run on this thread, and must never run while the core holds a lock.
pub(crate) fn interruptibly(
    py: Python<'_>,
    handle: &Handle,
    mut request: Request,
    function: Option<&Bound<'_, PyAny>>,
) -> PyResult<Py<PyAny>> {
    let converter = Converter::new(py)?;
    if let Some(result) = py.detach(|| handle.try_briefly(&request)) {
        return converter.outcome(result);
    }
    let (handle, cancel) = (handle.clone(), request.cancel.clone());
    let (sender, reports) = mpsc::channel();
    request.callback = function.map(|_| asking(sender.clone()));
    pool::run(move || handle.call(request), move |result| drop(sender.send(Report::Done(result))))?;

    let reports = Mutex::new(reports);
    let (mut raised, started_in) = (None, process::id());
    loop {
        // The function or a signal handler has forked, and only the parent has the call's thread.
        if process::id() != started_in {
            return Err(converter.raise(Failure::forked()));
        }
        let report = py.detach(|| {
            reports.lock().map_err(|_| RecvTimeoutError::Disconnected)?.recv_timeout(SLICE)
        });
        let step = match (report, function) {
            (Ok(Report::Done(result)), _) => {
                return raised.map_or_else(|| converter.outcome(result), Err);
            }
            (Err(RecvTimeoutError::Disconnected), _) => {
                return Err(converter.raise(Failure::internal("a call was lost")));
            }
            _ if raised.is_some() => continue,
            (Ok(Report::Ask(value, reply)), Some(function)) => {
                converter.ask(function, &value.as_view()).map(|answer| drop(reply.send(answer)))
            }
            _ => py.check_signals(),
        };
        // The call is left to end first, so that nothing is written after the error is raised.
        if let Err(error) = step {
            cancel.cancel();
            raised = Some(error);
        }
    }
}

fn asking(reports: mpsc::Sender<Report>) -> Callback {
    Arc::new(move |value| {
        let (reply, answer) = mpsc::channel();
        reports.send(Report::Ask(value, reply)).ok()?;
        answer.recv().ok()
    })
}
