//! What differs for the timeline of a whole root. It has no team's files, and each of its sessions has
//! background work of its own.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::PathBuf,
};

use jiff::Timestamp;

use super::Follower;
use crate::{
    error::{Error, Result},
    layout::{PROJECTS, SESSIONS},
    session::{RootSessions, steps::Step},
    store::Operation,
    timeline::{background::BackgroundEntries, tasks::TaskChanges},
};

#[derive(Default)]
pub(super) struct Root {
    pub(super) sessions: RootSessions,
    /// By the session's id.
    pub(super) background: BTreeMap<String, BackgroundEntries>,
    /// By the list's name.
    tasks: HashMap<String, TaskChanges>,
}

impl Root {
    pub(super) fn folders(&self, op: Operation<'_>) -> HashSet<PathBuf> {
        let projects = op.root().join(PROJECTS);
        // A scan lists what is wrong with a folder, and finds what its watch would have.
        let names = op.folders_in(&projects).unwrap_or_default();
        let mut folders = HashSet::from_iter(names.into_iter().map(|name| projects.join(name)));
        folders.extend(self.sessions.folders().map(PathBuf::from));
        folders.extend([projects, op.root().join(SESSIONS)]);
        folders
    }

    pub(super) fn tasks_of(&mut self, session: &str) -> &mut TaskChanges {
        self.tasks.entry(self.sessions.task_list(session)).or_default()
    }

    /// The ends of background work that no further row will explain.
    pub(super) fn settle_background(&mut self, now: Timestamp) -> Vec<Step> {
        self.background.values_mut().flat_map(|entries| entries.settle(false, now)).collect()
    }
}

impl Follower {
    /// Looks at the sessions of those files, or at all of them. False if a scan has to find one first.
    pub(super) fn look_at_root(
        &mut self,
        op: Operation<'_>,
        paths: Option<&BTreeSet<PathBuf>>,
        now: Timestamp,
    ) -> Result<bool> {
        let Self { root: Some(root), index, steps, problems, .. } = self else { return Ok(true) };
        if let Some(paths) = paths {
            let registry = op.root().join(SESSIONS);
            let mut changed = paths.iter().filter(|path| path.parent() != Some(&registry));
            if !changed.all(|path| root.sessions.note_change(op.root(), path)) {
                return Ok(false);
            }
        } else {
            // Asked first, so that the rows which a client wrote before its exit are among those read.
            for (id, entries) in
                root.background.iter_mut().filter(|(_, it)| it.runs.waits_on_lead())
            {
                if let Some(reader) = root.sessions.reader(id) {
                    entries.has_lost_lead |= reader.has_lead_exited(op, index)?;
                }
            }
            let scanned = root.sessions.scan(op, index, &mut steps.past, problems);
            problems.extend(Error::set_aside(scanned)?.map(Error::into_problem).transpose()?);
        }
        self.next_due = root.sessions.read(op, (index, steps), problems, now)?;
        self.add_entries(op, paths.is_none(), now).map(|()| true)
    }
}
