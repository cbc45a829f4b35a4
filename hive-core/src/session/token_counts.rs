//! Counting each response and each tool call once, for the file that had it first, however many
//! repeat it (see "repeated rows" in `releases`).

use std::collections::{HashMap, hash_map::Entry};

use super::{
    conversation::{facts::TeamTag, responses::Response},
    reader::{FollowedFile, RecordCursor},
};
use crate::{
    format::{KeyMap, journal::SourceKey},
    model::{ModelUsage, UsageTier},
};

/// A file's number, and who spent: the file's own agent, or (true) subagents whose responses it copied.
pub(super) type Spender = (usize, bool);

#[derive(Default)]
pub(super) struct TokenCounts {
    /// The file that each tool call counts for.
    pub(super) calls: KeyMap<u64, usize>,
    files: Vec<[FileCounts; 2]>,
    responses: KeyMap<SourceKey, (usize, Response)>,
    cursor: RecordCursor,
}

#[derive(Default)]
pub(super) struct FileCounts {
    /// Unlike a `Usage`'s, these include the standard tier.
    pub(super) tiers: Vec<UsageTier>,
    pub(super) placeholders: u64,
    pub(super) tool_uses: u64,
    /// When the latest response came, and the whole input that it had.
    pub(super) latest: (i64, u64),
    /// Some of its responses count for another file.
    pub(super) has_copies: bool,
    /// The subagents that it mentions, each with the key of the call that does.
    pub(super) agents: HashMap<String, Option<u64>>,
}

impl TokenCounts {
    pub(super) fn of(&self, (file, is_subagents): Spender) -> &FileCounts {
        &self.files[file][usize::from(is_subagents)]
    }

    /// Each response, with the number of the file that it counts for.
    pub(super) fn responses(&self) -> impl Iterator<Item = (usize, &Response)> {
        self.responses.values().map(|(file, response)| (*file, response))
    }

    /// Counts what is new in those files.
    pub(super) fn update(&mut self, files: &[FollowedFile], team: TeamTag) {
        self.files.resize_with(files.len(), Default::default);
        let new = Vec::from_iter(files.iter().enumerate().map(|(at, it)| self.cursor.take(at, it)));
        // Growing step by step would take as long as the counting.
        self.responses.reserve(new.iter().copied().flatten().map(|it| it.responses.len()).sum());
        self.calls.reserve(new.iter().copied().flatten().map(|it| it.calls.len()).sum());
        for (number, new) in new.into_iter().enumerate() {
            for records in new {
                for response in records.responses.iter().filter(|it| team.admits(it.team)) {
                    self.count_response(files, number, response);
                }
                for (key, _) in records.calls.iter().filter(|(_, tag)| team.admits(*tag)) {
                    if let Some(&owner) = self.calls.get(key) {
                        if !precedes(files, (number, false), (owner, false)) {
                            continue;
                        }
                        self.files[owner][0].tool_uses -= 1;
                    }
                    self.calls.insert(*key, number);
                    self.files[number][0].tool_uses += 1;
                }
                self.files[number][0].agents.extend(records.agents.iter().cloned());
            }
        }
    }

    fn count_response(&mut self, files: &[FollowedFile], file: usize, new: &Response) {
        let (owner, response) = match self.responses.entry(new.key) {
            Entry::Vacant(slot) => slot.insert((file, new.clone())),
            Entry::Occupied(known) => {
                let known = known.into_mut();
                let (earlier, this) = ((known.0, known.1.is_subagents), (file, new.is_subagents));
                self.files[earlier.0][usize::from(earlier.1)].change(&known.1, u64::saturating_sub);
                known.1.merge(new);
                let (original, copy) =
                    if precedes(files, this, earlier) { (this, earlier) } else { (earlier, this) };
                (known.0, known.1.is_subagents) = original;
                self.files[copy.0][usize::from(copy.1)].has_copies |= copy != original;
                known
            }
        };
        let counts = &mut self.files[*owner][usize::from(response.is_subagents)];
        counts.change(response, u64::saturating_add);
        // By its first row's time, since rows that are read together are merged before they come here.
        if response.millis != 0 && !response.is_side_step && response.millis >= counts.latest.0 {
            counts.latest = (response.millis, response.tokens.usage().whole_input());
        }
    }
}

/// Whether what both have counts for the first.
fn precedes(files: &[FollowedFile], one: Spender, other: Spender) -> bool {
    let rank = |(file, is_subagents): Spender| (is_subagents, files[file].precedence());
    one != other && rank(one) < rank(other)
}

impl FileCounts {
    fn change(&mut self, response: &Response, combine: fn(u64, u64) -> u64) {
        let (fast, us_only, input_above) = response.tokens.tier();
        let kind = (&*response.model, fast, us_only, input_above);
        let at = self.tiers.iter().rposition(|it| it.kind() == kind).unwrap_or_else(|| {
            let (model, usage) = (response.model.to_string(), ModelUsage::default());
            self.tiers.push(UsageTier { model, fast, us_only, input_above, usage });
            self.tiers.len() - 1
        });
        self.tiers[at].usage = self.tiers[at].usage.zip(response.tokens.usage(), combine);
        self.placeholders = combine(self.placeholders, u64::from(!response.is_final));
    }
}
