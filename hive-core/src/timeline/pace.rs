//! When to look, and at what. A notification of one file has only that file read.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use super::follower::Follower;
use crate::{
    error::Result,
    model::TimelineOptions,
    store::Operation,
    watch::{
        hints,
        hints::{HintQueue, Hinted, Hints},
    },
};

/// Past this many, the paths are forgotten and everything is looked at.
const MOST_PATHS: usize = 4096;

/// How soon a change is followed by a look at everything, which finds presence and new files, and
/// how often what waits for time to pass is looked at.
const SOON: Duration = Duration::from_millis(50);

/// Such looks take at most one part in this many of a core.
const SOON_PER_COST: u32 = 20;

#[derive(Default)]
pub(super) struct ChangedPaths {
    everything: bool,
    paths: BTreeSet<PathBuf>,
    replaced: BTreeSet<PathBuf>,
}

impl Hinted for ChangedPaths {
    fn mark(&mut self, root: &Path, path: &Path) {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("lock" | "tmp") => return,
            Some("json" | "jsonl") => {}
            _ => drop(self.replaced.insert(path.to_owned())),
        }
        self.paths.insert(path.to_owned());
        if self.paths.len() > MOST_PATHS {
            self.overflow(root);
        }
    }

    fn overflow(&mut self, root: &Path) {
        *self = Self { everything: true, replaced: [root.to_owned()].into(), ..Self::default() };
    }

    fn is_empty(&self) -> bool {
        !self.everything && self.paths.is_empty()
    }

    fn take_replaced(&mut self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut self.replaced)
    }
}

pub(super) struct Pace {
    hints: Hints<ChangedPaths>,
    /// The folders below the root whose changes matter, whether or not they exist.
    folders: HashSet<PathBuf>,
    poll_interval: Duration,
    last_look: Instant,
    /// When everything was last looked at, and how long the last two such looks took.
    last_scan: Instant,
    costs: [Duration; 2],
    has_changed_since_scan: bool,
}

impl Pace {
    pub(super) fn new(
        op: Operation<'_>,
        queue: &Arc<HintQueue<ChangedPaths>>,
        options: &TimelineOptions,
    ) -> Self {
        Self {
            hints: Hints::new(op.root(), queue, options.polling == Some(true)),
            folders: HashSet::new(),
            poll_interval: hints::poll_interval(options.poll_interval),
            last_look: Instant::now(),
            last_scan: Instant::now(),
            costs: Default::default(),
            has_changed_since_scan: false,
        }
    }

    /// Looks wherever that is due, and gives the time until the next look is.
    pub(super) fn look(
        &mut self,
        op: Operation<'_>,
        follower: &mut Follower,
        must_scan: bool,
    ) -> Result<Duration> {
        let ChangedPaths { everything, paths, .. } = self.hints.take();
        let paths: BTreeSet<PathBuf> =
            paths.into_iter().filter_map(|path| as_followed(path, &self.folders)).collect();
        if follower.has_ended() {
            self.hints.stop();
            return follower.log.commit(op).map(|()| Duration::MAX);
        }
        let has_changed = everything || !paths.is_empty();
        let is_due = must_scan || everything || self.until_scan(op).is_zero();
        // If this look fails, its hints are gone, and a scan makes up for them.
        self.has_changed_since_scan |= has_changed;
        let may_end_wait = follower.is_waiting() && self.hints.is_watching(op.root());
        if is_due || has_changed || (may_end_wait && self.last_look.elapsed() >= SOON) {
            if is_due || !follower.look_at(op, &paths)? {
                self.scan(op, follower)?;
                self.has_changed_since_scan |= has_changed;
            }
            self.last_look = Instant::now();
        }
        // Without hints, only a scan shows that nothing was written during a wait.
        let waits_without_hints = follower.is_waiting() && !self.hints.is_watching(op.root());
        self.has_changed_since_scan |= follower.awaits_scan() || waits_without_hints;
        follower.note_attention();
        follower.log.commit(op)?;
        Ok(self.until_scan(op).min(if follower.is_waiting() { SOON } else { Duration::MAX }))
    }

    fn until_scan(&self, op: Operation<'_>) -> Duration {
        // One slow look has caught up with many rows, and says nothing about the next.
        let cost = self.costs[0].min(self.costs[1]);
        let regular = self.hints.scan_interval(op.root(), cost, self.poll_interval);
        let soon = Some(SOON.max(cost * SOON_PER_COST)).filter(|_| self.has_changed_since_scan);
        soon.map_or(regular, |soon| soon.min(regular)).saturating_sub(self.last_scan.elapsed())
    }

    fn scan(&mut self, op: Operation<'_>, follower: &mut Follower) -> Result<()> {
        let started = Instant::now();
        // A folder must be watched before it is read, so that nothing slips between.
        self.watch(op, follower);
        follower.scan(op)?;
        let known = std::mem::replace(&mut self.folders, follower.folders(op));
        self.has_changed_since_scan = known != self.folders;
        if self.has_changed_since_scan {
            self.watch(op, follower);
        }
        (self.last_scan, self.costs) = (Instant::now(), [self.costs[1], started.elapsed()]);
        Ok(())
    }

    fn watch(&mut self, op: Operation<'_>, follower: &Follower) {
        if self.folders.is_empty() {
            self.folders = follower.folders(op);
        }
        self.hints.watch(op, op.root());
        self.folders.iter().for_each(|folder| self.hints.watch(op, folder));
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
