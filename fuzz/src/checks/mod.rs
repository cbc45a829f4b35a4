//! What must hold for any input. Each module is one fuzz target.

pub mod inbox;
pub mod json;
pub mod markup;
pub mod records;
pub mod socket;
pub mod stream;
pub mod texts;
pub mod transcript;

use jiff::Timestamp;

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// The input as two, cut at its first byte that UTF-8 never has.
fn halves(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes
        .iter()
        .position(|byte| *byte == 0xF8)
        .map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}
