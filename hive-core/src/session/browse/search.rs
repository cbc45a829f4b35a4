//! Searching every transcript, without an index.
//!
//! An index would be one more file that can be stale or damaged, and a copy of private text.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use regex::bytes::Regex;

use super::{
    FolderFilter,
    content::read_side_file,
    scan::{RowScan, copied_row},
};
use crate::{
    clock,
    error::{Error, Result},
    format::{
        cursor::Cursor,
        fingerprint,
        transcript::{
            item::{self, Item},
            phrase::Phrase,
            row::{Kind, Row},
            tool,
        },
    },
    layout::TOOL_RESULTS,
    model::{Listing, Problem, SearchHit, SearchKind, SearchQuery},
    session::{file::TranscriptFile, index::Index, session_files::SessionFiles},
    store::{Operation, parallel},
};

/// A row's time is at most this much later than that of a message which follows it in its file.
const DISORDER: Duration = Duration::from_secs(600);

/// A transcript to search.
struct SearchedFile {
    file: Arc<TranscriptFile>,
    session: Arc<SearchedSession>,
}

struct SearchedSession {
    id: String,
    files: Arc<SessionFiles>,
    /// The subagents whose own files have their rows.
    with_files: HashSet<String>,
    /// The snippet of each of its side files that has the phrase, by the file's name.
    side_files: std::sync::OnceLock<(HashMap<String, String>, Vec<Problem>)>,
}

struct PhraseSearch<'a> {
    op: Operation<'a>,
    query: &'a SearchQuery,
    phrase: Phrase,
    kinds: HashSet<SearchKind>,
    limit: usize,
}

/// A hit, its offset in its file, and what its copies in the session's other files share with it.
type RankedHit = (SearchHit, u64, u64);

impl Index {
    pub(crate) fn search(
        &self,
        op: Operation<'_>,
        query: &SearchQuery,
    ) -> Result<Listing<SearchHit>> {
        let (phrase, limit) = (Phrase::new(&query.phrase)?, query.limit.unwrap_or(usize::MAX));
        let kinds = query.kinds.iter().copied().collect();
        let (search, mut problems) = (PhraseSearch { op, query, phrase, kinds, limit }, Vec::new());
        let targets =
            self.targets(op, &FolderFilter::new(query.folder.as_deref())?, &mut problems)?;
        // The newest are searched first, in rounds that double, until the rest are too old to count.
        let is_bounded = query.limit.is_some() || query.since.is_some();
        let latest = |target: &SearchedFile| match is_bounded {
            true => Ok(target.file.latest(op)?.0.unwrap_or(Timestamp::MAX)),
            false => Ok(Timestamp::MAX),
        };
        let times = parallel::try_map(
            &targets,
            is_bounded && targets.len() > parallel::FILES_WORTH_THREADS,
            latest,
        )?;
        let mut targets = Vec::from_iter(times.into_iter().zip(&targets));
        targets.sort_by_key(|(latest, _)| Reverse(*latest));

        let (mut rest, mut round) =
            (&targets[..], if query.limit.is_some() { 2 } else { usize::MAX });
        let mut hits = Vec::<RankedHit>::new();
        while !rest.is_empty() && limit > 0 {
            let last_wanted = hits.get(limit - 1).and_then(|(hit, ..)| hit.timestamp);
            let since = last_wanted.max(query.since).unwrap_or(Timestamp::MIN);
            let count =
                rest.partition_point(|(latest, _)| clock::after(*latest, DISORDER) >= since);
            let due;
            (due, rest) = rest.split_at(count.min(round));
            if due.is_empty() {
                break;
            }
            for (found, failures) in
                parallel::try_map(due, due.len() > 1, |(_, it)| search.file(it, since))?
            {
                hits.extend(found);
                problems.extend(failures);
            }
            keep_newest(&mut hits, limit);
            round = round.saturating_mul(2);
        }
        Ok(Listing::without_repeated_problems(
            hits.into_iter().map(|(hit, ..)| hit).collect(),
            problems,
        ))
    }

    fn targets(
        &self,
        op: Operation<'_>,
        folder: &FolderFilter,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<SearchedFile>> {
        let sessions = self.sessions_in(op, folder, problems)?;
        let is_many = sessions.len() > parallel::FILES_WORTH_THREADS;
        let nested = parallel::try_map(&sessions, is_many, |files| files.nested(op, true))?;
        let known = &mut self.discovery(op)?.sessions;
        known.examine_helpers(op)?;
        let mut targets = Vec::new();
        for (files, (mut all, failures)) in sessions.into_iter().zip(nested) {
            problems.extend(failures.iter().map(|error| Problem::new(error, None)));
            // Only its rows say whose subagent a file beside the sessions is.
            let host = files
                .main
                .agent_id()
                .and_then(|_| known.with_id(&files.id).next()?.head()?.session.clone());
            let with_files =
                all.iter().filter_map(|file| file.agent_id().map(str::to_owned)).collect();
            all.push(Arc::clone(&files.main));
            let (id, side_files) = (host.unwrap_or_else(|| files.id.clone()), Default::default());
            let session = Arc::new(SearchedSession { id, files, with_files, side_files });
            targets.extend(
                all.into_iter().map(|file| SearchedFile { file, session: Arc::clone(&session) }),
            );
        }
        Ok(targets)
    }
}

/// Sorts them from the newest, and keeps each once.
fn keep_newest(hits: &mut Vec<RankedHit>, limit: usize) {
    fn rank((hit, offset, key): &RankedHit) -> impl Ord {
        (Reverse(hit.timestamp), &hit.session_id, &hit.subagent, Reverse(offset), key)
    }
    hits.sort_by(|one, other| rank(one).cmp(&rank(other)));
    let mut keys = HashSet::new();
    hits.retain(|(.., key)| keys.insert(*key));
    hits.truncate(limit);
}

impl PhraseSearch<'_> {
    /// The file's newest hits. It may leave out those before `since`.
    fn file(
        &self,
        target: &SearchedFile,
        since: Timestamp,
    ) -> Result<(Vec<RankedHit>, Vec<Problem>)> {
        let (mut hits, mut problems) = (Vec::new(), Vec::new());
        let searched = self.scan(target, since, &mut hits).map(|found| problems = found);
        problems.extend(Error::set_aside(searched)?.map(|error| Problem::new(&error, None)));
        Ok((hits, problems))
    }

