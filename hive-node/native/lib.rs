//! The addon: runs each of the bridge's calls on a thread of its own, since a wait on libuv's pool
//! would stall Node's `fs`. Values cross as JSON text, which is made and read off the event loop.

// The addon's entry points are reached from JavaScript alone.
#![allow(unreachable_pub)]

mod decode;
mod encode;
pub mod functions;
pub mod logging;

use std::sync::{Arc, Mutex, mpsc};

use hive_bridge::{
    Callback, CancelToken, Failure, Host, Language, Options, Reply, Request, View, pool,
};
use napi::{
    Status,
    bindgen_prelude::{FnArgs, Function, Utf16String},
    threadsafe_function::ThreadsafeFunctionCallMode::NonBlocking,
};
use napi_derive::napi;
use serde_json::Value;

use crate::{decode::Arguments, encode::Text};

/// What JavaScript hears of a call: a kind, JSON text or a plain string, the last part of its main
/// list if that has been taken out, and the handle if one was made.
type Report = (&'static str, Option<Text>, Option<Text>, Option<Handle>);

/// An object of the core. A new one stands for the module's own functions.
#[napi]
pub struct Handle {
    inner: hive_bridge::Handle,
}

#[napi]
impl Handle {
    #[napi(constructor, catch_unwind)]
    pub fn module() -> Self {
        Self { inner: hive_bridge::module() }
    }

    /// The timeout that its `Hive` was given, in milliseconds.
    #[napi(getter, catch_unwind)]
    pub fn timeout(&self) -> Option<f64> {
        self.inner.timeout().map(|timeout| timeout.as_secs_f64() * 1000.0)
    }

    /// How long a call without any waits for one lock.
    #[napi(getter, catch_unwind)]
    pub fn default_timeout(&self) -> f64 {
        Options::DEFAULT_TIMEOUT.as_secs_f64() * 1000.0
    }

    /// Runs a call that never waits, on this thread.
    #[napi(catch_unwind)]
    pub fn get(
        &self,
        name: String,
        args: Arguments,
    ) -> (&'static str, Option<Text>, Option<Text>, Option<Handle>) {
        report(&run(&self.inner, name, args, CancelToken::new(), None, None), |_, _| Ok(None))
    }

    /// Starts any call. `listener` hears an `ask` whenever the caller's function is needed, if
    /// there is one, the `part`s of a long list, and then the outcome. `serve` runs the functions of an agent that it starts.
    #[napi(catch_unwind)]
    pub fn start(
        &self,
        name: String,
        args: Arguments,
        has_function: bool,
        listener: Function<'_, FnArgs<Report>, ()>,
        serve: Option<Function<'_, functions::Order, ()>>,
    ) -> napi::Result<Call> {
        let host = serve.as_ref().map(functions::host).transpose()?;
        let listener = Arc::new(listener.build_threadsafe_function::<FnArgs<Report>>().build()?);
        let (replies, answers) = mpsc::channel();
        let call = Call { cancel: CancelToken::new(), replies };

        let (asker, answers) = (Arc::clone(&listener), Mutex::new(answers));
        let callback: Callback = Arc::new(move |value| {
            let question = ("ask", Some(encode::value(&value.as_view()).ok()?), None, None);
            let is_heard = asker.call(question.into(), NonBlocking) == Status::Ok;
            is_heard.then(|| answers.lock().ok()?.recv().ok()?)?
        });

        let (handle, cancel, sender) = (self.inner.clone(), call.cancel.clone(), listener.clone());
        let work = move || {
            let result = run(&handle, name, args, cancel, has_function.then_some(callback), host);
            let send = |part| _ = sender.call(("part", None, Some(part), None).into(), NonBlocking);
            // A value is freed only after the report, which need not wait for that.
            (report(&result, |view, encoded| encode::parts(view, encoded, send)), result)
        };
        pool::run(work, move |(report, _result)| _ = listener.call(report.into(), NonBlocking))?;
        Ok(call)
    }
}

/// A call that has been started.
#[napi]
pub struct Call {
    cancel: CancelToken,
    /// `None` ends the wait for an answer.
    replies: mpsc::Sender<Option<Value>>,
}

#[napi]
impl Call {
    /// Ends its wait.
    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.cancel.cancel();
        // Sending fails only if the call has ended.
        let _ = self.replies.send(None);
    }

    /// Answers an `ask`.
    #[napi(catch_unwind)]
    pub fn reply(&self, answer: Utf16String) -> napi::Result<()> {
        let answer =
            decode::value(&answer).map_err(|error| napi::Error::from_reason(error.to_string()))?;
        let _ = self.replies.send(Some(answer));
        Ok(())
    }
}

impl Drop for Call {
    /// The listener keeps its call alive, so this means that the worker thread has been ended.
    fn drop(&mut self) {
        self.cancel();
    }
}

fn run(
    handle: &hive_bridge::Handle,
    name: String,
    args: Arguments,
    cancel: CancelToken,
    callback: Option<Callback>,
    host: Option<Host>,
) -> Result<Reply, Failure> {
    let args = decode::arguments(args)?;
    handle.call(Request { language: Language::Node, name, args, cancel, callback, host })
}

/// `split` may take the items out of a value's main list.
fn report(
    result: &Result<Reply, Failure>,
    split: impl FnOnce(&mut View<'_>, &[String]) -> serde_json::Result<Option<Text>>,
) -> Report {
    let failure = match result {
        Ok(Reply::Handle(made)) => {
            return ("handle", None, None, Some(Handle { inner: made.clone() }));
        }
        Ok(Reply::Value(value)) => {
            let mut view = value.as_view();
            match (value.encoded(), &view) {
                (Some(json), _) => return ("value", Some(encode::text(json)), None, None),
                (_, View::Text(text)) => return ("text", Some(encode::text(*text)), None, None),
                _ => {}
            }
            let kind = if matches!(view, View::Listing { .. }) { "listing" } else { "value" };
            match split(&mut view, value.encoded_items())
                .and_then(|part| Ok((encode::value(&view)?, part)))
            {
                Ok((json, part)) => return (kind, Some(json), part, None),
                Err(error) => Failure::internal(&error.to_string()),
            }
        }
        Err(failure) => failure.clone(),
    };
    let kind = if failure.wrong_type { "wrongType" } else { "error" };
    (kind, Some(encode::text(encode::failure(failure).to_string())), None, None)
}
