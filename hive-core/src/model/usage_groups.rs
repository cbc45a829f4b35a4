//! The root's spend, in groups.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;

use super::{cost::Prices, reflect::*, usage::ModelUsage};
use crate::error::{Error, Result};

record! {
    /// What was spent in one group of responses. It has only the keys that it was grouped by.
    #[derive(Default)]
    pub struct UsageGroup {
        /// The day, such as `2026-03-07`. A response without a time has none.
        pub day: Option<String>,
        /// The folder that the sessions started in.
        pub folder: Option<PathBuf>,
        /// The model.
        pub model: Option<String>,
        /// The session, with the agents inside its process.
        pub session_id: Option<String>,
        /// Responses received.
        pub requests: u64,
        /// Input that no cache held.
        pub input_tokens: u64,
        /// Output.
        pub output_tokens: u64,
        /// Input written to the cache.
        pub cache_creation_input_tokens: u64,
        /// Input read from the cache.
        pub cache_read_input_tokens: u64,
        /// The sum of those four.
        pub total_tokens: u64,
        /// The same counters, by model.
        pub models: BTreeMap<String, ModelUsage>,
        /// What it cost, if prices were given. It is too low unless `unpriced` is empty.
        pub cost: Option<f64>,
        /// Each model whose cost is missing or too low, and why.
        pub unpriced: BTreeMap<String, String>,
    }
}

words! {
    /// What usage can be grouped by.
    pub enum UsageKey {
        /// The day of the response.
        Day = "day",
        /// The folder that its session started in.
        Folder = "folder",
        /// Its model.
        Model = "model",
        /// Its session.
        Session = "session",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

builder! {
    /// How to group the root's usage.
    #[derive(Default)]
    pub struct UsageQuery {
        /// What the groups differ in, and are sorted by. Without any, there is one group.
        by: Vec<UsageKey>,
        /// The zone whose days count, such as `Europe/Oslo`, `UTC` or `+05:30`. The default is the system's.
        time_zone: Option<String>,
        /// The prices, for each group's cost.
        prices: Option<Prices>,
        /// Only responses from this time on.
        since: Option<Timestamp>,
        /// Only responses before this time.
        until: Option<Timestamp>,
    }
}

impl<const N: usize> From<[UsageKey; N]> for UsageQuery {
    fn from(keys: [UsageKey; N]) -> Self {
        Self::new().by(keys)
    }
}
