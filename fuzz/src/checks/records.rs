//! Tasks, configs and the mark: parse, edit, parse changes only what was edited, and mending works.

use crate::{
    Limits, MemberOptions,
    format::{
        config::{ConfigFile, TeamOptions},
        mark::Mark,
        mend,
        task::{Task, TaskFile},
        task_edit::TaskUpdate,
    },
};

pub fn check(bytes: &[u8]) {
    let limits = Limits::new();
    let mark = Mark::parse(bytes).0;
    assert_eq!(Mark::parse(mark.to_string().as_bytes()).0, mark);

    let mended = mend::task("1", bytes, &limits).unwrap();
    assert!(!mend::is_misspelt(&TaskFile::parse("1", &mended, &limits).unwrap()));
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

    mend::config(bytes, "team", &["bob".into()], super::NOW, &limits).unwrap();
    if let Ok(file) = ConfigFile::parse(bytes, &limits) {
        let reread = |text: Vec<u8>| ConfigFile::parse(&text, &limits).unwrap().config;
        let mut expected = file.config.clone();
        let mut added =
            reread(file.with_member(&MemberOptions::new().entry("eve", "team", super::NOW, "")));
        assert_eq!((added.members.pop().unwrap().name, added), ("eve".into(), expected.clone()));
        let described = reread(file.updated(&TeamOptions::new().description("new")));
        assert_eq!(described.members, expected.members);
        expected.members.retain(|member| member.name != "bob");
        assert_eq!(reread(file.without_member("bob")), expected);
    }
}
