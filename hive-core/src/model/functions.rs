//! The functions of this program that an agent calls: its tools and its gate.

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::hook::{Hook, HookOutcome};
use crate::{cancel::CancelToken, json::Object};

/// What a gate gives: its verdict, or any error.
pub type GateResult = Result<HookOutcome, Box<dyn std::error::Error>>;

/// Takes a function's result, or the words for its failure.
#[doc(hidden)]
pub type Respond<T> = Box<dyn FnOnce(Result<T, String>) + Send>;

/// Tells a function that its result is no longer wanted.
#[doc(hidden)]
pub type CancelCall = Box<dyn FnOnce() + Send>;

/// Starts a function without waiting for it, since the agent's thread has other work.
#[doc(hidden)]
pub type StartCall<I, T> = Arc<dyn Fn(I, Respond<T>) -> CancelCall + Send + Sync>;

/// A function of this program's that an agent's model can call, as `mcp__hive__NAME`.
///
/// Each call has a thread of its own, and needs no permission. An error or a panic becomes the tool's
/// error, which the model is told. The token is cancelled if the turn is interrupted.
///
/// Up to 256 calls run at once. One more fails, and so does one whose result is over `max_file_bytes`.
///
/// ```
/// use hive_core::{SpawnOptions, Tool};
/// use serde_json::json;
///
/// #[derive(serde::Deserialize)]
/// struct Part {
///     name: String,
/// }
///
/// let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
/// let stock = Tool::new("stock", schema, |part: Part, _cancel| Ok(part.name.len()));
/// let options = SpawnOptions::new().tools([stock.description("How many are in stock")]);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Value,
    pub(crate) is_read_only: bool,
    pub(crate) start: StartCall<Object, Value>,
}

impl Tool {
    /// A tool whose arguments have that JSON Schema. Arguments that do not fit the function's type
    /// are refused. The model gets a text as it is, and any other result as JSON.
    pub fn new<A: DeserializeOwned, R: Serialize>(
        name: impl Into<String>,
        schema: Value,
        function: impl Fn(A, &CancelToken) -> Result<R, Box<dyn std::error::Error>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let start = on_threads(move |input: Object, cancel| {
            let arguments = serde_json::from_value(input.into())
                .map_err(|error| format!("The arguments are wrong: {error}"))?;
            Ok(serde_json::to_value(function(arguments, cancel)?)?)
        });
        Self::started_by(name.into(), schema, start)
    }

    /// A tool with the function's name, and the schema and the doc comment of its arguments' type.
    /// A closure needs a [`name`](Self::name).
    #[cfg(feature = "schemars")]
    pub fn of<A, R, F>(function: F) -> Self
    where
        A: DeserializeOwned + schemars::JsonSchema,
        R: Serialize,
        F: Fn(A, &CancelToken) -> Result<R, Box<dyn std::error::Error>> + Send + Sync + 'static,
    {
        let name = std::any::type_name::<F>().rsplit("::").next().unwrap_or_default();
        let schema = schemars::schema_for!(A).to_value();
        let description = schema["description"].as_str().unwrap_or_default().to_owned();
        Self::new(name, schema, function).description(description)
    }

    #[doc(hidden)]
    pub fn started_by(name: String, schema: Value, start: StartCall<Object, Value>) -> Self {
        Self { name, description: String::new(), schema, is_read_only: false, start }
    }

    /// Its name: up to 53 letters, digits, `_` and `-`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// What the model is told about it.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Whether it changes nothing, so that the client may run several calls at once.
    pub fn read_only(self, is_read_only: bool) -> Self {
        Self { is_read_only, ..self }
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.name).finish()
    }
}

#[derive(Clone, Default)]
pub(crate) struct AgentFunctions {
    pub(crate) tools: Vec<Tool>,
    pub(crate) gate: Option<StartCall<Hook, HookOutcome>>,
    pub(crate) guard: Option<Arc<dyn ToolGuard>>,
}

/// Hive's own judge of an agent's calls of some tools. Unlike a gate, it answers at once, and so works
/// with every release.
pub(crate) trait ToolGuard: Send + Sync {
    /// The names of those tools, between `|`.
    fn tools(&self) -> &'static str;

    /// Lets the call run, with another input if it gives one, or refuses it for that reason.
    fn judge(&self, tool: &str, input: Object) -> Result<Option<Object>, String>;
}

impl AgentFunctions {
    /// These, but with the tools or the gate that `newer` has.
    pub(crate) fn updated(&self, newer: &Self) -> Self {
        let tools = if newer.tools.is_empty() { &self.tools } else { &newer.tools };
        let gate = newer.gate.clone().or(self.gate.clone());
        Self { tools: tools.clone(), gate, guard: self.guard.clone() }
    }
}

impl fmt::Debug for AgentFunctions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.tools).entries(self.gate.as_ref().map(|_| "gate")).finish()
    }
}

/// Runs each call of the function on a thread of its own.
pub(super) fn on_threads<I: Send + 'static, T: 'static>(
    function: impl Fn(I, &CancelToken) -> Result<T, Box<dyn std::error::Error>> + Send + Sync + 'static,
) -> StartCall<I, T> {
    let function = Arc::new(function);
    Arc::new(move |input, respond| {
        let (function, token) = (Arc::clone(&function), CancelToken::new());
        let cancel = token.clone();
        let work = move || {
            respond(match catch_unwind(AssertUnwindSafe(|| function(input, &token))) {
                Ok(result) => result.map_err(|error| error.to_string()),
                Err(_) => Err("The function panicked".into()),
            });
        };
        // Without a thread, `respond` is dropped, which counts as the call's failure.
        drop(thread::Builder::new().name("hive-function".into()).spawn(work));
        Box::new(move || cancel.cancel())
    })
}

/// `tools` and `gate`, for a builder that has `functions`.
macro_rules! function_options {
    ($builder:ty) => {
        impl $builder {
            /// With nothing set.
            pub fn new() -> Self {
                Self::with(AgentFunctions::default())
            }

            /// Functions of this program's for its model to call.
            pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
                self.functions.tools.extend(tools);
                self
            }

            /// A function that judges each tool call (`PreToolUse`), request for permission
            /// (`PermissionRequest`), task event, and end of a turn (`Stop`), as for
            /// [`run_hook`](crate::run_hook). An error, a panic or a timeout refuses, and so does a
            /// verdict over `max_file_bytes`.
            pub fn gate(self, gate: impl Fn(&Hook) -> GateResult + Send + Sync + 'static) -> Self {
                self.gate_started_by(on_threads(move |hook, _| gate(&hook)))
            }

            #[doc(hidden)]
            pub fn gate_started_by(mut self, start: StartCall<Hook, HookOutcome>) -> Self {
                self.functions.gate = Some(start);
                self
            }
        }

        impl From<()> for $builder {
            fn from((): ()) -> Self {
                Self::new()
            }
        }
    };
}

pub(super) use function_options;
