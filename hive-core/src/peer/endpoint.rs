//! A peer's sockets and files, and the thread that reads what arrives.
//!
//! Every call also reads what has arrived before it looks at the state. So a line that was written
//! before some other event is never seen after it, however late that thread runs.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
    thread::{self, Thread},
    time::Duration,
};

use super::{mailbox::Mailbox, new_id, outbox::Outbox};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::socket::{Notice, SocketLine, address_of, sender_of_start, socket_of},
    logging,
    model::{DropReason, Listing, PeerMessage, PeerMessageState, PeerOptions},
    session::peer_files::{PeerFiles, is_peers_socket},
    store::{
        Operation, Store,
        fork::{ForkSafeMutex, Origin},
        socket::{self, Listener},
    },
};

/// How long the notices of one call may take in all, if their recipients are not reading.
const TELLING: Duration = Duration::from_millis(250);

/// The pause after a failure of the machine, such as a shortage of descriptors.
const RETRY: Duration = Duration::from_millis(100);

/// The pauses of a wait that also depends on files, which wake nobody.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Endpoint {
    /// It has no cancel token, since it outlives the call that opened it.
    store: Store,
    pub(super) socket: PathBuf,
    origin: Origin,
    state: ForkSafeMutex<Option<OpenEndpoint>>,
}

pub(super) struct OpenEndpoint {
    pub(super) mailbox: Mailbox,
    pub(super) outbox: Outbox,
    listener: Listener,
    files: PeerFiles,
    /// Its further sockets, by their folders.
    reply_sockets: HashMap<PathBuf, PathBuf>,
    waiting: Vec<Thread>,
}

/// So that a notice fits even a small limit on its receiver's messages.
const IDS_IN_A_NOTICE: usize = 16;

/// Messages whose senders must be told, once the state is unlocked.
#[derive(Default)]
struct DroppedMail {
    no_room: Vec<PeerMessage>,
    too_large: Vec<PeerMessage>,
}

impl Endpoint {
    pub(super) fn open(op: Operation<'_>, name: &str, options: PeerOptions) -> Result<Arc<Self>> {
        op.check_cancelled()?;
        let (listener, mut store) = (Listener::new()?, op.store().clone());
        store.cancel = None;
        let (files, socket) = PeerFiles::create(op, name)?;
        let (mailbox, outbox, reply_sockets, waiting) = Default::default();
        let open = OpenEndpoint { mailbox, outbox, listener, files, reply_sockets, waiting };
        let state = ForkSafeMutex::new(Some(open));
        let endpoint = Arc::new(Self { store, socket, origin: Origin::here(), state });
        match endpoint.start(op, options) {
            Ok(()) => Ok(endpoint),
            Err(error) => endpoint.close().and(Err(error)),
        }
    }

    fn start(self: &Arc<Self>, op: Operation<'_>, options: PeerOptions) -> Result<()> {
        self.with(|open| {
            open.listener.bind(&self.socket)?;
            if options.listed { open.files.list(op) } else { Ok(()) }
        })??;
        let endpoint = Arc::clone(self);
        let thread =
            thread::Builder::new().name("hive-peer".into()).spawn(move || endpoint.listen());
        thread.map(drop).map_err(|error| Error::io("start a thread", &self.socket, error))
    }

