//! The transcripts themselves: where they are, and their rows.

use std::{ops::ControlFlow, path::Path};

use jiff::Timestamp;
use serde_json::Value;

use super::{attribution::Owner, source::TranscriptSource};
use crate::{
    clock,
    error::Result,
    format::transcript::line,
    json::{self, Object, Raw},
    model::{FileProblems, Listing, Transcript, TranscriptRole, TranscriptRows},
    store::{
        Operation, parallel,
        tail::{Growth, Tail},
    },
};

/// About how much of a transcript one call decodes.
const BATCH_BYTES: usize = 4 << 20;

/// A line and its offset, or why it was skipped.
type Line = (Result<Vec<u8>>, u64);

/// A form in which rows are given.
pub(crate) trait RowForm: Send + Sized {
    /// `None` for JSON that is no object.
    fn of(text: &[u8], max_depth: usize) -> Result<Option<Self>>;
}

impl RowForm for Object {
    fn of(text: &[u8], max_depth: usize) -> Result<Option<Self>> {
        let Value::Object(row) = json::decode(text, max_depth)? else { return Ok(None) };
        Ok(Some(row))
    }
}

impl RowForm for String {
    fn of(text: &[u8], max_depth: usize) -> Result<Option<Self>> {
        Ok(Some(json::parse(text, max_depth)?).filter(Raw::is_object).map(json::well_formed))
    }
}

/// The rows, and all else that the call gives.
pub(crate) fn read_rows<R: RowForm>(
    op: Operation<'_>,
    path: &Path,
    offset: u64,
) -> Result<(Vec<R>, TranscriptRows)> {
    let mut tail = Tail::resume(path.to_owned(), offset);
    let (mut rows, mut problems, mut restarted) = (Vec::new(), FileProblems::default(), false);
    loop {
        let (mut lines, mut bytes) = (Vec::<Line>::new(), 0);
        let growth = tail.read(op, |line, offset| {
            bytes += size_of::<Line>() + line.as_ref().map_or(0, |line| line.len());
            lines.push((line.map(<[u8]>::to_vec), offset));
            if bytes < BATCH_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        if growth == Growth::Rewritten && !restarted {
            restarted = true;
            continue;
        }
        let depth = op.limits().depth;
        for row in parallel::map_lines(&lines, bytes, |line| decode(line, depth))?.flatten() {
            match row {
                Ok(row) => rows.push(row),
                Err(error) => problems.add(None, || error.at(path)),
            }
        }
        // Giving no rows would tell the caller that there are no more.
        if bytes < BATCH_BYTES || !rows.is_empty() {
            let (next_offset, problems) = (tail.offset(), problems.to_vec());
            return Ok((
                rows,
                TranscriptRows { rows: Vec::new(), next_offset, restarted, problems },
            ));
        }
    }
}

/// A line has one row, unless its writer was cut off.
fn decode<R: RowForm>((line, offset): &Line, max_depth: usize) -> Vec<Result<R>> {
    let line = match line {
        Ok(line) => line,
        Err(error) => return vec![Err(error.clone())],
    };
    if let Ok(Some(row)) = R::of(line, max_depth) {
        return vec![Ok(row)];
    }
    let mut rows = Vec::new();
    let lost = line::for_each_row(line, *offset, |row, _| {
        rows.extend(R::of(row.object().bytes(), max_depth).transpose());
    });
    rows.extend(lost.map(Err));
    rows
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
