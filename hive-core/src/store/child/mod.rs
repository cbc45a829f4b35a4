//! A process that Hive has started, with all that it starts in turn.

mod descendants;
mod pipes;
#[cfg(feature = "testing")]
mod placeholder;
#[cfg(unix)]
mod watchdog;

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
    descendants::end_marked,
    pipes::{OutputLine, OutputTail},
};
use crate::error::{Error, Result};

/// How long a process gets to exit after it has been asked to.
const GRACE: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Dropping it ends the process and its descendants.
pub(crate) struct ChildProcess {
    child: Child,
    /// The status is unknown if other code in this program has reaped it.
    exit: Option<Option<ExitStatus>>,
    stdin: Option<Sender<String>>,
    stderr: OutputTail,
    /// `None` once they have been ended.
    descendants: Option<Descendants>,
    #[cfg(unix)]
    watchdog: Option<watchdog::Watchdog>,
}

impl ChildProcess {
    /// A new name for the variable by which a process and its descendants are found.
    pub(crate) fn new_marker() -> String {
        format!("{}{}", descendants::MARKER_PREFIX, uuid::Uuid::new_v4().simple())
    }

    /// `on_line` runs on another thread, for each line of the standard output, and must not block.
    pub(crate) fn start(
        mut command: Command,
        marker: &str,
        longest_line: usize,
        on_line: impl FnMut(OutputLine<'_>, &OutputTail) + Send + 'static,
    ) -> Result<Self> {
        #[cfg(unix)]
        let watchdog = Some(watchdog::Watchdog::start(marker)?);
        command
            .env(marker, "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let program = command.get_program().to_owned();
        let failed = |error| Error::io("start the program", program.as_ref(), error);
        let mut process = Self {
            child: detached(&mut command).spawn().map_err(failed)?,
            exit: None,
            stdin: None,
            stderr: OutputTail::default(),
            descendants: Some(Descendants::new(marker)),
            #[cfg(unix)]
            watchdog,
        };
        let stdin = pipes::connect(&mut process.child, &process.stderr, longest_line, on_line);
        process.stdin = Some(stdin.map_err(failed)?);
        Ok(process)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Never blocks. A process that has closed its input is about to exit, which its owner sees.
    pub(crate) fn write(&self, line: String) {
        self.stdin.iter().for_each(|stdin| drop(stdin.send(line.clone())));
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

    /// Asks it to exit, kills it if it does not, and then does the same to its descendants.
    ///
    /// It fails if some are still there, as one that runs as another user can be.
    pub(crate) fn end(&mut self) -> Result<()> {
        let Some(mut descendants) = self.descendants.take() else { return Ok(()) };
        // While it lives, it is the only link to those that have cleared their environment.
        let own = (!self.has_exited()).then(|| self.pid());
        let noted = descendants.find(own).map(drop);
        self.stdin = None;
        if let Some(pid) = own {
            // It is not reaped yet, so the id is still its own.
            descendants::signal(pid, Force::Ask);
            if !wait_until(GRACE, || self.has_exited()) && self.child.kill().is_ok() {
                wait_until(GRACE, || self.has_exited());
            }
        }
        let ended = noted.and(descendants.end());
        #[cfg(unix)]
        drop(self.watchdog.take());
        self.stderr.wait_for_end();
        ended
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            crate::logging::processes_left(&error);
        }
    }
}

/// Keeps a Ctrl-C that is meant for this program from reaching the process.
fn detached(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const NEW_PROCESS_GROUP: u32 = 0x200;
        const NO_WINDOW: u32 = 0x800_0000;
        std::os::windows::process::CommandExt::creation_flags(
            command,
            NEW_PROCESS_GROUP | NO_WINDOW,
        );
    }
    command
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
