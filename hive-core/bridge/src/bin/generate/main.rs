//! Writes the records and classes of the Python and Node packages. `scripts/generate` runs it, and
//! then formats what it wrote.

mod docs;
mod model;
mod python;
mod typescript;

use std::{env, error::Error, fs, path::PathBuf};

use crate::model::Model;

const NOTICE: &str = "Generated from the Rust types by `scripts/generate`. Do not edit it.";

fn main() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::args_os().nth(1).ok_or("usage: generate FOLDER")?);
    let model = Model::collect();
    let packages = [
        ("hive-py/python/hive_core", "#", python::files(&model)),
        ("hive-node/src/generated", "//", typescript::files(&model)),
    ];
    for (folder, comment, files) in packages {
        for (name, text) in files {
            let path = root.join(folder).join(name);
            fs::create_dir_all(path.parent().unwrap_or(&root))?;
            fs::write(path, format!("{comment} {NOTICE}\n\n{text}"))?;
        }
    }
    Ok(())
}

/// Joins what `write` gives for each item.
fn join<T>(
    items: impl IntoIterator<Item = T>,
    between: &str,
    write: impl FnMut(T) -> String,
) -> String {
    items.into_iter().map(write).collect::<Vec<_>>().join(between)
}

/// The words as string literals, which both languages write alike.
fn quoted<'a>(words: impl IntoIterator<Item = &'a &'a str>, between: &str) -> String {
    join(words, between, |word| format!("{word:?}"))
}
