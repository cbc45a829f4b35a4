//! Requests for permission and their answers, which can be in a message and in a transcript too.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::{
    format::transcript::tool,
    model::{EntryKind, Payload, TimelineEntry, TimelineMessage},
};

#[derive(Default)]
pub(super) struct Permissions {
    /// If the last entry was a request or an answer in a message, the permission entry that must
    /// follow it: its time, member and kind.
    pub(super) implied: Option<(Timestamp, String, EntryKind)>,
    /// Whether each request has its answer, by who asked and the tool call's id, until that call ends.
    asked: HashMap<(Option<String>, String), bool>,
    /// The call of each request that has no answer yet.
    calls: HashMap<String, String>,
}

impl Permissions {
    /// Whether that entry is from a transcript, and a message has given the same one already.
    pub(super) fn is_repeated_by(&self, entry: &TimelineEntry) -> bool {
        let is_answered = |call: &String| self.asked.get(&(entry.member.clone(), call.clone()));
        match &entry.kind {
            EntryKind::PermissionRequested { tool_use_id, request_id: None, .. } => {
                is_answered(tool_use_id).is_some()
            }
            EntryKind::PermissionAnswered { tool_use_id: Some(call), request_id: None, .. } => {
                is_answered(call) == Some(&true)
            }
            _ => false,
        }
    }

    pub(super) fn note(&mut self, entry: &TimelineEntry) {
        let call = |id: &String| (entry.member.clone(), id.clone());
        self.implied = None;
        match &entry.kind {
            EntryKind::Message { message } => {
                self.implied =
                    self.implied_by(message).map(|(who, kind)| (entry.timestamp, who, kind));
            }
            EntryKind::PermissionRequested { tool_use_id, request_id, .. } => {
                self.asked.insert(call(tool_use_id), false);
                self.calls.extend(request_id.clone().map(|id| (id, tool_use_id.clone())));
            }
            EntryKind::PermissionAnswered { tool_use_id, request_id, .. } => {
                self.asked.extend(tool_use_id.as_ref().map(|id| (call(id), true)));
                if let Some(id) = request_id {
                    self.calls.remove(id);
                }
            }
            EntryKind::ToolEnded { tool_use_id, .. } => _ = self.asked.remove(&call(tool_use_id)),
            _ => {}
        }
    }

    /// Who asked, and what the message says.
    fn implied_by(&self, message: &TimelineMessage) -> Option<(String, EntryKind)> {
        match message.payload.as_ref()? {
            Payload::PermissionRequest(request) => {
                let asked = EntryKind::PermissionRequested {
                    tool_use_id: request.tool_use_id.clone(),
                    request_id: Some(request.request_id.clone()),
                    tool: request.tool_name.clone(),
                    input: tool::cut_input(request.input.clone()).0,
                };
                Some((message.sender.clone(), asked))
            }
            Payload::PermissionResponse(response) => {
                let answered = EntryKind::PermissionAnswered {
                    tool_use_id: self.calls.get(&response.request_id).cloned(),
                    request_id: Some(response.request_id.clone()),
                    allowed: response.allowed,
                    reason: response.error.clone(),
                };
                Some((message.recipient.clone(), answered))
            }
            _ => None,
        }
    }
}
