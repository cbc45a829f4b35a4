//! Pipes, folders and symlinks where files should be.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use hive_core::{ErrorKind::*, Hive, Result, Team, TeamOptions};

use crate::support::*;

#[test]
fn what_is_not_a_regular_file_is_an_error_and_leads_nowhere() {
    type Change = fn(&Team) -> Result<()>;
    let send: Change = |team| team.send("bob", "hi").map(drop);
    let create: Change = |team| team.tasks().create("Build").map(drop);
    let changes: [(&str, Change); 6] = [
        (BOB, send),
        ("teams/crew/inboxes/bob.lock", send),
        (CONFIG, |team| team.update_config(TeamOptions::new().description("d")).map(drop)),
        (TASK, |team| team.tasks().complete("1").map(drop)),
        (MARK, create),
        ("tasks/crew/.lock", create),
    ];
    for (file, change) in changes {
        for kind in ["a pipe", "a folder", "a symlink"] {
            let (world, outside) = (World::new(), tempfile::tempdir().unwrap());
            world.tasks.create("Build").unwrap();
            world.put(MARK, "0");
            let (path, moved) = (world.path(file), outside.path().join("moved"));
            fs::rename(&path, &moved).unwrap();
            match kind {
                "a pipe" => assert!(Command::new("mkfifo").arg(&path).status().unwrap().success()),
                "a folder" => fs::create_dir(&path).unwrap(),
                _ => symlink(&moved, &path).unwrap(),
            }
            let before = (world.tree(), tree(outside.path()));
            assert_eq!(refused(change(&world.team), Corrupt, kind).path(), Some(&*path));
            assert_eq!((world.tree(), tree(outside.path())), before);
        }
    }
}

#[test]
fn a_folder_that_leads_out_of_the_root_is_neither_read_nor_written() {
    for folder in ["teams/crew", "teams/crew/inboxes", "tasks/crew"] {
        let (world, outside) = (World::new(), tempfile::tempdir().unwrap());
        world.tasks.create("Build").unwrap();
        fs::rename(world.path(folder), outside.path().join("moved")).unwrap();
        symlink(outside.path().join("moved"), world.path(folder)).unwrap();
        let before = tree(outside.path());
        if Path::new(folder).starts_with("tasks") {
            refused(world.tasks.list(), Corrupt, "out of the root");
            refused(world.tasks.create("More"), Corrupt, "out of the root");
        } else {
            refused(world.team.inbox("bob").unwrap().messages(), Corrupt, "out of the root");
            refused(world.team.send("bob", "hi"), Corrupt, "out of the root");
        }
        assert_eq!(tree(outside.path()), before);
    }
}

#[test]
fn a_symlinked_root_works() {
    let (world, elsewhere) = (World::new(), tempfile::tempdir().unwrap());
    symlink(&world.root, elsewhere.path().join("link")).unwrap();
    let team = Hive::open(elsewhere.path().join("link")).unwrap().team("crew").unwrap();
    team.send("bob", "hi").unwrap();
    team.tasks().create("Build").unwrap();
    assert_eq!(
        (world.texts("bob"), ids(world.tasks.list())),
        (vec!["hi".into()], vec!["1".into()])
    );
}
