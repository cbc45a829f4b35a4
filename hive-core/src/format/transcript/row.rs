//! One line, scanned once, with the parts that Hive uses left undecoded.

use std::borrow::Cow;

use jiff::Timestamp;

use super::{
    item::{ResultBlock, ToolCall},
    spend::RowUsage,
};
use crate::{
    format::releases,
    json::{Raw, Scanner, time},
};

/// The type of the attachment in which a busy agent is given a turn.
const QUEUED: &str = "queued_command";

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Kind {
    User,
    Assistant,
    Attachment,
    Queue,
    System,
    CostState,
    Progress,
    StreamEvent,
    CustomTitle,
    AiTitle,
    LastPrompt,
    #[default]
    Other,
}

#[derive(Default)]
pub(crate) struct Row<'a> {
    /// The whole row, for the rare keys that have no field here.
    line: &'a [u8],
    pub(crate) kind: Kind,
    pub(crate) uuid: Option<Raw<'a>>,
    pub(crate) parent: Option<Raw<'a>>,
    /// It says that it has no parent.
    pub(crate) is_root: bool,
    /// It belongs to a conversation beside the session's own.
    pub(crate) is_sidechain: bool,
    pub(crate) session: Option<Raw<'a>>,
    /// The id that the writer's process started with. A clear does not change it.
    pub(crate) first_session: Option<Raw<'a>>,
    pub(crate) cwd: Option<Raw<'a>>,
    pub(crate) branch: Option<Raw<'a>>,
    pub(crate) team: Option<Raw<'a>>,
    pub(crate) agent: Option<Raw<'a>>,
    /// What a tool returned, in more detail than the model was told.
    pub(crate) tool_result: Option<Raw<'a>>,
    /// Who let the tool run or refused it, and what sort of refusal it was.
    pub(super) permission: Option<Raw<'a>>,
    pub(super) denial: Option<Raw<'a>>,
    pub(super) ending: Option<Raw<'a>>,
    /// In a stream, the call that started the subagent whose row this is.
    pub(crate) subagent_call: Option<Raw<'a>>,
    /// The call whose progress it notes.
    progress_call: Option<Raw<'a>>,
    pub(crate) response_id: Option<Raw<'a>>,
    pub(crate) request_id: Option<Raw<'a>>,
    pub(crate) model: Option<Raw<'a>>,
    pub(crate) blocks: Vec<Block<'a>>,
    /// The thinking and the images, which come before the other blocks.
    pub(super) other_blocks: Vec<OtherBlock<'a>>,
    pub(crate) has_thinking: bool,
    /// It stands in for a response that the API refused or never gave.
    pub(crate) is_api_error: bool,
    /// The client wrote it for the model, as it does a skill's text after the call for it.
    pub(crate) is_meta: bool,
    /// The client wrote it for the record, and asks no model about it.
    is_only_a_record: bool,
    /// It has the summary that a compaction has made.
    pub(super) is_summary: bool,
    pub(super) stop_reason: Option<Raw<'a>>,
    subtype: Option<Raw<'a>>,
    request_session: Option<Raw<'a>>,
    forked_from: Option<Raw<'a>>,
    pub(super) usage: Option<RowUsage<'a>>,
    timestamp: Option<Raw<'a>>,
    origin: Option<Raw<'a>>,
    attachment: Option<Raw<'a>>,
    content: Option<Raw<'a>>,
    data: Option<Raw<'a>>,
    version: Option<Raw<'a>>,
    entrypoint: Option<Raw<'a>>,
    agent_id: Option<Raw<'a>>,
}

/// What a user row means for its agent's turn.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum UserRow {
    Prompt,
    ToolResult,
    Interruption,
    /// A command such as `/clear`, which the client runs without its model.
    LocalCommand,
}

