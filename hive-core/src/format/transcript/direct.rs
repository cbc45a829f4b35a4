//! The mail that a row shows to its model, and the tags of mail that passes through no inbox.

use super::{frame, frame::Frame, markup, row::Kind, row::Row};
use crate::{
    format::releases,
    model::{MessageRoute, USER},
};

/// The recipient that stands for the agent in whose process the sender runs.
pub(crate) const MAIN: &str = "main";

const FROM_SESSION: &str = "cross-session-message";
const FROM_AGENT: &str = "agent-message";

const TAGS: [(&str, MessageRoute); 2] =
    [(FROM_SESSION, MessageRoute::Session), (FROM_AGENT, MessageRoute::Main)];

/// The tags that could make a text pass for another sender's message.
const ESCAPED: &[&str] = &[FROM_SESSION, FROM_AGENT, frame::NAME];

pub(crate) struct ShownMail {
    pub(crate) route: MessageRoute,
    /// The id that its sender gave it, if the row has that.
    pub(crate) id: Option<String>,
    pub(crate) frame: Frame,
    pub(crate) shown: Shown,
}

/// How a message was shown, which says what can have become of its row in the inbox.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Shown {
    /// In a frame, by a client that leaves the row there.
    Framed,
    /// In a frame, by a client that removes the row at about the same time.
    Drained,
    /// In a frame, to a teammate in the lead's process, whose row has been removed before.
    AfterRemoval,
    /// With no tag around it, so it may be the client's own words. It can confirm a known
    /// message, but is no message by itself.
    Bare,
}

pub(super) fn shown_in(row: &Row<'_>) -> Vec<ShownMail> {
    if !matches!(row.kind, Kind::User | Kind::Attachment) {
        return Vec::new();
    }
    let turns = row.delivered(frame::NAME);
    let frames = turns.iter().flat_map(|turn| frame::parse(turn));
    let mail = Vec::from_iter(frames.map(|frame| team_mail(frame, how_shown(row))));
    if !mail.is_empty() {
        return mail;
    }
    let bare =
        |text| team_mail(Frame { sender: USER.into(), text, ..Frame::default() }, Shown::Bare);
    Vec::from_iter(direct_mail(row).or_else(|| row.bare_turn().map(bare)))
}

fn how_shown(row: &Row<'_>) -> Shown {
    match (row.is_from_draining_client(), row.is_nested()) {
        (false, _) => Shown::Framed,
        (true, false) => Shown::Drained,
        (true, true) => Shown::AfterRemoval,
    }
}

fn team_mail(mut frame: Frame, shown: Shown) -> ShownMail {
    releases::drop_shutdown_instructions(&mut frame.text);
    ShownMail { route: MessageRoute::Team, id: None, frame, shown }
}

/// A message from another session, or from an agent to `main`.
fn direct_mail(row: &Row<'_>) -> Option<ShownMail> {
    let origin = row.origin("peer");
    let said = |key| origin?.text_at(key);
    let tagged = TAGS.into_iter().find_map(|(tag, route)| {
        Some((route, row.delivered(tag).iter().find_map(|turn| parse(turn, tag))?))
    });
    let (route, frame) = tagged.or_else(|| {
        let (route, sender) = match said("senderTaskId") {
            Some(_) => (MessageRoute::Main, said("from")),
            None => (MessageRoute::Session, said("name").or_else(|| said("from"))),
        };
        Some((route, Frame { sender: sender?, text: said("body")?, ..Frame::default() }))
    })?;
    Some(ShownMail { route, id: said("msg_id"), frame: unescaped(frame), shown: how_shown(row) })
}

/// Frames a message for another session, so that nothing in it can close or forge the tag.
pub(crate) fn render_for_session(sender: &str, address: &str, text: &str) -> String {
    let [sender, address] = [sender, address].map(markup::escape_attribute);
    let text = markup::respell_tags(text, ESCAPED, |count| count + 1);
    format!("<{FROM_SESSION} from=\"{address}\" from-name=\"{sender}\">\n{text}\n</{FROM_SESSION}>")
}

/// `None` unless the whole text is one such frame.
pub(crate) fn parse_from_session(content: &str) -> Option<Frame> {
    parse(content, FROM_SESSION).filter(|_| content.trim_start().starts_with('<')).map(unescaped)
}

fn unescaped(frame: Frame) -> Frame {
    let text = markup::respell_tags(&frame.text, ESCAPED, |count| count.saturating_sub(1));
    Frame { text, ..frame }
}

/// `None` unless the turn starts with the tag. Any other turn only quotes it.
fn parse(turn: &str, tag: &str) -> Option<Frame> {
    let turn = turn.trim_start();
    let introduced = releases::after_mail_introduction(turn);
    let rest = introduced.unwrap_or(turn).strip_prefix('<')?.strip_prefix(tag)?;
    let (attributes, rest) = rest.split_once(">\n")?;
    let attribute = |name: &str| {
        let (value, _) = attributes.split_once(&format!(" {name}=\""))?.1.split_once('"')?;
        Some(markup::unescape(value))
    };
    let (text, after) = rest.rsplit_once(&format!("\n</{tag}>"))?;
    let sender = attribute("from-name").or_else(|| attribute("from"))?;
    let is_whole = introduced.is_some() || after.trim().is_empty();
    is_whole.then(|| Frame { sender, text: text.to_owned(), ..Frame::default() })
}
