//! What a handle has sent lately, which a client may take before anyone reads it in the inbox.

use std::{collections::VecDeque, sync::Arc};

use crate::{error::Result, json::Object, model::Receipt, store::fork::ForkSafeMutex};

/// The most that a handle keeps of its sends, and again of the mail that no file holds any more.
pub(crate) const KEPT_MESSAGES: usize = 10_000;
pub(crate) const KEPT_BYTES: usize = 16 << 20;

pub(crate) struct OwnSend {
    pub(crate) receipt: Receipt,
    pub(crate) summary: Option<String>,
    pub(crate) color: Option<String>,
    pub(crate) extra: Object,
    /// The size of its row.
    pub(crate) bytes: usize,
}

#[derive(Default)]
pub(crate) struct OwnSends(ForkSafeMutex<KeptSends>);

#[derive(Default)]
struct KeptSends {
    latest: VecDeque<Arc<OwnSend>>,
    bytes: usize,
    count: usize,
}

impl OwnSends {
    pub(crate) fn add(&self, sends: impl Iterator<Item = OwnSend>) {
        // This fails only in a forked child. The mail is sent, and reading these then says why.
        let Ok(mut kept) = self.0.lock() else { return };
        for send in sends {
            kept.bytes += send.bytes;
            kept.count += 1;
            kept.latest.push_back(Arc::new(send));
            while kept.latest.len() > KEPT_MESSAGES || kept.bytes > KEPT_BYTES {
                kept.bytes -= kept.latest.pop_front().map_or(0, |oldest| oldest.bytes);
            }
        }
    }

    /// Those that are kept of the sends after the first `known`, and how many there have been.
    pub(crate) fn after(&self, known: usize) -> Result<(Vec<Arc<OwnSend>>, usize)> {
        let kept = self.0.lock()?;
        let new = (kept.count - known).min(kept.latest.len());
        Ok((kept.latest.range(kept.latest.len() - new..).cloned().collect(), kept.count))
    }
}
