//! The end of an agent's process.

use std::process::Command;

use hive_core::{Evidence, ExitReason, Hive, PresenceState};

use super::*;

/// The stub's two children, once they run: one that has lost its parent, and one without variables.
fn children(crew: &Crew) -> Vec<String> {
    until(|| crew.logged("child").len() == 2);
    assert!(crew.logged("child").iter().all(is_running));
    crew.logged("child")
}

#[test]
fn stop_ends_by_force_all_that_it_started_and_nothing_else() {
    let crew = Crew::new();
    let mut bystander = Command::new("sleep").arg("600").spawn().unwrap();
    let other = crew.lead.spawn("ann", crew.options()).unwrap();
    let bob = crew.spawn("STUBBORN");
    let (pid, children) = (bob.pid().unwrap(), children(&crew));
    let task = crew.world.tasks.create("Build").unwrap();
    crew.world.tasks.claim(&task.id, "bob").unwrap();

    let freed = bob.stop().unwrap();
    assert!(!is_running(pid) && !children.iter().any(is_running));
    assert!(is_running(bystander.id()) && is_running(other.pid().unwrap()));
    assert_eq!((freed.len(), &freed[0].owner), (1, &None));
    assert_eq!(bob.exit().map(|it| (it.reason, it.signal)), Some((ExitReason::Stopped, Some(9))));
    assert_eq!((bob.stop().unwrap(), crew.lead.receive(NOW).unwrap().len()), (vec![], 0));
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}

#[test]
fn a_crash_wakes_the_lead_and_keeps_its_tasks_until_a_stop() {
    let crew = Crew::new();
    let bob = crew.lead.spawn("bob", crew.options()).unwrap();
    let task = crew.world.tasks.create("Build").unwrap();
    crew.world.tasks.claim(&task.id, "bob").unwrap();
    crew.lead.send("bob", "CRASH").unwrap();
    assert_eq!(
        crew.next_exit(),
        "bob exited with code 3.\nIts standard error ends:\nout of memory"
    );
    assert_eq!(crew.world.team.agents().unwrap(), [bob.status()]);
    let presence = crew.world.reopened().presence().unwrap().remove(1);
    assert_eq!((presence.state, presence.evidence), (PresenceState::Terminated, Evidence::Process));
    assert_eq!((bob.state(), bob.interrupt().unwrap()), (AgentState::Crashed, false));

    assert_eq!((bob.stop().unwrap().len(), bob.state()), (1, AgentState::Stopped));
    assert!(crew.lead.request_shutdown("bob", None, PATIENCE).unwrap().approved);
    assert_eq!(crew.world.names(), ["team-lead"]);
}

#[test]
fn any_handle_of_the_lead_closes_them_all_and_so_does_the_teams_end() {
    let crew = Crew::new();
    let spawn = |name| {
        crew.world.team.as_lead().unwrap().spawn(name, crew.options()).unwrap().pid().unwrap()
    };
    let pids = ["ann", "bob"].map(spawn);
    assert!(pids.iter().all(is_running));
    crew.world.reopened().as_lead().unwrap().close().unwrap();
    assert!(!pids.iter().any(is_running));

    let bob = crew.lead.agent("bob").unwrap();
    bob.resume().unwrap();
    crew.world.team.force_delete().unwrap();
    until_state(&bob, AgentState::Stopped);
    assert!(!crew.world.path("teams/crew").exists());
}

#[test]
fn the_death_of_the_program_ends_even_those_that_will_not_listen() {
    if role().is_some() {
        let lead = Hive::open(".").unwrap().team("crew").unwrap().as_lead().unwrap();
        let options = SpawnOptions::new().program(STUB).cwd(".").env([("STUB_LOG", "stub.log")]);
        lead.spawn("bob", options.prompt("STUBBORN")).unwrap();
        return thread::sleep(PATIENCE);
    }
    let crew = Crew::new();
    let mut program = this_test_as("program", crew.world.root.path()).spawn().unwrap();
    let children = children(&crew);
    let pid = crew.world.team.agents().unwrap()[0].pid.unwrap();
    program.kill().unwrap();
    program.wait().unwrap();
    until(|| !is_running(pid) && !children.iter().any(is_running));
}

#[test]
fn an_agent_leads_a_session_of_its_own_and_so_has_no_terminal() {
    let crew = Crew::new();
    let pid = crew.lead.spawn("bob", crew.options()).unwrap().pid().unwrap().to_string();
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = Vec::from_iter(stat.rsplit_once(") ").unwrap().1.split(' '));
    assert_eq!(fields[3..5], [&*pid, "0"], "its session and its terminal");
}

#[test]
fn stop_ends_a_daemon_that_nothing_in_its_environment_or_ancestry_gives_away() {
    let crew = Crew::new();
    // A process that rewrites its title overwrites its variables, as `env -i` drops them.
    let daemon = r#"(setsid env -i /bin/sleep 600 & echo "child $!" >>"$log")"#;
    let turn = format!("{daemon}; respond; end_turn success Done");
    let bob = crew.lead.spawn("bob", crew.scripted(&turn).prompt("SCRIPT")).unwrap();
    crew.next_idle();
    let daemon = crew.logged("child").remove(0);
    until(|| fs::read(format!("/proc/{daemon}/environ")).unwrap().is_empty());
    bob.stop().unwrap();
    assert!(!is_running(daemon));
}

#[test]
fn stop_ends_the_daemon_of_an_agent_that_the_agents_own_program_runs() {
    if role().is_some() {
        let lead = Hive::open(".").unwrap().create_team("inner").unwrap().as_lead().unwrap();
        let turn = r#"(setsid env -i /bin/sleep 600 & echo "child $!" >>"$log"); respond"#;
        let options = SpawnOptions::new().program(STUB).cwd(".").env([("STUB_TURN", turn)]);
        lead.spawn("ann", options.prompt("SCRIPT")).unwrap();
        return thread::sleep(PATIENCE);
    }
    let (crew, exe, test) = (Crew::new(), std::env::current_exe().unwrap(), thread::current());
    let turn = format!("HIVE_TEST_ROLE=inner {exe:?} --exact {} >&2 &", test.name().unwrap());
    let bob = crew.lead.spawn("bob", crew.scripted(&turn).prompt("SCRIPT")).unwrap();
    until(|| crew.logged("child").len() == 1);
    let daemon = crew.logged("child").remove(0);
    until(|| fs::read(format!("/proc/{daemon}/environ")).unwrap().is_empty());
    bob.stop().unwrap();
    until(|| !is_running(&daemon));
}
