//! Running the functions of an agent or of a run. Each call has a thread, so that none holds up another.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use hive_bridge::{Host, HostCall, Respond};
use pyo3::{prelude::*, types::PyTuple};
use serde_json::Value;

use crate::convert::Converter;

/// How many native threads are in the interpreter or on their way there, and whether it is exiting.
/// It would end such a thread in the middle of Rust's frames, which crashes the process.
static VISITORS: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// A visit only starts a thread. A forked child can inherit the count of one that it does not have.
const LONGEST_VISIT: Duration = Duration::from_secs(1);

/// One call of a function, through which that answers.
#[pyclass(frozen, module = "hive_core._native")]
pub(crate) struct OpenCall {
    respond: Mutex<Option<Respond<Value>>>,
    cancellation: Arc<Mutex<Cancellation>>,
}

#[derive(Default)]
struct Cancellation {
    has_come: bool,
    listeners: Vec<Py<PyAny>>,
}

#[pymethods]
impl OpenCall {
    /// Answer with that value, unless it has been answered.
    fn give(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.answer(Ok(Converter::new(value.py())?.to_json("its result", value, 0)?));
        Ok(())
    }

    /// Answer with a failure.
    fn fail(&self, words: String) {
        self.answer(Err(words));
    }

    /// Have that function called once the answer is no longer wanted.
    fn on_cancel(&self, listener: Bound<'_, PyAny>) -> PyResult<()> {
        let mut cancellation = lock(&self.cancellation);
        if !cancellation.has_come {
            cancellation.listeners.push(listener.unbind());
            return Ok(());
        }
        drop(cancellation);
        listener.call0().map(drop)
    }
}

impl OpenCall {
    fn answer(&self, result: Result<Value, String>) {
        if let Some(respond) = lock(&self.respond).take() {
            respond(result);
        }
    }
}

/// `serve` takes a function's number, its input, and the [`OpenCall`].
pub(crate) fn host(serve: Py<PyAny>) -> Host {
    let serve = Arc::new(serve);
    Arc::new(move |HostCall { function, input, respond }| {
        let (serve, cancellation) = (Arc::clone(&serve), Arc::<Mutex<Cancellation>>::default());
        let call =
            OpenCall { respond: Some(respond).into(), cancellation: Arc::clone(&cancellation) };
        on_thread(move |py| {
            let input = Converter::new(py)?.to_python(&input.as_view())?;
            (&*serve, (function, input, call)).into_pyobject(py)
        });
        Box::new(move || {
            let came = Cancellation { has_come: true, listeners: Vec::new() };
            for listener in std::mem::replace(&mut *lock(&cancellation), came).listeners {
                on_thread(move |py| (listener, PyTuple::empty(py)).into_pyobject(py));
            }
        })
    })
}

/// Runs a function on a daemon thread of Python's own. `prepare` gives it, and its arguments. Without a
/// thread or an interpreter, `prepare` is dropped, and so a call counts as failed.
fn on_thread(prepare: impl FnOnce(Python<'_>) -> PyResult<Bound<'_, PyTuple>> + Send + 'static) {
    let start = |py: Python<'_>| {
        let started =
            prepare(py).and_then(|it| py.import("_thread")?.call_method1("start_new_thread", it));
        started.map(drop).map_err(|error| error.write_unraisable(py, None))
    };
    let visit = || {
        VISITORS.fetch_add(1, Ordering::SeqCst);
        if !IS_EXITING.load(Ordering::SeqCst) {
            Python::try_attach(start);
        }
        VISITORS.fetch_sub(1, Ordering::SeqCst);
    };
    drop(thread::Builder::new().name("hive-function".into()).spawn(visit));
}

/// Have no further function started, since the interpreter is exiting.
#[pyfunction]
pub(crate) fn stop_serving(py: Python<'_>) {
    IS_EXITING.store(true, Ordering::SeqCst);
    let started = Instant::now();
    while VISITORS.load(Ordering::SeqCst) > 0 && started.elapsed() < LONGEST_VISIT {
        py.detach(|| thread::sleep(Duration::from_millis(1)));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
