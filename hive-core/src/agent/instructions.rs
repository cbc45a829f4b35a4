//! Giving an agent the CLAUDE.md files of a folder whose settings it does not load.
//!
//! The client reads the CLAUDE.md of a folder that `--add-dir` names. That must not be the untrusted
//! folder itself (see "plugins of added folders" in `releases`), so it is one of Hive's, whose file
//! imports the others.

use std::path::{Path, PathBuf};

use super::Agent;
use crate::{
    documents::Unparsed,
    error::Result,
    store::{Operation, Write, real_path, writer_lock_for},
};

pub(super) const INSTRUCTIONS_VARIABLE: &str = "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD";

const FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];

impl Agent {
    /// Writes the folder to add, and gives it. `None` if there are no instructions. `cwd` is a real path.
    pub(super) fn write_instructions(
        &self,
        op: Operation<'_>,
        cwd: &Path,
    ) -> Result<Option<PathBuf>> {
        let text = instructions_for(op, cwd)?;
        if text.is_empty() {
            return Ok(None);
        }
        let folder = self.files.instructions(self.name());
        let path = folder.join(FILES[0]);
        self.files.write(op, Write::unsynced(&writer_lock_for(&path)), |plan| {
            plan.need_folder(folder.parent().unwrap_or(&folder));
            plan.need_folder(&folder);
            self.files.assume_alive(plan)?;
            let loaded = plan.load::<Unparsed>(&path)?;
            plan.put(&loaded.file, &[&text])
        })?;
        Ok(Some(folder))
    }
}

/// The outermost come first, as in the client.
fn instructions_for(op: Operation<'_>, cwd: &Path) -> Result<String> {
    let users_own = real_path::of_directory(&op.root().join(FILES[0]))?;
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
                    format!(
                        "From {file:?}:\n\n{}\n\n",
                        String::from_utf8_lossy(content.file.bytes())
                    )
                }
            };
        }
    }
    Ok(text)
}
