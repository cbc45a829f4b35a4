//! Who is working, who is idle and who has shut down, and why.
//!
//! Each member's latest `signs` decide, unless the `lead_process` or the records of the `agents`
//! that Hive runs show more. Whether a turn has ended is its conversation's to say.

mod agents;
mod lead_process;
mod signs;

use std::collections::HashSet;

use jiff::Timestamp;

use self::signs::TeamSigns;
use super::{Team, files::TeamFiles, live_sessions, mail::Inbox};
use crate::{
    clock,
    error::{Error, Result},
    format::agents::AgentRecord,
    model::{LiveSession, Member, Message, Payload, Presence, PresenceOptions},
    session::{LeadProcess, Reader, TranscriptSource, registry},
    store::Operation,
};

/// All that presence is judged from.
pub(crate) struct TeamState<'a> {
    pub(crate) members: &'a [Member],
    pub(crate) inboxes: &'a [&'a [Message]],
    pub(crate) reader: &'a Reader,
    pub(crate) lead: &'a LeadProcess,
    pub(crate) agents: &'a [AgentRecord],
}

/// The times that lay in the future when they were first seen. A wait keeps them, so that a notice
/// does not end it later, when the clock has caught up.
#[derive(Default)]
pub(crate) struct FutureTimes(HashSet<Timestamp>);

impl Team {
    /// Each member's presence, in roster order, from the inboxes, the transcripts and the registry.
    ///
    /// ```
    /// use hive_core::PresenceState;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// team.join("linter")?.notify_idle()?;
    /// let presence = team.presence()?;
    /// assert_eq!((&*presence[1].name, presence[1].state), ("linter", PresenceState::Idle));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn presence(&self) -> Result<Vec<Presence>> {
        self.presence_with(PresenceOptions::new())
    }

    /// [`presence`](Self::presence), with options.
    pub fn presence_with(&self, options: PresenceOptions) -> Result<Vec<Presence>> {
        self.read_presence(self.store.begin(), options, &mut FutureTimes::default())
    }

    /// The lead's running session, to which a peer can send.
    ///
    /// # Errors
    ///
    /// `not_found` if the lead has exited, is no client, or is of a release that keeps no record.
    pub fn live_session(&self) -> Result<LiveSession> {
        let config = self.config()?.unwrap_or_default();
        live_sessions::of_lead(self.store.begin(), self.name(), &config)
    }

    /// Whether the lead's process is running. `None` where neither the config nor the registry
    /// names it, or it is on another machine or in another container.
    pub fn is_lead_alive(&self) -> Result<Option<bool>> {
        self.config()?
            .map_or(Ok(None), |config| registry::is_lead_alive(self.store.begin(), &config))
    }

    pub(super) fn read_presence(
        &self,
        op: Operation<'_>,
        options: PresenceOptions,
        future: &mut FutureTimes,
    ) -> Result<Vec<Presence>> {
        let members = &self.files.live_config(op)?.unwrap_or_default().members;
        let mut inboxes = Vec::new();
        for name in self.files.inbox_names(op)? {
            // One damaged inbox must not hide what the others show.
            inboxes.extend(Error::unless_damaged(
                Inbox::new(op.store(), &self.files, &name).messages_in(op),
            )?);
        }
        let inboxes = Vec::from_iter(inboxes.iter().map(|inbox| &inbox[..]));
        read(op, (&self.files, &self.transcripts), members, &inboxes, options, future)
    }
}

/// Reads the transcripts and the processes, and judges from them and from those inboxes.
pub(crate) fn read(
    op: Operation<'_>,
    (files, transcripts): (&TeamFiles, &TranscriptSource),
    members: &[Member],
    inboxes: &[&[Message]],
    options: PresenceOptions,
    future: &mut FutureTimes,
) -> Result<Vec<Presence>> {
    let (now, agents) = (clock::now(), &files.agent_records(op, members)?);
    let mut reader = Error::unless_damaged(transcripts.refresh(op, now))?;
    let (mut lead, no_transcripts) = (LeadProcess::default(), Reader::default());
    if let Some(reader) = &mut reader {
        reader.check_readable()?;
        note_idle_notices(reader, inboxes.iter().copied().flatten());
        reader.settle(op, &transcripts.index, (agents, false), now)?;
        lead = reader.lead_process(op, &transcripts.index)?;
    }
    let reader = reader.as_deref().unwrap_or(&no_transcripts);
    Ok(TeamState { members, inboxes, reader, lead: &lead, agents }.judge(options, future, now))
}

/// Tells the reader of the idle notices among that mail, which confirm an older client's turn ends.
pub(super) fn note_idle_notices<'a>(
    reader: &mut Reader,
    mail: impl IntoIterator<Item = &'a Message>,
) {
    for message in mail {
        if let (Some(Payload::IdleNotification(_)), Some(time)) =
            (&message.payload, message.timestamp)
        {
            reader.note_idle(&message.sender, time);
        }
    }
}

impl TeamState<'_> {
    /// Each member's presence. The options' own time, if they have one, replaces `now`.
    pub(crate) fn judge(
        &self,
        options: PresenceOptions,
        future: &mut FutureTimes,
        now: Timestamp,
    ) -> Vec<Presence> {
        let latest = options.now.map_or(now, |given| given.max(now));
        let options = PresenceOptions { now: options.now.or(Some(now)), ..options };
        let signs = TeamSigns::gather(self, |time| {
            if clock::is_future(time, latest) {
                future.0.insert(time);
            }
            !future.0.contains(&time)
        });
        let mut all =
            Vec::from_iter(self.members.iter().map(|member| signs.judge(member, options)));
        lead_process::apply(self, &signs, &mut all, options);
        for presence in &mut all {
            if let Some(record) = self.agents.iter().find(|record| record.name == presence.name) {
                agents::apply(record, presence);
            }
        }
        all
    }
}
