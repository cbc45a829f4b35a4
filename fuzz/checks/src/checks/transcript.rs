//! Any line of a transcript or a stream is understood or passed over.

use std::collections::HashMap;

use crate::{
    format::{
        registry::SessionRecord,
        transcript::{
            glance,
            item::{self, Item, ResultBlock, ToolCall},
            line,
            meta::{Meta, Spawn},
            row::{self, Row},
            send::{SendCall, SendOutcome},
            spend::ClientTotal,
            task_call::BackgroundCall,
            tool::{self, TaskCall},
        },
    },
    limits::Limits,
    model::{Prices, Task},
};

/// The calls that have no result yet, by their ids.
pub(super) type OpenCalls = HashMap<Vec<u8>, (Option<BackgroundCall>, Option<TaskCall>)>;

pub fn check(bytes: &[u8]) {
    drop(Meta::parse(bytes));
    let _ = (SessionRecord::parse(bytes, &Limits::new()), Prices::from_litellm(bytes));
    let mut calls = OpenCalls::new();
    for text in bytes.split(|byte| *byte == b'\n') {
        glance::without_spend(text);
        line::for_each_row(text, 0, |row, _| check_row(row, &mut calls));
    }
}

pub(super) fn check_row(row: &Row<'_>, calls: &mut OpenCalls) {
    assert!(row.object().is_object());
    let _ = (row.time(), row.as_user_row(), row.copied_from(), tool::permission_answer(row));
    let _ = (row.run_id(), row.is_from_draining_client(), ClientTotal::read(row.object()));
    row.delivered("teammate-message");
    row.tool_result.and_then(Spawn::read);
    row::first_text(row.text());

    let (mut items, mut without_texts) = (Vec::new(), Vec::new());
    item::decode(row, true, &mut items);
    item::decode(row, false, &mut without_texts);
    assert!(items.iter().filter(|item| matches!(item, Item::Turn(_))).count() <= 1);
    assert_eq!(spends(&items), spends(&without_texts));
    for item in &items {
        match item {
            Item::Text(_, text) => drop(row::first_text(Some(*text))),
            Item::Call(_, call) => check_call(call, calls),
            Item::Result(_, result) => check_result(row, *result, calls),
            _ => {}
        }
    }
}

fn spends(items: &[Item<'_>]) -> Vec<impl PartialEq + std::fmt::Debug> {
    let mut parts = Vec::new();
    for item in items {
        if let Item::Spend(spend) = item {
            parts.extend(spend.parts().map(|(model, tokens)| (model.into_owned(), tokens)));
        }
    }
    parts
}

fn check_call(call: &ToolCall<'_>, calls: &mut OpenCalls) {
    let input = call.input;
    let _ = (row::subject(input), tool::read_input(input), tool::changed_file(&call.tool, input));
    if let Some(send) = SendCall::read(input)
        && let Some(outcome) = SendOutcome::read(Some(input), None)
    {
        send.text(&outcome, "bob", super::NOW);
    }
    let started = (BackgroundCall::start(call), TaskCall::start(&call.tool, input));
    calls.insert(call.id.bytes().to_vec(), started);
}

fn check_result(row: &Row<'_>, result: ResultBlock<'_>, calls: &mut OpenCalls) {
    SendOutcome::read(row.tool_result, result.content);
    let (text, _) = tool::read_result(result);
    let (background, task) = calls.remove(result.id.bytes()).unwrap_or_default();
    if let Some(call) = background {
        call.finish(row, result);
    }
    if let Some(call) = task.and_then(|call| call.finish(row.tool_result, &text)) {
        call.apply(Task::default(), Some("bob"));
    }
}
