//! A job for an agent, and what comes of it.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde_json::Value;

use super::{listing::Problem, reflect::*, timeline::TurnOutcome, usage::Dollars};
use crate::{
    error::{Error, ErrorKind, Result},
    json::Object,
};

builder! {
    /// A prompt, and what goes with it. A text converts into one.
    pub struct Job {
        /// A JSON Schema that the result's `value` must fit, in place of the agent's own. It can have
        /// up to 100 kB.
        schema: Option<Value>,
    }
    with {
        prompt: String,
        images: Vec<PromptImage>,
        timeout: Option<Duration>,
    }
}

impl Job {
    /// The model gets that text as it is: `@path` attaches no file, and `/name` runs no command.
    /// It can have up to 8 MiB, or `max_message_bytes` if that is more.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self::with(prompt.into(), Vec::new(), None)
    }

    /// Adds PNG, JPEG, GIF or WebP images, each as a path or as its bytes, up to 24 MiB in all.
    pub fn images(mut self, images: impl IntoIterator<Item: Into<PromptImage>>) -> Self {
        self.images.extend(images.into_iter().map(Into::into));
        self
    }

    /// How long it may take, with its wait for earlier jobs. The default is for ever.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }
}

impl From<&str> for Job {
    fn from(prompt: &str) -> Self {
        Self::new(prompt)
    }
}

impl From<String> for Job {
    fn from(prompt: String) -> Self {
        Self::new(prompt)
    }
}

impl From<&String> for Job {
    fn from(prompt: &String) -> Self {
        Self::new(prompt)
    }
}

/// An image in a prompt. A path converts into one, and so do bytes.
#[derive(Clone)]
#[non_exhaustive]
pub enum PromptImage {
    /// A file, relative to this program's folder.
    File(PathBuf),
    /// The content of such a file.
    Bytes(Arc<[u8]>),
}

macro_rules! images_from {
    ($($type:ty => $case:ident,)*) => {$(
        impl From<$type> for PromptImage {
            fn from(image: $type) -> Self {
                Self::$case(image.into())
            }
        }
    )*};
}

images_from! {
    &str => File,
    &Path => File,
    &PathBuf => File,
    PathBuf => File,
    &[u8] => Bytes,
    Vec<u8> => Bytes,
}

impl fmt::Debug for PromptImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.fmt(f),
            Self::Bytes(bytes) => write!(f, "<{} bytes>", bytes.len()),
        }
    }
}

record! {
    /// What a job has given and spent. The error of one that has failed carries this too.
    #[derive(Eq, Hash)]
    pub struct RunResult {
        /// The model's last words. With a schema, they are the value's JSON.
        pub text: String,
        /// The value that its schema asked for. It is null without a schema.
        pub value: Value,
        /// How its turn ended. It is `completed` unless the job has failed.
        pub outcome: TurnOutcome,
        /// The tokens that it has spent, with its subagents: input, cached or not, and output.
        pub tokens: u64,
        /// What it has spent, by the client's own estimate.
        pub dollars: Dollars,
        /// The tool calls that were not allowed to run.
        pub denials: Vec<Denial>,
        /// The session, which can be read, resumed or forked.
        pub session_id: String,
        /// What the agent went without, and what went wrong beside the job, such as a gate's failure.
        pub problems: Vec<Problem>,
        /// How the API has failed, if that is what ended it.
        pub api_failure: Option<ApiFailure> = default,
    }
}

words! {
    /// Why the API has given no answer, although the client has tried again.
    pub enum ApiFailure {
        /// The account is past a rate limit, or past its plan's use.
        RateLimit = "rate_limit",
        /// The key or the login is refused, or the account has no credit.
        Account = "account",
        /// It is overloaded, is failing, or cannot be reached.
        Unavailable = "unavailable",
        /// It has refused this request, and would do so again.
        Refused = "refused",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

impl RunResult {
    /// The error for a value that fits its schema, but that the caller's own type refuses.
    #[doc(hidden)]
    pub fn with_wrong_value(self, cause: &str) -> Error {
        let reason = format!("the job has failed: its value is wrong: {cause}");
        let error = Error::new(ErrorKind::JobFailed, reason, "Say in the prompt what is wanted");
        error.after_start().carrying(Self { outcome: TurnOutcome::Failed, ..self })
    }
}

record! {
    /// A tool call that a rule or the gate has refused, or that nobody was there to allow.
    #[derive(Eq, Hash)]
    pub struct Denial {
        /// The tool's name.
        pub tool: String,
        /// The call's id.
        pub tool_use_id: String,
        /// Its arguments.
        pub input: Object,
        /// What the model was told, if that is known.
        pub reason: Option<String>,
    }
}

/// A job's result with its value as a Rust type. It also has the other fields of a [`RunResult`].
#[cfg(feature = "schemars")]
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TypedResult<T> {
    /// The value.
    pub value: T,
    /// The rest, with the value as JSON.
    pub result: RunResult,
}

#[cfg(feature = "schemars")]
impl<T> std::ops::Deref for TypedResult<T> {
    type Target = RunResult;

    fn deref(&self) -> &RunResult {
        &self.result
    }
}
