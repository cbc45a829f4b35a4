//! A temporary root with one session.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    time::{Duration, UNIX_EPOCH},
};

use hive_core::{Hive, Session};
use tempfile::TempDir;

use super::rows::{SESSION, START};

pub(crate) struct Root(TempDir);

impl Root {
    pub(crate) fn with_transcript(bytes: &[u8]) -> Self {
        let root = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(root.transcript().parent().unwrap()).unwrap();
        root.append(bytes);
        root
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The file is dated long ago, so that no result depends on how fast a check runs.
    pub(crate) fn append(&self, bytes: &[u8]) {
        let mut file = File::options().create(true).append(true).open(self.transcript()).unwrap();
        file.write_all(bytes).unwrap();
        let year_later = Duration::from_millis(START as u64) + Duration::from_secs(365 * 24 * 3600);
        file.set_modified(UNIX_EPOCH + year_later).unwrap();
    }

    pub(crate) fn rewrite(&self, bytes: &[u8]) {
        fs::write(self.transcript(), "").unwrap();
        self.append(bytes);
    }

    /// A handle that has read nothing.
    pub(crate) fn hive(&self) -> Hive {
        Hive::open(self.0.path()).unwrap()
    }

    pub(crate) fn session(&self) -> Session {
        self.hive().session(SESSION).unwrap()
    }

    fn transcript(&self) -> PathBuf {
        self.path(&format!("projects/p/{SESSION}.jsonl"))
    }
}
