//! A team's mail. This file has one member's inbox: reading it, tidying it and delivering to it.
//!
//! `changes` finds what has changed in an inbox. The `ledger` joins those rows with what the
//! transcripts say, and the `history` is a view of it.

mod archive;
pub(crate) mod changes;
mod deliver;
mod history;
pub(crate) mod ledger;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;

pub(crate) use self::{deliver::flag_duplicates, history::History};
use crate::{
    error::Result,
    format::{
        inbox::{ANSWERED, InboxIndex, Rows},
        names,
    },
    json::Raw,
    model::{Listing, Message, Payload, TeamConfig},
    store::{Loaded, Operation, Plan, Store, Write, writer_lock_for},
    team::files::TeamFiles,
};

/// How large an inbox [`Inbox::prune`] accepts, however low the file limit is.
const LARGEST_PRUNABLE: usize = 1 << 30;

/// The key and the value that mark a row read.
const READ: (&str, Value) = ("read", Value::Bool(true));

/// One member's mail.
///
/// Recent clients remove a message as they take it, so their inboxes hold only what is waiting.
#[derive(Clone, Debug)]
pub struct Inbox {
    store: Store,
    team: Arc<TeamFiles>,
    name: String,
    path: PathBuf,
}

impl Inbox {
    /// `name` must be one that could be a file's.
    pub(crate) fn new(store: &Store, team: &Arc<TeamFiles>, name: &str) -> Self {
        let path = team.inbox(name);
        Self { store: store.clone(), team: Arc::clone(team), name: name.to_owned(), path }
    }

    /// [`new`](Self::new), for a name that a caller gave.
    pub(crate) fn named(store: &Store, team: &Arc<TeamFiles>, name: &str) -> Result<Self> {
        names::check("member name", name).map(|()| Self::new(store, team, name))
    }

    wait_controls!(store);

    /// Whose inbox it is.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every message, oldest first. A missing or empty file has none.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// # team.send("bob", "hello")?;
    /// let messages = team.inbox("bob")?.messages()?;
    /// assert_eq!(messages[0].text, "hello");
    /// for problem in messages.problems() {
    ///     eprintln!("{problem}");
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `corrupt`, with the position, if the file is not a JSON array. A bad row is only a problem.
    pub fn messages(&self) -> Result<Listing<Message>> {
        self.messages_in(self.store.begin())
    }

