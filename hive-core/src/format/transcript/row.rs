//! One line, scanned once, with the parts that Hive uses left undecoded.

use std::borrow::Cow;

use jiff::Timestamp;

use super::text_at;
use crate::{
    format::releases,
    json::{Raw, Scanner, time},
};

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Kind {
    User,
    Assistant,
    Attachment,
    Queue,
    System,
    #[default]
    Other,
}

#[derive(Default)]
pub(crate) struct Row<'a> {
    pub(crate) kind: Kind,
    pub(crate) uuid: Option<Raw<'a>>,
    pub(crate) parent: Option<Raw<'a>>,
    pub(crate) team: Option<Raw<'a>>,
    pub(crate) agent: Option<Raw<'a>>,
    /// What a tool returned, in more detail than the model was told.
    pub(crate) tool_result: Option<Raw<'a>>,
    pub(crate) response_id: Option<Raw<'a>>,
    pub(crate) model: Option<Raw<'a>>,
    pub(crate) blocks: Vec<Block<'a>>,
    /// It is a response with which the model ended its turn.
    pub(crate) ends_turn: bool,
    usage: Option<[u32; 4]>,
    timestamp: Option<Raw<'a>>,
    origin: Option<Raw<'a>>,
    attachment: Option<Raw<'a>>,
    content: Option<Raw<'a>>,
    version: Option<Raw<'a>>,
    entrypoint: Option<Raw<'a>>,
    agent_id: Option<Raw<'a>>,
}

