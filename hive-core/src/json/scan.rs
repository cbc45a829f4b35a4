//! A validating scanner that finds where values begin and end, and builds nothing.

use super::raw::Raw;
use crate::error::{Error, ErrorKind, Result};

/// Where and why a text stops being JSON.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScanError {
    pub(crate) offset: usize,
    /// `None` when the text is nested too deeply.
    expected: Option<&'static str>,
}

type Scan<T> = Result<T, ScanError>;

impl ScanError {
    pub(crate) fn explain(self, text: &[u8]) -> Error {
        let before = &text[..self.offset.min(text.len())];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |at| at + 1) + 1;
        let place = format!("line {line}, column {column} (byte {})", before.len());
        match self.expected {
            None => Error::new(
                ErrorKind::TooLarge,
                format!("the JSON is nested too deeply at {place}"),
                "Flatten it, or raise `max_depth`",
            ),
            Some(_) if text.trim_ascii().is_empty() => Error::corrupt("the file is empty"),
            Some(expected) if before.len() == text.len() => {
                Error::corrupt(format!("the JSON is cut off at {place}: expected {expected}"))
            }
            Some(expected) => {
                let found = common_slip(before, &text[before.len()..]);
                let found = found.map(|slip| format!(", but found {slip}")).unwrap_or_default();
                Error::corrupt(format!("invalid JSON at {place}: expected {expected}{found}"))
            }
        }
    }
}

/// Names what people put in JSON by hand, or with a lenient tool.
fn common_slip(before: &[u8], rest: &[u8]) -> Option<&'static str> {
    match rest {
        [b']' | b'}', ..] if before.trim_ascii_end().ends_with(b",") => Some("a trailing comma"),
        [b'/', b'/' | b'*', ..] | [b'#', ..] => Some("a comment"),
        [0, ..] => Some("a zero byte, as in UTF-16 without a BOM"),
        [b'`', b'`', b'`', ..] => Some("a Markdown fence"),
        _ if rest.starts_with(b"NaN") || rest.starts_with(b"Infinity") => Some("NaN or Infinity"),
        _ => None,
    }
}

/// Accepts exactly what `JSON.parse` accepts. It takes the text's encoding on trust.
pub(crate) struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    depth_left: usize,
    /// The closing bracket of each open container. A stack, so that deep nesting needs no
    /// recursion.
    closers: Vec<u8>,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a [u8], max_depth: usize) -> Self {
        Self::resume(text, 0, max_depth)
    }

    pub(crate) fn resume(text: &'a [u8], at: usize, max_depth: usize) -> Self {
        Self { text, at, depth_left: max_depth, closers: Vec::new() }
    }

    /// The next byte that is not white space.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        let mut at = self.at;
        // A transcript has no white space, and is scanned by the gigabyte.
        if let Some(&byte @ b'!'..) = self.text.get(at) {
            return Some(byte);
        }
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.text.get(at) {
            at += 1;
        }
        self.at = at;
        self.text.get(at).copied()
    }

    /// Passes `byte` if it comes next.
    #[inline]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    pub(crate) fn expect(&mut self, byte: u8, expected: &'static str) -> Scan<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.error(expected)) }
    }

    pub(crate) fn end(&mut self) -> Scan<()> {
        self.peek().map_or(Ok(()), |_| Err(self.error("the end of the file")))
    }

    /// Passes one whole value.
    // Left to the compiler, this is sometimes a call, which slows a first read by a tenth.
    #[inline(always)]
    pub(crate) fn value(&mut self) -> Scan<Raw<'a>> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'{' | b'[') => self.container()?,
            _ => self.scalar()?,
        }
        Ok(self.since(start))
    }

    /// Passes one value and, if it is an object, shows each key and value on the way.
    #[inline]
    pub(crate) fn value_with(&mut self, entry: impl FnMut(Raw<'a>, Raw<'a>)) -> Scan<Raw<'a>> {
        self.value_like(None, |key| key, entry)
    }

    /// The same, but showing what `label` makes of each key.
    ///
    /// `shape` remembers the last object's text between its values. Where this one has the same,
    /// as the rows of a file nearly always do, that text needs no scanning and no label.
    #[inline]
    pub(crate) fn value_like<L: Copy>(
        &mut self,
        mut shape: Option<&mut Vec<(&'a [u8], L)>>,
        label: impl Fn(Raw<'a>) -> L,
        mut entry: impl FnMut(L, Raw<'a>),
    ) -> Scan<Raw<'a>> {
        if self.peek() != Some(b'{') || self.depth_left == 0 {
            return self.value();
        }
        let start = self.at;
        self.at += 1;
        self.depth_left -= 1;
        for position in 0.. {
            let before = self.at;
            let known = match shape.as_ref().and_then(|shape| shape.get(position)) {
                Some((lead_in, known)) if self.text[before..].starts_with(lead_in) => {
                    self.at += lead_in.len();
                    *known
                }
                _ if self.eat(b'}') => break,
                _ => {
                    if position > 0 {
                        self.expect(b',', "`,` or `}`")?;
                    }
                    let new = label(self.key()?);
                    if let Some(shape) = &mut shape {
                        shape.truncate(position);
                        shape.push((&self.text[before..self.at], new));
                    }
                    new
                }
            };
            entry(known, self.value()?);
        }
        self.depth_left += 1;
        Ok(self.since(start))
    }

    /// Passes a key and its colon.
    #[inline(always)]
    pub(crate) fn key(&mut self) -> Scan<Raw<'a>> {
        if self.peek() != Some(b'"') {
            return Err(self.error("a key in double quotes"));
        }
        let start = self.at;
        self.string()?;
        let key = self.since(start);
        self.expect(b':', "`:`")?;
        Ok(key)
    }

    fn container(&mut self) -> Scan<()> {
        self.closers.clear();
        loop {
            if let Some(opener @ (b'{' | b'[')) = self.peek() {
                if self.closers.len() >= self.depth_left {
                    return Err(ScanError { offset: self.at, expected: None });
                }
                self.at += 1;
                let closer = if opener == b'{' { b'}' } else { b']' };
                if !self.eat(closer) {
                    self.closers.push(closer);
                    if closer == b'}' {
                        self.key()?;
                    }
                    continue;
                }
            } else {
                self.scalar()?;
            }
            loop {
                let Some(&closer) = self.closers.last() else { return Ok(()) };
                if self.eat(b',') {
                    if closer == b'}' {
                        self.key()?;
                    }
                    break;
                }
                self.expect(closer, if closer == b'}' { "`,` or `}`" } else { "`,` or `]`" })?;
                self.closers.pop();
            }
        }
    }

    #[inline(always)]
    fn scalar(&mut self) -> Scan<()> {
        match self.text.get(self.at) {
            Some(b'"') => self.string(),
            Some(b't') => self.word(b"true"),
            Some(b'f') => self.word(b"false"),
            Some(b'n') => self.word(b"null"),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => Err(self.error("a value")),
        }
    }

    #[inline]
    fn word(&mut self, word: &[u8]) -> Scan<()> {
        if !self.text[self.at..].starts_with(word) {
            return Err(self.error("a value"));
        }
        self.at += word.len();
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Scan<()> {
        let inside = &self.text[self.at + 1..];
        let plain = plain_run(inside);
        if inside.get(plain) == Some(&b'"') {
            self.at += plain + 2;
            return Ok(());
        }
        self.escaped_string(&inside[plain..])
    }

    /// Passes the rest of a string.
    #[inline(never)]
    fn escaped_string(&mut self, mut rest: &'a [u8]) -> Scan<()> {
        let expected = loop {
            rest = &rest[plain_run(rest)..];
            rest = match rest {
                [b'"', after @ ..] => {
                    self.at = self.text.len() - after.len();
                    return Ok(());
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', after @ ..] => {
                    after
                }
                [b'\\', b'u', a, b, c, d, after @ ..]
                    if [*a, *b, *c, *d].iter().all(u8::is_ascii_hexdigit) =>
                {
                    after
                }
                [b'\\', ..] => break "an escape such as `\\n` or `\\u00e9`",
                _ => break "a closing `\"`",
            };
            // A text with one escape tends to have many, as a file's lines do.
            rest = &rest[simple_run(rest)..];
        };
        self.at = self.text.len() - rest.len();
        Err(self.error(expected))
    }

    fn number(&mut self) -> Scan<()> {
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.digits()?;
        }
        if self.skip_one_of(b".") {
            self.digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self) -> Scan<()> {
        let count = self.text[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.error("a digit")) } else { Ok(()) }
    }

    #[inline(always)]
    fn skip_one_of(&mut self, bytes: &[u8]) -> bool {
        let found = self.text.get(self.at).is_some_and(|byte| bytes.iter().any(|it| it == byte));
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn since(&self, start: usize) -> Raw<'a> {
        Raw::new(self.text, start..self.at)
    }

    #[cold]
    fn error(&self, expected: &'static str) -> ScanError {
        ScanError { offset: self.at, expected: Some(expected) }
    }
}

