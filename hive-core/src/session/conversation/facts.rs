//! What a transcript's rows say about the file as a whole. A later row can change these.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    ops::{Deref, DerefMut},
    path::PathBuf,
    sync::Arc,
};

use jiff::Timestamp;

use super::turns::Turns;
use crate::{
    format::{
        fingerprint, releases,
        transcript::{
            frame::{self, Frame},
            row::{Kind, Row, UserRow},
            spend::ClientTotal,
        },
    },
    json::Raw,
    model::{Activity, Payload},
};

/// How many of an agent's latest tool calls are kept.
pub(crate) const ACTIVITIES: usize = 5;

/// More calls than this never wait at once, unless their results were lost.
const MOST_PENDING: usize = 64;

/// Enough of one sender's notices to tell whether it has gone on after approving a shutdown.
const MOST_NOTICES: usize = 3;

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
    pub(crate) turns: Turns,
    /// The times of the first and the last row of a turn under each team.
    spans: Vec<(TeamTag, Timestamp, Timestamp)>,
    /// The time up to which its rows have become steps.
    pub(crate) written_until: Option<Timestamp>,
    /// The latest tool calls, each with its key.
    pub(crate) latest_calls: VecDeque<(u64, TeamTag, Activity)>,
    /// The calls that have no result, each with the fingerprint of its id.
    unanswered_calls: VecDeque<(u64, Activity)>,
    /// The latest idle notices and approvals of a shutdown that it was shown, by their senders.
    pub(crate) notices: HashMap<String, VecDeque<(Timestamp, TeamTag, Arc<Payload>)>>,
    /// When a hook last kept a prompt or a message from its model.
    pub(crate) prompt_blocked_at: Option<Timestamp>,
    /// Its client has taken a line out of its queue, and no row says yet what has become of that.
    pub(crate) has_dequeued: bool,
    /// Its client takes mail out of the inbox in mid-turn, and shows it only afterwards.
    pub(crate) drains_while_busy: bool,
    /// When it was last shown its team's mail.
    pub(crate) mail_shown_at: Option<Timestamp>,
    /// Its client has a record in the registry while it runs.
    pub(crate) keeps_a_record: bool,
    /// The client's total, unless a response has come since.
    pub(crate) client_total: Option<ClientTotal>,
    /// The client has left the session, and no turn has come since.
    pub(crate) is_closed: bool,
    pub(crate) first_response: Option<Timestamp>,
    /// The sessions that its copied responses count for.
    pub(crate) copied_from: BTreeSet<String>,
}

/// Facts that are copied when they next change, so that a file at rest and its views have one copy.
#[derive(Default)]
pub(crate) struct SharedFacts(pub(crate) Arc<Facts>);

impl Deref for SharedFacts {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl DerefMut for SharedFacts {
    fn deref_mut(&mut self) -> &mut Facts {
        Arc::make_mut(&mut self.0)
    }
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

/// What all the items of one row share.
#[derive(Clone, Copy)]
pub(super) struct RowContext {
    pub(super) time: Option<Timestamp>,
    pub(super) team: TeamTag,
    /// Another session has paid for it.
    pub(super) is_copy: bool,
    pub(super) offset: u64,
}

impl Facts {
    /// The time of the first turn that a reader of that team takes.
    pub(crate) fn started(&self, team: TeamTag) -> Option<Timestamp> {
        self.spans.iter().filter(|(tag, ..)| team.admits(*tag)).map(|(_, first, _)| *first).min()
    }

    /// The time of the last row of a turn that a reader of that team takes.
    pub(crate) fn last_activity(&self, team: TeamTag) -> Option<Timestamp> {
        self.spans.iter().filter(|(tag, ..)| team.admits(*tag)).map(|(.., last)| *last).max()
    }

    /// The time of its last row that names that team.
    pub(crate) fn last_in(&self, team: TeamTag) -> Option<Timestamp> {
        self.spans.iter().find(|(tag, ..)| *tag == team).map(|(.., last)| *last)
    }

    /// The running turn's calls that have no result yet, each with the fingerprint of its id.
    pub(crate) fn pending_calls(&self) -> impl Iterator<Item = &(u64, Activity)> {
        let is_running = self.turns.outcome().is_none() && !self.is_closed;
        let calls = self.unanswered_calls.iter();
        calls.filter(move |(_, call)| is_running && call.timestamp >= self.turns.started)
    }

    pub(super) fn note_activity(&mut self, RowContext { time, team, .. }: RowContext) {
        let Some(time) = time else { return };
        match self.spans.iter_mut().rfind(|(tag, ..)| *tag == team) {
            Some((.., last)) => *last = time.max(*last),
            None => self.spans.push((team, time, time)),
        }
    }

    pub(super) fn note_call(&mut self, id: Option<u64>, key: u64, team: TeamTag, call: Activity) {
        if let Some(id) = id {
            push_bounded(&mut self.unanswered_calls, (id, call.clone()), MOST_PENDING);
        }
        if self.latest_calls.iter().all(|(known, ..)| *known != key) {
            push_bounded(&mut self.latest_calls, (key, team, call), ACTIVITIES);
        }
    }

    pub(super) fn note_result(&mut self, id: u64) {
        self.unanswered_calls.retain(|(call, _)| *call != id);
    }

    /// Notes what a message that it was shown says about its sender.
    pub(super) fn note_mail(&mut self, frame: &Frame, row: RowContext) {
        self.mail_shown_at = self.mail_shown_at.max(row.time);
        let Some(payload) = Payload::parse(&frame.text) else { return };
        let sent = match &payload {
            Payload::ShutdownApproved(approval) => approval.timestamp,
            Payload::IdleNotification(notice) => notice.timestamp,
            _ => return,
        };
        if let Some(time) = sent.or(row.time) {
            let notices = self.notices.entry(frame.sender.clone()).or_default();
            push_bounded(notices, (time, row.team, payload.into()), MOST_NOTICES);
        }
    }

    pub(super) fn note_prompt(&mut self, row: &Row<'_>) {
        self.drains_while_busy = !row.is_nested() && row.is_from_draining_client();
        self.keeps_a_record = releases::keeps_a_record(&row.version());
    }

    pub(super) fn name_team(&mut self, team: &str) {
        if self.teams.last().is_none_or(|last| last != team) {
            self.teams.retain(|known| known != team);
            self.teams.push(team.to_owned());
        }
    }

    /// `frame` is the first message of its team's that the row shows.
    pub(super) fn identify(&mut self, row: &Row<'_>, frame: Option<&Frame>, context: RowContext) {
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
            let first = frame.map(|frame| fingerprint(frame::canonical(&frame.text)));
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

pub(super) fn push_bounded<T>(items: &mut VecDeque<T>, item: T, most: usize) {
    if items.len() == most {
        items.pop_front();
    }
    items.push_back(item);
}
