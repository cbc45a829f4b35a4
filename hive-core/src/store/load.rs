//! Settled reads: no lock is taken, and a file that looks half-written is given time to finish.

use std::{
    fs::{self, Metadata},
    io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Operation, Snapshot, client_lock, operation::Backoff, sys};
use crate::{Error, ErrorKind, Limits, Result};

/// How long a suspicious file may stay unchanged while someone holds its lock.
const PATIENCE_WITH_A_WRITER: Duration = Duration::from_secs(1);

/// ext4 shows a truncated file's new size before its new time, so "empty for long" may be "just
/// emptied". Such a file is watched for this long before its age is believed.
const TRUNCATION: Duration = Duration::from_millis(50);

/// The parsed form of one kind of file.
pub(crate) trait Document: Clone + Send + Sync + 'static {
    /// How long an empty or unparsable file must stay unchanged before it is believed.
    const PATIENCE: Duration = Duration::from_millis(200);

    fn parse(file: &Snapshot, earlier: Option<Earlier<Self>>, limits: &Limits) -> Result<Self>;
}

/// The previous parse of a file, for documents that can resume from it.
pub(crate) struct Earlier<T> {
    pub(crate) content: T,
    pub(crate) common_prefix: usize,
}

/// A file as read, and its parse. `content` is `None` when there is no file.
#[derive(Clone)]
pub(crate) struct Loaded<T> {
    pub(crate) file: Arc<Snapshot>,
    pub(crate) content: Option<T>,
}

impl Operation<'_> {
    /// Reads and parses a file, doing no more work than its changes since the last read need.
    pub(crate) fn load<T: Document>(&self, path: &Path) -> Result<Arc<Loaded<T>>> {
        self.load_with(path, || fs::symlink_metadata(path))
    }

    /// [`load`](Self::load) for each of a folder's files whose name is wanted, in no order.
    pub(crate) fn load_each<T: Document>(
        &self,
        folder: &Path,
        wanted: impl Fn(&str) -> bool,
        mut take: impl FnMut(String, Result<Arc<Loaded<T>>>) -> Result<()>,
    ) -> Result<()> {
        let mut path = folder.join("file");
        self.for_each_entry(folder, |name, entry| {
            if !wanted(&name) {
                return Ok(());
            }
            path.set_file_name(&name);
            // Asking the open folder spares the system a walk down the whole path.
            take(name, self.load_with(&path, || entry.metadata()))
        })
    }

    fn load_with<T: Document>(
        &self,
        path: &Path,
        inspect: impl Fn() -> io::Result<Metadata>,
    ) -> Result<Arc<Loaded<T>>> {
        let cache = &self.store.cache;
        let (file, content) = match cache.get::<Loaded<T>>(path) {
            Some(known) if known.file.bytes().len() > self.limits().file_bytes => {
                (Snapshot::absent(path), None)
            }
            Some(known) if known.file.is_provably_current(inspect) => return Ok(known),
            Some(known) => {
                cache.forget(path);
                let known = Arc::unwrap_or_clone(known);
                (Arc::unwrap_or_clone(known.file), known.content)
            }
            None => (Snapshot::absent(path), None),
        };
        let loaded = self.read_until_settled(file, content).or_else(|error| match error.kind() {
            // Edits pass over a task that cannot be read, which one passing error must not cause.
            ErrorKind::Io => self.read_until_settled(Snapshot::absent(path), None),
            _ => Err(error),
        });
        let loaded = Arc::new(loaded.map_err(|error| error.at(path))?);
        if loaded.file.exists() {
            cache.keep(path, Arc::clone(&loaded), loaded.file.bytes().len());
        }
        Ok(loaded)
    }

    fn read_until_settled<T: Document>(
        &self,
        mut file: Snapshot,
        mut known: Option<T>,
    ) -> Result<Loaded<T>> {
        let mut backoff = Backoff::new();
        let mut unchanged_since = (None, Instant::now());
        loop {
            let known_len = file.bytes().len();
            let fresh = file.refresh(self.limits())?;
            if !file.exists() {
                return Ok(Loaded { file: Arc::new(file), content: None });
            }
            let common_prefix = fresh.common_prefix;
            let parsed = match known.take() {
                Some(same) if common_prefix == known_len && file.bytes().len() == known_len => {
                    Ok(same)
                }
                other => {
                    let earlier = other.map(|content| Earlier { content, common_prefix });
                    T::parse(&file, earlier, self.limits())
                }
            };
            if unchanged_since.0 != file.stamp() {
                unchanged_since = (file.stamp(), Instant::now());
            }
            let suspicious = file.bytes().is_empty()
                || parsed.as_ref().is_err_and(|error| error.kind() == ErrorKind::Corrupt);
            let first_seen = unchanged_since.1;
            if !fresh.torn && (!suspicious || has_settled::<T>(&file, first_seen)) {
                let may_be_truncating =
                    file.bytes().is_empty() && first_seen.elapsed() < TRUNCATION;
                if !may_be_truncating {
                    return Ok(Loaded { file: Arc::new(file), content: Some(parsed?) });
                }
                // Even a call in a hurry waits this out, or it would take a full file for empty.
                self.store.begin_for(TRUNCATION).pause(backoff.next())?;
            } else if !self.pause(backoff.next())? {
                let reason = "the file is empty or incomplete, and may still be being written";
                return Err(Error::new(
                    ErrorKind::Timeout,
                    reason,
                    "Try again, with a longer timeout",
                ));
            }
        }
    }
}

fn has_settled<T: Document>(file: &Snapshot, first_seen: Instant) -> bool {
    // The change time counts where the other has been set into the future.
    let written =
        file.stamp().map(|stamp| stamp.changed.unwrap_or(stamp.modified).min(stamp.modified));
    let age = written.map(sys::age).unwrap_or_default();
    let quiet = age.max(first_seen.elapsed());
    // The file's own age can be that of the version which the lock's holder is now truncating.
    let has_waited =
        |held: Duration| age.min(held).max(first_seen.elapsed()) >= PATIENCE_WITH_A_WRITER;
    quiet >= T::PATIENCE
        && client_lock::held_for(&client_lock::path_for(file.path())).is_none_or(has_waited)
}
