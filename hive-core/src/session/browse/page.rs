//! Picking the turns that a query asks for, and reading back only as far as those need.

use std::{ops::Range, sync::Arc};

use super::{
    Browser, Source,
    branch::{Branch, BranchTurn, Fate},
    has_place,
    outline::Outline,
    tree::Tree,
    turn::TurnLoader,
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        cursor::Cursor,
        names,
        transcript::{
            item::{self, Item, TurnItem},
            line,
        },
    },
    model::{ContextUsage, ConversationQuery, Listing, Problem, Turn, TurnOutcome},
    session::conversation::turns::{ProcessSign, TurnSigns},
    store::{Operation, parallel, tail::LinesByOffset},
};

/// One thread reads the texts of this many rows in less time than it takes to start others.
const ROWS_WORTH_THREADS: usize = 100;

/// A query, with its cursors read.
#[derive(Default)]
struct Page {
    before: Option<Cursor>,
    after: Option<Cursor>,
    at: Option<Cursor>,
    last: Option<usize>,
    limit: Option<usize>,
}

/// The turns of a page, on a branch that need not be the live one.
struct FoundTurns {
    live: Arc<Branch>,
    branch: Arc<Branch>,
    turns: Range<usize>,
}

impl Browser {
    pub(crate) fn conversation(
        &self,
        op: Operation<'_>,
        query: &ConversationQuery,
    ) -> Result<Listing<Turn>> {
        let page = Page::new(query)?;
        let subagent = page.subagent(query)?;
        let Some(files) = self.files(op, page.cursors().next())? else {
            return page.cursors().next().map_or(Ok(Listing::default()), |it| Err(it.misfit()));
        };
        let source = self.source(op, &files, subagent)?;
        let process = self.process(op)?;
        self.with_outline(op, &source, |outline| {
            let mut lines = LinesByOffset::open(op, &source.path)?;
            for cursor in page.cursors() {
                if !has_place(&mut lines, cursor)? {
                    return Err(cursor.misfit().at(&source.path));
                }
            }
            let FoundTurns { live, branch, turns } =
                page.find(op, &source, outline, is_running(process))?;
            if let Some(id) = subagent.filter(|_| source.is_copied && outline.rows.is_empty()) {
                let reason = format!("the session has no transcript of a subagent {id:?}");
                let remedy =
                    "Look again if it has only just started, or copy the session's folder too";
                let error = Error::new(ErrorKind::NotFound, reason, remedy).at(&source.path);
                let problems = vec![Problem::new(&error, None)];
                return if outline.notes.has_result {
                    Ok(Listing { entries: Vec::new(), problems })
                } else {
                    Err(error)
                };
            }
            let process = process.filter(|_| Arc::ptr_eq(&live, &branch));
            let last_end = last_end(&branch, outline, &source, process);
            let outline = &*outline;
            let load = |numbers: &&[usize]| {
                let mut loader = TurnLoader::new(op, &source, &files, outline)?;
                let turns = numbers.iter().map(|number| {
                    let BranchTurn { rows, end } = &branch.turns[*number];
                    let end = if branch.is_running(*number) {
                        last_end.clone()
                    } else {
                        Some(end.clone())
                    };
                    let is_live = matches!(live.fates[rows[0]], Fate::InTurn(_) | Fate::Earlier);
                    loader.load(rows, end, !is_live)
                });
                Ok((turns.collect::<Result<Vec<_>>>()?, loader.problems))
            };
            let rows: usize = branch.turns[turns.clone()].iter().map(|turn| turn.rows.len()).sum();
            let numbers = Vec::from_iter(turns);
            let is_many = rows > ROWS_WORTH_THREADS;
            let share = if is_many { numbers.len() / 16 } else { numbers.len() };
            let shares = Vec::from_iter(numbers.chunks(share.max(1)));
            let (mut entries, mut problems) = (Vec::new(), outline.problems());
            for (turns, failures) in parallel::try_map(&shares, is_many && shares.len() > 1, load)?
            {
                entries.extend(turns);
                problems.extend(failures);
            }
            Ok(Listing::without_repeated_problems(entries, problems))
        })
    }

