//! Turning the rows of one transcript into steps.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use jiff::Timestamp;

use super::{
    queue::{News, RunEvent, StepPlace, StepQueue},
    turn_ends::TurnEnds,
};
use crate::{
    clock,
    format::{
        journal::SourceKey,
        transcript::{
            meta::Spawn,
            prompt, row,
            row::{Block, Kind, Row, UserRow},
            send, tool,
            tool::TaskCall,
            turn_rows,
        },
    },
    json::{Object, Raw},
    model::{EntryKind, Payload},
    transcripts::{
        history::{table::KnownMessage, traces::MailWriter},
        index::{
            facts::TeamTag,
            records::{MailRecord, MailTrace},
            summary::FileSummary,
        },
        reader::{FollowedFile, Place, Reader},
    },
};

/// Whose transcript a step is from.
#[derive(Default)]
pub(crate) struct Writer {
    pub(crate) member: Option<String>,
    /// Its id, unless it is a member.
    pub(crate) subagent: Option<String>,
    /// It runs in the lead's process.
    pub(super) is_in_lead: bool,
    /// It has a process of its own, and so can have a user.
    pub(crate) is_main: bool,
    team: TeamTag,
    mail: MailWriter,
}

impl Writer {
    /// A session's own agent, under that name.
    pub(super) fn main_agent(name: &str) -> Self {
        Self { member: Some(name.to_owned()), is_main: true, ..Self::default() }
    }

    pub(super) fn of(file: &FollowedFile, reader: &Reader) -> Self {
        let member = file.owner.name().map(str::to_owned);
        let id = file.file.agent_id().unwrap_or(&file.session.id);
        Self {
            subagent: member.is_none().then(|| id.to_owned()),
            member,
            is_in_lead: reader.main_of(&file.session).is_some_and(|main| main.place == Place::Lead),
            is_main: file.place != Place::Nested,
            team: reader.team_tag(),
            mail: MailWriter::of(file, reader),
        }
    }
}

/// How far a member's transcript has come.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub(crate) latest: Timestamp,
    pub(crate) turn_started: Option<Timestamp>,
    pub(crate) is_in_turn: bool,
    /// Its client takes mail out of the inbox in mid-turn, and shows it only afterwards.
    pub(crate) drains_while_busy: bool,
}

#[derive(Default)]
pub(super) struct RowDecoder {
    pub(super) turn_ends: TurnEnds,
    /// Gives the mail, the spend and the background work, by the index's own rules.
    summary: FileSummary,
    open_calls: HashMap<String, OpenTool>,
    latest: Option<Timestamp>,
    turn_started: Option<Timestamp>,
    drains_while_busy: bool,
}

/// A tool call that has no result yet.
#[derive(Default)]
struct OpenTool {
    tool: String,
    subject: Option<String>,
    input: Object,
    called: Option<Timestamp>,
    changed_file: Option<PathBuf>,
    task: Option<TaskCall>,
}

/// One row, and where its steps go.
pub(super) struct RowSteps<'a> {
    pub(super) row: &'a Row<'a>,
    pub(super) key: SourceKey,
    pub(super) at: StepPlace,
    pub(super) queue: &'a mut StepQueue,
}

impl RowSteps<'_> {
    /// Journals store keys, so the names of the parts must never change.
    fn add(&mut self, part: &str, number: usize, news: News) {
        self.queue.add(self.key.part(part, number as u64), &self.at, || news);
    }
}

impl RowDecoder {
    pub(super) fn progress(&self) -> Option<Progress> {
        Some(Progress {
            latest: self.latest?,
            turn_started: self.turn_started,
            is_in_turn: self.turn_ends.is_in_turn(),
            drains_while_busy: self.drains_while_busy,
        })
    }

    pub(super) fn take(
        &mut self,
        row: &Row<'_>,
        key: SourceKey,
        writer: &Arc<Writer>,
        queue: &mut StepQueue,
    ) {
        self.summary.take(row);
        let records = std::mem::take(&mut self.summary.records);
        let team = TeamTag::of(row.team.and_then(|team| team.as_str()).as_deref());
        let is_turns =
            matches!(row.kind, Kind::User | Kind::Assistant | Kind::Attachment | Kind::System);
        if !writer.team.admits(team) || (!is_turns && records.tasks.is_empty()) {
            return;
        }
        let own_time = row.time().map(clock::to_millisecond);
        let time = own_time.or(self.latest).unwrap_or_else(clock::now);
        let order = self.latest.map_or(time, |latest| latest.max(time));
        self.latest = own_time.max(self.latest).filter(|_| is_turns).or(self.latest);
        let at = StepPlace { time, order, writer: Arc::clone(writer) };
        let steps = &mut RowSteps { row, key, at, queue };

        self.turn_ends.before(steps);
        if row.as_user_row() == Some(UserRow::Prompt) {
            self.turn_started = Some(time);
            self.drains_while_busy = writer.is_main && row.is_from_draining_client();
            writer.member.iter().for_each(|member| steps.queue.note_idle(member, time));
        }
        if turn_rows::blocks_a_prompt(row) {
            steps.queue.prompt_blocked_at = Some(time);
        }
        if records.mail.is_empty() && writer.is_main {
            let typed = prompt::typed(row).map(|text| EntryKind::UserPrompt { text });
            typed.into_iter().for_each(|entry| steps.add("prompt", 0, News::Entry(entry)));
        }
        records.mail.iter().enumerate().for_each(|(number, record)| mail(steps, number, record));
        for (number, block) in row.blocks.iter().enumerate() {
            match *block {
                Block::Text(text)
                    if row.kind == Kind::Assistant && !row.is_made_up() && !row.is_api_error =>
                {
                    let text = text.string().filter(|text| !text.trim().is_empty());
                    let said = text.map(|text| News::Entry(EntryKind::AgentText { text }));
                    said.into_iter().for_each(|news| steps.add("text", number, news));
                }
                Block::Call { id, ref tool, input } => self.call(steps, number, id, tool, input),
                Block::Result { id, content, failed } => {
                    self.result(steps, number, id, content, failed)
                }
                Block::Text(_) => {}
            }
        }
        for (number, response) in (0..).zip(&records.responses) {
            steps.queue.add_spend(key.part("spend", number), &steps.at, response);
        }
        let is_queued = row.kind == Kind::Queue;
        for event in records.tasks {
            steps.queue.add_run_event(RunEvent { at: steps.at.clone(), event, is_queued });
        }
        self.turn_ends.after(steps);
    }

