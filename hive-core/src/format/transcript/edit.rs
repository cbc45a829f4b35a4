//! What one call of a tool did to a file.

use std::path::PathBuf;

use super::{item::ToolCall, tool};
use crate::{json::Raw, limits::Limits};

pub(crate) struct FileEdit {
    pub(crate) path: PathBuf,
    pub(crate) before: Before,
    action: EditAction,
    /// The client's own hunks. They have spaces in place of leading tabs, so they may not apply.
    pub(crate) hunks: String,
}

/// What the result says that the file held.
#[derive(PartialEq)]
pub(crate) enum Before {
    NoFile,
    Text(String),
    /// It leaves that out for a large file, and a subagent's result can have no details at all.
    Unknown,
}

enum EditAction {
    Write(String),
    Replace(Vec<Replacement>),
    /// The call gave a notebook's cell that text.
    Cell(String),
}

struct Replacement {
    old: String,
    new: String,
    is_everywhere: bool,
}

impl FileEdit {
    /// `details` are those of its result, which know of what the user changed before allowing it.
    pub(crate) fn read(call: &ToolCall<'_>, details: Option<Raw<'_>>) -> Option<Self> {
        let path = tool::changed_file(&call.tool, call.input)?;
        let detail = |key| details?.string_at(key);
        let written = detail("updated_file")
            .or_else(|| detail("content"))
            .or_else(|| call.input.string_at("content"));
        let action = match (written, call.input.string_at("new_source")) {
            (Some(text), _) => EditAction::Write(text),
            (None, Some(text)) => EditAction::Cell(text),
            (None, None) => {
                let in_details = details
                    .and_then(|it| Replacement::read(it, ["oldString", "newString", "replaceAll"]));
                let in_input = call.input.items_at("edits").chain([call.input]);
                let in_input = in_input.filter_map(|it| {
                    Replacement::read(it, ["old_string", "new_string", "replace_all"])
                });
                EditAction::Replace(in_details.map_or_else(|| in_input.collect(), |one| vec![one]))
            }
        };
        let before = match ["originalFile", "originalFileContents", "original_file"]
            .into_iter()
            .find_map(detail)
        {
            _ if detail("type").is_some_and(|it| it == "create") => Before::NoFile,
            text => text.map_or(Before::Unknown, Before::Text),
        };
        let hunks = details
            .into_iter()
            .flat_map(|it| it.items_at("structuredPatch"))
            .filter_map(hunk)
            .collect();
        Some(Self { path, before, action, hunks })
    }

    /// What it made of that text. `None` if it does not fit the text, or needs one and has none,
    /// or would make it grow past the file limit.
    pub(crate) fn apply(&self, text: Option<&str>, limits: &Limits) -> Option<String> {
        match &self.action {
            EditAction::Write(written) => Some(written.clone()),
            EditAction::Replace(all) => {
                all.iter().try_fold(text?.to_owned(), |text, it| it.apply(&text, limits))
            }
            EditAction::Cell(_) => None,
        }
    }

    /// The texts that it replaced, as far as the call tells, each with what it put there.
    pub(crate) fn fragments(&self) -> Vec<(&str, &str)> {
        match &self.action {
            EditAction::Write(text) | EditAction::Cell(text) => vec![("", text)],
            EditAction::Replace(all) => all.iter().map(|it| (&*it.old, &*it.new)).collect(),
        }
    }
}

impl Replacement {
    fn read(object: Raw<'_>, [old, new, everywhere]: [&str; 3]) -> Option<Self> {
        let (old, new) = (object.string_at(old)?, object.string_at(new)?);
        Some(Self { old, new, is_everywhere: object.is_true_at(everywhere) })
    }

    fn apply(&self, text: &str, limits: &Limits) -> Option<String> {
        if self.old.is_empty() {
            return text.trim().is_empty().then(|| self.new.clone());
        }
        // The client removes a text together with the line break after it.
        let line = format!("{}\n", self.old);
        let takes_line = self.new.is_empty() && !self.old.ends_with('\n') && text.contains(&line);
        let old = if takes_line { &line } else { &self.old };
        let count = text.matches(old).take(if self.is_everywhere { usize::MAX } else { 1 }).count();
        // A few short replacements can double a text again and again.
        let length =
            (text.len() - count * old.len()).checked_add(count.checked_mul(self.new.len())?)?;
        (count > 0 && length <= limits.file_bytes).then(|| text.replacen(old, &self.new, count))
    }
}

fn hunk(hunk: Raw<'_>) -> Option<String> {
    let range = |start, count| {
        Some(format!("{},{}", hunk.number_at::<u64>(start)?, hunk.number_at::<u64>(count)?))
    };
    let header =
        format!("@@ -{} +{} @@\n", range("oldStart", "oldLines")?, range("newStart", "newLines")?);
    Some(
        hunk.items_at("lines")
            .filter_map(Raw::string)
            .fold(header, |text, line| text + &line + "\n"),
    )
}
