//! The core's values as Python's.

use std::{ptr, rc::Rc};

use hive_bridge::{RecordShape, View};
use jiff::{Timestamp, tz::Offset};
use pyo3::{
    IntoPyObjectExt, intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyDict, PyList, PyString},
};
use serde_json::Value;

use crate::convert::Converter;

type Object<'py> = Bound<'py, PyAny>;

/// How many short texts are remembered. Longer ones are rarely repeated.
const WORDS: usize = 256;
const LONGEST_WORD: usize = 40;

/// Converts one result. A long one has many records of a few classes, and the same keys and words
/// again and again.
pub(crate) struct Results<'a, 'py> {
    py: Python<'py>,
    converter: &'a Converter<'py>,
    classes: Vec<Rc<RecordClass<'py>>>,
    /// The last text of each hash.
    words: [Option<(&'a str, Object<'py>)>; WORDS],
}

struct RecordClass<'py> {
    shape: &'static RecordShape,
    class: Object<'py>,
    new: Object<'py>,
    fields: Vec<Bound<'py, PyString>>,
}

impl<'a, 'py> Results<'a, 'py> {
    pub(crate) fn new(converter: &'a Converter<'py>) -> Self {
        let py = converter.helpers.py();
        Self { py, converter, classes: Vec::new(), words: [const { None }; WORDS] }
    }

    pub(crate) fn value(&mut self, view: &View<'a>) -> PyResult<Object<'py>> {
        let py = self.py;
        match view {
            View::Null => Ok(py.None().into_bound(py)),
            View::Bool(flag) => flag.into_bound_py_any(py),
            View::Count(count) => count.into_bound_py_any(py),
            View::Number(number) => number.into_bound_py_any(py),
            View::Text(text) => Ok(self.text(text)),
            View::Path(path) => self.path_class()?.call1((path.as_os_str(),)),
            View::Time(time) => self.time(*time),
            View::Json(value) => self.json(value),
            View::Object(entries) => self.dict(entries.iter().map(|(k, v)| (&**k, v)), Self::json),
            View::Error(error) => self.converter.error((*error).clone().into()),
            View::List(items) => self.list(items, Self::value),
            View::Listing { entries, problems } => {
                let class = self.converter.helpers.getattr(intern!(py, "Listing"))?;
                let listing = class.call1((self.list(entries, Self::value)?,))?;
                listing.setattr(intern!(py, "problems"), self.list(problems, Self::value)?)?;
                Ok(listing)
            }
            View::Map(entries) => self.dict(entries.iter().map(|(k, v)| (*k, v)), Self::value),
            View::Record(shape, values) => self.record(shape, values),
        }
    }

    fn record(
        &mut self,
        shape: &'static RecordShape,
        values: &[View<'a>],
    ) -> PyResult<Object<'py>> {
        let RecordClass { class, new, fields, .. } = &*self.class_of(shape)?;
        let record = new.call1((class,))?;
        let attributes = record.getattr(intern!(self.py, "__dict__"))?.cast_into::<PyDict>()?;
        for (name, value) in fields.iter().zip(values) {
            attributes.set_item(name, self.value(value)?)?;
        }
        Ok(record)
    }

    fn class_of(&mut self, shape: &'static RecordShape) -> PyResult<Rc<RecordClass<'py>>> {
        let is_it = |it: &&Rc<RecordClass<'_>>| ptr::eq(it.shape, shape);
        if let Some(known) = self.classes.iter().find(is_it) {
            return Ok(Rc::clone(known));
        }
        let py = self.py;
        let class = self.converter.helpers.getattr(intern!(py, "records"))?.getattr(shape.name)?;
        let fields = shape.fields.iter().map(|field| PyString::intern(py, field.name)).collect();
        let new = class.getattr(intern!(py, "__new__"))?;
        let known = Rc::new(RecordClass { shape, class, new, fields });
        self.classes.push(Rc::clone(&known));
        Ok(known)
    }

    fn json(&mut self, value: &'a Value) -> PyResult<Object<'py>> {
        match value {
            Value::Null => self.value(&View::Null),
            Value::Bool(flag) => flag.into_bound_py_any(self.py),
            Value::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(whole), _) => whole.into_bound_py_any(self.py),
                (_, Some(whole)) => whole.into_bound_py_any(self.py),
                _ => number.as_f64().into_bound_py_any(self.py),
            },
            Value::String(text) => Ok(self.text(text)),
            Value::Array(items) => self.list(items, Self::json),
            Value::Object(entries) => self.value(&View::Object(entries)),
        }
    }

    fn text(&mut self, text: &'a str) -> Object<'py> {
        let new = || PyString::new(self.py, text).into_any();
        if text.len() > LONGEST_WORD {
            return new();
        }
        let add = |hash: usize, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.into());
        match &mut self.words[text.bytes().rev().take(8).fold(text.len(), add) % WORDS] {
            Some((known, word)) if *known == text => word.clone(),
            other => other.insert((text, new())).1.clone(),
        }
    }

    fn list<V>(
        &mut self,
        items: impl IntoIterator<Item = V>,
        convert: impl Fn(&mut Self, V) -> PyResult<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let list = PyList::empty(self.py);
        for item in items {
            list.append(convert(self, item)?)?;
        }
        Ok(list.into_any())
    }

    fn dict<V>(
        &mut self,
        entries: impl Iterator<Item = (&'a str, V)>,
        convert: impl Fn(&mut Self, V) -> PyResult<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let dict = PyDict::new(self.py);
        for (key, value) in entries {
            dict.set_item(self.text(key), convert(self, value)?)?;
        }
        Ok(dict.into_any())
    }

    fn time(&self, time: Timestamp) -> PyResult<Object<'py>> {
        static CLASS: PyOnceLock<(Py<PyAny>, Py<PyAny>)> = PyOnceLock::new();
        let (class, utc) = CLASS.get_or_try_init(self.py, || {
            self.converter.helpers.call_method0("time_class")?.extract()
        })?;
        let at = Offset::UTC.to_datetime(time);
        let (hour, minute, second) = (at.hour(), at.minute(), at.second());
        let microsecond = at.subsec_nanosecond() / 1000;
        class.bind(self.py).call1((
            at.year(),
            at.month(),
            at.day(),
            hour,
            minute,
            second,
            microsecond,
            utc,
        ))
    }

    fn path_class(&self) -> PyResult<&Object<'py>> {
        static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let load = || self.converter.helpers.call_method0("path_class").map(Bound::unbind);
        Ok(CLASS.get_or_try_init(self.py, load)?.bind(self.py))
    }
}
