//! Sending mail.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use super::{Team, roster::check_free};
use crate::{
    Draft, Error, Inbox, Receipt, Result, TeamConfig, clock,
    format::{draft::Envelope, inbox::Rows, names},
    store::Operation,
};

/// How long a broadcast waits for one inbox before it goes on to the next, to come back later.
const FIRST_TRY: Duration = Duration::from_millis(50);

/// How a broadcast went for one recipient.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// The member.
    pub recipient: String,
    /// Its receipt, or why it got no message.
    pub result: Result<Receipt>,
}

impl Team {
    /// Puts a message in a member's inbox. When this returns, the message is in the file.
    ///
    /// ```
    /// use hive_core::{Draft, Hive};
    ///
    /// # let root = tempfile::tempdir()?;
    /// let team = Hive::open(&root)?.create_team("review")?;
    /// team.add_member("bob")?;
    /// let receipt = team.send("bob", Draft::new("Leave auth.ts alone").summary("auth.ts"))?;
    /// assert_eq!(team.inbox("bob")?.unread()?[0].id, receipt.id);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended, or the recipient is neither a member nor `user` (see
    /// [`Draft::allow_unknown`]). `invalid_input` for prose that the client would obey as a control
    /// message. `corrupt` if the inbox is damaged.
    pub fn send(&self, to: &str, message: impl Into<Draft>) -> Result<Receipt> {
        self.send_one(self.store.begin(), to, message.into())
    }

    /// Sends several messages to one member in one commit: all of them, in order, or none.
    pub fn send_many(
        &self,
        to: &str,
        messages: impl IntoIterator<Item: Into<Draft>>,
    ) -> Result<Vec<Receipt>> {
        let drafts: Vec<Draft> = messages.into_iter().map(Into::into).collect();
        self.deliver(self.store.begin(), to, &drafts)
    }

    /// Sends to every member but the sender. One failure does not stop the others, and one locked
    /// inbox does not hold them up.
    pub fn broadcast(&self, message: impl Into<Draft>) -> Result<Vec<Delivery>> {
        let (op, draft) = (self.store.begin(), message.into());
        draft.check(op.limits())?;
        let mut recipients = self.known_recipients(op, self.home.load(op)?.config())?;
        recipients.retain(|name| *name != draft.sender);
        let deliver = |recipient: String| Delivery {
            result: self.send_one(
                op.restarted(op.remaining().min(FIRST_TRY)),
                &recipient,
                draft.clone(),
            ),
            recipient,
        };
        let mut deliveries: Vec<Delivery> = recipients.into_iter().map(deliver).collect();
        for Delivery { recipient, result } in &mut deliveries {
            if result.as_ref().is_err_and(Error::is_busy) {
                *result = self.send_one(op, recipient, draft.clone());
            }
        }
        Ok(deliveries)
    }

    pub(crate) fn send_one(&self, op: Operation<'_>, to: &str, draft: Draft) -> Result<Receipt> {
        Ok(self.deliver(op, to, &[draft])?.swap_remove(0))
    }

    /// Gives one receipt for each draft.
    fn deliver(&self, op: Operation<'_>, to: &str, drafts: &[Draft]) -> Result<Vec<Receipt>> {
        let inbox = self.inbox(to)?;
        let mut is_strangers_first = false;
        let receipts = inbox.edit(op, |plan, config, loaded| {
            let is_stranger = to != names::USER && config.is_some_and(|it| it.member(to).is_none());
            is_strangers_first = is_stranger && !loaded.file.exists();
            self.check_recipient(
                plan.op(),
                config,
                &inbox,
                drafts.iter().all(|draft| draft.allow_unknown),
            )?;
            let sealed = drafts.iter().map(|draft| self.seal(op, config, to, draft));
            let mut sealed = sealed.collect::<Result<Vec<_>>>()?;
            if drafts.iter().any(|draft| draft.id.is_some()) {
                flag_duplicates(loaded.rows(), sealed.iter_mut().map(|(_, receipt)| receipt));
            }
            let rows: Vec<&[u8]> = sealed
                .iter()
                .filter(|(_, receipt)| !receipt.duplicate)
                .map(|(row, _)| &row[..])
                .collect();
            if !rows.is_empty() {
                plan.put(&loaded.file, &loaded.rows().appended(&rows))?;
            }
            Ok(sealed.into_iter().map(|(_, receipt)| receipt).collect())
        })?;
        if is_strangers_first {
            // A mend would otherwise take the new inbox for a new member's.
            self.home.refresh_copy(op).map_err(Error::after_write)?;
        }
        Ok(receipts)
    }

    /// Gives a draft its id, time and colour, and spells its row.
    pub(crate) fn seal(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
        to: &str,
        draft: &Draft,
    ) -> Result<(Vec<u8>, Receipt)> {
        let envelope = Envelope {
            team: self.name(),
            recipient: to,
            id: draft.id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            now: clock::now(),
            request_number: draft.needs_request_id().then(clock::request_number),
            roster_color: config.and_then(|config| config.member(&draft.sender)?.color.as_deref()),
        };
        draft.seal(envelope, op.limits())
    }

    /// The roster, or without a config, whoever has an inbox.
    fn known_recipients(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
    ) -> Result<Vec<String>> {
        match config {
            Some(config) => Ok(config.members.iter().map(|member| member.name.clone()).collect()),
            None => self.home.inbox_names(op),
        }
    }

    pub(crate) fn check_recipient(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
        inbox: &Inbox,
        allow_unknown: bool,
    ) -> Result<()> {
        let to = inbox.name();
        if config.is_some_and(|config| config.member(to).is_some()) {
            return Ok(());
        }
        let known = self.known_recipients(op, config)?;
        if known.iter().any(|name| name == to) {
            return Ok(());
        }
        if to != names::USER && !allow_unknown && !self.is_app_member(op, to)? {
            let remedy = "Check the name, add the member, or send with `allow_unknown`";
            return Err(self.no_member(to, known).with_remedy(remedy));
        }
        config.map_or(Ok(()), |config| check_free(config, to))?;
        self.check_inbox_spelling(op, to)
    }
}

/// Turns the receipts of messages whose id is taken into receipts for the messages that took it.
fn flag_duplicates<'a>(rows: Rows<'_>, receipts: impl Iterator<Item = &'a mut Receipt>) {
    let mut receipts: Vec<&mut Receipt> = receipts.collect();
    let wanted: HashSet<String> = receipts.iter().map(|receipt| receipt.id.clone()).collect();
    let earlier = rows.with_stored_ids(|id| wanted.contains(id));
    let mut seen: HashMap<String, Receipt> = HashMap::new();
    for receipt in &mut receipts {
        if let Some(first) = earlier.get(&receipt.id) {
            receipt.duplicate = true;
            receipt.sender.clone_from(&first.sender);
            receipt.text.clone_from(&first.text);
            receipt.timestamp = first.timestamp.unwrap_or(receipt.timestamp);
            receipt.request_id =
                first.payload.as_ref().and_then(|payload| payload.request_id()).map(str::to_owned);
        } else if let Some(first) = seen.get(&receipt.id) {
            **receipt = Receipt { duplicate: true, ..first.clone() };
        } else {
            seen.insert(receipt.id.clone(), receipt.clone());
        }
    }
}
