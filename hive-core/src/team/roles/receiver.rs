//! The one process that takes a member's mail.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    model::{Key, Listing, Message},
    store::{
        Operation,
        fork::{self, ForkSafeMutex, Origin},
        real_path,
    },
    team_files::{ProcessLock, ReceiverEntry, TeamFiles},
};

/// A receiver that has just been killed keeps its lock until the system has cleared it away.
const DYING_RECEIVER: Duration = Duration::from_millis(250);

/// What this process holds. Nothing is dropped while it is locked, since that writes.
static HELD: ForkSafeMutex<HeldNames> =
    ForkSafeMutex::new(HeldNames { roots: BTreeMap::new(), members: BTreeMap::new() });

struct HeldNames {
    /// By the real path of the root.
    roots: BTreeMap<PathBuf, Weak<ProcessLock>>,
    /// By the real path of the member's entry, and when its team was created.
    members: BTreeMap<(PathBuf, Option<Timestamp>), Weak<MailReceiver>>,
}

/// The right to take one member's mail. All the handles of a process share it, and it ends with the
/// last of them.
pub(super) struct MailReceiver {
    pub(super) origin: Origin,
    reservations: ForkSafeMutex<Vec<Weak<ReservedMail>>>,
    _entry: ReceiverEntry,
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
        let (root, path) = (real_path::of_directory(op.root())?, files.receiver(member));
        let key = (root.join(path.strip_prefix(op.root()).unwrap_or(&path)), files.created_at());
        // The caller's own timeout can be zero, and is for the mail.
        let op = op.store().begin_for(op.remaining().max(DYING_RECEIVER));
        let (op, _one_at_a_time) = op.queue_for(&key.0)?;
        let known = with_held(|held| held.members.get(&key).and_then(Weak::upgrade))?;
        if let Some(known) = known.filter(|it| it.origin.is_here()) {
            return Ok(known);
        }
        let process = process_lock(op, root)?;
        let dying = op.store().begin_for(DYING_RECEIVER);
        let claimed = dying.wait_for(|_| files.enter_receiver(op, member, &process))?;
        let _entry = claimed.ok_or_else(|| {
            let reason = format!("another process receives the mail of {member}");
            Error::conflict(reason, "End that process, or use another name")
                .at(&files.inbox(member))
        })?;
        let (origin, reservations) = Default::default();
        let new = Arc::new(Self { origin, reservations, _entry });
        with_held(|held| {
            held.members.retain(|_, it| it.strong_count() > 0);
            held.members.insert(key, Arc::downgrade(&new))
        })?;
        Ok(new)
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

/// Two threads can each take one at once, which costs only a file.
fn process_lock(op: Operation<'_>, root: PathBuf) -> Result<Arc<ProcessLock>> {
    let known = with_held(|held| held.roots.get(&root).and_then(Weak::upgrade))?;
    if let Some(known) = known.filter(|it| it.origin.is_here()) {
        return Ok(known);
    }
    let new = Arc::new(ProcessLock::take(op)?);
    with_held(|held| {
        held.roots.retain(|_, it| it.strong_count() > 0);
        held.roots.insert(root, Arc::downgrade(&new))
    })?;
    Ok(new)
}

fn with_held<T>(work: impl FnOnce(&mut HeldNames) -> T) -> Result<T> {
    // A forked child must not find it locked, or it could never receive.
    let _no_fork = fork::hold_off()?;
    Ok(work(&mut *HELD.lock()?))
}
