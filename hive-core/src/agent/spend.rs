//! Counting what an agent spends, and holding it to its budgets.

use std::collections::HashMap;

use super::Agent;
use crate::{
    error::Result,
    format::{
        agents::AgentRecord,
        stream::result::{ResponseTokens, TurnResult},
    },
    model::Budget,
    store::Operation,
    transcripts::TranscriptSource,
};

/// What one agent has spent in all its runs.
pub(super) struct SpendCounter {
    /// Up to the end of its last turn.
    settled_tokens: u64,
    /// The responses since, by id.
    responses: HashMap<String, ResponseTokens>,
    /// The one that is being written. It counts once it has a part, or has been cut off, so that a
    /// budget does not stop a response that is paid for already.
    running: Option<(String, ResponseTokens)>,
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
            running: None,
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
        self.responses.values().fold(self.settled_tokens, |sum, it| sum.saturating_add(it.total()))
    }

    pub(super) fn start_response(&mut self, id: String, tokens: ResponseTokens) {
        self.end_response(ResponseTokens::default());
        self.running = Some((id, tokens));
    }

    pub(super) fn add_response(&mut self, id: String, tokens: ResponseTokens) {
        let known = self.responses.entry(id).or_default();
        (known.input, known.output) =
            (tokens.input.max(known.input), tokens.output.max(known.output));
    }

    /// Counts the running response, with those final figures if it has any.
    pub(super) fn end_response(&mut self, tokens: ResponseTokens) {
        if let Some((id, at_start)) = self.running.take() {
            self.add_response(id.clone(), at_start);
            self.add_response(id, tokens);
        }
    }

    /// In mid-turn the total is rounded, so a later one can be lower.
    pub(super) fn note_cost(&mut self, total: f64) {
        self.dollars += (total - self.reported_dollars).max(0.0);
        self.reported_dollars = total.max(self.reported_dollars);
    }

    pub(super) fn end_turn(&mut self, result: &TurnResult) {
        self.end_response(ResponseTokens::default());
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
    pub(super) fn own(record: &AgentRecord) -> Self {
        let AgentRecord { settings, tokens, dollars, .. } = record;
        let budget = Budget { tokens: settings.token_budget, dollars: settings.dollar_budget };
        Self { whose: "its", budget, tokens: *tokens, dollars: *dollars }
    }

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
    /// It counts every agent that the team has had.
    pub(super) fn team_allowance(
        &self,
        op: Operation<'_>,
        record: &AgentRecord,
    ) -> Result<Allowance> {
        let spend = self.files.load_agents(op)?.spend_with(Some(record));
        let budget = Budget { tokens: spend.token_budget, dollars: spend.dollar_budget };
        Ok(Allowance {
            whose: "the team's",
            budget,
            tokens: spend.tokens,
            dollars: spend.dollars.0,
        })
    }
}

/// The tokens in a session's transcripts. They have the output of its subagents, which the client's
/// stream lacks, and what its supervisor did not live to count.
pub(super) struct RecordedTokens {
    source: TranscriptSource,
    /// What the agent has spent beside those.
    elsewhere: u64,
}

impl RecordedTokens {
    /// For the record's session, which has no transcript yet.
    pub(super) fn new(agent: &Agent, record: &AgentRecord) -> Self {
        let source = TranscriptSource::of_session(&agent.transcripts, &record.session);
        Self { source, elsewhere: record.tokens }
    }

    /// For a record of an earlier run, which is brought up to date.
    pub(super) fn catch_up(
        op: Operation<'_>,
        agent: &Agent,
        record: &mut AgentRecord,
    ) -> Result<Self> {
        let mut recorded = Self::new(agent, record);
        if record.has_context {
            let in_session = recorded.in_session(op)?;
            recorded.elsewhere = record.tokens.saturating_sub(in_session);
            record.tokens = record.tokens.max(in_session);
        }
        Ok(recorded)
    }

    /// All that the agent has spent, as far as the transcripts show.
    pub(super) fn total(&self, op: Operation<'_>) -> Result<u64> {
        Ok(self.elsewhere.saturating_add(self.in_session(op)?))
    }

    fn in_session(&self, op: Operation<'_>) -> Result<u64> {
        let models = self.source.usage_report(op)?.total.models;
        let counted = models.values().map(|it| it.whole_input().saturating_add(it.output_tokens));
        Ok(counted.fold(0, u64::saturating_add))
    }
}
