//! The one process that takes a member's mail.

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use jiff::Timestamp;

use crate::{
    error::{Error, ErrorKind, Result},
    model::{Key, Listing, Message},
    store::{
        Operation, WriterLock,
        fork::{self, ForkSafeMutex, Origin},
        real_path,
    },
    team_files::TeamFiles,
};

/// A receiver that has just been killed keeps its lock until the system has cleared it away.
const DYING_RECEIVER: Duration = Duration::from_millis(250);

static RECEIVERS: ForkSafeMutex<Vec<Weak<MailReceiver>>> = ForkSafeMutex::new(Vec::new());

/// The right to take one member's mail. All the handles of a process share it, and it ends with the
/// last of them.
pub(super) struct MailReceiver {
    /// The real path of its lock, and when its team was created.
    key: (PathBuf, Option<Timestamp>),
    pub(super) origin: Origin,
    reservations: ForkSafeMutex<Vec<Weak<ReservedMail>>>,
    _lock: WriterLock,
}

/// Keeps from `receive` what may be the answer to an open request, so that it is not taken twice.
pub(super) struct ReservedMail {
    sender: String,
    could_answer: fn(&Message) -> bool,
    /// Those that are known to be no answer.
    released: ForkSafeMutex<HashSet<Key<String>>>,
}

impl MailReceiver {
    /// `conflict` if another process has it.
    pub(super) fn claim(op: Operation<'_>, files: &TeamFiles, member: &str) -> Result<Arc<Self>> {
        let path = files.receiver_lock(member);
        let folder = real_path::of_directory(path.parent().unwrap_or(&path))?;
        let key = (folder.join(path.file_name().unwrap_or_default()), files.created_at());
        let claimed = op.store().begin_for(DYING_RECEIVER).wait_for(|op| {
            let is_it = |it: &Arc<Self>| it.key == key && it.origin.is_here();
            if let Some(known) = with_all(|all| all.iter().filter_map(Weak::upgrade).find(is_it))? {
                return Ok(Some(known));
            }
            let _lock = match op.without_waiting().take_writer_lock(&path) {
                Err(error) if error.kind() == ErrorKind::LockTimeout => return Ok(None),
                lock => lock?,
            };
            let (origin, reservations) = Default::default();
            let new = Arc::new(Self { key: key.clone(), origin, reservations, _lock });
            with_all(|all| all.push(Arc::downgrade(&new))).map(|()| Some(new))
        })?;
        claimed.ok_or_else(|| {
            let reason = format!("another process receives the mail of {member}");
            Error::conflict(reason, "End that process, or use another name")
                .at(&files.inbox(member))
        })
    }

    /// Reserves that sender's new messages, for as long as the result is kept.
    pub(super) fn reserve(
        &self,
        sender: &str,
        could_answer: fn(&Message) -> bool,
        earlier: HashSet<Key<String>>,
    ) -> Result<Arc<ReservedMail>> {
        let (sender, released) = (sender.to_owned(), ForkSafeMutex::new(earlier));
        let new = Arc::new(ReservedMail { sender, could_answer, released });
        let mut all = self.reservations.lock()?;
        all.retain(|it| it.strong_count() > 0);
        all.push(Arc::downgrade(&new));
        Ok(new)
    }

    /// Removes the reserved messages from what `read` gives.
    pub(super) fn unreserved(
        &self,
        read: impl FnOnce() -> Result<Listing<Message>>,
    ) -> Result<Listing<Message>> {
        let open = || {
            self.reservations.lock().map(|all| Vec::from_iter(all.iter().filter_map(Weak::upgrade)))
        };
        // A request can end, or start, while the inbox is being read.
        let (before, mut mail, after) = (open()?, read()?, open()?);
        for reservation in before.iter().chain(&after) {
            let released = reservation.released.lock()?;
            let is_free =
                |it: &Message| !reservation.covers(it) || released.contains(&it.owned_key());
            mail.entries.retain(is_free);
        }
        Ok(mail)
    }
}

impl ReservedMail {
    pub(super) fn covers(&self, message: &Message) -> bool {
        message.sender == self.sender && (self.could_answer)(message)
    }

    pub(super) fn release(&self, message: &Message) -> Result<()> {
        self.released.lock()?.insert(message.owned_key());
        Ok(())
    }
}

fn with_all<T>(work: impl FnOnce(&mut Vec<Weak<MailReceiver>>) -> T) -> Result<T> {
    // A forked child must not find the list locked, or it could never receive.
    let _no_fork = fork::hold_off()?;
    let mut all = RECEIVERS.lock()?;
    all.retain(|it| it.strong_count() > 0);
    Ok(work(&mut all))
}
