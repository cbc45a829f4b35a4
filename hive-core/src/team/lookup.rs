//! Finding a team by a folder or by a session.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::Team;
use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    format::registry::ClientProcess,
    layout::TEAMS,
    model::TeamConfig,
    session::{Index, links, registry},
    store::{Operation, Store, real_path},
    team::files::TeamFiles,
};

type Candidate = (Team, Arc<TeamConfig>);

/// The teams that have a config.
pub(crate) struct TeamSearch<'a> {
    op: Operation<'a>,
    root: &'a Index,
    teams: Vec<Candidate>,
    /// Why a team could not be read, if one could not.
    denied: Option<Error>,
}

impl<'a> TeamSearch<'a> {
    pub(crate) fn new(store: &'a Store, root: &'a Index) -> Result<Self> {
        let op = store.begin().read_only();
        let mut search = Self { op, root, teams: Vec::new(), denied: None };
        for files in TeamFiles::all(op)? {
            // One config that cannot be read must not hide the other teams.
            let config = match files.live_config(op) {
                Err(error) if error.is_damage() => {
                    files.as_if_restored(op).map(|file| file.map(|file| file.config))
                }
                Err(error) if error.is_about_one_file() => {
                    search.denied = Some(error);
                    continue;
                }
                config => config,
            };
            let Some(config) = Error::unless_not_found(config)?.flatten() else { continue };
            search.teams.push((Team::new(store.clone(), root, files), config));
        }
        Ok(search)
    }

    pub(crate) fn by_directory(&self, directory: &Path) -> Result<Team> {
        let directory = real_path::of_directory(directory)?;
        let mut found = Vec::new();
        for entry @ (_, config) in &self.teams {
            let mut nearest = None;
            for cwd in config.members.iter().filter_map(|member| member.cwd.as_deref()) {
                nearest = nearest.max(real_path::depth_if_above(cwd, &directory)?);
            }
            found.extend(nearest.map(|depth| (entry, depth)));
        }
        self.best(&format!("works in {}", directory.display()), found)
    }

    /// Tries the cheapest evidence first, since every hook asks. `pid` is the session's process.
    pub(crate) fn by_session(&self, id: &str, pid: Option<u64>) -> Result<Team> {
        let mut found = Vec::new();
        for entry @ (team, config) in &self.teams {
            if config.lead_session_id.as_deref() == Some(id)
                || links::of_team(self.op, team.name(), config.created_at)?.contains_key(id)
            {
                found.push((entry, 1));
            } else if self.lead_runs(config, id, pid)? {
                found.push((entry, 0));
            }
        }
        if found.is_empty() && !self.teams.is_empty() {
            let teams = Vec::from_iter(self.teams.iter().map(|(team, it)| (team.name(), &**it)));
            for number in self.root.teams_that_may_include(self.op, id, &teams)? {
                let entry @ (team, _) = &self.teams[number];
                if Error::unless_not_found(team.transcripts.includes(self.op, id))? == Some(true) {
                    found.push((entry, 0));
                }
            }
        }
        self.best(&format!("has the session {id:?}"), found)
    }

    /// Whether the team's lead is the process of that session.
    fn lead_runs(&self, config: &TeamConfig, id: &str, pid: Option<u64>) -> Result<bool> {
        let Some(lead) = ClientProcess::of_lead(config) else { return Ok(false) };
        Ok(registry::record_of(self.op, &lead)?.is_some_and(|record| record.session_id == id)
            || (pid == Some(lead.pid) && registry::is_alive(Some(&lead))? == Some(true)))
    }

    /// The one team with the highest score, among those whose lead has not exited if there are any.
    fn best(&self, fits: &str, found: Vec<(&Candidate, usize)>) -> Result<Team> {
        let mut by_rank: BTreeMap<_, Vec<&Team>> = BTreeMap::new();
        for ((team, config), score) in &found {
            let is_dead =
                found.len() > 1 && registry::is_lead_alive(self.op, config)? == Some(false);
            by_rank.entry((!is_dead, score)).or_default().push(team);
        }
        match by_rank.into_values().next_back().as_deref() {
            // It may be the one that could not be read.
            None => Err(self.denied.clone().unwrap_or_else(|| no_team(self.op, fits))),
            Some(&[team]) => Ok(team.clone()),
            Some(teams) => {
                let names = Vec::from_iter(teams.iter().map(|team| team.name().to_owned()));
                let reason = format!("more than one team {fits}: {}", list_or_none(&names));
                let error = Error::new(ErrorKind::Ambiguous, reason, "Open one of them by name");
                Err(error.with_candidates(names).at(&self.op.root().join(TEAMS)))
            }
        }
    }
}

/// Says that no team fits, and lists the teams that there are.
pub(crate) fn no_team(op: Operation<'_>, fits: &str) -> Error {
    let teams = match TeamFiles::all(op) {
        Ok(teams) => list_or_none(teams.iter().map(|files| &files.name)),
        Err(error) => return error,
    };
    let reason = format!("no team {fits} (teams: {teams})");
    let remedy = "Check the name and the root. A lead removes its team when it exits";
    Error::new(ErrorKind::NotFound, reason, remedy).at(&op.root().join(TEAMS))
}
