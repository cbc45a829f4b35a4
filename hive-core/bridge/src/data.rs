//! Results on their way to the host language.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use hive_core::{Listing, Object, Timestamp, Value};

use crate::{Failure, Handle};

/// A result, in the shapes that hosts tell apart.
pub enum Data {
    /// Plain JSON, which covers nothing, booleans, numbers and text. Its keys are left alone.
    Json(Value),
    Path(PathBuf),
    Time(Timestamp),
    List(Vec<Data>),
    /// A list that carries its problems.
    Listing {
        entries: Vec<Data>,
        problems: Vec<Data>,
    },
    /// Values by the user's own names.
    Map(Vec<(String, Data)>),
    /// A type's name, and its fields in `snake_case`.
    Record(&'static str, Vec<(&'static str, Data)>),
    /// An error that is given as a value, not raised.
    Failure(Box<Failure>),
    Handle(Handle),
}

macro_rules! as_json {
    ($($type:ty),*) => {$(
        impl From<$type> for Data {
            fn from(value: $type) -> Self {
                Self::Json(value.into())
            }
        }
    )*};
}

as_json!((), bool, u8, u32, i32, u64, usize, f64, &str, String, Object, Value);

impl From<PathBuf> for Data {
    fn from(path: PathBuf) -> Self {
        Self::Path(path)
    }
}

impl From<&Path> for Data {
    fn from(path: &Path) -> Self {
        Self::Path(path.to_owned())
    }
}

impl From<Timestamp> for Data {
    fn from(time: Timestamp) -> Self {
        Self::Time(time)
    }
}

impl From<Failure> for Data {
    fn from(failure: Failure) -> Self {
        Self::Failure(Box::new(failure))
    }
}

impl<T: Into<Data>> From<Option<T>> for Data {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Json(Value::Null), Into::into)
    }
}

impl<T: Into<Data>> From<Vec<T>> for Data {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Data>> From<BTreeMap<String, T>> for Data {
    fn from(map: BTreeMap<String, T>) -> Self {
        Self::Map(map.into_iter().map(|(key, value)| (key, value.into())).collect())
    }
}

impl<T: Into<Data>> From<Listing<T>> for Data {
    fn from(listing: Listing<T>) -> Self {
        let problems = listing.problems().iter().cloned().map(Into::into).collect();
        Self::Listing { entries: listing.into_iter().map(Into::into).collect(), problems }
    }
}
