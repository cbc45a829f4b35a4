//! What the lead's process says about the lead, and about the teammates that depend on it.
//!
//! Its status in the registry covers every agent inside it, and every dialog that it shows for one.

use jiff::{SignedDuration, Timestamp};

use crate::{
    format::releases,
    model::{
        Activity, Evidence, Member, Presence, PresenceOptions, PresenceReason, PresenceState,
        SessionStatus,
    },
    transcripts::{LeadStatus, TeamActivity, Turn},
};

/// The status changes before the turn's last row is written, by much less than this.
const WRITE_DELAY: SignedDuration = SignedDuration::from_secs(1);

/// `all` has the presence of each of `members`.
pub(super) fn apply(
    team: &TeamActivity,
    members: &[Member],
    all: &mut [Presence],
    options: PresenceOptions,
) {
    use PresenceReason::{Exited, Interrupted, WaitingForInput, WaitingForPermission, Working};
    use PresenceState::{Active, Idle, Terminated};

    let LeadStatus { name: lead, record, is_alive } = &team.lead;
    let is_inside = |member: &Member| {
        let is_nested = team
            .members
            .get(&member.name)
            .is_some_and(|it| it.is_nested && it.last_activity >= member.joined_at);
        member.name == *lead || is_nested || member.is_in_process()
    };
    let is_closed = all.iter().any(|it| it.name == *lead && it.reason == Some(Exited));
    let changed = record.as_ref().and_then(|record| record.status_since);
    // A process that cannot be checked may have been killed long ago.
    let is_current = *is_alive == Some(true) || (is_alive.is_none() && options.is_recent(changed));
    let status = record.as_ref().and_then(|record| record.status.as_ref()).filter(|_| is_current);
    let waiting_for = record.as_ref().and_then(|record| record.waiting_for.as_ref());
    let wants_permission = waiting_for.is_some_and(|what| releases::is_permission_dialog(what));
    let asking = asking_call(team, changed);
    let asker = asking.and_then(|(member, _)| member.as_ref()).unwrap_or(lead);
    let is_alone = !members.iter().any(|member| member.name != *lead && is_inside(member));

    for (member, presence) in members.iter().zip(all) {
        let (is_lead, last_sign) = (member.name == *lead, presence.since);
        let is_in_turn = team
            .members
            .get(&member.name)
            .is_some_and(|it| it.turn == Turn::Running && it.last_activity.is_some())
            && matches!(presence.evidence, Evidence::Transcript | Evidence::Message);
        let has_shut_down = presence.evidence == Evidence::ShutdownApproved;
        let was_active = presence.state == Active;
        let mut set = |state, reason, detail| {
            let (name, since) = (member.name.clone(), changed.max(last_sign));
            *presence =
                Presence { name, state, evidence: Evidence::Registry, since, reason, detail };
        };
        let is_newer = changed >= last_sign;
        match status {
            _ if is_inside(member)
                && is_alive.map_or(is_closed && status.is_none(), |alive| !alive) =>
            {
                (presence.state, presence.reason, presence.detail) =
                    (Terminated, Some(Exited), None);
                if is_alive.is_some() && !has_shut_down {
                    presence.evidence = Evidence::Process;
                }
            }
            _ if has_shut_down => {}
            Some(SessionStatus::Waiting) if wants_permission && member.name == *asker => {
                set(Active, Some(WaitingForPermission), asking.map(|(_, call)| call.tool.clone()));
            }
            Some(SessionStatus::Waiting) if !wants_permission && is_lead && is_in_turn => {
                set(Active, Some(WaitingForInput), waiting_for.cloned());
            }
            Some(SessionStatus::Idle) if is_lead && is_in_turn && is_newer => {
                // Escape before the model has answered leaves no row.
                let is_settled =
                    changed.is_some_and(|it| Timestamp::now().duration_since(it) > WRITE_DELAY);
                set(Idle, is_settled.then_some(Interrupted), None);
            }
            // A long tool call writes nothing for as long as it runs.
            Some(SessionStatus::Busy)
                if !was_active
                    && is_inside(member)
                    && (is_in_turn || (is_lead && is_alone && is_newer)) =>
            {
                set(Active, Some(Working), None);
            }
            // It has only left a session, as for a clear.
            _ if is_lead && is_closed => set(Idle, None, None),
            _ => {}
        }
    }
}

/// The call that a dialog which opened then is for: the last one before it that has no result.
fn asking_call(
    team: &TeamActivity,
    opened: Option<Timestamp>,
) -> Option<&(Option<String>, Activity)> {
    let earlier =
        team.pending_calls.iter().filter(|(_, call)| opened.is_none() || call.timestamp <= opened);
    earlier.max_by_key(|(_, call)| call.timestamp)
}
