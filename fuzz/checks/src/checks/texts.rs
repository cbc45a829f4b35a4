//! Payloads, hook input, times, names and encodings.

use std::path::{Component, Path};

use crate::{
    format::{encoding, names, stream},
    json::{self, time},
    model::{Hook, Payload},
};

pub fn check(bytes: &[u8]) {
    if let Ok(decoded) = encoding::decode(bytes) {
        str::from_utf8(&decoded).unwrap();
    }
    if let Ok(hook) = Hook::parse(bytes) {
        assert_eq!(Hook::parse(json::compact(&hook.input.into())).unwrap().event, hook.event);
    }
    let text = String::from_utf8_lossy(bytes);
    if let Some(payload) = Payload::parse(&text) {
        // The first spelling fills in defaults. From then on, nothing may change.
        let spelt = payload.to_text();
        let again = Payload::parse(&spelt).unwrap();
        assert_eq!(
            (again.type_name(), again.request_id()),
            (payload.type_name(), payload.request_id())
        );
        assert_eq!(again.to_text(), spelt);
    }
    if let Some(instant) = time::parse(&text) {
        assert_eq!(time::parse(&time::spell(instant)).map(time::spell), Some(time::spell(instant)));
    }
    if names::check("name", &text).is_ok() {
        for name in [&*text, &names::path_name(&text), &names::config_folder(&text)] {
            assert!(matches!(
                Path::new(name).components().collect::<Vec<_>>()[..],
                [Component::Normal(_)]
            ));
        }
    }
    let line: serde_json::Value = serde_json::from_str(&stream::input::user_line(&text)).unwrap();
    assert_eq!(line["message"]["content"][0]["text"], *text);
}
