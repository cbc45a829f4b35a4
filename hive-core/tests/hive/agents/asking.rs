//! An ask gives the answer to its own question.

use hive_core::{AskOptions, ErrorKind};

use super::*;

/// A turn whose last words name the colours that it has heard.
const NAME_COLOURS: &str =
    r#"respond; end_turn success "$(echo "$line" | grep -oE 'crimson|teal' | tr -d '\n')""#;

#[test]
fn the_end_of_an_earlier_turn_is_no_answer() {
    let crew = Crew::new();
    let turn = format!("sleep 0.3; {NAME_COLOURS}");
    let bob = crew.lead.spawn("bob", crew.scripted(&turn).prompt("SCRIPT crimson")).unwrap();
    until_state(&bob, AgentState::Working);
    assert_eq!(crew.lead.ask("bob", "SCRIPT teal", PATIENCE).unwrap().text, "teal");
    assert_eq!(crew.next_idle().result.unwrap(), "crimson");
    assert_eq!(crew.lead.receive(NOW).unwrap().len(), 0, "the answer is not given twice");
}

#[test]
fn the_late_answer_to_an_earlier_question_is_left_for_receive() {
    let crew = Crew::new();
    let turn = format!("until [ -e go ]; do sleep 0.02; done; {NAME_COLOURS}");
    crew.lead.spawn("bob", crew.scripted(&turn)).unwrap();
    let late = crew.lead.ask("bob", "SCRIPT crimson", Duration::from_millis(100)).unwrap_err();
    assert_eq!((late.kind(), late.written()), (ErrorKind::Timeout, true));
    assert!(
        late.to_string().contains("was sent") && !late.to_string().contains("change"),
        "{late}"
    );

    thread::scope(|scope| {
        let asking = scope.spawn(|| crew.lead.ask("bob", "SCRIPT teal", PATIENCE));
        until(|| crew.world.texts("bob").len() == 2);
        crew.world.put("go", "");
        assert_eq!(asking.join().unwrap().unwrap().text, "teal");
    });
    assert_eq!(crew.next_idle().result.unwrap(), "crimson");
}

#[test]
fn two_members_that_ask_at_once_get_an_answer_each() {
    let crew = Crew::new();
    crew.lead.spawn("bob", crew.scripted(NAME_COLOURS)).unwrap();
    let ann = crew.world.team.join("ann").unwrap();
    thread::scope(|scope| {
        let anns = scope.spawn(|| ann.ask("bob", "SCRIPT teal", PATIENCE));
        assert_eq!(crew.lead.ask("bob", "SCRIPT crimson", PATIENCE).unwrap().text, "crimson");
        assert_eq!(anns.join().unwrap().unwrap().text, "teal");
    });
}

#[test]
fn final_text_can_be_turned_down_but_a_failure_still_ends_the_ask() {
    let crew = Crew::new();
    crew.lead.spawn("bob", crew.options()).unwrap();
    let options = AskOptions::new().accept_final_text(false);
    let error = crew.lead.ask_with("bob", "Hi", Duration::from_millis(500), options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_eq!(crew.next_idle().result.unwrap(), "Done");
    let failure = crew.lead.ask_with("bob", "FAIL", PATIENCE, options).unwrap_err();
    assert!(failure.reason().contains("Too many turns"), "{failure}");
}
