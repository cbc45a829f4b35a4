//! Reading a journal, and carrying it on.

use std::{collections::VecDeque, mem, ops::Range, path::Path};

use super::{follower::Follower, report::Totals, subject::TimelineSubject};
use crate::{
    clock,
    error::{Error, Result},
    format::journal::{JournalHeader, JournalLine, JournalPart, JournalReader, JournalSubject},
    logging,
    model::{Prices, TimelineEntry, TimelineOptions, TimelineReport},
    session::Index,
    store::{
        Operation,
        append::{self, AppendFile},
        parallel,
    },
};

/// About how many bytes of its stored entries one poll gives.
const REPLAY_BYTES: u64 = 2 << 20;

/// A journal that is being added to.
pub(super) struct Journal {
    file: AppendFile,
    pub(super) unwritten: Vec<u8>,
    /// Where the stored entries are that have yet to be given, in batches, each with the `seq` before it.
    batches: VecDeque<(u64, Range<u64>)>,
}

impl Journal {
    /// A follower that knows all that the journal has, and adds to it. A journal that cannot be
    /// carried on is left as it is.
    pub(super) fn resume(
        op: Operation<'_>,
        root: &Index,
        path: &Path,
        mut subject: Option<TimelineSubject>,
        options: &TimelineOptions,
    ) -> Result<Follower> {
        let path = &std::path::absolute(path).map_err(|error| {
            Error::invalid(format!("the journal's path is not usable: {error}"), "Name a file")
        })?;
        let after = options.after.unwrap_or(0);
        let mut file = AppendFile::open(op, path, subject.is_some() && after == 0)?;
        let mut reader = JournalReader::default();
        let mut restored = None::<Follower>;
        let (mut length, mut unwritten) = (0, Vec::new());
        let mut is_from_elsewhere = false;
        let mut batches = VecDeque::<(u64, Range<u64>)>::new();
        file.read_lines(op, |line| {
            let end = length + line.len() as u64;
            match (reader.take(line)?, &mut restored) {
                (JournalPart::Torn, _) => return Ok(()),
                (JournalPart::Header(header), _) => {
                    is_from_elsewhere = header.root != op.root();
                    if is_from_elsewhere && matches!(header.subject, JournalSubject::Root(_)) {
                        check_has_moved(op, &header.root)?;
                    }
                    let subject = TimelineSubject::of_journal(op, header.subject, subject.take())?;
                    restored = Some(Follower::new(op, root, subject, options));
                }
                (JournalPart::Entry(line), Some(follower)) => {
                    match batches.back_mut() {
                        _ if line.entry.seq <= after => {}
                        Some((_, bytes)) if end - bytes.start < REPLAY_BYTES => bytes.end = end,
                        _ => batches.push_back((line.entry.seq - 1, length..end)),
                    }
                    follower.restore(*line);
                }
                _ => {}
            }
            length = end;
            // An editor may have saved it without its last newline.
            if !line.is_empty() && !line.ends_with(b"\n") {
                unwritten.push(b'\n');
            }
            Ok(())
        })?;
        let mut follower = match (restored, subject) {
            (Some(follower), _) => follower,
            (None, Some(subject)) => {
                (length, unwritten) = (0, Vec::new());
                let subject = subject.begun(op, root, options)?;
                let header =
                    JournalHeader { root: op.root().to_owned(), subject: subject.to_journal() };
                header.append_to(&mut unwritten)?;
                Follower::new(op, root, subject, options)
            }
            (None, None) => return Err(no_header(path)),
        };
        check_after(after, follower.log.last_seq(), path)?;
        // In the wrong root, a team that is still running would look as if it had ended.
        if is_from_elsewhere && !follower.has_files_here(op, clock::now())? {
            logging::journal_only_replayed(path, op.root());
            follower.has_ended = true;
            unwritten.clear();
        } else {
            file.start_at(length)?;
            follower.finish_restoring();
        }
        follower.log.journal = Some(Self { file, unwritten, batches });
        Ok(follower)
    }

    pub(super) fn is_replaying(&self) -> bool {
        !self.batches.is_empty()
    }

    /// The next batch of its stored entries.
    pub(super) fn replay(&mut self) -> Result<Vec<TimelineEntry>> {
        let Some((seq, bytes)) = self.batches.front().cloned() else { return Ok(Vec::new()) };
        let (mut reader, mut entries) = (JournalReader::after(seq), Vec::new());
        for line in self.file.read(bytes)?.split_inclusive(|byte| *byte == b'\n') {
            if let JournalPart::Entry(line) = reader.take(line)? {
                entries.push(line.entry);
            }
        }
        self.batches.pop_front();
        Ok(entries)
    }

    pub(super) fn write(&mut self, op: Operation<'_>) -> Result<()> {
        if !self.unwritten.is_empty() {
            self.file.append(op, &self.unwritten)?;
            self.unwritten = Vec::new();
        }
        Ok(())
    }
}

pub(crate) fn read_journal(
    op: Operation<'_>,
    path: &Path,
    after: u64,
) -> Result<Vec<TimelineEntry>> {
    let (mut entries, mut last_seq) = (Vec::new(), 0);
    for_each_entry(op, path, |entry| {
        last_seq = entry.seq;
        if entry.seq > after {
            entries.push(entry);
        }
    })?;
    check_after(after, last_seq, path).map(|()| entries)
}

pub(crate) fn report_from_journal(
    op: Operation<'_>,
    path: &Path,
    prices: Option<&Prices>,
) -> Result<TimelineReport> {
    let mut totals = Totals::default();
    for_each_entry(op, path, |entry| totals.add(&entry))?;
    Ok(totals.report(prices))
}

fn for_each_entry(
    op: Operation<'_>,
    path: &Path,
    mut show: impl FnMut(TimelineEntry),
) -> Result<()> {
    let (mut reader, mut has_header) = (JournalReader::default(), false);
    let (mut lines, mut bytes) = (Vec::new(), 0);
    append::read_lines(op, path, |line| {
        bytes += size_of::<Vec<u8>>() + line.len();
        lines.push(line.to_vec());
        if has_header && bytes < REPLAY_BYTES as usize && line.ends_with(b"\n") {
            return Ok(());
        }
        let decoded =
            parallel::map_lines(&lines, mem::take(&mut bytes), |it| JournalLine::decode(it));
        for (line, decoded) in lines.drain(..).zip(decoded?) {
            match reader.take_decoded(&line, decoded)? {
                JournalPart::Header(_) => has_header = true,
                JournalPart::Entry(line) => show(line.entry),
                JournalPart::Blank | JournalPart::Torn => {}
            }
        }
        Ok(())
    })?;
    if has_header { Ok(()) } else { Err(no_header(path)) }
}

/// The journal of a whole root can follow that root to another path, but must not mix two.
fn check_has_moved(op: Operation<'_>, root: &Path) -> Result<()> {
    if op.folder_identity(root)?.is_none() || op.is_same_folder(root, op.root())? {
        return Ok(());
    }
    let reason = format!("the journal is that of another root, {}", root.display());
    Err(Error::conflict(reason, "Name a new file, or open this one in that root"))
}

fn no_header(path: &Path) -> Error {
    let error =
        Error::corrupt("the journal has no whole first line, so it names no team or session");
    error.with_remedy("Start it with `timeline`, on the team or the session").at(path)
}

fn check_after(after: u64, last_seq: u64, path: &Path) -> Result<()> {
    if after <= last_seq {
        return Ok(());
    }
    let reason = format!("the journal ends at the entry {last_seq}, so it has no entry {after}");
    Err(Error::invalid(reason, "Check that it is the right journal, and all of it").at(path))
}
