//! The Node package.

mod calls;
mod options;
mod records;
mod types;

use hive_bridge::{Language, table::Param};

use crate::{docs::wrap, join, model::Model};

pub(crate) fn files(model: &Model) -> Vec<(&'static str, String)> {
    let files = [
        ("records.ts", records::file(model)),
        ("options.ts", options::file(model)),
        ("handles.ts", calls::file(model)),
    ];
    let with_imports = |(name, text): &(&'static str, String)| {
        let others = files.iter().filter(|(other, _)| other != name && *other != "handles.ts");
        let generated = others
            .map(|(other, text)| (format!("./{}", other.trim_end_matches(".ts")), exports(text)));
        let written =
            WRITTEN.iter().map(|(module, names)| (format!("../{module}"), names.to_vec()));
        let imports =
            join(written.chain(generated), "", |(module, names)| import(&module, names, text));
        (*name, format!("{imports}\n{text}"))
    };
    files.iter().map(with_imports).collect()
}

/// What the hand-written modules offer to the generated ones.
const WRITTEN: [(&str, &[&str]); 8] = [
    ("arguments", &["surplus"]),
    ("errors", &["type Failure"]),
    ("exit", &["ClosedAtExit"]),
    ("functions", &["type Gate", "type OptionsForTask", "type TaskCheck", "type Tool"]),
    ("handle", &["type CallOptions", "EventSource", "Handle", "type WaitOptions", "callFunction"]),
    ("prices", &["usedPrices"]),
    ("schema", &["type Schema"]),
    (
        "values",
        &[
            "Json",
            "JsonObject",
            "Listing",
            "Needing",
            "OpenSet",
            "PathLike",
            "Timestamp",
            "TypedResult",
        ],
    ),
];

fn exports(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.strip_prefix("export ")?.split(' ').nth(1)).collect()
}

/// Imports those of the names that the code uses.
fn import(module: &str, mut names: Vec<&str>, text: &str) -> String {
    let code = text.lines().filter(|line| !line.starts_with("/**") && !line.starts_with(" *"));
    let words: Vec<&str> =
        code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).collect();
    names.retain(|name| words.contains(&name.trim_start_matches("type ")));
    let only_types = module.starts_with("./")
        || module == "../values"
        || names.iter().all(|name| name.starts_with("type "));
    let names = names.join(", ");
    match (if only_types { names.replace("type ", "") } else { names }, only_types) {
        (names, _) if names.is_empty() => names,
        (names, true) => format!("import type {{ {names} }} from {module:?};\n"),
        (names, false) => format!("import {{ {names} }} from {module:?};\n"),
    }
}

fn comment(paragraphs: &[String]) -> String {
    let blocks = paragraphs.iter().filter(|it| !it.is_empty()).map(|it| wrap(it, 91));
    match &blocks.collect::<Vec<_>>()[..] {
        [] => String::new(),
        [block] if block.len() == 1 => format!("/** {} */\n", block[0]),
        blocks => {
            let text = join(blocks, " *\n", |lines| join(lines, "", |line| format!(" * {line}\n")));
            format!("/**\n{text} */\n")
        }
    }
}

fn docs(model: &Model, docs: &[&str]) -> String {
    comment(&model.paragraphs(Language::Node, docs))
}

/// A member of an interface, with its docs.
fn member(model: &Model, param: &Param, declaration: String) -> String {
    format!("{}{declaration};\n", comment(&[model.describe(Language::Node, param)]))
}
