//! What a response cost in tokens, and the client's own totals.

use std::{borrow::Cow, iter};

use jiff::Timestamp;

use super::row::{Row, entries, unquoted};
use crate::{
    json::{Raw, Scanner, time},
    model::{ModelUsage, UsageTier},
};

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

/// What one row says that a response has cost, and what tells that response from others.
pub(crate) struct ResponseSpend<'a> {
    pub(crate) id: Option<Raw<'a>>,
    pub(crate) request: Option<Raw<'a>>,
    /// The row's id, or the whole row if it has none.
    pub(crate) row: Raw<'a>,
    pub(crate) model: Option<Raw<'a>>,
    pub(crate) usage: RowUsage<'a>,
    /// An earlier row has only the output count of the response's start.
    pub(crate) is_final: bool,
    /// Set if it is not the writer's own response, but that subagent's.
    pub(crate) subagent: Option<Raw<'a>>,
}

/// A response's `usage`.
#[derive(Clone, Default)]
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

impl<'a> ResponseSpend<'a> {
    pub(super) fn of(row: &Row<'a>) -> Option<Self> {
        Some(Self::with_usage(row, row.usage()?.clone()))
    }

    pub(super) fn with_usage(row: &Row<'a>, usage: RowUsage<'a>) -> Self {
        Self {
            id: row.response_id,
            request: row.request_id,
            row: row.uuid.unwrap_or_else(|| row.object()),
            model: row.model,
            usage,
            is_final: !row.stop_reason.is_some_and(|reason| reason.is_null())
                || (!row.is_nested() && row.is_from_client_without_stop_reasons()),
            subagent: row.subagent_call,
        }
    }

    /// The response's own counts, and then those of each side step, each with its model.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (Cow<'a, str>, Tokens)> {
        let name = |model: Option<Raw<'a>>| model.or(self.model)?.as_str();
        let own = (self.model, self.usage.tokens);
        let all = iter::once(own).chain(self.usage.side_steps.iter().copied());
        all.map(move |(model, tokens)| (name(model).unwrap_or("unknown".into()), tokens))
    }
}

impl Tokens {
    pub(crate) fn in_usage_of<'a>(object: Raw<'a>) -> Self {
        let scan = |usage: Raw<'a>| RowUsage::scan(&mut Scanner::new(usage.bytes(), usize::MAX));
        object.get("usage").and_then(scan).unwrap_or_default().tokens
    }

    pub(crate) fn of_usage(usage: ModelUsage) -> Self {
        let count = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        Self {
            input: count(usage.input_tokens),
            output: count(usage.output_tokens),
            cache_creation: count(usage.cache_creation_input_tokens),
            cache_creation_1h: count(usage.cache_creation_1h_input_tokens),
            cache_read: count(usage.cache_read_input_tokens),
            web_searches: count(usage.web_search_requests),
            web_fetches: count(usage.web_fetch_requests),
            ..Self::default()
        }
    }

    pub(crate) fn usage(self) -> ModelUsage {
        ModelUsage {
            requests: 1,
            input_tokens: self.input.into(),
            output_tokens: self.output.into(),
            cache_creation_input_tokens: self.cache_creation.into(),
            cache_read_input_tokens: self.cache_read.into(),
            cache_creation_1h_input_tokens: self.cache_creation_1h.into(),
            web_search_requests: self.web_searches.into(),
            web_fetch_requests: self.web_fetches.into(),
        }
    }

    /// What decides its price: fast mode, US-only inference, and its input rounded down to a step.
    pub(crate) fn tier(self) -> (bool, bool, u64) {
        let longest = u64::from(self.longest_input.saturating_sub(1));
        (self.is_fast, self.is_us_only, longest - longest % UsageTier::INPUT_STEP)
    }

    /// What two rows of one response tell together. An earlier row can have lower counts.
    pub(crate) fn merged(self, other: Self) -> Self {
        Self {
            input: self.input.max(other.input),
            output: self.output.max(other.output),
            cache_creation: self.cache_creation.max(other.cache_creation),
            cache_creation_1h: self.cache_creation_1h.max(other.cache_creation_1h),
            cache_read: self.cache_read.max(other.cache_read),
            web_searches: self.web_searches.max(other.web_searches),
            web_fetches: self.web_fetches.max(other.web_fetches),
            longest_input: self.longest_input.max(other.longest_input),
            is_fast: self.is_fast || other.is_fast,
            is_us_only: self.is_us_only || other.is_us_only,
        }
    }
}

impl<'a> RowUsage<'a> {
    /// Reads the object that comes next.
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
        for (_, step) in &mut usage.side_steps {
            step.is_us_only = usage.tokens.is_us_only;
        }
        Some(usage)
    }

    /// Reads one step, and gives its whole input unless it is a side step.
    fn step(&mut self, scanner: &mut Scanner<'a>) -> Option<Option<u32>> {
        let (mut step, mut kind, mut model) = (Self::default(), None, None);
        entries(scanner, |key, scanner| {
            match key {
                b"type" => kind = Some(unquoted(scanner.value().ok()?)),
                b"model" => model = Some(scanner.value().ok()?).filter(Raw::is_string),
                _ => step.take(key, scanner)?,
            }
            Some(())
        })?;
        self.is_unclear |= step.is_unclear;
        let longest_input = step.whole_input();
        if matches!(kind, Some(b"advisor_message" | b"compaction")) {
            self.side_steps.push((model, Tokens { longest_input, ..step.tokens }));
            return Some(None);
        }
        Some(Some(longest_input))
    }

    fn whole_input(&self) -> u32 {
        let Tokens { input, cache_creation, cache_read, .. } = self.tokens;
        input.saturating_add(cache_creation).saturating_add(cache_read)
    }

    /// Reads the value of that key.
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
        Some(Self {
            dollars: row.number_at("totalCostUSD").filter(|it: &f64| it.is_finite())?,
            tokens: session_tokens(row),
            since: row.get("startTime").and_then(time::read),
        })
    }
}

/// The sum of that object's `modelUsage`, which is the client's own count for its session.
pub(crate) fn session_tokens(object: Raw<'_>) -> u64 {
    const COUNTERS: [&str; 4] =
        ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];
    let models = object.get("modelUsage").into_iter().flat_map(|models| models.entries());
    let counts = models.flat_map(|(_, used)| COUNTERS.map(|key| used.number_at(key)));
    counts.flatten().fold(0, u64::saturating_add)
}
