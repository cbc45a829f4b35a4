//! The transcripts themselves: where they are, and their rows.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use super::{owners::Owner, reader::Place, source::Source};
use crate::{
    Hive, Listing, Object, Problem, Result, Team,
    format::json::{self, Raw},
    listing::FileProblems,
    store::{
        Operation,
        tail::{Growth, Tail},
    },
};

/// About how much of a transcript one call decodes.
const BATCH_BYTES: usize = 4 << 20;

/// One transcript file. Older clients spread a teammate over several.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Transcript {
    /// The file.
    pub path: PathBuf,
    /// What sort of agent wrote it.
    pub role: TranscriptRole,
    /// The member that wrote it, for a lead or a teammate.
    pub member: Option<String>,
    /// The session that it is, or runs inside.
    pub session_id: String,
    /// The id of an agent that runs inside another's process.
    pub agent_id: Option<String>,
}

/// What sort of agent wrote a transcript.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum TranscriptRole {
    /// The team's lead.
    Lead,
    /// Another member, in the lead's process or in its own.
    Teammate,
    /// A helper that is not on the team.
    Subagent,
    /// Nothing settles who wrote it.
    Unknown,
}

impl TranscriptRole {
    /// The name that Python and Node give it, such as `teammate`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Lead => "lead",
            Self::Teammate => "teammate",
            Self::Subagent => "subagent",
            Self::Unknown => "unknown",
        }
    }
}

/// A stretch of a transcript.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TranscriptRows {
    /// The rows, as the client wrote them. None means that there is nothing new.
    pub rows: Vec<Object>,
    /// Where to go on from.
    pub next_offset: u64,
    /// The offset no longer fitted the file, so the rows are from its start.
    pub restarted: bool,
    /// The lines that were skipped for their size.
    pub problems: Vec<Problem>,
}

impl Team {
    /// The transcripts of the lead, the teammates and their subagents, oldest first.
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended.
    pub fn transcripts(&self) -> Result<Listing<Transcript>> {
        list(Source::Team(self), self.store.begin())
    }
}

impl Hive {
    /// Reads a few megabytes of a transcript's rows, from 0 or from an earlier `next_offset`.
    ///
    /// An unfinished last line is left for the next call, a line that is not a JSON object is
    /// passed over, and a missing file is empty.
    pub fn read_transcript(&self, path: impl AsRef<Path>, offset: u64) -> Result<TranscriptRows> {
        let op = self.store.begin();
        let mut tail = Tail::resume(path.as_ref().to_owned(), offset);
        let (mut batch, mut bytes) = (TranscriptRows::default(), 0);
        let mut problems = FileProblems::default();
        let mut take = |line: Result<&[u8]>| {
            match line.map(|line| json::parse(line, op.limits().depth).ok().filter(Raw::is_object))
            {
                Ok(Some(row)) => {
                    bytes += row.bytes().len();
                    batch.rows.push(row.to_object());
                }
                Ok(None) => {}
                Err(error) => problems.add(None, || error),
            }
            if bytes < BATCH_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let restarted = tail.read(op, &mut take)? == Growth::Rewritten;
        if restarted {
            tail.read(op, &mut take)?;
        }
        Ok(TranscriptRows {
            next_offset: tail.offset(),
            restarted,
            problems: problems.to_vec(),
            ..batch
        })
    }
}

pub(super) fn list(source: Source<'_>, op: Operation<'_>) -> Result<Listing<Transcript>> {
    let reader = &source.refresh(op, false)?.reader;
    let mut files: Vec<_> = reader.own_files().map(|(_, file)| file).collect();
    files.sort_by_key(|file| (file.notes.started.is_none(), file.notes.started));
    let entries = files.into_iter().map(|file| {
        let path = file.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let (session_id, agent_id) = if file.place == Place::Nested {
            let session = path.ancestors().nth(2).and_then(Path::file_name).unwrap_or_default();
            (session.to_string_lossy().into_owned(), stem.strip_prefix("agent-").map(str::to_owned))
        } else {
            (stem.into_owned(), None)
        };
        let role = match &file.owner {
            Owner::Member(name) if *name == reader.scope.lead => TranscriptRole::Lead,
            Owner::Member(_) => TranscriptRole::Teammate,
            Owner::Subagent => TranscriptRole::Subagent,
            Owner::Unknown | Owner::OtherTeam => TranscriptRole::Unknown,
        };
        let member = file.owner.name().map(str::to_owned);
        Transcript { path: path.to_owned(), role, member, session_id, agent_id }
    });
    Ok(Listing { entries: entries.collect(), problems: reader.problems() })
}
