//! What the transcripts tell about a team: its history, receipts, spend and background work.

use std::{collections::BTreeMap, time::Duration};

use super::Team;
use crate::{
    error::{Error, ErrorKind, Result},
    model::{
        HistoryEntry, HistoryQuery, Listing, MessageState, Receipt, Transcript, Usage, UsageReport,
    },
    session::background::BackgroundTracker,
};

impl Team {
    /// Every message between the members, oldest first, from the inboxes and the transcripts.
    ///
    /// A later call on this handle or a clone reads only what is new.
    ///
    /// Transcripts are written a moment late. So an entry can appear behind the newest cursor, and
    /// its id and time can change when its sender's record is read after its recipient's. A message
    /// that the client deleted unseen may be known only to a handle that sent or read it. Older
    /// clients do not escape frames, so a text can forge an entry, and a message that they show
    /// twice appears twice once its inbox is gone.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// team.send("bob", "hello")?;
    /// let entry = &team.history()?[0];
    /// assert_eq!(format!("{} to {}: {}", entry.sender, entry.recipient, entry.state), "user to bob: queued");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended: use [`Hive::session`](crate::Hive::session) then.
    pub fn history(&self) -> Result<Listing<HistoryEntry>> {
        self.history_with(HistoryQuery::new())
    }

    /// A part of the [`history`](Self::history).
    ///
    /// # Errors
    ///
    /// Also `invalid_input` for a cursor that no entry could have.
    pub fn history_with(&self, query: HistoryQuery) -> Result<Listing<HistoryEntry>> {
        self.history.entries(self.store.begin(), &query)
    }

    /// How far the message has come.
    ///
    /// Two messages with the same sender and text can be mistaken for each other, so make texts
    /// distinct where that matters.
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended.
    pub fn message_state(&self, receipt: &Receipt) -> Result<MessageState> {
        self.wait_for_state(receipt, MessageState::Queued, Duration::ZERO)
    }

    /// Waits until the recipient has taken the message, and gives its state, which may be `Seen`.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// # use std::time::Duration;
    /// let receipt = team.send("bob", "hello")?;
    /// team.inbox("bob")?.mark_read([&receipt.id])?; // as bob's client would
    /// let state = team.wait_until_taken(&receipt, Duration::from_secs(60))?;
    /// assert_eq!(state, hive_core::MessageState::Taken);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `timeout` if it is still queued then, `not_found` if the team ends, and `conflict` if the
    /// recipient is a spawned agent that has crashed.
    pub fn wait_until_taken(&self, receipt: &Receipt, timeout: Duration) -> Result<MessageState> {
        self.wait_for_state(receipt, MessageState::Taken, timeout)
    }

    /// Waits until the message is in the recipient's transcript. That never happens for a member
    /// without one, nor for a control message that the client keeps from its model.
    ///
    /// # Errors
    ///
    /// `timeout`, with the state that it reached, and otherwise as for
    /// [`wait_until_taken`](Self::wait_until_taken).
    pub fn wait_until_seen(&self, receipt: &Receipt, timeout: Duration) -> Result<MessageState> {
        self.wait_for_state(receipt, MessageState::Seen, timeout)
    }

    /// What each member has spent, by the transcripts. A later call reads only what is new.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// for (member, usage) in team.usage()? {
    ///     println!("{member}: {} tokens in, {} out", usage.input_tokens, usage.output_tokens);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended: use [`Hive::session`](crate::Hive::session) then.
    pub fn usage(&self) -> Result<BTreeMap<String, Usage>> {
        self.transcripts.usage(self.store.begin())
    }

    /// [`usage`](Self::usage), with the subagents', the total, and what could not be attributed.
    pub fn usage_report(&self) -> Result<UsageReport> {
        self.transcripts.usage_report(self.store.begin())
    }

    /// The transcripts of the lead, the teammates and their subagents, oldest first.
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended.
    pub fn transcripts(&self) -> Result<Listing<Transcript>> {
        self.transcripts.list(self.store.begin())
    }

    /// A tracker that follows the team's transcripts from their start.
    pub fn background_tracker(&self) -> BackgroundTracker {
        BackgroundTracker::new(&self.store, Some(&self.transcripts))
    }

    fn wait_for_state(
        &self,
        receipt: &Receipt,
        wanted: MessageState,
        timeout: Duration,
    ) -> Result<MessageState> {
        let (inbox, wait) = (self.inbox(&receipt.recipient)?, self.store.begin_for(timeout));
        let mut state = MessageState::Queued;
        let reached = wait.wait_for(|op| {
            // Asked first, so that all that the recipient did before its end is among what is read.
            let config = self.files.live_config(op)?.unwrap_or_default();
            let may_come = self.check_not_crashed(op, &config, &receipt.recipient);
            state = self.history.states_of(op, std::slice::from_ref(receipt))?[0];
            if state >= wanted { Ok(Some(state)) } else { may_come.map(|()| None) }
        })?;
        reached.ok_or_else(|| {
            let reason = format!("the message is {state} but not {wanted} after {timeout:.1?}");
            let remedy = "Wait again: a busy agent gets its mail when its turn ends";
            let error = Error::new(ErrorKind::Timeout, reason, remedy).at(inbox.path());
            self.explain_timeout(error, &receipt.recipient)
        })
    }
}
