//! The input of a headless client.

use serde_json::Value;

use crate::json;

/// One turn for a client that runs with `--input-format stream-json`, with its final newline.
///
/// The client takes it as typed by its user: `@path` attaches that file, without asking. So give it
/// only the user's own words, and pass anyone else's through a [`Relay`](crate::Relay).
///
/// ```
/// let line = hive_core::user_line("Go on");
/// assert!(line.starts_with(r#"{"type":"user","#) && line.ends_with("}\n"));
/// ```
pub fn user_line(text: &str) -> String {
    line(text, "")
}

/// A turn that recent clients expand nothing in. Older ones ignore the key, so the text must also
/// have its mentions escaped.
pub(crate) fn composed_line(text: &str) -> String {
    line(text, r#","client_composed":true"#)
}

fn line(text: &str, more_keys: &str) -> String {
    // Some line readers also split at these two, which JSON leaves as they are.
    let text = json::compact(&Value::from(text))
        .replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029");
    let message = format!(r#"{{"role":"user","content":[{{"type":"text","text":{text}}}]}}"#);
    format!(r#"{{"type":"user","message":{message}{more_keys}}}"#) + "\n"
}
