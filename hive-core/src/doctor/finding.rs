//! What the doctor reports.

use std::{fmt, path::PathBuf};

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident = $text:literal,)*) => {
        /// What sort of thing is wrong.
        #[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
        #[non_exhaustive]
        pub enum FindingKind {
            $($(#[$doc])* $name,)*
        }

        impl FindingKind {
            /// The name in `snake_case`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

kinds! {
    /// A file or folder that cannot be read.
    DamagedFile = "damaged_file",
    /// A file with a BOM or in UTF-16, which Hive reads but the client does not.
    ForeignEncoding = "foreign_encoding",
    /// A row that the client would drop or stop at.
    BadRow = "bad_row",
    /// A task that the client would hide.
    HiddenTask = "hidden_task",
    /// A lock whose holder is gone.
    StaleLock = "stale_lock",
    /// A file at a lock's path, or something inside a lock, which blocks the client for good.
    JammedLock = "jammed_lock",
    /// A temporary file or folder that a dead writer left.
    Leftover = "leftover",
    /// A dependency that only one of its two tasks has.
    OneSidedDependency = "one_sided_dependency",
    /// A dependency on a task that no longer exists.
    DanglingDependency = "dangling_dependency",
    /// Tasks that wait for each other.
    DependencyCycle = "dependency_cycle",
    /// An unfinished task whose owner is not in the team.
    OrphanedTask = "orphaned_task",
    /// Unread mail that no member will look at.
    StrandedMail = "stranded_mail",
    /// A team whose config and inboxes are in two folders.
    SplitTeam = "split_team",
    /// An inbox large enough to stall delivery.
    OversizedInbox = "oversized_inbox",
    /// A team whose lead's process has ended.
    DeadLead = "dead_lead",
    /// A file or folder that the root's owner cannot write, such as one that root left.
    UnwritableFile = "unwritable_file",
    /// A lock or a message that is dated in the future.
    FutureTime = "future_time",
}

/// One thing that is wrong.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing.
    pub kind: FindingKind,
    /// The file or folder.
    pub path: PathBuf,
    /// The row's position, counted from 0, if it is about one row.
    pub row: Option<usize>,
    /// What is wrong, in words.
    pub reason: String,
    /// What to do about it, or what repair does.
    pub remedy: String,
    /// Whether [`Hive::repair`](crate::Hive::repair) mends it. The others need a person's decision.
    pub repairable: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}.", self.path.display(), self.reason, self.remedy)
    }
}
