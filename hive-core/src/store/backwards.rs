//! A file's lines from its end to its start, a block at a time, so that its last ones cost the same
//! however long it is.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::Path,
    time::SystemTime,
};

use super::{
    folder::Version,
    operation::Operation,
    snapshot::open_regular,
    sys::Stamp,
    tail::{ANCHOR, too_long},
};
use crate::error::{Error, Result};

/// Blocks start small, since many reads end at the last rows, and double up to the second size.
const BLOCKS: (u64, u64) = (8 << 10, 256 << 10);

pub(crate) struct Backwards<'a> {
    op: Operation<'a>,
    path: &'a Path,
    file: File,
    stamp: Stamp,
    /// The lines between these offsets are left to give.
    start: u64,
    end: u64,
    buffer: Vec<u8>,
    block_bytes: u64,
    /// The lines that were over the limit.
    pub(crate) skipped: Vec<Error>,
}

/// The end of a file's last whole line, and what shows later that all before it is still there.
#[derive(Clone, Debug)]
pub(crate) struct Mark {
    pub(crate) offset: u64,
    identity: (u64, u64),
    anchor: Vec<u8>,
}

impl<'a> Backwards<'a> {
    /// `None` if there is no such file. What is added to it later is left out.
    pub(crate) fn open(op: Operation<'a>, path: &'a Path) -> Result<Option<Self>> {
        Ok(open_regular(path)?.map(|(file, metadata)| {
            let (stamp, buffer, skipped) = (Stamp::of(&metadata), Vec::new(), Vec::new());
            Self {
                op,
                path,
                file,
                stamp,
                start: 0,
                end: stamp.len,
                buffer,
                block_bytes: BLOCKS.0,
                skipped,
            }
        }))
    }

    pub(crate) fn len(&self) -> u64 {
        self.stamp.len
    }

    pub(crate) fn version(&self) -> Version {
        Version(self.stamp)
    }

    pub(crate) fn modified(&self) -> SystemTime {
        self.stamp.modified
    }

    /// Gives only the lines between those offsets from now on. Each must be the start of a line.
    pub(crate) fn restrict(&mut self, start: u64, end: u64) {
        (self.start, self.end) = (start, end.min(self.stamp.len));
        self.block_bytes = BLOCKS.1;
    }

    pub(crate) fn mark(&mut self) -> Result<Mark> {
        let offset = self.line_start(self.stamp.len)?;
        let anchor = self.read(offset.saturating_sub(ANCHOR as u64), offset)?.to_vec();
        Ok(Mark { offset, identity: self.stamp.identity, anchor })
    }

    /// Whether it has at most grown since that mark was taken.
    pub(crate) fn has(&mut self, Mark { offset, identity, anchor }: &Mark) -> Result<bool> {
        let may_have = *identity == self.stamp.identity && *offset <= self.stamp.len;
        Ok(may_have && self.read(offset - anchor.len() as u64, *offset)? == anchor)
    }

    /// The lines before those that it gave last, and their offset. Only the file's last line can lack
    /// its newline.
    pub(crate) fn previous(&mut self) -> Result<Option<(u64, &[u8])>> {
        while self.start < self.end {
            let end = self.end;
            let from = end.saturating_sub(self.block_bytes).max(self.start);
            self.block_bytes = (self.block_bytes * 2).min(BLOCKS.1);
            let is_first = from == self.start;
            let block = self.read(from, end)?;
            let newline = memchr::memchr(b'\n', &block[..block.len() - 1]);
            if let Some(partial) = if is_first { Some(0) } else { newline.map(|at| at + 1) } {
                self.end = from + partial as u64;
                return Ok(Some((self.end, &self.buffer[partial..(end - from) as usize])));
            }
            // The block is all within one line.
            let start = self.line_start(from)?.max(self.start);
            self.end = start;
            if end - start <= self.op.limits().file_bytes as u64 + 1 {
                return self.read(start, end).map(|line| Some((start, line)));
            }
            self.skipped.push(too_long(start, end - start - 1).at(self.path));
        }
        Ok(None)
    }

    /// The offset after the last newline before that one.
    pub(crate) fn line_start(&mut self, mut end: u64) -> Result<u64> {
        let mut bytes = ANCHOR as u64;
        while end > 0 {
            let from = end.saturating_sub(bytes);
            if let Some(at) = memchr::memrchr(b'\n', self.read(from, end)?) {
                return Ok(from + at as u64 + 1);
            }
            (end, bytes) = (from, (bytes * 8).min(BLOCKS.1));
        }
        Ok(0)
    }

    fn read(&mut self, start: u64, end: u64) -> Result<&[u8]> {
        self.op.check_cancelled()?;
        let length = (end - start) as usize;
        // The buffer keeps its length, so that only its growth is ever zeroed.
        self.buffer.resize(self.buffer.len().max(length), 0);
        let bytes = &mut self.buffer[..length];
        match self.file.seek(SeekFrom::Start(start)).and_then(|_| self.file.read_exact(bytes)) {
            Ok(()) => Ok(bytes),
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                let error = Error::corrupt("the file was cut short while it was being read");
                Err(error.with_remedy("Try again").at(self.path))
            }
            Err(error) => Err(Error::io("read the file", self.path, error)),
        }
    }
}
