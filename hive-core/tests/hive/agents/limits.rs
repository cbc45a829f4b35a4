//! An agent does only what its program has allowed.

use hive_core::ErrorKind::*;

use super::*;

#[test]
fn the_mode_is_always_set_and_plans_are_left_to_the_lead() {
    let crew = Crew::new();
    let cases = [
        ("ann", crew.options(), "default"),
        ("bob", crew.options().permission_mode("acceptEdits"), "acceptEdits"),
        ("cy", crew.options().plan_mode_required(true).args(["--settings", "{}"]), "plan"),
    ];
    for (name, options, mode) in cases {
        crew.lead.spawn(name, options).unwrap();
        let started = crew.logged("started").pop().unwrap();
        assert!(started.contains(&format!("--permission-mode {mode} ")), "{started}");
        assert!(started.matches("--settings").count() <= 1, "{started}");
    }
    assert_eq!(crew.times_heard(r#""useAutoModeDuringPlan":false"#), 3);
}

#[test]
fn a_job_with_a_schema_is_refused_if_its_model_has_no_tool_for_the_value() {
    let crew = Crew::new();
    let start = r#"echo '{"type":"system","subtype":"init","tools":["Read"]}'"#;
    let bob = crew.lead.spawn("bob", crew.scripted(start)).unwrap();
    let job = hive_core::Job::new("SCRIPT").schema(serde_json::json!({"type": "integer"}));
    let error = bob.run(job).unwrap_err();
    assert_eq!((error.kind(), error.reason().contains("StructuredOutput")), (Unsupported, true));
}

#[test]
fn a_limit_that_would_not_hold_is_refused_before_any_turn() {
    let crew = Crew::new();
    let options = || crew.options().prompt("Go");
    let old = || options().env([("STUB_ON_VERSION", "refuse")]);
    let cases = [
        (options().agent_type("reviwer"), NotFound, "\"reviwer\" (it has: reviewer)"),
        (options().args(["--agent=reviwer"]), NotFound, "reviwer"),
        (options().agent_type("team-lead"), NotFound, "team-lead"),
        (
            options().permission_mode("plan").args(["--dangerously-skip-permissions"]),
            InvalidInput,
            "would undo",
        ),
        (old().agent_type("reviewer"), Unsupported, "would ignore the `tools`"),
        (old().args(["--agent", "reviewer"]), Unsupported, "would ignore the `tools`"),
    ];
    for (options, kind, words) in cases {
        refused(crew.lead.spawn("bob", options), kind, words);
    }
    assert_eq!((crew.world.names().len(), crew.times_heard("Go")), (1, 0));

    let own_list = old().agent_type("reviewer").args(["--tools", "Read"]);
    for (name, options) in [("ann", options().agent_type("reviewer")), ("bob", own_list)] {
        assert_eq!(reasons(&crew.lead.spawn(name, options).unwrap()), [""; 0]);
    }
}
