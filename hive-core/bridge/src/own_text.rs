//! Results that are plain JSON. Node gets their own text, since it would parse them again anyway.

use std::path::Path;

use hive_core::{
    Hive, Team, TranscriptRows, Value,
    reflect::{Reflect, Shape, View},
};

use crate::{
    language::Language,
    reply::{Output, Reply, Viewable},
    table::Type,
};

/// A transcript's rows.
pub(crate) struct Rows(Vec<String>, TranscriptRows);

impl Rows {
    pub(crate) fn read(
        hive: &Hive,
        path: &Path,
        offset: u64,
        language: Language,
    ) -> hive_core::Result<Self> {
        match language {
            Language::Node => {
                hive.read_transcript_as_text(path, offset).map(|(texts, rest)| Self(texts, rest))
            }
            Language::Python => {
                hive.read_transcript(path, offset).map(|rows| Self(Vec::new(), rows))
            }
        }
    }
}

impl Viewable for Rows {
    fn as_view(&self) -> View<'_> {
        self.1.view()
    }

    fn encoded_items(&self) -> &[String] {
        &self.0
    }
}

impl Output<Shape> for Rows {
    const TYPE: Type = Type::Value(TranscriptRows::SHAPE);

    fn reply(self) -> Reply {
        Reply::Value(Box::new(self))
    }
}

/// The content of an app's file.
pub(crate) struct AppFile(Option<String>, Value);

impl AppFile {
    pub(crate) fn read(team: &Team, name: &str, language: Language) -> hive_core::Result<Self> {
        match language {
            Language::Node => team.read_json_as_text(name).map(|text| Self(text, Value::Null)),
            Language::Python => team.read_json(name).map(|value| Self(None, value)),
        }
    }
}

impl Viewable for AppFile {
    fn as_view(&self) -> View<'_> {
        self.1.view()
    }

    fn encoded(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl Output<Shape> for AppFile {
    const TYPE: Type = Type::Value(Value::SHAPE);

    fn reply(self) -> Reply {
        Reply::Value(Box::new(self))
    }
}
