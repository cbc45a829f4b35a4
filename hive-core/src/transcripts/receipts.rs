//! How far a sent message has come.

use std::path::Path;

use super::{merge, source::TranscriptSource};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{MessageState, Receipt},
    store::Operation,
};

impl TranscriptSource {
    /// Waits until the message has come that far. `inbox` is the file that it was sent to.
    pub(crate) fn wait_for_state(
        &self,
        wait: Operation<'_>,
        inbox: &Path,
        receipt: &Receipt,
        wanted: MessageState,
    ) -> Result<MessageState> {
        let (mut merged, mut state) = (None, MessageState::Queued);
        let reached = wait.wait_for(|op| {
            let known = self.refresh(op, true)?;
            known.reader.check_readable()?;
            // An inbox that cannot be read must not pass for a drained one.
            if let Some(error) =
                known.inbox_archive.files.get(inbox).and_then(|f| f.failure.clone())
            {
                return Err(error);
            }
            let revision = Some((known.reader.revision, known.inbox_archive.revision));
            if merged != revision {
                (merged, state) = (revision, merge::state(&known, receipt));
            }
            Ok(Some(state).filter(|state| *state >= wanted))
        })?;
        reached.ok_or_else(|| {
            let reason =
                format!("the message is {state} but not {wanted} after {:.1?}", wait.timeout());
            let remedy = "Wait again: a busy agent gets its mail when its turn ends";
            Error::new(ErrorKind::Timeout, reason, remedy).at(inbox)
        })
    }
}
