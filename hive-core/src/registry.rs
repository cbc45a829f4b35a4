//! The registry of running sessions, and whether their processes are still there.

use crate::{
    error::Result,
    format::registry::{ClientProcess, SessionRecord},
    layout::SESSIONS,
    model::{Listing, Problem, TeamConfig},
    store::{Operation, process, process::Described},
};

/// Every record, live or not. A killed session leaves its own behind.
pub(crate) fn records(op: Operation<'_>) -> Result<Listing<SessionRecord>> {
    let mut records = Listing::default();
    // The other files there hold the sessions' secrets.
    let is_record =
        |name: &str| name.strip_suffix(".json").is_some_and(|pid| pid.parse::<u64>().is_ok());
    let listed =
        op.load_each::<SessionRecord>(&op.root().join(SESSIONS), is_record, |_, loaded| {
            match loaded {
                Ok(loaded) => records.entries.extend(loaded.content.clone()),
                Err(error) => records.problems.push(error.into_problem()?),
            }
            Ok(())
        });
    records.problems.extend(listed.err().map(|error| error.into_problem()).transpose()?);
    records.problems.sort_by(|a: &Problem, b| a.path.cmp(&b.path));
    Ok(records)
}

/// The record of a lead's process, which names the session that it is in now.
pub(crate) fn record_of(op: Operation<'_>, lead: &ClientProcess) -> Result<Option<SessionRecord>> {
    let path = op.root().join(SESSIONS).join(format!("{}.json", lead.pid));
    match op.load::<SessionRecord>(&path) {
        // The record only adds to what the transcripts tell, and `Hive::sessions` lists its fault.
        Err(error) if error.is_about_one_file() => Ok(None),
        loaded => Ok(loaded?.content.clone().filter(|record| record.process.is(lead))),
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

/// `None` where that cannot be told.
pub(crate) fn is_alive(process: Option<&ClientProcess>) -> Result<Option<bool>> {
    let Some(ClientProcess { pid, space, start, ran_at }) = process else { return Ok(None) };
    let (space, start) = (space.as_deref(), start.as_deref());
    process::is_alive(Described { pid: *pid, space, start, ran_at: *ran_at })
}
