//! The transcripts themselves: where they are, and their rows.

use std::{ops::ControlFlow, path::Path};

use super::{attribution::Owner, reader::Place, source::TranscriptSource};
use crate::{
    error::Result,
    json,
    json::Raw,
    model::{FileProblems, Listing, Transcript, TranscriptRole, TranscriptRows},
    store::{
        Operation,
        tail::{Growth, Tail},
    },
};

/// About how much of a transcript one call decodes.
const BATCH_BYTES: usize = 4 << 20;

pub(crate) fn read_rows(op: Operation<'_>, path: &Path, offset: u64) -> Result<TranscriptRows> {
    let mut tail = Tail::resume(path.to_owned(), offset);
    let (mut batch, mut bytes) = (TranscriptRows::default(), 0);
    let mut problems = FileProblems::default();
    let mut take = |line: Result<&[u8]>| {
        match line.map(|line| json::parse(line, op.limits().depth).ok().filter(Raw::is_object)) {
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

impl TranscriptSource {
    pub(crate) fn list(&self, op: Operation<'_>) -> Result<Listing<Transcript>> {
        let reader = &self.refresh(op, false)?.reader;
        let mut files: Vec<_> = reader.own_files().map(|(_, file)| file).collect();
        files.sort_by_key(|file| (file.summary.started.is_none(), file.summary.started));
        let entries = files.into_iter().map(|file| {
            let path = file.path();
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let (session_id, agent_id) = if file.place == Place::Nested {
                let session = path.ancestors().nth(2).and_then(Path::file_name).unwrap_or_default();
                (
                    session.to_string_lossy().into_owned(),
                    stem.strip_prefix("agent-").map(str::to_owned),
                )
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
}
