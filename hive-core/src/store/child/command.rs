//! Running a command to its end, within a time limit.

use std::{
    collections::VecDeque,
    io::{self, Write},
    process::{Command, Output, Stdio},
    sync::{Arc, Mutex, PoisonError, mpsc},
    time::{Duration, Instant},
};

use super::{
    ChildProcess,
    descendants::{Force, signal_group},
    on_thread,
    pipes::DRAINING,
    wait_until,
};
use crate::{
    error::{Error, ErrorKind, Result},
    limits::{FIRST_OUTPUT_BYTES, LAST_OUTPUT_BYTES},
    store::{
        Operation,
        operation::{Backoff, SLICE},
    },
};

const INTERRUPT_SIGNAL: u64 = 2;

/// How a command has failed.
pub(crate) struct CommandFailure {
    /// Such as "exited with code 1".
    pub(crate) ending: String,
    /// The start and the end of both of its streams.
    pub(crate) output: String,
}

#[derive(Clone, Default)]
struct SharedOutput(Arc<Mutex<OutputEnds>>);

#[derive(Default)]
struct OutputEnds {
    first: Vec<u8>,
    left_out: usize,
    last: VecDeque<u8>,
}

/// It has no input, and nothing that it has started outlives it.
pub(crate) fn run_to_end(
    op: Operation<'_>,
    mut command: Command,
    limit: Duration,
) -> Result<Option<CommandFailure>> {
    let (program, output) = (command.get_program().to_owned(), SharedOutput::default());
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
        // Ctrl-C can reach it before it has its own session, and is then no verdict of its own.
        true if process.outcome().1 == Some(INTERRUPT_SIGNAL) && output.text().is_empty() => {
            let remedy = "Repeat the call to go on";
            return Err(Error::new(ErrorKind::Cancelled, "a command was interrupted", remedy));
        }
        true => Some(process.how_it_ended()),
        false => Some(format!("did not finish in {limit:?}")),
    };
    process.end()?;
    Ok(ending.map(|ending| CommandFailure { ending, output: output.text() }))
}

/// All the output of a short command that starts nothing lasting. `None` if it was ended after `limit`.
///
/// It has a process group of its own, so that a Ctrl-C that is meant for this program does not stop it
/// halfway. Unlike a session, that needs no fork of this program's memory.
pub(crate) fn output_of(
    mut command: Command,
    input: &[u8],
    limit: impl Fn() -> Duration,
) -> io::Result<Option<Output>> {
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, super::DETACHED);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (pid, started, (sender, outputs)) = (child.id(), Instant::now(), mpsc::channel());
    if let Some((mut stdin, input)) = child.stdin.take().map(|stdin| (stdin, input.to_vec())) {
        // If it stops reading, its status says why.
        on_thread("hive-stdin", move || drop(stdin.write_all(&input)))?;
    }
    on_thread("hive-output", move || drop(sender.send(child.wait_with_output())))?;
    while started.elapsed() < limit() {
        if let Ok(output) = outputs.recv_timeout(SLICE) {
            return output.map(Some);
        }
    }
    for force in [Force::Ask, Force::Kill] {
        signal_group(pid, force);
        if outputs.recv_timeout(DRAINING).is_ok() {
            break;
        }
    }
    Ok(None)
}

impl SharedOutput {
    fn text(&self) -> String {
        wait_until(DRAINING, || Arc::strong_count(&self.0) == 1);
        let OutputEnds { first, left_out, last } =
            &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let gap = (*left_out > 0).then(|| format!("\n[{left_out} bytes are left out]\n"));
        let bytes = [first, gap.unwrap_or_default().as_bytes(), last.make_contiguous()].concat();
        String::from_utf8_lossy(&bytes).trim().to_owned()
    }
}

impl Write for SharedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let OutputEnds { first, left_out, last } =
            &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (start, rest) = bytes.split_at(bytes.len().min(FIRST_OUTPUT_BYTES - first.len()));
        first.extend(start);
        last.extend(rest);
        *left_out += last.drain(..last.len().saturating_sub(LAST_OUTPUT_BYTES)).len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
