//! Searching the transcripts.

use std::path::PathBuf;

use jiff::Timestamp;

use super::reflect::*;
use crate::error::{Error, Result};

record! {
    /// A prompt, a text, a thought, a call or a result that has the phrase in it, once or more.
    #[derive(Eq, Hash)]
    pub struct SearchHit {
        /// Its session.
        pub session_id: String,
        /// The subagent in whose conversation it is.
        pub subagent: Option<String>,
        /// What it is.
        pub kind: SearchKind,
        /// The first match, with up to 80 characters on each side, on one line.
        pub snippet: String,
        /// When it was written.
        pub timestamp: Option<Timestamp>,
        /// Its place, for the session's `conversation` and `content`.
        pub cursor: String,
    }
}

words! {
    /// What a search looks in.
    pub enum SearchKind {
        /// What was typed, and the messages that an agent was shown.
        Prompt = "prompt",
        /// A model's words.
        Text = "text",
        /// Its reasoning.
        Thinking = "thinking",
        /// The values in a tool call's arguments.
        ToolInput = "tool_input",
        /// What a tool returned, also if the client kept that in a file of its own.
        ToolResult = "tool_result",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

builder! {
    /// What to search for, and where. A hit must meet every condition.
    pub struct SearchQuery {
        /// At most this many hits, from the newest.
        limit: Option<usize>,
        /// Only in sessions that started in this folder or below it.
        folder: Option<PathBuf>,
        /// Only from this time on.
        since: Option<Timestamp>,
        /// Only before this time.
        until: Option<Timestamp>,
        /// Only in these. Without any, it looks in all.
        kinds: Vec<SearchKind>,
    }
    with { phrase: String, }
}

impl SearchQuery {
    /// For that phrase, which is plain text of up to 1,000 characters.
    pub fn new(phrase: impl Into<String>) -> Self {
        Self::with(phrase.into())
    }
}

impl<T: Into<String>> From<T> for SearchQuery {
    fn from(phrase: T) -> Self {
        Self::new(phrase)
    }
}
