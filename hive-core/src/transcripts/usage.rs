//! Token spend, summed by member or by session.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    attribution::Owner,
    index::turns::ACTIVITIES,
    reader::{FollowedFile, Reader},
    source::TranscriptSource,
    token_counts::TokenCounts,
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::transcript::spend::ClientTotal,
    model::{Dollars, Problem, Usage, UsageReport, UsageTier},
    store::Operation,
};

/// The counts of a reader's files, to be summed in any grouping.
pub(super) struct Sums<'a> {
    reader: &'a Reader,
    counts: &'a TokenCounts,
    agent_ids: HashSet<&'a str>,
}

impl<'a> Sums<'a> {
    pub(super) fn new(reader: &'a Reader, counts: &'a mut TokenCounts) -> Self {
        counts.update(reader);
        let agent_ids = reader.files.iter().filter_map(|it| it.file.agent_id()).collect();
        Self { reader, counts, agent_ids }
    }

    /// What the agents of those files spent.
    fn of_files(&self, numbers: &[usize]) -> Usage {
        let mut usage = Usage::default();
        // A member's files share one latest input. Every other file is an agent of its own.
        let mut latest_inputs = HashMap::new();
        for &number in numbers {
            let (file, counts) = (&self.reader.files[number], &self.counts.files[number]);
            counts.tiers.iter().filter(|tier| tier.usage.requests > 0).for_each(|it| usage.add(it));
            usage.placeholder_responses += counts.placeholders;
            usage.tool_uses += counts.tool_uses;
            let calls =
                file.view.facts.turns(self.reader.team_tag()).flat_map(|it| &it.latest_calls);
            let own = calls.filter(|(key, _)| self.counts.calls.get(key) == Some(&number));
            usage.activities.extend(own.map(|(_, call)| call.clone()));
            usage
                .problems
                .extend(file.view.problems.iter().cloned().chain(self.missing_agents(number)));
            let latest =
                latest_inputs.entry(file.owner.name().ok_or(number)).or_insert(counts.latest);
            *latest = counts.latest.max(*latest);
        }
        usage.progress_tokens =
            usage.output_tokens + latest_inputs.values().map(|(_, input)| input).sum::<u64>();
        usage.activities.sort_by_key(|activity| activity.timestamp);
        usage.activities.drain(..usage.activities.len().saturating_sub(ACTIVITIES));
        usage.tiers.sort_by(|a, b| a.kind().cmp(&b.kind()));
        usage
    }

    /// [`of_files`](Self::of_files), with the client's own total, for files that are whole sessions.
    pub(super) fn of_sessions(&self, numbers: &[usize]) -> Usage {
        let mut sessions: BTreeMap<&str, (Option<ClientTotal>, u64)> = BTreeMap::new();
        for &number in numbers {
            let (total, counted) =
                sessions.entry(self.reader.files[number].session_id()).or_default();
            *total = total.or(self.client_total(number));
            let used = self.counts.files[number].tiers.iter().map(|tier| tier.usage);
            *counted += used.map(|used| used.whole_input() + used.output_tokens).sum::<u64>();
        }
        sessions.retain(|_, (total, counted)| total.is_some() || *counted > 0);
        let dollars: Option<f64> =
            sessions.values().map(|(total, _)| Some((*total)?.dollars)).sum();
        let uncounted =
            sessions.values().filter_map(|(total, counted)| (*total)?.tokens.checked_sub(*counted));
        Usage {
            client_cost: dollars.filter(|_| !sessions.is_empty()).map(Dollars),
            uncounted_tokens: uncounted.fold(0, u64::saturating_add),
            ..self.of_files(numbers)
        }
    }

    fn has_copies(&self, number: usize) -> bool {
        self.counts.files[number].has_copies || self.reader.files[number].view.facts.head.is_fork
    }

    /// `None` for a fork whose client went on counting from its parent's total.
    fn client_total(&self, number: usize) -> Option<ClientTotal> {
        let facts = &self.reader.files[number].view.facts;
        facts
            .client_total
            .filter(|total| !self.has_copies(number) || total.since > facts.first_response)
    }

    /// The subagents that the file's rows mention, and whose own rows are nowhere.
    fn missing_agents(&self, number: usize) -> Vec<Problem> {
        let is_own = |call: &Option<u64>| match call {
            Some(key) => self.counts.calls.get(key) == Some(&number),
            None => !self.has_copies(number),
        };
        let mentioned = self.counts.files[number].agents.iter();
        let missing =
            mentioned.filter(|(id, call)| !self.agent_ids.contains(id.as_str()) && is_own(call));
        let mut ids: Vec<&String> = missing.map(|(id, _)| id).collect();
        ids.sort_unstable();
        ids.into_iter().map(|id| missing_agent(&self.reader.files[number], id)).collect()
    }

    fn report(&self) -> UsageReport {
        let roster = self.reader.scope.roster.iter();
        let mut members: BTreeMap<&String, Vec<usize>> =
            roster.map(|name| (name, Vec::new())).collect();
        let (mut subagents, mut unknown, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for (number, file) in self.reader.own_files().filter(|(_, file)| file.view.is_there()) {
            all.push(number);
            match &file.owner {
                Owner::Member(name) => members.entry(name).or_default().push(number),
                Owner::Subagent => subagents.push(number),
                _ => unknown.push(number),
            }
        }
        let mut total = self.of_sessions(&all);
        total.problems.extend(self.reader.search_problems());
        let mut problems = self.reader.problems();
        problems.extend(all.iter().flat_map(|number| self.missing_agents(*number)));
        UsageReport {
            members: members
                .into_iter()
                .map(|(name, files)| (name.clone(), self.of_files(&files)))
                .collect(),
            subagents: self.of_files(&subagents),
            unattributed: self.of_files(&unknown),
            total,
            problems,
        }
    }
}

fn missing_agent(file: &FollowedFile, id: &str) -> Problem {
    let reason = format!("the subagent {id:?} has no transcript, so its spend is not counted");
    let remedy = "Look again if it has only just started, or copy the session's folder too";
    Problem::new(&Error::new(ErrorKind::NotFound, reason, remedy).at(file.file.path()), None)
}

impl Usage {
    pub(crate) fn add(&mut self, tier: &UsageTier) {
        let more = tier.usage;
        self.requests += more.requests;
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.cache_creation_input_tokens += more.cache_creation_input_tokens;
        self.cache_read_input_tokens += more.cache_read_input_tokens;
        let of_model = self.models.entry(tier.model.clone()).or_default();
        *of_model = of_model.zip(more, u64::saturating_add);
        match self.tiers.iter_mut().find(|known| known.kind() == tier.kind()) {
            Some(known) => known.usage = known.usage.zip(more, u64::saturating_add),
            None if tier.fast || tier.us_only || tier.input_above > 0 => {
                self.tiers.push(tier.clone())
            }
            None => {}
        }
    }
}

impl TranscriptSource {
    pub(crate) fn usage_report(&self, op: Operation<'_>) -> Result<UsageReport> {
        let known = &mut *self.refresh(op)?;
        Ok(Sums::new(&known.reader, &mut known.counts).report())
    }

    /// The members' part alone, which has no place for what may hide a member's file.
    pub(crate) fn usage(&self, op: Operation<'_>) -> Result<BTreeMap<String, Usage>> {
        let known = &mut *self.refresh(op)?;
        known.reader.check_readable()?;
        Ok(Sums::new(&known.reader, &mut known.counts).report().members)
    }
}
