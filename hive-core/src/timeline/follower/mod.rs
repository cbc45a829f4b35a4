//! What one timeline knows.
//!
//! A look has two parts. `reading` finds what has changed and adds it to the pending changes, and keeps
//! those if it fails. `ordering` then makes entries of them, oldest first. It leaves pending what
//! `holds` says must wait for a transcript, and `steps` has the entries for what the transcripts tell.

mod holds;
mod ordering;
mod reading;
mod root;
mod steps;

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;

use self::{holds::Holds, root::Root};
use super::{
    background::BackgroundEntries, log::EntryLog, messages::Messages, roster::Roster,
    subject::TimelineSubject, tasks::TaskChanges,
};
use crate::{
    format::{agents::AgentRecord, journal::JournalLine, transcript::tool::TaskCall},
    model::{EntryKind, PresenceOptions, Problem, Task, TimelineOptions},
    session::{
        Index, LeadProcess, Reader, TranscriptScope,
        steps::{Step, StepContent, Steps},
    },
    store::Operation,
    team::files::LoadedConfig,
};

#[derive(Default)]
pub(super) struct Follower {
    pub(super) log: EntryLog,
    /// It will add no further entry.
    pub(super) has_ended: bool,
    /// More steps are ready than one look gives.
    pub(super) has_backlog: bool,
    /// Something has been left for a later scan, which alone finds it again.
    pub(super) awaits_scan: bool,
    /// When a silence will next end a turn or release a late row.
    pub(super) next_due: Option<Timestamp>,
    subject: TimelineSubject,
    scope: TranscriptScope,
    presence: PresenceOptions,
    index: Index,
    /// A root has readers of its own, and leaves this one empty.
    reader: Reader,
    root: Option<Root>,
    steps: Steps,
    messages: Messages,
    background: BackgroundEntries,
    tasks: TaskChanges,
    roster: Roster,
    holds: Holds,
    /// What has been read and is no entry yet.
    pending: Changes,
    /// These are as the last look or scan found them.
    config: Option<LoadedConfig>,
    problems: Vec<Problem>,
    agents: Vec<AgentRecord>,
    lead: LeadProcess,
    end: Option<TeamEnd>,
    /// What the entries have said so far, where no other part keeps it.
    known_problems: HashSet<Problem>,
    known_sessions: BTreeSet<String>,
    team_ended_at: Option<Timestamp>,
}

/// Each with its time.
type Changes = Vec<(Timestamp, Change)>;

/// Something that has happened. A message is given by its number in the ledger.
#[allow(clippy::large_enum_variant, reason = "most are steps")]
enum Change {
    Step(Step),
    /// A message's row or receipt, and when that was read.
    Sent(usize, Timestamp),
    Taken(usize),
    TaskFile(Task),
    Roster(Option<String>, EntryKind),
}

impl Change {
    fn is_step(&self) -> bool {
        matches!(self, Self::Step(_))
    }

    /// For a tool call that has changed a task: the call, when it was made, and its step.
    fn task_call(&self) -> Option<(&TaskCall, Timestamp, &Step)> {
        let Self::Step(step) = self else { return None };
        let StepContent::Task(call, called) = &step.content else { return None };
        Some((call, *called, step))
    }
}

/// What is known of when the team ended.
#[derive(Clone, Copy)]
struct TeamEnd {
    /// Rows after this are not the team's, since it was over or another had its name by then.
    latest: Option<Timestamp>,
    /// When its folder was removed, if that was only just now.
    removed_at: Option<Timestamp>,
}

impl Follower {
    pub(super) fn new(
        op: Operation<'_>,
        index: &Index,
        mut subject: TimelineSubject,
        options: &TimelineOptions,
    ) -> Self {
        let (mut root, mut steps) = (None, Steps::default());
        let scope = match &mut subject {
            TimelineSubject::Root(lengths) => {
                let lengths = lengths.take().into_iter().flatten();
                steps.past = lengths.map(|(name, length)| (op.root().join(name), length)).collect();
                (root, steps.loader.repeats_task_calls) = (Some(Root::default()), true);
                TranscriptScope::default()
            }
            TimelineSubject::Session(id) => TranscriptScope::of_session(id),
            TimelineSubject::Team(it) => {
                TranscriptScope::of_team(&it.details.name, it.details.config.as_ref(), None)
            }
        };
        let presence = PresenceOptions { active_within: options.active_within, now: None };
        let mut follower =
            Self { subject, scope, presence, index: index.clone(), root, steps, ..Self::default() };
        follower.messages.ledger.is_final = true;
        follower
    }

    /// Takes in one line of the journal.
    pub(super) fn restore(&mut self, line: JournalLine) {
        self.messages.restore(&line);
        self.steps.loader.restore(&line);
        self.reader.recorded_ids.extend(line.source.sessions.iter().cloned());
        self.known_sessions.extend(line.source.sessions);
        let entry = line.entry;
        self.tasks.restore(&entry, self.subject.team().is_some());
        self.roster.restore(&entry);
        self.log.count(&entry);
        match entry.kind {
            EntryKind::Problem { problem } => _ = self.known_problems.insert(problem),
            EntryKind::TeamEnded {} => self.team_ended_at = Some(entry.timestamp),
            _ => {}
        }
    }

    pub(super) fn finish_restoring(&mut self) {
        self.log.add_implied();
        if self.log.last_seq() > 0 {
            self.note_attention(Timestamp::MIN);
        }
        if let Some((team, config)) = self.subject.team().zip(self.roster.config()) {
            self.scope = TranscriptScope::of_team(&team.details.name, Some(&config), None);
        }
    }

    pub(super) fn follows_root(&self) -> bool {
        self.root.is_some()
    }

    /// Whether something that has been read waits to become an entry.
    pub(super) fn is_holding(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Notes that every change of an inbox until then has been looked at.
    pub(super) fn note_attention(&mut self, time: Timestamp) {
        self.holds.attended_at = Some(time);
    }
}
