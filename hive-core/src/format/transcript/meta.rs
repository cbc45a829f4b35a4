//! What says whose transcript a file is.

use crate::{
    error::{Error, Result},
    format::encoding,
    json,
    json::Raw,
};

/// The `.meta.json` beside the transcript of an agent that runs inside another's process.
#[derive(Debug)]
pub(crate) struct Meta {
    /// Set for a teammate, by recent clients.
    pub(crate) name: Option<String>,
    pub(crate) team: Option<String>,
    /// Older clients put a teammate's name here.
    pub(crate) agent_type: Option<String>,
    pub(crate) is_subagent: bool,
    /// The call that started it, by recent clients.
    pub(crate) call: Option<String>,
}

impl Meta {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let text = encoding::decode(bytes)?;
        let meta = json::parse(&text, usize::MAX)?;
        if !meta.is_object() {
            return Err(Error::corrupt("it is not a JSON object"));
        }
        let team = meta.text_at("teamName");
        Ok(Self {
            name: meta.text_at("name").filter(|_| team.is_some()),
            agent_type: meta.text_at("agentType"),
            is_subagent: team.is_none()
                && meta.get("toolUseId").or(meta.get("inWorkflowRun")).is_some(),
            call: meta.text_at("toolUseId"),
            team,
        })
    }
}

/// A teammate's start, as the tool that spawned it reports it.
#[derive(Clone, Debug)]
pub(crate) struct Spawn {
    pub(crate) name: String,
    pub(crate) team: Option<String>,
    pub(crate) prompt: String,
}

impl Spawn {
    pub(crate) fn read(result: Raw<'_>) -> Option<Self> {
        result.text_at("status").filter(|status| status == "teammate_spawned")?;
        Some(Self {
            name: result.text_at("name")?,
            team: result.text_at("team_name"),
            prompt: result.text_at("prompt").unwrap_or_default(),
        })
    }
}