/// One part of a message's content.
pub(crate) enum Block<'a> {
    Text(Raw<'a>),
    Call { id: Raw<'a>, tool: Cow<'a, str>, input: Raw<'a> },
    Result { id: Raw<'a>, content: Option<Raw<'a>>, failed: bool },
}

impl<'a> Row<'a> {
    /// `None` unless the line is a JSON object.
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        // Nothing here recurses on the input, so any depth is safe.
        let mut scanner = Scanner::new(line, usize::MAX);
        let mut row = Self::default();
        scanner.peek().filter(|first| *first == b'{')?;
        entries(&mut scanner, |key, scanner| {
            if key == b"message" {
                return row.message(scanner);
            }
            let value = scanner.value().ok();
            match key {
                b"type" => row.kind = kind(value?),
                b"uuid" => row.uuid = value.filter(Raw::is_string),
                b"parentUuid" => row.parent = value.filter(Raw::is_string),
                b"teamName" => row.team = value.filter(Raw::is_string),
                b"agentName" => row.agent = value.filter(Raw::is_string),
                b"toolUseResult" | b"tool_use_result" => row.tool_result = value,
                b"timestamp" | b"written_at" => row.timestamp = value,
                b"agentId" => row.agent_id = value,
                b"origin" => row.origin = value,
                b"attachment" => row.attachment = value,
                b"content" => row.content = value,
                b"version" => row.version = value,
                b"entrypoint" => row.entrypoint = value,
                _ => {}
            }
            value.map(drop)
        })?;
        // Other rows can hold copies of the real ones (see "copied requests" in `releases`).
        if !matches!(row.kind, Kind::User | Kind::Assistant) {
            row.blocks.clear();
        }
        scanner.end().ok().map(|()| row)
    }

    pub(crate) fn time(&self) -> Option<Timestamp> {
        time::read(self.timestamp?)
    }

    /// Whether its writer runs inside another agent's process.
    pub(crate) fn is_nested(&self) -> bool {
        self.agent_id.is_some()
    }

    /// Input, output, cache creation and cache read. `None` unless a model produced the row.
    pub(crate) fn counters(&self) -> Option<[u32; 4]> {
        let is_made_up = self.model.is_some_and(|model| model.bytes() == b"\"<synthetic>\"");
        self.usage.filter(|_| !is_made_up)
    }

    /// The texts that the client delivered or queued as a turn and that hold that tag near their
    /// start. What a person typed, a tool returned or a model wrote can only quote a tag.
    pub(crate) fn delivered(&self, tag: &str) -> Vec<Cow<'a, str>> {
        let (mut origin, mut texts) = (self.origin, Vec::new());
        match (self.kind, self.attachment) {
            (Kind::User, _) => texts.extend(self.blocks.iter().filter_map(|block| match block {
                Block::Text(text) => Some(*text),
                _ => None,
            })),
            (Kind::Queue, _) => texts.extend(self.content),
            (Kind::Attachment, Some(attachment)) if is_queued_command(attachment) => {
                origin = attachment.get("origin");
                texts.extend(attachment.get("prompt").into_iter().flat_map(texts_of));
            }
            _ => {}
        }
        texts.retain(|text| {
            let start = &text.bytes()[..text.bytes().len().min(200)];
            memchr::memmem::find(start, tag.as_bytes()).is_some()
        });
        if origin.and_then(|origin| text_at(origin, "kind")).as_deref() == Some("human") {
            texts.clear();
        }
        texts.iter().filter_map(Raw::as_str).collect()
    }

    /// The text of a later turn of an agent inside another's process. Older clients give such a
    /// teammate its mail from `user` in this way, with no frame.
    pub(crate) fn bare_turn(&self) -> Option<String> {
        let is_later_turn = self.kind == Kind::User && self.is_nested() && self.parent.is_some();
        match self.blocks[..] {
            [Block::Text(text)] if is_later_turn && !self.is_from_draining_client() => {
                text.string()
            }
            _ => None,
        }
    }

    /// The run that a delivered notification is about.
    pub(crate) fn run_id(&self) -> Option<String> {
        text_at(self.attachment.or(self.origin)?, "runId")
    }

    /// Whether this row's writer removes mail from its inbox before it shows it.
    pub(crate) fn is_from_draining_client(&self) -> bool {
        let version = self.version.and_then(Raw::string).unwrap_or_default();
        let is_headless = self.entrypoint.is_some_and(|name| name.bytes().starts_with(b"\"sdk"));
        releases::drains_inbox(&version) && !is_headless
    }

    fn message(&mut self, scanner: &mut Scanner<'a>) -> Option<()> {
        entries(scanner, |key, scanner| {
            if key == b"content" && scanner.eat(b'[') {
                return self.content_blocks(scanner);
            }
            if key == b"usage" && scanner.peek() == Some(b'{') {
                return counters(scanner).map(|counters| self.usage = Some(counters));
            }
            let value = scanner.value().ok()?;
            match key {
                b"id" if value.is_string() => self.response_id = Some(value),
                b"model" => self.model = Some(value),
                b"stop_reason" => self.ends_turn = value.bytes() == b"\"end_turn\"",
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
                b"text" | b"input" | b"content" => body = Some(value),
                b"is_error" => error = Some(value),
                _ => {}
            });
            block.ok()?;
            scanner.eat(b',');
            self.blocks.push(match (kind.map(|kind| kind.bytes()), id, body) {
                (Some(b"\"text\""), _, Some(text)) => Block::Text(text),
                (Some(b"\"tool_use\""), Some(id), Some(input)) => {
                    let tool = name.and_then(|name| name.as_str()).unwrap_or_default();
                    Block::Call { id, tool, input }
                }
                (Some(b"\"tool_result\""), Some(id), content) => {
                    let failed = error.and_then(|error| error.as_bool()) == Some(true);
                    Block::Result { id, content, failed }
                }
                _ => continue,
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
    const KEYS: [&[u8]; 8] = [
        b"description",
        b"command",
        b"file_path",
        b"pattern",
        b"url",
        b"query",
        b"to",
        b"recipient",
    ];
    let ranked =
        input.entries().filter(|(_, value)| value.is_string()).filter_map(|(key, value)| {
            Some((KEYS.iter().position(|known| *known == unquoted(key))?, value))
        });
    let text = ranked.min_by_key(|(rank, _)| *rank)?.1.as_str()?;
    Some(text.lines().next()?.chars().take(200).collect())
}

fn texts_of(content: Raw<'_>) -> impl Iterator<Item = Raw<'_>> {
    let blocks = content.items().filter_map(|block| block.get("text"));
    Some(content).filter(Raw::is_string).into_iter().chain(blocks)
}

fn is_queued_command(attachment: Raw<'_>) -> bool {
    // The client writes `type` first, which spares a second scan of a large attachment.
    let kind = attachment.entries().find(|(key, _)| unquoted(*key) == b"type");
    kind.is_some_and(|(_, kind)| kind.bytes() == b"\"queued_command\"")
}

fn counters(scanner: &mut Scanner<'_>) -> Option<[u32; 4]> {
    let mut counters = [0; 4];
    let passed = scanner.value_with(|key, value| {
        let index = match unquoted(key) {
            b"input_tokens" => 0,
            b"output_tokens" => 1,
            b"cache_creation_input_tokens" => 2,
            b"cache_read_input_tokens" => 3,
            _ => return,
        };
        counters[index] = value.as_number().unwrap_or(0);
    });
    passed.ok().map(|_| counters)
}

/// A key or a type's name, without unescaping. The client escapes none of these, and checking would
/// slow every key.
#[inline]
fn unquoted(name: Raw<'_>) -> &[u8] {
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
        _ => Kind::Other,
    }
}

/// Passes a value. If it is an object, `entry` passes each of its values, and so can look inside
/// one without scanning it twice.
fn entries<'a>(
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