    fn call(
        &mut self,
        steps: &mut RowSteps<'_>,
        number: usize,
        id: Raw<'_>,
        tool: &str,
        raw: Raw<'_>,
    ) {
        let (tool_use_id, (input, is_cut)) =
            (id.string().unwrap_or_default(), tool::read_input(raw));
        let subject = row::subject(raw);
        let open = OpenTool {
            tool: tool.to_owned(),
            subject: subject.clone(),
            input: input.clone(),
            called: Some(steps.at.time),
            changed_file: tool::changed_file(tool, raw),
            task: TaskCall::start(tool, raw),
        };
        self.open_calls.insert(tool_use_id.clone(), open);
        let tool = tool.to_owned();
        let started = EntryKind::ToolStarted { tool_use_id, tool, subject, input, is_cut };
        steps.add("call", number, News::Entry(started));
    }

    fn result(
        &mut self,
        steps: &mut RowSteps<'_>,
        number: usize,
        id: Raw<'_>,
        content: Option<Raw<'_>>,
        failed: bool,
    ) {
        let tool_use_id = id.string().unwrap_or_default();
        let OpenTool { tool, subject, input, called, changed_file, task } =
            self.open_calls.remove(&tool_use_id).unwrap_or_default();
        if let Some(allowed) = tool::permission_answer(steps.row) {
            let (id, tool) = (tool_use_id.clone(), tool.clone());
            let asked =
                EntryKind::PermissionRequested { tool_use_id: id, request_id: None, tool, input };
            steps.add("asked", number, News::Entry(asked));
            let (tool_use_id, request_id, reason) = (Some(tool_use_id.clone()), None, None);
            let answer = EntryKind::PermissionAnswered { tool_use_id, request_id, allowed, reason };
            steps.add("answered", number, News::Entry(answer));
        }
        let (details, (result, is_cut)) = (steps.row.tool_result, tool::read_result(content));
        let is_error = failed || !tool::has_succeeded(details);
        if let Some((call, called)) = task.zip(called).filter(|_| !is_error)
            && let Some(call) = call.finish(details, &result)
        {
            steps.add("task", number, News::Task(call, called));
        }
        // The teammate's own transcript can be written after the lead's next message to it.
        if let Some(spawn) = details.and_then(Spawn::read) {
            let (writer, summary) = (&steps.at.writer.mail, subject);
            let prompt = KnownMessage::of_spawn(spawn, send::derived_id(id), writer);
            let prompt = KnownMessage { summary, timestamp: called, ..prompt };
            steps.add("spawned", number, News::Sent(prompt));
        }
        if tool == tool::DELETE_TEAM && !is_error {
            steps.queue.team_deletions.push(steps.at.order);
        }
        let changed_files = Vec::from_iter(changed_file.filter(|_| !is_error));
        let ended =
            EntryKind::ToolEnded { tool_use_id, tool, result, is_cut, is_error, changed_files };
        steps.add("result", number, News::Entry(ended));
    }
}

fn mail(steps: &mut RowSteps<'_>, number: usize, record: &MailRecord) {
    let writer = Arc::clone(&steps.at.writer);
    match (&record.trace, &writer.member) {
        (MailTrace::Sent(sent), _) => {
            for message in KnownMessage::of_call(sent, &writer.mail) {
                steps.add(&format!("sent to {}", message.recipient), number, News::Sent(message));
            }
        }
        (MailTrace::Seen(seen), Some(member)) => {
            if let Some(Payload::IdleNotification(notice)) = Payload::parse(&seen.frame.text) {
                notice
                    .timestamp
                    .iter()
                    .for_each(|at| steps.queue.note_idle(&seen.frame.sender, *at));
            }
            steps.add("shown", number, News::Shown(KnownMessage::of_frame(seen, member)));
        }
        (MailTrace::Seen(_), None) => {}
    }
}
