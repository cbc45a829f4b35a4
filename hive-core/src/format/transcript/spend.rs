//! What a response cost in tokens, and the client's own totals.

use jiff::Timestamp;

use super::row::{entries, unquoted};
use crate::json::{Raw, Scanner, time};

/// The counters of one response, or of one step of it.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct Tokens {
    pub(crate) input: u32,
    pub(crate) output: u32,
    pub(crate) cache_creation: u32,
    pub(crate) cache_creation_1h: u32,
    pub(crate) cache_read: u32,
    pub(crate) web_searches: u32,
    pub(crate) web_fetches: u32,
    /// The longest input of one step, cached or not, which decides the price.
    pub(crate) longest_input: u32,
    pub(crate) is_fast: bool,
    pub(crate) is_us_only: bool,
}

/// A response's `usage`.
#[derive(Default)]
pub(crate) struct RowUsage<'a> {
    pub(crate) tokens: Tokens,
    /// The steps that `tokens` leaves out, such as an advisor's, each with its model if it has one.
    pub(crate) side_steps: Vec<(Option<Raw<'a>>, Tokens)>,
    /// A counter was there, but was no count.
    pub(crate) is_unclear: bool,
}

/// The `cost-state` row that a client writes as it leaves a session, by a clear or an exit. The
/// total goes on across a resume and `--fork-session`, and starts again otherwise.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClientTotal {
    pub(crate) dollars: f64,
    pub(crate) tokens: u64,
    /// When the client started to count.
    pub(crate) since: Option<Timestamp>,
}

impl Tokens {
    /// What two rows of one response tell together. An earlier row can have lower counts.
    pub(crate) fn merged(self, other: Self) -> Self {
        macro_rules! larger {
            ($($field:ident),*) => { Self { $($field: self.$field.max(other.$field)),* } };
        }
        larger!(
            input,
            output,
            cache_creation,
            cache_creation_1h,
            cache_read,
            web_searches,
            web_fetches,
            longest_input,
            is_fast,
            is_us_only
        )
    }
}

impl<'a> RowUsage<'a> {
    /// Passes the object that comes next.
    pub(super) fn scan(scanner: &mut Scanner<'a>) -> Option<Self> {
        let (mut usage, mut longest_step) = (Self::default(), None);
        entries(scanner, |key, scanner| {
            // An advisor's tokens are reported to be only in these.
            if key != b"iterations" || !scanner.eat(b'[') {
                return usage.take(key, scanner);
            }
            while !scanner.eat(b']') {
                longest_step = longest_step.max(usage.step(scanner)?);
                scanner.eat(b',');
            }
            Some(())
        })?;
        // The response's own counters are the sum of its steps'.
        usage.tokens.longest_input = longest_step.unwrap_or_else(|| usage.whole_input());
        usage.side_steps.iter_mut().for_each(|(_, step)| step.is_us_only = usage.tokens.is_us_only);
        Some(usage)
    }

    /// Passes one step, and gives its whole input unless it is a side step.
    fn step(&mut self, scanner: &mut Scanner<'a>) -> Option<Option<u32>> {
        let (mut step, mut kind, mut model) = (Self::default(), None, None);
        entries(scanner, |key, scanner| match key {
            b"type" => scanner.value().ok().map(|value| kind = Some(unquoted(value))),
            b"model" => {
                scanner.value().ok().map(|value| model = Some(value).filter(Raw::is_string))
            }
            _ => step.take(key, scanner),
        })?;
        self.is_unclear |= step.is_unclear;
        let longest_input = step.whole_input();
        let is_side_step = matches!(kind, Some(b"advisor_message" | b"compaction"));
        self.side_steps
            .extend(is_side_step.then_some((model, Tokens { longest_input, ..step.tokens })));
        Some((!is_side_step).then_some(longest_input))
    }

    fn whole_input(&self) -> u32 {
        let Tokens { input, cache_creation, cache_read, .. } = self.tokens;
        input.saturating_add(cache_creation).saturating_add(cache_read)
    }

    /// Passes the value of that key.
    fn take(&mut self, key: &[u8], scanner: &mut Scanner<'a>) -> Option<()> {
        let Self { tokens, is_unclear, .. } = self;
        let mut count = |value: Raw<'_>| {
            let count = value.as_count();
            *is_unclear |= count.is_none() && !value.is_null();
            count.unwrap_or(0)
        };
        let mut written = 0_u32;
        let value = scanner.value_with(|inner, value| match (key, unquoted(inner)) {
            (b"cache_creation", lifetime) => {
                written = written.saturating_add(count(value));
                if lifetime == b"ephemeral_1h_input_tokens" {
                    tokens.cache_creation_1h = count(value);
                }
            }
            (b"server_tool_use", b"web_search_requests") => tokens.web_searches = count(value),
            (b"server_tool_use", b"web_fetch_requests") => tokens.web_fetches = count(value),
            _ => {}
        });
        let value = value.ok()?;
        match key {
            b"input_tokens" => tokens.input = count(value),
            b"output_tokens" => tokens.output = count(value),
            b"cache_read_input_tokens" => tokens.cache_read = count(value),
            b"cache_creation_input_tokens" => written = count(value),
            b"speed" => tokens.is_fast = unquoted(value) == b"fast",
            b"inference_geo" => tokens.is_us_only = unquoted(value) == b"us",
            _ => {}
        }
        tokens.cache_creation = tokens.cache_creation.max(written);
        Some(())
    }
}

impl ClientTotal {
    pub(crate) fn read(row: Raw<'_>) -> Option<Self> {
        const COUNTERS: [&str; 4] =
            ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];
        let models = row.get("modelUsage").into_iter().flat_map(|models| models.entries());
        let counts = models.flat_map(|(_, used)| COUNTERS.map(|key| used.get(key)?.as_number()));
        Some(Self {
            dollars: row.get("totalCostUSD")?.as_number().filter(|it: &f64| it.is_finite())?,
            tokens: counts.flatten().fold(0, u64::saturating_add),
            since: row.get("startTime").and_then(time::read),
        })
    }
}
