//! Everything that a team, a session or a root does, once each, in order, across restarts.
//!
//! The `follower` merges the steps of the transcripts with the changes of the team's files, at the
//! `pace` that notifications set. `messages`, `tasks`, `roster` and `background` each know what the
//! entries so far have said, and add to the `log` only what is new. The `journal` brings a new process
//! to the same point.
//!
//! Keeping the order takes a few waits. Anything else is given as soon as it is written.
//!
//! - An agent's message, or a change of its roster entry or presence, waits up to 300 ms for its
//!   transcript. If an overloaded client takes longer, that entry comes early.
//! - A task's file that no known call accounts for waits as long for the transcripts of all clients,
//!   and so does all that came after it. If a client takes longer, its calls come as one change.
//! - Prose to a busy agent that may have taken earlier mail unobserved waits for its turn's end.
//! - The queued end of a background task waits for its start, or for the model to be shown that end
//!   (see "early end" in `releases`).
//! - Late rows and the ends of turns wait as `session::conversation` decides.

mod background;
mod follower;
mod journal;
mod log;
mod messages;
mod pace;
mod permissions;
mod report;
mod roster;
mod subject;
mod tasks;

use std::{fmt, sync::Arc, time::Duration};

use self::{follower::Follower, journal::Journal, pace::PacedFollower};
pub(crate) use self::{
    journal::{read_journal, report_from_journal},
    subject::TimelineSubject,
};
use crate::{
    error::{Error, Result},
    model::{Prices, TimelineEntry, TimelineOptions, TimelineReport},
    session::Index,
    store::Store,
    team::Team,
    watch::poller::Poller,
};

/// What has happened in a team, a session or a whole root so far, and then what happens.
///
/// No entry is repeated, renumbered or taken back. With a journal, that holds across restarts too.
///
/// A lead's entries from before it made its team come before `team_started`. A change of a
/// member can come a moment before another member's tool call that caused it, and an idle notice
/// that was removed unread can follow its sender's next message. A member who came and went within
/// a moment, or while nobody was polling, can have entries but no `member_added`.
///
/// It keeps every message's text in memory, and about a hundred bytes for each other entry.
///
/// Without a journal, a second timeline may number its entries differently. A command that is run
/// during a turn, such as `/context`, follows that turn, and a prompt lacks the context that an
/// editor adds. Where the registry does not show that a session is busy, a `Stop` hook is known
/// only once it has run, so the first turn's end can come too early.
///
/// ```
/// use hive_core::{EntryKind, Hive};
///
/// # let root = tempfile::tempdir()?;
/// let team = Hive::open(&root)?.create_team("review")?;
/// let timeline = team.timeline()?;
/// team.send("team-lead", "hello")?;
/// team.delete()?;
/// for entry in timeline.entries() {
///     if let EntryKind::Message { message, .. } = entry?.kind {
///         println!("{} to {}: {}", message.sender, message.recipient, message.text);
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Timeline {
    store: Store,
    /// The state is `None` once it is closed, which frees the journal and the watches.
    poller: Arc<Poller<Option<PacedFollower>, TimelineEntry>>,
}

impl Team {
    /// What the team has done so far, and then what it does, until it ends.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// for entry in team.timeline()?.poll(std::time::Duration::ZERO)? {
    ///     println!("{} {} {}", entry.seq, entry.timestamp, entry.kind);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended: use
    /// [`Hive::resume_timeline`](crate::Hive::resume_timeline) then.
    pub fn timeline(&self) -> Result<Timeline> {
        self.timeline_with(TimelineOptions::new())
    }

    /// [`timeline`](Self::timeline), with options such as a journal.
    ///
    /// # Errors
    ///
    /// Also `conflict` if the journal has a writer or is another team's, and the errors of
    /// [`Hive::resume_timeline`](crate::Hive::resume_timeline).
    pub fn timeline_with(&self, options: TimelineOptions) -> Result<Timeline> {
        let subject = TimelineSubject::of_team(self.store.begin(), &self.files)?;
        Timeline::start(&self.store, &self.transcripts.index, Some(subject), &options)
    }
}

