//! Whose transcript each file is. Where the evidence does not settle it, nobody is named.
//!
//! A file under `subagents` is attributed by the first of these that applies:
//!
//! 1. Its meta file names a teammate, or the tool call or the workflow that started a subagent.
//! 2. It is in a folder further down, or its id names one of the client's own jobs. It is then a
//!    subagent's.
//! 3. It continues another file, by `parentUuid`, and belongs to whoever that one does.
//! 4. It opens with a plain prompt and not with mail, and so is a subagent's.
//! 5. The result of one of its sends names the sender.
//! 6. Its first mail is the prompt of exactly one teammate that was spawned.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    conversation::{
        facts::{Opening, TeamTag},
        records::MailTrace,
    },
    reader::{FollowedFile, Place, RecordCursor},
    source::TranscriptScope,
};
use crate::{
    format::{fingerprint, transcript::frame},
    layout::SUBAGENTS,
};

#[derive(Clone, Debug, Eq, PartialEq)]
pub(super) enum Owner {
    Member(String),
    /// A helper that some member started, and that is not on the team.
    Subagent,
    /// Another team's or session's.
    Outside,
    Unknown,
}

/// The evidence that spans the files.
#[derive(Default)]
pub(super) struct Attribution {
    /// The reader's revision when the owners were last assigned.
    revision: u64,
    cursor: RecordCursor,
    /// The file of each row that a teammate's next file could follow.
    rows: HashMap<u64, usize>,
    spawned: HashSet<String>,
    spawned_by_prompt: HashMap<u64, BTreeSet<String>>,
}

impl Attribution {
    /// Gives each file its owner, and says whether one that was known has changed.
    pub(super) fn assign(
        &mut self,
        files: &mut [FollowedFile],
        scope: &TranscriptScope,
        revision: u64,
    ) -> bool {
        if std::mem::replace(&mut self.revision, revision) == revision {
            return false;
        }
        self.take_in(files);
        // Only their rows link one teammate's files (see "a file for each turn" in `releases`).
        let firsts = self.firsts(files);
        let mut names: HashMap<usize, BTreeSet<String>> = HashMap::new();
        for (file, first) in files.iter().zip(&firsts) {
            names.entry(*first).or_default().extend(file.view.facts.name.clone());
        }
        let has_team = scope.team.is_some()
            || !self.spawned.is_empty()
            || files.iter().any(|it| !it.view.facts.teams.is_empty());
        let mut has_changed = false;
        for (number, first) in firsts.into_iter().enumerate() {
            let file = &files[number];
            let name = file.view.facts.name.as_ref();
            let member = |name: &String| Owner::Member(name.clone());
            let owner = match file.place {
                Place::Lead if file.view.facts.teams.is_empty() => member(&scope.lead),
                Place::Lead => member(name.unwrap_or(&scope.lead)),
                Place::Teammate => {
                    let name = scope.agent_sessions.get(&file.session.id).or(name);
                    name.map_or(Owner::Unknown, member)
                }
                Place::Nested => match self.by_meta(file, scope) {
                    Some(owner) => owner,
                    None if self.is_subagent_by_path(file, scope) => Owner::Subagent,
                    None => self.by_rows(&files[first], &names[&first], scope, has_team),
                },
                Place::Outside => Owner::Outside,
            };
            has_changed |= file.has_writer() && file.owner != owner;
            files[number].owner = owner;
        }
        has_changed
    }

    fn take_in(&mut self, files: &[FollowedFile]) {
        let inside = files.iter().enumerate().filter(|(_, file)| file.place != Place::Outside);
        for (number, file) in inside {
            for records in self.cursor.take(number, file) {
                self.rows.extend(records.row_ids.iter().map(|row| (*row, number)));
                for record in &records.mail {
                    let MailTrace::Spawned(spawn, _) = &record.trace else { continue };
                    let prompt = fingerprint(frame::canonical(&spawn.prompt));
                    self.spawned.insert(spawn.name.clone());
                    self.spawned_by_prompt.entry(prompt).or_default().insert(spawn.name.clone());
                }
            }
        }
    }

    /// For each file, the one at the start of its chain.
    fn firsts(&self, files: &[FollowedFile]) -> Vec<usize> {
        let earlier = |at: usize| self.rows.get(&files[at].view.facts.continues?).copied();
        let mut firsts = Vec::from_iter((0..files.len()).map(|at| earlier(at).unwrap_or(at)));
        // Each round follows twice as many links as the last. The number of rounds is fixed, so this
        // ends even if damaged links form a cycle.
        for _ in 0..=files.len().max(1).ilog2() {
            firsts = firsts.iter().map(|file| firsts[*file]).collect();
        }
        firsts
    }

    fn is_teammate(&self, name: &str, scope: &TranscriptScope) -> bool {
        self.spawned.contains(name) || scope.roster.iter().any(|member| member == name)
    }

    fn by_meta(&self, file: &FollowedFile, scope: &TranscriptScope) -> Option<Owner> {
        let meta = file.file.meta.get()?;
        if let Some(name) = &meta.name {
            let is_ours = scope.team.is_none() || meta.team == scope.team;
            return Some(if is_ours { Owner::Member(name.clone()) } else { Owner::Outside });
        }
        if meta.is_subagent {
            return Some(Owner::Subagent);
        }
        let name = meta.agent_type.as_ref().filter(|name| self.is_teammate(name, scope))?;
        Some(if predates_team(file, scope) { Owner::Outside } else { Owner::Member(name.clone()) })
    }

    /// A teammate's file is right in `subagents`. The client's own helpers have their job in their
    /// ids, as in `acompact-1f`, where a teammate has its name or nothing.
    fn is_subagent_by_path(&self, file: &FollowedFile, scope: &TranscriptScope) -> bool {
        let Some(id) = file.file.agent_id() else { return false };
        let label = id.strip_prefix('a').and_then(|id| id.rsplit_once('-'));
        let is_helper = label.is_some_and(|(label, _)| !self.is_teammate(label, scope))
            && file.view.facts.opening == Some(Opening::Prompt);
        is_helper || file.file.path().parent().is_some_and(|folder| !folder.ends_with(SUBAGENTS))
    }

    fn by_rows(
        &self,
        first: &FollowedFile,
        senders: &BTreeSet<String>,
        scope: &TranscriptScope,
        has_team: bool,
    ) -> Owner {
        let spawned = match (first.view.facts.opening, first.view.facts.continues) {
            (Some(Opening::Prompt), continues) if continues.is_none() || !has_team => {
                return Owner::Subagent;
            }
            (Some(Opening::Mail(text)), None) => self.spawned_by_prompt.get(&text),
            _ => None,
        };
        if predates_team(first, scope) {
            return Owner::Outside;
        }
        let candidates = Some(senders).filter(|senders| !senders.is_empty()).or(spawned);
        let only = candidates.filter(|names| names.len() == 1).and_then(BTreeSet::first);
        only.cloned().map_or(Owner::Unknown, Owner::Member)
    }
}

fn predates_team(file: &FollowedFile, scope: &TranscriptScope) -> bool {
    let started = file.view.facts.started(TeamTag::default());
    started.zip(scope.created_at).is_some_and(|(started, created)| started < created)
}
