//! A process that Hive has started, with all that it starts in turn.

mod backlog;
pub(crate) mod command;
mod descendants;
mod pipes;
#[cfg(feature = "testing")]
mod placeholder;
#[cfg(unix)]
pub(crate) mod watchdog;

use std::{
    io,
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc::Sender,
    thread,
    time::{Duration, Instant},
};

use self::descendants::{Descendants, Force};
#[cfg(feature = "testing")]
pub(crate) use self::placeholder::Placeholder;
pub(crate) use self::{
    backlog::{Backlog, BacklogShare},
    descendants::{end_marked, is_marker},
    pipes::{OutputLine, OutputTail},
};
use crate::error::{Error, Result};

/// How long a process gets to exit after it has been asked to.
const GRACE: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The flags for a process group of its own, and for no window.
#[cfg(windows)]
const DETACHED: u32 = 0x200 | 0x800_0000;

/// A line for a process, which counts against its backlog until the process has read it.
pub(crate) type InputLine = (String, BacklogShare);

/// Dropping it ends the process and its descendants.
pub(crate) struct ChildProcess {
    child: Child,
    /// The status is unknown if other code in this program has reaped it.
    exit: Option<Option<ExitStatus>>,
    stdin: Option<Sender<InputLine>>,
    /// What has been written, and the process has yet to read.
    unread_input: Backlog,
    stderr: OutputTail,
    /// Whether it and its descendants are asked to exit before they are killed.
    has_grace: bool,
    /// `None` once they have been ended.
    descendants: Option<Descendants>,
    #[cfg(unix)]
    watchdog: Option<watchdog::Watchdog>,
    #[cfg(windows)]
    job: Option<win32job::Job>,
}

impl ChildProcess {
    /// A new name for the variable by which a process and its descendants are found.
    pub(crate) fn new_marker() -> String {
        format!("{}{}", descendants::MARKER_PREFIX, uuid::Uuid::new_v4().simple())
    }

