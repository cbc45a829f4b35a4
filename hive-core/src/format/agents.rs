//! `.agents.json`: what Hive knows of the agents that it has run in a team.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::encoding;
use crate::{
    error::{Error, Result},
    json,
    limits::Limits,
    model::{AgentExit, AgentState, AgentStatus, Dollars, ExitReason, Member},
};

const VERSION: u64 = 1;

/// The key of a roster entry that names its record. A later member of the same name has another.
pub(crate) const AGENT_KEY: &str = "hiveAgentId";

#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct AgentsFile {
    version: u64,
    /// Oldest first. Those who have left stay, since their spend is the team's.
    pub(crate) agents: Vec<AgentRecord>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AgentRecord {
    pub(crate) name: String,
    /// Its first session.
    pub(crate) id: String,
    /// Its present one.
    pub(crate) session: String,
    /// Whether the present session has a conversation. The client cannot resume one without.
    pub(crate) has_context: bool,
    pub(crate) settings: AgentSettings,
    pub(crate) state: AgentState,
    pub(crate) since: Timestamp,
    pub(crate) pid: Option<u64>,
    /// The variable that its last process, and all that this started, have in their environment.
    pub(crate) marker: Option<String>,
    pub(crate) tokens: u64,
    pub(crate) dollars: f64,
    pub(crate) exit: Option<AgentExit>,
}

/// What a start needs, beside the roster entry.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AgentSettings {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<String>,
    pub(crate) env_names: Vec<String>,
    /// The mode that it was last in.
    pub(crate) permission_mode: Option<String>,
    pub(crate) token_budget: Option<u64>,
    pub(crate) dollar_budget: Option<f64>,
    pub(crate) resume_on_mail: bool,
}

impl AgentsFile {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let read = || {
            let text = encoding::decode(bytes)?;
            let file = json::parse(&text, limits.depth)?;
            if file.get("version").and_then(|it| it.as_number()) != Some(VERSION) {
                return Err(Error::corrupt(format!("its `version` is not the integer {VERSION}")));
            }
            // Our parser reads fractions exactly, and the other says where a wrong value is.
            let file = serde_json::from_value(file.to_value());
            let file = file.or_else(|_| serde_json::from_slice(&text));
            file.map_err(|it| Error::corrupt(it.to_string()))
        };
        read().map_err(|error| {
            error.with_remedy("Mend it by hand, or use the release of Hive that wrote it")
        })
    }

    /// The text of the file with that record added or replaced.
    pub(crate) fn with(mut self, record: &AgentRecord) -> Result<Vec<u8>> {
        match self.agents.iter_mut().find(|known| known.id == record.id) {
            Some(known) => known.clone_from(record),
            None => self.agents.push(record.clone()),
        }
        let value = serde_json::to_value(Self { version: VERSION, ..self });
        let value = value.map_err(|it| Error::invalid(it.to_string(), "Use a path in UTF-8"))?;
        Ok(json::pretty(&value, 0))
    }
}

impl AgentRecord {
    pub(crate) fn set_state(&mut self, state: AgentState, now: Timestamp) {
        if self.state != state {
            (self.state, self.since) = (state, now);
        }
    }

    pub(crate) fn end(&mut self, exit: AgentExit, now: Timestamp) {
        self.state = match exit.reason {
            ExitReason::Crashed | ExitReason::Orphaned => AgentState::Crashed,
            _ => AgentState::Stopped,
        };
        (self.since, self.pid, self.exit) = (now, None, Some(exit));
    }

    pub(crate) fn status(&self) -> AgentStatus {
        AgentStatus {
            name: self.name.clone(),
            state: self.state,
            pid: self.pid,
            session_id: self.session.clone(),
            tokens: self.tokens,
            dollars: Dollars(self.dollars),
            exit: self.exit.clone(),
        }
    }
}

impl AgentExit {
    /// An end of which only the reason is known.
    pub(crate) fn new(reason: ExitReason, message: String) -> Self {
        Self { reason, message, code: None, signal: None, stderr: String::new() }
    }
}

impl Member {
    /// The id of its record, if Hive has spawned it.
    pub(crate) fn agent_record_id(&self) -> Option<&str> {
        self.extra.get(AGENT_KEY)?.as_str()
    }
}
