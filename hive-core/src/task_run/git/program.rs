//! Running `git`, such that it asks nobody and runs none of the user's hooks.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::{Command, Output},
    time::Duration,
};

use crate::{
    cancel::CancelToken,
    error::{Error, ErrorKind, Result},
    format::launch::REPOSITORY_VARIABLES,
    store::child::command::output_of,
};

const PROGRAM: &str = "git";

const SETTINGS: [&str; 11] = [
    "core.ignoreStat=false",
    "core.logAllRefUpdates=true",
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "merge.verifySignatures=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
];

/// A filter, or the fetch of a partial clone, can hang.
const LONGEST_COMMAND: Duration = Duration::from_secs(60 * 60);

/// Once the run has stopped, a command still gets this long, which is enough for most.
const LAST_COMMAND: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Git {
    folder: PathBuf,
    stop: CancelToken,
    settings: Vec<&'static str>,
    variables: Vec<(OsString, OsString)>,
}

impl Git {
    pub(super) fn new(folder: &Path, stop: &CancelToken) -> Self {
        let git = Self {
            folder: folder.into(),
            stop: stop.clone(),
            settings: SETTINGS.into(),
            variables: Vec::new(),
        };
        git.variable("GIT_TERMINAL_PROMPT", "0").variable("GIT_LITERAL_PATHSPECS", "1")
    }

    pub(super) fn inside(&self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    pub(super) fn setting(mut self, setting: &'static str) -> Self {
        self.settings.push(setting);
        self
    }

    pub(super) fn variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Its output, without the last newline.
    pub(super) fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.feed(args, &[])?).trim_end_matches('\n').to_owned())
    }

    pub(super) fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(args, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(args, &output)) }
    }

    /// For a command that exits with code 1 to say no. Gives its output if it says yes.
    pub(super) fn answer(&self, args: &[&str]) -> Result<Option<Vec<u8>>> {
        let output = self.output(args, &[])?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok((code == 0).then_some(output.stdout)),
            _ => Err(self.failure(args, &output)),
        }
    }

    pub(super) fn holds(&self, args: &[&str]) -> Result<bool> {
        Ok(self.answer(args)?.is_some())
    }

    /// Those of the files that have a conflict's markers, in that commit or else on the disk. All are
    /// searched, since a name that is not UTF-8 could not be passed back.
    pub(super) fn with_markers(
        &self,
        commit: Option<&str>,
        files: &[String],
    ) -> Result<Vec<String>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let search = ["grep", "-lzE", "--no-color", "^(<{7,}|>{7,}) "].into_iter().chain(commit);
        let found = self.answer(&Vec::from_iter(search))?.unwrap_or_default();
        let start = commit.map_or(0, |commit| commit.len() + ":".len());
        let found =
            items(&found).filter_map(|name| Some(String::from_utf8_lossy(name.get(start..)?)));
        let found: HashSet<_> = found.collect();
        Ok(files.iter().filter(|file| found.contains(file.as_str())).cloned().collect())
    }

    fn output(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let mut command = Command::new(PROGRAM);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(args);
        command.current_dir(&self.folder);
        let limit = || if self.stop.is_cancelled() { LAST_COMMAND } else { LONGEST_COMMAND };
        let output = output_of(command, input, limit).map_err(|error| {
            Error::io("run git", &self.folder, error)
                .with_remedy("Check that git 2.31 or later is on the PATH")
        })?;
        output.ok_or_else(|| {
            let kind =
                if self.stop.is_cancelled() { ErrorKind::Cancelled } else { ErrorKind::Timeout };
            let reason =
                format!("git {} was ended after {:?}", args.first().unwrap_or(&""), limit());
            Error::new(kind, reason, "Look for a filter or a remote that hangs").at(&self.folder)
        })
    }

    fn failure(&self, args: &[&str], output: &Output) -> Error {
        let words = String::from_utf8_lossy(&output.stderr);
        let (command, words) = (args.first().unwrap_or(&""), words.trim().trim_end_matches('.'));
        let reason = format!("git {command} has failed ({}): {words:.2000}", output.status);
        // A signal says nothing about the task. Ctrl-C can reach git before it has its own group.
        let error = match output.status.code() {
            Some(_) => Error::new(ErrorKind::Io, reason, "Mend what git objects to"),
            None => Error::new(ErrorKind::Cancelled, reason, "Repeat the call to go on"),
        };
        error.at(&self.folder)
    }
}

/// The items of an output that was asked for with `-z`.
pub(super) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}
