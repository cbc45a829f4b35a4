//! The record of a running session or of a peer, and the lead's process in a team's config.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use super::{encoding, transcript::text_at};
use crate::{
    error::{Error, Result},
    json,
    json::time,
    limits::Limits,
    model::{SessionStatus, TeamConfig},
};

/// A process of the client's.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClientProcess {
    pub(crate) pid: u64,
    pub(crate) space: Option<String>,
    pub(crate) start: Option<String>,
    /// When it wrote that it was running.
    pub(crate) ran_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub(crate) struct SessionRecord {
    pub(crate) process: ClientProcess,
    pub(crate) session_id: String,
    pub(crate) name: Option<String>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) version: Option<String>,
    /// Whether an agent is in a turn. A background command does not count.
    pub(crate) status: Option<SessionStatus>,
    pub(crate) runs_only_a_command: bool,
    pub(crate) waiting_for: Option<String>,
    pub(crate) status_since: Option<Timestamp>,
    pub(crate) socket: Option<PathBuf>,
    /// It is one of Hive's peers, and no session of the client's.
    pub(crate) is_peer: bool,
    pub(crate) is_in_terminal: bool,
    /// The further sockets of such a peer.
    pub(crate) reply_sockets: Vec<PathBuf>,
}

/// The `entrypoint` of a peer's record.
const PEER: &str = "hive";

impl ClientProcess {
    pub(crate) fn of_lead(config: &TeamConfig) -> Option<Self> {
        let process = config.extra.get("leadProcess")?;
        let text = |key| Some(process.get(key)?.as_str()?.to_owned());
        let claimed = || Timestamp::from_millisecond(process.get("claimedAt")?.as_i64()?).ok();
        Some(Self {
            pid: process.get("pid")?.as_u64()?,
            space: text("pidSpace"),
            start: text("procStart"),
            ran_at: claimed().or(config.created_at),
        })
    }

    /// Whether this, from the registry, is the process that a config names and no later one.
    pub(crate) fn is(&self, lead: &Self) -> bool {
        // A lead writes its record within moments of making its team.
        let is_later = |(own, led): (Timestamp, Timestamp)| own.duration_since(led).as_secs() > 60;
        self.pid == lead.pid
            && match self.start.as_ref().zip(lead.start.as_ref()) {
                Some((own, led)) => own == led,
                None => !self.ran_at.zip(lead.ran_at).is_some_and(is_later),
            }
    }
}

impl SessionRecord {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let text = encoding::decode(bytes)?;
        let record = json::parse(&text, limits.depth)?;
        let time_at = |key| record.get(key).and_then(time::read_millis);
        let pid = record.get("pid").and_then(|pid| pid.as_number());
        let (pid, session_id) = pid.zip(text_at(record, "sessionId")).ok_or_else(|| {
            Error::corrupt("the record has no `pid` number or no `sessionId` string")
        })?;
        let process = ClientProcess {
            pid,
            space: text_at(record, "pidDomain"),
            start: text_at(record, "procStart"),
            ran_at: time_at("startedAt"),
        };
        let reply_sockets = record.get("replySockets").into_iter().flat_map(|it| it.items());
        let (status, entrypoint) = (text_at(record, "status"), text_at(record, "entrypoint"));
        let runs_only_a_command = status.as_deref() == Some("shell");
        Ok(Self {
            process,
            session_id,
            name: text_at(record, "name"),
            cwd: text_at(record, "cwd").map(PathBuf::from),
            version: text_at(record, "version"),
            status: match runs_only_a_command {
                true => Some(SessionStatus::Idle),
                false => status.as_deref().map(SessionStatus::from),
            },
            runs_only_a_command,
            waiting_for: text_at(record, "waitingFor"),
            status_since: time_at("statusUpdatedAt").or_else(|| time_at("updatedAt")),
            socket: text_at(record, "messagingSocketPath").map(PathBuf::from),
            is_peer: entrypoint.as_deref() == Some(PEER),
            is_in_terminal: entrypoint.is_none_or(|it| it == "cli"),
            reply_sockets: reply_sockets.filter_map(|it| Some(it.string()?.into())).collect(),
        })
    }

    pub(crate) fn of_peer(process: ClientProcess, id: String, name: &str, socket: &Path) -> Self {
        let (cwd, version, status, waiting_for, status_since, reply_sockets) = Default::default();
        Self {
            process,
            session_id: id,
            name: Some(name.to_owned()),
            cwd,
            version,
            status,
            runs_only_a_command: false,
            waiting_for,
            status_since,
            socket: Some(socket.to_owned()),
            is_peer: true,
            is_in_terminal: false,
            reply_sockets,
        }
    }

    /// A peer's record. It has no `kind`, which keeps it out of the client's list of sessions.
    pub(crate) fn peer_text(&self) -> Vec<u8> {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let mut record = json!({
            "pid": self.process.pid,
            "sessionId": self.session_id,
            "name": self.name,
            "entrypoint": PEER,
            "startedAt": self.process.ran_at.map(Timestamp::as_millisecond),
            "procStart": self.process.start,
            "pidDomain": self.process.space,
            "peerProtocol": 1,
            "messagingSocketPath": self.socket.as_ref().map(text),
            "replySockets": Vec::from_iter(self.reply_sockets.iter().map(text)),
        });
        record.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        json::compact(&record).into_bytes()
    }

    pub(crate) fn idle_since(&self) -> Option<Timestamp> {
        self.status_since.filter(|_| self.status == Some(SessionStatus::Idle))
    }

    /// Its name, or else its id.
    pub(crate) fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.session_id)
    }

    pub(crate) fn sockets(&self) -> impl Iterator<Item = &PathBuf> {
        self.reply_sockets.iter().chain(&self.socket)
    }
}
