//! What JavaScript gives. It comes as UTF-16, since Node is slow to make UTF-8.

use hive_bridge::Failure;
use napi::bindgen_prelude::Utf16String;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A call's arguments as JSON text, and apart from that the long strings among them, by name.
pub(crate) type Arguments = (Utf16String, Vec<(String, Utf16String)>);

pub(crate) fn arguments((json, texts): Arguments) -> Result<Map<String, Value>, Failure> {
    // JavaScript wrote the text, so the only thing that can be wrong with it is its depth.
    let mut args: Map<_, _> = value(&json).map_err(|error| {
        Failure::too_large(format!("an argument is nested too deeply: {error}"))
    })?;
    args.extend(texts.into_iter().map(|(name, units)| (name, text(&units).into())));
    Ok(args)
}

pub(crate) fn value<T: DeserializeOwned>(json: &[u16]) -> serde_json::Result<T> {
    serde_json::from_str(&text(json))
}

/// A lone surrogate becomes U+FFFD.
fn text(units: &[u16]) -> String {
    let mut text = "\0".repeat(3 * units.len());
    let length = encoding_rs::mem::convert_utf16_to_str(units, &mut text);
    text.truncate(length);
    text.shrink_to_fit();
    text
}
