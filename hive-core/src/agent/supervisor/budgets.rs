//! Keeping up with what a running client spends.

use std::time::{Duration, Instant};

use super::{Supervisor, ending::Ending};
use crate::{
    agent::spend::Allowance, error::Result, format::stream::input::Control, model::AgentState,
    store::Operation, transcripts::TranscriptSource,
};

/// How often the spend of a busy client is looked up, beside after each of its own tool calls.
const SPEND_INTERVAL: Duration = Duration::from_millis(500);

impl Supervisor {
    pub(super) fn check_budgets(&mut self, op: Operation<'_>) -> Result<()> {
        let allowances = self.agent.allowances(op, &self.update_record())?;
        if let Some(overrun) = allowances.iter().find_map(Allowance::overrun) {
            self.end_as(Ending::Budget(overrun));
        }
        Ok(())
    }

    /// Its output has no cost in mid-turn, and not all of its subagents' responses.
    pub(super) fn refresh_spend(&mut self, op: Operation<'_>) -> Result<()> {
        let is_recent =
            |time: Instant| time.elapsed() < SPEND_INTERVAL || self.state() == AgentState::Idle;
        if self.spend_checked_at.is_some_and(is_recent) {
            return Ok(());
        }
        self.spend_checked_at = Some(Instant::now());
        if self.tells_cost {
            self.client.process.write(Control::SessionCost.line());
        }
        if self.subagents.is_empty() { Ok(()) } else { self.count_transcripts(op) }
    }

    fn count_transcripts(&mut self, op: Operation<'_>) -> Result<()> {
        let session = self.update_record().session;
        self.transcripts.take_if(|(id, _)| *id != session);
        let open =
            || (session.clone(), TranscriptSource::of_session(&self.agent.transcripts, &session));
        let total = self.transcripts.get_or_insert_with(open).1.usage_report(op)?.total;
        let counted = total.models.values().map(|it| it.whole_input() + it.output_tokens);
        self.spend.note_at_least(counted.sum());
        Ok(())
    }
}
