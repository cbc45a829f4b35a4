//! Files that belong to one process, and so need no lock.

use std::{fs, io, path::Path};

use super::{operation::Operation, owner, owner::Access, staged, staged::Staged, sys};
use crate::error::{Error, Result};

impl Operation<'_> {
    /// Makes a file appear whole, with its folder. False if one is there already.
    pub(crate) fn publish_file(&self, path: &Path, bytes: &[u8]) -> Result<bool> {
        self.make_private_folders(path)?;
        match stage(path, bytes).and_then(|staged| sys::publish_new(staged.path(), path)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            done => done.map(|()| true).map_err(|error| Error::io("create the file", path, error)),
        }
    }

    pub(crate) fn replace_file(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.make_private_folders(path)?;
        let replaced = stage(path, bytes).and_then(|staged| fs::rename(staged.path(), path));
        replaced.map_err(|error| Error::io("write the file", path, error))
    }

    /// It is no error if it is gone already.
    pub(crate) fn remove_file(&self, path: &Path) -> Result<()> {
        unless_absent(fs::remove_file(path), path)
    }

    /// Makes a new folder that only this user can enter.
    pub(crate) fn make_own_folder(&self, folder: &Path) -> Result<()> {
        let made = owner::folder_builder(Access::OwnerOnly).create(folder);
        made.map_err(|error| Error::io("create the folder", folder, error))
    }

    pub(crate) fn remove_empty_folder(&self, folder: &Path) -> Result<()> {
        unless_absent(fs::remove_dir(folder), folder)
    }
}

/// It is no error if it is gone already.
pub(crate) fn remove_tree(folder: &Path) -> Result<()> {
    unless_absent(staged::remove_folder(folder), folder)
}

/// It is no error if there is nothing to move.
pub(crate) fn move_aside(path: &Path, to: &Path) -> Result<()> {
    unless_absent(fs::rename(path, to), path)
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<Staged> {
    let staged = Staged::beside(path);
    staged::write_file(staged.path(), &[bytes], None, false).map(|()| staged)
}

fn unless_absent(removal: io::Result<()>, path: &Path) -> Result<()> {
    match removal {
        Err(error) if !sys::is_absent(&error) => Err(Error::io("remove it", path, error)),
        _ => Ok(()),
    }
}
