//! The sessions of the past and the present, and the team of each.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use jiff::Timestamp;

use super::{
    index::Index,
    known_session::{KnownSession, Link},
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
        let reader = &self.read_all(op)?.reader;
        listing.problems.extend(reader.search_problems());

        let is_session = |file: &&FollowedFile| file.is_main() && file.file.agent_id().is_none();
        let mut files: Vec<_> =
            reader.files.iter().filter(is_session).filter(|it| it.view.is_there()).collect();
        files.sort_by(|a, b| a.precedence().cmp(&b.precedence()));
        let past = past_leads(reader, &files);
        let (mut ids, mut first_rows) = (HashSet::new(), HashSet::new());
        for file in files {
            listing.problems.extend(file.view.problems.iter().cloned());
            let (id, head) = (&file.session.id, &file.view.facts.head);
            let is_fork = head.first_row.is_some_and(|row| !first_rows.insert(row)) || head.is_fork;
            // A team goes on after a clear, but does not follow a fork.
            let before = head.first_session.as_ref().filter(|_| !is_fork);
            let team_of = |id: &String| present.get(id).or_else(|| past.get(id));
            let (team, member) = team_of(id).or_else(|| team_of(before?)).cloned().unzip();
            let forked = file
                .view
                .dates
                .filter(|_| is_fork)
                .and_then(|it| Timestamp::try_from(it.created?).ok());
            if !ids.insert(id) {
                continue;
            }
            listing.entries.push(SessionInfo {
                id: id.clone(),
                cwd: head.cwd.clone(),
                team,
                member,
                started_at: forked.or(head.started),
                updated_at: file.view.modified(),
                path: Some(file.file.path().to_owned()),
            });
        }
        for SessionRecord { session_id: id, cwd, process, .. } in records.iter() {
            if let Some(listed) = listing.entries.iter_mut().find(|listed| listed.id == *id) {
                listed.cwd = listed.cwd.take().or_else(|| cwd.clone());
            } else if registry::is_alive(Some(process))? != Some(false) {
                let ((team, member), id, cwd) =
                    (present.get(id).cloned().unzip(), id.clone(), cwd.clone());
                let started_at = process.ran_at;
                listing.entries.push(SessionInfo {
                    id,
                    cwd,
                    team,
                    member,
                    started_at,
                    updated_at: None,
                    path: None,
                });
            }
        }
        listing.entries.sort_by_key(|it| Reverse((it.started_at.or(it.updated_at), it.updated_at)));
        Ok(listing)
    }

    /// The places of those teams that the session could belong to, by its first rows alone.
    pub(crate) fn teams_that_may_include(
        &self,
        op: Operation<'_>,
        id: &str,
        teams: &[(&str, &TeamConfig)],
    ) -> Result<Vec<usize>> {
        let discovery = &mut *self.discovery(op)?;
        discovery.sweep(op)?;
        discovery.examine_id(op, id)?;
        let sessions: Vec<_> = discovery.linked(&Link::Id(id.to_owned())).collect();
        if let Some(error) =
            sessions.iter().find_map(|session| session.failure().filter(|it| !it.is_damage()))
        {
            return Err(error.clone());
        }
        let fits = |(name, config): &(&str, &TeamConfig), session: &KnownSession| {
            let lead = config.lead_session_id.as_deref().unwrap_or_default();
            let is_older = session.head().is_some_and(|head| head.started < config.created_at);
            session.first_session() == lead
                || session.teams().any(|team| team == *name)
                || (is_older
                    && !discovery
                        .linked(&Link::Id(lead.to_owned()))
                        .any(KnownSession::has_transcript))
        };
        Ok((0..teams.len())
            .filter(|at| sessions.iter().any(|session| fits(&teams[*at], session)))
            .collect())
    }
}

/// The team that each session's own rows or its teammates' files name, and its name there.
fn past_leads(reader: &Reader, sessions: &[&FollowedFile]) -> Leads {
    let mut leads = Leads::new();
    for file in &reader.files {
        let teams = file.file.meta.get().into_iter().flat_map(|meta| meta.team.clone());
        leads.extend(teams.map(|team| (file.session.id.clone(), (team, LEAD.to_owned()))));
    }
    let in_heads = sessions.iter().flat_map(|file| file.view.facts.head.team.clone());
    let named: HashSet<String> =
        leads.values().map(|(team, _)| team.clone()).chain(in_heads).collect();
    for file in sessions {
        let (id, facts) = (&file.session.id, &file.view.facts);
        let implicit = Some(releases::implicit_team(id)).filter(|team| named.contains(team));
        let member = facts.name.as_deref().unwrap_or(LEAD).to_owned();
        leads.extend(
            facts.teams.last().cloned().or(implicit).map(|team| (id.clone(), (team, member))),
        );
    }
    leads
}
