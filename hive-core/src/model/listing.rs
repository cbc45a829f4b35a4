//! Results in which one bad entry does not hide the others.

use std::{collections::HashSet, fmt, ops::Deref, path::PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::reflect::*;
use crate::error::{Error, ErrorKind, Result};

/// The readable entries, usable as a slice, with the others as [`problems`](Self::problems).
///
/// With serde it is the array of its entries. If it has problems, it is an object with `entries` and
/// `problems`, so that they cannot be missed. `JSON.stringify` gives the same in Node.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Listing<T> {
    pub(crate) entries: Vec<T>,
    pub(crate) problems: Vec<Problem>,
}

impl<T> Listing<T> {
    /// What could not be read. After 100 for one file, a last one says how many more it has.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    pub(crate) fn without_repeated_problems(entries: Vec<T>, mut problems: Vec<Problem>) -> Self {
        let mut listed = HashSet::new();
        problems.retain(|problem| listed.insert(problem.clone()));
        Self { entries, problems }
    }

    /// The readable entries alone.
    pub fn into_vec(self) -> Vec<T> {
        self.entries
    }

    /// The readable entries, and the problems.
    pub fn into_parts(self) -> (Vec<T>, Vec<Problem>) {
        (self.entries, self.problems)
    }
}

impl<T: Reflect> Reflect for Listing<T> {
    const SHAPE: Shape = Shape::Listing(&T::SHAPE);

    fn view(&self) -> View<'_> {
        View::Listing { entries: View::each(&self.entries), problems: View::each(&self.problems) }
    }
}

/// A listing as serde has it.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum ListingForm<E, P> {
    Whole(E),
    WithProblems { entries: E, problems: P },
}

impl<T: Serialize> Serialize for Listing<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { entries, problems } = self;
        match problems.is_empty() {
            true => ListingForm::Whole(entries),
            false => ListingForm::WithProblems { entries, problems },
        }
        .serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Listing<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match ListingForm::deserialize(deserializer)? {
            ListingForm::Whole(entries) => Self { entries, problems: Vec::new() },
            ListingForm::WithProblems { entries, problems } => Self { entries, problems },
        })
    }
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), problems: Vec::new() }
    }
}

impl<T> Deref for Listing<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.entries
    }
}

impl<T> IntoIterator for Listing<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Listing<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.iter()
    }
}

record! {
    /// A file, or one row of a file, that could not be read.
    #[derive(Eq, Hash)]
    pub struct Problem {
        /// The kind of error that reading it gave.
        pub kind: ErrorKind as "code",
        /// The file.
        pub path: PathBuf,
        /// The row's position, counted from 0, if the rest of the file is fine.
        pub row: Option<usize>,
        /// The cause, in words.
        pub reason: String,
        /// What to do about it, in words.
        pub remedy: String,
    }
}

impl Problem {
    pub(crate) fn new(error: &Error, row: Option<usize>) -> Self {
        Self {
            kind: error.kind(),
            path: error.path().map(PathBuf::from).unwrap_or_default(),
            row,
            reason: error.reason().to_owned(),
            remedy: error.remedy().to_owned(),
        }
    }
}

impl Error {
    /// As an entry of a listing. A failure that is not about one file stays an error.
    pub(crate) fn into_problem(self) -> Result<Problem> {
        if self.is_about_one_file() { Ok(Problem::new(&self, None)) } else { Err(self) }
    }
}

/// The problems of one file. Past a limit they are only counted, since a row of two bytes would
/// otherwise cost hundreds.
#[derive(Clone, Default)]
pub(crate) struct FileProblems {
    listed: Vec<Problem>,
    unlisted: usize,
}

impl FileProblems {
    const MOST_LISTED: usize = 100;

    pub(crate) fn add(&mut self, row: Option<usize>, error: impl FnOnce() -> Error) {
        if self.listed.len() < Self::MOST_LISTED {
            self.listed.push(Problem::new(&error(), row));
        } else {
            self.unlisted += 1;
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.listed.extend(other.listed);
        self.unlisted += other.unlisted + self.listed.len().saturating_sub(Self::MOST_LISTED);
        self.listed.truncate(Self::MOST_LISTED);
    }

    pub(crate) fn has(&self, error: &Error) -> bool {
        self.listed.iter().any(|problem| problem.reason == error.reason())
    }

    pub(crate) fn to_vec(&self) -> Vec<Problem> {
        let rest = self.listed.last().filter(|_| self.unlisted > 0).map(|last| Problem {
            row: None,
            reason: format!("the file has {} more problems, which are not listed", self.unlisted),
            ..last.clone()
        });
        self.listed.iter().cloned().chain(rest).collect()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(row) = self.row {
            write!(f, ", row {row}")?;
        }
        write!(f, ": {}. {}.", self.reason, self.remedy)
    }
}
