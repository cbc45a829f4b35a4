//! Awkward texts and values, and the many ways in which JSON can spell them.

use serde_json::{Value, json};

use super::Choices;
use crate::json;

/// Letters with odd cases, what JSON or a tag must escape, and what the client gives a meaning to.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "B", "word", " ", "  ", "k", "K", "\u{212a}", "s", "S", "ſ", "i", "I", "ı", "İ", "ß", "ẞ", "é", "É",
    "e\u{301}", "σ", "ς", "Σ", "µ", "Μ", "ǅ", "𐐀", "𐐨", "日本", "😀", "\u{a0}", "\u{85}", "\u{2028}",
    "\u{feff}", "\u{fffd}", "\0", "\x7f", "\n", "\r\n", "\t", "\"", "\\", "\\n", "\\u0041", "/", "&", "&amp;",
    "&lt;", "&#65;", "<", ">", "'", "@", "!", ".", "*", "(", "|", "{\"", "}", "`", "```", "#", "-", "+", "1",
    "0", "e", "</teammate-message>", "<\\/teammate-message>", "<\\agent-message", "<ide_selection>x</ide_selection>",
    "<system-reminder>x</system-reminder>", "<command-args>", "[Request interrupted",
];

/// How the text starts that `spelled` writes as a bare number.
const NUMBER: &str = "\u{1}number ";

pub(crate) fn text(choices: &mut Choices<'_>) -> String {
    (0..=choices.below(5)).map(|_| choices.pick(PIECES)).collect()
}

pub(crate) fn value(choices: &mut Choices<'_>, depth: usize) -> Value {
    match choices.below(if depth == 0 { 5 } else { 7 }) {
        0 => text(choices).into(),
        1 => choices.count().into(),
        // To JavaScript, and so to the core, a whole float is an integer.
        2 => json::parse(json::compact(&choices.float().into()).as_bytes(), 1).unwrap().to_value(),
        3 => choices.one_in(2).into(),
        4 => Value::Null,
        5 => (0..choices.below(3)).map(|_| value(choices, depth - 1)).collect(),
        _ => object(choices, depth - 1),
    }
}

pub(crate) fn object(choices: &mut Choices<'_>, depth: usize) -> Value {
    (0..choices.below(4)).map(|_| (text(choices), value(choices, depth))).collect()
}

/// A number in a spelling that `serde_json` would not write.
pub(crate) fn odd_number(choices: &mut Choices<'_>) -> Value {
    let number =
        choices.pick(&["1e3", "1.50", "-0", "1E+21", "0.00000012", "123456789012345678901"]);
    json!(format!("{NUMBER}{number}"))
}

/// Puts any value in place of some part of this one, or removes a key.
pub(crate) fn damage(whole: &mut Value, choices: &mut Choices<'_>) {
    match whole {
        Value::Object(object) if !object.is_empty() && !choices.one_in(8) => {
            let key = choices.pick(&Vec::from_iter(object.keys().cloned()));
            match choices.one_in(6) {
                true => drop(object.remove(&key)),
                false => damage(&mut object[&key], choices),
            }
        }
        Value::Array(items) if !items.is_empty() && !choices.one_in(8) => {
            let at = choices.below(items.len());
            damage(&mut items[at], choices);
        }
        _ => *whole = value(choices, 2),
    }
}

/// One line of JSON, in which the strings are escaped in the way of some writer or other.
pub(crate) fn spelled(value: &Value, choices: &mut Choices<'_>) -> String {
    let is_escaped = choices.pick::<fn(char) -> bool>(&[
        |_| false,
        |_| false,
        |c| !c.is_ascii(),
        |c| "<>&'+\u{2028}".contains(c),
        |c| "BS. ".contains(c),
    ]);
    spell(value, is_escaped, choices.one_in(2))
}

fn spell(value: &Value, is_escaped: fn(char) -> bool, in_capitals: bool) -> String {
    let inner = |value| spell(value, is_escaped, in_capitals);
    match value {
        Value::String(text) if text.starts_with(NUMBER) => text[NUMBER.len()..].to_owned(),
        Value::String(text) => {
            let mut spelled = String::new();
            for c in json!(text).to_string().chars() {
                if !is_escaped(c) {
                    spelled.push(c);
                    continue;
                }
                for unit in c.encode_utf16(&mut [0; 2]) {
                    spelled += &match in_capitals {
                        true => format!("\\u{unit:04X}"),
                        false => format!("\\u{unit:04x}"),
                    };
                }
            }
            spelled
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inner)).join(",")),
        Value::Object(object) => {
            // The client's order, on which the core's shortcuts rest.
            let mut entries = Vec::from_iter(object);
            let first = ["parentUuid", "role", "tool_use_id", "type", "message", "data"];
            entries.sort_by_key(|(key, _)| first.iter().take_while(|it| it != key).count());
            let entries =
                entries.into_iter().map(|(key, it)| format!("{}:{}", json!(key), inner(it)));
            format!("{{{}}}", Vec::from_iter(entries).join(","))
        }
        _ => value.to_string(),
    }
}
