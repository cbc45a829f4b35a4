//! What a headless client says of the API's failures, and of parts that it lacks.

use std::time::Duration;

use jiff::Timestamp;

use super::{seconds, text};
use crate::{format::transcript::send, json::Raw};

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
        let count = |key| row.get(key)?.as_number();
        let delay = row.get("retry_delay_ms").and_then(|it| it.as_number::<f64>());
        Self {
            attempt: count("attempt").unwrap_or(1),
            max_retries: count("max_retries").unwrap_or_default(),
            error: text(row, "error").unwrap_or("unknown".into()),
            status: count("error_status"),
            delay: Duration::try_from_secs_f64(delay.unwrap_or_default() / 1000.0)
                .unwrap_or_default(),
            resets_at: row.get("usage_limit").and_then(|limit| seconds(limit, "resets_at")),
        }
    }

    pub(crate) fn is_for_credentials(&self) -> bool {
        self.status == Some(401) || self.error == "authentication_failed"
    }

    pub(crate) fn is_for_rate_limit(&self) -> bool {
        self.status == Some(429) || self.error == "rate_limit"
    }
}

pub(super) fn missing_parts(init: Raw<'_>) -> Vec<MissingPart> {
    let mut missing = Vec::from_iter(failed_servers(init.get("mcp_servers")));
    for error in init.get("mcp_server_errors").into_iter().flat_map(|it| it.items()) {
        let [name, status] = ["name", "type"].map(|key| text(error, key).unwrap_or_default());
        missing.push(MissingPart::Server { name, status });
    }
    for error in init.get("plugin_errors").into_iter().flat_map(|it| it.items()) {
        let [name, cause] = ["plugin", "message"].map(|key| text(error, key).unwrap_or_default());
        missing.push(MissingPart::Plugin { name, cause });
    }
    let is_mail_tool = |tool: Raw<'_>| tool.as_str().as_deref() == Some(send::TOOL);
    if init.get("tools").is_some_and(|tools| !tools.items().any(is_mail_tool)) {
        missing.push(MissingPart::MailTool);
    }
    missing
}

pub(super) fn failed_servers(list: Option<Raw<'_>>) -> impl Iterator<Item = MissingPart> {
    list.into_iter().flat_map(|it| it.items()).filter_map(|server| {
        let status =
            text(server, "status").filter(|it| matches!(&**it, "failed" | "needs-auth"))?;
        Some(MissingPart::Server { name: text(server, "name")?, status })
    })
}
