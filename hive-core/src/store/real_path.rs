//! Comparing folders by their paths without symlinks.

use std::{
    io,
    path::{self, Path, PathBuf},
};

use super::sys::is_symlink_loop;
use crate::error::{Error, Result};

/// That path from the root of the filesystem, with its symlinks left as they are.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path).map_err(|error| Error::io("find it", path, error))
}

/// The real path of a folder that a caller has named.
pub(crate) fn of_directory(directory: &Path) -> Result<PathBuf> {
    resolve(directory)?.ok_or_else(|| {
        Error::invalid("the directory is not a usable path", "Give an absolute path")
    })
}

/// How deep `folder` lies, if it is that real path or above it.
pub(crate) fn depth_if_above(folder: &Path, real: &Path) -> Result<Option<usize>> {
    let above = resolve(folder)?.filter(|folder| real.starts_with(folder));
    Ok(above.map(|folder| folder.components().count()))
}

/// The path without symlinks, or as it stands if it leads nowhere that this user can see.
fn resolve(path: &Path) -> Result<Option<PathBuf>> {
    use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound, PermissionDenied};
    match path.canonicalize() {
        Ok(resolved) => Ok(Some(resolved)),
        Err(error) => match error.kind() {
            NotFound | NotADirectory | PermissionDenied | InvalidInput | InvalidFilename => {
                Ok(path::absolute(path).ok())
            }
            _ if is_symlink_loop(&error) => Ok(None),
            _ => Err(Error::io("resolve it", path, error)),
        },
    }
}
