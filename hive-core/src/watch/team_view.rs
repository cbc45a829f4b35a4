//! One team as last seen, and its changes since.

use std::{collections::BTreeMap, sync::Arc};

use super::look::{
    ItemChange::{Added, Changed, Removed},
    Look, diff,
};
use crate::{
    model::{
        Event, Evidence, Member, Message, Presence, PresenceOptions, PresenceState, Problem, Task,
        TeamSnapshot,
    },
    session::{Index, TranscriptSource},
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

    pub(super) fn snapshot(&self, tasks: Vec<Task>) -> TeamSnapshot {
        let inboxes = self.inboxes.iter().map(|(name, inbox)| (name.clone(), inbox.rows.clone()));
        TeamSnapshot {
            members: self.members.clone(),
            presence: self.presence.clone(),
            inboxes: inboxes.collect(),
            tasks,
        }
    }

    /// True if it needs another look soon.
    pub(super) fn look(&mut self, look: &mut Look<'_>, options: PresenceOptions) -> bool {
        self.look_at_roster(look);
        self.look_at_mail(look);
        self.look_at_presence(look, options);
        look.finish_place(&mut self.problems, Some(&self.files.name))
    }

    fn look_at_roster(&mut self, look: &mut Look<'_>) {
        let Some(loaded) = look.read(self.files.load(look.op)) else { return };
        let config = loaded.content.as_ref();
        let roster = config.map(|it| it.members(loaded.file.path())).unwrap_or_default();
        for change in diff(&self.members, &roster.entries, |member| &member.name) {
            let team = self.files.name.clone();
            look.events.push(match change {
                Added(member) => Event::MemberAdded { team, member },
                Removed(member) => Event::MemberRemoved { team, member },
                Changed(before, member) => Event::MemberChanged { team, member, before },
            });
        }
        self.members = roster.entries;
        look.problems.extend(roster.problems);
    }

    fn look_at_mail(&mut self, look: &mut Look<'_>) {
        let Some(names) = look.read(self.files.inbox_names(look.op)) else { return };
        for name in names {
            self.inboxes.entry(name).or_default();
        }
        self.inboxes.retain(|name, view| {
            let path = self.files.inboxes.join(format!("{name}.json"));
            let Some(loaded) = look.read(look.op.load(&path)) else { return true };
            if !view.is_from(&loaded) {
                let (before, pairs) = view.update(&loaded);
                for (old, new) in pairs {
                    let (old, new) = (old.map(|at| &before[at]), new.map(|at| &view.rows[at]));
                    look.events.extend(mail_event(&self.files.name, name, old, new));
                }
            }
            look.problems.extend_from_slice(&view.problems);
            loaded.file.exists()
        });
    }

    fn look_at_presence(&mut self, look: &mut Look<'_>, options: PresenceOptions) {
        let inboxes = Vec::from_iter(self.inboxes.values().map(|inbox| &inbox.rows[..]));
        let sources = (&*self.files, &self.transcripts);
        let future = &mut FutureTimes::default();
        let judged = presence::read(look.op, sources, &self.members, &inboxes, options, future);
        let Some(now) = look.read(judged) else { return };
        for change in diff(&self.presence, &now, |presence| &presence.name) {
            let (before, presence) = match change {
                Added(presence) => (initial_presence(&presence.name), presence),
                Changed(before, presence) => (before, presence),
                Removed(_) => continue,
            };
            if (before.state, before.reason) != (presence.state, presence.reason) {
                let team = self.files.name.clone();
                look.events.push(Event::PresenceChanged { team, presence, before });
            }
        }
        self.presence = now;
    }
}

/// What has happened to one row of an inbox, if anything has.
fn mail_event(
    team: &str,
    inbox: &str,
    old: Option<&Message>,
    new: Option<&Message>,
) -> Option<Event> {
    if old.zip(new).is_some_and(|(old, new)| old.read || !new.read) {
        return None;
    }
    let (team, inbox, message) = (team.to_owned(), inbox.to_owned(), new.or(old)?.clone());
    Some(match (old, new) {
        (None, _) => Event::MessageAdded { team, inbox, message },
        (_, None) => Event::MessageTaken { team, inbox, message },
        _ => Event::MessageRead { team, inbox, message },
    })
}

/// What a new member's presence is compared with.
fn initial_presence(name: &str) -> Presence {
    Presence {
        name: name.to_owned(),
        state: PresenceState::Idle,
        evidence: Evidence::Roster,
        since: None,
        reason: None,
        detail: None,
    }
}
