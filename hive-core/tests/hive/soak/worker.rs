//! What each process of the soak has, and its loop.

use std::{
    collections::BTreeMap, os::unix::process::parent_id, path::Path, thread, time::Duration,
};

use hive_core::{Hive, Team};
use serde_json::json;

use super::{Role, gauge::Gauge};
use crate::support::report;

pub(super) const PACE: Duration = Duration::from_millis(40);
/// Only a hang reaches this.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);

/// Counts by name. Sums of ids and of their squares stand in for sets, to keep memory flat.
pub(super) type Tally = BTreeMap<String, u64>;

pub(super) fn count(tally: &mut Tally, name: &str, more: u64) -> u64 {
    let count = tally.entry(name.to_owned()).or_default();
    *count += more;
    *count
}

pub(super) struct Worker {
    pub(super) name: String,
    pub(super) hive: Hive,
    pub(super) team: Team,
    pub(super) tally: Tally,
    pub(super) gauge: Gauge,
    role: &'static Role,
}

impl Worker {
    pub(super) fn new(name: String, role: &'static Role) -> Self {
        let hive = Hive::open(".").unwrap();
        let team = hive.team("crew").unwrap();
        Self { name, hive, team, tally: Tally::new(), gauge: Gauge::default(), role }
    }

    pub(super) fn role(&self) -> &'static str {
        self.role.name
    }

    /// Steps until its group is told to end and a step has nothing left to do, and then reports.
    pub(super) fn repeat(&mut self, mut step: impl FnMut(&mut Self) -> bool) {
        let parent = parent_id();
        loop {
            assert_eq!(parent_id(), parent, "the test has ended");
            let is_last = Path::new(self.role.group.end_file()).exists();
            let has_more = step(self);
            self.gauge.tick(Path::new("warm"));
            if is_last && !has_more {
                break;
            }
            thread::sleep(if has_more { Duration::ZERO } else { PACE });
        }
        let figures = self.gauge.finish().unwrap_or_else(|grown| panic!("{}: {grown}", self.name));
        report(json!([self.tally, format!("{}: {figures}", self.name)]));
    }
}
