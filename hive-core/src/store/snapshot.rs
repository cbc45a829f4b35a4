//! A file's bytes at one moment, and the check that they are still the file's bytes.

use std::{
    fs::{File, Metadata},
    io::{self, Read},
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use super::{sys, sys::Stamp};
use crate::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
};

const CHUNK: usize = 64 << 10;

/// How long a poll believes a stamp that lacks a change time. Only a program that sets a file's
/// time back can write behind such a stamp.
const BELIEVED_FOR: Duration = Duration::from_secs(30);

/// What a path held when it was read: a file's bytes, or nothing.
#[derive(Clone, Debug)]
pub(crate) struct FileSnapshot {
    path: PathBuf,
    bytes: Vec<u8>,
    metadata: Option<Metadata>,
    trust: StampTrust,
}

/// What an unchanged stamp says about the bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum StampTrust {
    /// The file was so young that a later write can have the same times.
    Nothing,
    /// It was old at that moment, but the system has no change time.
    Likely(Instant),
    /// It was so old that any later write must show.
    Proof,
}

impl StampTrust {
    fn of(stamp: Stamp, read: SystemTime) -> Self {
        match stamp.changed {
            Some(changed) if is_long_before(changed, read) => Self::Proof,
            None if is_long_before(stamp.modified, read) => Self::Likely(Instant::now()),
            _ => Self::Nothing,
        }
    }

    fn suffices(self, is_poll: bool) -> bool {
        match self {
            Self::Nothing => false,
            Self::Likely(read) => is_poll && read.elapsed() < BELIEVED_FOR,
            Self::Proof => true,
        }
    }
}

/// What a fresh read found.
pub(super) struct Refreshed {
    /// How many leading bytes are as they were.
    pub(super) common_prefix: usize,
    /// The file was written during the read, so the bytes may mix two versions.
    pub(super) torn: bool,
}

impl FileSnapshot {
    pub(crate) fn absent(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            bytes: Vec::new(),
            metadata: None,
            trust: StampTrust::Nothing,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn exists(&self) -> bool {
        self.metadata.is_some()
    }

    pub(crate) fn modified(&self) -> Option<jiff::Timestamp> {
        self.stamp()?.modified.try_into().ok()
    }

    pub(super) fn metadata(&self) -> Option<&Metadata> {
        self.metadata.as_ref()
    }

    pub(super) fn stamp(&self) -> Option<Stamp> {
        self.metadata.as_ref().map(Stamp::of)
    }

    /// Whether the metadata alone shows that nothing has changed.
    pub(super) fn needs_no_read(
        &self,
        is_poll: bool,
        inspect: impl Fn() -> io::Result<Metadata>,
    ) -> bool {
        self.trust.suffices(is_poll)
            && inspect().is_ok_and(|now| Some(Stamp::of(&now)) == self.stamp())
    }

    /// Whether the path still holds exactly what was read.
    pub(crate) fn is_current(&self) -> Result<bool> {
        if !self.has_same_stamp()? {
            return Ok(false);
        }
        if self.trust == StampTrust::Proof || !self.exists() {
            return Ok(true);
        }
        let Some((mut file, _)) = open_regular(&self.path)? else { return Ok(false) };
        let (same, differing) = compare(&mut file, &self.bytes).map_err(|e| self.unreadable(e))?;
        Ok(same == self.bytes.len() && differing.is_empty())
    }

    /// Reads the file again into the same buffer, so that a large file is never held twice.
    pub(super) fn refresh(&mut self, limits: &Limits) -> Result<Refreshed> {
        let started = SystemTime::now();
        let Some((mut file, metadata)) = open_regular(&self.path)? else {
            *self = Self::absent(&self.path);
            return Ok(Refreshed { common_prefix: 0, torn: false });
        };
        let stamp = Stamp::of(&metadata);
        (self.metadata, self.trust) = (Some(metadata), StampTrust::of(stamp, started));
        let too_large = || limits.file_too_large(stamp.len).at(&self.path);
        let len = usize::try_from(stamp.len).ok().filter(|len| *len <= limits.file_bytes);
        let len = len.ok_or_else(too_large)?;

        let (mut common_prefix, mut differing) = (0, Vec::new());
        if !self.bytes.is_empty() {
            (common_prefix, differing) =
                compare(&mut file, &self.bytes).map_err(|e| self.unreadable(e))?;
        }
        self.bytes.truncate(common_prefix);
        let reserved = self.bytes.try_reserve_exact(len.saturating_sub(common_prefix));
        reserved.map_err(|_| Error::out_of_memory(len).at(&self.path))?;
        self.bytes.append(&mut differing);
        let rest = len.saturating_sub(self.bytes.len()) as u64;
        (&file).take(rest).read_to_end(&mut self.bytes).map_err(|e| self.unreadable(e))?;

        let after = Stamp::of(&file.metadata().map_err(|e| self.unreadable(e))?);
        // Being replaced moves the change time of the old file, whose bytes are still whole.
        let torn =
            self.bytes.len() != len || (after.len, after.modified) != (stamp.len, stamp.modified);
        if torn {
            self.trust = StampTrust::Nothing;
        }
        Ok(Refreshed { common_prefix, torn })
    }

    /// What is needed to tell that the file has not changed.
    pub(super) fn without_bytes(self) -> Self {
        Self { bytes: Vec::new(), ..self }
    }

    fn has_same_stamp(&self) -> Result<bool> {
        let now = sys::inspect(&self.path).map_err(|e| self.unreadable(e))?;
        Ok(now.as_ref().map(Stamp::of) == self.stamp())
    }

    fn unreadable(&self, error: io::Error) -> Error {
        Error::io("read the file", &self.path, error)
    }
}

/// Whether the filesystem's clock has surely ticked between the two times.
fn is_long_before(changed: SystemTime, read: SystemTime) -> bool {
    let since_epoch = changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let whole_seconds = since_epoch.subsec_nanos() == 0;
    let margin = Duration::from_millis(if whole_seconds { 3000 } else { 50 });
    read.duration_since(changed).is_ok_and(|gap| gap > margin)
}

/// Reads for as long as the file agrees with `known`. Gives that length, and what was read past it.
fn compare(file: &mut File, known: &[u8]) -> io::Result<(usize, Vec<u8>)> {
    let mut buffer = vec![0; CHUNK.min(known.len() + 1)];
    let mut same = 0;
    loop {
        let count = match file.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count?,
        };
        let (chunk, expected) = (&buffer[..count], &known[same..]);
        if count == 0 || !expected.starts_with(chunk) {
            let agreeing = chunk.iter().zip(expected).take_while(|(a, b)| a == b).count();
            return Ok((same + agreeing, chunk[agreeing..].to_vec()));
        }
        same += count;
    }
}

