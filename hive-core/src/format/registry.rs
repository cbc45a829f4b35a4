//! The record of a running session or of a peer, and the lead's process in a team's config.
//!
//! A running session keeps `sessions/<pid>.json`, with `pid`, `sessionId`, `cwd`, `startedAt`,
//! `procStart`, `version`, `status`, `updatedAt`, `statusUpdatedAt`, `name`, `messagingSocketPath`
//! and `pidDomain`. A headless session has a record too, and a teammate in its own process has
//! none. A killed session leaves its record and its socket. One from `claude --bg` has
//! `"kind":"bg"`, and its daemon keeps sockets in `/tmp`, whatever `TMPDIR` says.
//!
//! The `pidDomain` is `linux:<machine id>:<pid namespace>`, and is reported to be `darwin` or
//! `win32:<host>` elsewhere. The `*.key` files beside the records are secrets, which Hive never
//! opens.
//!
//! | `status` | Means |
//! |---|---|
//! | `busy` | Some agent in the process is in a turn. |
//! | `waiting` | A dialog is open. `waitingFor` is `permission prompt` or `input needed`. |
//! | `idle` | No agent is in a turn. |
//! | `shell` | The same, and a background command is running. |

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use super::encoding;
use crate::{
    error::{Error, Result},
    json,
    json::{Raw, time},
    limits::Limits,
    model::{SessionStatus, TeamConfig},
};

/// A process of the client's.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ClientProcess {
    pub(crate) pid: u64,
    pub(crate) space: Option<String>,
    pub(crate) start: Option<String>,
    /// When it wrote that it was running.
    pub(crate) ran_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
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
    /// The client's daemon runs it, as after `claude --bg`.
    pub(crate) is_background: bool,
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
        let lacking = || Error::corrupt("the record has no `pid` number or no `sessionId` string");
        let process = ClientProcess {
            pid: record.number_at("pid").ok_or_else(lacking)?,
            space: record.text_at("pidDomain"),
            start: record.text_at("procStart"),
            ran_at: time_at("startedAt"),
        };
        let reply_sockets = record.items_at("replySockets").filter_map(Raw::string);
        let (status, entrypoint) = (record.text_at("status"), record.text_at("entrypoint"));
        let runs_only_a_command = status.as_deref() == Some("shell");
        Ok(Self {
            process,
            session_id: record.text_at("sessionId").ok_or_else(lacking)?,
            name: record.text_at("name"),
            cwd: record.text_at("cwd").map(PathBuf::from),
            version: record.text_at("version"),
            status: match runs_only_a_command {
                true => Some(SessionStatus::Idle),
                false => status.as_deref().map(SessionStatus::from),
            },
            runs_only_a_command,
            waiting_for: record.text_at("waitingFor"),
            status_since: time_at("statusUpdatedAt").or_else(|| time_at("updatedAt")),
            socket: record.text_at("messagingSocketPath").map(PathBuf::from),
            is_peer: entrypoint.as_deref() == Some(PEER),
            is_in_terminal: entrypoint.is_none_or(|it| it == "cli"),
            is_background: record.has("kind", "bg"),
            reply_sockets: reply_sockets.map(PathBuf::from).collect(),
        })
    }

    pub(crate) fn of_peer(process: ClientProcess, id: String, name: &str, socket: &Path) -> Self {
        let (name, socket) = (Some(name.to_owned()), Some(socket.to_owned()));
        Self { process, session_id: id, name, socket, is_peer: true, ..Self::default() }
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
        if let Some(record) = record.as_object_mut() {
            record.retain(|_, value| !value.is_null());
        }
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
