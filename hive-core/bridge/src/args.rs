//! Arguments, and the errors for wrong ones.

use std::{
    borrow::Cow,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use hive_core::{CancelToken, Object, Timestamp, Value};

use crate::{Data, Failure};

/// Whose habits the names and durations follow.
#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    /// `snake_case`, and seconds.
    Python,
    /// `camelCase`, and milliseconds.
    Node,
}

impl Language {
    /// A `snake_case` name as this language spells it.
    pub fn spell(self, name: &str) -> Cow<'_, str> {
        if self == Self::Python || !name.contains('_') {
            return name.into();
        }
        let mut words = name.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..]).into()
    }
}

/// Runs the host's function on a value. `None` if it raised, or the call was cancelled.
pub type Callback = Arc<dyn Fn(Data) -> Option<Value> + Send + Sync>;

/// One call from the host.
pub struct Request {
    pub language: Language,
    pub name: String,
    pub args: Object,
    pub cancel: CancelToken,
    pub callback: Option<Callback>,
}

/// The arguments that have not been taken yet.
pub(crate) struct Args {
    language: Language,
    given: Object,
    known: Vec<&'static str>,
    pub(crate) cancel: CancelToken,
    callback: Option<Callback>,
}

impl Args {
    pub(crate) fn new(request: Request) -> Self {
        let Request { language, args: given, cancel, callback, .. } = request;
        Self { language, given, known: Vec::new(), cancel, callback }
    }

    pub(crate) fn take<T: Argument>(&mut self, name: &'static str) -> Result<T, Failure> {
        T::take(self, name)
    }

    /// Whether it was given as `null`, which is otherwise the same as leaving it out.
    pub(crate) fn is_null(&self, name: &str) -> bool {
        self.given.get(&*self.language.spell(name)) == Some(&Value::Null)
    }

    /// Reads an argument that is itself a set of named values.
    pub(crate) fn within<T>(
        &self,
        given: Object,
        read: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut inner = Self {
            language: self.language,
            given,
            known: Vec::new(),
            cancel: self.cancel.clone(),
            callback: None,
        };
        let value = read(&mut inner)?;
        inner.finish().map(|()| value)
    }

    /// Reads what is needed from a result that the host has passed back whole.
    pub(crate) fn returned<T>(
        &self,
        given: Object,
        read: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.within(given, |args| read(args).inspect(|_| args.given.clear()))
    }

    pub(crate) fn finish(&self) -> Result<(), Failure> {
        let Some(unknown) = self.given.keys().next() else { return Ok(()) };
        let known: Vec<_> = self.known.iter().map(|name| self.language.spell(name)).collect();
        Err(Failure::wrong_type(format!(
            "unknown option `{unknown}`. This call takes: {}",
            known.join(", ")
        )))
    }

    pub(crate) fn invalid(&self, name: &str, rule: &str) -> Failure {
        Failure::invalid(format!("`{}` must be {rule}", self.language.spell(name)))
    }

    fn value<T: FromValue>(&mut self, name: &'static str) -> Result<Option<T>, Failure> {
        self.known.push(name);
        let Some(value) =
            self.given.remove(&*self.language.spell(name)).filter(|value| !value.is_null())
        else {
            return Ok(None);
        };
        T::from_value(value, self.language).map(Some).map_err(|wrong| {
            let (shown, wrong_type) = match wrong {
                Wrong::Type(value) => (value, true),
                Wrong::Range(value) => (value, false),
            };
            let shown: String = shown.to_string().chars().take(40).collect();
            Failure { wrong_type, ..self.invalid(name, &format!("{}, not {shown}", T::expected())) }
        })
    }
}

/// Something that a call takes: one named value, or a builder that takes several.
pub(crate) trait Argument: Sized {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure>;
}

impl<T: FromValue> Argument for T {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        args.value(name)?.ok_or_else(|| Failure {
            wrong_type: true,
            ..args.invalid(name, &format!("given, as {}", T::expected()))
        })
    }
}

impl<T: FromValue> Argument for Option<T> {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        args.value(name)
    }
}

/// How long a wait may last. Without a `timeout`, it lasts for ever.
pub(crate) struct Wait(pub(crate) Duration);

