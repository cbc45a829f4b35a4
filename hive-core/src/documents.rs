//! Tells the store how to parse each kind of file.

use std::time::Duration;

use serde_json::Value;

use crate::{
    Limits, Result,
    format::{
        app_roster::AppRoster, config::ConfigFile, encoding, inbox, json, last_config::LastConfig,
        mark::Mark, task::TaskFile,
    },
    store::{Document, Earlier, Loaded, Snapshot},
};

impl Document for inbox::Index {
    fn parse(file: &Snapshot, earlier: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(
            file.bytes(),
            earlier.map(|earlier| (earlier.content, earlier.common_prefix)),
            limits,
        )
    }
}

impl Loaded<inbox::Index> {
    pub(crate) fn rows(&self) -> inbox::Rows<'_> {
        inbox::Rows::new(self.file.bytes(), self.content.as_ref())
    }
}

impl Document for ConfigFile {
    fn parse(file: &Snapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
    }
}

impl Document for LastConfig {
    /// Only Hive writes it, and never in place.
    const PATIENCE: Duration = Duration::ZERO;

    fn parse(file: &Snapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
    }
}

impl Document for AppRoster {
    fn parse(file: &Snapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(file.bytes(), limits)
    }
}

impl Document for TaskFile {
    fn parse(file: &Snapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        Self::parse(
            &file.path().file_stem().unwrap_or_default().to_string_lossy(),
            file.bytes(),
            limits,
        )
    }
}

impl Document for Mark {
    /// An empty mark is a write in progress, and taking it for 0 would reuse an id.
    const PATIENCE: Duration = Duration::from_secs(2);

    fn parse(file: &Snapshot, _: Option<Earlier<Self>>, _: &Limits) -> Result<Self> {
        Ok(Self::parse(file.bytes()))
    }
}

/// An app's own file. An empty one is `null`.
impl Document for Value {
    fn parse(file: &Snapshot, _: Option<Earlier<Self>>, limits: &Limits) -> Result<Self> {
        let text = encoding::decode(file.bytes())?;
        Ok(if text.is_empty() { Self::Null } else { json::parse(&text, limits.depth)?.to_value() })
    }
}

/// A file taken as it is, damaged or not.
#[derive(Clone)]
pub(crate) struct Unparsed;

impl Document for Unparsed {
    fn parse(_: &Snapshot, _: Option<Earlier<Self>>, _: &Limits) -> Result<Self> {
        Ok(Self)
    }
}
