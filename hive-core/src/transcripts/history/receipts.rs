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
    /// Waits until the message has come that far, for as long as `may_come` agrees. `inbox` is the
    /// file that it was sent to.
    pub(crate) fn wait_for_state(
        &self,
        wait: Operation<'_>,
        inbox: &Path,
        receipt: &Receipt,
        wanted: MessageState,
        may_come: impl Fn(Operation<'_>) -> Result<()>,
    ) -> Result<MessageState> {
        let (message, mut state) = (KnownMessage::of_receipt(receipt), MessageState::Queued);
        let reached = wait.wait_for(|op| {
            // Asked first, so that all that the recipient did before its end is among what is read.
            let may_come = if wanted > MessageState::Queued { may_come(op) } else { Ok(()) };
            let known = self.refresh_mail(op)?;
            known.reader.check_readable()?;
            // An inbox that cannot be read must not pass for a drained one.
            if let Some(error) = known.feed.files.failure_of(inbox) {
                return Err(error.clone());
            }
            state = known.feed.table.state_of(&message);
            if state >= wanted { Ok(Some(state)) } else { may_come.map(|()| None) }
        })?;
        reached.ok_or_else(|| {
            let reason =
                format!("the message is {state} but not {wanted} after {:.1?}", wait.timeout());
            let remedy = "Wait again: a busy agent gets its mail when its turn ends";
            Error::new(ErrorKind::Timeout, reason, remedy).at(inbox)
        })
    }
}
