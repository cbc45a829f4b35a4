//! When to look, and at what. A notification of one file has only that file read.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::follower::Follower;
use crate::{
    clock,
    error::Result,
    model::{Prices, TimelineEntry, TimelineOptions, TimelineReport},
    store::Operation,
    watch::{
        notifications::{ChangedPaths, Notifications},
        poller::Polled,
        schedule::{SOON, ScanSchedule},
    },
};

pub(super) struct PacedFollower {
    follower: Follower,
    pub(super) notifications: Notifications,
    /// A change calls for an early scan, since only a scan finds presence and new files.
    schedule: ScanSchedule,
    /// The folders below the root whose changes matter, whether or not they exist.
    folders: HashSet<PathBuf>,
    last_look: Timestamp,
    last_scan_cost: Duration,
}

impl PacedFollower {
    /// Makes the first scan.
    pub(super) fn start(
        op: Operation<'_>,
        follower: Follower,
        options: &TimelineOptions,
    ) -> Result<Self> {
        let mut paced = Self {
            follower,
            notifications: Notifications::new(op.root(), options.polling),
            schedule: ScanSchedule::new(options.poll_interval, Timestamp::UNIX_EPOCH),
            folders: HashSet::new(),
            last_look: Timestamp::UNIX_EPOCH,
            last_scan_cost: Duration::ZERO,
        };
        paced.look(op, true, clock::now())?;
        Ok(paced)
    }

    pub(super) fn follows_root(&self) -> bool {
        self.follower.follows_root()
    }

    /// Looks wherever that is due, and gives the new entries, or the next batch of a backlog.
    pub(super) fn take_entries(
        &mut self,
        op: Operation<'_>,
        must_scan: bool,
    ) -> Result<Polled<TimelineEntry>> {
        let mut next_look = Duration::ZERO;
        // A batch gives no entries if the journal has had all of them, and then the next one is taken.
        while !(self.follower.has_backlog && self.follower.log.has_entries()) {
            if let Some(wait) = self.look(op, must_scan, clock::now())? {
                next_look = wait;
                break;
            }
            op.check_cancelled()?;
        }
        let log = &mut self.follower.log;
        log.commit(op)?;
        let items = log.take_entries()?;
        if self.follower.has_ended && !log.has_entries() {
            log.journal = None;
            return Ok(Polled { items, next_look: None });
        }
        Ok(Polled { items, next_look: Some(next_look) })
    }

    /// Reads all that has been written, and sums it.
    pub(super) fn report(
        &mut self,
        op: Operation<'_>,
        prices: Option<&Prices>,
    ) -> Result<TimelineReport> {
        self.catch_up(op)?;
        if let Some(wait) = self.follower.task_wait(clock::now()) {
            op.pause(wait)?;
            self.catch_up(op)?;
        }
        Ok(self.follower.log.totals.report(prices))
    }

    fn catch_up(&mut self, op: Operation<'_>) -> Result<()> {
        loop {
            op.check_cancelled()?;
            if self.look(op, true, clock::now())?.is_some() {
                return Ok(());
            }
        }
    }

    /// Looks wherever that is due, and gives the time until the next look is. `None` if it has
    /// found or worked on a backlog, and so is not up to date with the files.
    fn look(
        &mut self,
        op: Operation<'_>,
        must_scan: bool,
        now: Timestamp,
    ) -> Result<Option<Duration>> {
        let had_backlog = self.follower.has_backlog;
        if self.follower.has_ended {
            self.notifications.stop();
        } else if had_backlog {
            // What is new can wait, since it comes after the backlog.
            self.follower.add_entries(op, false, now)?;
            self.schedule.wants_early_scan = true;
        } else {
            self.look_at_files(op, must_scan, now)?;
        }
        self.follower.log.commit(op)?;
        let is_up_to_date = !had_backlog && !self.follower.has_backlog;
        Ok(is_up_to_date.then(|| self.until_look(now).min(self.until_scan(op, now))))
    }

