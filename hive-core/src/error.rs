//! The one error type.

use std::{
    any::Any,
    borrow::Cow,
    fmt,
    hash::{Hash, Hasher},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

/// A result whose error is Hive's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident = $code:literal,)*) => {
        /// What kind of thing went wrong. The kinds and their [codes](Self::code) are stable.
        #[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$doc])* $name,)*
        }

        impl ErrorKind {
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];
            pub(crate) const CODES: &[&str] = &[$($code),*];

            /// The name that Python and Node give as the error's `code`, such as `not_found`.
            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$name => $code,)*
                }
            }
        }
    };
}

kinds! {
    /// There is no such team, member, task or session, or it has ended.
    NotFound = "not_found",
    /// The name is taken, perhaps in another spelling.
    AlreadyExists = "already_exists",
    /// An argument cannot be used.
    InvalidInput = "invalid_input",
    /// Several teams or sessions fit the question.
    Ambiguous = "ambiguous",
    /// The present state does not allow the change.
    Conflict = "conflict",
    /// A file is damaged. Hive has left it as it is.
    Corrupt = "corrupt",
    /// A file or message is past one of the [`Limits`](crate::Limits).
    TooLarge = "too_large",
    /// Another writer held a lock until the deadline.
    LockTimeout = "lock_timeout",
    /// What was awaited did not happen before the deadline.
    Timeout = "timeout",
    /// The caller's [`CancelToken`](crate::CancelToken) ended the wait.
    Cancelled = "cancelled",
    /// The operating system refused.
    Io = "io",
    /// This system, or that release of the client, cannot do it.
    Unsupported = "unsupported",
    /// An agent's job has failed, was stopped or has passed a budget. The error has its
    /// [`result`](Error::result).
    JobFailed = "job_failed",
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

/// A failure: its kind, the path, the cause, what to do, and whether the write happened.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, thiserror::Error)]
struct Details {
    kind: ErrorKind,
    path: Option<PathBuf>,
    reason: String,
    remedy: Cow<'static, str>,
    /// What the call has done, as the end of its message. Empty if it has written nothing.
    done: &'static str,
    candidates: Vec<String>,
    source: Option<Arc<io::Error>>,
    /// What a job had come to. Its type belongs to a higher layer.
    result: Option<Arc<dyn Any + Send + Sync>>,
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        write!(f, "{}.", self.reason)?;
        if !self.remedy.is_empty() {
            write!(f, " {}.", self.remedy)?;
        }
        f.write_str(self.done)
    }
}

const WRITTEN: &str = " The change was written, in whole or in part.";
const SENT: &str = " The message was sent.";
const RAN: &str = " The agent may have done some or all of the job.";
const KEPT: &str = " The tasks are kept as far as they have come.";

/// Two errors are equal if their kinds, paths and messages are.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Error {}

impl Hash for Error {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Error {
    /// The stable kind, to match on.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file or folder concerned, if there is one.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The cause, in words.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// What to do about it, in words.
    pub fn remedy(&self) -> &str {
        &self.0.remedy
    }

    /// Whether some or all of the change is in the files. When false, the call is safe to repeat.
    pub fn written(&self) -> bool {
        !self.0.done.is_empty()
    }

    /// The names that fit, if the error is `ambiguous` because several teams or sessions do.
    pub fn candidates(&self) -> &[String] {
        &self.0.candidates
    }

    pub(crate) fn new(
        kind: ErrorKind,
        reason: impl Into<String>,
        remedy: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self(Box::new(Details {
            kind,
            path: None,
            reason: reason.into(),
            remedy: remedy.into(),
            done: "",
            candidates: Vec::new(),
            source: None,
            result: None,
        }))
    }

    /// The error that displays as `message`.
    pub(crate) fn from_message(
        kind: ErrorKind,
        message: &str,
        path: Option<PathBuf>,
        written: bool,
    ) -> Self {
        let place = path.as_ref().map(|path| format!("{}: ", path.display())).unwrap_or_default();
        let reason = message.strip_prefix(&place).unwrap_or(message);
        let done = match written {
            true if reason.ends_with(SENT) => SENT,
            true if reason.ends_with(RAN) => RAN,
            true if reason.ends_with(KEPT) => KEPT,
            true => WRITTEN,
            false => "",
        };
        let reason = reason.strip_suffix(done).unwrap_or(reason);
        let mut error = Self::new(kind, reason.strip_suffix('.').unwrap_or(reason), "");
        (error.0.path, error.0.done) = (path, done);
        error
    }

    fn identity(&self) -> (ErrorKind, Option<&Path>, String) {
        (self.kind(), self.path(), self.to_string())
    }

    pub(crate) fn invalid(reason: impl Into<String>, remedy: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::InvalidInput, reason, remedy)
    }

    pub(crate) fn conflict(reason: impl Into<String>, remedy: &'static str) -> Self {
        Self::new(ErrorKind::Conflict, reason, remedy)
    }

    pub(crate) fn corrupt(reason: impl Into<String>) -> Self {
        Self::new(ErrorKind::Corrupt, reason, "Run Hive's repair, or mend the file by hand")
    }

