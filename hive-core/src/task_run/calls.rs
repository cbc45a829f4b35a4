//! Running the caller's commands and functions.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

use super::{TaskRunner, place::MergeState};
use crate::{
    agent::TICK,
    error::{Error, ErrorKind, Result},
    format::launch::REPOSITORY_VARIABLES,
    model::{Check, StartCall, Task},
    store::{
        Operation,
        child::command::{CommandFailure, run_to_end},
    },
};

const TASK_VARIABLE: &str = "HIVE_TASK_ID";

/// How much of a function's error is kept, in characters.
const LONGEST_ERROR: usize = 16 << 10;

impl TaskRunner {
    /// Why the set-up command has failed in that folder, if it has.
    pub(super) fn run_setup(&self, folder: &Path, task: &Task) -> Result<Option<String>> {
        self.run_command("The set-up command", &self.options.setup, folder, task)
    }

    /// Why the check has failed in that folder, if it has.
    pub(super) fn run_check(
        &self,
        folder: &Path,
        task: &Task,
        state: &mut MergeState,
    ) -> Result<Option<String>> {
        match &self.options.parts.check {
            None => Ok(None),
            Some(Check::Command(words)) => self.run_command("The check", words, folder, task),
            Some(Check::Function(check)) => {
                let wait = self.store.begin_for(self.check_timeout());
                let verdict = call(wait, check, (folder.to_owned(), task.clone()))?;
                // Nothing can end a function, so it keeps the worktree that it may still write to.
                state.abandoned_checks += u64::from(wait.remaining().is_zero());
                match verdict {
                    Ok(None) => Ok(None),
                    Err(words) => {
                        Ok(Some(format!("The check has failed:\n{words:.LONGEST_ERROR$}")))
                    }
                    Ok(Some(fault)) => Err(Error::invalid(
                        format!("the check {fault}"),
                        "Have it give true or nothing to pass, and false or a reason to fail",
                    )),
                }
            }
        }
    }

    fn run_command(
        &self,
        what: &str,
        words: &[String],
        folder: &Path,
        task: &Task,
    ) -> Result<Option<String>> {
        let Some((program, args)) = words.split_first() else { return Ok(None) };
        let is_path = Path::new(program).components().count() > 1;
        let path = if is_path { folder.join(program) } else { PathBuf::from(program) };
        // A change can have removed the folder, or the script in it.
        let is_up_to_the_change = path.starts_with(folder) || !folder.is_dir();
        let mut command = Command::new(path);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.args(args).current_dir(folder);
        command.env(TASK_VARIABLE, &task.id).env(&self.place.marker, "1");
        match run_to_end(self.store.begin(), command, self.check_timeout()) {
            Ok(None) => Ok(None),
            Ok(Some(CommandFailure { ending, output })) => {
                Ok(Some(format!("{what}, {words:?}, {ending}.\n{output}").trim_end().to_owned()))
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            Err(error) if is_up_to_the_change => {
                Ok(Some(format!("{what}, {words:?}, did not run: {}.", error.reason())))
            }
            Err(error) => Err(error.with_remedy("Check `setup` and `check`, and repeat the call")),
        }
    }

    fn check_timeout(&self) -> Duration {
        self.options.check_timeout.unwrap_or(super::CHECK_TIMEOUT)
    }
}

/// Waits for a function's result, or the words for its failure. It is cancelled if the wait ends first.
pub(super) fn call<I, T: Send + 'static>(
    wait: Operation<'_>,
    function: &StartCall<I, T>,
    input: I,
) -> Result<Result<T, String>> {
    wait.check_cancelled()?;
    let (respond, answer) = mpsc::channel();
    let cancel = function(input, Box::new(move |result| drop(respond.send(result))));
    let given_up = loop {
        match answer.recv_timeout(TICK) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Disconnected) => return Ok(Err("It gave no answer".into())),
            Err(_) if wait.remaining().is_zero() => {
                break Ok(Err(format!("It did not finish in {:?}", wait.timeout())));
            }
            Err(_) => {}
        }
        if let Err(error) = wait.check_cancelled() {
            break Err(error);
        }
    };
    cancel();
    given_up
}