    /// The messages not yet taken, oldest first. Reading them does not mark them.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// team.send("bob", "hello")?;
    /// assert_eq!(team.inbox("bob")?.unread()?[0].sender, "user");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn unread(&self) -> Result<Listing<Message>> {
        self.unread_in(self.store.begin())
    }

    /// Marks those messages read, and says how many that changed. Unknown ids are passed over,
    /// since the client may have removed them.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// let (receipt, inbox) = (team.send("bob", "hello")?, team.inbox("bob")?);
    /// assert_eq!(inbox.mark_read([&receipt.id])?, 1);
    /// assert!(inbox.unread()?.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn mark_read(&self, ids: impl IntoIterator<Item: AsRef<str>>) -> Result<usize> {
        let ids: HashSet<String> = ids.into_iter().map(|id| id.as_ref().to_owned()).collect();
        let op = self.store.begin();
        let count =
            self.set_keys(op, &[READ], |rows| rows.unread_rows(|id| ids.contains(id)).collect())?;
        self.archive_if_crowded(op);
        Ok(count)
    }

    /// Marks just those messages read, and no other that shares an id with one.
    pub(crate) fn mark_delivered(&self, op: Operation<'_>, messages: &[&Message]) -> Result<usize> {
        self.set_keys(op, &[READ], |rows| rows.rows_of(messages))
    }

    /// Marks a request read, and such that nobody can answer it any more.
    pub(crate) fn mark_answered(&self, op: Operation<'_>, request: &Message) -> Result<()> {
        let is_answered = |copy: &Message| copy.read && copy.extra.contains_key(ANSWERED);
        let marked = self.set_keys(op, &[READ, (ANSWERED, true.into())], |rows| {
            let open = rows.copies_of(request).into_iter().filter(|(_, copy)| !is_answered(copy));
            open.map(|(row, _)| row).collect()
        });
        marked.map(drop)
    }

    /// Sets a key in the rows that the message could have come from, and says whether there are any.
    pub(crate) fn set_key(
        &self,
        op: Operation<'_>,
        message: &Message,
        key: &str,
        value: Value,
    ) -> Result<bool> {
        let count = self.set_keys(op, &[(key, value)], |rows| {
            rows.copies_of(message).into_iter().map(|(row, _)| row).collect()
        })?;
        Ok(count > 0)
    }

    /// Has a message that this call has marked read delivered again, if the call is abandoned.
    pub(crate) fn unmark_if_abandoned(&self, op: Operation<'_>, message: &Message) {
        op.if_abandoned(|| {
            let inbox = Self { store: self.store.detached(), ..self.clone() };
            let message = message.clone();
            move |store: &Store| {
                inbox.set_key(store.begin(), &message, "read", false.into()).map(drop)
            }
        });
    }

    /// Sets those keys in the chosen rows, and counts the rows.
    fn set_keys(
        &self,
        op: Operation<'_>,
        values: &[(&str, Value)],
        choose: impl Fn(Rows<'_>) -> Vec<Raw<'_>>,
    ) -> Result<usize> {
        self.edit(op, |plan, _, loaded| {
            let (pieces, count) = loaded.rows().with_values(choose(loaded.rows()), values);
            if count > 0 {
                plan.put(&loaded.file, &pieces)?;
            }
            Ok(count)
        })
    }

    /// Removes the read messages, but for the newest `keep` of them, and gives what it removed.
    ///
    /// It also works on an inbox that is over the file limit, up to 1 GiB.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// # let inbox = team.inbox("bob")?;
    /// let receipts = team.send_many("bob", ["old", "new"])?;
    /// inbox.mark_read(receipts.iter().map(|receipt| &receipt.id))?;
    /// assert_eq!(inbox.prune(1)?[0].text, "old");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn prune(&self, keep: usize) -> Result<Vec<Message>> {
        let mut roomy = self.store.clone();
        roomy.options.limits.file_bytes = roomy.limits().file_bytes.max(LARGEST_PRUNABLE);
        let op = roomy.begin();
        let (messages, rows): (_, Vec<Vec<u8>>) = self.edit(op, |plan, _, loaded| {
            let mut removed = Vec::from_iter(loaded.rows().read_rows());
            removed.truncate(removed.len().saturating_sub(keep));
            if !removed.is_empty() {
                let positions = Vec::from_iter(removed.iter().map(|row| row.position));
                plan.put(&loaded.file, &loaded.rows().without(&positions))?;
            }
            Ok(removed.into_iter().map(|row| (row.message, row.bytes.to_vec())).unzip())
        })?;
        if !rows.is_empty() {
            op.if_abandoned(|| {
                let inbox = Self { store: roomy.detached(), ..self.clone() };
                move |store: &Store| inbox.put_first(store.begin(), &rows)
            });
        }
        Ok(messages)
    }

    /// Puts pruned rows back, before those that are there now.
    fn put_first(&self, op: Operation<'_>, rows: &[Vec<u8>]) -> Result<()> {
        self.edit(op, |plan, _, loaded| {
            let later = loaded.rows().all().map(|row| row.bytes());
            let all = Vec::from_iter(rows.iter().map(Vec::as_slice).chain(later));
            plan.put(&loaded.file, &Rows::new(b"", None).appended(&all))
        })
    }

    pub(crate) fn messages_in(&self, op: Operation<'_>) -> Result<Listing<Message>> {
        Ok(self.load(op)?.rows().list(&self.path, true))
    }

    pub(crate) fn unread_in(&self, op: Operation<'_>) -> Result<Listing<Message>> {
        Ok(self.load(op)?.rows().list(&self.path, false))
    }

    pub(crate) fn load(&self, op: Operation<'_>) -> Result<Arc<Loaded<InboxIndex>>> {
        op.check_inside_root(&self.team.inboxes)?;
        op.load(&self.path)
    }

    /// Creates the file, unless it exists.
    pub(crate) fn create(&self, op: Operation<'_>) -> Result<()> {
        if op.exists(&self.path)? {
            return Ok(());
        }
        self.edit(op, |plan, _, loaded| match loaded.file.exists() {
            true => Ok(()),
            false => plan.put(&loaded.file, &[b"[]"]),
        })
    }

    /// Readies it for a member who is about to join: creates it, or marks read the control messages
    /// that were meant for an earlier member of that name. Says whether there were any.
    pub(crate) fn prepare_for_new_member(
        &self,
        op: Operation<'_>,
        holds_task: impl Fn(Operation<'_>, &str) -> Result<bool>,
    ) -> Result<bool> {
        self.edit(op, |plan, config, loaded| {
            if !loaded.file.exists() {
                return plan.put(&loaded.file, &[b"[]"]).map(|()| false);
            }
            let mut inherited = Vec::new();
            for (row, message) in loaded.rows().unread_control() {
                // It is for the new member if an app lists that member already, or if it assigns a
                // task that the member holds: an earlier member gave up its tasks as it left.
                let is_for_new_member = self.team.is_app_member(plan.op(), &self.name)?
                    || match &message.payload {
                        Some(Payload::TaskAssignment(it)) => holds_task(plan.op(), &it.task_id)?,
                        _ => false,
                    };
                if !is_for_new_member {
                    inherited.push(row);
                }
            }
            let (pieces, count) = loaded.rows().marked_read(inherited);
            // Another process may have added the member, and written to it, meanwhile.
            if count == 0 || config.is_some_and(|config| config.member(&self.name).is_some()) {
                return Ok(false);
            }
            plan.put(&loaded.file, &pieces).map(|()| true)
        })
    }

    /// Removes the inbox of a former member if it never got mail.
    pub(crate) fn remove_if_unused(&self, op: Operation<'_>) -> Result<()> {
        let is_gone = self.edit(op, |plan, config, loaded| {
            let is_unused = loaded.file.bytes() == b"[]"
                && config.is_none_or(|it| it.member(&self.name).is_none());
            if is_unused {
                plan.remove(&self.path);
            }
            Ok(is_unused)
        })?;
        if is_gone { op.remove_writer_lock(&writer_lock_for(&self.path)) } else { Ok(()) }
    }

    /// Runs one write of this inbox, for as long as its team lasts.
    pub(crate) fn edit<T>(
        &self,
        op: Operation<'_>,
        mut stage: impl FnMut(&mut Plan<'_>, Option<&TeamConfig>, &Loaded<InboxIndex>) -> Result<T>,
    ) -> Result<T> {
        let written = self.team.write(op, Write::unsynced(&writer_lock_for(&self.path)), |plan| {
            self.team.need_inboxes(plan);
            plan.lock(&self.path);
            let config = self.team.assume_alive(plan)?;
            let loaded = plan.load(&self.path)?;
            stage(plan, config.config(), &loaded)
        });
        written.map_err(|error| error.at(&self.path))
    }
}
