//! `.agents.json`: what Hive knows of the agents that it has run in a team.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::encoding;
use crate::{
    error::{Error, Result},
    json::{self, Object},
    limits::Limits,
    model::{
        AgentExit, AgentRetry, AgentState, AgentStatus, Budget, Dollars, ExitReason, Member,
        Payload, TeamSpend,
    },
};

const VERSION: u64 = 1;

/// The key of a roster entry that names its record. A later member of the same name has another.
pub(crate) const AGENT_KEY: &str = "hiveAgentId";

#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct AgentsFile {
    version: u64,
    #[serde(default)]
    budget: StoredBudget,
    /// What those who have left have spent. Their records are gone.
    #[serde(default)]
    departed: StoredSpend,
    /// Oldest first.
    pub(crate) agents: Vec<AgentRecord>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
struct StoredBudget {
    tokens: Option<u64>,
    dollars: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
struct StoredSpend {
    tokens: u64,
    dollars: f64,
}

/// What is to be written to the lead's inbox in an agent's name.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum LeadNotice {
    /// With its id, a send that is tried again cannot be doubled.
    Send { id: String, payload: Box<Payload>, extra: Object },
    /// Closes the requests there that the client no longer waits for.
    Withdrawal,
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
    /// The session to copy, until the present one has a conversation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) fork_of: Option<String>,
    /// The tokens in the present session's transcripts from before it was this agent's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) inherited_tokens: u64,
    pub(crate) settings: AgentSettings,
    pub(crate) state: AgentState,
    pub(crate) since: Timestamp,
    pub(crate) pid: Option<u64>,
    /// The variable that its last process, and all that this started, have in their environment.
    pub(crate) marker: Option<String>,
    pub(crate) tokens: u64,
    pub(crate) dollars: f64,
    pub(crate) exit: Option<AgentExit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) retry: Option<AgentRetry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rate_limited_until: Option<Timestamp>,
    /// The time of the newest mail that will not resume it, or not again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) old_mail_until: Option<Timestamp>,
    /// Those that the lead's inbox has not taken yet, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<LeadNotice>,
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
    #[serde(default)]
    pub(crate) trust_folder: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) work: WorkSettings,
    /// A run has started it for one task, which stays the agent's while that is stopped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_for_task: bool,
}

/// What it is told, and what it may do.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WorkSettings {
    pub(crate) system_prompt: Option<String>,
    pub(crate) append_system_prompt: Option<String>,
    pub(crate) allow: Vec<String>,
    pub(crate) deny: Vec<String>,
    pub(crate) builtin_tools: Option<Vec<String>>,
    pub(crate) max_turns: Option<u64>,
    pub(crate) silence_timeout: Option<Duration>,
    pub(crate) gate_timeout: Option<Duration>,
    pub(crate) schema: Option<Value>,
    /// The functions that a later run of the program must give again.
    pub(crate) tool_names: Vec<String>,
    pub(crate) has_gate: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl AgentsFile {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let read = || {
            let text = encoding::decode(bytes)?;
            let file = json::parse(&text, limits.depth)?;
            if file.number_at("version") != Some(VERSION) {
                return Err(Error::corrupt(format!("its `version` is not the integer {VERSION}")));
            }
            // Hive's parser reads fractions exactly, but only serde's says where a wrong value is.
            let file = serde_json::from_value(file.to_value());
            let file = file.or_else(|_| serde_json::from_slice(&text));
            file.map_err(|it| Error::corrupt(it.to_string()))
        };
        read().map_err(|error| {
            error.with_remedy("Mend it by hand, or use the release of Hive that wrote it")
        })
    }

    /// Adds or replaces a record. Of those who are settled and not in the roster, only the spend stays.
    pub(crate) fn put(&mut self, record: &AgentRecord, roster: &[Member]) {
        let has_left = |record: &AgentRecord| {
            record.is_settled() && roster.iter().all(|it| it.agent_record_id() != Some(&record.id))
        };
        match self.agents.iter_mut().find(|known| known.id == record.id) {
            Some(known) => known.clone_from(record),
            // Its spend has been counted.
            None if has_left(record) => {}
            None => self.agents.push(record.clone()),
        }
        for gone in self.agents.extract_if(.., |record| has_left(record)) {
            self.departed.add(&gone);
        }
    }

    pub(crate) fn set_budget(&mut self, Budget { tokens, dollars }: Budget) {
        self.budget = StoredBudget { tokens, dollars };
    }

    /// The team's spend, with `newer` in place of that agent's stored record.
    pub(crate) fn spend_with(&self, newer: Option<&AgentRecord>) -> TeamSpend {
        let mut total = self.departed;
        let others = self.agents.iter().filter(|it| newer.is_none_or(|newer| newer.id != it.id));
        for record in others.chain(newer) {
            total.add(record);
        }
        TeamSpend {
            tokens: total.tokens,
            dollars: Dollars(total.dollars),
            token_budget: self.budget.tokens,
            dollar_budget: self.budget.dollars,
        }
    }

    pub(crate) fn into_text(self) -> Result<Vec<u8>> {
        let value = serde_json::to_value(Self { version: VERSION, ..self });
        let value = value.map_err(|it| Error::invalid(it.to_string(), "Use a path in UTF-8"))?;
        Ok(json::pretty(&value, 0))
    }
}

impl AgentRecord {
    /// Whether its process has ended, and the lead has been told all.
    pub(crate) fn is_settled(&self) -> bool {
        self.state.has_ended() && self.notices.is_empty()
    }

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
        self.since = now;
        self.exit = Some(exit);
        self.pid = None;
        self.retry = None;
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
            retry: self.retry.clone(),
            rate_limited_until: self.rate_limited_until,
        }
    }
}

impl StoredSpend {
    fn add(&mut self, record: &AgentRecord) {
        self.tokens = self.tokens.saturating_add(record.tokens);
        self.dollars += record.dollars;
    }
}

impl AgentExit {
    /// An end of which only the reason is known.
    pub(crate) fn new(reason: ExitReason, message: String) -> Self {
        Self { reason, message, code: None, signal: None, stderr: String::new() }
    }
}

impl Member {
    /// Whether a client or Hive has started it as an agent.
    pub(crate) fn is_client(&self) -> bool {
        self.backend_type.is_some() || self.agent_record_id().is_some()
    }

    /// The id of its record, if Hive has spawned it.
    pub(crate) fn agent_record_id(&self) -> Option<&str> {
        self.extra.get(AGENT_KEY)?.as_str()
    }
}
