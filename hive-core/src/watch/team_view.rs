//! One team as last seen, and its changes since.

use std::{collections::BTreeMap, sync::Arc};

use super::diff::{Observed, pair};
use crate::{
    model::{
        Event, Evidence, Member, Presence, PresenceOptions, PresenceState, Problem, TeamSnapshot,
    },
    session::{Index, TranscriptSource},
    store::Operation,
    team::{
        files::TeamFiles,
        mail::changes::InboxView,
        presence::{self, FutureTimes},
    },
};

pub(super) struct TeamView {
    pub(super) files: Arc<TeamFiles>,
    transcripts: TranscriptSource,
    pub(super) problems: Vec<Problem>,
    members: Vec<Member>,
    presence: Vec<Presence>,
    inboxes: BTreeMap<String, InboxView>,
}

impl TeamView {
    pub(super) fn new(root: &Index, files: Arc<TeamFiles>) -> Self {
        let (problems, members, presence, inboxes) = Default::default();
        Self { transcripts: files.transcripts(root), files, problems, members, presence, inboxes }
    }

    pub(super) fn snapshot(&self) -> TeamSnapshot {
        TeamSnapshot {
            members: self.members.clone(),
            presence: self.presence.clone(),
            inboxes: self
                .inboxes
                .iter()
                .map(|(name, inbox)| (name.clone(), inbox.rows.clone()))
                .collect(),
            tasks: Vec::new(),
        }
    }

    pub(super) fn look(
        &mut self,
        op: Operation<'_>,
        options: PresenceOptions,
        found: &mut Observed,
    ) {
        self.look_at_roster(op, found);
        self.look_at_mail(op, found);
        self.look_at_presence(op, options, found);
        found.report_problems(&mut self.problems, Some(&self.files.name));
    }

    fn look_at_roster(&mut self, op: Operation<'_>, found: &mut Observed) {
        let Some(loaded) = found.read(self.files.load(op)) else { return };
        let roster = loaded
            .content
            .as_ref()
            .map(|file| file.members(loaded.file.path()))
            .unwrap_or_default();
        for change in pair(&self.members, &roster, |member| &member.name) {
            let team = self.files.name.clone();
            found.events.push(match change {
                (None, Some(member)) => Event::MemberAdded { team, member: member.clone() },
                (Some(member), None) => Event::MemberRemoved { team, member: member.clone() },
                (Some(before), Some(member)) if before != member => {
                    Event::MemberChanged { team, member: member.clone(), before: before.clone() }
                }
                _ => continue,
            });
        }
        self.members = roster.entries;
        found.problems.extend(roster.problems);
    }

    fn look_at_mail(&mut self, op: Operation<'_>, found: &mut Observed) {
        let files = &self.files;
        let Some(names) = found.read(files.inbox_names(op)) else { return };
        for name in names {
            self.inboxes.entry(name).or_default();
        }
        self.inboxes.retain(|name, inbox| {
            let Some(loaded) = found.read(op.load(&files.inboxes.join(format!("{name}.json"))))
            else {
                return true;
            };
            let (before, pairs) =
                if inbox.is_from(&loaded) { Default::default() } else { inbox.update(&loaded) };
            for (old, new) in pairs {
                let (old, new) = (old.map(|at| &before[at]), new.map(|at| &inbox.rows[at]));
                let (event, message): (fn(_, _, _) -> _, _) = match (old, new) {
                    (None, Some(new)) => {
                        (|team, inbox, message| Event::MessageAdded { team, inbox, message }, new)
                    }
                    (Some(old), None) => {
                        (|team, inbox, message| Event::MessageTaken { team, inbox, message }, old)
                    }
                    (Some(old), Some(new)) if new.read && !old.read => {
                        (|team, inbox, message| Event::MessageRead { team, inbox, message }, new)
                    }
                    _ => continue,
                };
                found.events.push(event(files.name.clone(), name.clone(), message.clone()));
            }
            found.problems.extend(inbox.problems.iter().cloned());
            loaded.file.exists()
        });
    }

    fn look_at_presence(
        &mut self,
        op: Operation<'_>,
        options: PresenceOptions,
        found: &mut Observed,
    ) {
        let inboxes = Vec::from_iter(self.inboxes.values().map(|inbox| &inbox.rows[..]));
        let future = &mut FutureTimes::default();
        let judged = presence::read(
            op,
            (&self.files, &self.transcripts),
            &self.members,
            &inboxes,
            options,
            future,
        );
        let Some(now) = found.read(judged) else { return };
        for (before, presence) in pair(&self.presence, &now, |presence| &presence.name) {
            let Some(presence) = presence else { continue };
            let before = before.cloned().unwrap_or_else(|| Presence {
                name: presence.name.clone(),
                state: PresenceState::Idle,
                evidence: Evidence::Roster,
                since: None,
                reason: None,
                detail: None,
            });
            if (before.state, before.reason) != (presence.state, presence.reason) {
                found.events.push(Event::PresenceChanged {
                    team: self.files.name.clone(),
                    presence: presence.clone(),
                    before,
                });
            }
        }
        self.presence = now;
    }
}
