//! Bytes to typed values and back. Nothing here touches a file or reads a clock.

pub(crate) mod agents;
pub(crate) mod app_roster;
pub(crate) mod config;
pub(crate) mod cursor;
pub(crate) mod draft;
pub(crate) mod encoding;
pub(crate) mod high_water_mark;
pub(crate) mod hook;
pub(crate) mod inbox;
pub(crate) mod journal;
pub(crate) mod last_config;
pub(crate) mod launch;
mod litellm;
mod lookup;
mod markdown;
pub(crate) mod member;
pub(crate) mod mermaid;
pub(crate) mod message;
pub(crate) mod names;
pub(crate) mod payload;
pub(crate) mod registry;
pub(crate) mod releases;
pub(crate) mod salvage;
pub(crate) mod sent;
pub(crate) mod socket;
pub(crate) mod stream;
pub(crate) mod task;
pub(crate) mod task_edit;
pub(crate) mod task_run;
pub(crate) mod transcript;
pub(crate) mod trust;

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasherDefault, DefaultHasher, Hash, Hasher},
};

use sha2::{Digest, Sha256};

/// Stands for an id or a text in a table, which then need not hold it. It is never stored.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// For keys that are fingerprints or digests. Hashing those again would take a tenth of a scan.
pub(crate) type KeyMap<K, V> = HashMap<K, V, BuildHasherDefault<KeyHasher>>;
pub(crate) type KeySet<K> = HashSet<K, BuildHasherDefault<KeyHasher>>;

#[derive(Default)]
pub(crate) struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |sum, byte| sum.rotate_left(8) ^ u64::from(*byte));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// The first 128 bits of the SHA-256 of the parts, joined by newlines.
pub(crate) fn digest(parts: &[&[u8]]) -> u128 {
    let mut hasher = Sha256::new();
    for (index, part) in parts.iter().enumerate() {
        hasher.update(if index == 0 { "" } else { "\n" });
        hasher.update(part);
    }
    hasher.finalize().iter().take(16).fold(0, |bits, byte| bits << 8 | u128::from(*byte))
}

/// [`digest`], spelled as a random UUID.
pub(crate) fn derived_uuid(parts: &[&[u8]]) -> String {
    uuid::Builder::from_random_bytes(digest(parts).to_be_bytes()).into_uuid().to_string()
}

/// The first 16 hex digits of [`digest`].
pub(crate) fn short_digest(parts: &[&[u8]]) -> String {
    format!("{:016x}", digest(parts) >> 64)
}
