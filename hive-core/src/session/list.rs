//! The sessions of the past and the present, and the team of each.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use jiff::Timestamp;

use super::{
    index::Index,
    known_session::KnownSession,
    links,
    reader::{FollowedFile, Reader},
    registry,
};
use crate::{
    error::Result,
    format::{registry::SessionRecord, releases},
    model::{LEAD, Listing, Problem, SessionInfo, TeamConfig},
    store::Operation,
};

/// A team's name and its lead's, by the id of the lead's session.
pub(crate) type Leads = HashMap<String, (String, String)>;

impl Index {
    /// `present_leads` gives the leads of the teams that still have their folders.
    pub(crate) fn sessions(
        &self,
        op: Operation<'_>,
        present_leads: fn(Operation<'_>, &[SessionRecord], &mut Vec<Problem>) -> Result<Leads>,
    ) -> Result<Listing<SessionInfo>> {
        let records = self.registry(op)?;
        let mut listing = Listing { entries: Vec::new(), problems: records.problems.clone() };
        let mut present = present_leads(op, &records, &mut listing.problems)?;
        present.extend(links::all(op)?);
        let reader = &*self.read_all(op)?;
        listing.problems.extend(reader.search_problems());

        let mut files = Vec::from_iter(&reader.files);
        files.retain(|it| it.is_main() && it.file.agent_id().is_none() && it.view.is_there());
        files.sort_by_key(|file| file.precedence());
        let past = past_leads(reader, &files);
        let (mut ids, mut first_rows) = (HashSet::new(), HashSet::new());
        for file in files {
            listing.problems.extend(file.view.problems.iter().cloned());
            let (id, head) = (&file.session.id, &file.view.facts.head);
            let is_fork = head.first_row.is_some_and(|row| !first_rows.insert(row)) || head.is_fork;
            if !ids.insert(id) {
                continue;
            }
            // A team goes on after a clear, but does not follow a fork.
            let before = head.first_session.as_ref().filter(|_| !is_fork);
            let team_of = |id: &String| present.get(id).or_else(|| past.get(id));
            let (team, member) = team_of(id).or_else(|| team_of(before?)).cloned().unzip();
            let created = file.view.dates.and_then(|it| Timestamp::try_from(it.created?).ok());
            listing.entries.push(SessionInfo {
                id: id.clone(),
                cwd: head.cwd.clone(),
                team,
                member,
                started_at: created.filter(|_| is_fork).or(head.started),
                updated_at: file.view.modified(),
                path: Some(file.file.path().to_owned()),
            });
        }
        for SessionRecord { session_id: id, cwd, process, .. } in records.iter() {
            if let Some(listed) = listing.entries.iter_mut().find(|listed| listed.id == *id) {
                listed.cwd = listed.cwd.take().or_else(|| cwd.clone());
            } else if registry::is_alive(Some(process))? != Some(false) {
                let (team, member) = present.get(id).cloned().unzip();
                listing.entries.push(SessionInfo {
                    id: id.clone(),
                    cwd: cwd.clone(),
                    team,
                    member,
                    started_at: process.ran_at,
                    updated_at: None,
                    path: None,
                });
            }
        }
        listing.entries.sort_by_key(|it| Reverse((it.started_at.or(it.updated_at), it.updated_at)));
        Ok(listing)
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

/// The team that each session's own rows or its teammates' files name, and its name there.
fn past_leads(reader: &Reader, sessions: &[&FollowedFile]) -> Leads {
    let mut leads = Leads::new();
    for file in &reader.files {
        if let Some(team) = file.file.meta.get().and_then(|meta| meta.team.clone()) {
            leads.insert(file.session.id.clone(), (team, LEAD.to_owned()));
        }
    }
    let in_heads = sessions.iter().flat_map(|file| file.view.facts.head.team.clone());
    let named: HashSet<String> =
        leads.values().map(|(team, _)| team.clone()).chain(in_heads).collect();
    for file in sessions {
        let (id, facts) = (&file.session.id, &file.view.facts);
        let implicit = Some(releases::implicit_team(id)).filter(|team| named.contains(team));
        if let Some(team) = facts.teams.last().cloned().or(implicit) {
            leads.insert(id.clone(), (team, facts.name.as_deref().unwrap_or(LEAD).to_owned()));
        }
    }
    leads
}
