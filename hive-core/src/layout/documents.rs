//! Tells the store how to parse each kind of file.

use std::time::Duration;

use serde_json::Value;

use crate::{
    error::Result,
    format::{
        agents::AgentsFile, app_roster::AppRoster, config::ConfigFile, encoding,
        high_water_mark::HighWaterMark, inbox, last_config::LastConfig, registry::SessionRecord,
        task::TaskFile, trust::TrustedFolders,
    },
    json,
    limits::Limits,
    store::{Document, Earlier, FileSnapshot, Loaded},
};

impl Document for inbox::InboxIndex {
    fn parse(file: &FileSnapshot, earlier: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        let earlier = earlier.map(|earlier| (earlier.content, earlier.common_prefix));
        Self::parse(file.bytes(), earlier, limits)
    }
}

impl Loaded<inbox::InboxIndex> {
    pub(crate) fn rows(&self) -> inbox::Rows<'_> {
        inbox::Rows::new(self.file.bytes(), self.content.as_ref())
    }
}

impl Document for ConfigFile {
    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
    }
}

impl Document for LastConfig {
    /// Only Hive writes it, and never in place.
    const SETTLE_TIME: Duration = Duration::ZERO;

    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
    }
}

impl Document for AgentsFile {
    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
    }
}

impl Document for SessionRecord {
    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
            .map_err(|error| error.with_remedy("Remove the record if its session has ended"))
    }
}

impl Document for AppRoster {
    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
    }
}

impl Document for TrustedFolders {
    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
    }
}

impl Document for TaskFile {
    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        let id = file.path().file_stem().unwrap_or_default().to_string_lossy();
        Self::parse(&id, file.bytes(), limits)
    }
}

impl Document for HighWaterMark {
    /// An empty high-water mark is being written, and reading it as 0 would reuse an id.
    const SETTLE_TIME: Duration = Duration::from_secs(2);

    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, _: &Limits) -> Result<Self> {
        Ok(Self::parse(file.bytes()))
    }
}

/// An app's own file. An empty one is `null`.
impl Document for Value {
    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        let text = encoding::decode(file.bytes())?;
        Ok(if text.is_empty() { Self::Null } else { json::decode(&text, limits.depth)? })
    }
}

/// The same file, checked but left as text. An empty one has none.
#[cfg(feature = "bindings")]
impl Document for Option<String> {
    fn parse(file: &FileSnapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        let text = encoding::decode(file.bytes())?;
        let checked = (!text.is_empty()).then(|| json::parse(&text, limits.depth));
        Ok(checked.transpose()?.map(json::well_formed))
    }
}

/// A file taken as it is, damaged or not.
#[derive(Clone)]
pub(crate) struct Unparsed;

impl Document for Unparsed {
    fn parse(_: &FileSnapshot, _: Option<Earlier<Self>>, _: &Limits) -> Result<Self> {
        Ok(Self)
    }
}
