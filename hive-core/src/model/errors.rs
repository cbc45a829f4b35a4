//! Errors as values.

use std::{borrow::Cow, path::PathBuf, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{job::RunResult, reflect::*};
use crate::error::{Error, ErrorKind, Result};

reflect!(ErrorKind: Shape::Words(&WordsShape {
    name: "ErrorKind",
    docs: &[" The stable name of an error's kind, the same in every language."],
    words: ErrorKind::CODES,
    is_open: false,
}), |kind| View::Text(kind.code()));

impl FromStr for ErrorKind {
    type Err = Error;

    fn from_str(code: &str) -> Result<Self> {
        let kind = Self::ALL.iter().find(|kind| kind.code() == code);
        kind.copied().ok_or_else(|| unknown_word(code, Self::CODES))
    }
}

impl<'de> Deserialize<'de> for ErrorKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// Node's `Failure`.
#[derive(Deserialize, Serialize)]
struct ErrorRecord<'a> {
    code: ErrorKind,
    message: String,
    path: Option<Cow<'a, str>>,
    written: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    result: Option<Cow<'a, RunResult>>,
}

impl Error {
    /// What a job had given and spent when it failed, ran out of time or was cancelled.
    pub fn result(&self) -> Option<&RunResult> {
        self.carried()
    }
}

/// As `code`, `message`, `path` and `written`, and `candidates` and `result` if it has them.
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (code, message, written) = (self.kind(), self.to_string(), self.written());
        let path = self.path().map(|path| path.to_string_lossy());
        let (candidates, result) = (self.candidates().to_vec(), self.result().map(Cow::Borrowed));
        ErrorRecord { code, message, path, written, candidates, result }.serialize(serializer)
    }
}

/// The message does not say where the cause ends, so the result's [`reason`](Error::reason) holds
/// the remedy too.
impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let ErrorRecord { code, message, path, written, candidates, result } =
            ErrorRecord::deserialize(deserializer)?;
        let path = path.as_deref().map(PathBuf::from);
        let error = Self::from_message(code, &message, path, written).with_candidates(candidates);
        Ok(result.into_iter().fold(error, |error, result| error.carrying(result.into_owned())))
    }
}

pub(super) fn unknown_word(word: &str, known: &[&str]) -> Error {
    let shown: String = word.chars().take(40).collect();
    Error::invalid(format!("{shown:?} is unknown"), format!("Use one of {}", known.join(", ")))
}
