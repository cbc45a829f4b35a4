//! Settled reads of a whole folder.

use std::{
    fs::{self, DirEntry},
    path::Path,
    sync::Arc,
    time::Instant,
};

use super::{
    contention::may_sleep,
    load::{Attempt, Document, Loaded, Settling},
    operation::Operation,
    parallel,
};
use crate::{error::Result, logging};

/// A thread takes this many files at a time, and a folder needs more to be worth a second thread.
const FILES_PER_SHARE: usize = 128;

impl Operation<'_> {
    /// [`load`](Self::load) for each of a folder's files whose name is wanted, in no order.
    /// Those that look half-written are waited for together.
    pub(crate) fn load_each<T: Document>(
        &self,
        folder: &Path,
        wanted: impl Fn(&str) -> bool,
        mut take: impl FnMut(String, Result<Arc<Loaded<T>>>) -> Result<()>,
    ) -> Result<()> {
        let (mut wait, mut unsettled) = (Settling::new(*self), Vec::new());
        let mut sort = |name, attempt, unsettled: &mut Vec<_>| match attempt {
            Ok(Attempt::Done(loaded)) => take(name, Ok(loaded)),
            Err(error) => take(name, Err(error)),
            Ok(Attempt::Unsettled(seen_now)) => {
                unsettled.push((name, seen_now));
                Ok(())
            }
        };
        let (mut files, started) = (Vec::new(), Instant::now());
        self.for_each_entry(folder, |name, entry| {
            files.extend(wanted(&name).then_some((name, entry)));
            Ok(())
        })?;
        let attempts = self.attempt_each(folder, &files)?;
        logging::scan(folder, files.len(), started.elapsed());
        for ((name, _), attempt) in files.into_iter().zip(attempts) {
            sort(name, attempt, &mut unsettled)?;
        }
        while let Some((first, _)) = unsettled.first() {
            let nearly_settled = unsettled.iter().all(|(_, seen)| seen.is_nearly_settled);
            wait.pause(nearly_settled).map_err(|error| error.at(&folder.join(first)))?;
            for (name, seen) in std::mem::take(&mut unsettled) {
                let path = folder.join(&name);
                let attempt = self.attempt(&path, || fs::symlink_metadata(&path), Some(seen));
                sort(name, attempt, &mut unsettled)?;
            }
        }
        Ok(())
    }

    fn attempt_each<T: Document>(
        &self,
        folder: &Path,
        files: &[(String, DirEntry)],
    ) -> Result<impl Iterator<Item = Result<Attempt<T>>> + use<T>> {
        let shares: Vec<_> = files.chunks(FILES_PER_SHARE).collect();
        // A poll should cost little, and under the client's lock nothing may wait for a thread.
        let is_worth_threads = shares.len() > 1 && !self.is_poll && may_sleep();
        let attempts = parallel::try_map(&shares, is_worth_threads, |share| {
            self.check_cancelled()?;
            let mut path = folder.to_owned();
            let attempt = |(name, entry): &(String, DirEntry)| {
                folder.clone_into(&mut path);
                path.push(name);
                // Asking the open folder spares the system a walk down the whole path.
                self.attempt(&path, || entry.metadata(), None)
            };
            Ok(Vec::from_iter(share.iter().map(attempt)))
        })?;
        Ok(attempts.into_iter().flatten())
    }
}
