//! Turning the rows of one transcript into its facts and its records.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;

use super::{
    facts::{Facts, Opening, RowContext, TeamTag},
    records::{MailRecord, MailTrace, Records, Seen, Sent, Shown},
    responses::OpenResponses,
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
            text_at,
        },
    },
    json::Raw,
    model::{MessageRoute, USER},
    transcripts::fingerprint,
};

#[derive(Default)]
pub(crate) struct FileSummary {
    pub(super) facts: Arc<Facts>,
    pub(crate) records: Records,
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

    pub(crate) fn take(&mut self, row: &Row<'_>) {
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
            // Such a row can come in the middle of a response, as a tool's result can.
            self.responses
                .note(if row.is_meta { UserRow::ToolResult } else { user_row }, context.time);
            facts.is_closed = false;
        }
        let mut response = None;
        if row.usage().is_some() {
            facts.first_response = facts.first_response.or(context.time);
            (facts.client_total, facts.is_closed) = (None, false);
            if is_copy {
                facts.copied_from.extend(row.copied_from());
            } else {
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
                    let id = send::derived_id(id);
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
