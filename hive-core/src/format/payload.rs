//! A payload as the text of a message.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use serde_json::Value;

use super::short_digest;
use crate::{
    error::{Error, Result},
    json,
    limits::Limits,
    model::{
        IdleNotification, Payload, PlanApprovalRequest, ShutdownApproved, ShutdownRejected,
        ShutdownRequest, TaskAssignment, TurnOutcome, UnknownPayload, object_text,
    },
};

impl Payload {
    /// Reads a message's text. `None` unless it is a JSON object with a `type`.
    ///
    /// A type that Hive does not know, or a known one in an unexpected shape, is [`Self::Unknown`].
    pub fn parse(text: &str) -> Option<Self> {
        let decoded = json::decode(object_text(text)?, Limits::default().depth);
        let Ok(Value::Object(mut fields)) = decoded else { return None };
        let Value::String(type_name) = fields.remove("type")? else { return None };
        let known = Self::read(&type_name, &fields);
        Some(known.unwrap_or(Self::Unknown(UnknownPayload { type_name, fields })))
    }

    /// The compact JSON that goes in a message's text.
    pub fn to_text(&self) -> String {
        let mut text = format!("{{\"type\":{}", json::compact(&self.type_name().into()));
        for (key, value) in self.entries().into_iter().filter(|(key, _)| *key != "type") {
            text += &format!(",{}:{}", json::compact(&key.into()), json::compact(&value));
        }
        text + "}"
    }

    pub(crate) fn to_text_within(&self, limits: &Limits) -> Result<String> {
        if self.type_name().is_empty() {
            return Err(Error::invalid("the payload has no type", "Give it one"));
        }
        json::check_depth(self.entries().iter().map(|(_, value)| value), 1, limits)?;
        Ok(self.to_text())
    }

    /// Whether the two differ only in what [`filled`](Self::filled) adds to this one.
    pub(crate) fn fills_to(&self, sent: &Self) -> bool {
        let filled = self.clone().filled("from", "to", "team", Timestamp::UNIX_EPOCH, None);
        let (given, filled, sent_entries) = (self.entries(), filled.entries(), sent.entries());
        let is_filled = |key: &str| filled.iter().any(|it| it.0 == key && !given.contains(it));
        let rest = |entries: &[(&str, Value)]| -> json::Object {
            let own = entries.iter().filter(|(key, _)| !is_filled(key));
            own.map(|(key, value)| ((*key).to_owned(), value.clone())).collect()
        };
        self.type_name() == sent.type_name() && rest(&given) == rest(&sent_entries)
    }

    /// Fills in what the sender need not spell out. Recent clients blank a request id of any
    /// other shape.
    pub(crate) fn filled(
        mut self,
        from: &str,
        to: &str,
        team: &str,
        now: Timestamp,
        request_number: Option<i64>,
    ) -> Self {
        let millis = request_number.unwrap_or(now.as_millisecond());
        let fill = |slot: &mut String, value: &str| {
            if slot.is_empty() {
                value.clone_into(slot);
            }
        };
        match &mut self {
            Self::ShutdownRequest(request) => {
                fill(&mut request.request_id, &format!("shutdown-{millis}@{to}"))
            }
            Self::PlanApprovalRequest(request) => {
                fill(&mut request.request_id, &format!("plan_approval-{millis}@{from}@{team}"))
            }
            Self::PermissionRequest(request) => {
                let suffix = short_digest(&[from.as_bytes()]);
                fill(&mut request.request_id, &format!("perm-{millis}-{suffix:.7}"));
                fill(&mut request.agent_id, from);
            }
            _ => {}
        }
        match &mut self {
            Self::TaskAssignment(TaskAssignment { assigned_by: sender, timestamp, .. })
            | Self::IdleNotification(IdleNotification { sender, timestamp, .. })
            | Self::ShutdownRequest(ShutdownRequest { sender, timestamp, .. })
            | Self::ShutdownApproved(ShutdownApproved { sender, timestamp, .. })
            | Self::ShutdownRejected(ShutdownRejected { sender, timestamp, .. })
            | Self::PlanApprovalRequest(PlanApprovalRequest { sender, timestamp, .. }) => {
                fill(sender, from);
                timestamp.get_or_insert(now);
            }
            Self::PlanApprovalResponse(response) => _ = response.timestamp.get_or_insert(now),
            _ => {}
        }
        self
    }
}

/// As [`to_text`](Payload::to_text).
impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text())
    }
}

/// As [`parse`](Payload::parse), with `invalid_input` for prose.
impl FromStr for Payload {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            Error::invalid("the text is not a payload", "Give a JSON object with a `type`")
        })
    }
}

impl IdleNotification {
    /// How the turn ended that it follows, and with what error.
    pub(crate) fn outcome(&self) -> (TurnOutcome, Option<String>) {
        match self.idle_reason.as_deref() {
            Some("failed") => (TurnOutcome::Failed, self.failure_reason.clone()),
            Some("interrupted") => (TurnOutcome::Interrupted, None),
            _ => (TurnOutcome::Completed, None),
        }
    }
}