    fn scan(
        &self,
        target: &SearchedFile,
        mut since: Timestamp,
        hits: &mut Vec<RankedHit>,
    ) -> Result<Vec<Problem>> {
        let Some(mut scan) = RowScan::open(self.op, target.file.path())? else {
            return Ok(Vec::new());
        };
        let (side_files, side_problems) = match target.session.side_files.get() {
            Some(known) => known,
            None => {
                let found = self.side_files(&target.session.files)?;
                target.session.side_files.get_or_init(|| found)
            }
        };
        let with_side_files =
            (!side_files.is_empty()).then(|| self.phrase.or_word(TOOL_RESULTS)).transpose()?;
        let pattern: &Regex = with_side_files.as_ref().unwrap_or(&self.phrase.in_line);
        let find = |lines: &[u8]| pattern.find(lines).map(|found| found.start());
        loop {
            let mut last_message = None;
            let take = |row: &Row<'_>, offset| {
                if matches!(row.kind, Kind::User | Kind::Assistant) {
                    last_message = last_message.max(row.time());
                }
                match copied_row(row, offset) {
                    Some((.., subagent)) if target.session.with_files.contains(&subagent) => {}
                    Some((copy, offset, subagent)) => {
                        self.row((&copy, offset), Some(&subagent), target, hits)
                    }
                    None if row.is_sidechain && target.file.agent_id().is_none() => {}
                    None => self.row((row, offset), target.file.agent_id(), target, hits),
                }
            };
            let is_at_start = scan.previous(find, take)?.is_none();
            if hits.len() >= self.limit {
                keep_newest(hits, self.limit);
                since = hits
                    .get(self.limit - 1)
                    .and_then(|(hit, ..)| hit.timestamp)
                    .map_or(since, |it| it.max(since));
            }
            if is_at_start || last_message.is_some_and(|time| clock::after(time, DISORDER) < since)
            {
                return Ok([scan.all_problems(), side_problems.clone()].concat());
            }
        }
    }

    fn row(
        &self,
        (row, offset): (&Row<'_>, u64),
        subagent: Option<&str>,
        target: &SearchedFile,
        hits: &mut Vec<RankedHit>,
    ) {
        let (SearchQuery { since, until, .. }, timestamp) = (self.query, row.time());
        let is_in_time =
            *since <= timestamp && until.is_none_or(|until| timestamp.is_some_and(|it| it < until));
        if !is_in_time || row.kind == Kind::Progress {
            return;
        }
        let items = item::all(row);
        for (at, item) in items.iter().enumerate() {
            let in_side_file = || {
                let Item::Result(_, result) = item else { return None };
                let (snippets, _) =
                    target.session.side_files.get().filter(|(it, _)| !it.is_empty())?;
                let told = tool::whole_result(*result);
                let name = tool::side_file(&told)?.rsplit(['/', '\\']).next()?;
                Some((SearchKind::ToolResult, snippets.get(name)?.clone()))
            };
            let found = in_side_file()
                .or_else(|| self.phrase.find_in_item(item, &items, |kind| self.wants(kind)));
            if let Some((kind, snippet)) = found {
                let (session_id, cursor) =
                    (target.session.id.clone(), Cursor::of_row(row, offset, subagent).of_item(at));
                let key = match row.uuid {
                    Some(id) => fingerprint((&session_id, id.bytes(), at)),
                    None => fingerprint((&session_id, &cursor)),
                };
                let subagent = subagent.map(str::to_owned);
                hits.push((
                    SearchHit { session_id, subagent, kind, snippet, timestamp, cursor },
                    offset,
                    key,
                ));
            }
        }
    }

    fn side_files(&self, files: &SessionFiles) -> Result<(HashMap<String, String>, Vec<Problem>)> {
        let (mut snippets, mut failures, mut names) = (HashMap::new(), Vec::new(), Vec::new());
        let folder = files.subagents.with_file_name(TOOL_RESULTS);
        if self.wants(SearchKind::ToolResult) {
            let listed = self
                .op
                .check_inside_root(&folder)
                .and_then(|()| self.op.folders_and_files_in(&folder));
            failures.extend(Error::set_aside(listed.map(|(_, files)| names = files))?);
        }
        for name in names {
            let text = read_side_file(self.op, &folder.join(&name));
            let found =
                text.map(|text| snippets.extend(self.phrase.snippet(&text).map(|it| (name, it))));
            failures.extend(Error::set_aside(Error::unless_not_found(found).map(drop))?);
        }
        Ok((snippets, failures.iter().map(|error| Problem::new(error, None)).collect()))
    }

    fn wants(&self, kind: SearchKind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }
}
