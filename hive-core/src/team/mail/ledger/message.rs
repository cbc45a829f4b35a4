//! A message as far as it is known, and what each kind of trace says about it.

use jiff::Timestamp;

use crate::{
    format::{
        fingerprint,
        journal::SourceKey,
        names, releases,
        transcript::{
            direct::{MAIN, Shown},
            frame,
            send::{SendCall, SendOutcome},
        },
    },
    json::Object,
    model::{Message, MessageRoute, MessageState, Payload, Receipt},
    session::{
        Writer,
        conversation::records::{MailRecord, MailTrace},
    },
};

#[derive(Clone, Default)]
pub(crate) struct KnownMessage {
    pub(crate) id: String,
    pub(crate) sender: String,
    pub(crate) recipient: String,
    pub(crate) text: String,
    pub(crate) summary: Option<String>,
    pub(crate) color: Option<String>,
    pub(crate) timestamp: Option<Timestamp>,
    pub(crate) route: MessageRoute,
    /// The keys that its sender added to its row.
    pub(crate) extra: Object,
    pub(crate) traces: Traces,
    /// The latest time in its inbox up to its row. A file's order holds, even where its times go back.
    pub(crate) not_before: Option<Timestamp>,
    /// Its row looks like a client's, whose transcript will have the call.
    pub(crate) may_be_from_client: bool,
    /// It is a frame that Hive has marked as shown before.
    pub(super) is_repeat: bool,
}

/// The places where a message has left a trace.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Traces {
    pub(crate) inbox: Option<Stored>,
    /// In `sentMessages.json`.
    pub(crate) log: Option<Stored>,
    pub(crate) call: bool,
    /// This handle sent it.
    pub(crate) receipt: bool,
    pub(crate) frame: Option<Shown>,
    /// Its id was written by its sender, and not derived.
    pub(crate) has_own_id: bool,
}

/// What has become of a row.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Stored {
    Unread,
    Read,
    Archived,
    Gone,
}

impl Traces {
    pub(crate) fn state(self) -> MessageState {
        match (self.frame, self.inbox) {
            // The row may be a later message with the same text, until the client has removed it.
            (None | Some(Shown::Drained), Some(Stored::Unread)) => MessageState::Queued,
            (Some(_), _) => MessageState::Seen,
            (None, _) => MessageState::Taken,
        }
    }

    /// Whether anything but its recipient's transcript tells of it.
    pub(super) fn is_sent(self) -> bool {
        self.inbox.is_some() || self.log.is_some() || self.call || self.receipt
    }

    /// Whether it is certainly a message, and not a turn in the client's own words.
    pub(crate) fn is_certain(self) -> bool {
        self.is_sent() || self.frame != Some(Shown::Bare)
    }

    /// What has become of its row in an inbox, or else of that in the log.
    pub(super) fn row_mut(&mut self, in_inbox: bool) -> &mut Option<Stored> {
        if in_inbox { &mut self.inbox } else { &mut self.log }
    }

    pub(super) fn is_in_a_file(self) -> bool {
        let is_stored = [self.inbox, self.log].into_iter().flatten().any(|row| row != Stored::Gone);
        is_stored || self.call || self.frame.is_some()
    }
}

impl KnownMessage {
    pub(crate) fn of_receipt(receipt: &Receipt) -> Self {
        Self {
            id: receipt.id.clone(),
            sender: receipt.sender.clone(),
            recipient: receipt.recipient.clone(),
            text: receipt.text.clone(),
            timestamp: Some(receipt.timestamp),
            traces: Traces { receipt: true, has_own_id: true, ..Traces::default() },
            ..Self::default()
        }
    }

    /// A row of that member's inbox. Without one it is of the log, whose rows name their recipients.
    pub(super) fn of_row(row: &Message, stored: Stored, inbox: Option<&str>, lead: &str) -> Self {
        let mut traces = Traces { has_own_id: row.has_stored_id(), ..Traces::default() };
        *traces.row_mut(inbox.is_some()) = Some(stored);
        let named = || row.extra.get("to")?.as_str();
        Self {
            id: row.id.clone(),
            sender: row.sender.clone(),
            recipient: inbox.or_else(named).unwrap_or(lead).to_owned(),
            text: row.text.clone(),
            summary: row.summary.clone(),
            color: row.color.clone(),
            timestamp: row.timestamp,
            extra: row.own_extra(),
            may_be_from_client: row.may_be_from_client(),
            traces,
            ..Self::default()
        }
    }

