//! What differs between the languages' names.

use std::borrow::Cow;

/// Whose habits the names and durations follow.
#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    /// `snake_case`, and seconds.
    Python,
    /// `camelCase`, and milliseconds.
    Node,
}

impl Language {
    /// A `snake_case` name as this language spells it.
    pub fn spell(self, name: &str) -> Cow<'_, str> {
        if self == Self::Python || !name.contains('_') {
            return name.into();
        }
        let mut words = name.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..]).into()
    }

    /// Respells each name that stands between backticks in `text`. Other words stay as they are,
    /// such as the status `in_progress`.
    pub fn spell_in(self, text: &str, is_name: impl Fn(&str) -> bool) -> String {
        let parts = text.split('`').enumerate().map(|(place, part)| {
            let is_code = place % 2 == 1 && part.contains('_');
            if is_code && is_name(part) { self.spell(part) } else { part.into() }
        });
        parts.collect::<Vec<_>>().join("`")
    }
}
