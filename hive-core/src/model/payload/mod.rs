//! Control messages: a row whose text is a JSON object with a `type`.

mod field;
mod types;

use serde_json::Value;

pub use self::types::*;
use super::reflect::*;
use crate::json::{self, Object};

/// Types that Hive has no struct for, but that the client is known or likely to act on.
const CONTROL_NAMES: [&str; 1] = ["task_completed"];
const CONTROL_ENDINGS: [&str; 6] =
    ["_request", "_response", "_notification", "_update", "_approved", "_rejected"];

/// The `type` of a text that the client would take for a control message.
pub(crate) fn control_type(text: &str) -> Option<String> {
    let name = json::parse(object_text(text)?, usize::MAX).ok()?.get("type")?.string()?;
    let known = Payload::NAMES.contains(&&*name) || CONTROL_NAMES.contains(&&*name);
    (known || CONTROL_ENDINGS.iter().any(|ending| name.ends_with(ending))).then_some(name)
}

/// The text, if it starts as a JSON object does.
pub(crate) fn object_text(text: &str) -> Option<&[u8]> {
    // Only JSON's own white space: after a BOM or a no-break space, the client sees prose.
    text.trim_ascii_start().starts_with('{').then_some(text.as_bytes())
}

impl Payload {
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
                let is_true = |key| unknown.fields.get(key) == Some(&Value::Bool(true));
                is_true("approve") || is_true("approved")
            }
            other => matches!(other, Self::ShutdownApproved(_)),
        }
    }
}

record! {
    /// A payload that Hive has no type for, kept whole.
    ///
    /// In case the client adds more types, prose is also refused if its `type` ends in `_request`,
    /// `_response`, `_notification`, `_update`, `_approved` or `_rejected`. Send such JSON as this.
    #[derive(Eq, Hash)]
    pub struct UnknownPayload tagged ("type", "unknown") {
        /// Its own `type`.
        pub type_name: String,
        /// All its other keys.
        pub fields: Object = default,
    }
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
