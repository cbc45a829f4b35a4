//! The mail that each turn has had, and the notice that tells the lead of its end.

use std::sync::mpsc::Sender;

use super::Supervisor;
use crate::{
    agent::{EndedTurn, Ending},
    format::{
        inbox::{REPLY_TO, TURN_MAIL},
        releases,
    },
    json::Object,
    model::{IdleNotification, Message, TurnOutcome},
};

#[derive(Default)]
pub(super) struct TurnMail {
    ids: Vec<String>,
    /// The id of the question among it.
    pub(super) question: Option<String>,
    /// The turn has had something to do beside that question.
    has_other_work: bool,
}

impl TurnMail {
    fn add(&mut self, message: &Message) {
        self.ids.push(message.id.clone());
        match message.is_question() {
            true => self.question = Some(message.id.clone()),
            false => self.has_other_work = true,
        }
    }

    /// The keys that the turn's idle notice has beside the payload.
    fn into_keys(self) -> Object {
        let mut keys = Object::from_iter([(TURN_MAIL.to_owned(), self.ids.into())]);
        if let Some(question) = self.question.filter(|_| !self.has_other_work) {
            keys.insert(REPLY_TO.to_owned(), question.into());
        }
        keys
    }
}

impl Supervisor {
    pub(super) fn interrupt(&mut self, reply: Sender<bool>) {
        // The turn that the caller means can be one that its last message has yet to start.
        if !self.runner.client.is_in_turn() {
            self.last_look = None;
            self.step(Self::look_at_inbox);
        }
        self.runner.interrupt(reply);
    }

    pub(super) fn take_line(&mut self, uuid: &str, is_mid_turn: bool) {
        let is_recorded =
            !(is_mid_turn && releases::forgets_mid_turn_lines(&self.runner.client.version));
        let mail = self.lines.take(uuid, is_recorded, self.runner.client.tools_ended_at);
        self.turn.has_other_work |= is_mid_turn || mail.is_empty();
        for message in mail {
            self.turn.add(message);
        }
    }

    pub(super) fn end_turn(&mut self, turn: EndedTurn) {
        self.lines.settle_taken();
        // An approval of a shutdown, and mail that has been held back, are looked for now.
        self.last_look = None;
        let mut mail = std::mem::take(&mut self.turn);
        let (text, error) = (&turn.text, turn.error.unwrap_or_default());
        let idle = |reason| IdleNotification::new().idle_reason(reason);
        let notice = match turn.outcome {
            _ if turn.is_over_budget => {
                self.step(Self::check_budgets);
                self.runner
                    .end_as(Ending::Budget("the budget that it started with is spent".into()));
                None
            }
            _ if turn.is_job => None,
            TurnOutcome::Interrupted if self.runner.client.is_stopping => None,
            TurnOutcome::Interrupted => Some(idle("interrupted")),
            TurnOutcome::Halted => {
                let notice = self.failure_notice(&format!("Its turn was cut short: {error}"));
                // What it had said until then is kept.
                Some(if text.is_empty() { notice } else { notice.result(text) })
            }
            TurnOutcome::Completed if turn.is_answered => Some(idle("available").result(text)),
            // A resumed client closes the background work of its last run in such a turn.
            TurnOutcome::Completed
                if turn.unanswered_lines.is_empty()
                    && !mail.has_other_work
                    && mail.ids.is_empty() =>
            {
                return;
            }
            TurnOutcome::Completed => {
                match self.unanswered_notice(&turn.unanswered_lines, text, &mut mail) {
                    None => return,
                    notice => notice,
                }
            }
            _ => Some(self.failure_notice(&error)),
        };
        if let Some(notice) = notice {
            self.tell_idle(notice, mail.into_keys());
        }
    }

    /// For a turn whose lines were commands, or were blocked by a hook. `None` if they get another try.
    fn unanswered_notice(
        &mut self,
        lines: &[String],
        text: &str,
        mail: &mut TurnMail,
    ) -> Option<IdleNotification> {
        let has_prompt = self.lines.has_prompt_among(lines);
        match &self.lines.remove(lines)[..] {
            [] if has_prompt => {
                Some(self.failure_notice(&format!("A hook has blocked its prompt. {text}")))
            }
            [] => Some(IdleNotification::new().idle_reason("available").result(text)),
            // An older client has not said that it was this line, so that gets a second try.
            [message] if self.lines.is_last_alone || !self.runner.client.is_old_stream => {
                mail.add(message);
                self.withhold(message.clone(), "a hook has blocked it");
                Some(self.failure_notice(&format!("A hook has blocked its mail. {text}")))
            }
            several => {
                self.lines.to_send_singly += several.len();
                None
            }
        }
    }

    fn failure_notice(&self, words: &str) -> IdleNotification {
        let reason = self.runner.client.connection.with_stderr(words.trim());
        IdleNotification::new().idle_reason("failed").failure_reason(reason)
    }
}
