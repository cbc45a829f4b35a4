//! Reports as Markdown.

use std::fmt;

use super::{high_water_mark::id_order, mermaid};
use crate::model::{RunReport, Task, TaskReport, TaskStatus, TimelineReport, WorkReport};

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
        let mut add = |heading, body| sections.extend(section(heading, body));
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

impl RunReport {
    /// The report as Markdown, with a Mermaid graph. No subject, result or reason in it can become
    /// markup, a link or HTML.
    pub fn to_markdown(&self) -> String {
        let lists = [
            ("completed", &self.completed),
            ("failed", &self.failed),
            ("blocked", &self.blocked),
            ("remaining", &self.remaining),
        ];
        let rows = lists.iter().flat_map(|(word, list)| list.iter().map(|task| (task, *word)));
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|(task, _)| id_order(&task.id));
        let tasks = Vec::from_iter(rows.iter().map(|(task, _)| *task));

        let counts = lists.iter().filter(|(word, list)| *word == "completed" || !list.is_empty());
        let counts = Vec::from_iter(counts.map(|(word, list)| format!("{} {word}", list.len())));
        let (counts, tokens, dollars) = (counts.join(", "), self.tokens, self.dollars.0);
        let mut summary = format!("Tasks: {counts}. Spent: {tokens} tokens, \\${dollars:.4}.");
        summary.extend(self.branch.as_ref().map(|branch| format!(" Branch: {}", text(branch))));
        let mut sections = vec![format!("# Team {}", text(&self.team)), summary];
        let mut add = |heading, body| sections.extend(section(heading, body));

        let heads = ["Task", "Subject", "Outcome", "Attempts", "Commit", "Time", "Cost"];
        add("Tasks", table(heads, rows.iter().map(run_row)));
        let exists = |id: &str| tasks.binary_search_by_key(&id_order(id), |it| id_order(&it.id));
        let graph =
            format!("```mermaid\n{}```", mermaid::flowchart(&tasks, |id| exists(id).is_ok()));
        add("Graph", Vec::from_iter((!tasks.is_empty()).then_some(graph)));
        add("Results", tasks.iter().filter_map(|task| outcome(task)).collect());
        let problems = self.problems.iter().map(|it| format!("- In {}", text(&it.to_string())));
        add("Problems", problems.collect());
        Vec::from_iter(sections.iter().map(|it| it.trim_end())).join("\n\n") + "\n"
    }
}

/// As [`to_markdown`](RunReport::to_markdown).
impl fmt::Display for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_markdown())
    }
}

fn run_row((task, outcome): &(&Task, &str)) -> [String; 7] {
    let figures = task.run.as_ref().map(|run| {
        let commit = text(&format!("{:.8}", run.commit.as_deref().unwrap_or_default()));
        [
            run.attempts.to_string(),
            commit,
            duration(run.duration_ms),
            format!("{:.4}", run.dollars.0),
        ]
    });
    let [attempts, commit, time, cost] = figures.unwrap_or_default();
    [text(&task.id), text(&task.subject), (*outcome).to_owned(), attempts, commit, time, cost]
}

/// What a task's agent has said and was refused, and why the task has failed.
fn outcome(task: &Task) -> Option<String> {
    let run = task.run.as_ref()?;
    let mut parts = vec![format!("### Task {}: {}", text(&task.id), text(&task.subject))];
    parts.extend(run.result.as_deref().filter(|words| !words.is_empty()).map(block));
    if !run.denied_tools.is_empty() {
        parts.push(format!("Its agent was refused: {}.", text(&run.denied_tools.join(", "))));
    }
    if let Some(reason) = &task.failure {
        parts.extend(["It has failed:".to_owned(), block(reason)]);
        parts.extend(run.branch.as_ref().map(|it| format!("Its work is on {}", text(it))));
    }
    Some(parts.join("\n\n") + "\n")
}

/// A text of many lines, between fences that it cannot close. No terminal acts on what is left of it.
fn block(plain: &str) -> String {
    let longest = plain.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    let is_shown = |c: &char| !c.is_control() || matches!(c, '\n' | '\t');
    format!("{fence}text\n{}\n{fence}", String::from_iter(plain.chars().filter(is_shown)))
}

fn section(heading: &str, body: Vec<String>) -> Option<String> {
    (!body.is_empty()).then(|| format!("## {heading}\n\n{}", body.join("\n")))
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
