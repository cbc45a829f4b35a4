//! What a client says of the API's failures, and of the parts that it has started without.

use jiff::Timestamp;

use super::Supervisor;
use crate::{
    error::Error,
    format::stream::health::{MissingPart, RetryNotice},
    model::AgentRetry,
};

/// The client tries a refused key for minutes. It renews a login or asks its key helper between the
/// tries, so the first refusals can still mend themselves.
const MOST_REFUSALS: u64 = 3;

impl Supervisor {
    pub(super) fn note_retry(&mut self, notice: RetryNotice, now: Timestamp) {
        let next_at = now.saturating_add(notice.delay).unwrap_or(now);
        let until = notice.resets_at.or(notice.is_for_rate_limit().then_some(next_at));
        if notice.is_for_credentials() && notice.attempt >= MOST_REFUSALS {
            self.fail_turn(
                "The API has refused its key or its login (401). Check them, and its `env`",
            );
        }
        let RetryNotice { attempt, max_retries, error, status, .. } = notice;
        self.agent.slot.update(|slot| {
            slot.record.retry = Some(AgentRetry { attempt, max_retries, error, status, next_at });
            slot.record.rate_limited_until = slot.record.rate_limited_until.max(until);
        });
    }

    pub(super) fn note_rate_limit(&self, until: Option<Timestamp>) {
        self.agent.slot.update(|slot| slot.record.rate_limited_until = until);
    }

    /// The API has answered, so no limit holds it back.
    pub(super) fn note_api_works(&self) {
        self.agent
            .slot
            .update(|slot| (slot.record.retry, slot.record.rate_limited_until) = (None, None));
    }

    pub(super) fn report_missing(&self, parts: Vec<MissingPart>) {
        for part in parts {
            let (reason, remedy) = match part {
                MissingPart::Server { name, status } => (
                    format!("it goes without the MCP server {name:?}, whose status is {status}"),
                    "Check the server's command, address and login",
                ),
                MissingPart::Plugin { name, cause } => (
                    format!("the plugin {name:?} did not load in full: {cause:.300}"),
                    "Check the plugin",
                ),
                MissingPart::MailTool if self.expects_mail_tool => (
                    "the client has started reduced, without SendMessage".to_owned(),
                    "Check its variables and the user's settings",
                ),
                MissingPart::MailTool => continue,
            };
            self.agent.report(&Error::conflict(reason, remedy));
        }
    }
}
