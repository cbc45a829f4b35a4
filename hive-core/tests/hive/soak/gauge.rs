//! Holds a process's memory and descriptors to what they were once it was warm.

use std::{fs, path::Path};

/// What the allocator may add by itself.
const SLACK_KIB: usize = 8192;

#[derive(Default)]
pub(super) struct Gauge {
    warm: Option<Reading>,
    allowed_bytes: usize,
}

#[derive(Clone, Copy)]
struct Reading {
    resident_kib: usize,
    descriptors: usize,
}

impl Gauge {
    pub(super) fn tick(&mut self, warm: &Path) {
        if self.warm.is_none() && warm.exists() {
            self.warm = Some(Reading::now());
        }
    }

    /// Allows for what Hive is documented to keep.
    pub(super) fn allow(&mut self, bytes: usize) {
        if self.warm.is_some() {
            self.allowed_bytes += bytes;
        }
    }

    /// The figures, as an error if they have grown too much.
    pub(super) fn finish(&self) -> Result<String, String> {
        let (now, warm) = (Reading::now(), self.warm.unwrap());
        let kept_kib = self.allowed_bytes / 1024;
        let figures = format!(
            "{} to {} KiB, of which it may keep {kept_kib} more; {} to {} descriptors",
            warm.resident_kib, now.resident_kib, warm.descriptors, now.descriptors
        );
        let is_steady = now.resident_kib < warm.resident_kib + kept_kib + SLACK_KIB
            && now.descriptors <= warm.descriptors + 1;
        if is_steady { Ok(figures) } else { Err(figures) }
    }
}

impl Reading {
    fn now() -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap();
        let descriptors = fs::read_dir("/proc/self/fd").unwrap().count();
        Self { resident_kib: resident.parse().unwrap(), descriptors }
    }
}
