//! Tools' results that were written before their calls (see "late rows" in `releases`).

use std::collections::VecDeque;

use jiff::Timestamp;

use super::facts::push_bounded;
use crate::format::transcript::row::Row;

/// More results than this never wait at once, unless their calls were lost.
const MOST_WAITING: usize = 16;

/// The rows that wait for a call, oldest first. `T` is what their reader notes beside each.
pub(crate) struct EarlyResults<T>(VecDeque<EarlyResult<T>>);

pub(crate) struct EarlyResult<T> {
    /// The fingerprint of its call's id.
    id: u64,
    time: Option<Timestamp>,
    pub(crate) line: Vec<u8>,
    pub(crate) note: T,
}

impl<T> Default for EarlyResults<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> EarlyResults<T> {
    pub(crate) fn keep(&mut self, id: u64, row: &Row<'_>, note: T) {
        let line = row.object().bytes().to_vec();
        push_bounded(&mut self.0, EarlyResult { id, time: row.time(), line, note }, MOST_WAITING);
    }

    /// The result of the call with that id in that row, if it has come already.
    pub(crate) fn take(&mut self, id: u64, call: &Row<'_>) -> Option<EarlyResult<T>> {
        // A gateway may repeat ids, so an older result is that of another call.
        let at = self.0.iter().position(|it| it.id == id && it.time >= call.time())?;
        self.0.remove(at)
    }
}
