//! What a headless client says of the API's failures, and of parts that it lacks.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    format::transcript::{row::Row, send},
    json::Raw,
    model::ApiFailure,
};

#[derive(Debug, PartialEq)]
pub(crate) struct RetryNotice {
    pub(crate) attempt: u64,
    pub(crate) max_retries: u64,
    pub(crate) error: String,
    pub(crate) status: Option<u64>,
    pub(crate) delay: Duration,
    /// When the account's limit is reset, if it waits for that.
    pub(crate) resets_at: Option<Timestamp>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum MissingPart {
    Server {
        name: String,
        status: String,
    },
    Plugin {
        name: String,
        cause: String,
    },
    /// The tool with which a member sends mail.
    MailTool,
}

impl RetryNotice {
    pub(super) fn read(row: Raw<'_>) -> Self {
        let delay = row.number_at::<f64>("retry_delay_ms").unwrap_or_default();
        Self {
            attempt: row.number_at("attempt").unwrap_or(1),
            max_retries: row.number_at("max_retries").unwrap_or_default(),
            error: row.string_at("error").unwrap_or("unknown".into()),
            status: row.number_at("error_status"),
            delay: Duration::try_from_secs_f64(delay / 1000.0).unwrap_or_default(),
            resets_at: row.get("usage_limit").and_then(|limit| limit.seconds_at("resets_at")),
        }
    }

    pub(crate) fn is_for_credentials(&self) -> bool {
        self.status == Some(401) || self.error == "authentication_failed"
    }

    pub(crate) fn is_for_rate_limit(&self) -> bool {
        self.status == Some(429) || self.error == "rate_limit"
    }
}

/// What a response says that the client has written in its model's place. Older releases have the word
/// `unknown` for most causes, and the status only in the text.
pub(crate) fn api_failure(row: &Row<'_>) -> Option<ApiFailure> {
    let word = row.object().string_at("error").or(row.is_api_error.then(String::new))?;
    let text = row.text().and_then(Raw::string).unwrap_or_default();
    let status = text.split_once("API Error: ").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
    Some(match (&*word, status) {
        ("rate_limit", _) | (_, Some(429)) => ApiFailure::RateLimit,
        ("authentication_failed" | "billing_error", _) | (_, Some(401..=403)) => {
            ApiFailure::Account
        }
        ("server_error" | "overloaded", _) | (_, Some(408 | 500..=599_u16)) => {
            ApiFailure::Unavailable
        }
        ("unknown", None) => ApiFailure::Unavailable,
        _ => ApiFailure::Refused,
    })
}

pub(super) fn missing_parts(init: Raw<'_>) -> Vec<MissingPart> {
    let field = |error: Raw<'_>, key| error.string_at(key).unwrap_or_default();
    let mut missing = failed_servers(init.items_at("mcp_servers"));
    for error in init.items_at("mcp_server_errors") {
        let (name, status) = (field(error, "name"), field(error, "type"));
        missing.push(MissingPart::Server { name, status });
    }
    for error in init.items_at("plugin_errors") {
        let (name, cause) = (field(error, "plugin"), field(error, "message"));
        missing.push(MissingPart::Plugin { name, cause });
    }
    let is_mail_tool = |tool: Raw<'_>| tool.as_str().as_deref() == Some(send::TOOL);
    if init.get("tools").is_some_and(|tools| !tools.items().any(is_mail_tool)) {
        missing.push(MissingPart::MailTool);
    }
    missing
}

pub(super) fn failed_servers<'a>(servers: impl Iterator<Item = Raw<'a>>) -> Vec<MissingPart> {
    let failed = servers.filter_map(|server| {
        let (name, status) = (server.string_at("name")?, server.string_at("status")?);
        matches!(&*status, "failed" | "needs-auth").then_some(MissingPart::Server { name, status })
    });
    failed.collect()
}
