//! Whose story is asked for: a team's, or a session's.

use std::sync::MutexGuard;

use jiff::Timestamp;

use super::{Known, Memory, Session};
use crate::{Result, Team, format::names, store::Operation};

/// What decides which transcripts belong to the story.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Scope {
    pub(super) session: Option<String>,
    /// `None` for a session, whose own transcript tells its teams.
    pub(super) team: Option<String>,
    pub(super) created_at: Option<Timestamp>,
    pub(super) lead: String,
    pub(super) roster: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Team(&'a Team),
    Session(&'a Session),
}

impl<'a> Source<'a> {
    /// Reads what is new. Texts are kept only from the first call that wants the mail.
    pub(super) fn refresh(
        self,
        op: Operation<'_>,
        with_mail: bool,
    ) -> Result<MutexGuard<'a, Known>> {
        let scope = self.scope(op)?;
        let mut known = self.memory().lock(op)?;
        if with_mail {
            known.reader.keep_mail();
        }
        known.reader.refresh(op, &scope, &mut |_, _| {})?;
        // After the transcripts, so that a row still unread was so after every frame was shown.
        if let (true, Self::Team(team)) = (with_mail, self) {
            known.mailbag.refresh(op, team, &scope)?;
        }
        Ok(known)
    }

    pub(super) fn scope(self, op: Operation<'_>) -> Result<Scope> {
        let mut scope = Scope { lead: names::LEAD.to_owned(), ..Scope::default() };
        match self {
            Self::Session(session) => scope.session = Some(session.id().to_owned()),
            Self::Team(team) => {
                scope.team = Some(team.name().to_owned());
                if let Some(config) = team.home.load(op)?.config() {
                    scope.session =
                        config.lead_session_id.clone().filter(|id| names::is_literal(id));
                    let joined = config.members.iter().filter_map(|member| member.joined_at);
                    scope.created_at = config.created_at.or(joined.min());
                    scope.lead = config.lead().map_or(scope.lead, |lead| lead.name.clone());
                    scope.roster =
                        config.members.iter().map(|member| member.name.clone()).collect();
                }
            }
        }
        Ok(scope)
    }

    fn memory(self) -> &'a Memory {
        match self {
            Self::Team(team) => &team.home.story,
            Self::Session(session) => &session.memory,
        }
    }
}
