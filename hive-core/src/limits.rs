//! The largest input that Hive accepts.

use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};

/// The characters of a phrase to search for.
pub(crate) const LONGEST_PHRASE: usize = 1000;

/// How long one diff is worked on. After that it is still right, but may not be the shortest.
pub(crate) const LONGEST_DIFF: Duration = Duration::from_millis(200);

/// A job's schema is one argument of a command, and Linux takes none over 128 KiB.
pub(crate) const MOST_SCHEMA_BYTES: usize = 100_000;

/// All of a job's images. The API takes no larger request.
pub(crate) const MOST_IMAGE_BYTES: usize = 24 << 20;

/// A hook's input. It holds one tool call or one task, so a file's default limit is ample.
pub(crate) const MOST_HOOK_BYTES: usize = 64 << 20;

/// An agent's running calls of the program's tools, and of its gate. It is far more than a model's
/// parallel calls and its subagents make at once.
pub(crate) const MOST_OPEN_CALLS: usize = 256;

/// The tasks that a run works on at once.
pub(crate) const MOST_PARALLEL: usize = 256;

/// What the results of a task's blockers may come to in its prompt, in characters. They share it equally.
pub(crate) const RESULTS_LENGTH: usize = 120_000;

/// What is kept of a command's output. A compiler's first errors say the most, and so do a test
/// runner's last lines.
pub(crate) const FIRST_OUTPUT_BYTES: usize = 4 << 10;
pub(crate) const LAST_OUTPUT_BYTES: usize = 12 << 10;

/// The largest input that Hive reads or writes. Past a limit, a call fails as `too_large`.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[must_use]
pub struct Limits {
    pub(crate) file_bytes: usize,
    pub(crate) message_bytes: usize,
    pub(crate) depth: usize,
}

impl Limits {
    /// Decoded values are dropped recursively, so their depth must fit a thread's stack.
    pub(crate) const DEEPEST: usize = 512;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The size of one file, of one line of a transcript or of a client's output, and of one answer
    /// of a tool or a gate. The default is 64 MiB. A journal's line can be four times as long.
    pub fn max_file_bytes(mut self, bytes: usize) -> Self {
        self.file_bytes = bytes;
        self
    }

    /// The size of one message as stored, checked on sending, and as a peer receives it. The default
    /// is 1 MiB. An agent's prompt can have this size or 8 MiB, whichever is more.
    pub fn max_message_bytes(mut self, bytes: usize) -> Self {
        self.message_bytes = bytes;
        self
    }

    /// How deeply a file's JSON may nest, from 8 to 512. The default is 128.
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.depth = depth.clamp(8, Self::DEEPEST);
        self
    }

    /// The longest context holds about 4 MiB of text, so the least is twice that.
    pub(crate) fn prompt_bytes(&self) -> usize {
        self.message_bytes.max(8 << 20)
    }

    /// An entry can hold a task twice, each time with copies of parts of it. A lower limit for files
    /// does not shut out a journal that was written under the default.
    pub(crate) fn journal_line_bytes(&self) -> usize {
        self.file_bytes.max(Self::default().file_bytes).saturating_mul(4)
    }

    /// Gives the words for what is wrong with an answer of that size, from a tool or a gate. The
    /// client would repeat it in a line that could not be read.
    pub(crate) fn check_answer_size(&self, bytes: usize) -> Result<(), String> {
        if bytes <= self.file_bytes {
            return Ok(());
        }
        Err(format!("its answer has {bytes} bytes, and `max_file_bytes` is {}", self.file_bytes))
    }

    /// Refuses to write a file that could not be read again.
    pub(crate) fn check_file_size(&self, bytes: usize) -> Result<()> {
        if bytes > self.file_bytes { Err(self.file_too_large(bytes as u64)) } else { Ok(()) }
    }

    pub(crate) fn file_too_large(&self, bytes: u64) -> Error {
        let reason = format!("{bytes} bytes is over the file limit of {}", self.file_bytes);
        Error::new(
            ErrorKind::TooLarge,
            reason,
            "Raise `max_file_bytes`, or prune it if it is an inbox",
        )
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 64 << 20, message_bytes: 1 << 20, depth: 128 }
    }
}
