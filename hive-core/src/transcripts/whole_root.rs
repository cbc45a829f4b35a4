//! The transcripts of a whole root.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, MutexGuard, OnceLock},
};

use super::{
    index::Index,
    reader::{FollowedFile, Reader},
    token_counts::TokenCounts,
    usage::Sums,
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{Problem, Usage},
    store::{
        Operation,
        fork::{ForkSafeMutex, Origin},
    },
};

/// One for each `Hive`. Its teams, sessions and watchers share it.
#[derive(Clone, Default)]
pub(crate) struct RootTranscripts(Arc<SharedRoot>);

#[derive(Default)]
struct SharedRoot {
    index: Index,
    all: ForkSafeMutex<AllSessions>,
    origin: Origin,
    /// A forked child starts afresh, since a thread of its parent's may have held any of the locks.
    in_child: OnceLock<RootTranscripts>,
}

#[derive(Default)]
pub(super) struct AllSessions {
    pub(super) reader: Reader,
    counts: TokenCounts,
    /// The last result, and the reader's revision then.
    usage: (u64, BTreeMap<String, Usage>),
}

impl RootTranscripts {
    fn shared(&self) -> &SharedRoot {
        let SharedRoot { origin, in_child, .. } = &*self.0;
        if origin.is_here() { &self.0 } else { in_child.get_or_init(Self::default).shared() }
    }

    pub(super) fn index(&self) -> &Index {
        &self.shared().index
    }

    pub(super) fn read_all(&self, op: Operation<'_>) -> Result<MutexGuard<'_, AllSessions>> {
        let mut all = op.wait_for_lock(&self.shared().all)?;
        all.reader.refresh_all(op, self.index())?;
        Ok(all)
    }

    pub(crate) fn usage_by_session(&self, op: Operation<'_>) -> Result<BTreeMap<String, Usage>> {
        let AllSessions { reader, counts, usage } = &mut *self.read_all(op)?;
        if usage.0 != reader.revision {
            *usage = (reader.revision, by_session(reader, counts));
        }
        Ok(usage.1.clone())
    }
}

fn by_session(reader: &Reader, counts: &mut TokenCounts) -> BTreeMap<String, Usage> {
    let mut files: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (number, file) in reader.files.iter().enumerate().filter(|(_, file)| file.view.is_there()) {
        files.entry(file.session_id()).or_default().push(number);
    }
    let sums = Sums::new(reader, counts);
    let mut usage: BTreeMap<String, Usage> =
        files.into_iter().map(|(id, files)| (id.to_owned(), sums.of_sessions(&files))).collect();
    for file in &reader.files {
        let gone = file.view.facts.copied_from.iter().filter(|id| !usage.contains_key(*id));
        let problems: Vec<_> = gone.map(|id| missing_parent(file, id)).collect();
        usage
            .get_mut(file.session_id())
            .into_iter()
            .for_each(|it| it.problems.extend_from_slice(&problems));
    }
    for problem in reader.search_problems() {
        // A folder that belongs to no session's entry gets one of its own.
        let mut names = problem.path.iter().rev().map(|name| name.to_string_lossy().into_owned());
        let key = names.clone().find(|name| usage.contains_key(name)).or(names.next());
        usage.entry(key.unwrap_or_default()).or_default().problems.push(problem);
    }
    usage
}

fn missing_parent(fork: &FollowedFile, id: &str) -> Problem {
    let reason = format!(
        "the session {id:?} has no transcript, so the spend that this fork copied from it is not counted"
    );
    let error = Error::new(ErrorKind::NotFound, reason, "Restore that transcript to count it");
    Problem::new(&error.at(fork.file.path()), None)
}

impl fmt::Debug for RootTranscripts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RootTranscripts").finish_non_exhaustive()
    }
}
