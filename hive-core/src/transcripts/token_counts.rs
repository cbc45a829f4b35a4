//! Counting each response and each tool call once, for the file that had it first, however many
//! repeat it (see "repeated rows" in `releases`).

use std::collections::{HashMap, hash_map::Entry};

use jiff::Timestamp;

use super::{
    index::responses::{Response, Spend},
    reader::Reader,
};
use crate::model::{ModelUsage, UsageTier};

#[derive(Default)]
pub(super) struct TokenCounts {
    /// By the reader's numbers.
    pub(super) files: Vec<FileCounts>,
    /// The file that each tool call counts for.
    pub(super) calls: HashMap<u64, usize>,
    responses: HashMap<u64, (usize, Spend)>,
    restarts: u64,
}

#[derive(Default)]
pub(super) struct FileCounts {
    /// The standard tier too.
    pub(super) tiers: Vec<UsageTier>,
    pub(super) placeholders: u64,
    pub(super) tool_uses: u64,
    /// When the latest response came, and the whole input that it had.
    pub(super) latest: (Option<Timestamp>, u64),
    /// Some of its responses count for another file.
    pub(super) has_copies: bool,
    /// The subagents that it mentions, each with the key of the call that does.
    pub(super) agents: HashMap<String, Option<u64>>,
    taken: usize,
}

impl TokenCounts {
    pub(super) fn update(&mut self, reader: &Reader) {
        if self.restarts != reader.restarts {
            *self = Self { restarts: reader.restarts, ..Self::default() };
        }
        self.files.resize_with(reader.files.len(), FileCounts::default);
        let files = reader.files.iter().zip(&mut self.files);
        let new: Vec<_> =
            files.map(|(file, counts)| file.view.records_after(&mut counts.taken)).collect();
        // Growing step by step would take as long as the counting.
        self.responses.reserve(new.iter().copied().flatten().map(|it| it.responses.len()).sum());
        self.calls.reserve(new.iter().copied().flatten().map(|it| it.calls.len()).sum());
        let team = reader.team_tag();
        for (number, (file, new)) in reader.files.iter().zip(new).enumerate() {
            let precedes = |other: usize| {
                other != number && file.precedence() < reader.files[other].precedence()
            };
            for records in new {
                for response in records.responses.iter().filter(|it| team.admits(it.team)) {
                    self.count_response(number, response, precedes);
                }
                for (key, _) in records.calls.iter().filter(|(_, tag)| team.admits(*tag)) {
                    self.count_call(number, *key, precedes);
                }
                self.files[number].agents.extend(records.agents.iter().cloned());
            }
        }
    }

    fn count_response(
        &mut self,
        file: usize,
        response: &Response,
        precedes: impl Fn(usize) -> bool,
    ) {
        let (owner, spend) = match self.responses.entry(response.key) {
            Entry::Vacant(new) => new.insert((file, response.spend.clone())),
            Entry::Occupied(known) => {
                let known = known.into_mut();
                self.files[known.0].change(&known.1, u64::saturating_sub);
                known.1.merge(&response.spend);
                let copy =
                    if precedes(known.0) { std::mem::replace(&mut known.0, file) } else { file };
                self.files[copy].has_copies |= copy != known.0;
                known
            }
        };
        let counts = &mut self.files[*owner];
        counts.change(spend, u64::saturating_add);
        if response.time.is_some() && response.time >= counts.latest.0 {
            counts.latest = (response.time, spend.usage().whole_input());
        }
    }

    fn count_call(&mut self, file: usize, key: u64, precedes: impl Fn(usize) -> bool) {
        match self.calls.get(&key) {
            Some(owner) if precedes(*owner) => self.files[*owner].tool_uses -= 1,
            Some(_) => return,
            None => {}
        }
        self.calls.insert(key, file);
        self.files[file].tool_uses += 1;
    }
}

impl FileCounts {
    fn change(&mut self, spend: &Spend, combine: fn(u64, u64) -> u64) {
        let at = self.tiers.iter().rposition(|it| it.kind() == spend.tier()).unwrap_or_else(|| {
            let (model, fast, us_only, input_above) = spend.tier();
            let (model, usage) = (model.to_owned(), ModelUsage::default());
            self.tiers.push(UsageTier { model, fast, us_only, input_above, usage });
            self.tiers.len() - 1
        });
        self.tiers[at].usage = self.tiers[at].usage.zip(spend.usage(), combine);
        self.placeholders = combine(self.placeholders, u64::from(!spend.is_final));
    }
}

impl Spend {
    /// The [`kind`](UsageTier::kind) of its tier.
    pub(super) fn tier(&self) -> (&str, bool, bool, u64) {
        let longest = u64::from(self.tokens.longest_input.saturating_sub(1));
        let input_above = longest - longest % UsageTier::INPUT_STEP;
        (&self.model, self.tokens.is_fast, self.tokens.is_us_only, input_above)
    }

    pub(super) fn usage(&self) -> ModelUsage {
        let tokens = self.tokens;
        ModelUsage {
            requests: 1,
            input_tokens: tokens.input.into(),
            output_tokens: tokens.output.into(),
            cache_creation_input_tokens: tokens.cache_creation.into(),
            cache_read_input_tokens: tokens.cache_read.into(),
            cache_creation_1h_input_tokens: tokens.cache_creation_1h.into(),
            web_search_requests: tokens.web_searches.into(),
            web_fetch_requests: tokens.web_fetches.into(),
        }
    }
}