    pub(crate) fn context(&self, op: Operation<'_>, window: Option<u64>) -> Result<ContextUsage> {
        if window == Some(0) {
            return Err(Error::invalid("the window is empty", "Give its size in tokens"));
        }
        let Some(files) = self.files(op, None)? else { return Ok(ContextUsage::default()) };
        let (source, is_running) = (self.source(op, &files, None)?, is_running(self.process(op)?));
        let usage = self.with_outline(op, &source, |outline| {
            let mut lines = LinesByOffset::open(op, &source.path)?;
            let mut page = Page { last: Some(1), ..Page::default() };
            loop {
                let branch = page.find(op, &source, outline, is_running)?.branch;
                let usage = latest_context(&branch, outline, &mut lines)?;
                if usage.model.is_some() || branch.is_complete {
                    return Ok(usage);
                }
                page.last = Some(branch.turns.len() + 1);
            }
        })?;
        Ok(ContextUsage::new(usage.tokens, usage.model, window))
    }

    /// `None` if no record tells of a process of the session's.
    fn process(&self, op: Operation<'_>) -> Result<Option<ProcessSign>> {
        let running = self.index.running(op, |id| id == self.id)?.into_values().next();
        // A client that is killed leaves its record behind.
        let has_record = self.index.registry(op)?.iter().any(|it| it.session_id == self.id);
        Ok(running.map(|it| it.sign()).or(has_record.then_some(ProcessSign::Exited)))
    }

    fn with_outline<T>(
        &self,
        op: Operation<'_>,
        source: &Source,
        work: impl FnOnce(&mut Outline) -> Result<T>,
    ) -> Result<T> {
        let mut outlines = op.wait_for_lock(&self.outlines)?;
        let (known, outline) = outlines.entry(source.subagent.clone()).or_default();
        if known != source {
            (*known, *outline) = (source.clone(), Outline::default());
        }
        outline.refresh(op, source)?;
        work(outline)
    }
}

fn is_running(process: Option<ProcessSign>) -> bool {
    process.is_some_and(|sign| sign != ProcessSign::Exited)
}

/// The end of the turn that no row has ended, if its process or its silence shows one.
fn last_end(
    branch: &Branch,
    outline: &Outline,
    source: &Source,
    listed: Option<ProcessSign>,
) -> Option<(TurnOutcome, Option<String>)> {
    if outline.notes.has_returned {
        return Some((TurnOutcome::Completed, None));
    }
    let process = match listed {
        // A subagent can work in the background of an idle session.
        Some(ProcessSign::Idle { .. })
            if source.subagent.is_some() && !branch.state.is_ending() =>
        {
            ProcessSign::Running
        }
        Some(ProcessSign::Busy) if source.subagent.is_some() => ProcessSign::Running,
        Some(sign) => sign,
        None if outline.notes.keeps_a_record => ProcessSign::Unlisted,
        None => ProcessSign::Unknown,
    };
    let (now, modified) = (clock::now(), outline.modified);
    // A copy of a file is newer than its rows.
    let last_row = outline.rows.iter().rev().find_map(|row| row.time);
    let quiet_since =
        last_row.filter(|_| !is_running(listed)).unwrap_or(modified).min(modified).min(now);
    let signs = TurnSigns { process, modified: quiet_since, quiet_since, ..TurnSigns::default() };
    let mut state = branch.state.clone();
    match state.settle(&signs, now) {
        Some(end) => Some((end.position.outcome, end.error)),
        None => (!state.is_open()).then_some((TurnOutcome::Interrupted, None)),
    }
}

fn latest_context(
    branch: &Branch,
    outline: &Outline,
    lines: &mut LinesByOffset<'_>,
) -> Result<ContextUsage> {
    let mut after_compaction = None;
    for row in branch.turns.iter().flat_map(|turn| &turn.rows).rev().map(|at| &outline.rows[*at]) {
        if !row.is_compaction && !matches!(row.turn, Some(TurnItem::Response(_))) {
            continue;
        }
        let text = lines.read(row.offset)?;
        let Some(row) = line::first_row(&text) else { continue };
        let is_clear = row.usage().is_none_or(|usage| !usage.is_unclear);
        for item in item::all(&row) {
            match item {
                Item::Compaction(it) => {
                    after_compaction = after_compaction.or(Some(it.tokens_after))
                }
                Item::Spend(spend) => {
                    let Some((model, tokens)) = spend.parts().next() else { continue };
                    let used = u64::from(tokens.longest_input) + u64::from(tokens.output);
                    let tokens = after_compaction.unwrap_or(is_clear.then_some(used));
                    return Ok(ContextUsage { tokens, model: Some(model.into()), fraction: None });
                }
                _ => {}
            }
        }
    }
    Ok(ContextUsage { tokens: after_compaction.flatten(), ..ContextUsage::default() })
}

