//! The turn in which an agent was shown a question, as a view of its steps.

use jiff::Timestamp;

use super::steps::{Step, StepContent};
use crate::model::{EntryKind, TurnOutcome};

#[derive(Default)]
pub(crate) struct AskedTurn {
    /// When the model was first shown the question.
    pub(crate) shown_at: Option<Timestamp>,
    /// Whose model that was.
    member: Option<String>,
    pub(crate) end: Option<AskedTurnEnd>,
}

#[derive(Clone)]
pub(crate) struct AskedTurnEnd {
    pub(crate) time: Timestamp,
    pub(crate) outcome: TurnOutcome,
    pub(crate) text: String,
    pub(crate) error: Option<String>,
}

impl AskedTurn {
    /// Takes in the next step. Only the asker can tell whether that shows its question.
    pub(crate) fn follow(&mut self, step: &Step, shows_question: bool) {
        if shows_question && self.shown_at.is_none() {
            self.shown_at = Some(step.time);
            self.member.clone_from(&step.writer.member);
        }
        if let StepContent::Entry(EntryKind::TurnEnded { outcome, text, error }) = &step.content
            && self.includes(step)
        {
            let (text, error) = (text.clone(), error.clone());
            self.end = Some(AskedTurnEnd { time: step.time, outcome: *outcome, text, error });
        }
    }

    /// Whether the next step is still part of the turn.
    pub(crate) fn includes(&self, step: &Step) -> bool {
        self.shown_at.is_some() && self.end.is_none() && self.member == step.writer.member
    }
}
