//! A run's input at and past its limits.

use std::time::Duration;

use hive_core::SpawnOptions;

use super::*;

#[test]
fn a_tasks_prompt_is_not_held_to_the_limit_of_a_jobs() {
    let project = Project::without_repository();
    let (agent, words) = (project.task("Read", &[]), "x".repeat(8 << 20));
    agent.say("Done");
    let options = project.options().agents(SpawnOptions::new().prompt(&words));
    assert_eq!(outcome(&project.run(options)), ["1", "", ""]);
    assert!(agent.heard()[0].contains(&words));
}

#[test]
fn the_largest_counts_and_times_are_taken_but_for_parallel() {
    let project = Project::without_repository();
    project.task("Build", &[]).say("Done");
    let options = project.options().retries(u64::MAX).restarts(u64::MAX);
    let options = options.check_timeout(Duration::MAX).blocker_timeout(Duration::MAX);
    let options = options.check_by(|_, _, _| Ok(()));
    ends(
        project.lead.run_tasks(options.clone().parallel(257)),
        ErrorKind::InvalidInput,
        "1 to 256",
    );
    assert_eq!(outcome(&project.run(options.parallel(256))), ["1", "", ""]);
}
