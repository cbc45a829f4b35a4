//! The last parse of each file, within a fixed budget. An entry is only ever a starting point:
//! `load` checks it against the file on every use.

use std::{
    any::Any,
    collections::HashMap,
    ffi::OsString,
    hint,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

const BUDGET_BYTES: usize = 32 << 20;
const BYTES_PER_ENTRY: usize = 1024;

/// Enough to outlast another thread's use of one entry.
const LOCK_TRIES: u32 = 2000;

/// A deleted file is never asked for again, so entries also leave by age.
const KEPT_UNUSED: Duration = Duration::from_secs(45);

#[derive(Default)]
pub(super) struct Cache(Mutex<CacheEntries>);

#[derive(Default)]
struct CacheEntries {
    by_path: HashMap<OsString, CacheEntry>,
    weight: usize,
    last_sweep: Option<Instant>,
}

struct CacheEntry {
    value: Arc<dyn Any + Send + Sync>,
    weight: usize,
    last_use: Instant,
}

impl Cache {
    pub(super) fn get<T: Any + Send + Sync>(&self, path: &Path) -> Option<Arc<T>> {
        self.get_any(path)?.downcast().ok()
    }

    pub(super) fn get_any(&self, path: &Path) -> Option<Arc<dyn Any + Send + Sync>> {
        let entries = &mut *self.entries()?;
        let entry = entries.by_path.get_mut(path.as_os_str())?;
        entry.last_use = Instant::now();
        Some(Arc::clone(&entry.value))
    }

    pub(super) fn forget(&self, path: &Path) {
        if let Some(mut entries) = self.entries() {
            entries.remove(path);
        }
    }

    pub(super) fn keep<T: Any + Send + Sync>(&self, path: &Path, value: Arc<T>, file_bytes: usize) {
        let weight = file_bytes + BYTES_PER_ENTRY;
        let Some(mut entries) = self.entries().filter(|_| weight <= BUDGET_BYTES) else { return };
        if entries.weight + weight > BUDGET_BYTES {
            entries.remove(path);
        }
        while entries.weight + weight > BUDGET_BYTES {
            entries.drop_older_half();
        }
        let now = Instant::now();
        entries.sweep(now);
        entries.weight += weight;
        let entry = CacheEntry { value, weight, last_use: now };
        entries.weight -= entries.by_path.insert(path.into(), entry).map_or(0, |old| old.weight);
    }

    /// Never blocks: a forked child can inherit the mutex locked, and a miss only costs time.
    fn entries(&self) -> Option<MutexGuard<'_, CacheEntries>> {
        (0..LOCK_TRIES).find_map(|_| self.0.try_lock().inspect_err(|_| hint::spin_loop()).ok())
    }
}

impl CacheEntries {
    fn remove(&mut self, path: &Path) {
        self.weight -= self.by_path.remove(path.as_os_str()).map_or(0, |entry| entry.weight);
    }

    fn sweep(&mut self, now: Instant) {
        if now.duration_since(*self.last_sweep.get_or_insert(now)) > KEPT_UNUSED / 4 {
            self.last_sweep = Some(now);
            self.retain(|last_use| now.duration_since(last_use) < KEPT_UNUSED);
        }
    }

    fn drop_older_half(&mut self) {
        let mut uses: Vec<Instant> = self.by_path.values().map(|entry| entry.last_use).collect();
        uses.sort_unstable();
        let median = uses.get(uses.len() / 2).copied();
        self.retain(|last_use| Some(last_use) > median);
    }

    fn retain(&mut self, keep: impl Fn(Instant) -> bool) {
        self.by_path.retain(|_, entry| keep(entry.last_use));
        self.weight = self.by_path.values().map(|entry| entry.weight).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_stays_in_its_budget_and_keeps_what_is_used() {
        let cache = Cache::default();
        cache.keep(Path::new("hot"), Arc::new(0), 1 << 20);
        for number in 0..200 {
            cache.keep(Path::new(&number.to_string()), Arc::new(number), 1 << 20);
            assert!(cache.get::<i32>(Path::new("hot")).is_some());
            assert!(cache.entries().unwrap().weight <= BUDGET_BYTES);
        }
        assert!(cache.get::<i32>(Path::new("0")).is_none());
    }

    #[test]
    fn what_is_no_longer_asked_for_leaves() {
        let cache = Cache::default();
        cache.keep(Path::new("deleted"), Arc::new(0), 1);
        let mut entries = cache.entries().unwrap();
        entries.sweep(Instant::now() + KEPT_UNUSED);
        assert_eq!((entries.by_path.len(), entries.weight), (0, 0));
    }
}
