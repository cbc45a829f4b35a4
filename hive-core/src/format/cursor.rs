//! A place in a conversation, as the text that callers keep.

use std::{fmt, str::FromStr};

use super::{digest, names, transcript::row::Row};
use crate::error::{Error, Result};

/// It is spelled `<offset>-<check>[-<item>][@<subagent>]`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cursor {
    /// Where its row starts in its file.
    pub(crate) offset: u64,
    /// Tells that row from another at the same offset, of another or a rewritten transcript.
    check: u32,
    /// The item's place among those of its row. The start of a turn has none.
    pub(crate) item: Option<usize>,
    pub(crate) subagent: Option<String>,
}

impl Cursor {
    pub(crate) fn of_row(row: &Row<'_>, offset: u64, subagent: Option<&str>) -> Self {
        Self { offset, check: check_of(row), item: None, subagent: subagent.map(str::to_owned) }
    }

    pub(crate) fn of_item(&self, item: usize) -> String {
        Self { item: Some(item), ..self.clone() }.to_string()
    }

    pub(crate) fn is_of(&self, row: &Row<'_>) -> bool {
        self.check == check_of(row)
    }

    pub(crate) fn misfit(&self) -> Error {
        let reason = format!("this conversation has no place with the cursor \"{self}\"");
        Error::invalid(
            reason,
            "Check that it is this session's. If it is, read the conversation again",
        )
    }
}

fn check_of(row: &Row<'_>) -> u32 {
    digest(&[row.uuid.unwrap_or_else(|| row.object()).bytes()]) as u32
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:08x}", self.offset, self.check)?;
        if let Some(item) = self.item {
            write!(f, "-{item}")?;
        }
        self.subagent.as_ref().map_or(Ok(()), |id| write!(f, "@{id}"))
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (place, subagent) =
                text.split_once('@').map_or((text, None), |(a, b)| (a, Some(b)));
            let mut numbers = place.splitn(3, '-');
            // An offset must fit the signed count that a seek takes.
            let offset = numbers.next()?.parse::<i64>().ok()?.try_into().ok()?;
            let check = u32::from_str_radix(numbers.next()?, 16).ok()?;
            let item = numbers.next().map(str::parse).transpose().ok()?;
            let is_usable = subagent.is_none_or(names::is_literal);
            is_usable.then(|| Self { offset, check, item, subagent: subagent.map(str::to_owned) })
        };
        read().ok_or_else(|| {
            let reason = format!("{:?} is no cursor of a conversation", format!("{text:.80}"));
            Error::invalid(reason, "Give the `cursor` of a turn, an item or a search hit")
        })
    }
}
