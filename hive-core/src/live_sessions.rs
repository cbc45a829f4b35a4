//! The sessions that are running now, and finding one of them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    path::Path,
    slice,
};

use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    format::registry::{ClientProcess, SessionRecord},
    layout::SESSIONS,
    model::{LEAD, Listing, LiveSession, Problem, SessionStatus, TeamConfig},
    registry,
    store::{Operation, real_path, socket},
    team_files::TeamFiles,
};

/// A team's name and its lead's, by the id of the lead's session.
pub(crate) type Leads = HashMap<String, (String, String)>;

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

/// The record among those that has that name or id.
pub(crate) fn record_named(
    op: Operation<'_>,
    records: &Listing<SessionRecord>,
    name: &str,
) -> Result<SessionRecord> {
    let found =
        records.iter().filter(|it| it.name.as_deref() == Some(name) || it.session_id == name);
    only(op, records, &Vec::from_iter(found), &format!("has the name or id {name:?}"))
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

/// The one record that was `found` among them `all`. `fits` completes "no running session …".
fn only(
    op: Operation<'_>,
    all: &Listing<SessionRecord>,
    found: &[&SessionRecord],
    fits: &str,
) -> Result<SessionRecord> {
    let error = match found {
        [record] => return Ok((*record).clone()),
        [] => {
            let running = list_or_none(all.iter().map(|it| format!("{:?}", it.label())));
            let mut reason = format!("no running session {fits} (running: {running})");
            if let Some(Problem { path, reason: cause, .. }) = all.problems.first() {
                reason += &format!(", unless it is that of {}: {cause}", path.display());
            }
            let remedy = "Check the root, or wait if it has only just started. The oldest releases \
                keep no record, so use `send` on their team";
            Error::new(ErrorKind::NotFound, reason, remedy)
        }
        _ => {
            let ids = Vec::from_iter(found.iter().map(|record| record.session_id.clone()));
            let reason = format!("more than one running session {fits}: {}", list_or_none(&ids));
            let remedy = "Give one of those ids, or pick one from `live_sessions`";
            Error::new(ErrorKind::Ambiguous, reason, remedy).with_candidates(ids)
        }
    };
    Err(error.at(&op.root().join(SESSIONS)))
}

/// A config that cannot be read only leaves it without a team, and the listing has that problem.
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
        let config = match Error::unless_not_found(team.live_config(op.read_only())) {
            Ok(config) => config.flatten(),
            Err(error) => {
                problems.push(error.into_problem()?);
                None
            }
        };
        let Some(config) = config else { continue };
        let process = ClientProcess::of_lead(&config);
        let now_in = records
            .iter()
            .filter(|record| process.as_ref().is_some_and(|it| record.process.is(it)));
        let lead = config.lead().map_or(LEAD, |lead| &lead.name);
        let names = (team.name.clone(), lead.to_owned());
        // A running lead's team replaces one that a killed lead has left for the same session.
        if let Some(id) = &config.lead_session_id {
            leads.entry(id.clone()).or_insert_with(|| names.clone());
        }
        for record in now_in {
            if registry::is_alive(Some(&record.process))? != Some(false)
                || !leads.contains_key(&record.session_id)
            {
                leads.insert(record.session_id.clone(), names.clone());
            }
        }
    }
    Ok(leads)
}
