//! Following the files as they change.

mod diff;
mod dirty;
pub(crate) mod hints;
mod list_view;
mod root_view;
mod session_view;
mod team_view;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

pub(crate) use self::root_view::{CONFIG_GRACE, WatchScope};
use self::{
    dirty::Dirty,
    hints::{HintQueue, Hints},
    root_view::{Look, RootView},
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{Event, Problem, Snapshot, WatchOptions},
    session::Index,
    store::{
        Operation, ReturnedItems, Store,
        fork::{ForkSafeMutex, Origin},
    },
    team::{Team, tasks::TaskList},
};

/// How soon a half-written file is read again.
const RETRY: Duration = Duration::from_millis(5);

/// A snapshot, and then every change to it.
///
/// The watcher looks at the files when it is polled, and reports how they differ from its last
/// look. So nothing piles up behind a slow consumer, but what came and went between two looks is
/// not reported: mail that a client drained that quickly is only in the transcripts.
///
/// ```
/// use hive_core::{Event, Hive};
/// use std::time::Duration;
///
/// # let root = tempfile::tempdir()?;
/// let team = Hive::open(&root)?.create_team("review")?;
/// let watcher = team.watch()?;
/// team.send("team-lead", "hello")?;
/// for event in watcher.poll(Duration::from_secs(5))? {
///     if let Event::MessageAdded { inbox, message, .. } = event {
///         println!("{inbox} got {:?}", message.text);
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Watcher {
    store: Store,
    shared: Arc<SharedWatch>,
}

struct SharedWatch {
    state: ForkSafeMutex<WatchState>,
    queue: Arc<HintQueue>,
    returned: ReturnedItems<Event>,
    origin: Origin,
    // These two are outside the state, so that neither has to wait for a look to end.
    closed: AtomicBool,
    polling: AtomicBool,
}

struct WatchState {
    view: RootView,
    again: Dirty,
    poll_interval: Duration,
    /// When everything was last looked at, and how long that took.
    last_scan: (Instant, Duration),
}

impl Team {
    /// Watches this team and its tasks, and any later team in the same folder.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// let watcher = team.watch()?;
    /// team.tasks().create("Design")?;
    /// assert_eq!(watcher.events().next().unwrap().kind(), "task_added");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn watch(&self) -> Result<Watcher> {
        self.watch_with(WatchOptions::new())
    }

    /// [`watch`](Self::watch), with options.
    pub fn watch_with(&self, options: WatchOptions) -> Result<Watcher> {
        Watcher::start(
            &self.store,
            &self.transcripts.index,
            WatchScope::Team(self.files.folder_name()),
            options,
        )
    }
}

impl TaskList {
    /// Watches this list alone, which need not exist yet. Its events name no team.
    pub fn watch(&self) -> Result<Watcher> {
        self.watch_with(WatchOptions::new())
    }

    /// [`watch`](Self::watch), with options.
    pub fn watch_with(&self, options: WatchOptions) -> Result<Watcher> {
        options.refuse_live_sessions("a task list's watcher")?;
        // A list has no members, so no transcript is read.
        let scope = WatchScope::List(self.name().to_owned());
        Watcher::start(&self.store, &Index::default(), scope, options)
    }
}

impl Watcher {
    pub(crate) fn start(
        store: &Store,
        transcripts: &Index,
        scope: WatchScope,
        options: WatchOptions,
    ) -> Result<Self> {
        store.begin().check_cancelled()?;
        // The view outlives the call that started it, and so must not keep that call's token.
        let mut lasting = store.clone();
        lasting.cancel = None;
        let queue = Arc::default();
        let hints = Hints::new(store.root(), &queue, options.polling == Some(true));
        let mut view = RootView::new(lasting, transcripts.clone(), scope, options, hints);
        let Look { again, failure, .. } =
            view.look(store, Dirty { everything: true, ..Dirty::default() }, true);
        store.begin().check_cancelled()?;
        // What it failed to read would later be reported as new.
        failure.map_or(Ok(()), Err)?;
        let polling = view.hints.is_polling().into();
        let poll_interval = hints::poll_interval(options.poll_interval);
        let state = ForkSafeMutex::new(WatchState {
            view,
            again,
            poll_interval,
            last_scan: (Instant::now(), Duration::ZERO),
        });
        Ok(Self {
            store: store.clone(),
            shared: Arc::new(SharedWatch {
                state,
                queue,
                returned: ReturnedItems::default(),
                origin: Origin::here(),
                closed: false.into(),
                polling,
            }),
        })
    }

