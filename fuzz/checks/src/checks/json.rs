//! The scanner agrees with serde_json, and parse, edit, parse loses nothing.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::json::{self, Editor};

pub fn check(bytes: &[u8]) {
    let (document, key) = super::halves(bytes);
    let Ok(text) = str::from_utf8(document) else {
        return drop(json::parse(document, 64).map(|raw| raw.to_value()));
    };
    assert_eq!(
        json::parse(document, usize::MAX).is_ok(),
        serde_json::from_str::<IgnoredAny>(text).is_ok()
    );
    let Ok(raw) = json::parse(document, 64) else { return };
    let value = raw.to_value();
    // serde_json refuses lone surrogates and huge numbers.
    if let Ok(theirs) = serde_json::from_str::<Value>(text) {
        assert_eq!(json::compact(&value), json::compact(&with_exact_floats(theirs, raw)));
    }
    let pretty = json::pretty(&value, 0);
    assert_eq!(json::pretty(&json::parse(&pretty, 64).unwrap().to_value(), 0), pretty);

    let edited = with_last_changed(value.clone());
    let rewritten = json::pretty_like(&edited, Some((raw, &value)));
    assert_eq!(json::parse(&rewritten, 64).unwrap().to_value(), edited);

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

/// The value with one change, as deep as its last children go.
fn with_last_changed(mut value: Value) -> Value {
    let last = match &mut value {
        Value::Array(items) => items.last_mut(),
        Value::Object(object) => object.values_mut().next_back(),
        _ => None,
    };
    let Some(last) = last else { return "new".into() };
    *last = with_last_changed(last.take());
    value
}

/// serde_json can be off in a float's last digit, so the standard library reads those.
fn with_exact_floats(theirs: Value, raw: json::Raw<'_>) -> Value {
    match theirs {
        Value::Number(number) if number.is_f64() => {
            str::from_utf8(raw.bytes()).unwrap().parse::<f64>().unwrap().into()
        }
        Value::Array(items) => {
            assert_eq!(items.len(), raw.items().count());
            items.into_iter().zip(raw.items()).map(|(it, raw)| with_exact_floats(it, raw)).collect()
        }
        Value::Object(object) => {
            let exact = |(key, it): (String, Value)| {
                let named = raw.entries().filter(|(name, _)| name.as_str().unwrap() == key);
                let it = with_exact_floats(it, named.last().unwrap().1);
                (key, it)
            };
            object.into_iter().map(exact).collect()
        }
        other => other,
    }
}
