//! Telling, without parsing a line, that it has no spend in it. Such lines are most of a
//! transcript's bytes. Any spelling but the client's own is simply not recognised.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum WithoutSpend {
    ToolResult,
    Progress,
    /// An attachment, or the client's copy of a request or of a file.
    Context,
}

static USAGE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""usage""#));

pub(crate) fn without_spend(line: &[u8]) -> Option<WithoutSpend> {
    const RESULTS: [&[u8]; 2] = [
        br#"{"role":"user","content":[{"tool_use_id":"#,
        br#"{"role":"user","content":[{"type":"tool_result""#,
    ];
    const CONTEXT: [&[u8]; 2] = [br#""attachment":"#, br#""snapshot":"#];
    // The key of a row's first inner object says what the row is.
    let (keys, inner) =
        line.split_at(memchr::memchr(b'{', line.get(1..)?).map_or(line.len(), |at| at + 1));
    let kind = if keys.ends_with(br#""message":"#) && RESULTS.iter().any(|it| inner.starts_with(it))
    {
        WithoutSpend::ToolResult
    } else if keys.ends_with(br#""data":"#) {
        WithoutSpend::Progress
    } else if CONTEXT.iter().any(|key| keys.ends_with(key))
        || keys.starts_with(br#"{"type":"api-request"#)
    {
        WithoutSpend::Context
    } else {
        return None;
    };
    // If it was torn, it ends early, or a response could follow it on the same line.
    (line.ends_with(b"}") && USAGE.find(inner).is_none()).then_some(kind)
}

/// The id of the subagent that a note of progress is about. It comes near the line's end.
pub(crate) fn subagent(line: &[u8]) -> Option<&[u8]> {
    const KEY: &[u8] = br#""agentId":""#;
    let rest = &line[memmem::rfind(line, KEY)? + KEY.len()..];
    Some(&rest[..memchr::memchr(b'"', rest)?])
}
