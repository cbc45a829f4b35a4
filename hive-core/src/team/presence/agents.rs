//! What the record of an agent that Hive runs says. Its supervisor sees every turn start and end.

use crate::{
    format::agents::AgentRecord,
    model::{AgentState, Evidence, Presence, PresenceReason, PresenceState},
};

/// Keeps the member's own signs where they agree with the record, since they say more.
pub(super) fn apply(record: &AgentRecord, presence: &mut Presence) {
    use PresenceReason::{Exited, WaitingForPermission, Working};
    use PresenceState::{Active, Idle, Terminated};

    let is_newer = presence.since >= Some(record.since);
    let (state, reason) = match (record.state, presence.state, presence.evidence) {
        (AgentState::Stopped, _, Evidence::ShutdownApproved) => {
            return presence.reason = Some(Exited);
        }
        (AgentState::Stopped | AgentState::Crashed, ..) => (Terminated, Some(Exited)),
        (AgentState::Waiting, Idle, _) => (Active, Some(WaitingForPermission)),
        // Both are sent a moment before the record is written.
        (_, _, Evidence::IdleNotification | Evidence::ShutdownApproved) if is_newer => return,
        (_, Active, _) if is_newer && presence.reason == Some(WaitingForPermission) => return,
        (AgentState::Idle | AgentState::Starting, Idle, _) => return,
        (AgentState::Idle | AgentState::Starting, ..) => (Idle, None),
        (AgentState::Waiting, Active, _) => return,
        (AgentState::Working, Active, _) if presence.reason == Some(Working) => return,
        (AgentState::Working | AgentState::Waiting, ..) => (Active, Some(Working)),
    };
    let exit = record.exit.as_ref().filter(|_| state == Terminated);
    *presence = Presence {
        name: record.name.clone(),
        state,
        evidence: Evidence::Process,
        since: presence.since.max(Some(record.since)),
        reason,
        detail: exit.map(|exit| exit.message.clone()),
    };
}
