//! A private file that one writer at a time adds lines to.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use super::{
    fork,
    fork::Origin,
    operation::{Operation, SLICE},
    snapshot::open_regular_with,
    sync, sys,
    sys::Stamp,
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::Durability,
};

/// A writer that has just been killed keeps its lock until the system has cleared it away.
const DYING_WRITER: Duration = Duration::from_millis(250);

/// Some other file need not be read to the end of its first line.
const LONGEST_FIRST_LINE: u64 = 64 << 20;

/// How much of a line that is too long is looked at.
const SAMPLE_BYTES: usize = 4096;

pub(crate) struct AppendFile {
    path: PathBuf,
    file: Arc<File>,
    identity: (u64, u64),
    /// Where its whole lines end. `None` until it has been [started](Self::start_at).
    length: Option<u64>,
    /// A write has failed, and may have left a part of its bytes.
    is_in_doubt: bool,
    origin: Origin,
}

impl AppendFile {
    /// Opens and locks it, and changes nothing. `conflict` if it has a writer.
    pub(crate) fn open(op: Operation<'_>, path: &Path, may_create: bool) -> Result<Self> {
        let in_use = || {
            let remedy = "Close that timeline first, or use `read_journal`";
            Error::conflict("another timeline is writing this journal", remedy).at(path)
        };
        let mut options = File::options();
        sys::for_sole_writer(options.read(true).write(true).create(may_create).truncate(false));
        let (file, metadata) = fork::open_lock_file(|| open_regular_with(&mut options, path))
            .map_err(|error| match error.kind() {
                _ if error.is_caused_by(sys::is_shared_with_writer) => in_use(),
                ErrorKind::NotFound => error.with_remedy(match may_create {
                    true => "Check that its folder exists",
                    false => {
                        "Check the path. To start a new journal, use `timeline` without `after`"
                    }
                }),
                _ => error,
            })?;
        let wait = op.restarted(op.remaining().min(DYING_WRITER));
        // A lock on Windows would keep readers out too, and the way of opening has done its job.
        while cfg!(unix)
            && let Err(error) = fs4::FileExt::try_lock(&*file)
        {
            match error {
                fs4::TryLockError::WouldBlock if wait.pause(SLICE)? => {}
                fs4::TryLockError::WouldBlock => return Err(in_use()),
                fs4::TryLockError::Error(error) => return Err(Error::io("lock it", path, error)),
            }
        }
        let (path, identity) = (path.to_owned(), Stamp::of(&metadata).identity);
        Ok(Self { path, file, identity, length: None, is_in_doubt: false, origin: Origin::here() })
    }

    /// As [`read_lines`].
    pub(crate) fn read_lines(
        &self,
        op: Operation<'_>,
        show: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        for_each_line(op, &self.path, &self.file, show)
    }

    /// Those bytes of the file that was opened, wherever that is now.
    pub(crate) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let (mut file, mut bytes) = (&*self.file, vec![0; (range.end - range.start) as usize]);
        let read =
            file.seek(SeekFrom::Start(range.start)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(|error| Error::io("read it", &self.path, error))
    }

    /// Makes it private, and drops what lies past that length, so that lines can be added.
    pub(crate) fn start_at(&mut self, length: u64) -> Result<()> {
        sys::make_private(&self.file)
            .map_err(|error| Error::io("make it private", &self.path, error))?;
        let found = self.file.metadata().map_err(|error| self.unwritable(error))?;
        if found.len() != length {
            self.file.set_len(length).map_err(|error| self.unwritable(error))?;
        }
        self.length = Some(length);
        Ok(())
    }

    /// After a failure, give it the same bytes again, or those and more.
    pub(crate) fn append(&mut self, op: Operation<'_>, bytes: &[u8]) -> Result<()> {
        let found = sys::found_at(&self.path)?.as_ref().map(Stamp::of);
        let is_as_left = |length: &u64| {
            found.is_some_and(|it| {
                it.identity == self.identity && (it.len == *length || self.is_in_doubt)
            })
        };
        let length = self.length.filter(is_as_left).ok_or_else(|| {
            let reason = "something else has moved, removed or changed the journal";
            Error::conflict(
                reason,
                "Put it back, or close the timeline and resume it from wherever the journal is now",
            )
            .at(&self.path)
        })?;
        self.is_in_doubt = true;
        let (mut file, is_synced) = (&*self.file, op.store.options.durability == Durability::Full);
        (file.seek(SeekFrom::Start(length)))
            .and_then(|_| file.write_all(bytes))
            .and_then(|()| if is_synced { sync::data(file, &self.path) } else { Ok(()) })
            .map_err(|error| self.unwritable(error))?;
        (self.length, self.is_in_doubt) = (Some(length + bytes.len() as u64), false);
        Ok(())
    }

    fn unwritable(&self, error: io::Error) -> Error {
        Error::io("write the journal", &self.path, error)
    }
}

impl Drop for AppendFile {
    fn drop(&mut self) {
        // A child that has been forked shares the lock, so closing would not free it.
        if cfg!(unix) && self.origin.is_here() {
            let _ = fs4::FileExt::unlock(&*self.file);
        }
    }
}

/// Shows each line of a file, with its newline if it has one. It takes no lock.
pub(crate) fn read_lines(
    op: Operation<'_>,
    path: &Path,
    show: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let (file, _) = open_regular_with(File::options().read(true), path)?;
    for_each_line(op, path, &file, show)
}

fn for_each_line(
    op: Operation<'_>,
    path: &Path,
    file: &File,
    mut show: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let (mut reader, mut line) = (BufReader::new(file).take(LONGEST_FIRST_LINE), Vec::new());
    let mut number = 0;
    loop {
        number += 1;
        op.check_cancelled()?;
        line.clear();
        reader.read_until(b'\n', &mut line).map_err(|error| Error::io("read it", path, error))?;
        if reader.limit() == 0 && !line.ends_with(b"\n") {
            // Its start can show that this is some other file. If not, it must not pass for a torn line.
            show(&line[..SAMPLE_BYTES]).map_err(|error| error.at(path))?;
            let reason = format!("line {number} of the journal has over {} bytes", line.len());
            let remedy = "Raise `max_file_bytes`, or cut it off before that line";
            return Err(Error::new(ErrorKind::TooLarge, reason, remedy).at(path));
        }
        show(&line).map_err(|error| error.at(path))?;
        // What follows an unfinished line now would be the rest of that line.
        if !line.ends_with(b"\n") {
            return Ok(());
        }
        reader.set_limit(op.limits().journal_line_bytes() as u64);
    }
}
