//! Counting what an agent spends, and holding it to its budgets.

use crate::{
    error::Result,
    format::{stream::result::TurnResult, transcript::spend::Tokens},
    model::{Budget, ModelUsage},
    session::{
        Index, TranscriptSource,
        conversation::responses::{Response, Tally},
    },
    store::Operation,
};

/// What one agent has spent in all its runs.
pub(crate) struct SpendCounter {
    /// Up to the end of its last turn, and since.
    settled_tokens: u64,
    turn_tokens: u64,
    responses: Tally,
    recorded: RecordedTokens,
    pub(crate) dollars: f64,
    /// The client can be asked for its cost in mid-turn.
    pub(super) tells_cost: bool,
    /// The client's totals when it last told them. See "carried totals" in `releases`.
    reported_tokens: Option<u64>,
    reported_dollars: f64,
    /// Its session has changed, as with a clear, after which some releases count from nothing.
    may_restart: bool,
}

impl SpendCounter {
    pub(super) fn new(recorded: RecordedTokens, dollars: f64) -> Self {
        Self {
            settled_tokens: recorded.total,
            turn_tokens: 0,
            responses: Tally::default(),
            recorded,
            dollars,
            tells_cost: false,
            reported_tokens: None,
            reported_dollars: 0.0,
            may_restart: false,
        }
    }

    /// `carried` is the cost with which a new process says that its session starts.
    pub(super) fn note_start(&mut self, carried: Option<f64>) {
        (self.tells_cost, self.may_restart) = (carried.is_some(), false);
        self.reported_tokens = carried.is_none_or(|it| it == 0.0).then_some(0);
        self.reported_dollars = carried.unwrap_or_default();
    }

    pub(super) fn session(&self) -> &str {
        &self.recorded.session
    }

    /// Its tokens and its dollars.
    pub(super) fn so_far(&self) -> (u64, f64) {
        (self.tokens(), self.dollars)
    }

    pub(crate) fn tokens(&self) -> u64 {
        self.settled_tokens.saturating_add(self.turn_tokens).max(self.recorded.total)
    }

    pub(crate) fn count_transcripts(&mut self, op: Operation<'_>) -> Result<()> {
        self.recorded.refresh(op)
    }

    /// Gives what the response adds, and its counts now.
    pub(super) fn add(&mut self, response: &Response) -> (ModelUsage, Tokens) {
        let (added, total) = self.responses.add(response.key, response.tokens);
        self.turn_tokens = self.turn_tokens.saturating_add(added.total());
        (added, total)
    }

    /// In mid-turn the total is rounded, so a later one can be lower.
    pub(super) fn note_cost(&mut self, total: f64) {
        self.dollars += (total - self.reported_dollars).max(0.0);
        self.reported_dollars = total.max(self.reported_dollars);
    }

    /// Says whether that session is a new one.
    pub(super) fn note_session(&mut self, session: &str) -> bool {
        let is_new = session != self.recorded.session;
        if is_new {
            self.recorded = RecordedTokens::new(&self.recorded.index, session, self.tokens());
            self.may_restart = true;
        }
        is_new
    }

    pub(super) fn end_turn(&mut self, result: &TurnResult) {
        if std::mem::take(&mut self.may_restart) && result.dollars < self.reported_dollars / 2.0 {
            (self.reported_tokens, self.reported_dollars) = (Some(0), 0.0);
        }
        let reported = self
            .reported_tokens
            .map_or(result.turn_tokens, |last| result.tokens.saturating_sub(last));
        self.settled_tokens = self.settled_tokens.saturating_add(reported.max(self.turn_tokens));
        (self.turn_tokens, self.responses) = (0, Tally::default());
        self.reported_tokens = self.reported_tokens.max(Some(result.tokens));
        self.note_cost(result.dollars);
    }
}

/// A budget, and how much of it is spent.
pub(crate) struct Allowance {
    /// The word before "budget" in a message, such as "its".
    pub(crate) whose: &'static str,
    pub(crate) budget: Budget,
    pub(crate) tokens: u64,
    pub(crate) dollars: f64,
}

impl Allowance {
    pub(crate) fn dollars_left(&self) -> Option<f64> {
        Some(self.budget.dollars? - self.dollars)
    }

    /// Such as "its budget of 100 tokens is spent (104 so far)", once that is so.
    pub(crate) fn overrun(&self) -> Option<String> {
        let Self { whose, budget, tokens, dollars } = self;
        let in_tokens = budget.tokens.filter(|limit| tokens >= limit);
        let in_tokens = in_tokens.map(|limit| (format!("{limit} tokens"), tokens.to_string()));
        let in_dollars = budget.dollars.filter(|limit| dollars >= limit);
        let in_dollars = in_dollars.map(|limit| (format!("${limit}"), format!("${dollars:.4}")));
        let (limit, spent) = in_tokens.or(in_dollars)?;
        Some(format!("{whose} budget of {limit} is spent ({spent} so far)"))
    }
}

/// The tokens in a session's transcripts. They have the output of its subagents, which the client's
/// stream lacks, and what its owner did not live to count.
pub(crate) struct RecordedTokens {
    index: Index,
    session: String,
    source: TranscriptSource,
    /// What they have from before the session was the agent's.
    pub(super) inherited: u64,
    /// What the agent has spent beside those, and with them.
    elsewhere: u64,
    pub(crate) total: u64,
}

impl RecordedTokens {
    /// For a session without a transcript, of an agent that has spent so much.
    pub(crate) fn new(index: &Index, session: &str, spent: u64) -> Self {
        let source = TranscriptSource::of_session(index, session);
        Self {
            index: index.clone(),
            session: session.to_owned(),
            source,
            inherited: 0,
            elsewhere: spent,
            total: spent,
        }
    }

    /// Counts a transcript from an earlier run, which can be ahead of what was known to be spent.
    pub(crate) fn catch_up(&mut self, op: Operation<'_>) -> Result<()> {
        let in_session = self.in_session(op)?;
        (self.elsewhere, self.total) =
            (self.total.saturating_sub(in_session), self.total.max(in_session));
        Ok(())
    }

    fn refresh(&mut self, op: Operation<'_>) -> Result<()> {
        self.total = self.total.max(self.elsewhere.saturating_add(self.in_session(op)?));
        Ok(())
    }

    pub(super) fn in_session(&self, op: Operation<'_>) -> Result<u64> {
        let models = self.source.usage_report(op)?.total.models;
        let all = models.values().map(|usage| usage.total()).fold(0, u64::saturating_add);
        Ok(all.saturating_sub(self.inherited))
    }
}
