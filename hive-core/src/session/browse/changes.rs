//! The files that a session's tools have changed, and their diffs.

use std::{
    collections::{BTreeMap, HashSet},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use similar::TextDiff;

use super::{Browser, scan::copied_row};
use crate::{
    error::{Error, Result},
    format::{
        KeyMap, fingerprint,
        transcript::{
            edit::{Before, FileEdit},
            item::{self, Item, ResultBlock, ToolCall},
            line,
            row::Row,
            tool,
        },
    },
    json::Raw,
    limits::{LONGEST_DIFF, Limits},
    model::{FileChange, FileProblems, Listing, Problem},
    session::{conversation::early_results::EarlyResults, file::cut_off},
    store::{Operation, tail::Tail},
};

/// The successful edits in some transcripts.
#[derive(Default)]
struct Edits {
    all: Vec<(Option<Timestamp>, FileEdit)>,
    /// The calls that have no result yet, by the fingerprints of their ids. An edit has its tool and arguments.
    open: KeyMap<u64, Option<(String, Vec<u8>)>>,
    early: EarlyResults<()>,
    /// The results that have been taken in, since files can repeat each other's rows.
    known: HashSet<Vec<u8>>,
    /// The latest time in the present file so far. A file's order holds, even where its times go backwards.
    order: Option<Timestamp>,
}

/// The diff of one file, as it grows.
struct FileDiff {
    change: FileChange,
    /// The edits that followed each other without a gap: the text before them, and the text now.
    run: Option<(Option<String>, String)>,
}

impl Browser {
    pub(crate) fn changes(&self, op: Operation<'_>) -> Result<Listing<FileChange>> {
        let Some(files) = self.files(op, None)? else { return Ok(Listing::default()) };
        let (mut edits, mut problems) = (Edits::default(), Vec::new());
        let subagents = self.subagent_files(op, &files, &mut problems)?;
        let with_files = HashSet::from_iter(subagents.iter().filter_map(|file| file.agent_id()));
        for file in [&files.main].into_iter().chain(&subagents) {
            let read = edits.read(op, file.path(), &with_files).map(|found| problems.extend(found));
            problems.extend(Error::set_aside(read)?.map(|error| Problem::new(&error, None)));
        }
        edits.all.sort_by_key(|(time, _)| *time);
        let mut diffs = BTreeMap::<PathBuf, FileDiff>::new();
        for (_, edit) in edits.all {
            op.check_cancelled()?;
            diffs
                .entry(edit.path.clone())
                .or_insert_with(|| FileDiff::new(&edit))
                .add(edit, op.limits());
        }
        let finish = |diff: FileDiff| op.check_cancelled().map(|()| diff.finish());
        Ok(Listing { entries: diffs.into_values().map(finish).collect::<Result<_>>()?, problems })
    }
}

impl Edits {
    /// `with_files` are the subagents whose own files have their rows.
    fn read(
        &mut self,
        op: Operation<'_>,
        path: &Path,
        with_files: &HashSet<&str>,
    ) -> Result<Vec<Problem>> {
        let (mut tail, mut problems) = (Tail::new(path.to_owned()), FileProblems::default());
        self.order = None;
        let mut take = |row: &Row<'_>, offset| match copied_row(row, offset) {
            Some((_, _, subagent)) if with_files.contains(&*subagent) => {}
            Some((copy, ..)) => self.take(&copy),
            None => self.take(row),
        };
        tail.read(op, |text, offset| {
            if let Some(lost) =
                text.map_or_else(Some, |text| line::for_each_row(text, offset, &mut take))
            {
                problems.add(None, || lost.at(path));
            }
            ControlFlow::Continue(())
        })?;
        if tail.has_unfinished_line() {
            tail.read_unfinished(op.limits().file_bytes, |text| {
                line::for_each_row(text, 0, take).is_none()
            })?;
        }
        Ok(problems.to_vec().into_iter().chain(tail.is_cut_off().then(|| cut_off(path))).collect())
    }

    fn take(&mut self, row: &Row<'_>) {
        let mut items = Vec::new();
        item::decode(row, false, &mut items);
        for item in items {
            match item {
                Item::Call(_, call) => {
                    let id = fingerprint(call.id.bytes());
                    let edit = tool::changed_file(&call.tool, call.input);
                    self.open
                        .insert(id, edit.map(|_| (call.tool.into(), call.input.bytes().into())));
                    let early = self.early.take(id, row);
                    if let Some(row) = early.as_ref().and_then(|it| Row::parse(&it.line))
                        && let Some((_, result)) = item::result_of(&row, call.id)
                    {
                        self.take_result(&row, result);
                    }
                }
                Item::Result(_, result) => self.take_result(row, result),
                _ => {}
            }
        }
    }

    fn take_result(&mut self, row: &Row<'_>, result: ResultBlock<'_>) {
        let id = fingerprint(result.id.bytes());
        let Some(call) = self.open.remove(&id) else { return self.early.keep(id, row, ()) };
        let Some((tool, input)) = call else { return };
        let key = [result.id.bytes(), row.uuid.map(|id| id.bytes()).unwrap_or_default()];
        if !result.failed && tool::has_succeeded(row.tool_result) && self.known.insert(key.concat())
        {
            let input = Raw::new(&input, 0..input.len());
            let call = ToolCall { id: result.id, tool: tool.into(), input, is_server: false };
            self.order = self.order.max(row.time());
            self.all.extend(FileEdit::read(&call, row.tool_result).map(|it| (self.order, it)));
        }
    }
}

