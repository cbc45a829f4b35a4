//! Reading the texts of a turn's rows.

use std::{collections::HashMap, sync::Arc};

use super::{Source, outline::Outline};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        cursor::Cursor,
        fingerprint,
        transcript::{
            item::{self, Item, ToolCall},
            line,
            meta::{Meta, Spawn},
            row::{self, Row},
            tool,
        },
    },
    model::{ConversationItem, ItemKind, Problem, ToolResult, Turn, TurnOutcome},
    session::{file::TranscriptFile, session_files::SessionFiles},
    store::{Operation, tail::LinesByOffset},
};

pub(super) struct TurnLoader<'a> {
    pub(super) problems: Vec<Problem>,
    op: Operation<'a>,
    lines: LinesByOffset<'a>,
    source: &'a Source,
    files: &'a SessionFiles,
    outline: &'a Outline,
    /// The files of the session's subagents, once a call has needed them.
    nested: Option<Vec<Arc<TranscriptFile>>>,
    /// Where each of the present turn's calls is among its items, by its id.
    calls: HashMap<String, usize>,
}

impl<'a> TurnLoader<'a> {
    pub(super) fn new(
        op: Operation<'a>,
        source: &'a Source,
        files: &'a SessionFiles,
        outline: &'a Outline,
    ) -> Result<Self> {
        let (problems, nested, calls) = Default::default();
        let lines = LinesByOffset::open(op, &source.path)?;
        Ok(Self { problems, op, lines, source, files, outline, nested, calls })
    }

    /// `rows` are places in the outline.
    pub(super) fn load(
        &mut self,
        rows: &[usize],
        end: Option<(TurnOutcome, Option<String>)>,
        is_abandoned: bool,
    ) -> Result<Turn> {
        let (outcome, error) = end.unzip();
        let (prompt, sender, items, timestamp, cursor) = Default::default();
        let mut turn = Turn {
            prompt,
            sender,
            items,
            outcome,
            error: error.flatten(),
            timestamp,
            is_abandoned,
            cursor,
        };
        self.calls.clear();
        for (number, outlined) in rows.iter().map(|at| &self.outline.rows[*at]).enumerate() {
            if number > 0 && !outlined.is_shown {
                continue;
            }
            self.op.check_cancelled()?;
            let text = self.lines.read(outlined.offset)?;
            let Some(row) = line::first_row(&text)
                .filter(|row| row.uuid.map(|id| fingerprint(row::unquoted(id))) == outlined.id)
            else {
                let reason = "the transcript was rewritten while it was being read";
                return Err(Error::conflict(reason, "Try again").at(&self.source.path));
            };
            let cursor = Cursor::of_row(&row, outlined.offset, self.source.subagent.as_deref());
            if number == 0 {
                (turn.cursor, turn.timestamp) = (cursor.to_string(), outlined.time);
            }
            let items = item::all(&row);
            for (at, item) in items.iter().enumerate() {
                let kind = match item::prompt_of(item, &items) {
                    Some((text, sender)) if number == 0 && turn.prompt.is_none() => {
                        (turn.prompt, turn.sender) = (Some(text.into()), sender.map(Into::into));
                        None
                    }
                    Some((text, sender)) => {
                        Some(ItemKind::Prompt { text: text.into(), sender: sender.map(Into::into) })
                    }
                    None => self.take(item, &row, || cursor.of_item(at), &mut turn.items)?,
                };
                if let Some(kind) = kind {
                    let (cursor, timestamp) = (cursor.of_item(at), outlined.time);
                    turn.items.push(ConversationItem { cursor, timestamp, kind });
                }
            }
        }
        Ok(turn)
    }

