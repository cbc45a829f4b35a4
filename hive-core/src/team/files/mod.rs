//! One team's files: finding them, reading its config, and telling whether it has ended.

mod agents;
mod archive;
mod new_members;
mod own_sends;
mod receivers;
mod restore;
mod roster;

use std::{collections::HashSet, fmt, ops::Deref, path::PathBuf, sync::Arc};

use jiff::Timestamp;

pub(crate) use self::{
    agents::KnownAgent,
    own_sends::{KEPT_BYTES, KEPT_MESSAGES, OwnSend},
    receivers::{ProcessLock, ReceiverEntry},
    roster::{check_name_is_free, is_unknown_owner},
};
use self::{archive::ArchivedIds, own_sends::OwnSends, restore::Reading};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{config::ConfigFile, names},
    layout::{CONFIG, TEAMS, TeamPaths},
    model::TeamConfig,
    session::{Index, TranscriptScope, TranscriptSource},
    store::{FolderIdentity, Loaded, Operation, Plan, Write, fork::ForkSafeMutex},
};

pub(crate) type LoadedConfig = Arc<Loaded<ConfigFile>>;

/// The files of the team that was at those paths when this was made.
pub(crate) struct TeamFiles {
    paths: TeamPaths,
    pub(crate) had_config: bool,
    pub(crate) own_sends: OwnSends,
    archived_ids: ArchivedIds,
    last_read: ForkSafeMutex<Option<Reading>>,
    identity: Identity,
}

impl fmt::Debug for TeamFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TeamFiles").field("paths", &self.paths).finish_non_exhaustive()
    }
}

impl Deref for TeamFiles {
    type Target = TeamPaths;

    fn deref(&self) -> &TeamPaths {
        &self.paths
    }
}

/// What tells a team from a later one of the same name.
#[derive(Clone, Copy, Default)]
struct Identity {
    created_at: Option<Timestamp>,
    /// Compared in place of the time when a config has none, as a repaired one may not.
    folder: Option<FolderIdentity>,
}

impl TeamFiles {
    /// Every team, sorted by name.
    pub(crate) fn all(op: Operation<'_>) -> Result<Vec<Self>> {
        let mut teams = Vec::new();
        for folder in op.folders_in(&op.root().join(TEAMS))? {
            match Self::at(op, &folder) {
                // A symlink out of the root is no team of this root's.
                Err(error) if error.is_damage() => {}
                // It is listed all the same, and opening it says why that fails.
                Err(error) if error.is_about_one_file() => {
                    let paths = TeamPaths::new(op.root(), &folder, None);
                    teams.push(Self::new(paths, true, Identity::default()));
                }
                files => teams.extend(files?),
            }
        }
        let split = teams.iter().filter(|files| files.is_split());
        let second_folders: HashSet<PathBuf> = split.map(|it| it.mail_folder.clone()).collect();
        teams.retain(|files| files.had_config || !second_folders.contains(&files.folder));
        teams.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(teams)
    }

    /// The team that the name leads to. A folder with a config wins over one without.
    pub(crate) fn find(op: Operation<'_>, name: &str) -> Result<Option<Self>> {
        let mut folders = vec![names::config_folder(name), names::path_name(name)];
        if names::is_literal(name) {
            folders.insert(0, name.to_owned());
        }
        folders.dedup();
        let mut without_config = None;
        for folder in folders {
            match Self::at(op, &folder)? {
                Some(files) if files.had_config => return Ok(Some(files)),
                other => without_config = without_config.or(other),
            }
        }
        Ok(without_config)
    }

    /// The team in that folder of `teams`.
    pub(crate) fn at(op: Operation<'_>, folder_name: &str) -> Result<Option<Self>> {
        if names::is_deleted_team(folder_name) {
            return Ok(None);
        }
        let folder = op.root().join(TEAMS).join(folder_name);
        op.check_inside_root(&folder)?;
        let Some(folder_identity) = op.folder_identity(&folder)? else { return Ok(None) };
        let files = |had_config, given_name: Option<&String>, created_at| {
            let given_name = given_name
                .filter(|name| names::config_folder(name).eq_ignore_ascii_case(folder_name));
            let identity = Identity { created_at, folder: Some(folder_identity) };
            Self::new(
                TeamPaths::new(op.root(), folder_name, given_name.cloned()),
                had_config,
                identity,
            )
        };
        // With a damaged config, its mail and tasks can still be read. The other calls say why not.
        let loaded = Error::unless_damaged(op.load::<ConfigFile>(&folder.join(CONFIG)))?;
        let Some(loaded) = loaded else {
            let restored = Error::unless_not_found(files(true, None, None).as_if_restored(op))?;
            let Some(restored) = restored else { return Ok(None) };
            let name = restored.as_ref().and_then(|file| file.config.name.as_ref());
            return Ok(Some(files(true, name, None)));
        };
        Ok(Some(match loaded.config() {
            Some(config) => files(true, config.name.as_ref(), config.created_at),
            None => files(false, None, None),
        }))
    }

    /// A team that Hive has just created.
    pub(crate) fn created(op: Operation<'_>, name: &str, created_at: Timestamp) -> Result<Self> {
        let folder = op.folder_identity(&op.root().join(TEAMS).join(name))?;
        let identity = Identity { created_at: Some(created_at), folder };
        Ok(Self::new(TeamPaths::new(op.root(), name, None), true, identity))
    }

