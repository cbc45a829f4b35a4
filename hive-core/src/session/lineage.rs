//! Which sessions make up a team, or go on from one session.
//!
//! A lead's id changes with each clear, and no one link is in every release's files, so each of
//! them is followed.
//!
//! A session is the lead's if one of these holds:
//!
//! - The config names it, or the registry record of the lead's process does.
//! - Its responses name a first id that the lead's process also had.
//! - Its first turn, or the meta file of a teammate in its process, names the team.
//! - The config's id has no transcript, and this older session's later rows name that id or the
//!   team.
//!
//! A fork is known by the marks on its copied rows, or by a first turn that an older file has too.
//! On older releases, a fork whose first row names a team counts for that team, without its copies.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ptr,
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    conversation::facts::{Facts, TeamTag},
    index::Index,
    known_session::{KnownSession, KnownSessions, Link},
    reader::{Place, Reader},
    session_files::SessionFiles,
};
use crate::{
    error::{Error, Result},
    format::releases,
    store::Operation,
};

/// The sessions to follow.
pub(super) struct Lineage {
    pub(super) sessions: Vec<(Arc<SessionFiles>, Place)>,
    /// What could not be looked into, and whether it is likely to hide another.
    pub(super) failures: Vec<(Error, bool)>,
}

/// One of the lead's sessions, and what all its rows say.
type LeadSession<'a> = (&'a KnownSession, &'a Facts);

struct Search<'a> {
    known: &'a KnownSessions,
    reader: &'a Reader,
    /// A session that has not been written since then is found only by its id or as a relative.
    since: Timestamp,
    found: Vec<(&'a KnownSession, Place)>,
    /// Where each of them is in `found`.
    places: HashMap<*const KnownSession, usize>,
}

/// Every session of the root.
pub(super) fn all(op: Operation<'_>, index: &Index) -> Result<Lineage> {
    let mut discovery = index.discovery(op)?;
    discovery.sweep(op)?;
    let sessions = discovery.sessions.by_number.values().map(|it| (it.files.clone(), Place::Lead));
    Ok(Lineage { sessions: sessions.collect(), failures: discovery.failures(Timestamp::MAX) })
}

/// What the reader has read so far leads to more sessions, so this is repeated until it finds none.
pub(super) fn find(op: Operation<'_>, index: &Index, reader: &Reader) -> Result<Lineage> {
    let mut discovery = index.discovery(op)?;
    let (scope, known) = (&reader.scope, &mut discovery.sessions);
    for id in reader.lead_ids().chain(scope.agent_sessions.keys().map(String::as_str)) {
        known.examine_id(op, id)?;
    }
    let own: Vec<_> = reader.lead_ids().flat_map(|id| known.with_id(id)).collect();
    let lead_started = own.iter().filter_map(|session| started(session)).min();
    let created = scope.created_at.unwrap_or(Timestamp::MIN);
    let since = match scope.team {
        // A lead that is resumed makes its team again, and goes on with all that it had.
        Some(_) if scope.is_implicit_team() => lead_started.map_or(created, |it| it.min(created)),
        Some(_) => created,
        None if !own.iter().any(|session| session.has_transcript()) => Timestamp::MIN,
        None => lead_started.unwrap_or(Timestamp::MAX),
    };
    // A fork's first rows have their old times, and its parent was written after those.
    let fork_starts = own.iter().filter_map(|session| {
        let head = session.head()?;
        let may_be_fork = !head.is_fork && head.first_session.as_ref() != Some(&session.files.id);
        head.started.filter(|_| may_be_fork)
    });
    known.examine_since(op, fork_starts.fold(since, Timestamp::min))?;

    let mut search = Search { known, reader, since, found: Vec::new(), places: HashMap::new() };
    for id in reader.lead_ids() {
        search.add_all(known.with_id(id), Place::Lead);
    }
    for (id, member) in &scope.agent_sessions {
        let place = if *member == scope.lead { Place::Lead } else { Place::Teammate };
        search.add_all(known.with_id(id), place);
    }
    if let Some(team) = &scope.team {
        search.add_team(team);
        search.add_cleared();
    } else {
        search.add_cleared();
        search.add_cleared_by_team_name();
        search.add_teammates_of_session();
    }
    search.add_relatives();
    let sessions = search.found.into_iter().map(|(it, place)| (Arc::clone(&it.files), place));
    Ok(Lineage { sessions: sessions.collect(), failures: discovery.failures(since) })
}

