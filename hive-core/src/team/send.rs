//! Sending mail.

use std::time::Duration;

use super::Team;
use crate::{
    error::{Error, Result},
    format::releases,
    model::{Delivery, Draft, Receipt},
    store::Operation,
};

/// How long a broadcast waits for one inbox before it goes on to the next, to come back later.
const FIRST_TRY: Duration = Duration::from_millis(50);

impl Team {
    /// Puts a message in a member's inbox. When this returns, the message is in the file.
    ///
    /// ```
    /// use hive_core::{Draft, Hive};
    ///
    /// # let root = tempfile::tempdir()?;
    /// let team = Hive::open(&root)?.create_team("review")?;
    /// team.add_member("bob")?;
    /// let receipt = team.send("bob", Draft::new("Leave auth.ts alone").summary("auth.ts"))?;
    /// assert_eq!(team.inbox("bob")?.unread()?[0].id, receipt.id);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended, or the recipient is neither a member nor `user` (see
    /// [`Draft::allow_unknown`]). `invalid_input` for prose that the client would obey as a control
    /// message. `corrupt` if the inbox is damaged.
    pub fn send(&self, to: &str, message: impl Into<Draft>) -> Result<Receipt> {
        self.send_in(self.store.begin(), to, message.into())
    }

    /// Sends several messages to one member in one commit: all of them, in order, or none.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// let receipts = team.send_many("bob", ["First this", "Then that"])?;
    /// assert_eq!(receipts[1].text, "Then that");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn send_many(
        &self,
        to: &str,
        messages: impl IntoIterator<Item: Into<Draft>>,
    ) -> Result<Vec<Receipt>> {
        let drafts: Vec<Draft> = messages.into_iter().map(Into::into).collect();
        self.inbox(to)?.deliver_all(self.store.begin(), &drafts)
    }

    /// Sends to every member but the sender. One failure does not stop the others, and one locked
    /// inbox does not hold them up.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// for delivery in team.broadcast("The build is red")? {
    ///     if let Err(error) = delivery.result {
    ///         eprintln!("{} was not told: {error}", delivery.recipient);
    ///     }
    /// }
    /// # assert_eq!(team.inbox("bob")?.unread()?.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn broadcast(&self, message: impl Into<Draft>) -> Result<Vec<Delivery>> {
        let (op, draft) = (self.store.begin(), message.into());
        draft.check(op.limits())?;
        let mut recipients = self.files.known_recipients(op, self.files.load(op)?.config())?;
        recipients.retain(|name| name != draft.sender_name());
        let mut deliveries = Vec::new();
        for recipient in recipients {
            let first_try = op.restarted(op.remaining().min(FIRST_TRY));
            let result = self.send_in(first_try, &recipient, draft.clone());
            deliveries.push(Delivery { recipient, result });
        }
        for Delivery { recipient, result } in &mut deliveries {
            if result.as_ref().is_err_and(Error::is_busy) {
                *result = self.send_in(op, recipient, draft.clone());
            }
        }
        Ok(deliveries)
    }

    /// Adds the cause to a timeout, if that member is a lead who reads no mail.
    pub(super) fn explain_timeout(&self, error: Error, recipient: &str) -> Error {
        // A config that cannot be read only leaves the error as it is.
        if let Ok(Some(config)) = self.files.live_config(self.store.begin().without_waiting())
            && releases::lead_without_mail(&config) == Some(recipient)
        {
            let (cause, remedy) = releases::LONE_LEAD;
            return error.because(cause).with_remedy(remedy);
        }
        error
    }

    pub(super) fn send_in(&self, op: Operation<'_>, to: &str, draft: Draft) -> Result<Receipt> {
        self.inbox(to)?.deliver(op, draft)
    }
}
