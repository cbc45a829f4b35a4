//! Who is working, who is idle and who has shut down.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;

use crate::{
    clock,
    error::{Error, Result},
    mail::Inbox,
    model::{
        Evidence, Member, Message, Payload, Presence, PresenceOptions, PresenceState, TeamConfig,
    },
    store::{Operation, process},
    team_files::TeamFiles,
    transcripts::TranscriptSource,
};

/// Reads the roster and the inboxes, and [judges](judge) from them.
pub(crate) fn read(
    op: Operation<'_>,
    team: &Arc<TeamFiles>,
    transcripts: &TranscriptSource,
    options: PresenceOptions,
    future: &mut FutureTimes,
) -> Result<Vec<Presence>> {
    let members = &team.live_config(op)?.unwrap_or_default().members;
    let mut inboxes = Vec::new();
    for name in team.inbox_names(op)? {
        // One damaged inbox must not hide what the others show.
        inboxes.extend(Error::unless_damaged(Inbox::new(op.store(), team, &name).messages_in(op))?);
    }
    judge(op, transcripts, members, inboxes.iter().map(|inbox| &inbox[..]), options, future)
}

/// Each member's presence, from those inboxes and the transcripts.
pub(crate) fn judge<'a>(
    op: Operation<'_>,
    transcripts: &TranscriptSource,
    members: &[Member],
    inboxes: impl Iterator<Item = &'a [Message]>,
    options: PresenceOptions,
    future: &mut FutureTimes,
) -> Result<Vec<Presence>> {
    let in_transcripts = Error::unless_damaged(transcripts.activity(op))?.unwrap_or_default();
    let now = options.now.into_iter().fold(Timestamp::now(), Timestamp::max);
    let mut believed = |time: Option<Timestamp>| time.filter(|time| !future.includes(*time, now));
    let mut signs = LatestSigns::default();
    for (name, seen) in in_transcripts {
        signs.turn_ends.extend(believed(seen.turn_ended).map(|time| (name.clone(), time)));
        let found = [
            (seen.last_activity, Evidence::Transcript),
            (seen.idle, Evidence::IdleNotification),
            (seen.shutdown_approved, Evidence::ShutdownApproved),
        ];
        for (time, evidence) in found {
            believed(time).into_iter().for_each(|time| signs.add(&name, time, evidence));
        }
    }
    inboxes.for_each(|messages| signs.add_inbox(messages, &mut believed));
    Ok(members.iter().map(|member| signs.judge(member, options)).collect())
}

pub(crate) fn is_lead_alive(config: &TeamConfig) -> Result<Option<bool>> {
    let field = |key| config.extra.get("leadProcess")?.get(key);
    let text = |key| field(key)?.as_str();
    match field("pid").and_then(|pid| pid.as_u64()) {
        Some(pid) => process::is_alive(pid, text("pidSpace"), text("procStart")),
        None => Ok(None),
    }
}

/// The times that lay in the future when they were first seen. A wait keeps them, so that a notice
/// does not end it later, when the clock has caught up.
#[derive(Default)]
pub(crate) struct FutureTimes(HashSet<Timestamp>);

impl FutureTimes {
    fn includes(&mut self, time: Timestamp, now: Timestamp) -> bool {
        self.0.extend(clock::is_future(time, now).then_some(time));
        self.0.contains(&time)
    }
}

/// For each member, its latest sign of each kind. Of two at one time, the one added later wins.
#[derive(Default)]
struct LatestSigns {
    latest: HashMap<String, HashMap<Evidence, (Timestamp, usize)>>,
    /// A busy lead drains an idle notification long before its transcript shows it.
    turn_ends: HashMap<String, Timestamp>,
    added: usize,
}

impl LatestSigns {
    fn add(&mut self, name: &str, time: Timestamp, evidence: Evidence) {
        self.added += 1;
        let latest =
            self.latest.entry(name.to_owned()).or_default().entry(evidence).or_insert((time, 0));
        *latest = (time, self.added).max(*latest);
    }

    fn add_inbox(
        &mut self,
        messages: &[Message],
        mut believed: impl FnMut(Option<Timestamp>) -> Option<Timestamp>,
    ) {
        // Clocks can go backwards, but the order of the rows cannot.
        let mut so_far: HashMap<&str, Option<Timestamp>> = HashMap::new();
        for message in messages {
            let time = so_far.entry(&message.sender).or_default();
            *time = believed(message.timestamp).max(*time);
            let evidence = match &message.payload {
                Some(Payload::IdleNotification(_)) => Evidence::IdleNotification,
                Some(payload) if payload.approves_shutdown() => Evidence::ShutdownApproved,
                _ => Evidence::Message,
            };
            if let Some(time) = *time {
                self.add(&message.sender, time, evidence);
            }
        }
    }

    fn judge(&self, member: &Member, options: PresenceOptions) -> Presence {
        let own = self.latest.get(&member.name).into_iter().flatten();
        let mut signs: Vec<_> = own.map(|(evidence, order)| (*order, *evidence)).collect();
        signs.sort_unstable_by_key(|(order, _)| *order);
        // A rejoin undoes a shutdown. Without one, a client still goes idle once more as it shuts
        // down, which is no sign of life.
        let approval =
            signs.iter().position(|(_, evidence)| *evidence == Evidence::ShutdownApproved);
        if let Some(approval) = approval {
            if member.joined_at > Some(signs[approval].0.0) {
                signs.retain(|((time, _), _)| Some(*time) >= member.joined_at);
            } else if matches!(signs[approval..], [_, (_, Evidence::IdleNotification)]) {
                signs.pop();
            }
        }
        let (since, evidence) = match signs.last() {
            Some(((time, _), evidence)) => (Some(*time), *evidence),
            None => (member.joined_at, Evidence::Roster),
        };
        let now = options.now.unwrap_or_else(Timestamp::now);
        let silence = since.and_then(|since| Duration::try_from(now.duration_since(since)).ok());
        let is_recent = silence.unwrap_or_default()
            <= options.active_within.unwrap_or(Duration::from_secs(5 * 60));
        let state = match evidence {
            Evidence::ShutdownApproved => PresenceState::Terminated,
            Evidence::Transcript if since.as_ref() == self.turn_ends.get(&member.name) => {
                PresenceState::Idle
            }
            Evidence::Message | Evidence::Transcript if is_recent => PresenceState::Active,
            _ => PresenceState::Idle,
        };
        Presence { name: member.name.clone(), state, evidence, since }
    }
}
