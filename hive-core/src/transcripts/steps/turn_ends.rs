//! Telling where each turn in one transcript ends, and with what text.
//!
//! A response has a row for each of its parts, and may not say that it is the turn's last (see "no
//! stop reason" in `releases`). A stop hook can also have the turn go on. So an end is first only
//! likely, and becomes a step when something confirms it.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    decoder::RowSteps,
    queue::{News, StepPlace, StepQueue},
};
use crate::{
    format::{
        journal::SourceKey,
        releases::{LONGEST_HOOK, TRANSCRIPT_DELAY},
        transcript::{
            row::{Block, Kind, Row, UserRow},
            turn_rows,
        },
    },
    json::Raw,
    model::{EntryKind, TurnOutcome},
};

/// The silence that confirms an end, after a response that looks finished and after any other.
const AFTER_WHOLE_RESPONSE: Duration = Duration::from_secs(2);
const AFTER_ANY_RESPONSE: Duration = Duration::from_secs(30);

/// No text has more bytes to a token. A lower count is that of a response's start.
const BYTES_PER_TOKEN: usize = 8;

#[derive(Default)]
pub(super) struct TurnEnds {
    is_in_turn: bool,
    /// The turn's latest response.
    response: Option<LastResponse>,
    likely: Option<LikelyEnd>,
    pub(super) hooks: StopHooks,
    hooks_ran_at: Option<Timestamp>,
}

/// What is known of the hooks that can undo a turn's end.
#[derive(Clone, Copy, Default)]
pub(super) struct StopHooks {
    /// Whether any ran when the last turn ended.
    pub(super) ran: Option<bool>,
    /// Its reader reports when the session's record says idle, so a wait in case of a hook seldom
    /// costs time.
    pub(super) is_record_read: bool,
}

impl StopHooks {
    /// The least silence that confirms an end.
    fn wait(self) -> Duration {
        match self.ran {
            Some(true) => LONGEST_HOOK,
            _ if !self.is_record_read => Duration::ZERO,
            Some(false) => AFTER_WHOLE_RESPONSE,
            None => AFTER_ANY_RESPONSE,
        }
    }

    /// Whether a sign that it is idle may be too early (see "early notice" in `releases`).
    fn may_outlast_idle(self, quiet_for: Duration) -> bool {
        self.ran == Some(true) && !self.is_record_read && quiet_for < AFTER_ANY_RESPONSE
    }
}

struct LastResponse {
    id: Option<Vec<u8>>,
    /// That of its first row, so that its later rows cannot end the turn again.
    key: SourceKey,
    texts: Vec<String>,
    has_call: bool,
    at: StepPlace,
}

#[derive(Clone, Copy)]
struct LikelyEnd {
    /// `None` if only another row, or a sign that its member is idle, confirms it.
    after_silence: Option<Duration>,
}

impl TurnEnds {
    pub(super) fn is_in_turn(&self) -> bool {
        self.is_in_turn
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.likely.is_some_and(|end| end.after_silence.is_some())
    }

    /// Confirms or drops the likely end, before the row's own steps.
    pub(super) fn before(&mut self, steps: &mut RowSteps<'_>) {
        let (row, silence) = (steps.row, self.likely.and_then(|end| end.after_silence));
        let is_in_order = self.response.as_ref().is_some_and(|it| it.at.time <= steps.at.time);
        let is_confirmed = match (row.kind, row.as_user_row()) {
            (Kind::Assistant, _) if self.continues(row) => return,
            (Kind::Assistant, _) => silence.is_some(),
            _ if turn_rows::asks_to_go_on(row) => false,
            _ if turn_rows::is_hook_output(row) => return,
            (_, Some(UserRow::Prompt | UserRow::LocalCommand)) => self.likely.is_some(),
            (_, Some(UserRow::ToolResult | UserRow::Interruption)) => {
                silence == Some(Duration::ZERO)
            }
            // See "early duration" in `releases`.
            _ if is_in_order && row.is_system("turn_duration") && self.likely.is_none() => {
                self.likely = self.is_in_turn.then_some(LikelyEnd { after_silence: None });
                return;
            }
            _ if is_in_order && row.is_system("turn_duration") => true,
            _ if is_in_order && turn_rows::follows_stop_hooks(row) => self.likely.is_some(),
            _ if silence == Some(Duration::ZERO) => true,
            _ => return,
        };
        if is_confirmed {
            self.complete(steps.queue);
        }
        self.likely = None;
    }

