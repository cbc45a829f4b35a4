//! The check for what killed peers have left.

use std::collections::HashSet;

use super::{examine::Examination, repair::Fix};
use crate::{
    error::Result,
    layout::PEERS,
    model::{FindingKind, Problem},
    session::peer_files,
};

impl Examination<'_> {
    pub(super) fn peers(&mut self) -> Result<()> {
        self.folder(&self.op().root().join(PEERS), None)?;
        let dead = peer_files::of_dead_peers(self.op())?;
        for Problem { path, reason, remedy, .. } in dead.problems() {
            self.report(FindingKind::DamagedFile, path, reason, remedy);
        }
        let mut reported = HashSet::new();
        for (path, record) in &dead {
            let reason =
                format!("the peer {:?} ended without closing, and left this", record.label());
            let files = peer_files::sockets_of(record)?.into_iter().chain([&**path]);
            for file in files.filter(|file| reported.insert(*file)) {
                let fix = Fix::DeadPeer { record: path.clone() };
                self.repairable(FindingKind::DeadPeer, file, &reason, fix);
            }
        }
        Ok(())
    }
}