/// Opens a regular file for reading. `None` if nothing is there.
pub(super) fn open_regular(path: &Path) -> Result<Option<(File, Metadata)>> {
    match open_regular_with(File::options().read(true), path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Refuses whatever is not a regular file, since it could hang a read or lead a write elsewhere.
pub(super) fn open_regular_with(
    options: &mut std::fs::OpenOptions,
    path: &Path,
) -> Result<(File, Metadata)> {
    let opened = sys::open_plainly(options, path).and_then(|file| Ok((file.metadata()?, file)));
    let found = match opened {
        Ok((metadata, file)) if metadata.is_file() => return Ok((file, metadata)),
        Ok((metadata, _)) => metadata,
        Err(error) if sys::is_absent(&error) => {
            return Err(Error::io("open the file", path, io::ErrorKind::NotFound.into()));
        }
        Err(error) => match sys::inspect(path) {
            Ok(Some(metadata)) if !metadata.is_file() => metadata,
            _ => return Err(Error::io("open the file", path, error)),
        },
    };
    let what = match found.file_type() {
        kind if kind.is_dir() => "a folder",
        kind if kind.is_symlink() => "a symlink",
        _ => "a pipe, socket or device",
    };
    let error = Error::corrupt(format!("{what} stands where a regular file should be"));
    Err(error.with_remedy("Move it away, or put the real file in its place").at(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_leaves_the_stamp_alone_is_still_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        std::fs::write(&path, "old").unwrap();
        let mut snapshot = FileSnapshot::absent(&path);
        snapshot.refresh(&Limits::new()).unwrap();
        assert!(snapshot.is_current().unwrap());

        // What a coarse clock gives: new bytes under the stamp that was read.
        std::fs::write(&path, "new").unwrap();
        snapshot.metadata = Some(std::fs::metadata(&path).unwrap());
        snapshot.trust = StampTrust::Nothing;
        assert!(!snapshot.is_current().unwrap());
    }

    #[test]
    fn a_stamp_without_a_change_time_is_believed_only_by_polls_and_for_a_while() {
        let now = Instant::now();
        assert!(StampTrust::Likely(now).suffices(true) && !StampTrust::Likely(now).suffices(false));
        let long_ago = now.checked_sub(BELIEVED_FOR);
        assert!(long_ago.is_none_or(|read| !StampTrust::Likely(read).suffices(true)));
    }

    #[test]
    fn only_an_old_stamp_is_proof() {
        let at = |millis| SystemTime::UNIX_EPOCH + Duration::from_millis(millis);
        assert!(!is_long_before(at(1_001), at(1_011)));
        assert!(is_long_before(at(1_001), at(1_101)));
        assert!(!is_long_before(at(1_000), at(2_900)), "a filesystem that counts in seconds");
        assert!(!is_long_before(at(5_001), at(1_001)), "a stamp from the future");
    }
}
