//! Who is working, who is idle and who has shut down, and why.
//!
//! Each member's latest `signs` decide, unless the `lead_process` or the records of the `agents`
//! that Hive runs show more.

mod agents;
mod lead_process;
mod signs;

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;

use self::signs::LatestSigns;
use crate::{
    clock,
    error::{Error, Result},
    mail::Inbox,
    model::{Member, Message, Presence, PresenceOptions},
    store::Operation,
    team_files::TeamFiles,
    transcripts::{TeamActivity, TranscriptSource},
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
    let mut activity = Error::unless_damaged(transcripts.activity(op))?.unwrap_or_default();
    if let Some(team) = transcripts.team() {
        activity.agents = team.agents_among(op, members)?;
    }
    Ok(judge_by(&activity, members, inboxes, options, future))
}

/// [`judge`], for a caller that has read the transcripts.
pub(crate) fn judge_by<'a>(
    activity: &TeamActivity,
    members: &[Member],
    inboxes: impl Iterator<Item = &'a [Message]>,
    options: PresenceOptions,
    future: &mut FutureTimes,
) -> Vec<Presence> {
    let now = options.now.into_iter().fold(Timestamp::now(), Timestamp::max);
    let mut believed = |time: Option<Timestamp>| time.filter(|time| !future.includes(*time, now));
    let mut signs = LatestSigns::default();
    activity
        .members
        .iter()
        .for_each(|(name, seen)| signs.add_transcript(name, seen, &mut believed));
    inboxes.for_each(|messages| signs.add_inbox(messages, &mut believed));
    let mut all: Vec<Presence> = members
        .iter()
        .map(|member| signs.judge(member, activity.members.get(&member.name), options))
        .collect();
    lead_process::apply(activity, members, &mut all, options);
    for agent in &activity.agents {
        let own = all.iter_mut().filter(|presence| presence.name == agent.record.name);
        own.for_each(|presence| agents::apply(&agent.record, presence));
    }
    all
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
