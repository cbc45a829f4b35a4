//! Running a command to its end, within a time limit.

use std::{
    collections::VecDeque,
    io::{self, Write},
    process::{Command, Stdio},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use super::{ChildProcess, on_thread, pipes::DRAINING, wait_until};
use crate::{
    error::{Error, Result},
    store::{Operation, operation::Backoff},
};

/// A compiler's first errors say the most, and so do a test runner's last lines.
const FIRST_BYTES: usize = 4 << 10;
const LAST_BYTES: usize = 12 << 10;

/// How a command has failed.
pub(crate) struct CommandFailure {
    /// Such as "exited with code 1".
    pub(crate) ending: String,
    /// The start and the end of both of its streams.
    pub(crate) output: String,
}

#[derive(Clone, Default)]
struct OutputEnds(Arc<Mutex<(Vec<u8>, usize, VecDeque<u8>)>>);

/// It has no input, and nothing that it has started outlives it.
pub(crate) fn run_to_end(
    op: Operation<'_>,
    mut command: Command,
    limit: Duration,
) -> Result<Option<CommandFailure>> {
    let (program, output) = (command.get_program().to_owned(), OutputEnds::default());
    let mut connect = || {
        let ((mut reader, writer), mut output) = (io::pipe()?, output.clone());
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        on_thread("hive-output", move || drop(io::copy(&mut reader, &mut output)))
    };
    connect().map_err(|error| Error::io("start the program", program.as_ref(), error))?;
    let mut process = ChildProcess::spawn(command, &ChildProcess::new_marker())?;

    let (wait, mut backoff) = (op.store().begin_for(limit), Backoff::new());
    while !process.has_exited() && wait.pause(backoff.next())? {}
    let ending = match process.has_exited() {
        true if process.outcome().0 == Some(0) => None,
        true => Some(process.how_it_ended()),
        false => Some(format!("did not finish in {limit:?}")),
    };
    process.end()?;
    Ok(ending.map(|ending| CommandFailure { ending, output: output.text() }))
}

impl OutputEnds {
    fn text(&self) -> String {
        wait_until(DRAINING, || Arc::strong_count(&self.0) == 1);
        let (first, left_out, last) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let gap = (*left_out > 0).then(|| format!("\n[{left_out} bytes are left out]\n"));
        let bytes = [first, gap.unwrap_or_default().as_bytes(), last.make_contiguous()].concat();
        String::from_utf8_lossy(&bytes).trim().to_owned()
    }
}

impl Write for OutputEnds {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (first, left_out, last) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (start, rest) = bytes.split_at(bytes.len().min(FIRST_BYTES - first.len()));
        first.extend(start);
        last.extend(rest);
        *left_out += last.drain(..last.len().saturating_sub(LAST_BYTES)).len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
