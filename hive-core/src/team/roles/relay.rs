//! Carrying mail to a headless lead, which does not read its inbox.

use std::{fmt, sync::Arc, time::Duration};

use super::receiver::MailReceiver;
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        inbox::InboxIndex,
        stream::input::{Author, turn_line, user_line},
        transcript::frame,
    },
    model::{Batch, Draft, Message},
    session::registry,
    store::{
        WriterLock,
        fork::{ForkSafeMutex, Origin},
    },
    team::{
        Team,
        mail::{Inbox, flag_duplicates},
        take_lock_or,
    },
};

/// The one relay of a team's lead. It hands out the lead's unread mail, and the caller writes that
/// to the lead's standard input.
///
/// It only ever marks mail read, which no watcher reports as new, so one can drive the other.
#[derive(Clone)]
pub struct Relay {
    team: Team,
    lead: String,
    locks: Arc<ForkSafeMutex<Option<RelayLocks>>>,
    origin: Origin,
}

type RelayLocks = (WriterLock, Arc<MailReceiver>);

impl Team {
    /// Becomes the relay to this team's lead, until it is closed or dropped, or its process ends.
    ///
    /// ```
    /// use std::io::Write;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # use std::time::Duration;
    /// # team.send("team-lead", "hello")?;
    /// # let mut lead_stdin = Vec::new();
    /// let relay = team.relay()?;
    /// while let Some(batch) = relay.next_batch(Duration::ZERO)? {
    ///     lead_stdin.write_all(batch.line.as_deref().unwrap_or_default().as_bytes())?;
    ///     relay.acknowledge(&batch)?;
    /// }
    /// assert_eq!(team.sent_messages()?[0].text, "hello");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `conflict` if the team has a relay already, or another process or a client in a terminal
    /// takes the lead's mail.
    pub fn relay(&self) -> Result<Relay> {
        let lead = self.lead_name_or_error()?;
        let (op, path) = (self.store.begin(), self.files.relay_lock());
        let taken = Error::conflict("the team has a relay already", "Close that one first");
        let writer_lock = take_lock_or(op.without_waiting(), &path, taken.at(&path))?;
        if registry::is_lead_in_terminal(op, &self.files.live_config(op)?.unwrap_or_default())? {
            let reason = "a running client leads the team in a terminal, and takes its mail";
            let remedy = "Send to it, or follow the team's `timeline`";
            return Err(Error::conflict(reason, remedy).at(&self.files.inbox(&lead)));
        }
        let receiver = MailReceiver::of(op, &self.files, &lead)?;
        receiver.hold(op, &self.files, &lead)?;
        let locks = Arc::new(ForkSafeMutex::new(Some((writer_lock, receiver))));
        Ok(Relay { team: self.clone(), lead, locks, origin: Origin::here() })
    }
}

impl Relay {
    wait_controls!(team.store);

    /// The oldest unread mail, waiting up to `timeout` for some. `None` at the deadline.
    ///
    /// The same mail is handed out again, to this relay or the next, until it is acknowledged.
    ///
    /// # Errors
    ///
    /// `not_found` once the team has ended, and `cancelled` once the relay is closed.
    pub fn next_batch(&self, timeout: Duration) -> Result<Option<Batch>> {
        self.team.store.begin_for(timeout).wait_for(|op| {
            self.team.files.load(op)?;
            let unread = self.inbox()?.unread_in(op)?.into_iter().take(frame::MOST_IN_A_TURN);
            // The name is taken again, since closing a `Lead` of this process frees it.
            let receiver = self.locks.lock()?.as_ref().map(|locks| Arc::clone(&locks.1));
            if let Some(receiver) = receiver.filter(|_| unread.len() > 0) {
                receiver.hold(op, &self.team.files, &self.lead)?;
            }
            let (control, messages): (Vec<_>, Vec<_>) = unread.partition(Message::is_control);
            let text = (!messages.is_empty()).then(|| frame::render_all(&messages, |_| false));
            let line = text.map(|text| turn_line(&text, Author::Program, None));
            Ok((line.is_some() || !control.is_empty()).then_some(Batch { line, messages, control }))
        })
    }

    /// Says that the batch has been passed on: keeps its prose in `sentMessages.json`, and marks
    /// all of it read, even if keeping it fails.
    pub fn acknowledge(&self, batch: &Batch) -> Result<()> {
        let (op, inbox) = (self.team.store.begin(), self.inbox()?);
        self.team.files.load(op)?;
        let loaded = inbox.load(op)?;
        let prose: Vec<&Message> = batch.messages.iter().collect();
        let rows: Vec<&[u8]> =
            loaded.rows().rows_of(&prose).iter().map(|row| row.bytes()).collect();
        // Mark the batch read even if `sentMessages.json` cannot be written, or the lead would get
        // it again and again.
        let kept = self.team.keep_sent(op, &self.lead, &rows);
        let all = Vec::from_iter(batch.messages.iter().chain(&batch.control));
        let marked = inbox.mark_delivered(self.team.store.begin(), &all);
        let count = marked.map_err(|error| error.after_write_if(kept == Ok(true)))?;
        kept.map_err(|error| error.after_write_if(count > 0))?;
        inbox.archive_if_due(op);
        Ok(())
    }

    /// Keeps the user's own words in `sentMessages.json`, and gives the line that says them to the
    /// lead. They pass through no inbox, and are as if typed: `@path` attaches that file.
    pub fn say(&self, message: impl Into<Draft>) -> Result<String> {
        let op = self.team.store.begin();
        let draft = message.into();
        let (row, mut receipt) = self.inbox()?.encode(op, None, &draft)?;
        let kept = op.load::<InboxIndex>(&self.team.files.sent_messages())?;
        let earlier = kept.rows().with_stored_ids(|id| id == receipt.id);
        flag_duplicates(&earlier, &[draft], [&mut receipt])?;
        self.team.keep_sent(op, &self.lead, &[&row])?;
        Ok(user_line(&receipt.text))
    }

    /// Lets another relay take over, and ends the waits of this one's clones.
    pub fn close(&self) {
        // Only a forked child can fail to lock it, and the relay is not that child's to close.
        if let Ok(mut locks) = self.locks.lock() {
            *locks = None;
        }
    }

    fn inbox(&self) -> Result<Inbox> {
        self.origin.check("relay")?;
        match *self.locks.lock()? {
            Some(_) => Ok(Inbox::new(&self.team.store, &self.team.files, &self.lead)),
            None => Err(Error::new(ErrorKind::Cancelled, "the relay is closed", "Start a new one")),
        }
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay").field("team", &self.team.name()).finish_non_exhaustive()
    }
}
