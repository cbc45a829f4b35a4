//! A team's `config.json`.

use std::{path::Path, sync::Arc};

use jiff::Timestamp;

use super::{encoding, member};
use crate::{
    error::{Error, Result},
    json,
    json::{Editor, Raw, time},
    limits::Limits,
    model::{FileProblems, LEAD, Listing, Member, MemberOptions, TeamConfig, TeamOptions},
};

/// Keys that say which team this is, or that have calls of their own.
const RESERVED_KEYS: [&str; 4] = ["name", "createdAt", "leadAgentId", "members"];

impl TeamOptions {
    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        member::refuse_reserved("a config's", &RESERVED_KEYS, &self.extra)?;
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
        let lead = MemberOptions::new().agent_type(LEAD).entry(LEAD, team, now, &cwd);
        let mut config = Editor::object(0);
        config.set("name", team);
        config.set_some("description", self.description.as_deref());
        config.set("createdAt", now.as_millisecond());
        config.set("leadAgentId", member::agent_id(LEAD, team));
        config.set("leadSessionId", self.lead_session_id.as_deref().unwrap_or(session));
        config.edit("members", b"[]", |members| members.push(&lead));
        config.merge(&self.extra);
        config.finish()
    }
}

/// A config as read, ready to be edited.
#[derive(Clone)]
pub(crate) struct ConfigFile {
    pub(crate) config: Arc<TeamConfig>,
    /// What could not be read, each with its place in the roster if it has one.
    faults: Vec<(Option<usize>, Fault)>,
    text: Editor,
}

#[derive(Clone, Copy)]
enum Fault {
    NoName,
    /// That key's value is no time.
    UnclearTime(&'static str),
}

impl Fault {
    fn error(self, position: Option<usize>) -> Error {
        let whose = position.map_or("the config".into(), |position| format!("member {position}"));
        match self {
            Self::NoName => Error::corrupt(format!("{whose} has no `name` string"))
                .with_remedy("Give it one, or remove it by hand"),
            Self::UnclearTime(key) => {
                Error::corrupt(format!("{whose} has a `{key}` that names no single instant"))
                    .with_remedy("Spell it in milliseconds since 1970")
            }
        }
    }

    /// The fault of an object from whose `key` no time was read, unless it has none to read.
    fn of_time(object: Raw<'_>, key: &'static str) -> Option<Self> {
        object.get(key).filter(|time| !time.is_null()).map(|_| Self::UnclearTime(key))
    }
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
        let mut faults = Vec::new();
        for (position, entry) in roster.iter().flat_map(Raw::items).enumerate() {
            let member = Member::decode(entry);
            let fault = match &member {
                None => Some(Fault::NoName),
                Some(Member { joined_at: None, .. }) => Fault::of_time(entry, "joinedAt"),
                Some(_) => None,
            };
            faults.extend(fault.map(|fault| (Some(position), fault)));
            config.members.extend(member);
        }
        let text = Editor::new(&text, 0);
        if config.created_at.is_none() {
            faults.extend(Fault::of_time(text.raw(), "createdAt").map(|fault| (None, fault)));
        }
        Ok(Self { config: config.into(), faults, text })
    }

    pub(crate) fn members(&self, path: &Path) -> Listing<Member> {
        let mut problems = FileProblems::default();
        for &(position, fault) in &self.faults {
            problems.add(position, || fault.error(position).at(path));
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
        text.edit("members", b"[]", |roster| roster.retain(|_, entry| !entry.has("name", name)));
        text.finish()
    }
}

fn edit_member(config: &mut Editor, name: &str, changes: &MemberOptions) {
    config.edit("members", b"[]", |roster| {
        let position = roster.raw().items().position(|entry| entry.has("name", name));
        if let Some(position) = position {
            roster.edit_item(position, |entry| changes.apply(entry));
        }
    });
}
