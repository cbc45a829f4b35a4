//! Settings that hold for a whole [`Hive`](crate::Hive).

use std::time::Duration;

use super::reflect::*;
use crate::{
    error::{Error, Result},
    limits::Limits,
};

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
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    /// `None` unless the caller has given one.
    pub(crate) timeout: Option<Duration>,
    pub(crate) durability: Durability,
    pub(crate) limits: Limits,
}

impl Options {
    /// How long a call waits for each lock, unless it has a timeout. It outlasts a dead writer's lock.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long a call may wait for locks in all. It also ends an edit of many tasks.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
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

words! {
    /// Which writes are synced to the disk before a call returns. It matters only for power loss.
    #[derive(Default)]
    pub enum Durability {
        /// Tasks and configs are synced and inboxes are not, as with the client.
        #[default]
        Standard = "standard",
        /// Everything is synced.
        Full = "full",
        /// Nothing is synced.
        Off = "off",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}
