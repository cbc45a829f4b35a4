//! Where each turn ends, and how. This is the only rule for that, and it reads no clock.
//!
//! A stream states each end. A transcript does not: a response may not say that it is the last, a
//! stop hook can carry the turn on, and a kill leaves no row at all. So a turn first gets a
//! [`LikelyEnd`]. A later row, a silence or a sign from its process then
//! confirms that, or ends a turn that has none.

use std::time::Duration;

use jiff::Timestamp;

use super::records::EndPosition;
use crate::{
    clock::{after, between, to_millisecond},
    format::{
        releases::{LONGEST_HOOK, TRANSCRIPT_DELAY},
        stream::result::TurnEnding,
        transcript::item::{ResponsePart, StopReason, TurnItem},
    },
    model::TurnOutcome,
};

/// The silences that confirm an end which is nearly certain, and one which is not.
pub(crate) const SHORT_SILENCE: Duration = Duration::from_secs(2);
const LONG_SILENCE: Duration = Duration::from_secs(30);

/// How old a turn's last row must be for it to count as abandoned: if its session should have a
/// record in the registry and has none, and if nothing could tell of its process.
const UNLISTED_AGE: Duration = Duration::from_secs(10);
const UNKNOWN_AGE: Duration = Duration::from_secs(24 * 3600);

/// Prompts that are written closer together than this start one turn.
const SAME_TURN: Duration = Duration::from_secs(1);

/// No text has more bytes to a token. A lower count is that of a response's start.
const BYTES_PER_TOKEN: usize = 8;

/// A row's time, and its offset in its file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowAt {
    pub(crate) time: Timestamp,
    pub(crate) offset: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct TurnEnd {
    pub(crate) position: EndPosition,
    pub(crate) error: Option<String>,
    /// The turn's last row.
    pub(crate) at: RowAt,
    pub(crate) is_answered: bool,
}

/// What is known of the process that writes a transcript.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum ProcessSign {
    /// Nothing could tell, as for a teammate in a terminal.
    #[default]
    Unknown,
    /// It would have a record in the registry, and has none.
    Unlisted,
    /// It runs, but its status may be another agent's.
    Running,
    Busy,
    Idle {
        since: Timestamp,
        started: Option<Timestamp>,
    },
    Exited,
}

/// All that bears on a turn beside its rows. The rows must have been read after this was learned.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TurnSigns {
    pub(crate) process: ProcessSign,
    /// When its agent last said that it was idle.
    pub(crate) idle_notice: Option<Timestamp>,
    /// The file's own time, and the earlier of that and the time when it was seen to grow.
    pub(crate) modified: Timestamp,
    pub(crate) quiet_since: Timestamp,
    /// Its team has ended, so no hook is waited for.
    pub(crate) is_last: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Turns {
    /// When the latest turn started.
    pub(crate) started: Option<Timestamp>,
    /// When it approved a shutdown, unless its model has answered a later turn.
    pub(crate) shutdown_approved: Option<Timestamp>,
    /// Whether stop hooks ran at the end of the last turn.
    pub(crate) has_stop_hooks: Option<bool>,
    /// It is a stream, so only a verdict ends a turn.
    pub(super) has_verdicts: bool,
    open: Option<OpenTurn>,
    /// The latest response. It outlasts its turn, since more of its rows can follow.
    response: Option<LastResponse>,
    last_outcome: Option<(TurnOutcome, Option<String>)>,
    hooks_ran_at: Option<Timestamp>,
}

#[derive(Clone, Default)]
struct OpenTurn {
    start: RowAt,
    latest: RowAt,
    /// Without a prompt or a response, it was only a note of the client's, and gets no end.
    has_prompt: bool,
    is_answered: bool,
    ending: Option<LikelyEnd>,
    /// Its program has asked for an interrupt.
    is_interrupted: bool,
}

/// The sum of a response's rows so far.
#[derive(Clone)]
struct LastResponse {
    parts: ResponsePart,
    first_offset: u64,
    time: Timestamp,
}

/// Why a turn is likely to be over.
#[derive(Clone, Copy, PartialEq)]
enum LikelyEnd {
    /// The model has finished. That much silence confirms it, unless a stop hook may run.
    LastWord(Duration),
    /// A response without a call does not say whether it is complete.
    NoStopReason,
    /// See "early duration" in `releases`.
    Duration,
    /// Older releases ask the model once more after it has delivered its result.
    Delivered,
    /// A client has left or resumed the session. It may be a second one, run for a command.
    Abandoned,
}

impl Turns {
    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub(crate) fn is_answered(&self) -> bool {
        self.open.as_ref().is_some_and(|turn| turn.is_answered)
    }

