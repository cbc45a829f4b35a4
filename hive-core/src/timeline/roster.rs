//! Changes of the config, the members and their presence.

use std::collections::HashMap;

use jiff::Timestamp;

use super::log::EntryLog;
use crate::{
    clock,
    model::{EntryKind, Evidence, Member, Presence, PresenceState, TeamConfig, TimelineEntry},
};

/// The team as the entries so far describe it.
#[derive(Default)]
pub(super) struct Roster {
    pub(super) members: Vec<Member>,
    has_started: bool,
    /// Without its members.
    config: Option<TeamConfig>,
    /// Each member's latest presence, and the time of its entry.
    presence: HashMap<String, (Presence, Timestamp)>,
}

impl Roster {
    pub(super) fn restore(&mut self, entry: &TimelineEntry) {
        self.note(entry.timestamp, &entry.kind);
    }

    /// The config that the entries describe, for a team whose own is gone or damaged.
    pub(super) fn config(&self) -> Option<TeamConfig> {
        let config = self.config.clone().filter(|_| !self.members.is_empty())?;
        Some(TeamConfig { members: self.members.clone(), ..config })
    }

    /// How a config that was written at that time differs: each entry, with its time and member.
    pub(super) fn changes(
        &self,
        team: &str,
        config: Option<&TeamConfig>,
        written: Timestamp,
    ) -> Vec<(Timestamp, Option<String>, EntryKind)> {
        let mut changes = Vec::new();
        let created = config.and_then(|config| config.created_at).unwrap_or(written);
        if !self.has_started {
            let started = EntryKind::TeamStarted { team: team.to_owned(), config: config.cloned() };
            changes.push((created, None, started));
        }
        let Some(config) = config else { return changes };
        if self.has_started && self.config.as_ref() != Some(&without_members(config)) {
            changes.push((written, None, EntryKind::ConfigChanged { config: config.clone() }));
        }
        let known: HashMap<_, _> = self.members.iter().map(|it| (&it.name, it)).collect();
        let mut now = HashMap::new();
        for member in config.members.iter().filter(|it| now.insert(&it.name, *it).is_none()) {
            let (name, details) = (Some(member.name.clone()), member.clone());
            match known.get(&member.name) {
                None => {
                    let joined = member.joined_at.unwrap_or(written).max(created);
                    changes.push((joined, name, EntryKind::MemberAdded { details }));
                }
                Some(&before) if !is_same(before, member) => {
                    let before = before.clone();
                    changes.push((written, name, EntryKind::MemberChanged { details, before }));
                }
                Some(_) => {}
            }
        }
        for details in self.members.iter().filter(|it| !now.contains_key(&it.name)).cloned() {
            let name = Some(details.name.clone());
            changes.push((written, name, EntryKind::MemberRemoved { details }));
        }
        changes
    }

    pub(super) fn add(
        &mut self,
        time: Timestamp,
        member: Option<&str>,
        kind: EntryKind,
        log: &mut EntryLog,
    ) {
        self.note(time, &kind);
        log.add(time, member, kind);
    }

    /// When the member came to have that presence. `None` if an entry says so already.
    pub(super) fn time_of_change(&self, presence: &Presence, now: Timestamp) -> Option<Timestamp> {
        let (known, known_at) = self.presence.get(&presence.name).map(|(it, at)| (it, *at)).unzip();
        let before = known.map_or((PresenceState::Idle, None), |it| (it.state, it.reason));
        let is_new = before != (presence.state, presence.reason);
        // Nothing records when a process died, or when a member had been silent for too long.
        let is_dated =
            |since: &Timestamp| presence.evidence != Evidence::Process && Some(*since) > known_at;
        let since = presence.since.map(clock::to_millisecond);
        is_new.then(|| since.filter(is_dated).unwrap_or(now))
    }

    pub(super) fn add_presence(&mut self, time: Timestamp, mut now: Presence, log: &mut EntryLog) {
        now.since = now.since.map(clock::to_millisecond);
        let name = now.name.clone();
        self.add(time, Some(&name), EntryKind::PresenceChanged { presence: now }, log);
    }

    fn note(&mut self, time: Timestamp, kind: &EntryKind) {
        match kind {
            EntryKind::TeamStarted { config, .. } => {
                self.has_started = true;
                self.config = config.as_ref().map(without_members);
            }
            EntryKind::ConfigChanged { config } => self.config = Some(without_members(config)),
            EntryKind::MemberAdded { details } => self.members.push(details.clone()),
            EntryKind::MemberChanged { details, .. } => {
                for member in self.members.iter_mut().filter(|it| it.name == details.name) {
                    member.clone_from(details);
                }
            }
            EntryKind::MemberRemoved { details } => {
                self.members.retain(|member| member.name != details.name);
                self.presence.remove(&details.name);
            }
            EntryKind::PresenceChanged { presence } => {
                self.presence.insert(presence.name.clone(), (presence.clone(), time));
            }
            _ => {}
        }
    }
}

// A journal keeps times to the millisecond, so no more than that is compared.

fn without_members(config: &TeamConfig) -> TeamConfig {
    let created_at = config.created_at.map(clock::to_millisecond);
    TeamConfig { members: Vec::new(), created_at, ..config.clone() }
}

fn is_same(a: &Member, b: &Member) -> bool {
    let stored =
        |it: &Member| Member { joined_at: it.joined_at.map(clock::to_millisecond), ..it.clone() };
    a == b || stored(a) == stored(b)
}
