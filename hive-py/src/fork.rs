//! The hooks of `os.register_at_fork`, so that a child does not keep its parent's locks.

use std::{cell::RefCell, os::fd::RawFd};

use hive_bridge::{Fork, pool};
use pyo3::prelude::*;

use crate::convert::Converter;

const IMPORTED_ON_FIRST_USE: [&str; 3] = ["collections.abc", "datetime", "pathlib"];

thread_local! {
    static FORK: RefCell<Option<Fork>> = const { RefCell::new(None) };
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let hooks = pyo3::types::PyDict::new(module.py());
    hooks.set_item("before", wrap_pyfunction!(before, module)?)?;
    hooks.set_item("after_in_parent", wrap_pyfunction!(after_in_parent, module)?)?;
    hooks.set_item("after_in_child", wrap_pyfunction!(after_in_child, module)?)?;
    module.py().import("os")?.call_method("register_at_fork", (), Some(&hooks)).map(drop)
}

#[pyfunction]
fn before(py: Python<'_>) -> PyResult<()> {
    // Python warns of a fork in a process that has threads.
    pool::dismiss();
    // An import that another thread is in the middle of would never end in the child.
    let converter = Converter::new(py)?;
    IMPORTED_ON_FIRST_USE.iter().try_for_each(|name| py.import(*name).map(drop))?;
    // Without the GIL, which another thread that is forking needs in order to finish.
    match py.detach(|| Fork::prepare().map(|fork| FORK.set(Some(fork)))) {
        Ok(()) => Ok(()),
        Err(error) => Err(converter.raise(error.into())),
    }
}

#[pyfunction]
fn after_in_parent() {
    FORK.set(None);
}

#[pyfunction]
fn after_in_child(py: Python<'_>) -> PyResult<()> {
    let inherited: Vec<RawFd> = FORK.take().map(Fork::in_child).unwrap_or_default();
    let os = py.import("os")?;
    inherited
        .into_iter()
        .try_for_each(|descriptor| os.call_method1("close", (descriptor,)).map(drop))
}
