//! The list of sessions, their conversations and changes, search, and usage in groups.

mod branches;
mod changes;
mod content;
mod limits;
mod list;
mod pages;
mod search;
mod usage;

use hive_core::{ConversationQuery, ItemKind, Session, Turn, Value};
use serde_json::json;

use crate::support::*;

impl World {
    /// A handle that has read nothing.
    fn session(&self) -> Session {
        self.fresh_hive().session(SESSION).unwrap()
    }

    fn story(&self) -> Vec<String> {
        story(&self.session().conversation(()).unwrap())
    }
}

/// A line for each turn.
fn story(turns: &[Turn]) -> Vec<String> {
    let line = |turn: &Turn| {
        let items = turn.items.iter().map(|item| match &item.kind {
            ItemKind::Text { text, .. } => text.clone(),
            ItemKind::Thinking { text, .. }
            | ItemKind::Prompt { text, .. }
            | ItemKind::Notice { text, .. } => {
                format!("{}({text})", item.kind)
            }
            ItemKind::Tool { tool, result, .. } => {
                format!("{tool}({})", result.as_ref().map_or("?", |it| it.text.trim_matches('"')))
            }
            ItemKind::Compaction { summary, .. } => {
                format!("compaction({})", summary.as_ref().unwrap())
            }
            other => other.to_string(),
        });
        let prompt = turn.prompt.as_deref().unwrap_or("-");
        format!("{prompt}: {}", Vec::from_iter(items).join(" ")).trim_end().to_owned()
    };
    turns.iter().map(line).collect()
}

fn page() -> ConversationQuery {
    ConversationQuery::new()
}

fn thinks(text: &str) -> Value {
    let mut row = response("", "m", 1, 1);
    row["message"]["content"] = json!([{"type": "thinking", "thinking": text}]);
    row["message"]["id"] = row["uuid"].clone();
    row
}

/// A call that is one part of the response with that id.
fn part(response: &str, id: &str, tool: &str) -> Value {
    let mut row = call(id, tool, json!({}));
    row["message"]["id"] = response.into();
    row
}

fn returns(id: &str, content: impl Into<Value>) -> Value {
    let mut row = result(id, Value::Null);
    row["message"]["content"][0]["content"] = content.into();
    row
}

fn command(name: &str) -> Value {
    turn(&format!("<command-name>{name}</command-name><command-args>all</command-args>"))
}

/// What a client adds when it resumes a turn that had no end.
fn stand_in() -> Value {
    let mut row = says("No response requested.");
    row["message"]["model"] = "<synthetic>".into();
    row
}
