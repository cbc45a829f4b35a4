//! The objects that calls are made on.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use hive_core::CancelToken;

use crate::{
    args::{Args, Request},
    failure::Failure,
    reply::Reply,
    table::Class,
};

/// A class's calls, and the function that runs them. `calls!` makes one.
pub(crate) struct Table<T> {
    pub(crate) class: &'static Class,
    pub(crate) run: fn(&T, &str, &mut Args) -> Result<Reply, Failure>,
}

/// What a handle stands for.
pub(crate) trait Target: Send + Sync + 'static {
    const CLASS: &str;

    fn is_brief(_call: &str) -> bool {
        false
    }

    /// `timeout` is the handle's own limit on waiting for locks.
    fn call(
        &self,
        name: &str,
        args: &mut Args,
        timeout: Option<Duration>,
    ) -> Result<Reply, Failure>;
}

type Calls = dyn Fn(&str, &mut Args, Option<Duration>) -> Result<Reply, Failure> + Send + Sync;

/// An object of the core, as the host holds it.
#[derive(Clone)]
pub struct Handle {
    class: &'static str,
    is_brief: fn(&str) -> bool,
    calls: Arc<Calls>,
    /// The root's timeout. The core's handle may carry that of the call which made it.
    timeout: Option<Duration>,
}

impl Handle {
    pub(crate) fn new<T: Target>(target: T) -> Self {
        let calls = move |name: &str, args: &mut Args, timeout| target.call(name, args, timeout);
        Self { class: T::CLASS, is_brief: T::is_brief, calls: Arc::new(calls), timeout: None }
    }

    pub(crate) fn with_timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    /// The name of its class in the packages.
    pub fn class(&self) -> &'static str {
        self.class
    }

    /// Runs a brief call on this thread. `None` for any other, and for one that would have had to
    /// wait or lock, which has then changed nothing.
    pub fn try_briefly(&self, request: &Request) -> Option<Result<Reply, Failure>> {
        if !(self.is_brief)(&request.name) {
            return None;
        }
        let cancel = CancelToken::impatient();
        let result = self.call(Request { cancel: cancel.clone(), ..request.clone() });
        (!cancel.is_cancelled()).then_some(result)
    }

    /// The timeout that its `Hive` was given.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// Runs a call to its end on this thread. A panic comes back as a failure.
    pub fn call(&self, mut request: Request) -> Result<Reply, Failure> {
        let name = std::mem::take(&mut request.name);
        let run = || (self.calls)(&name, &mut Args::new(request), self.timeout);
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(Reply::Handle(made))) => {
                Ok(Reply::Handle(Self { timeout: made.timeout.or(self.timeout), ..made }))
            }
            Ok(result) => result,
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Err(Failure::internal(
                    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic"),
                ))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    struct Broken;

    impl Target for Broken {
        const CLASS: &str = "Broken";

        fn call(&self, name: &str, _: &mut Args, _: Option<Duration>) -> Result<Reply, Failure> {
            panic!("{name} on purpose")
        }
    }

    #[test]
    fn a_panic_is_an_internal_failure_that_is_not_safe_to_repeat() {
        let request = Request {
            language: Language::Python,
            name: "send".into(),
            args: Default::default(),
            cancel: Default::default(),
            callback: None,
            host: None,
        };
        let Err(failure) = Handle::new(Broken).call(request) else { panic!("it gave a reply") };
        assert_eq!((failure.code, failure.written), ("internal", true));
        assert!(failure.message.contains("send on purpose"), "{failure:?}");
    }
}
