//! The lines that sessions write to each other's sockets, and the addresses in them.
//!
//! A session listens on `cc-socks/<pid>.sock`, in `XDG_RUNTIME_DIR`, else `CLAUDE_CODE_TMPDIR`,
//! else the temporary folder. If that path is too long, it uses `/tmp/cc-socks-<uid>`. The socket
//! is its user's alone. On Windows it is reported to be a named pipe that needs a token. A sender
//! connects, writes one line and closes:
//!
//! ```text
//! {"msgV":1,"msg_id":"<uuid>","type":"user","priority":"next","from":"uds:<own socket>",
//!  "message":{"role":"user","content":"<cross-session-message from=\"uds:<own socket>\"
//!  from-name=\"ci\">\nhello\n</cross-session-message>"}}
//! ```
//!
//! An address is percent-encoded, and `@path` and `/command` stay text. Real sessions add
//! `from-mode`, their permission mode, which decides what the receiver holds. `SendMessage` writes
//! such a line to any address. `ListAgents` shows each record that has a `name` and a socket and is
//! named after a running process, and probes it with empty connections.
//!
//! Notices go to the `from` socket, but only if that is in the client's own socket folder. None
//! comes for a line of over 1,048,576 characters, or one that a `UserPromptSubmit` hook blocks.
//!
//! ```text
//! {"type":"control","action":"peer_message_status","status":…,"orig_msg_id":…}
//! ```
//!
//! - `held`: `crossSessionInbound` is `hold`, or is unset and the session bypasses permissions.
//! - `delivered`, `denied`: its user has approved or declined a held message.
//! - `expired`: a held message's dialog ran out, or the session exited. With `status_detail:
//!   "refused"`, the setting is `refuse`.
//! - `dropped`: the session exited with the message queued, or there is a `drop_reason`.
//!
//! The reason is `duplicate` for an address's last text again within 30 s, and `queue-full` when
//! fifty messages wait. It is `rate-limited` once an address has used its 30 messages, of which it
//! regains one every 2 s. Further drops come up to 5 s later, together, in `dropped_msg_ids`.
//!
//! Hive's peers also send each other `seen` and `queued`, with `seen_msg_ids` and `queued_msg_ids`,
//! and name what a reply answers in `in_reply_to`.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    encoding, releases,
    transcript::{direct, row},
};
use crate::{
    error::{Error, ErrorKind, Result},
    json,
    json::Raw,
    limits::Limits,
    model::{DropReason, PeerMessage, PeerMessageState},
};

const SCHEME: &str = "uds:";
const STATUS: &str = "peer_message_status";
const ANSWERS: &str = "in_reply_to";
const BODY: &str = r#","message":"#;

/// An id is repeated in notices, so a longer one is replaced.
const LONGEST_ID: usize = 128;

pub(crate) enum SocketLine {
    /// Its id is empty if it came without a usable one. Only a peer says which message it `answers`.
    Message {
        message: PeerMessage,
        answers: Option<String>,
    },
    Notice(Notice),
    /// A token, with which a session's own hooks and commands may open. A peer has no use for it.
    Token,
}

/// A recipient's word on what has become of some messages.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Notice {
    pub(crate) ids: Vec<String>,
    pub(crate) state: PeerMessageState,
    pub(crate) drop_reason: Option<DropReason>,
}

impl SocketLine {
    pub(crate) fn parse(bytes: &[u8], now: Timestamp, limits: &Limits) -> Result<Self> {
        let not_json = |_| unusable("is not JSON");
        let text = encoding::decode(bytes).map_err(not_json)?;
        let line = json::parse(&text, limits.depth).map_err(not_json)?;
        match (line.text_at("type").as_deref(), line.text_at("action").as_deref()) {
            (Some("user"), _) => {
                Ok(Self::Message { message: message(line, now)?, answers: id_at(line, ANSWERS) })
            }
            (Some("control"), Some(STATUS)) => Notice::parse(line).map(Self::Notice),
            (Some("auth"), _) => Ok(Self::Token),
            _ => Err(unusable("is neither a message nor a notice about one")),
        }
    }
}

fn id_at(line: Raw<'_>, key: &str) -> Option<String> {
    line.text_at(key).filter(|id| id.len() <= LONGEST_ID)
}

fn message(line: Raw<'_>, now: Timestamp) -> Result<PeerMessage> {
    let content = line.get("message").and_then(|message| message.get("content"));
    let texts = content.into_iter().flat_map(row::texts_of).filter_map(Raw::string);
    let content = texts.reduce(|all, text| all + "\n" + &text);
    let content = content.ok_or_else(|| unusable("is a message without a text"))?;
    let reply_to = line.text_at("from").filter(|from| socket_of(from).is_some());
    let (sender, text) = match direct::parse_from_session(&content) {
        Some(frame) => (frame.sender, frame.text),
        None => (reply_to.clone().unwrap_or_else(|| "unknown".to_owned()), content),
    };
    let id = id_at(line, "msg_id").unwrap_or_default();
    Ok(PeerMessage { id, sender, text, timestamp: now, reply_to, is_final_text: false })
}

