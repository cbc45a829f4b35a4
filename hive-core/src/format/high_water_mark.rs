//! `.highwatermark`: the highest task id ever removed.
//!
//! The file is absent until a task is removed, since creating one leaves it alone. The client
//! writes only the digits, and also reads them with a newline after them.

use super::encoding;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HighWaterMark(pub(crate) u64);

impl HighWaterMark {
    /// Reads the leading digits. Junk is 0, as it is to the client.
    pub(crate) fn parse(bytes: &[u8]) -> Self {
        let text = encoding::decode(bytes).unwrap_or(bytes.into());
        let digits = text.trim_ascii_start().iter().take_while(|byte| byte.is_ascii_digit());
        Self(digits.fold(0u64, |mark, digit| {
            mark.saturating_mul(10).saturating_add(u64::from(digit - b'0'))
        }))
    }
}

/// The number of an id that the client could have allocated.
pub(crate) fn id_number(id: &str) -> Option<u64> {
    id.parse().ok().filter(|_| !id.starts_with('+'))
}

/// Numbers in numeric order, then other ids in the order of their text.
pub(crate) fn id_order(id: &str) -> (u64, &str) {
    (id_number(id).unwrap_or(u64::MAX), id)
}
