//! Timestamps: written as JavaScript writes them, read in any spelling that is unambiguous.

use jiff::{
    Timestamp,
    fmt::{rfc2822, temporal},
};

use super::raw::Raw;

/// As `Date.prototype.toISOString`.
pub(crate) fn spell(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// Reads a string, or a count since 1970.
pub(crate) fn read(value: Raw<'_>) -> Option<Timestamp> {
    // The client's own spelling needs no decoding, and a transcript has one on every row.
    if let [b'"', inner @ .., b'"'] = value.bytes()
        && let Ok(time) = temporal::DateTimeParser::new().parse_timestamp(inner)
    {
        return Some(time).filter(is_representable);
    }
    match value.as_str() {
        Some(text) => parse(&text),
        None => from_epoch(value.as_number()?),
    }
}

/// [`read`], for a key that is defined as milliseconds, so that no number in it is unclear.
pub(crate) fn read_millis(value: Raw<'_>) -> Option<Timestamp> {
    read(value)
        .or_else(|| Timestamp::from_millisecond(value.as_number()?).ok().filter(is_representable))
}

/// A time without a zone is `None`: it could be any of 24 or more instants.
pub(crate) fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let time = (text.parse().ok())
        .or_else(|| format!("{}Z", text.strip_suffix("UTC")?.trim_end()).parse().ok())
        .or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok())
        .or_else(|| from_epoch(text.parse().ok()?));
    time.filter(is_representable)
}

/// The size gives the unit, for the years 2001 to 2286. Any other number, such as a spreadsheet's
/// day count or `20260217153000`, is not guessed at.
fn from_epoch(number: f64) -> Option<Timestamp> {
    let as_millis = [number * 1e3, number, number / 1e3, number / 1e6];
    let millis = as_millis.into_iter().find(|millis| (1e12..1e13).contains(millis))?;
    Timestamp::from_millisecond(millis.round() as i64).ok()
}

/// Python's `datetime` starts at the year 1.
fn is_representable(time: &Timestamp) -> bool {
    time.as_second() > -62_135_596_800
}