    /// `on_line` runs on another thread, for each line of the standard output. While it blocks, the
    /// process's output waits.
    pub(crate) fn start(
        mut command: Command,
        marker: &str,
        longest_line: usize,
        on_line: impl FnMut(OutputLine<'_>, &OutputTail) + Send + 'static,
    ) -> Result<Self> {
        let program = command.get_program().to_owned();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = Self::spawn(command, marker)?;
        let stdin = pipes::connect(&mut process.child, &process.stderr, longest_line, on_line);
        process.stdin =
            Some(stdin.map_err(|error| Error::io("start the program", program.as_ref(), error))?);
        Ok(process)
    }

    fn spawn(mut command: Command, marker: &str) -> Result<Self> {
        #[cfg(unix)]
        let watchdog = Some(watchdog::Watchdog::start(marker)?);
        command.env(marker, "1");
        let program = command.get_program().to_owned();
        let failed = |error| Error::io("start the program", program.as_ref(), error);
        #[cfg_attr(not(windows), allow(unused_mut))]
        let mut process = Self {
            child: spawn_detached(&mut command).map_err(failed)?,
            exit: None,
            stdin: None,
            unread_input: Backlog::default(),
            stderr: OutputTail::default(),
            has_grace: true,
            descendants: Some(Descendants::new(marker)),
            #[cfg(unix)]
            watchdog,
            #[cfg(windows)]
            job: None,
        };
        descendants::stamp(process.pid(), marker);
        #[cfg(windows)]
        process.put_in_job().map_err(failed)?;
        Ok(process)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Never blocks. A process that has closed its input is about to exit, which its owner sees.
    pub(crate) fn write(&self, line: String) {
        if let Some(stdin) = &self.stdin {
            let share = self.unread_input.add(line.len());
            drop(stdin.send((line, share)));
        }
    }

    /// Whether so much of its input is unread that nothing more should be written.
    pub(crate) fn is_behind(&self) -> bool {
        self.unread_input.is_full()
    }

    /// Notes what it has started so far, so that those are found even when nothing else links them to it.
    pub(crate) fn note_descendants(&mut self) -> Result<()> {
        let own = (!self.has_exited()).then(|| self.pid());
        self.descendants.as_mut().map_or(Ok(()), |it| it.note(own))
    }

    /// Waits a moment for the rest of its output, once it has been ended.
    pub(crate) fn wait_for_output(&self) {
        self.stderr.wait_for_end();
    }

    pub(crate) fn stderr(&self) -> String {
        self.stderr.text()
    }

    pub(crate) fn has_exited(&mut self) -> bool {
        if self.exit.is_none() {
            self.exit = self.child.try_wait().map_or(Some(None), |status| status.map(Some));
        }
        self.exit.is_some()
    }

    /// Its exit code, and the signal that killed it.
    pub(crate) fn outcome(&self) -> (Option<u64>, Option<u64>) {
        let status = self.exit.flatten();
        #[cfg(unix)]
        let signal = status.and_then(|it| std::os::unix::process::ExitStatusExt::signal(&it));
        #[cfg(not(unix))]
        let signal: Option<i32> = None;
        let number = |it: i32| u64::from(it.cast_unsigned());
        (status.and_then(|it| it.code()).map(number), signal.map(number))
    }

    /// Such as "exited with code 1".
    pub(crate) fn how_it_ended(&self) -> String {
        match self.outcome() {
            (Some(code), _) => format!("exited with code {code}"),
            (_, Some(signal)) => format!("was killed by signal {signal}"),
            _ => "exited".to_owned(),
        }
    }

    /// For one that has done no work yet, and whose caller is out of time.
    pub(crate) fn skip_grace(&mut self) {
        self.has_grace = false;
    }

    /// Asks it to exit, kills it if it does not, and then does the same to its descendants.
    ///
    /// It fails if some are still there, as one that runs as another user can be.
    pub(crate) fn end(&mut self) -> Result<()> {
        let Some(mut descendants) = self.descendants.take() else { return Ok(()) };
        // While it lives, it is the only link to those that have cleared their environment.
        let own = (!self.has_exited()).then(|| self.pid());
        let noted = descendants.find(own).map(drop);
        self.stdin = None;
        let force = if self.has_grace { Force::Ask } else { Force::Kill };
        if let Some(pid) = own {
            // It is not reaped yet, so the id is still its own.
            descendants::signal(pid, force);
            if !wait_until(GRACE, || self.has_exited()) && self.child.kill().is_ok() {
                wait_until(GRACE, || self.has_exited());
            }
        }
        let ended = noted.and(descendants.end(force));
        #[cfg(unix)]
        drop(self.watchdog.take());
        #[cfg(windows)]
        drop(self.job.take());
        ended
    }

    /// Windows ends a job's processes, and all that they have started, when this program drops it or dies.
    #[cfg(windows)]
    fn put_in_job(&mut self) -> io::Result<()> {
        use std::os::windows::io::AsRawHandle;
        let mut limits = win32job::ExtendedLimitInfo::new();
        let job = win32job::Job::create_with_limit_info(limits.limit_kill_on_job_close())?;
        let assigned = job.assign_process(self.child.as_raw_handle() as isize);
        self.job = Some(job);
        // One that has exited already is reported with its own words.
        if self.has_exited() { Ok(()) } else { Ok(assigned?) }
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            crate::logging::processes_left(&error);
        }
    }
}

/// Starts it in a session of its own. A Ctrl-C that is meant for this program does not reach it, and
/// a prompt on the terminal fails instead of freezing it.
#[cfg(unix)]
fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    use process_wrap::std::{CommandWrap, CommandWrapper, ProcessSession};
    // Only its hook is wanted, which the standard library cannot add without `unsafe`.
    ProcessSession.pre_spawn(command, &CommandWrap::from(Command::new("")))?;
    command.spawn()
}

#[cfg(windows)]
fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    use std::os::windows::process::CommandExt;
    command.creation_flags(DETACHED).spawn()
}

/// Says whether it came true in time.
fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !is_done() {
        if started.elapsed() > limit {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
    true
}

fn on_thread(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name(name.into()).spawn(work).map(drop)
}
