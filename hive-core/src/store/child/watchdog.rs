//! A shell that cleans up if this program dies: it ends a marked process, or removes a file.
//!
//! A client whose input closes goes on with its turn, with nobody to check its budget, and then
//! stays for as long as a background command runs.
//!
//! The Unix kernels' ways of ending it with its parent need `unsafe`, or miss the commands that it
//! has started. Windows has job objects, and needs no shell.

use std::{
    ffi::OsStr,
    fs::File,
    io,
    os::fd::OwnedFd,
    path::Path,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use super::{descendants::stamp_of, spawn_detached};
use crate::{
    error::{Error, Result},
    store::fork,
};

const SHELL: &str = "/bin/sh";
const SCRIPT: &str = include_str!("watchdog.sh");

/// Dropping it dismisses the shell.
pub(crate) struct Watchdog {
    shell: Child,
    _pipe: Arc<File>,
}

impl Watchdog {
    pub(super) fn start(marker: &str) -> Result<Self> {
        Self::run(SCRIPT, [marker.as_ref(), stamp_of(marker).to_string().as_ref()])
    }

    /// It removes the file, and then its folder.
    pub(crate) fn removing(file: &Path) -> Result<Self> {
        let folder = file.parent().unwrap_or(file);
        Self::run(
            r#"read -r _; /bin/rm -f "$1"; /bin/rmdir "$2""#,
            [file.as_ref(), folder.as_ref()],
        )
    }

    fn run(script: &str, args: [&OsStr; 2]) -> Result<Self> {
        let start = || -> io::Result<_> {
            let (reader, writer) = io::pipe()?;
            let mut command = Command::new(SHELL);
            // As an argument, the script would fill every listing of processes.
            command.env("SCRIPT", script).current_dir("/");
            command.args(["-c", r#"eval "$SCRIPT""#, "hive-watchdog"]).args(args);
            command.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null());
            Ok((File::from(OwnedFd::from(writer)), spawn_detached(&mut command)?))
        };
        // A forked child closes the pipe as it does a lock, or it would outlast this program.
        let (_pipe, shell) = fork::open_lock_file(|| {
            start().map_err(|error| Error::io("start the watchdog", SHELL.as_ref(), error))
        })?;
        Ok(Self { shell, _pipe })
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Either fails only if it is gone already.
        if matches!(self.shell.try_wait(), Ok(None)) && self.shell.kill().is_ok() {
            let _ = self.shell.wait();
        }
    }
}
