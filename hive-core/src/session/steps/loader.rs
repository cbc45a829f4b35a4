//! Turning a step's position into what it says, once however many files and journals have had it.
//!
//! Journals store the keys that are made here, so the names of their parts must never change.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{Step, StepContent, StepCursor};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        journal::{JournalLine, SourceKey},
        transcript::{
            item::{self, Item, ToolCall, ToolResult, TurnItem},
            line,
            row::{self, Row},
            spend::ResponseSpend,
            tool::{self, TaskCall},
        },
    },
    model::{EntryKind, ModelUsage, Problem, TurnOutcome},
    session::{
        conversation::{
            facts::TeamTag,
            records::{StepKind, StepPosition},
            responses::{Response, Tally},
            row_key,
        },
        reader::Writer,
    },
    store::tail::LinesByOffset,
};

#[derive(Default)]
pub(crate) struct StepLoader {
    /// When a lead deleted its team by a tool call.
    pub(crate) team_deletions: Vec<Timestamp>,
    pub(super) steps: Vec<Step>,
    pub(super) tally: Tally,
    /// The rows and the ends that have been loaded, so that a copy is known.
    loaded: HashSet<SourceKey>,
    /// The keys that the journal had when it was opened.
    journaled: HashSet<SourceKey>,
    /// The time of each agent's last entry under the rules of version 1. Those gave no entry for
    /// some ends, prompts and calls, and such an entry would be out of place now.
    version_1_until: HashMap<Option<String>, Timestamp>,
}

/// A row that has been read again.
struct LoadedRow<'a> {
    row: Row<'a>,
    key: SourceKey,
    items: Vec<Item<'a>>,
    time: Timestamp,
    order: Timestamp,
    writer: Arc<Writer>,
}

impl StepLoader {
    /// Has the steps left out that this line of a journal stands for.
    pub(crate) fn restore(&mut self, JournalLine { entry, source, rules }: &JournalLine) {
        let mut keys = &source.keys[..];
        // An entry's own key is the last of its line.
        if let (EntryKind::Spend { usage, .. }, [others @ .., response]) = (&entry.kind, keys) {
            self.tally.restore(*response, *usage);
            keys = others;
        }
        self.journaled.extend(keys);
        if rules.is_none() && !source.keys.is_empty() {
            let agent = entry.member.clone().or(entry.subagent.clone());
            let until = self.version_1_until.entry(agent).or_insert(entry.timestamp);
            *until = entry.timestamp.max(*until);
        }
    }

    /// Whether nothing has had that key, which then counts as had.
    pub(crate) fn claim(&mut self, key: SourceKey) -> bool {
        self.loaded.insert(key) && !self.journaled.contains(&key)
    }

