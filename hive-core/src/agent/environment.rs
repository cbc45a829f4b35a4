//! The variables of a headless client, and the program that they lead to.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use crate::{
    error::{Error, Result},
    format::{
        launch::{DEFAULT_PROGRAM, ROOT_VARIABLE},
        trust::CLIENT_STATE,
    },
    model::Variables,
};

/// What a session, its editor and its terminal set for the commands and hooks that they run. A name
/// that ends in `_` stands for all that start with it.
const SESSION_VARIABLES: [&str; 21] = [
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_AGENT_",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_PARENT_",
    "CLAUDE_CODE_PERSONS_",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_STARTER_",
    "CLAUDE_EFFORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PROJECT_DIR",
    "TMUX",
    "TMUX_PANE",
];

/// Where the client's installers put it, as a variable and a folder under its value. An app that is
/// started from the desktop lacks those on its `PATH`.
const INSTALL_FOLDERS: &[(Option<&str>, &str)] = match cfg!(windows) {
    true => &[
        (Some(HOME), ".local/bin"),
        (Some("APPDATA"), "npm"),
        (Some("LOCALAPPDATA"), "Microsoft/WinGet/Links"),
    ],
    false => &[
        (Some(HOME), ".local/bin"),
        (Some(HOME), ".claude/local"),
        (Some(HOME), ".npm-global/bin"),
        (None, "/opt/homebrew/bin"),
        (None, "/usr/local/bin"),
        (None, "/home/linuxbrew/.linuxbrew/bin"),
    ],
};

const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
const PATH: &str = "PATH";

/// On Windows, npm installs a `.cmd` file, which the system does not look for.
const ENDINGS: &[&str] = if cfg!(windows) { &["exe", "cmd"] } else { &[""] };

pub(super) struct Environment(pub(super) BTreeMap<OsString, OsString>);

impl Environment {
    /// A variable of the caller's session is left out even if `given` has it, as a copy of the caller's
    /// environment would. Only another value counts as meant.
    pub(super) fn inherited_with(given: &Variables) -> Result<Self> {
        let mut all = Self(BTreeMap::new());
        for (name, value) in env::vars_os().filter(|(name, _)| !is_of_session(name)) {
            all.set(name, value);
        }
        for (name, value) in &given.0 {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                let remedy = "Give a name without `=`, and no null character";
                return Err(Error::invalid(format!("the variable {name:?} cannot be set"), remedy));
            }
            if !(is_of_session(name.as_ref()) && env::var(name).as_ref() == Ok(value)) {
                all.set(name, value);
            }
        }
        Ok(all)
    }

    pub(super) fn set(&mut self, name: impl AsRef<OsStr>, value: impl Into<OsString>) {
        // Windows ignores the case of a name, and usually has `Path`.
        let name = name.as_ref();
        let name = if cfg!(windows) { name.to_ascii_uppercase() } else { name.to_owned() };
        self.0.insert(name, value.into());
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(is_yes)
    }

    pub(super) fn home(&self) -> Option<PathBuf> {
        self.get(HOME).map(PathBuf::from).or_else(env::home_dir)
    }

    /// Whether the client finds that root by itself.
    pub(super) fn has_as_default(&self, root: &Path) -> bool {
        self.get(ROOT_VARIABLE).is_none()
            && self.home().is_some_and(|home| home.join(".claude") == root)
    }

    /// The file in which the client notes the folders that the user has trusted.
    pub(super) fn client_state(&self) -> Option<PathBuf> {
        Some(self.get(ROOT_VARIABLE).map(PathBuf::from).or_else(|| self.home())?.join(CLIENT_STATE))
    }

    /// The file to run for that name or path. One that is not found is left for the start to report.
    pub(super) fn find_program(&mut self, program: &Path) -> PathBuf {
        if program != Path::new(DEFAULT_PROGRAM) {
            return program.to_owned();
        }
        let is_in = |folder: &Path| {
            let mut files =
                ENDINGS.iter().map(|ending| folder.join(program).with_extension(ending));
            // A relative folder would be the agent's own, which may not be trusted.
            files.find(|file| folder.is_absolute() && is_program(file))
        };
        let mut path = Vec::from_iter(self.get(PATH).into_iter().flat_map(env::split_paths));
        if let Some(found) = path.iter().find_map(|folder| is_in(folder)) {
            return found;
        }
        let mut folders = INSTALL_FOLDERS.iter().filter_map(|(variable, folder)| match variable {
            Some(variable) => Some(Path::new(self.get(variable)?).join(folder)),
            None => Some(PathBuf::from(folder)),
        });
        let Some((found, folder)) = folders.find_map(|folder| Some((is_in(&folder)?, folder)))
        else {
            return program.to_owned();
        };
        // npm's script needs the `node` that lies beside it.
        path.push(folder);
        if let Ok(path) = env::join_paths(path) {
            self.set(PATH, path);
        }
        found
    }

    fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str)
    }
}

/// Whether a variable's value is not a word that the client takes for no.
pub(super) fn is_yes(value: &OsStr) -> bool {
    !["", "0", "false", "no", "off"].iter().any(|no| value.eq_ignore_ascii_case(no))
}

fn is_program(file: &Path) -> bool {
    #[cfg(unix)]
    if rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_err() {
        return false;
    }
    file.is_file()
}

fn is_of_session(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    SESSION_VARIABLES.iter().any(|it| *it == name || (it.ends_with('_') && name.starts_with(it)))
}
