//! `.config.last`: Hive's copy of a team's config, from which an emptied one is restored.

use jiff::Timestamp;
use serde_json::Value;

use super::{config::ConfigFile, encoding, names};
use crate::{
    error::{Error, Result},
    json,
    json::Raw,
    limits::Limits,
    model::{MemberOptions, USER},
};

const VERSION: u32 = 1;

/// Two texts that were written at once differ only in a few keys, such as `isActive`.
const LONGEST_LEFTOVER: usize = 128;

/// A config, and what tells who has joined since.
#[derive(Clone)]
pub(crate) struct LastConfig {
    pub(crate) file: ConfigFile,
    /// The inboxes that existed then. Members who leave keep theirs.
    pub(crate) inboxes: Vec<String>,
}

impl LastConfig {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let text = encoding::decode(bytes)?;
        let copy = json::parse(&text, limits.depth + 1)?;
        let version = copy.number_at("version");
        let (Some(VERSION), Some(config), Some(inboxes)) =
            (version, copy.get("config"), copy.get("inboxes"))
        else {
            let reason = format!("this is not a config's copy of version {VERSION}");
            return Err(Error::corrupt(reason));
        };
        let file = ConfigFile::parse(config.bytes(), limits)?;
        Ok(Self { file, inboxes: inboxes.items().filter_map(Raw::string).collect() })
    }

    pub(crate) fn text(config: &[u8], inboxes: &[String]) -> Vec<u8> {
        let inboxes = json::compact(&Value::from(inboxes));
        let head = format!(r#"{{"version":{VERSION},"inboxes":{inboxes},"config":"#);
        [head.as_bytes(), config, b"}"].concat()
    }

    /// The config, with a new entry for each of the `present` whom it lacks.
    pub(crate) fn restored(&self, team: &str, present: &[String], now: Timestamp) -> Vec<u8> {
        let config = &self.file.config;
        let mut known: Vec<&str> = config.members.iter().map(|member| &*member.name).collect();
        let mut entries = Vec::new();
        for name in present.iter().filter(|name| *name != USER) {
            if !known.iter().any(|other| names::collide(other, name)) {
                entries.push(MemberOptions::new().entry(name, team, now, &config.cwd()));
                known.push(name);
            }
        }
        self.file.with_members(entries)
    }
}

/// When two writers overwrite the config at once, the file can hold the shorter text and then the
/// tail of the longer. This gives the shorter text, or `None` if the tail could hold anything worth
/// keeping.
pub(crate) fn whole_part(text: &[u8]) -> Option<&[u8]> {
    let first = Raw::leading(text)?;
    let (whole, rest) = text.split_at(first.span().end);
    let names_someone = memchr::memmem::find(rest, b"name\"").is_some();
    let is_leftover = rest.len() <= LONGEST_LEFTOVER && rest.ends_with(b"}") && !names_someone;
    (is_leftover && first.get("members").is_some()).then_some(whole)
}
