//! Files that only grow, read from where the last read stopped.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    ops::ControlFlow,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{
    operation::Operation,
    snapshot::{open_regular, open_regular_with},
    sys,
    sys::Stamp,
};
use crate::error::{Error, ErrorKind, Result};

/// Reads start small, since many end at a file's first rows, and double up to the second size.
const CHUNKS: (u64, u64) = (16 << 10, 128 << 10);

/// How many of the last bytes read must still be there for the file to count as the same.
/// An earlier edit in the file that leaves those bytes in their place goes unnoticed.
pub(super) const ANCHOR: usize = 256;

/// A last line that lacks its newline for this long is read if it is whole, and else is a problem.
pub(crate) const UNFINISHED_LINE: Duration = Duration::from_secs(5);

/// A position between two lines of a file.
#[derive(Debug)]
pub(crate) struct Tail {
    path: PathBuf,
    offset: u64,
    anchor: Vec<u8>,
    identity: Option<(u64, u64)>,
    /// The file as it was when it was last read to its end.
    exhausted: Option<Stamp>,
    /// The file as it was when its unfinished line was last read.
    examined: Option<Stamp>,
    found: Option<FileDates>,
}

/// When a file was made and last written, and how long that left it.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct FileDates {
    /// Not every filesystem keeps it.
    pub(crate) created: Option<SystemTime>,
    pub(crate) modified: SystemTime,
    pub(crate) length: u64,
}

/// What a read came to.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Growth {
    Unchanged,
    Grown,
    /// What was read before is gone. Nothing was read, and the position is now the start.
    Rewritten,
}

