//! The read mail that Hive has moved out of an inbox.
//!
//! It is in numbered parts, each in the form of an inbox. A part never changes, so a reader needs
//! each only once. It is written before its rows leave the inbox, so read the inbox first.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::Arc,
};

use super::{TeamFiles, with_remedy_if_corrupt};
use crate::{
    error::{Error, Result},
    format::inbox::InboxIndex,
    model::Message,
    store::{Loaded, Operation, fork::ForkSafeMutex},
};

/// How many of the newest parts are searched for a used id. They hold about as much as a full inbox.
const SEARCHED_PARTS: usize = 64;

/// The hashes of the ids in each part, so that a send with an id need not read the parts again.
#[derive(Default)]
pub(super) struct ArchivedIds {
    hasher: RandomState,
    by_member: ForkSafeMutex<HashMap<String, PartIds>>,
}

type PartIds = HashMap<u64, HashSet<u64>>;

impl TeamFiles {
    pub(crate) fn archive_part(&self, member: &str, number: u64) -> PathBuf {
        self.archive(member).join(format!("{number}.json"))
    }

    pub(crate) fn load_archive_part(
        &self,
        op: Operation<'_>,
        member: &str,
        number: u64,
    ) -> Result<Arc<Loaded<InboxIndex>>> {
        let path = self.archive_part(member, number);
        let part = op.load::<InboxIndex>(&path).and_then(|part| {
            // An empty inbox has no mail, but a part is never written without any.
            let is_emptied = part.file.exists() && part.file.bytes().is_empty();
            if is_emptied { Err(Error::corrupt("the file is empty").at(&path)) } else { Ok(part) }
        });
        part.map_err(|error| with_remedy_if_corrupt(error, "Mend it by hand, or remove it"))
    }

    /// The archived messages that have one of those ids.
    pub(crate) fn archived_with_ids(
        &self,
        op: Operation<'_>,
        member: &str,
        ids: &HashSet<&str>,
    ) -> Result<HashMap<String, Message>> {
        let ArchivedIds { hasher, by_member } = &self.archived_ids;
        let mut known = by_member.lock()?.remove(member).unwrap_or_default();
        let (mut searched, mut found) = (PartIds::new(), HashMap::new());
        let wanted = Vec::from_iter(ids.iter().map(|id| hasher.hash_one(id)));
        for number in self.archive_parts(op, member, 0)?.into_iter().rev().take(SEARCHED_PARTS) {
            // A damaged part must not stop the mail. The history lists it.
            let load = || Error::unless_damaged(self.load_archive_part(op, member, number));
            let hashes = match known.remove(&number) {
                Some(hashes) => hashes,
                None => {
                    let Some(part) = load()? else { continue };
                    part.rows().stored_ids().map(|id| hasher.hash_one(&*id)).collect()
                }
            };
            if wanted.iter().any(|hash| hashes.contains(hash))
                && let Some(part) = load()?
            {
                found.extend(part.rows().with_stored_ids(|id| ids.contains(id)));
            }
            searched.insert(number, hashes);
        }
        by_member.lock()?.insert(member.to_owned(), searched);
        Ok(found)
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
