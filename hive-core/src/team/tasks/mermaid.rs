//! The dependency graph as a Mermaid flowchart.

use std::fmt::Write;

use crate::{model::TaskStatus, team::tasks::board::TaskBoard};

/// Arrows run from a blocker to the task that waits for it.
pub(super) fn flowchart(board: &TaskBoard) -> String {
    let tasks: Vec<_> = board.tasks().filter(|task| !task.is_internal()).collect();
    let mut chart = String::from("flowchart TD\n");
    for task in &tasks {
        let owner = task.owner.as_ref().map(|owner| format!(" ({owner})")).unwrap_or_default();
        let (id, title) = (escape(&task.id), escape(&format!("{}{owner}", task.subject)));
        let class =
            if let TaskStatus::Other(_) = task.status { "other" } else { task.status.as_str() };
        let _ = writeln!(chart, "    {}[\"{id}: {title}\"]:::{class}", node(&task.id));
    }
    for task in &tasks {
        for blocker in task.blocked_by.iter().filter(|id| board.has(id)) {
            let _ = writeln!(chart, "    {} --> {}", node(blocker), node(&task.id));
        }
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
