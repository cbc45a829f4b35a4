//! One entry of a team's roster.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    error::{Error, Result},
    json,
    json::{Editor, Object, Raw, time},
    limits::Limits,
    model::{Member, MemberOptions},
};

/// The client's colours, in the order that it hands them out.
const COLORS: [&str; 8] = ["blue", "green", "yellow", "purple", "orange", "pink", "cyan", "red"];

/// Keys that say who a member is, or without which the client cannot use it.
const RESERVED_KEYS: [&str; 4] = ["name", "agentId", "joinedAt", "subscriptions"];

impl Member {
    /// `None` for an entry without a name.
    pub(crate) fn decode(entry: Raw<'_>) -> Option<Self> {
        let mut member = Self::default();
        for (key, value) in entry.entries() {
            match &*key.name() {
                b"name" => member.name = value.string().unwrap_or_default(),
                b"agentId" => member.agent_id = value.string(),
                b"agentType" => member.agent_type = value.string(),
                b"model" => member.model = value.string(),
                b"prompt" => member.prompt = value.string(),
                b"color" => member.color = value.string(),
                b"planModeRequired" => member.plan_mode_required = value.as_bool() == Some(true),
                b"joinedAt" => member.joined_at = time::read_millis(value),
                b"tmuxPaneId" => member.tmux_pane_id = value.string(),
                b"cwd" => {
                    member.cwd = value.string().filter(|cwd| !cwd.is_empty()).map(PathBuf::from)
                }
                b"backendType" => member.backend_type = value.string(),
                b"isActive" => member.is_active = value.as_bool(),
                _ => value.add_to(&mut member.extra, key),
            }
        }
        Some(member).filter(|member| !member.name.is_empty())
    }
}

impl MemberOptions {
    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        refuse_reserved("a member's", &RESERVED_KEYS, &self.extra)?;
        json::check_depth(self.extra.values(), 3, limits)
    }

    /// Gives a new member the colour that is least in use, unless it has one.
    pub(crate) fn colored_among(mut self, members: &[Member]) -> Self {
        let uses =
            |color: &&str| members.iter().filter(|m| m.color.as_deref() == Some(color)).count();
        self.color = self.color.or(COLORS.into_iter().min_by_key(uses).map(str::to_owned));
        self
    }

    pub(crate) fn apply(&self, entry: &mut Editor) {
        entry.set_some("agentType", self.agent_type.as_deref());
        entry.set_some("model", self.model.as_deref());
        entry.set_some("prompt", self.prompt.as_deref());
        entry.set_some("color", self.color.as_deref());
        entry.set_some("planModeRequired", self.plan_mode_required);
        entry.set_some("cwd", self.cwd.as_ref().map(|cwd| cwd.to_string_lossy()));
        entry.set_some("isActive", self.is_active);
        entry.merge(&self.extra);
    }

    /// The member that these details would make.
    pub(crate) fn preview(&self, name: &str, team: &str, now: Timestamp) -> Member {
        let entry = Editor::new(&self.entry(name, team, now, ""), 2);
        Member::decode(entry.raw()).unwrap_or_default()
    }

    /// A new roster entry, with every key that the client expects.
    pub(crate) fn entry(&self, name: &str, team: &str, now: Timestamp, cwd: &str) -> Vec<u8> {
        let mut entry = Editor::object(2);
        entry.set("agentId", agent_id(name, team));
        entry.set("name", name);
        entry.set("joinedAt", now.as_millisecond());
        entry.set("tmuxPaneId", "");
        entry.set("cwd", cwd);
        entry.set("subscriptions", Value::Array(Vec::new()));
        self.apply(&mut entry);
        entry.finish()
    }
}

pub(crate) fn agent_id(name: &str, team: &str) -> String {
    format!("{name}@{team}")
}

/// Refuses extra keys that would overwrite one of those in a config or in a member's entry.
pub(super) fn refuse_reserved(whose: &str, reserved: &[&str], extra: &Object) -> Result<()> {
    let Some(key) = reserved.iter().find(|key| extra.contains_key(**key)) else { return Ok(()) };
    Err(Error::invalid(format!("{whose} `{key}` cannot be set"), "Choose another key"))
}
