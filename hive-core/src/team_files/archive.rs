//! The read mail that Hive has moved out of an inbox.
//!
//! It is in numbered parts, each in the form of an inbox. A part never changes, so a reader needs
//! each only once. It is written before its rows leave the inbox, so read the inbox first.

use std::path::PathBuf;

use super::TeamFiles;
use crate::{error::Result, store::Operation};

impl TeamFiles {
    pub(crate) fn archive_part(&self, member: &str, number: u64) -> PathBuf {
        self.archive(member).join(format!("{number}.json"))
    }

    /// The numbers of the parts that follow `after`, oldest first. The first part is 1.
    pub(crate) fn archive_parts(
        &self,
        op: Operation<'_>,
        member: &str,
        after: u64,
    ) -> Result<Vec<u64>> {
        let names = op.names_in(&self.archive(member))?;
        let numbers = names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok());
        let mut numbers: Vec<u64> = numbers.filter(|number| *number > after).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }
}
