//! The transcripts themselves: where they are, and their rows.

use std::{ops::ControlFlow, path::Path};

use jiff::Timestamp;

use super::{attribution::Owner, source::TranscriptSource};
use crate::{
    clock,
    error::Result,
    format::transcript::{line, row::Row},
    json,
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
    let (mut rows, mut bytes) = (Vec::new(), 0);
    let mut problems = FileProblems::default();
    let mut take = |line: Result<&[u8]>, offset| {
        let add = |row: &Row<'_>, _| match json::parse(row.object().bytes(), op.limits().depth) {
            Ok(row) => {
                bytes += row.bytes().len();
                rows.push(row.to_object());
            }
            Err(error) => problems.add(None, || error.at(path)),
        };
        if let Some(lost) = line.map_or_else(Some, |line| line::for_each_row(line, offset, add)) {
            problems.add(None, || lost.at(path));
        }
        if bytes < BATCH_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let restarted = tail.read(op, &mut take)? == Growth::Rewritten;
    if restarted {
        tail.read(op, &mut take)?;
    }
    Ok(TranscriptRows { rows, next_offset: tail.offset(), restarted, problems: problems.to_vec() })
}

impl TranscriptSource {
    pub(crate) fn list(&self, op: Operation<'_>) -> Result<Listing<Transcript>> {
        let reader = self.refresh(op, clock::now())?;
        let mut files = Vec::from_iter(reader.own_files().map(|(_, file)| file));
        files.retain(|file| file.view.is_there());
        files.sort_by_key(|it| it.view.facts.started(reader.team_tag()).unwrap_or(Timestamp::MAX));
        let entries = files.into_iter().map(|file| {
            let role = match &file.owner {
                Owner::Member(name) if *name == reader.scope.lead => TranscriptRole::Lead,
                Owner::Member(_) => TranscriptRole::Teammate,
                Owner::Subagent => TranscriptRole::Subagent,
                Owner::Unknown | Owner::Outside => TranscriptRole::Unknown,
            };
            Transcript {
                path: file.file.path().to_owned(),
                role,
                member: file.member().map(str::to_owned),
                session_id: file.session_id().to_owned(),
                agent_id: file.file.agent_id().map(str::to_owned),
            }
        });
        Ok(Listing { entries: entries.collect(), problems: reader.problems() })
    }
}
