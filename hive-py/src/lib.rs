//! `hive_core._native`: runs the bridge's calls without the GIL, and lets Ctrl-C end their waits.

mod convert;
#[cfg(unix)]
mod fork;
mod logging;
mod run;

use hive_bridge::{Language, Request};
use pyo3::{prelude::*, types::PyDict};

use crate::convert::Converter;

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

    /// Run any call. `function` is run on this thread whenever the call needs it. Without a
    /// `token` to end its waits, Ctrl-C does.
    fn call(
        &self,
        py: Python<'_>,
        name: String,
        args: &Bound<'_, PyDict>,
        token: Option<&CancelToken>,
        function: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        let run = if token.is_some() { run::here } else { run::interruptibly };
        run(py, &self.0, request(name, args, token)?, function)
    }
}

fn request(
    name: String,
    args: &Bound<'_, PyDict>,
    token: Option<&CancelToken>,
) -> PyResult<Request> {
    let args = Converter::new(args.py())?.arguments(args)?;
    let cancel = token.map(|token| token.0.clone()).unwrap_or_default();
    Ok(Request { language: Language::Python, name, args, cancel, callback: None })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{CancelToken, Handle};

    #[pymodule_init]
    #[cfg_attr(not(unix), allow(unused_variables))]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        hive_bridge::forward_log(super::logging::write);
        #[cfg(unix)]
        super::fork::register(module)?;
        Ok(())
    }
}
