//! The records and sockets of peers: where they lie, and removing them.

use std::{
    env,
    path::{self, Path, PathBuf},
    process,
};

use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        registry::{ClientProcess, SessionRecord},
        short_digest,
    },
    layout::{PEERS, SESSIONS, record_path},
    model::Listing,
    session::registry,
    store::{self, Operation, socket},
};

/// The name of a peer's first socket, which is alone in its folder.
const OWN_SOCKET: &str = "hive.sock";

/// What that folder's name starts with, as does that of each further socket.
const PREFIX: &str = "hive-";

/// The files of a peer of this process. Its record names each socket before that exists, so that no
/// kill can leave one that the doctor does not find.
pub(crate) struct PeerFiles {
    record: SessionRecord,
    path: PathBuf,
    /// The copy of the record in the registry.
    listed: Option<PathBuf>,
}

impl PeerFiles {
    /// Writes the record, and gives the path for the first socket.
    pub(crate) fn create(op: Operation<'_>, name: &str) -> Result<(Self, PathBuf)> {
        let id = uuid::Uuid::new_v4().to_string();
        let folder = path::absolute(env::temp_dir().join(short_name(&id)));
        let folder = folder.ok().filter(|folder| folder.to_str().is_some()).ok_or_else(|| {
            Error::invalid("the temporary folder's path is not text", "Set TMPDIR to another")
        })?;
        let (space, start) = store::process::describe_own()?;
        let process =
            ClientProcess { pid: process::id().into(), space, start, ran_at: Some(clock::now()) };
        let path = op.root().join(PEERS).join(format!("{id}.json"));
        let socket = folder.join(OWN_SOCKET);
        let record = SessionRecord::of_peer(process, id, name, &socket);
        op.replace_file(&path, &record.peer_text())?;
        match op.make_own_folder(&folder) {
            Ok(()) => Ok((Self { record, path, listed: None }, socket)),
            Err(error) => op.remove_file(&path).and(Err(error.with_remedy("Check TMPDIR"))),
        }
    }

    /// Puts the record in the registry, where the client knows it by its process's id alone.
    pub(crate) fn list(&mut self, op: Operation<'_>) -> Result<()> {
        let path = record_path(op.root(), self.record.process.pid);
        let earlier = op.load::<SessionRecord>(&path)?.content.clone();
        if registry::is_alive(earlier.as_ref().map(|record| &record.process))? == Some(false) {
            op.remove_file(&path)?;
        }
        if !op.publish_file(&path, &self.record.peer_text())? {
            let name = earlier.as_ref().map_or("another", SessionRecord::label);
            let reason = format!("this process's id is listed already, as {name:?}");
            let remedy = "Close that peer, or open this one without `listed`";
            return Err(Error::new(ErrorKind::AlreadyExists, reason, remedy).at(&path));
        }
        self.listed = Some(path);
        Ok(())
    }

    /// Notes a further socket in that folder, and gives its path.
    pub(crate) fn add_socket(&mut self, op: Operation<'_>, folder: &Path) -> Result<PathBuf> {
        // Two paths can lead to one folder, so each gets a name of its own.
        let parts = [self.record.session_id.as_bytes(), folder.as_os_str().as_encoded_bytes()];
        let socket = folder.join(short_name(&short_digest(&parts)) + ".sock");
        if !self.record.reply_sockets.contains(&socket) {
            let mut record = self.record.clone();
            record.reply_sockets.push(socket.clone());
            op.replace_file(&self.path, &record.peer_text())?;
            self.record = record;
        }
        Ok(socket)
    }

    pub(crate) fn remove(&self, op: Operation<'_>) -> Result<()> {
        let unlisted = self.listed.iter().try_for_each(|path| op.remove_file(path));
        remove_all(op, &self.path, &self.record).and(unlisted)
    }
}

/// Whether that is the name of a peer's socket.
pub(crate) fn is_peers_socket(socket: &Path) -> bool {
    let name = socket.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name == OWN_SOCKET || name.starts_with(PREFIX)
}

/// The records of the peers whose processes have ended, each with its path.
pub(crate) fn of_dead_peers(op: Operation<'_>) -> Result<Listing<(PathBuf, SessionRecord)>> {
    let Listing { entries, problems } = registry::records_in(op, PEERS)?;
    let mut dead = Listing { entries: Vec::new(), problems };
    for (path, record) in entries.into_iter().chain(registry::records_in(op, SESSIONS)?) {
        if is_dead_peer(&record)? {
            dead.entries.push((path, record));
        }
    }
    Ok(dead)
}

/// Removes that record and its sockets, unless it has become a running process's.
pub(crate) fn remove_dead_peer(op: Operation<'_>, path: &Path) -> Result<()> {
    match &op.load::<SessionRecord>(path)?.content {
        Some(record) if is_dead_peer(record)? => remove_all(op, path, record),
        _ => Ok(()),
    }
}

/// The record's sockets that are still there. No record can make Hive remove anything else.
pub(crate) fn sockets_of(record: &SessionRecord) -> Result<Vec<&Path>> {
    let mut sockets = Vec::new();
    for path in record.sockets() {
        if is_peers_socket(path) && socket::is_own(path)? {
            sockets.push(path.as_path());
        }
    }
    Ok(sockets)
}

fn is_dead_peer(record: &SessionRecord) -> Result<bool> {
    Ok(record.is_peer && registry::is_alive(Some(&record.process))? == Some(false))
}

/// The record goes last, so that it still names whatever could not be removed.
fn remove_all(op: Operation<'_>, path: &Path, record: &SessionRecord) -> Result<()> {
    sockets_of(record)?.into_iter().try_for_each(|socket| op.remove_file(socket))?;
    let folder = record.socket.as_deref().and_then(Path::parent);
    let own_folder = folder.filter(|folder| folder.ends_with(short_name(&record.session_id)));
    own_folder.map_or(Ok(()), |folder| op.remove_empty_folder(folder))?;
    op.remove_file(path)
}

/// Short, since a socket's whole path must fit in about a hundred bytes.
fn short_name(id: &str) -> String {
    format!("{PREFIX}{}", id.get(..8).unwrap_or_default())
}
