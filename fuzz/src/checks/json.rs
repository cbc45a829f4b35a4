//! The scanner agrees with serde_json, and parse, edit, parse loses nothing.

use serde_json::{Value, value::RawValue};

use crate::json::{self, Editor};

pub fn check(bytes: &[u8]) {
    let (document, key) = super::halves(bytes);
    let Ok(text) = str::from_utf8(document) else {
        return drop(json::parse(document, 64).map(|raw| raw.to_value()));
    };
    assert_eq!(
        json::parse(document, usize::MAX).is_ok(),
        serde_json::from_str::<&RawValue>(text).is_ok()
    );
    let Ok(raw) = json::parse(document, 64) else { return };
    let value = raw.to_value();
    // serde_json refuses lone surrogates and huge numbers, and gives one key a meaning of its own.
    if let Ok(theirs) = serde_json::from_str::<Value>(text)
        && !json::compact(&value).contains("$serde_json")
    {
        assert_eq!(json::compact(&value), json::compact(&theirs));
    }
    let pretty = json::pretty(&value, 0);
    assert_eq!(json::pretty(&json::parse(&pretty, 64).unwrap().to_value(), 0), pretty);

    assert_eq!(json::parse(&json::pretty_like(&value, Some(raw)), 64).unwrap().to_value(), value);

    let (key, mut editor) = (String::from_utf8_lossy(key), Editor::new(document, 0));
    let reread = |editor: &Editor| json::parse(&editor.clone().finish(), 64).unwrap().to_value();
    match value {
        Value::Object(mut expected) => {
            editor.set(&key, "new");
            expected.insert(key.to_string(), "new".into());
            assert_eq!(reread(&editor).as_object(), Some(&expected));
            editor.remove(&key);
            expected.remove(&*key);
            assert_eq!(reread(&editor).as_object(), Some(&expected));
            let others = |object: json::Raw<'_>| {
                let kept = object.entries().filter(|(name, _)| name.as_str().unwrap() != key);
                kept.map(|(name, value)| [name.bytes(), value.bytes()].concat()).collect::<Vec<_>>()
            };
            assert_eq!(others(editor.raw()), others(raw));
        }
        Value::Array(mut expected) => {
            editor.push(b"1");
            editor.retain(|position, _| position != key.len());
            expected.push(1.into());
            if key.len() < expected.len() {
                expected.remove(key.len());
            }
            assert_eq!(reread(&editor).as_array(), Some(&expected));
        }
        _ => {}
    }
}
