//! What a teammate and a lead both do: receive and send.

use std::{
    collections::HashMap,
    sync::{Arc, MutexGuard},
    time::Duration,
};

use jiff::Timestamp;

use super::receiver::MailReceiver;
use crate::{
    error::{Error, ErrorKind, Result},
    format::inbox::REPLY_TO,
    model::{AgentState, Draft, Listing, Message, Receipt, TeamConfig, control_type},
    session::registry,
    store::{Operation, fork::ForkSafeMutex},
    team::{Team, mail::Inbox},
};

/// A member's own view of its team. [`Teammate`](crate::Teammate) and [`Lead`](crate::Lead) both
/// dereference to it.
///
/// Once the team has ended, or the member has been dropped from the roster, its calls are
/// `not_found`. A `timeout` of [`Duration::MAX`] waits for ever.
#[derive(Clone)]
pub struct Participant {
    pub(super) team: Team,
    name: String,
    /// What tells a teammate from a later member of its name.
    pub(super) joined_at: Option<Timestamp>,
    recent_sends: Arc<ForkSafeMutex<RecentSends>>,
    receiver: Arc<ForkSafeMutex<Option<Arc<MailReceiver>>>>,
}

#[derive(Default)]
pub(super) struct RecentSends {
    /// The recipient and the gist of the last prose sent since going idle.
    pub(super) last_prose: Option<(String, String)>,
    /// When each member was last written to.
    pub(super) last_sent: HashMap<String, Timestamp>,
    /// The id of its last answer, if that allowed a tool.
    pub(super) last_allowed: Option<String>,
}

