//! The rules of the source's layout, checked on its tokens.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};

use crate::support::tree;

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each source file's path inside `src`, and its tokens.
fn sources() -> Vec<(PathBuf, Vec<String>)> {
    let folder = source_folder();
    let files = tree(&folder).into_iter().filter_map(|(path, file)| Some((path, file?.0)));
    let files = files.filter(|(path, _)| path.extension().is_some_and(|it| it == "rs"));
    let read = |(path, bytes): (PathBuf, Vec<u8>)| {
        let mut tokens = Vec::new();
        flatten(String::from_utf8(bytes).unwrap().parse().unwrap(), &mut tokens);
        (path.strip_prefix(&folder).unwrap().to_owned(), tokens)
    };
    files.map(read).collect()
}

/// Leaves out unit tests and attributes, which include the docs. Any bracket becomes a brace.
fn flatten(stream: TokenStream, tokens: &mut Vec<String>) {
    for tree in stream {
        match (tree, &tokens[..]) {
            (TokenTree::Group(_), [.., last]) if last == "#" => {}
            (TokenTree::Group(_), [.., a, b])
                if [a, b] == ["#", "!"] || [a, b] == ["mod", "tests"] => {}
            (TokenTree::Group(group), _) => {
                tokens.push("{".into());
                flatten(group.stream(), tokens);
                tokens.push("}".into());
            }
            (other, _) => tokens.push(other.to_string()),
        }
    }
}

/// The layer of each module. `lib.rs` lists the layers from the bottom up, between blank lines.
fn layers() -> BTreeMap<String, usize> {
    let lib = fs::read_to_string(source_folder().join("lib.rs")).unwrap();
    let mut layers = BTreeMap::new();
    for (layer, lines) in lib.lines().collect::<Vec<_>>().split(|line| line.is_empty()).enumerate()
    {
        let modules = lines.iter().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
        layers.extend(modules.map(|module| (module.to_owned(), layer)));
    }
    layers
}

/// The first segment of each path that starts at `crate`.
fn imported_modules(tokens: &[String]) -> Vec<&String> {
    let mut modules = Vec::new();
    for start in (3..tokens.len()).filter(|&at| tokens[at - 3..at] == ["crate", ":", ":"]) {
        let mut depth = 0;
        for (before, token) in tokens[start - 1..].iter().zip(&tokens[start..]) {
            match token.as_str() {
                "{" => depth += 1,
                "}" => depth -= 1,
                _ if depth == 0 || (depth == 1 && ["{", ","].contains(&&**before)) => {
                    modules.push(token)
                }
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    modules
}

#[test]
fn a_module_imports_only_from_lower_layers_and_by_real_paths() {
    let (layers, mut imports) = (layers(), 0);
    for (path, tokens) in sources().iter().filter(|(path, _)| !path.ends_with("lib.rs")) {
        let own = Path::new(path.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        // A macro's paths are resolved where it is used.
        for module in imported_modules(tokens).into_iter().filter(|_| own != "macros") {
            let is_lower = layers.get(module).is_some_and(|layer| *layer < layers[own]);
            assert!(is_lower || module == own, "{path:?} imports crate::{module}");
            imports += 1;
        }
    }
    assert!(imports > 300, "only {imports} imports were found");
}

#[test]
fn every_method_of_team_is_in_the_team_folder_or_with_what_it_starts() {
    let mut files = sources();
    files.retain(|(_, tokens)| tokens.windows(3).any(|it| it == ["impl", "Team", "{"]));
    assert!(files.len() > 5);
    // These two are built on teams.
    let is_in_place =
        |path: &Path| ["team", "watch", "timeline"].iter().any(|it| path.starts_with(it));
    files.iter().for_each(|(path, _)| assert!(is_in_place(path), "{path:?}"));
}

#[test]
fn no_type_name_is_used_twice() {
    let mut declared = BTreeMap::new();
    for (path, tokens) in sources() {
        for pair in tokens.windows(2) {
            let is_type = ["struct", "enum", "trait"].contains(&&*pair[0]);
            if is_type && pair[1].starts_with(char::is_uppercase) {
                let earlier = declared.insert(pair[1].clone(), path.clone());
                assert_eq!(earlier, None, "{} is also in {path:?}", pair[1]);
            }
        }
    }
    assert!(declared.contains_key("Task") && declared.contains_key("Operation"));
}

#[test]
fn only_one_file_names_client_releases() {
    let names_a_release = |bytes: &[u8]| bytes.windows(4).any(|it| it == b"2.1.");
    let mut files = tree(&source_folder());
    files.retain(|_, file| file.as_ref().is_some_and(|(bytes, _)| names_a_release(bytes)));
    assert_eq!(
        Vec::from_iter(files.into_keys()),
        [source_folder().join("format").join("releases.rs")]
    );
}
