//! Everything that one watcher has seen, and which teams and lists that covers.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    diff::Observed, dirty::Dirty, hints::Hints, list_view::ListView, session_view::SessionView,
    team_view::TeamView,
};
use crate::{
    error::{Error, ErrorKind},
    layout::{CONFIG, SESSIONS, TASKS, TEAMS},
    model::{Event, PresenceOptions, Problem, Snapshot, WatchOptions},
    session::Index,
    store::{Operation, Store},
    team::{files::TeamFiles, tasks::TaskList},
};

/// A folder without a config may be a team half made or half removed, so it has to last this long.
pub(crate) const CONFIG_GRACE: Duration = Duration::from_millis(200);

/// Which folders of `teams` and of `tasks` to follow.
pub(crate) enum WatchScope {
    Root,
    Team(String),
    List(String),
}

pub(super) struct RootView {
    store: Store,
    transcripts: Index,
    scope: WatchScope,
    presence: PresenceOptions,
    pub(super) hints: Hints,
    /// Both by the name of their folder.
    teams: BTreeMap<String, TeamView>,
    lists: BTreeMap<String, ListView>,
    /// `None` unless the caller asked for them.
    sessions: Option<SessionView>,
    /// When each folder that has no config, and is not a team yet, was first seen.
    unconfigured: HashMap<String, Instant>,
    /// Of folders that could not be listed or opened.
    problems: BTreeMap<String, Vec<Problem>>,
}

/// The events of one look, and the places that need another soon.
#[derive(Default)]
pub(super) struct Look {
    pub(super) events: Vec<Event>,
    pub(super) again: Dirty,
    pub(super) failure: Option<Error>,
}

impl Look {
    /// Takes what was found in one place, and says whether that needs another look.
    fn take(&mut self, mut found: Observed) -> bool {
        self.events.append(&mut found.events);
        self.failure = self.failure.take().or(found.failure);
        found.unsettled
    }
}

impl RootView {
    pub(super) fn new(
        store: Store,
        transcripts: Index,
        scope: WatchScope,
        options: WatchOptions,
        hints: Hints,
    ) -> Self {
        let presence = options
            .active_within
            .map_or(PresenceOptions::new(), |within| PresenceOptions::new().active_within(within));
        let sessions = options.live_sessions.then(SessionView::default);
        let (teams, lists, unconfigured, problems) = Default::default();
        Self {
            store,
            transcripts,
            scope,
            presence,
            hints,
            teams,
            lists,
            sessions,
            unconfigured,
            problems,
        }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        let mut lists: BTreeMap<_, _> =
            self.lists.iter().map(|(name, view)| (name.clone(), view.tasks.clone())).collect();
        for view in self.teams.values() {
            let mut team = view.snapshot();
            team.tasks = lists.remove(view.files.task_list_name()).unwrap_or_default();
            snapshot.teams.insert(view.files.name.clone(), team);
        }
        snapshot.task_lists = lists;
        snapshot.live_sessions.extend(self.sessions.iter().flat_map(|view| view.sessions.clone()));
        let problems = self
            .teams
            .values()
            .map(|view| &view.problems)
            .chain(self.lists.values().map(|view| &view.problems))
            .chain(self.sessions.iter().map(|view| &view.problems));
        snapshot.problems = problems.chain(self.problems.values()).flatten().cloned().collect();
        snapshot
    }

    /// Looks at those places. The first look waits for half-written files, and later ones do not.
    pub(super) fn look(&mut self, call: &Store, mut dirty: Dirty, is_first: bool) -> Look {
        let op = call.begin().read_only();
        let op = if is_first { op } else { op.without_waiting().polling() };
        let mut look = Look::default();
        self.add_own_spellings(&mut dirty);
        dirty.teams.retain(|folder| !self.is_respelled_team(op, folder));
        if dirty.everything {
            self.list_everything(op, &mut dirty, &mut look);
        }
        // A team's last tasks are reported as its own, and before its end.
        let mut ended = Vec::new();
        for folder in self.team_folders(&dirty.teams) {
            let was_known = self.teams.contains_key(&folder);
            if was_known && self.has_ended(op, &folder) {
                if matches!(TeamFiles::at(op, &folder), Ok(Some(next)) if next.had_config) {
                    // What its list holds now is the next team's.
                    let (list, team) =
                        (self.list_of(&folder), self.teams[&folder].files.name.clone());
                    dirty.lists.retain(|name| Some(name) != list.as_ref());
                    look.events.extend(self.drop_list(list, Some(team)));
                } else {
                    dirty.lists.extend(self.list_of(&folder));
                }
                ended.push(folder);
            } else if self.look_at_team(op, &folder, is_first, &mut look) && !was_known {
                look.events.extend(self.drop_list(self.list_of(&folder), None));
                dirty.lists.extend(self.list_of(&folder));
            }
        }
        for name in dirty.lists {
            self.look_at_list(op, &name, &mut look);
        }
        for folder in ended {
            if let Some(view) = self.teams.remove(&folder) {
                self.hints.forget(&view.files.mail_folder);
                look.events.push(Event::TeamRemoved { team: view.files.name.clone() });
            }
            // A new team may have the folder already.
            look.again.teams.insert(folder);
        }
        // A team's start or end changes its lead's session, and leaves the registry as it is.
        let is_of_team =
            |it: &Event| matches!(it, Event::TeamAdded { .. } | Event::TeamRemoved { .. });
        if dirty.everything || dirty.sessions || look.events.iter().any(is_of_team) {
            self.look_at_sessions(op, &mut look);
        }
        look
    }

