//! Token spend, summed by member or by session.
//!
//! A subagent whose own file is gone still counts, as far as its parent's file has copied it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    attribution::Owner, conversation::facts::ACTIVITIES, reader::Reader, source::TranscriptSource,
    token_counts::Spender,
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::transcript::spend::ClientTotal,
    model::{Dollars, Problem, Usage, UsageReport, UsageTier},
    store::Operation,
};

/// The counts of a reader's files, to be summed in any grouping.
struct Sums<'a> {
    reader: &'a Reader,
    agent_ids: HashSet<&'a str>,
}

impl TranscriptSource {
    pub(crate) fn usage_report(&self, op: Operation<'_>) -> Result<UsageReport> {
        Ok(Sums::new(&mut *self.read(op, true, clock::now())?).report())
    }

    /// The members' part alone, which has no place for what may hide a member's file.
    pub(crate) fn usage(&self, op: Operation<'_>) -> Result<BTreeMap<String, Usage>> {
        let reader = &mut *self.read(op, true, clock::now())?;
        reader.check_readable()?;
        Ok(Sums::new(reader).report().members)
    }
}

impl Reader {
    pub(super) fn usage_by_session(&mut self) -> BTreeMap<String, Usage> {
        let sums = Sums::new(self);
        let mut files: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (number, file) in sums.reader.own_files().filter(|(_, file)| file.view.is_there()) {
            files.entry(file.session_id()).or_default().push(number);
        }
        let mut all = BTreeMap::new();
        for (id, numbers) in &files {
            let mut usage = sums.of_sessions(numbers);
            for &number in numbers {
                let parents = sums.reader.files[number].view.facts.copied_from.iter();
                for parent in parents.filter(|id| !files.contains_key(id.as_str())) {
                    let reason = format!(
                        "the session {parent:?} has no transcript, so the spend that this fork copied from it is not counted"
                    );
                    let remedy = "Restore that transcript to count it";
                    usage.problems.push(sums.missing(number, reason, remedy));
                }
            }
            all.insert((*id).to_owned(), usage);
        }
        for problem in sums.reader.search_problems() {
            // A folder that belongs to no session's entry gets one of its own.
            let mut names = problem.path.iter().rev().map(|it| it.to_string_lossy().into_owned());
            let key = names.clone().find(|name| all.contains_key(name)).or(names.next());
            all.entry(key.unwrap_or_default()).or_default().problems.push(problem);
        }
        all
    }
}

impl<'a> Sums<'a> {
    fn new(reader: &'a mut Reader) -> Self {
        let team = reader.team_tag();
        reader.counts.update(&reader.files, team);
        let agent_ids = reader.files.iter().filter_map(|it| it.file.agent_id()).collect();
        Self { reader, agent_ids }
    }

    fn of(&self, spenders: &[Spender]) -> Usage {
        let (mut usage, reader) = (Usage::default(), self.reader);
        // A member's files share one latest input. Every other file is an agent of its own.
        let mut latest_inputs = HashMap::new();
        for &(number, is_subagents) in spenders {
            let (file, counts) = (&reader.files[number], reader.counts.of((number, is_subagents)));
            for tier in counts.tiers.iter().filter(|tier| tier.usage.requests > 0) {
                usage.add(tier);
            }
            usage.placeholder_responses += counts.placeholders;
            if is_subagents {
                continue;
            }
            usage.tool_uses += counts.tool_uses;
            for (key, team, call) in &file.view.facts.latest_calls {
                if reader.team_tag().admits(*team) && self.has_call(number, key) {
                    usage.activities.push(call.clone());
                }
            }
            usage.problems.extend_from_slice(&file.view.problems);
            usage.problems.extend(self.missing_agents(number));
            let latest = latest_inputs.entry(file.member().ok_or(number)).or_insert(counts.latest);
            *latest = counts.latest.max(*latest);
        }
        usage.progress_tokens =
            usage.output_tokens + latest_inputs.values().map(|(_, input)| input).sum::<u64>();
        usage.activities.sort_by_key(|activity| activity.timestamp);
        usage.activities.drain(..usage.activities.len().saturating_sub(ACTIVITIES));
        usage.tiers.sort_by(|a, b| a.kind().cmp(&b.kind()));
        usage
    }

