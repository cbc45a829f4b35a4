//! `.config.last`: Hive's copy of a team's config, from which an emptied one is restored.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    config::ConfigFile,
    json::{self, Raw, Scanner},
    member::MemberOptions,
    names,
};
use crate::{Error, Limits, Result};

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
        let copy = json::parse(bytes, limits.depth + 1)?;
        let version = copy.get("version").and_then(|version| version.as_number());
        let (Some(VERSION), Some(config), Some(inboxes)) =
            (version, copy.get("config"), copy.get("inboxes"))
        else {
            return Err(Error::corrupt(format!(
                "this is not a config's copy of version {VERSION}"
            )));
        };
        let file = ConfigFile::parse(config.bytes(), limits)?;
        Ok(Self { file, inboxes: inboxes.items().filter_map(Raw::string).collect() })
    }

    pub(crate) fn text(config: &[u8], inboxes: &[String]) -> Vec<u8> {
        let inboxes = json::compact(&Value::from(inboxes));
        let head = format!(r#"{{"version":{VERSION},"inboxes":{inboxes},"config":"#);
        [head.as_bytes(), config, b"}"].concat()
    }

    /// The config, with a new entry for each of the present `inboxes` that has appeared since.
    pub(crate) fn restored(&self, team: &str, inboxes: &[String], now: Timestamp) -> Vec<u8> {
        let config = &self.file.config;
        let is_new = |inbox: &&String| {
            *inbox != names::USER
                && !self.inboxes.contains(inbox)
                && !config.members.iter().any(|member| names::collide(&member.name, inbox))
        };
        let entry = |name: &String| MemberOptions::new().entry(name, team, now, &config.cwd());
        self.file.with_members(inboxes.iter().filter(is_new).map(entry))
    }
}

/// The shorter of two configs that were written in place at once, where only the end of the longer
/// shows behind it. `None` if that end could hold anything worth keeping.
pub(crate) fn whole_part(text: &[u8]) -> Option<&[u8]> {
    let first = Scanner::new(text, usize::MAX).value().ok()?;
    let (whole, rest) = text.split_at(first.span().end);
    let names_someone = memchr::memmem::find(rest, b"name\"").is_some();
    let is_leftover = rest.len() <= LONGEST_LEFTOVER && rest.ends_with(b"}") && !names_someone;
    (is_leftover && first.get("members").is_some()).then_some(whole)
}
