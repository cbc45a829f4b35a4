//! Taking in each new trace of a message, from wherever it is left.

use std::collections::HashSet;

use super::{
    mail_files::MailFiles,
    table::{KnownMessage, MessageTable, Traces},
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::transcript::direct::MAIN,
    model::{MessageRoute, Problem, Receipt},
    store::Operation,
    team_files::{KEPT_BYTES, KEPT_MESSAGES, OwnSend, TeamFiles},
    transcripts::{
        attribution::Owner,
        index::records::{MailTrace, Seen, Sent},
        reader::{FollowedFile, Reader},
    },
};

#[derive(Default)]
pub(crate) struct Feed {
    pub(super) table: MessageTable,
    pub(super) files: MailFiles,
    transcripts: TakenIn,
    own_sends: usize,
    forgotten: Option<Problem>,
}

#[derive(Default)]
struct TakenIn {
    restarts: u64,
    /// For each file, how many of its records, and whose the file was then.
    files: Vec<(usize, Owner)>,
    keys: HashSet<u64>,
}

impl Feed {
    /// The most exact traces come first, since a message keeps the details of its first.
    pub(super) fn refresh(
        &mut self,
        op: Operation<'_>,
        reader: &Reader,
        team: Option<&TeamFiles>,
    ) -> Result<()> {
        let mut owners = self.transcripts.files.iter().zip(&reader.files);
        let has_new_owner = owners.any(|((taken, owner), file)| *taken > 0 && *owner != file.owner);
        if has_new_owner || self.transcripts.restarts != reader.restarts {
            self.transcripts = TakenIn { restarts: reader.restarts, ..TakenIn::default() };
            self.table.forget_transcripts();
        }
        if let Some(team) = team {
            // The inboxes are read after the transcripts and the sends. Then the rows are as
            // recent as the frames, and a send without its row has been taken.
            let (sends, count) = team.own_sends.after(self.own_sends)?;
            let known = self.table.len();
            // The client takes the oldest, so a taken send goes before the rows of its millisecond.
            let numbers = Vec::from_iter(sends.iter().map(|_| self.table.new_number()));
            self.files.refresh(op, team, &reader.scope, &mut self.table)?;
            for (send, number) in sends.iter().zip(numbers) {
                self.table.add_numbered(number, own_send(send), None);
            }
            // The sends that are no longer kept are missing, unless their rows were still there.
            let new = count - std::mem::replace(&mut self.own_sends, count);
            if new > sends.len() {
                self.table.forgotten += (known + new).saturating_sub(self.table.len());
            }
        }
        self.take_transcripts(reader);
        self.table.trim();
        self.forgotten = team.filter(|_| self.table.forgotten > 0).map(|team| {
            let reason = format!(
                "{} messages that no inbox holds are forgotten: a handle keeps {KEPT_MESSAGES}, or {} MiB",
                self.table.forgotten,
                KEPT_BYTES >> 20
            );
            let error = Error::new(ErrorKind::TooLarge, reason, "Store the entries that must last");
            Problem::new(&error.at(&team.inboxes), None)
        });
        Ok(())
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.files.problems().chain(self.forgotten.clone())
    }

    fn take_transcripts(&mut self, reader: &Reader) {
        let TakenIn { files, keys, .. } = &mut self.transcripts;
        files.resize(reader.files.len(), (0, Owner::Unknown));
        let (team, mut frames) = (reader.team_tag(), Vec::new());
        // A file whose writer is unknown waits until that is settled.
        for (number, file) in reader.own_files().filter(|(_, file)| file.owner != Owner::Unknown) {
            let (taken, owner) = &mut files[number];
            owner.clone_from(&file.owner);
            for record in file.view.records_after(taken).iter().flat_map(|records| &records.mail) {
                let mut is_new =
                    || team.admits(record.team) && record.key.is_none_or(|key| keys.insert(key));
                match (&record.trace, file.owner.name()) {
                    (MailTrace::Sent(sent), _) if is_new() => {
                        let calls = calls(sent, file, reader).into_iter();
                        calls.for_each(|call| _ = self.table.add_sending(call, sent.returned));
                    }
                    (MailTrace::Seen(seen), Some(name)) if is_new() => {
                        frames.push(frame(seen, name))
                    }
                    _ => {}
                }
            }
        }
        frames.sort_by_key(|frame| frame.timestamp);
        self.table.add_frames(frames);
    }
}

impl KnownMessage {
    pub(super) fn of_receipt(receipt: &Receipt) -> Self {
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
}

fn own_send(OwnSend { receipt, summary, color }: &OwnSend) -> KnownMessage {
    KnownMessage {
        summary: summary.clone(),
        color: color.clone(),
        ..KnownMessage::of_receipt(receipt)
    }
}

/// One message for each recipient of the call.
fn calls(sent: &Sent, file: &FollowedFile, reader: &Reader) -> Vec<KnownMessage> {
    let Sent { call, outcome, .. } = sent;
    let (lead, to) = (&*reader.scope.lead, call.to.as_deref());
    let (route, recipients) = if call.answers_shutdown() {
        (MessageRoute::Team, vec![lead])
    } else if !outcome.recipients.is_empty() {
        (MessageRoute::Team, outcome.recipients.iter().map(String::as_str).collect())
    } else if call.is_typed() {
        (MessageRoute::Team, Vec::from_iter(to))
    } else if to == Some(MAIN) {
        let main = reader.main_of(&file.session).and_then(|main| main.owner.name());
        (MessageRoute::Main, vec![main.unwrap_or(lead)])
    } else {
        // Without an id, it only went on with a subagent.
        (MessageRoute::Session, Vec::from_iter(to.filter(|_| outcome.id.is_some())))
    };
    let sender =
        outcome.sender.as_deref().or(file.owner.name()).or(file.file.agent_id()).unwrap_or(lead);
    let text = call.text(outcome, sender, sent.called.unwrap_or_default());
    let message = |recipient: &&str| KnownMessage {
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
        not_before: None,
    };
    recipients.iter().map(message).collect()
}

fn frame(seen: &Seen, recipient: &str) -> KnownMessage {
    KnownMessage {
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
        not_before: None,
    }
}
