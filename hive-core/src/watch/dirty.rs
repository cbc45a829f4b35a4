//! The teams and lists that a watcher must look at.

use std::{collections::BTreeSet, path::Path};

use super::notifications::ChangedPaths;
use crate::layout::{INBOXES, SESSIONS, TASKS, TEAMS};

/// The places where something may have changed.
#[derive(Default)]
pub(super) struct Dirty {
    pub(super) everything: bool,
    /// Folders in `teams`, and in `tasks`.
    pub(super) teams: BTreeSet<String>,
    pub(super) lists: BTreeSet<String>,
    /// The registry.
    pub(super) sessions: bool,
}

impl Dirty {
    pub(super) fn is_empty(&self) -> bool {
        !self.everything && !self.sessions && self.teams.is_empty() && self.lists.is_empty()
    }

    pub(super) fn add(&mut self, root: &Path, changed: ChangedPaths) {
        self.everything |= changed.everything;
        for path in &changed.paths {
            let parts =
                path.strip_prefix(root).into_iter().flatten().filter_map(|part| part.to_str());
            match Vec::from_iter(parts)[..] {
                [] | [TEAMS | TASKS | SESSIONS] => self.everything = true,
                [SESSIONS, ..] => self.sessions = true,
                [_, name, ..] if name.starts_with('.') => {}
                [_, _, .., last] if last != INBOXES && !last.ends_with(".json") => {}
                [TEAMS, name, ..] => _ = self.teams.insert(name.to_owned()),
                [TASKS, name, ..] => _ = self.lists.insert(name.to_owned()),
                _ => {}
            }
        }
    }
}
