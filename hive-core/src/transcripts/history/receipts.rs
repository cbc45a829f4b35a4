//! How far a sent message has come.

use std::path::Path;

use super::table::KnownMessage;
use crate::{
    error::{Error, ErrorKind, Result},
    model::{MessageState, Receipt},
    store::Operation,
    transcripts::source::TranscriptSource,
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
        let (message, mut state) = (KnownMessage::of_receipt(receipt), MessageState::Queued);
        let reached = wait.wait_for(|op| {
            let known = self.refresh_mail(op)?;
            known.reader.check_readable()?;
            // An inbox that cannot be read must not pass for a drained one.
            if let Some(error) = known.feed.files.failure_of(inbox) {
                return Err(error.clone());
            }
            state = known.feed.table.state_of(&message);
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