/// One part of a message's content.
pub(crate) enum Block<'a> {
    Text(Raw<'a>),
    Call(ToolCall<'a>),
    Result(ResultBlock<'a>),
}

pub(super) enum OtherBlock<'a> {
    Thinking(Raw<'a>),
    /// The whole block.
    Image(Raw<'a>),
}

impl Block<'_> {
    pub(super) fn is_from_server(&self) -> bool {
        match self {
            Self::Text(_) => false,
            Self::Call(call) => call.is_server,
            Self::Result(result) => result.is_server,
        }
    }
}

impl<'a> Row<'a> {
    /// `None` unless the line is a JSON object.
    // A row is large, and this spares copying it.
    #[inline(always)]
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        let mut row = Self { line, ..Self::default() };
        row.scan()?;
        Some(row)
    }

    fn scan(&mut self) -> Option<()> {
        // Nothing here recurses on the input, so any depth is safe.
        let mut scanner = Scanner::new(self.line, usize::MAX);
        scanner.peek().filter(|first| *first == b'{')?;
        entries(&mut scanner, |key, scanner| {
            if key == b"message" {
                return self.message(scanner);
            }
            let value = scanner.value().ok();
            match key {
                b"type" => self.kind = kind(value?),
                b"uuid" => self.uuid = value.filter(Raw::is_string),
                b"parentUuid" => {
                    (self.parent, self.is_root) = (value.filter(Raw::is_string), value?.is_null());
                }
                b"isSidechain" => self.is_sidechain = value?.as_bool() == Some(true),
                b"parentToolUseID" => self.progress_call = value.filter(Raw::is_string),
                b"sessionId" => self.session = value.filter(Raw::is_string),
                b"session_id" => self.first_session = value.filter(Raw::is_string),
                b"requestSessionId" => self.request_session = value,
                b"forkedFrom" => self.forked_from = value.filter(Raw::is_object),
                b"requestId" | b"requestRef" => {
                    self.request_id = self.request_id.or(value.filter(Raw::is_string));
                }
                b"isApiErrorMessage" => self.is_api_error = value?.as_bool() == Some(true),
                b"queueTranscriptOnly" => self.is_only_a_record = value?.as_bool() == Some(true),
                b"isCompactSummary" => self.is_summary = value?.as_bool() == Some(true),
                b"isMeta" => self.is_meta = value?.as_bool() == Some(true),
                b"subtype" => self.subtype = value,
                b"parent_tool_use_id" => self.subagent_call = value.filter(Raw::is_string),
                b"cwd" => self.cwd = value,
                b"gitBranch" => self.branch = value,
                b"data" => self.data = value,
                b"teamName" => self.team = value.filter(Raw::is_string),
                b"agentName" => self.agent = value.filter(Raw::is_string),
                b"toolUseResult" | b"tool_use_result" => self.tool_result = value,
                b"timestamp" | b"written_at" => self.timestamp = value,
                b"permissionDecision" => self.permission = value,
                b"toolDenialKind" => self.denial = value,
                b"toolCallEnded" => self.ending = value,
                b"agentId" => self.agent_id = value,
                b"origin" => self.origin = value,
                b"attachment" => self.attachment = value,
                b"content" => self.content = value,
                b"version" => self.version = value,
                b"entrypoint" => self.entrypoint = value,
                _ => {}
            }
            value.map(drop)
        })?;
        // Other rows can hold copies of the real ones (see "copied requests" in `releases`).
        if !matches!(self.kind, Kind::User | Kind::Assistant) {
            self.blocks.clear();
            self.other_blocks.clear();
        }
        scanner.end().ok()
    }

    pub(crate) fn time(&self) -> Option<Timestamp> {
        time::read(self.timestamp?)
    }

    /// Whether its writer runs inside another agent's process.
    pub(crate) fn is_nested(&self) -> bool {
        self.agent_id.is_some()
    }

    /// The whole row, to look up a rare key in.
    pub(crate) fn object(&self) -> Raw<'a> {
        let line = self.line.trim_ascii();
        Raw::new(line, 0..line.len())
    }

    pub(crate) fn is_system(&self, subtype: &str) -> bool {
        self.kind == Kind::System && self.subtype.map(unquoted) == Some(subtype.as_bytes())
    }

    pub(crate) fn is_compaction(&self) -> bool {
        self.is_system("compact_boundary")
    }

    /// The row that it follows in the conversation. A compaction names that under a key of its own.
    pub(crate) fn follows(&self) -> Option<Raw<'a>> {
        let before_compaction = || self.object().get("logicalParentUuid").filter(Raw::is_string);
        self.parent.or_else(|| if self.is_compaction() { before_compaction() } else { None })
    }

    /// For a note of progress, the call that it is about.
    pub(crate) fn progress_call(&self) -> Option<Raw<'a>> {
        self.progress_call.filter(|_| self.kind == Kind::Progress)
    }

    /// For a note of progress, the subagent that it names, and the copy of that one's row if it has one.
    pub(crate) fn subagent_progress(&self) -> Option<(Raw<'a>, Option<Raw<'a>>)> {
        let (mut subagent, mut copy) = (None, None);
        for (key, value) in self.data.filter(|_| self.kind == Kind::Progress)?.entries() {
            match unquoted(key) {
                b"agentId" => subagent = Some(value).filter(Raw::is_string),
                b"message" => copy = Some(value),
                _ => {}
            }
        }
        Some((subagent?, copy))
    }

    /// Whether it says that it was copied from another session, as a fork's first rows are.
    pub(crate) fn is_marked_as_copy(&self) -> bool {
        let sessions = self.request_session.zip(self.session);
        self.forked_from.is_some()
            || sessions.is_some_and(|(asked_in, own)| asked_in.bytes() != own.bytes())
    }

    /// The session that such a copy names as its source.
    pub(crate) fn copied_from(&self) -> Option<String> {
        self.request_session.or_else(|| self.forked_from?.get("sessionId"))?.string()
    }

    /// `None` unless a model produced the row.
    pub(crate) fn usage(&self) -> Option<&RowUsage<'a>> {
        self.usage.as_ref().filter(|_| !self.is_made_up() && self.kind == Kind::Assistant)
    }

    /// Whether it is a response that the client wrote in a model's place.
    pub(crate) fn is_made_up(&self) -> bool {
        self.model.is_some_and(|model| model.bytes() == b"\"<synthetic>\"")
    }

    pub(crate) fn is_from_model(&self) -> bool {
        self.kind == Kind::Assistant && !self.is_made_up() && !self.is_api_error
    }

    /// Whether its writer leaves out the stop reason even of a finished response.
    pub(crate) fn is_from_client_without_stop_reasons(&self) -> bool {
        releases::omits_stop_reason(&self.version())
    }

    pub(crate) fn text(&self) -> Option<Raw<'a>> {
        self.texts().next()
    }

    fn texts(&self) -> impl Iterator<Item = Raw<'a>> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Text(text) => Some(*text),
            _ => None,
        })
    }

    /// `None` for another kind of row, and for one that leaves the turn as it is.
    pub(crate) fn as_user_row(&self) -> Option<UserRow> {
        let text = self.text().map(unquoted).unwrap_or_default();
        let starts_with = |start: &str| text.starts_with(start.as_bytes());
        let is_record = self.is_only_a_record || self.is_summary || self.is_early_command(text);
        (self.kind == Kind::User && !is_record).then(|| {
            if starts_with("[Request interrupted") {
                UserRow::Interruption
            } else if self.blocks.iter().any(|block| matches!(block, Block::Result(_))) {
                UserRow::ToolResult
            } else if ["<local-command-", "<command-name>", "<bash-"].into_iter().any(starts_with) {
                UserRow::LocalCommand
            } else {
                UserRow::Prompt
            }
        })
    }

    /// See "early command" in `releases`. The same words as a prompt for the model have a mode.
    fn is_early_command(&self, text: &[u8]) -> bool {
        matches!(text.strip_prefix(b"/compact"), Some([] | [b' ' | b'\\', ..]))
            && releases::records_compact_early(&self.version())
            && !self.is_sidechain
            && self.object().get("permissionMode").is_none()
    }

    /// The attachment, if it is of that type.
    pub(crate) fn attachment(&self, wanted: &str) -> Option<Raw<'a>> {
        let (kind, attachment) = self.typed_attachment()?;
        (kind == wanted.as_bytes()).then_some(attachment)
    }

    pub(super) fn typed_attachment(&self) -> Option<(&'a [u8], Raw<'a>)> {
        // The client writes `type` first, which spares a second scan of a large attachment.
        let (_, kind) = self.attachment?.entries().find(|(key, _)| unquoted(*key) == b"type")?;
        Some((unquoted(kind), self.attachment?))
    }

    /// Where a turn came from, if the row says that it is of that kind.
    pub(crate) fn origin(&self, kind: &str) -> Option<Raw<'a>> {
        let origin = self.any_origin()?;
        origin.get("kind").is_some_and(|own| unquoted(own) == kind.as_bytes()).then_some(origin)
    }

    pub(super) fn has_origin(&self) -> bool {
        self.any_origin().is_some_and(|origin| origin.is_object())
    }

    fn any_origin(&self) -> Option<Raw<'a>> {
        self.attachment(QUEUED).map_or(self.origin, |queued| queued.get("origin"))
    }

    /// The texts that the client delivered or queued as a turn and that hold that tag near their
    /// start. What a person typed, a tool returned or a model wrote can only quote a tag.
    pub(crate) fn delivered(&self, tag: &str) -> Vec<Cow<'a, str>> {
        // The client can put a warning of some lines before the tag.
        const NEAR: usize = 1000;
        let mut texts = self.turn_texts();
        texts.retain(|text| {
            let start = &text.bytes()[..text.bytes().len().min(NEAR)];
            memchr::memmem::find(start, tag.as_bytes()).is_some()
        });
        if !texts.is_empty() && self.origin("human").is_some() {
            texts.clear();
        }
        texts.iter().filter_map(Raw::as_str).collect()
    }

    /// The texts of a row that gives or queues a turn, or records a command.
    pub(super) fn turn_texts(&self) -> Vec<Raw<'a>> {
        match self.kind {
            Kind::User => self.texts().collect(),
            Kind::Queue => Vec::from_iter(self.content),
            Kind::System if self.is_system("local_command") => Vec::from_iter(self.content),
            Kind::Attachment => {
                let prompt = self.attachment(QUEUED).and_then(|queued| queued.get("prompt"));
                prompt.into_iter().flat_map(texts_of).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The text of a later turn of an agent inside another's process. Older clients give such a
    /// teammate its mail from `user` in this way, with no frame.
    pub(crate) fn bare_turn(&self) -> Option<String> {
        let is_later_turn = self.kind == Kind::User && self.is_nested() && self.parent.is_some();
        let is_framed =
            self.is_from_draining_client() && releases::frames_users_mail(&self.version());
        match self.blocks[..] {
            [Block::Text(text)] if is_later_turn && !is_framed => text.string(),
            _ => None,
        }
    }

    /// The run that a delivered notification is about.
    pub(crate) fn run_id(&self) -> Option<String> {
        self.attachment.or(self.origin)?.text_at("runId")
    }

    /// Whether this row's writer removes mail from its inbox before it shows it.
    pub(crate) fn is_from_draining_client(&self) -> bool {
        let is_headless = self.entrypoint.is_some_and(|name| name.bytes().starts_with(b"\"sdk"));
        releases::drains_inbox(&self.version()) && !is_headless
    }

    pub(crate) fn version(&self) -> Cow<'a, str> {
        self.version.and_then(|version| version.as_str()).unwrap_or_default()
    }

    fn message(&mut self, scanner: &mut Scanner<'a>) -> Option<()> {
        entries(scanner, |key, scanner| {
            if key == b"content" && scanner.eat(b'[') {
                return self.content_blocks(scanner);
            }
            if key == b"usage" && scanner.peek() == Some(b'{') {
                return RowUsage::scan(scanner).map(|usage| self.usage = Some(usage));
            }
            let value = scanner.value().ok()?;
            match key {
                b"id" if value.is_string() => self.response_id = Some(value),
                b"model" => self.model = Some(value),
                b"stop_reason" => self.stop_reason = Some(value),
                b"content" if value.is_string() => self.blocks.push(Block::Text(value)),
                _ => {}
            }
            Some(())
        })
    }

    fn content_blocks(&mut self, scanner: &mut Scanner<'a>) -> Option<()> {
        while !scanner.eat(b']') {
            let [mut kind, mut id, mut name, mut body, mut error] = [None; 5];
            let block = scanner.value_with(|key, value| match unquoted(key) {
                b"type" => kind = Some(value),
                b"id" | b"tool_use_id" => id = Some(value),
                b"name" => name = Some(value),
                b"text" | b"input" | b"content" | b"thinking" => body = Some(value),
                b"is_error" => error = Some(value),
                _ => {}
            });
            let block = block.ok()?;
            scanner.eat(b',');
            let kind = kind.map(unquoted).unwrap_or_default();
            // Such as `server_tool_use`, and `web_search_tool_result` for its result.
            let is_server = !kind.starts_with(b"tool_");
            self.blocks.push(match (id, body) {
                (_, Some(text)) if kind == b"text" => Block::Text(text),
                (Some(id), Some(input)) if kind.ends_with(b"tool_use") => {
                    let tool = name.and_then(|name| name.as_str()).unwrap_or_default();
                    Block::Call(ToolCall { id, tool, input, is_server })
                }
                (Some(id), content) if kind.ends_with(b"tool_result") => {
                    let says_error =
                        || content?.text_at("type").filter(|it| it.ends_with("_error"));
                    let failed = error.and_then(|error| error.as_bool()) == Some(true)
                        || (is_server && says_error().is_some());
                    Block::Result(ResultBlock { id, content, failed, is_server })
                }
                _ => {
                    self.has_thinking |= kind.ends_with(b"thinking");
                    self.other_blocks.extend(match kind {
                        b"thinking" => body.map(OtherBlock::Thinking),
                        _ => is_image(kind).then_some(OtherBlock::Image(block)),
                    });
                    continue;
                }
            });
        }
        Some(())
    }
}