    /// The messages in a record of that writer's transcript, each with the key of its trace. Journals
    /// store the keys, so the names of their parts must never change.
    pub(crate) fn of_record(record: &MailRecord, writer: &Writer) -> Vec<(SourceKey, Self)> {
        let key = |part: &str| record.row.part(part, record.number);
        let sent = Self {
            id: record.derived_id.clone(),
            sender: writer.member.clone().or(writer.subagent.clone()).unwrap_or_default(),
            timestamp: record.time,
            traces: Traces { call: true, ..Traces::default() },
            ..Self::default()
        };
        match (&record.trace, &writer.member) {
            (MailTrace::Sent(call, outcome, _), _) => {
                let all = sent.to_recipients(call, outcome, writer).into_iter();
                all.map(|message| (key(&format!("sent to {}", message.recipient)), message))
                    .collect()
            }
            (MailTrace::Spawned(spawn, summary), _) => {
                let (recipient, text, summary) =
                    (spawn.name.clone(), spawn.prompt.clone(), summary.clone());
                vec![(key("spawned"), Self { recipient, text, summary, ..sent })]
            }
            (MailTrace::Shown(mail), Some(member)) => {
                let frame::Frame { sender, color, summary, text, is_repeat } = mail.frame.clone();
                let traces = Traces {
                    frame: Some(mail.shown),
                    has_own_id: mail.id.is_some(),
                    ..Traces::default()
                };
                let (id, recipient, route) =
                    (mail.id.clone().unwrap_or(sent.id), member.clone(), mail.route);
                vec![(
                    key("shown"),
                    Self {
                        id,
                        sender,
                        recipient,
                        text,
                        summary,
                        color,
                        route,
                        traces,
                        is_repeat,
                        ..sent
                    },
                )]
            }
            (MailTrace::Shown(_), None) => Vec::new(),
        }
    }

    fn to_recipients(&self, call: &SendCall, outcome: &SendOutcome, writer: &Writer) -> Vec<Self> {
        let to = call.to.as_deref();
        let (route, recipients) = if call.answers_shutdown() {
            (MessageRoute::Team, vec![&*writer.lead])
        } else if !outcome.recipients.is_empty() {
            (MessageRoute::Team, outcome.recipients.iter().map(String::as_str).collect())
        } else if call.is_typed() {
            (MessageRoute::Team, Vec::from_iter(to))
        } else if to == Some(MAIN) {
            (MessageRoute::Main, vec![&*writer.host])
        } else {
            // Without an id, it only went on with a subagent.
            (MessageRoute::Session, Vec::from_iter(to.filter(|_| outcome.id.is_some())))
        };
        let sender = outcome.sender.as_ref().unwrap_or(&self.sender);
        let text = call.text(outcome, sender, self.timestamp.unwrap_or_default());
        let message = |recipient: &&str| Self {
            id: match &outcome.id {
                Some(id) => id.clone(),
                None if recipients.len() > 1 => format!("{}-{recipient}", self.id),
                None => self.id.clone(),
            },
            sender: sender.clone(),
            recipient: (*recipient).to_owned(),
            text: text.clone(),
            summary: call.summary.clone(),
            color: outcome.color.clone(),
            route,
            traces: Traces { has_own_id: outcome.id.is_some(), ..self.traces },
            ..self.clone()
        };
        recipients.iter().map(message).collect()
    }

    /// Its place in the history's order.
    pub(crate) fn place(&self) -> Option<Timestamp> {
        self.timestamp.max(self.not_before)
    }

    /// What all traces of one message share. The client rewrites a payload before it shows it.
    pub(crate) fn content_key(&self) -> u64 {
        let is_verdict =
            || releases::PLAN_VERDICTS.iter().any(|verdict| self.text.starts_with(verdict));
        let content = match Payload::parse(&self.text) {
            Some(Payload::IdleNotification(idle)) => fingerprint(("idle", idle.timestamp)),
            // Recent clients replace its `assignedBy` with the row's sender.
            Some(Payload::TaskAssignment(task)) => fingerprint((&task.task_id, task.timestamp)),
            Some(Payload::PlanApprovalResponse(_)) => fingerprint(releases::PLAN_VERDICTS),
            None if is_verdict() => fingerprint(releases::PLAN_VERDICTS),
            Some(Payload::Unknown(_)) | None => fingerprint(frame::canonical(&self.text)),
            Some(payload) => fingerprint((
                payload.type_name(),
                payload.request_id().filter(|id| releases::shows_request_id(id)),
            )),
        };
        // A subagent's call and the frame that `main` is shown may name it differently.
        let sender = Some(&self.sender).filter(|_| self.route != MessageRoute::Main);
        fingerprint((self.route, sender, names::path_name(&self.recipient), content))
    }

    /// The copies of a broadcast share an id. Two sessions know each other by different names.
    pub(super) fn id_key(&self) -> u64 {
        let recipient =
            (self.route == MessageRoute::Team).then(|| names::path_name(&self.recipient));
        fingerprint((recipient, &self.id))
    }
}
