//! What one look of a watcher finds.

use std::{collections::HashSet, hash::Hash, mem};

use super::dirty::Dirty;
use crate::{
    error::{Error, ErrorKind, Result},
    model::{Event, Problem},
    store::{Operation, Store},
    team::mail::changes::pairs,
};

/// A look visits one place after another: a team, a task list, or the registry.
pub(super) struct Look<'a> {
    pub(super) op: Operation<'a>,
    pub(super) is_first: bool,
    pub(super) events: Vec<Event>,
    /// The places that need another look soon.
    pub(super) again: Dirty,
    /// The first failure of the machine, which is reported as a problem too.
    pub(super) failure: Option<Error>,
    /// What cannot be read in the present place.
    pub(super) problems: Vec<Problem>,
    /// Whether something in the present place is half-written.
    is_unsettled: bool,
}

impl<'a> Look<'a> {
    /// The first look waits for half-written files, and later ones do not.
    pub(super) fn new(store: &'a Store, is_first: bool) -> Self {
        let op = store.begin().read_only();
        Self {
            op: if is_first { op } else { op.without_waiting().polling() },
            is_first,
            events: Vec::new(),
            again: Dirty::default(),
            failure: None,
            problems: Vec::new(),
            is_unsettled: false,
        }
    }

    /// The value, or else it notes why there is none.
    pub(super) fn read<T>(&mut self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(error) if error.is_interruption() => self.is_unsettled = true,
            Err(error) => {
                self.problems.push(Problem::new(&error, None));
                if error.kind() != ErrorKind::NotFound && !error.is_about_one_file() {
                    self.failure.get_or_insert(error);
                }
            }
        }
        None
    }

    /// Reports the present place's problems that are not among the `known` ones, and updates those.
    /// True if the place needs another look soon.
    pub(super) fn finish_place(&mut self, known: &mut Vec<Problem>, team: Option<&str>) -> bool {
        let found = mem::take(&mut self.problems);
        let before: HashSet<&Problem> = known.iter().collect();
        let new = Vec::from_iter(found.iter().filter(|it| !before.contains(it)).cloned());
        if self.is_unsettled {
            // What could not be looked at may be as damaged as it was.
            known.extend_from_slice(&new);
        } else {
            *known = found;
        }
        for problem in new {
            self.events.push(Event::Problem { team: team.map(str::to_owned), problem });
        }
        mem::take(&mut self.is_unsettled)
    }
}

/// How one item differs between two looks.
pub(super) enum ItemChange<T> {
    Added(T),
    Removed(T),
    /// As it was, and as it is.
    Changed(T, T),
}

/// The items that differ, in the order of [`pairs`].
pub(super) fn diff<'a, T: Clone + PartialEq, K: Eq + Hash>(
    old: &'a [T],
    new: &'a [T],
    key: fn(&'a T) -> K,
) -> impl Iterator<Item = ItemChange<T>> {
    pairs(old, new, key).into_iter().filter_map(|places| match places {
        (None, Some(at)) => Some(ItemChange::Added(new[at].clone())),
        (Some(at), None) => Some(ItemChange::Removed(old[at].clone())),
        (Some(was), Some(at)) if old[was] != new[at] => {
            Some(ItemChange::Changed(old[was].clone(), new[at].clone()))
        }
        _ => None,
    })
}
