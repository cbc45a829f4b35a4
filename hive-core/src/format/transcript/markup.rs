//! The client's XML-like escaping, and the mentions that it expands in a typed turn.

/// The client writes all but the last.
const ENTITIES: [(&str, char); 6] = [
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&quot;", '"'),
    ("&apos;", '\''),
    ("&#64;", '@'),
];

/// What stands between the first `<name>` and the `</name>` after it.
pub(super) fn inner<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0)
}

/// Escapes what could open or close a tag, or start a mention.
pub(super) fn escape_text(text: &str) -> String {
    escape(text, "&<>@")
}

/// Escapes quotes too.
pub(super) fn escape_attribute(text: &str) -> String {
    escape(text, "&<>@\"'")
}

fn escape(text: &str, special: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let is_special = special.contains(c) && (c != '@' || can_start_mention(&text[..at]));
        match ENTITIES.iter().find(|(_, plain)| is_special && *plain == c) {
            Some((entity, _)) => escaped.push_str(entity),
            None => escaped.push(c),
        }
    }
    escaped
}

pub(super) fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = rest.find('&') {
        let known = ENTITIES.iter().find(|(entity, _)| rest[at..].starts_with(entity));
        let (entity, plain) = known.unwrap_or(&("&", '&'));
        text.push_str(&rest[..at]);
        text.push(*plain);
        rest = &rest[at + entity.len()..];
    }
    text + rest
}

/// Puts a backslash before each `@` that could start a mention. Doing so twice changes nothing.
pub(crate) fn escape_mentions(text: &str) -> String {
    let mut pieces = text.split('@');
    let mut escaped = String::from_iter(pieces.next());
    for piece in pieces {
        escaped += if can_start_mention(&escaped) { "\\@" } else { "@" };
        escaped += piece;
    }
    escaped
}

/// Whether a client could take a part of that prompt for a mention, or the whole for a command.
pub(crate) fn could_be_expanded(prompt: &str) -> bool {
    prompt.trim_start().starts_with('/') || escape_mentions(prompt) != prompt
}

/// Releases differ in what may come before a mention, so only what is inert in all is let through.
/// White space, a no-break space and a byte order mark start one in all, and `。` does in later ones.
fn can_start_mention(before: &str) -> bool {
    !before.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '\\' | '@'))
}

/// Changes the number of backslashes after the `<` of all that a model could take for one of
/// those tags.
pub(super) fn respell_tags(text: &str, names: &[&str], backslashes: fn(usize) -> usize) -> String {
    let is_filler = |c: char| {
        c == '/'
            || c.is_whitespace()
            || c.is_control()
            || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    };
    let mut pieces = text.split('<');
    let mut respelled = String::with_capacity(text.len());
    respelled.extend(pieces.next());
    for mut piece in pieces {
        respelled.push('<');
        let bare = piece.trim_start_matches('\\');
        let start = bare.trim_start_matches(is_filler);
        let is_named =
            |name: &&str| start.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name));
        if names.iter().any(is_named) {
            respelled += &"\\".repeat(backslashes(piece.len() - bare.len()));
            piece = bare;
        }
        respelled += piece;
    }
    respelled
}
