//! What the model says about itself: each type's [`Shape`], and each value's [`View`].
//!
//! `Serialize` writes a view, the Python package turns one into objects, and the generator turns
//! shapes into both packages' types. None of this is a stable API.

#![allow(missing_docs, reason = "hidden from the reference")]
#![cfg_attr(not(feature = "bindings"), allow(dead_code, unreachable_pub))]

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use serde::{Serialize, Serializer, ser::SerializeStruct};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    json::{Object, time},
};

/// A type that all three languages have.
pub trait Reflect {
    const SHAPE: Shape;

    fn view(&self) -> View<'_>;
}

/// A builder whose setters are keyword options in Python and Node.
pub trait Builder {
    const NAME: &str;
    const DOCS: &[&str];
    const OPTIONS: &[FieldShape];

    /// Sets one of its [`OPTIONS`](Self::OPTIONS).
    fn set(&mut self, option: &str, value: Value) -> serde_json::Result<()>;
}

#[derive(Clone, Copy)]
pub enum Shape {
    Nothing,
    Bool,
    /// A whole number, 0 or more.
    Count,
    Number,
    Text,
    Path,
    Time,
    Duration,
    /// Any JSON. Like an `Object`, it has the user's own keys, which are never respelled.
    Json,
    Object,
    Error,
    Optional(&'static Shape),
    List(&'static Shape),
    Listing(&'static Shape),
    Map(&'static Shape),
    Words(&'static WordsShape),
    Record(&'static RecordShape),
    Union(&'static UnionShape),
}

/// An enum that is spelled as a string.
pub struct WordsShape {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    pub words: &'static [&'static str],
    /// Whether it also keeps the words that it does not know.
    pub is_open: bool,
}

pub struct RecordShape {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    /// For a case of a union: the key that tells the cases apart, and this case's word.
    pub tag: Option<(&'static str, &'static str)>,
    pub fields: &'static [FieldShape],
    /// For an enum that is laid flat: which fields have a value together.
    pub cases: &'static [FlatCase],
}

pub struct FlatCase {
    /// The value of the field `kind`, if the record has one.
    pub kind: Option<&'static str>,
    pub fields: &'static [&'static str],
}

pub struct FieldShape {
    pub name: &'static str,
    /// The name in camelCase.
    pub key: &'static str,
    pub docs: &'static [&'static str],
    pub shape: Shape,
    /// Whether it is empty when it is left out.
    pub has_default: bool,
}

pub struct UnionShape {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    pub cases: &'static [&'static RecordShape],
}

/// A value, in the forms that the languages tell apart.
pub enum View<'a> {
    Null,
    Bool(bool),
    Count(u64),
    Number(f64),
    Text(&'a str),
    Path(&'a Path),
    Time(Timestamp),
    Json(&'a Value),
    Object(&'a Object),
    Error(&'a Error),
    List(Vec<Self>),
    Listing {
        entries: Vec<Self>,
        problems: Vec<Self>,
    },
    Map(Vec<(&'a str, Self)>),
    /// One value for each of the shape's fields.
    Record(&'static RecordShape, Vec<Self>),
}

impl<'a> View<'a> {
    pub(super) fn each<T: Reflect>(items: &'a [T]) -> Vec<Self> {
        items.iter().map(T::view).collect()
    }
}

impl Serialize for View<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Count(count) => serializer.serialize_u64(*count),
            Self::Number(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Path(path) => serializer.serialize_str(&path.to_string_lossy()),
            Self::Time(instant) => serializer.serialize_str(&time::spell(*instant)),
            Self::Json(value) => value.serialize(serializer),
            Self::Object(object) => object.serialize(serializer),
            Self::Error(error) => error.serialize(serializer),
            Self::List(entries) | Self::Listing { entries, .. } => serializer.collect_seq(entries),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(k, v)| (k, v))),
            Self::Record(shape, values) => {
                let length = values.len() + usize::from(shape.tag.is_some());
                let mut record = serializer.serialize_struct(shape.name, length)?;
                if let Some((key, word)) = shape.tag {
                    record.serialize_field(key, word)?;
                }
                for (field, value) in shape.fields.iter().zip(values) {
                    record.serialize_field(field.key, value)?;
                }
                record.end()
            }
        }
    }
}

macro_rules! leaves {
    ($($type:ty: $shape:ident = |$value:pat_param| $view:expr;)*) => {$(
        impl Reflect for $type {
            const SHAPE: Shape = Shape::$shape;

            fn view(&self) -> View<'_> {
                let $value = self;
                $view
            }
        }
    )*};
}

leaves! {
    (): Nothing = |()| View::Null;
    bool: Bool = |flag| View::Bool(*flag);
    u8: Count = |count| View::Count((*count).into());
    u64: Count = |count| View::Count(*count);
    usize: Count = |count| View::Count(*count as u64);
    f64: Number = |number| View::Number(*number);
    String: Text = |text| View::Text(text);
    PathBuf: Path = |path| View::Path(path);
    Timestamp: Time = |time| View::Time(*time);
    Duration: Duration = |duration| View::Number(duration.as_secs_f64());
    Value: Json = |value| View::Json(value);
    Object: Object = |object| View::Object(object);
    Error: Error = |error| View::Error(error);
}

impl<T: Reflect> Reflect for Option<T> {
    const SHAPE: Shape = Shape::Optional(&T::SHAPE);

    fn view(&self) -> View<'_> {
        self.as_ref().map_or(View::Null, T::view)
    }
}

impl<T: Reflect> Reflect for Box<T> {
    const SHAPE: Shape = T::SHAPE;

    fn view(&self) -> View<'_> {
        T::view(self)
    }
}

impl<T: Reflect> Reflect for Vec<T> {
    const SHAPE: Shape = Shape::List(&T::SHAPE);

    fn view(&self) -> View<'_> {
        View::List(View::each(self))
    }
}

impl<T: Reflect> Reflect for BTreeMap<String, T> {
    const SHAPE: Shape = Shape::Map(&T::SHAPE);

    fn view(&self) -> View<'_> {
        View::Map(self.iter().map(|(key, value)| (key.as_str(), value.view())).collect())
    }
}

/// A `snake_case` name in camelCase, at compile time, since serde's keys are `&'static str`.
pub(super) struct CamelCase([u8; 48], usize);

impl CamelCase {
    pub(super) const fn of(name: &str) -> Self {
        let (mut rest, mut letters, mut length) = (name.as_bytes(), [0; 48], 0);
        loop {
            (letters[length], rest) = match rest {
                [b'_', letter, after @ ..] => (letter.to_ascii_uppercase(), after),
                [letter, after @ ..] => (*letter, after),
                [] => return Self(letters, length),
            };
            length += 1;
        }
    }

    pub(super) const fn as_str(&self) -> &str {
        match str::from_utf8(self.0.split_at(self.1).0) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        }
    }
}
