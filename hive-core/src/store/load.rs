//! Settled reads: no lock is taken, and a file that looks half-written is given time to finish.
//!
//! Every lock that a reader held would be one more chance for the client to lose a message.

use std::{
    fs::{self, Metadata},
    io,
    marker::PhantomData,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    client_lock,
    contention::may_sleep,
    operation::{Backoff, Operation},
    snapshot::{FileSnapshot, Refreshed},
    sys,
    sys::Stamp,
};
use crate::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
};

/// How long a suspicious file may stay unchanged while someone holds its lock.
const SETTLE_TIME_UNDER_LOCK: Duration = Duration::from_secs(1);

/// ext4 shows a truncated file's new size before its new time, so "empty for long" may be "just
/// emptied". Such a file is watched for this long before its age is believed.
const TRUNCATION: Duration = Duration::from_millis(50);

/// The parsed form of one kind of file.
pub(crate) trait Document: Clone + Send + Sync + 'static {
    /// How long an empty or unparsable file must stay unchanged before it is believed.
    const SETTLE_TIME: Duration = Duration::from_millis(200);

    fn parse(file: &FileSnapshot, earlier: Option<Earlier<Self>>, limits: &Limits) -> Result<Self>;
}

/// The previous parse of a file, for documents that can resume from it.
pub(crate) struct Earlier<T> {
    pub(crate) content: T,
    pub(crate) common_prefix: usize,
}

/// A file as read, and its parse. `content` is `None` when there is no file.
#[derive(Clone)]
pub(crate) struct Loaded<T> {
    pub(crate) file: Arc<FileSnapshot>,
    pub(crate) content: Option<T>,
}

/// A damaged file, which a poll need not open again until it changes.
struct DamagedFile<T> {
    file: FileSnapshot,
    error: Error,
    read_as: PhantomData<T>,
}

/// What a file's bytes turned out to be.
enum FileContent<T> {
    /// `None` when there is no file.
    Settled(Option<T>),
    Unsettled(UnsettledFile),
}

/// What one try at loading a file came to.
pub(super) enum Attempt<T> {
    Done(Arc<Loaded<T>>),
    /// It may be half-written.
    Unsettled(UnsettledFile),
}

/// A file that looks half-written, and since when it has looked just like this.
#[derive(Clone, Copy)]
pub(super) struct UnsettledFile {
    stamp: Option<Stamp>,
    since: Instant,
    /// Only [`TRUNCATION`] is left to wait out.
    pub(super) is_nearly_settled: bool,
}

