//! Python values to JSON, and the bridge's data to Python values.

use hive_bridge::{Data, Failure};
use pyo3::{
    IntoPyObjectExt,
    prelude::*,
    sync::PyOnceLock,
    types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString},
};
use serde_json::{Map, Number, Value};

use crate::Handle;

/// Past the deepest that the core can be set to accept, so only a cycle or a refusal is cut short.
const DEEPEST: usize = 520;

/// Converts with the help of `hive_core._convert`, which knows the package's classes.
pub(crate) struct Converter<'py> {
    py: Python<'py>,
    helpers: &'py Bound<'py, PyModule>,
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
        args.iter().map(entry).collect()
    }

    pub(crate) fn outcome(&self, result: Result<Data, Failure>) -> PyResult<Py<PyAny>> {
        result
            .map_err(|failure| self.raise(failure))
            .and_then(|data| self.to_python(data))
            .map(Bound::unbind)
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

    pub(crate) fn to_python(&self, data: Data) -> PyResult<Bound<'py, PyAny>> {
        let list = |items: Vec<Data>| {
            items.into_iter().map(|item| self.to_python(item)).collect::<PyResult<Vec<_>>>()
        };
        match data {
            Data::Json(value) => self.json(value),
            Data::Path(path) => self.helpers.call_method1("path", (path.into_os_string(),)),
            Data::Time(time) => self.helpers.call_method1("time", (time.as_microsecond(),)),
            Data::List(items) => list(items)?.into_bound_py_any(self.py),
            Data::Listing { entries, problems } => {
                self.helpers.call_method1("listing", (list(entries)?, list(problems)?))
            }
            Data::Map(entries) => self.dict(entries, |value| self.to_python(value)),
            Data::Record(class, fields) => self
                .helpers
                .call_method1("record", (class, self.dict(fields, |value| self.to_python(value))?)),
            Data::Failure(failure) => {
                let Failure { code, message, path, written, wrong_type } = *failure;
                self.helpers.call_method1(
                    "error",
                    (code, message, self.to_python(path.into())?, written, wrong_type),
                )
            }
            Data::Handle(handle) => Handle(handle).into_bound_py_any(self.py),
        }
    }

    fn json(&self, value: Value) -> PyResult<Bound<'py, PyAny>> {
        match value {
            Value::Null => Ok(self.py.None().into_bound(self.py)),
            Value::Bool(flag) => flag.into_bound_py_any(self.py),
            Value::Number(number) => match number.as_i128() {
                Some(whole) => whole.into_bound_py_any(self.py),
                None => number.as_f64().into_bound_py_any(self.py),
            },
            Value::String(text) => text.into_bound_py_any(self.py),
            Value::Array(items) => self.to_python(items.into()),
            Value::Object(entries) => self.dict(entries, |value| self.json(value)),
        }
    }

    fn dict<V>(
        &self,
        entries: impl IntoIterator<Item = (impl IntoPyObject<'py>, V)>,
        convert: impl Fn(V) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let dict = PyDict::new(self.py);
        entries.into_iter().try_for_each(|(key, value)| dict.set_item(key, convert(value)?))?;
        Ok(dict.into_any())
    }

    fn raise(&self, failure: Failure) -> PyErr {
        self.to_python(failure.into()).map_or_else(|error| error, PyErr::from_value)
    }
}
