//! Giving an agent the CLAUDE.md files of a folder whose settings it does not load.
//!
//! The client reads the CLAUDE.md of a folder that `--add-dir` names. That must not be the untrusted
//! folder itself (see "plugins of added folders" in `releases`), so it is one of Hive's, whose file
//! imports the others.
//!
//! A CLAUDE.md imports only from inside the client's own folder.

use std::path::Path;

use crate::{
    error::Result,
    layout::documents::Unparsed,
    store::{Operation, real_path},
};

pub(super) const INSTRUCTIONS_VARIABLE: &str = "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD";
pub(crate) const INSTRUCTIONS_FILE: &str = "CLAUDE.md";

const FILES: [&str; 3] = [INSTRUCTIONS_FILE, ".claude/CLAUDE.md", "CLAUDE.local.md"];

/// The text of that file, for a real path. The outermost come first, as in the client.
pub(super) fn instructions_for(op: Operation<'_>, cwd: &Path) -> Result<String> {
    let users_own = real_path::of_directory(&op.root().join(INSTRUCTIONS_FILE))?;
    let mut text = String::new();
    for folder in Vec::from_iter(cwd.ancestors()).into_iter().rev() {
        for name in FILES {
            let file = real_path::of_directory(&folder.join(name))?;
            // A symlink must not put some other file of the user's before the model.
            if !file.starts_with(folder) || file == users_own || op.file_size(&file)?.is_none() {
                continue;
            }
            // The client imports only from inside its own folder, and has no escape for these.
            let is_plain =
                |path: &&str| !path.contains(|it: char| it.is_control() || "#\\`*[<&".contains(it));
            text += &match file.to_str().filter(|_| folder == cwd).filter(is_plain) {
                Some(path) => format!("@{}\n\n", path.replace(' ', "\\ ")),
                None => {
                    let content = op.load::<Unparsed>(&file)?;
                    let (words, ..) = encoding_rs::UTF_8.decode(content.file.bytes());
                    format!("From {file:?}:\n\n{words}\n\n")
                }
            };
        }
    }
    Ok(text)
}