impl Tail {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self::resume(path, 0)
    }

    pub(crate) fn resume(path: PathBuf, offset: u64) -> Self {
        let anchor = if offset == 0 { Vec::new() } else { vec![b'\n'] };
        Self { path, offset, anchor, identity: None, exhausted: None, examined: None, found: None }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// The file at the last read. `None` if there was none.
    pub(crate) fn dates(&self) -> Option<FileDates> {
        self.found
    }

    /// Whether the last read found the file ending in a line without its newline.
    pub(crate) fn has_unfinished_line(&self) -> bool {
        self.exhausted.is_some_and(|stamp| stamp.len > self.offset)
    }

    /// Whether it has ended in such a line for so long that nobody is writing it.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.has_unfinished_line()
            && self.found.is_some_and(|it| sys::age(it.modified) > UNFINISHED_LINE)
    }

    /// Shows that line, unless it has been shown as it is, and passes it if `is_whole` says so.
    pub(crate) fn read_unfinished(
        &mut self,
        most: usize,
        is_whole: impl FnOnce(&[u8]) -> bool,
    ) -> Result<()> {
        if self.examined == self.exhausted {
            return Ok(());
        }
        let length = self.exhausted.map_or(0, |stamp| stamp.len - self.offset);
        let line = read_from(&self.path, self.offset, length.min(most as u64) as usize)?;
        self.examined = self.exhausted;
        if line.len() as u64 == length && is_whole(&line) {
            self.offset += length;
            self.anchor = line[line.len().saturating_sub(ANCHOR)..].to_vec();
        }
        Ok(())
    }

    /// About how many bytes a read would find. `None` if it would certainly find no change.
    pub(crate) fn unread(&self) -> Result<Option<u64>> {
        let found = sys::inspect(&self.path).map_err(|error| self.unreadable(error))?;
        Ok(match found.as_ref().map(Stamp::of) {
            None => self.has_been_found().then_some(0),
            Some(stamp) if self.exhausted == Some(stamp) => None,
            Some(stamp) => Some(stamp.len.saturating_sub(self.offset)),
        })
    }

    /// Shows each new whole line and its offset, or an error for one that is over the limit. A last
    /// line without its newline is left for later, and a missing file is an empty one.
    pub(crate) fn read(
        &mut self,
        op: Operation<'_>,
        mut show: impl FnMut(Result<&[u8]>, u64) -> ControlFlow<()>,
    ) -> Result<Growth> {
        if self.exhausted.is_some() && self.unread()?.is_none() {
            return Ok(Growth::Unchanged);
        }
        let Some((mut file, metadata)) = open_regular(&self.path)? else {
            return Ok(if self.has_been_found() { self.rewind() } else { Growth::Unchanged });
        };
        let stamp = Stamp::of(&metadata);
        if !self.seek(&mut file, &stamp).map_err(|error| self.unreadable(error))? {
            return Ok(self.rewind());
        }
        (self.identity, self.exhausted) = (Some(stamp.identity), None);
        self.found = Some(FileDates {
            created: metadata.created().ok(),
            modified: stamp.modified,
            length: stamp.len,
        });

        let limit = op.limits().file_bytes;
        // Stopping at the length seen keeps a busy writer from holding the reader for ever.
        let mut file = file.take(stamp.len - self.offset);
        // The buffer keeps its length, so that only its growth is ever zeroed.
        let (mut buffer, mut filled, mut chunk, mut dropped) = (Vec::new(), 0, CHUNKS.0, 0);
        loop {
            op.check_cancelled()?;
            let room = filled..filled + file.limit().min(chunk) as usize;
            buffer.resize(buffer.len().max(room.end), 0);
            let count = match file.read(&mut buffer[room]) {
                Ok(0) => break,
                Ok(count) => count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(self.unreadable(error)),
            };
            let searched = filled;
            (filled, chunk) = (filled + count, (chunk * 2).min(CHUNKS.1));
            let (mut last_line, mut flow) = (0..0, ControlFlow::Continue(()));
            for end in memchr::memchr_iter(b'\n', &buffer[searched..filled]).map(|at| searched + at)
            {
                let start = last_line.end;
                let length = std::mem::take(&mut dropped) + (end - start) as u64;
                let line = Some(&buffer[start..end]).filter(|_| length <= limit as u64);
                flow = show(
                    line.ok_or_else(|| too_long(self.offset, length).at(&self.path)),
                    self.offset,
                );
                (self.offset, last_line) = (self.offset + length + 1, start..end + 1);
                if flow.is_break() {
                    break;
                }
            }
            if !last_line.is_empty() {
                self.anchor = buffer
                    [last_line.end.saturating_sub(ANCHOR).max(last_line.start)..last_line.end]
                    .to_vec();
                buffer.copy_within(last_line.end..filled, 0);
                filled -= last_line.end;
            }
            if flow.is_break() && self.offset < stamp.len {
                return Ok(Growth::Grown);
            }
            if filled > limit {
                dropped += std::mem::take(&mut filled) as u64;
            }
        }
        self.exhausted = Some(stamp);
        Ok(Growth::Grown)
    }

    fn has_been_found(&self) -> bool {
        self.found.is_some() || self.offset > 0
    }

    /// Seeks to where the last read ended. False if the file has been rewritten since.
    fn seek(&self, file: &mut File, stamp: &Stamp) -> io::Result<bool> {
        if self.offset == 0 {
            return Ok(true);
        }
        let is_replaced = self.identity.is_some_and(|identity| identity != stamp.identity);
        if stamp.len < self.offset || is_replaced {
            return Ok(false);
        }
        file.seek(SeekFrom::Start(self.offset - self.anchor.len() as u64))?;
        let mut found = Vec::new();
        file.take(self.anchor.len() as u64).read_to_end(&mut found)?;
        Ok(found == self.anchor)
    }

    fn rewind(&mut self) -> Growth {
        *self = Self::new(std::mem::take(&mut self.path));
        Growth::Rewritten
    }

    fn unreadable(&self, error: io::Error) -> Error {
        Error::io("read the file", &self.path, error)
    }
}

