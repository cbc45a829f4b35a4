//! `hive_core._native`: runs the bridge's calls without the GIL, and lets Ctrl-C end their waits.

mod convert;
#[cfg(unix)]
mod fork;
mod functions;
mod logging;
mod results;
mod run;

use hive_bridge::{Language, Request};
use pyo3::{prelude::*, types::PyDict};

use crate::convert::Converter;

/// Ends the waits of one call, and can give back what that call has taken.
#[pyclass(frozen, module = "hive_core._native")]
struct CancelToken(hive_bridge::CancelToken);

#[pymethods]
impl CancelToken {
    #[new]
    fn new() -> Self {
        Self(hive_bridge::CancelToken::undoable())
    }

    /// Cancel, for good.
    fn cancel(&self) {
        self.0.cancel();
    }

    /// Give back what the call has taken, since its result has not reached the caller.
    fn undo(&self, py: Python<'_>) -> PyResult<()> {
        let undone = py.detach(|| self.0.undo());
        undone.or_else(|error| Err(Converter::new(py)?.raise(error.into())))
    }
}

/// An object of the core. A new one stands for the module's own functions.
#[pyclass(frozen, module = "hive_core._native")]
struct Handle(hive_bridge::Handle);

#[pymethods]
impl Handle {
    #[new]
    fn new() -> Self {
        Self(hive_bridge::module())
    }

    /// Run a call that never waits, on this thread.
    fn get(&self, py: Python<'_>, name: String, args: &Bound<'_, PyDict>) -> PyResult<Py<PyAny>> {
        run::here(py, &self.0, request(name, args, None)?, None)
    }

    /// Run any call. `function` is run on this thread whenever the call needs it. If it
    /// `handles_signals`, Ctrl-C cancels the token. `serve` runs the functions of an agent that it starts.
    fn call(
        &self,
        name: String,
        args: &Bound<'_, PyDict>,
        token: &CancelToken,
        handles_signals: bool,
        function: Option<&Bound<'_, PyAny>>,
        serve: Option<Py<PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        let run = if handles_signals { run::interruptibly } else { run::here };
        let request =
            Request { host: serve.map(functions::host), ..request(name, args, Some(token))? };
        run(args.py(), &self.0, request, function)
    }
}

fn request(
    name: String,
    args: &Bound<'_, PyDict>,
    token: Option<&CancelToken>,
) -> PyResult<Request> {
    let args = Converter::new(args.py())?.arguments(args)?;
    let cancel = token.map(|token| token.0.clone()).unwrap_or_default();
    Ok(Request { language: Language::Python, name, args, cancel, callback: None, host: None })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        CancelToken, Handle,
        functions::{OpenCall, stop_serving},
    };

    #[pymodule_init]
    #[cfg_attr(not(unix), allow(unused_variables))]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        hive_bridge::forward_log(super::logging::write);
        #[cfg(unix)]
        super::fork::register(module)?;
        Ok(())
    }
}
