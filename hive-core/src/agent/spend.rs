//! Counting what an agent spends, and holding it to its budgets.

use std::collections::HashMap;

use super::Agent;
use crate::{
    error::Result,
    format::{agents::AgentRecord, stream::output::TurnResult},
    model::Budget,
    store::Operation,
};

/// What one agent has spent in all its runs.
pub(super) struct SpendCounter {
    /// Up to the end of its last turn.
    settled_tokens: u64,
    /// The responses since, by id. Their output is not complete until the turn ends.
    responses: HashMap<String, u64>,
    /// What its session's transcripts show, which can be ahead of those two.
    least_tokens: u64,
    pub(super) dollars: f64,
    /// The client's totals when it last told them. See "carried totals" in `releases`.
    reported_tokens: Option<u64>,
    reported_dollars: f64,
    /// Its session has changed, as with a clear, after which some releases count from nothing.
    pub(super) may_restart: bool,
}

impl SpendCounter {
    /// `carried` is the cost with which the client's session starts.
    pub(super) fn new(record: &AgentRecord, carried: f64) -> Self {
        Self {
            settled_tokens: record.tokens,
            responses: HashMap::new(),
            least_tokens: 0,
            dollars: record.dollars,
            reported_tokens: (carried == 0.0).then_some(0),
            reported_dollars: carried,
            may_restart: false,
        }
    }

    pub(super) fn tokens(&self) -> u64 {
        self.counted_tokens().max(self.least_tokens)
    }

    pub(super) fn note_at_least(&mut self, tokens: u64) {
        self.least_tokens = tokens.max(self.least_tokens);
    }

    fn counted_tokens(&self) -> u64 {
        self.responses.values().fold(self.settled_tokens, |sum, it| sum.saturating_add(*it))
    }

    pub(super) fn add_response(&mut self, id: String, tokens: u64) {
        let known = self.responses.entry(id).or_default();
        *known = tokens.max(*known);
    }

    /// In mid-turn the total is rounded, so a later one can be lower.
    pub(super) fn note_cost(&mut self, total: f64) {
        self.dollars += (total - self.reported_dollars).max(0.0);
        self.reported_dollars = total.max(self.reported_dollars);
    }

    pub(super) fn end_turn(&mut self, result: &TurnResult) {
        if std::mem::take(&mut self.may_restart) && result.dollars < self.reported_dollars / 2.0 {
            (self.reported_tokens, self.reported_dollars) = (Some(0), 0.0);
        }
        let reported = self
            .reported_tokens
            .map_or(result.turn_tokens, |last| result.tokens.saturating_sub(last));
        self.settled_tokens =
            self.counted_tokens().max(self.settled_tokens.saturating_add(reported));
        self.responses.clear();
        self.reported_tokens = self.reported_tokens.max(Some(result.tokens));
        self.note_cost(result.dollars);
    }
}

/// A budget, and how much of it is spent.
pub(super) struct Allowance {
    /// Such as "the team's".
    whose: &'static str,
    budget: Budget,
    tokens: u64,
    dollars: f64,
}

impl Allowance {
    pub(super) fn dollars_left(&self) -> Option<f64> {
        Some(self.budget.dollars? - self.dollars)
    }

    /// Such as "its budget of 100 tokens is spent (104 so far)", once that is so.
    pub(super) fn overrun(&self) -> Option<String> {
        let Self { whose, budget, tokens, dollars } = self;
        let in_tokens = budget.tokens.filter(|limit| tokens >= limit);
        let in_tokens = in_tokens.map(|limit| (format!("{limit} tokens"), tokens.to_string()));
        let in_dollars = budget.dollars.filter(|limit| dollars >= limit);
        let in_dollars = in_dollars.map(|limit| (format!("${limit}"), format!("${dollars:.4}")));
        let (limit, spent) = in_tokens.or(in_dollars)?;
        Some(format!("{whose} budget of {limit} is spent ({spent} so far)"))
    }
}

impl Agent {
    /// Its own and the team's, which counts every agent that the team has had.
    pub(super) fn allowances(
        &self,
        op: Operation<'_>,
        record: &AgentRecord,
    ) -> Result<[Allowance; 2]> {
        let (settings, tokens, dollars) = (&record.settings, record.tokens, record.dollars);
        let budget = Budget { tokens: settings.token_budget, dollars: settings.dollar_budget };
        let own = Allowance { whose: "its", budget, tokens, dollars };
        let mut team =
            Allowance { whose: "the team's", budget: *self.slot.team_budget.lock()?, ..own };
        if team.budget.tokens.is_some() || team.budget.dollars.is_some() {
            let file = self.files.load_agents(op)?;
            for other in file.records().iter().filter(|other| other.id != record.id) {
                team.tokens = team.tokens.saturating_add(other.tokens);
                team.dollars += other.dollars;
            }
        }
        Ok([own, team])
    }
}
