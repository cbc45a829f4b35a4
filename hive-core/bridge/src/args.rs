//! A call's arguments, as they are taken one by one.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use hive_core::{
    CancelToken, HookOutcome, Object, Payload, PeerMessage, PeerReceipt, Price, Prices, RunReport,
    RunResult, TaskNotification, TimelineReport, UsageTier, Value,
    reflect::{Reflect, Shape},
};
use serde::de::DeserializeOwned;

use crate::{
    failure::Failure,
    jobs::Host,
    language::Language,
    reply::Viewable,
    table::{Adapter, Param, Passed, Type},
};

/// Runs the host's function on a value. `None` if it raised, or the call was cancelled.
pub type Callback = Arc<dyn Fn(Box<dyn Viewable>) -> Option<Value> + Send + Sync>;

/// One call from the host.
#[derive(Clone)]
pub struct Request {
    pub language: Language,
    pub name: String,
    pub args: Object,
    pub cancel: CancelToken,
    pub callback: Option<Callback>,
    pub host: Option<Host>,
}

/// The arguments that have not been taken yet.
pub(crate) struct Args {
    pub(crate) language: Language,
    given: Object,
    known: Vec<&'static str>,
    /// Options that the call sets itself. They are never taken, and so count as unknown.
    pub(crate) hidden: &'static [&'static str],
    /// The `timeout` of a wait, once that has been taken.
    pub(crate) deadline: Option<Duration>,
    pub(crate) cancel: CancelToken,
    pub(crate) callback: Option<Callback>,
    pub(crate) host: Option<Host>,
}

impl Args {
    pub(crate) fn new(request: Request) -> Self {
        let Request { language, args: given, cancel, callback, host, .. } = request;
        Self {
            language,
            given,
            known: Vec::new(),
            hidden: &[],
            deadline: None,
            cancel,
            callback,
            host,
        }
    }

    pub(crate) fn take<T: Argument>(&mut self, name: &'static str) -> Result<T, Failure> {
        T::take(self, name)
    }

    /// Takes a value of the model, checked against its shape.
    pub(crate) fn value<T: Reflect + DeserializeOwned>(
        &mut self,
        name: &'static str,
    ) -> Result<T, Failure> {
        let checked = self.checked(name, T::SHAPE)?;
        serde_json::from_value(checked).map_err(|error| self.unusable(name, &error))
    }

    /// Takes a value as it came. Null counts as not given.
    pub(crate) fn unchecked(&mut self, name: &'static str) -> Option<Value> {
        if self.hidden.contains(&name) {
            return None;
        }
        self.known.push(name);
        self.given.remove(&*self.language.spell(name)).filter(|value| !value.is_null())
    }

    /// Whether it was given as null.
    pub(crate) fn is_null(&self, name: &str) -> bool {
        self.given.get(&*self.language.spell(name)) == Some(&Value::Null)
    }

    /// Reads an argument that is itself a set of named values.
    pub(crate) fn within<T>(
        &self,
        given: Object,
        read: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut inner = self.nested(given);
        let value = read(&mut inner)?;
        inner.finish().map(|()| value)
    }

    pub(crate) fn nested(&self, given: Object) -> Self {
        let (language, cancel, host) = (self.language, self.cancel.clone(), self.host.clone());
        let name = String::new();
        Self::new(Request { language, name, args: given, cancel, callback: None, host })
    }

    /// Reads what is needed from a result that the host has passed back whole.
    pub(crate) fn returned<T>(
        &self,
        given: Object,
        read: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.within(given, |args| read(args).inspect(|_| args.given.clear()))
    }

    /// Refuses whatever has not been taken.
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

    /// For a value that has the right shape, but that the core's type refuses.
    pub(crate) fn unusable(&self, name: &str, error: &serde_json::Error) -> Failure {
        Failure::invalid(format!("`{}` cannot be used: {error}", self.language.spell(name)))
    }
}

/// Something that a call takes: one named value, or a builder that takes several.
pub(crate) trait Argument: Sized {
    fn params(name: &'static str) -> Vec<Param>;
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure>;
}

/// A value that is an argument just as the model declares it.
pub(crate) trait Plain: Reflect + DeserializeOwned {}

impl Plain for String {}
impl Plain for PathBuf {}
impl Plain for bool {}
impl Plain for u64 {}
impl Plain for Duration {}
impl Plain for usize {}
impl Plain for Object {}
impl Plain for Value {}
impl Plain for BTreeMap<String, String> {}
impl Plain for Payload {}
impl Plain for PeerMessage {}
impl Plain for PeerReceipt {}
impl Plain for Price {}
impl Plain for RunReport {}
impl Plain for RunResult {}
impl Plain for Prices {}
impl Plain for UsageTier {}
impl Plain for HookOutcome {}
impl Plain for TaskNotification {}
impl Plain for TimelineReport {}
impl<T: Plain> Plain for Vec<T> {}
impl<T: Plain> Plain for Option<T> {}

impl<T: Plain> Argument for T {
    fn params(name: &'static str) -> Vec<Param> {
        let is_optional = matches!(T::SHAPE, Shape::Optional(_));
        let passed = if is_optional { Passed::Named } else { Passed::First };
        vec![Param::new(name, Type::Value(T::SHAPE), passed)]
    }

    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        args.value(name)
    }
}

/// An option that Python also takes by position.
pub(crate) struct Next<T>(pub(crate) Option<T>);

impl<T: Plain> Argument for Next<T> {
    fn params(name: &'static str) -> Vec<Param> {
        vec![Param::new(name, Type::Value(<Option<T>>::SHAPE), Passed::Next)]
    }

    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        args.value(name).map(Self)
    }
}

/// A client's output, which Python also takes as bytes.
pub(crate) struct ClientText(pub(crate) String);

impl Argument for ClientText {
    fn params(name: &'static str) -> Vec<Param> {
        let of = Type::Written { python: "str | bytes", typescript: "string" };
        vec![Param { adapter: Some(Adapter::Bytes), ..Param::new(name, of, Passed::First) }]
    }

    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        args.value(name).map(Self)
    }
}

/// The prices for the argument `usage`. A table can have thousands, so only those cross.
pub(crate) struct UsedPrices(pub(crate) Prices);

impl Argument for UsedPrices {
    fn params(name: &'static str) -> Vec<Param> {
        let param = Param::new(name, Type::Value(Prices::SHAPE), Passed::First);
        vec![Param { adapter: Some(Adapter::UsedPrices), ..param }]
    }

    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        args.value(name).map(Self)
    }
}

impl Argument for Language {
    fn params(_: &'static str) -> Vec<Param> {
        Vec::new()
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        Ok(args.language)
    }
}

/// How long a wait may last. Without a `timeout`, it lasts for ever.
pub(crate) struct Deadline(pub(crate) Duration);

impl Argument for Deadline {
    fn params(_: &'static str) -> Vec<Param> {
        Vec::new()
    }

    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        args.deadline = args.value(name)?;
        Ok(Self(args.deadline.unwrap_or(Duration::MAX)))
    }
}
