//! Typed views of a value that has been scanned but not decoded.

use std::{borrow::Cow, iter, ops::Range};

use encoding_rs::UTF_8;
use serde_json::{Number, Value};

use super::{
    Object,
    scan::{Scanner, plain_run},
};

/// One valid JSON value, as a span of its document.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'a> {
    /// The document up to the value's end.
    text: &'a [u8],
    start: usize,
}

impl<'a> Raw<'a> {
    /// The span must have passed the [`Scanner`].
    #[inline]
    pub(crate) fn new(document: &'a [u8], span: Range<usize>) -> Self {
        Self { text: &document[..span.end], start: span.start }
    }

    #[inline]
    pub(crate) fn span(&self) -> Range<usize> {
        self.start..self.text.len()
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        &self.text[self.start..]
    }

    pub(crate) fn is_object(&self) -> bool {
        self.bytes().starts_with(b"{")
    }

    pub(crate) fn is_array(&self) -> bool {
        self.bytes().starts_with(b"[")
    }

    #[inline]
    pub(crate) fn is_string(&self) -> bool {
        self.bytes().starts_with(b"\"")
    }

    pub(crate) fn is_null(&self) -> bool {
        self.bytes() == b"null"
    }

    #[inline]
    pub(crate) fn as_bool(&self) -> Option<bool> {
        match self.bytes() {
            b"true" => Some(true),
            b"false" => Some(false),
            _ => None,
        }
    }

    pub(crate) fn as_number<N: std::str::FromStr>(&self) -> Option<N> {
        std::str::from_utf8(self.bytes()).ok()?.parse().ok()
    }

    /// [`as_number`](Self::as_number), but quicker, for a number without sign, point or exponent.
    #[inline]
    pub(crate) fn as_count(&self) -> Option<u32> {
        let digit = |byte: &u8| char::from(*byte).to_digit(10);
        self.bytes()
            .iter()
            .try_fold(0_u32, |sum, byte| sum.checked_mul(10)?.checked_add(digit(byte)?))
    }

    /// A string's text. A lone surrogate reads as U+FFFD.
    pub(crate) fn as_str(&self) -> Option<Cow<'a, str>> {
        let [b'"', inner @ .., b'"'] = self.bytes() else { return None };
        let (text, _) = UTF_8.decode_without_bom_handling(inner);
        Some(if next_escape(&text).is_some() { Cow::Owned(unescape(&text)) } else { text })
    }

    pub(crate) fn string(self) -> Option<String> {
        self.as_str().map(Cow::into_owned)
    }

    /// A key's text as bytes, which is quicker to match on than [`Self::as_str`].
    #[inline]
    pub(crate) fn name(&self) -> Cow<'a, [u8]> {
        match self.bytes() {
            [b'"', inner @ .., b'"']
                if inner.iter().all(|byte| *byte > b'\\' || byte.is_ascii_alphanumeric()) =>
            {
                inner.into()
            }
            _ => self.string().unwrap_or_default().into_bytes().into(),
        }
    }

    /// An object's keys and values, in order. Anything else has none.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Raw<'a>, Raw<'a>)> + use<'a> {
        self.children(self.is_object(), |scanner| {
            Some((scanner.key().ok()?, scanner.value().ok()?))
        })
    }

    /// An array's items, in order. Anything else has none.
    pub(crate) fn items(&self) -> impl Iterator<Item = Raw<'a>> + use<'a> {
        self.children(self.is_array(), |scanner| scanner.value().ok())
    }

    /// The value under `key`: the last one, as in JavaScript.
    pub(crate) fn get(&self, key: &str) -> Option<Raw<'a>> {
        let matching = self.entries().filter(|(name, _)| *name.name() == *key.as_bytes());
        matching.last().map(|(_, value)| value)
    }

    /// Decodes the value. The scanner's depth limit bounds the recursion.
    pub(crate) fn to_value(self) -> Value {
        match self.bytes().first() {
            Some(b'{' | b'[') => {
                let mut scanner = Scanner::resume(self.text, self.start, usize::MAX);
                decode(&mut scanner, usize::MAX).unwrap_or_default()
            }
            Some(b'"') => self.string().into(),
            Some(b't' | b'f' | b'n') => self.as_bool().into(),
            _ => (self.as_number::<i64>().map(Number::from))
                .or_else(|| self.as_number::<u64>().map(Number::from))
                .or_else(|| self.as_number().and_then(Number::from_f64))
                .into(),
        }
    }

    pub(crate) fn to_object(self) -> Object {
        match self.is_object().then(|| self.to_value()) {
            Some(Value::Object(object)) => object,
            _ => Object::new(),
        }
    }

    /// Decodes the value into `object`, under `key`.
    pub(crate) fn add_to(self, object: &mut Object, key: Raw<'_>) {
        object.insert(key.string().unwrap_or_default(), self.to_value());
    }

    fn children<T>(
        &self,
        present: bool,
        child: fn(&mut Scanner<'a>) -> Option<T>,
    ) -> impl Iterator<Item = T> + use<'a, T> {
        let inside = if present { self.start + 1 } else { self.text.len() };
        let mut scanner = Scanner::resume(self.text, inside, usize::MAX);
        iter::from_fn(move || {
            scanner.eat(b',');
            child(&mut scanner)
        })
    }
}

/// Checks and decodes the next value in one pass. Going by spans would scan it again at every level.
pub(super) fn decode(scanner: &mut Scanner<'_>, max_depth: usize) -> Option<Value> {
    if scanner.eat(b'[') {
        let (mut items, max_depth) = (Vec::new(), max_depth.checked_sub(1)?);
        while !scanner.eat(b']') {
            if !items.is_empty() && !scanner.eat(b',') {
                return None;
            }
            items.push(decode(scanner, max_depth)?);
        }
        Some(items.into())
    } else if scanner.eat(b'{') {
        let (mut object, max_depth) = (Object::new(), max_depth.checked_sub(1)?);
        while !scanner.eat(b'}') {
            if !object.is_empty() && !scanner.eat(b',') {
                return None;
            }
            object.insert(scanner.key().ok()?.string()?, decode(scanner, max_depth)?);
        }
        Some(object.into())
    } else {
        scanner.value().ok().map(Raw::to_value)
    }
}

/// Inside a valid string only an escape ends a plain run. Escapes lie too close together for `memchr`.
#[inline]
fn next_escape(inside: &str) -> Option<usize> {
    Some(plain_run(inside.as_bytes())).filter(|at| *at < inside.len())
}

fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = next_escape(rest) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let escape = &rest[1..];
        if escape.starts_with('u') {
            let units = iter::from_fn(|| {
                let unit = u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok()?;
                rest = &rest[6..];
                Some(unit)
            });
            text.extend(
                char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)),
            );
            continue;
        }
        let mut chars = escape.chars();
        text.extend(chars.next().map(|escaped| match escaped {
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }));
        rest = chars.as_str();
    }
    text + rest
}
