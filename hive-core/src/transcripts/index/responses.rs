//! Telling the responses of one file apart. The client writes a row for each part of a response,
//! and a gateway may give every response the same id.

use std::{collections::VecDeque, sync::Arc};

use jiff::Timestamp;

use super::facts::TeamTag;
use crate::{
    format::transcript::{
        row::{Row, UserRow},
        spend::Tokens,
    },
    json::Raw,
    transcripts::fingerprint,
};

/// The rows of one response lie close together.
const KEPT_OPEN: usize = 16;

/// What is known of a response. A later record with its key can add to it.
#[derive(Clone)]
pub(crate) struct Response {
    /// The same in every copy of the response, in any file.
    pub(crate) key: u64,
    pub(crate) team: TeamTag,
    /// `None` for a side step, such as an advisor's, whose input is not the agent's own.
    pub(crate) time: Option<Timestamp>,
    pub(crate) spend: Spend,
}

#[derive(Clone)]
pub(crate) struct Spend {
    pub(crate) model: Arc<str>,
    pub(crate) tokens: Tokens,
    pub(crate) is_final: bool,
}

#[derive(Default)]
pub(super) struct OpenResponses {
    open: VecDeque<OpenResponse>,
    last_prompt: Option<Timestamp>,
    last_model: Arc<str>,
}

struct OpenResponse {
    id: u64,
    key: u64,
    time: Option<Timestamp>,
    /// The counters of its last row, if those were final.
    final_tokens: Option<Tokens>,
    is_answered: bool,
}

impl OpenResponses {
    pub(super) fn note(&mut self, row: UserRow, time: Option<Timestamp>) {
        match row {
            UserRow::ToolResult => self.open.iter_mut().for_each(|open| open.is_answered = true),
            _ => self.last_prompt = self.last_prompt.max(time),
        }
    }

    /// Adds what the row spent to `records`, and gives its response's key.
    pub(super) fn take(
        &mut self,
        row: &Row<'_>,
        time: Option<Timestamp>,
        team: TeamTag,
        records: &mut Vec<Response>,
    ) -> Option<u64> {
        let usage = row.usage()?;
        let key = self.key(row, time, usage.tokens);
        let is_final = row.has_final_count();
        let spend = Spend { model: self.model(row.model), tokens: usage.tokens, is_final };
        match records.last_mut().filter(|last| last.key == key) {
            Some(last) => last.spend.merge(&spend),
            None => records.push(Response { key, team, time, spend }),
        }
        for (number, (model, tokens)) in usage.side_steps.iter().enumerate() {
            let spend =
                Spend { model: self.model(model.or(row.model)), tokens: *tokens, is_final: true };
            records.push(Response { key: fingerprint((key, number)), team, time: None, spend });
        }
        Some(key)
    }

    fn key(&mut self, row: &Row<'_>, time: Option<Timestamp>, tokens: Tokens) -> u64 {
        let own = || row.uuid.unwrap_or_else(|| row.object()).bytes();
        let request = row.request_id.map(|id| id.bytes());
        let id = fingerprint((row.response_id.map_or_else(own, |id| id.bytes()), request));
        let earlier = self.open.iter().position(|open| open.id == id);
        let key = match earlier.and_then(|at| self.open.remove(at)) {
            Some(open) if !self.is_over(&open, time, tokens) => open.key,
            None if request.is_some() => id,
            _ => fingerprint((id, own())),
        };
        self.open.truncate(KEPT_OPEN - 1);
        let final_tokens = Some(tokens).filter(|_| row.has_final_count());
        self.open.push_front(OpenResponse { id, key, time, final_tokens, is_answered: false });
        key
    }

    /// Whether a row with that response's id must belong to a new one.
    fn is_over(&self, open: &OpenResponse, time: Option<Timestamp>, tokens: Tokens) -> bool {
        // By their times, since a prompt can be written late (see "late rows" in `releases`).
        let is_prompted = open.time < self.last_prompt && self.last_prompt <= time;
        // A tool can return while its response goes on, but that does not change the input.
        let has_more_input = |earlier: Tokens| earlier.longest_input < tokens.longest_input;
        is_prompted || (open.is_answered && open.final_tokens.is_some_and(has_more_input))
    }

    fn model(&mut self, name: Option<Raw<'_>>) -> Arc<str> {
        let name = name.and_then(|name| name.as_str()).unwrap_or("unknown".into());
        if *self.last_model != *name {
            self.last_model = name.into();
        }
        Arc::clone(&self.last_model)
    }
}

impl Spend {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.tokens = self.tokens.merged(other.tokens);
        self.is_final |= other.is_final;
    }
}
