//! What differs between operating systems.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io,
    path::Path,
    time::{Duration, SystemTime},
};

use super::contention::{SHARING_VIOLATION, retry_if_contended};
use crate::error::{Error, Result};

/// The metadata that changes when a file is written or replaced.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) struct Stamp {
    pub(super) identity: (u64, u64),
    pub(super) len: u64,
    pub(super) modified: SystemTime,
    /// The inode's change time, which no program can set. Windows offers none.
    pub(super) changed: Option<SystemTime>,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (identity, changed) = {
            use std::os::unix::fs::MetadataExt;
            let changed = u64::try_from(metadata.ctime()).ok().and_then(|seconds| {
                let nanos = u32::try_from(metadata.ctime_nsec()).ok()?;
                SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds, nanos))
            });
            ((metadata.dev(), metadata.ino()), changed)
        };
        #[cfg(not(unix))]
        let (identity, changed) = ((0, 0), None);
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { identity, len: metadata.len(), modified, changed }
    }
}

/// How long ago that was. A time in the future counts as now.
pub(super) fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

/// Whether the error says that nothing is at the path.
pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The metadata of the path itself, or `None` if nothing is there.
pub(super) fn inspect(path: &Path) -> io::Result<Option<Metadata>> {
    match retry_if_contended(|| fs::symlink_metadata(path)) {
        Err(error) if is_absent(&error) => Ok(None),
        other => other.map(Some),
    }
}

/// [`inspect`], with an error that names the path.
pub(super) fn found_at(path: &Path) -> Result<Option<Metadata>> {
    inspect(path).map_err(|error| Error::io("inspect it", path, error))
}

/// The metadata of the folder at the path, which a symlink may lead to. `None` if none is there.
pub(super) fn folder_at(path: &Path) -> Result<Option<Metadata>> {
    match retry_if_contended(|| fs::metadata(path)) {
        Err(error) if is_absent(&error) || is_symlink_loop(&error) => Ok(None),
        Err(error) => Err(Error::io("inspect it", path, error)),
        Ok(found) => Ok(found.is_dir().then_some(found)),
    }
}

pub(super) fn is_symlink_loop(error: &io::Error) -> bool {
    #[cfg(unix)]
    return rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::LOOP);
    #[cfg(not(unix))]
    return error.raw_os_error() == Some(1921); // ERROR_CANT_RESOLVE_FILENAME
}

/// For where one passing error would cost much, such as a client locked out for ten seconds.
pub(super) fn retry_once<T>(action: impl Fn() -> io::Result<T>) -> io::Result<T> {
    action().or_else(|_| action())
}

/// Opens without following a final symlink and without blocking on a FIFO.
pub(super) fn open_plainly(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;

        use rustix::fs::OFlags;
        options.custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
    }
    #[cfg(windows)]
    {
        use std::os::windows::fs::OpenOptionsExt;
        const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
        options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT);
    }
    retry_if_contended(|| options.open(path))
}

/// Has a new file made for its owner alone. On Windows, where a file takes its folder's access
/// rules, it has other writers kept out instead.
pub(super) fn for_sole_writer(options: &mut OpenOptions) {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    #[cfg(windows)]
    {
        const FILE_SHARE_READ_AND_DELETE: u32 = 0x1 | 0x4;
        std::os::windows::fs::OpenOptionsExt::share_mode(options, FILE_SHARE_READ_AND_DELETE);
    }
}

pub(super) fn is_shared_with_writer(error: &io::Error) -> bool {
    cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION)
}

/// Takes away what anyone but its owner may do with the file.
#[cfg(unix)]
pub(super) fn make_private(file: &File) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    match file.metadata()?.permissions().mode() {
        mode if mode & 0o077 == 0 => Ok(()),
        mode => file.set_permissions(fs::Permissions::from_mode(mode & 0o700)),
    }
}

#[cfg(not(unix))]
pub(super) fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}

/// Puts `staged` in the place of `target`, and fails as `NotFound` if `target` is gone.
///
/// The old file may be left at `staged`, to be freed once the lock is released.
pub(super) fn replace_existing(staged: &Path, target: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    if let Some(result) = rename_with(staged, target, rustix::fs::RenameFlags::EXCHANGE) {
        return result;
    }
    retry_if_contended(|| fs::symlink_metadata(target).and_then(|_| fs::rename(staged, target)))
}

/// Moves `staged` to `target`, and fails as `AlreadyExists` rather than replace anything.
pub(super) fn publish_new(staged: &Path, target: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    if let Some(result) = rename_with(staged, target, rustix::fs::RenameFlags::NOREPLACE) {
        return result;
    }
    match fs::hard_link(staged, target) {
        // Folders, and some filesystems, have no hard links.
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {}
        linked => return linked,
    }
    retry_if_contended(|| match inspect(target)? {
        Some(_) => Err(io::ErrorKind::AlreadyExists.into()),
        None => fs::rename(staged, target).map_err(|error| match error.kind() {
            io::ErrorKind::DirectoryNotEmpty => io::ErrorKind::AlreadyExists.into(),
            _ => error,
        }),
    })
}

/// `None` if the kernel or the filesystem lacks that kind of rename.
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn rename_with(from: &Path, to: &Path, flags: rustix::fs::RenameFlags) -> Option<io::Result<()>> {
    use rustix::{fs::CWD, io::Errno};
    match rustix::fs::renameat_with(CWD, from, CWD, to, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => None,
        result => Some(result.map_err(io::Error::from)),
    }
}
