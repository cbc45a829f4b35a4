//! Settings that hold for a whole [`Hive`](crate::Hive).

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use crate::{Error, ErrorKind, Result};

/// How a [`Hive`](crate::Hive) waits, syncs and limits its input.
///
/// ```
/// use hive_core::{Durability, Hive, Options};
/// use std::time::Duration;
///
/// # let root = tempfile::tempdir()?;
/// let options = Options::new().timeout(Duration::from_secs(2)).durability(Durability::Full);
/// let hive = Hive::open_with(&root, options)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) timeout: Duration,
    pub(crate) durability: Durability,
    pub(crate) limits: Limits,
}

impl Options {
    /// How long a call waits for locks by default. It outlasts a dead writer's lock.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long a call may wait for locks. Any but the default also ends an edit of many tasks.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Which writes are synced to the disk.
    pub fn durability(mut self, durability: Durability) -> Self {
        self.durability = durability;
        self
    }

    /// The largest files and messages to accept.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: Self::DEFAULT_TIMEOUT,
            durability: Durability::default(),
            limits: Limits::default(),
        }
    }
}

/// Which writes are synced to the disk before a call returns. It matters only for power loss.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Durability {
    /// Tasks and configs are synced and inboxes are not, as with the client.
    #[default]
    Standard,
    /// Everything is synced.
    Full,
    /// Nothing is synced.
    Off,
}

/// The largest input that Hive reads or writes. Past a limit, a call fails as `too_large`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[must_use]
pub struct Limits {
    pub(crate) file_bytes: usize,
    pub(crate) message_bytes: usize,
    pub(crate) depth: usize,
}

impl Limits {
    /// Decoded values are dropped recursively, so their depth must fit a thread's stack.
    const DEEPEST: usize = 512;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The size of one file, or of one transcript line. The default is 64 MiB.
    pub fn max_file_bytes(mut self, bytes: usize) -> Self {
        self.file_bytes = bytes;
        self
    }

    /// The size of one message as stored, checked on sending. The default is 1 MiB.
    pub fn max_message_bytes(mut self, bytes: usize) -> Self {
        self.message_bytes = bytes;
        self
    }

    /// How deeply a file's JSON may nest, from 8 to 512. The default is 128.
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.depth = depth.clamp(8, Self::DEEPEST);
        self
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

/// Ends, from another thread, the waits of every handle that was given it with `with_cancel`.
///
/// Cancelling counts only before a commit: a write either happens and is reported, or does not.
/// An edit of many tasks stops between two commits, and its error says that it has written.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cancels this token and its clones, for good.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Release);
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}
