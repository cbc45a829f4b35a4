//! Calls of this program's functions, which run beside the agent's thread.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::Client;
use crate::{
    agent::connection::{Caller, FunctionAnswer},
    error::{Error, ErrorKind},
    format::stream::server::{ServerMessage, ServerRequest, full_name, told_result},
    json::Object,
    limits::MOST_OPEN_CALLS,
    model::{CancelCall, Respond, StartCall},
};

/// The calls that have not been answered, each with what its answer is for.
pub(super) struct OpenCalls<P> {
    open: BTreeMap<u64, (P, CancelCall)>,
    last: u64,
}

/// A function that drops this without a word has failed.
struct Responder<T>(Option<Respond<T>>);

impl<T> Responder<T> {
    fn respond(&mut self, result: Result<T, String>) {
        if let Some(respond) = self.0.take() {
            respond(result);
        }
    }
}

impl<T> Drop for Responder<T> {
    fn drop(&mut self) {
        self.respond(Err("The function has given no answer".into()));
    }
}

impl<P> OpenCalls<P> {
    pub(super) fn new() -> Self {
        Self { open: BTreeMap::new(), last: 0 }
    }

    /// The answer comes in line with the client's output, as `wrap` makes it of the call's number.
    pub(super) fn start<I, T: 'static>(
        &mut self,
        (function, input): (&StartCall<I, T>, I),
        purpose: P,
        caller: &Caller,
        wrap: fn(u64, Result<T, String>) -> FunctionAnswer,
    ) {
        self.last += 1;
        let (number, caller) = (self.last, caller.clone());
        let mut responder = Responder(Some(Box::new(move |it| caller.answer(wrap(number, it)))));
        let cancel = if self.open.len() < MOST_OPEN_CALLS {
            function(input, Box::new(move |result| responder.respond(result)))
        } else {
            responder.respond(Err(format!("{MOST_OPEN_CALLS} calls are running already")));
            Box::new(|| ())
        };
        self.open.insert(number, (purpose, cancel));
    }

    /// `None` if the call has been cancelled.
    pub(super) fn close(&mut self, number: u64) -> Option<P> {
        Some(self.open.remove(&number)?.0)
    }

    pub(super) fn cancel_where(&mut self, is_meant: impl Fn(&P) -> bool) -> Vec<P> {
        let meant = self.open.extract_if(.., |_, (purpose, _)| is_meant(purpose));
        let cancelled = meant.map(|(_, (purpose, cancel))| {
            cancel();
            purpose
        });
        cancelled.collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }
}

impl<P> Drop for OpenCalls<P> {
    fn drop(&mut self) {
        self.cancel_where(|_| true);
    }
}

impl Client {
    pub(super) fn take_server_message(&mut self, request: ServerRequest, message: ServerMessage) {
        match message {
            ServerMessage::Call { tool, arguments } => self.call_tool(request, &tool, arguments),
            other => {
                if let ServerMessage::Cancel(id) = &other {
                    for call in self.tool_calls.cancel_where(|call| call.rpc_id == *id) {
                        self.connection.process.write(call.cancelled_line());
                    }
                }
                self.connection.refuse(request.answer_line(&other, &self.connection.tools));
            }
        }
    }

    pub(super) fn take_tool_result(&mut self, number: u64, result: Result<Value, String>) {
        let Some(request) = self.tool_calls.close(number) else { return };
        let told = told_result(result, &self.connection.limits).unwrap_or_else(|cause| {
            let reason = format!("a tool has failed: {cause}");
            self.report(Error::new(ErrorKind::TooLarge, &reason, "Have it give less"));
            Err(reason)
        });
        self.connection.process.write(request.result_line(told));
    }

    /// An agent definition that names its tools leaves out the others, and so does a rule.
    pub(super) fn report_missing_tools(&mut self, offered: &[String]) {
        let offered = HashSet::<&String>::from_iter(offered);
        let names = self.connection.tools.iter().map(|tool| full_name(&tool.name));
        for name in Vec::from_iter(names.filter(|name| !offered.contains(name))) {
            let reason = format!("its model has not been offered the tool {name}");
            let remedy = "Check `deny`, and the `tools` of its agent definition";
            self.report(Error::conflict(reason, remedy));
        }
    }

    fn call_tool(&mut self, request: ServerRequest, name: &str, arguments: Object) {
        let connection = &self.connection;
        match connection.tools.iter().find(|tool| tool.name == name) {
            Some(tool) => {
                let call = (&tool.start, arguments);
                self.tool_calls.start(call, request, &connection.caller, FunctionAnswer::Tool);
            }
            None => connection.refuse(request.result_line(Err("There is no such tool".into()))),
        }
    }
}
