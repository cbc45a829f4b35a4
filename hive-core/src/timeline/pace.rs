//! When to look, and at what. A notification of one file has only that file read.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::follower::Follower;
use crate::{
    clock,
    error::Result,
    model::TimelineOptions,
    store::Operation,
    watch::hints::{self, ChangedPaths, HintQueue, Hints},
};

/// How soon a change is followed by a scan, which finds presence and new files, and how often what is
/// held is looked at.
const SOON: Duration = Duration::from_millis(50);

/// Such scans take at most one part in this many of a core.
const SOON_PER_COST: u32 = 20;

pub(super) struct Pace {
    hints: Hints,
    /// The folders below the root whose changes matter, whether or not they exist.
    folders: HashSet<PathBuf>,
    poll_interval: Duration,
    last_look: Timestamp,
    last_scan: Timestamp,
    /// How long the last two scans took.
    costs: [Duration; 2],
    has_changed_since_scan: bool,
}

impl Pace {
    pub(super) fn new(
        op: Operation<'_>,
        queue: &Arc<HintQueue>,
        options: &TimelineOptions,
    ) -> Self {
        let (folders, last_look, last_scan, costs, has_changed_since_scan) = Default::default();
        let hints = Hints::new(op.root(), queue, options.polling == Some(true));
        let poll_interval = hints::poll_interval(options.poll_interval);
        Self { hints, folders, poll_interval, last_look, last_scan, costs, has_changed_since_scan }
    }

    /// Looks wherever that is due, and gives the time until the next look is.
    pub(super) fn look(
        &mut self,
        op: Operation<'_>,
        follower: &mut Follower,
        must_scan: bool,
        now: Timestamp,
    ) -> Result<Duration> {
        if follower.has_ended {
            self.hints.stop();
        } else if follower.has_backlog {
            // What is new can wait, since it comes after the backlog.
            follower.add_entries(op, false, now)?;
            self.has_changed_since_scan = true;
        } else {
            self.look_at_files(op, follower, must_scan, now)?;
        }
        follower.log.commit(op)?;
        let until_look = self.until_look(follower, now).unwrap_or(Duration::MAX);
        Ok(if follower.has_backlog {
            Duration::ZERO
        } else {
            until_look.min(self.until_scan(op, now))
        })
    }

    fn look_at_files(
        &mut self,
        op: Operation<'_>,
        follower: &mut Follower,
        must_scan: bool,
        now: Timestamp,
    ) -> Result<()> {
        let ChangedPaths { everything, paths } = self.hints.take(op.root());
        let paths =
            BTreeSet::from_iter(paths.into_iter().filter_map(|it| as_followed(it, &self.folders)));
        let has_changed = everything || !paths.is_empty();
        let is_scan_due = must_scan || everything || self.until_scan(op, now).is_zero();
        // If this look fails, its hints are gone, and a scan makes up for them.
        self.has_changed_since_scan |= has_changed;
        if is_scan_due || has_changed || self.until_look(follower, now) == Some(Duration::ZERO) {
            // Without hints, only a scan shows that nothing was written during a wait.
            if is_scan_due
                || !self.hints.is_watching(op.root())
                || !follower.look_at(op, &paths, now)?
            {
                self.scan(op, follower, now)?;
                self.has_changed_since_scan |= has_changed;
            } else {
                // A turn that a silence has ended changes its member's presence.
                self.has_changed_since_scan |= follower.log.has_new_entries();
            }
            self.last_look = now;
        }
        self.has_changed_since_scan |= follower.awaits_scan;
        follower.note_attention(now);
        Ok(())
    }

    /// The time until a look can give an entry although no file has changed.
    fn until_look(&self, follower: &Follower, now: Timestamp) -> Option<Duration> {
        let held =
            follower.is_holding().then(|| SOON.saturating_sub(clock::apart(self.last_look, now)));
        held.into_iter().chain(follower.next_due.map(|due| clock::between(now, due))).min()
    }

    fn until_scan(&self, op: Operation<'_>, now: Timestamp) -> Duration {
        // One slow scan has caught up with many rows, and says nothing about the next.
        let cost = self.costs[0].min(self.costs[1]);
        let mut interval = self.hints.scan_interval(op.root(), cost, self.poll_interval);
        if self.has_changed_since_scan {
            interval = interval.min(SOON.max(cost * SOON_PER_COST));
        }
        interval.saturating_sub(clock::apart(self.last_scan, now))
    }

    fn scan(&mut self, op: Operation<'_>, follower: &mut Follower, now: Timestamp) -> Result<()> {
        let started = Instant::now();
        if self.folders.is_empty() {
            self.folders = follower.folders(op);
        }
        // A folder must be watched before it is read, so that nothing slips between.
        self.watch(op);
        follower.scan(op, now)?;
        let known = std::mem::replace(&mut self.folders, follower.folders(op));
        self.has_changed_since_scan = known != self.folders;
        if self.has_changed_since_scan {
            self.watch(op);
        }
        (self.last_scan, self.costs) = (now, [self.costs[1], started.elapsed()]);
        Ok(())
    }

    fn watch(&mut self, op: Operation<'_>) {
        for folder in [op.root()].into_iter().chain(self.folders.iter().map(PathBuf::as_path)) {
            self.hints.watch(op, folder);
        }
    }
}

/// The path as those folders spell it, if it is one of them or lies in one. A disk that ignores
/// case hints at a team's folders by their stored names, which can differ.
fn as_followed(path: PathBuf, folders: &HashSet<PathBuf>) -> Option<PathBuf> {
    let parent = path.parent()?;
    if folders.contains(&path) || folders.contains(parent) {
        return Some(path);
    }
    let followed = |hinted: &Path| {
        folders.iter().find(|folder| folder.as_os_str().eq_ignore_ascii_case(hinted))
    };
    followed(&path).cloned().or_else(|| Some(followed(parent)?.join(path.file_name()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_in_another_case_is_respelled() {
        let folders = HashSet::from(["teams/crew", "teams/Crew/inboxes"].map(PathBuf::from));
        let followed = |path: &str| as_followed(path.into(), &folders);
        assert_eq!(followed("teams/crew/inboxes/a.json"), Some("teams/Crew/inboxes/a.json".into()));
        assert_eq!(followed("teams/Crew/config.json"), Some("teams/crew/config.json".into()));
        assert_eq!(followed("teams/CREW"), Some("teams/crew".into()));
        assert_eq!(followed("teams/other/config.json"), None);
    }
}
