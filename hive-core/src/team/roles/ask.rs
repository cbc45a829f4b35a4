//! Asking a member, and telling its answer from whatever else it sends.
//!
//! The client's messages name no question. So what a client sends counts only once its model has been
//! shown the question, and a program's `reply` names the message that it answers.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    exchange::{Exchange, LaterMail},
    participant::Participant,
    turn_watch::{AnswerTurn, MemberTranscript, TurnWatch, turn_in_notice},
};
use crate::{
    clock,
    error::{Error, Result},
    format::inbox::{QUESTION, SHOWN_AT},
    json::time,
    model::{AskOptions, Draft, Message, Payload, Receipt, TeamConfig},
    store::{Operation, timed_out},
    team::{Team, take_lock_or},
};

/// How long a message is kept from `receive` while it is unclear whether it is the answer.
const DOUBT: Duration = Duration::from_secs(2);

/// An open question.
struct MemberQuestion<'a> {
    team: &'a Team,
    turns: TurnWatch,
    accepts_final_text: bool,
    /// The ids of earlier questions that the member may still answer, oldest first.
    unanswered: VecDeque<String>,
    /// When each message that could be the answer was first found.
    found_at: Vec<Instant>,
}

/// What is known of the member and the question.
enum Reception {
    /// A client, and when its model was shown the question, if it has been.
    Client(Option<Timestamp>),
    /// A program, and whether it may still have the question to deal with.
    Program { is_pending: bool },
}

impl Participant {
    /// Sends a question and gives its answer, marked read. Other mail stays unread.
    ///
    /// An agent's answer is the first prose that it sends once it has been shown the question, or
    /// else the final text of that turn. That text is given as a message whose id starts with `turn-`.
    /// A program answers with [`reply`](Self::reply). Its other prose counts only if it does not.
    ///
    /// This member's asks to one member run one at a time. A late answer is left for `receive`.
    ///
    /// If it gives a spawned agent's final text or failure, it also takes that turn's idle notice,
    /// unless the turn had other work too.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let (me, lead) = (team.join("linter")?, team.as_lead()?);
    /// # use std::time::Duration;
    /// let linter = std::thread::spawn(move || me.reply(&me.receive(Duration::MAX)?[0], "Yes"));
    /// let answer = lead.ask("linter", "Is it safe?", Duration::from_secs(60))?;
    /// assert_eq!(answer.text, "Yes");
    /// # linter.join().unwrap()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `timeout` if no answer came, and `not_found` if the member left without one. `conflict` as
    /// soon as the turn has failed, been interrupted or ended without a word, if a spawned agent's
    /// process has ended, and where [`receive`](Self::receive) gives that.
    /// [`Error::written`] says whether the question was sent.
    pub fn ask(&self, to: &str, question: impl Into<Draft>, timeout: Duration) -> Result<Message> {
        self.ask_with(to, question, timeout, AskOptions::new())
    }

    /// [`ask`](Self::ask), with options.
    pub fn ask_with(
        &self,
        to: &str,
        question: impl Into<Draft>,
        timeout: Duration,
        options: AskOptions,
    ) -> Result<Message> {
        let (wait, op) = (self.team.store.begin_for(timeout), self.team.store.begin());
        let config = self.config(op)?;
        let is_spawned = self.team.files.find_member(&config, to)?.agent_record_id().is_some();
        if to == self.name() {
            return Err(Error::invalid("a member cannot ask itself", "Ask another member"));
        }
        let busy = timed_out(format!("an earlier question to {to} is still unanswered"));
        let _writer_lock = take_lock_or(wait, &self.team.files.ask_lock(self.name(), to), busy)?;
        let asked = clock::now();
        let may_come = |config: &TeamConfig| {
            self.team.files.find_member(config, to)?;
            self.team.check_may_answer(wait.one_look(), config, to, asked)
        };
        may_come(&config)?;

        let op = wait.one_look();
        let (turns, could_answer): (_, fn(&Message) -> bool) = if is_spawned {
            let leads_mail = LaterMail::from_now(op, self.team.inbox(config.lead_name())?)?;
            (TurnWatch::Notices(leads_mail.into()), |it| !it.is_control() || is_idle_notice(it))
        } else {
            let transcript = MemberTranscript::from_now(op, &self.team, to)?;
            (TurnWatch::Transcript(transcript.into()), |it| !it.is_control())
        };
        let mut open = MemberQuestion {
            team: &self.team,
            turns,
            accepts_final_text: options.accept_final_text.unwrap_or(true),
            unanswered: self.unanswered_questions(op, to)?,
            found_at: Vec::new(),
        };
        let exchange =
            self.send_request(wait, to, question.into().extra(QUESTION, true), could_answer)?;
        open.unanswered.retain(|id| *id != exchange.receipt.id);
        if let TurnWatch::Notices(leads_mail) = &mut open.turns {
            leads_mail.reach_back_to(&exchange.receipt);
        }
        exchange.wait(wait, may_come, |op, exchange| open.look(op, exchange))
    }

