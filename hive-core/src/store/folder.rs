//! Listing, checking and creating folders.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    contention::retry_if_contended, operation::Operation, owner, owner::Access, staged,
    staged::Staged, sync, sys, sys::Stamp,
};
use crate::{
    error::{Error, Result},
    model::Durability,
};

/// Tells a folder from a later one at the same path, as far as the filesystem allows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FolderIdentity {
    inode: (u64, u64),
    created: Option<SystemTime>,
    /// Where no creation time is kept, as under Wine, Windows gives the modification time.
    created_is_doubtful: bool,
}

impl FolderIdentity {
    fn of(folder: &fs::Metadata) -> Self {
        let (stamp, created) = (Stamp::of(folder), folder.created().ok());
        let created_is_doubtful = cfg!(windows) && created == Some(stamp.modified);
        Self { inode: stamp.identity, created, created_is_doubtful }
    }
}

impl PartialEq for FolderIdentity {
    fn eq(&self, other: &Self) -> bool {
        let both_doubtful = self.created_is_doubtful && other.created_is_doubtful;
        self.inode == other.inode && (self.created == other.created || both_doubtful)
    }
}

/// Tells a file from the one that replaces it, without reading either.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(crate) struct Version(pub(super) Stamp);

impl Version {
    pub(crate) fn modified(self) -> SystemTime {
        self.0.modified
    }

    pub(crate) fn len(self) -> u64 {
        self.0.len
    }
}

