//! Text as editors save it, turned into the plain UTF-8 that the client reads.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use crate::error::{Error, Result};

/// Reads UTF-8, or the UTF-16 that a BOM announces, and drops the BOM.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    match UTF_8.decode(bytes) {
        (Cow::Borrowed(text), _, false) => Ok(text.as_bytes().into()),
        (Cow::Owned(text), _, false) => Ok(text.into_bytes().into()),
        (text, encoding, true) => {
            let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() + 1;
            let reason =
                format!("the file is cut off or is not {}, at line {line}", encoding.name());
            Err(Error::corrupt(reason).with_remedy("Save it as UTF-8, or run Hive's repair"))
        }
    }
}
