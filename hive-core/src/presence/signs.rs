//! What a member's own messages and rows say about it.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use jiff::Timestamp;

use crate::{
    format::inbox::ANSWERED,
    model::{
        Evidence, Member, Message, Payload, Presence, PresenceOptions, PresenceReason,
        PresenceState,
    },
    transcripts::{MemberActivity, Turn},
};

/// For each member, its latest sign of each kind.
#[derive(Default)]
pub(super) struct LatestSigns {
    latest: HashMap<String, HashMap<Evidence, Sign>>,
    /// The ids of the permission requests that have their answers.
    answered: HashSet<String>,
    added: usize,
}

struct Sign {
    /// Of two at one time, the one added later wins.
    order: (Timestamp, usize),
    turn: Turn,
    /// The id and the tool of a permission request.
    request: Option<(String, String)>,
}

impl PresenceOptions {
    /// Whether a member that was last heard from then can still be taken for active.
    pub(super) fn is_recent(self, time: Option<Timestamp>) -> bool {
        let now = self.now.unwrap_or_else(Timestamp::now);
        let silence = time.and_then(|time| Duration::try_from(now.duration_since(time)).ok());
        silence.unwrap_or_default() <= self.active_within.unwrap_or(Duration::from_secs(5 * 60))
    }
}

impl LatestSigns {
    fn add(
        &mut self,
        name: &str,
        time: Option<Timestamp>,
        evidence: Evidence,
        turn: Turn,
        request: Option<(String, String)>,
    ) {
        self.added += 1;
        let Some(order) = time.map(|time| (time, self.added)) else { return };
        let own = self.latest.entry(name.to_owned()).or_default();
        if own.get(&evidence).is_none_or(|latest| latest.order < order) {
            own.insert(evidence, Sign { order, turn, request });
        }
    }

    pub(super) fn add_transcript(
        &mut self,
        name: &str,
        seen: &MemberActivity,
        mut believed: impl FnMut(Option<Timestamp>) -> Option<Timestamp>,
    ) {
        let (idle, idle_after) = seen.idle.clone().unzip();
        let found = [
            (seen.last_activity, Evidence::Transcript, seen.turn.clone()),
            (idle, Evidence::IdleNotification, idle_after.unwrap_or_default()),
            (seen.shutdown_approved, Evidence::ShutdownApproved, Turn::Ended),
        ];
        for (time, evidence, turn) in found {
            self.add(name, believed(time), evidence, turn, None);
        }
    }

    pub(super) fn add_inbox(
        &mut self,
        messages: &[Message],
        mut believed: impl FnMut(Option<Timestamp>) -> Option<Timestamp>,
    ) {
        // Clocks can go backwards, but the order of the rows cannot.
        let mut so_far: HashMap<&str, Option<Timestamp>> = HashMap::new();
        for message in messages {
            let time = so_far.entry(&message.sender).or_default();
            *time = believed(message.timestamp).max(*time);
            let (mut evidence, mut turn, mut request) = (Evidence::Message, Turn::Running, None);
            match &message.payload {
                Some(Payload::IdleNotification(notice)) => {
                    (evidence, turn) = (Evidence::IdleNotification, Turn::before(notice));
                }
                Some(Payload::PermissionRequest(it)) if !message.extra.contains_key(ANSWERED) => {
                    request = Some((it.request_id.clone(), it.tool_name.clone()));
                }
                Some(Payload::PermissionResponse(it)) => {
                    _ = self.answered.insert(it.request_id.clone())
                }
                Some(payload) if payload.approves_shutdown() => {
                    evidence = Evidence::ShutdownApproved
                }
                _ => {}
            }
            self.add(&message.sender, *time, evidence, turn, request);
        }
    }

    pub(super) fn judge(
        &self,
        member: &Member,
        seen: Option<&MemberActivity>,
        options: PresenceOptions,
    ) -> Presence {
        use PresenceReason::{Exited, Failed, Interrupted, WaitingForPermission, Working};
        use PresenceState::{Active, Idle, Terminated};

        let signs = self.signs_of(member);
        let (evidence, last) =
            signs.last().map_or((Evidence::Roster, None), |(it, sign)| (*it, Some(*sign)));
        let since = last.map(|sign| sign.order.0).or(member.joined_at);
        let closed = seen
            .and_then(|seen| seen.closed)
            .filter(|closed| Some(*closed) >= since.max(member.joined_at));
        let request =
            last.and_then(|it| it.request.as_ref()).filter(|(id, _)| !self.answered.contains(id));
        // An older client's notice does not say how the turn before it ended.
        let turn = match signs[..] {
            [.., (Evidence::Transcript, row), (Evidence::IdleNotification, notice)]
                if notice.turn == Turn::Ended && row.turn != Turn::Running =>
            {
                Some(&row.turn)
            }
            _ => last.map(|sign| &sign.turn),
        };
        let presence = |state, reason, detail: Option<&String>| Presence {
            name: member.name.clone(),
            state,
            evidence,
            since,
            reason,
            detail: detail.cloned(),
        };
        match (evidence, turn, request) {
            (Evidence::ShutdownApproved, ..) => presence(Terminated, closed.map(|_| Exited), None),
            _ if closed.is_some() => Presence {
                evidence: Evidence::Transcript,
                since: closed,
                ..presence(Terminated, Some(Exited), None)
            },
            (_, _, Some((_, tool))) => presence(Active, Some(WaitingForPermission), Some(tool)),
            (_, Some(Turn::Running), _) if options.is_recent(since) => {
                presence(Active, Some(Working), None)
            }
            (_, Some(Turn::Failed(error)), _) => presence(Idle, Some(Failed), error.as_ref()),
            (_, Some(Turn::Interrupted), _) => presence(Idle, Some(Interrupted), None),
            _ => presence(Idle, None, None),
        }
    }

    /// The signs that count, oldest first.
    fn signs_of(&self, member: &Member) -> Vec<(Evidence, &Sign)> {
        let own = self.latest.get(&member.name).into_iter().flatten();
        let mut signs: Vec<_> = own.map(|(evidence, sign)| (*evidence, sign)).collect();
        signs.sort_unstable_by_key(|(_, sign)| sign.order);
        // A rejoin undoes a shutdown. Without one, a client still goes idle once more as it shuts
        // down, which is no sign of life.
        if let Some(approval) = signs.iter().position(|(it, _)| *it == Evidence::ShutdownApproved) {
            if member.joined_at > Some(signs[approval].1.order.0) {
                signs.retain(|(_, sign)| Some(sign.order.0) >= member.joined_at);
            } else if matches!(signs[approval..], [_, (Evidence::IdleNotification, _)]) {
                signs.pop();
            }
        }
        signs
    }
}