    /// The kind of the item that it is to a reader, unless it is none or completes an earlier one.
    fn take(
        &mut self,
        item: &Item<'_>,
        row: &Row<'_>,
        cursor: impl Fn() -> String,
        earlier: &mut [ConversationItem],
    ) -> Result<Option<ItemKind>> {
        let is_written = |text: &String| !text.trim().is_empty();
        Ok(match item {
            Item::Text(_, text) => {
                text.string().filter(is_written).map(|text| ItemKind::Text { text })
            }
            Item::Thinking(text) => {
                text.string().filter(is_written).map(|text| ItemKind::Thinking { text })
            }
            Item::Image(block) => Some(ItemKind::Image {
                media_type: block.get("source").and_then(|it| it.text_at("media_type")),
            }),
            Item::Notice(text) => Some(ItemKind::Notice { text: text.clone() }),
            Item::Call(_, call) => Some(self.call(call, earlier.len())?),
            Item::Compaction(it) => Some(ItemKind::Compaction {
                summary: None,
                is_automatic: it.is_automatic,
                tokens_before: it.tokens_before,
            }),
            Item::Summary(text) => match earlier.last_mut().map(|last| &mut last.kind) {
                Some(ItemKind::Compaction { summary: summary @ None, .. }) => {
                    *summary = text.string();
                    None
                }
                _ => Some(ItemKind::Compaction {
                    summary: text.string(),
                    is_automatic: false,
                    tokens_before: None,
                }),
            },
            Item::Result(_, found) => {
                let tool_use_id = found.id.string().unwrap_or_default();
                let (text, is_cut) = tool::read_result(*found);
                let read = Some(ToolResult {
                    is_cut: is_cut || tool::side_file(&text).is_some(),
                    text,
                    is_error: tool::is_error(*found, row),
                    image_count: found.content.map_or(0, |content| row::images_of(content).count()),
                    cursor: cursor(),
                });
                match self.calls.get(&tool_use_id).map(|at| &mut earlier[*at].kind) {
                    Some(ItemKind::Tool { tool, result, subagent, .. }) => {
                        *result = read;
                        if tool::starts_agent(tool) && subagent.is_none() {
                            *subagent = self.subagent_in_result(row)?;
                        }
                        None
                    }
                    // Its call's row is damaged or missing.
                    _ => {
                        let (tool, subject, input, subagent) = Default::default();
                        Some(ItemKind::Tool {
                            tool_use_id,
                            tool,
                            subject,
                            input,
                            result: read,
                            subagent,
                        })
                    }
                }
            }
            _ => None,
        })
    }

    fn call(&mut self, call: &ToolCall<'_>, place: usize) -> Result<ItemKind> {
        let (tool_use_id, tool) = (call.id.string().unwrap_or_default(), call.tool.to_string());
        let mut subagent =
            self.outline.notes.subagents.get(&fingerprint(row::unquoted(call.id))).cloned();
        if subagent.is_none() && tool::starts_agent(&tool) {
            subagent = self.find_subagent(|meta| meta.call.as_ref() == Some(&tool_use_id))?;
        }
        let input = tool::whole_input(call.input).unwrap_or_else(|| {
            let reason = format!("the arguments of the call {tool_use_id:?} are nested too deeply");
            let error = Error::new(ErrorKind::TooLarge, reason, "Read them with `content`");
            self.problems.push(Problem::new(&error.at(&self.source.path), None));
            Default::default()
        });
        self.calls.insert(tool_use_id.clone(), place);
        let subject = row::subject(call.input);
        Ok(ItemKind::Tool { tool_use_id, tool, subject, input, result: None, subagent })
    }

    fn subagent_in_result(&mut self, row: &Row<'_>) -> Result<Option<String>> {
        match row.tool_result.and_then(Spawn::read) {
            Some(teammate) => self.find_subagent(|meta| meta.name.as_ref() == Some(&teammate.name)),
            None => Ok(row.tool_result.and_then(|details| details.text_at("agentId"))),
        }
    }

    fn find_subagent(&mut self, is_it: impl Fn(&Meta) -> bool) -> Result<Option<String>> {
        if self.nested.is_none() {
            let (files, failures) = self.files.nested(self.op, true)?;
            self.problems.extend(failures.iter().map(|error| Problem::new(error, None)));
            self.nested = Some(files);
        }
        let file = self.nested.iter().flatten().find(|file| file.meta.get().is_some_and(&is_it));
        Ok(file.and_then(|file| file.agent_id()).map(str::to_owned))
    }
}
