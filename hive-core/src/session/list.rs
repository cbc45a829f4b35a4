//! The sessions of the past and the present, and the team of each.
//!
//! Only the last rows of every transcript are read to put them in order. The rest is read for the
//! sessions that are asked for.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    attention,
    browse::{DatedSession, FolderFilter, summary::Trouble},
    index::Index,
    known_session::{KnownSession, KnownSessions, Link},
    links,
    running::RunningSession,
};
use crate::{
    clock,
    error::{Error, Result},
    format::{names, registry::SessionRecord, releases, transcript::prompt},
    model::{LEAD, Listing, Problem, SessionInfo, SessionQuery, TeamConfig},
    store::{Operation, parallel},
};

/// A team's name and its lead's, by the id of the lead's session.
pub(crate) type Leads = HashMap<String, (String, String)>;

/// Where a session is in the list. The greatest comes first.
type ListPlace = (Timestamp, Reverse<String>);

/// A session of the list. It has no transcript if it runs and has not been prompted yet.
type ListedSession<'a> = (ListPlace, Option<&'a DatedSession>);

impl Index {
    /// `present_leads` gives the leads of the teams that still have their folders.
    pub(crate) fn sessions(
        &self,
        op: Operation<'_>,
        query: &SessionQuery,
        present_leads: fn(Operation<'_>, &[SessionRecord], &mut Vec<Problem>) -> Result<Leads>,
    ) -> Result<Listing<SessionInfo>> {
        let after = query.after.as_deref().map(place_of_cursor).transpose()?;
        let folder = FolderFilter::new(query.folder.as_deref())?;
        let (records, running) = (self.registry(op)?, self.running(op, |_| true)?);
        let mut problems = records.problems.clone();
        let mut leads = present_leads(op, &records, &mut problems)?;
        leads.extend(links::all(op)?);
        let mut all = self.sessions_in(op, &folder, &mut problems)?;
        all.retain(|files| files.main.agent_id().is_none());
        let all = DatedSession::newest_first(op, all, &mut problems)?;

        let mut page = in_order(&all, &running, &folder);
        page.retain(|(place, _)| after.as_ref().is_none_or(|after| place < after));
        page.truncate(query.limit.unwrap_or(usize::MAX));
        let summarise = |(_, session): &ListedSession<'_>| match session {
            Some(session) => session.files.main.summary(op),
            None => Ok(Default::default()),
        };
        let summaries = parallel::try_map(&page, page.len() > 4, summarise)?;
        self.examine_relatives(op, &page, &all)?;

        let (mut entries, mut troubles) = (Vec::new(), Vec::new());
        let discovery = self.discovery(op)?;
        for (((time, Reverse(id)), session), summary) in page.into_iter().zip(summaries) {
            let (opening, ending) = (summary.opening, summary.ending);
            let record = running.get(&id).and_then(|it| it.record.as_ref());
            let users_title = ending.users_title.filter(|title| !title.is_empty());
            let first_words = opening.prompt.as_ref().or(opening.command.as_ref());
            let (team, member) = leads.get(&id).cloned().or(ending.team).unzip();
            let mut info = SessionInfo {
                cwd: record.and_then(|record| record.cwd.clone()),
                team,
                member,
                started_at: record.and_then(|record| record.process.ran_at),
                updated_at: session.map(|_| time),
                path: session.map(|session| session.files.main.path().to_owned()),
                title: users_title.or(ending.clients_title).or_else(|| prompt::title(first_words?)),
                is_empty: opening.prompt.is_none() && !ending.has_response,
                first_prompt: opening.prompt,
                branch: ending.branch,
                model: ending.model,
                continued_as: None,
                is_running: running.contains_key(&id),
                is_background: record.is_some_and(|record| record.is_background),
                attention: None,
                cursor: format!("{}-{id}", time.as_millisecond().cast_unsigned()),
                id,
            };
            let is_it = |known: &&KnownSession| {
                session.is_some_and(|it| Arc::ptr_eq(&it.files, &known.files))
            };
            if let Some(known) = discovery.sessions.with_id(&info.id).find(is_it) {
                add_lineage(&mut info, (known, ending.process), &discovery.sessions, &leads);
            }
            entries.push(info);
            troubles.push(ending.trouble);
            problems.extend(summary.problems);
        }
        drop(discovery);
        for (info, trouble) in entries.iter_mut().zip(troubles) {
            if let Some(running) = running.get(&info.id) {
                let trouble = trouble.unwrap_or(Trouble::None);
                info.attention = attention::of_session(op, self, (&info.id, running), trouble)?;
            }
        }
        Ok(Listing::without_repeated_problems(entries, problems))
    }

