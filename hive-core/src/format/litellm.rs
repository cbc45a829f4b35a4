//! LiteLLM's public table of prices, `model_prices_and_context_window.json`.

use std::{borrow::Cow, collections::HashMap};

use super::encoding;
use crate::{
    error::{Error, Result},
    json,
    json::Raw,
    model::{LongInputPrice, Price, Prices},
};

const REMEDY: &str = "Give the text of LiteLLM's `model_prices_and_context_window.json`";

const RATES: [&str; 5] = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_creation_input_token_cost",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
];

impl Prices {
    /// The prices, in dollars, in the text of LiteLLM's `model_prices_and_context_window.json`.
    ///
    /// An entry without both token prices, with a price that is no number, or with several
    /// long-input thresholds, is left out, so that its model shows as unpriced. A missing cache price
    /// is the input price.
    ///
    /// ```
    /// use hive_core::{Price, Prices};
    ///
    /// let table = r#"{"small": {"input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6}}"#;
    /// let expected = Prices::new().model("small", Price::new(1.0, 5.0, 1.0, 1.0));
    /// assert_eq!(Prices::from_litellm(table)?, expected);
    /// # Ok::<(), hive_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `invalid_input` if the text is not JSON, or has no such entry.
    pub fn from_litellm(table: impl AsRef<[u8]>) -> Result<Self> {
        let unusable = |error: Error| {
            Error::invalid(format!("the price table cannot be read: {}", error.reason()), REMEDY)
        };
        let text = encoding::decode(table.as_ref()).map_err(unusable)?;
        let entries = json::parse(&text, usize::MAX).map_err(unusable)?.entries();
        let priced = entries.filter_map(|(name, entry)| Some((name.string()?, price(entry)?)));
        // That entry only documents the keys.
        let priced = priced.filter(|(name, _)| name != "sample_spec");
        Some(priced.fold(Self::new(), |prices, (name, price)| prices.model(name, price)))
            .filter(|prices| *prices != Self::new())
            .ok_or_else(|| Error::invalid("the price table has no model's token prices", REMEDY))
    }
}

fn price(entry: Raw<'_>) -> Option<Price> {
    let fields: HashMap<_, _> =
        entry.entries().filter_map(|(key, value)| Some((key.as_str()?, value))).collect();
    let inner = |key: &str, name| fields.get(key)?.number_at(name);
    // Such a price must not pass for a missing one, for which another would stand in.
    let is_unclear = |(key, value): (&Cow<'_, str>, &Raw<'_>)| {
        let is_rate = RATES.iter().any(|rate| key.starts_with(rate));
        is_rate && !value.is_null() && value.as_number::<f64>().is_none()
    };
    if fields.iter().any(is_unclear) {
        return None;
    }
    let rates = |suffix: &str| {
        let per_token = |key| fields.get(&*format!("{key}{suffix}"))?.as_number::<f64>();
        // Rounded, so that 2e-7 gives 0.2 and not 0.19999999999999998.
        let per_million = |key| Some((per_token(key)? * 1e15).round() / 1e9);
        RATES.map(per_million)
    };
    let [input, output, write, read, cache_creation_1h] = rates("");
    let price = Price::new(input?, output?, write.or(input)?, read.or(input)?);

    let mut thresholds = fields.keys().filter_map(|key| {
        let threshold = key.strip_prefix("input_cost_per_token_above_")?;
        threshold.strip_suffix("k_tokens")?.parse::<u32>().ok()
    });
    let long_input = thresholds.next().map(|thousands| {
        let [input, output, write, read, cache_creation_1h] =
            rates(&format!("_above_{thousands}k_tokens"));
        LongInputPrice {
            above: u64::from(thousands) * 1000,
            input: input.unwrap_or(price.input),
            output: output.unwrap_or(price.output),
            cache_creation: write.unwrap_or(price.cache_creation),
            cache_read: read.unwrap_or(price.cache_read),
            cache_creation_1h,
        }
    });
    thresholds.next().is_none().then(|| Price {
        cache_creation_1h,
        web_search: inner("search_context_cost_per_query", "search_context_size_medium"),
        fast_multiplier: inner("provider_specific_entry", "fast"),
        us_only_multiplier: inner("provider_specific_entry", "us"),
        long_input,
        ..price
    })
}
