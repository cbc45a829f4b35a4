//! What a teammate and a lead both do: receive, send and ask.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use jiff::Timestamp;

use crate::{
    Draft, Error, ErrorKind, Inbox, Listing, Message, Receipt, Result, Team, TeamConfig,
    format::names, store::Operation, team::LoadedConfig, waiting::timed_out,
};

/// How long a request waits for a lock before it looks again at what had come before it.
const SENDING: Duration = Duration::from_millis(50);

/// A member's own view of its team. [`Teammate`](crate::Teammate) and [`Lead`](crate::Lead) both
/// dereference to it.
///
/// Once the team has ended, or the member has been dropped from the roster, its calls are
/// `not_found`. A `timeout` of [`Duration::MAX`] waits for ever.
#[derive(Clone, Debug)]
pub struct Participant {
    pub(super) team: Team,
    name: String,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Default)]
pub(super) struct Memory {
    /// The recipient and the gist of the last prose sent since going idle.
    pub(super) last_prose: Option<(String, String)>,
    /// When each member was last written to.
    pub(super) last_sent: HashMap<String, Timestamp>,
    /// For a lead: the last config that could be read.
    config: Option<LoadedConfig>,
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}

impl Participant {
    pub(super) fn new(team: &Team, name: &str) -> Self {
        Self { team: team.clone(), name: name.to_owned(), memory: Arc::default() }
    }

    /// The member's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its team.
    pub fn team(&self) -> &Team {
        &self.team
    }

    /// The unread mail, waiting up to `timeout` for some. Empty if none came.
    ///
    /// A message is delivered again, to this process or the next, until it is acknowledged.
    pub fn receive(&self, timeout: Duration) -> Result<Listing<Message>> {
        let mut mail = Listing::default();
        self.team.store.begin_for(timeout).wait_for(|| {
            let op = self.team.store.begin();
            // The team is checked first, since a later team's inbox would have the same path.
            let config = self.config(op)?;
            mail = self.inbox().unread_in(op)?;
            if mail.is_empty() { self.check_in(&config).map(|()| None) } else { Ok(Some(())) }
        })?;
        Ok(mail)
    }