/// The id and the reply address of a message of which only the start has been read.
pub(crate) fn sender_of_start(start: &[u8], limits: &Limits) -> Option<PeerMessage> {
    let head = [&start[..memchr::memmem::find(start, BODY.as_bytes())?], b"}"].concat();
    let head = json::parse(&head, limits.depth).ok()?;
    let id = id_at(head, "msg_id")?;
    Some(PeerMessage { id, reply_to: head.text_at("from"), ..PeerMessage::default() })
}

/// A message from that name and address, after the token if there is one. It claims no permission
/// mode, so the recipient's own settings decide what it holds.
pub(crate) fn message_lines(
    [id, sender, address]: [&str; 3],
    text: &str,
    token: Option<&str>,
    answers: Option<&str>,
    limits: &Limits,
) -> Result<Vec<u8>> {
    let check_size = |size: usize, unit: &str, whose: &str, limit: usize| {
        if size <= limit {
            return Ok(());
        }
        let reason = format!("{size} {unit} is over the {whose} limit of {limit}");
        Err(Error::new(ErrorKind::TooLarge, reason, "Send a file's path instead"))
    };
    check_size(text.len(), "bytes", "message", limits.message_bytes)?;
    let content = direct::render_for_session(sender, address, text);
    let mut head = json!({
        "msgV": 1,
        "msg_id": id,
        "type": "user",
        "priority": "next",
        "from": address,
    });
    if let Some(id) = answers {
        head[ANSWERS] = id.into();
    }
    // The text comes last, so that a recipient which cuts the line off knows whom to tell.
    let (head, body) = (json::compact(&head), json!({ "role": "user", "content": content }));
    let message = format!("{}{BODY}{}}}\n", &head[..head.len() - 1], json::compact(&body));
    let token = token.map(|token| line_of(&json!({ "type": "auth", "token": token })));
    let lines = token.unwrap_or_default() + &message;
    check_size(lines.len(), "bytes", "message", limits.message_bytes)?;
    let characters = lines.encode_utf16().count();
    check_size(characters, "characters", "client's", releases::LONGEST_SOCKET_LINE)?;
    Ok(lines.into_bytes())
}

impl Notice {
    fn parse(line: Raw<'_>) -> Result<Self> {
        use PeerMessageState::{Dropped, Expired, Held, Queued, Refused, Seen};
        let is_refusal = line.has("status_detail", "refused");
        let state = match line.text_at("status").as_deref() {
            Some("held") => Held,
            // Its user has approved it. Only the transcript shows that its model has it.
            Some("delivered") => Queued,
            // A peer has put it back.
            Some("queued") => Queued,
            Some("denied" | "refused") => Refused,
            Some("expired") if is_refusal => Refused,
            Some("expired") => Expired,
            Some("dropped") => Dropped,
            Some("seen") => Seen,
            _ => return Err(unusable("is a notice with an unknown status")),
        };
        let others = line.items_at(&ids_key(state));
        let ids = line.get("orig_msg_id").into_iter().chain(others).filter_map(Raw::string);
        // An exiting client gives no reason.
        let reason =
            line.text_at("drop_reason").map_or(DropReason::SessionEnded, |it| (*it).into());
        Ok(Self { ids: ids.collect(), state, drop_reason: (state == Dropped).then_some(reason) })
    }

    /// The notice as a line with its own `id`, from that address.
    pub(crate) fn line(&self, id: &str, address: &str) -> Vec<u8> {
        let mut line = json!({
            "msgV": 1,
            "msg_id": id,
            "type": "control",
            "action": STATUS,
            "status": self.state.as_str(),
            "from": address,
            "orig_msg_id": self.ids.first(),
            ids_key(self.state): self.ids,
        });
        let reason = self.drop_reason.as_ref();
        if let Some(reason) = reason.filter(|reason| **reason != DropReason::SessionEnded) {
            line["drop_reason"] = reason.as_str().replace('_', "-").into();
        }
        line_of(&line).into_bytes()
    }
}

/// The key under which one notice lists many messages.
fn ids_key(state: PeerMessageState) -> String {
    format!("{state}_msg_ids")
}

fn line_of(value: &Value) -> String {
    json::compact(value) + "\n"
}

fn unusable(fault: &str) -> Error {
    Error::corrupt(format!("a line that arrived {fault}, and was dropped"))
        .with_remedy("Check the program that wrote it")
}

/// The address of a socket. No character in it can end an attribute or a tag.
pub(crate) fn address_of(socket: &Path) -> String {
    let mut address = SCHEME.to_owned();
    for byte in socket.to_string_lossy().bytes() {
        match byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            true => address.push(byte.into()),
            false => drop(write!(address, "%{byte:02X}")),
        }
    }
    address
}

/// Whether the text is meant as an address, and not as a name.
pub(crate) fn is_address(text: &str) -> bool {
    text.starts_with(SCHEME)
}

/// The socket of an address. A `%` that starts no escape stands for itself.
pub(crate) fn socket_of(address: &str) -> Option<PathBuf> {
    let mut pieces = address.strip_prefix(SCHEME).filter(|path| path.starts_with('/'))?.split('%');
    let mut path = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let digits = piece.get(..2).filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        path.push(escaped.unwrap_or(b'%'));
        path.extend(&piece.as_bytes()[if escaped.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8(path).ok().filter(|path| !path.contains('\0')).map(PathBuf::from)
}
