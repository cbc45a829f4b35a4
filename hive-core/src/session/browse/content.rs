//! The whole of one item or result, also where the client has kept it in a file of its own.

use std::path::{Path, PathBuf};

use super::Browser;
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        cursor::Cursor,
        names,
        transcript::{
            item::{self, Item},
            line, row, tool,
        },
    },
    layout::{PROJECTS, TOOL_RESULTS},
    model::Content,
    session::session_files::SessionFiles,
    store::{Operation, tail, tail::LinesByOffset},
};

impl Browser {
    pub(crate) fn content(&self, op: Operation<'_>, cursor: &str) -> Result<Content> {
        let cursor: Cursor = cursor.parse()?;
        let files = self.files(op, Some(&cursor))?.ok_or_else(|| cursor.misfit())?;
        let source = self.source(op, &files, cursor.subagent.as_deref())?;
        let misfit = || cursor.misfit().at(&source.path);
        let text = LinesByOffset::open(op, &source.path)?.read(cursor.offset)?;
        let row = line::first_row(&text).filter(|row| cursor.is_of(row)).ok_or_else(misfit)?;
        let items = item::all(&row);
        let wanted = match cursor.item {
            Some(at) => items.get(at..=at).ok_or_else(misfit)?,
            None => &items,
        };
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for item in wanted {
            match item {
                Item::Text(_, text) | Item::Thinking(text) | Item::Summary(text) => {
                    texts.extend(text.string())
                }
                Item::Notice(text) => texts.push(text.clone()),
                Item::Image(block) => images.push(tool::image(*block)),
                Item::Call(_, call) => {
                    texts.push(String::from_utf8_lossy(call.input.bytes()).into())
                }
                Item::Result(_, result) => {
                    let told = tool::whole_result(*result);
                    texts.push(match tool::side_file(&told) {
                        Some(path) => read_side_file(op, &find_side_file(op, &files, path)?)?,
                        None => told,
                    });
                    images.extend(
                        result.content.into_iter().flat_map(row::images_of).map(tool::image),
                    );
                }
                _ => texts.extend(item::prompt_of(item, &items).map(|(text, _)| text.to_owned())),
            }
        }
        Ok(Content { text: texts.join("\n"), images })
    }
}

/// The last three parts of a side file's path: its session, its folder and its name. A tool can print
/// any path, and the root may have moved, so the rest does not count.
fn find_side_file(op: Operation<'_>, files: &SessionFiles, told: &str) -> Result<PathBuf> {
    let parts = Vec::from_iter(told.rsplit(['/', '\\']).take(4));
    let (name, session, project) = match parts[..] {
        [name, TOOL_RESULTS, session, project] if parts.iter().all(|it| names::is_literal(it)) => {
            (name, session, project)
        }
        _ => {
            let reason = format!(
                "the result names {:?}, which is none of the root's files",
                format!("{told:.300}")
            );
            return Err(Error::corrupt(reason)
                .with_remedy("Use the result's `text`")
                .at(files.main.path()));
        }
    };
    let (own, as_told) = (
        files.main.path().with_file_name(session),
        op.root().join(PROJECTS).join(project).join(session),
    );
    for path in [own, as_told].map(|folder| folder.join(TOOL_RESULTS).join(name)) {
        op.check_inside_root(path.parent().unwrap_or(&path))?;
        if op.exists(&path)? {
            return Ok(path);
        }
    }
    let reason = format!("the file {name:?}, in which the client kept this result, is gone");
    Err(Error::new(ErrorKind::NotFound, reason, "Use the result's `text`").at(files.main.path()))
}

/// It follows no symlink.
pub(super) fn read_side_file(op: Operation<'_>, path: &Path) -> Result<String> {
    let bytes = tail::read_whole(op, path)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
