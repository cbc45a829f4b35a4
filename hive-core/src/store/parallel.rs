//! Reading many files, or decoding many lines, on all cores.

use std::{
    iter::{self, Flatten},
    num::NonZero,
    panic,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    vec::IntoIter,
};

use crate::error::Result;

/// One thread opens this many files or folders in less time than it takes to start others.
pub(crate) const FILES_WORTH_THREADS: usize = 64;

/// The same for decoding, of which a thread takes that many lines at a time.
const BYTES_WORTH_THREADS: usize = 256 << 10;
const LINES_PER_SHARE: usize = 32;

/// The result of the work for each item, in order. It stops at the first failure.
pub(crate) fn try_map<T: Sync, R: Send>(
    items: &[T],
    is_worth_threads: bool,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if !is_worth_threads {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let run = || -> Result<Vec<(usize, R)>> {
        let places = iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let results = places.map_while(|at| Some(work(items.get(at)?).map(|result| (at, result))));
        results.collect::<Result<_>>().inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let threads = cores().min(items.len());
    let shares: Vec<_> = thread::scope(|scope| {
        // If the system has no thread to give, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, run).ok();
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        let joined = helpers
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        iter::once(run()).chain(joined).collect()
    });
    let mut results: Vec<_> =
        shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    results.sort_by_key(|(at, _)| *at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// What each line decodes to, in order. `bytes` is their total length.
pub(crate) fn map_lines<T: Sync, R: Send>(
    lines: &[T],
    bytes: usize,
    decode: impl Fn(&T) -> R + Sync,
) -> Result<Flatten<IntoIter<Vec<R>>>> {
    let shares = Vec::from_iter(lines.chunks(LINES_PER_SHARE));
    let decode_all = |share: &&[T]| Ok(Vec::from_iter(share.iter().map(&decode)));
    Ok(try_map(&shares, bytes > BYTES_WORTH_THREADS, decode_all)?.into_iter().flatten())
}

/// Asking the system reads several files. It is no `OnceLock`, which a fork could leave locked.
fn cores() -> usize {
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Ordering::Relaxed) == 0 {
        CORES.store(thread::available_parallelism().map_or(1, NonZero::get), Ordering::Relaxed);
    }
    CORES.load(Ordering::Relaxed)
}
