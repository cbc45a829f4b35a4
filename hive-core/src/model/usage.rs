//! Token spend.

use std::{
    collections::BTreeMap,
    hash::{Hash, Hasher},
};

use jiff::Timestamp;

use super::{listing::Problem, reflect::*};

record! {
    /// What a whole team has spent.
    #[derive(Default, Eq, Hash)]
    pub struct UsageReport {
        /// Everyone on the roster or with a transcript, the lead included.
        pub members: BTreeMap<String, Usage>,
        /// The helpers that members started, together. They are not counted under the members.
        pub subagents: Usage,
        /// The transcripts of teammates who could not be identified.
        pub unattributed: Usage,
        /// All of the above.
        pub total: Usage,
        /// What could not be read or attributed.
        pub problems: Vec<Problem>,
    }
}

record! {
    /// What one agent, or a group of them, has spent and done.
    ///
    /// Each response counts once, for the file that had it first, with the largest value seen for
    /// each counter. So a fork has only its own spend. A lead has that of every session that it
    /// went on in, and what it spent before it made its team. An advisor's tokens count under its
    /// own model, and responses that the client made up do not count.
    #[derive(Default, Eq, Hash)]
    pub struct Usage {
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
        /// The same counters, by model.
        pub models: BTreeMap<String, ModelUsage>,
        /// The latest input, cached or not, plus all output: the client's figure, which is not spend.
        pub progress_tokens: u64,
        /// Tools called.
        pub tool_uses: u64,
        /// The last five of those calls, oldest first.
        pub activities: Vec<Activity>,
        /// The parts of `models` that a price list may charge more for.
        pub tiers: Vec<UsageTier> = default,
        /// Responses whose last row was never written, so that their output is counted too low.
        pub placeholder_responses: u64 = default,
        /// The client's own total, side requests included. A total or a session has one, once the
        /// client has recorded it for all of that spend. A member has none. Nor has a fork whose
        /// client went on counting from its parent's total.
        pub client_cost: Option<Dollars> = default,
        /// The tokens in the client's own totals that no row of a transcript accounts for.
        pub uncounted_tokens: u64 = default,
        /// What could not be read or counted, so that these figures are too low.
        pub problems: Vec<Problem> = default,
    }
}

record! {
    /// What was spent on one model.
    #[derive(Copy, Default, Eq, Hash)]
    pub struct ModelUsage {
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
        /// The part of `cache_creation_input_tokens` that is kept for an hour, not five minutes.
        pub cache_creation_1h_input_tokens: u64 = default,
        /// Searches that the server made for the model.
        pub web_search_requests: u64 = default,
        /// Pages that the server fetched for the model. They cost only their tokens.
        pub web_fetch_requests: u64 = default,
    }
}

impl ModelUsage {
    /// Combines each counter with the same one of `other`.
    pub(crate) fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let both = |counter: fn(&Self) -> u64| combine(counter(&self), counter(&other));
        Self {
            requests: both(|it| it.requests),
            input_tokens: both(|it| it.input_tokens),
            output_tokens: both(|it| it.output_tokens),
            cache_creation_input_tokens: both(|it| it.cache_creation_input_tokens),
            cache_read_input_tokens: both(|it| it.cache_read_input_tokens),
            cache_creation_1h_input_tokens: both(|it| it.cache_creation_1h_input_tokens),
            web_search_requests: both(|it| it.web_search_requests),
            web_fetch_requests: both(|it| it.web_fetch_requests),
        }
    }

    pub(crate) fn total(&self) -> u64 {
        self.whole_input().saturating_add(self.output_tokens)
    }

    /// All of the input, cached or not.
    pub(crate) fn whole_input(&self) -> u64 {
        self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens
    }
}

record! {
    /// The responses of one model that were fast, were kept in the US, or had a long input.
    #[derive(Default, Eq, Hash)]
    pub struct UsageTier {
        /// The model.
        pub model: String,
        /// Whether they ran in fast mode.
        pub fast: bool,
        /// Whether they had to run in the United States.
        pub us_only: bool,
        /// Each had more input than this, in steps of 100,000 tokens.
        pub input_above: u64,
        /// What they spent.
        pub usage: ModelUsage,
    }
}

impl UsageTier {
    pub(crate) const INPUT_STEP: u64 = 100_000;

    /// What tells it from the other tiers.
    pub(crate) fn kind(&self) -> (&str, bool, bool, u64) {
        (&self.model, self.fast, self.us_only, self.input_above)
    }
}

/// An amount in US dollars.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Dollars(pub f64);

reflect!(Dollars: f64::SHAPE, |dollars| dollars.0.view());

/// By their bits, so that a value which holds one can be `Eq`.
impl PartialEq for Dollars {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Dollars {}

impl Hash for Dollars {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

record! {
    /// One tool call.
    #[derive(Eq, Hash)]
    pub struct Activity {
        /// The tool's name.
        pub tool: String,
        /// The first line of its description, command, file, pattern, address, query or recipient.
        pub subject: Option<String>,
        /// When it was called.
        pub timestamp: Option<Timestamp>,
    }
}
