//! How names become paths, and which names Hive accepts.

use crate::error::{Error, ErrorKind, Result};

/// Where the client leaves the mail of an agent that does not know its team. Nobody reads it.
pub(crate) const DEFAULT_TEAM: &str = "default";

const LONGEST_NEW_NAME: usize = 64;

/// Leaves room for `.json.lock` in a 255-byte file name.
const LONGEST_NAME: usize = 240;

/// The folder of a team's config, and of its lead's task list.
pub(crate) fn config_folder(team: &str) -> String {
    dashed(team, |c| c.is_ascii_alphanumeric()).to_ascii_lowercase()
}

/// The folder of a team's inboxes, an inbox file's stem, or any other task list's folder.
pub(crate) fn path_name(name: &str) -> String {
    dashed(name, |c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

fn dashed(name: &str, keep: fn(char) -> bool) -> String {
    let replace = |c: char| if keep(c) { (c, 1) } else { ('-', c.len_utf16()) };
    name.chars().map(replace).flat_map(|(c, count)| std::iter::repeat_n(c, count)).collect()
}

/// Whether this is a team's folder as an exiting lead renames it, just before removing it.
pub(crate) fn is_deleted_team(folder: &str) -> bool {
    folder.rsplit_once(".deleted-").is_some_and(|(_, id)| {
        id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
    })
}

/// Whether two names would share a file on some filesystem.
pub(crate) fn collide(a: &str, b: &str) -> bool {
    path_name(a).eq_ignore_ascii_case(&path_name(b))
}

pub(crate) fn collision(what: &str, name: &str, existing: &str) -> Error {
    let reason = if name == existing {
        format!("the {what} {name:?} already exists")
    } else {
        format!("the {what} {name:?} would share its files with {existing:?}")
    };
    Error::new(ErrorKind::AlreadyExists, reason, "Use the existing one, or choose another name")
}

/// Refuses what cannot safely be one part of a path, on any system.
pub(crate) fn check(what: &str, name: &str) -> Result<()> {
    let fault = if name.is_empty() {
        "is empty"
    } else if name.len() > LONGEST_NAME {
        "is too long for a file name"
    } else if name.starts_with('.') || name.contains(['/', '\\']) {
        "looks like a path"
    } else if name.contains(char::is_control) {
        "holds a control character"
    } else if is_device(name) {
        "is a device name on Windows"
    } else {
        return Ok(());
    };
    let shown: String = name.chars().take(LONGEST_NEW_NAME).collect();
    Err(Error::invalid(format!("the {what} {shown:?} {fault}"), "Use letters, digits and `-`"))
}

/// Whether the name can be a folder's name as it stands. A colon makes a drive on Windows.
pub(crate) fn is_literal(name: &str) -> bool {
    check("name", name).is_ok() && !name.contains(':')
}

/// A new team's name must be one that both mappings leave alone, or the team would be split.
pub(crate) fn check_new_team(name: &str) -> Result<()> {
    check("team name", name)?;
    let folder = config_folder(name);
    if folder == name && !name.starts_with('-') && name.len() <= LONGEST_NEW_NAME {
        return Ok(());
    }
    Err(Error::invalid(
        format!("the client would not keep a team named {name:?} in one folder of that name"),
        "Use up to 64 lower-case letters, digits and `-`, starting with a letter or digit",
    ))
}

pub(crate) fn check_new_member(name: &str) -> Result<()> {
    check("member name", name)?;
    if path_name(name) == name && !name.starts_with(['-', '_']) && name.len() <= LONGEST_NEW_NAME {
        return Ok(());
    }
    Err(Error::invalid(
        format!("the client does not accept the member name {name:?}"),
        "Use up to 64 letters, digits, `_` and `-`, starting with a letter or digit",
    ))
}

/// A peer's name is shown to models and people as it stands, inside an attribute.
pub(crate) fn check_peer(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_alphanumeric() || " ._-".contains(c);
    let shown: String = name.chars().take(LONGEST_NEW_NAME).collect();
    if !name.is_empty() && shown.trim() == name && name.chars().all(is_plain) {
        return Ok(());
    }
    Err(Error::invalid(
        format!("{shown:?} cannot be a peer's name"),
        "Use up to 64 letters, digits, spaces, `.`, `_` and `-`, with no space at either end",
    ))
}

/// An id is its file's stem, so it is never mapped: that could reach another task.
pub(crate) fn check_task_id(id: &str) -> Result<()> {
    check("task id", id)?;
    if is_literal(id) {
        return Ok(());
    }
    Err(Error::invalid(format!("{id:?} is not a task id"), "Use an id from the task list"))
}

/// A file that an app keeps in a team's folder, such as `kanban.json` or `members.meta.json`.
pub(crate) fn check_app_file(name: &str) -> Result<()> {
    check("file name", name)?;
    // `a.json.json` would queue on `a.json.lock`, which is the client's lock of `a.json`.
    let is_own = |stem: &str| {
        stem.split('.').all(|part| !part.is_empty() && path_name(part) == part)
            && !stem.split('.').skip(1).any(|part| part.eq_ignore_ascii_case("json"))
            && !stem.eq_ignore_ascii_case("config")
    };
    if name.strip_suffix(".json").is_some_and(is_own) {
        return Ok(());
    }
    let remedy = "Use letters, digits, `_`, `-` and dots, then `.json` once, but not `config.json`";
    Err(Error::invalid(format!("{name:?} cannot be an app's own file"), remedy))
}

fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
    // Windows takes these three for digits.
    let stem = stem.replace(['¹', '²', '³'], "1");
    let is_port = matches!(stem.as_bytes().split_last(), Some((b'0'..=b'9', b"com" | b"lpt")));
    is_port || ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&&*stem)
}
