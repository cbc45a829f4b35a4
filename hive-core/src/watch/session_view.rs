//! The running sessions as last seen, and their changes since.

use super::diff::{Observed, pair};
use crate::{
    layout::record_path,
    model::{Event, Listing, LiveSession, Problem},
    store::Operation,
    team::live_sessions,
};

#[derive(Default)]
pub(super) struct SessionView {
    pub(super) sessions: Vec<LiveSession>,
    pub(super) problems: Vec<Problem>,
}

impl SessionView {
    /// A session that was wanted once is followed to its end, which can come after its team's.
    pub(super) fn look(
        &mut self,
        op: Operation<'_>,
        is_wanted: impl Fn(&LiveSession) -> bool,
        found: &mut Observed,
    ) {
        if let Some(Listing { entries: mut now, problems }) = found.read(live_sessions::list(op)) {
            let is_known =
                |new: &LiveSession| self.sessions.iter().any(|it| it.identity() == new.identity());
            now.retain(|session| is_wanted(session) || is_known(session));
            // A record that has become unreadable is a problem, not an end.
            let is_unreadable = |session: &&LiveSession| {
                let record = record_path(op.root(), session.pid);
                problems.iter().any(|problem| record.starts_with(&problem.path))
            };
            now.extend(self.sessions.iter().filter(is_unreadable).cloned());
            for (before, session) in pair(&self.sessions, &now, LiveSession::identity) {
                let team = session.or(before).and_then(|it| it.team.clone());
                found.events.extend(match (before.cloned(), session.cloned()) {
                    (before, session) if before == session => None,
                    (Some(before), Some(session)) => {
                        Some(Event::SessionChanged { team, session, before })
                    }
                    (Some(session), None) => Some(Event::SessionEnded { team, session }),
                    (None, session) => {
                        session.map(|session| Event::SessionStarted { team, session })
                    }
                });
            }
            self.sessions = now;
            found.problems.extend(problems);
        }
        found.report_problems(&mut self.problems, None);
    }
}
