//! Control messages: a row whose text is a JSON object with a `type`.

mod field;
mod types;

use jiff::Timestamp;
use serde_json::Value;

pub use self::types::*;
use super::{
    json::{self, Object, Raw},
    short_digest,
};
use crate::{Error, Limits, Result};

/// Types that Hive has no struct for, but that the client is known or likely to act on.
const CONTROL_NAMES: [&str; 1] = ["task_completed"];
const CONTROL_ENDINGS: [&str; 6] =
    ["_request", "_response", "_notification", "_update", "_approved", "_rejected"];

/// The `type` of a text that the client would take for a control message.
pub(crate) fn control_type(text: &str) -> Option<String> {
    let name = typed_object(text, usize::MAX)?.get("type")?.string()?;
    let known = Payload::NAMES.contains(&&*name) || CONTROL_NAMES.contains(&&*name);
    (known || CONTROL_ENDINGS.iter().any(|ending| name.ends_with(ending))).then_some(name)
}

fn typed_object(text: &str, max_depth: usize) -> Option<Raw<'_>> {
    // Only JSON's own white space: after a BOM or a no-break space, the client sees prose.
    if !text.trim_ascii_start().starts_with('{') {
        return None;
    }
    json::parse(text.as_bytes(), max_depth).ok()
}

impl Payload {
    /// Reads a message's text. `None` unless it is a JSON object with a `type`.
    ///
    /// A type that Hive does not know, or a known one in an unexpected shape, is [`Self::Unknown`].
    pub fn parse(text: &str) -> Option<Self> {
        let mut fields = typed_object(text, Limits::default().depth)?.to_object();
        let Value::String(type_name) = fields.remove("type")? else { return None };
        Some(
            Self::read(&type_name, &fields)
                .unwrap_or(Self::Unknown(UnknownPayload { type_name, fields })),
        )
    }

    /// The compact JSON that goes in a message's text.
    pub fn to_text(&self) -> String {
        let entries = self.entries().into_iter().filter(|(key, _)| *key != "type");
        let entries = entries.map(|(key, value)| {
            format!(",{}:{}", json::compact(&key.into()), json::compact(&value))
        });
        format!(
            "{{\"type\":{}{}}}",
            json::compact(&self.type_name().into()),
            entries.collect::<String>()
        )
    }

    /// The id that ties a request to its answer.
    pub fn request_id(&self) -> Option<&str> {
        match self {
            Self::ShutdownRequest(ShutdownRequest { request_id, .. })
            | Self::ShutdownApproved(ShutdownApproved { request_id, .. })
            | Self::ShutdownRejected(ShutdownRejected { request_id, .. })
            | Self::PlanApprovalRequest(PlanApprovalRequest { request_id, .. })
            | Self::PlanApprovalResponse(PlanApprovalResponse { request_id, .. })
            | Self::PermissionRequest(PermissionRequest { request_id, .. })
            | Self::PermissionResponse(PermissionResponse { request_id, .. }) => Some(request_id),
            Self::Unknown(unknown) => ["requestId", "request_id"]
                .iter()
                .find_map(|key| unknown.fields.get(*key)?.as_str()),
            _ => None,
        }
    }

    /// Whether it is the typed answer to that request.
    pub(crate) fn answers(&self, request: &Self) -> bool {
        let is_of_its_kind = matches!(
            (request, self),
            (Self::PermissionRequest(_), Self::PermissionResponse(_))
                | (Self::PlanApprovalRequest(_), Self::PlanApprovalResponse(_))
                | (Self::ShutdownRequest(_), Self::ShutdownApproved(_) | Self::ShutdownRejected(_))
        );
        is_of_its_kind && self.request_id() == request.request_id()
    }

    /// Whether it agrees to a shutdown, as the client writes that or as some tools do.
    pub(crate) fn approves_shutdown(&self) -> bool {
        match self {
            Self::Unknown(unknown) if unknown.type_name == "shutdown_response" => {
                ["approve", "approved"]
                    .iter()
                    .any(|key| unknown.fields.get(*key) == Some(&Value::Bool(true)))
            }
            other => matches!(other, Self::ShutdownApproved(_)),
        }
    }

    pub(crate) fn to_text_within(&self, limits: &Limits) -> Result<String> {
        if self.type_name().is_empty() {
            return Err(Error::invalid("the payload has no type", "Give it one"));
        }
        json::check_depth(self.entries().iter().map(|(_, value)| value), 1, limits)?;
        Ok(self.to_text())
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

/// A payload that Hive has no type for, kept whole.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnknownPayload {
    /// Its `type`.
    pub type_name: String,
    /// All its other keys.
    pub fields: Object,
}

impl UnknownPayload {
    /// A payload of any type.
    pub fn new(type_name: impl Into<String>, fields: Object) -> Self {
        Self { type_name: type_name.into(), fields }
    }
}

impl From<UnknownPayload> for Payload {
    fn from(payload: UnknownPayload) -> Self {
        Self::Unknown(payload)
    }
}
