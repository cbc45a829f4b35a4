//! Values spelled exactly as `JSON.stringify` spells them.

use std::{collections::HashMap, io::Write};

use serde_json::{Number, Value};

use super::raw::Raw;

/// `JSON.stringify(value, null, 2)`, for a value that stands `level` containers deep.
pub(crate) fn pretty(value: &Value, level: usize) -> Vec<u8> {
    let mut out = Vec::new();
    write_value(&mut out, value, None, Some(level));
    out
}

/// A value before an edit: its text, and what that decodes to.
type Old<'a> = (Raw<'a>, &'a Value);

/// [`pretty`], for a document that was `old`. What is still in its place keeps its order and its
/// text, which decoding may have lost.
pub(crate) fn pretty_like(value: &Value, old: Option<Old<'_>>) -> Vec<u8> {
    let mut out = Vec::new();
    write_value(&mut out, value, old, Some(0));
    out
}

/// `JSON.stringify(value)`.
pub(crate) fn compact(value: &Value) -> String {
    let mut out = Vec::new();
    write_value(&mut out, value, None, None);
    String::from_utf8_lossy(&out).into_owned()
}

/// The value's own text, unless another parser could read a lone surrogate or bad UTF-8 from that.
pub(crate) fn well_formed(value: Raw<'_>) -> String {
    let bytes = value.bytes();
    let is_surrogate = |at: usize| matches!(bytes.get(at + 2), Some(b'd' | b'D'));
    match str::from_utf8(bytes) {
        Ok(text) if !memchr::memmem::find_iter(bytes, b"\\u").any(is_surrogate) => text.to_owned(),
        _ => compact(&value.to_value()),
    }
}

pub(super) fn new_line(out: &mut Vec<u8>, level: usize) {
    out.push(b'\n');
    out.resize(out.len() + 2 * level, b' ');
}

/// JavaScript puts keys that are array indexes first, in numeric order.
pub(super) fn key_rank(key: &str) -> u32 {
    let canonical = key == "0" || !key.starts_with(['0', '+']);
    key.parse().ok().filter(|_| canonical).unwrap_or(u32::MAX)
}

pub(super) fn write_string(out: &mut Vec<u8>, text: &str) {
    // Writing to a vector cannot fail, and serde_json escapes what JavaScript escapes.
    let _ = serde_json::to_writer(out, text);
}

fn write_value(out: &mut Vec<u8>, value: &Value, old: Option<Old<'_>>, level: Option<usize>) {
    if let Some((same, _)) = old.filter(|(_, before)| *before == value) {
        return out.extend_from_slice(same.bytes());
    }
    match value {
        Value::Null => out.extend(b"null"),
        Value::Bool(flag) => out.extend(if *flag { &b"true"[..] } else { b"false" }),
        Value::Number(number) => write_number(out, number),
        Value::String(text) => write_string(out, text),
        Value::Array(items) => {
            let mut old_items = (old.into_iter()).flat_map(|(text, before)| {
                text.items().zip(before.as_array().into_iter().flatten())
            });
            write_children(
                out,
                *b"[]",
                items.iter().map(|item| (None, item, old_items.next())),
                level,
            )
        }
        Value::Object(object) => {
            let old = old.map(old_entries).unwrap_or_default();
            let mut entries: Vec<_> = object
                .iter()
                .map(|(key, value)| (key.as_str(), value, old.get(key.as_str())))
                .collect();
            entries.sort_by_key(|(key, _, old)| {
                (key_rank(key), old.map_or(usize::MAX, |(place, _)| *place))
            });
            let entries = entries
                .into_iter()
                .map(|(key, value, old)| (Some(key), value, old.map(|(_, old)| *old)));
            write_children(out, *b"{}", entries, level);
        }
    }
}

/// Each key's place and value.
fn old_entries((text, before): Old<'_>) -> HashMap<&str, (usize, Old<'_>)> {
    let entry = |(place, (key, text)): (usize, (Raw<'_>, _))| {
        let (key, before) = before.as_object()?.get_key_value(&*key.as_str()?)?;
        Some((key.as_str(), (place, (text, before))))
    };
    text.entries().enumerate().filter_map(entry).collect()
}

fn write_children<'a>(
    out: &mut Vec<u8>,
    [opener, closer]: [u8; 2],
    children: impl Iterator<Item = (Option<&'a str>, &'a Value, Option<Old<'a>>)>,
    level: Option<usize>,
) {
    out.push(opener);
    let inner = level.map(|level| level + 1);
    let mut empty = true;
    for (key, value, old) in children {
        if !std::mem::take(&mut empty) {
            out.push(b',');
        }
        if let Some(inner) = inner {
            new_line(out, inner);
        }
        if let Some(key) = key {
            write_string(out, key);
            out.extend(if level.is_some() { &b": "[..] } else { b":" });
        }
        write_value(out, value, old, inner);
    }
    if let Some(level) = level.filter(|_| !empty) {
        new_line(out, level);
    }
    out.push(closer);
}

/// An integer beyond 2^53 keeps its digits, where JavaScript would round it.
fn write_number(out: &mut Vec<u8>, number: &Number) {
    let Some(float) = number.as_f64().filter(|_| number.is_f64()) else {
        let _ = write!(out, "{number}");
        return;
    };
    // serde_json picks the same shortest digits as JavaScript. Only their layout differs.
    let shortest = number.to_string();
    let (mantissa, exponent) = shortest
        .trim_start_matches('-')
        .split_once('e')
        .unwrap_or((shortest.trim_start_matches('-'), "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let padded = format!("{whole}{fraction}");
    let significant = padded.trim_start_matches('0');
    let digits = significant.trim_end_matches('0');
    let point = exponent.parse::<isize>().unwrap_or(0) + significant.len().cast_signed()
        - fraction.len().cast_signed();
    let places = point.unsigned_abs();

    let sign = if float < 0.0 { "-" } else { "" };
    let _ = match point {
        _ if digits.is_empty() => write!(out, "0"),
        1..=21 if digits.len() <= places => write!(out, "{sign}{digits:0<places$}"),
        1..=21 => write!(out, "{sign}{}.{}", &digits[..places], &digits[places..]),
        -5..=0 => write!(out, "{sign}0.{}{digits}", "0".repeat(places)),
        _ if digits.len() == 1 => write!(out, "{sign}{digits}e{:+}", point - 1),
        _ => write!(out, "{sign}{}.{}e{:+}", &digits[..1], &digits[1..], point - 1),
    };
}
