//! The `SendMessage` tool: what a model asked for, and what came of it.

use jiff::Timestamp;

use super::row;
use crate::{
    format::short_digest,
    json::Raw,
    model::{Payload, PlanApprovalResponse, ShutdownApproved, ShutdownRejected, ShutdownRequest},
};

pub(crate) const TOOL: &str = "SendMessage";

/// The tool's input, in any release's spelling.
#[derive(Debug)]
pub(crate) struct SendCall {
    pub(crate) to: Option<String>,
    pub(crate) summary: Option<String>,
    pub(crate) body: SendBody,
}

#[derive(Debug)]
pub(crate) enum SendBody {
    Prose(String),
    /// Without the sender, the time and a new request's id, which the client adds.
    Typed(Box<Payload>),
}

/// The result of a call that succeeded.
#[derive(Debug, Default)]
pub(crate) struct SendOutcome {
    pub(crate) id: Option<String>,
    pub(crate) sender: Option<String>,
    pub(crate) color: Option<String>,
    /// Empty if the result names nobody.
    pub(crate) recipients: Vec<String>,
    request_id: Option<String>,
}

impl SendCall {
    pub(crate) fn read(input: Raw<'_>) -> Option<Self> {
        let message = input.get("message");
        let fields = message.filter(Raw::is_object).unwrap_or(input);
        let words = |key| fields.text_at(key).or_else(|| input.text_at("content"));
        let request_id = fields.text_at("request_id").unwrap_or_default();
        let approve = fields.get("approve").map(|flag| flag.bytes());
        let approve = matches!(approve, Some(b"true" | b"\"true\""));
        let payload: Option<Payload> = match fields.text_at("type").as_deref() {
            Some("shutdown_request") => {
                Some(ShutdownRequest { reason: words("reason"), ..ShutdownRequest::new() }.into())
            }
            Some("shutdown_response") if approve => Some(ShutdownApproved::new(request_id).into()),
            Some("shutdown_response") => {
                Some(ShutdownRejected::new(request_id, words("reason").unwrap_or_default()).into())
            }
            Some("plan_approval_response") => {
                let response = PlanApprovalResponse::new(request_id, approve);
                Some(PlanApprovalResponse { feedback: words("feedback"), ..response }.into())
            }
            _ => None,
        };
        let to = input.text_at("to").or_else(|| input.text_at("recipient"));
        if let Some(payload) = payload {
            return Some(Self { to, summary: None, body: SendBody::Typed(Box::new(payload)) });
        }
        let text = message.or_else(|| input.get("content"))?.string()?;
        Some(Self { to, summary: input.text_at("summary"), body: SendBody::Prose(text) })
    }

    fn payload(&self) -> Option<&Payload> {
        if let SendBody::Typed(payload) = &self.body { Some(payload) } else { None }
    }

    pub(crate) fn is_typed(&self) -> bool {
        self.payload().is_some()
    }

    pub(crate) fn approves_shutdown(&self) -> bool {
        matches!(self.payload(), Some(Payload::ShutdownApproved(_)))
    }

    /// Whether the client sends it to the lead, whoever the model named.
    pub(crate) fn answers_shutdown(&self) -> bool {
        matches!(self.payload(), Some(Payload::ShutdownApproved(_) | Payload::ShutdownRejected(_)))
    }

    /// The text that went into the inbox, as nearly as the transcript tells it.
    pub(crate) fn text(&self, outcome: &SendOutcome, sender: &str, time: Timestamp) -> String {
        match &self.body {
            SendBody::Prose(text) => text.clone(),
            SendBody::Typed(payload) => {
                let mut payload = (**payload).clone();
                if let Payload::ShutdownRequest(request) = &mut payload {
                    request.request_id = outcome.request_id.clone().unwrap_or_default();
                }
                let to = self.to.as_deref().unwrap_or_default();
                payload.filled(sender, to, "", time, None).to_text()
            }
        }
    }
}

impl SendOutcome {
    /// `None` if nothing was sent. Some transcripts have only the `content` that the model saw.
    pub(crate) fn read(details: Option<Raw<'_>>, content: Option<Raw<'_>>) -> Option<Self> {
        let text = row::first_text(content).unwrap_or_default();
        let result = Raw::leading(text.as_bytes()).filter(Raw::is_object).or(details)?;
        result.bool_at("success").filter(|success| *success)?;
        let routed = |key| result.get("routing")?.text_at(key);
        let target = || routed("target").or_else(|| result.text_at("target"));
        let recipients = match result.get("recipients") {
            Some(names) => names.items().filter_map(Raw::string).collect(),
            None => Vec::from_iter(target().map(|name| name.trim_start_matches('@').to_owned())),
        };
        Some(Self {
            id: result.text_at("msg_id").filter(|_| recipients.len() < 2),
            sender: routed("sender"),
            color: routed("senderColor"),
            request_id: result.text_at("request_id"),
            recipients,
        })
    }
}

/// The id of a message that has none but that of the call which sent it.
pub(crate) fn derived_id(call: Raw<'_>) -> String {
    format!("sent-{}", short_digest(&[call.bytes()]))
}

/// The id of the message that a call has sent, from the text of its result.
pub(crate) fn id_in_result(result: &str) -> Option<String> {
    Raw::leading(result.as_bytes())?.text_at("msg_id")
}