    pub(crate) fn is_ending(&self) -> bool {
        self.open.as_ref().is_some_and(|turn| turn.ending.is_some())
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.open.as_ref().is_some_and(|turn| turn.is_interrupted)
    }

    /// When the running turn's model had its last word, if it has had it.
    pub(crate) fn last_word(&self) -> Option<Timestamp> {
        let turn = self.open.as_ref()?;
        matches!(turn.ending, Some(LikelyEnd::LastWord(_))).then_some(turn.latest.time)
    }

    /// How the latest turn has ended, and with what error. `None` while it runs.
    pub(crate) fn outcome(&self) -> Option<(TurnOutcome, Option<String>)> {
        let completed = (TurnOutcome::Completed, None);
        match &self.open {
            Some(turn) => (turn.ending == Some(LikelyEnd::Duration)).then_some(completed),
            None => self.last_outcome.clone().or(Some(completed)),
        }
    }

    pub(crate) fn note_interrupt(&mut self) {
        if let Some(turn) = &mut self.open {
            turn.is_interrupted = true;
        }
    }

    /// The end of the running turn, if that item belongs after it. Call [`take`](Self::take) next.
    pub(in crate::session) fn end_before(&mut self, item: &TurnItem, at: RowAt) -> Option<TurnEnd> {
        use TurnItem::*;

        let turn = self.open.as_ref().filter(|_| !self.has_verdicts && !self.is_late(item, at))?;
        let is_over = match (item, turn.ending) {
            (Prompt, None) => turn.is_answered || between(turn.latest.time, at.time) >= SAME_TURN,
            (Command, None) if !turn.is_answered => {
                self.open = None;
                false
            }
            (Abandoned | Note, Some(LikelyEnd::Abandoned)) => false,
            (Prompt | QueuedPrompt | Note | Command | Abandoned, Some(_)) => true,
            (Duration | StopHooksRan, Some(_)) => turn.latest.time <= at.time,
            (Response(part), Some(LikelyEnd::LastWord(_))) => !self.continues(part),
            (Stopped(outcome, _), Some(LikelyEnd::LastWord(silence))) => {
                let may_be_in_hook =
                    self.has_stop_hooks == Some(true) || *outcome == TurnOutcome::Halted;
                silence.is_zero() && !may_be_in_hook
            }
            _ => false,
        };
        if is_over { self.close(TurnOutcome::Interrupted) } else { None }
    }

    /// Takes in the item, and gives the end that it states.
    pub(in crate::session) fn take(&mut self, item: TurnItem, at: RowAt) -> Option<TurnEnd> {
        if self.is_late(&item, at) {
            return None;
        }
        // A gateway can give the next response the same id.
        if let Some(response) = &mut self.response
            && !matches!(item, TurnItem::Response(_) | TurnItem::Duration | TurnItem::StopHooksRan)
        {
            response.parts.id = None;
        }
        match item {
            TurnItem::Started => self.go_on(at).has_prompt = true,
            TurnItem::Verdict(ending, text) => return self.judge(ending, text, at),
            _ if self.has_verdicts && !self.is_open() => {}
            TurnItem::Response(part) => self.respond(part, at),
            TurnItem::Prompt | TurnItem::QueuedPrompt => self.go_on(at).has_prompt = true,
            _ if self.has_verdicts => {}
            TurnItem::Note if self.is_open() => {}
            TurnItem::Note | TurnItem::Continuation => _ = self.go_on(at),
            TurnItem::ToolResult => {
                let turn = self.open.as_mut()?;
                if !matches!(
                    turn.ending,
                    Some(LikelyEnd::Delivered | LikelyEnd::LastWord(Duration::ZERO))
                ) {
                    (turn.latest, turn.ending) = (at, None);
                }
            }
            TurnItem::Delivered(_) => {
                let turn = self.open.as_mut()?;
                (turn.latest, turn.ending) = (at, Some(LikelyEnd::Delivered));
            }
            TurnItem::Duration => {
                let turn = self.open.as_mut().filter(|turn| turn.latest.time <= at.time)?;
                turn.ending = Some(LikelyEnd::Duration);
            }
            TurnItem::Abandoned => self.open.as_mut()?.ending = Some(LikelyEnd::Abandoned),
            TurnItem::Command => self.last_outcome = None,
            TurnItem::StopHooksRan => {
                (self.has_stop_hooks, self.hooks_ran_at) = (Some(true), Some(at.time));
            }
            TurnItem::Stopped(outcome, error) => {
                // An error of the API is a response, so it has had a turn even if no row started one.
                if outcome == TurnOutcome::Failed || self.is_open() {
                    self.go_on(at);
                }
                return self.end(outcome, error);
            }
        }
        None
    }