pub(crate) fn too_long(offset: u64, length: u64) -> Error {
    let reason = format!("the line at byte {offset} was skipped for its {length} bytes");
    Error::new(ErrorKind::TooLarge, reason, "Raise `max_file_bytes`")
}

/// A file whose lines are read again by their offsets, which mostly lie close together.
pub(crate) struct LinesByOffset<'a> {
    path: &'a Path,
    /// `None` if the file is gone.
    file: Option<BufReader<File>>,
    position: u64,
    longest: u64,
}

impl<'a> LinesByOffset<'a> {
    pub(crate) fn open(op: Operation<'_>, path: &'a Path) -> Result<Self> {
        let file = open_regular(path)?.map(|(file, _)| BufReader::with_capacity(64 << 10, file));
        Ok(Self { path, file, position: 0, longest: op.limits().file_bytes as u64 + 1 })
    }

    /// From that offset to the end of its line. It is empty past the file's end.
    pub(crate) fn read(&mut self, offset: u64) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        if let Some(file) = &mut self.file {
            file.seek_relative(offset.wrapping_sub(self.position).cast_signed())
                .and_then(|()| file.take(self.longest).read_until(b'\n', &mut line))
                .map_err(|error| Error::io("read the file", self.path, error))?;
            self.position = offset + line.len() as u64;
        }
        Ok(line)
    }
}

/// Tells with one system call whether a folder needs listing again.
#[derive(Debug, Default)]
pub(crate) struct Listed {
    stamp: Option<Stamp>,
    /// Until the filesystem's clock has ticked, a further change could leave the same stamp.
    is_doubtful: bool,
}

impl Listed {
    /// Whether it may have changed, come or gone since the last call.
    pub(crate) fn has_changed(&mut self, folder: &Path) -> Result<bool> {
        let stamp = sys::folder_at(folder)?.as_ref().map(Stamp::of);
        let has_changed = self.is_doubtful || stamp != self.stamp;
        let is_fresh = |time: SystemTime| {
            let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            let tick = if since_epoch.subsec_nanos() == 0 { 3000 } else { 50 };
            sys::age(time) <= Duration::from_millis(tick)
        };
        self.is_doubtful = stamp.is_some_and(|it| is_fresh(it.changed.unwrap_or(it.modified)));
        self.stamp = stamp;
        Ok(has_changed)
    }

    /// Has the next call report a change, since the listing that followed this one failed.
    pub(crate) fn retry(&mut self) {
        self.is_doubtful = true;
    }

    /// When the folder last changed. `None` if there was none.
    pub(crate) fn modified(&self) -> Option<SystemTime> {
        self.stamp.map(|stamp| stamp.modified)
    }
}

/// Up to `most` bytes from that offset of a regular file, which a symlink may lead to.
pub(crate) fn read_from(path: &Path, offset: u64, most: usize) -> Result<Vec<u8>> {
    let unreadable = |error| Error::io("read the file", path, error);
    let mut bytes = Vec::new();
    let target = match fs::canonicalize(path) {
        Err(error) if sys::is_absent(&error) => return Ok(bytes),
        target => target.map_err(unreadable)?,
    };
    if let Some((mut file, _)) = open_regular(&target)?.filter(|(_, found)| offset < found.len()) {
        file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        file.take(most as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    }
    Ok(bytes)
}

/// All of a regular file that is within the limit. Unlike [`read_from`], it follows no symlink.
pub(crate) fn read_whole(op: Operation<'_>, path: &Path) -> Result<Vec<u8>> {
    op.check_cancelled()?;
    let (file, found) = open_regular_with(File::options().read(true), path)?;
    if found.len() > op.limits().file_bytes as u64 {
        return Err(op
            .limits()
            .file_too_large(found.len())
            .with_remedy("Raise `max_file_bytes`")
            .at(path));
    }
    let mut bytes = Vec::with_capacity(found.len() as usize);
    let read = file.take(found.len()).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(|error| Error::io("read the file", path, error))
}