    /// Marks those messages as dealt with, and says how many that changed.
    pub fn acknowledge<'a>(
        &self,
        messages: impl IntoIterator<Item = &'a Message>,
    ) -> Result<usize> {
        self.config(self.team.store.begin())?;
        self.inbox().mark_delivered(&messages.into_iter().collect::<Vec<_>>())
    }

    /// [`Team::send`], from this member.
    pub fn send(&self, to: &str, message: impl Into<Draft>) -> Result<Receipt> {
        self.send_in(self.team.store.begin(), to, message.into())
    }

    /// Sends to a message's sender, member or not, and then acknowledges that message.
    pub fn reply(&self, to: &Message, message: impl Into<Draft>) -> Result<Receipt> {
        let receipt = self.send(&to.sender, message.into().allow_unknown(true))?;
        self.acknowledge([to]).map_err(Error::after_write)?;
        Ok(receipt)
    }

    /// Sends a question and gives the answer, marked read. Other mail stays unread.
    ///
    /// Rows have no reply-to key, so the answer is that member's first prose message after the
    /// question. For the same reason, this member's asks to one member take turns.
    ///
    /// # Errors
    ///
    /// `timeout` if no answer came, and `not_found` if the member left without one.
    /// [`Error::written`] says whether the question was sent.
    pub fn ask(&self, to: &str, question: impl Into<Draft>, timeout: Duration) -> Result<Message> {
        let (wait, op) = (self.team.store.begin_for(timeout), self.team.store.begin());
        self.team.find_member(&self.config(op)?, to)?;
        if to == self.name {
            return Err(Error::invalid("a member cannot ask itself", "Ask another member"));
        }
        let queue = format!(".ask.{}.{}.lock", names::path_name(&self.name), names::path_name(to));
        let _turn =
            wait.take_turn(&self.team.path().join(queue)).map_err(|error| match error.kind() {
                ErrorKind::LockTimeout => {
                    timed_out(format!("an earlier question to {to} is still unanswered"))
                }
                _ => error,
            })?;
        let is_answer =
            |message: &Message, _: &Receipt| message.sender == to && !message.is_control();
        self.exchange(wait, to, question.into(), is_answer, |config| {
            self.team.find_member(config, to).map(drop)
        })
    }

    /// Sends, then waits for the first new message that answers it, for as long as `may_come` agrees.
    pub(super) fn exchange(
        &self,
        wait: Operation<'_>,
        to: &str,
        request: Draft,
        is_answer: impl Fn(&Message, &Receipt) -> bool,
        may_come: impl Fn(&TeamConfig) -> Result<()>,
    ) -> Result<Message> {
        let (store, inbox) = (&self.team.store, self.inbox());
        let sending = store.begin_for(store.options.timeout.min(wait.remaining()));
        let (earlier, receipt) = loop {
            let earlier: HashSet<String> =
                inbox.messages()?.into_iter().map(|message| message.id).collect();
            let is_busy =
                |error: &Error| matches!(error.kind(), ErrorKind::LockTimeout | ErrorKind::Timeout);
            match self.send_in(
                store.begin_for(SENDING.min(sending.remaining())),
                to,
                request.clone(),
            ) {
                Err(error) if is_busy(&error) && sending.pause(Duration::from_millis(1))? => {}
                sent => break (earlier, sent?),
            }
        };
        let answer = wait.wait_for(|| {
            // The roster is read first, so that an answer sent before leaving is not missed.
            let config = self.config(store.begin());
            let mut new =
                inbox.messages()?.into_iter().filter(|message| !earlier.contains(&message.id));
            match new.find(|message| is_answer(message, &receipt)) {
                Some(answer) => Ok(Some(answer)),
                None => config
                    .and_then(|config| self.check_in(&config).and(may_come(&config)))
                    .map(|()| None),
            }
        });
        let no_answer = || timed_out(format!("{to} did not answer in time")).at(inbox.path());
        let mut answer =
            answer.and_then(|answer| answer.ok_or_else(no_answer)).map_err(Error::after_write)?;
        // Should marking fail, the answer is still worth having. It is only delivered once more.
        answer.read |= self.acknowledge([&answer]).is_ok();
        Ok(answer)
    }

    fn send_in(&self, op: Operation<'_>, to: &str, draft: Draft) -> Result<Receipt> {
        self.check_in(&self.config(op)?)?;
        let summary = draft.summary.clone();
        let receipt = self.team.send_one(op, to, draft.sender(&self.name))?;
        let mut memory = self.memory();
        memory.last_sent.insert(to.to_owned(), receipt.timestamp);
        if crate::format::payload::control_type(&receipt.text).is_none() {
            let gist = summary.unwrap_or_else(|| {
                receipt.text.lines().next().unwrap_or_default().chars().take(80).collect()
            });
            memory.last_prose = Some((to.to_owned(), gist));
        }
        Ok(receipt)
    }

    /// The config. A 2.1.47 teammate can leave it empty as it exits, and the lead then puts back
    /// the last one that it read, since an empty file has nothing to lose. It also mends a torn one.
    pub(super) fn config(&self, op: Operation<'_>) -> Result<TeamConfig> {
        let loaded = self.team.home.load(op).or_else(|error| {
            let last = self.memory().config.clone().filter(|_| error.kind() == ErrorKind::Corrupt);
            self.team.mend_config(op, last.ok_or(error)?.file.bytes())?;
            self.team.home.load(op)
        })?;
        let config = loaded.config().cloned().unwrap_or_default();
        if config.lead().is_some_and(|lead| lead.name == self.name) {
            self.memory().config = Some(loaded);
        }
        Ok(config)
    }

    pub(super) fn check_in(&self, config: &TeamConfig) -> Result<()> {
        let found = self.team.find_member(config, &self.name);
        found
            .map(drop)
            .map_err(|error| error.with_remedy("It has left or been dropped. Join again to go on"))
    }

    pub(super) fn inbox(&self) -> Inbox {
        Inbox::new(self.team.clone(), &self.name)
    }

    pub(super) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The error for answering a message that asks for something else.
pub(super) fn not_a(wanted: &str, message: &Message) -> Error {
    let found = message.payload.as_ref().map_or("prose", |payload| payload.type_name());
    Error::invalid(
        format!("the message is {found}, not a {wanted}"),
        "Check its payload before answering it",
    )
}
