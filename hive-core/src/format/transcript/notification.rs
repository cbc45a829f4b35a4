//! The `<task-notification>` tag, in which a model is told that background work has ended.

use std::{fmt, path::PathBuf};

use super::{markup, markup::inner, row};
use crate::model::{BackgroundState, TaskNotification};

pub(crate) const OPEN: &str = "<task-notification";
const CLOSE: &str = "</task-notification>";

impl TaskNotification {
    /// The notifications in a text, in any release's spelling.
    ///
    /// A tag that names several tasks gives one for each. A monitor's event is none, unless it says
    /// that the monitor has expired.
    pub fn parse(mut text: &str) -> Vec<Self> {
        let mut found = Vec::new();
        while let Some((body, after)) = text.split_once(OPEN).and_then(|(_, rest)| split(rest)) {
            found.extend(Self::read(body, after).into_iter().flatten());
            text = after;
        }
        found
    }

    /// The tag, escaped so that no field can close it, forge another field or attach a file.
    pub fn to_text(&self) -> String {
        let tag =
            |name: &str, value: &str| format!("<{name}>{}</{name}>", markup::escape_text(value));
        let path = self.output_file.as_ref().map(|path| path.to_string_lossy());
        let fields = [
            ("task-id", Some(&*self.task_id)),
            ("tool-use-id", self.tool_use_id.as_deref()),
            ("output-file", path.as_deref()),
            ("status", Some(self.state.as_str())),
            ("summary", Some(&self.summary)),
            ("result", self.result.as_deref()),
        ];
        let mut lines = vec![format!("{OPEN}>")];
        lines.extend(fields.iter().filter_map(|(name, value)| Some(tag(name, (*value)?))));
        let counters = [
            ("total_tokens", self.progress_tokens),
            ("tool_uses", self.tool_uses),
            ("duration_ms", self.duration_ms),
        ];
        let usage = counters.iter().filter_map(|(name, n)| Some(tag(name, &(*n)?.to_string())));
        let usage = String::from_iter(usage);
        if !usage.is_empty() {
            lines.push(format!("<usage>{usage}</usage>"));
        }
        lines.push(CLOSE.to_owned());
        lines.join("\n")
    }

    fn read(body: &str, after: &str) -> Option<Vec<Self>> {
        // Older clients escape nothing, so the other fields are sought outside the result.
        let parts = body.split_once("<result>").and_then(|(head, rest)| {
            let (result, tail) = rest.rsplit_once("</result>")?;
            Some((format!("{head}{tail}"), markup::unescape(result)))
        });
        let (outside, result) = parts.map_or((body.to_owned(), None), |(o, r)| (o, Some(r)));
        let field = |name: &str| {
            let value = inner(&outside, name).or_else(|| inner(&outside, &name.replace('-', "_")));
            value.filter(|value| !value.is_empty()).map(markup::unescape)
        };
        let usage = inner(&outside, "usage").unwrap_or_default();
        let counter = |name: &str| {
            let line =
                || usage.lines().find_map(|l| l.trim().strip_prefix(name)?.strip_prefix(':'));
            inner(usage, name).or_else(line)?.trim().parse().ok()
        };
        let transcript = after.strip_prefix("\nFull transcript available at: ");
        let transcript = transcript.and_then(|rest| rest.lines().next()).map(str::to_owned);
        let (state, summary) = match field("status") {
            Some(status) => (status.trim().into(), field("summary").unwrap_or_default()),
            None => (BackgroundState::Killed, field("event").filter(|event| is_expiry(event))?),
        };
        let first = Self {
            task_id: field("task-id")?,
            state,
            summary,
            tool_use_id: field("tool-use-id"),
            output_file: field("output-file").or(transcript).map(PathBuf::from),
            result,
            progress_tokens: counter("total_tokens").or_else(|| counter("subagent_tokens")),
            tool_uses: counter("tool_uses"),
            duration_ms: counter("duration_ms"),
        };
        // A resumed session ends all its earlier tasks in one tag. An id with `__` is only a marker.
        let leading = outside.split_once("</task-id>").map_or("", |(_, rest)| rest).lines().skip(1);
        let more =
            leading.map_while(|line| inner(line, "task-id")).filter(|id| !id.starts_with("__"));
        let brief = |text| row::first_line(text).unwrap_or_default();
        let (state, summary) = (brief(first.state.as_str()), brief(&first.summary));
        let more = more.map(|id| Self::new(markup::unescape(id), &*state, &summary));
        Some([first].into_iter().chain(more).collect())
    }
}

fn is_expiry(event: &str) -> bool {
    ["[Monitor expired", "[Monitor timed out"].iter().any(|start| event.starts_with(start))
}

/// Splits at the first closing tag that is not inside a result.
fn split(text: &str) -> Option<(&str, &str)> {
    let (mut open_results, mut start, mut end) = (0, 0, None);
    for (at, _) in text.match_indices(CLOSE) {
        open_results += text[start..at].matches("<result>").count();
        open_results = open_results.saturating_sub(text[start..at].matches("</result>").count());
        (start, end) = (at, Some(at));
        if open_results == 0 {
            break;
        }
    }
    end.map(|end| (&text[..end], &text[end + CLOSE.len()..]))
}

/// As [`to_text`](TaskNotification::to_text).
impl fmt::Display for TaskNotification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text())
    }
}
