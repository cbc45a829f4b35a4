//! Prices, and what a usage costs at them.

use std::collections::BTreeMap;

use super::{
    reflect::*,
    usage::{ModelUsage, Usage, UsageTier},
};
use crate::error::{Error, ErrorKind, Result};

record! {
    /// What a million tokens of one model cost, in any currency.
    ///
    /// Where an optional part was used and has no price, the standard rate stands in, or nothing
    /// for a search, and a report lists the model as unpriced. Without long-input rates, it holds
    /// at any length. Input is counted in steps of 100,000 tokens, so a threshold between two steps
    /// is listed too.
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
        /// Input written to the cache for an hour.
        pub cache_creation_1h: Option<f64> = default,
        /// What one web search costs.
        pub web_search: Option<f64> = default,
        /// How many times as much a token costs in fast mode.
        pub fast_multiplier: Option<f64> = default,
        /// How many times as much it costs when the request must run in the United States.
        pub us_only_multiplier: Option<f64> = default,
        /// The prices of a request with a long input, if they differ.
        pub long_input: Option<LongInputPrice> = default,
    }
}

record! {
    /// What a million tokens cost in a request with a long input.
    #[derive(Copy)]
    pub struct LongInputPrice {
        /// These prices hold when the input, cached or not, has more tokens than this.
        pub above: u64,
        /// Input that no cache held.
        pub input: f64,
        /// Output.
        pub output: f64,
        /// Input written to the cache.
        pub cache_creation: f64,
        /// Input read from the cache.
        pub cache_read: f64,
        /// Input written to the cache for an hour.
        pub cache_creation_1h: Option<f64> = default,
    }
}

record! {
    /// What a usage cost, as far as the prices tell.
    #[derive(Default)]
    pub struct CostReport {
        /// The sum of `models`. It is too low unless `unpriced` is empty.
        pub total: f64,
        /// The cost of each model that has a price.
        pub models: BTreeMap<String, f64>,
        /// Each model whose cost is missing or too low, and why.
        pub unpriced: BTreeMap<String, String>,
    }
}

impl LongInputPrice {
    /// The threshold, and the four prices above it.
    pub fn new(above: u64, input: f64, output: f64, cache_creation: f64, cache_read: f64) -> Self {
        Self { above, input, output, cache_creation, cache_read, cache_creation_1h: None }
    }
}

impl Price {
    /// The four prices that every model has. Set the other fields afterwards.
    pub fn new(input: f64, output: f64, cache_creation: f64, cache_read: f64) -> Self {
        Self {
            input,
            output,
            cache_creation,
            cache_read,
            cache_creation_1h: None,
            web_search: None,
            fast_multiplier: None,
            us_only_multiplier: None,
            long_input: None,
        }
    }

    fn is_usable(&self) -> bool {
        let is_amount = |part: f64| part.is_finite() && part >= 0.0;
        let of_tokens = |it: Self| {
            [it.input, it.output, it.cache_creation, it.cache_read]
                .into_iter()
                .chain(it.cache_creation_1h)
        };
        let others = [self.web_search, self.fast_multiplier, self.us_only_multiplier];
        let mut parts = of_tokens(*self).chain(of_tokens(self.with_input_above(u64::MAX)));
        parts.all(is_amount) && others.into_iter().flatten().all(is_amount)
    }

    fn with_input_above(self, tokens: u64) -> Self {
        let Some(long) = self.long_input.filter(|long| tokens >= long.above) else { return self };
        let LongInputPrice { input, output, cache_creation, cache_read, cache_creation_1h, .. } =
            long;
        Self { input, output, cache_creation, cache_read, cache_creation_1h, ..self }
    }

