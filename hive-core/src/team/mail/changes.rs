//! What has changed in an inbox between two reads. The ledger and the watcher both ask this.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
    sync::{Arc, Weak},
};

use crate::{
    format::inbox::InboxIndex,
    model::{Message, Problem},
    store::Loaded,
};

/// An inbox as it was last read.
#[derive(Default)]
pub(crate) struct InboxView {
    pub(crate) rows: Vec<Message>,
    pub(crate) problems: Vec<Problem>,
    /// The store gives the same read while the file is unchanged. Weak, so that it can reuse the buffer.
    source: Weak<Loaded<InboxIndex>>,
}

/// The places of one item in an old list and in a new one.
pub(crate) type Pairing = (Option<usize>, Option<usize>);

impl InboxView {
    pub(crate) fn is_from(&self, loaded: &Arc<Loaded<InboxIndex>>) -> bool {
        self.source.as_ptr() == Arc::as_ptr(loaded)
    }

    /// Takes that read, and gives the earlier rows and their [`pairs`] with the present ones.
    pub(crate) fn update(
        &mut self,
        loaded: &Arc<Loaded<InboxIndex>>,
    ) -> (Vec<Message>, Vec<Pairing>) {
        let (rows, problems) = loaded.rows().list(loaded.file.path(), true).into_parts();
        let before =
            std::mem::replace(self, Self { rows, problems, source: Arc::downgrade(loaded) }).rows;
        let pairs = pairs(&before, &self.rows, |row| (row.key(), row.timestamp));
        (before, pairs)
    }
}

/// Pairs each old item with the new one of the same key: first those that are gone, then the present
/// ones in order. Of items that share a key, the oldest count as gone, as a client takes those first.
pub(crate) fn pairs<'a, T, K: Eq + Hash>(
    old: &'a [T],
    new: &'a [T],
    key: fn(&'a T) -> K,
) -> Vec<Pairing> {
    if old.len() <= new.len() && old.iter().zip(new).all(|(a, b)| key(a) == key(b)) {
        return (0..new.len())
            .map(|at| (Some(at).filter(|at| *at < old.len()), Some(at)))
            .collect();
    }
    let mut alike: HashMap<K, (VecDeque<usize>, usize)> = HashMap::new();
    for (at, item) in old.iter().enumerate() {
        alike.entry(key(item)).or_default().0.push_back(at);
    }
    for item in new {
        alike.entry(key(item)).or_default().1 += 1;
    }
    let mut all = Vec::new();
    for (places, count) in alike.values_mut() {
        all.extend(places.drain(..places.len().saturating_sub(*count)).map(|at| (Some(at), None)));
    }
    all.sort_unstable();
    for (at, item) in new.iter().enumerate() {
        all.push((alike.get_mut(&key(item)).and_then(|(places, _)| places.pop_front()), Some(at)));
    }
    all
}
