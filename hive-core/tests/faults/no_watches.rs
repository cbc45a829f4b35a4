//! A watcher on a system that has run out of notifications.

use hive_core::{Event, Hive};

use crate::{
    logged::{child_hive, printed_with},
    writer::FOREVER,
};

/// Each shortage, and whether it is there from the start. `Root` takes six watches.
const SHORTAGES: [(&str, bool); 3] = [
    ("inotify_init1:error=EMFILE", true),
    ("inotify_add_watch:error=ENOSPC", true),
    ("inotify_add_watch:error=ENOSPC:when=7+", false),
];

#[test]
fn a_watcher_falls_back_to_polling_and_misses_nothing() {
    if let Some(hive) = child_hive() {
        return follow_new_teams(&hive);
    }
    for (shortage, from_the_start) in SHORTAGES {
        let printed = printed_with(shortage);
        let wanted = format!(r#"polling {from_the_start}, then true, with ["one", "two"]"#);
        assert!(printed.contains(&wanted), "{shortage}: {printed}");
        assert_eq!(printed.matches("WARN hive_core::watch: falling back").count(), 1, "{printed}");
    }
}

fn follow_new_teams(hive: &Hive) {
    let watcher = hive.watch().unwrap();
    let at_first = watcher.is_polling();
    let mut mail = Vec::new();
    for name in ["one", "two"] {
        hive.create_team(name).unwrap().send("team-lead", name).unwrap();
        while mail.last().is_none_or(|last| last != name) {
            let events = watcher.poll(FOREVER).unwrap();
            assert!(!events.is_empty(), "the mail of {name} was missed");
            mail.extend(events.into_iter().filter_map(|event| match event {
                Event::MessageAdded { message, .. } => Some(message.text),
                _ => None,
            }));
        }
    }
    println!("polling {at_first}, then {}, with {mail:?}", watcher.is_polling());
}
