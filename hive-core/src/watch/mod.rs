//! Following the files as they change.
//!
//! `notifications` and the `schedule` say where and when to `look`, and the views turn what differs
//! from their last look into events. The timeline shares the first two, and the `poller`.
//!
//! Notifications get lost in fresh folders, on overflow, and when a folder is made again. A
//! comparison of states cannot be misled by that, and needs no queue.

mod dirty;
mod list_view;
mod look;
pub(crate) mod notifications;
pub(crate) mod poller;
mod root_view;
pub(crate) mod schedule;
mod session_view;
mod team_view;

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

pub(crate) use self::root_view::{CONFIG_GRACE, WatchScope};
use self::{
    dirty::Dirty,
    look::Look,
    poller::{Polled, Poller},
    root_view::RootView,
    schedule::ScanSchedule,
};
use crate::{
    clock,
    error::Result,
    model::{Event, Problem, Snapshot, WatchOptions},
    session::Index,
    store::Store,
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
    poller: Arc<Poller<WatchState, Event>>,
}

struct WatchState {
    view: RootView,
    schedule: ScanSchedule,
    /// The places that the last look found half-written.
    again: Dirty,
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
        let scope = WatchScope::Team(self.files.folder_name());
        Watcher::start(&self.store, &self.transcripts.index, scope, options)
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
        let mut view = RootView::new(store, transcripts, scope, options);
        let mut look = Look::new(store, true);
        view.look(&mut look, Dirty { everything: true, ..Dirty::default() });
        store.begin().check_cancelled()?;
        // What it failed to read would later be reported as new.
        look.failure.map_or(Ok(()), Err)?;
        let queue = Arc::clone(&view.notifications.queue);
        let schedule = ScanSchedule::new(options.poll_interval, clock::now());
        let state = WatchState { view, schedule, again: look.again };
        let poller = Poller::new("watcher", state, |state| state.view.notifications.stop(), queue);
        Ok(Self { store: store.clone(), poller })
    }

    wait_controls!(store);

    /// What it has seen: the state at its start, with every event that it has found since applied.
    ///
    /// # Errors
    ///
    /// `conflict` in a forked child.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.poller.with_state(self.store.begin(), |state| Ok(state.view.snapshot()))
    }

    /// The changes since the last poll, waiting up to `timeout` for the first. Empty if none came.
    ///
    /// # Errors
    ///
    /// `cancelled` once it is closed, and `conflict` in a forked child. Trouble with the files comes
    /// as [`Event::Problem`] instead.
    pub fn poll(&self, timeout: Duration) -> Result<Vec<Event>> {
        // Without a wait, a notification that is still on its way would be missed.
        let must_scan = timeout.is_zero();
        self.poller.poll(&self.store, timeout, |state, _, _| Ok(state.look(&self.store, must_scan)))
    }

    /// Every event as it comes, until the watcher is closed or its token cancelled.
    pub fn events(&self) -> impl Iterator<Item = Event> + use<> {
        let watcher = self.clone();
        let as_event = |error| Event::Problem { team: None, problem: Problem::new(&error, None) };
        let events = Arc::clone(&self.poller).items(move || watcher.poll(Duration::MAX));
        events.map(move |event| event.unwrap_or_else(as_event))
    }

    /// Whether it polls: on request, or because the system has no watches left.
    pub fn is_polling(&self) -> bool {
        self.is_closed() || self.poller.queue.is_polling()
    }

    /// Frees its watches, and ends the polls of all its clones. Dropping the last clone does too.
    pub fn close(&self) {
        self.poller.close();
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        self.poller.is_closed()
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watcher").field("root", &self.store.root()).finish_non_exhaustive()
    }
}

impl WatchState {
    /// Looks wherever that is due.
    fn look(&mut self, store: &Store, must_scan: bool) -> Polled<Event> {
        let mut dirty = std::mem::take(&mut self.again);
        dirty.everything |= must_scan || self.until_scan(store).is_zero();
        dirty.add(store.root(), self.view.notifications.take(store.root()));
        let (is_scan, started) = (dirty.everything, Instant::now());
        let mut look = Look::new(store, false);
        if !dirty.is_empty() {
            self.view.look(&mut look, dirty);
        }
        if is_scan {
            self.schedule.note_scan(clock::now(), started.elapsed());
        }
        self.again = look.again;
        let next_look = if self.again.is_empty() { self.until_scan(store) } else { RETRY };
        Polled { items: look.events, next_look: Some(next_look) }
    }

    fn until_scan(&self, store: &Store) -> Duration {
        self.schedule.until_scan(self.view.notifications.is_watching(store.root()), clock::now())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ErrorKind, Hive};

    #[test]
    fn a_notification_in_another_case_is_followed() {
        let root = tempfile::tempdir().unwrap();
        let hive = Hive::open(&root).unwrap();
        let team = hive.create_team("crew").unwrap();
        let never_scanning = || WatchOptions::new().polling(true).poll_interval(Duration::MAX);
        let of_team = team.watch_with(never_scanning()).unwrap();
        let of_root = hive.watch_with(never_scanning()).unwrap();
        let of_list = team.tasks().watch_with(never_scanning()).unwrap();
        team.send("team-lead", "hello").unwrap();
        team.tasks().create("Design").unwrap();

        let kinds_after = |watcher: &Watcher, path| {
            let changed =
                notify::Event::new(notify::EventKind::Any).add_path(hive.root().join(path));
            watcher.poller.queue.push(Ok(changed));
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
            Ok(())
        };
        watcher.poller.with_state(watcher.store.begin(), during_a_look).unwrap();
        assert!(watcher.poller.queue.is_polling(), "its watches are freed");
    }
}
