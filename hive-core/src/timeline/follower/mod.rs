//! What one timeline knows.
//!
//! A look has two parts. The `reading` comes first, and keeps what it has read if it fails. The
//! `telling` adds what is new to the log, in the order that it happened, and cannot fail. What
//! would get ahead of a transcript is left to `holding`.

mod holding;
mod reading;
mod telling;

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;

use self::telling::Due;
use super::{
    hidden_mail::Arrivals, log::EntryLog, mail_files::TeamMail, messages::Messages, roster::Roster,
    subject::TimelineSubject, tasks::TaskChanges,
};
use crate::{
    clock,
    error::Result,
    format::journal::JournalLine,
    model::{EntryKind, PresenceOptions, Problem, TimelineOptions},
    store::Operation,
    transcripts::{RootTranscripts, TranscriptScope, TranscriptSteps},
};

pub(super) struct Follower {
    pub(super) log: EntryLog,
    subject: TimelineSubject,
    scope: TranscriptScope,
    presence: PresenceOptions,
    steps: TranscriptSteps,
    mail: TeamMail,
    messages: Messages,
    arrivals: Arrivals,
    tasks: TaskChanges,
    roster: Roster,
    told: Told,
    /// A wait is measured up to then, since a slow look can miss the rows written during it.
    look_started: Timestamp,
    /// What the team's files have said, and a transcript has yet to reach.
    held: Vec<(Timestamp, Due)>,
    /// Something that has been left out for that reason is found again only by a scan.
    awaits_scan: bool,
    /// The members that have been seen to run a client.
    clients: HashSet<String>,
    is_lead_alive: Option<bool>,
    has_ended: bool,
}

/// What the entries have told that no other part keeps.
#[derive(Default)]
struct Told {
    problems: HashSet<Problem>,
    sessions: BTreeSet<String>,
    team_ended_at: Option<Timestamp>,
}

impl Follower {
    pub(super) fn new(
        root: &RootTranscripts,
        subject: TimelineSubject,
        options: &TimelineOptions,
    ) -> Self {
        let scope = match &subject {
            TimelineSubject::Session(id) => TranscriptScope::of_session(id),
            TimelineSubject::Team(it) => {
                TranscriptScope::of_team(&it.details.name, it.details.config.as_ref())
            }
        };
        let (log, mail, messages, arrivals, tasks, roster, told) = Default::default();
        Self {
            presence: PresenceOptions { active_within: options.active_within, now: None },
            steps: TranscriptSteps::new(root),
            look_started: clock::now(),
            held: Vec::new(),
            awaits_scan: false,
            clients: HashSet::new(),
            is_lead_alive: None,
            has_ended: false,
            log,
            subject,
            scope,
            mail,
            messages,
            arrivals,
            tasks,
            roster,
            told,
        }
    }

    /// Takes in one line of the journal.
    pub(super) fn restore(&mut self, line: JournalLine, after: u64) {
        for (label, inbox) in self.messages.restore(&line) {
            self.mail.restore(label, inbox);
        }
        let JournalLine { entry, mut source } = line;
        // An entry's own key is the last of its line.
        if let EntryKind::Spend { usage, .. } = entry.kind
            && let Some(key) = source.keys.pop()
        {
            self.steps.pass_over_spend(key, usage);
        }
        source.keys.into_iter().for_each(|key| self.steps.pass_over(key));
        source.sessions.iter().for_each(|id| self.steps.add_lead_session(id.clone()));
        self.told.sessions.extend(source.sessions);
        self.tasks.restore(&entry);
        self.roster.restore(&entry);
        match &entry.kind {
            EntryKind::Problem { problem } => _ = self.told.problems.insert(problem.clone()),
            EntryKind::TeamEnded {} => self.told.team_ended_at = Some(entry.timestamp),
            _ => {}
        }
        self.log.restore(entry, after);
    }

    pub(super) fn finish_restoring(&mut self) {
        self.log.add_implied();
        self.arrivals.attended_at = (self.log.last_seq() > 0).then_some(Timestamp::MIN);
        self.roster.config().iter().for_each(|config| self.set_scope(Some(config)));
    }

    /// Whether the team, or any of its transcripts, is under this root.
    pub(super) fn has_files_here(&mut self, op: Operation<'_>) -> Result<bool> {
        self.steps.read_all(op, self.scope.clone(), false)?;
        Ok(self.steps.has_files() || self.subject.team().is_some_and(|team| team.files.is_some()))
    }

    /// Has it add no further entry.
    pub(super) fn stop(&mut self) {
        self.has_ended = true;
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Whether a later look can give an entry although no file has changed.
    pub(super) fn is_waiting(&self) -> bool {
        self.steps.is_waiting() || self.arrivals.is_waiting() || !self.held.is_empty()
    }

    /// Whether a later scan can.
    pub(super) fn awaits_scan(&self) -> bool {
        self.awaits_scan
    }

    /// Notes that every change of an inbox until now has been looked at.
    pub(super) fn note_attention(&mut self) {
        self.arrivals.attended_at = Some(clock::now());
    }
}
