//! The files that apps keep in a team's folder: `sentMessages.json`, and their own.

use serde_json::Value;

use super::Team;
use crate::{
    error::Result,
    format::{encoding, inbox::InboxIndex, sent},
    json,
    model::{Listing, Message},
    store::{Operation, Write, writer_lock_for},
};

impl Team {
    /// What a [`Relay`](crate::Relay) or a desktop app has sent to the lead: the last 200
    /// messages, oldest first.
    pub fn sent_messages(&self) -> Result<Listing<Message>> {
        let path = self.files.sent_messages();
        Ok(sent::list(self.store.begin().load::<InboxIndex>(&path)?.rows(), &path))
    }

    /// Reads a JSON file of the app's own in the team's folder. A missing or empty one is `null`.
    pub fn read_json(&self, name: &str) -> Result<Value> {
        Ok(self.store.begin().load_uncached(&self.files.app_file(name)?)?.unwrap_or_default())
    }

    /// The same as checked JSON text, for a language that parses that itself.
    #[cfg(feature = "bindings")]
    #[doc(hidden)]
    pub fn read_json_as_text(&self, name: &str) -> Result<Option<String>> {
        let path = self.files.app_file(name)?;
        Ok(self.store.begin().load_uncached(&path)?.flatten())
    }

    /// Changes such a file, locked and atomically, and gives its new content.
    ///
    /// `edit` runs again if another writer got in first, and never under the client's lock. What
    /// it leaves in place keeps its order and its text.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// let state = team.update_json("kanban.json", |state| state["opened"] = true.into())?;
    /// # assert_eq!(state, team.read_json("kanban.json")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `invalid_input` unless the name is letters, digits, `_`, `-` and dots, then `.json`.
    /// `conflict` if other writers got in first every time.
    pub fn update_json(&self, name: &str, mut edit: impl FnMut(&mut Value)) -> Result<Value> {
        let (op, path) = (self.store.begin(), self.files.app_file(name)?);
        // A write without a lock file starts with a dry run, which would call `edit` once more.
        let writer_lock = writer_lock_for(&path);
        if !op.exists(&writer_lock)? {
            self.files.load(op)?;
            drop(op.take_writer_lock(&writer_lock)?);
        }
        let how = Write::synced(&writer_lock).running_caller_code();
        let written = self.files.write(op, how, |plan| {
            plan.lock(&path);
            self.files.assume_alive(plan)?;
            let loaded = plan.load::<Value>(&path)?;
            let mut value = loaded.content.clone().unwrap_or_default();
            edit(&mut value);
            json::check_depth([&value], 0, op.limits())?;
            if value != *loaded.content.as_ref().unwrap_or(&Value::Null) {
                let old = encoding::decode(loaded.file.bytes())?;
                let old = json::parse(&old, op.limits().depth).ok().zip(loaded.content.as_ref());
                plan.put(&loaded.file, &[json::pretty_like(&value, old)])?;
            }
            Ok(value)
        });
        written.map_err(|error| error.at(&path))
    }

    /// Adds inbox rows to `sentMessages.json`, and says whether any was new.
    pub(crate) fn keep_sent(&self, op: Operation<'_>, to: &str, rows: &[&[u8]]) -> Result<bool> {
        let path = self.files.sent_messages();
        self.files.write(op, Write::unsynced(&writer_lock_for(&path)), |plan| {
            plan.lock(&path);
            self.files.assume_alive(plan)?;
            let loaded = plan.load::<InboxIndex>(&path)?;
            let Some(text) = sent::extended(loaded.rows(), to, rows, op.limits().file_bytes) else {
                return Ok(false);
            };
            plan.put(&loaded.file, &[text]).map(|()| true)
        })
    }
}
