//! Budgets. Each of the stub's turns spends 100 tokens and a dollar.

use hive_core::{Budget, ErrorKind, ExitReason, ResumeOptions};

use super::*;

fn take_turn(crew: &Crew, name: &str) {
    crew.lead.send(name, "Work").unwrap();
    assert_eq!(crew.next_idle().result.unwrap(), "Done");
}

#[test]
fn an_agents_budget_counts_all_its_runs_and_stops_it_in_mid_turn() {
    let crew = Crew::new();
    let bob =
        crew.lead.spawn("bob", crew.options().token_budget(200).resume_on_mail(true)).unwrap();
    take_turn(&crew, "bob");
    bob.stop().unwrap();
    let task = crew.world.tasks.create("Build").unwrap();
    crew.world.tasks.claim(&task.id, "bob").unwrap();
    crew.lead.send("bob", "HOLD").unwrap();
    assert_eq!(
        crew.next_exit(),
        "bob was stopped, since its budget of 200 tokens is spent (200 so far)."
    );
    assert_eq!(
        (bob.state(), bob.exit().unwrap().reason),
        (AgentState::Stopped, ExitReason::Budget)
    );
    assert_eq!(crew.world.tasks.get(&task.id).unwrap().owner, None);

    assert_eq!(bob.resume().unwrap_err().kind(), ErrorKind::Conflict);
    bob.resume_with(ResumeOptions::new().token_budget(1000)).unwrap();
    take_turn(&crew, "bob");
    assert_eq!((bob.status().tokens, bob.status().dollars.0), (300, 3.0));
    bob.resume_with(ResumeOptions::new().dollar_budget(2.5)).unwrap();
    assert!(crew.next_exit().contains("its budget of $2.5 is spent ($3.0000 so far)"));
}

#[test]
fn the_teams_budget_counts_those_who_have_left_and_stops_everyone() {
    let crew = Crew::new();
    crew.lead.set_budget(Budget::new().dollars(2.5)).unwrap();
    let agents = ["ann", "bob", "cy"].map(|name| crew.lead.spawn(name, crew.options()).unwrap());
    take_turn(&crew, "cy");
    crew.world.team.remove_member("cy").unwrap();
    take_turn(&crew, "ann");
    assert_eq!(agents[1].state(), AgentState::Idle);

    crew.lead.send("bob", "HOLD").unwrap();
    for _ in ["ann", "bob"] {
        assert!(crew.next_exit().contains("the team's budget of $2.5 is spent ($3.0000 so far)"));
    }
    assert_eq!(crew.lead.spawn("dee", crew.options()).unwrap_err().kind(), ErrorKind::Conflict);
    crew.lead.set_budget(Budget::new()).unwrap();
    agents[0].resume().unwrap();
}
