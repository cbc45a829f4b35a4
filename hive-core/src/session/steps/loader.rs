//! Turning a step's position into what it says, once however many files and journals have had it.
//!
//! Journals store the keys that are made here, so the names of their parts must never change.

use std::{collections::HashMap, path::Path, sync::Arc};

use jiff::Timestamp;

use super::{Step, StepContent, StepCursor};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        KeySet,
        cursor::Cursor,
        journal::{JournalLine, SourceKey},
        transcript::{
            item::{self, Compaction, Item, ToolCall, TurnItem},
            line,
            row::Row,
            spend::ResponseSpend,
            tool::{self, TaskCall},
        },
    },
    model::{
        EntryKind, ModelUsage, Problem,
        TurnOutcome::{self, CutOff},
    },
    session::{
        browse::rewound_to,
        conversation::{
            facts::TeamTag,
            records::{EndPosition, StepKind, StepPosition},
            responses::{Response, Tally},
            row_key,
        },
        reader::Writer,
    },
    store::{Operation, tail::LinesByOffset},
};

#[derive(Default)]
pub(crate) struct StepLoader {
    /// When a lead deleted its team by a tool call.
    pub(crate) team_deletions: Vec<Timestamp>,
    /// Whether the journal's calls of task tools are given again as past steps, to tell what each list has.
    pub(crate) repeats_task_calls: bool,
    pub(super) steps: Vec<Step>,
    pub(super) tally: Tally,
    /// The part of that which past steps have spent.
    past_tally: Tally,
    /// The rows and the ends that have been loaded, so that a copy is known.
    loaded: KeySet<SourceKey>,
    /// The keys that the journal had when it was opened.
    journaled: KeySet<SourceKey>,
    /// The time of each agent's last entry under the rules of version 1, and under those or version 2's.
    /// The first gave no entry for some ends, prompts and calls, and neither had rewinds or compactions.
    /// Such an entry would be out of place now.
    older_rules_until: [HashMap<String, Timestamp>; 2],
}

/// When the step that is being loaded was made, and by whom.
struct StepOrigin {
    time: Timestamp,
    order: Timestamp,
    writer: Arc<Writer>,
    is_past: bool,
}

