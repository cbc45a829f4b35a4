//! A session's conversation, as turns of items, and what it has changed.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{reflect::*, timeline::TurnOutcome};
use crate::json::Object;

record! {
    /// A prompt, and all that followed it until the next. A command such as `/compact` is a turn too.
    #[derive(Eq, Hash)]
    pub struct Turn {
        /// What was typed, or the message that started it. It has none if it started with an image
        /// alone, or with a notice.
        pub prompt: Option<String>,
        /// Who sent the prompt, if it was a message.
        pub sender: Option<String>,
        /// What followed, in order.
        pub items: Vec<ConversationItem>,
        /// How it ended. `None` while it runs.
        pub outcome: Option<TurnOutcome>,
        /// The error, the hook's words or the limit that ended it.
        pub error: Option<String>,
        /// When it started.
        pub timestamp: Option<Timestamp>,
        /// Whether a rewind has left it behind. Only a cursor into such a turn leads to one.
        pub is_abandoned: bool,
        /// Its place, for a query's `at`, `after` and `before`.
        pub cursor: String,
    }
}

record_with_kinds! {
    /// One part of a turn. Its `kind` says which fields it has.
    pub struct ConversationItem as "Item" {
        /// Its place. A search hit in it has the same.
        cursor: String,
        /// When it was written.
        timestamp: Option<Timestamp>,
    }
    added {}

    /// What a part of a turn is.
    pub enum ItemKind;

    /// The model's words.
    "text" => Text {
        /// What it said.
        text: String,
    }
    /// The model's reasoning, as far as the API showed it.
    "thinking" => Thinking {
        /// What it thought.
        text: String,
    }
    /// A tool call, with its result.
    "tool" => Tool {
        /// The call's id.
        tool_use_id: String,
        /// The tool's name.
        tool: String,
        /// The first line of its description, command, file, pattern, address, query or recipient.
        subject: Option<String>,
        /// Its arguments.
        input: Object,
        /// `None` while it runs, and if its client was ended first.
        result: Option<ToolResult>,
        /// The agent that it started, for a query's `subagent`.
        subagent: Option<String>,
    }
    /// An image or a document in a prompt. The session's `content` gives its data.
    "image" => Image {
        /// Its type, such as `image/png`.
        media_type: Option<String>,
    }
    /// A summary replaced all before this in the model's context.
    "compaction" => Compaction {
        /// What the model was told instead.
        summary: Option<String>,
        /// Whether the client did so unasked, since the context was full.
        is_automatic: bool,
        /// How many tokens the context had.
        tokens_before: Option<u64>,
    }
    /// Words, a command or a message that came while the turn ran.
    "prompt" => Prompt {
        /// What it says.
        text: String,
        /// Who sent it, if it was a message.
        sender: Option<String>,
    }
    /// What a command printed, or word that background work has ended.
    "notice" => Notice {
        /// What it says.
        text: String,
    }
}

record! {
    /// What a tool call returned.
    #[derive(Eq, Hash)]
    pub struct ToolResult {
        /// What the model was told, cut at 16 KiB.
        pub text: String,
        /// Whether the session's `content` has more of the text.
        pub is_cut: bool,
        /// Whether the call failed or was refused.
        pub is_error: bool,
        /// How many images the session's `content` has for it.
        pub image_count: usize,
        /// Its place. A search hit in it has the same.
        pub cursor: String,
    }
}

record! {
    /// The whole of an item or of a result.
    #[derive(Default, Eq, Hash)]
    pub struct Content {
        /// Its text. For a tool call, that is its arguments as JSON.
        pub text: String,
        /// Its images and documents.
        pub images: Vec<Image>,
    }
}

record! {
    /// An image or a document.
    #[derive(Eq, Hash)]
    pub struct Image {
        /// Its type, such as `image/png`.
        pub media_type: Option<String>,
        /// Its bytes in Base64, unless the model was given only its address.
        pub data: Option<String>,
        /// That address. Hive does not fetch it.
        pub url: Option<String>,
    }
}

builder! {
    /// Which turns of a conversation to give. Without any of these, it is all of them.
    #[derive(Default)]
    pub struct ConversationQuery {
        /// At most this many, from the newest. They are still given oldest first.
        last: Option<usize>,
        /// At most this many, from the oldest.
        limit: Option<usize>,
        /// Only those that start before this cursor. So a search hit's own turn is the last of them.
        before: Option<String>,
        /// Only those that start after this cursor.
        after: Option<String>,
        /// Only the turn that has this cursor in it, and those after it.
        at: Option<String>,
        /// The conversation of this subagent, in place of the session's own. A cursor knows whose it is.
        subagent: Option<String>,
    }
}

impl From<()> for ConversationQuery {
    fn from((): ()) -> Self {
        Self::new()
    }
}

record! {
    /// How full a session's or an agent's context is.
    #[derive(Default)]
    pub struct ContextUsage {
        /// The input and the output of its latest response, or what a compaction since then has left.
        /// `None` if the client has not recorded that.
        pub tokens: Option<u64>,
        /// The model of its latest response.
        pub model: Option<String>,
        /// The part of the window that this is, from 0 to 1. No transcript records the window's size,
        /// so for a session it is `None` unless you give that.
        pub fraction: Option<f64>,
    }
}

impl ContextUsage {
    pub(crate) fn new(tokens: Option<u64>, model: Option<String>, window: Option<u64>) -> Self {
        let fraction = tokens.zip(window).map(|(used, all)| (used as f64 / all as f64).min(1.0));
        Self { tokens, model, fraction }
    }
}

record! {
    /// A file that a session's tools have written or edited.
    #[derive(Eq, Hash)]
    pub struct FileChange {
        /// The file.
        pub path: PathBuf,
        /// What they changed, as a unified diff. Where something else changed the file between two of
        /// their edits, a further diff starts from what that left.
        pub diff: String,
        /// The lines that the diff adds.
        pub added: u64,
        /// The lines that it removes.
        pub removed: u64,
        /// Whether they created the file.
        pub is_new: bool,
        /// False if the transcript lacks the text before some edit. That part of the diff shows what
        /// was written, but may not apply.
        pub is_exact: bool,
    }
}
