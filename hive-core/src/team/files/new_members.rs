//! Who has joined a team since an earlier config, as its inboxes and tasks show.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::TeamFiles;
use crate::{
    error::{Error, Result},
    format::{inbox::InboxIndex, last_config::LastConfig, names},
    model::{Message, Task},
    store::Operation,
    team::tasks::board::TaskBoard,
};

impl TeamFiles {
    /// Everyone who has acted as a member after `since`, when the config was `last`. In doubt a
    /// member is kept, since one who is left out loses its tasks.
    pub(super) fn present_since(
        &self,
        op: Operation<'_>,
        last: &LastConfig,
        since: Timestamp,
    ) -> Result<Vec<String>> {
        let inboxes = self.inbox_names(op)?;
        // Owners come first, since an inbox's name can be another spelling.
        let mut present = Vec::from_iter(self.owners_since(op, since)?);
        present.retain(|owner| inboxes.contains(&names::path_name(owner)));
        for inbox in inboxes {
            if !last.inboxes.contains(&inbox) || self.has_client_mail_since(op, &inbox, since)? {
                present.push(inbox);
            }
        }
        Ok(present)
    }

    fn owners_since(&self, op: Operation<'_>, since: Timestamp) -> Result<BTreeSet<String>> {
        let board = TaskBoard::read(op, &self.tasks)?;
        let is_recent =
            |task: &&Task| board.loaded(&task.id).and_then(|it| it.file.modified()) > Some(since);
        let recent = board.check_readable()?.tasks().filter(is_recent);
        Ok(recent.filter_map(Task::holder).map(str::to_owned).collect())
    }

    /// Only the client's mail counts, since Hive can also write to a former member. The two differ
    /// in their ids (see "rows without ids" in `releases`).
    fn has_client_mail_since(
        &self,
        op: Operation<'_>,
        inbox: &str,
        since: Timestamp,
    ) -> Result<bool> {
        let path = self.inbox(inbox);
        let is_sign = |mail: &Message| !mail.has_stored_id() && mail.timestamp > Some(since);
        let loaded = Error::unless_damaged(op.load::<InboxIndex>(&path))?;
        Ok(loaded.is_some_and(|loaded| loaded.rows().list(&path, true).iter().any(is_sign)))
    }
}
