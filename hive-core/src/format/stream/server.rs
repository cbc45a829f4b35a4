//! The MCP server through which a headless client calls this program's tools.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::input::response_line;
use crate::{
    error::{Error, Result},
    json::{self, Object, Raw},
    limits::Limits,
    model::Tool,
};

pub(crate) const SERVER: &str = "hive";

/// The permission rule for all its tools. Each one's name starts with this and `__`.
pub(crate) const SERVER_RULE: &str = "mcp__hive";

/// With that prefix, it is the 64 characters that every provider takes.
const LONGEST_NAME: usize = 53;

const UNKNOWN_METHOD: i64 = -32601;

/// The ids under which the client waits: of its control request, and of the JSON-RPC one in that.
#[derive(Debug, PartialEq)]
pub(crate) struct ServerRequest {
    id: String,
    pub(crate) rpc_id: Value,
}

#[derive(Debug, PartialEq)]
pub(crate) enum ServerMessage {
    /// With the version of the protocol that the client speaks.
    Greeting(String),
    List,
    Call {
        tool: String,
        arguments: Object,
    },
    /// The call with that JSON-RPC id is no longer wanted.
    Cancel(Value),
    /// A ping, or a notification that needs only a receipt.
    Notice,
    Unknown,
}

impl ServerMessage {
    /// From the body of an `mcp_message` request with that id.
    pub(super) fn read(id: String, request: Raw<'_>) -> (ServerRequest, Self) {
        let message = request.get("message").unwrap_or(request);
        let parameter = |key| message.get("params")?.get(key);
        let text = |key| parameter(key).and_then(Raw::string).unwrap_or_default();
        let read = match &*message.string_at("method").unwrap_or_default() {
            "initialize" => Self::Greeting(text("protocolVersion")),
            "tools/list" => Self::List,
            "tools/call" => Self::Call {
                tool: text("name"),
                arguments: parameter("arguments").map(Raw::to_object).unwrap_or_default(),
            },
            "notifications/cancelled" => {
                Self::Cancel(parameter("requestId").map(Raw::to_value).unwrap_or_default())
            }
            other if other == "ping" || other.starts_with("notifications/") => Self::Notice,
            _ => Self::Unknown,
        };
        (ServerRequest { id, rpc_id: message.get("id").map_or(0.into(), Raw::to_value) }, read)
    }
}

impl ServerRequest {
    /// The answer to any message but a call.
    pub(crate) fn answer_line(&self, message: &ServerMessage, tools: &[Tool]) -> String {
        match message {
            ServerMessage::Greeting(version) => self.line(
                "result",
                json!({
                    "protocolVersion": version,
                    "capabilities": { "tools": {} },
                    "serverInfo": { "name": SERVER, "version": env!("CARGO_PKG_VERSION") },
                }),
            ),
            ServerMessage::List => {
                self.line("result", json!({ "tools": Vec::from_iter(tools.iter().map(listed)) }))
            }
            ServerMessage::Unknown => {
                self.line("error", json!({ "code": UNKNOWN_METHOD, "message": "Unknown method" }))
            }
            _ => self.line("result", json!({})),
        }
    }

    /// Takes what a tool has told its model, or the words for its failure.
    pub(crate) fn result_line(&self, result: Result<String, String>) -> String {
        let (Ok(text) | Err(text), is_error) = (&result, result.is_err());
        let content =
            Vec::from_iter((!text.is_empty()).then(|| json!({ "type": "text", "text": text })));
        self.line("result", json!({ "content": content, "isError": is_error }))
    }

    /// What a call gets that the client has given up.
    pub(crate) fn cancelled_line(&self) -> String {
        self.result_line(Err("The call was cancelled".into()))
    }

    fn line(&self, key: &str, body: Value) -> String {
        let mut message = json!({ "jsonrpc": "2.0", "id": self.rpc_id });
        message[key] = body;
        response_line(&self.id, Object::from_iter([("mcp_response".into(), message)]).into())
    }
}

/// A tool's result or failure as its model is told it. The outer error says why it cannot be.
pub(crate) fn told_result(
    result: Result<Value, String>,
    limits: &Limits,
) -> Result<Result<String, String>, String> {
    json::check_depth(&result, 0, &limits.max_depth(Limits::DEEPEST))
        .map_err(|_| format!("its answer nests more than {} deep", Limits::DEEPEST))?;
    let told = result.map(|value| match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        value => json::compact(&value),
    });
    let (Ok(text) | Err(text)) = &told;
    limits.check_answer_size(text.len()).map(|()| told)
}

fn listed(tool: &Tool) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.schema,
        "annotations": { "readOnlyHint": tool.is_read_only },
        // Otherwise the model would have to search for it first.
        "_meta": { "anthropic/alwaysLoad": true },
    })
}

/// The name under which the model, the rules and the gate know that tool.
pub(crate) fn full_name(tool: &str) -> String {
    format!("{SERVER_RULE}__{tool}")
}

/// The client would drop all of the tools for a fault in one, or respell a name.
pub(crate) fn check_tools(tools: &[Tool], limits: &Limits) -> Result<()> {
    let mut names = HashSet::new();
    for Tool { name, schema, .. } in tools {
        json::check_depth([schema], 0, limits)?;
        let is_plain = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
        let (fault, remedy) =
            if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_plain) {
                ("has no usable name", "Name it with up to 53 letters, digits, `_` and `-`")
            } else if !names.insert(name) {
                ("is given twice", "Give each tool a name of its own")
            } else if schema["type"] != "object" {
                ("does not take an object", "Give it a schema whose `type` is \"object\"")
            } else {
                continue;
            };
        return Err(Error::invalid(
            format!("the tool {:.80} {fault}", format!("{name:?}")),
            remedy,
        ));
    }
    Ok(())
}
