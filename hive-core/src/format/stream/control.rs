//! A headless client's requests to its program, and its answers to those of the program.

use super::health::{MissingPart, failed_servers};
use crate::{
    json::Raw,
    model::{ContextUsage, Denial, PermissionRequest},
};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ControlAnswer {
    pub(crate) version: Option<String>,
    /// The MCP servers that have failed.
    pub(crate) missing: Vec<MissingPart>,
    /// It names an account, and no way of paying for it.
    pub(crate) lacks_login: bool,
    /// The names of the agent definitions that it has.
    pub(crate) agent_types: Option<Vec<String>>,
    /// What the session has cost.
    pub(crate) dollars: Option<f64>,
    /// It has taken the hooks, and blocks a tool call if one of them fails.
    pub(crate) fails_closed: bool,
    /// It calls no hook, although it says that it has taken them.
    pub(crate) is_bare: bool,
    pub(crate) context: ContextUsage,
}

impl ControlAnswer {
    pub(super) fn read(answer: Raw<'_>) -> Self {
        let lacks_login = answer.get("account").is_some_and(|account| {
            account.has("tokenSource", "none")
                && account.string_at("apiProvider").is_none_or(|provider| provider == "firstParty")
                && ["apiKeySource", "email"].iter().all(|key| account.string_at(key).is_none())
        });
        // The first line of the summary ends in the amount, as in "Total cost:  $0.0122".
        let summary = answer.string_at("text").unwrap_or_default();
        let amount = summary.lines().next().and_then(|line| line.split_once('$'));
        let amount = amount.and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        let names = |list: Raw<'_>| list.items().filter_map(|it| it.string_at("name")).collect();
        let version = answer.string_at("claude_code_version").or(answer.string_at("version"));
        let (tokens, window) = (answer.number_at("totalTokens"), answer.number_at("maxTokens"));
        Self {
            version,
            fails_closed: answer.is_true_at("hook_on_failure_supported")
                && answer.bool_at("hooks_applied") != Some(false),
            is_bare: answer.get("bareMode").is_some_and(|it| !it.is_null()),
            context: ContextUsage::new(tokens, answer.string_at("model"), window),
            missing: failed_servers(answer.items_at("mcpServers")),
            lacks_login,
            agent_types: answer.get("agents").map(names),
            dollars: amount.filter(|it: &f64| it.is_finite()),
        }
    }
}

/// From an item of a result's `permission_denials`, or a `permission_denied` row.
pub(super) fn denial(row: Raw<'_>) -> Denial {
    Denial {
        tool: row.string_at("tool_name").unwrap_or_default(),
        tool_use_id: row.string_at("tool_use_id").unwrap_or_default(),
        input: row.get("tool_input").map(Raw::to_object).unwrap_or_default(),
        reason: row.text_at("message"),
    }
}

/// From the body of a `can_use_tool` request.
pub(super) fn permission_request(request: Raw<'_>) -> PermissionRequest {
    let field = |key| request.string_at(key).unwrap_or_default();
    let input = request.get("input").map(Raw::to_object).unwrap_or_default();
    let own_words = input.get("description").and_then(|it| it.as_str()).map(str::to_owned);
    let rules = request.items_at("permission_suggestions");
    let call = PermissionRequest::new(field("tool_name"))
        .tool_use_id(field("tool_use_id"))
        .description(request.string_at("description").or(own_words).unwrap_or_default())
        .input(input)
        .permission_suggestions(Vec::from_iter(rules.map(Raw::to_value)));
    let reason = request.string_at("decision_reason");
    let kind = request.string_at("decision_reason_type");
    // A check inside a compound command shows only in `classifier_approvable`, and the oldest
    // releases do not say what kind of reason they give.
    let is_check = |kind| matches!(kind, "safetyCheck" | "classifier");
    let is_flagged = request.get("classifier_approvable").is_some_and(|it| !it.is_null())
        || kind.as_deref().map_or(reason.is_some(), is_check);
    let warning = || reason.clone().unwrap_or("The client's safety check has flagged it".into());
    let ask_rule = request.get("matched_ask_rule").filter(Raw::is_object);
    PermissionRequest {
        safety_warning: is_flagged.then(warning),
        decision_reason: reason,
        decision_reason_type: kind,
        blocked_path: request.string_at("blocked_path"),
        matched_ask_rule: ask_rule.map(Raw::to_object),
        requires_user_interaction: request.bool_at("requires_user_interaction"),
        suppress_always_allow_rule: request.bool_at("suppress_always_allow_rule"),
        ..call
    }
}