    pub(super) fn after(&mut self, steps: &mut RowSteps<'_>) {
        let row = steps.row;
        match (row.kind, row.as_user_row()) {
            (Kind::Assistant, _) if row.is_api_error => {
                self.cut_short(steps, TurnOutcome::Failed, row.text().and_then(Raw::string));
            }
            (Kind::Assistant, _) if !row.is_made_up() => self.respond(steps),
            (_, Some(UserRow::Interruption)) => {
                self.cut_short(steps, TurnOutcome::Interrupted, None)
            }
            (_, Some(UserRow::Prompt)) if !(row.is_meta && self.is_in_turn) => {
                (self.is_in_turn, self.response) = (true, None);
            }
            // A gateway can give the next response the same id.
            (_, Some(_)) => self.response.iter_mut().for_each(|response| response.id = None),
            _ if turn_rows::follows_stop_hooks(row) => {
                (self.hooks.ran, self.hooks_ran_at) = (Some(true), Some(steps.at.time));
            }
            _ => {}
        }
    }

    /// Confirms the likely end, if the file has been quiet for long enough or its member is idle.
    pub(super) fn settle(&mut self, quiet_for: Duration, queue: &mut StepQueue) {
        let Some((end, LastResponse { at, .. })) = self.likely.zip(self.response.as_ref()) else {
            return;
        };
        let idle_at = at.writer.member.as_ref().and_then(|member| queue.idle_at(member));
        let is_idle = idle_at > Some(at.time) && !self.hooks.may_outlast_idle(quiet_for);
        if is_idle || end.after_silence.is_some_and(|it| it <= quiet_for) {
            self.complete(queue);
        }
    }

    fn continues(&self, row: &Row<'_>) -> bool {
        let known = self.response.as_ref().and_then(|response| response.id.as_deref());
        known.is_some() && known == row.response_id.map(|id| id.bytes())
    }

    fn respond(&mut self, steps: &RowSteps<'_>) {
        let (row, continues) = (steps.row, self.continues(steps.row));
        let mut response =
            self.response.take().filter(|_| continues).unwrap_or_else(|| LastResponse {
                id: row.response_id.map(|id| id.bytes().to_vec()),
                key: steps.key,
                texts: Vec::new(),
                has_call: false,
                at: steps.at.clone(),
            });
        response.at = steps.at.clone();
        for block in &row.blocks {
            match block {
                Block::Text(text) => response.texts.extend(text.string()),
                _ => response.has_call = true,
            }
        }
        let bytes: usize = response.texts.iter().map(String::len).sum();
        let count = row.usage().map_or(0, |usage| usage.tokens.output as usize);
        let after_silence = if row.ends_turn() {
            Some(match response.texts.iter().all(|text| text.trim().is_empty()) {
                // Its text is in its next row.
                true if row.has_thinking => AFTER_WHOLE_RESPONSE,
                // See "empty response" in `releases`.
                true => TRANSCRIPT_DELAY,
                false => Duration::ZERO,
            })
        } else if row.is_from_client_without_stop_reasons() {
            let is_whole = count > 1 && bytes > 0 && count * BYTES_PER_TOKEN >= bytes;
            Some(if is_whole { AFTER_WHOLE_RESPONSE } else { AFTER_ANY_RESPONSE })
        } else {
            None
        };
        let after_silence = after_silence.map(|it| it.max(self.hooks.wait()));
        let may_be_last = !response.has_call && (row.ends_turn() || row.lacks_stop_reason());
        self.likely = may_be_last.then_some(LikelyEnd { after_silence });
        (self.is_in_turn, self.response) = (true, Some(response));
    }

    fn complete(&mut self, queue: &mut StepQueue) {
        // If hooks have run, their row says so next, or has overtaken the response (see "late rows").
        let have_run =
            self.response.as_ref().is_some_and(|it| self.hooks_ran_at > Some(it.at.time));
        (self.is_in_turn, self.likely, self.hooks.ran) = (false, None, Some(have_run));
        let Some(response) = &self.response else { return };
        let text = if response.has_call { String::new() } else { response.texts.join("\n") };
        let ended = EntryKind::TurnEnded { outcome: TurnOutcome::Completed, text, error: None };
        queue.add(response.key.part("end", 0), &response.at, || News::Entry(ended));
    }

    fn cut_short(&mut self, steps: &mut RowSteps<'_>, outcome: TurnOutcome, error: Option<String>) {
        *self = Self { hooks: self.hooks, ..Self::default() };
        let ended = EntryKind::TurnEnded { outcome, text: String::new(), error };
        steps.queue.add(steps.key.part("end", 0), &steps.at, || News::Entry(ended));
    }
}
