//! Transcripts: orderly ones, whose turns are known, and ones with rows of every kind in any order.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Choices,
    texts::{self, text},
};

pub(crate) const SESSION: &str = "0a1b2c3d-fuzz";

/// The time of the first row, in milliseconds. It is in 2020.
pub(crate) const START: i64 = 1_600_000_000_000;

const MOST_ROWS: usize = 24;

/// A transcript of whole turns, and the word for each one's outcome.
pub(crate) fn orderly(choices: &mut Choices<'_>) -> (Vec<u8>, Vec<&'static str>) {
    let (mut rows, mut outcomes) = (Rows::new(choices), Vec::new());
    for _ in 0..=rows.choices.below(4) {
        let prompt = format!("Do {}", text(rows.choices));
        rows.add(user(prompt.into()));
        let calls = rows.choices.below(3);
        for _ in 0..calls {
            let id = rows.ids;
            rows.add(response(id, json!([call(id, "Read", json!({}))]), "tool_use".into()));
            rows.add(result(id, "done".into()));
        }
        let words = json!([{"type": "text", "text": "Done"}]);
        let answer = |rows: &Rows<'_, '_>| response(rows.ids, words.clone(), "end_turn".into());
        let (outcome, last) = match rows.choices.below(5) {
            0 => ("completed", answer(&rows)),
            1 => {
                rows.add(answer(&rows));
                rows.add(with(user("Stop hook feedback:\nNo".into()), json!({"isMeta": true})));
                ("completed", answer(&rows))
            }
            2 => ("interrupted", user("[Request interrupted by user]".into())),
            3 => ("failed", with(answer(&rows), json!({"isApiErrorMessage": true}))),
            _ => {
                let last_call = json!([call(rows.ids, "Bash", json!({}))]);
                ("cut_off", response(rows.ids, last_call, "tool_use".into()))
            }
        };
        rows.add(last);
        if outcome == "completed" && rows.choices.one_in(2) {
            rows.add(json!({"type": "system", "subtype": "turn_duration"}));
        }
        outcomes.push(outcome);
    }
    (rows.lines.concat().into(), outcomes)
}

/// A transcript of calls that create, change and delete tasks, and reuse their ids.
pub(crate) fn task_calls(choices: &mut Choices<'_>) -> Vec<u8> {
    let mut rows = Rows::new(choices);
    for number in 0..=rows.choices.below(MOST_ROWS / 2) {
        let id = rows.choices.pick(&["1", "2"]);
        let (tool, input) = rows.choices.pick(&[
            ("TaskCreate", json!({"subject": format!("Do {number}")})),
            ("TaskUpdate", json!({"taskId": id, "status": "completed"})),
            ("TaskUpdate", json!({"taskId": id, "status": "deleted"})),
        ]);
        let details = json!({"task": {"id": id}, "updatedFields": ["status"]});
        rows.add(response(number, json!([call(number, tool, input)]), "tool_use".into()));
        rows.add(with(result(number, "done".into()), json!({"toolUseResult": details})));
    }
    rows.lines.concat().into()
}

/// A transcript with branches, late rows, rows of the wrong shape and torn lines.
pub(crate) fn wild(choices: &mut Choices<'_>) -> Vec<u8> {
    let mut rows = Rows::new(choices);
    while rows.ids < MOST_ROWS && !rows.choices.is_empty() {
        let row = any_row(rows.choices, rows.ids);
        let mut row = rows.linked(row);
        let (choices, lines) = (&mut *rows.choices, &mut rows.lines);
        let fault = choices.below(32);
        match fault {
            20..=22 => row["parentUuid"] = format!("u{}", choices.below(rows.ids + 2)).into(),
            23 => row["parentUuid"] = Value::Null,
            24 => row["isSidechain"] = true.into(),
            25 | 26 => texts::damage(&mut row, choices),
            // Longer than a first read, from either end.
            27 => row["padding"] = " ".repeat(choices.below(80) << 8).into(),
            _ => {}
        }
        let mut line = texts::spelled(&row, choices);
        match fault {
            28 => line.truncate(line.floor_char_boundary(choices.below(line.len()))),
            29 => line += "\r\n\n",
            _ => line += "\n",
        }
        let is_late = fault == 30;
        lines.insert(lines.len().saturating_sub(is_late.into()), line);
        rows.millis += choices.pick(&[0, 0, 0, -5000, -5001, -4700, 60_000]);
    }
    (rows.lines.concat() + "\n").into()
}

struct Rows<'a, 'b> {
    choices: &'a mut Choices<'b>,
    lines: Vec<String>,
    ids: usize,
    millis: i64,
}

impl<'a, 'b> Rows<'a, 'b> {
    fn new(choices: &'a mut Choices<'b>) -> Self {
        Self { choices, lines: Vec::new(), ids: 0, millis: START }
    }

    /// The row as the next one, five seconds after the last.
    fn linked(&mut self, row: Value) -> Value {
        let parent = self.ids.checked_sub(1).map(|id| format!("u{id}"));
        let (id, time) =
            (format!("u{}", self.ids), Timestamp::from_millisecond(self.millis).unwrap());
        (self.ids, self.millis) = (self.ids + 1, self.millis + 5000);
        with(
            json!({"uuid": id, "parentUuid": parent, "timestamp": time, "sessionId": SESSION}),
            row,
        )
    }

    fn add(&mut self, row: Value) {
        let row = self.linked(row);
        self.lines.push(format!("{row}\n"));
    }
}

