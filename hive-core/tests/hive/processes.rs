//! Several processes on one task list.

use hive_core::{Hive, TaskList};

use crate::support::*;

fn shared_tasks() -> TaskList {
    Hive::open(".").unwrap().team("crew").unwrap().tasks()
}

/// Runs the test in that many processes. Gives their reports, which start with a task id, by id.
fn in_processes(world: &World, count: usize) -> Vec<String> {
    let start = |number| this_test_as(&format!("w{number}"), world.root.path()).spawn().unwrap();
    let mut lines = reports((0..count).map(start));
    lines.sort_by_key(|line| line.split(' ').next().unwrap().parse::<u32>().unwrap());
    lines
}

#[test]
fn four_processes_create_200_distinct_ids() {
    if let Some(name) = role() {
        let tasks = shared_tasks();
        return (0..50)
            .for_each(|_| report(format!("{} {name}", tasks.create(&*name).unwrap().id)));
    }
    let world = World::new();
    let (created, tasks) = (in_processes(&world, 4), world.tasks.list().unwrap());
    assert_eq!(tasks.len(), 200);
    assert_eq!(
        created,
        tasks.iter().map(|task| format!("{} {}", task.id, task.subject)).collect::<Vec<_>>()
    );
}

#[test]
fn eight_processes_claim_200_tasks_exactly_once_each() {
    if let Some(name) = role() {
        let tasks = shared_tasks();
        while let Some(task) = tasks.claim_next(&name).unwrap() {
            report(format!("{} {name}", task.id));
        }
        return;
    }
    let world = World::new();
    for _ in 0..200 {
        world.tasks.create("Build").unwrap();
    }
    let claimed = in_processes(&world, 8);
    let owners = world
        .tasks
        .list()
        .unwrap()
        .into_iter()
        .map(|task| format!("{} {}", task.id, task.owner.unwrap()));
    assert_eq!((claimed.len(), claimed), (200, owners.collect()));
}
