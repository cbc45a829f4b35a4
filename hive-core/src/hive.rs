//! The root folder, and the way to everything in it.

use std::{
    env, io,
    path::{self, Path, PathBuf},
};

use crate::{
    Error, ErrorKind, Options, Result, TaskList, Team, TeamConfig, TeamOptions,
    format::names,
    store::{Store, is_symlink_loop},
    team::{Home, list_or_none},
};

/// A Claude Code root folder, usually `~/.claude`.
///
/// Opening and reading take no lock and write nothing, except to mend a config that the client has
/// emptied or torn.
#[derive(Clone, Debug)]
pub struct Hive {
    pub(crate) store: Store,
}

impl Hive {
    /// Opens the root at that path, which need not exist yet.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the path is empty, or something other than a folder is there.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(root, Options::new())
    }

    /// [`open`](Self::open), with options.
    pub fn open_with(root: impl AsRef<Path>, options: Options) -> Result<Self> {
        let remedy = "Give the folder that holds `teams` and `tasks`";
        let root = path::absolute(root.as_ref()).map_err(|error| {
            Error::invalid(format!("the root is not a usable path: {error}"), remedy)
        })?;
        if root.exists() && !root.is_dir() {
            return Err(Error::invalid("the root is not a folder", remedy).at(&root));
        }
        Ok(Self { store: Store::new(root, options) })
    }

    /// Opens the user's own root: `CLAUDE_CONFIG_DIR`, else `~/.claude`.
    ///
    /// # Errors
    ///
    /// `not_found` if there is neither that variable nor a home folder.
    pub fn discover() -> Result<Self> {
        Self::discover_with(Options::new())
    }

    /// [`discover`](Self::discover), with options.
    pub fn discover_with(options: Options) -> Result<Self> {
        let configured = env::var_os("CLAUDE_CONFIG_DIR").filter(|root| !root.is_empty());
        let root = configured.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".claude")));
        let remedy = "Set CLAUDE_CONFIG_DIR, or give the root's path";
        Self::open_with(
            root.ok_or_else(|| Error::new(ErrorKind::NotFound, "there is no home folder", remedy))?,
            options,
        )
    }

    wait_controls!(store);

    /// The root's absolute path.
    pub fn root(&self) -> &Path {
        self.store.root()
    }

    /// The names of the teams, sorted. One that is split over two folders is named once.
    pub fn teams(&self) -> Result<Vec<String>> {
        Ok(Home::all(self.store.begin())?.into_iter().map(|home| home.name).collect())
    }

    /// Opens a team by its name, or by the name of one of its folders.
    ///
    /// # Errors
    ///
    /// `not_found`, listing the teams, if there is no such team.
    pub fn team(&self, name: &str) -> Result<Team> {
        names::check("team name", name)?;
        let op = self.store.begin();
        match Home::find(op, name)? {
            Some(home) => Team::open(op, self.store.clone(), home),
            None => Err(self.no_team(&format!("is named {name:?}"), &Home::all(op)?)),
        }
    }

    /// Creates a team whose only member is `team-lead`.
    ///
    /// # Errors
    ///
    /// `already_exists` if the name, or one that maps to the same folder, is taken.
    /// `invalid_input` unless it is made of lower-case letters, digits and `-`.
    pub fn create_team(&self, name: &str) -> Result<Team> {
        self.create_team_with(name, TeamOptions::new())
    }

    /// [`create_team`](Self::create_team), with details.
    pub fn create_team_with(&self, name: &str, options: TeamOptions) -> Result<Team> {
        Team::create(&self.store, name, &options)
    }

    /// The team with a member working in that folder, or else in the nearest folder above it.
    ///
    /// # Errors
    ///
    /// `not_found` if there is none, and `ambiguous`, naming the candidates, if there are several.
    pub fn team_for_directory(&self, directory: impl AsRef<Path>) -> Result<Team> {
        let directory = resolve(directory.as_ref())?.ok_or_else(|| {
            Error::invalid("the directory is not a usable path", "Give an absolute path")
        })?;
        self.best_team(&format!("works in {}", directory.display()), |config| {
            let mut nearest = None;
            for cwd in config.members.iter().filter_map(|member| member.cwd.as_deref()) {
                let above = resolve(cwd)?.filter(|folder| directory.starts_with(folder));
                nearest = nearest.max(above.map(|folder| folder.components().count()));
            }
            Ok(nearest)
        })
    }

    /// The team that this session leads.
    ///
    /// # Errors
    ///
    /// As for [`team_for_directory`](Self::team_for_directory).
    pub fn team_for_session(&self, session_id: &str) -> Result<Team> {
        self.best_team(&format!("is led by session {session_id:?}"), |config| {
            Ok((config.lead_session_id.as_deref() == Some(session_id)).then_some(0))
        })
    }

    /// The names of the task lists, sorted: those of teams, of lone sessions and any others.
    pub fn task_lists(&self) -> Result<Vec<String>> {
        self.store.begin().folders_in(&self.root().join("tasks"))
    }

    /// A task list by name. If it does not exist, it is empty, and its first task creates it.
    pub fn task_list(&self, name: &str) -> Result<TaskList> {
        TaskList::named(self.store.clone(), name)
    }

    /// The one team with the highest score.
    fn best_team(
        &self,
        fits: &str,
        score: impl Fn(&TeamConfig) -> Result<Option<usize>>,
    ) -> Result<Team> {
        let op = self.store.begin().read_only();
        let mut homes = Home::all(op)?;
        let (mut candidates, mut denied) = (Vec::new(), None);
        for (index, home) in homes.iter().enumerate() {
            // One config that cannot be read must not hide the other teams.
            let config = match home.live_config(op) {
                Err(error) if error.is_damage() => {
                    home.as_if_mended(op).map(|file| file.map(|file| file.config))
                }
                Err(error) if error.is_about_one_file() => {
                    denied = Some(error);
                    continue;
                }
                config => config,
            };
            if let Some(config) = Error::unless_not_found(config)?.flatten() {
                candidates.extend(score(&config)?.map(|score| (score, index)));
            }
        }
        let best = candidates.iter().map(|(score, _)| *score).max();
        candidates.retain(|(score, _)| Some(*score) == best);
        match candidates[..] {
            // It may be the one that could not be read.
            [] => Err(denied.unwrap_or_else(|| self.no_team(fits, &homes))),
            [(_, index)] => Ok(Team::new(self.store.clone(), homes.swap_remove(index))),
            _ => {
                let names = list_or_none(candidates.iter().map(|(_, index)| &homes[*index].name));
                let reason = format!("more than one team {fits}: {names}");
                Err(Error::new(ErrorKind::Ambiguous, reason, "Open one of them by name")
                    .at(&self.root().join("teams")))
            }
        }
    }

    fn no_team(&self, fits: &str, homes: &[Home]) -> Error {
        let teams = list_or_none(homes.iter().map(|home| &home.name));
        let reason = format!("no team {fits} (teams: {teams})");
        let remedy = "Check the name and the root. A lead removes its team when it exits";
        Error::new(ErrorKind::NotFound, reason, remedy).at(&self.root().join("teams"))
    }
}

/// The path without symlinks, or as it stands if it leads nowhere that this user can see.
fn resolve(path: &Path) -> Result<Option<PathBuf>> {
    use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound, PermissionDenied};
    match path.canonicalize() {
        Ok(resolved) => Ok(Some(resolved)),
        Err(error) => match error.kind() {
            NotFound | NotADirectory | PermissionDenied | InvalidInput | InvalidFilename => {
                Ok(path::absolute(path).ok())
            }
            _ if is_symlink_loop(&error) => Ok(None),
            _ => Err(Error::io("resolve it", path, error)),
        },
    }
}