/// `number` is its place in the transcript. The ids that it names are those of nearby rows.
pub(crate) fn any_row(choices: &mut Choices<'_>, number: usize) -> Value {
    let near = number.saturating_sub(choices.below(3));
    let words = text(choices);
    let system = |subtype| json!({"type": "system", "subtype": subtype});
    let attached = |attachment| json!({"type": "attachment", "attachment": attachment});
    match choices.below(24) {
        0..=2 => user(words.into()),
        3 => user(tagged(choices, &words).into()),
        4 => user(json!([
            {"type": "text", "text": words},
            {"type": "image", "source": {"type": "base64", "data": "AA=="}},
            {"type": "text", "text": tagged(choices, "a")},
        ])),
        5 => with(user(tagged(choices, &words).into()), json!({"isMeta": true})),
        6..=12 => {
            let blocks = (0..=choices.below(2)).map(|_| block(choices, number)).collect();
            let stops = ["end_turn", "tool_use", "max_tokens"].map(Some);
            let stop = choices.pick(&[stops[0], stops[0], stops[1], stops[2], None]);
            let mut row = response(near, blocks, stop.into());
            row["message"]["usage"]["output_tokens"] = choices.count().into();
            match choices.below(12) {
                10 => row["isApiErrorMessage"] = true.into(),
                11 => row["message"]["model"] = "<synthetic>".into(),
                _ => {}
            }
            row
        }
        13 | 14 => {
            let details = choices.pick(&[
                json!(null),
                json!({"backgroundTaskId": "b1"}),
                json!({"agentId": "a1", "status": "async_launched"}),
                json!({"success": true, "routing": {"sender": "bob", "target": "@eve"}}),
                json!({"task": {"id": "1"}}),
            ]);
            with(result(near, words.into()), json!({"toolUseResult": details}))
        }
        15 => {
            let texts = [words, text(choices)].map(|it| json!({"type": "text", "text": it}));
            result(near, json!(texts))
        }
        16 => system(choices.pick(&["turn_duration", "stop_hook_summary"])),
        17 => {
            let links = json!({"parentUuid": null, "logicalParentUuid": format!("u{near}")});
            with(system("compact_boundary"), links)
        }
        18 => with(user(words.into()), json!({"isCompactSummary": true})),
        19 => attached(json!({"type": "queued_command", "prompt": tagged(choices, &words)})),
        20 => {
            let kinds = ["hook_stopped_continuation", "max_turns_reached", "structured_output"];
            attached(json!({"type": choices.pick(&kinds), "message": words, "data": words}))
        }
        21 => {
            let copy = response(near, json!([block(choices, number)]), "end_turn".into());
            let copy = with(copy, json!({"uuid": format!("copy{number}")}));
            let data = json!({"type": "agent_progress", "agentId": "a1", "message": copy});
            json!({"type": "progress", "data": data, "parentToolUseID": format!("t{near}")})
        }
        22 => {
            let (leaf, is_explicit) = (format!("u{near}"), choices.one_in(2));
            json!({"type": "last-prompt", "leafUuid": leaf, "explicit": is_explicit})
        }
        _ => json!({"type": "cost-state"}),
    }
}

/// The words, inside one of the tags or after one of the starts that the client gives a meaning to.
fn tagged(choices: &mut Choices<'_>, words: &str) -> String {
    let (before, after) = choices.pick(&[
        ("", ""),
        ("<teammate-message teammate_id=\"bob\">\n", "\n</teammate-message>"),
        ("<cross-session-message from=\"eve\">\n", "\n</cross-session-message>"),
        ("<command-name>/go</command-name><command-args>", "</command-args>"),
        ("<command-name>", "</command-name>\n<command-args>all</command-args>"),
        ("<bash-input>", "</bash-input>"),
        ("<local-command-stdout>", "</local-command-stdout>"),
        (
            "<task-notification><task-id>b1</task-id><status>completed</status><summary>",
            "</summary></task-notification>",
        ),
        ("Stop hook feedback:", ""),
        ("[Request interrupted by user]", ""),
    ]);
    [before, words, after].concat()
}

fn block(choices: &mut Choices<'_>, number: usize) -> Value {
    let words = text(choices);
    match choices.below(8) {
        0..=2 => json!({"type": "text", "text": words}),
        3 => json!({"type": "thinking", "thinking": words}),
        4 => call(
            number,
            "Read",
            json!({"at": texts::odd_number(choices), "it": texts::value(choices, 2)}),
        ),
        5 | 6 => {
            let tool = choices.pick(&["Bash", "Agent", "SendMessage", "TaskCreate"]);
            call(number, tool, json!({"to": "eve", "message": words, "run_in_background": true}))
        }
        _ => {
            let content = texts::object(choices, 1);
            json!({"type": "web_search_tool_result", "tool_use_id": "s1", "content": content})
        }
    }
}

fn user(content: Value) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content}})
}

fn response(id: usize, blocks: Value, stop: Value) -> Value {
    let usage = json!({"input_tokens": 3, "output_tokens": 5});
    let message = json!({"id": format!("m{id}"), "model": "m", "content": blocks, "stop_reason": stop, "usage": usage});
    json!({"type": "assistant", "message": message})
}

fn call(id: usize, tool: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": format!("t{id}"), "name": tool, "input": input})
}

fn result(id: usize, content: Value) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": format!("t{id}"), "content": content}]))
}

fn with(mut row: Value, more: Value) -> Value {
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

/// Each line without its newline, and its offset.
pub(crate) fn lines(bytes: &[u8]) -> impl Iterator<Item = (&[u8], u64)> {
    let lines = bytes.split(|byte| *byte == b'\n');
    lines.scan(0, |next, line| Some((line, std::mem::replace(next, *next + line.len() as u64 + 1))))
}
