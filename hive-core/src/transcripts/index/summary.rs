//! What is kept of one transcript's rows: facts, which later rows can change, and records, which
//! are only added to.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    responses::{OpenResponses, Response},
    turns::Turns,
};
use crate::{
    format::{
        releases, short_digest,
        transcript::{
            direct::DirectMail,
            frame,
            frame::Frame,
            glance,
            glance::WithoutSpend,
            meta::Spawn,
            row::{Block, Kind, Row, UserRow},
            send,
            send::{SendCall, SendOutcome},
            spend::ClientTotal,
            task_decoder::Decoder,
            task_event::TaskEvent,
            text_at,
        },
    },
    json::Raw,
    model::{MessageRoute, USER},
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
    pub(crate) turns: Vec<(TeamTag, Turns)>,
    /// The client's total, unless a response has come since.
    pub(crate) client_total: Option<ClientTotal>,
    /// The client has left the session, and no turn has come since.
    pub(crate) is_closed: bool,
    pub(crate) first_response: Option<Timestamp>,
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
    pub(crate) is_complete: bool,
}

/// How a transcript starts.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Opening {
    /// With a frame, as a teammate's does. This is the fingerprint of its text.
    Mail(u64),
    Prompt,
}

/// What one read of a file added.
#[derive(Default)]
pub(crate) struct Records {
    pub(crate) responses: Vec<Response>,
    /// The key of each tool call, which its copies share.
    pub(crate) calls: Vec<(u64, TeamTag)>,
    /// The subagents that have spent something, each with the key of the call that says so.
    pub(crate) agents: Vec<(String, Option<u64>)>,
    /// Each teammate that it started, and the fingerprint of its prompt.
    pub(crate) spawns: Vec<(String, u64)>,
    /// The rows that a teammate's next file could follow.
    pub(crate) row_ids: Vec<u64>,
    pub(crate) mail: Vec<MailRecord>,
    pub(crate) tasks: Vec<TaskEvent>,
}

pub(crate) struct MailRecord {
    /// The same in every copy of the row.
    pub(crate) key: Option<u64>,
    pub(crate) team: TeamTag,
    pub(crate) trace: MailTrace,
}

pub(crate) enum MailTrace {
    Sent(Box<Sent>),
    Seen(Box<Seen>),
}

/// A `SendMessage` call that succeeded.
pub(crate) struct Sent {
    pub(crate) id: String,
    pub(crate) call: SendCall,
    pub(crate) outcome: SendOutcome,
    pub(crate) called: Option<Timestamp>,
    pub(crate) returned: Option<Timestamp>,
}

/// A message that a model was shown.
pub(crate) struct Seen {
    pub(crate) id: String,
    /// The id is the sender's, and not derived from the row.
    pub(crate) has_own_id: bool,
    pub(crate) route: MessageRoute,
    pub(crate) frame: Frame,
    pub(crate) time: Option<Timestamp>,
    pub(crate) shown: Shown,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Shown {
    /// In a frame, while its row may have stayed in the inbox.
    Framed,
    /// In a frame, after its row had left the inbox.
    Drained,
    /// With no tag around it, so it may be the client's own words. It can confirm a known
    /// message, but is not an entry by itself.
    Bare,
}

#[derive(Default)]
pub(super) struct FileSummary {
    pub(super) facts: Arc<Facts>,
    pub(super) records: Records,
    /// Mail and background tasks are left out, since only the counts are wanted.
    pub(super) skips_texts: bool,
    has_own_response: bool,
    frames_seen: usize,
    responses: OpenResponses,
    tasks: Decoder,
    /// The calls whose results matter, by the fingerprints of their ids, each with its key.
    open_calls: HashMap<u64, (u64, OpenCall)>,
}

enum OpenCall {
    Send(SendCall, Option<Timestamp>),
    Agent,
}

/// What all the parts of one row share.
#[derive(Clone, Copy)]
struct RowContext {
    time: Option<Timestamp>,
    team: TeamTag,
    /// Another session has paid for it.
    is_copy: bool,
}

impl Records {
    pub(super) fn is_empty(&self) -> bool {
        let Self { responses, calls, agents, spawns, row_ids, mail, tasks } = self;
        responses.len()
            + calls.len()
            + agents.len()
            + spawns.len()
            + row_ids.len()
            + mail.len()
            + tasks.len()
            == 0
    }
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

    fn turns_mut(&mut self, team: TeamTag) -> &mut Turns {
        let at = self.turns.iter().rposition(|(tag, _)| *tag == team).unwrap_or_else(|| {
            self.turns.reserve_exact(1);
            self.turns.push((team, Turns::default()));
            self.turns.len() - 1
        });
        &mut self.turns[at].1
    }

