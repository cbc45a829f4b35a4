//! Waiting for a state of the files.
//!
//! A wait polls. It reads one or two cached files, which costs less than one of the few inotify
//! instances that a user has.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use super::{
    folder::Version,
    operation::Operation,
    queue::{Queues, Waiter},
};
use crate::error::{Error, ErrorKind, Result};

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Long enough for a half-written config to be judged, so that a wait of no length gets its answer.
const SHORTEST_LOOK: Duration = Duration::from_millis(1200);

/// Up to this many waits under one root each look as often as a lone one does.
const FEW_SLEEPERS: usize = 16;

/// Each further one adds this to the time between two looks of a wait, up to a limit, so that all
/// their looks take a fixed share of a core. Those looks find a change that metadata does not show.
const LOOK_PER_SLEEPER: Duration = Duration::from_millis(10);
const RAREST_LOOK: Duration = Duration::from_secs(5);

/// The same, for the time between two polls of everyone's metadata.
const POLL_PER_SLEEPER: Duration = Duration::from_micros(250);
const RAREST_POLL: Duration = Duration::from_millis(500);

/// The threads that are between two looks, by root. The first of them polls the paths of all.
static SLEEPERS: Queues<Sleeper> = Queues::new();

struct Sleeper {
    seen: Vec<(PathBuf, Option<Version>)>,
    has_news: AtomicBool,
}

impl Operation<'_> {
    /// The clock for one look of this wait, which a busy file must not hold far past the deadline.
    pub(crate) fn one_look(self) -> Self {
        self.restarted(self.remaining().max(SHORTEST_LOOK)).polling()
    }

    /// Looks until `look` finds something, or gives `None` at the deadline.
    ///
    /// Each look is at the state itself, not at a change of it, so no wake-up can be lost.
    pub(crate) fn wait_for<T>(
        &self,
        look: impl FnMut(Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.wait_on(&[], look)
    }

    /// [`wait_for`](Self::wait_for), when a change at one of `paths` is the usual sign of news.
    /// Many such waits share one poll of their paths, and so cost little.
    pub(crate) fn wait_on<T>(
        &self,
        paths: &[&Path],
        mut look: impl FnMut(Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.check_cancelled()?;
        let mut pause = SHORTEST_PAUSE;
        loop {
            let started = Instant::now();
            // Taken before the look, so that a change during it counts.
            let seen = paths.iter().map(|&path| (path.to_owned(), self.polled(path))).collect();
            if let Some(found) = look(self.one_look())? {
                return Ok(Some(found));
            }
            if self.remaining().is_zero() {
                return self.check_cancelled().map(|()| None);
            }
            // A large team is looked at less often, so that waiting stays cheap.
            let length = pause.max((started.elapsed() * 20).min(LONGEST_PAUSE * 10));
            if paths.is_empty() {
                self.pause(length)?;
            } else {
                self.sleep(length, Sleeper { seen, has_news: AtomicBool::new(false) })?;
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Sleeps for `length`. Among many sleepers it goes on until its paths change, within a limit.
    fn sleep(&self, length: Duration, sleeper: Sleeper) -> Result<()> {
        let (started, place) = (Instant::now(), SLEEPERS.join(self.root(), sleeper)?);
        let crowd =
            u32::try_from(place.joined_behind.saturating_sub(FEW_SLEEPERS)).unwrap_or(u32::MAX);
        let without_news = (LOOK_PER_SLEEPER * crowd).min(RAREST_LOOK).max(length);
        let poll_interval = (POLL_PER_SLEEPER * crowd).clamp(LONGEST_PAUSE, RAREST_POLL);
        loop {
            let has_news = place.waiter.value.has_news.load(Ordering::Relaxed);
            let length = if has_news { length } else { without_news };
            let mut left = length.saturating_sub(started.elapsed()).min(self.remaining());
            if left.is_zero() {
                return Ok(());
            }
            if let (true, last_poll) = place.status() {
                if last_poll.elapsed() >= poll_interval {
                    self.wake_those_with_news(&place.start_round());
                    continue;
                }
                left = left.min(poll_interval.saturating_sub(last_poll.elapsed()));
            }
            self.park(left)?;
        }
    }

    fn wake_those_with_news(&self, waiters: &[Arc<Waiter<Sleeper>>]) {
        let mut versions = HashMap::new();
        for Waiter { thread, value: sleeper } in waiters.iter().map(Arc::as_ref) {
            let mut seen = sleeper.seen.iter();
            if seen.any(|(path, then)| {
                versions.entry(path.as_os_str()).or_insert_with(|| self.polled(path)) != then
            }) {
                sleeper.has_news.store(true, Ordering::Relaxed);
                thread.unpark();
            }
        }
    }

    /// A path that cannot be inspected counts as absent here. The look reports the error.
    fn polled(&self, path: &Path) -> Option<Version> {
        self.version(path).ok().flatten()
    }
}

pub(crate) fn timed_out(reason: String) -> Error {
    Error::new(ErrorKind::Timeout, reason, "Wait longer, or check that the member is running")
}
