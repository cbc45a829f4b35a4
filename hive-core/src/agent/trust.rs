//! Whether an agent's folder is trusted, and what is left out if it is not.
//!
//! A headless client asks nobody, and would run the hooks and servers of any folder. So Hive goes by the
//! answers that the user has given in a terminal.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{
    error::{Error, Result, list_or_none},
    format::trust::TrustedFolders,
    layout::documents::Unparsed,
    store::{Operation, real_path},
};

const GIT: &str = ".git";
const CONFIG_FOLDER: &str = ".claude";

/// What a folder can configure, beside its instructions.
const SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const SERVERS: &str = ".mcp.json";
const DEFINITIONS: [&str; 4] = ["agents", "commands", "rules", "skills"];

const REMEDY: &str = "Trust the folder in Claude Code, or give `trust_folder`";

pub(super) enum Trust {
    /// The user has trusted this very folder.
    Own,
    /// It comes from another folder, or from the program.
    Given,
    Missing,
}

/// How far the client's state in that file trusts the folder, which is a real path.
///
/// As in the client, trust reaches down to subfolders, but not into another repository: a fresh clone
/// under a trusted folder is not trusted. A worktree counts as its main checkout.
pub(super) fn of(op: Operation<'_>, client_state: &Path, folder: &Path) -> Result<Trust> {
    let state = op.load::<TrustedFolders>(&real_path::of_directory(client_state)?)?;
    let trusted = state.content.as_ref().map_or(&[][..], |folders| &folders.0);
    let is_listed = |real: &Path| {
        // The names are compared first, since a folder on a dead mount would hang.
        let mut alike = trusted.iter().filter(|it| it.file_name() == real.file_name());
        alike.any(|it| real_path::of_directory(it).is_ok_and(|it| it == real))
    };
    let project = project_folders(op, folder)?;
    if let Some(distance) = project.iter().position(|it| is_listed(it)) {
        return Ok(if distance == 0 { Trust::Own } else { Trust::Given });
    }
    let top = project.last().copied().unwrap_or(folder);
    let main = main_checkout(op, top)?.filter(|main| is_listed(main));
    Ok(main.map_or(Trust::Missing, |_| Trust::Given))
}

/// One error for each file or folder of its own that an agent in that untrusted folder goes without.
pub(super) fn left_out(
    op: Operation<'_>,
    folder: &Path,
    home: Option<&Path>,
) -> Result<Vec<Error>> {
    let mut all = Vec::new();
    let mut add = |path: &Path, what: &str| {
        let reason = format!("the folder is not trusted, so the agent goes without {what}");
        all.push(Error::conflict(reason, REMEDY).at(path));
    };
    for above in project_folders(op, folder)? {
        if op.exists(&above.join(SERVERS))? {
            add(&above.join(SERVERS), "these MCP servers");
        }
        // That is the user's own configuration, which does apply.
        if Some(above) == home || above.join(CONFIG_FOLDER) == op.root() {
            continue;
        }
        for path in SETTINGS.map(|file| above.join(file)) {
            match op.load::<Value>(&path).as_ref().map(|loaded| &loaded.content) {
                Ok(None) => {}
                Ok(Some(Value::Object(keys))) if keys.is_empty() => {}
                Ok(Some(Value::Object(keys))) => {
                    let keys =
                        keys.keys().take(20).map(|key| format!("{:.40}", format!("{key:?}")));
                    add(&path, &format!("these settings: {}", list_or_none(keys)));
                }
                _ => add(&path, "these settings"),
            }
        }
        for kind in DEFINITIONS {
            let path = above.join(CONFIG_FOLDER).join(kind);
            if op.exists(&path)? {
                add(&path, &format!("these {kind}"));
            }
        }
    }
    Ok(all)
}

/// One error for each of a trusted folder's settings files that is damaged. The client loads
/// nothing from such a file, not even its `deny` rules.
pub(super) fn damaged_settings(op: Operation<'_>, folder: &Path) -> Result<Vec<Error>> {
    let mut all = Vec::new();
    for path in SETTINGS.map(|file| folder.join(file)) {
        all.extend(Error::set_aside(op.load::<Value>(&path).map(drop))?.map(|error| {
            let reason = format!("these settings may not apply: {}", error.reason());
            Error::new(error.kind(), reason, "Mend the file by hand").at(&path)
        }));
    }
    Ok(all)
}

/// The tools that a folder's settings allow. Recent clients load its other settings unasked, but these
/// only if their user has trusted that very folder.
pub(super) fn allow_rules(op: Operation<'_>, folder: &Path) -> Result<Vec<String>> {
    let mut rules = Vec::new();
    for path in SETTINGS.map(|file| folder.join(file)) {
        // The client loads nothing from a damaged one either.
        let Some(loaded) = Error::unless_damaged(op.load::<Value>(&path))? else { continue };
        let allowed = loaded.content.iter().filter_map(|it| it["permissions"]["allow"].as_array());
        rules.extend(allowed.flatten().filter_map(Value::as_str).map(str::to_owned));
    }
    Ok(rules)
}

/// The folder and those above it, up to the top of its repository if it is in one.
fn project_folders<'a>(op: Operation<'_>, folder: &'a Path) -> Result<Vec<&'a Path>> {
    let mut folders = Vec::new();
    for above in folder.ancestors() {
        folders.push(above);
        if op.exists(&above.join(GIT))? {
            break;
        }
    }
    Ok(folders)
}

/// `None` unless that is the top of a worktree. Its `.git` file can claim any repository, so the
/// repository must name the worktree in turn.
fn main_checkout(op: Operation<'_>, top: &Path) -> Result<Option<PathBuf>> {
    let link = top.join(GIT);
    let Some(entry) = path_in(op, &link, "gitdir:")? else { return Ok(None) };
    let git_folder = entry.parent().filter(|it| it.ends_with("worktrees")).and_then(Path::parent);
    let main = git_folder.filter(|it| it.ends_with(GIT)).and_then(Path::parent);
    let is_named = path_in(op, &entry.join("gitdir"), "")? == Some(link);
    Ok(main.filter(|_| is_named).map(Path::to_owned))
}

/// The real path that one of git's small files holds after that prefix.
fn path_in(op: Operation<'_>, file: &Path, prefix: &str) -> Result<Option<PathBuf>> {
    if op.file_size(file)?.is_none() {
        return Ok(None);
    }
    let loaded = op.load::<Unparsed>(file)?;
    let text = String::from_utf8_lossy(loaded.file.bytes());
    let path = text.strip_prefix(prefix).map(|path| file.with_file_name("").join(path.trim()));
    path.as_deref().map(real_path::of_directory).transpose()
}
