//! What a running session's main agent is shown and says, from one moment on.
//!
//! It reads only what is written after that moment, so a long session costs no more than a new one.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use jiff::Timestamp;

use super::{
    conversation::{
        facts::Facts,
        turns::{ProcessSign, TurnSigns},
    },
    file::{FileView, TranscriptFile},
    reader::Writer,
    steps::{Step, Steps},
};
use crate::{
    error::Result,
    format::{names, registry::SessionRecord},
    layout::{PROJECTS, TRANSCRIPT_EXTENSION},
    store::Operation,
};

#[derive(Default)]
pub(crate) struct SessionTail {
    /// Whether the session has written anything since the start.
    pub(crate) has_grown: bool,
    /// The id that the session was last known by.
    id: String,
    /// The ids whose files do not exist yet.
    unwritten: Vec<String>,
    /// The folder of the first file, and the names that it held then.
    project: Option<(PathBuf, HashSet<String>)>,
    files: Vec<(String, Arc<TranscriptFile>, FileView)>,
    steps: Steps,
}

impl SessionTail {
    pub(crate) fn from_now(op: Operation<'_>, id: &str) -> Result<Self> {
        let mut tail =
            Self { id: id.to_owned(), unwritten: vec![id.to_owned()], ..Self::default() };
        tail.find_files(op, true)?;
        Ok(tail)
    }

    /// The new steps. Each one's member is its session's id. `record` is the session's as it is now.
    pub(crate) fn read(
        &mut self,
        op: Operation<'_>,
        record: Option<&SessionRecord>,
        has_ended: bool,
        now: Timestamp,
    ) -> Result<Vec<Step>> {
        let new_id = record.map(|record| &record.session_id).filter(|id| **id != self.id);
        if new_id.is_some() || has_ended {
            self.add_new_files(op)?;
        }
        if let Some(id) = new_id {
            self.id.clone_from(id);
            self.unwritten.push(id.clone());
        }
        self.find_files(op, false)?;
        for (id, file, view) in &mut self.files {
            let process = match record.filter(|record| record.session_id == *id) {
                _ if has_ended => ProcessSign::Exited,
                record => record.map_or(ProcessSign::Running, ProcessSign::of_record),
            };
            let offset = file.offset()?;
            file.settle(op, TurnSigns { process, ..TurnSigns::default() }, now)?;
            file.update(op, view, now)?;
            // A file that cannot be read must not pass for one that shows nothing.
            view.failure.clone().map_or(Ok(()), Err)?;
            self.has_grown |= file.offset()? != offset;
            let writer = Writer { member: Some(id.clone()), is_main: true, ..Writer::default() };
            self.steps.follow_file(file, view, writer);
        }
        self.steps.take_all(op)
    }

    /// When a hook last kept a prompt or a message from the model.
    pub(crate) fn prompt_blocked_at(&self) -> Option<Timestamp> {
        self.files.iter().filter_map(|(.., view)| view.facts.prompt_blocked_at).max()
    }

    /// Since when its rows show no work, for a session whose record has no status.
    pub(crate) fn idle_since(&self) -> Option<Timestamp> {
        let facts = self.facts()?;
        let is_at_work = facts.has_dequeued || facts.turns.is_open();
        facts.written_until.max(facts.prompt_blocked_at).filter(|_| !is_at_work)
    }

    /// Whether its model has had its last word, and no row says yet that its stop hooks accept that.
    pub(crate) fn awaits_stop_hooks(&self) -> bool {
        let turns = self.facts().map(|facts| &facts.turns);
        turns.is_some_and(|it| it.last_word().is_some() && it.has_stop_hooks == Some(true))
    }

    fn facts(&self) -> Option<&Facts> {
        self.files.iter().find(|(id, ..)| *id == self.id).map(|(.., view)| &*view.facts)
    }

    fn find_files(&mut self, op: Operation<'_>, from_end: bool) -> Result<()> {
        for id in self.unwritten.clone() {
            let Some(path) = transcript_of(op, &id)? else { continue };
            if let (None, Some(folder)) = (&self.project, path.parent()) {
                let names = op.names_in(folder)?.into_iter().collect();
                self.project = Some((folder.to_owned(), names));
            }
            self.follow(op, path, &id, from_end)?;
            self.unwritten.retain(|other| *other != id);
        }
        Ok(())
    }

    /// A clear between two reads leaves a file whose id no record names any more.
    fn add_new_files(&mut self, op: Operation<'_>) -> Result<()> {
        let Some((folder, earlier)) = self.project.clone() else { return Ok(()) };
        for name in op.names_in(&folder)?.into_iter().filter(|name| !earlier.contains(name)) {
            if let Some(id) = name.strip_suffix(TRANSCRIPT_EXTENSION) {
                self.follow(op, folder.join(&name), id, false)?;
            }
        }
        Ok(())
    }

    fn follow(&mut self, op: Operation<'_>, path: PathBuf, id: &str, from_end: bool) -> Result<()> {
        if self.files.iter().all(|(known, ..)| known != id) {
            let file = TranscriptFile::of_live_session(op, path, from_end)?;
            self.files.push((id.to_owned(), file.into(), FileView::default()));
        }
        Ok(())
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
