//! Tasks, rosters and the mark: parse, edit, parse changes only what was edited, and mending works.

use crate::{
    format::{
        app_roster::AppRoster,
        config::ConfigFile,
        high_water_mark::HighWaterMark,
        last_config::{LastConfig, whole_part},
        salvage,
        task::TaskFile,
    },
    limits::Limits,
    model::{MemberOptions, Task, TaskUpdate, TeamOptions},
};

pub fn check(bytes: &[u8]) {
    let limits = Limits::new();
    let mark = HighWaterMark::parse(bytes).0;
    assert_eq!(HighWaterMark::parse(mark.to_string().as_bytes()).0, mark);

    let mended = salvage::task("1", bytes, &limits).unwrap();
    assert!(!salvage::is_misspelt(&TaskFile::parse("1", &mended, &limits).unwrap()));
    if let Ok(file) = TaskFile::parse("1", bytes, &limits) {
        let update = TaskUpdate::new().subject("new").remove_blocks(["2"]).metadata("key", 1);
        if let Some(text) = file.updated(&update) {
            let after = TaskFile::parse("1", &text, &limits).unwrap().task;
            let mut expected =
                Task { subject: "new".into(), revision: after.revision.clone(), ..file.task };
            expected.blocks.retain(|id| id != "2");
            expected.metadata.insert("key".into(), 1.into());
            assert_eq!(after, expected);
        }
    }

    drop((AppRoster::parse(bytes, &limits), LastConfig::parse(bytes, &limits)));
    assert!(whole_part(bytes).is_none_or(|whole| bytes.starts_with(whole)));
    salvage::config(bytes, "team", &["bob".into()], super::NOW, &limits).unwrap();
    if let Ok(file) = ConfigFile::parse(bytes, &limits) {
        let reread = |text: Vec<u8>| (*ConfigFile::parse(&text, &limits).unwrap().config).clone();
        let mut expected = (*file.config).clone();
        let entry = MemberOptions::new().entry("eve", "team", super::NOW, "");
        let text = file.with_members([entry]);
        let copy = LastConfig::parse(&LastConfig::text(&text, &[]), &limits).unwrap();
        let mut added = reread(text);
        assert_eq!(reread(copy.restored("team", &[], super::NOW)), added);
        assert_eq!((added.members.pop().unwrap().name, added), ("eve".into(), expected.clone()));
        let described = reread(file.updated(&TeamOptions::new().description("new")));
        assert_eq!(described.members, expected.members);
        expected.members.retain(|member| member.name != "bob");
        assert_eq!(reread(file.without_member("bob")), expected);
    }
}