impl<'a> Search<'a> {
    fn add(&mut self, session: &'a KnownSession, place: Place) {
        let at = *self.places.entry(ptr::from_ref(session)).or_insert_with(|| {
            self.found.push((session, place));
            self.found.len() - 1
        });
        if self.found[at].1 == Place::Outside {
            self.found[at].1 = place;
        }
    }

    fn is_lead(&self, session: &KnownSession) -> bool {
        self.places.get(&ptr::from_ref(session)).is_some_and(|at| self.found[*at].1 == Place::Lead)
    }

    fn add_all(&mut self, sessions: impl Iterator<Item = &'a KnownSession>, place: Place) {
        for session in sessions {
            self.add(session, place);
        }
    }

    fn recent(&self, link: Link) -> Vec<&'a KnownSession> {
        self.known.linked(link).filter(|session| session.is_written_since(self.since)).collect()
    }

    /// What all its rows say, once the reader follows it.
    fn facts(&self, session: &KnownSession) -> Option<&'a Facts> {
        Some(&self.reader.main_of(&session.files)?.view.facts)
    }

    fn leads(&self) -> Vec<LeadSession<'a>> {
        let leads = self.found.iter().filter(|(_, place)| *place == Place::Lead);
        leads.filter_map(|(session, _)| Some((*session, self.facts(session)?))).collect()
    }

    /// Adds the sessions that the leads' processes went on in, and those that theirs did.
    fn add_cleared(&mut self) {
        let mut followed: HashMap<&String, Option<Timestamp>> = HashMap::new();
        let mut due = Vec::from_iter(self.reader.scope.session.iter().map(|id| (id, None)));
        for at in 0.. {
            while let Some((id, since)) = due.pop() {
                if followed.get(id).is_some_and(|earliest| *earliest <= since) {
                    continue;
                }
                followed.insert(id, since);
                for session in self.recent(Link::FirstSession(id.clone())) {
                    if started(session) >= since && !self.known.is_fork(session) {
                        self.add(session, Place::Lead);
                    }
                }
            }
            let Some(&(session, place)) = self.found.get(at) else { break };
            // Unless a fork's copies are marked, they name its parent's processes too.
            if place == Place::Lead && (is_marked_fork(session) || !self.known.is_fork(session)) {
                let processes = self.facts(session).map(|facts| &facts.processes);
                due.extend(processes.into_iter().flatten().map(|(id, since)| (id, *since)));
            }
        }
    }

    fn add_team(&mut self, team: &str) {
        for session in self.recent(Link::Team(team.to_owned())) {
            self.add(session, if is_teammate(session) { Place::Teammate } else { Place::Lead });
        }
        let (scope, since) = (&self.reader.scope, self.since);
        let Some(id) = &scope.session else { return };
        let is_made_by_client = scope.process.is_some() || scope.is_implicit_team();
        let is_unprompted = self.reader.lead_record.as_ref().is_some_and(|it| it.session_id == *id);
        if self.known.has_transcript(id) || !is_made_by_client || is_unprompted {
            return;
        }
        // The lead may have resumed an older session, of which only the later rows tell.
        for session in self.known.by_number.values() {
            let is_older = started(session).is_some_and(|started| started < since);
            if is_older && session.is_written_since(since) && !is_teammate(session) {
                let tells = |facts: &Facts| {
                    facts.processes.contains_key(id) || facts.teams.iter().any(|it| it == team)
                };
                let is_lead = self.facts(session).is_some_and(tells);
                self.add(session, if is_lead { Place::Lead } else { Place::Outside });
            }
        }
    }

    /// The teams that the leads name, each with whether its name is made from one of their ids.
    /// Any other name can have been used again.
    fn teams_of_session(&self) -> BTreeMap<String, bool> {
        let mut teams = BTreeMap::new();
        let mut ids = BTreeSet::from_iter(&self.reader.scope.session);
        for (session, facts) in self.leads() {
            teams.extend(facts.teams.iter().chain(session.teams()).map(|it| (it.clone(), false)));
            ids.extend(facts.processes.keys());
        }
        teams.extend(ids.into_iter().map(|id| (releases::implicit_team(id), true)));
        teams
    }

    fn add_cleared_by_team_name(&mut self) {
        let leads = self.leads();
        if leads.iter().any(|(session, _)| is_teammate(session)) {
            return;
        }
        let since = leads.iter().filter_map(|(session, _)| started(session)).min();
        for (team, is_implicit) in self.teams_of_session() {
            for session in self.recent(Link::Team(team.clone())) {
                let may_follow =
                    !is_teammate(session) && !self.is_lead(session) && started(session) >= since;
                if may_follow && (is_implicit || self.led_last(&team, session, &leads)) {
                    self.add(session, Place::Lead);
                }
            }
        }
    }

    /// Whether these leads were the last to lead a team of that name before `next`, which names it
    /// from its start (see "named teams" in `releases`).
    fn led_last(&mut self, team: &str, next: &KnownSession, leads: &[LeadSession<'_>]) -> bool {
        let tag = TeamTag::of(Some(team));
        let before_next = leads.iter().filter(|(lead, _)| started(lead) < started(next));
        let Some(ours) = before_next.filter_map(|(_, facts)| facts.last_in(tag)).max() else {
            return false;
        };
        let mut is_last = true;
        for other in self.known.by_number.values().filter(|other| other.folder == next.folder) {
            let names_no_team = other.head().is_some_and(|head| head.team.is_none());
            let is_between = other.is_written_since(ours) && started(other) < started(next);
            if names_no_team && is_between && !self.is_lead(other) {
                self.add(other, Place::Outside);
                is_last &= self.facts(other).is_some_and(|facts| facts.last_in(tag) <= Some(ours));
            }
        }
        is_last
    }

    /// Adds the teammates that started while the leads ran, and all those of the session's own team.
    fn add_teammates_of_session(&mut self) {
        let own_team = self.reader.scope.session.as_deref().map(releases::implicit_team);
        let leads = self.leads().into_iter();
        let last_activity = leads.filter_map(|(_, it)| it.last_activity(TeamTag::default())).max();
        for team in self.teams_of_session().into_keys() {
            let is_own = own_team.as_ref() == Some(&team);
            for session in self.recent(Link::Team(team)).into_iter().filter(|it| is_teammate(it)) {
                if is_own || (Some(self.since)..=last_activity).contains(&started(session)) {
                    self.add(session, Place::Teammate);
                }
            }
        }
    }

    /// Adds the subagents that are kept beside the sessions, and the originals of copied rows.
    fn add_relatives(&mut self) {
        for (session, place) in self.found.clone() {
            if place == Place::Outside {
                continue;
            }
            let helpers = self.known.linked(Link::HelperOf(session.files.id.clone()));
            self.add_all(helpers, Place::Nested);
            if session.head().is_some_and(|head| !head.is_fork) {
                self.add_all(self.known.originals(session), Place::Outside);
                self.add_all(self.known.with_id(session.first_session()), Place::Outside);
            }
        }
    }
}

fn started(session: &KnownSession) -> Option<Timestamp> {
    session.head()?.started
}

fn is_teammate(session: &KnownSession) -> bool {
    session.head().is_some_and(|head| head.agent.is_some())
}

fn is_marked_fork(session: &KnownSession) -> bool {
    session.head().is_some_and(|head| head.is_fork)
}
