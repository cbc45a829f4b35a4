//! A timeline's report as Markdown.

use std::fmt;

use crate::model::{TaskReport, TaskStatus, TimelineReport, WorkReport};

impl TimelineReport {
    /// The report as Markdown. No name, subject or path in it can become markup, a link or HTML.
    pub fn to_markdown(&self) -> String {
        let title =
            self.team.as_deref().map_or("Session".into(), |it| format!("Team {}", text(it)));
        let mut sections = vec![format!("# {title}")];
        sections.extend(self.started_at.map(|start| match self.ended_at {
            Some(end) => format!("It ran from {start:.0} to {end:.0}."),
            None => format!("It started at {start:.0}."),
        }));
        let mut add = |heading: &str, body: Vec<String>| {
            if !body.is_empty() {
                sections.push(format!("## {heading}\n\n{}", body.join("\n")));
            }
        };
        let members = self.members.iter().map(|(name, work)| (text(name), work));
        let has_worked = |work: &WorkReport| work.usage.requests + work.usage.tool_uses > 0;
        let subagents = Some(("*Subagents*".to_owned(), &self.subagents));
        let workers = Vec::from_iter(members.chain(subagents.filter(|(_, it)| has_worked(it))));

        let heads = ["Task", "Subject", "Status", "Owner", "Time in progress"];
        add("Tasks", table(heads, self.tasks.iter().map(task_row)));
        let heads = ["Member", "Turns", "Messages", "Tools", "Tokens in", "Tokens out", "Cost"];
        let total = [("**Total**".to_owned(), &self.total)];
        add("Members", table(heads, workers.iter().chain(&total).map(work_row)));
        let files = workers.iter().flat_map(|(name, work)| {
            work.changed_files.iter().map(|file| [name.clone(), text(&file.to_string_lossy())])
        });
        add("Changed files", table(["Member", "File"], files));
        let unpriced = self.total.cost.iter().flat_map(|cost| cost.unpriced.values());
        let unpriced = unpriced.map(|reason| format!("- The cost is too low: {}.", text(reason)));
        let unread = self.problems.iter().map(|it| format!("- In {}", text(&it.to_string())));
        add("Problems", unpriced.chain(unread).collect());
        sections.join("\n\n") + "\n"
    }
}

/// As [`to_markdown`](TimelineReport::to_markdown).
impl fmt::Display for TimelineReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_markdown())
    }
}

fn task_row(task: &TaskReport) -> [String; 5] {
    let mut time = task.duration_ms.map(duration).unwrap_or_default();
    if task.duration_ms_by_owner.keys().any(|name| Some(name) != task.owner.as_ref()) {
        let owners = task.duration_ms_by_owner.iter();
        let shares = owners.map(|(name, millis)| format!("{} {}", text(name), duration(*millis)));
        time += &format!(" ({})", Vec::from_iter(shares).join(", "));
    }
    let owner = task.owner.as_deref().unwrap_or_default();
    let status = match task.removed_at.is_some() && task.status != TaskStatus::Completed {
        true => "deleted".to_owned(),
        false => task.status.as_str().replace('_', " "),
    };
    [text(&task.id), text(&task.subject), text(&status), text(owner), time]
}

fn work_row((name, work): &(String, &WorkReport)) -> [String; 7] {
    let turns = match work.failed_turns {
        0 => work.turns.to_string(),
        failed => format!("{} ({failed} failed)", work.turns),
    };
    let tools = work.tools.iter().map(|(tool, count)| format!("{} {count}", text(tool)));
    let input: u64 = work.usage.models.values().map(|used| used.whole_input()).sum();
    let cost = work.cost.as_ref().map(|cost| {
        format!("{}{:.4}", if cost.unpriced.is_empty() { "" } else { "at least " }, cost.total)
    });
    [
        name.clone(),
        turns,
        work.messages.to_string(),
        Vec::from_iter(tools).join(", "),
        input.to_string(),
        work.usage.output_tokens.to_string(),
        cost.unwrap_or_default(),
    ]
}

/// The lines of a table, or none if it has no rows.
fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Vec<String> {
    let rows = Vec::from_iter(rows.map(|cells| format!("| {} |", cells.join(" | "))));
    let top = [format!("| {} |", heads.join(" | ")), "|---".repeat(N) + "|"];
    if rows.is_empty() { rows } else { top.into_iter().chain(rows).collect() }
}

fn duration(millis: u64) -> String {
    match millis / 1000 {
        0..60 => format!("{:.1} s", millis as f64 / 1000.0),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Escapes a text for anywhere but the start of a line.
fn text(plain: &str) -> String {
    let mut escaped = String::with_capacity(plain.len());
    for (at, c) in plain.char_indices() {
        // Many renderers make links of `main.rs` and `//host`, and of whatever has a `:` or an `@`.
        let is_in_address = match (c, plain[at..].chars().nth(1)) {
            ('.', Some(next)) => !next.is_whitespace(),
            pair => pair == ('/', Some('/')),
        };
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            // An address is still made a link after a backslash, but not across a word joiner.
            '@' => escaped += "@&#8288;",
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => escaped.push(' '),
            _ if c.is_control() => escaped.push(' '),
            _ if is_in_address || "\\`*_[]|#~!$:".contains(c) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
