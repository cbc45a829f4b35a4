//! A program with an address, which messages running sessions through their sockets.
//!
//! The `endpoint` owns the sockets, and sorts what arrives into the `mailbox` and the `outbox`. Each
//! `recipient` paces its sends, and `question` reads its transcript.

mod ask;
mod endpoint;
mod mailbox;
mod outbox;
mod question;
mod recipient;
mod send;

use std::{
    collections::HashMap,
    fmt,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use self::{endpoint::Endpoint, recipient::Recipient};
use crate::{
    error::Result,
    format::{names, socket::address_of},
    logging,
    model::{Listing, PeerMessage, PeerMessageState, PeerOptions, Problem},
    store::{Operation, Store, fork::ForkSafeMutex},
};

/// A program with an address. It messages running sessions, in a team or not, and they can answer.
///
/// An idle session starts a turn at once, and a busy one reads the message after its running tool
/// call. The session's own settings decide whether it takes messages. A `timeout` of
/// [`Duration::MAX`] waits for ever.
///
/// ```
/// use std::time::Duration;
///
/// # let root = tempfile::tempdir()?;
/// # let hive = hive_core::Hive::open(&root)?;
/// # #[cfg(unix)] {
/// let me = hive.peer("ci")?;
/// for session in hive.live_sessions()?.iter().filter(|session| session.reachable) {
///     let receipt = me.send(session, "The build is red")?;
///     me.wait_until_seen(&receipt, Duration::from_secs(60))?;
/// }
/// me.close()?;
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Peer {
    store: Store,
    shared: Arc<SharedPeer>,
}

struct SharedPeer {
    name: String,
    address: String,
    endpoint: Arc<Endpoint>,
    /// By their sockets. Each lasts as long as the state of a message to it is kept.
    recipients: ForkSafeMutex<HashMap<PathBuf, Weak<Recipient>>>,
}

impl Peer {
    pub(crate) fn open(store: &Store, name: &str, options: PeerOptions) -> Result<Self> {
        names::check_peer(name)?;
        let endpoint = Endpoint::open(store.begin(), name, options)?;
        let (name, address) = (name.to_owned(), address_of(&endpoint.socket));
        let shared = SharedPeer { name, address, endpoint, recipients: ForkSafeMutex::default() };
        Ok(Self { store: store.clone(), shared: Arc::new(shared) })
    }

    wait_controls!(store);

    /// The name that it sends under.
    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// Where sessions and other peers can write to it, listed or not: `uds:` and its socket's path.
    pub fn address(&self) -> &str {
        &self.shared.address
    }

    /// The messages that have arrived, waiting up to `timeout` for some. Empty if none came.
    ///
    /// Each is given once. Whatever arrived and could not be used is among the problems.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # use std::time::Duration;
    /// # #[cfg(unix)] {
    /// let me = hive.peer_with("ci", hive_core::PeerOptions::new().listed(true))?;
    /// hive.peer("editor")?.send("ci", "Build again")?;
    /// assert_eq!(me.receive(Duration::from_secs(60))?[0].text, "Build again");
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn receive(&self, timeout: Duration) -> Result<Listing<PeerMessage>> {
        let (endpoint, wait) = (self.endpoint(), self.store.begin_for(timeout));
        let mail = endpoint.wait(wait, false, |_| {
            endpoint.with(|open| {
                let messages = open.mailbox.take();
                let is_over = !messages.is_empty() || wait.remaining().is_zero();
                is_over.then(|| open.mailbox.listing(messages))
            })
        })?;
        let mail = mail.unwrap_or_default();
        endpoint.tell(&mail, PeerMessageState::Seen, None);
        self.put_back_if_abandoned(wait, &mail, mail.problems());
        Ok(mail)
    }

    /// Removes its record and its sockets, and ends the waits of all its clones as `cancelled`.
    /// Dropping the last clone does too, and closing twice is no error.
    ///
    /// The senders of messages that it has not received are told that those were dropped.
    pub fn close(&self) -> Result<()> {
        self.endpoint().close()
    }

    /// Whether it has been closed. In a forked child it counts as closed.
    pub fn is_closed(&self) -> bool {
        self.endpoint().check_open().is_err()
    }

    fn put_back_if_abandoned(&self, op: Operation<'_>, mail: &[PeerMessage], problems: &[Problem]) {
        op.if_abandoned(|| {
            let endpoint = Arc::clone(&self.shared.endpoint);
            let mail = Listing { entries: mail.to_vec(), problems: problems.to_vec() };
            move |_: &_| {
                endpoint.put_back(mail);
                Ok(())
            }
        });
    }

    fn endpoint(&self) -> &Endpoint {
        &self.shared.endpoint
    }
}

impl Drop for SharedPeer {
    fn drop(&mut self) {
        if let Err(error) = self.endpoint.close() {
            logging::peer_not_removed(&self.endpoint.socket, error.kind());
        }
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut peer = f.debug_struct("Peer");
        peer.field("name", &self.name()).field("address", &self.address()).finish_non_exhaustive()
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
