//! The one process that takes a member's mail.
//!
//! Another can take over once that one has left, been removed, closed its lead or died.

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
        real_path, timed_out,
    },
    team::files::{ProcessLock, ReceiverEntry, TeamFiles},
};

/// A receiver that has just been killed keeps its lock until the system has cleared it away.
const DYING_RECEIVER: Duration = Duration::from_millis(250);

/// What this process holds.
static HELD: ForkSafeMutex<HeldNames> =
    ForkSafeMutex::new(HeldNames { roots: BTreeMap::new(), members: BTreeMap::new() });

struct HeldNames {
    /// By the real path of the root.
    roots: BTreeMap<PathBuf, Weak<ProcessLock>>,
    /// By the real path of the member's entry, and when its team was created.
    members: BTreeMap<(PathBuf, Option<Timestamp>), Weak<MailReceiver>>,
}

/// This process as the receiver of one member's mail. All its handles share it, and the name is free
/// once the last of them is dropped.
#[derive(Default)]
pub(super) struct MailReceiver {
    pub(super) origin: Origin,
    reservations: ForkSafeMutex<Vec<Weak<ReservedMail>>>,
    entry: ForkSafeMutex<Option<ReceiverEntry>>,
}

/// Keeps from `receive` what may be the answer to an open request, so that it is not taken twice.
pub(super) struct ReservedMail {
    sender: String,
    could_answer: fn(&Message) -> bool,
    /// Those that are known to be no answer.
    released: ForkSafeMutex<HashSet<Key<String>>>,
}

impl MailReceiver {
    /// The one that this process has for that member. It takes the name only with `hold`.
    pub(super) fn of(op: Operation<'_>, files: &TeamFiles, member: &str) -> Result<Arc<Self>> {
        let (root, path) = (real_path::of_directory(op.root())?, files.receiver(member));
        let key = (root.join(path.strip_prefix(op.root()).unwrap_or(&path)), files.created_at());
        with_held(|held| {
            held.members.retain(|_, it| it.strong_count() > 0);
            let known = held.members.get(&key).and_then(Weak::upgrade);
            known.filter(|it| it.origin.is_here()).unwrap_or_else(|| {
                let new = Arc::default();
                held.members.insert(key, Arc::downgrade(&new));
                new
            })
        })
    }

    /// Takes the name, unless it has it already. `conflict` if another process has it.
    pub(super) fn hold(&self, op: Operation<'_>, files: &TeamFiles, member: &str) -> Result<()> {
        // The caller's own timeout can be zero, and is for the mail.
        let op = op.store().begin_for(op.remaining().max(DYING_RECEIVER));
        let mut entry = op.lock(&self.entry)?.ok_or_else(|| {
            timed_out(format!("another thread is still taking the name {member}"))
        })?;
        if entry.as_ref().map_or(Ok(false), |it| it.is_in_place(op))? {
            return Ok(());
        }
        let (process, dying) = (process_lock(op)?, op.store().begin_for(DYING_RECEIVER));
        *entry = dying.wait_for(|_| files.enter_receiver(op, member, &process))?;
        entry.as_ref().map(drop).ok_or_else(|| {
            let reason = format!("another process receives the mail of {member}");
            Error::conflict(reason, "End that process, or use another name")
                .at(&files.inbox(member))
        })
    }

    /// False once the member has been removed, even if the name is in the roster again.
    pub(super) fn is_held(&self, op: Operation<'_>) -> Result<bool> {
        self.entry.lock()?.as_ref().map_or(Ok(false), |it| it.is_in_place(op))
    }

    /// Frees the name for another process, until a handle here receives again.
    pub(super) fn release(&self) {
        // Only a forked child can fail to lock it, and the name is not that child's to free.
        if let Ok(mut entry) = self.entry.lock() {
            *entry = None;
        }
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
        let open = || -> Result<Vec<_>> {
            Ok(self.reservations.lock()?.iter().filter_map(Weak::upgrade).collect())
        };
        // A request can end, or start, while the inbox is being read.
        let (before, mut mail, after) = (open()?, read()?, open()?);
        for reservation in before.iter().chain(&after) {
            let released = reservation.released.lock()?;
            mail.entries.retain(|it| !reservation.covers(it) || released.contains(&it.owned_key()));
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
fn process_lock(op: Operation<'_>) -> Result<Arc<ProcessLock>> {
    let root = real_path::of_directory(op.root())?;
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
