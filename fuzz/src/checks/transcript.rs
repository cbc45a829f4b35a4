//! Any line of a transcript or a stream is understood or passed over.

use crate::format::transcript::{
    meta::{Meta, Spawn},
    row::{self, Block, Row},
    send::{SendCall, SendOutcome},
    task_event::Decoder,
};

pub fn check(bytes: &[u8]) {
    Meta::parse(bytes);
    let mut decoder = Decoder::default();
    for line in bytes.split(|byte| *byte == b'\n') {
        let Some(row) = Row::parse(line) else { continue };
        assert!(line.trim_ascii().starts_with(b"{"));
        let _ = (
            row.time(),
            row.is_nested(),
            row.counters(),
            row.run_id(),
            row.is_from_draining_client(),
        );
        row.delivered("teammate-message");
        row.tool_result.and_then(Spawn::read);
        decoder.events(&row, line);
        for block in &row.blocks {
            match block {
                Block::Text(text) => drop(row::first_text(Some(*text))),
                Block::Result { content, .. } => drop(SendOutcome::read(row.tool_result, *content)),
                Block::Call { input, .. } => {
                    row::subject(*input);
                    if let (Some(call), Some(outcome)) =
                        (SendCall::read(*input), SendOutcome::read(Some(*input), None))
                    {
                        call.text(&outcome, "bob", super::NOW);
                    }
                }
            }
        }
    }
}
