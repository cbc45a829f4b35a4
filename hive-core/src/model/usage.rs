//! Token spend, and what it costs.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{listing::Problem, reflect::*};
use crate::error::{Error, ErrorKind, Result};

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

record! {
    /// What a million tokens of one model cost, in any currency.
    #[derive(Copy)]
    pub struct Price {
        /// Input that no cache held.
        pub input: f64,
        /// Output.
        pub output: f64,
        /// Input written to the cache.
        pub cache_creation: f64,
        /// Input read from the cache.
        pub cache_read: f64,
    }
}

impl Price {
    /// The four prices.
    pub fn new(input: f64, output: f64, cache_creation: f64, cache_read: f64) -> Self {
        Self { input, output, cache_creation, cache_read }
    }
}

/// Prices by model. Hive knows none itself.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct Prices(BTreeMap<String, Price>);

reflect!(Prices: Shape::Map(&Price::SHAPE), |prices| prices.0.view());

impl Prices {
    /// No prices.
    pub fn new() -> Self {
        Self::default()
    }

    /// The price of that model, and of its dated releases such as `<name>-20250929`.
    pub fn model(mut self, name: impl Into<String>, price: Price) -> Self {
        self.0.insert(name.into(), price);
        self
    }

    fn of(&self, model: &str) -> Result<Price> {
        let is_date =
            |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
        let undated = model.rsplit_once('-').filter(|(_, date)| is_date(date));
        let price = self.0.get(model).or_else(|| self.0.get(undated?.0)).ok_or_else(|| {
            let reason = format!("there is no price for the model {model:?}");
            Error::new(ErrorKind::NotFound, reason, "Add one to the prices")
        })?;
        let parts = [price.input, price.output, price.cache_creation, price.cache_read];
        if parts.iter().all(|part| part.is_finite() && *part >= 0.0) {
            return Ok(*price);
        }
        let reason = format!("a price for the model {model:?} is negative or not a number");
        Err(Error::invalid(reason, "Give what a million tokens cost"))
    }
}

impl ModelUsage {
    /// What it cost at that price.
    pub fn cost(&self, price: &Price) -> f64 {
        let cost = self.input_tokens as f64 * price.input
            + self.output_tokens as f64 * price.output
            + self.cache_creation_input_tokens as f64 * price.cache_creation
            + self.cache_read_input_tokens as f64 * price.cache_read;
        cost / 1e6
    }
}

impl Usage {
    /// What it cost at those prices.
    ///
    /// # Errors
    ///
    /// `not_found`, naming the model, if one that was used has no price. `invalid_input` if its
    /// price is negative or not a number.
    pub fn cost(&self, prices: &Prices) -> Result<f64> {
        self.models
            .iter()
            .try_fold(0.0, |sum, (model, used)| Ok(sum + used.cost(&prices.of(model)?)))
    }
}