    /// The time from which the running turn counts as ended, unless a row or a sign comes first.
    pub(crate) fn ends_at(&self, signs: &TurnSigns) -> Option<Timestamp> {
        let turn = self.open.as_ref()?;
        let (latest, is_ending) = (to_millisecond(turn.latest.time), turn.ending.is_some());
        let at_age = |age| Some(after(latest, age).max(after(signs.modified, TRANSCRIPT_DELAY)));
        let by_process = match signs.process {
            ProcessSign::Exited => Some(Timestamp::MIN),
            ProcessSign::Unlisted => at_age(UNLISTED_AGE),
            ProcessSign::Unknown => at_age(if is_ending { LONGEST_HOOK } else { UNKNOWN_AGE }),
            // The record is written before the turn's last rows are.
            ProcessSign::Idle { since, .. } if since >= latest => {
                Some(after(since, if is_ending { TRANSCRIPT_DELAY } else { SHORT_SILENCE }))
            }
            _ => None,
        };
        let is_noticed = signs.idle_notice > Some(turn.latest.time);
        let has_shut_down = self.approved_shutdown(turn);
        let by_ending = match turn.ending {
            // A teammate in a terminal has no record that would show a cancelled turn or its exit.
            None if signs.process == ProcessSign::Unknown && (is_noticed || has_shut_down) => {
                Some(LONG_SILENCE)
            }
            None => None,
            Some(_) if signs.is_last => Some(Duration::ZERO),
            // See "early notice" in `releases`.
            Some(_) if is_noticed => {
                Some(if self.has_stop_hooks == Some(true) { LONG_SILENCE } else { Duration::ZERO })
            }
            Some(LikelyEnd::LastWord(silence)) => Some(silence.max(self.hook_wait(signs.process))),
            Some(LikelyEnd::Delivered) => Some(LONG_SILENCE),
            Some(LikelyEnd::Abandoned) if signs.process != ProcessSign::Busy => Some(SHORT_SILENCE),
            Some(_) => None,
        };
        by_process.into_iter().chain(by_ending.map(|it| after(signs.quiet_since, it))).min()
    }

    /// Ends the running turn, if those signs say by now that it is over.
    pub(in crate::session) fn settle(
        &mut self,
        signs: &TurnSigns,
        now: Timestamp,
    ) -> Option<TurnEnd> {
        self.ends_at(signs).filter(|time| *time <= now)?;
        let turn = self.open.as_mut()?;
        // Escape before the model's first word leaves no row. Nor does a kill, after which the idle
        // process is a later one.
        if let ProcessSign::Idle { started, .. } = signs.process
            && turn.ending.is_none()
            && !(turn.is_answered && started > Some(turn.latest.time))
            && (turn.has_prompt || turn.is_answered)
        {
            return self.end(TurnOutcome::Interrupted, None);
        }
        self.close(TurnOutcome::CutOff)
    }

    fn approved_shutdown(&self, turn: &OpenTurn) -> bool {
        self.shutdown_approved >= Some(turn.start.time)
    }

    /// How long a stop hook may still carry the turn on. Only a row tells of one, after it has run.
    fn hook_wait(&self, process: ProcessSign) -> Duration {
        match (self.has_stop_hooks, process) {
            (Some(true), _) => LONGEST_HOOK,
            (Some(false), ProcessSign::Busy) => SHORT_SILENCE,
            (None, ProcessSign::Busy) => LONG_SILENCE,
            (None, ProcessSign::Idle { .. }) => TRANSCRIPT_DELAY,
            _ => Duration::ZERO,
        }
    }

    /// Whether it is a prompt that was written after its own response (see "late rows" in `releases`).
    fn is_late(&self, item: &TurnItem, at: RowAt) -> bool {
        let is_later =
            |it: &LastResponse| at.time < it.time && between(at.time, it.time) < SAME_TURN;
        *item == TurnItem::Prompt
            && !self.has_verdicts
            && self.response.as_ref().is_some_and(is_later)
    }

    fn continues(&self, part: &ResponsePart) -> bool {
        // A stream's event for a response's end has no id.
        let is_it =
            |last: &LastResponse| part.id.map_or(self.has_verdicts, |id| last.parts.id == Some(id));
        self.response.as_ref().is_some_and(is_it)
    }

    /// Notes that the turn has come as far as that row, and starts one if none is running.
    fn go_on(&mut self, at: RowAt) -> &mut OpenTurn {
        if self.open.is_none() {
            self.started = Some(at.time);
        }
        let turn = self.open.get_or_insert(OpenTurn { start: at, ..OpenTurn::default() });
        (turn.latest, turn.ending) = (at, None);
        turn
    }

