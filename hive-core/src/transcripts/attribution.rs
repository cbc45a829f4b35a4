//! Whose transcript each file is. Where the evidence does not settle it, nobody is named.

use std::collections::{BTreeSet, HashMap};

use super::{
    file_summary::{CrossFileIndex, Opening},
    reader::{Place, TranscriptFile},
    source::TranscriptScope,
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

pub(super) fn assign(
    files: &mut [TranscriptFile],
    index: &CrossFileIndex,
    scope: &TranscriptScope,
) {
    // Only their rows link one teammate's files (see "a file for each turn" in `releases`).
    let firsts = firsts(files, index);
    let mut names: HashMap<usize, BTreeSet<&str>> = HashMap::new();
    for (file, first) in files.iter().zip(&firsts) {
        names.entry(*first).or_default().extend(file.summary.name.as_deref());
    }
    let attribution = files.iter().zip(&firsts).map(|(file, first)| match file.place {
        Place::Lead if file.summary.teams.is_empty() => Owner::Member(scope.lead.clone()),
        Place::Lead => Owner::Member(file.summary.name.as_ref().unwrap_or(&scope.lead).clone()),
        Place::Teammate => file.summary.name.clone().map_or(Owner::Unknown, Owner::Member),
        Place::Nested => by_meta(file, index, scope).unwrap_or_else(|| {
            by_rows(&files[*first], names.get(first).unwrap_or(&BTreeSet::new()), index, scope)
        }),
    });
    let attribution: Vec<Owner> = attribution.collect();
    files.iter_mut().zip(attribution).for_each(|(file, owner)| file.owner = owner);
}

/// For each file, the one at the start of its chain.
fn firsts(files: &[TranscriptFile], index: &CrossFileIndex) -> Vec<usize> {
    let earlier = |file: &TranscriptFile| index.rows.get(&file.summary.continues?).copied();
    let mut firsts: Vec<usize> =
        files.iter().enumerate().map(|(number, file)| earlier(file).unwrap_or(number)).collect();
    // Each round follows twice as many links as the last. The number of rounds is fixed, so this
    // ends even if damaged links form a cycle.
    for _ in 0..=files.len().max(1).ilog2() {
        firsts = firsts.iter().map(|file| firsts[*file]).collect();
    }
    firsts
}

fn predates_team(file: &TranscriptFile, scope: &TranscriptScope) -> bool {
    file.summary.started.zip(scope.created_at).is_some_and(|(started, created)| started < created)
}

fn by_meta(
    file: &TranscriptFile,
    index: &CrossFileIndex,
    scope: &TranscriptScope,
) -> Option<Owner> {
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
        scope.roster.contains(name) || index.spawns.iter().any(|spawn| spawn.name == *name);
    let is_ours = !predates_team(file, scope);
    is_teammate.then(|| if is_ours { Owner::Member(name.clone()) } else { Owner::OtherTeam })
}

fn by_rows(
    first: &TranscriptFile,
    senders: &BTreeSet<&str>,
    index: &CrossFileIndex,
    scope: &TranscriptScope,
) -> Owner {
    let prompt = match (first.summary.opening, first.summary.continues) {
        (Some(Opening::Prompt), None) => return Owner::Subagent,
        (Some(Opening::Mail(text)), None) => Some(text),
        _ => None,
    };
    if predates_team(first, scope) {
        return Owner::OtherTeam;
    }
    let spawns = index.spawns.iter().filter(|spawn| Some(spawn.prompt) == prompt);
    let spawned: BTreeSet<&str> = spawns.map(|spawn| &*spawn.name).collect();
    let candidates = if senders.is_empty() { &spawned } else { senders };
    match candidates.first().filter(|_| candidates.len() == 1) {
        Some(name) => Owner::Member((*name).to_owned()),
        None => Owner::Unknown,
    }
}
