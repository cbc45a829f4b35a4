//! A client's output as the entries of a timeline, while a job is streamed.

use std::{collections::HashMap, path::PathBuf};

use jiff::Timestamp;

use super::{Client, ClientEvent};
use crate::{
    clock,
    format::transcript::{
        row::{Block, Row},
        tool,
    },
    model::EntryKind,
};

/// An entry that has yet to be given its place.
pub(crate) struct StreamEntry {
    pub(in crate::agent) time: Timestamp,
    pub(in crate::agent) subagent: Option<String>,
    pub(in crate::agent) kind: EntryKind,
}

impl StreamEntry {
    pub(in crate::agent) fn now(kind: EntryKind) -> Self {
        Self { time: clock::now(), subagent: None, kind }
    }
}

/// The tool of each call that has no result yet, and the file that it would change, by the call's id.
pub(super) type StartedCalls = HashMap<String, (String, Option<PathBuf>)>;

impl Client {
    pub(super) fn add_entry(&mut self, subagent: Option<String>, kind: impl FnOnce() -> EntryKind) {
        if self.streamed_calls.is_some() {
            let entry = StreamEntry { subagent, ..StreamEntry::now(kind()) };
            self.events.push(ClientEvent::Entry(entry.into()));
        }
    }

    pub(super) fn add_entries_of(&mut self, row: &Row<'_>, time: Timestamp) {
        let Some(calls) = &mut self.streamed_calls else { return };
        let subagent =
            row.subagent_call.and_then(|call| row.object().string_at("agent_id").or(call.string()));
        for block in &row.blocks {
            let kind = match block {
                Block::Text(text) => match text.string() {
                    Some(text) if row.is_from_model() && !text.trim().is_empty() => {
                        EntryKind::AgentText { text }
                    }
                    _ => continue,
                },
                Block::Call(call) => {
                    let started =
                        (call.tool.to_string(), tool::changed_file(&call.tool, call.input));
                    calls.insert(call.id.string().unwrap_or_default(), started);
                    tool::started_entry(call)
                }
                Block::Result(block) => {
                    let tool_use_id = block.id.string().unwrap_or_default();
                    let (tool, file) = calls.remove(&tool_use_id).unwrap_or_default();
                    let ((result, is_cut), is_error) =
                        (tool::read_result(*block), tool::is_error(*block, row));
                    let changed_files = Vec::from_iter(file.filter(|_| !is_error));
                    EntryKind::ToolEnded {
                        tool_use_id,
                        tool,
                        result,
                        is_cut,
                        is_error,
                        changed_files,
                    }
                }
            };
            let entry = StreamEntry { time, subagent: subagent.clone(), kind };
            self.events.push(ClientEvent::Entry(entry.into()));
        }
    }
}
