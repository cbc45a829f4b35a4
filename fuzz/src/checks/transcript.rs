//! Any line of a transcript or a stream is understood or passed over.

use crate::{
    format::{
        registry::SessionRecord,
        transcript::{
            direct::DirectMail,
            glance, line,
            meta::{Meta, Spawn},
            row::{self, Block},
            send::{SendCall, SendOutcome},
            spend::ClientTotal,
            task_decoder::Decoder,
        },
    },
    limits::Limits,
    model::Prices,
};

pub fn check(bytes: &[u8]) {
    Meta::parse(bytes);
    let _ = (SessionRecord::parse(bytes, &Limits::new()), Prices::from_litellm(bytes));
    let mut decoder = Decoder::default();
    for text in bytes.split(|byte| *byte == b'\n') {
        glance::without_spend(text);
        line::for_each_row(text, 0, |row| check_row(row, &mut decoder));
    }
}

fn check_row(row: &row::Row<'_>, decoder: &mut Decoder) {
    assert!(row.object().is_object());
    let _ = (row.time(), row.has_final_count(), row.as_user_row(), row.agent_in_progress());
    let _ = (row.run_id(), row.is_from_draining_client(), ClientTotal::read(row.object()));
    row.delivered("teammate-message");
    row.tool_result.and_then(Spawn::read);
    DirectMail::read(row);
    decoder.events(row);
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