    fn listen(&self) {
        loop {
            match self.with(|open| open.listener.next_activity()).and_then(|wait| wait()) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::Cancelled => return,
                // The callers get the same error for as long as it lasts.
                Err(_) => thread::sleep(RETRY),
            }
        }
    }

    /// Reads what has arrived, and then does the work.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut OpenEndpoint) -> T) -> Result<T> {
        let mut dropped = DroppedMail::default();
        let result =
            self.without_reading(|open| open.read(&self.store, &mut dropped).map(|()| work(open)));
        self.tell(&dropped.no_room, PeerMessageState::Dropped, Some(DropReason::QueueFull));
        self.tell(&dropped.too_large, PeerMessageState::Dropped, Some(DropReason::TooLarge));
        result?
    }

    /// It fails only if the peer is closed, or another process's.
    pub(super) fn without_reading<T>(
        &self,
        work: impl FnOnce(&mut OpenEndpoint) -> T,
    ) -> Result<T> {
        self.origin.check("peer").map_err(|error| error.at(&self.socket))?;
        let closed = || Error::new(ErrorKind::Cancelled, "the peer is closed", "Open a new one");
        self.state.lock()?.as_mut().map(work).ok_or_else(closed)
    }

    /// Looks until `look` finds something, or gives `None` at the deadline. Each arrival leads to a
    /// look at once. With `polls`, so does each short pause.
    pub(super) fn wait<T>(
        &self,
        op: Operation<'_>,
        polls: bool,
        mut look: impl FnMut(Operation<'_>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (me, mut pause) = (thread::current(), if polls { FIRST_PAUSE } else { Duration::MAX });
        self.without_reading(|open| open.waiting.push(me.clone()))?;
        let mut until_found = || loop {
            op.check_cancelled()?;
            let found = look(op.one_look())?;
            if found.is_some() || op.remaining().is_zero() {
                return Ok(found);
            }
            op.park(pause.min(op.remaining()))?;
            pause = pause.max(pause.saturating_mul(2).min(LONGEST_PAUSE));
        };
        let found = until_found();
        // A closed peer has no list left to leave.
        let _ = self.without_reading(|open| open.waiting.retain(|other| other.id() != me.id()));
        found
    }

    /// The address to give when writing to that socket. The client sends its notices only to its own
    /// socket folder, so the peer listens there too.
    pub(super) fn address_for(&self, op: Operation<'_>, recipient: &Path) -> Result<String> {
        let Some(folder) = recipient.parent().filter(|_| !is_peers_socket(recipient)) else {
            return Ok(address_of(&self.socket));
        };
        self.without_reading(|open| {
            if let Some(socket) = open.reply_sockets.get(folder)
                && socket::is_own(socket)?
            {
                return Ok(address_of(socket));
            }
            let socket = open.files.add_socket(op, folder)?;
            open.listener.bind(&socket)?;
            open.reply_sockets.insert(folder.to_owned(), socket.clone());
            Ok(address_of(&socket))
        })?
    }

    /// Tells the senders of those messages what has become of them. A session is told only of a drop,
    /// since the client shows each notice to its model.
    pub(super) fn tell(
        &self,
        messages: &[PeerMessage],
        state: PeerMessageState,
        drop_reason: Option<DropReason>,
    ) {
        let mut senders: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
        for message in messages {
            let Some(socket) = message.reply_to.as_deref().and_then(socket_of) else { continue };
            if state == PeerMessageState::Dropped || is_peers_socket(&socket) {
                senders.entry(socket).or_default().push(message.id.clone());
            }
        }
        let op = self.store.begin_for(TELLING);
        for (sender, ids) in senders {
            let lines = ids.chunks(IDS_IN_A_NOTICE).map(|ids| {
                let notice = Notice { ids: ids.to_vec(), state, drop_reason: drop_reason.clone() };
                notice.line(&new_id(), &address_of(&self.socket))
            });
            let told = socket::write_to(op, &sender, &Vec::from_iter(lines).concat());
            // A sender that has gone has no use for it.
            if let Err(error) = Error::unless_not_found(told) {
                logging::notice_failed(&sender, error.kind());
            }
        }
    }

    /// Undoes the receipt of those messages, and tells their senders so.
    pub(super) fn put_back(&self, mail: Listing<PeerMessage>) {
        let messages = mail.to_vec();
        self.tell(&messages, PeerMessageState::Queued, None);
        let returned = self.without_reading(|open| {
            open.mailbox.put_back(mail);
            open.wake();
        });
        if returned.is_err() {
            self.tell(&messages, PeerMessageState::Dropped, Some(DropReason::SessionEnded));
        }
    }

    /// In a forked child it does nothing, since the files are the parent's.
    pub(super) fn close(&self) -> Result<()> {
        let open = self.origin.is_here().then(|| self.state.lock()).transpose()?;
        let Some(mut open) = open.and_then(|mut open| open.take()) else { return Ok(()) };
        // The sockets go first, so that nothing arrives after the last read.
        let removed = open.files.remove(self.store.begin());
        let mut dropped = DroppedMail::default();
        let read = open.read(&self.store, &mut dropped);
        let unread = [open.mailbox.take_all(), dropped.no_room, dropped.too_large].concat();
        self.tell(&unread, PeerMessageState::Dropped, Some(DropReason::SessionEnded));
        open.wake();
        removed.and(read)
    }

    pub(super) fn check_open(&self) -> Result<()> {
        self.without_reading(|_| ())
    }
}

impl OpenEndpoint {
    /// Has each wait look again.
    pub(super) fn wake(&self) {
        self.waiting.iter().for_each(Thread::unpark);
    }

    fn read(&mut self, store: &Store, dropped: &mut DroppedMail) -> Result<()> {
        let (limits, mut has_news) = (store.limits(), false);
        let outcome = self.listener.read(limits.message_bytes, |socket, line, failure| {
            match failure.map_or_else(|| SocketLine::parse(line, clock::now(), limits), Err) {
                Ok(SocketLine::Message { mut message, answers }) => {
                    if message.id.is_empty() {
                        message.id = new_id();
                    }
                    dropped.no_room.extend(self.mailbox.add(socket, message, answers));
                }
                Ok(SocketLine::Notice(notice)) => {
                    if notice.state == PeerMessageState::Seen {
                        self.mailbox.note_seen(&notice.ids);
                    }
                    self.outbox.apply(notice);
                }
                Ok(SocketLine::Token) => return,
                Err(error) => {
                    if error.kind() == ErrorKind::TooLarge {
                        dropped.too_large.extend(sender_of_start(line, limits));
                    }
                    return self.mailbox.problems.add(None, || error.at(socket));
                }
            }
            has_news = true;
        });
        if has_news {
            self.wake();
        }
        outcome
    }
}
