//! Telling responses apart, so that each counts once wherever it is recorded. The client writes a
//! row for each part of a response, other files copy those rows, and a gateway may give every
//! response the same id.

use std::{collections::VecDeque, sync::Arc};

use jiff::Timestamp;

use super::facts::{RowContext, TeamTag};
use crate::{
    format::{
        KeyMap, fingerprint,
        journal::SourceKey,
        transcript::spend::{ResponseSpend, Tokens},
    },
    model::ModelUsage,
};

/// The rows of one response lie close together.
const KEPT_OPEN: usize = 16;

/// What is known of a response. A later record with its key can add to it.
#[derive(Clone)]
pub(crate) struct Response {
    /// The same in every copy of the response, in any file. Journals store it.
    pub(crate) key: SourceKey,
    pub(crate) team: TeamTag,
    /// Its time, or 0 if its row has none.
    pub(crate) millis: i64,
    /// It is a step such as an advisor's, whose input is not the agent's own.
    pub(crate) is_side_step: bool,
    /// It is a subagent's, and this file only has a copy.
    pub(crate) is_subagents: bool,
    pub(crate) model: Arc<str>,
    pub(crate) tokens: Tokens,
    pub(crate) is_final: bool,
}

impl Response {
    /// The key of one of [`ResponseSpend::parts`].
    pub(crate) fn part_key(response: SourceKey, number: u64) -> SourceKey {
        if number == 0 { response } else { response.part("side step", number) }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.tokens = self.tokens.merged(other.tokens);
        self.is_final |= other.is_final;
    }
}

/// The highest counts that each response has had so far.
#[derive(Default)]
pub(crate) struct Tally(KeyMap<SourceKey, Tokens>);

impl Tally {
    /// Gives what those counts add, and the response's counts now.
    pub(crate) fn add(&mut self, key: SourceKey, tokens: Tokens) -> (ModelUsage, Tokens) {
        let before = self.0.get(&key).copied();
        let now = before.unwrap_or_default().merged(tokens);
        self.0.insert(key, now);
        (now.usage().zip(before.map(Tokens::usage).unwrap_or_default(), u64::saturating_sub), now)
    }

    /// Takes back in what [`add`](Self::add) has given earlier.
    pub(crate) fn restore(&mut self, key: SourceKey, usage: ModelUsage) {
        let known = self.0.entry(key).or_default();
        *known = Tokens::of_usage(known.usage().zip(usage, u64::saturating_add));
    }

    pub(crate) fn rename(&mut self, old: SourceKey, new: SourceKey) {
        if let Some(tokens) = self.0.remove(&old) {
            self.restore(new, tokens.usage());
        }
    }
}

#[derive(Default)]
pub(super) struct OpenResponses {
    open: VecDeque<OpenResponse>,
    last_prompt: Option<Timestamp>,
    last_model: Arc<str>,
}

struct OpenResponse {
    id: u64,
    key: SourceKey,
    time: Option<Timestamp>,
    /// The whole input in its last row, and whether that row's counts were final.
    input: u32,
    is_final: bool,
    is_answered: bool,
}

impl OpenResponses {
    pub(super) fn note_prompt(&mut self, time: Option<Timestamp>) {
        self.last_prompt = self.last_prompt.max(time);
    }

    /// Notes a row that can come in the middle of a response, as a tool's result can.
    pub(super) fn note_result(&mut self) {
        for open in &mut self.open {
            open.is_answered = true;
        }
    }

    /// Adds what the row spent to `records`, and gives its response's key.
    pub(super) fn take(
        &mut self,
        spend: &ResponseSpend<'_>,
        row: RowContext,
        records: &mut Vec<Response>,
    ) -> SourceKey {
        let key = self.key(spend, row.time);
        for (number, (model, tokens)) in (0..).zip(spend.parts()) {
            if *self.last_model != *model {
                self.last_model = model.into();
            }
            let response = Response {
                key: Response::part_key(key, number),
                team: row.team,
                millis: row.time.map_or(0, Timestamp::as_millisecond),
                is_side_step: number > 0,
                is_subagents: spend.subagent.is_some(),
                model: Arc::clone(&self.last_model),
                tokens,
                is_final: spend.is_final || number > 0,
            };
            match records.last_mut().filter(|last| last.key == response.key) {
                Some(last) => last.merge(&response),
                None => records.push(response),
            }
        }
        key
    }

    fn key(&mut self, spend: &ResponseSpend<'_>, time: Option<Timestamp>) -> SourceKey {
        let (row, input) = (spend.row.bytes(), spend.usage.tokens.longest_input);
        let (name, request) =
            (spend.id.map_or(row, |id| id.bytes()), spend.request.map(|id| id.bytes()));
        let id = fingerprint((name, request));
        let earlier = self.open.iter().position(|open| open.id == id);
        let key = match (earlier.and_then(|at| self.open.remove(at)), request) {
            (Some(open), _) if !self.is_over(&open, spend, time) => open.key,
            (None, Some(request)) => SourceKey::of(&[name, request]),
            // The API's own ids are unique, so a copy of any one of the response's rows is known.
            (None, None) if name.starts_with(b"\"msg_") && name.len() >= 30 => {
                SourceKey::of(&[name, &input.to_be_bytes()])
            }
            _ => SourceKey::of(&[name, row]),
        };
        self.open.truncate(KEPT_OPEN - 1);
        let is_final = spend.is_final;
        self.open.push_front(OpenResponse { id, key, time, input, is_final, is_answered: false });
        key
    }

    /// Whether a row with that response's id must belong to a new one. A prompt or a tool's result
    /// can be written while a response goes on, but does not change that response's input.
    fn is_over(
        &self,
        open: &OpenResponse,
        spend: &ResponseSpend<'_>,
        time: Option<Timestamp>,
    ) -> bool {
        // By their times, since a prompt can be written late (see "late rows" in `releases`).
        let is_prompted = open.time < self.last_prompt && self.last_prompt <= time;
        let has_more_input = open.input < spend.usage.tokens.longest_input;
        if is_prompted {
            has_more_input || (open.is_final && spend.request.is_none())
        } else {
            has_more_input && open.is_answered && open.is_final
        }
    }
}