    /// `action` completes "cannot …".
    pub(crate) fn io(action: &str, path: &Path, source: io::Error) -> Self {
        use io::ErrorKind as Os;
        let (kind, remedy) = match source.kind() {
            Os::NotFound => (ErrorKind::NotFound, "Check that it has not just been deleted"),
            Os::PermissionDenied => (ErrorKind::Io, "Check its owner and mode, and its folder's"),
            Os::StorageFull | Os::QuotaExceeded => (ErrorKind::Io, "Free some disk space"),
            _ if is_out_of_descriptors(&source) => {
                (ErrorKind::Io, "Close some files, or raise the limit on open files")
            }
            _ => (ErrorKind::Io, "Check the path and the disk"),
        };
        let mut error = Self::new(kind, format!("cannot {action}: {source}"), remedy).at(path);
        error.0.source = Some(Arc::new(source));
        error
    }

    /// The deadline came while something else was in the way.
    pub(crate) fn still_busy(reason: &'static str) -> Self {
        Self::new(ErrorKind::Timeout, reason, "Try again, with a longer timeout")
    }

    pub(crate) fn out_of_memory(bytes: usize) -> Self {
        let reason = format!("there is no memory for its {bytes} bytes");
        let mut error = Self::new(ErrorKind::TooLarge, reason, "Allow the process more memory");
        error.0.source = Some(Arc::new(io::ErrorKind::OutOfMemory.into()));
        error
    }

    /// Names the path, unless a more exact one is already there.
    pub(crate) fn at(mut self, path: &Path) -> Self {
        self.0.path.get_or_insert_with(|| path.to_owned());
        self
    }

    pub(crate) fn after_write(mut self) -> Self {
        self.0.done = WRITTEN;
        self
    }

    /// For a wait that has sent its question or its request, and has changed nothing else.
    pub(crate) fn after_send(mut self) -> Self {
        self.0.done = SENT;
        self
    }

    /// For a job whose prompt has been given to the client.
    pub(crate) fn after_start(mut self) -> Self {
        self.0.done = RAN;
        self
    }

    /// For a run of a task list that has ended early.
    pub(crate) fn after_run(mut self) -> Self {
        self.0.done = KEPT;
        self
    }

    pub(crate) fn carrying(mut self, result: impl Any + Send + Sync) -> Self {
        self.0.result = Some(Arc::new(result));
        self
    }

    pub(crate) fn carried<T: Any>(&self) -> Option<&T> {
        self.0.result.as_ref()?.downcast_ref()
    }

    /// For a call of several steps: says that it wrote if an earlier step did.
    pub(crate) fn after_write_if(self, has_written: bool) -> Self {
        if has_written { self.after_write() } else { self }
    }

    /// For the failure of a write that was not the caller's change.
    pub(crate) fn before_write(mut self) -> Self {
        self.0.done = "";
        self
    }

    pub(crate) fn with_remedy(mut self, remedy: impl Into<Cow<'static, str>>) -> Self {
        self.0.remedy = remedy.into();
        self
    }

    pub(crate) fn because(mut self, cause: &str) -> Self {
        self.0.reason = format!("{}, since {cause}", self.0.reason);
        self
    }

    pub(crate) fn and(mut self, more: &str) -> Self {
        self.0.reason = format!("{}, and {more}", self.0.reason);
        self
    }

    pub(crate) fn with_candidates(mut self, candidates: Vec<String>) -> Self {
        self.0.candidates = candidates;
        self
    }

    /// Whether the wait ended, which says nothing about the file that was being read.
    pub(crate) fn is_interruption(&self) -> bool {
        matches!(self.kind(), ErrorKind::Timeout | ErrorKind::Cancelled)
    }

    /// Whether another writer was in the way until the deadline, so that it is worth trying again.
    pub(crate) fn is_busy(&self) -> bool {
        matches!(self.kind(), ErrorKind::LockTimeout | ErrorKind::Timeout) && !self.written()
    }

    /// Whether the file itself is at fault, so that reading it again would fail in the same way.
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self.kind(), ErrorKind::Corrupt | ErrorKind::TooLarge) && self.0.source.is_none()
    }

    /// Whether it concerns one file alone, and so can be a listed problem beside the others.
    /// A failure of the machine, such as a shortage of descriptors, cannot.
    pub(crate) fn is_about_one_file(&self) -> bool {
        self.is_damage() || self.is_caused_by(|it| it.kind() == io::ErrorKind::PermissionDenied)
    }

    pub(crate) fn is_caused_by(&self, fits: impl FnOnce(&io::Error) -> bool) -> bool {
        self.0.source.as_deref().is_some_and(fits)
    }

    /// Gives a failure that is about one file as a value, for the caller to list.
    pub(crate) fn set_aside(result: Result<()>) -> Result<Option<Self>> {
        match result {
            Err(error) if !error.is_about_one_file() => Err(error),
            other => Ok(other.err()),
        }
    }

    pub(crate) fn unless_not_found<T>(result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.kind() == ErrorKind::NotFound && !error.written() => Ok(None),
            other => other.map(Some),
        }
    }

    /// Passes over a damaged file, and no other failure.
    pub(crate) fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.is_damage() => Ok(None),
            other => other.map(Some),
        }
    }
}

/// `ENFILE` and `EMFILE`, for which the standard library has no kind.
fn is_out_of_descriptors(error: &io::Error) -> bool {
    cfg!(unix) && matches!(error.raw_os_error(), Some(23 | 24))
}

/// Names for an error message.
pub(crate) fn list_or_none(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
