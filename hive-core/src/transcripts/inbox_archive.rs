//! The rows of a team's inboxes and of its log of sent messages, kept after the client takes them.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use super::{fingerprint, source::TranscriptScope};
use crate::{
    error::{Error, Result},
    format::{inbox::InboxIndex, names},
    model::{Message, Problem},
    store::{Loaded, Operation},
    team_files::TeamFiles,
};

#[derive(Default)]
pub(super) struct InboxArchive {
    pub(super) files: BTreeMap<PathBuf, MailFile>,
    /// Rises whenever a row changes.
    pub(super) revision: u64,
}

#[derive(Default)]
pub(super) struct MailFile {
    /// `None` for the log, whose rows name their own.
    pub(super) recipient: Option<String>,
    pub(super) rows: Vec<ArchivedRow>,
    /// Why the rows may be out of date.
    pub(super) failure: Option<Error>,
    problems: Vec<Problem>,
    /// Weak, so that the store can still reuse the buffer.
    loaded: Weak<Loaded<InboxIndex>>,
}

pub(super) struct ArchivedRow {
    pub(super) message: Message,
    pub(super) in_file: bool,
}

impl InboxArchive {
    pub(super) fn refresh(
        &mut self,
        op: Operation<'_>,
        team: &TeamFiles,
        scope: &TranscriptScope,
    ) -> Result<()> {
        for stem in team.inbox_names(op)? {
            let member = scope.roster.iter().find(|name| names::path_name(name) == stem);
            let file = self.files.entry(team.inboxes.join(format!("{stem}.json"))).or_default();
            file.recipient = Some(member.cloned().unwrap_or(stem));
        }
        self.files.entry(team.sent_messages()).or_default();
        for (path, file) in &mut self.files {
            match op.load::<InboxIndex>(path) {
                Ok(loaded) => self.revision += u64::from(file.take(path, &loaded)),
                Err(error) if !error.is_about_one_file() => return Err(error),
                Err(error) => file.failure = Some(error),
            }
        }
        Ok(())
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.files.values().flat_map(|file| {
            let failure = file.failure.iter().map(|error| Problem::new(error, None));
            failure.chain(file.problems.iter().cloned())
        })
    }
}

impl MailFile {
    /// Whether any row changed.
    fn take(&mut self, path: &Path, loaded: &Arc<Loaded<InboxIndex>>) -> bool {
        self.failure = None;
        if self.loaded.as_ptr() == Arc::as_ptr(loaded) {
            return false;
        }
        self.loaded = Arc::downgrade(loaded);
        let listing = loaded.rows().list(path, true);
        self.problems = listing.problems;

        // Rows can be alike. The client takes the oldest, so they are paired from the newest.
        let key = |message: &Message| fingerprint(message.key());
        let mut places: HashMap<u64, Vec<usize>> = HashMap::new();
        for (index, kept) in self.rows.iter().enumerate().filter(|(_, kept)| kept.in_file) {
            places.entry(key(&kept.message)).or_default().push(index);
        }
        let (mut changed, mut new) = (false, Vec::new());
        let mut surplus: HashMap<u64, usize> = HashMap::new();
        let keys: Vec<u64> = listing.entries.iter().map(key).collect();
        for key in &keys {
            *surplus.entry(*key).or_default() += 1;
        }
        for (message, key) in listing.entries.iter().zip(keys).rev() {
            let left = surplus.entry(key).or_default();
            let known = places.get_mut(&key).filter(|known| known.len() >= *left);
            *left -= 1;
            match known.and_then(Vec::pop).map(|index| &mut self.rows[index].message) {
                Some(kept) if kept == message => continue,
                Some(kept) => kept.clone_from(message),
                None => new.push(ArchivedRow { message: message.clone(), in_file: true }),
            }
            changed = true;
        }
        for index in places.into_values().flatten() {
            self.rows[index].in_file = false;
            changed = true;
        }
        self.rows.extend(new.into_iter().rev());
        changed
    }
}
