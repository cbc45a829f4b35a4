//! A disk on which listing a folder is slow.

use crate::logged::{child_hive, printed_with};

#[test]
fn a_slow_scan_is_logged() {
    if let Some(hive) = child_hive() {
        return drop(hive.team("crew").unwrap().tasks().list().unwrap());
    }
    let printed = printed_with("getdents64:delay_enter=100ms");
    assert!(printed.contains("INFO hive_core::scans: slow scan: 3 files"), "{printed}");
}
