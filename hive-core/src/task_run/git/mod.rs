//! A run's use of git: the `program`, the run's `branch`, and each `worktree` with its `setup`'s files.
//!
//! Text reaches git only through its input. Its arguments are ids of commits, and names that Hive has
//! made or checked.

mod branch;
mod program;
mod setup;
mod worktree;

pub(super) use self::{
    branch::{Repository, RunBranch},
    worktree::Worktree,
};
