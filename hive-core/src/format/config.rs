//! A team's `config.json`.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    encoding,
    json::{self, Editor, Object, Raw},
    member::{self, Member, MemberOptions},
    names, time,
};
use crate::{Error, Limits, Listing, Result, listing::FileProblems};

/// Keys that say which team this is, or that have calls of their own.
const RESERVED_KEYS: [&str; 4] = ["name", "createdAt", "leadAgentId", "members"];

/// A team's config. Old and foreign configs may lack anything but the members.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TeamConfig {
    /// The team's name as it was given.
    pub name: Option<String>,
    /// What the team is for.
    pub description: Option<String>,
    /// When it was created.
    pub created_at: Option<Timestamp>,
    /// The lead's agent id.
    pub lead_agent_id: Option<String>,
    /// The lead's session, which names its transcript.
    pub lead_session_id: Option<String>,
    /// The roster, lead included.
    pub members: Vec<Member>,
    /// Its other keys.
    pub extra: Object,
}

impl TeamConfig {
    /// The member that `leadAgentId` names, else the one whose type or name says that it leads.
    pub(crate) fn lead(&self) -> Option<&Member> {
        let find =
            |is_lead: &dyn Fn(&Member) -> bool| self.members.iter().find(|member| is_lead(member));
        find(&|member| member.agent_id.is_some() && member.agent_id == self.lead_agent_id)
            .or_else(|| {
                find(&|member| matches!(member.agent_type.as_deref(), Some(names::LEAD | "leader")))
            })
            .or_else(|| self.member(names::LEAD))
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// Where the team works: its lead's folder, else any member's. Empty if none has one.
    pub(crate) fn cwd(&self) -> Cow<'_, str> {
        let cwd = self.lead().into_iter().chain(&self.members).find_map(|it| it.cwd.as_deref());
        cwd.map(Path::to_string_lossy).unwrap_or_default()
    }

    /// Everyone but the lead.
    pub(crate) fn teammates(&self) -> impl Iterator<Item = &Member> {
        let lead = self.lead().map(|lead| &lead.name);
        self.members.iter().filter(move |member| Some(&member.name) != lead)
    }
}

/// The details of a new team, or the changes to an existing one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TeamOptions {
    description: Option<String>,
    lead_session_id: Option<String>,
    cwd: Option<PathBuf>,
    extra: Object,
}

impl TeamOptions {
    /// No details, or no changes.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// What the team is for.
        description: String,
        /// The lead's session. A new team otherwise gets a random UUID.
        lead_session_id: String,
        /// The lead's working directory. A new team otherwise gets this process's.
        cwd: PathBuf,
    }

    /// Sets any other key, as it is spelled in the file. `null` removes one.
    pub fn extra(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extra.insert(key.into(), value.into());
        self
    }

    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        if let Some(key) = RESERVED_KEYS.iter().find(|key| self.extra.contains_key(**key)) {
            return Err(Error::invalid(
                format!("a config's `{key}` cannot be set"),
                "Choose another key",
            ));
        }
        json::check_depth(self.extra.values(), 1, limits)
    }

    pub(crate) fn new_config(
        &self,
        team: &str,
        now: Timestamp,
        session: &str,
        cwd: &str,
    ) -> Vec<u8> {
        let cwd = self.cwd.as_ref().map_or(cwd.into(), |cwd| cwd.to_string_lossy());
        let lead = MemberOptions::new().agent_type(names::LEAD).entry(names::LEAD, team, now, &cwd);
        let mut config = Editor::object(0);
        config.set("name", team);
        config.set_some("description", self.description.as_deref());
        config.set("createdAt", now.as_millisecond());
        config.set("leadAgentId", member::agent_id(names::LEAD, team));
        config.set("leadSessionId", self.lead_session_id.as_deref().unwrap_or(session));
        config.edit("members", b"[]", |members| members.push(&lead));
        config.merge(&self.extra);
        config.finish()
    }
}

/// A config as read, ready to be edited.
#[derive(Clone)]
pub(crate) struct ConfigFile {
    pub(crate) config: TeamConfig,
    /// The positions of roster entries that are not members.
    unreadable: Vec<usize>,
    text: Editor,
}

impl ConfigFile {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let text = encoding::decode(bytes)?;
        let (mut config, mut roster) = (TeamConfig::default(), None);
        for (key, value) in json::parse_entries(&text, limits)? {
            match &*key.name() {
                b"name" => config.name = value.string(),
                b"description" => config.description = value.string(),
                b"createdAt" => config.created_at = time::read_millis(value),
                b"leadAgentId" => config.lead_agent_id = value.string(),
                b"leadSessionId" => config.lead_session_id = value.string(),
                b"members" => roster = Some(value).filter(|value| !value.is_null()),
                _ => value.add_to(&mut config.extra, key),
            }
        }
        if roster.is_some_and(|roster| !roster.is_array()) {
            return Err(Error::corrupt("`members` is not an array"));
        }
        let mut unreadable = Vec::new();
        for (position, entry) in roster.iter().flat_map(Raw::items).enumerate() {
            match Member::decode(entry) {
                Some(member) => config.members.push(member),
                None => unreadable.push(position),
            }
        }
        Ok(Self { config, unreadable, text: Editor::new(&text, 0) })
    }

    pub(crate) fn members(&self, path: &Path) -> Listing<Member> {
        let mut problems = FileProblems::default();
        for &position in &self.unreadable {
            problems.add(Some(position), || {
                Error::corrupt(format!("member {position} has no `name` string"))
                    .with_remedy("Give it one, or remove it by hand")
                    .at(path)
            });
        }
        Listing { entries: self.config.members.clone(), problems: problems.to_vec() }
    }

    /// Whether an edit's result is what the file says already, in whatever encoding.
    pub(crate) fn has_text(&self, text: &[u8]) -> bool {
        self.text.raw().bytes() == text.trim_ascii()
    }

    pub(crate) fn updated(&self, changes: &TeamOptions) -> Vec<u8> {
        let mut text = self.text.clone();
        text.set_some("description", changes.description.as_deref());
        text.set_some("leadSessionId", changes.lead_session_id.as_deref());
        text.merge(&changes.extra);
        if let (Some(cwd), Some(lead)) = (&changes.cwd, self.config.lead()) {
            edit_member(&mut text, &lead.name, &MemberOptions::new().cwd(cwd));
        }
        text.finish()
    }

    pub(crate) fn with_members(&self, entries: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
        let mut text = self.text.clone();
        text.edit("members", b"[]", |roster| roster.push_all(entries.into_iter()));
        text.finish()
    }

    pub(crate) fn with_member_updated(&self, name: &str, changes: &MemberOptions) -> Vec<u8> {
        let mut text = self.text.clone();
        edit_member(&mut text, name, changes);
        text.finish()
    }

    pub(crate) fn without_member(&self, name: &str) -> Vec<u8> {
        let mut text = self.text.clone();
        text.edit("members", b"[]", |roster| roster.retain(|_, entry| !is_named(entry, name)));
        text.finish()
    }
}

fn edit_member(config: &mut Editor, name: &str, changes: &MemberOptions) {
    config.edit("members", b"[]", |roster| {
        let position = roster.raw().items().position(|entry| is_named(entry, name));
        if let Some(position) = position {
            roster.edit_item(position, |entry| changes.apply(entry));
        }
    });
}

fn is_named(entry: Raw<'_>, name: &str) -> bool {
    entry.get("name").and_then(|own| own.as_str()).is_some_and(|own| own == name)
}
