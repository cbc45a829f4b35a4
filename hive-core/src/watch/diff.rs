//! The differences between two looks.

use std::hash::Hash;

use crate::{
    error::{Error, ErrorKind, Result},
    model::{Event, Problem},
    team::mail::changes::pairs,
};

/// [`pairs`], with the items in place of their places.
pub(super) fn pair<'a, T, K: Eq + Hash>(
    old: &'a [T],
    new: &'a [T],
    key: fn(&'a T) -> K,
) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)> {
    pairs(old, new, key).into_iter().map(|(a, b)| (a.map(|at| &old[at]), b.map(|at| &new[at])))
}

/// What one look at a team or a list has found.
#[derive(Default)]
pub(super) struct Observed {
    pub(super) events: Vec<Event>,
    pub(super) problems: Vec<Problem>,
    /// Something was half-written, and needs another look soon.
    pub(super) unsettled: bool,
    /// A failure of the machine, which is among the problems too.
    pub(super) failure: Option<Error>,
}

impl Observed {
    /// The value, or a note of why there is none.
    pub(super) fn read<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.note(&error)).ok()
    }

    pub(super) fn note(&mut self, error: &Error) {
        if error.is_interruption() {
            self.unsettled = true;
        } else {
            self.problems.push(Problem::new(error, None));
            if error.kind() != ErrorKind::NotFound && !error.is_about_one_file() {
                self.failure = Some(error.clone());
            }
        }
    }

    /// Reports the problems that are not among the `known` ones, which it then replaces.
    pub(super) fn report_problems(&mut self, known: &mut Vec<Problem>, team: Option<&str>) {
        let before: std::collections::HashSet<&Problem> = known.iter().collect();
        let mut found = std::mem::take(&mut self.problems);
        let new: Vec<Problem> =
            found.iter().filter(|problem| !before.contains(problem)).cloned().collect();
        if self.unsettled {
            // What was not looked at may be as damaged as it was.
            found = known.iter().chain(&new).cloned().collect();
        }
        *known = found;
        self.events.extend(
            new.into_iter()
                .map(|problem| Event::Problem { team: team.map(str::to_owned), problem }),
        );
    }
}
