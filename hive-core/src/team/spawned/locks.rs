//! Taking charge of an agent, so that one thread of one program starts or stops it at a time.

use std::time::Duration;

use super::SpawnedMember;
use crate::{
    error::{Error, ErrorKind, Result},
    format::agents::AgentRecord,
    model::TeamConfig,
    store::Operation,
    team::take_lock_or,
};

impl SpawnedMember {
    /// Does `work` while no other program can run this member. If `config` shows it as the lead,
    /// a relay is kept out too.
    pub(super) fn locked<T>(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
        patience: Duration,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !self.is_locked_here()? {
            let (op, path) = (op.restarted(patience), self.files.agent_lock(self.name()));
            let mut locks = vec![take_lock_or(op, &path, self.run_elsewhere())?];
            if config.is_some_and(|config| config.is_led_by(self.name())) {
                let taken = Error::conflict("the team's lead has a relay", "Close that first");
                locks.push(take_lock_or(op, &self.files.relay_lock(), taken)?);
            }
            self.slot.with(|state| state.locks = locks)?;
        }
        let result = work();
        self.slot.with(|state| state.unlock_if_unused())?;
        result
    }

    /// Its latest record, for a caller that holds its lock and has no supervisor.
    pub(super) fn adopt(&self, op: Operation<'_>) -> Result<AgentRecord> {
        if let Some(newer) = self.slot.with(|it| it.is_unsettled.then(|| it.record.clone()))? {
            return Ok(newer);
        }
        let file = self.files.load_agents(op)?;
        let record = file.records().iter().find(|record| record.id == self.slot.id).cloned();
        let mut record = record.map(AgentRecord::adopted).ok_or_else(|| {
            let reason = format!("the record of {} is gone", self.name());
            let remedy = "Remove the member, and spawn a new agent";
            Error::new(ErrorKind::NotFound, reason, remedy).at(&self.files.agents())
        })?;
        record.recorded_tokens(op, &self.transcripts)?;
        self.slot.with(|state| state.record = record.clone())?;
        Ok(record)
    }
}
