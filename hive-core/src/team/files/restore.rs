//! Restoring a config that the client has left empty or torn (see "emptied config" in `releases`).
//!
//! Stray bytes at the end are cut off. An empty config is restored from what the handle last read
//! or from Hive's copy, with anyone who has acted as a member since. With nothing to restore, or
//! after other damage, the call is `corrupt`. The doctor, the watcher and a search for a team never
//! write, and so never restore.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{LoadedConfig, TeamFiles};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        config::ConfigFile,
        last_config::{LastConfig, whole_part},
    },
    layout::{CONFIG_COPY, documents::Unparsed},
    logging,
    model::TeamConfig,
    store::{FileSnapshot, Operation, Plan, Version, Write},
};

/// A teammate can damage the config again just after it is restored.
const MOST_RESTORES: usize = 3;

/// The last config that a handle and its clones have read. Unlike the copy on the disk, it has
/// what the client wrote.
pub(super) struct Reading {
    file: Arc<FileSnapshot>,
    last: LastConfig,
    time: Timestamp,
    /// The version of Hive's copy of the config at that time. If the copy has changed since, it is
    /// newer than this reading.
    copy: Option<Version>,
}

#[derive(PartialEq)]
enum Restore {
    Done,
    /// Another writer has restored or removed the config meanwhile.
    NotNeeded,
    Impossible,
}

impl TeamFiles {
    /// Runs `call`, and if it stops at a damaged config, restores that and runs it again.
    pub(super) fn with_restore<T>(
        &self,
        op: Operation<'_>,
        mut call: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let restores = if op.is_read_only() { 0 } else { MOST_RESTORES };
        for _ in 0..restores {
            match call() {
                Err(error)
                    if error.kind() == ErrorKind::Corrupt
                        && error.path() == Some(&self.config)
                        && !error.written() =>
                {
                    if !self.restore(op).map_err(Error::before_write)? {
                        return Err(self.with_fault_of_copy(op, error)?);
                    }
                }
                result => return result,
            }
        }
        call()
    }

    /// An empty config's error, which also says why its copy was of no use.
    fn with_fault_of_copy(&self, op: Operation<'_>, error: Error) -> Result<Error> {
        if op.file_size(&self.config)? != Some(0) {
            return Ok(error);
        }
        Ok(match op.load::<LastConfig>(&self.config_copy()) {
            Err(fault) if fault.is_damage() => {
                error.and(&format!("its copy {CONFIG_COPY} is damaged too: {}", fault.reason()))
            }
            _ => error,
        })
    }

    /// Whether the damage is gone.
    fn restore(&self, op: Operation<'_>) -> Result<bool> {
        let outcome = op.write(Write::synced(&self.config_writer_lock()), |plan| {
            plan.lock(&self.config);
            // It reads the whole task list.
            plan.mark_slow();
            if Error::unless_damaged(self.load(plan.op()))?.is_some() {
                return Ok(Restore::NotNeeded);
            }
            let damaged = plan.load::<Unparsed>(&self.config)?;
            if !damaged.file.exists() {
                return Ok(Restore::NotNeeded);
            }
            match self.restored_text(plan.op(), damaged.file.bytes())? {
                Some(text) => plan.put(&damaged.file, &[text]).map(|()| Restore::Done),
                None => Ok(Restore::Impossible),
            }
        })?;
        if outcome == Restore::Done {
            logging::config_restored(&self.config);
        }
        Ok(outcome != Restore::Impossible)
    }

    /// What the damaged config held, if that can be told. `not_found` if it is another team's.
    pub(crate) fn restored_text(
        &self,
        op: Operation<'_>,
        damaged: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let text = if damaged.is_empty() {
            let Some((last, time)) = self.last_config(op)? else { return Ok(None) };
            last.restored(&self.name, &self.present_since(op, &last, time)?, clock::now())
        } else {
            let Some(whole) = whole_part(damaged) else { return Ok(None) };
            whole.to_vec()
        };
        let parsed = Error::unless_damaged(ConfigFile::parse(&text, op.limits()))?;
        let Some(file) = parsed else { return Ok(None) };
        self.check_same_team(op, Some(&file.config)).map(|()| Some(text))
    }

