//! The flags and variables that say who a client is, and what it may do.

use serde_json::{Value, json};

use super::{agents::WorkSettings, member::agent_id, stream::server::SERVER_RULE};
use crate::{
    error::{Error, Result},
    model::{Member, Variables},
};

pub(crate) const DEFAULT_PROGRAM: &str = "claude";
/// Never set it to the default root: that would move where the client looks for the user's login.
pub(crate) const ROOT_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

const TEAM_VARIABLE: &str = "CLAUDE_CODE_TEAM_NAME";
const TASK_LIST_VARIABLE: &str = "CLAUDE_CODE_TASK_LIST_ID";
const PLAN_VARIABLE: &str = "CLAUDE_CODE_PLAN_MODE_REQUIRED";

/// What git sets for its hooks. With these, a command in a worktree would act on the user's checkout.
pub(crate) const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

pub(crate) const DEFAULT_MODE: &str = "default";
pub(crate) const PLAN_MODE: &str = "plan";

/// Without this setting, a command in plan mode goes to auto mode's check and not to the lead.
pub(crate) fn plan_settings() -> Value {
    json!({ "useAutoModeDuringPlan": false })
}

/// Only the first three are needed. The mode is always there, or the user's `defaultMode` would apply.
pub(crate) fn member_flags(
    team: &str,
    member: &Member,
    lead_session: Option<&str>,
    permission_mode: Option<&str>,
) -> Result<Vec<String>> {
    let agent_id = agent_id(&member.name, team);
    let usual_mode = if member.plan_mode_required { PLAN_MODE } else { DEFAULT_MODE };
    let flags = [
        ("--agent-id", Some(&*agent_id)),
        ("--agent-name", Some(&member.name)),
        ("--team-name", Some(team)),
        ("--agent-color", member.color.as_deref()),
        ("--agent-type", member.agent_type.as_deref()),
        ("--parent-session-id", lead_session),
        ("--model", member.model.as_deref()),
        ("--permission-mode", permission_mode.or(Some(usual_mode))),
    ];
    let mut words = flag_words(flags)?;
    if member.plan_mode_required {
        words.push("--plan-mode-required".to_owned());
    }
    Ok(words)
}

/// The same for an agent without a team.
pub(crate) fn solo_flags(
    definition: Option<&str>,
    model: Option<&str>,
    permission_mode: Option<&str>,
) -> Result<Vec<String>> {
    let mode = permission_mode.or(Some(DEFAULT_MODE));
    flag_words([("--agent", definition), ("--model", model), ("--permission-mode", mode)])
}

/// The flags for what it may do. Each has its value after `=`, since some would take further words.
pub(crate) fn limit_flags(work: &WorkSettings) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let own_tools = (!work.tool_names.is_empty()).then(|| SERVER_RULE.to_owned());
    for rule in work.allow.iter().chain(&own_tools) {
        words.push(format!("--allowedTools={}", word("the rule", rule)?));
    }
    for rule in &work.deny {
        words.push(format!("--disallowedTools={}", word("the rule", rule)?));
    }
    if let Some(names) = &work.builtin_tools {
        words.push(format!("--tools={}", word("the list of tools", &names.join(","))?));
    }
    words.extend(work.max_turns.map(|count| format!("--max-turns={count}")));
    Ok(words)
}

fn flag_words<const N: usize>(flags: [(&str, Option<&str>); N]) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for (flag, value) in flags {
        if let Some(value) = value {
            words.extend([flag.to_owned(), word(&format!("the value of {flag}"), value)?]);
        }
    }
    Ok(words)
}

/// Each variable's value, or `None` where it should not be set.
pub(crate) fn member_variables(
    team: &str,
    task_list: &str,
    member: &Member,
) -> [(&'static str, Option<String>); 5] {
    [
        ("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", Some("1".into())),
        ("CLAUDE_CODE_ENABLE_TODO_TOOLS", Some("1".into())),
        (TEAM_VARIABLE, Some(team.into())),
        // Always set, since a value inherited from the caller would give the teammate another
        // task list.
        (TASK_LIST_VARIABLE, Some(task_list.into())),
        (PLAN_VARIABLE, member.plan_mode_required.then(|| "true".into())),
    ]
}

/// Those of a member's variables that an agent without a team must not inherit from a caller in one.
pub(crate) fn solo_variables(given: &Variables) -> Vec<(&'static str, Option<String>)> {
    let names = [TEAM_VARIABLE, TASK_LIST_VARIABLE, PLAN_VARIABLE].into_iter();
    names.filter(|name| !given.0.contains_key(*name)).map(|name| (name, None)).collect()
}

/// One word of the command that is not a flag.
pub(crate) fn word(what: &str, value: &str) -> Result<String> {
    let fault = match value {
        _ if value.starts_with('-') => "would be taken for a flag",
        _ if value.contains(char::is_control) => "holds a control character",
        _ => return Ok(value.to_owned()),
    };
    let remedy = "Give a value that is one line, and does not start with `-`";
    Err(Error::invalid(format!("{what}, {value:?}, {fault}"), remedy))
}
