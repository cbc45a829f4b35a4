//! Getting files and names onto the disk, as far as the filesystem can.

use std::{
    fs::File,
    io,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use super::contention::retry_if_contended;
use crate::logging;

/// Syncs a file's content and metadata.
pub(super) fn file(file: &File, path: &Path) -> io::Result<()> {
    or_fall_back(file.sync_all(), file, path)
}

/// Syncs a file's content, and only the metadata that reading it needs.
pub(super) fn data(file: &File, path: &Path) -> io::Result<()> {
    or_fall_back(file.sync_data(), file, path)
}

/// Makes a folder's renames durable. Windows has no such call.
pub(super) fn folder(path: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    match retry_if_contended(|| File::open(path)).and_then(|folder| file(&folder, path)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Only a refusal is tried again. After a real failure, a second sync could succeed with the data lost.
fn or_fall_back(result: io::Result<()>, file: &File, path: &Path) -> io::Result<()> {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    match result.or_else(|error| if is_refusal(&error) { plain_sync(file) } else { Err(error) }) {
        Err(error) if is_refusal(&error) => {
            if !HAS_WARNED.swap(true, Ordering::Relaxed) {
                logging::sync_unsupported(path, error);
            }
            Ok(())
        }
        other => other,
    }
}

/// On macOS the standard library asks for `F_FULLFSYNC`, which many network and FUSE mounts lack.
#[cfg(unix)]
fn plain_sync(file: &File) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?)
}

#[cfg(not(unix))]
fn plain_sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Whether the filesystem lacks that kind of sync.
#[cfg(unix)]
fn is_refusal(error: &io::Error) -> bool {
    use rustix::io::Errno;
    // macOS has two numbers for "not supported", and Linux one.
    let refusals = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY];
    Errno::from_io_error(error).is_some_and(|errno| refusals.contains(&errno))
}

#[cfg(not(unix))]
fn is_refusal(error: &io::Error) -> bool {
    const INVALID_FUNCTION: i32 = 1;
    const NOT_SUPPORTED: i32 = 50;
    matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported)
        || matches!(error.raw_os_error(), Some(INVALID_FUNCTION | NOT_SUPPORTED))
}
