//! The files of one session: its own transcript, and those of the agents that run in its process.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::file::TranscriptFile;
use crate::{
    clock,
    error::{Error, Result},
    format::transcript::meta::Meta,
    layout::{AGENT_PREFIX, META_EXTENSION, SUBAGENTS, TRANSCRIPT_EXTENSION},
    store::{
        Operation,
        fork::ForkSafeMutex,
        tail::{self, Listed, UNFINISHED_LINE},
    },
};

const LARGEST_META: usize = 1 << 20;

pub(crate) struct SessionFiles {
    pub(crate) id: String,
    /// The file need not exist.
    pub(crate) main: Arc<TranscriptFile>,
    pub(crate) subagents: PathBuf,
    nested: ForkSafeMutex<BTreeMap<PathBuf, AgentFolder>>,
}

/// `subagents`, or a folder at any depth below it, such as a workflow's.
#[derive(Default)]
struct AgentFolder {
    listed: Listed,
    folders: Vec<String>,
    files: BTreeMap<String, Arc<TranscriptFile>>,
}

/// The transcripts under a session's `subagents`, and why there may be more.
type NestedFiles = (Vec<Arc<TranscriptFile>>, Vec<Error>);

impl SessionFiles {
    pub(super) fn new(project: &Path, id: &str) -> Self {
        let main = TranscriptFile::new(project.join(format!("{id}{TRANSCRIPT_EXTENSION}")));
        Self {
            id: id.to_owned(),
            main: Arc::new(main),
            subagents: project.join(id).join(SUBAGENTS),
            nested: ForkSafeMutex::default(),
        }
    }

    /// Every nested transcript, or only those right in `subagents`, where the teammates' are.
    pub(crate) fn nested(&self, op: Operation<'_>, at_any_depth: bool) -> Result<NestedFiles> {
        let mut known = op.wait_for_lock(&self.nested)?;
        let (mut files, mut failures) = NestedFiles::default();
        let mut due = vec![self.subagents.clone()];
        while let Some(path) = due.pop() {
            let folder = known.entry(path.clone()).or_default();
            let listing = folder.refresh(op, &path).inspect_err(|_| folder.listed.retry());
            failures.extend(Error::set_aside(listing)?);
            files.extend(folder.files.values().cloned());
            due.extend(folder.folders.iter().filter(|_| at_any_depth).map(|name| path.join(name)));
        }
        Ok((files, failures))
    }
}

impl AgentFolder {
    fn refresh(&mut self, op: Operation<'_>, path: &Path) -> Result<()> {
        if !self.listed.has_changed(path)? {
            return Ok(());
        }
        let (folders, names) = op.folders_and_files_in(path)?;
        let names: HashSet<String> = names.into_iter().collect();
        self.folders = folders;
        self.files.retain(|name, _| names.contains(name));
        let mut outcome = Ok(());
        for name in names.iter().filter(|name| name.starts_with(AGENT_PREFIX)) {
            let Some(stem) = name.strip_suffix(TRANSCRIPT_EXTENSION) else { continue };
            let new = || Arc::new(TranscriptFile::new(path.join(name)));
            let file = self.files.entry(name.clone()).or_insert_with(new);
            let meta = format!("{stem}{META_EXTENSION}");
            if file.meta.get().is_none() && names.contains(&meta) {
                match read_meta(op, &path.join(meta)) {
                    Ok(Some(meta)) => drop(file.meta.get_or_init(|| meta)),
                    // It may be half-written. Until it is whole, the rows tell whose file this is.
                    Ok(None) => self.listed.retry(),
                    Err(error) => outcome = Err(error),
                }
            }
        }
        outcome
    }
}

/// `None` if it cannot be read yet, since its writer may be at it still.
fn read_meta(op: Operation<'_>, path: &Path) -> Result<Option<Meta>> {
    let error = match Meta::parse(&tail::read_from(path, 0, LARGEST_META)?) {
        Ok(meta) => return Ok(Some(meta)),
        Err(error) => error,
    };
    let modified = op.version(path)?.and_then(|it| it.modified().try_into().ok());
    if modified.is_none_or(|time| clock::between(time, clock::now()) <= UNFINISHED_LINE) {
        return Ok(None);
    }
    Err(error
        .with_remedy("Mend it by hand, or remove it so that only the rows tell whose they are")
        .at(path))
}
