//! The addon: runs each of the bridge's calls on a thread of its own, since a wait on libuv's pool
//! would stall Node's `fs`. Values cross as JSON text, which is made off the event loop.

// The addon's entry points are reached from JavaScript alone.
#![allow(unreachable_pub)]

mod encode;
mod pool;

use std::{
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use hive_bridge::{Callback, CancelToken, Data, Failure, Language, Request};
use napi::{
    Status,
    bindgen_prelude::{FnArgs, Function},
    threadsafe_function::ThreadsafeFunctionCallMode::NonBlocking,
};
use napi_derive::napi;
use serde_json::Value;

/// What JavaScript hears of a call: a kind, JSON text, and the handle if one was made.
type Report = (&'static str, String, Option<Handle>);

/// An object of the core. A new one stands for the module's own functions.
#[napi]
pub struct Handle {
    inner: hive_bridge::Handle,
}

#[napi]
impl Handle {
    #[napi(constructor, catch_unwind)]
    pub fn module() -> Self {
        Self { inner: hive_bridge::Handle::module() }
    }

    /// How long its calls wait for locks by default, in milliseconds.
    #[napi(getter, catch_unwind)]
    pub fn timeout(&self) -> f64 {
        self.inner.timeout().as_secs_f64() * 1000.0
    }

    /// Runs a call that never waits, on this thread.
    #[napi(catch_unwind)]
    pub fn get(&self, name: String, args: String) -> (&'static str, String, Option<Handle>) {
        report(run(&self.inner, name, &args, CancelToken::new(), None))
    }

    /// Starts any call. `listener` hears an `ask` whenever the caller's function is needed, if
    /// there is one, and then the outcome.
    #[napi(catch_unwind)]
    pub fn start(
        &self,
        name: String,
        args: String,
        has_function: bool,
        listener: Function<'_, FnArgs<Report>, ()>,
    ) -> napi::Result<Call> {
        let listener = Arc::new(listener.build_threadsafe_function::<FnArgs<Report>>().build()?);
        let (replies, answers) = mpsc::channel();
        let call = Call { cancel: CancelToken::new(), replies };

        let (asker, cancel, answers) =
            (Arc::clone(&listener), call.cancel.clone(), Mutex::new(answers));
        let callback: Callback = Arc::new(move |data| {
            let heard =
                asker.call(("ask", encode::json(data), None).into(), NonBlocking) == Status::Ok;
            while heard && !cancel.is_cancelled() {
                if let Ok(answer) = answers.lock().ok()?.recv_timeout(Duration::from_millis(10)) {
                    return Some(answer);
                }
            }
            None
        });

        let (handle, cancel) = (self.inner.clone(), call.cancel.clone());
        pool::run(move || {
            let result = run(&handle, name, &args, cancel, has_function.then_some(callback));
            listener.call(report(result).into(), NonBlocking);
        })?;
        Ok(call)
    }
}

/// A call that has been started.
#[napi]
pub struct Call {
    cancel: CancelToken,
    replies: mpsc::Sender<Value>,
}

#[napi]
impl Call {
    /// Ends its wait.
    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Answers an `ask`.
    #[napi(catch_unwind)]
    pub fn reply(&self, answer: String) -> napi::Result<()> {
        let answer = serde_json::from_str(&answer)
            .map_err(|error| napi::Error::from_reason(error.to_string()))?;
        let _ = self.replies.send(answer);
        Ok(())
    }
}

impl Drop for Call {
    /// The listener keeps its call alive, so this means that the worker thread has been ended.
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

fn run(
    handle: &hive_bridge::Handle,
    name: String,
    args: &str,
    cancel: CancelToken,
    callback: Option<Callback>,
) -> Result<Data, Failure> {
    // JavaScript wrote the text, so the only thing that can be wrong with it is its depth.
    let args = serde_json::from_str(args).map_err(|error| {
        Failure::too_large(format!("an argument is nested too deeply: {error}"))
    })?;
    handle.call(Request { language: Language::Node, name, args, cancel, callback })
}

fn report(result: Result<Data, Failure>) -> Report {
    match result {
        Ok(Data::Handle(inner)) => ("handle", String::new(), Some(Handle { inner })),
        Ok(listing @ Data::Listing { .. }) => ("listing", encode::json(listing), None),
        Ok(data) => ("value", encode::json(data), None),
        Err(failure) => {
            let kind = if failure.wrong_type { "wrongType" } else { "error" };
            (kind, encode::json(failure.into()), None)
        }
    }
}
