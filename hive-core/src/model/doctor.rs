//! What the doctor finds, and what repair does.

use std::{fmt, path::PathBuf};

use super::reflect::*;
use crate::error::{Error, Result};

record! {
    /// One thing that is wrong. Beside running agents it can be an edit that is half done, so each
    /// repair looks again first.
    #[derive(Eq, Hash)]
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
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}.", self.path.display(), self.reason, self.remedy)
    }
}

words! {
    /// What sort of thing is wrong.
    pub enum FindingKind {
        /// A file or folder that cannot be read. Repair leaves one that is past a limit, may not be
        /// read, or is not a regular file.
        DamagedFile = "damaged_file",
        /// A file with a BOM or in UTF-16, which Hive reads but the client does not.
        ForeignEncoding = "foreign_encoding",
        /// A row that the client would drop or stop at. Repair mends its time, summary or colour,
        /// but not a member without a name.
        BadRow = "bad_row",
        /// A task that the client would hide. Repair mends a `null`, a missing key or a numeric id,
        /// but not a status or an id that the client does not have.
        HiddenTask = "hidden_task",
        /// A lock whose holder is gone.
        StaleLock = "stale_lock",
        /// A file at a lock's path, or something inside a lock, which blocks the client for good.
        /// Repair leaves it if it is fresh, is locked, or names a running process.
        JammedLock = "jammed_lock",
        /// A temporary file or folder that a dead writer left, or Hive's note on a session whose
        /// transcript is gone.
        Leftover = "leftover",
        /// A dependency that only one of its two tasks has.
        OneSidedDependency = "one_sided_dependency",
        /// A dependency on a task that no longer exists.
        DanglingDependency = "dangling_dependency",
        /// Tasks that wait for each other.
        DependencyCycle = "dependency_cycle",
        /// An unfinished task whose owner is not in the team.
        OrphanedTask = "orphaned_task",
        /// Unread mail that no member will look at. It is for a non-member, in `teams/default`, in
        /// a split team's wrong folder, or for a lead that reads none.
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
        /// A record or a socket of a peer that ended without closing.
        DeadPeer = "dead_peer",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

record! {
    /// What a repair did, or in a dry run would do.
    #[derive(Default, Eq, Hash)]
    pub struct RepairReport {
        /// The repairs, in the order that they were made.
        pub repairs: Vec<Repair>,
        /// The findings that are left.
        pub remaining: Vec<Finding>,
    }
}

record! {
    /// The repair of one finding.
    #[derive(Eq, Hash)]
    pub struct Repair {
        /// What was wrong. Its remedy says what was done.
        pub finding: Finding,
        /// Where the file is kept as it was before.
        pub backup: Option<PathBuf>,
        /// Why the repair failed, if it did.
        pub error: Option<Error>,
    }
}

builder! {
    /// How to repair.
    #[derive(Copy, Default)]
    pub struct RepairOptions {
        /// Whether only to say what would be repaired.
        dry_run: Option<bool>,
    }
}