    fn look_at_files(&mut self, op: Operation<'_>, must_scan: bool, now: Timestamp) -> Result<()> {
        let ChangedPaths { everything, paths } = self.notifications.take(op.root());
        let paths =
            BTreeSet::from_iter(paths.into_iter().filter_map(|it| as_followed(it, &self.folders)));
        let has_changed = everything || !paths.is_empty();
        let is_scan_due = must_scan || everything || self.until_scan(op, now).is_zero();
        // If this look fails, its changed paths are lost, and a scan makes up for them.
        self.schedule.wants_early_scan |= has_changed;
        if is_scan_due || has_changed || self.until_look(now).is_zero() {
            // Without notifications, only a scan shows that nothing was written during a wait.
            let needs_scan = is_scan_due || !self.notifications.is_watching(op.root());
            if needs_scan || !self.follower.look_at(op, &paths, now)? {
                self.scan(op, now)?;
                self.schedule.wants_early_scan |= has_changed;
            } else {
                // A turn that a silence has ended changes its member's presence.
                self.schedule.wants_early_scan |= self.follower.log.has_new_entries();
            }
            self.last_look = now;
        }
        self.schedule.wants_early_scan |= self.follower.awaits_scan;
        self.follower.note_attention(now);
        Ok(())
    }

    /// The time until a look can give an entry although no file has changed.
    fn until_look(&self, now: Timestamp) -> Duration {
        let mut wait = self.follower.next_due.map_or(Duration::MAX, |due| clock::between(now, due));
        if self.follower.is_holding() {
            wait = wait.min(SOON.saturating_sub(clock::apart(self.last_look, now)));
        }
        wait
    }

    fn until_scan(&self, op: Operation<'_>, now: Timestamp) -> Duration {
        self.schedule.until_scan(self.notifications.is_watching(op.root()), now)
    }

    fn scan(&mut self, op: Operation<'_>, now: Timestamp) -> Result<()> {
        let started = Instant::now();
        if self.folders.is_empty() {
            self.folders = self.follower.folders(op);
        }
        // A folder must be watched before it is read, so that nothing slips between.
        self.watch(op);
        self.follower.scan(op, now)?;
        let known = std::mem::replace(&mut self.folders, self.follower.folders(op));
        let has_new_folders = known != self.folders;
        if has_new_folders {
            self.watch(op);
        }
        self.schedule.wants_early_scan = has_new_folders;
        // One slow scan has caught up with many rows, and says nothing about the next.
        let cost = started.elapsed();
        self.schedule.note_scan(now, cost.min(self.last_scan_cost));
        self.last_scan_cost = cost;
        Ok(())
    }

    fn watch(&mut self, op: Operation<'_>) {
        self.notifications.watch(op, op.root());
        for folder in &self.folders {
            self.notifications.watch(op, folder);
        }
    }
}

/// The path as those folders spell it, if it is one of them or lies in one. On a disk that
/// ignores case, a notification names a folder as it is stored, which can differ.
fn as_followed(path: PathBuf, folders: &HashSet<PathBuf>) -> Option<PathBuf> {
    let parent = path.parent()?;
    if folders.contains(&path) || folders.contains(parent) {
        return Some(path);
    }
    let followed =
        |path: &Path| folders.iter().find(|it| it.as_os_str().eq_ignore_ascii_case(path));
    followed(&path).cloned().or_else(|| Some(followed(parent)?.join(path.file_name()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_path_in_another_case_is_respelled() {
        let folders = HashSet::from(["teams/crew", "teams/Crew/inboxes"].map(PathBuf::from));
        let followed = |path: &str| as_followed(path.into(), &folders);
        assert_eq!(followed("teams/crew/inboxes/a.json"), Some("teams/Crew/inboxes/a.json".into()));
        assert_eq!(followed("teams/Crew/config.json"), Some("teams/crew/config.json".into()));
        assert_eq!(followed("teams/CREW"), Some("teams/crew".into()));
        assert_eq!(followed("teams/other/config.json"), None);
    }
}
