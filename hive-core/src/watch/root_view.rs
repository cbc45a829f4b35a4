//! Everything that one watcher has seen, and which teams and lists that covers.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    dirty::Dirty, list_view::ListView, look::Look, notifications::Notifications,
    session_view::SessionView, team_view::TeamView,
};
use crate::{
    error::ErrorKind,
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
    pub(super) notifications: Notifications,
    /// Both by the name of their folder.
    teams: BTreeMap<String, TeamView>,
    lists: BTreeMap<String, ListView>,
    /// `None` unless the caller asked for them.
    sessions: Option<SessionView>,
    /// When each folder that has no config, and is not a team yet, was first seen.
    unconfigured: HashMap<String, Instant>,
    /// Why `teams` or `tasks` could not be listed.
    listing_problems: Vec<Problem>,
    /// Why a folder in `teams` could not be opened as a team.
    folder_problems: BTreeMap<String, Vec<Problem>>,
}

impl RootView {
    pub(super) fn new(
        store: &Store,
        index: &Index,
        scope: WatchScope,
        options: WatchOptions,
    ) -> Self {
        // The view outlives the call that started it, and so must not keep that call's token.
        let mut store = store.clone();
        store.cancel = None;
        Self {
            notifications: Notifications::new(store.root(), options.polling),
            store,
            transcripts: index.clone(),
            scope,
            presence: PresenceOptions { active_within: options.active_within, now: None },
            teams: BTreeMap::new(),
            lists: BTreeMap::new(),
            sessions: options.live_sessions.then(SessionView::default),
            unconfigured: HashMap::new(),
            listing_problems: Vec::new(),
            folder_problems: BTreeMap::new(),
        }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for (name, view) in &self.lists {
            snapshot.task_lists.insert(name.clone(), view.tasks.clone());
        }
        for view in self.teams.values() {
            let tasks = snapshot.task_lists.remove(view.files.task_list_name()).unwrap_or_default();
            snapshot.teams.insert(view.files.name.clone(), view.snapshot(tasks));
            snapshot.problems.extend_from_slice(&view.problems);
        }
        snapshot.problems.extend(self.lists.values().flat_map(|view| &view.problems).cloned());
        if let Some(view) = &self.sessions {
            snapshot.live_sessions.clone_from(&view.sessions);
            snapshot.problems.extend_from_slice(&view.problems);
        }
        snapshot.problems.extend_from_slice(&self.listing_problems);
        snapshot.problems.extend(self.folder_problems.values().flatten().cloned());
        snapshot
    }

    /// Looks at those places.
    pub(super) fn look(&mut self, look: &mut Look<'_>, mut dirty: Dirty) {
        let op = look.op;
        let (teams, lists) = self.followed_folders();
        add_followed_spellings(&mut dirty.teams, teams);
        add_followed_spellings(&mut dirty.lists, lists);
        dirty.teams.retain(|folder| !self.is_respelled_team(op, folder));
        if dirty.everything {
            self.list_everything(look, &mut dirty);
        }
        // A team's last tasks are reported as its own, and before its end.
        let mut ended = Vec::new();
        for folder in self.team_folders(&dirty.teams) {
            let known = self.teams.get(&folder).map(|view| Arc::clone(&view.files));
            if let Some(files) = known.as_ref().filter(|files| has_ended(op, files, &folder)) {
                let list = files.task_list_name();
                if matches!(TeamFiles::at(op, &folder), Ok(Some(next)) if next.had_config) {
                    // What its list holds now is the next team's.
                    dirty.lists.remove(list);
                    self.drop_list(look, list, Some(&files.name));
                } else {
                    dirty.lists.insert(list.to_owned());
                }
                ended.push(folder);
                continue;
            }
            self.look_at_team(look, &folder);
            if let (None, Some(added)) = (known, self.teams.get(&folder)) {
                // Its tasks may have been reported as those of no team.
                let list = added.files.task_list_name().to_owned();
                self.drop_list(look, &list, None);
                dirty.lists.insert(list);
            }
        }
        for name in dirty.lists {
            self.look_at_list(look, &name);
        }
        for folder in ended {
            if let Some(view) = self.teams.remove(&folder) {
                self.notifications.forget(&view.files.mail_folder);
                look.events.push(Event::TeamRemoved { team: view.files.name.clone() });
            }
            // A new team may have the folder already.
            look.again.teams.insert(folder);
        }
        // A team's start or end changes its lead's session, and leaves the registry as it is.
        let is_of_team =
            |it: &Event| matches!(it, Event::TeamAdded { .. } | Event::TeamRemoved { .. });
        if dirty.everything || dirty.sessions || look.events.iter().any(is_of_team) {
            self.look_at_sessions(look);
        }
    }

