//! What a member's own messages and rows say about it.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use jiff::Timestamp;

use super::TeamState;
use crate::{
    clock,
    format::{fingerprint, inbox::ANSWERED},
    model::{
        Evidence, Member, Payload, PermissionRequest, Presence, PresenceOptions, PresenceReason,
        PresenceState, TurnOutcome,
    },
    session::FollowedFile,
};

/// A client goes idle once more as it shuts down, this soon after its approval at the latest.
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(60);

/// The times of a notice's row and of its payload differ by less than this.
const SAME_NOTICE: Duration = Duration::from_secs(2);

/// How a turn has ended, and with what error. `None` while it runs.
type Outcome = Option<(TurnOutcome, Option<String>)>;

#[derive(Default)]
pub(super) struct TeamSigns<'a> {
    members: HashMap<&'a str, MemberSigns<'a>>,
    /// The ids of the permission requests that have their answers.
    answered: HashSet<&'a str>,
}

#[derive(Default)]
struct MemberSigns<'a> {
    /// The latest sign of each kind, oldest first. Of two at one time, the one added later wins.
    latest: Vec<(Timestamp, Evidence, Outcome)>,
    idle_times: Vec<Timestamp>,
    requests: Vec<(Timestamp, &'a PermissionRequest)>,
    /// Its transcript with the latest row, and that row's time.
    file: Option<(Timestamp, &'a FollowedFile)>,
}

impl PresenceOptions {
    /// Whether a member that was last heard from then can still be taken for active.
    pub(super) fn is_recent(self, time: Option<Timestamp>) -> bool {
        let silence = time.zip(self.now).map(|(time, now)| clock::between(time, now));
        silence.unwrap_or_default() <= self.active_within.unwrap_or(Duration::from_secs(5 * 60))
    }
}

impl<'a> TeamSigns<'a> {
    /// A sign counts only if its time `is_believed`.
    pub(super) fn gather(
        team: &TeamState<'a>,
        mut is_believed: impl FnMut(Timestamp) -> bool,
    ) -> Self {
        let (mut signs, tag) = (Self::default(), team.reader.team_tag());
        let files = || team.reader.own_files().map(|(_, file)| file);
        for file in files() {
            let Some((name, time)) = file.member().zip(file.view.facts.last_activity(tag)) else {
                continue;
            };
            let own = signs.members.entry(name).or_default();
            own.file = own.file.filter(|(latest, _)| *latest > time).or(Some((time, file)));
        }
        for own in signs.members.values_mut() {
            let Some((time, file)) = own.file else { continue };
            // The rest of the turn in which it approved a shutdown is no sign of life.
            let time = file.view.facts.turns.shutdown_approved.unwrap_or(time);
            if is_believed(time) {
                own.add(time, Evidence::Transcript, file.view.facts.turns.outcome());
            }
        }
        for file in files() {
            for (sender, notices) in &file.view.facts.notices {
                for (time, _, payload) in
                    notices.iter().filter(|it| tag.admits(it.1) && is_believed(it.0))
                {
                    signs.members.entry(sender).or_default().add_message(*time, Some(payload));
                }
            }
            let approved =
                file.view.facts.turns.shutdown_approved.filter(|time| is_believed(*time));
            if let Some((name, time)) = file.member().zip(approved) {
                signs.members.entry(name).or_default().add(time, Evidence::ShutdownApproved, None);
            }
        }
        for inbox in team.inboxes {
            // Clocks can go backwards, but the order of the rows cannot.
            let mut so_far: HashMap<&str, Option<Timestamp>> = HashMap::new();
            for message in *inbox {
                if let Some(Payload::PermissionResponse(response)) = &message.payload {
                    signs.answered.insert(&response.request_id);
                }
                let latest = so_far.entry(&message.sender).or_default();
                *latest = message.timestamp.filter(|time| is_believed(*time)).max(*latest);
                let Some(time) = *latest else { continue };
                let own = signs.members.entry(&message.sender).or_default();
                own.add_message(time, message.payload.as_ref());
                if let Some(Payload::PermissionRequest(request)) = &message.payload
                    && !message.extra.contains_key(ANSWERED)
                {
                    own.requests.push((time, request));
                }
            }
        }
        signs
    }

    /// The member's transcript with the latest row, and that row's time.
    pub(super) fn file_of(&self, member: &str) -> Option<(Timestamp, &'a FollowedFile)> {
        self.members.get(member)?.file
    }

    pub(super) fn judge(&self, member: &Member, options: PresenceOptions) -> Presence {
        use PresenceReason::{Exited, Failed, Interrupted, WaitingForPermission, Working};
        use PresenceState::{Active, Idle, Terminated};

        let own = self.members.get(&*member.name);
        let signs = own.map(|own| own.that_count(member)).unwrap_or_default();
        let evidence = signs.last().map_or(Evidence::Roster, |(_, evidence, _)| *evidence);
        let since = signs.last().map(|(time, ..)| *time).or(member.joined_at);
        let closed = self.file_of(&member.name).filter(|(_, file)| file.view.facts.is_closed);
        let closed = closed.and_then(|(time, file)| file.view.modified().max(Some(time)));
        let closed = closed.filter(|closed| Some(*closed) >= since.max(member.joined_at));
        let outcome = match signs {
            // An older client's notice does not say how the turn before it ended.
            [
                ..,
                (_, Evidence::Transcript, row @ Some((how, _))),
                (_, _, Some((TurnOutcome::Completed, _))),
            ] if *how != TurnOutcome::CutOff => Some(row),
            _ => signs.last().map(|(.., outcome)| outcome),
        };
        let presence = |state, reason, detail: Option<&String>| Presence {
            name: member.name.clone(),
            state,
            evidence,
            since,
            reason,
            detail: detail.cloned(),
        };
        if evidence == Evidence::ShutdownApproved {
            return presence(Terminated, closed.map(|_| Exited), None);
        }
        if closed.is_some() {
            return Presence {
                evidence: Evidence::Transcript,
                since: closed,
                ..presence(Terminated, Some(Exited), None)
            };
        }
        if let Some(request) = own.and_then(|own| own.open_request(&self.answered)) {
            return presence(Active, Some(WaitingForPermission), Some(&request.tool_name));
        }
        match outcome {
            Some(None) if options.is_recent(since) => presence(Active, Some(Working), None),
            Some(Some((TurnOutcome::Failed | TurnOutcome::Halted, error))) => {
                presence(Idle, Some(Failed), error.as_ref())
            }
            Some(Some((TurnOutcome::Interrupted | TurnOutcome::CutOff, _))) => {
                presence(Idle, Some(Interrupted), None)
            }
            _ => presence(Idle, None, None),
        }
    }
}

impl<'a> MemberSigns<'a> {
    fn add(&mut self, time: Timestamp, evidence: Evidence, outcome: Outcome) {
        if self.latest.iter().all(|(other, kind, _)| *kind != evidence || *other <= time) {
            self.latest.retain(|(_, kind, _)| *kind != evidence);
            let at = self.latest.partition_point(|(other, ..)| *other <= time);
            self.latest.insert(at, (time, evidence, outcome));
        }
    }

    fn add_message(&mut self, time: Timestamp, payload: Option<&Payload>) {
        match payload {
            Some(Payload::IdleNotification(notice)) => {
                self.idle_times.push(time);
                self.add(time, Evidence::IdleNotification, Some(notice.outcome()));
            }
            Some(payload) if payload.approves_shutdown() => {
                self.add(time, Evidence::ShutdownApproved, None)
            }
            _ => self.add(time, Evidence::Message, None),
        }
    }

    /// The signs that count, oldest first.
    fn that_count(&self, member: &Member) -> &[(Timestamp, Evidence, Outcome)] {
        let is_approval =
            |(_, evidence, _): &(_, Evidence, _)| *evidence == Evidence::ShutdownApproved;
        let Some(at) = self.latest.iter().position(is_approval) else { return &self.latest };
        let approved = self.latest[at].0;
        match self.latest[at + 1..] {
            // A rejoin undoes a shutdown.
            _ if member.joined_at > Some(approved) => {
                &self.latest
                    [self.latest.partition_point(|(time, ..)| Some(*time) < member.joined_at)..]
            }
            [(idle, Evidence::IdleNotification, _)] => {
                let is_earlier_notice = |time: &Timestamp| {
                    *time >= approved && clock::between(*time, idle) > SAME_NOTICE
                };
                let has_gone_on = clock::between(approved, idle) > LONGEST_SHUTDOWN
                    || self.idle_times.iter().any(is_earlier_notice);
                if has_gone_on { &self.latest } else { &self.latest[..=at] }
            }
            _ => &self.latest,
        }
    }

    /// Its latest request that has no answer, unless its turn or that call has ended since.
    fn open_request(&self, answered: &HashSet<&str>) -> Option<&'a PermissionRequest> {
        let is_open = |(time, request): &&(Timestamp, &PermissionRequest)| {
            let call = fingerprint(request.tool_use_id.as_bytes());
            let is_pending = || {
                self.file.is_some_and(|(_, file)| {
                    file.view.facts.pending_calls().any(|(id, _)| *id == call)
                })
            };
            let keeps_waiting =
                |(later, evidence, _): &(Timestamp, Evidence, Outcome)| match evidence {
                    Evidence::Message => true,
                    Evidence::Transcript => later <= time || is_pending(),
                    _ => later < time,
                };
            !answered.contains(&*request.request_id) && self.latest.iter().all(keeps_waiting)
        };
        self.requests.iter().rfind(is_open).map(|(_, request)| *request)
    }
}