impl Page {
    fn new(query: &ConversationQuery) -> Result<Self> {
        if query.last.is_some() && query.limit.is_some() {
            return Err(Error::invalid(
                "a page cannot be from both ends",
                "Give `last` or `limit`",
            ));
        }
        let read = |cursor: &Option<String>| cursor.as_deref().map(str::parse).transpose();
        let (before, after, at) = (read(&query.before)?, read(&query.after)?, read(&query.at)?);
        Ok(Self { before, after, at, last: query.last, limit: query.limit })
    }

    fn cursors(&self) -> impl Iterator<Item = &Cursor> {
        [&self.before, &self.after, &self.at].into_iter().flatten()
    }

    fn subagent<'a>(&'a self, query: &'a ConversationQuery) -> Result<Option<&'a str>> {
        let subagent = query.subagent.as_ref().or_else(|| self.cursors().next()?.subagent.as_ref());
        if let Some(stray) = self.cursors().find(|cursor| cursor.subagent.as_ref() != subagent) {
            return Err(stray.misfit());
        }
        subagent.map(|id| names::check("subagent's id", id).map(|()| &**id)).transpose()
    }

    fn find(
        &self,
        op: Operation<'_>,
        source: &Source,
        outline: &mut Outline,
        is_running: bool,
    ) -> Result<FoundTurns> {
        let is_from_start =
            self.last.or(self.after.as_ref().or(self.at.as_ref()).map(|_| 0)).is_none();
        let first = self.cursors().map(|cursor| cursor.offset).min().unwrap_or(u64::MAX);
        let first = if is_from_start { 0 } else { first };
        if first < outline.start {
            outline.extend(op, source, first)?;
        }
        loop {
            if let Some(found) =
                self.find_in(outline, is_running).map_err(|it| it.at(&source.path))?
            {
                return Ok(found);
            }
            outline.extend(op, source, first)?;
        }
    }

    /// `None` if only earlier rows can tell, which is never so for a whole outline.
    fn find_in(&self, outline: &mut Outline, is_running: bool) -> Result<Option<FoundTurns>> {
        if outline.live.as_ref().is_none_or(|(was_running, _)| *was_running != is_running) {
            outline.live =
                Tree::new(outline).live_branch(is_running).map(|it| (is_running, it.into()));
        }
        let Some((_, live)) = outline.live.clone() else { return Ok(None) };
        let row_of = |cursor: &Cursor| outline.find(cursor.offset).ok_or_else(|| cursor.misfit());
        let mut branch = Arc::clone(&live);
        for cursor in self.cursors() {
            match branch.fates[row_of(cursor)?] {
                Fate::InTurn(_) => {}
                Fate::Earlier | Fate::Unknown if !outline.is_whole() => return Ok(None),
                _ => branch = Tree::new(outline).branch_through(row_of(cursor)?).into(),
            }
        }
        let mut numbers = [None; 3];
        for (number, cursor) in numbers.iter_mut().zip([&self.before, &self.after, &self.at]) {
            let Some(cursor) = cursor else { continue };
            *number = match branch.fates[row_of(cursor)?] {
                Fate::InTurn(turn) => Some(turn),
                _ if !outline.is_whole() => return Ok(None),
                _ => return Err(cursor.misfit()),
            };
        }
        let [before, after, at] = numbers;
        let is_within = self.before.as_ref().is_some_and(|cursor| cursor.item.is_some());
        let end = before.map_or(branch.turns.len(), |turn| turn + usize::from(is_within));
        let start = after.map(|turn| turn + 1).max(at);
        let from_last = self.last.and_then(|last| end.checked_sub(last));
        let Some(start) = start.max(from_last).or(branch.is_complete.then_some(0)) else {
            return Ok(None);
        };
        let end = end.min(start.saturating_add(self.limit.unwrap_or(usize::MAX)));
        Ok(Some(FoundTurns { live, branch, turns: start.min(end)..end }))
    }
}