/// A row that has been read again.
struct LoadedRow<'a> {
    row: Row<'a>,
    key: SourceKey,
    items: Vec<Item<'a>>,
    origin: &'a StepOrigin,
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
        let agent = entry.member.as_ref().or(entry.subagent.as_ref());
        let Some(agent) = agent.filter(|_| !source.keys.is_empty()) else { return };
        for (version, until) in (1..).zip(&mut self.older_rules_until) {
            if rules.unwrap_or(1) <= version {
                let until = until.entry(agent.clone()).or_insert(entry.timestamp);
                *until = entry.timestamp.max(*until);
            }
        }
    }

    /// Whether nothing has had that key, which then counts as had.
    pub(crate) fn claim(&mut self, key: SourceKey) -> bool {
        self.loaded.insert(key) && !self.journaled.contains(&key)
    }

    pub(super) fn load(
        &mut self,
        op: Operation<'_>,
        StepPosition { millis, offset, kind }: &StepPosition,
        cursor: &mut StepCursor,
        lines: &mut LinesByOffset<'_>,
    ) -> Result<()> {
        let [time, order] = [*millis, cursor.order].map(clock::from_millisecond);
        let is_past = *offset < cursor.past_bytes && cursor.past_steps > 0;
        let origin = &StepOrigin { time, order, writer: Arc::clone(&cursor.writer), is_past };
        let file = Arc::clone(&cursor.file);
        let is_new = match kind {
            StepKind::Mail(record) if !origin.writer.team.admits(record.team) => true,
            StepKind::Mail(record) => {
                self.steps.push(origin.step(Vec::new(), StepContent::Mail(Arc::clone(record))));
                self.loaded.insert(record.row.part("mail", record.number))
            }
            StepKind::Background(event) => {
                self.steps
                    .push(origin.step(Vec::new(), StepContent::Background(Arc::clone(event))));
                true
            }
            // A copy can stop in the middle of a turn that goes on in the original.
            StepKind::End(end) if end.outcome == CutOff && cursor.last_copy >= Some(end.anchor) => {
                true
            }
            _ => self.load_row(
                kind,
                *offset,
                &mut RowSource { op, lines, path: file.path(), origin },
            )?,
        };
        if !is_new {
            cursor.last_copy = Some(*offset);
        }
        Ok(())
    }

    /// False if another file has had the row before.
    fn load_row(
        &mut self,
        kind: &StepKind,
        offset: u64,
        source: &mut RowSource<'_, '_>,
    ) -> Result<bool> {
        let line = source.lines.read(offset)?;
        let Some(row) = source.parse(&line, offset) else {
            let reason = "the transcript was changed or removed before all its rows were given";
            let error =
                Error::new(ErrorKind::NotFound, reason, "Restore it, and start a new timeline");
            let problem = Problem::new(&error.at(source.path), None);
            self.steps.push(source.origin.step(Vec::new(), EntryKind::Problem { problem }));
            return Ok(true);
        };
        let team = row.row.team.and_then(|it| it.as_str());
        if !row.origin.writer.team.admits(TeamTag::of(team.as_deref())) {
            return Ok(true);
        }
        match kind {
            StepKind::Result { block, is_server, call } => {
                let call_line = source.lines.read(*call)?;
                let calls = source.parse(&call_line, *call);
                return Ok(self.result(&row, (*block).into(), *is_server, calls.as_ref()));
            }
            StepKind::End(end) => {
                let (anchor, mut texts) = source.last_response(end, offset)?;
                texts.extend(row.texts());
                let text = if end.has_text { texts.join("\n") } else { String::new() };
                self.end(&row, anchor.unwrap_or(row.key), end.outcome, text);
                return Ok(true);
            }
            StepKind::Fork => {
                let end = offset + line.len() as u64;
                return self.rewind(&row, end, source).map(|()| true);
            }
            _ => {}
        }
        let is_new = self.loaded.insert(row.key);
        for item in &row.items {
            match (item, kind) {
                // A copy can have higher counts.
                (Item::Spend(spend), StepKind::Response(key)) => self.spend(&row, spend, *key),
                _ if is_new => self.content(&row, item),
                _ => {}
            }
        }
        Ok(is_new)
    }

    fn content(&mut self, row: &LoadedRow<'_>, item: &Item<'_>) {
        match item {
            Item::Typed(text) if row.origin.writer.is_main && !self.is_passed(row) => {
                self.add(row, "prompt", 0, EntryKind::UserPrompt { text: text.clone() });
            }
            Item::Text(number, text) => {
                if let Some(text) = text.string().filter(|text| !text.trim().is_empty()) {
                    self.add(row, "text", *number, EntryKind::AgentText { text });
                }
            }
            Item::Call(number, call) if !(call.is_server && self.is_passed(row)) => {
                let part = if call.is_server { "server call" } else { "call" };
                self.add(row, part, *number, tool::started_entry(call));
            }
            Item::Compaction(Compaction { is_automatic, tokens_before, .. })
                if !self.is_passed_by(2, row) =>
            {
                let (is_automatic, tokens_before) = (*is_automatic, *tokens_before);
                self.add(
                    row,
                    "compaction",
                    0,
                    EntryKind::Compacted { is_automatic, tokens_before },
                );
            }
            Item::Result(number, result) if result.is_server => {
                self.result(row, *number, true, Some(row));
            }
            _ => {}
        }
    }

    /// Adds an entry if the prompt in that row, which ends at that offset, has left others behind.
    fn rewind(
        &mut self,
        row: &LoadedRow<'_>,
        end: u64,
        source: &mut RowSource<'_, '_>,
    ) -> Result<()> {
        let key = row.key.part("rewind", 0);
        if self.loaded.contains(&key) || self.journaled.contains(&key) || self.is_passed_by(2, row)
        {
            return Ok(());
        }
        if !row.origin.is_past
            && let Some(offset) = rewound_to(source.op, source.path, end)?
        {
            let line = source.lines.read(offset)?;
            if let Some(first) = line::first_row(&line) {
                let cursor = Cursor::of_row(&first, offset, None).to_string();
                self.add(row, "rewind", 0, EntryKind::Rewound { cursor });
            }
        }
        self.loaded.insert(key);
        Ok(())
    }

    /// `calls` is the row that has the result's call. False if the result has been loaded before.
    fn result(
        &mut self,
        row: &LoadedRow<'_>,
        number: u64,
        is_server: bool,
        calls: Option<&LoadedRow<'_>>,
    ) -> bool {
        let part = if is_server { "server result" } else { "result" };
        if !self.loaded.insert(row.key.part(part, number)) {
            return false;
        }
        let result = row.items.iter().find_map(|item| match item {
            Item::Result(at, result) if (*at, result.is_server) == (number, is_server) => {
                Some(*result)
            }
            _ => None,
        });
        let Some(result) = result.filter(|_| !(is_server && self.is_passed(row))) else {
            return true;
        };
        let call = calls.into_iter().flat_map(|row| &row.items).find_map(|item| match item {
            Item::Call(_, call) if call.id.bytes() == result.id.bytes() => Some(call),
            _ => None,
        });
        let tool_use_id = result.id.string().unwrap_or_default();
        if let Some(allowed) = tool::permission_answer(&row.row) {
            self.permission(row, number, (&tool_use_id, call), allowed);
        }
        let (text, is_cut) = tool::read_result(result);
        let is_error = tool::is_error(result, &row.row);
        let tool = call.map(|call| call.tool.to_string()).unwrap_or_default();
        let mut changed_files = Vec::new();
        if let Some(call) = call.filter(|_| !is_error) {
            changed_files.extend(tool::changed_file(&tool, call.input));
            if tool == tool::DELETE_TEAM {
                self.team_deletions.push(row.origin.order);
            }
            let task = TaskCall::start(&tool, call.input);
            if let Some(task) = task.and_then(|task| task.finish(row.row.tool_result, &text)) {
                let called = calls.and_then(|it| it.row.time()).unwrap_or(row.origin.time);
                self.add(
                    row,
                    "task",
                    number,
                    StepContent::Task(task, clock::to_millisecond(called)),
                );
            }
        }
        let result = text;
        let ended =
            EntryKind::ToolEnded { tool_use_id, tool, result, is_cut, is_error, changed_files };
        self.add(row, part, number, ended);
        true
    }

    /// A transcript records a dialog only with the call's result, once it has been answered.
    fn permission(
        &mut self,
        row: &LoadedRow<'_>,
        number: u64,
        (id, call): (&str, Option<&ToolCall<'_>>),
        allowed: bool,
    ) {
        let tool = call.map(|call| call.tool.to_string()).unwrap_or_default();
        let input = call.map(|call| tool::read_input(call.input).0).unwrap_or_default();
        let tool_use_id = id.to_owned();
        let asked = EntryKind::PermissionRequested { tool_use_id, request_id: None, tool, input };
        self.add(row, "asked", number, asked);
        let (tool_use_id, request_id, reason) = (Some(id.to_owned()), None, None);
        let answered = EntryKind::PermissionAnswered { tool_use_id, request_id, allowed, reason };
        self.add(row, "answered", number, answered);
    }

    /// Adds what the row tells of its response beyond what is known.
    fn spend(&mut self, row: &LoadedRow<'_>, spend: &ResponseSpend<'_>, response: SourceKey) {
        for (number, (model, tokens)) in (0..).zip(spend.parts()) {
            let key = Response::part_key(response, number);
            if !self.older_rules_until[0].is_empty() {
                // That version knew a response by its first row.
                self.tally.rename(row.key.part("spend", number), key);
            }
            if row.origin.is_past {
                self.tally.restore(key, self.past_tally.add(key, tokens).0);
                continue;
            }
            let (usage, total) = self.tally.add(key, tokens);
            if usage != ModelUsage::default() {
                let ((fast, us_only, input_above), model) = (total.tier(), model.into_owned());
                let spent = EntryKind::Spend { model, usage, fast, us_only, input_above };
                let mut step = row.origin.step(vec![key], spent);
                if let Some(id) = spend.subagent {
                    let session = row.origin.writer.session.clone();
                    step.writer =
                        Writer { session, subagent: id.string(), ..Writer::default() }.into();
                }
                self.steps.push(step);
            }
        }
    }

    /// The end has the key of its turn's last response or prompt, however and whenever it is found.
    /// If a row states it, it also has that row's key, unless a copy of the row has ended another turn.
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
                    let key = row.key.part("end", 0);
                    if !self.loaded.contains(&key) {
                        keys.push(key);
                    }
                    error.clone_from(cause);
                }
                Item::Turn(TurnItem::Delivered(value)) => text.clone_from(value),
                _ => {}
            }
        }
        let is_journaled = keys.iter().any(|key| self.journaled.contains(key));
        let is_new = !self.loaded.contains(&keys[0]);
        self.loaded.extend(&keys);
        if is_new && !is_journaled && !self.is_passed(row) {
            self.steps.push(row.origin.step(keys, EntryKind::TurnEnded { outcome, text, error }));
        }
    }

    /// Whether a journal of version 1 has gone past the row.
    fn is_passed(&self, row: &LoadedRow<'_>) -> bool {
        self.is_passed_by(1, row)
    }

    fn is_passed_by(&self, version: usize, LoadedRow { origin, .. }: &LoadedRow<'_>) -> bool {
        let agent = origin.writer.member.as_ref().or(origin.writer.subagent.as_ref());
        agent
            .and_then(|it| self.older_rules_until[version - 1].get(it))
            .is_some_and(|until| origin.time < *until)
    }

    fn add(&mut self, row: &LoadedRow<'_>, part: &str, number: u64, what: impl Into<StepContent>) {
        let step = row.origin.step(vec![row.key.part(part, number)], what);
        if !self.journaled.contains(&step.keys[0]) {
            self.steps.push(step);
        } else if self.repeats_task_calls && matches!(step.content, StepContent::Task(..)) {
            self.steps.push(Step { is_past: true, ..step });
        }
    }
}

