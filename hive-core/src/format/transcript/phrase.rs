//! Finding a phrase in what a row says, and ruling out most rows by their bytes alone.

use regex::{Regex, RegexBuilder, bytes};

use super::{
    item::{self, Item},
    tool,
};
use crate::{
    error::{Error, ErrorKind, Result},
    json::{Raw, Scanner},
    limits::LONGEST_PHRASE,
    model::SearchKind,
};

/// How many characters of the phrase are sought in a line's bytes. More would rule out no more lines.
const LONGEST_SAMPLE: usize = 32;

/// How many characters a snippet has on each side of its match.
const MARGIN: usize = 80;

/// The `\u` escapes that can spell an ASCII letter in some case, or any printable character at all.
const ASCII_ESCAPES: &str = r"\\u(?:00[2-7]|017f|212a)";
const ALL_ESCAPES: &str = r"\\u(?:00[2-9a-f]|0[1-9a-f]|[1-9a-f])";

pub(crate) struct Phrase {
    in_text: Regex,
    /// It matches every line in which some text has the phrase, and few others.
    pub(crate) in_line: bytes::Regex,
}

impl Phrase {
    pub(crate) fn new(phrase: &str) -> Result<Self> {
        if phrase.is_empty() {
            return Err(Error::invalid("the phrase is empty", "Give some text to search for"));
        }
        if phrase.chars().nth(LONGEST_PHRASE).is_some() {
            let reason = format!("the phrase has over {LONGEST_PHRASE} characters");
            return Err(Error::new(ErrorKind::TooLarge, reason, "Search for a part of it"));
        }
        let in_text = RegexBuilder::new(&regex::escape(phrase)).case_insensitive(true).build();
        Ok(Self {
            in_text: in_text.map_err(unusable)?,
            in_line: in_any_case(&line_pattern(phrase))?,
        })
    }

    /// A pattern for the lines that may have the phrase, and those that have that word.
    pub(crate) fn or_word(&self, word: &str) -> Result<bytes::Regex> {
        in_any_case(&format!("{}|{}", self.in_line, regex::escape(word)))
    }

    /// The snippet, if the item is of a kind that `is_wanted` and has the phrase. `row` has all of its
    /// row's items.
    pub(crate) fn find_in_item(
        &self,
        item: &Item<'_>,
        row: &[Item<'_>],
        is_wanted: impl Fn(SearchKind) -> bool,
    ) -> Option<(SearchKind, String)> {
        let find = |kind, snippet: &dyn Fn() -> Option<String>| {
            if is_wanted(kind) { Some((kind, snippet()?)) } else { None }
        };
        match item {
            Item::Text(_, text) => find(SearchKind::Text, &|| self.snippet(&text.as_str()?)),
            Item::Thinking(text) => find(SearchKind::Thinking, &|| self.snippet(&text.as_str()?)),
            Item::Call(_, call) => find(SearchKind::ToolInput, &|| self.find_in_input(call.input)),
            Item::Result(_, result) => {
                find(SearchKind::ToolResult, &|| self.snippet(&tool::whole_result(*result)))
            }
            _ => find(SearchKind::Prompt, &|| self.snippet(item::prompt_of(item, row)?.0)),
        }
    }

    pub(crate) fn snippet(&self, text: &str) -> Option<String> {
        let found = self.in_text.find(text)?;
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        let start = before.char_indices().nth_back(MARGIN - 1).map_or(0, |(at, _)| at);
        let end = after.char_indices().nth(MARGIN).map_or(after.len(), |(at, _)| at);
        let [before, after] =
            [&before[start..], &after[..end]].map(|it| it.replace(char::is_control, " "));
        Some([before.trim_start(), found.as_str(), after.trim_end()].concat())
    }

    /// A number counts as its row spells it, which is how `content` shows it.
    fn find_in_input(&self, input: Raw<'_>) -> Option<String> {
        let mut scanner = Scanner::new(input.bytes(), usize::MAX);
        loop {
            while b"{}[],".iter().any(|mark| scanner.eat(*mark)) {}
            let value = scanner.value().ok()?;
            let is_key = scanner.eat(b':');
            let snippet = match value.as_str() {
                _ if is_key || value.is_null() || value.as_bool().is_some() => None,
                Some(text) => self.snippet(&text),
                None => self.snippet(&String::from_utf8_lossy(value.bytes())),
            };
            if snippet.is_some() {
                return snippet;
            }
        }
    }
}

/// A line has a part of the phrase as it is, unless an escape or a command's tags spell it.
fn line_pattern(phrase: &str) -> String {
    // JSON or a message's frame can spell these otherwise, and Hive puts `!` before a shell command.
    let is_respelled = |c: char| c.is_control() || "\"\\/&<>'@!\u{fffd}".contains(c);
    let longest = phrase.split(is_respelled).max_by_key(|part| part.len()).unwrap_or_default();
    let sample = String::from_iter(longest.chars().take(LONGEST_SAMPLE));
    let escapes = if sample.is_ascii() { ASCII_ESCAPES } else { ALL_ESCAPES };
    // Hive joins a command's name and its arguments with a space.
    let commands = if sample.contains(' ') { "|(?-i:<command-args>)" } else { "" };
    format!("{}|(?-u:{escapes}){commands}", regex::escape(&sample))
}

fn in_any_case(pattern: &str) -> Result<bytes::Regex> {
    bytes::RegexBuilder::new(pattern).case_insensitive(true).build().map_err(unusable)
}

fn unusable(error: regex::Error) -> Error {
    Error::invalid(format!("the phrase cannot be used: {error}"), "Search for a part of it")
}
