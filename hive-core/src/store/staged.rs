//! Temporary files and folders, beside their targets and removed on drop.

use std::{
    fs::{self, Metadata},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use super::{contention::retry_if_contended, owner, sync, sys};

/// A path that the client never reads, since it does not end in `.json`.
#[must_use]
pub(super) struct Staged(PathBuf);

impl Staged {
    /// A free name beside `target`.
    pub(super) fn beside(target: &Path) -> Self {
        Self(target.with_file_name(format!(".hive-{}.tmp", uuid::Uuid::new_v4().simple())))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// Removes it now, and says if that failed.
    pub(super) fn discard(&self) -> io::Result<()> {
        let removed = fs::remove_file(&self.0).or_else(|error| match error {
            error if sys::is_absent(&error) => Ok(()),
            _ if retry_if_contended(|| fs::symlink_metadata(&self.0))?.is_dir() => {
                remove_folder(&self.0)
            }
            _ => retry_if_contended(|| fs::remove_file(&self.0)),
        });
        removed.or_else(|error| if sys::is_absent(&error) { Ok(()) } else { Err(error) })
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = self.discard();
    }
}

/// A writer that was already inside the folder when it was renamed can still add one entry.
pub(super) fn remove_folder(folder: &Path) -> io::Result<()> {
    sys::retry_once(|| retry_if_contended(|| fs::remove_dir_all(folder)))
}

/// Writes a new file that will take the place of `model`.
pub(super) fn write_file(
    path: &Path,
    pieces: &[impl AsRef<[u8]>],
    model: Option<&Metadata>,
    sync: bool,
) -> io::Result<()> {
    let file = owner::create_file(path, model)?;
    if !sync && model.is_some() && cfg!(target_os = "linux") {
        // ext4 protects an unsynced replacement from power loss by writing it out at a rename,
        // but not at an exchange. Truncating has it do so at close, which is outside the lock.
        file.set_len(0)?;
    }
    let mut writer = BufWriter::new(&file);
    pieces.iter().try_for_each(|piece| writer.write_all(piece.as_ref()))?;
    writer.flush()?;
    if sync { sync::file(&file, path) } else { Ok(()) }
}