/// The file that one step's rows are read from.
struct RowSource<'a, 'file> {
    op: Operation<'a>,
    lines: &'a mut LinesByOffset<'file>,
    path: &'a Path,
    origin: &'a StepOrigin,
}

impl<'a> RowSource<'a, '_> {
    fn parse<'line>(&self, line: &'line [u8], offset: u64) -> Option<LoadedRow<'line>>
    where
        'a: 'line,
    {
        let row = line::first_row(line)?;
        let items = item::all(&row);
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        Some(LoadedRow { key: row_key(&row, &name, offset), row, items, origin: self.origin })
    }

    /// The key of the end's anchor and the texts from there on, if that lies before its last row.
    fn last_response(
        &mut self,
        end: &EndPosition,
        last: u64,
    ) -> Result<(Option<SourceKey>, Vec<String>)> {
        let (mut offset, mut key, mut texts) = (end.anchor, None, Vec::new());
        while offset != last && (key.is_none() || (end.has_text && offset < last)) {
            let line = self.lines.read(offset)?;
            let Some(row) = self.parse(&line, offset) else { break };
            key = key.or(Some(row.key));
            texts.extend(row.texts());
            offset += line.len() as u64;
        }
        Ok((key, texts))
    }
}

impl StepOrigin {
    fn step(&self, keys: Vec<SourceKey>, content: impl Into<StepContent>) -> Step {
        let (writer, content) = (Arc::clone(&self.writer), content.into());
        Step { keys, time: self.time, order: self.order, writer, content, is_past: self.is_past }
    }
}

impl LoadedRow<'_> {
    fn texts(&self) -> impl Iterator<Item = String> {
        self.items.iter().filter_map(|item| match item {
            Item::Text(_, text) => text.string(),
            _ => None,
        })
    }
}
