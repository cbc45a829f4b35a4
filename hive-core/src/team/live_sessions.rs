//! The sessions that are running now, and finding one of them.

use std::{cmp::Reverse, collections::BTreeMap, path::Path, slice};

use super::files::TeamFiles;
use crate::{
    error::Result,
    format::{
        config::ConfigFile,
        registry::{ClientProcess, SessionRecord},
    },
    model::{Listing, LiveSession, Problem, SessionStatus, TeamConfig},
    session::{
        Leads,
        registry::{self, only, record_named},
    },
    store::{Operation, real_path, socket},
};

/// Newest first.
pub(crate) fn list(op: Operation<'_>) -> Result<Listing<LiveSession>> {
    let Listing { entries: records, mut problems } = session_records(op)?;
    let leads =
        if records.is_empty() { Leads::new() } else { present_leads(op, &records, &mut problems)? };
    let sessions = records.iter().map(|record| describe(record, team_of(record, &leads)));
    Ok(Listing { entries: sessions.collect::<Result<_>>()?, problems })
}

/// The session with that name or id.
pub(crate) fn named(op: Operation<'_>, name: &str) -> Result<LiveSession> {
    with_team(op, record_named(op, &session_records(op)?, name)?)
}

/// The session that works in that folder, or else in the nearest folder above it.
pub(crate) fn in_directory(op: Operation<'_>, directory: &Path) -> Result<LiveSession> {
    let (directory, records) = (real_path::of_directory(directory)?, session_records(op)?);
    let mut by_depth: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (record, cwd) in records.iter().filter_map(|it| Some((it, it.cwd.as_ref()?))) {
        if let Some(depth) = real_path::depth_if_above(cwd, &directory)? {
            by_depth.entry(depth).or_default().push(record);
        }
    }
    let nearest = by_depth.into_values().next_back().unwrap_or_default();
    with_team(op, only(op, &records, &nearest, &format!("works in {}", directory.display()))?)
}

/// The session of a team's lead, under whatever id a clear has given it.
pub(crate) fn of_lead(op: Operation<'_>, team: &str, config: &TeamConfig) -> Result<LiveSession> {
    let (records, process) = (session_records(op)?, ClientProcess::of_lead(config));
    let newest = records.iter().find(|record| match &process {
        Some(process) => record.process.is(process),
        None => config.lead_session_id.as_ref() == Some(&record.session_id),
    });
    let record = only(op, &records, newest.as_slice(), &format!("leads the team {team:?}"))?;
    describe(&record, Some(team))
}

/// Newest first, and without the peers.
fn session_records(op: Operation<'_>) -> Result<Listing<SessionRecord>> {
    let mut records = registry::live_records(op)?;
    records.entries.retain(|record| !record.is_peer);
    records.entries.sort_by_key(|record| Reverse((record.process.ran_at, record.process.pid)));
    Ok(records)
}

/// If its team's config cannot be read, the session has no team. Only [`list`] reports that problem.
fn with_team(op: Operation<'_>, record: SessionRecord) -> Result<LiveSession> {
    let leads = present_leads(op, slice::from_ref(&record), &mut Vec::new())?;
    describe(&record, team_of(&record, &leads))
}

fn team_of<'a>(record: &SessionRecord, leads: &'a Leads) -> Option<&'a str> {
    leads.get(&record.session_id).map(|(team, _)| team.as_str())
}

fn describe(record: &SessionRecord, team: Option<&str>) -> Result<LiveSession> {
    let record = record.clone();
    Ok(LiveSession {
        reachable: record.socket.as_deref().map_or(Ok(false), socket::is_own)?,
        pid: record.process.pid,
        session_id: record.session_id,
        name: record.name,
        cwd: record.cwd,
        // As in the client's own list.
        status: record.runs_only_a_command.then_some(SessionStatus::Busy).or(record.status),
        waiting_for: record.waiting_for,
        team: team.map(str::to_owned),
        version: record.version,
        started_at: record.process.ran_at,
    })
}

/// The leads of the teams that still have their folders.
pub(crate) fn present_leads(
    op: Operation<'_>,
    records: &[SessionRecord],
    problems: &mut Vec<Problem>,
) -> Result<Leads> {
    let mut leads = Leads::new();
    for team in TeamFiles::all(op.read_only())? {
        // No handle is kept, so nothing needs remembering for a restore.
        let loaded = match op.load::<ConfigFile>(&team.config) {
            Ok(loaded) => loaded,
            Err(error) => {
                problems.push(error.into_problem()?);
                continue;
            }
        };
        let Some(config) = loaded.config() else { continue };
        let names = (team.name.clone(), config.lead_name().to_owned());
        if let Some(id) = &config.lead_session_id {
            leads.entry(id.clone()).or_insert_with(|| names.clone());
        }
        let Some(process) = ClientProcess::of_lead(config) else { continue };
        for record in records.iter().filter(|record| record.process.is(&process)) {
            // A running lead's team replaces one that a killed lead has left for the same session.
            if registry::is_alive(Some(&record.process))? != Some(false)
                || !leads.contains_key(&record.session_id)
            {
                leads.insert(record.session_id.clone(), names.clone());
            }
        }
    }
    Ok(leads)
}