impl Operation<'_> {
    /// Reads and parses a file, doing no more work than its changes since the last read need.
    pub(crate) fn load<T: Document>(&self, path: &Path) -> Result<Arc<Loaded<T>>> {
        let (mut wait, mut seen) = (Settling::new(*self), None);
        loop {
            match self.attempt(path, || fs::symlink_metadata(path), seen)? {
                Attempt::Done(loaded) => return Ok(loaded),
                Attempt::Unsettled(seen_now) => {
                    wait.pause(seen_now.is_nearly_settled).map_err(|error| error.at(path))?;
                    seen = Some(seen_now);
                }
            }
        }
    }

    /// [`load`](Self::load), for content that costs nearly as much to copy as to parse again.
    pub(crate) fn load_uncached<T: Document>(&self, path: &Path) -> Result<Option<T>> {
        let loaded = self.load::<T>(path)?;
        self.store.cache.forget(path);
        Ok(Arc::unwrap_or_clone(loaded).content)
    }

    pub(super) fn attempt<T: Document>(
        &self,
        path: &Path,
        inspect: impl Fn() -> io::Result<Metadata>,
        seen: Option<UnsettledFile>,
    ) -> Result<Attempt<T>> {
        self.check_cancelled()?;
        let cache = &self.store.cache;
        let (mut file, content) = match cache.get_any(path).map(Arc::downcast::<Loaded<T>>) {
            Some(Ok(known)) if known.file.bytes().len() > self.limits().file_bytes => {
                (FileSnapshot::absent(path), None)
            }
            Some(Ok(known)) if known.file.needs_no_read(self.is_poll, &inspect) => {
                return Ok(Attempt::Done(known));
            }
            Some(Ok(known)) => {
                cache.forget(path);
                let known = Arc::unwrap_or_clone(known);
                (Arc::unwrap_or_clone(known.file), known.content)
            }
            Some(Err(other)) => match other.downcast_ref::<DamagedFile<T>>() {
                Some(known) if self.is_poll && known.file.needs_no_read(true, &inspect) => {
                    return Err(known.error.clone());
                }
                _ => (FileSnapshot::absent(path), None),
            },
            None => (FileSnapshot::absent(path), None),
        };
        let found = self.read(&mut file, content, seen);
        self.keep(file, found)
    }

    /// Puts what a read has found in the cache.
    fn keep<T: Document>(
        &self,
        file: FileSnapshot,
        found: Result<FileContent<T>>,
    ) -> Result<Attempt<T>> {
        let cache = &self.store.cache;
        match found.map_err(|error| error.at(file.path())) {
            Ok(FileContent::Settled(content)) => {
                let loaded = Arc::new(Loaded { file: Arc::new(file), content });
                if loaded.file.exists() {
                    cache.keep(loaded.file.path(), Arc::clone(&loaded), loaded.file.bytes().len());
                }
                Ok(Attempt::Done(loaded))
            }
            Ok(FileContent::Unsettled(seen_now)) => {
                // So that the next call does not start the wait from the beginning.
                cache.keep(file.path(), Arc::new(seen_now), 0);
                Ok(Attempt::Unsettled(seen_now))
            }
            Err(error) if self.is_poll && error.is_damage() => {
                let (file, read_as) = (file.without_bytes(), PhantomData::<T>);
                let known = Arc::new(DamagedFile { file, error: error.clone(), read_as });
                cache.keep(known.file.path(), Arc::clone(&known), 0);
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    fn read<T: Document>(
        &self,
        file: &mut FileSnapshot,
        known: Option<T>,
        seen: Option<UnsettledFile>,
    ) -> Result<FileContent<T>> {
        let known_len = file.bytes().len();
        let Refreshed { common_prefix, torn } = file.refresh(self.limits())?;
        if !file.exists() {
            return Ok(FileContent::Settled(None));
        }
        let parsed = match known {
            Some(same) if common_prefix == known_len && file.bytes().len() == known_len => Ok(same),
            other => {
                let earlier = other.map(|content| Earlier { content, common_prefix });
                T::parse(file, earlier, self.limits())
            }
        };
        let is_empty = file.bytes().is_empty();
        if torn || is_empty || parsed.as_ref().is_err_and(|e| e.kind() == ErrorKind::Corrupt) {
            let since = seen
                .or_else(|| self.store.cache.get::<UnsettledFile>(file.path()).as_deref().copied())
                .filter(|seen| seen.stamp == file.stamp())
                .map_or_else(Instant::now, |seen| seen.since);
            // Its writer can have finished, and freed the lock, since it was read.
            let is_quiet = !torn && has_settled::<T>(file, since)? && file.is_current()?;
            if !is_quiet || (is_empty && since.elapsed() < TRUNCATION) {
                let stamp = file.stamp();
                return Ok(FileContent::Unsettled(UnsettledFile {
                    stamp,
                    since,
                    is_nearly_settled: is_quiet,
                }));
            }
        }
        Ok(FileContent::Settled(Some(parsed?)))
    }
}

/// The pauses between reads of files that look half-written.
pub(super) struct Settling<'a> {
    op: Operation<'a>,
    backoff: Backoff,
    /// A call without time to wait still waits out one truncation, or it could read no empty file.
    may_overrun: bool,
}

impl<'a> Settling<'a> {
    pub(super) fn new(op: Operation<'a>) -> Self {
        Self { op, backoff: Backoff::new(), may_overrun: may_sleep() && op.overdue() < TRUNCATION }
    }

    pub(super) fn pause(&mut self, is_nearly_settled: bool) -> Result<()> {
        if self.op.pause(self.backoff.next())? {
            return Ok(());
        }
        if is_nearly_settled && std::mem::take(&mut self.may_overrun) {
            return self.op.store.begin_for(TRUNCATION).pause(TRUNCATION).map(drop);
        }
        let reason = "the file is empty or incomplete, and may still be being written";
        Err(Error::still_busy(reason))
    }
}

fn has_settled<T: Document>(file: &FileSnapshot, first_seen: Instant) -> Result<bool> {
    // The change time counts where the other has been set into the future.
    let written =
        file.stamp().map(|stamp| stamp.changed.unwrap_or(stamp.modified).min(stamp.modified));
    let age = written.map(sys::age).unwrap_or_default();
    let quiet = age.max(first_seen.elapsed());
    // Use the lock's age too: a file that is being truncated can still show its old time.
    let has_waited =
        |held: Duration| age.min(held).max(first_seen.elapsed()) >= SETTLE_TIME_UNDER_LOCK;
    Ok(quiet >= T::SETTLE_TIME
        && client_lock::held_for(&client_lock::path_for(file.path()))?.is_none_or(has_waited))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::Options, store::Store};

    /// Its reader is held up over half a file, while the writer finishes and unlocks.
    #[derive(Clone)]
    struct Overtaken(Vec<u8>);

    impl Document for Overtaken {
        const SETTLE_TIME: Duration = Duration::ZERO;

        fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, _: &Limits) -> Result<Self> {
            if file.bytes() == b"whole" {
                return Ok(Self(file.bytes().to_vec()));
            }
            fs::write(file.path(), "whole").unwrap();
            Err(Error::corrupt("it is cut off"))
        }
    }

    #[test]
    fn a_file_that_is_finished_after_it_was_read_is_not_called_damaged() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("file");
        fs::write(&path, "wh").unwrap();
        let store = Store::new(root.path().to_owned(), Options::new());
        let loaded = store.begin().load::<Overtaken>(&path).unwrap();
        assert_eq!(loaded.content.as_ref().unwrap().0, b"whole");
    }
}
