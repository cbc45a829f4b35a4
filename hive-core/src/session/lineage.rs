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
    discovery::Discovery,
    known_session::{KnownSession, Link},
    reader::{Place, Reader},
    session_files::SessionFiles,
};
use crate::{error::Result, format::releases, store::Operation};

/// The sessions to follow, and how far back another could be hidden.
pub(super) struct Lineage {
    pub(super) sessions: Vec<(Arc<SessionFiles>, Place)>,
    pub(super) since: Timestamp,
}

struct Search<'a> {
    discovery: &'a Discovery,
    reader: &'a Reader,
    since: Timestamp,
    found: Vec<(&'a KnownSession, Place)>,
    /// Where each of them is in `found`.
    places: HashMap<*const KnownSession, usize>,
}

/// What the reader has read so far leads to more sessions, so this is repeated until it finds none.
pub(super) fn find(
    op: Operation<'_>,
    discovery: &mut Discovery,
    reader: &Reader,
) -> Result<Lineage> {
    let scope = &reader.scope;
    let agent_ids = scope.agent_sessions.keys().map(String::as_str);
    for id in reader.lead_ids().chain(agent_ids) {
        discovery.examine_id(op, id)?;
    }
    let own: Vec<_> =
        reader.lead_ids().flat_map(|id| discovery.linked(&Link::Id(id.to_owned()))).collect();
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
    let may_be_fork = own.iter().filter_map(|session| {
        let head = session.head()?;
        head.started
            .filter(|_| !head.is_fork && head.first_session.as_ref() != Some(&session.files.id))
    });
    let earliest = may_be_fork.fold(since, Timestamp::min);
    discovery.examine_since(op, earliest)?;

    let mut search = Search { discovery, reader, since, found: Vec::new(), places: HashMap::new() };
    for id in reader.lead_ids() {
        search.add_all(&Link::Id(id.to_owned()), Place::Lead);
    }
    for (id, member) in &scope.agent_sessions {
        let place = if *member == scope.lead { Place::Lead } else { Place::Teammate };
        search.add_all(&Link::Id(id.clone()), place);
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
    Ok(Lineage { sessions: sessions.collect(), since })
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

    fn add_all(&mut self, link: &Link, place: Place) {
        for session in self.discovery.linked(link) {
            self.add(session, place);
        }
    }

    fn recent(&self, link: &Link) -> Vec<&'a KnownSession> {
        self.discovery.linked(link).filter(|session| session.is_written_since(self.since)).collect()
    }

    fn leads(&self) -> Vec<(&'a KnownSession, &'a Facts)> {
        let leads = self.found.iter().filter(|(_, place)| *place == Place::Lead);
        leads
            .filter_map(|(session, _)| Some((*session, self.reader.facts_of(&session.files)?)))
            .collect()
    }

    /// The sessions whose rows this one may have copied.
    fn originals(
        &self,
        session: &'a KnownSession,
    ) -> impl Iterator<Item = &'a KnownSession> + use<'a> {
        let first_row = session.head().and_then(|head| head.first_row).map(Link::FirstRow);
        let alike = first_row.map(|link| self.discovery.linked(&link)).into_iter().flatten();
        alike.filter(|other| other.precedence() < session.precedence())
    }

    fn is_fork(&self, session: &'a KnownSession) -> bool {
        is_marked_fork(session) || self.originals(session).next().is_some()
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
                for session in self.recent(&Link::FirstSession(id.clone())) {
                    if started(session) >= since && !self.is_fork(session) {
                        self.add(session, Place::Lead);
                    }
                }
            }
            let Some(&(session, place)) = self.found.get(at) else { break };
            // Unless a fork's copies are marked, they name its parent's processes too.
            if place == Place::Lead && (is_marked_fork(session) || !self.is_fork(session)) {
                let processes = self.reader.facts_of(&session.files).map(|facts| &facts.processes);
                due.extend(processes.into_iter().flatten().map(|(id, since)| (id, *since)));
            }
        }
    }

    fn add_team(&mut self, team: &str) {
        for session in self.recent(&Link::Team(team.to_owned())) {
            self.add(session, if is_teammate(session) { Place::Teammate } else { Place::Lead });
        }
        let (scope, since) = (&self.reader.scope, self.since);
        let Some(id) = &scope.session else { return };
        let is_made_by_client = scope.process.is_some() || scope.is_implicit_team();
        let has_transcript =
            self.discovery.linked(&Link::Id(id.clone())).any(KnownSession::has_transcript);
        let is_unprompted = self.reader.lead_record.as_ref().is_some_and(|it| it.session_id == *id);
        if has_transcript || !is_made_by_client || is_unprompted {
            return;
        }
        // The lead may have resumed an older session, of which only the later rows tell.
        for session in self.discovery.sessions() {
            let is_older = started(session).is_some_and(|started| started < since);
            if is_older && session.is_written_since(since) && !is_teammate(session) {
                let tells = |facts: &Facts| {
                    facts.processes.contains_key(id) || facts.teams.iter().any(|it| it == team)
                };
                let is_lead = self.reader.facts_of(&session.files).is_some_and(tells);
                self.add(session, if is_lead { Place::Lead } else { Place::Outside });
            }
        }
    }

    /// The teams that the leads name, each with whether its name is made from one of their ids.
    /// Any other name can have been used again.
    fn teams_of_session(&self) -> BTreeMap<String, bool> {
        let (mut teams, mut ids) =
            (BTreeMap::new(), BTreeSet::from_iter(&self.reader.scope.session));
        for (session, facts) in self.leads() {
            let named = facts.teams.iter().map(String::as_str).chain(session.teams());
            teams.extend(named.map(|team| (team.to_owned(), false)));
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
            for session in self.recent(&Link::Team(team.clone())) {
                let may_follow =
                    !is_teammate(session) && !self.is_lead(session) && started(session) >= since;
                if may_follow && (is_implicit || self.led_last(&team, session, &leads)) {
                    self.add(session, Place::Lead);
                }
            }
        }
    }

    /// Whether no other session led a team of that name between these leads and the one that names
    /// it from its start (see "named teams" in `releases`).
    fn led_last(
        &mut self,
        team: &str,
        next: &KnownSession,
        leads: &[(&KnownSession, &Facts)],
    ) -> bool {
        let tag = TeamTag::of(Some(team));
        let before_next = leads.iter().filter(|(lead, _)| started(lead) < started(next));
        let Some(ours) = before_next.filter_map(|(_, facts)| facts.last_in(tag)).max() else {
            return false;
        };
        let mut is_last = true;
        for other in self.discovery.sessions().filter(|other| other.folder == next.folder) {
            let names_no_team = other.head().is_some_and(|head| head.team.is_none());
            let is_between = other.is_written_since(ours) && started(other) < started(next);
            if names_no_team && is_between && !self.is_lead(other) {
                self.add(other, Place::Outside);
                let facts = self.reader.facts_of(&other.files);
                is_last &= facts.is_some_and(|facts| facts.last_in(tag) <= Some(ours));
            }
        }
        is_last
    }

    /// Adds the teammates that started while the leads ran, and all those of the session's own team.
    fn add_teammates_of_session(&mut self) {
        let own_team = self.reader.scope.session.as_deref().map(releases::implicit_team);
        let last_activity = self
            .leads()
            .iter()
            .filter_map(|(_, facts)| facts.last_activity(TeamTag::default()))
            .max();
        for team in self.teams_of_session().into_keys() {
            let is_own = own_team.as_ref() == Some(&team);
            for session in self.recent(&Link::Team(team)).into_iter().filter(|it| is_teammate(it)) {
                if is_own || (Some(self.since)..=last_activity).contains(&started(session)) {
                    self.add(session, Place::Teammate);
                }
            }
        }
    }

    /// Adds the subagents that are kept beside the sessions, and the originals of copied rows.
    fn add_relatives(&mut self) {
        for (session, place) in self.found.clone() {
            if place != Place::Outside {
                self.add_all(&Link::HelperOf(session.files.id.clone()), Place::Nested);
                if session.head().is_some_and(|head| !head.is_fork) {
                    for original in self.originals(session) {
                        self.add(original, Place::Outside);
                    }
                    self.add_all(&Link::Id(session.first_session().to_owned()), Place::Outside);
                }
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
