//! What the list shows of one transcript.
//!
//! Most of it is in the first and the last rows. A title or a team can be named anywhere, so the rest
//! is searched for those keys, and not parsed.

use std::{ops::ControlFlow, path::Path, sync::LazyLock};

use jiff::Timestamp;
use memchr::memmem::Finder;
use regex::bytes::Regex;

use super::scan::{RowScan, any_line};
use crate::{
    clock,
    error::{Error, Result},
    format::transcript::{
        item::{self, Item, TurnItem},
        line,
        meta::Spawn,
        row::{Kind, Row},
        tool,
    },
    json::Raw,
    model::{FileProblems, LEAD, Problem, TurnOutcome},
    session::file::TranscriptFile,
    store::{
        Operation, Version,
        backwards::{Backwards, Mark},
        tail::Tail,
    },
};

static TITLE_KEY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("Title\""));
static TITLE_OR_TEAM_KEY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"Title"|"teamName"|"team_name""#).ok());

/// What has been read of a file so far.
#[derive(Default)]
pub(in crate::session) struct KnownSummary {
    latest: Option<(Version, Timestamp)>,
    read: Option<Box<(Version, Mark, Summary, FileProblems)>>,
}

#[derive(Clone, Default)]
pub(in crate::session) struct Summary {
    pub(in crate::session) opening: FirstWords,
    pub(in crate::session) ending: LastWords,
    pub(in crate::session) problems: Vec<Problem>,
}

#[derive(Clone, Default)]
pub(in crate::session) struct FirstWords {
    pub(in crate::session) prompt: Option<String>,
    pub(in crate::session) command: Option<String>,
}

/// Of each, the last that some rows have.
#[derive(Clone, Default)]
pub(in crate::session) struct LastWords {
    pub(in crate::session) users_title: Option<String>,
    pub(in crate::session) clients_title: Option<String>,
    /// A team, and its writer's name there.
    pub(in crate::session) team: Option<(String, String)>,
    pub(in crate::session) branch: Option<String>,
    pub(in crate::session) model: Option<String>,
    /// The id that its writer's process started with.
    pub(in crate::session) process: Option<String>,
    pub(in crate::session) trouble: Option<Trouble>,
    pub(in crate::session) has_response: bool,
}

/// How the last request to the API went.
#[derive(Clone)]
pub(in crate::session) enum Trouble {
    None,
    /// The client waits to repeat one that was turned away for a rate limit.
    Retrying,
    Failed {
        error: Option<String>,
        is_rate_limit: bool,
    },
}

impl TranscriptFile {
    /// The time of its last row, unless there is no such file. If it cannot be read, that is the
    /// file's own time, with the problem.
    pub(in crate::session) fn latest(
        &self,
        op: Operation<'_>,
    ) -> Result<(Option<Timestamp>, Option<Problem>)> {
        let known = &mut op.wait_for_lock(&self.summary)?.latest;
        let modified = || op.version(self.path()).ok().flatten().map(time_of);
        if known.is_none_or(|(read, _)| op.version(self.path()) != Ok(Some(read))) {
            match latest_row(op, self.path()) {
                Ok(found) => *known = found,
                Err(error) => return Ok((modified(), Some(error.into_problem()?))),
            }
        }
        Ok((known.map(|(_, time)| time), None))
    }

    /// A later call reads only what is new.
    pub(in crate::session) fn summary(&self, op: Operation<'_>) -> Result<Summary> {
        let known = &mut *op.wait_for_lock(&self.summary)?;
        match known.update(op, self.path()) {
            Ok(()) => Ok(known.read.as_ref().map(|read| read.2.clone()).unwrap_or_default()),
            Err(error) => {
                Ok(Summary { problems: vec![error.into_problem()?], ..Summary::default() })
            }
        }
    }
}

/// A hook's note of progress can be written long after the time that it has.
fn latest_row(op: Operation<'_>, path: &Path) -> Result<Option<(Version, Timestamp)>> {
    let Some(mut file) = Backwards::open(op, path)? else { return Ok(None) };
    let (mut latest, mut has_message) = (None, false);
    while !has_message && let Some((_, mut lines)) = file.previous()? {
        while !has_message && !lines.is_empty() {
            let (earlier, text) = lines.split_at(memchr::memrchr(b'\n', lines).unwrap_or(0));
            lines = earlier;
            // The summary lists what is damaged.
            line::for_each_row(text.trim_ascii(), 0, |row, _| {
                has_message |= matches!(row.kind, Kind::User | Kind::Assistant);
                latest = latest.max(row.time());
            });
        }
    }
    Ok(Some((file.version(), latest.map_or(time_of(file.version()), clock::to_millisecond))))
}

fn time_of(version: Version) -> Timestamp {
    version.modified().try_into().map(clock::to_millisecond).unwrap_or_default()
}

