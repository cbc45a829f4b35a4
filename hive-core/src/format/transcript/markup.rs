//! The client's XML-like escaping.

const ENTITIES: [(&str, char); 5] =
    [("&amp;", '&'), ("&lt;", '<'), ("&gt;", '>'), ("&quot;", '"'), ("&apos;", '\'')];

/// Escapes what could open or close a tag.
pub(super) fn escape_text(text: &str) -> String {
    escape(text, &ENTITIES[..3])
}

/// Escapes quotes too.
pub(super) fn escape_attribute(text: &str) -> String {
    escape(text, &ENTITIES)
}

fn escape(text: &str, entities: &[(&str, char)]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match entities.iter().find(|(_, plain)| *plain == c) {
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