    /// The ids of the questions that this member has sent to that one since it last heard from it.
    fn unanswered_questions(&self, op: Operation<'_>, to: &str) -> Result<VecDeque<String>> {
        let own = self.inbox().messages_in(op)?;
        let last_heard =
            own.iter().filter(|it| it.sender == to).filter_map(|it| it.timestamp).max();
        let is_open = |it: &Message| {
            it.is_question() && it.sender == self.name() && it.timestamp > last_heard
        };
        let theirs = self.team.inbox(to)?.messages_in(op)?;
        Ok(theirs.into_iter().filter(is_open).map(|question| question.id).collect())
    }
}

impl MemberQuestion<'_> {
    fn look(&mut self, op: Operation<'_>, exchange: &mut Exchange<'_>) -> Result<Option<Message>> {
        // Both are read before the mail, so that an answer which came before either is not missed.
        let turn = self.turns.ended_turn(op, self.team, &exchange.receipt)?;
        let reception = self.reception(op, &exchange.receipt, turn.is_some())?;
        let ends_ask = |turn: &AnswerTurn| self.accepts_final_text || turn.final_text.is_err();
        let turn = turn.filter(ends_ask);

        let mut mail = exchange.candidates(op)?;
        for notice in mail.extract_if(.., |it| is_idle_notice(it)) {
            if !turn_in_notice(&notice, &exchange.receipt).is_some_and(|turn| ends_ask(&turn)) {
                exchange.reservation.release(&notice)?;
            }
        }
        if let Some(AnswerTurn { final_text: Ok(text), .. }) = &turn {
            mail.retain(|message| message.timestamp <= text.timestamp);
        }
        if let Some(answer) = self.answer_among(mail, &reception, exchange)? {
            return Ok(Some(answer));
        }
        let Some(AnswerTurn { final_text, notice }) = turn else { return Ok(None) };
        // The notice of a turn that was only about the question would pass for the next job's.
        if let Some(notice) = notice.filter(|it| it.reply_to() == Some(&exchange.receipt.id)) {
            exchange.take(&notice)?;
        }
        final_text.map(Some)
    }

    /// Finds the answer, and leaves to `receive` each message before it that is known to be none.
    fn answer_among(
        &mut self,
        mail: Vec<Message>,
        reception: &Reception,
        exchange: &Exchange<'_>,
    ) -> Result<Option<Message>> {
        if let Some(reply) = mail.iter().find(|it| it.reply_to() == Some(&exchange.receipt.id)) {
            return Ok(Some(reply.clone()));
        }
        self.found_at.resize(mail.len().max(self.found_at.len()), Instant::now());
        let mut unanswered = self.unanswered.clone();
        for (message, found_at) in mail.into_iter().zip(&self.found_at) {
            let is_recent = found_at.elapsed() < DOUBT;
            let is_answer = match (message.reply_to(), reception) {
                (Some(other), _) => {
                    unanswered.retain(|id| id != other);
                    false
                }
                (_, Reception::Client(None)) if is_recent => continue,
                (_, Reception::Client(shown)) => shown.is_some() && message.timestamp >= *shown,
                // A program's prose goes first to the earlier questions that are still open.
                (_, Reception::Program { .. }) if unanswered.pop_front().is_some() => false,
                (_, Reception::Program { is_pending: true }) if is_recent => continue,
                (_, Reception::Program { .. }) => true,
            };
            if is_answer {
                return Ok(Some(message));
            }
            exchange.reservation.release(&message)?;
        }
        Ok(None)
    }

    fn reception(&self, op: Operation<'_>, question: &Receipt, is_over: bool) -> Result<Reception> {
        let row = || -> Result<Option<Message>> {
            let theirs = self.team.inbox(&question.recipient)?.load(op)?;
            Ok(theirs.rows().with_stored_ids(|id| id == question.id).remove(&question.id))
        };
        let TurnWatch::Transcript(transcript) = &self.turns else {
            let shown = row()?.and_then(|row| time::parse(row.extra.get(SHOWN_AT)?.as_str()?));
            return Ok(Reception::Client(shown.or(is_over.then_some(question.timestamp))));
        };
        let uses_hive = self.team.files.has_receiver(op, &question.recipient)?;
        if transcript.exists() && !uses_hive {
            return Ok(Reception::Client(transcript.turn.shown_at));
        }
        Ok(Reception::Program { is_pending: uses_hive && row()?.is_some_and(|row| !row.read) })
    }
}

fn is_idle_notice(message: &Message) -> bool {
    matches!(message.payload, Some(Payload::IdleNotification(_)))
}
