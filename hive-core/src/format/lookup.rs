//! Reading one key of a JSON object. A value of the wrong type counts as missing.

use std::str::FromStr;

use jiff::Timestamp;

use crate::json::{Raw, Scanner};

impl<'a> Raw<'a> {
    /// The value that the bytes start with, whatever follows it.
    pub(crate) fn leading(bytes: &'a [u8]) -> Option<Self> {
        Scanner::new(bytes, usize::MAX).value().ok()
    }

    /// The string under a key, even an empty one.
    pub(crate) fn string_at(self, key: &str) -> Option<String> {
        self.get(key)?.string()
    }

    /// The string under a key, unless it is empty.
    pub(crate) fn text_at(self, key: &str) -> Option<String> {
        self.string_at(key).filter(|text| !text.is_empty())
    }

    /// Whether that very string is under the key.
    pub(crate) fn has(self, key: &str, wanted: &str) -> bool {
        self.get(key).and_then(|value| value.as_str()).is_some_and(|text| text == wanted)
    }

    pub(crate) fn has_string_at(self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.is_string())
    }

    pub(crate) fn bool_at(self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    pub(crate) fn is_true_at(self, key: &str) -> bool {
        self.bool_at(key) == Some(true)
    }

    pub(crate) fn number_at<N: FromStr>(self, key: &str) -> Option<N> {
        self.get(key)?.as_number()
    }

    /// A time that is given in seconds since 1970.
    pub(crate) fn seconds_at(self, key: &str) -> Option<Timestamp> {
        Timestamp::from_second(self.number_at(key)?).ok()
    }

    pub(crate) fn items_at(self, key: &str) -> impl Iterator<Item = Raw<'a>> + use<'a> {
        self.get(key).into_iter().flat_map(|list| list.items())
    }
}
