//! The list of sessions.

use std::path::PathBuf;

use jiff::Timestamp;

use super::reflect::*;
use crate::error::{Error, Result};

record! {
    /// A session of the past or the present.
    #[derive(Default, Eq, Hash)]
    pub struct SessionInfo {
        /// Its id.
        pub id: String,
        /// The folder that it started in.
        pub cwd: Option<PathBuf>,
        /// The team that it last led or worked in.
        pub team: Option<String>,
        /// Its name in that team.
        pub member: Option<String>,
        /// When it started.
        pub started_at: Option<Timestamp>,
        /// The time of its last row, or of its file if no row has one.
        pub updated_at: Option<Timestamp>,
        /// Its transcript. The client writes none before the first prompt.
        pub path: Option<PathBuf>,
        /// The name that its user gave it, else the client's, else a line of its first prompt.
        pub title: Option<String> = default,
        /// The first thing that its model was asked, cut at 16 KiB.
        pub first_prompt: Option<String> = default,
        /// The git branch that it was last on.
        pub branch: Option<String> = default,
        /// The model of its latest response.
        pub model: Option<String> = default,
        /// The session that its process went on in after a clear. Only recent clients record that,
        /// with the first response there.
        pub continued_as: Option<String> = default,
        /// Whether its model has not been asked anything. It may have had commands.
        pub is_empty: bool = default,
        /// Whether a client has it open now.
        pub is_running: bool = default,
        /// Whether that client runs in the background, as after `claude --bg`.
        pub is_background: bool = default,
        /// What keeps a running session from going on.
        pub attention: Option<Attention> = default,
        /// Its place in the list, for a query's `after`.
        pub cursor: String = default,
    }
}

record! {
    /// Why a running session needs its user.
    #[derive(Eq, Hash)]
    pub struct Attention {
        /// What has happened.
        pub kind: AttentionKind,
        /// The tool whose call waits.
        pub tool: Option<String>,
        /// What that call is about, or the error.
        pub detail: Option<String>,
    }
}

words! {
    /// What keeps a running session from going on.
    pub enum AttentionKind {
        /// A tool call waits for permission.
        Permission = "permission",
        /// It waits for the answer to a question.
        Question = "question",
        /// An error of the API ended its last turn.
        Failed = "failed",
        /// The API turns it away for the account's rate or usage.
        RateLimited = "rate_limited",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

builder! {
    /// Which sessions to list.
    #[derive(Default)]
    pub struct SessionQuery {
        /// At most this many.
        limit: Option<usize>,
        /// Only those that follow the session with this cursor.
        after: Option<String>,
        /// Only those that started in this folder or below it.
        folder: Option<PathBuf>,
    }
}
