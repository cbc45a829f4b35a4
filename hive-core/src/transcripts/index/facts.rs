//! What a transcript's rows say about the file as a whole. A later row can change these.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use jiff::Timestamp;

use super::turns::Turns;
use crate::{
    format::transcript::{
        frame,
        frame::Frame,
        row::{Kind, Row, UserRow},
        spend::ClientTotal,
    },
    json::Raw,
    transcripts::fingerprint,
};

/// The team that a row names, if any. One session can lead several, one after another.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) struct TeamTag(u32);

impl TeamTag {
    pub(crate) fn of(team: Option<&str>) -> Self {
        Self(team.map_or(0, |name| fingerprint(name) as u32 | 1))
    }

    /// Whether a reader of this team, or of a whole session, takes a row with that tag.
    pub(crate) fn admits(self, row: Self) -> bool {
        self.0 == 0 || row.0 == 0 || self == row
    }
}

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub(crate) head: Head,
    /// The name that its rows, or the results of its sends, give their writer.
    pub(crate) name: Option<String>,
    /// The teams that it names, the latest last.
    pub(crate) teams: Vec<String>,
    /// The first id of each process that has written it, and since when.
    pub(crate) processes: BTreeMap<String, Option<Timestamp>>,
    /// The row, in another file, that the first turn follows.
    pub(crate) continues: Option<u64>,
    pub(crate) opening: Option<Opening>,
    /// The time of the row that those two are from, if that row is no prompt.
    opened_in_turn_at: Option<Timestamp>,
    pub(crate) turns: Vec<(TeamTag, Turns)>,
    /// The client's total, unless a response has come since.
    pub(crate) client_total: Option<ClientTotal>,
    /// The client has left the session, and no turn has come since.
    pub(crate) is_closed: bool,
    pub(crate) first_response: Option<Timestamp>,
    /// The sessions that its copied responses count for.
    pub(crate) copied_from: BTreeSet<String>,
}

/// What the first rows tell, which is enough to find the session's team.
#[derive(Clone, Default)]
pub(crate) struct Head {
    pub(crate) started: Option<Timestamp>,
    /// The fingerprint of the first turn's id, which a fork shares with its parent.
    pub(crate) first_row: Option<u64>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) session: Option<String>,
    /// The id that its first writer's process started with.
    pub(crate) first_session: Option<String>,
    pub(crate) team: Option<String>,
    /// Set for a teammate in a process of its own.
    pub(crate) agent: Option<String>,
    /// Its first rows say that they are copies of another session's.
    pub(crate) is_fork: bool,
    /// It opens with a response, so the row that links a fork to its parent is still to come.
    awaits_prompt: bool,
    pub(crate) is_complete: bool,
}

/// How a transcript starts.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Opening {
    /// With a frame, as a teammate's does. This is the fingerprint of its text.
    Mail(u64),
    Prompt,
}

/// What all the parts of one row share.
#[derive(Clone, Copy)]
pub(super) struct RowContext {
    pub(super) time: Option<Timestamp>,
    pub(super) team: TeamTag,
    /// Another session has paid for it.
    pub(super) is_copy: bool,
}

impl Facts {
    /// What the rows that a reader of that team takes say about the turns.
    pub(crate) fn turns(&self, team: TeamTag) -> impl Iterator<Item = &Turns> {
        self.turns.iter().filter(move |(tag, _)| team.admits(*tag)).map(|(_, turns)| turns)
    }

    pub(crate) fn started(&self, team: TeamTag) -> Option<Timestamp> {
        self.turns(team).filter_map(|turns| turns.started).min()
    }

    pub(crate) fn last_activity(&self) -> Option<Timestamp> {
        self.turns.iter().filter_map(|(_, turns)| turns.last_activity).max()
    }

    /// The time of its last row that names that team.
    pub(crate) fn last_in(&self, team: TeamTag) -> Option<Timestamp> {
        self.turns.iter().find(|(tag, _)| *tag == team)?.1.last_activity
    }

    pub(super) fn turns_mut(&mut self, team: TeamTag) -> &mut Turns {
        let at = self.turns.iter().rposition(|(tag, _)| *tag == team).unwrap_or_else(|| {
            self.turns.reserve_exact(1);
            self.turns.push((team, Turns::default()));
            self.turns.len() - 1
        });
        &mut self.turns[at].1
    }

    pub(super) fn name_team(&mut self, team: &str) {
        if self.teams.last().is_none_or(|last| last != team) {
            self.teams.retain(|known| known != team);
            self.teams.push(team.to_owned());
        }
    }

    pub(super) fn identify(&mut self, row: &Row<'_>, frames: &[Frame], context: RowContext) {
        let uuid = || row.uuid.map(|uuid| fingerprint(uuid.bytes()));
        if self.opening.is_none() {
            self.head.team = row.team.and_then(Raw::string);
            self.head.agent = row.team.and(row.agent).and_then(Raw::string);
        }
        // The first row may not be the turn's start (see "late rows" in `releases`).
        let is_prompt = || row.as_user_row() == Some(UserRow::Prompt);
        let is_earlier = context.time.zip(self.opened_in_turn_at).is_some_and(|(it, at)| it < at);
        if self.opening.is_none() {
            self.head.awaits_prompt = row.kind == Kind::Assistant && row.parent.is_some();
        } else if self.head.awaits_prompt && is_prompt() {
            self.head.awaits_prompt = false;
            self.head.started = self.head.started.into_iter().chain(context.time).min();
        }
        let precedes =
            (self.continues.is_some() && uuid() == self.continues) || (is_earlier && is_prompt());
        if row.kind != Kind::Attachment && (self.opening.is_none() || precedes) {
            let first = frames.first().map(|frame| fingerprint(frame::canonical(&frame.text)));
            self.opening = Some(first.map_or(Opening::Prompt, Opening::Mail));
            self.continues = row.parent.map(|parent| fingerprint(parent.bytes()));
            self.head.first_row = uuid();
            self.opened_in_turn_at = context.time.filter(|_| !is_prompt());
        }
        if self.name.is_none() {
            self.name = row.team.and(row.agent).and_then(Raw::string);
        }
        let process = row.first_session.filter(|_| !context.is_copy).and_then(|id| id.as_str());
        if let Some(process) = process.filter(|id| !self.processes.contains_key(&**id)) {
            self.processes.insert(process.into_owned(), context.time);
        }
        if !self.head.is_complete {
            self.head.take(row, context);
        }
    }
}

impl Head {
    fn take(&mut self, row: &Row<'_>, context: RowContext) {
        let fill = |slot: &mut Option<String>, value: Option<Raw<'_>>| {
            *slot = slot.take().or_else(|| value?.string());
        };
        self.started = self.started.or(context.time);
        self.cwd = self.cwd.take().or_else(|| Some(row.cwd?.string()?.into()));
        fill(&mut self.session, row.session);
        fill(&mut self.first_session, row.first_session);
        self.is_fork |= context.is_copy;
        let starts_its_process = self.first_session.is_some() && self.first_session == self.session;
        let is_told = row.kind == Kind::Assistant || starts_its_process;
        self.is_complete = (is_told && !self.awaits_prompt) || self.agent.is_some();
    }
}
