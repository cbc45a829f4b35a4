//! Budgets. Each of the stub's turns spends 100 tokens and a dollar.

use hive_core::{Budget, ErrorKind, ExitReason, ResumeOptions};
use serde_json::json;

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

#[test]
fn the_teams_budget_and_spend_are_stored() {
    let crew = Crew::new();
    crew.lead.set_budget(Budget::new().tokens(200)).unwrap();
    for name in ["ann", "bob"] {
        crew.lead.spawn(name, crew.options()).unwrap();
        take_turn(&crew, name);
        crew.world.team.remove_member(name).unwrap();
    }
    let team = crew.world.reopened();
    let spend = team.spend().unwrap();
    assert_eq!((spend.tokens, spend.dollars.0, spend.token_budget), (200, 2.0, Some(200)));
    assert!(crew.world.text("teams/crew/.agents.json").contains("budget"));
    let late = team.as_lead().unwrap().spawn("cy", crew.options());
    refused(late, ErrorKind::Conflict, "the team's budget of 200 tokens");
}

#[test]
fn output_counts_in_mid_turn() {
    let event = |event| echo(&json!({"type": "stream_event", "event": event}));
    let start = json!({"id": "m", "usage": {"input_tokens": 10, "output_tokens": 1}});
    let turn = [
        event(json!({"type": "message_start", "message": start})),
        event(json!({"type": "message_delta", "usage": {"output_tokens": 5000}})),
    ];
    let crew = Crew::new();
    let options = crew.scripted(&turn.join(";")).token_budget(1000).prompt("SCRIPT");
    crew.lead.spawn("bob", options).unwrap();
    assert!(crew.next_exit().contains("1000 tokens is spent (5010 so far)"));
}

#[test]
fn what_only_the_transcript_has_counts_after_a_kill() {
    let crew = Crew::new();
    let bob = crew.lead.spawn("bob", crew.options().token_budget(1000)).unwrap();
    take_turn(&crew, "bob");
    let usage = json!({"input_tokens": 100, "output_tokens": 5000});
    let message = json!({"id": "m", "role": "assistant", "model": "m", "usage": usage});
    let row = json!({"type": "assistant", "uuid": "u", "timestamp": TIME, "message": message});
    crew.world.put(&format!("projects/work/{}.jsonl", bob.status().session_id), format!("{row}\n"));
    crew.lead.send("bob", "CRASH").unwrap();
    crew.next_exit();
    assert_eq!(crew.world.reopened().spend().unwrap().tokens, 5100);
    refused(bob.resume(), ErrorKind::Conflict, "5100 so far");
}