    fn name_team(&mut self, team: &str) {
        if self.teams.last().is_none_or(|last| last != team) {
            self.teams.retain(|known| known != team);
            self.teams.push(team.to_owned());
        }
    }

    fn identify(&mut self, row: &Row<'_>, frames: &[Frame], context: RowContext) {
        let uuid = || row.uuid.map(|uuid| fingerprint(uuid.bytes()));
        if self.opening.is_none() {
            self.head.team = row.team.and_then(Raw::string);
            self.head.agent = row.team.and(row.agent).and_then(Raw::string);
        }
        // The first row may not be the turn's start (see "late prompt" in `releases`).
        let precedes = self.continues.is_some() && uuid() == self.continues;
        if row.kind != Kind::Attachment && (self.opening.is_none() || precedes) {
            let first = frames.first().map(|frame| fingerprint(frame::canonical(&frame.text)));
            self.opening = Some(first.map_or(Opening::Prompt, Opening::Mail));
            self.continues = row.parent.map(|parent| fingerprint(parent.bytes()));
            self.head.first_row = uuid();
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
        self.is_complete =
            row.kind == Kind::Assistant || starts_its_process || self.agent.is_some();
    }
}

impl FileSummary {
    /// Whether the line need not be parsed, since it cannot change the counts and nothing else is
    /// wanted.
    pub(super) fn passes_over(&mut self, line: &[u8]) -> bool {
        let may_pass = self.skips_texts && self.facts.head.is_complete;
        match may_pass.then(|| glance::without_spend(line)).flatten() {
            Some(WithoutSpend::ToolResult) if self.open_calls.is_empty() => {
                self.responses.note(UserRow::ToolResult, None);
                true
            }
            kind => kind == Some(WithoutSpend::Context),
        }
    }

    pub(super) fn take(&mut self, row: &Row<'_>) {
        if !self.skips_texts {
            self.records.tasks.extend(self.tasks.events(row));
        }
        // A turn can end with a row of any kind, such as a hook's progress.
        let could_be_teammate =
            self.facts.opening != Some(Opening::Prompt) || self.facts.continues.is_some();
        if let Some(uuid) = row.uuid.filter(|_| could_be_teammate && row.is_nested()) {
            self.records.row_ids.push(fingerprint(uuid.bytes()));
        }
        match row.kind {
            Kind::User | Kind::Assistant | Kind::Attachment => self.take_turn(row),
            Kind::CostState => {
                let facts = Arc::make_mut(&mut self.facts);
                (facts.client_total, facts.is_closed) = (ClientTotal::read(row.object()), true);
            }
            Kind::System if row.is_system("turn_duration") => {
                let all = &mut Arc::make_mut(&mut self.facts).turns;
                all.iter_mut().for_each(|(_, turns)| turns.end(row.time()));
            }
            _ => {
                let is_new =
                    |id: &String| self.records.agents.last().is_none_or(|(last, _)| last != id);
                let agent = row.agent_in_progress().filter(is_new);
                self.records.agents.extend(agent.map(|id| (id, None)));
            }
        }
    }

    fn take_turn(&mut self, row: &Row<'_>) {
        let team = row.team.and_then(|team| team.as_str());
        // Only a session's first rows can be copies. A later mark is that of a request which was
        // made before a clear and answered after it.
        let is_copy = !self.has_own_response && !row.is_nested() && row.is_marked_as_copy();
        let context = RowContext { time: row.time(), team: TeamTag::of(team.as_deref()), is_copy };
        let turns = row.delivered(frame::NAME);
        let frames: Vec<Frame> = turns.iter().flat_map(|turn| frame::parse(turn)).collect();

        let facts = Arc::make_mut(&mut self.facts);
        facts.identify(row, &frames, context);
        team.iter().for_each(|team| facts.name_team(team));
        facts.turns_mut(context.team).take(row, context.time);
        if let Some(user_row) = row.as_user_row() {
            self.responses.note(user_row, context.time);
            facts.is_closed = false;
        }
        let mut response = None;
        if row.usage().is_some() {
            facts.first_response = facts.first_response.or(context.time);
            (facts.client_total, facts.is_closed) = (None, false);
            if !is_copy {
                self.has_own_response = true;
                response = self.responses.take(
                    row,
                    context.time,
                    context.team,
                    &mut self.records.responses,
                );
            }
        }
        for block in &row.blocks {
            match block {
                Block::Call { id, tool, input } if row.kind == Kind::Assistant => {
                    self.call(
                        *id,
                        response.filter(|_| row.response_id.is_some()),
                        tool,
                        *input,
                        context,
                    );
                }
                Block::Result { id, content, failed } => {
                    self.result(row, *id, *content, *failed, context);
                }
                _ => {}
            }
        }
        self.shown(row, frames, context);
    }

