//! A job on its way to a runner, and what comes back from there to its caller.

use std::{
    path::Path,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread::Thread,
    time::Instant,
};

use serde_json::Value;

use super::{handle::check_words, slot::not_running};
use crate::{
    error::{Error, ErrorKind, Result},
    format::stream::{image::image_block, schema::ResultSchema},
    limits::MOST_IMAGE_BYTES,
    model::{Job, PromptImage, RunResult, TimelineEntry},
    store::{Operation, tail::read_whole},
};

/// A job that has been checked. If it is dropped unfinished, its caller hears that nothing runs it.
pub(crate) struct QueuedJob {
    pub(super) agent: String,
    pub(super) prompt: String,
    pub(super) images: Vec<Value>,
    pub(super) schema: Option<ResultSchema>,
    pub(super) deadline: Option<Instant>,
    pub(super) is_streamed: bool,
    /// The agent ends with it, so it lasts until its subagents have ended and been heard.
    pub(super) is_only: bool,
    /// A release that would expand its mentions gets them escaped, and the job is not refused.
    pub(super) may_be_escaped: bool,
    pub(super) progress: Arc<JobProgress>,
}

#[derive(Default)]
pub(super) struct JobProgress {
    state: Mutex<ProgressState>,
    is_cancelled: AtomicBool,
}

#[derive(Default)]
pub(super) struct ProgressState {
    /// Those that its caller has yet to take.
    pub(super) entries: Vec<TimelineEntry>,
    pub(super) end: Option<Result<RunResult>>,
    /// The threads to wake, each with whether it waits for entries or only for the end.
    pub(super) waiters: Vec<(Thread, bool)>,
}

impl QueuedJob {
    pub(super) fn new(op: Operation<'_>, agent: &str, job: Job, is_streamed: bool) -> Result<Self> {
        check_words(&job.prompt, op.limits())?;
        let schema = job.schema.map(|schema| ResultSchema::new(&schema, op.limits()));
        Ok(Self {
            agent: agent.to_owned(),
            deadline: job.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            images: image_blocks(op, &job.images)?,
            schema: schema.transpose()?,
            prompt: job.prompt,
            is_streamed,
            is_only: false,
            may_be_escaped: false,
            progress: Arc::default(),
        })
    }

    /// The error for a job that its caller no longer waits for.
    pub(super) fn abandonment(&self) -> Option<Error> {
        if self.progress.is_cancelled.load(Ordering::Relaxed) {
            let remedy = "Repeat it if it is still wanted";
            Some(Error::new(ErrorKind::Cancelled, "the job was cancelled", remedy))
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            let reason = format!("{} did not finish the job in time", self.agent);
            Some(Error::new(ErrorKind::Timeout, reason, "Give it a longer `timeout`"))
        } else {
            None
        }
    }
}

impl Drop for QueuedJob {
    fn drop(&mut self) {
        self.progress.finish(Err(not_running(&self.agent)));
    }
}

impl JobProgress {
    pub(super) fn state(&self) -> MutexGuard<'_, ProgressState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub(super) fn add(&self, entries: &mut Vec<TimelineEntry>) {
        let mut state = self.state();
        state.entries.append(entries);
        for (thread, _) in state.waiters.extract_if(.., |(_, wants_entries)| *wants_entries) {
            thread.unpark();
        }
    }

    /// Only the first end counts.
    pub(super) fn finish(&self, end: Result<RunResult>) {
        let mut state = self.state();
        state.end.get_or_insert(end);
        for (thread, _) in state.waiters.drain(..) {
            thread.unpark();
        }
    }
}

fn read_image(op: Operation<'_>, path: &Path) -> Result<Vec<u8>> {
    read_whole(op, path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => error.with_remedy("Check `images`"),
        // A higher limit for files would not help.
        ErrorKind::TooLarge if op.limits().file_bytes >= MOST_IMAGE_BYTES => too_large().at(path),
        _ => error,
    })
}

fn too_large() -> Error {
    let reason = format!("the images have over {} MiB", MOST_IMAGE_BYTES >> 20);
    Error::new(ErrorKind::TooLarge, reason, "Give fewer or smaller ones")
}

fn image_blocks(op: Operation<'_>, images: &[PromptImage]) -> Result<Vec<Value>> {
    let (mut blocks, mut total) = (Vec::new(), 0);
    for image in images {
        let (bytes, path) = match image {
            PromptImage::File(path) => (&read_image(op, path)?[..], Some(path)),
            PromptImage::Bytes(bytes) => (&bytes[..], None),
        };
        total += bytes.len();
        if total > MOST_IMAGE_BYTES {
            return Err(too_large());
        }
        let at_path = |error| path.into_iter().fold(error, |error: Error, path| error.at(path));
        blocks.push(image_block(bytes).map_err(at_path)?);
    }
    Ok(blocks)
}
