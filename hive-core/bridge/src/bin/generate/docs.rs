//! Rust's doc comments, reworded for the other languages.

use hive_bridge::{
    Language,
    table::{Param, Type},
};
use hive_core::reflect::Shape;

use crate::model::{Model, required};

impl Model {
    /// The paragraphs of a doc comment, up to its first Rust example.
    pub(crate) fn paragraphs(&self, language: Language, docs: &[&str]) -> Vec<String> {
        let prose: Vec<&str> =
            docs.iter().map(|line| line.trim()).take_while(|line| *line != "```").collect();
        let paragraphs = prose.split(|line| line.is_empty()).map(|lines| lines.join(" "));
        // A sentence about `From` holds only in Rust.
        let is_for_all = |sentence: &&str| !sentence.contains(" converts into ");
        let reword = |paragraph: String| {
            let text = paragraph.split_inclusive(". ").filter(is_for_all).collect::<String>();
            let text = without_links(text.trim_end()).replace("::", ".");
            let text = language.spell_in(&text, |name| self.names.contains(name));
            match language {
                Language::Python => text.replace(" set to null", " set to `None`"),
                Language::Node => text.replace("`None`", "`null`"),
            }
        };
        paragraphs.map(reword).filter(|paragraph| !paragraph.is_empty()).collect()
    }

    /// An option's or a field's docs, with the unit if it is a duration.
    pub(crate) fn describe(&self, language: Language, param: &Param) -> String {
        let unit = match (param.of, language) {
            (Type::Value(shape), _) if !matches!(required(shape), Shape::Duration) => "",
            (Type::Value(_), Language::Python) => " Give it in seconds.",
            (Type::Value(_), Language::Node) => " Give it in milliseconds.",
            _ => "",
        };
        self.paragraphs(language, param.docs).join(" ") + unit
    }
}

/// Turns ``[`Task`](crate::Task)`` and ``[`Task`]`` into `` `Task` ``.
fn without_links(text: &str) -> String {
    let mut parts = text.split("`]");
    let first = parts.next().unwrap_or_default();
    let after_target = |part: &'_ str| match part.split_once(')') {
        Some((_, rest)) if part.starts_with('(') => rest.to_owned(),
        _ => part.to_owned(),
    };
    parts.fold(first.to_owned(), |text, part| text + "`" + &after_target(part)).replace("[`", "`")
}

/// Breaks a paragraph into lines of at most that width, since neither formatter does.
pub(crate) fn wrap(paragraph: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < width => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
