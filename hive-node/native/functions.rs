//! Having JavaScript run the functions of an agent or of a run, on its event loop.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use hive_bridge::{Host, HostCall, Respond};
use napi::{
    bindgen_prelude::{FnArgs, Function, Utf16String},
    threadsafe_function::ThreadsafeFunctionCallMode::NonBlocking,
};
use napi_derive::napi;
use serde_json::Value;

use crate::{decode, encode};

/// A call's number, its function's number, its input as JSON text, and the way to answer.
/// The number alone cancels that call.
pub(crate) type Order = FnArgs<(u32, Option<u32>, Option<encode::Text>, Option<OpenCall>)>;

/// One call of a function, through which that answers.
#[napi]
pub struct OpenCall {
    respond: Option<Respond<Value>>,
}

#[napi]
impl OpenCall {
    /// Answers with that JSON text, unless it has been answered.
    #[napi(catch_unwind)]
    pub fn give(&mut self, json: Utf16String) {
        self.answer(decode::value(&json).map_err(|error| error.to_string()));
    }

    /// Answers with a failure.
    #[napi(catch_unwind)]
    pub fn fail(&mut self, words: String) {
        self.answer(Err(words));
    }

    fn answer(&mut self, result: Result<Value, String>) {
        if let Some(respond) = self.respond.take() {
            respond(result);
        }
    }
}

pub(crate) fn host(serve: &Function<'_, Order, ()>) -> napi::Result<Host> {
    // An idle agent must not keep the process from exiting.
    let serve = Arc::new(serve.build_threadsafe_function::<Order>().weak::<true>().build()?);
    let last = AtomicU32::new(0);
    Ok(Arc::new(move |HostCall { function, input, respond }| {
        let (serve, number) = (Arc::clone(&serve), last.fetch_add(1, Ordering::Relaxed));
        // A call that is dropped here counts as failed.
        if let Ok(input) = encode::value(&input.as_view()) {
            let call = OpenCall { respond: Some(respond) };
            serve.call((number, Some(function), Some(input), Some(call)).into(), NonBlocking);
        }
        Box::new(move || {
            serve.call((number, None, None, None).into(), NonBlocking);
        })
    }))
}
