//! Sending a question or a request, and waiting for its answer.

use std::{collections::HashSet, time::Duration};

use super::participant::Participant;
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    model::{AskOptions, Draft, LEAD, Message, Receipt, TeamConfig},
    store::{Operation, timed_out},
    transcripts::{FinalText, final_text_in_notice},
};

/// How long a request waits for a lock before it lists the inbox again. Mail that comes while it
/// waits is older than the request, and must not be taken for the answer.
const SENDING: Duration = Duration::from_millis(50);

/// Where to look for the end of the turn that took a question.
pub(super) enum TurnWatch {
    Transcript(Box<FinalText>),
    /// In the inbox of that lead. The notices of an agent that Hive runs name each turn's mail.
    Notices(String),
}

impl TurnWatch {
    /// As [`FinalText::look`].
    fn look(
        &mut self,
        op: Operation<'_>,
        question: &Receipt,
        leads_mail: impl FnOnce(&str) -> Result<Vec<Message>>,
    ) -> Result<Option<Result<Message>>> {
        match self {
            Self::Transcript(turn) => turn.look(op, question, leads_mail),
            Self::Notices(lead) => Ok(leads_mail(lead)?
                .into_iter()
                .find_map(|row| final_text_in_notice(row, question))),
        }
    }
}

impl Participant {
    /// Sends a question and gives the answer, marked read. Other mail stays unread.
    ///
    /// Rows have no reply-to key, so the answer is that member's first prose message after the
    /// question. For the same reason, this member's asks to one member run one at a time.
    ///
    /// A late answer to an ask that timed out counts too, and a `receive` that runs at the same
    /// time can also see the answer.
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
    /// `timeout` if no answer came, and `not_found` if the member left without one. `conflict` if
    /// it is a spawned agent whose process has ended.
    /// [`Error::written`] says whether the question was sent.
    pub fn ask(&self, to: &str, question: impl Into<Draft>, timeout: Duration) -> Result<Message> {
        self.ask_with(to, question, timeout, AskOptions::new())
    }

    /// [`ask`](Self::ask), with options.
    ///
    /// A final text is given as a message that is in no inbox, with an id that starts with `turn-`.
    /// A message that the member sends in that turn comes first.
    ///
    /// # Errors
    ///
    /// With [`accept_final_text`](AskOptions::accept_final_text), also `conflict` as soon as the
    /// turn has failed, been interrupted or ended without a word.
    pub fn ask_with(
        &self,
        to: &str,
        question: impl Into<Draft>,
        timeout: Duration,
        options: AskOptions,
    ) -> Result<Message> {
        let (wait, op) = (self.team.store.begin_for(timeout), self.team.store.begin());
        let config = self.config(op)?;
        let member = self.team.files.find_member(&config, to)?;
        if to == self.name() {
            return Err(Error::invalid("a member cannot ask itself", "Ask another member"));
        }
        let _writer_lock = wait
            .take_writer_lock(&self.team.files.ask_lock(self.name(), to))
            .map_err(|error| match error.kind() {
                ErrorKind::LockTimeout => {
                    timed_out(format!("an earlier question to {to} is still unanswered"))
                }
                _ => error,
            })?;
        let is_answer =
            |message: &Message, _: &Receipt| message.sender == to && !message.is_control();
        let asked = clock::now();
        let may_come = |config: &TeamConfig| {
            self.team.files.find_member(config, to)?;
            self.team.check_may_answer(wait.one_look(), config, to, asked)
        };
        may_come(&config)?;
        let new_turn = || match member.agent_record_id() {
            Some(_) => Ok(TurnWatch::Notices(config.lead().map_or(LEAD, |it| &it.name).to_owned())),
            None => FinalText::new(wait.one_look(), &self.team.transcripts, to)
                .map(|it| TurnWatch::Transcript(it.into())),
        };
        let turn = options.accept_final_text.then(new_turn).transpose()?;
        self.exchange(wait, to, question.into(), turn, is_answer, may_come)
    }

    /// Sends, then waits for the first new message that answers it, or else for the end of the
    /// `turn`, for as long as `may_come` agrees.
    pub(super) fn exchange(
        &self,
        wait: Operation<'_>,
        to: &str,
        request: Draft,
        mut turn: Option<TurnWatch>,
        is_answer: impl Fn(&Message, &Receipt) -> bool,
        may_come: impl Fn(&TeamConfig) -> Result<()>,
    ) -> Result<Message> {
        let (store, inbox) = (&self.team.store, self.inbox());
        let sending = store.begin_for(store.options.timeout.min(wait.remaining()));
        let (earlier, receipt) = loop {
            let earlier = inbox.messages_in(wait.one_look())?;
            match self.send_in(
                store.begin_for(SENDING.min(sending.remaining())),
                to,
                request.clone(),
            ) {
                Err(error) if error.is_busy() && sending.pause(Duration::from_millis(1))? => {}
                sent => break (earlier, sent?),
            }
        };
        let earlier: HashSet<_> = earlier.iter().map(Message::key).collect();
        let answer = wait.wait_on(&[&self.team.files.config, inbox.path()], |op| {
            // The roster and the turn are read first, so that an answer sent before either ended is
            // not missed.
            let may_come = self
                .config(op)
                .and_then(|config| self.check_membership(&config).and(may_come(&config)));
            let leads_mail = |lead: &str| Ok(self.team.inbox(lead)?.messages_in(op)?.into_vec());
            let final_text =
                turn.as_mut().map(|turn| turn.look(op, &receipt, leads_mail)).transpose()?;
            let mut new = inbox
                .messages_in(op)?
                .into_iter()
                .filter(|message| !earlier.contains(&message.key()));
            match new.find(|message| is_answer(message, &receipt)).map(Ok).or(final_text.flatten())
            {
                Some(answer) => answer.map(Some),
                None => may_come.map(|()| None),
            }
        });
        let no_answer = || {
            let error = timed_out(format!("{to} did not answer in time")).at(inbox.path());
            self.team.explain_timeout(error, to)
        };
        let mut answer =
            answer.and_then(|answer| answer.ok_or_else(no_answer)).map_err(Error::after_write)?;
        // Should marking fail, the answer is still worth having. It says that it is unread.
        answer.read = answer.read || self.acknowledge([&answer]).is_ok();
        Ok(answer)
    }
}