    wait_controls!(store);

    /// What it has seen: the state at its start, with every event that it has found since applied.
    ///
    /// # Errors
    ///
    /// `conflict` in a forked child.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.with_state(self.store.begin(), |state| state.view.snapshot())?.ok_or_else(|| {
            let reason = "another call is still looking at the files";
            Error::still_busy(reason).at(self.store.root())
        })
    }

    /// The changes since the last poll, waiting up to `timeout` for the first. Empty if none came.
    ///
    /// # Errors
    ///
    /// `cancelled` once it is closed, and `conflict` in a forked child. Trouble with the files comes
    /// as [`Event::Problem`] instead.
    pub fn poll(&self, timeout: Duration) -> Result<Vec<Event>> {
        let op = self.store.begin_for(timeout);
        // Without a wait, a hint that is still on its way would be missed.
        let mut must_scan = timeout.is_zero();
        loop {
            op.check_cancelled()?;
            if self.is_closed() {
                return Err(Error::new(
                    ErrorKind::Cancelled,
                    "the watcher is closed",
                    "Start a new one",
                ));
            }
            let look = |state: &mut WatchState| match self.shared.returned.take()? {
                Some(events) => Ok((events, Duration::ZERO)),
                None => Ok(state.look(&self.store, std::mem::take(&mut must_scan))),
            };
            let found: Option<Result<_>> = self.with_state(op.one_look(), look)?;
            let (events, next_look) = found.transpose()?.unwrap_or_default();
            if !events.is_empty() || op.remaining().is_zero() {
                return Ok(self.shared.returned.hand_out(op, events));
            }
            self.shared.queue.wait(next_look.min(op.remaining()));
        }
    }

    /// Every event as it comes, until the watcher is closed or its token cancelled.
    pub fn events(&self) -> impl Iterator<Item = Event> + use<> {
        let mut open = Some(self.clone());
        std::iter::from_fn(move || {
            let watcher = open.take().filter(|it| !it.is_closed())?;
            match watcher.shared.returned.next(|| watcher.poll(Duration::MAX)) {
                Ok(event) => {
                    open = Some(watcher);
                    event
                }
                Err(error) if error.kind() == ErrorKind::Cancelled => None,
                Err(error) => {
                    Some(Event::Problem { team: None, problem: Problem::new(&error, None) })
                }
            }
        })
    }

    /// Whether it polls: on request, or because the system has no watches left.
    pub fn is_polling(&self) -> bool {
        self.is_closed() || self.shared.polling.load(Ordering::Relaxed)
    }

    /// Frees its watches, and ends the polls of all its clones. Dropping the last clone does too.
    pub fn close(&self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        // If another thread has the state, it closes again when it has finished.
        if let Some(mut state) = self.shared.state.try_lock() {
            state.view.hints.stop();
        }
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        self.shared.closed.load(Ordering::SeqCst)
    }

    /// `None` if another thread kept the state until the deadline.
    fn with_state<T>(
        &self,
        op: Operation<'_>,
        work: impl FnOnce(&mut WatchState) -> T,
    ) -> Result<Option<T>> {
        self.shared.origin.check("watcher").map_err(|error| error.at(op.root()))?;
        let result = op.lock(&self.shared.state)?.map(|mut state| {
            let result = work(&mut state);
            self.shared.polling.store(state.view.hints.is_polling(), Ordering::Relaxed);
            result
        });
        if self.is_closed() {
            self.close();
        }
        Ok(result)
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watcher").field("root", &self.store.root()).finish_non_exhaustive()
    }
}