/// The first text of a content, which is a string or a list of blocks.
pub(crate) fn first_text(content: Option<Raw<'_>>) -> Option<Cow<'_, str>> {
    texts_of(content?).next()?.as_str()
}

/// What a tool call is about, in a few words.
pub(crate) fn subject(input: Raw<'_>) -> Option<String> {
    const KEYS: [&str; 8] =
        ["description", "command", "file_path", "pattern", "url", "query", "to", "recipient"];
    let rank = |key| KEYS.iter().position(|known| known.as_bytes() == unquoted(key));
    let strings = input.entries().filter(|(_, value)| value.is_string());
    let ranked = strings.filter_map(|(key, value)| Some((rank(key)?, value)));
    let (_, best) = ranked.min_by_key(|(rank, _)| *rank)?;
    first_line(&best.as_str()?)
}

/// The start of a text, for a field that is shown in a line.
pub(crate) fn first_line(text: &str) -> Option<String> {
    let line = text.lines().next()?;
    let end = if line.len() > 200 { line.char_indices().nth(200) } else { None };
    Some(end.map_or(line, |(end, _)| &line[..end]).to_owned())
}

pub(crate) fn texts_of(content: Raw<'_>) -> impl Iterator<Item = Raw<'_>> {
    let blocks = content.items().filter_map(|block| block.get("text"));
    Some(content).filter(Raw::is_string).into_iter().chain(blocks)
}

/// The blocks of a content that are images or documents.
pub(crate) fn images_of(content: Raw<'_>) -> impl Iterator<Item = Raw<'_>> {
    content.items().filter(|block| block.get("type").is_some_and(|it| is_image(unquoted(it))))
}

fn is_image(kind: &[u8]) -> bool {
    matches!(kind, b"image" | b"document")
}

/// A key or a type's name, without unescaping. The client escapes none of these, and checking would
/// slow every key.
#[inline]
pub(crate) fn unquoted(name: Raw<'_>) -> &[u8] {
    match name.bytes() {
        [b'"', inner @ .., b'"'] => inner,
        _ => b"",
    }
}

fn kind(name: Raw<'_>) -> Kind {
    match unquoted(name) {
        b"user" => Kind::User,
        b"assistant" => Kind::Assistant,
        b"attachment" => Kind::Attachment,
        b"queue-operation" => Kind::Queue,
        b"system" => Kind::System,
        b"cost-state" => Kind::CostState,
        b"progress" => Kind::Progress,
        b"stream_event" => Kind::StreamEvent,
        b"custom-title" => Kind::CustomTitle,
        b"ai-title" => Kind::AiTitle,
        b"last-prompt" => Kind::LastPrompt,
        _ => Kind::Other,
    }
}

/// Moves the scanner past a value. For an object, `entry` is given each key and must move it past
/// that key's value, so it can look inside one without scanning it twice.
#[inline(always)]
pub(super) fn entries<'a>(
    scanner: &mut Scanner<'a>,
    mut entry: impl FnMut(&[u8], &mut Scanner<'a>) -> Option<()>,
) -> Option<()> {
    if !scanner.eat(b'{') {
        return scanner.value().ok().map(drop);
    }
    while !scanner.eat(b'}') {
        entry(unquoted(scanner.key().ok()?), scanner)?;
        scanner.eat(b',');
    }
    Some(())
}
