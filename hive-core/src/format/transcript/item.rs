//! The decoder: what one row says, whether it is a transcript's or a line of a headless client's output.
//!
//! This is the only place that knows the kinds of rows. Everything else works on their items.

use std::borrow::Cow;

use memchr::memmem;

use super::{
    direct::{self, Shown, ShownMail},
    prompt,
    row::{Block, Kind, OtherBlock, Row, UserRow, images_of, unquoted},
    spend::{ClientTotal, ResponseSpend, Tokens},
    task_event::{self, TaskEvent},
};
use crate::{
    format::{fingerprint, stream::result::TurnEnding},
    json::{self, Raw},
    model::TurnOutcome,
};

/// The subtype of the row that follows the hooks at a turn's end. A session without any has none.
const STOP_HOOKS: &str = "stop_hook_summary";

/// How the client's notes to a model start, after a response without words and after a stop hook.
const NOTES_TO_GO_ON: [&[u8]; 2] = [b"[Your previous response", b"Stop hook feedback:"];

/// The stop reasons of a response that did not end as its model meant it to.
pub(crate) const CUT_RESPONSES: [&str; 3] =
    ["max_tokens", "model_context_window_exceeded", "refusal"];

pub(crate) enum Item<'a> {
    /// Something that starts, carries on or ends a turn. A row has at most one.
    Turn(TurnItem),
    /// The words or the command that the user typed.
    Typed(String),
    /// A message that the model is shown.
    Mail(Box<ShownMail>),
    /// A model's words. Here and below, the number is the block's place in its row.
    Text(u64, Raw<'a>),
    Thinking(Raw<'a>),
    /// The block of an image or a document in a prompt.
    Image(Raw<'a>),
    /// What a command has printed, or what the model is told of the end of background work.
    Notice(String),
    Call(u64, ToolCall<'a>),
    Result(u64, ResultBlock<'a>),
    Spend(Box<ResponseSpend<'a>>),
    /// In a stream, a response has begun. It has no part yet.
    ResponseStarted(Box<ResponseSpend<'a>>),
    /// In a stream, that response is complete, with those final counts.
    ResponseEnded(Tokens),
    Background(TaskEvent),
    /// A subagent with that id has been at work.
    Subagent(String),
    /// The client has left the session, and this is its own count.
    Closed(Option<ClientTotal>),
    /// The client has taken a line out of its queue. Its hooks come next, and then its turn.
    Dequeued,
    /// A hook has kept a prompt or a message from the model. The row does not say which.
    PromptBlocked,
    /// The API has turned a request away for the account's rate or usage.
    RateLimited,
    Compaction(Compaction),
    /// The text that stands for what came before the last compaction.
    Summary(Raw<'a>),
    /// The name that the user has given the session, and the one that the client has.
    UsersTitle(String),
    ClientsTitle(String),
    /// The client's note of the live branch: its last row so far, and whether it ends just there.
    Leaf(Raw<'a>, bool),
}

#[derive(Clone, Copy)]
pub(crate) struct Compaction {
    pub(crate) is_automatic: bool,
    pub(crate) tokens_before: Option<u64>,
    pub(crate) tokens_after: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TurnItem {
    /// Its user or its mail has given the model something new to answer.
    Prompt,
    /// The same, but it joins the running turn if there is one.
    QueuedPrompt,
    /// The client tells the model something, such as a skill's text or the end of a background task.
    Note,
    /// A command such as `/clear`, which the client runs without its model.
    Command,
    Response(ResponsePart),
    ToolResult,
    /// The model has delivered the result of its work through a tool.
    Delivered(String),
    /// The model is asked to go on with a turn that had seemed to end.
    Continuation,
    StopHooksRan,
    /// The client has noted how long the turn took.
    Duration,
    /// The turn has stopped early, with that error if there was one.
    Stopped(TurnOutcome, Option<String>),
    /// A client has left the session, or has resumed it and found this turn unfinished.
    Abandoned,
    /// A stream's own word that a turn has started.
    Started,
    /// A stream's own word on how the turn has ended, with the turn's text or its error.
    Verdict(TurnEnding, String),
}

impl TurnItem {
    /// Whether that row, which has this item, can be the first after a rewind. Another session's
    /// message can, unless it has joined a running turn.
    pub(crate) fn can_branch(&self, row: &Row<'_>) -> bool {
        *self == Self::Prompt || (*self == Self::QueuedPrompt && row.kind == Kind::User)
    }
}

/// One row of a model's response. The client writes a row for each block.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ResponsePart {
    pub(crate) id: Option<u64>,
    pub(crate) stop: StopReason,
    pub(crate) text_bytes: usize,
    pub(crate) has_thinking: bool,
    /// It calls a tool that the client runs, so the turn goes on.
    pub(crate) has_call: bool,
    pub(crate) output_tokens: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum StopReason {
    /// The row was written before the response was complete.
    #[default]
    Pending,
    /// This release gives none (see "no stop reason" in `releases`).
    Omitted,
    /// The client asks the model nothing more.
    EndTurn,
    /// A limit has cut the response short.
    Limit,
    Other,
}

#[derive(Clone)]
pub(crate) struct ToolCall<'a> {
    pub(crate) id: Raw<'a>,
    pub(crate) tool: Cow<'a, str>,
    pub(crate) input: Raw<'a>,
    /// The API runs it, and its result is part of the same response.
    pub(crate) is_server: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct ResultBlock<'a> {
    pub(crate) id: Raw<'a>,
    pub(crate) content: Option<Raw<'a>>,
    pub(crate) failed: bool,
    pub(crate) is_server: bool,
}

/// All of the row's items. A cursor names one by its place among these.
pub(crate) fn all<'a>(row: &Row<'a>) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    decode(row, true, &mut items);
    items
}

/// The row's result for the call with that id, and its block's number.
pub(crate) fn result_of<'a>(row: &Row<'a>, id: Raw<'_>) -> Option<(u64, ResultBlock<'a>)> {
    all(row).into_iter().find_map(|item| match item {
        Item::Result(block, result) if result.id.bytes() == id.bytes() => Some((block, result)),
        _ => None,
    })
}

/// The words of a prompt, with their sender if they are mail. `row` has all of its row's items.
pub(crate) fn prompt_of<'a>(
    item: &'a Item<'_>,
    row: &[Item<'_>],
) -> Option<(&'a str, Option<&'a str>)> {
    let is_prompt = || row.iter().any(|it| matches!(it, Item::Turn(TurnItem::Prompt)));
    match item {
        Item::Typed(text) => Some((text, None)),
        Item::Mail(mail) if mail.shown != Shown::Bare => {
            Some((&mail.frame.text, Some(&mail.frame.sender)))
        }
        Item::Mail(mail) if is_prompt() => Some((&mail.frame.text, None)),
        _ => None,
    }
}

/// Adds the row's items. Without `wants_texts`, it adds only what usage depends on.
pub(crate) fn decode<'a>(row: &Row<'a>, wants_texts: bool, items: &mut Vec<Item<'a>>) {
    let mut is_request = false;
    if wants_texts && row.kind != Kind::Assistant {
        let mail = direct::shown_in(row);
        let typed = if mail.is_empty() { prompt::typed(row) } else { None };
        is_request = !mail.is_empty() || typed.is_some();
        items.extend(typed.map(Item::Typed));
        items.extend(mail.into_iter().map(|mail| Item::Mail(mail.into())));
        items.extend(task_event::of_row(row).into_iter().map(Item::Background));
    }
    items.extend(turn_item(row, is_request || !wants_texts).map(Item::Turn));

    if wants_texts {
        decode_for_reading(row, items);
    }

    // The blocks of the server's tools are numbered apart, since journals store keys made that way.
    let (mut own_blocks, mut server_blocks) = (0, 0);
    for block in &row.blocks {
        let count = if block.is_from_server() { &mut server_blocks } else { &mut own_blocks };
        match block {
            Block::Text(text) if wants_texts && row.is_from_model() => {
                items.push(Item::Text(*count, *text))
            }
            Block::Text(_) => {}
            Block::Call(call) => items.push(Item::Call(*count, call.clone())),
            Block::Result(result) => items.push(Item::Result(*count, *result)),
        }
        *count += 1;
    }

    match row.kind {
        Kind::Assistant => items.extend(ResponseSpend::of(row).map(|it| Item::Spend(it.into()))),
        Kind::Progress => decode_progress(row, items),
        Kind::StreamEvent if row.subagent_call.is_none() => {
            items.extend(stream_event(row).into_iter().flatten())
        }
        Kind::CostState => items.push(Item::Closed(ClientTotal::read(row.object()))),
        Kind::Queue if row.object().has("operation", "dequeue") => items.push(Item::Dequeued),
        Kind::System if blocks_a_prompt(row) => items.push(Item::PromptBlocked),
        _ => {}
    }
}

/// The items that only a person who reads the session needs.
fn decode_for_reading<'a>(row: &Row<'a>, items: &mut Vec<Item<'a>>) {
    items.extend(row.other_blocks.iter().map(|block| match *block {
        OtherBlock::Thinking(text) => Item::Thinking(text),
        OtherBlock::Image(block) => Item::Image(block),
    }));
    items.extend(prompt::notice(row).map(Item::Notice));
    let object = row.object();
    match row.kind {
        Kind::User if row.is_summary => items.extend(row.text().map(Item::Summary)),
        Kind::Attachment => {
            let queued = row.attachment("queued_command").and_then(|it| it.get("prompt"));
            items.extend(queued.into_iter().flat_map(images_of).map(Item::Image));
        }
        Kind::System if row.is_compaction() => {
            let details = object.get("compactMetadata");
            items.push(Item::Compaction(Compaction {
                is_automatic: details.is_some_and(|it| it.has("trigger", "auto")),
                tokens_before: details.and_then(|it| it.number_at("preTokens")),
                tokens_after: details.and_then(|it| it.number_at("postTokens")),
            }));
        }
        Kind::CustomTitle => items.extend(object.string_at("customTitle").map(Item::UsersTitle)),
        Kind::AiTitle => items.extend(object.text_at("aiTitle").map(Item::ClientsTitle)),
        Kind::LastPrompt => {
            let leaf = object.get("leafUuid").filter(Raw::is_string);
            items.extend(leaf.map(|id| Item::Leaf(id, object.is_true_at("explicit"))));
        }
        _ if is_rate_limited(row) => items.push(Item::RateLimited),
        _ => {}
    }
}

/// A turn's failure has the client's word for its cause, and the note of a retry has the status.
fn is_rate_limited(row: &Row<'_>) -> bool {
    let status = || row.object().get("error")?.number_at("status");
    (row.is_api_error && row.object().has("error", "rate_limit"))
        || (row.is_system("api_error") && status() == Some(429))
}

/// `is_request` says that the row has something to answer: typed words or mail.
fn turn_item(row: &Row<'_>, is_request: bool) -> Option<TurnItem> {
    let text = || row.text().and_then(Raw::string);
    Some(match row.kind {
        _ if row.subagent_call.is_some() => return None,
        Kind::Assistant if row.is_api_error => TurnItem::Stopped(TurnOutcome::Failed, text()),
        Kind::Assistant if row.is_made_up() => TurnItem::Abandoned,
        Kind::Assistant => TurnItem::Response(response_part(row)),
        Kind::User => match row.as_user_row()? {
            UserRow::Interruption => TurnItem::Stopped(TurnOutcome::Interrupted, None),
            UserRow::ToolResult => TurnItem::ToolResult,
            UserRow::LocalCommand => TurnItem::Command,
            UserRow::Prompt if row.is_meta && asks_to_go_on(row) => TurnItem::Continuation,
            UserRow::Prompt if row.is_meta && is_request => TurnItem::QueuedPrompt,
            // A prompt of images alone has no text.
            UserRow::Prompt if !row.is_meta && (is_request || row.text().is_none()) => {
                TurnItem::Prompt
            }
            UserRow::Prompt => TurnItem::Note,
        },
        Kind::Attachment if is_request && row.attachment("queued_command").is_some() => {
            TurnItem::QueuedPrompt
        }
        Kind::Attachment => return attachment_item(row),
        Kind::System if row.is_system("turn_duration") => TurnItem::Duration,
        Kind::System if row.is_system(STOP_HOOKS) => TurnItem::StopHooksRan,
        Kind::CostState => TurnItem::Abandoned,
        _ => return None,
    })
}

fn attachment_item(row: &Row<'_>) -> Option<TurnItem> {
    let (kind, attachment) = row.typed_attachment()?;
    let halted = |cause: String| Some(TurnItem::Stopped(TurnOutcome::Halted, Some(cause)));
    match kind {
        b"hook_additional_context" => {
            attachment.has("hookEvent", "Stop").then_some(TurnItem::Continuation)
        }
        b"hook_stopped_continuation" => {
            halted(attachment.text_at("message").unwrap_or("A hook has stopped it".into()))
        }
        b"max_turns_reached" => halted("It has reached its limit on turns".into()),
        b"structured_output" => {
            let data = attachment.get("data").and_then(|data| json::parse(data.bytes(), 128).ok());
            let text = data.map(|data| json::compact(&data.to_value()));
            Some(TurnItem::Delivered(text.unwrap_or_default()))
        }
        _ => None,
    }
}

fn response_part(row: &Row<'_>) -> ResponsePart {
    let mut part = ResponsePart {
        id: row.response_id.map(|id| fingerprint(id.bytes())),
        stop: match row.stop_reason.map(unquoted).filter(|reason| !reason.is_empty()) {
            None if row.is_from_client_without_stop_reasons() => StopReason::Omitted,
            reason => StopReason::of(reason),
        },
        has_thinking: row.has_thinking,
        output_tokens: row.usage().map_or(0, |usage| usage.tokens.output),
        ..ResponsePart::default()
    };
    for block in &row.blocks {
        match block {
            // A long text is never blank, and decoding it would cost more than the rest of the row.
            Block::Text(text) if text.bytes().len() > 64 => part.text_bytes += text.bytes().len(),
            Block::Text(text) => part.text_bytes += text.as_str().map_or(0, |it| it.trim().len()),
            _ => part.has_call |= !block.is_from_server(),
        }
    }
    part
}

impl StopReason {
    fn of(reason: Option<&[u8]>) -> Self {
        match reason {
            None => Self::Pending,
            Some(b"end_turn" | b"stop_sequence" | b"refusal") => Self::EndTurn,
            Some(reason) if CUT_RESPONSES.iter().any(|it| it.as_bytes() == reason) => Self::Limit,
            Some(_) => Self::Other,
        }
    }
}

fn asks_to_go_on(row: &Row<'_>) -> bool {
    let text = row.text().map(unquoted).unwrap_or_default();
    NOTES_TO_GO_ON.iter().any(|start| text.starts_with(start))
}

/// A row of progress names a subagent, and can hold a copy of one of its responses.
fn decode_progress<'a>(row: &Row<'a>, items: &mut Vec<Item<'a>>) {
    let Some((subagent, copy)) = row.subagent_progress() else { return };
    items.extend(subagent.string().map(Item::Subagent));
    let copy = copy.and_then(|copy| Row::parse(copy.bytes()));
    if let Some(spend) = copy.as_ref().and_then(ResponseSpend::of) {
        items.push(Item::Spend(ResponseSpend { subagent: Some(subagent), ..spend }.into()));
    }
}

fn stream_event<'a>(row: &Row<'a>) -> Option<[Item<'a>; 2]> {
    let event = row.object().get("event")?;
    let (item, part) = match &*event.text_at("type")? {
        "message_start" => {
            let start = Row::parse(event.bytes())?;
            let spend = ResponseSpend::with_usage(&start, start.usage.clone().unwrap_or_default());
            (Item::ResponseStarted(spend.into()), response_part(&start))
        }
        "message_delta" => {
            let reason = event.get("delta").and_then(|delta| delta.get("stop_reason"));
            let reason = reason.filter(Raw::is_string).map(unquoted);
            let (stop, has_call) = (StopReason::of(reason), reason == Some(b"tool_use"));
            let part = ResponsePart { stop, has_call, ..ResponsePart::default() };
            (Item::ResponseEnded(Tokens::in_usage_of(event)), part)
        }
        _ => return None,
    };
    Some([item, Item::Turn(TurnItem::Response(part))])
}

fn blocks_a_prompt(row: &Row<'_>) -> bool {
    const BLOCKED: &str = "UserPromptSubmit operation blocked by hook";
    let kind = || row.object().get("promptHookNotice")?.text_at("kind");
    // See "unmarked block" in `releases`.
    let says_so = || row.object().text_at("content").is_some_and(|it| it.starts_with(BLOCKED));
    row.is_system("informational") && kind().map_or_else(says_so, |kind| kind == "blocked")
}

/// Whether the session has stop hooks, by those bytes of its transcript. `None` if no turn ends there.
pub(crate) fn has_stop_hooks(rows: &[u8]) -> Option<bool> {
    let holds = |key, value| memmem::find(rows, format!("\"{key}\":\"{value}\"").as_bytes());
    let ends_turn = || holds("stop_reason", "end_turn").map(|_| false);
    holds("subtype", STOP_HOOKS).map(|_| true).or_else(ends_turn)
}