    pub(super) fn load(
        &mut self,
        position: &StepPosition,
        cursor: &mut StepCursor,
        lines: &mut LinesByOffset<'_>,
    ) -> Result<()> {
        let [time, order] = [position.millis, cursor.order].map(clock::from_millisecond);
        let step = |content| Step {
            keys: Vec::new(),
            time,
            order,
            writer: Arc::clone(&cursor.writer),
            content,
        };
        let known = match &position.kind {
            StepKind::Mail(record) if !cursor.writer.team.admits(record.team) => return Ok(()),
            StepKind::Mail(record) => Some(StepContent::Mail(Arc::clone(record))),
            StepKind::Background(event) => Some(StepContent::Background(Arc::clone(event))),
            _ => None,
        };
        if let Some(content) = known {
            self.steps.push(step(content));
            return Ok(());
        }
        let line = lines.read(position.offset)?;
        let Some(row) = LoadedRow::read(&line, position.offset, cursor, time) else {
            let reason = "the transcript was changed or removed before all its rows were given";
            let error =
                Error::new(ErrorKind::NotFound, reason, "Restore it, and start a new timeline");
            let problem = Problem::new(&error.at(cursor.file.path()), None);
            self.steps.push(step(StepContent::Entry(EntryKind::Problem { problem })));
            return Ok(());
        };
        if !cursor
            .writer
            .team
            .admits(TeamTag::of(row.row.team.and_then(|it| it.as_str()).as_deref()))
        {
            return Ok(());
        }
        match position.kind {
            StepKind::Mail(_) | StepKind::Background(_) => {}
            StepKind::Content | StepKind::Response(_) => {
                match self.loaded.insert(row.key) {
                    true => self.content(&row),
                    false => cursor.last_copy = Some(position.offset),
                }
                // A copy can have higher counts.
                for item in &row.items {
                    if let (Item::Spend(spend), StepKind::Response(key)) = (item, &position.kind) {
                        self.spend(&row, spend, *key);
                    }
                }
            }
            StepKind::Result { block, is_server, call } => {
                let call_line = lines.read(call)?;
                let calls = LoadedRow::read(&call_line, call, cursor, time);
                for item in &row.items {
                    if let Item::Result(number, result) = item
                        && (*number, result.is_server) == (block.into(), is_server)
                    {
                        self.result(&row, *number, *result, calls.as_ref());
                    }
                }
            }
            // A copy can stop in the middle of a turn that goes on in the original.
            StepKind::End { outcome: TurnOutcome::CutOff, anchor, .. }
                if cursor.last_copy >= Some(anchor) => {}
            StepKind::End { outcome, has_text, anchor } => {
                let (mut offset, mut key, mut texts) = (anchor, None, Vec::new());
                while key.is_none() || (has_text && offset < position.offset) {
                    let line =
                        if offset == position.offset { &line } else { &lines.read(offset)? };
                    let earlier = LoadedRow::read(line, offset, cursor, time);
                    key = key.or(Some(earlier.as_ref().unwrap_or(&row).key));
                    texts.extend(
                        earlier
                            .iter()
                            .filter(|_| offset < position.offset)
                            .flat_map(LoadedRow::texts),
                    );
                    offset = offset.saturating_add(if line.is_empty() {
                        u64::MAX
                    } else {
                        line.len() as u64
                    });
                }
                texts.extend(row.texts());
                let text = if has_text { texts.join("\n") } else { String::new() };
                self.end(&row, key.unwrap_or(row.key), outcome, text);
            }
        }
        Ok(())
    }

    fn content(&mut self, row: &LoadedRow<'_>) {
        for item in &row.items {
            match item {
                Item::Typed(text) if row.writer.is_main && !self.is_passed(row) => {
                    self.add(row, ("prompt", 0), EntryKind::UserPrompt { text: text.clone() });
                }
                Item::Text(number, text) => {
                    if let Some(text) = text.string().filter(|text| !text.trim().is_empty()) {
                        self.add(row, ("text", *number), EntryKind::AgentText { text });
                    }
                }
                Item::Call(_, call) if call.is_server && self.is_passed(row) => {}
                Item::Call(number, ToolCall { id, tool, input: raw, is_server }) => {
                    let (tool_use_id, (input, is_cut)) =
                        (id.string().unwrap_or_default(), tool::read_input(*raw));
                    let (tool, subject) = (tool.to_string(), row::subject(*raw));
                    let started =
                        EntryKind::ToolStarted { tool_use_id, tool, subject, input, is_cut };
                    self.add(
                        row,
                        (if *is_server { "server call" } else { "call" }, *number),
                        started,
                    );
                }
                _ => {}
            }
        }
    }

    fn result(
        &mut self,
        row: &LoadedRow<'_>,
        number: u64,
        result: ToolResult<'_>,
        calls: Option<&LoadedRow<'_>>,
    ) {
        let part = if result.is_server { "server result" } else { "result" };
        if !self.loaded.insert(row.key.part(part, number))
            || (result.is_server && self.is_passed(row))
        {
            return;
        }
        let call = calls.into_iter().flat_map(|row| &row.items).find_map(|item| match item {
            Item::Call(_, call) if call.id.bytes() == result.id.bytes() => Some(call),
            _ => None,
        });
        let tool_use_id = result.id.string().unwrap_or_default();
        let tool = call.map(|call| call.tool.to_string()).unwrap_or_default();
        if let Some(allowed) = tool::permission_answer(&row.row) {
            let input = call.map(|call| tool::read_input(call.input).0).unwrap_or_default();
            let (id, tool) = (tool_use_id.clone(), tool.clone());
            self.add(
                row,
                ("asked", number),
                EntryKind::PermissionRequested { tool_use_id: id, request_id: None, tool, input },
            );
            let (tool_use_id, request_id, reason) = (Some(tool_use_id.clone()), None, None);
            self.add(
                row,
                ("answered", number),
                EntryKind::PermissionAnswered { tool_use_id, request_id, allowed, reason },
            );
        }
        let (details, (text, is_cut)) = (row.row.tool_result, tool::read_result(result));
        let is_error = result.failed || !tool::has_succeeded(details);
        let call = call.filter(|_| !is_error);
        if let Some(task) =
            call.and_then(|call| TaskCall::start(&tool, call.input)?.finish(details, &text))
        {
            let called = calls.and_then(|it| it.row.time()).map_or(row.time, clock::to_millisecond);
            self.add_step(row, vec![row.key.part("task", number)], StepContent::Task(task, called));
        }
        if tool == tool::DELETE_TEAM && !is_error {
            self.team_deletions.push(row.order);
        }
        let changed_files =
            Vec::from_iter(call.and_then(|call| tool::changed_file(&tool, call.input)));
        let ended = EntryKind::ToolEnded {
            tool_use_id,
            tool,
            result: text,
            is_cut,
            is_error,
            changed_files,
        };
        self.add(row, (part, number), ended);
    }