    fn call(
        &mut self,
        id: Raw<'_>,
        response: Option<u64>,
        tool: &str,
        input: Raw<'_>,
        context: RowContext,
    ) {
        // A gateway may repeat the ids of tool calls too.
        let id = fingerprint(id.bytes());
        let key = fingerprint((id, response));
        let turns = Arc::make_mut(&mut self.facts).turns_mut(context.team);
        turns.call(id, key, tool, input, context.time);
        self.records.calls.extend((!context.is_copy).then_some((key, context.team)));
        if matches!(tool, "Agent" | "Task") {
            self.open_calls.insert(id, (key, OpenCall::Agent));
        } else if let Some(call) = (tool == send::TOOL).then(|| SendCall::read(input)).flatten() {
            // Go by the call and not its result, since the process can exit before it writes that.
            if call.approves_shutdown() {
                turns.approve_shutdown(context.time);
            }
            self.open_calls.insert(id, (key, OpenCall::Send(call, context.time)));
        }
    }

    fn result(
        &mut self,
        row: &Row<'_>,
        id: Raw<'_>,
        content: Option<Raw<'_>>,
        failed: bool,
        context: RowContext,
    ) {
        let (facts, call_id) = (Arc::make_mut(&mut self.facts), fingerprint(id.bytes()));
        facts.turns_mut(context.team).result(call_id);
        match (self.open_calls.remove(&call_id), row.tool_result) {
            (Some((key, OpenCall::Agent)), Some(details)) => match Spawn::read(details) {
                Some(Spawn { name, team, prompt }) => {
                    team.iter().for_each(|team| facts.name_team(team));
                    self.records.spawns.push((name, fingerprint(frame::canonical(&prompt))));
                }
                None => self
                    .records
                    .agents
                    .extend(text_at(details, "agentId").map(|id| (id, Some(key)))),
            },
            (Some((key, OpenCall::Send(call, called))), details) => {
                let Some(outcome) = SendOutcome::read(details, content).filter(|_| !failed) else {
                    if call.approves_shutdown() {
                        facts.turns_mut(context.team).withdraw_approval();
                    }
                    return;
                };
                facts.name = facts.name.take().or_else(|| outcome.sender.clone());
                if !self.skips_texts {
                    let id = format!("sent-{}", short_digest(&[id.bytes()]));
                    let sent = Sent { id, call, outcome, called, returned: context.time };
                    let trace = MailTrace::Sent(Box::new(sent));
                    self.records.mail.push(MailRecord {
                        key: Some(key),
                        team: context.team,
                        trace,
                    });
                }
            }
            _ => {}
        }
    }

    fn shown(
        &mut self,
        row: &Row<'_>,
        mut frames: Vec<Frame>,
        RowContext { time, team, .. }: RowContext,
    ) {
        if self.skips_texts || row.kind == Kind::Assistant {
            return;
        }
        let (mut route, mut own_id, mut is_bare) = (MessageRoute::Team, None, false);
        if frames.is_empty() {
            if let Some(direct) = DirectMail::read(row) {
                (route, own_id) = (direct.route, direct.id);
                frames.push(direct.frame);
            } else if let Some(text) = row.bare_turn() {
                is_bare = true;
                frames.push(Frame { sender: USER.to_owned(), text, ..Frame::default() });
            }
        }
        let uuid = row.uuid.map(|uuid| uuid.bytes());
        for (place, mut frame) in frames.into_iter().enumerate() {
            if route == MessageRoute::Team {
                releases::drop_shutdown_instructions(&mut frame.text);
                Arc::make_mut(&mut self.facts).turns_mut(team).hear(
                    &frame.sender,
                    &frame.text,
                    time,
                );
            }
            let number = self.frames_seen.to_string();
            self.frames_seen += 1;
            let derived =
                || format!("seen-{}", short_digest(&[uuid.unwrap_or_default(), number.as_bytes()]));
            let shown = match (is_bare, row.is_from_draining_client()) {
                (true, _) => Shown::Bare,
                (_, true) => Shown::Drained,
                _ => Shown::Framed,
            };
            let (has_own_id, id) = (own_id.is_some(), own_id.take().unwrap_or_else(derived));
            let trace =
                MailTrace::Seen(Box::new(Seen { id, has_own_id, route, frame, time, shown }));
            let key = uuid.map(|uuid| fingerprint((uuid, place)));
            self.records.mail.push(MailRecord { key, team, trace });
        }
    }
}
