//! Finding what is wrong under a root, and mending it.

mod examine;
mod finding;
mod folders;
mod lists;
mod repair;
mod teams;

pub use self::{
    finding::{Finding, FindingKind},
    repair::{Repair, RepairOptions, RepairReport},
};
use crate::{Hive, Result};

impl Hive {
    /// Everything that is damaged, that the client would drop or hide, or that nobody will come
    /// back for. It changes nothing.
    pub fn doctor(&self) -> Result<Vec<Finding>> {
        Ok(examine::examine(self)?.into_iter().map(|case| case.finding).collect())
    }

    /// Mends the [repairable](Finding::repairable) findings, under the locks.
    ///
    /// Whatever it changes or moves is kept first, under `hive-backups` in the root. It never
    /// deletes a team or a live lock. One repair that fails does not stop the others.
    pub fn repair(&self) -> Result<RepairReport> {
        self.repair_with(RepairOptions::new())
    }

    /// [`repair`](Self::repair), with options.
    pub fn repair_with(&self, options: RepairOptions) -> Result<RepairReport> {
        repair::repair(self, options)
    }
}
