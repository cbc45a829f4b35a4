//! A transcript's rows. Node gets their own text, since JavaScript would parse them again anyway.

use std::path::Path;

use hive_core::{
    Hive, TranscriptRows,
    reflect::{Reflect, Shape, View},
};

use crate::{
    language::Language,
    reply::{Output, Reply, Viewable},
    table::Type,
};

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
