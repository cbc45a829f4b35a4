//! A call's arguments to JSON, and its outcome to a Python value or an exception.

use std::time::{Duration, Instant};

use hive_bridge::{Failure, Reply, View, Viewable, pool};
use pyo3::{
    prelude::*,
    sync::PyOnceLock,
    types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString},
};
use serde_json::{Map, Number, Value};

use crate::{Handle, results::Results};

/// Past the deepest that the core can be set to accept, so only a cycle or a refusal is cut short.
const DEEPEST: usize = 520;

/// Freeing a value takes a third as long as converting it, and its caller need not wait for that.
const WORTH_A_THREAD: Duration = Duration::from_micros(500);

/// Converts with the help of `hive_core._convert`, which knows the package's classes.
pub(crate) struct Converter<'py> {
    py: Python<'py>,
    pub(crate) helpers: &'py Bound<'py, PyModule>,
}

impl<'py> Converter<'py> {
    pub(crate) fn new(py: Python<'py>) -> PyResult<Self> {
        static HELPERS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
        let helpers =
            HELPERS.get_or_try_init(py, || py.import("hive_core._convert").map(Bound::unbind))?;
        Ok(Self { py, helpers: helpers.bind(py) })
    }

    pub(crate) fn arguments(&self, args: &Bound<'py, PyDict>) -> PyResult<Map<String, Value>> {
        let entry = |(name, value): (Bound<'py, PyAny>, Bound<'py, PyAny>)| {
            let name: String = name.extract()?;
            if name == "timeout" && value.eq(f64::INFINITY)? {
                return Ok((name, f64::MAX.into()));
            }
            let value = self.to_json(&format!("`{name}`"), &value, 0)?;
            Ok((name, value))
        };
        // `...` is the default of an option for which `None` has a meaning.
        args.iter().filter(|(_, value)| !value.is(self.py.Ellipsis())).map(entry).collect()
    }

    pub(crate) fn outcome(&self, result: Result<Reply, Failure>) -> PyResult<Py<PyAny>> {
        let object = match result.map_err(|failure| self.raise(failure))? {
            Reply::Value(value) => {
                let started = Instant::now();
                let object = self.to_python(&value.as_view());
                if started.elapsed() > WORTH_A_THREAD {
                    // Without a thread, it is freed here.
                    let _ = pool::run(move || drop(value), |()| ());
                }
                object
            }
            Reply::Handle(made) => {
                self.helpers.call_method1("handle", (made.class(), Handle(made)))
            }
        };
        object.map(Bound::unbind)
    }

    /// Runs the caller's function on a value, and gives its result as JSON.
    pub(crate) fn ask(&self, function: &Bound<'py, PyAny>, value: &View<'_>) -> PyResult<Value> {
        self.to_json("the function's result", &function.call1((self.to_python(value)?,))?, 0)
    }

    /// `what` names the argument in errors.
    pub(crate) fn to_json(
        &self,
        what: &str,
        value: &Bound<'py, PyAny>,
        depth: usize,
    ) -> PyResult<Value> {
        let invalid = |fault: &str| self.raise(Failure::invalid(format!("{what} {fault}")));
        let text =
            |text: &Bound<'py, PyAny>| match text.cast::<PyString>() {
                Ok(text) => {
                    text.to_cow().map(String::from).map_err(|_| invalid("holds a lone surrogate"))
                }
                Err(_) => Err(self
                    .raise(Failure::wrong_type(format!("{what} has a key that is not a string")))),
            };
        if depth > DEEPEST {
            let message = format!("{what} is nested too deeply, or contains itself");
            Err(self.raise(Failure::too_large(message)))
        } else if value.is_none() {
            Ok(Value::Null)
        } else if value.is_instance_of::<PyString>() {
            text(value).map(Value::from)
        } else if value.is_instance_of::<PyBool>() {
            value.is_truthy().map(Value::from)
        } else if value.is_instance_of::<PyInt>() {
            let whole = value
                .extract::<i64>()
                .map(Value::from)
                .or_else(|_| value.extract::<u64>().map(Value::from));
            whole.map_err(|_| invalid("holds an integer of more than 64 bits"))
        } else if value.is_instance_of::<PyFloat>() {
            Number::from_f64(value.extract()?)
                .map(Value::from)
                .ok_or_else(|| invalid("must be finite, not NaN or infinity"))
        } else if let Ok(dict) = value.cast::<PyDict>() {
            dict.copy()?
                .iter()
                .map(|(key, item)| Ok((text(&key)?, self.to_json(what, &item, depth + 1)?)))
                .collect()
        } else if let Ok(list) = value.cast::<PyList>() {
            list.iter().map(|item| self.to_json(what, &item, depth + 1)).collect()
        } else {
            self.to_json(what, &self.helpers.call_method1("plain", (what, value))?, depth)
        }
    }

    pub(crate) fn to_python(&self, view: &View<'_>) -> PyResult<Bound<'py, PyAny>> {
        Results::new(self).value(view)
    }

    pub(crate) fn error(&self, failure: Failure) -> PyResult<Bound<'py, PyAny>> {
        let Failure { code, message, path, written, candidates, result, wrong_type, .. } = failure;
        let path = path.map(|path| self.to_python(&View::Path(&path))).transpose()?;
        let result = result.map(|result| self.to_python(&(*result).as_view())).transpose()?;
        let details = (code, message, path, written, candidates, result, wrong_type);
        self.helpers.call_method1("error", details)
    }

    pub(crate) fn raise(&self, failure: Failure) -> PyErr {
        self.error(failure).map_or_else(|error| error, PyErr::from_value)
    }
}
