//! The message that each kind of trace tells of.

use super::table::{KnownMessage, Stored, Traces};
use crate::{
    format::transcript::{direct::MAIN, meta::Spawn},
    model::{Message, MessageRoute, Receipt},
    team_files::OwnSend,
    transcripts::{
        index::records::{Seen, Sent},
        reader::{FollowedFile, Reader},
    },
};

/// The names that a file's sends leave out.
#[derive(Default, PartialEq)]
pub(crate) struct MailWriter {
    name: String,
    /// The agent whose process it runs in.
    main: String,
    lead: String,
}

impl MailWriter {
    pub(in crate::transcripts) fn of(file: &FollowedFile, reader: &Reader) -> Self {
        let lead = &*reader.scope.lead;
        let main = reader.main_of(&file.session).and_then(|main| main.owner.name());
        Self {
            name: file.owner.name().or(file.file.agent_id()).unwrap_or(lead).to_owned(),
            main: main.unwrap_or(lead).to_owned(),
            lead: lead.to_owned(),
        }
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

    pub(crate) fn of_own_send(OwnSend { receipt, summary, color, .. }: &OwnSend) -> Self {
        Self { summary: summary.clone(), color: color.clone(), ..Self::of_receipt(receipt) }
    }

    /// One message for each recipient of the call.
    pub(crate) fn of_call(sent: &Sent, writer: &MailWriter) -> Vec<Self> {
        let Sent { call, outcome, .. } = sent;
        let (lead, to) = (&*writer.lead, call.to.as_deref());
        let (route, recipients) = if call.answers_shutdown() {
            (MessageRoute::Team, vec![lead])
        } else if !outcome.recipients.is_empty() {
            (MessageRoute::Team, outcome.recipients.iter().map(String::as_str).collect())
        } else if call.is_typed() {
            (MessageRoute::Team, Vec::from_iter(to))
        } else if to == Some(MAIN) {
            (MessageRoute::Main, vec![&*writer.main])
        } else {
            // Without an id, it only went on with a subagent.
            (MessageRoute::Session, Vec::from_iter(to.filter(|_| outcome.id.is_some())))
        };
        let sender = outcome.sender.as_deref().unwrap_or(&writer.name);
        let text = call.text(outcome, sender, sent.called.unwrap_or_default());
        let message = |recipient: &&str| Self {
            id: match &outcome.id {
                Some(id) => id.clone(),
                None if recipients.len() > 1 => format!("{}-{recipient}", sent.id),
                None => sent.id.clone(),
            },
            sender: sender.to_owned(),
            recipient: (*recipient).to_owned(),
            text: text.clone(),
            summary: call.summary.clone(),
            color: outcome.color.clone(),
            timestamp: sent.called,
            route,
            traces: Traces { call: true, has_own_id: outcome.id.is_some(), ..Traces::default() },
            ..Self::default()
        };
        recipients.iter().map(message).collect()
    }

    /// The prompt that starts a teammate.
    pub(crate) fn of_spawn(spawn: Spawn, id: String, writer: &MailWriter) -> Self {
        Self {
            id,
            sender: writer.name.clone(),
            recipient: spawn.name,
            text: spawn.prompt,
            traces: Traces { call: true, ..Traces::default() },
            ..Self::default()
        }
    }

    pub(crate) fn of_frame(seen: &Seen, recipient: &str) -> Self {
        Self {
            id: seen.id.clone(),
            sender: seen.frame.sender.clone(),
            recipient: recipient.to_owned(),
            text: seen.frame.text.clone(),
            summary: seen.frame.summary.clone(),
            color: seen.frame.color.clone(),
            timestamp: seen.time,
            route: seen.route,
            traces: Traces {
                frame: Some(seen.shown),
                has_own_id: seen.has_own_id,
                ..Traces::default()
            },
            ..Self::default()
        }
    }

    /// A row of that member's inbox. Without one it is of the log, whose rows name their recipients.
    pub(crate) fn of_row(row: Message, stored: Stored, inbox: Option<&str>, lead: &str) -> Self {
        let mut traces = Traces { has_own_id: row.has_stored_id(), ..Traces::default() };
        *traces.row_mut(inbox.is_some()) = Some(stored);
        let named = || row.extra.get("to")?.as_str();
        Self {
            recipient: inbox.or_else(named).unwrap_or(lead).to_owned(),
            id: row.id,
            sender: row.sender,
            text: row.text,
            summary: row.summary,
            color: row.color,
            timestamp: row.timestamp,
            traces,
            ..Self::default()
        }
    }
}
