//! Reading many files on all cores.

use std::{
    num::NonZero,
    panic,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use crate::error::Result;

/// Does the work for each item, starting them in order, and stops at the first failure.
pub(crate) fn try_each<T: Sync>(
    items: &[T],
    is_worth_threads: bool,
    work: impl Fn(&T) -> Result<()> + Sync,
) -> Result<()> {
    if !is_worth_threads {
        return items.iter().try_for_each(work);
    }
    let next = AtomicUsize::new(0);
    let run = || {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?;
        }
        Ok(())
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(items.len());
    thread::scope(|scope| {
        // If the system has no thread to give, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, run).ok();
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        helpers.into_iter().fold(run(), |outcome, helper| {
            outcome.and(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
        })
    })
}
