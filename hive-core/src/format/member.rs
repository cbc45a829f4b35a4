//! One entry of a team's roster.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use super::{
    json::{self, Editor, Object, Raw},
    time,
};
use crate::{Error, Limits, Result};

/// The client's colours, in the order that it hands them out.
const COLORS: [&str; 8] = ["blue", "green", "yellow", "purple", "orange", "pink", "cyan", "red"];

/// Keys that say who a member is, or without which the client cannot use it.
const RESERVED_KEYS: [&str; 4] = ["name", "agentId", "joinedAt", "subscriptions"];

/// A member of a team.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// The name that mail is addressed to.
    pub name: String,
    /// Usually `name@team`.
    pub agent_id: Option<String>,
    /// Its role, such as `general-purpose`.
    pub agent_type: Option<String>,
    /// The model that it runs on.
    pub model: Option<String>,
    /// The prompt that it was started with.
    pub prompt: Option<String>,
    /// Its colour in the client.
    pub color: Option<String>,
    /// Whether it needs a plan approved before it acts.
    pub plan_mode_required: bool,
    /// When it joined.
    pub joined_at: Option<Timestamp>,
    /// Its terminal pane.
    pub tmux_pane_id: Option<String>,
    /// Its working directory.
    pub cwd: Option<PathBuf>,
    /// How it runs, such as `in-process` or `tmux`.
    pub backend_type: Option<String>,
    /// Whether it is in a turn. This does not say whether it is alive.
    pub is_active: Option<bool>,
    /// Its other keys.
    pub extra: Object,
}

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

    /// Whether a task's `owner` means this member.
    pub(crate) fn answers_to(&self, owner: &str) -> bool {
        self.name == owner || self.agent_id.as_deref() == Some(owner)
    }
}

/// The details of a new member, or the changes to an existing one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MemberOptions {
    agent_type: Option<String>,
    model: Option<String>,
    prompt: Option<String>,
    color: Option<String>,
    plan_mode_required: Option<bool>,
    cwd: Option<PathBuf>,
    is_active: Option<bool>,
    extra: Object,
}

impl MemberOptions {
    /// No details, or no changes.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Its role, such as `general-purpose`.
        agent_type: String,
        /// The model that it runs on.
        model: String,
        /// The prompt that it was started with.
        prompt: String,
        /// Its colour. A new member otherwise gets the first one that is free.
        color: String,
        /// Whether it needs a plan approved before it acts.
        plan_mode_required: bool,
        /// Its working directory. A new member otherwise gets the lead's.
        cwd: PathBuf,
        /// Whether it is in a turn.
        is_active: bool,
    }

    /// Sets any other key, as it is spelled in the file. `null` removes one.
    pub fn extra(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extra.insert(key.into(), value.into());
        self
    }

    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        if let Some(key) = RESERVED_KEYS.iter().find(|key| self.extra.contains_key(**key)) {
            return Err(Error::invalid(
                format!("a member's `{key}` cannot be set"),
                "Choose another key",
            ));
        }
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
