//! Edits that splice the text, so that everything else stays byte for byte.

use std::{collections::HashMap, ops::Range};

use serde_json::Value;

use super::{
    Object,
    raw::Raw,
    write::{key_rank, new_line, pretty, write_string},
};

/// One valid object or array, being edited. What is added is laid out as the client would.
#[derive(Clone)]
pub(crate) struct Editor {
    text: Vec<u8>,
    /// Where the container lies in `text`, which may have white space around it.
    margins: (usize, usize),
    /// How many containers deep it stands, for indenting.
    level: usize,
}

impl Editor {
    pub(crate) fn new(valid: &[u8], level: usize) -> Self {
        let margins = (
            valid.len() - valid.trim_ascii_start().len(),
            valid.len() - valid.trim_ascii_end().len(),
        );
        Self { text: valid.to_vec(), margins, level }
    }

    pub(crate) fn object(level: usize) -> Self {
        Self::new(b"{}", level)
    }

    pub(crate) fn raw(&self) -> Raw<'_> {
        Raw::new(&self.text, self.margins.0..self.text.len() - self.margins.1)
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.text
    }

    /// Sets a key. A value that is already equal keeps its spelling.
    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if self.raw().get(key).is_none_or(|old| old.to_value() != value) {
            self.set_text(key, &pretty(&value, self.level + 1));
        }
    }

    /// Sets a key if there is a value, and otherwise leaves it alone.
    pub(crate) fn set_some(&mut self, key: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.set(key, value);
        }
    }

    /// Sets each key, or removes it where the value is `null`, which the client chokes on.
    pub(crate) fn merge(&mut self, changes: &Object) {
        if changes.is_empty() {
            return;
        }
        // A fixed number of passes, however many keys change.
        let is_removed = |key: Raw<'_>| Some(changes.get(&*key.as_str()?)?.is_null());
        let removed: Vec<bool> =
            self.raw().entries().map(|(key, _)| is_removed(key) == Some(true)).collect();
        self.remove_children(&removed);

        let present: HashMap<_, _> =
            self.raw().entries().filter_map(|(key, old)| Some((key.as_str()?, old))).collect();
        let (mut splices, mut added) = (Vec::new(), Vec::new());
        for (key, value) in changes.iter().filter(|(_, value)| !value.is_null()) {
            let text = pretty(value, self.level + 1);
            match present.get(key.as_str()) {
                Some(old) if old.to_value() == *value => {}
                Some(old) => splices.push((old.span(), text)),
                None => added.push((key_rank(key), entry(key, &text))),
            }
        }
        added.sort_by_key(|(rank, _)| *rank);
        let mut added = added.into_iter().peekable();
        for (key, _) in self.raw().entries() {
            let (at, rank) = (key.span().start, key_rank(&key.as_str().unwrap_or_default()));
            while let Some((_, new)) = added.next_if(|(own, _)| *own < rank) {
                splices.push((at..at, [new, self.separator()].concat()));
            }
        }
        self.splice_all(splices);
        self.push_all(added.map(|(_, new)| new));
    }

    pub(crate) fn remove(&mut self, key: &str) {
        let removed: Vec<bool> =
            self.raw().entries().map(|(name, _)| *name.name() == *key.as_bytes()).collect();
        self.remove_children(&removed);
    }

    /// Edits the container under `key`. If none of that kind is there, `empty` takes its place.
    pub(crate) fn edit<T>(
        &mut self,
        key: &str,
        empty: &[u8; 2],
        edit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let old =
            self.raw().get(key).map(|old| old.bytes()).filter(|old| old.first() == empty.first());
        let old = old.unwrap_or(empty);
        let mut child = Self::new(old, self.level + 1);
        let result = edit(&mut child);
        if child.text != old {
            self.set_text(key, &child.text);
        }
        result
    }

    /// Edits one item of an array, which must be a container.
    pub(crate) fn edit_item(&mut self, index: usize, edit: impl FnOnce(&mut Self)) {
        let Some(span) = self.raw().items().nth(index).map(|item| item.span()) else { return };
        let mut child = Self::new(&self.text[span.clone()], self.level + 1);
        edit(&mut child);
        self.text.splice(span, child.text);
    }

    /// Appends to an array.
    pub(crate) fn push(&mut self, item: &[u8]) {
        self.insert_child(usize::MAX, item);
    }

    /// Appends several children in one pass.
    pub(crate) fn push_all(&mut self, children: impl Iterator<Item = Vec<u8>>) {
        let joined = children.collect::<Vec<_>>().join(&self.separator()[..]);
        if !joined.is_empty() {
            self.push(&joined);
        }
    }

    /// Keeps only those items of an array.
    pub(crate) fn retain(&mut self, mut keep: impl FnMut(usize, Raw<'_>) -> bool) {
        let removed: Vec<bool> =
            self.raw().items().enumerate().map(|(index, item)| !keep(index, item)).collect();
        self.remove_children(&removed);
    }

    fn set_text(&mut self, key: &str, value: &[u8]) {
        if let Some(span) = self.raw().get(key).map(|old| old.span()) {
            self.text.splice(span, value.iter().copied());
            return;
        }
        let rank = key_rank(key);
        let ranks_after =
            |(name, _): (Raw<'_>, _)| name.as_str().is_some_and(|name| key_rank(&name) > rank);
        let index =
            if rank == u32::MAX { None } else { self.raw().entries().position(ranks_after) };
        self.insert_child(index.unwrap_or(usize::MAX), &entry(key, value));
    }

    /// Replaces ranges that do not overlap. Insertions at one place keep their order.
    fn splice_all(&mut self, mut splices: Vec<(Range<usize>, Vec<u8>)>) {
        splices.sort_by_key(|(place, _)| place.start);
        let (mut text, mut copied) = (Vec::with_capacity(self.text.len()), 0);
        for (place, new) in splices {
            text.extend(&self.text[copied..place.start]);
            text.extend(new);
            copied = place.end;
        }
        text.extend(&self.text[copied..]);
        self.text = text;
    }

    fn separator(&self) -> Vec<u8> {
        let mut separator = vec![b','];
        new_line(&mut separator, self.level + 1);
        separator
    }

    fn children(&self) -> Vec<Range<usize>> {
        let entries = self.raw().entries().map(|(key, value)| key.span().start..value.span().end);
        entries.chain(self.raw().items().map(|item| item.span())).collect()
    }

    fn inside(&self) -> Range<usize> {
        let span = self.raw().span();
        span.start + 1..span.end - 1
    }

    fn insert_child(&mut self, index: usize, child: &[u8]) {
        let mut line = Vec::new();
        new_line(&mut line, self.level + 1);
        let children = self.children();
        let (place, text) = match (children.get(index), children.last()) {
            (Some(next), _) => (next.start..next.start, [child, b",", &line].concat()),
            (None, Some(last)) => (last.end..last.end, [b",", &line[..], child].concat()),
            (None, None) => {
                let mut text = [&line, child].concat();
                new_line(&mut text, self.level);
                (self.inside(), text)
            }
        };
        self.text.splice(place, text);
    }

    fn remove_children(&mut self, removed: &[bool]) {
        if removed.contains(&true) {
            let kept = without(&self.text, self.inside(), &self.children(), |index| removed[index]);
            self.text = kept.concat();
        }
    }
}

fn entry(key: &str, value: &[u8]) -> Vec<u8> {
    let mut entry = Vec::new();
    write_string(&mut entry, key);
    entry.extend(b": ");
    entry.extend(value);
    entry
}

/// The pieces of `text` that remain when some children leave the container around `inside`.
pub(crate) fn without<'a>(
    text: &'a [u8],
    inside: Range<usize>,
    children: &[Range<usize>],
    removed: impl Fn(usize) -> bool,
) -> Vec<&'a [u8]> {
    let mut kept = (0..children.len()).filter(|index| !removed(*index));
    let (Some(first_kept), Some(first), Some(last)) =
        (kept.next(), children.first(), children.last())
    else {
        return vec![&text[..inside.start], &text[inside.end..]];
    };
    let mut pieces = vec![&text[..first.start], &text[children[first_kept].clone()]];
    // Each later child brings the separator that stood before it.
    pieces.extend(kept.map(|index| &text[children[index - 1].end..children[index].end]));
    pieces.push(&text[last.end..]);
    pieces
}