    fn new(paths: TeamPaths, had_config: bool, identity: Identity) -> Self {
        let (own_sends, archived_ids, last_read) = Default::default();
        Self { paths, had_config, own_sends, archived_ids, last_read, identity }
    }

    /// For a team whose config is damaged: its paths as a split team, if a second folder holds its
    /// inboxes.
    pub(crate) fn as_split(&self, op: Operation<'_>) -> Result<Option<Self>> {
        let teams = op.root().join(TEAMS);
        let mut siblings = Vec::new();
        for other in op.folders_in(&teams)? {
            if !self.folder.ends_with(&other)
                && self.folder.ends_with(names::config_folder(&other))
                && !op.exists(&teams.join(&other).join(CONFIG))?
            {
                siblings.push(other);
            }
        }
        if siblings.len() > 1 {
            let reason = format!("the team's inboxes could be in any of {}", siblings.join(", "));
            return Err(Error::new(ErrorKind::Ambiguous, reason, "Mend the config by hand")
                .at(&self.config));
        }
        let Some(name) = siblings.pop() else { return Ok(None) };
        let paths = TeamPaths::new(op.root(), &names::config_folder(&name), Some(name));
        Ok(Some(Self::new(paths, true, self.identity)))
    }

    /// `None` if its config had no such time, or could not be read.
    pub(crate) fn created_at(&self) -> Option<Timestamp> {
        self.identity.created_at
    }

    /// The stems of the inbox files, sorted.
    pub(crate) fn inbox_names(&self, op: Operation<'_>) -> Result<Vec<String>> {
        let files = op.names_in(&self.inboxes)?;
        let stems = files.iter().filter_map(|file| file.strip_suffix(".json"));
        let mut stems: Vec<String> =
            stems.filter(|stem| names::is_literal(stem)).map(str::to_owned).collect();
        stems.sort_unstable();
        Ok(stems)
    }

    /// Reads the config, restoring it if need be. Fails as `not_found` if the team has ended.
    pub(crate) fn load(&self, op: Operation<'_>) -> Result<LoadedConfig> {
        self.with_restore(op, || match op.load::<ConfigFile>(&self.config) {
            Ok(loaded) if self.had_config && loaded.content.is_none() => Err(self.ended()),
            Ok(loaded) => {
                // Remember it even if it is a later team's, so that this handle never restores its
                // own team's config over that one.
                self.remember(op, &loaded)?;
                self.check_same_team(op, loaded.config()).map(|()| loaded)
            }
            // The damaged config may belong to a later team of the same name.
            Err(error) if error.is_damage() => self.check_same_team(op, None).and(Err(error)),
            Err(error) => Err(error),
        })
    }

    /// Fails as `not_found` unless the team in the folder, with that config, is still this one.
    fn check_same_team(&self, op: Operation<'_>, now: Option<&TeamConfig>) -> Result<()> {
        let is_same = match (self.identity.created_at, now.and_then(|now| now.created_at)) {
            (Some(then), Some(now)) => then == now,
            _ => op.folder_identity(&self.folder)? == self.identity.folder,
        };
        if is_same { Ok(()) } else { Err(self.ended()) }
    }

    fn ended(&self) -> Error {
        let reason = format!("the team {:?} has ended", self.name);
        Error::new(ErrorKind::NotFound, reason, "Open it again if a new team has taken its name")
            .at(&self.folder)
    }

    /// [`Operation::write`], for a change that reads this team's config.
    pub(crate) fn write<T>(
        &self,
        op: Operation<'_>,
        how: Write<'_>,
        mut stage: impl FnMut(&mut Plan<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with_restore(op, || op.write(how, &mut stage))
    }

    pub(crate) fn transcripts(self: &Arc<Self>, index: &Index) -> TranscriptSource {
        let files = Arc::clone(self);
        TranscriptSource::new(index, move |op| Ok(files.load(op)?.scope(&files.name)))
    }

    pub(crate) fn live_config(&self, op: Operation<'_>) -> Result<Option<Arc<TeamConfig>>> {
        Ok(self.load(op)?.content.as_ref().map(|file| Arc::clone(&file.config)))
    }

    /// Makes a change depend on the team still being there, with this roster.
    pub(crate) fn assume_alive(&self, plan: &mut Plan<'_>) -> Result<LoadedConfig> {
        let loaded = self.load(plan.op())?;
        plan.assume(&loaded.file);
        Ok(loaded)
    }

    /// Has the folders of the inboxes made, if they are missing.
    pub(crate) fn need_inboxes(&self, plan: &mut Plan<'_>) {
        if self.is_split() {
            plan.need_folder(&self.mail_folder);
        }
        plan.need_folder(&self.inboxes);
    }
}

impl Loaded<ConfigFile> {
    pub(crate) fn scope(&self, team: &str) -> TranscriptScope {
        TranscriptScope::of_team(team, self.config(), self.file.modified())
    }

    pub(crate) fn config(&self) -> Option<&TeamConfig> {
        self.content.as_ref().map(|file| &*file.config)
    }
}

/// For a file that repair does not mend, which is the usual remedy for `corrupt`.
fn with_remedy_if_corrupt(error: Error, remedy: &'static str) -> Error {
    if error.kind() == ErrorKind::Corrupt { error.with_remedy(remedy) } else { error }
}