    /// A disk that ignores case hints at a folder by its stored name, which need not be the one
    /// that is followed. On any other disk, this costs a needless look.
    fn add_own_spellings(&self, dirty: &mut Dirty) {
        let (mut teams, mut lists) = (Vec::new(), Vec::new());
        match &self.scope {
            WatchScope::Team(folder) => teams.push(folder.as_str()),
            WatchScope::List(name) => lists.push(name.as_str()),
            WatchScope::Root => {}
        }
        for (folder, view) in &self.teams {
            teams.push(folder);
            lists.push(view.files.task_list_name());
        }
        for (hinted, mut own) in [(&mut dirty.teams, teams), (&mut dirty.lists, lists)] {
            own.retain(|own| hinted.iter().any(|hint| hint.eq_ignore_ascii_case(own)));
            hinted.extend(own.into_iter().map(str::to_owned));
        }
    }

    /// Whether it is a followed team's folder under another spelling, on a disk that ignores case.
    fn is_respelled_team(&self, op: Operation<'_>, folder: &str) -> bool {
        let path = |folder| op.root().join(TEAMS).join(folder);
        !self.teams.contains_key(folder)
            && self.teams.keys().any(|own| {
                own.eq_ignore_ascii_case(folder)
                    && is_same_folder(op, &path(own.as_str()), &path(folder))
            })
    }

    /// The same for a followed team's task list.
    fn is_respelled_list(&self, op: Operation<'_>, list: &TaskList) -> bool {
        self.teams.values().map(|view| &view.files).any(|files| {
            files.task_list_name().eq_ignore_ascii_case(list.name())
                && is_same_folder(op, list.path(), &files.tasks)
        })
    }

    fn look_at_sessions(&mut self, op: Operation<'_>, look: &mut Look) {
        let Some(view) = &mut self.sessions else { return };
        let mut found = Observed::default();
        self.hints.watch(op, &op.root().join(SESSIONS));
        let is_followed = |team: &String| self.teams.values().any(|it| it.files.name == *team);
        let is_root = matches!(self.scope, WatchScope::Root);
        view.look(op, |it| is_root || it.team.as_ref().is_some_and(is_followed), &mut found);
        look.again.sessions |= look.take(found);
    }

    fn list_everything(&mut self, op: Operation<'_>, dirty: &mut Dirty, look: &mut Look) {
        let mut found = Observed::default();
        self.hints.watch(op, op.root());
        for (top, places) in [(TEAMS, &mut dirty.teams), (TASKS, &mut dirty.lists)] {
            self.hints.watch(op, &op.root().join(top));
            if let WatchScope::Root = self.scope {
                places.extend(found.read(op.folders_in(&op.root().join(top))).unwrap_or_default());
            }
        }
        match &self.scope {
            WatchScope::Team(folder) => drop(dirty.teams.insert(folder.clone())),
            WatchScope::List(name) => drop(dirty.lists.insert(name.clone())),
            WatchScope::Root => {}
        }
        dirty.teams.extend(
            self.teams.keys().chain(self.problems.keys().filter(|key| !key.is_empty())).cloned(),
        );
        dirty.lists.extend(
            self.lists
                .keys()
                .cloned()
                .chain(self.teams.keys().filter_map(|folder| self.list_of(folder))),
        );
        self.report_folder("", &mut found);
        look.again.everything |= look.take(found);
    }

    /// The watched teams that those folders belong to. Teams with a config come first, so that a
    /// split team's second folder is not taken for another team.
    fn team_folders(&self, dirty: &BTreeSet<String>) -> Vec<String> {
        let owner = |folder: &String| self.owner_of_second_folder(folder).unwrap_or(folder).clone();
        let mut folders: Vec<String> =
            dirty.iter().map(owner).collect::<BTreeSet<_>>().into_iter().collect();
        folders.retain(|folder| match &self.scope {
            WatchScope::Root => true,
            WatchScope::Team(own) => own == folder,
            WatchScope::List(_) => false,
        });
        let teams = self.store.root().join(TEAMS);
        folders.sort_by_cached_key(|folder| {
            !self.teams.contains_key(folder) && !teams.join(folder).join(CONFIG).exists()
        });
        folders
    }

    fn owner_of_second_folder(&self, folder: &str) -> Option<&String> {
        if self.teams.get(folder).is_some_and(|view| view.files.had_config) {
            return None;
        }
        let is_owner = |files: &TeamFiles| files.is_split() && files.mail_folder.ends_with(folder);
        self.teams.iter().find(|(_, view)| is_owner(&view.files)).map(|(owner, _)| owner)
    }