impl std::fmt::Debug for Participant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Participant")
            .field("team", &self.team)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl Participant {
    pub(super) fn new(team: &Team, name: &str) -> Self {
        let (recent_sends, receiver) = Default::default();
        Self { team: team.clone(), name: name.to_owned(), joined_at: None, recent_sends, receiver }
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
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let (me, lead) = (team.join("linter")?, team.as_lead()?);
    /// # use std::time::Duration;
    /// # lead.send("linter", "Lint the parser")?;
    /// let mail = me.receive(Duration::from_secs(60))?;
    /// assert_eq!(mail[0].text, "Lint the parser");
    /// me.acknowledge(&mail)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `conflict` if another process receives this member's mail, or a running client does as the lead.
    pub fn receive(&self, timeout: Duration) -> Result<Listing<Message>> {
        let (mut mail, inbox) = (Listing::default(), self.inbox());
        let paths = [&self.team.files.config, inbox.path()];
        self.team.store.begin_for(timeout).wait_on(&paths, |op| {
            // The team is checked first, since a later team's inbox would have the same path.
            let config = self.follow_config(op)?;
            let failure = self.announce_ended_agents(op, &config)?;
            mail = self.unread(op, &config)?;
            mail.problems.extend(failure);
            if !mail.is_empty() && self.is_headless_lead(op, &config)? {
                mail.entries.retain(|message| message.is_for_program_of(&self.name));
            }
            if mail.is_empty() {
                self.check_membership(&config).map(|()| None)
            } else {
                Ok(Some(()))
            }
        })?;
        Ok(mail)
    }

    /// Marks those messages as dealt with, and says how many that changed. Older mail that has been
    /// dealt with leaves the inbox, and stays in the history.
    pub fn acknowledge<'a>(
        &self,
        messages: impl IntoIterator<Item = &'a Message>,
    ) -> Result<usize> {
        let (inbox, op) = (self.inbox(), self.team.store.begin());
        let count = inbox.mark_delivered(op, &Vec::from_iter(messages))?;
        inbox.archive_if_due(op);
        Ok(count)
    }

    /// [`Team::send`], from this member.
    pub fn send(&self, to: &str, message: impl Into<Draft>) -> Result<Receipt> {
        self.send_in(self.team.store.begin(), to, message.into())
    }

    /// Sends to a message's sender, member or not, and then acknowledges that message.
    ///
    /// # Errors
    ///
    /// `conflict` for the typed answer to a request that has one already.
    pub fn reply(&self, message: &Message, reply: impl Into<Draft>) -> Result<Receipt> {
        let (op, draft, to) = (self.team.store.begin(), reply.into(), &message.sender);
        let payloads = draft.typed().zip(message.payload.as_ref());
        if payloads.is_some_and(|(reply, request)| reply.answers(request)) {
            return self.answer(message, draft, |op, draft| self.send_in(op, to, draft));
        }
        // A message that cannot be acknowledged would come again, and be answered twice.
        self.config_as_member(op)?;
        self.inbox().load(op)?;
        let draft = if message.is_question() { draft.extra(REPLY_TO, &*message.id) } else { draft };
        let receipt = self.send_in(op, to, draft.allow_unknown(true))?;
        self.acknowledge([message]).map_err(Error::after_write)?;
        Ok(receipt)
    }

    pub(super) fn send_in(&self, op: Operation<'_>, to: &str, draft: Draft) -> Result<Receipt> {
        self.config_as_member(op)?;
        self.recent_sends.check()?;
        let summary = draft.summary.clone();
        let receipt = self.team.send_in(op, to, draft.sender(&self.name))?;
        let mut recent_sends = self.recent_sends().map_err(Error::after_write)?;
        recent_sends.last_sent.insert(to.to_owned(), receipt.timestamp);
        if control_type(&receipt.text).is_none() {
            let first_line = receipt.text.lines().next().unwrap_or_default();
            let gist = summary.unwrap_or_else(|| first_line.chars().take(80).collect());
            recent_sends.last_prose = Some((to.to_owned(), gist));
        }
        Ok(receipt)
    }

    pub(crate) fn config(&self, op: Operation<'_>) -> Result<Arc<TeamConfig>> {
        Ok(self.team.files.live_config(op)?.unwrap_or_default())
    }

    /// The config, or `not_found` if this member is no longer in it.
    pub(super) fn config_as_member(&self, op: Operation<'_>) -> Result<Arc<TeamConfig>> {
        let config = self.config(op)?;
        self.check_membership(&config).map(|()| config)
    }

    /// The config, for one look of a wait. A waiting lead also saves what the client has written in
    /// Hive's copy of the config, so that any process can restore it.
    pub(super) fn follow_config(&self, op: Operation<'_>) -> Result<Arc<TeamConfig>> {
        let config = self.config(op)?;
        if config.is_led_by(&self.name) && self.team.files.has_copy_other_than(op, &config)? {
            self.team.files.refresh_copy(op)?;
        }
        Ok(config)
    }

    /// The unread mail, without what an open request of this process may still take.
    pub(super) fn unread(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
    ) -> Result<Listing<Message>> {
        let receiver = self.receiver(op)?;
        let was_held = receiver.is_held(op)?;
        match config.member(&self.name) {
            Some(_) if was_held => self.check_membership(config)?,
            Some(_) => self.start_receiving(op, config)?,
            // What was sent before it left is still its own, unless another process has come for it.
            None if !was_held && self.team.files.has_receiver(op, &self.name)? => {
                return Ok(Listing::default());
            }
            None => receiver.release(),
        }
        let mail = receiver.unreserved(|| self.inbox().unread_in(op))?;
        // A client can resume the lead's session at any time.
        if was_held && !mail.is_empty() {
            self.check_no_client_receives(op, config)?;
        }
        Ok(mail)
    }

    /// Makes this process the receiver of the member's mail, unless it is already.
    pub(super) fn start_receiving(&self, op: Operation<'_>, config: &TeamConfig) -> Result<()> {
        self.check_membership(config)?;
        self.check_no_client_receives(op, config)?;
        self.receiver(op)?.hold(op, &self.team.files, &self.name)
    }

    pub(super) fn receiver(&self, op: Operation<'_>) -> Result<Arc<MailReceiver>> {
        if let Some(known) = self.receiver.lock()?.clone().filter(|it| it.origin.is_here()) {
            return Ok(known);
        }
        let shared = MailReceiver::of(op, &self.team.files, &self.name)?;
        *self.receiver.lock()? = Some(Arc::clone(&shared));
        Ok(shared)
    }

    pub(super) fn stop_receiving(&self) -> Result<()> {
        self.receiver(self.team.store.begin()).map(|receiver| receiver.release())
    }

    /// A client that leads its team takes the lead's mail, and knows nothing of Hive's lock.
    fn check_no_client_receives(&self, op: Operation<'_>, config: &TeamConfig) -> Result<()> {
        let lead = config.lead().filter(|lead| lead.name == self.name);
        if lead.is_some_and(|lead| lead.agent_record_id().is_none())
            && registry::is_lead_alive(op, config)? == Some(true)
        {
            let remedy = "Use `join` to have a name of your own, or follow the team's `timeline`";
            let reason = "a running client leads the team, and takes its mail";
            return Err(Error::conflict(reason, remedy).at(&self.team.files.inbox(&self.name)));
        }
        Ok(())
    }

    #[cfg(not(feature = "processes"))]
    #[allow(clippy::unnecessary_wraps, reason = "with agents it can fail")]
    pub(super) fn announce_ended_agents(
        &self,
        _: Operation<'_>,
        _: &TeamConfig,
    ) -> Result<Option<crate::model::Problem>> {
        Ok(None)
    }

    /// Whether a model is to get this member's mail, now or once it is resumed after a crash.
    fn is_headless_lead(&self, op: Operation<'_>, config: &TeamConfig) -> Result<bool> {
        let agent = self.team.known_agent(op, config, &self.name)?;
        Ok(agent.is_some_and(|it| it.is_supervised || it.record.state != AgentState::Stopped))
    }

    pub(super) fn check_membership(&self, config: &TeamConfig) -> Result<()> {
        let remedy = "It has left or been dropped. Join again to go on";
        self.team.files.find_member(config, &self.name).map_err(|it| it.with_remedy(remedy))?;
        if self.is_replaced(config)? {
            let reason = format!("{} is now another member of that name", self.name);
            return Err(Error::new(ErrorKind::NotFound, reason, remedy).at(&self.team.files.config));
        }
        Ok(())
    }

    /// Whether this member has left, and its name is another's. A second `join` in this process changes
    /// the time of joining too, but the name is then still held here.
    pub(super) fn is_replaced(&self, config: &TeamConfig) -> Result<bool> {
        let member = config.member(&self.name).filter(|_| self.joined_at.is_some());
        let Some(member) = member.filter(|it| it.joined_at != self.joined_at) else {
            return Ok(false);
        };
        let op = self.team.store.begin();
        let receiver = self.receiver.lock()?.clone();
        Ok(member.is_client() || !receiver.map_or(Ok(false), |it| it.is_held(op))?)
    }

    pub(super) fn inbox(&self) -> Inbox {
        Inbox::new(&self.team.store, &self.team.files, &self.name)
    }

    pub(super) fn recent_sends(&self) -> Result<MutexGuard<'_, RecentSends>> {
        self.recent_sends.lock()
    }
}

/// The error for answering a message that asks for something else.
pub(super) fn not_a(wanted: &str, message: &Message) -> Error {
    let found = message.payload.as_ref().map_or("prose", |payload| payload.type_name());
    let reason = format!("the message is {found}, not a {wanted}");
    Error::invalid(reason, "Check its payload before answering it")
}