    /// The folders in `teams` and in `tasks` that the scope or a known team names.
    fn followed_folders(&self) -> (Vec<&str>, Vec<&str>) {
        let mut teams = Vec::from_iter(self.teams.keys().map(String::as_str));
        let mut lists = Vec::from_iter(self.teams.values().map(|view| view.files.task_list_name()));
        match &self.scope {
            WatchScope::Team(folder) => teams.push(folder),
            WatchScope::List(name) => lists.push(name),
            WatchScope::Root => {}
        }
        (teams, lists)
    }

    /// Whether it is a followed team's folder under another spelling, on a disk that ignores case.
    fn is_respelled_team(&self, op: Operation<'_>, folder: &str) -> bool {
        let path = |folder: &str| op.root().join(TEAMS).join(folder);
        let is_same = |own: &String| {
            own.eq_ignore_ascii_case(folder)
                && op.is_same_folder(&path(own), &path(folder)).unwrap_or(false)
        };
        !self.teams.contains_key(folder) && self.teams.keys().any(is_same)
    }

    /// The same for a followed team's task list.
    fn is_respelled_list(&self, op: Operation<'_>, list: &TaskList) -> bool {
        self.teams.values().map(|view| &view.files).any(|files| {
            files.task_list_name().eq_ignore_ascii_case(list.name())
                && op.is_same_folder(list.path(), &files.tasks).unwrap_or(false)
        })
    }

    fn look_at_sessions(&mut self, look: &mut Look<'_>) {
        let Some(view) = &mut self.sessions else { return };
        self.notifications.watch(look.op, &look.op.root().join(SESSIONS));
        let is_followed = |team: &String| self.teams.values().any(|it| it.files.name == *team);
        let is_root = matches!(self.scope, WatchScope::Root);
        look.again.sessions |=
            view.look(look, |it| is_root || it.team.as_ref().is_some_and(is_followed));
    }

    /// Adds every place in its scope to `dirty`, including the known ones that may be gone.
    fn list_everything(&mut self, look: &mut Look<'_>, dirty: &mut Dirty) {
        let op = look.op;
        self.notifications.watch(op, op.root());
        for (top, places) in [(TEAMS, &mut dirty.teams), (TASKS, &mut dirty.lists)] {
            let top = op.root().join(top);
            self.notifications.watch(op, &top);
            if let WatchScope::Root = self.scope {
                places.extend(look.read(op.folders_in(&top)).unwrap_or_default());
            }
        }
        let (teams, lists) = self.followed_folders();
        dirty.teams.extend(teams.into_iter().map(str::to_owned));
        dirty.teams.extend(self.folder_problems.keys().cloned());
        dirty.lists.extend(lists.into_iter().map(str::to_owned));
        dirty.lists.extend(self.lists.keys().cloned());
        look.again.everything |= look.finish_place(&mut self.listing_problems, None);
    }