impl WatchState {
    /// Looks wherever that is due. Gives the events, and the time until the next look is due.
    fn look(&mut self, call: &Store, must_scan: bool) -> (Vec<Event>, Duration) {
        let interval =
            self.view.hints.scan_interval(call.root(), self.last_scan.1, self.poll_interval);
        let mut dirty = std::mem::take(&mut self.again);
        dirty.add(call.root(), self.view.hints.take(call.root()));
        dirty.everything |= must_scan || self.last_scan.0.elapsed() >= interval;
        let (is_scan, started) = (dirty.everything, Instant::now());
        let look =
            if dirty.is_empty() { Default::default() } else { self.view.look(call, dirty, false) };
        if is_scan {
            self.last_scan = (Instant::now(), started.elapsed());
        }
        self.again = look.again;
        let due = if self.again.is_empty() {
            interval.saturating_sub(self.last_scan.0.elapsed())
        } else {
            RETRY
        };
        (look.events, due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Hive;

    #[test]
    fn a_hint_in_another_case_is_followed() {
        let root = tempfile::tempdir().unwrap();
        let hive = Hive::open(&root).unwrap();
        let team = hive.create_team("crew").unwrap();
        let only_hints = || WatchOptions::new().polling(true).poll_interval(Duration::MAX);
        let of_team = team.watch_with(only_hints()).unwrap();
        let of_root = hive.watch_with(only_hints()).unwrap();
        let of_list = team.tasks().watch_with(only_hints()).unwrap();
        team.send("team-lead", "hello").unwrap();
        team.tasks().create("Design").unwrap();

        let kinds_after = |watcher: &Watcher, path| {
            let hint = notify::Event::new(notify::EventKind::Any).add_path(hive.root().join(path));
            watcher.shared.queue.push(Ok(hint));
            let events = watcher.poll(Duration::from_millis(1)).unwrap();
            Vec::from_iter(events.iter().map(Event::kind))
        };
        for watcher in [&of_team, &of_root] {
            let kinds = kinds_after(watcher, "teams/Crew/inboxes/a.json");
            assert!(
                kinds.contains(&"message_added") && !kinds.contains(&"team_added"),
                "{kinds:?}"
            );
        }
        for watcher in [&of_team, &of_root, &of_list] {
            assert_eq!(kinds_after(watcher, "tasks/Crew/1.json"), ["task_added"]);
        }
    }

    /// The link stands in for a disk that ignores case.
    #[cfg(target_os = "linux")]
    #[test]
    fn a_teams_list_under_another_spelling_is_no_second_list() {
        let root = tempfile::tempdir().unwrap();
        let hive = Hive::open(&root).unwrap();
        hive.create_team("crew").unwrap().tasks().create("Design").unwrap();
        hive.task_list("other").unwrap().create("Design").unwrap();
        std::os::unix::fs::symlink("crew", root.path().join("tasks/Crew")).unwrap();
        let snapshot = hive.watch().unwrap().snapshot().unwrap();
        assert_eq!(snapshot.teams["crew"].tasks.len(), 1);
        assert_eq!(Vec::from_iter(snapshot.task_lists.keys()), ["other"]);
    }

    #[test]
    fn no_getter_and_no_close_waits_for_a_look() {
        let root = tempfile::tempdir().unwrap();
        let watcher = Hive::open(&root).unwrap().watch().unwrap();
        let during_a_look = |_: &mut WatchState| {
            let without_waiting = watcher.with_timeout(Duration::ZERO);
            assert_eq!(without_waiting.snapshot().unwrap_err().kind(), ErrorKind::Timeout);
            assert!(!watcher.is_polling());
            watcher.close();
            assert!(watcher.is_closed());
        };
        watcher.with_state(watcher.store.begin(), during_a_look).unwrap().unwrap();
        assert!(
            watcher.shared.state.lock().unwrap().view.hints.is_polling(),
            "its watches are freed"
        );
    }
}
