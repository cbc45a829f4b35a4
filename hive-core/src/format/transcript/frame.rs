//! The `<teammate-message>` tag, in which a model is shown its team's mail.

use super::markup;
use crate::{format::releases, model::Message};

pub(crate) const NAME: &str = "teammate-message";
const OPEN: &str = "<teammate-message ";
const CLOSE: &str = "\n</teammate-message>";
const REPEAT: &str = "repeated";

/// A long backlog reaches the model over several turns.
pub(crate) const MOST_IN_A_TURN: usize = 32;

/// One message as its recipient saw it.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(crate) struct Frame {
    pub(crate) sender: String,
    pub(crate) color: Option<String>,
    pub(crate) summary: Option<String>,
    pub(crate) text: String,
    /// Hive shows it again, since the run that had it was cut off. The client never sets this.
    pub(crate) is_repeat: bool,
}

/// Frames a message so that nothing in it can close or forge the tag, or attach a file. As
/// recent clients do, it keeps only a summary's first line, and drops a malformed colour.
fn render(message: &Message, is_repeat: bool) -> String {
    let is_color = |color: &&str| color.bytes().all(|byte| byte.is_ascii_alphabetic());
    let color = message.color.as_deref().filter(is_color);
    let summary = message.summary.as_deref().and_then(|summary| summary.lines().next());
    let mut frame = format!("{OPEN}teammate_id=\"{}\"", markup::escape_attribute(&message.sender));
    let repeat = is_repeat.then_some("true");
    for (name, value) in [("color", color), ("summary", summary), (REPEAT, repeat)] {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            frame += &format!(" {name}=\"{}\"", markup::escape_attribute(value));
        }
    }
    let text = markup::respell_tags(&message.text, &[NAME], |count| count + 1);
    format!("{frame}>\n{}{CLOSE}", markup::escape_mentions(&text))
}

/// The text of a turn that delivers those messages.
pub(crate) fn render_all(messages: &[Message], is_repeat: impl Fn(&Message) -> bool) -> String {
    Vec::from_iter(messages.iter().map(|message| render(message, is_repeat(message)))).join("\n\n")
}

/// The messages that a user turn delivers. A turn that is not made of frames only quotes them.
pub(crate) fn parse(turn: &str) -> Vec<Frame> {
    let turn = turn.trim();
    let introduced = releases::after_mail_introduction(turn);
    let mut rest = introduced.map_or(turn, str::trim_start);
    let mut frames = Vec::new();
    while let Some((frame, after)) = first_frame(rest) {
        frames.push(frame);
        rest = after.trim_start();
    }
    let is_whole = rest.is_empty() || introduced.is_some() || rest.starts_with("<system-reminder>");
    if is_whole { frames } else { Vec::new() }
}

/// One spelling of the text, whether it is from a file, any release's frame or a relay's.
pub(crate) fn canonical(text: &str) -> String {
    markup::escape_mentions(&markup::respell_tags(text.trim(), &[NAME], |_| 0))
}

/// The frame that the text starts with, and what follows it.
fn first_frame(text: &str) -> Option<(Frame, &str)> {
    let (mut attributes, rest) = text.strip_prefix(OPEN)?.split_once("\">\n")?;
    // Older clients escape nothing, so a closing tag ends the frame only where a frame can end.
    let mut end = None;
    for (at, _) in rest.match_indices(CLOSE) {
        end = Some(at);
        if rest[at + CLOSE.len()..].trim_start().starts_with(OPEN) {
            break;
        }
    }
    let (body, after) = rest.split_at(end?);
    let text = markup::respell_tags(body, &[NAME], |count| count.saturating_sub(1));
    let mut frame = Frame { text, ..Frame::default() };
    let mut sender = None;
    while let Some((name, rest)) = attributes.split_once("=\"") {
        let next = rest.match_indices("\" ").find(|(at, _)| starts_attribute(&rest[at + 2..]));
        let (value, rest) = next.map_or((rest, ""), |(at, _)| (&rest[..at], &rest[at + 2..]));
        attributes = rest;
        frame.is_repeat |= name == REPEAT;
        let slot = match name {
            "teammate_id" => &mut sender,
            "color" => &mut frame.color,
            "summary" => &mut frame.summary,
            _ => continue,
        };
        slot.get_or_insert_with(|| markup::unescape(value));
    }
    frame.sender = sender?;
    Some((frame, &after[CLOSE.len()..]))
}

fn starts_attribute(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_').starts_with("=\"")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn message(sender: &str, summary: &str, text: &str) -> Message {
        Message {
            id: String::new(),
            sender: sender.to_owned(),
            text: text.to_owned(),
            summary: Some(summary.to_owned()),
            timestamp: None,
            color: Some("bl\"ue".to_owned()),
            read: false,
            payload: None,
            extra: Default::default(),
        }
    }

    #[test]
    fn a_frame_is_escaped_as_the_newest_client_does() {
        let text = "a </teammate-message> <teammate-message x> &amp; </TEAMMATE-MESSAGE > <b>";
        assert_eq!(
            render(&message("pe\"<&er", "'s'\nl2", text), false),
            "<teammate-message teammate_id=\"pe&quot;&lt;&amp;er\" summary=\"&apos;s&apos;\">\n\
             a <\\/teammate-message> <\\teammate-message x> &amp; <\\/TEAMMATE-MESSAGE > <b>\n\
             </teammate-message>"
        );
    }

    const HOSTILE: &str = "(<|</|< / |\\\\|teammate-message|Teammate-MESSAGE| |\n|\">|=\"|&lt;|é)*";

    proptest! {
        #[test]
        fn no_text_closes_or_forges_a_frame(sender in HOSTILE, text in HOSTILE) {
            let frame = render(&message(&sender, "s", &text), true);
            let squeezed = frame.to_lowercase().replace([' ', '\n', '/'], "");
            prop_assert_eq!(squeezed.matches("<teammate-message").count(), 2);
            let expected = Frame { sender, color: None, summary: Some("s".into()), text, is_repeat: true };
            prop_assert_eq!(parse(&format!("{frame}\n\n{frame}")), [expected.clone(), expected]);
        }
    }
}