    /// Finds the links of those sessions, and of all that were written since the first of them started.
    fn examine_relatives(
        &self,
        op: Operation<'_>,
        page: &[ListedSession<'_>],
        all: &[DatedSession],
    ) -> Result<()> {
        let known = &mut self.discovery(op)?.sessions;
        let ids = || page.iter().map(|((_, Reverse(id)), _)| &**id);
        known.examine_ids(op, ids())?;
        let heads = ids().flat_map(|id| known.with_id(id)).filter_map(KnownSession::head);
        let since = heads.filter_map(|head| head.started).min().unwrap_or(Timestamp::MIN);
        known
            .examine_ids(op, all.iter().take_while(|it| it.latest >= since).map(|it| &*it.files.id))
    }

    /// The positions of those teams that the session could belong to, by its first rows alone.
    pub(crate) fn teams_that_may_include(
        &self,
        op: Operation<'_>,
        id: &str,
        teams: &[(&str, &TeamConfig)],
    ) -> Result<Vec<usize>> {
        let discovery = &mut *self.discovery(op)?;
        discovery.sweep(op)?;
        let known = &mut discovery.sessions;
        known.examine_id(op, id)?;
        let mut failures = known.with_id(id).filter_map(KnownSession::failure);
        if let Some(error) = failures.find(|error| !error.is_damage()) {
            return Err(error.clone());
        }
        let fits = |(name, config): (&str, &TeamConfig), session: &KnownSession| {
            let lead = config.lead_session_id.as_deref().unwrap_or_default();
            let is_older = session.head().is_some_and(|head| head.started < config.created_at);
            session.first_session() == lead
                || session.teams().any(|team| team == name)
                || (is_older && !known.has_transcript(lead))
        };
        let may_include = |at: &usize| known.with_id(id).any(|session| fits(teams[*at], session));
        Ok((0..teams.len()).filter(may_include).collect())
    }
}

/// Each id once. One that was resumed in another folder has a transcript there too.
fn in_order<'a>(
    all: &'a [DatedSession],
    running: &HashMap<String, RunningSession>,
    folder: &FolderFilter,
) -> Vec<ListedSession<'a>> {
    let (mut ids, mut listed) = (HashSet::new(), Vec::new());
    for session in all.iter().filter(|session| ids.insert(&session.files.id)) {
        listed.push(((session.latest, Reverse(session.files.id.clone())), Some(session)));
    }
    for (id, record) in running.iter().filter_map(|(id, it)| Some((id, it.record.as_ref()?))) {
        if !ids.contains(id) && folder.admits(record.cwd.as_deref()) {
            let started = clock::to_millisecond(record.process.ran_at.unwrap_or_default());
            listed.push(((started, Reverse(id.clone())), None));
        }
    }
    listed.sort_by(|(one, _), (other, _)| other.cmp(one));
    listed
}

fn place_of_cursor(cursor: &str) -> Result<ListPlace> {
    let read = || {
        let (millis, id) =
            cursor.split_once('-').filter(|(_, id)| names::check("id", id).is_ok())?;
        let time = Timestamp::from_millisecond(millis.parse::<u64>().ok()?.cast_signed()).ok()?;
        Some((time, Reverse(id.to_owned())))
    };
    read().ok_or_else(|| {
        let reason = format!("{:?} is no cursor of the list of sessions", format!("{cursor:.80}"));
        Error::invalid(reason, "Give the `cursor` of the last session of a page")
    })
}

/// Adds what the first rows of the session and of its relatives tell. `process` is the first id of
/// the process that wrote it last.
fn add_lineage(
    info: &mut SessionInfo,
    (session, process): (&KnownSession, Option<String>),
    known: &KnownSessions,
    leads: &Leads,
) {
    let started = |session: &KnownSession| session.head()?.started;
    let is_fork = known.is_fork(session);
    info.cwd = session.head().and_then(|head| head.cwd.clone()).or(info.cwd.take());
    info.started_at =
        session.created().filter(|_| is_fork).or(started(session)).or(info.started_at);

    let processes = [process, Some(info.id.clone())].into_iter().flatten();
    let later = processes.flat_map(|id| known.linked(Link::FirstSession(id))).filter(|next| {
        started(next) > started(session) && next.files.id != info.id && !known.is_fork(next)
    });
    // A session can be resumed after a clear, and cleared again.
    let next = later.min_by_key(|next| (started(next) < info.updated_at, started(next)));
    info.continued_as = next.map(|next| next.files.id.clone());

    let led_by = |id: &str| {
        let own = known.with_id(id).find_map(|it| it.teams().next().cloned());
        let implicit = Some(releases::implicit_team(id));
        let team = own.or_else(|| {
            implicit.filter(|it| known.linked(Link::Team(it.clone())).next().is_some())
        });
        leads.get(id).cloned().or_else(|| Some((team?, LEAD.to_owned())))
    };
    if info.team.is_none() {
        // A team goes on after a clear, but does not follow a fork.
        let before = Some(session.first_session()).filter(|_| !is_fork);
        (info.team, info.member) = led_by(&info.id).or_else(|| led_by(before?)).unzip();
    }
}
