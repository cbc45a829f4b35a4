//! Reading the files for one look.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    time::Duration,
};

use jiff::Timestamp;

use super::Follower;
use crate::{
    clock,
    error::{Error, Result},
    format::releases::TRANSCRIPT_DELAY,
    layout::{PROJECTS, SESSIONS, TASKS, TEAMS},
    model::{Problem, TeamConfig},
    store::Operation,
    task_board::TaskBoard,
    team_files::{LoadedConfig, TeamFiles},
    timeline::mail_files::ReadMail,
    transcripts::{TeamActivity, TranscriptScope},
    watch::CONFIG_GRACE,
};

/// What a look has read, beside the transcripts.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) config: Option<LoadedConfig>,
    pub(super) mail: ReadMail,
    pub(super) board: Option<TaskBoard>,
    pub(super) activity: Option<TeamActivity>,
    pub(super) problems: Vec<Problem>,
    pub(super) end: Option<TeamEnd>,
}

#[derive(Clone, Copy)]
pub(super) struct TeamEnd {
    /// Later rows are not the team's.
    pub(super) cutoff: Option<Timestamp>,
    /// When it ended, or else the last time at which it is known to have run.
    pub(super) time: Timestamp,
}

/// If the folder of all teams has changed this lately, the change is taken for this team's end.
const JUST_NOW: Duration = Duration::from_secs(5);

impl Follower {
    /// The folders whose changes concern it.
    pub(in crate::timeline) fn folders(&self, op: Operation<'_>) -> HashSet<PathBuf> {
        let mut folders = HashSet::from_iter(self.steps.folders().into_iter().map(PathBuf::from));
        folders.insert(op.root().join(PROJECTS));
        if let Some(files) = self.subject.team().and_then(|team| team.files.as_ref()) {
            folders.extend([TEAMS, TASKS, SESSIONS].map(|top| op.root().join(top)));
            folders.extend(
                [&files.folder, &files.mail_folder, &files.inboxes, &files.tasks].map(Clone::clone),
            );
        }
        folders
    }

    /// Looks at those files, and at the mail. False if they call for a [`scan`](Self::scan) instead.
    pub(in crate::timeline) fn look_at(
        &mut self,
        op: Operation<'_>,
        paths: &BTreeSet<PathBuf>,
    ) -> Result<bool> {
        self.look_started = clock::now();
        let files = self.subject.team().and_then(|team| team.files.clone());
        for path in paths {
            let is_mail = files.as_ref().is_some_and(|files| path.parent() == Some(&files.inboxes));
            if !is_mail && !self.steps.read_file(op, path)? {
                return Ok(false);
            }
        }
        let mut found = Findings::default();
        if let Some(files) = files {
            found.mail = self.mail.read(op, &files)?;
            if self.read_config(op, &mut found)? {
                return Ok(false);
            }
        }
        self.tell(found);
        Ok(true)
    }

    /// Looks at everything.
    pub(in crate::timeline) fn scan(&mut self, op: Operation<'_>) -> Result<()> {
        self.look_started = clock::now();
        let mut found = Findings::default();
        let mut has_ended = self.read_config(op, &mut found)?;
        if !has_ended {
            self.steps.read_all(op, self.scope.clone(), false)?;
            self.read_team(op, &mut found)?;
            self.read_activity(op, &mut found)?;
            // What was read may be a later team's, or only what this one's removal had left.
            has_ended = self.read_config(op, &mut Findings::default())?;
        }
        if has_ended {
            found = self.read_after_end(op)?;
        }
        found.problems.extend(self.steps.problems());
        self.tell(found);
        Ok(())
    }

    /// Says whether the team has ended. While its config is damaged, the last one holds.
    fn read_config(&mut self, op: Operation<'_>, found: &mut Findings) -> Result<bool> {
        let Some(team) = self.subject.team() else { return Ok(false) };
        let Some(files) = team.files.as_ref().filter(|_| self.told.team_ended_at.is_none()) else {
            return Ok(true);
        };
        match load_config(op, files) {
            Ok(Some(loaded)) => {
                self.set_scope(loaded.config());
                loaded.config().into_iter().for_each(|config| self.note_clients(config));
                found.config = Some(loaded);
            }
            Ok(None) => return Ok(true),
            Err(error) => found.problems.push(error.into_problem()?),
        }
        Ok(false)
    }

