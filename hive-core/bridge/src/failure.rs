//! Errors on their way to the host language.

use std::{path::PathBuf, time::Duration};

use hive_core::{Error, ErrorKind, RunResult};

/// An error of the core, a wrong argument, or a panic.
#[derive(Clone, Debug)]
pub struct Failure {
    pub code: &'static str,
    pub message: String,
    /// The part of the message that may name calls and options, in `snake_case`.
    pub remedy: Box<str>,
    pub path: Option<PathBuf>,
    pub written: bool,
    pub candidates: Vec<String>,
    pub result: Option<Box<RunResult>>,
    /// Hosts raise these as their own `TypeError`.
    pub wrong_type: bool,
}

impl Failure {
    pub fn invalid(message: String) -> Self {
        let code = ErrorKind::InvalidInput.code();
        let (remedy, path, candidates, result) = Default::default();
        Self { code, message, remedy, path, written: false, candidates, result, wrong_type: false }
    }

    /// Names the timeout that has run out, since Python counts seconds and Node milliseconds.
    pub(crate) fn after(mut self, timeout: Option<Duration>) -> Self {
        if let Some(timeout) = timeout.filter(|_| self.code == ErrorKind::Timeout.code()) {
            self.message += &format!(" The `timeout` was {timeout:?}.");
        }
        self
    }

    pub fn wrong_type(message: String) -> Self {
        Self { wrong_type: true, ..Self::invalid(message) }
    }

    pub fn too_large(message: String) -> Self {
        Self { code: ErrorKind::TooLarge.code(), ..Self::invalid(message) }
    }

    /// For a child that was forked in the middle of a call, which its parent finishes.
    pub fn forked() -> Self {
        let message = "this call belongs to the process that this one was forked from. Let that one finish it.";
        Self { code: ErrorKind::Conflict.code(), ..Self::invalid(message.into()) }
    }

    /// A bug in Hive. Nothing is known of the write, so it is not called safe to repeat.
    pub fn internal(what: &str) -> Self {
        let message = format!("Hive failed internally: {what}. Please report this.");
        Self { code: "internal", written: true, ..Self::invalid(message) }
    }

    pub(crate) fn cancelled() -> Self {
        Self { code: ErrorKind::Cancelled.code(), ..Self::invalid("the call was cancelled".into()) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            code: error.kind().code(),
            message: error.to_string(),
            remedy: error.remedy().into(),
            path: error.path().map(PathBuf::from),
            written: error.written(),
            candidates: error.candidates().to_vec(),
            result: error.result().cloned().map(Box::new),
            wrong_type: false,
        }
    }
}