    fn respond(&mut self, mut parts: ResponsePart, at: RowAt) {
        let mut first_offset = at.offset;
        if let Some(earlier) = self.response.as_ref().filter(|_| self.continues(&parts)) {
            if !self.is_open() && !parts.has_call {
                return;
            }
            first_offset = earlier.first_offset;
            parts.text_bytes += earlier.parts.text_bytes;
            parts.has_call |= earlier.parts.has_call;
        }
        let turn = self.go_on(at);
        (turn.is_answered, turn.ending) = (true, LikelyEnd::after(&parts));
        self.shutdown_approved.take_if(|approved| Some(*approved) < self.started);
        self.response = Some(LastResponse { parts, first_offset, time: at.time });
    }

    /// Ends the turn, which no row has said the end of. `if_unanswered` is the outcome for one
    /// that its model never answered.
    fn close(&mut self, if_unanswered: TurnOutcome) -> Option<TurnEnd> {
        let turn = self.open.as_ref()?;
        if !turn.has_prompt && !turn.is_answered {
            self.open = None;
            return None;
        }
        let response = self.response.as_ref().filter(|_| turn.is_answered);
        let outcome = match turn.ending {
            // The client exits as soon as its model has approved a shutdown.
            _ if self.approved_shutdown(turn) => TurnOutcome::Completed,
            None if response.is_some_and(|it| it.parts.stop == StopReason::Limit) => {
                TurnOutcome::Halted
            }
            None if !turn.is_answered => if_unanswered,
            None | Some(LikelyEnd::Abandoned) => TurnOutcome::CutOff,
            Some(_) => TurnOutcome::Completed,
        };
        if outcome == TurnOutcome::Completed {
            // If hooks have run, their row comes next, or has overtaken the response.
            self.has_stop_hooks = Some(self.hooks_ran_at > Some(turn.latest.time));
        }
        self.end(outcome, None)
    }

    /// See "no ending" in `releases`. A turn that has run its course has its model's last words as
    /// its text, and does not end on a tool call.
    fn judge(&mut self, ending: TurnEnding, text: String, at: RowAt) -> Option<TurnEnd> {
        let OpenTurn { is_answered, is_interrupted, .. } = *self.go_on(at);
        let is_unfinished = |it: &LastResponse| it.parts.text_bytes > 0 || it.parts.has_call;
        let (outcome, error) = match ending {
            TurnEnding::CutShort | TurnEnding::Halted(_) if is_interrupted => {
                (TurnOutcome::Interrupted, None)
            }
            TurnEnding::CutShort | TurnEnding::Failed => (TurnOutcome::Failed, Some(text)),
            TurnEnding::Halted(cause) => (TurnOutcome::Halted, Some(cause)),
            TurnEnding::OverBudget => (TurnOutcome::Halted, Some(text)),
            TurnEnding::Completed if !is_answered || !text.is_empty() => {
                (TurnOutcome::Completed, None)
            }
            // It was in a stop hook.
            TurnEnding::Completed if is_interrupted => (TurnOutcome::Interrupted, None),
            TurnEnding::Completed if self.response.as_ref().is_some_and(is_unfinished) => {
                (TurnOutcome::Halted, Some("a hook or a limit".to_owned()))
            }
            TurnEnding::Completed => (TurnOutcome::Completed, None),
        };
        self.response = None;
        self.end(outcome, error)
    }

    fn end(&mut self, outcome: TurnOutcome, error: Option<String>) -> Option<TurnEnd> {
        self.last_outcome = Some((outcome, error.clone()));
        let OpenTurn { start, latest: at, is_answered, .. } = self.open.take()?;
        let response = self.response.as_ref().filter(|_| is_answered);
        let has_text =
            outcome == TurnOutcome::Completed && response.is_some_and(|it| !it.parts.has_call);
        let anchor = response.map_or(start.offset, |response| response.first_offset);
        let position = EndPosition { outcome, anchor, has_text };
        Some(TurnEnd { position, error, at, is_answered })
    }
}

impl LikelyEnd {
    fn after(response: &ResponsePart) -> Option<Self> {
        let (bytes, tokens) = (response.text_bytes, response.output_tokens as usize);
        Some(match response.stop {
            _ if response.has_call => return None,
            StopReason::EndTurn if bytes > 0 => Self::LastWord(Duration::ZERO),
            // Its text is in its next row.
            StopReason::EndTurn if response.has_thinking => Self::LastWord(SHORT_SILENCE),
            // See "empty response" in `releases`.
            StopReason::EndTurn => Self::LastWord(TRANSCRIPT_DELAY),
            StopReason::Omitted if tokens > 1 && bytes > 0 && tokens * BYTES_PER_TOKEN >= bytes => {
                Self::LastWord(SHORT_SILENCE)
            }
            StopReason::Omitted => Self::LastWord(LONG_SILENCE),
            StopReason::Pending => Self::NoStopReason,
            StopReason::Limit | StopReason::Other => return None,
        })
    }
}
