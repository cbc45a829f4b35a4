//! Keeping up with what a running client spends.

use std::time::{Duration, Instant};

use super::{Supervisor, ending::Ending};
use crate::{
    agent::spend::Allowance, error::Result, format::stream::input::Control, model::AgentState,
    store::Operation,
};

/// How often the spend of a busy client is looked up, beside after each of its own tool calls.
const SPEND_INTERVAL: Duration = Duration::from_millis(500);

impl Supervisor {
    pub(super) fn check_budgets(&mut self, op: Operation<'_>) -> Result<()> {
        // Its result is about to come, and an interrupt now would lose that.
        if self.turn.as_ref().is_some_and(|turn| turn.is_ending()) && self.subagents.is_empty() {
            return Ok(());
        }
        let record = self.update_record();
        // Its own comes first, so that it holds even while the team's file is damaged.
        let overrun = match Allowance::own(&record).overrun() {
            None => self.agent.team_allowance(op, &record)?.overrun(),
            own => own,
        };
        if let Some(overrun) = overrun {
            self.end_as(Ending::Budget(overrun));
        }
        Ok(())
    }

    /// Its output has no cost in mid-turn, and not the output tokens of its subagents.
    pub(super) fn refresh_spend(&mut self, op: Operation<'_>) -> Result<()> {
        let is_recent =
            |time: Instant| time.elapsed() < SPEND_INTERVAL || self.state() == AgentState::Idle;
        if self.spend_checked_at.is_some_and(is_recent) {
            return Ok(());
        }
        self.spend_checked_at = Some(Instant::now());
        if self.tells_cost && !self.client.process.is_behind() {
            self.client.process.write(Control::SessionCost.line());
        }
        let has_delegated = self.turn.as_ref().is_some_and(|turn| turn.has_delegated);
        if has_delegated || !self.subagents.is_empty() || self.client.backlog.is_full() {
            self.count_transcripts(op)?;
        }
        Ok(())
    }

    pub(super) fn count_transcripts(&mut self, op: Operation<'_>) -> Result<()> {
        self.spend.note_at_least(self.recorded.total(op)?);
        Ok(())
    }
}
