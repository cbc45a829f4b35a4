//! What the transcripts add to the team files.
//!
//! `catalog` finds the files, `reader` follows them, `notes` keeps what each one's rows say and
//! `owners` decides whose it is. The calls in the other modules are views of that.

mod board;
mod catalog;
mod history;
mod ledger;
mod mailbag;
mod merge;
mod notes;
mod owners;
mod reader;
mod receipts;
mod session;
mod signs;
mod source;
mod tracker;
mod transcripts;
mod usage;

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    sync::MutexGuard,
};

pub use self::{
    history::{HistoryEntry, HistoryQuery},
    receipts::MessageState,
    session::Session,
    tracker::{BackgroundOutput, BackgroundTracker},
    transcripts::{Transcript, TranscriptRole, TranscriptRows},
    usage::{Activity, ModelUsage, Price, Prices, Usage, UsageReport},
};
pub use crate::format::transcript::{
    background::{BackgroundKind, BackgroundState, BackgroundTask},
    notification::TaskNotification,
};
use crate::{
    Error, Result,
    store::{Operation, fork::ForkSafeMutex},
};

/// What a handle and its clones have read so far.
#[derive(Default)]
pub(crate) struct Memory(ForkSafeMutex<Known>);

#[derive(Default)]
struct Known {
    reader: reader::Reader,
    mailbag: mailbag::Mailbag,
    /// The merged history, and the revisions of the reader and the mailbag that it came from.
    feed: Option<((u64, u64), merge::Feed)>,
}

impl Memory {
    fn lock(&self, op: Operation<'_>) -> Result<MutexGuard<'_, Known>> {
        op.lock(&self.0)?.ok_or_else(|| {
            let reason = "another call is still reading the transcripts";
            Error::still_busy(reason).at(op.root())
        })
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}

/// Stands for an id or a text in a table, which then need not hold it.
fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
