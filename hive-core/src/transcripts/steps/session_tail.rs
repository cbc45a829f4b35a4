//! What a running session's main agent is shown and says, from one moment on.
//!
//! It reads only what is written after that moment, so a long session costs no more than a new one.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use super::{Step, decoder::Writer, file::StepFile, queue::StepQueue};
use crate::{
    error::Result,
    format::names,
    layout::{PROJECTS, TRANSCRIPT_EXTENSION},
    store::Operation,
};

#[derive(Default)]
pub(crate) struct SessionTail {
    /// The id that the session was last known by.
    id: String,
    /// The ids whose files do not exist yet.
    unwritten: Vec<String>,
    /// The folder of the first file, and the names that it held then.
    project: Option<(PathBuf, HashSet<String>)>,
    files: Vec<StepFile>,
    start: u64,
    queue: StepQueue,
}

impl SessionTail {
    pub(crate) fn from_now(op: Operation<'_>, id: &str) -> Result<Self> {
        let mut tail =
            Self { id: id.to_owned(), unwritten: vec![id.to_owned()], ..Self::default() };
        tail.find_files(op)?;
        tail.files.iter_mut().try_for_each(|file| file.skip_to_end(op))?;
        tail.start = tail.length();
        Ok(tail)
    }

    /// The new steps. Each one's member is its session's id. `id` is the id that the session has now,
    /// and `is_last` says that no row will follow.
    pub(crate) fn read(
        &mut self,
        op: Operation<'_>,
        id: Option<&str>,
        is_last: bool,
    ) -> Result<Vec<Step>> {
        let new_id = id.filter(|id| *id != self.id);
        if new_id.is_some() || is_last {
            self.add_new_files(op)?;
        }
        if let Some(id) = new_id {
            id.clone_into(&mut self.id);
            self.unwritten.push(id.to_owned());
        }
        self.find_files(op)?;
        for file in &mut self.files {
            // A file that cannot be read must not pass for one that shows nothing.
            file.read(op, &mut self.queue)?.map_or(Ok(()), Err)?;
            file.settle(&mut self.queue, is_last);
        }
        Ok(self.queue.take(false))
    }

    /// Notes that the session with that id was between two turns at that time.
    pub(crate) fn note_idle(&mut self, id: &str, time: Timestamp) {
        self.queue.note_idle(id, time);
    }

    /// When a hook last kept a prompt or a message from the model.
    pub(crate) fn prompt_blocked_at(&self) -> Option<Timestamp> {
        self.queue.prompt_blocked_at
    }

    /// Whether the session has written anything since the start.
    pub(crate) fn has_grown(&self) -> bool {
        self.length() != self.start
    }

    /// Whether a later read can give a step without a new row.
    pub(crate) fn is_waiting(&self) -> bool {
        self.files.iter().any(StepFile::is_waiting)
    }

    fn length(&self) -> u64 {
        self.files.iter().map(StepFile::offset).sum()
    }

    fn find_files(&mut self, op: Operation<'_>) -> Result<()> {
        for id in self.unwritten.clone() {
            let Some(path) = transcript_of(op, &id)? else { continue };
            if let (None, Some(folder)) = (&self.project, path.parent()) {
                self.project =
                    Some((folder.to_owned(), op.names_in(folder)?.into_iter().collect()));
            }
            self.follow(&path, &id);
            self.unwritten.retain(|other| *other != id);
        }
        Ok(())
    }

    /// A clear between two reads leaves a file whose id no record names any more.
    fn add_new_files(&mut self, op: Operation<'_>) -> Result<()> {
        let Some((folder, earlier)) = self.project.clone() else { return Ok(()) };
        for name in op.names_in(&folder)?.into_iter().filter(|name| !earlier.contains(name)) {
            if let Some(id) = name.strip_suffix(TRANSCRIPT_EXTENSION) {
                self.follow(&folder.join(&name), id);
            }
        }
        Ok(())
    }

    fn follow(&mut self, path: &Path, id: &str) {
        if self.files.iter().all(|file| file.writer.member.as_deref() != Some(id)) {
            self.files.push(StepFile::new(path, Writer::main_agent(id)).of_live_session());
        }
    }
}

/// The session's file. If it has been resumed in another folder, that is the one written last.
fn transcript_of(op: Operation<'_>, id: &str) -> Result<Option<PathBuf>> {
    let (projects, mut found) = (op.root().join(PROJECTS), Vec::new());
    for folder in op.names_in(&projects)?.into_iter().filter(|_| names::is_literal(id)) {
        let path = projects.join(folder).join(format!("{id}{TRANSCRIPT_EXTENSION}"));
        match op.version(&path) {
            // Another user's folder cannot hold this user's session.
            Err(error) if error.is_about_one_file() => {}
            version => found.extend(version?.map(|version| (version.modified(), path))),
        }
    }
    Ok(found.into_iter().max().map(|(_, path)| path))
}
