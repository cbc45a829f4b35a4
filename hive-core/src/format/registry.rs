//! A running session's record, `sessions/<pid>.json`, and the lead's process in a team's config.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{encoding, transcript::text_at};
use crate::{
    error::{Error, Result},
    json,
    json::time,
    limits::Limits,
    model::TeamConfig,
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
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) status: Option<SessionStatus>,
    pub(crate) status_since: Option<Timestamp>,
}

/// What the process is doing, for all the agents that run in it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SessionStatus {
    Idle,
    Busy,
    WaitingForPermission,
    /// For something else, in the client's words.
    WaitingFor(Option<String>),
}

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
        let status = match (text_at(record, "status").as_deref(), text_at(record, "waitingFor")) {
            // The second means that only a background command is running.
            (Some("idle" | "shell"), _) => Some(SessionStatus::Idle),
            (Some("busy"), _) => Some(SessionStatus::Busy),
            (Some("waiting"), Some(what)) if what.contains("permission") => {
                Some(SessionStatus::WaitingForPermission)
            }
            (Some("waiting"), what) => Some(SessionStatus::WaitingFor(what)),
            _ => None,
        };
        let process = ClientProcess {
            pid,
            space: text_at(record, "pidDomain"),
            start: text_at(record, "procStart"),
            ran_at: time_at("startedAt"),
        };
        Ok(Self {
            process,
            session_id,
            cwd: text_at(record, "cwd").map(PathBuf::from),
            status,
            status_since: time_at("statusUpdatedAt").or_else(|| time_at("updatedAt")),
        })
    }
}
