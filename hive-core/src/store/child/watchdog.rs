//! A shell that ends a marked process if this program dies.
//!
//! A client whose input closes goes on with its turn, with nobody to check its budget, and then
//! stays for as long as a background command runs.

use std::{
    fs::File,
    io,
    os::fd::OwnedFd,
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
pub(super) struct Watchdog {
    shell: Child,
    _pipe: Arc<File>,
}

impl Watchdog {
    pub(super) fn start(marker: &str) -> Result<Self> {
        let start = || -> io::Result<_> {
            let (reader, writer) = io::pipe()?;
            let mut command = Command::new(SHELL);
            // As an argument, the script would fill every listing of processes.
            command.env("SCRIPT", SCRIPT).current_dir("/");
            command.args([
                "-c",
                r#"eval "$SCRIPT""#,
                "hive-watchdog",
                marker,
                &stamp_of(marker).to_string(),
            ]);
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