    /// The watched teams that those folders belong to. Teams with a config come first, so that a
    /// split team's second folder is not taken for another team.
    fn team_folders(&self, dirty: &BTreeSet<String>) -> Vec<String> {
        let owner = |folder: &String| self.owner_of_second_folder(folder).unwrap_or(folder).clone();
        let mut folders = Vec::from_iter(BTreeSet::from_iter(dirty.iter().map(owner)));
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

    /// A split team keeps its mail in a second folder, apart from its config.
    fn owner_of_second_folder(&self, folder: &str) -> Option<&String> {
        if self.teams.get(folder).is_some_and(|view| view.files.had_config) {
            return None;
        }
        let is_owner = |files: &TeamFiles| files.is_split() && files.mail_folder.ends_with(folder);
        self.teams.iter().find(|(_, view)| is_owner(&view.files)).map(|(owner, _)| owner)
    }

    /// Reports a list's tasks as removed, for a list that is about to be another team's.
    fn drop_list(&mut self, look: &mut Look<'_>, name: &str, team: Option<&str>) {
        let Some(view) = self.lists.remove(name) else { return };
        for task in view.tasks {
            let (team, task_list) = (team.map(str::to_owned), name.to_owned());
            look.events.push(Event::TaskRemoved { team, task_list, task });
        }
    }

    fn look_at_team(&mut self, look: &mut Look<'_>, folder: &str) {
        let op = look.op;
        self.notifications.watch(op, &op.root().join(TEAMS).join(folder));
        if !self.teams.contains_key(folder) {
            self.add_team(look, folder);
        }
        let Some(view) = self.teams.get_mut(folder) else { return };
        self.notifications.watch(op, &view.files.mail_folder);
        self.notifications.watch(op, &view.files.inboxes);
        if view.look(look, self.presence) {
            look.again.teams.insert(folder.to_owned());
        }
    }

    /// Starts to follow the team in that folder, if it holds one.
    fn add_team(&mut self, look: &mut Look<'_>, folder: &str) {
        let first_seen = self.unconfigured.remove(folder).unwrap_or_else(Instant::now);
        let files = look.read(TeamFiles::at(look.op, folder)).flatten();
        let mut problems = self.folder_problems.remove(folder).unwrap_or_default();
        if look.finish_place(&mut problems, None) {
            look.again.teams.insert(folder.to_owned());
        }
        if !problems.is_empty() {
            self.folder_problems.insert(folder.to_owned(), problems);
        }
        let Some(files) = files else { return };
        if !files.had_config && self.owner_of_second_folder(folder).is_some() {
            return;
        }
        if !files.had_config && !look.is_first && first_seen.elapsed() < CONFIG_GRACE {
            self.unconfigured.insert(folder.to_owned(), first_seen);
            look.again.teams.insert(folder.to_owned());
            return;
        }
        // Its second folder may have been taken for a team of its own.
        let is_second = |view: &TeamView| {
            files.is_split() && !view.files.had_config && view.files.folder == files.mail_folder
        };
        for (_, view) in self.teams.extract_if(.., |_, view| is_second(view)) {
            look.events.push(Event::TeamRemoved { team: view.files.name.clone() });
        }
        look.events.push(Event::TeamAdded { team: files.name.clone() });
        self.teams.insert(folder.to_owned(), TeamView::new(&self.transcripts, Arc::new(files)));
    }

    fn look_at_list(&mut self, look: &mut Look<'_>, name: &str) {
        let list = TaskList::in_folder(self.store.clone(), name);
        let owns = |view: &&TeamView| view.files.tasks.as_os_str() == list.path().as_os_str();
        let owner = self.teams.get(name).filter(owns).or_else(|| self.teams.values().find(owns));
        let team = owner.map(|view| view.files.name.as_str());
        let in_scope = match &self.scope {
            WatchScope::Root => true,
            WatchScope::Team(_) => team.is_some() || self.lists.contains_key(name),
            WatchScope::List(own) => own == name,
        };
        if !in_scope {
            return;
        }
        if team.is_none() && self.is_respelled_list(look.op, &list) {
            return self.drop_list(look, name, None);
        }
        self.notifications.watch(look.op, list.path());
        let view = self.lists.entry(name.to_owned()).or_insert_with(|| ListView::new(list));
        if view.look(look, team) {
            look.again.lists.insert(name.to_owned());
        }
        if view.tasks.is_empty() && view.problems.is_empty() && !view.list.path().is_dir() {
            self.lists.remove(name);
        }
    }
}

/// Whether the team is gone, or has a config at last that puts its files elsewhere.
fn has_ended(op: Operation<'_>, files: &TeamFiles, folder: &str) -> bool {
    let is_elsewhere = |now: TeamFiles| now.name != files.name || now.inboxes != files.inboxes;
    let has_moved = || TeamFiles::at(op, folder).ok().flatten().is_some_and(is_elsewhere);
    match files.load(op) {
        Ok(loaded) => !files.had_config && loaded.content.is_some() && has_moved(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}

/// On a disk that ignores case, a notification names a folder as it is stored, which need not be
/// as it is followed. On any other disk, this costs a needless look.
fn add_followed_spellings(changed: &mut BTreeSet<String>, mut followed: Vec<&str>) {
    followed.retain(|own| changed.iter().any(|name| name.eq_ignore_ascii_case(own)));
    changed.extend(followed.into_iter().map(str::to_owned));
}
