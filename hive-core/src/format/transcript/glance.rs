//! Telling, without parsing a line, that it has no spend in it, or only links. Such lines are most of a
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
static NEXT_ROW: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#"{"parentUuid":"#));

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
    // If it was torn, it ends early, or another row follows it on the same line. Even a prompt there
    // counts, since it can part two responses that have one id.
    let is_alone = [&USAGE, &NEXT_ROW].iter().all(|sign| sign.find(inner).is_none());
    (line.ends_with(b"}") && is_alone).then_some(kind)
}

/// The id of the call that a row with a tool's result answers, without its quotes.
pub(crate) fn answered_call(line: &[u8]) -> Option<&[u8]> {
    static KEY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""tool_use_id":""#));
    until_quote(&line[KEY.find(line)? + KEY.needle().len()..])
}

/// The id of the subagent that a note of progress is about. It comes near the line's end.
pub(crate) fn subagent(line: &[u8]) -> Option<&[u8]> {
    const KEY: &[u8] = br#""agentId":""#;
    until_quote(&line[memmem::rfind(line, KEY)? + KEY.len()..])
}

/// The ids in a note of progress, without their quotes.
pub(crate) struct ProgressLinks<'a> {
    pub(crate) id: &'a [u8],
    pub(crate) parent: &'a [u8],
    pub(crate) call: &'a [u8],
    pub(crate) subagent: Option<&'a [u8]>,
}

/// The parent is a note's first key, and the others follow its data. A line that ends in another kind
/// of row, as a torn one can, has no such call near its end.
pub(crate) fn progress_links(line: &[u8]) -> Option<ProgressLinks<'_>> {
    const LAST_KEYS: usize = 320;
    static KEYS: LazyLock<[Finder<'static>; 3]> = LazyLock::new(|| {
        [r#","parentToolUseID":""#, r#","uuid":""#, r#","agentId":""#].map(Finder::new)
    });
    let parent = until_quote(line.strip_prefix(br#"{"parentUuid":""#)?)?;
    let first_keys = &line[..memchr::memchr(b'{', &line[1..])? + 1];
    if !first_keys.ends_with(br#""type":"progress","data":"#) || !line.ends_with(b"\"}") {
        return None;
    }
    let end = &line[line.len().saturating_sub(LAST_KEYS)..];
    let [call, id, subagent] = KEYS.each_ref().map(|key| {
        let at = key.find_iter(end).last()?;
        until_quote(&end[at + key.needle().len()..])
    });
    Some(ProgressLinks { id: id?, parent, call: call?, subagent })
}

fn until_quote(rest: &[u8]) -> Option<&[u8]> {
    Some(&rest[..memchr::memchr(b'"', rest)?])
}
