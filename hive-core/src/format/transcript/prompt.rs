//! What a person typed, as against what the client tells a model in the same kind of row.

use super::{
    markup::inner,
    notification,
    row::{self, Kind, Row, UserRow},
};
use crate::model::TaskNotification;

/// How the client's own texts start.
const CLIENT_TEXTS: [&str; 6] = [
    "<system-reminder>",
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "[SYSTEM NOTIFICATION",
    notification::OPEN,
];

/// The words or the command in a row that delivers no mail.
pub(super) fn typed(row: &Row<'_>) -> Option<String> {
    let may_be_typed = match row.kind {
        Kind::User => matches!(row.as_user_row()?, UserRow::Prompt | UserRow::LocalCommand),
        Kind::Attachment => true,
        _ => row.is_system("local_command"),
    };
    let is_by_person = row.origin("human").is_some();
    if !may_be_typed || row.is_meta || (row.has_origin() && !is_by_person) {
        return None;
    }
    let texts = Vec::from_iter(row.turn_texts().iter().filter_map(|text| text.as_str()));
    let is_only_text = is_by_person && texts.len() == 1 && !texts[0].starts_with("<local-command-");
    let mut own = Vec::new();
    for text in &texts {
        let words = without_context(text, is_only_text);
        let is_clients = CLIENT_TEXTS.iter().any(|start| words.trim_start().starts_with(start));
        if !words.is_empty() && (is_only_text || !is_clients) {
            own.push(command(words).unwrap_or(words.to_owned()));
        }
    }
    (!own.is_empty()).then(|| own.join("\n"))
}

/// The tags around what a command has printed.
const OUTPUTS: [&str; 4] =
    ["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];

/// What a command has printed, or the summaries of the background work whose end the row delivers.
pub(super) fn notice(row: &Row<'_>) -> Option<String> {
    if row.kind == Kind::Queue {
        return None;
    }
    let mut lines = Vec::new();
    for text in row.turn_texts() {
        let start = row::unquoted(text).strip_prefix(b"<").unwrap_or_default();
        if OUTPUTS.iter().any(|tag| start.starts_with(tag.as_bytes())) {
            let text = text.as_str()?;
            lines.extend(OUTPUTS.iter().filter_map(|tag| inner(&text, tag)).map(str::to_owned));
        }
    }
    for text in row.delivered(notification::OPEN) {
        if CLIENT_TEXTS.iter().any(|start| text.trim_start().starts_with(start)) {
            lines.extend(TaskNotification::parse(&text).into_iter().map(|it| it.summary));
        }
    }
    lines.retain(|line| !line.trim().is_empty());
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// A line that stands for a prompt. Apps put their instructions in tags before the user's own words.
pub(crate) fn title(mut prompt: &str) -> Option<String> {
    while let Some((_, inside, after)) = leading_tag(prompt) {
        prompt = if after.is_empty() { inside } else { after };
    }
    row::first_line(prompt.trim())
}

/// The text after the tags that an editor or the client has put before it, such as `<ide_selection>`.
fn without_context(mut text: &str, is_by_person: bool) -> &str {
    while let Some((tag, _, after)) = leading_tag(text)
        && (tag.starts_with("ide_") || (tag == "system-reminder" && !is_by_person))
    {
        text = after;
    }
    text
}

/// The name of the tag that the text starts with, what it holds, and what follows it.
fn leading_tag(text: &str) -> Option<(&str, &str, &str)> {
    let (tag, rest) = text.trim_start().strip_prefix('<')?.split_once('>')?;
    let (inside, after) = rest.split_once(&format!("</{tag}>"))?;
    Some((tag, inside, after.trim_start()))
}

/// A command as it was typed, from the tags in which the client records it.
fn command(text: &str) -> Option<String> {
    if text.starts_with("<bash-input>") {
        return Some(format!("!{}", inner(text, "bash-input")?));
    }
    let name = inner(text, "command-name").filter(|_| text.starts_with("<command-"))?;
    let line = format!("{name} {}", inner(text, "command-args").unwrap_or_default());
    Some(line.trim_end().to_owned())
}