    /// What the tier cost. Where the price lacks a part, the standard rate stands in for it, and
    /// the part is added to `lacking`.
    fn charge(&self, tier: &UsageTier, lacking: &mut Vec<&'static str>) -> f64 {
        let (price, used) = (self.with_input_above(tier.input_above), &tier.usage);
        let mut part = |is_used: bool, rate: Option<f64>, name| {
            if is_used && rate.is_none() && !lacking.contains(&name) {
                lacking.push(name);
            }
            rate.filter(|_| is_used)
        };
        let for_an_hour = used.cache_creation_1h_input_tokens;
        let hour_rate = part(for_an_hour > 0, price.cache_creation_1h, "one-hour cache writes");
        let search = part(used.web_search_requests > 0, price.web_search, "web searches");
        let fast = part(tier.fast, price.fast_multiplier, "fast mode");
        let us_only = part(tier.us_only, price.us_only_multiplier, "US-only inference");
        let step = tier.input_above + 1..tier.input_above.saturating_add(UsageTier::INPUT_STEP);
        let is_undecided = self.long_input.is_some_and(|long| step.contains(&long.above));
        part(is_undecided && used.whole_input() > 0, None, "inputs near its long-input threshold");

        let tokens = used.input_tokens as f64 * price.input
            + used.output_tokens as f64 * price.output
            + used.cache_creation_input_tokens.saturating_sub(for_an_hour) as f64
                * price.cache_creation
            + for_an_hour as f64 * hour_rate.unwrap_or(price.cache_creation)
            + used.cache_read_input_tokens as f64 * price.cache_read;
        tokens / 1e6 * fast.unwrap_or(1.0) * us_only.unwrap_or(1.0)
            + used.web_search_requests as f64 * search.unwrap_or(0.0)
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

    /// The names under which a model's price is looked up, in order.
    #[doc(hidden)]
    pub fn names_for(model: &str) -> impl Iterator<Item = &str> {
        let is_date =
            |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
        let undated = model.rsplit_once('-').filter(|(_, date)| is_date(date));
        [model].into_iter().chain(undated.map(|(name, _)| name))
    }

    fn of(&self, model: &str) -> Result<Price> {
        let price = Self::names_for(model).find_map(|name| self.0.get(name)).ok_or_else(|| {
            let reason = format!("there is no price for the model {model:?}");
            Error::new(ErrorKind::NotFound, reason, "Add one to the prices")
        })?;
        if price.is_usable() {
            return Ok(*price);
        }
        let reason = format!("a price for the model {model:?} is negative or not a number");
        Err(Error::invalid(reason, "Give what a million tokens cost"))
    }
}

impl ModelUsage {
    /// What it cost at that price's standard rates. [`Usage::cost`] knows the tiers too.
    pub fn cost(&self, price: &Price) -> f64 {
        price.charge(&UsageTier { usage: *self, ..UsageTier::default() }, &mut Vec::new())
    }
}

impl Usage {
    /// What it cost at those prices. Where a price lacks one of its optional parts, the standard
    /// rate stands in: [`cost_report`](Self::cost_report) tells when that happens.
    ///
    /// # Errors
    ///
    /// `not_found`, naming the model, if one that was used has no price. `invalid_input` if its
    /// price is negative or not a number.
    pub fn cost(&self, prices: &Prices) -> Result<f64> {
        let cost = |model| Ok(self.cost_of(model, &prices.of(model)?, &mut Vec::new()));
        self.models.keys().try_fold(0.0, |sum, model| cost(model).map(|cost| sum + cost))
    }

    /// What each model cost at those prices, and which of them could not be priced in full.
    ///
    /// ```
    /// use hive_core::Prices;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let table = r#"{"small": {"input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6}}"#;
    /// let report = team.usage_report()?.total.cost_report(&Prices::from_litellm(table)?);
    /// println!("${:.2}", report.total);
    /// for reason in report.unpriced.values() {
    ///     println!("too low: {reason}");
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cost_report(&self, prices: &Prices) -> CostReport {
        let mut report = CostReport::default();
        for model in self.models.keys() {
            let mut lacking = Vec::new();
            let reason = match prices.of(model) {
                Ok(price) => {
                    let cost = self.cost_of(model, &price, &mut lacking);
                    report.total += cost;
                    report.models.insert(model.clone(), cost);
                    let parts = Some(lacking.join(", ")).filter(|parts| !parts.is_empty());
                    parts.map(|parts| format!("the model {model:?} has no price for {parts}"))
                }
                Err(error) => Some(error.reason().to_owned()),
            };
            report.unpriced.extend(reason.map(|reason| (model.clone(), reason)));
        }
        report
    }

    fn cost_of(&self, model: &str, price: &Price, lacking: &mut Vec<&'static str>) -> f64 {
        let tiers = || self.tiers.iter().filter(|tier| tier.model == model);
        let all = self.models.get(model).copied().unwrap_or_default();
        let usage = tiers().fold(all, |rest, tier| rest.zip(tier.usage, u64::saturating_sub));
        let standard = UsageTier { usage, ..UsageTier::default() };
        tiers().chain([&standard]).map(|tier| price.charge(tier, lacking)).sum()
    }
}