impl Argument for Wait {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        Ok(Self(args.value(name)?.unwrap_or(Duration::MAX)))
    }
}

/// The host's function, if it gave one.
pub(crate) struct Function {
    callback: Option<Callback>,
    cancel: CancelToken,
    unanswered: AtomicBool,
}

impl Function {
    pub(crate) fn is_given(&self) -> bool {
        self.callback.is_some()
    }

    /// If the function raises, the call is cancelled, and the host raises that error instead.
    pub(crate) fn call(&self, value: impl Into<Data>) -> Result<Value, Failure> {
        let callback = self.callback.as_ref().filter(|_| !self.cancel.is_cancelled());
        callback.and_then(|callback| callback(value.into())).ok_or_else(|| {
            self.cancel.cancel();
            self.unanswered.store(true, Relaxed);
            Failure::cancelled()
        })
    }

    /// The result of the call that used it. The core takes a missing answer for "no change" or
    /// "no task", which must not pass for success.
    pub(crate) fn vouch<T>(&self, result: hive_core::Result<T>) -> Result<T, Failure> {
        let value = result?;
        if self.unanswered.load(Relaxed) { Err(Failure::cancelled()) } else { Ok(value) }
    }

    /// As a filter. No function accepts everything.
    pub(crate) fn accepts(&self, value: &(impl Clone + Into<Data>)) -> bool {
        !self.is_given() || self.call(value.clone()).is_ok_and(|answer| answer == true)
    }
}

impl Argument for Function {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        Ok(Self {
            callback: args.callback.clone(),
            cancel: args.cancel.clone(),
            unanswered: false.into(),
        })
    }
}

pub(crate) enum Wrong {
    Type(Value),
    Range(Value),
}

pub(crate) trait FromValue: Sized {
    fn expected() -> String;
    fn from_value(value: Value, language: Language) -> Result<Self, Wrong>;
}

/// Each row: the type, how errors describe it, the JSON that it is made from, and how.
macro_rules! from_values {
    ($($type:ty, $expected:literal, |$pattern:pat_param, $language:pat_param| $convert:expr;)*) => {$(
        impl FromValue for $type {
            fn expected() -> String {
                $expected.into()
            }

            fn from_value(value: Value, $language: Language) -> Result<Self, Wrong> {
                match value {
                    $pattern => $convert,
                    other => Err(Wrong::Type(other)),
                }
            }
        }
    )*};
}

from_values! {
    String, "a string", |Value::String(text), _| Ok(text);
    PathBuf, "a path", |Value::String(text), _| Ok(text.into());
    bool, "a boolean", |Value::Bool(flag), _| Ok(flag);
    Object, "an object", |Value::Object(object), _| Ok(object);
    u64, "a whole number, 0 or more", |Value::Number(number), _| number.as_u64().ok_or(Wrong::Range(number.into()));
    usize, "a whole number, 0 or more", |Value::Number(number), _| {
        number.as_u64().and_then(|whole| whole.try_into().ok()).ok_or(Wrong::Range(number.into()))
    };
    f64, "a number, 0 or more", |Value::Number(number), _| {
        number.as_f64().filter(|float| *float >= 0.0).ok_or(Wrong::Range(number.into()))
    };
    Timestamp, "a time with a time zone", |Value::String(text), _| text.parse().map_err(|_| Wrong::Range(text.into()));
    Duration, "a number, 0 or more", |Value::Number(number), language| {
        let per_second = if language == Language::Node { 1000.0 } else { 1.0 };
        let seconds = f64::from_value(number.into(), language)? / per_second;
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    };
}

impl FromValue for Value {
    fn expected() -> String {
        "JSON".into()
    }

    fn from_value(value: Value, _: Language) -> Result<Self, Wrong> {
        Ok(value)
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn expected() -> String {
        format!("a list, each item {}", T::expected())
    }

    fn from_value(value: Value, language: Language) -> Result<Self, Wrong> {
        match value {
            Value::Array(items) => {
                items.into_iter().map(|item| T::from_value(item, language)).collect()
            }
            other => Err(Wrong::Type(other)),
        }
    }
}