    /// All that those files have, with the client's own total, for files that are whole sessions.
    fn of_sessions(&self, numbers: &[usize]) -> Usage {
        let spenders = Vec::from_iter(numbers.iter().flat_map(|at| [(*at, false), (*at, true)]));
        let mut sessions: BTreeMap<&str, (Option<ClientTotal>, u64)> = BTreeMap::new();
        for &spender in &spenders {
            let (file, counts) = (&self.reader.files[spender.0], self.reader.counts.of(spender));
            let (total, counted) = sessions.entry(file.session_id()).or_default();
            *total = total.or(self.client_total(spender.0));
            *counted += counts.tiers.iter().map(|tier| tier.usage.total()).sum::<u64>();
        }
        sessions.retain(|_, (total, counted)| total.is_some() || *counted > 0);
        let dollars: Option<f64> =
            sessions.values().map(|(total, _)| Some((*total)?.dollars)).sum();
        let uncounted =
            sessions.values().filter_map(|(total, counted)| (*total)?.tokens.checked_sub(*counted));
        Usage {
            client_cost: dollars.filter(|_| !sessions.is_empty()).map(Dollars),
            uncounted_tokens: uncounted.fold(0, u64::saturating_add),
            ..self.of(&spenders)
        }
    }

    /// Whether the tool call with that key counts for that file.
    fn has_call(&self, number: usize, key: &u64) -> bool {
        self.reader.counts.calls.get(key) == Some(&number)
    }

    fn has_copies(&self, number: usize) -> bool {
        self.reader.counts.of((number, false)).has_copies
            || self.reader.files[number].view.facts.head.is_fork
    }

    /// `None` for a fork whose client went on counting from its parent's total.
    fn client_total(&self, number: usize) -> Option<ClientTotal> {
        let facts = &self.reader.files[number].view.facts;
        facts.client_total.filter(|it| !self.has_copies(number) || it.since > facts.first_response)
    }

    /// The subagents that the file's rows mention, and whose own rows are nowhere.
    fn missing_agents(&self, number: usize) -> Vec<Problem> {
        let is_own = |call: &Option<u64>| match call {
            Some(key) => self.has_call(number, key),
            None => !self.has_copies(number),
        };
        let mut missing = Vec::from_iter(&self.reader.counts.of((number, false)).agents);
        missing.retain(|(id, call)| !self.agent_ids.contains(id.as_str()) && is_own(call));
        missing.sort_unstable();
        let problem = |(id, _)| {
            let reason = format!(
                "the subagent {id:?} has no transcript, so only what this one has copied of its spend is counted"
            );
            let remedy = "Look again if it has only just started, or copy the session's folder too";
            self.missing(number, reason, remedy)
        };
        missing.into_iter().map(problem).collect()
    }

    fn missing(&self, number: usize, reason: String, remedy: &'static str) -> Problem {
        let error = Error::new(ErrorKind::NotFound, reason, remedy);
        Problem::new(&error.at(self.reader.files[number].file.path()), None)
    }

    fn report(&self) -> UsageReport {
        let roster = self.reader.scope.roster.iter();
        let mut members: BTreeMap<&String, Vec<Spender>> =
            roster.map(|name| (name, Vec::new())).collect();
        let (mut subagents, mut unknown, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for (number, file) in self.reader.own_files().filter(|(_, file)| file.view.is_there()) {
            all.push(number);
            subagents.push((number, true));
            match &file.owner {
                Owner::Member(name) => members.entry(name).or_default().push((number, false)),
                Owner::Subagent => subagents.push((number, false)),
                _ => unknown.push((number, false)),
            }
        }
        let mut total = self.of_sessions(&all);
        total.problems.extend(self.reader.search_problems());
        let mut problems = self.reader.problems();
        problems.extend(all.iter().flat_map(|number| self.missing_agents(*number)));
        UsageReport {
            members: members.into_iter().map(|(name, own)| (name.clone(), self.of(&own))).collect(),
            subagents: self.of(&subagents),
            unattributed: self.of(&unknown),
            total,
            problems,
        }
    }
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
        if let Some(known) = self.tiers.iter_mut().find(|known| known.kind() == tier.kind()) {
            known.usage = known.usage.zip(more, u64::saturating_add);
        } else if tier.fast || tier.us_only || tier.input_above > 0 {
            self.tiers.push(tier.clone());
        }
    }
}
