//! Writing to the lead in an agent's name.
//!
//! What the lead's inbox cannot take at the moment is kept in the agent's record. So it outlasts the
//! agent's process, and the program too.

use std::{thread, time::Duration};

use super::{SpawnedMember, TeamAgents};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        agents::{AgentRecord, LeadNotice},
        derived_uuid,
        inbox::ANSWERED,
    },
    json::Object,
    model::{AgentState, Draft, LEAD, Payload, TeammateTerminated},
    store::Operation,
};

/// The pause after a write has failed for another reason than a lock.
pub(super) const RETRY_INTERVAL: Duration = Duration::from_millis(500);

impl LeadNotice {
    pub(super) fn new(payload: impl Into<Payload>, extra: Object) -> Self {
        Self::Send { id: uuid::Uuid::new_v4().to_string(), payload: payload.into().into(), extra }
    }
}

impl AgentRecord {
    /// What the record becomes for a program that has taken the agent's lock.
    pub(super) fn adopted(self) -> Self {
        if self.state.has_ended() {
            return self;
        }
        let mut record = self.without_program();
        let words = record.exit.as_ref().map(|exit| format!("{}.", exit.message));
        let payload = Payload::from(TeammateTerminated::new(words.unwrap_or_default())).into();
        // Every program that finds it gives the same id, so the lead hears of it once.
        let marker = record.marker.as_deref().unwrap_or_default();
        let id = derived_uuid(&[record.id.as_bytes(), marker.as_bytes()]);
        record.notices.push(LeadNotice::Withdrawal);
        record.notices.push(LeadNotice::Send { id, payload, extra: Object::new() });
        record
    }
}

impl SpawnedMember {
    /// How many bytes the notice has. `too_large` if no inbox could take it.
    pub(super) fn size_of(&self, notice: &LeadNotice) -> Result<usize> {
        let Some(draft) = self.draft(notice) else { return Ok(0) };
        let store = self.store.without_message_limit();
        Ok(self.inbox_of(LEAD).encode(store.begin(), None, &draft)?.0.len())
    }

    /// Sends the notice. A withdrawal instead marks the agent's requests as answered, except for the
    /// permission requests whose id `is_open`.
    pub(super) fn deliver(
        &self,
        op: Operation<'_>,
        notice: &LeadNotice,
        is_open: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let config = self.files.live_config(op)?.unwrap_or_default();
        let inbox = self.inbox_of(config.lead_name());
        if let Some(draft) = self.draft(notice) {
            // A request holds a tool's whole input, and a notice a turn's whole result.
            let store = self.store.without_message_limit();
            let sent = inbox.deliver(store.begin_for(op.remaining()), draft);
            if sent.as_ref().is_err_and(|error| error.kind() == ErrorKind::TooLarge) {
                inbox.archive_if_due(op);
            }
            return sent.map(drop);
        }
        // After a stop, a resumed agent still waits for the verdict on its plan.
        let has_crashed = self.slot.update(|state| state.record.state) == AgentState::Crashed;
        for message in inbox.messages_in(op)? {
            let is_void = match &message.payload {
                Some(Payload::PermissionRequest(request)) => !is_open(&request.request_id),
                Some(Payload::PlanApprovalRequest(_)) => has_crashed,
                _ => false,
            };
            if is_void && message.sender == self.name() && !message.extra.contains_key(ANSWERED) {
                inbox.mark_answered(op, &message)?;
            }
        }
        Ok(())
    }

    /// Stores the record of an agent that has ended, and delivers its notices. The caller holds the
    /// agent's lock.
    pub(super) fn settle(&self, op: Operation<'_>) -> Result<()> {
        let mut record = self.slot.with(|state| state.record.clone())?;
        // Whoever gets the notice of an end then finds that the agent has ended.
        let mut saved = self.files.save_agent(op, &record);
        let (mut told, count) = (Ok(()), record.notices.len());
        while let Some(notice) = record.notices.first() {
            told = self.deliver(op, notice, |_| false);
            if told.is_err() {
                break;
            }
            record.notices.remove(0);
        }
        if record.notices.len() < count {
            self.slot.with(|state| state.record.notices.clone_from(&record.notices))?;
            saved = self.files.save_agent(op, &record);
        }
        match saved.and(told) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            // If the team has ended, there is nobody to tell.
            _ => self.slot.with(|state| state.is_unsettled = false),
        }
    }

    /// Tries again after a pause, if its end is not settled.
    pub(super) fn settle_again(&self) {
        let is_unsettled = || self.slot.update(|state| state.is_unsettled);
        if !is_unsettled() {
            return;
        }
        thread::sleep(RETRY_INTERVAL);
        if let Some(_transition) = self.slot.transition.try_lock().filter(|_| is_unsettled()) {
            match self.settle(self.store.begin_for(RETRY_INTERVAL)) {
                Err(error) if !error.is_busy() => self.report(&error),
                _ => self.slot.update(|state| state.unlock_if_unused()),
            }
        }
    }

    fn draft(&self, notice: &LeadNotice) -> Option<Draft> {
        let LeadNotice::Send { id, payload, extra } = notice else { return None };
        let draft = Draft::payload((**payload).clone()).sender(self.name()).id(id);
        Some(Draft { extra: extra.clone(), ..draft })
    }
}

impl TeamAgents {
    /// Settles those of the stored records whose lock no program holds.
    pub(crate) fn announce(&self, op: Operation<'_>, records: &[AgentRecord]) -> Result<()> {
        for record in records.iter().filter(|record| !record.is_settled()) {
            if self.has_locked(&record.id)?
                || op.is_writer_lock_held(&self.files.agent_lock(&record.name))?
            {
                continue;
            }
            let announced = self.handle(op, record.clone()).and_then(|agent| {
                let Some(_transition) = agent.slot.transition.try_lock() else { return Ok(()) };
                // It may have been started or settled since its record was read.
                if self.has_locked(&record.id)? {
                    return Ok(());
                }
                agent.locked(op, None, Duration::ZERO, || {
                    agent.adopt(op).and_then(|_| agent.settle(op))
                })
            });
            match Error::unless_not_found(announced) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Conflict | ErrorKind::AlreadyExists) => {}
                other => drop(other?),
            }
        }
        Ok(())
    }
}