impl Timeline {
    /// Without a `subject`, it follows what the journal names.
    pub(crate) fn start(
        store: &Store,
        root: &Index,
        subject: Option<TimelineSubject>,
        options: &TimelineOptions,
    ) -> Result<Self> {
        let op = store.begin().read_only();
        op.check_cancelled()?;
        if options.from_now == Some(true) && !matches!(subject, Some(TimelineSubject::Root(_))) {
            let reason = "only the timeline of a whole root can start from now";
            return Err(Error::invalid(reason, "Leave out `from_now`, or follow the root"));
        }
        let follower = match (&options.journal, subject) {
            (Some(path), subject) => Journal::resume(op, root, path, subject, options)?,
            (None, Some(subject)) if options.after.unwrap_or(0) == 0 => {
                Follower::new(op, root, subject.begun(op, root, options)?, options)
            }
            (None, _) => {
                let reason =
                    "only a journal keeps the entries' numbers from one timeline to the next";
                return Err(Error::invalid(reason, "Give `journal` too, or leave out `after`"));
            }
        };
        let paced = PacedFollower::start(op, follower, options)?;
        let queue = Arc::clone(&paced.notifications.queue);
        let poller = Poller::new("timeline", Some(paced), |state| *state = None, queue);
        Ok(Self { store: store.clone(), poller })
    }

    wait_controls!(store);

    /// The entries since the last poll, waiting up to `timeout` for the first. Empty if none came,
    /// and at once if it [has ended](Self::has_ended). A long backlog comes over several polls, about
    /// 2 MB of rows at a time, and none of those is empty.
    ///
    /// # Errors
    ///
    /// `cancelled` once it is closed, and `conflict` in a forked child or if something else has
    /// changed the journal. A failed poll loses nothing. Trouble with one file is a `problem` entry.
    pub fn poll(&self, timeout: Duration) -> Result<Vec<TimelineEntry>> {
        self.poller.poll(&self.store, timeout, |state, op, is_last_look| {
            let paced = self.unless_closed(state)?;
            // The last look is a scan, since a notification that is still on its way would be missed.
            // A whole root's costs too much to end every wait with.
            let must_scan = is_last_look && (timeout.is_zero() || !paced.follows_root());
            paced.take_entries(op.read_only(), must_scan)
        })
    }

    /// Every entry as it comes, until the team ends, it is closed or its token is cancelled. An
    /// error ends it too. However it ends, another call goes on from there.
    pub fn entries(&self) -> impl Iterator<Item = Result<TimelineEntry>> + use<> {
        let timeline = self.clone();
        Arc::clone(&self.poller).items(move || timeline.poll(Duration::MAX))
    }

    /// The sum of all that has happened so far, whether or not it has been polled. Just after a
    /// change of a task, it can wait about 300 ms for the clients' transcripts.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// team.tasks().create("Design")?;
    /// let report = team.timeline()?.report()?;
    /// assert_eq!(report.tasks[0].subject, "Design");
    /// println!("{}", report.to_markdown());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn report(&self) -> Result<TimelineReport> {
        self.report_at(None)
    }

    /// [`report`](Self::report), with what it cost at those prices.
    pub fn report_with(&self, prices: &Prices) -> Result<TimelineReport> {
        self.report_at(Some(prices))
    }

    /// Whether the team has ended, and a poll has given its last entry. That frees the journal.
    pub fn has_ended(&self) -> bool {
        self.poller.has_ended()
    }

    /// Frees the journal, and ends the polls of all its clones. Dropping the last clone does too.
    pub fn close(&self) {
        self.poller.close();
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        self.poller.is_closed()
    }

    fn report_at(&self, prices: Option<&Prices>) -> Result<TimelineReport> {
        let op = self.store.begin().read_only();
        self.poller.with_state(op, |state| self.unless_closed(state)?.report(op, prices))
    }

    fn unless_closed<'a>(
        &self,
        state: &'a mut Option<PacedFollower>,
    ) -> Result<&'a mut PacedFollower> {
        state.as_mut().filter(|_| !self.is_closed()).ok_or_else(|| self.poller.closed_error())
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline").field("root", &self.store.root()).finish_non_exhaustive()
    }
}
