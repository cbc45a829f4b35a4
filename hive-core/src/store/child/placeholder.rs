//! A process that does nothing, and lends its id to a thread that plays its part.
//!
//! With this program's own id, a test that killed its fake agent would kill itself.

use std::{
    process::Command,
    sync::mpsc::{self, Receiver, Sender},
};

use super::{Backlog, ChildProcess, InputLine, OutputTail};
use crate::error::Result;

/// It exits with 1 if it is given a line, and with 0 if its input ends.
const SHELL: [&str; 3] = match cfg!(windows) {
    true => ["cmd", "/c", "set /p line= && exit 1 || exit 0"],
    false => ["/bin/sh", "-c", "! read -r line"],
};

/// The thread's side of such a process. Dropping it has the process exit.
pub(crate) struct Placeholder {
    /// What its owner writes to the process. It ends when the process is ended.
    pub(crate) input: Receiver<InputLine>,
    stdin: Option<Sender<InputLine>>,
    stderr: OutputTail,
}

impl ChildProcess {
    pub(crate) fn start_placeholder(marker: &str) -> Result<(Self, Placeholder)> {
        let mut command = Command::new(SHELL[0]);
        command.args(&SHELL[1..]);
        let mut process = Self::start(command, marker, usize::MAX, |_, _| {})?;
        let (sender, input) = mpsc::channel();
        let (stdin, stderr) = (process.stdin.replace(sender), process.stderr.clone());
        Ok((process, Placeholder { input, stdin, stderr }))
    }
}

impl Placeholder {
    /// Has the process fail, with those words on its standard error.
    pub(crate) fn crash(&self, words: &str) {
        self.stderr.add(words.as_bytes());
        // Sending fails only if it has exited already.
        self.stdin
            .iter()
            .for_each(|stdin| drop(stdin.send(("crash\n".into(), Backlog::default().add(0)))));
    }
}
