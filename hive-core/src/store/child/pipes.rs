//! The threads that serve a process's pipes, so that its owner never blocks on one.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    process::Child,
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{self, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use super::{InputLine, on_thread, wait_until};

const TAIL_BYTES: usize = 4096;

/// A pipe is drained well within this, unless a process that was not found still has it open.
pub(super) const DRAINING: Duration = Duration::from_millis(500);

pub(crate) enum OutputLine<'a> {
    Whole(&'a [u8]),
    TooLong,
    /// No further line has been read yet, so whatever has been gathered should be passed on.
    Pause,
}

/// Output that comes in this many reads within that time is a flood of small lines.
const FLOOD_READS: u32 = 16;
const FLOOD_WINDOW: Duration = Duration::from_millis(4);

/// A flood is over once that time has brought fewer bytes.
const FLOOD_BYTES: usize = 4 << 10;
const PIPE_BYTES: usize = 60 << 10;

/// Lets a flood gather in the pipe between reads, since waking for each line costs more than the line.
struct PacedReader<R> {
    source: R,
    window_start: Instant,
    reads: u32,
    is_flooded: bool,
}

impl<R: Read> Read for PacedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_flooded {
            thread::sleep(FLOOD_WINDOW);
        }
        let length = self.source.read(buffer)?;
        if self.window_start.elapsed() > FLOOD_WINDOW {
            (self.window_start, self.reads) = (Instant::now(), 0);
        }
        self.reads += 1;
        // A full pipe holds up its writer, so it is read again at once.
        self.is_flooded = match self.is_flooded {
            true => (FLOOD_BYTES..PIPE_BYTES).contains(&length),
            false => self.reads >= FLOOD_READS && length < FLOOD_BYTES,
        };
        Ok(length)
    }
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
    let source = PacedReader { source, window_start: Instant::now(), reads: 0, is_flooded: false };
    let (mut source, mut line) = (BufReader::with_capacity(PIPE_BYTES, source), Vec::new());
    loop {
        if memchr::memchr(b'\n', source.buffer()).is_none() {
            on_line(OutputLine::Pause);
        }
        line.clear();
        line.shrink_to(PIPE_BYTES);
        match source.by_ref().take(longest as u64).read_until(b'\n', &mut line)? {
            0 => return Ok(()),
            length if length < longest || line.ends_with(b"\n") => {
                on_line(OutputLine::Whole(&line))
            }
            _ => {
                line = Vec::new();
                on_line(OutputLine::TooLong);
                source.skip_until(b'\n')?;
            }
        }
    }
}