    /// A damaged config as restoring would leave it, for a caller that must not write.
    pub(crate) fn as_if_restored(&self, op: Operation<'_>) -> Result<Option<ConfigFile>> {
        let damaged = Error::unless_damaged(op.load::<Unparsed>(&self.config))?;
        let Some(damaged) = damaged.filter(|it| it.file.exists()) else { return Ok(None) };
        let text = self.restored_text(op, damaged.file.bytes())?;
        text.map(|text| ConfigFile::parse(&text, op.limits())).transpose()
    }

    /// Stages the copy of a config's new text.
    pub(super) fn put_copy(
        &self,
        plan: &mut Plan<'_>,
        config: &FileSnapshot,
        text: &[u8],
    ) -> Result<()> {
        let inboxes = self.inbox_names(plan.op())?;
        plan.put_copy(&self.config_copy(), &LastConfig::text(text, &inboxes), config)
    }

    pub(crate) fn has_copy_other_than(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
    ) -> Result<bool> {
        match op.load::<LastConfig>(&self.config_copy()) {
            Err(error) if error.is_about_one_file() => Ok(false),
            loaded => Ok(loaded?.content.as_ref().is_some_and(|last| *last.file.config != *config)),
        }
    }

    /// Brings the copy up to date, so that another process can restore what this one has read.
    /// It gives way to another writer, who writes the copy too, and to a file that it cannot use.
    pub(crate) fn refresh_copy(&self, op: Operation<'_>) -> Result<()> {
        let op = op.restarted(Duration::ZERO);
        let refreshed = op.write(Write::unsynced(&self.config_writer_lock()), |plan| {
            let config = self.assume_alive(plan)?;
            let Some(file) = &config.content else { return Ok(()) };
            self.put_copy(plan, &config.file, &file.with_members([]))
        });
        match Error::unless_not_found(refreshed) {
            Err(error) if error.is_busy() || error.is_about_one_file() => Ok(()),
            other => other.map(drop).map_err(Error::before_write),
        }
    }

    /// Notes a config that has just been read.
    pub(super) fn remember(&self, op: Operation<'_>, loaded: &LoadedConfig) -> Result<()> {
        let Some(file) = &loaded.content else { return Ok(()) };
        // Whoever holds the mutex is doing the same.
        let Some(mut known) = self.last_read.try_lock() else { return Ok(()) };
        if known.as_ref().is_some_and(|known| known.file.bytes() == loaded.file.bytes()) {
            return Ok(());
        }
        let inboxes = match self.inbox_names(op) {
            // The calls that need the inboxes say so.
            Err(error) if error.is_about_one_file() => return Ok(()),
            inboxes => inboxes?,
        };
        let copy = op.version(&self.config_copy())?;
        // The config, the inbox names and the copy's version describe one moment only if the config
        // has not changed meanwhile.
        if loaded.file.is_current()? {
            let last = LastConfig { file: file.clone(), inboxes };
            *known =
                Some(Reading { file: Arc::clone(&loaded.file), last, time: clock::now(), copy });
        }
        Ok(())
    }

    /// The later of what this handle last read and what any Hive last wrote, and when that was.
    fn last_config(&self, op: Operation<'_>) -> Result<Option<(LastConfig, Timestamp)>> {
        let copy = op.version(&self.config_copy())?;
        if let Some(read) = &*self.last_read.lock()?
            && (read.copy == copy || copy.is_none())
        {
            return Ok(Some((read.last.clone(), read.time)));
        }
        let loaded = Error::unless_damaged(op.load::<LastConfig>(&self.config_copy()))?;
        Ok(loaded.and_then(|loaded| loaded.content.clone().zip(loaded.file.modified())))
    }
}
