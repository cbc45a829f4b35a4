//! The threads that serve a process's pipes, so that its owner never blocks on one.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    process::Child,
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{self, Sender},
    },
    time::Duration,
};

use super::{InputLine, on_thread, wait_until};

const TAIL_BYTES: usize = 4096;

/// A pipe is drained well within this, unless a process that was not found still has it open.
const DRAINING: Duration = Duration::from_millis(500);

pub(crate) enum OutputLine<'a> {
    Whole(&'a [u8]),
    TooLong,
}

/// The last bytes of a process's standard error. Each thread that reads its output has a clone.
#[derive(Clone, Default)]
pub(crate) struct OutputTail(Arc<Mutex<VecDeque<u8>>>);

impl OutputTail {
    pub(crate) fn add(&self, bytes: &[u8]) {
        let mut tail = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }

    pub(super) fn text(&self) -> String {
        let mut tail = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        String::from_utf8_lossy(tail.make_contiguous()).trim().to_owned()
    }

    /// Waits until both threads have read to the end.
    pub(super) fn wait_for_end(&self) {
        wait_until(DRAINING, || Arc::strong_count(&self.0) == 1);
    }
}

impl Write for OutputTail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the queue of its standard input. A pipe that fails has ended, as far as a thread can tell.
pub(super) fn connect(
    child: &mut Child,
    tail: &OutputTail,
    longest_line: usize,
    mut on_line: impl FnMut(OutputLine<'_>, &OutputTail) + Send + 'static,
) -> io::Result<Sender<InputLine>> {
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, stdout), mut stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let (queue, lines) = mpsc::channel::<InputLine>();
    let (tail, mut errors) = (tail.clone(), tail.clone());
    on_thread("hive-stdin", move || {
        drop(lines.iter().try_for_each(|(line, _share)| stdin.write_all(line.as_bytes())));
    })?;
    on_thread("hive-stderr", move || drop(io::copy(&mut stderr, &mut errors)))?;
    on_thread("hive-stdout", move || {
        drop(read_lines(stdout, longest_line, |line| on_line(line, &tail)));
    })?;
    Ok(queue)
}

fn read_lines(
    source: impl Read,
    longest: usize,
    mut on_line: impl FnMut(OutputLine<'_>),
) -> io::Result<()> {
    let mut source = BufReader::new(source);
    loop {
        let mut line = Vec::new();
        match source.by_ref().take(longest as u64).read_until(b'\n', &mut line)? {
            0 => return Ok(()),
            length if length < longest || line.ends_with(b"\n") => {
                on_line(OutputLine::Whole(&line))
            }
            _ => {
                drop(line);
                on_line(OutputLine::TooLong);
                source.skip_until(b'\n')?;
            }
        }
    }
}
