//! Moving read mail out of an inbox, so that an inbox which Hive serves never fills up.
//!
//! Each write copies the whole inbox, so that must stay small. The mail is kept and not pruned,
//! since a program's is in no transcript, and the history has no other source for it.

use std::collections::HashSet;

use super::Inbox;
use crate::{
    error::Result,
    format::inbox::{ANSWERED, ReadRow, Rows},
    logging,
    model::{Message, Payload, TeamConfig, USER},
    store::Operation,
};

/// Read mail is moved once there is this much of it, which is less than stalls a client.
const MOST_ROWS: usize = 500;
const MOST_BYTES: usize = 1 << 20;

/// The newest read mail stays, up to this share of those limits.
const KEPT_SHARE: usize = 5;

/// The record of an agent that Hive runs gives its presence, so its long results need not stay.
const LONG_ROW: usize = 16 << 10;

impl Inbox {
    /// A failure costs only room, and the next acknowledgement tries again.
    pub(crate) fn archive_if_due(&self, op: Operation<'_>) {
        if let Err(error) = self.archive(op) {
            logging::not_archived(&self.path, error.kind());
        }
    }

    /// Archives only when room runs short, since the caller may want to `prune` its read mail itself.
    pub(super) fn archive_if_crowded(&self, op: Operation<'_>) {
        if self.load(op).is_ok_and(|it| it.file.bytes().len() > 2 * crowded_size(op)) {
            self.archive_if_due(op);
        }
    }

    pub(crate) fn last_archive_part(&self, op: Operation<'_>) -> Result<u64> {
        Ok(self.team.archive_parts(op, &self.name, 0)?.pop().unwrap_or(0))
    }

    /// The messages in the parts of its archive that follow `part`, which is moved on past them.
    pub(crate) fn archived_after(&self, op: Operation<'_>, part: &mut u64) -> Result<Vec<Message>> {
        let mut messages = Vec::new();
        for number in self.team.archive_parts(op, &self.name, *part)? {
            let loaded = self.team.load_archive_part(op, &self.name, number)?;
            messages.extend(loaded.rows().list(loaded.file.path(), true));
            *part = number;
        }
        Ok(messages)
    }

    /// The rows of its archive that the message could have come from.
    pub(crate) fn archived_copies(&self, op: Operation<'_>, of: &Message) -> Result<Vec<Message>> {
        for number in self.team.archive_parts(op, &self.name, 0)?.into_iter().rev() {
            let part = self.team.load_archive_part(op, &self.name, number)?;
            let copies = part.rows().copies_of(of);
            if !copies.is_empty() {
                return Ok(copies.into_iter().map(|(_, message)| message).collect());
            }
        }
        Ok(Vec::new())
    }

    fn archive(&self, op: Operation<'_>) -> Result<()> {
        let most_bytes = MOST_BYTES.min(crowded_size(op));
        let (rows, bytes) = self.load(op)?.rows().read_size();
        if rows < MOST_ROWS && bytes < most_bytes {
            return Ok(());
        }
        let folder = self.team.archive(&self.name);
        self.edit(op, |plan, config, loaded| {
            let moved = rows_to_move(loaded.rows(), config, most_bytes, crowded_size(op));
            let bytes: usize = moved.iter().map(|row| row.bytes.len()).sum();
            // The rows that must stay can keep it over the limit. Wait for enough to fill a part.
            if moved.len() < MOST_ROWS / 2 && bytes < most_bytes / 2 {
                return Ok(());
            }
            plan.mark_slow();
            plan.op().make_folder(folder.parent().unwrap_or(&folder))?;
            plan.op().make_folder(&folder)?;
            let number = self.last_archive_part(plan.op())?.saturating_add(1);
            let rows = Vec::from_iter(moved.iter().map(|row| row.bytes));
            let text = Rows::new(b"", None).appended(&rows).concat();
            plan.put_copy(&self.team.archive_part(&self.name, number), &text, &loaded.file)?;
            let positions = Vec::from_iter(moved.iter().map(|row| row.position));
            plan.put(&loaded.file, &loaded.rows().without(&positions))
        })
    }
}

/// The most that read mail may take of an inbox.
fn crowded_size(op: Operation<'_>) -> usize {
    op.limits().file_bytes / 4
}

/// All the read rows, oldest first, but for the newest and those that other calls still need, as
/// far as they fit the `room`.
fn rows_to_move<'a>(
    rows: Rows<'a>,
    config: Option<&TeamConfig>,
    most_bytes: usize,
    mut room: usize,
) -> Vec<ReadRow<'a>> {
    use Payload::{PermissionRequest, PlanApprovalRequest};

    let (mut moved, mut kinds_seen, mut bytes) = (Vec::new(), HashSet::new(), 0);
    for (count, row) in rows.read_rows().rev().enumerate() {
        let Message { sender, payload, extra, .. } = &row.message;
        let member = config.and_then(|config| config.member(sender));
        let kind = payload.as_ref().map(|payload| payload.type_name().to_owned());
        // Presence goes by each sender's last row of each type.
        let shows_presence = kinds_seen.insert((sender.clone(), kind))
            && (member.is_some() || sender == USER)
            && (row.bytes.len() < LONG_ROW
                || member.is_none_or(|it| it.agent_record_id().is_none()));
        let is_request = matches!(payload, Some(PermissionRequest(_) | PlanApprovalRequest(_)));
        let is_open_request = is_request && member.is_some() && !extra.contains_key(ANSWERED);
        bytes += row.bytes.len();
        let is_recent = count < MOST_ROWS / KEPT_SHARE && bytes < most_bytes / KEPT_SHARE;
        let stays = is_recent || shows_presence || is_open_request;
        match room.checked_sub(row.bytes.len()).filter(|_| stays) {
            Some(left) => room = left,
            None => moved.push(row),
        }
    }
    moved.reverse();
    moved
}
