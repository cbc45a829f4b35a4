//! Token spend, by member and by model.

use std::collections::BTreeMap;

use super::{
    attribution::Owner, reader::Reader, source::TranscriptSource, token_counts::ACTIVITIES,
};
use crate::{
    error::Result,
    model::{Activity, ModelUsage, Usage, UsageReport},
    store::Operation,
};

impl Usage {
    fn add_tokens(&mut self, model: &str, more: &ModelUsage) {
        let of_model = self.models.entry(model.to_owned()).or_default();
        macro_rules! add {
            ($($counter:ident),*) => {$(
                self.$counter += more.$counter;
                of_model.$counter += more.$counter;
            )*};
        }
        add!(requests, input_tokens, output_tokens);
        add!(cache_creation_input_tokens, cache_read_input_tokens);
        self.progress_tokens += more.output_tokens;
    }

    fn add_tools<'a>(&mut self, count: u64, latest: impl Iterator<Item = &'a Activity>) {
        self.tool_uses += count;
        self.activities.extend(latest.cloned());
        self.activities.sort_by_key(|activity| activity.timestamp);
        self.activities.drain(..self.activities.len().saturating_sub(ACTIVITIES));
    }
}

impl UsageReport {
    fn of(reader: &Reader) -> Self {
        let roster = reader.scope.roster.iter().map(|name| (name.clone(), Usage::default()));
        let mut team =
            Self { members: roster.collect(), problems: reader.problems(), ..Self::default() };
        for (_, file) in reader.own_files() {
            let tools = &file.summary.tools;
            team.change(&file.owner, |usage| usage.add_tools(tools.count, tools.latest.iter()));
        }
        // A member's files share one latest input. Every other file is a separate agent, with a
        // latest input of its own.
        let mut latest = BTreeMap::new();
        for counts in &reader.index.token_counts.by_file_and_model {
            let owner = &reader.files[counts.file].owner;
            team.change(owner, |usage| usage.add_tokens(&counts.model, &counts.usage));
            let agent = owner.name().ok_or(counts.file);
            let (_, input) = latest.entry(agent).or_insert((owner, counts.latest));
            *input = counts.latest.max(*input);
        }
        for (owner, (_, input)) in latest.into_values() {
            team.change(owner, |usage| usage.progress_tokens += input);
        }
        team
    }

    /// Changes the owner's usage and the total.
    fn change(&mut self, owner: &Owner, change: impl Fn(&mut Usage)) {
        change(match owner {
            Owner::Member(name) => self.members.entry(name.clone()).or_default(),
            Owner::Subagent => &mut self.subagents,
            Owner::Unknown => &mut self.unattributed,
            Owner::OtherTeam => return,
        });
        change(&mut self.total);
    }
}

impl TranscriptSource {
    pub(crate) fn usage_report(&self, op: Operation<'_>) -> Result<UsageReport> {
        Ok(UsageReport::of(&self.refresh(op, false)?.reader))
    }

    /// The members' part alone, which has no place for problems.
    pub(crate) fn usage(&self, op: Operation<'_>) -> Result<BTreeMap<String, Usage>> {
        let reader = &self.refresh(op, false)?.reader;
        reader.check_readable().map(|()| UsageReport::of(reader).members)
    }
}
