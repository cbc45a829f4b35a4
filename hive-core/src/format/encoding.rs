//! Text as editors save it, turned into the plain UTF-8 that the client reads.

use std::{borrow::Cow, fmt::Write};

use crate::error::{Error, Result};

/// Drops a BOM and converts UTF-16. Borrows only when the bytes are plain UTF-8 already.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    // JSON starts with an ASCII character, so a zero byte gives away UTF-16 without a BOM.
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => check_utf8(rest, 0).map(|()| rest.to_vec().into()),
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        [1..=255, 0, ..] => from_utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, ..] => from_utf16(bytes, u16::from_be_bytes),
        _ => check_utf8(bytes, 0).map(|()| bytes.into()),
    }
}

/// Checks the bytes from `start`, which must lie between two characters.
pub(crate) fn check_utf8(bytes: &[u8], start: usize) -> Result<()> {
    std::str::from_utf8(&bytes[start..]).map(drop).map_err(|error| {
        let at = start + error.valid_up_to();
        match error.error_len() {
            None => Error::corrupt(format!("the file is cut off inside a character, at byte {at}")),
            Some(_) => Error::corrupt(format!("the file is not UTF-8 or UTF-16, from byte {at}"))
                .with_remedy("Save it as UTF-8, or run Hive's repair"),
        }
    })
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, [u8]>> {
    let (pairs, []) = bytes.as_chunks::<2>() else {
        return Err(Error::corrupt("the file is UTF-16, but is cut off inside a character"));
    };
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match decoded {
            Ok(character) => text.push(character),
            Err(lone) => drop(write!(text, "\\u{:04x}", lone.unpaired_surrogate())),
        }
    }
    Ok(text.into_bytes().into())
}
