//! Finding sessions among thousands, without knowing which project folder holds them.

use std::{
    collections::{BTreeMap, HashSet},
    ops::ControlFlow,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    format::transcript::row::{Kind, Row},
    json::Raw,
    layout::PROJECTS,
    model::Problem,
    store::{
        Operation, tail,
        tail::{Listed, Tail},
    },
};

/// Up to this many project folders are all checked on every refresh.
const FEW_FOLDERS: usize = 64;

/// With more, those that hold none of the team's sessions are checked this often.
const SWEEP: Duration = Duration::from_secs(1);

/// A file's time can lag the clock, by up to 2 s on some filesystems.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Discovery {
    projects: Listed,
    folders: BTreeMap<String, Folder>,
    swept: Option<Instant>,
    /// The files of the session that is sought by its id.
    pub(super) leads: Vec<PathBuf>,
    /// The sessions of teammates, of any team.
    pub(super) teammates: Vec<Head>,
}

/// What a teammate's session says in its first turn.
pub(super) struct Head {
    pub(super) path: PathBuf,
    pub(super) team: String,
    pub(super) started: Option<Timestamp>,
}

#[derive(Default)]
struct Folder {
    listed: Listed,
    known: HashSet<String>,
    /// Sessions that have had no turn yet.
    undecided: Vec<Tail>,
    /// Why some of it could not be read at the last look.
    failure: Option<Error>,
    /// No session has started in it in the time that is of interest.
    is_old: bool,
    in_use: bool,
}

/// How far back to look for teammates' sessions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Nowhere,
    Since(Timestamp),
    Everywhere,
}

impl Reach {
    fn covers(self, modified: SystemTime) -> bool {
        match self {
            Self::Nowhere => false,
            Self::Since(time) => {
                let modified = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
                let millis = modified.saturating_add(CLOCK_SLACK).as_millis();
                u128::try_from(time.as_millisecond()).map_or(true, |since| millis >= since)
            }
            Self::Everywhere => true,
        }
    }
}

impl Discovery {
    /// Has the next refresh check every folder.
    pub(super) fn check_all_next(&mut self) {
        self.swept = None;
    }

    /// The folders that may hold sessions which have not been found.
    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.folders
            .values()
            .filter_map(|folder| Some(Problem::new(folder.failure.as_ref()?, None)))
    }

    /// Those of the problems that are likely to hide a session. Another user's old folder is not.
    pub(super) fn failures(&self) -> impl Iterator<Item = &Error> {
        self.folders.values().filter(|folder| !folder.is_old).flat_map(|folder| &folder.failure)
    }

    pub(super) fn refresh(
        &mut self,
        op: Operation<'_>,
        session: Option<&str>,
        reach: Reach,
    ) -> Result<()> {
        let projects = op.root().join(PROJECTS);
        let result = self.look(op, &projects, session, reach);
        if result.is_err() {
            // Forget the listing, so that the next call does not skip a folder that this one did
            // not finish.
            self.projects = Listed::default();
            self.folders.values_mut().for_each(|folder| folder.listed = Listed::default());
        }
        result
    }

    fn look(
        &mut self,
        op: Operation<'_>,
        projects: &Path,
        session: Option<&str>,
        reach: Reach,
    ) -> Result<()> {
        if self.projects.change(projects)?.is_some() {
            for name in op.names_in(projects)? {
                self.folders.entry(name).or_default();
            }
            self.check_all_next();
        }
        let sweep =
            self.folders.len() <= FEW_FOLDERS || self.swept.is_none_or(|at| at.elapsed() > SWEEP);
        for (name, folder) in self.folders.iter_mut().filter(|(_, folder)| sweep || folder.in_use) {
            op.check_cancelled()?;
            let path = projects.join(name);
            let scanned = folder.scan(op, &path, session, reach, &mut self.leads);
            let decided = folder.decide(op, &mut self.teammates);
            folder.failure = None;
            for error in [scanned, decided].into_iter().filter_map(Result::err) {
                folder.listed = Listed::default();
                if !error.is_about_one_file() {
                    return Err(error);
                }
                folder.failure = Some(error);
            }
        }
        if sweep {
            self.swept = Some(Instant::now());
        }
        Ok(())
    }
}

impl Folder {
    /// Looks for new sessions, if the folder has changed.
    fn scan(
        &mut self,
        op: Operation<'_>,
        folder: &Path,
        session: Option<&str>,
        reach: Reach,
        leads: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let Some(modified) = self.listed.change(folder)? else { return Ok(()) };
        // A new file changes its folder's time, so an old folder holds no new session.
        self.is_old = !reach.covers(modified);
        let lead = session.map(|id| folder.join(format!("{id}.jsonl")));
        if let Some(lead) = lead.filter(|lead| !leads.contains(lead))
            && op.exists(&lead)?
        {
            op.check_inside_root(folder)?;
            leads.push(lead);
            self.in_use = true;
        }
        if self.is_old {
            return Ok(());
        }
        for name in op.names_in(folder)? {
            if name.ends_with(".jsonl") && !self.known.contains(&name) {
                let path = folder.join(&name);
                if tail::modified(&path)?.is_some_and(|time| reach.covers(time)) {
                    self.undecided.push(Tail::new(path));
                }
                self.known.insert(name);
            }
        }
        Ok(())
    }

    /// Reads each new session as far as its first turn, which names a teammate if it is one's.
    fn decide(&mut self, op: Operation<'_>, teammates: &mut Vec<Head>) -> Result<()> {
        let mut outcome = Ok(());
        for index in (0..self.undecided.len()).rev() {
            let tail = &mut self.undecided[index];
            let mut first_turn = None;
            let read = tail.read(op, |line| match line.ok().and_then(Row::parse) {
                Some(row) if matches!(row.kind, Kind::User | Kind::Assistant) => {
                    first_turn = Some((row.agent.and(row.team).and_then(Raw::string), row.time()));
                    ControlFlow::Break(())
                }
                _ => ControlFlow::Continue(()),
            });
            match read {
                Err(error) if error.is_about_one_file() => outcome = Err(error),
                read => drop(read?),
            }
            if let Some((team, started)) = first_turn {
                let path = self.undecided.swap_remove(index).path().to_owned();
                self.in_use |= team.is_some();
                teammates.extend(team.map(|team| Head { path, team, started }));
            }
        }
        outcome
    }
}
