//! The queue among Hive's own writers: `flock` on a permanent file, which the client ignores.

use std::{
    fs::{File, Metadata},
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
};

use super::{
    fork,
    fork::Origin,
    operation::{Operation, SLICE},
    owner,
    queue::{QueuePlace, Queues},
    snapshot::open_regular_with,
    sys,
    sys::Stamp,
};
use crate::error::{Error, ErrorKind, Result};

/// A helper thread stays blocked after its caller gives up, so their number needs a limit.
const MOST_WAITING_THREADS: usize = 64;
static WAITING_THREADS: AtomicUsize = AtomicUsize::new(0);

static WRITERS: Queues<()> = Queues::new();

/// The file that the writers of a JSON file queue on. A task list has one for all of its files.
pub(crate) fn writer_lock_for(file: &Path) -> PathBuf {
    file.with_extension("lock")
}

/// The right to write, given up on drop.
#[must_use]
pub(crate) struct WriterLock(Arc<File>, Origin);

impl Drop for WriterLock {
    fn drop(&mut self) {
        // A forked child shares the lock. So closing would not free it, and the child must not.
        if self.1.is_here() {
            let _ = fs4::FileExt::unlock(&*self.0);
        }
    }
}

impl Operation<'_> {
    /// Waits behind the other threads of this process that queue for `path`. A thread that waits
    /// here has no file open and does not poll, so any number can.
    ///
    /// Gives the call's clock from here on, and its place. A call that may not wait takes no place.
    pub(crate) fn queue_for(self, path: &Path) -> Result<(Self, Option<QueuePlace>)> {
        if self.timeout().is_zero() {
            return Ok((self, None));
        }
        let place = WRITERS.join(path, ())?;
        if place.joined_behind == 0 {
            return Ok((self, Some(place)));
        }
        loop {
            let (is_first, moved) = place.status();
            let op = self.renewed_at(moved);
            if is_first {
                return Ok((op, Some(place)));
            }
            if op.remaining().is_zero() {
                return Err(op.lock_timeout(path));
            }
            op.park(op.remaining()).map_err(|error| error.at(path))?;
        }
    }

    pub(crate) fn take_writer_lock(&self, path: &Path) -> Result<WriterLock> {
        let failed = |error| Error::io("lock the file", path, error);
        self.check_may_lock()?;
        self.check_inside_root(path.parent().unwrap_or(path))?;
        loop {
            let (file, opened) = open_or_create(path)?;
            let writer_lock = match fs4::FileExt::try_lock(&*file) {
                Ok(()) => Some(WriterLock(file, Origin::here())),
                Err(fs4::TryLockError::WouldBlock) => self.block_on(file, path)?,
                Err(fs4::TryLockError::Error(error)) => return Err(failed(error)),
            };
            if let Some(writer_lock) = writer_lock {
                // The file is another one if its team was deleted and made again meanwhile.
                let present = sys::inspect(path).map_err(failed)?;
                if present
                    .is_some_and(|now| Stamp::of(&now).identity == Stamp::of(&opened).identity)
                {
                    return Ok(writer_lock);
                }
            }
            if !self.pause(SLICE)? {
                return Err(self.lock_timeout(path));
            }
        }
    }

    /// Whoever waits for it meanwhile finds that the file is gone, and makes another.
    pub(crate) fn remove_writer_lock(&self, path: &Path) -> Result<()> {
        let _held = self.take_writer_lock(path)?;
        self.remove_file(path)
    }

    /// Whether anyone holds it. Those who only ask do not get in each other's way.
    pub(crate) fn is_writer_lock_held(&self, path: &Path) -> Result<bool> {
        let opened = fork::open_lock_file(|| open_regular_with(File::options().read(true), path));
        let Some((file, _)) = Error::unless_not_found(opened)? else { return Ok(false) };
        match fs4::FileExt::try_lock_shared(&*file) {
            Ok(()) => {
                drop(WriterLock(file, Origin::here()));
                Ok(false)
            }
            Err(fs4::TryLockError::WouldBlock) => Ok(true),
            Err(fs4::TryLockError::Error(error)) => Err(Error::io("lock the file", path, error)),
        }
    }

    /// Blocks on a helper thread, which is fairer than polling. `None` if there is no thread.
    fn block_on(&self, file: Arc<File>, path: &Path) -> Result<Option<WriterLock>> {
        if self.remaining().is_zero() {
            return Ok(None);
        }
        let Some(place) = WaiterSlot::reserve() else { return Ok(None) };
        let (sender, receiver) = mpsc::sync_channel(1);
        let waiter = thread::Builder::new().name("hive-lock".into()).spawn(move || {
            let _place = place;
            // If the caller has given up, sending fails, which drops the lock and releases it.
            let _ = sender.send(lock_blocking(file));
        });
        if waiter.is_err() {
            return Ok(None);
        }
        loop {
            match receiver.recv_timeout(SLICE.min(self.remaining())) {
                Ok(writer_lock) => {
                    return writer_lock.map(Some).map_err(|e| Error::io("lock the file", path, e));
                }
                Err(RecvTimeoutError::Timeout) if !self.remaining().is_zero() => {
                    self.check_cancelled().map_err(|error| error.at(path))?;
                }
                Err(_) => return Ok(None),
            }
        }
    }
}

fn open_or_create(path: &Path) -> Result<(Arc<File>, Metadata)> {
    let open =
        || fork::open_lock_file(|| open_regular_with(File::options().read(true).write(true), path));
    match open() {
        Err(error) if error.kind() == ErrorKind::NotFound => match owner::create_empty_file(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                Err(Error::io("create the file", path, error))
            }
            _ => open(),
        },
        opened => opened,
    }
}

fn lock_blocking(file: Arc<File>) -> io::Result<WriterLock> {
    loop {
        match fs4::FileExt::lock(&*file) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|()| WriterLock(file, Origin::here())),
        }
    }
}

/// One of the places among the waiting threads.
struct WaiterSlot;

impl WaiterSlot {
    fn reserve() -> Option<Self> {
        let before = WAITING_THREADS.fetch_add(1, Ordering::Relaxed);
        let place = Self;
        (before < MOST_WAITING_THREADS).then_some(place)
    }
}

impl Drop for WaiterSlot {
    fn drop(&mut self) {
        WAITING_THREADS.fetch_sub(1, Ordering::Relaxed);
    }
}
