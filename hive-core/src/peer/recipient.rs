//! Whom a peer writes to: finding its socket, pacing what it is sent, and whether it has ended.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::question::Following;
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        registry::{ClientProcess, SessionRecord},
        releases::{SOCKET_BURST, SOCKET_INTERVAL},
        socket::{address_of, is_address, socket_of},
    },
    layout::{PEERS, record_path},
    model::{Destination, DestinationKind, LiveSession},
    session::{peer_files::is_peers_socket, registry},
    store::{Operation, fork::ForkSafeMutex, socket},
};

/// How much of the client's burst is left unused, since it counts from when it reads a message.
const SPARE_SENDS: u32 = 2;

pub(super) struct Recipient {
    pub(super) label: String,
    pub(super) socket: PathBuf,
    pub(super) kind: RecipientKind,
    pub(super) process: Option<ClientProcess>,
    pub(super) following: ForkSafeMutex<Following>,
    /// Held for as long as it is being asked a question.
    pub(super) asking: ForkSafeMutex<()>,
    /// When it will have room for a whole burst again.
    rested_at: ForkSafeMutex<Option<Instant>>,
}

/// What shows that a message has been seen.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum RecipientKind {
    /// Its transcript.
    Session,
    /// A notice from it.
    Peer,
    /// Nothing, since no record names its socket.
    Unrecorded,
}

impl Recipient {
    /// The socket is always the one that a live record names now, or the one in the address.
    pub(super) fn find(op: Operation<'_>, Destination(to): &Destination) -> Result<Self> {
        let record = match to {
            DestinationKind::Session(session) => record_of(op, session)?,
            DestinationKind::Named(name) if !is_address(name) => {
                registry::record_named(op, &registry::live_records(op)?, name)?
            }
            DestinationKind::Named(address) => return Self::at(op, address),
        };
        let socket = record.socket.clone().ok_or_else(|| no_socket(op, &record))?;
        Ok(Self::new(socket, Some(record)))
    }

    fn at(op: Operation<'_>, address: &str) -> Result<Self> {
        let socket = socket_of(address).ok_or_else(|| {
            Error::invalid("the address names no socket", "Give `uds:` and an absolute path")
        })?;
        let records = match is_peers_socket(&socket) {
            true => registry::records_in(op, PEERS)?.into_iter().map(|(_, it)| it).collect(),
            false => registry::live_records(op)?.into_vec(),
        };
        let record = records.into_iter().find(|record| record.socket.as_ref() == Some(&socket));
        Ok(Self::new(socket, record))
    }

    fn new(socket: PathBuf, record: Option<SessionRecord>) -> Self {
        let kind = match &record {
            Some(record) if !record.is_peer => RecipientKind::Session,
            _ if is_peers_socket(&socket) => RecipientKind::Peer,
            _ => RecipientKind::Unrecorded,
        };
        let label = record.as_ref().map_or_else(|| address_of(&socket), |it| it.label().to_owned());
        let (following, asking, rested_at) = Default::default();
        let process = record.map(|record| record.process);
        Self { label, socket, kind, process, following, asking, rested_at }
    }

    /// A session's record as it is now.
    pub(super) fn record(&self, op: Operation<'_>) -> Result<Option<SessionRecord>> {
        self.process.as_ref().map_or(Ok(None), |process| registry::record_of(op, process))
    }

    /// An exiting session still writes its transcript after it has removed its socket.
    pub(super) fn has_ended(&self) -> Result<bool> {
        Ok(registry::is_alive(self.process.as_ref())? == Some(false)
            || (self.kind != RecipientKind::Session && !socket::is_own(&self.socket)?))
    }

    /// The error for a call that needed it to be running.
    pub(super) fn ended(&self) -> Error {
        ended(&self.label, &self.socket)
    }

    /// Takes the next moment at which the client would accept a message, and gives the time until
    /// then. A peer has no such limit.
    pub(super) fn reserve_send(&self, op: Operation<'_>) -> Result<Duration> {
        if self.kind == RecipientKind::Peer {
            return Ok(Duration::ZERO);
        }
        let (mut rested_at, now) = (self.rested_at.lock()?, Instant::now());
        let then = rested_at.map_or(now, |at| at.max(now)) + SOCKET_INTERVAL;
        let delay = (then - now).saturating_sub(SOCKET_INTERVAL * (SOCKET_BURST - SPARE_SENDS));
        if !op.can_queue_for(delay) {
            let reason = format!(
                "{:?} would drop a message as rate-limited for another {delay:.1?}, so it was not sent",
                self.label
            );
            let remedy = "Give a longer timeout, or put several messages in one";
            return Err(Error::new(ErrorKind::Timeout, reason, remedy).at(&self.socket));
        }
        *rested_at = Some(then);
        Ok(delay)
    }

    /// Undoes [`reserve_send`](Self::reserve_send), for a message that was not sent after all.
    pub(super) fn release_send(&self) -> Result<()> {
        let mut rested_at = self.rested_at.lock()?;
        *rested_at = rested_at.and_then(|at| at.checked_sub(SOCKET_INTERVAL));
        Ok(())
    }
}

fn record_of(op: Operation<'_>, session: &LiveSession) -> Result<SessionRecord> {
    let path = record_path(op.root(), session.pid);
    let is_same = |it: &SessionRecord| (it.process.pid, it.process.ran_at) == session.identity();
    match op.load::<SessionRecord>(&path)?.content.clone().filter(is_same) {
        Some(record) if registry::is_alive(Some(&record.process))? == Some(true) => Ok(record),
        _ => Err(ended(session.label(), &path)),
    }
}

fn ended(label: &str, path: &Path) -> Error {
    let remedy = "Find a running session with `live_sessions`";
    Error::new(ErrorKind::NotFound, format!("{label:?} has ended"), remedy).at(path)
}

fn no_socket(op: Operation<'_>, record: &SessionRecord) -> Error {
    let release = record.version.as_deref().unwrap_or("an unknown release");
    let reason = format!("the session {:?} runs {release}, and has no socket", record.label());
    let remedy = "Restart it with a newer client, or use `send` on its team to write to its inbox";
    Error::new(ErrorKind::Unsupported, reason, remedy)
        .at(&record_path(op.root(), record.process.pid))
}