    /// Adds what the row tells of its response beyond what is known.
    fn spend(&mut self, row: &LoadedRow<'_>, spend: &ResponseSpend<'_>, response: SourceKey) {
        for (number, (model, tokens)) in (0..).zip(spend.parts()) {
            let key = Response::part_key(response, number);
            if !self.version_1_until.is_empty() {
                // That version knew a response by its first row.
                self.tally.rename(row.key.part("spend", number), key);
            }
            let (usage, total) = self.tally.add(key, tokens);
            if usage != ModelUsage::default() {
                let ((fast, us_only, input_above), model) = (total.tier(), model.into_owned());
                let content = StepContent::Entry(EntryKind::Spend {
                    model,
                    usage,
                    fast,
                    us_only,
                    input_above,
                });
                let subagent = spend
                    .subagent
                    .map(|id| Arc::new(Writer { subagent: id.string(), ..Writer::default() }));
                let writer = subagent.unwrap_or_else(|| Arc::clone(&row.writer));
                self.steps.push(Step {
                    keys: vec![key],
                    time: row.time,
                    order: row.order,
                    writer,
                    content,
                });
            }
        }
    }

    /// The end has the key of its turn's last response or prompt, however and whenever it is found.
    /// If a row states it, it also has that row's key.
    fn end(
        &mut self,
        row: &LoadedRow<'_>,
        anchor: SourceKey,
        outcome: TurnOutcome,
        mut text: String,
    ) {
        let (mut keys, mut error) = (vec![anchor.part("end", 0)], None);
        for item in &row.items {
            match item {
                Item::Turn(TurnItem::Stopped(_, cause)) => {
                    keys.push(row.key.part("end", 0));
                    error.clone_from(cause);
                }
                Item::Turn(TurnItem::Delivered(value)) => text.clone_from(value),
                _ => {}
            }
        }
        if self.loaded.insert(keys[0]) && !self.is_passed(row) {
            self.add_step(
                row,
                keys,
                StepContent::Entry(EntryKind::TurnEnded { outcome, text, error }),
            );
        }
    }

    fn is_passed(&self, row: &LoadedRow<'_>) -> bool {
        let agent = || row.writer.member.clone().or(row.writer.subagent.clone());
        !self.version_1_until.is_empty()
            && self.version_1_until.get(&agent()).is_some_and(|until| row.time < *until)
    }

    fn add(&mut self, row: &LoadedRow<'_>, (part, number): (&str, u64), entry: EntryKind) {
        self.add_step(row, vec![row.key.part(part, number)], StepContent::Entry(entry));
    }

    fn add_step(&mut self, row: &LoadedRow<'_>, keys: Vec<SourceKey>, content: StepContent) {
        if !keys.iter().any(|key| self.journaled.contains(key)) {
            let (time, order, writer) = (row.time, row.order, Arc::clone(&row.writer));
            self.steps.push(Step { keys, time, order, writer, content });
        }
    }
}

impl<'a> LoadedRow<'a> {
    fn read(line: &'a [u8], offset: u64, cursor: &StepCursor, time: Timestamp) -> Option<Self> {
        let (row, mut items) = (line::first_row(line)?, Vec::new());
        item::decode(&row, true, &mut items);
        let name = cursor.file.path().file_name().unwrap_or_default().to_string_lossy();
        let (key, order) = (row_key(&row, &name, offset), clock::from_millisecond(cursor.order));
        Some(Self { row, key, items, time, order, writer: Arc::clone(&cursor.writer) })
    }

    fn texts(&self) -> impl Iterator<Item = String> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Text(_, text) = item { text.string() } else { None })
    }
}
