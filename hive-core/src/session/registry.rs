//! The registry of running sessions, and whether their processes are still there.

use std::path::PathBuf;

use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    format::registry::{ClientProcess, SessionRecord},
    layout::{SESSIONS, record_path},
    model::{Listing, Problem, TeamConfig},
    store::{Operation, process, process::Described},
};

/// Every session's record, live or not. A killed session leaves its own behind.
pub(crate) fn records(op: Operation<'_>) -> Result<Listing<SessionRecord>> {
    let Listing { entries, problems } = records_in(op, SESSIONS)?;
    let sessions = entries.into_iter().map(|(_, record)| record).filter(|it| !it.is_peer);
    Ok(Listing { entries: sessions.collect(), problems })
}

/// The records of the sessions and the listed peers whose processes are known to be running.
pub(crate) fn live_records(op: Operation<'_>) -> Result<Listing<SessionRecord>> {
    let Listing { entries, problems } = records_in(op, SESSIONS)?;
    let mut live = Listing { entries: Vec::new(), problems };
    for (path, record) in entries {
        let problem =
            |reason: &str, remedy| Problem::new(&Error::conflict(reason, remedy).at(&path), None);
        match is_alive(Some(&record.process))? {
            Some(false) => {}
            _ if path != record_path(op.root(), record.process.pid) => live.problems.push(problem(
                "the record is of another process than its name says",
                "Remove it if it is a copy",
            )),
            Some(true) => live.entries.push(record),
            None => live.problems.push(problem(
                "its process is on another machine or in another container, so it cannot be checked",
                "Look from there, or remove the record if its session has ended",
            )),
        }
    }
    Ok(live)
}

/// The records in that folder of the root, each with its path.
pub(crate) fn records_in(
    op: Operation<'_>,
    folder: &str,
) -> Result<Listing<(PathBuf, SessionRecord)>> {
    let (mut records, is_registry) = (Listing::default(), folder == SESSIONS);
    // The registry's other files hold the sessions' secrets.
    let is_record = |name: &str| {
        name.strip_suffix(".json").is_some_and(|stem| !is_registry || stem.parse::<u64>().is_ok())
    };
    let folder = op.root().join(folder);
    let listed = op.load_each::<SessionRecord>(&folder, is_record, |name, loaded| {
        match loaded {
            Ok(it) => records.entries.extend(it.content.clone().map(|it| (folder.join(name), it))),
            Err(error) => records.problems.push(error.into_problem()?),
        }
        Ok(())
    });
    if let Err(error) = listed {
        records.problems.push(error.into_problem()?);
    }
    records.entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    records.problems.sort_by(|a: &Problem, b| a.path.cmp(&b.path));
    Ok(records)
}

/// The record of a client's process, which names the session that it is in now.
pub(crate) fn record_of(op: Operation<'_>, lead: &ClientProcess) -> Result<Option<SessionRecord>> {
    match op.load::<SessionRecord>(&record_path(op.root(), lead.pid)) {
        // The record only adds to what the transcripts tell, and `Hive::sessions` lists its fault.
        Err(error) if error.is_about_one_file() => Ok(None),
        loaded => Ok(loaded?.content.clone().filter(|it| !it.is_peer && it.process.is(lead))),
    }
}

/// The record of one of those sessions whose process started last.
pub(crate) fn latest_in(
    records: &[SessionRecord],
    is_wanted: impl Fn(&str) -> bool,
) -> Option<&SessionRecord> {
    let wanted = records.iter().filter(|record| is_wanted(&record.session_id));
    wanted.max_by_key(|record| record.process.ran_at)
}

/// Goes by the process in the config, or else by the record of the lead's session.
pub(crate) fn is_lead_alive(op: Operation<'_>, config: &TeamConfig) -> Result<Option<bool>> {
    if let Some(process) = ClientProcess::of_lead(config) {
        return is_alive(Some(&process));
    }
    let is_lead = |id: &str| config.lead_session_id.as_deref() == Some(id);
    is_alive(latest_in(&records(op)?, is_lead).map(|record| &record.process))
}

/// Whether the lead runs as a client that reads its own inbox, which a headless one does not.
pub(crate) fn is_lead_in_terminal(op: Operation<'_>, config: &TeamConfig) -> Result<bool> {
    let process = ClientProcess::of_lead(config);
    let is_lead = |record: &SessionRecord| {
        config.lead_session_id.as_ref() == Some(&record.session_id)
            || process.as_ref().is_some_and(|lead| record.process.is(lead))
    };
    Ok(live_records(op)?.iter().any(|record| record.is_in_terminal && is_lead(record)))
}

/// `None` where that cannot be told.
pub(crate) fn is_alive(process: Option<&ClientProcess>) -> Result<Option<bool>> {
    let Some(ClientProcess { pid, space, start, ran_at }) = process else { return Ok(None) };
    let (space, start) = (space.as_deref(), start.as_deref());
    process::is_alive(Described { pid: *pid, space, start, ran_at: *ran_at })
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

/// The one record in `found`, or else an error that lists `all`. `fits` completes "no running session …".
pub(crate) fn only(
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