    fn list_of(&self, folder: &str) -> Option<String> {
        Some(self.teams.get(folder)?.files.task_list_name().to_owned())
    }

    /// Reports a list's tasks as removed, for a list that is about to be another team's.
    fn drop_list(&mut self, name: Option<String>, team: Option<String>) -> Vec<Event> {
        let Some((task_list, view)) = name.and_then(|name| self.lists.remove_entry(&name)) else {
            return Vec::new();
        };
        let removed =
            |task| Event::TaskRemoved { team: team.clone(), task_list: task_list.clone(), task };
        view.tasks.into_iter().map(removed).collect()
    }

    /// Whether it is gone, or has a config at last that puts its files elsewhere.
    fn has_ended(&self, op: Operation<'_>, folder: &str) -> bool {
        let Some(files) = self.teams.get(folder).map(|view| &view.files) else { return false };
        let has_moved = || matches!(TeamFiles::at(op, folder), Ok(Some(now)) if now.name != files.name || now.inboxes != files.inboxes);
        match files.load(op) {
            Ok(loaded) => !files.had_config && loaded.content.is_some() && has_moved(),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }

    /// Whether a team is there.
    fn look_at_team(
        &mut self,
        op: Operation<'_>,
        folder: &str,
        is_first: bool,
        look: &mut Look,
    ) -> bool {
        let mut found = Observed::default();
        self.hints.watch(op, &op.root().join(TEAMS).join(folder));
        if !self.teams.contains_key(folder) {
            self.admit(op, folder, is_first, &mut found);
        }
        if let Some(view) = self.teams.get_mut(folder) {
            self.hints.watch(op, &view.files.mail_folder);
            self.hints.watch(op, &view.files.inboxes);
            view.look(op, self.presence, &mut found);
        }
        if look.take(found) {
            look.again.teams.insert(folder.to_owned());
        }
        self.teams.contains_key(folder)
    }

    fn admit(&mut self, op: Operation<'_>, folder: &str, is_first: bool, found: &mut Observed) {
        let first_seen = self.unconfigured.remove(folder).unwrap_or_else(Instant::now);
        let files = found.read(TeamFiles::at(op, folder)).flatten();
        self.report_folder(folder, found);
        let Some(files) =
            files.filter(|files| files.had_config || self.owner_of_second_folder(folder).is_none())
        else {
            return;
        };
        if !files.had_config && !is_first && first_seen.elapsed() < CONFIG_GRACE {
            self.unconfigured.insert(folder.to_owned(), first_seen);
            found.unsettled = true;
            return;
        }
        // Its second folder may have been taken for a team of its own.
        let is_second = |view: &TeamView| {
            files.is_split() && !view.files.had_config && view.files.folder == files.mail_folder
        };
        for (_, view) in self.teams.extract_if(.., |_, view| is_second(view)) {
            found.events.push(Event::TeamRemoved { team: view.files.name.clone() });
        }
        found.events.push(Event::TeamAdded { team: files.name.clone() });
        self.teams.insert(folder.to_owned(), TeamView::new(&self.transcripts, Arc::new(files)));
    }

    fn report_folder(&mut self, folder: &str, found: &mut Observed) {
        let mut known = self.problems.remove(folder).unwrap_or_default();
        found.report_problems(&mut known, None);
        self.problems.extend((!known.is_empty()).then(|| (folder.to_owned(), known)));
    }

    fn look_at_list(&mut self, op: Operation<'_>, name: &str, look: &mut Look) {
        let list = TaskList::in_folder(self.store.clone(), name);
        let owns = |view: &&TeamView| view.files.tasks.as_os_str() == list.path().as_os_str();
        let team = self
            .teams
            .get(name)
            .filter(owns)
            .or_else(|| self.teams.values().find(owns))
            .map(|view| view.files.name.as_str());
        let in_scope = match &self.scope {
            WatchScope::Root => true,
            WatchScope::Team(_) => team.is_some() || self.lists.contains_key(name),
            WatchScope::List(own) => own == name,
        };
        if !in_scope {
            return;
        }
        if team.is_none() && self.is_respelled_list(op, &list) {
            return look.events.extend(self.drop_list(Some(name.to_owned()), None));
        }
        let mut found = Observed::default();
        self.hints.watch(op, list.path());
        let view = self.lists.entry(name.to_owned()).or_insert_with(|| ListView::new(list));
        view.look(op, team, &mut found);
        if view.tasks.is_empty() && view.problems.is_empty() && !view.list.path().is_dir() {
            self.lists.remove(name);
        }
        if look.take(found) {
            look.again.lists.insert(name.to_owned());
        }
    }
}

fn is_same_folder(op: Operation<'_>, one: &Path, other: &Path) -> bool {
    let identity = |folder| op.folder_identity(folder).ok().flatten();
    identity(one).is_some_and(|it| Some(it) == identity(other))
}
