//! A team's timeline.

use super::Team;
use crate::{
    error::Result,
    model::TimelineOptions,
    timeline::{Timeline, TimelineSubject},
};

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
        Timeline::start(&self.store, &self.transcripts.root, Some(subject), &options)
    }
}
