//! The input of a headless client.

use serde_json::Value;

use super::json;

/// One turn for a client that runs with `--input-format stream-json`, with its final newline.
///
/// ```
/// let line = hive_core::user_line("Go on");
/// assert!(line.starts_with(r#"{"type":"user","#) && line.ends_with("}\n"));
/// ```
pub fn user_line(text: &str) -> String {
    // Some line readers also split at these two, which JSON leaves as they are.
    let text = json::compact(&Value::from(text))
        .replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029");
    format!(
        r#"{{"type":"user","message":{{"role":"user","content":[{{"type":"text","text":{text}}}]}}}}"#
    ) + "\n"
}
