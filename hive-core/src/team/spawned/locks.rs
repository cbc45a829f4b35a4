//! Taking charge of an agent, so that one thread of one program starts or stops it at a time.

use std::{path::Path, sync::MutexGuard, time::Duration};

use super::Agent;
use crate::{
    error::{Error, ErrorKind, Result},
    format::{agents::AgentRecord, releases::LONGEST_START},
    model::TeamConfig,
    store::{Operation, WriterLock},
};

impl Agent {
    pub(super) fn begin_transition(&self, op: Operation<'_>) -> Result<MutexGuard<'_, ()>> {
        let guard = patient(op).lock(&self.slot.transition)?;
        guard.ok_or_else(|| self.too_slow("finish starting or stopping"))
    }

    /// Does `work` while no other program can run this member. A headless lead that is about to run,
    /// by `config`, also keeps a relay out.
    pub(super) fn locked<T>(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
        patience: Duration,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if self.slot.with(|state| state.locks.is_empty())? {
            let locks = self.take_locks(op.restarted(patience), config)?;
            self.slot.with(|state| state.locks = locks)?;
        }
        let result = work();
        self.slot.with(|state| state.unlock_if_unused())?;
        result
    }

    fn take_locks(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
    ) -> Result<Vec<WriterLock>> {
        let take = |path: &Path, taken: Error| match op.take_writer_lock(path) {
            Err(error) if error.kind() == ErrorKind::LockTimeout => Err(taken),
            lock => lock,
        };
        let mut locks = vec![take(&self.files.agent_lock(self.name()), self.run_elsewhere())?];
        if config.and_then(TeamConfig::lead).is_some_and(|lead| lead.name == self.name()) {
            let taken = Error::conflict("the team's lead has a relay", "Close that first");
            locks.push(take(&self.files.relay_lock(), taken)?);
        }
        Ok(locks)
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
        self.recorded_tokens(op, &mut record)?;
        self.slot.with(|state| state.record = record.clone())?;
        Ok(record)
    }
}

/// The clock of a call that starts a client, or waits for one to start.
pub(super) fn patient(op: Operation<'_>) -> Operation<'_> {
    if op.store().options.timeout.is_some() { op } else { op.store().begin_or(LONGEST_START) }
}
