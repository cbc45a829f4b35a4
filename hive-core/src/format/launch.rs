//! The flags and variables that make a client a member of a team.

use serde_json::{Value, json};

use super::member::agent_id;
use crate::{
    error::{Error, Result},
    model::Member,
};

pub(crate) const DEFAULT_PROGRAM: &str = "claude";
/// Never set it to the default root: that would move where the client looks for the user's login.
pub(crate) const ROOT_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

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
    let mut words = Vec::new();
    for (flag, value) in flags {
        if let Some(value) = value {
            words.extend([flag.to_owned(), word(&format!("the value of {flag}"), value)?]);
        }
    }
    if member.plan_mode_required {
        words.push("--plan-mode-required".to_owned());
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
        ("CLAUDE_CODE_TEAM_NAME", Some(team.into())),
        // Always set, since a value inherited from the caller would give the teammate another
        // task list.
        ("CLAUDE_CODE_TASK_LIST_ID", Some(task_list.into())),
        ("CLAUDE_CODE_PLAN_MODE_REQUIRED", member.plan_mode_required.then(|| "true".into())),
    ]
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
