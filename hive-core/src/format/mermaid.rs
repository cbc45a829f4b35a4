//! The dependency graph as a Mermaid flowchart.

use std::fmt::Write;

use crate::model::{Task, TaskStatus};

/// Arrows run from a blocker that `exists` to the task that waits for it.
pub(crate) fn flowchart(tasks: &[&Task], exists: impl Fn(&str) -> bool) -> String {
    let mut chart = String::from("flowchart TD\n");
    for task in tasks {
        let (owner, class) = match &task.status {
            _ if task.failure.is_some() => (Some("failed"), "failed"),
            TaskStatus::Other(_) => (task.owner.as_deref(), "other"),
            status => (task.owner.as_deref(), status.as_str()),
        };
        let owner = owner.map(|owner| format!(" ({owner})")).unwrap_or_default();
        let (id, title) = (escape(&task.id), escape(&format!("{}{owner}", task.subject)));
        let _ = writeln!(chart, "    {}[\"{id}: {title}\"]:::{class}", node(&task.id));
    }
    for task in tasks {
        for blocker in task.awaited_ids().filter(|id| exists(id)) {
            let _ = writeln!(chart, "    {} --> {}", node(blocker), node(&task.id));
        }
    }
    if tasks.iter().any(|task| task.failure.is_some()) {
        chart += "    classDef failed stroke:red\n";
    }
    chart + "    classDef in_progress stroke-width:3px\n    classDef completed stroke-dasharray:4\n"
}

fn node(id: &str) -> String {
    let spell = |c: char| {
        if c.is_ascii_alphanumeric() { c.to_string() } else { format!("_{:x}_", u32::from(c)) }
    };
    format!("t{}", id.chars().map(spell).collect::<String>())
}

/// Mermaid finds directives, Markdown, icons and formulas even inside quotes. So only what is known
/// to be plain is left as it is, and the rest becomes an entity.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars().map(|c| if c.is_control() { ' ' } else { c }) {
        // `direction` and a space start a statement, wherever they stand on a line.
        let is_plain_space = c == ' ' && !escaped.ends_with("direction");
        if is_plain_space || c.is_alphanumeric() || ".,'()/-?!".contains(c) {
            escaped.push(c);
        } else {
            let _ = write!(escaped, "#{};", u32::from(c));
        }
    }
    escaped
}