impl FileDiff {
    fn new(first: &FileEdit) -> Self {
        let (path, is_new) = (first.path.clone(), first.before == Before::NoFile);
        let change =
            FileChange { path, diff: String::new(), added: 0, removed: 0, is_new, is_exact: true };
        Self { change, run: None }
    }

    fn add(&mut self, edit: FileEdit, limits: &Limits) {
        let known = self.run.as_ref().map(|(_, now)| &**now);
        let before = match &edit.before {
            Before::NoFile => Some(None),
            Before::Text(text) => Some(Some(&**text)),
            Before::Unknown => known.map(Some),
        };
        match before.and_then(|before| Some((before, edit.apply(before, limits)?))) {
            Some((before, after)) => {
                let (before, goes_on) =
                    (before.map(str::to_owned), before.is_some() && before == known);
                match &mut self.run {
                    Some((_, now)) if goes_on => *now = after,
                    _ => {
                        self.end_run();
                        self.run = Some((before, after));
                    }
                }
            }
            None => {
                self.end_run();
                self.change.is_exact = false;
                let fragments = || {
                    edit.fragments().into_iter().map(|(old, new)| hunks(old, new, false)).collect()
                };
                self.append(
                    false,
                    if edit.hunks.is_empty() { fragments() } else { edit.hunks.clone() },
                );
                self.run = edit.apply(None, limits).map(|text| (Some(text.clone()), text));
            }
        }
    }

    fn finish(mut self) -> FileChange {
        self.end_run();
        self.change
    }

    fn end_run(&mut self) {
        if let Some((before, after)) = self.run.take() {
            self.append(
                before.is_none(),
                hunks(before.as_deref().unwrap_or_default(), &after, true),
            );
        }
    }

    fn append(&mut self, is_new: bool, hunks: String) {
        if hunks.is_empty() {
            return;
        }
        let count = |sign| hunks.split('\n').filter(|line| line.starts_with(sign)).count() as u64;
        let (path, change) = (in_header(&self.change.path), &mut self.change);
        (change.added, change.removed) = (change.added + count('+'), change.removed + count('-'));
        change.diff +=
            &format!("--- {}\n+++ {path}\n{hunks}", if is_new { "/dev/null" } else { &path });
    }
}

/// As git has it, so that a path cannot pass for more lines of the diff.
fn in_header(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.contains(|c: char| c.is_control() || c == '"') {
        format!("{path:?}")
    } else {
        path.into()
    }
}

fn hunks(before: &str, after: &str, are_whole_files: bool) -> String {
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let diff = TextDiff::configure().timeout(LONGEST_DIFF).diff_slices(&before, &after);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            text += &format!("{}{}", change.tag(), change.value());
            if !change.value().ends_with('\n') {
                text += if are_whole_files { "\n\\ No newline at end of file\n" } else { "\n" };
            }
        }
    }
    text
}