impl Operation<'_> {
    /// The names in a folder, in no order. A missing folder has none.
    pub(crate) fn names_in(&self, folder: &Path) -> Result<Vec<String>> {
        let mut names = Vec::new();
        self.for_each_name(folder, |name| names.push(name))?;
        Ok(names)
    }

    /// [`names_in`](Self::names_in), for a caller that keeps few of them.
    pub(crate) fn for_each_name(&self, folder: &Path, mut visit: impl FnMut(String)) -> Result<()> {
        self.for_each_entry(folder, |name, _| {
            visit(name);
            Ok(())
        })
    }

    pub(super) fn for_each_entry(
        &self,
        folder: &Path,
        mut visit: impl FnMut(String, fs::DirEntry) -> Result<()>,
    ) -> Result<()> {
        self.check_cancelled()?;
        self.check_inside_root(folder)?;
        let failed = |error| Error::io("list the folder", folder, error);
        let entries = match retry_if_contended(|| fs::read_dir(folder)) {
            Err(error) if sys::is_absent(&error) => return Ok(()),
            entries => entries.map_err(failed)?,
        };
        for entry in entries {
            match entry {
                Ok(entry) => {
                    entry.file_name().into_string().map_or(Ok(()), |name| visit(name, entry))?
                }
                Err(error) if sys::is_absent(&error) => break,
                Err(error) => return Err(failed(error)),
            }
        }
        Ok(())
    }

    /// The names of a folder's subfolders and of its other entries, in no order. A symlink counts
    /// among the others, so that a walk cannot loop.
    pub(crate) fn folders_and_files_in(&self, folder: &Path) -> Result<(Vec<String>, Vec<String>)> {
        let (mut folders, mut files) = (Vec::new(), Vec::new());
        self.for_each_entry(folder, |name, entry| {
            let is_folder = match entry.file_type() {
                Err(error) if sys::is_absent(&error) => return Ok(()),
                kind => {
                    kind.map_err(|error| Error::io("inspect it", &entry.path(), error))?.is_dir()
                }
            };
            if is_folder { &mut folders } else { &mut files }.push(name);
            Ok(())
        })?;
        Ok((folders, files))
    }

    /// The visible folders in a folder, sorted.
    pub(crate) fn folders_in(&self, folder: &Path) -> Result<Vec<String>> {
        let mut names = Vec::new();
        self.for_each_entry(folder, |name, entry| {
            if name.starts_with('.') {
                return Ok(());
            }
            // The listing tells a plain folder, so only a symlink costs a call of its own.
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir())
                || match sys::folder_at(&entry.path()) {
                    // Whoever opens a folder that cannot be inspected is told why.
                    Err(error) if error.is_about_one_file() => true,
                    found => found?.is_some(),
                };
            if is_folder {
                names.push(name);
            }
            Ok(())
        })?;
        names.sort_unstable();
        Ok(names)
    }

    pub(crate) fn exists(&self, path: &Path) -> Result<bool> {
        Ok(sys::found_at(path)?.is_some())
    }

    /// `None` if nothing is there.
    pub(crate) fn version(&self, path: &Path) -> Result<Option<Version>> {
        Ok(sys::found_at(path)?.map(|found| Version(Stamp::of(&found))))
    }

    /// `None` unless a regular file is there.
    pub(crate) fn file_size(&self, path: &Path) -> Result<Option<u64>> {
        Ok(sys::found_at(path)?.filter(fs::Metadata::is_file).map(|found| found.len()))
    }

    /// `None` if no folder is there.
    pub(crate) fn folder_identity(&self, folder: &Path) -> Result<Option<FolderIdentity>> {
        Ok(sys::folder_at(folder)?.as_ref().map(FolderIdentity::of))
    }

    /// Whether two paths lead to one folder, as through a link or on a disk that ignores case.
    pub(crate) fn is_same_folder(&self, one: &Path, other: &Path) -> Result<bool> {
        let identity = self.folder_identity(one)?;
        if identity.is_none() || identity != self.folder_identity(other)? {
            return Ok(false);
        }
        // On Windows an identity has no inode, and two folders can be made at the same time.
        Ok(cfg!(unix) || resolve(one)? == resolve(other)?)
    }

    /// Refuses a folder that a symlink leads out of the root. The root, and the folders right
    /// under it, are the user's own choice of place.
    pub(crate) fn check_inside_root(&self, folder: &Path) -> Result<()> {
        let root = self.store.root();
        let Ok(relative) = folder.strip_prefix(root) else { return Ok(()) };
        let depth = relative.components().count();
        for path in folder.ancestors().take(depth.saturating_sub(1)) {
            if sys::found_at(path)?.is_some_and(|found| found.is_symlink())
                && !leads_into(path, root)?
            {
                let error = Error::corrupt("this symlink leads out of the root");
                return Err(error.with_remedy("Put the real folder in its place").at(path));
            }
        }
        Ok(())
    }

    /// Makes a folder, and says whether it is new. Only the root's own folders bring their
    /// parents: anywhere else, a missing parent is a team that has ended.
    pub(crate) fn make_folder(&self, folder: &Path) -> Result<bool> {
        let parent = folder.parent().unwrap_or(folder);
        self.check_inside_root(parent)?;
        let made = if parent == self.store.root() {
            owner::create_folders(folder, Access::Usual).map(|()| false)
        } else {
            owner::create_folder(folder, Access::Usual).map(|()| true)
        };
        match made {
            Err(error)
                if error.kind() == io::ErrorKind::AlreadyExists
                    && sys::folder_at(folder)?.is_some() =>
            {
                Ok(false)
            }
            made => made.map_err(|error| Error::io("create the folder", folder, error)),
        }
    }

    /// Makes `folder` appear with all its files at once. False if it exists already.
    pub(crate) fn publish_folder(&self, folder: &Path, files: &[(&Path, &[u8])]) -> Result<bool> {
        let sync = self.store.options.durability != Durability::Off;
        let parent = folder.parent().unwrap_or(folder);
        self.make_folder(parent)?;
        if sync {
            sync_entry(parent)?;
        }
        let staged = Staged::beside(folder);
        for (name, bytes) in files {
            let path = staged.path().join(name);
            let within = path.parent().unwrap_or(staged.path());
            owner::create_folders(within, Access::Usual)
                .and_then(|()| staged::write_file(&path, &[bytes], None, sync))
                .and_then(|()| {
                    let new = within.ancestors().take_while(|up| up.starts_with(staged.path()));
                    new.filter(|_| sync).try_for_each(sync::folder)
                })
                .map_err(|error| Error::io("write the file", &folder.join(name), error))?;
        }
        self.check_cancelled()?;
        match sys::publish_new(staged.path(), folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
            other => other.map_err(|error| Error::io("create the folder", folder, error))?,
        }
        if sync {
            sync_entry(folder).map_err(Error::after_write)?;
        }
        Ok(true)
    }
}

/// Makes a folder's own name durable. Without that, power loss takes its synced files too.
pub(super) fn sync_entry(folder: &Path) -> Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    sync::folder(parent).map_err(|error| Error::io("sync the folder", parent, error))
}

fn leads_into(link: &Path, root: &Path) -> Result<bool> {
    Ok(sys::folder_at(link)?.is_some() && resolve(link)?.starts_with(resolve(root)?))
}

fn resolve(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| Error::io("resolve it", path, error))
}