impl KnownSummary {
    fn update(&mut self, op: Operation<'_>, path: &Path) -> Result<()> {
        let version = op.version(path)?;
        let earlier = self.read.take();
        // A last line that is unfinished becomes a problem as time passes.
        let is_current =
            |read: &(Version, Mark, _, _)| Some(read.0) == version && read.1.offset == read.0.len();
        if earlier.as_deref().is_some_and(is_current) {
            self.read = earlier;
            return Ok(());
        }
        let Some((version, mut scan)) = version.zip(RowScan::open(op, path)?) else {
            return Ok(());
        };
        let mut summary = Summary::default();
        if let Some((old, mark, known, problems)) = earlier.map(|read| *read)
            // A change that has added nothing is an edit.
            && (old == version || old.len() < version.len())
            && scan.file.has(&mark)?
        {
            scan.file.restrict(mark.offset, u64::MAX);
            (summary, scan.problems) = (known, problems);
        }
        let mark = scan.file.mark()?;
        summary.ending = last_words(&mut scan)?.or(summary.ending);
        summary.opening = first_words(op, path, &mut scan.problems)?;
        summary.problems = scan.all_problems();
        self.read = Some(Box::new((version, mark, summary, scan.problems)));
        Ok(())
    }
}

fn first_words(op: Operation<'_>, path: &Path, problems: &mut FileProblems) -> Result<FirstWords> {
    let (mut words, mut tail) = (FirstWords::default(), Tail::new(path.to_owned()));
    let mut take = |text: &[u8], offset| {
        let lost = line::for_each_row(text, offset, |row, _| words.take(row));
        (lost, words.prompt.is_some())
    };
    tail.read(op, |text, offset| {
        let (lost, is_found) =
            text.map_or_else(|error| (Some(error), false), |text| take(text, offset));
        if let Some(lost) = lost.filter(|lost: &Error| !problems.has(lost)) {
            problems.add(None, || lost.at(path));
        }
        if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    if tail.has_unfinished_line() {
        tail.read_unfinished(op.limits().file_bytes, |text| take(text, 0).0.is_none())?;
    }
    Ok(words)
}

fn last_words(scan: &mut RowScan<'_>) -> Result<LastWords> {
    let mut found = LastWords::default();
    loop {
        let find = |lines: &[u8]| match &*TITLE_OR_TEAM_KEY {
            _ if !found.has_response => any_line(lines),
            Some(keys) if found.team.is_none() => keys.find(lines).map(|key| key.start()),
            _ => TITLE_KEY.find(lines),
        };
        let mut earlier = LastWords::default();
        if scan.previous(find, |row, _| earlier.take(row))?.is_none() {
            return Ok(found);
        }
        found = found.or(earlier);
    }
}

impl FirstWords {
    fn take(&mut self, row: &Row<'_>) {
        if self.prompt.is_some() || row.is_sidechain || row.kind == Kind::Progress {
            return;
        }
        let items = item::all(row);
        let is_for_model =
            |it: &Item<'_>| matches!(it, Item::Turn(TurnItem::Prompt | TurnItem::QueuedPrompt));
        let slot =
            if items.iter().any(is_for_model) { &mut self.prompt } else { &mut self.command };
        if let Some((text, _)) = items.iter().find_map(|item| item::prompt_of(item, &items)) {
            slot.get_or_insert_with(|| tool::cut_text(text.to_owned()).0);
        }
    }
}

impl LastWords {
    fn take(&mut self, row: &Row<'_>) {
        if row.is_sidechain || row.kind == Kind::Progress {
            return;
        }
        let text = |value: Option<Raw<'_>>| value?.string().filter(|text| !text.is_empty());
        let spawned = || row.tool_result.and_then(Spawn::read)?.team;
        let member = || text(row.team.and(row.agent)).unwrap_or(LEAD.to_owned());
        let mut own = Self {
            team: text(row.team).or_else(spawned).map(|team| (team, member())),
            branch: text(row.branch),
            model: text(row.model.filter(|_| row.is_from_model())),
            process: text(row.first_session.filter(|_| !row.is_marked_as_copy())),
            has_response: row.is_from_model(),
            ..Self::default()
        };
        for item in item::all(row) {
            match (item, &mut own.trouble) {
                (Item::UsersTitle(title), _) => own.users_title = Some(title),
                (Item::ClientsTitle(title), _) => own.clients_title = Some(title),
                (Item::Turn(TurnItem::Stopped(TurnOutcome::Failed, error)), trouble) => {
                    *trouble = Some(Trouble::Failed { error, is_rate_limit: false });
                }
                (
                    Item::Turn(TurnItem::Duration | TurnItem::StopHooksRan | TurnItem::Command),
                    _,
                ) => {}
                (Item::Turn(_), trouble) => *trouble = Some(Trouble::None),
                (Item::RateLimited, Some(Trouble::Failed { is_rate_limit, .. })) => {
                    *is_rate_limit = true
                }
                (Item::RateLimited, trouble) => *trouble = Some(Trouble::Retrying),
                _ => {}
            }
        }
        *self = own.or(std::mem::take(self));
    }

    fn or(self, earlier: Self) -> Self {
        Self {
            users_title: self.users_title.or(earlier.users_title),
            clients_title: self.clients_title.or(earlier.clients_title),
            team: self.team.or(earlier.team),
            branch: self.branch.or(earlier.branch),
            model: self.model.or(earlier.model),
            process: self.process.or(earlier.process),
            trouble: self.trouble.or(earlier.trouble),
            has_response: self.has_response || earlier.has_response,
        }
    }
}
