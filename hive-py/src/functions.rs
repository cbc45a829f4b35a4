//! Running an agent's tools and its gate. Each call has a thread, so that none holds up another.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use hive_bridge::{Host, HostCall, Respond};
use pyo3::prelude::*;
use serde_json::Value;

use crate::convert::Converter;

/// As much as Python's own threads have, since any code can run there.
const STACK_BYTES: usize = 8 << 20;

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

/// `serve` takes a tool's name or `None`, its input, and the [`OpenCall`].
pub(crate) fn host(serve: Py<PyAny>) -> Host {
    let serve = Arc::new(serve);
    Arc::new(move |HostCall { tool, input, respond }| {
        let (serve, cancellation) = (Arc::clone(&serve), Arc::<Mutex<Cancellation>>::default());
        let call =
            OpenCall { respond: Some(respond).into(), cancellation: Arc::clone(&cancellation) };
        on_thread(move |py| {
            let input = Converter::new(py)?.to_python(&input.as_view())?;
            serve.call1(py, (tool, input, call)).map(drop)
        });
        Box::new(move || {
            let came = Cancellation { has_come: true, listeners: Vec::new() };
            for listener in std::mem::replace(&mut *lock(&cancellation), came).listeners {
                on_thread(move |py| listener.call0(py).map(drop));
            }
        })
    })
}

/// Without a thread or an interpreter, the work is dropped, and so a call counts as failed.
fn on_thread(work: impl FnOnce(Python<'_>) -> PyResult<()> + Send + 'static) {
    let run =
        || Python::try_attach(|py| work(py).map_err(|error| error.write_unraisable(py, None)));
    drop(thread::Builder::new().name("hive-function".into()).stack_size(STACK_BYTES).spawn(run));
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
