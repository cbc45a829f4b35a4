//! What a spawned fake agent's command line lets it do.

use std::process::Command;

use crate::{
    format::stream::{schema::DELIVERY_TOOL, server::SERVER_RULE},
    json::Object,
};

pub(super) struct FakeRules {
    allow: Vec<String>,
    deny: Vec<String>,
    builtin_tools: Option<String>,
    pub(super) max_turns: Option<u64>,
    pub(super) schema: Option<String>,
}

impl FakeRules {
    pub(super) fn of(command: &Command) -> Self {
        let values = |flag: &str| {
            let words = command.get_args().filter_map(|word| word.to_str()?.split_once('='));
            Vec::from_iter(words.filter(|(name, _)| *name == flag).map(|(_, it)| it.to_owned()))
        };
        Self {
            allow: values("--allowedTools"),
            deny: values("--disallowedTools"),
            builtin_tools: values("--tools").pop(),
            max_turns: values("--max-turns").pop().and_then(|count| count.parse().ok()),
            schema: values("--json-schema").pop(),
        }
    }

    pub(super) fn has(&self, tool: &str) -> bool {
        match &self.builtin_tools {
            _ if tool == DELIVERY_TOOL => self.schema.is_some(),
            Some(names) if !tool.starts_with("mcp__") => names.split(',').any(|name| name == tool),
            _ => true,
        }
    }

    pub(super) fn allows(&self, tool: &str, input: &Object) -> bool {
        self.allow.iter().any(|rule| covers(rule, tool, input))
    }

    pub(super) fn denies(&self, tool: &str, input: &Object) -> bool {
        self.deny.iter().any(|rule| covers(rule, tool, input))
    }
}

/// It knows a tool's name, and a command or a path that is exact or ends in `*`.
fn covers(rule: &str, tool: &str, input: &Object) -> bool {
    let Some((name, pattern)) = rule.strip_suffix(')').and_then(|it| it.split_once('(')) else {
        return rule == tool || (rule == SERVER_RULE && tool.starts_with(rule));
    };
    let subject = ["command", "file_path"].iter().find_map(|key| input.get(*key)?.as_str());
    subject.filter(|_| name == tool).is_some_and(|subject| match pattern.strip_suffix('*') {
        Some(start) => subject.starts_with(start.trim_end_matches([':', '*'])),
        None => subject == pattern,
    })
}
