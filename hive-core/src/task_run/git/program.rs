//! Running `git`, such that it asks nobody and runs none of the user's hooks.

use std::{
    ffi::{OsStr, OsString},
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    thread,
};

use crate::{
    error::{Error, ErrorKind, Result},
    format::launch::REPOSITORY_VARIABLES,
};

const PROGRAM: &str = "git";

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "merge.verifySignatures=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
];

#[derive(Clone)]
pub(super) struct Git {
    folder: PathBuf,
    settings: Vec<&'static str>,
    variables: Vec<(OsString, OsString)>,
}

impl Git {
    pub(super) fn new(folder: &Path) -> Self {
        let git = Self { folder: folder.into(), settings: SETTINGS.into(), variables: Vec::new() };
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

    /// For a command that exits with code 1 to say no.
    pub(super) fn holds(&self, args: &[&str]) -> Result<bool> {
        let output = self.output(args, &[])?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(self.failure(args, &output)),
        }
    }

    fn output(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let mut command = Command::new(PROGRAM);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(args);
        command.current_dir(&self.folder).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
        // A Ctrl-C that is meant for this program must not stop git halfway.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(
            &mut command,
            crate::store::child::DETACHED,
        );
        let output = command.spawn().and_then(|mut child| {
            thread::scope(|scope| {
                if let Some(mut stdin) = child.stdin.take() {
                    // If git stops reading, its status says why.
                    thread::Builder::new().spawn_scoped(scope, move || stdin.write_all(input))?;
                }
                child.wait_with_output()
            })
        });
        output.map_err(|error| {
            Error::io("run git", &self.folder, error)
                .with_remedy("Check that git 2.31 or later is on the PATH")
        })
    }

    fn failure(&self, args: &[&str], output: &Output) -> Error {
        let words = String::from_utf8_lossy(&output.stderr);
        let (command, words) = (args.first().unwrap_or(&""), words.trim().trim_end_matches('.'));
        let reason = format!("git {command} has failed ({}): {words:.2000}", output.status);
        Error::new(ErrorKind::Io, reason, "Mend what git objects to").at(&self.folder)
    }
}

/// The items of an output that was asked for with `-z`.
pub(super) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}
