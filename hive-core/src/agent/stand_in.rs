//! What runs in a client's place under the test kit's roots.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use crate::{
    error::{Error, Result},
    layout::SCRATCH_MARK,
    store::{
        Operation,
        child::{ChildProcess, OutputLine, OutputTail, Placeholder},
        fork::ForkSafeMutex,
        real_path,
    },
};

/// Takes each line that the client would have printed.
pub(crate) type ClientStdout = Box<dyn FnMut(&str) + Send>;

/// Starts to play the client that the command would have started, for the agent of that name.
pub(crate) type StandIn =
    Arc<dyn Fn(&str, &Command, Placeholder, ClientStdout) -> Result<()> + Send + Sync>;

/// By their roots' real paths, so that every `Hive` of this process finds them.
static STAND_INS: ForkSafeMutex<BTreeMap<PathBuf, StandIn>> = ForkSafeMutex::new(BTreeMap::new());

pub(crate) fn set_stand_in(root: &Path, stand_in: Option<StandIn>) -> Result<()> {
    let (root, mut all) = (real_path::of_directory(root)?, STAND_INS.lock()?);
    match stand_in {
        Some(stand_in) => all.insert(root, stand_in),
        None => all.remove(&root),
    };
    Ok(())
}

/// As [`ChildProcess::start`], but under a scratch root it never starts the command.
pub(super) fn start_process(
    op: Operation<'_>,
    name: &str,
    command: Command,
    marker: &str,
    mut on_line: impl FnMut(OutputLine<'_>, &OutputTail) + Send + 'static,
) -> Result<ChildProcess> {
    if !op.exists(&op.root().join(SCRATCH_MARK))? {
        return ChildProcess::start(command, marker, op.limits().file_bytes, on_line);
    }
    let root = real_path::of_directory(op.root())?;
    let stand_in = STAND_INS.lock()?.get(&root).cloned().ok_or_else(|| {
        let reason = "this is a scratch root, and its fake agents are in another process";
        Error::conflict(reason, "Spawn them in the process that made the root").at(op.root())
    })?;
    let (process, placeholder) = ChildProcess::start_placeholder(marker)?;
    let tail = OutputTail::default();
    let stdout = Box::new(move |line: &str| on_line(OutputLine::Whole(line.as_bytes()), &tail));
    stand_in(name, &command, placeholder, stdout).map(|()| process)
}