/// The length up to the first quote, backslash or control character, eight bytes at a time.
#[inline(always)]
pub(super) fn plain_run(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 255;
    let below = |word: u64, bound: u8| word.wrapping_sub(EACH * u64::from(bound)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (EACH * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let stops = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (EACH << 7);
        if stops != 0 {
            return index * 8 + stops.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..b' ');
    words.len() * 8 + tail.iter().take_while(is_plain).count()
}

/// The length of a start that is certainly inside the string, and valid: it has no control
/// character, no bare quote and only the commonest escapes. It ends between two characters.
///
/// The inner loop has no branch, so that the compiler makes vector instructions of it.
#[inline]
fn simple_run(bytes: &[u8]) -> usize {
    const BLOCK: usize = 32;
    let mut at = 0;
    while let Some(block) = bytes[at..].first_chunk::<{ BLOCK + 1 }>() {
        let mut stops = block[0] == b'"';
        for (&byte, &next) in block[..BLOCK].iter().zip(&block[1..]) {
            let (is_escape, is_quote) = (byte == b'\\', next == b'"');
            let is_common = is_quote | (next == b'n') | (next == b't') | (next == b'r');
            stops |= (byte < b' ') | (is_escape & !is_common) | (is_quote & !is_escape);
        }
        if stops {
            break;
        }
        at += BLOCK + usize::from(block[BLOCK - 1] == b'\\');
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Mostly what a long text is made of, and now and then something that ends or spoils it.
    const PIECES: &str = r#"((a{0,40}|é|\\n|\\"|\\t){0,12}(\\\\|\\u00e9|\\/|\\x|\\|"|\n)?){0,4}"#;

    proptest! {
        #[test]
        fn a_long_string_ends_where_serde_json_says(inside in PIECES) {
            let text = format!("\"{inside}\"{}", " ".repeat(40));
            let mut values = serde_json::Deserializer::from_str(&text).into_iter::<String>();
            let expected = values.next().and_then(Result::ok).map(|_| values.byte_offset());
            let found = Scanner::new(text.as_bytes(), 1).value().ok();
            prop_assert_eq!(found.map(|value| value.span().end), expected);
        }
    }
}
