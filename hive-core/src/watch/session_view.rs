//! The running sessions as last seen, and their changes since.

use super::look::{
    ItemChange::{Added, Changed, Removed},
    Look, diff,
};
use crate::{
    layout::record_path,
    model::{Event, Listing, LiveSession, Problem},
    team::live_sessions,
};

#[derive(Default)]
pub(super) struct SessionView {
    pub(super) sessions: Vec<LiveSession>,
    pub(super) problems: Vec<Problem>,
}

impl SessionView {
    /// A session that was wanted once is followed to its end, which can come after its team's.
    /// True if it needs another look soon.
    pub(super) fn look(
        &mut self,
        look: &mut Look<'_>,
        is_wanted: impl Fn(&LiveSession) -> bool,
    ) -> bool {
        let op = look.op;
        if let Some(Listing { entries: mut now, problems }) = look.read(live_sessions::list(op)) {
            let is_known =
                |new: &LiveSession| self.sessions.iter().any(|it| it.identity() == new.identity());
            now.retain(|session| is_wanted(session) || is_known(session));
            // A record that has become unreadable is a problem, not an end.
            let is_unreadable = |session: &&LiveSession| {
                let record = record_path(op.root(), session.pid);
                problems.iter().any(|problem| record.starts_with(&problem.path))
            };
            now.extend(self.sessions.iter().filter(is_unreadable).cloned());
            for change in diff(&self.sessions, &now, LiveSession::identity) {
                let (Added(latest) | Removed(latest) | Changed(_, latest)) = &change;
                let team = latest.team.clone();
                look.events.push(match change {
                    Added(session) => Event::SessionStarted { team, session },
                    Removed(session) => Event::SessionEnded { team, session },
                    Changed(before, session) => Event::SessionChanged { team, session, before },
                });
            }
            self.sessions = now;
            look.problems.extend(problems);
        }
        look.finish_place(&mut self.problems, None)
    }
}
