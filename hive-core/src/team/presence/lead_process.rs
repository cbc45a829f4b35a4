//! What the lead's process says about the lead, and about the teammates that depend on it.
//!
//! Its status in the registry covers every agent inside it, and every dialog that it shows for one.

use super::{TeamState, signs::TeamSigns};
use crate::{
    format::releases,
    model::{
        Evidence, Member, Presence, PresenceOptions, PresenceReason, PresenceState, SessionStatus,
    },
    session::{LeadProcess, Place},
};

/// `all` has the presence of each of the team's members.
pub(super) fn apply(
    team: &TeamState<'_>,
    signs: &TeamSigns<'_>,
    all: &mut [Presence],
    options: PresenceOptions,
) {
    use PresenceReason::{Exited, WaitingForInput, WaitingForPermission, Working};
    use PresenceState::{Active, Idle, Terminated};

    let (lead, members, LeadProcess { record, is_alive }) =
        (&team.reader.scope.lead, team.members, team.lead);
    let is_inside = |member: &Member| {
        let latest = signs.file_of(&member.name);
        let is_nested = latest.is_some_and(|(time, file)| {
            file.place == Place::Nested && Some(time) >= member.joined_at
        });
        member.name == *lead || is_nested || member.is_in_process()
    };
    let is_closed = all.iter().any(|it| it.name == *lead && it.reason == Some(Exited));
    let changed = record.as_ref().and_then(|record| record.status_since);
    // A process that cannot be checked may have been killed long ago.
    let is_current = *is_alive == Some(true) || (is_alive.is_none() && options.is_recent(changed));
    let status = record.as_ref().and_then(|record| record.status.as_ref()).filter(|_| is_current);
    let waiting_for = record.as_ref().and_then(|record| record.waiting_for.as_ref());
    let wants_permission = waiting_for.is_some_and(|what| releases::is_permission_dialog(what));
    let asking = team.reader.asking_call(changed);
    let asker = asking.and_then(|(file, _)| file.member()).unwrap_or(lead);
    let is_alone = !members.iter().any(|member| member.name != *lead && is_inside(member));

    for (member, presence) in members.iter().zip(all) {
        let (is_lead, last_sign) = (member.name == *lead, presence.since);
        let is_in_turn = signs
            .file_of(&member.name)
            .is_some_and(|(_, file)| file.view.facts.turns.outcome().is_none())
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
            Some(SessionStatus::Waiting) if wants_permission && member.name == asker => {
                set(Active, Some(WaitingForPermission), asking.map(|(_, call)| call.tool.clone()));
            }
            Some(SessionStatus::Waiting) if !wants_permission && is_lead && is_in_turn => {
                set(Active, Some(WaitingForInput), waiting_for.cloned());
            }
            // The turn's last rows are still to be written.
            Some(SessionStatus::Idle) if is_lead && is_in_turn && is_newer => set(Idle, None, None),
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