    pub(super) fn set_scope(&mut self, config: Option<&TeamConfig>) {
        if let Some(team) = self.subject.team() {
            self.scope = TranscriptScope::of_team(&team.details.name, config);
        }
    }

    fn read_team(&self, op: Operation<'_>, found: &mut Findings) -> Result<()> {
        let Some(team) = self.subject.team() else { return Ok(()) };
        if let Some(files) = &team.files {
            found.mail = self.mail.read(op, files)?;
        }
        // The client writes tasks in place, so every task's file has to be checked.
        match TaskBoard::read(op, &team.task_folder(op)) {
            Ok(board) => found.board = Some(board),
            Err(error) => found.problems.push(error.into_problem()?),
        }
        Ok(())
    }

    fn read_activity(&mut self, op: Operation<'_>, found: &mut Findings) -> Result<()> {
        let Some(team) = self.subject.team() else { return Ok(()) };
        let mut activity = self.steps.activity(op)?;
        let config = found.config.as_ref().and_then(|loaded| loaded.config());
        let members = config.map_or(&self.roster.members, |config| &config.members);
        match team.files.as_ref().map(|files| files.agents_among(op, members)) {
            Some(Err(error)) => found.problems.push(error.into_problem()?),
            agents => activity.agents = agents.transpose()?.unwrap_or_default(),
        }
        found.activity = Some(activity);
        Ok(())
    }

    fn read_after_end(&mut self, op: Operation<'_>) -> Result<Findings> {
        self.steps.read_all(op, self.scope.clone(), false)?;
        // A client writes its last rows after it has removed its team.
        let teams = op.version(&op.root().join(TEAMS))?;
        let removed = teams.map(|it| it.modified());
        let since_end = removed.and_then(|it| it.elapsed().ok()).unwrap_or_default();
        if self.steps.has_files() && self.told.team_ended_at.is_none() {
            op.store()
                .begin_for(TRANSCRIPT_DELAY.saturating_sub(since_end))
                .pause(TRANSCRIPT_DELAY)?;
        }
        self.steps.read_all(op, self.scope.clone(), true)?;
        let mut found = Findings::default();
        Error::unless_not_found(self.read_team(op, &mut found))?;
        let successor = self.subject.team().map(|team| team.successor(op)).transpose()?.flatten();
        let is_anothers = successor.is_some() || self.told.team_ended_at.is_some();
        found.mail.after_end(is_anothers);
        found.board = found.board.filter(|_| !is_anothers);
        let deleted = self.steps.team_deleted_after(self.scope.created_at);
        let cutoff = [deleted, successor, self.told.team_ended_at].into_iter().flatten().min();
        let removed = removed.filter(|_| since_end < JUST_NOW && successor.is_none());
        let signs = [
            removed.and_then(|it| it.try_into().ok()),
            self.log.totals.latest,
            self.steps.latest(),
        ];
        let last_sign = deleted.or(signs.into_iter().flatten().max()).unwrap_or_else(clock::now);
        let time = cutoff.map_or(last_sign, |cutoff| cutoff.min(last_sign));
        Ok(Findings { end: Some(TeamEnd { cutoff, time }), ..found })
    }
}

/// `None` if the team has ended. That cannot be taken back, so while its folder is there, an editor
/// that has moved the config away gets a moment to put it back.
fn load_config(op: Operation<'_>, files: &TeamFiles) -> Result<Option<LoadedConfig>> {
    let look = |_| {
        let loaded = Error::unless_not_found(files.load(op))?;
        let is_settled = loaded.is_some() || op.version(&files.folder)?.is_none();
        Ok(is_settled.then_some(loaded))
    };
    Ok(op.store().begin_for(CONFIG_GRACE).wait_for(look)?.flatten())
}
