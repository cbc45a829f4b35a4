//! Whose transcript each file is. Where the evidence does not settle it, nobody is named.

use std::collections::{BTreeSet, HashMap};

use super::{
    notes::{Opening, Shared},
    reader::{File, Place},
    source::Scope,
};

#[derive(Clone, Debug, Eq, PartialEq)]
pub(super) enum Owner {
    Member(String),
    /// A helper that some member started, and that is not on the team.
    Subagent,
    /// A teammate in another of the same session's teams.
    OtherTeam,
    Unknown,
}

impl Owner {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Member(name) => Some(name),
            _ => None,
        }
    }
}

pub(super) fn assign(files: &mut [File], shared: &Shared, scope: &Scope) {
    // 2.1.47 starts a file for each of a teammate's turns, and only their rows link them.
    let firsts = firsts(files, shared);
    let mut names: HashMap<usize, BTreeSet<&str>> = HashMap::new();
    for (file, first) in files.iter().zip(&firsts) {
        names.entry(*first).or_default().extend(file.notes.name.as_deref());
    }
    let owners = files.iter().zip(&firsts).map(|(file, first)| match file.place {
        Place::Lead if file.notes.teams.is_empty() => Owner::Member(scope.lead.clone()),
        Place::Lead => Owner::Member(file.notes.name.as_ref().unwrap_or(&scope.lead).clone()),
        Place::Teammate => file.notes.name.clone().map_or(Owner::Unknown, Owner::Member),
        Place::Nested => by_meta(file, shared, scope).unwrap_or_else(|| {
            by_rows(&files[*first], names.get(first).unwrap_or(&BTreeSet::new()), shared, scope)
        }),
    });
    let owners: Vec<Owner> = owners.collect();
    files.iter_mut().zip(owners).for_each(|(file, owner)| file.owner = owner);
}

/// For each file, the one at the start of its chain.
fn firsts(files: &[File], shared: &Shared) -> Vec<usize> {
    let earlier = |file: &File| shared.rows.get(&file.notes.continues?).copied();
    let mut firsts: Vec<usize> =
        files.iter().enumerate().map(|(number, file)| earlier(file).unwrap_or(number)).collect();
    // Each round doubles the step, and a fixed count ends even if damaged links form a ring.
    for _ in 0..=files.len().max(1).ilog2() {
        firsts = firsts.iter().map(|file| firsts[*file]).collect();
    }
    firsts
}

fn predates_team(file: &File, scope: &Scope) -> bool {
    file.notes.started.zip(scope.created_at).is_some_and(|(started, created)| started < created)
}

fn by_meta(file: &File, shared: &Shared, scope: &Scope) -> Option<Owner> {
    let meta = file.meta.as_ref()?;
    if let Some(name) = &meta.name {
        let is_ours = scope.team.is_none() || meta.team == scope.team;
        return Some(if is_ours { Owner::Member(name.clone()) } else { Owner::OtherTeam });
    }
    if meta.is_subagent {
        return Some(Owner::Subagent);
    }
    let name = meta.agent_type.as_ref()?;
    let is_teammate =
        scope.roster.contains(name) || shared.spawns.iter().any(|spawn| spawn.name == *name);
    let is_ours = !predates_team(file, scope);
    is_teammate.then(|| if is_ours { Owner::Member(name.clone()) } else { Owner::OtherTeam })
}

fn by_rows(first: &File, senders: &BTreeSet<&str>, shared: &Shared, scope: &Scope) -> Owner {
    let prompt = match (first.notes.opening, first.notes.continues) {
        (Some(Opening::Prompt), None) => return Owner::Subagent,
        (Some(Opening::Mail(text)), None) => Some(text),
        _ => None,
    };
    if predates_team(first, scope) {
        return Owner::OtherTeam;
    }
    let spawns = shared.spawns.iter().filter(|spawn| Some(spawn.prompt) == prompt);
    let spawned: BTreeSet<&str> = spawns.map(|spawn| &*spawn.name).collect();
    let candidates = if senders.is_empty() { &spawned } else { senders };
    match candidates.first().filter(|_| candidates.len() == 1) {
        Some(name) => Owner::Member((*name).to_owned()),
        None => Owner::Unknown,
    }
}
