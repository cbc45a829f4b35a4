//! Hive beside real JavaScript.

use std::process::{Command, Stdio};

use hive_core::{
    Draft, Durability, Hive, MemberOptions, NewTask, Options, TaskUpdate, TeamOptions, Value,
};
use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    strategy::ValueTree,
};

use crate::{
    properties::{key, text, value},
    support::*,
};

#[test]
fn two_hive_writers_and_two_proper_lockfile_writers_lose_none_of_800_messages() {
    if let Some(name) = role() {
        let team = Hive::open(".").unwrap().team("crew").unwrap();
        for number in 0..200 {
            team.send("bob", Draft::new(number.to_string()).sender(&name)).unwrap();
        }
        return;
    }
    let world = World::new();
    let writers = ["node-1", "node-2", "hive-1", "hive-2"];
    reports(writers.map(|name| {
        if name.starts_with("hive") {
            return this_test_as(name, world.root.path()).spawn().unwrap();
        }
        let mut node = Command::new("node");
        node.arg(fixture("lockfile-writer.cjs")).arg(world.path(BOB)).args([name, "200"]);
        node.stderr(Stdio::piped()).spawn().expect("node is on the PATH")
    }));
    let mail = world.team.inbox("bob").unwrap().messages().unwrap();
    assert_eq!((mail.len(), mail.problems()), (800, &[][..]));
    for name in writers {
        let numbers = mail.iter().filter(|m| m.sender == name).map(|m| m.text.parse().unwrap());
        assert_eq!(numbers.collect::<Vec<u32>>(), Vec::from_iter(0..200), "{name}");
    }
}

#[test]
fn what_hive_writes_is_what_json_stringify_writes() {
    let (mut runner, mut written) = (seeded(1), Vec::new());
    let round = (text(), btree_map(key(), value(), 0..6), vec(any::<f64>(), 40));
    for _ in 0..30 {
        let world = World::with(Options::new().durability(Durability::Off));
        let inbox = world.team.inbox("bob").unwrap();
        world.tasks.create("First").unwrap();
        for step in 0..4 {
            let (text, mut extras, mut floats) = round.new_tree(&mut runner).unwrap().current();
            floats.extend([-0.0, 1e21, 1e21 - 1e6, 1e-6, 1e-7, 1.5e-7, 100.0, 5e-324, f64::MAX]);
            extras.insert("floats".into(), floats.into());
            let (mut draft, mut task) = (Draft::new(&text), TaskUpdate::new().description(&text));
            let (mut config, mut member) = (TeamOptions::new(), MemberOptions::new().prompt(&text));
            for (key, value) in extras {
                draft = draft.extra(&key, value.clone());
                task = task.metadata(&key, value.clone());
                config = config.extra(&key, value.clone());
                member = member.extra(key, value);
            }
            let receipt = world.team.send("bob", draft).unwrap();
            inbox.mark_read((step != 1).then_some(receipt.id)).unwrap();
            inbox.prune(1).unwrap();
            world.tasks.update("1", task).unwrap();
            let waiter = world.tasks.create(NewTask::new("Next").blocked_by(["1"])).unwrap();
            written.push(world.text(&format!("tasks/crew/{}.json", waiter.id)));
            if step != 1 {
                world.tasks.delete(&waiter.id).unwrap();
            }
            world.team.update_config(config).unwrap();
            world.team.update_member("bob", member).unwrap();
            written.extend([BOB, TASK, CONFIG].map(|file| world.text(file)));
        }
    }

    let world = World::new();
    world.put("batch", Value::from(written.clone()).to_string());
    let script = "const texts = JSON.parse(fs.readFileSync(process.argv[1], 'utf8'));
        console.log(JSON.stringify(texts.map((text) => JSON.stringify(JSON.parse(text), null, 2))))";
    let node = Command::new("node").args(["-e", script]).arg(world.path("batch")).output();
    let respelled: Vec<String> =
        serde_json::from_slice(&node.expect("node is on the PATH").stdout).unwrap();
    assert_eq!(respelled.len(), 480);
    written.iter().zip(&respelled).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
}
