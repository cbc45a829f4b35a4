//! An image as a block of a prompt.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::error::{Error, Result};

pub(crate) fn image_block(bytes: &[u8]) -> Result<Value> {
    let media_type = match bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return Err(Error::invalid("this is no PNG, JPEG, GIF or WebP image", "Convert it")),
    };
    let data = BASE64_STANDARD.encode(bytes);
    Ok(
        json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": data } }),
    )
}
