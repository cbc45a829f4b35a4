//! Putting messages in an inbox.
//!
//! A send is not read back, since the rename is its confirmation. After the unlock, a missing
//! message may have been delivered, and a retry would double it.

use std::collections::{HashMap, HashSet};

use super::Inbox;
use crate::{
    clock,
    error::{Error, Result},
    format::draft::SendDetails,
    model::{Draft, Message, Receipt, TeamConfig, USER},
    store::{Operation, may_sleep},
    team::files::{OwnSend, check_name_is_free},
};

impl Inbox {
    pub(crate) fn deliver(&self, op: Operation<'_>, draft: Draft) -> Result<Receipt> {
        Ok(self.deliver_all(op, &[draft])?.swap_remove(0))
    }

    /// Gives one receipt for each draft.
    pub(crate) fn deliver_all(&self, op: Operation<'_>, drafts: &[Draft]) -> Result<Vec<Receipt>> {
        let to = self.name();
        let mut creates_unknown_inbox = false;
        let sends: Vec<OwnSend> = self.edit(op, |plan, config, loaded| {
            let is_unknown = to != USER && config.is_some_and(|it| it.member(to).is_none());
            creates_unknown_inbox = is_unknown && !loaded.file.exists();
            let allow_unknown = drafts.iter().all(|draft| draft.allow_unknown);
            self.check_recipient(plan.op(), config, allow_unknown)?;
            let first_request = drafts.iter().position(Draft::needs_request_id);
            let encoded = drafts.iter().enumerate().map(|(place, draft)| {
                self.encode_in_batch(op, config, draft, Some(place) == first_request)
            });
            let mut encoded = encoded.collect::<Result<Vec<_>>>()?;
            let ids: HashSet<&str> = drafts.iter().filter_map(|it| it.id.as_deref()).collect();
            if !ids.is_empty() {
                let mut earlier = self.team.archived_with_ids(plan.op(), to, &ids)?;
                earlier.extend(loaded.rows().with_stored_ids(|id| ids.contains(id)));
                flag_duplicates(&earlier, drafts, encoded.iter_mut().map(|(_, receipt)| receipt))?;
            }
            let new = encoded.iter().filter(|(_, receipt)| !receipt.duplicate);
            let rows: Vec<&[u8]> = new.map(|(row, _)| &row[..]).collect();
            if !rows.is_empty() {
                plan.put(&loaded.file, &loaded.rows().appended(&rows))?;
            }
            let sends = encoded.into_iter().zip(drafts).map(|((row, receipt), draft)| {
                let color =
                    draft.color.as_deref().or(roster_color(config, draft)).map(str::to_owned);
                let (summary, extra) = (draft.summary.clone(), draft.extra.clone());
                OwnSend { receipt, summary, color, extra, bytes: row.len() }
            });
            Ok(sends.collect())
        })?;
        let receipts = sends.iter().map(|send| send.receipt.clone()).collect();
        self.team.own_sends.add(sends.into_iter().filter(|send| !send.receipt.duplicate));
        if creates_unknown_inbox {
            // Restoring the config would otherwise take the new inbox for a new member's.
            self.team.refresh_copy(op).map_err(Error::after_write)?;
        }
        Ok(receipts)
    }

    /// Fails as sending that draft would, and writes nothing. It is for a call that writes something
    /// else first.
    pub(crate) fn check_room(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
        draft: &Draft,
    ) -> Result<()> {
        let (row, _) = self.encode(op, config, draft)?;
        let loaded = self.load(op)?;
        let size = loaded.rows().appended(&[&row]).iter().map(|piece| piece.len()).sum();
        op.limits().check_file_size(size).map_err(|error| error.at(self.path()))
    }

    /// Gives a draft its id, time and colour, and spells its row.
    pub(crate) fn encode(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
        draft: &Draft,
    ) -> Result<(Vec<u8>, Receipt)> {
        self.encode_in_batch(op, config, draft, true)
    }

    fn encode_in_batch(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
        draft: &Draft,
        is_first_request: bool,
    ) -> Result<(Vec<u8>, Receipt)> {
        let request_time = || clock::request_time(is_first_request && may_sleep());
        let (now, request_number) = draft.needs_request_id().then(request_time).unzip();
        let details = SendDetails {
            team: &self.team.name,
            recipient: self.name(),
            id: draft.id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            now: now.unwrap_or_else(clock::now),
            request_number,
            roster_color: roster_color(config, draft),
        };
        draft.encode(details, op.limits())
    }

    pub(crate) fn check_recipient(
        &self,
        op: Operation<'_>,
        config: Option<&TeamConfig>,
        allow_unknown: bool,
    ) -> Result<()> {
        let to = self.name();
        if config.is_some_and(|config| config.member(to).is_some()) {
            return Ok(());
        }
        let known = self.team.known_recipients(op, config)?;
        if known.iter().any(|name| name == to) {
            return Ok(());
        }
        if to != USER && !allow_unknown && !self.team.is_app_member(op, to)? {
            let remedy =
                "Check the name, or add the member. A plain send also takes `allow_unknown`";
            return Err(self.team.no_member(to, known).with_remedy(remedy));
        }
        config.map_or(Ok(()), |config| check_name_is_free(config, to))?;
        self.team.check_inbox_spelling(op, to)
    }
}

fn roster_color<'a>(config: Option<&'a TeamConfig>, draft: &Draft) -> Option<&'a str> {
    config?.member(draft.sender_name())?.color.as_deref()
}

/// Turns the receipts of messages that have been sent already into those of their first sends.
/// Another message under a used id is refused.
pub(crate) fn flag_duplicates<'a>(
    earlier: &HashMap<String, Message>,
    drafts: &[Draft],
    receipts: impl IntoIterator<Item = &'a mut Receipt>,
) -> Result<()> {
    let mut seen: HashMap<String, Receipt> = HashMap::new();
    for (draft, receipt) in drafts.iter().zip(receipts) {
        let stored = earlier.get(&receipt.id).map(|first| {
            let time = first.timestamp.unwrap_or(receipt.timestamp);
            Receipt::new(&first.id, &receipt.recipient, &first.sender, &first.text, time)
        });
        match stored.or_else(|| seen.get(&receipt.id).cloned()) {
            Some(first) if draft.was_sent_as(&first) => {
                *receipt = Receipt { duplicate: true, ..first };
            }
            Some(Receipt { id, sender, .. }) => {
                let reason = format!("the id {id:?} belongs to another message, from {sender:?}");
                return Err(Error::conflict(reason, "Give each message an id of its own"));
            }
            None => drop(seen.insert(receipt.id.clone(), receipt.clone())),
        }
    }
    Ok(())
}
