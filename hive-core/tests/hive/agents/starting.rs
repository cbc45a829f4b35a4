//! Spawning and resuming.

use hive_core::{Draft, ErrorKind, ExitReason, FindingKind, Hive, ResumeOptions};

use super::*;

const STORED: &str = include_str!("version-1.json");
const AGENTS: &str = "teams/crew/.agents.json";

#[test]
fn a_client_that_cannot_start_gives_its_words_and_changes_nothing() {
    let crew = Crew::new();
    let task = crew.world.tasks.create("Build").unwrap();
    let starting = |script: &str| crew.options().env([("STUB_START", script)]);
    let cases = [
        (crew.options().program("/no/such/claude"), ErrorKind::NotFound, "/no/such/claude"),
        (crew.options().cwd("/no/such/folder"), ErrorKind::NotFound, "no such folder"),
        (
            starting("echo Bad flag >&2; exit 2"),
            ErrorKind::Conflict,
            "code 2 before it was ready: Bad flag",
        ),
        (starting("echo Wrong program; exit"), ErrorKind::Conflict, "Wrong program"),
        (crew.options().args(["--resume=x"]), ErrorKind::InvalidInput, "--resume"),
        (crew.options().model("--evil"), ErrorKind::InvalidInput, "taken for a flag"),
        (crew.options().env([("A=B", "")]), ErrorKind::InvalidInput, "A=B"),
        (crew.options().dollar_budget(f64::NAN), ErrorKind::InvalidInput, "no budget"),
        (crew.options().token_budget(0), ErrorKind::Conflict, "budget of 0 tokens"),
        (crew.options().prompt(r#"{"type":"shutdown_request"}"#), ErrorKind::InvalidInput, "obey"),
        (
            crew.options().plan_mode_required(true).permission_mode("auto"),
            ErrorKind::InvalidInput,
            "plan",
        ),
    ];
    for (options, kind, words) in cases {
        let error = crew.lead.spawn("ann", options).unwrap_err();
        assert_eq!((error.kind(), error.written()), (kind, false), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
    let hasty = crew.lead.with_timeout(Duration::from_millis(500));
    let error =
        hasty.spawn("ann", starting(r#"echo "child $$" >>$log; exec sleep 600"#)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    let lingering = starting(r#"trap 'echo "asked" >>$log' TERM; while :; do sleep 0.05; done"#);
    assert_eq!(hasty.spawn("ann", lingering).unwrap_err().kind(), ErrorKind::Timeout);
    assert!(crew.logged("asked").is_empty(), "no grace is added to the timeout");
    assert!(!crew.logged("child").iter().any(is_running));

    assert_eq!(crew.world.names(), ["team-lead"]);
    assert_eq!(crew.world.tasks.list().unwrap()[..], [task]);
    assert!(
        !crew.world.path(AGENTS).exists()
            && !crew.world.path("teams/crew/inboxes/ann.json").exists()
    );
    assert_eq!(crew.lead.spawn("ann", crew.options()).unwrap().state(), AgentState::Idle);
}

#[test]
fn a_name_is_one_agents_until_that_is_removed() {
    let crew = Crew::new();
    let first = crew.spawn("HOLD");
    let error = crew.lead.spawn("bob", crew.options()).unwrap_err();
    assert!(error.kind() == ErrorKind::AlreadyExists && error.remedy().contains("resume"));
    assert_eq!(crew.world.team.join("bob").unwrap_err().kind(), ErrorKind::AlreadyExists);

    crew.world.team.remove_member("bob").unwrap();
    let second = crew.spawn("HOLD");
    let task = crew.world.tasks.create("Build").unwrap();
    crew.world.tasks.claim(&task.id, "bob").unwrap();
    assert_eq!(first.exit().unwrap().message, "bob is no longer in the team");
    assert_eq!(first.resume().unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!((first.stop().unwrap(), second.state()), (vec![], AgentState::Working));
    assert_eq!(second.stop().unwrap().len(), 1);
}

#[test]
fn only_a_session_that_has_had_a_turn_is_resumed() {
    let crew = Crew::new();
    let bob = crew.lead.spawn("bob", crew.options()).unwrap();
    let unused = bob.status().session_id;
    bob.stop().unwrap();
    crew.lead.send("bob", "Hello").unwrap();
    bob.resume().unwrap();
    crew.next_idle();
    bob.resume().unwrap();
    bob.stop().unwrap();
    bob.resume().unwrap();

    let used = bob.status().session_id;
    let endings = [("--session-id", &unused), ("--session-id", &used), ("--resume", &used)];
    assert_eq!(crew.logged("started").len(), 3);
    for (line, (flag, id)) in crew.logged("started").iter().zip(endings) {
        assert!(line.ends_with(&format!("{flag} {id}")), "{line}");
    }
    assert_ne!(unused, used);
}

#[test]
fn a_later_run_resumes_what_a_killed_one_had() {
    if role().is_some() {
        let lead = Hive::open(".").unwrap().team("crew").unwrap().as_lead().unwrap();
        let env = [("STUB_LOG", "stub.log"), ("KEY", "a-secret"), ("CLAUDE_PID", "7")];
        let options = SpawnOptions::new().program(STUB).cwd(".").env(env).prompt("ASK");
        assert!(!format!("{options:?}").contains("a-secret"));
        lead.spawn("bob", options).unwrap();
        return thread::sleep(PATIENCE);
    }
    let crew = Crew::new();
    let mut first_run = this_test_as("first", crew.world.root.path());
    let inherited =
        [("CLAUDE_PID", "7"), ("CLAUDECODE", "1"), ("CLAUDE_CODE_MESSAGING_TOKEN", "t")];
    let mut first_run = first_run.envs(inherited).env("INHERITED", "1").spawn().unwrap();
    let request = crew.lead.receive(PATIENCE).unwrap()[0].clone();
    until(|| crew.world.unread("bob").is_empty());
    let variables = crew.logged("variable");
    assert!(["KEY", "INHERITED"].iter().all(|name| variables.contains(&name.to_string())));
    assert!(inherited.iter().all(|(name, _)| !variables.contains(&name.to_string())));
    assert!(!crew.world.text(AGENTS).contains("a-secret"));

    let bob = crew.lead.agent("bob").unwrap();
    assert_eq!(bob.state(), AgentState::Waiting);
    for error in [bob.resume().err(), bob.stop().err(), bob.interrupt().err(), bob.say("Hi").err()]
    {
        assert_eq!(error.unwrap().reason(), "another program is running bob");
    }
    crew.lead.close().unwrap();
    let pid = bob.pid().unwrap();
    assert!(is_running(pid));

    first_run.kill().unwrap();
    first_run.wait().unwrap();
    until(|| !is_running(pid));
    assert_eq!(crew.lead.agent("bob").unwrap().exit().unwrap().reason, ExitReason::Orphaned);
    assert!(bob.resume().unwrap_err().reason().ends_with("CLAUDE_PID, KEY, STUB_LOG"));
    crew.lead.send("bob", Draft::new("Go on")).unwrap();
    bob.resume_with(ResumeOptions::new().env([("STUB_LOG", "stub.log")])).unwrap();
    assert!(crew.logged("started")[1].contains("--resume"));
    assert_eq!(crew.lead.allow(&request).unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(crew.next_exit(), "bob ended with the program that ran it.");
    assert_eq!(crew.next_idle().result.unwrap(), "Done");
}

#[test]
fn mail_resumes_it_once_for_each_message_until_the_lead_is_closed() {
    let crew = Crew::new();
    let bob = crew.lead.spawn("bob", crew.options().resume_on_mail(true)).unwrap();
    bob.stop().unwrap();
    assert_eq!(crew.lead.ask("bob", "Hi", PATIENCE).unwrap().text, "Done");

    crew.lead.send("bob", "CRASH").unwrap();
    assert_eq!([crew.next_exit(), crew.next_exit()].map(|it| it.contains("code 3")), [true; 2]);
    crew.lead.wait_until_idle(PATIENCE).unwrap();
    assert_eq!(crew.lead.receive(Duration::from_millis(300)).unwrap().len(), 0);
    assert_eq!((crew.logged("started").len(), bob.state()), (3, AgentState::Crashed));

    crew.lead.close().unwrap();
    crew.lead.send("bob", "Too late").unwrap();
    assert_eq!(crew.lead.receive(Duration::from_millis(300)).unwrap().len(), 0);
    assert_eq!((crew.logged("started").len(), bob.state()), (3, AgentState::Stopped));
}

#[test]
fn a_headless_lead_and_a_relay_exclude_each_other() {
    let crew = Crew::new();
    let relay = crew.world.team.relay().unwrap();
    assert!(crew.lead.spawn("team-lead", crew.options()).unwrap_err().reason().contains("relay"));
    relay.close();
    let head = crew.lead.spawn("team-lead", crew.options()).unwrap();
    assert_eq!(crew.world.team.relay().unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(
        crew.lead.spawn("team-lead", crew.options()).unwrap_err().kind(),
        ErrorKind::Conflict
    );

    crew.spawn("Hello");
    assert_eq!(crew.next().sender, "team-lead");
    assert_eq!(crew.times_heard("idle_notification"), 1);
    head.stop().unwrap();
    crew.world.team.send("team-lead", "For the program now").unwrap();
    assert_eq!(crew.next().text, "For the program now");
}

#[test]
fn stored_records_open_as_people_save_them_and_damage_is_named() {
    let crew = Crew::new();
    let member = hive_core::MemberOptions::new().extra("hiveAgentId", "first-session");
    crew.world.team.add_member_with("bob", member).unwrap();
    for text in [STORED.to_owned(), format!("\u{feff}{}", STORED.replace('\n', "\r\n"))] {
        crew.world.put(AGENTS, text);
        let bob = crew.world.team.agents().unwrap().remove(0);
        assert_eq!((bob.state, &*bob.session_id), (AgentState::Crashed, "later-session"));
        assert_eq!((bob.tokens, bob.dollars.0, bob.exit.unwrap().signal), (5230, 0.25, Some(9)));
    }
    for (text, cause) in [
        (&STORED[..90], "cut off at line 7"),
        (&STORED.replace(r#""version": 1"#, r#""version": 2"#), "`version` is not the integer 1"),
        (&STORED.replace("5230", "null"), "null, expected u64 at line 22"),
    ] {
        crew.world.put(AGENTS, text);
        let error = crew.lead.spawn("ann", crew.options()).unwrap_err();
        assert!(error.reason().contains(cause), "{error}");
        assert_eq!(
            (error.kind(), error.path()),
            (ErrorKind::Corrupt, Some(&*crew.world.path(AGENTS)))
        );
        assert_eq!(crew.world.findings(), [FindingKind::DamagedFile]);
        assert_eq!((crew.world.text(AGENTS), crew.world.names().len()), (text.to_owned(), 2));
    }
}

#[test]
fn of_spawns_of_one_name_at_once_one_succeeds() {
    let crew = Crew::new();
    let slow = || crew.lead.spawn("bob", crew.options().env([("STUB_START", "sleep 0.3")]));
    let results =
        thread::scope(|scope| [(); 3].map(|()| scope.spawn(slow)).map(|it| it.join().unwrap()));
    let failures = results.iter().filter_map(|it| Some(it.as_ref().err()?.kind()));
    assert_eq!(Vec::from_iter(failures), [ErrorKind::AlreadyExists; 2]);
    assert_eq!(crew.logged("started").len(), 1);
}

#[test]
fn claude_is_found_where_its_installers_put_it() {
    let crew = Crew::new();
    let (home, planted) = (crew.world.path("home"), crew.world.path("claude"));
    let env = [
        ("HOME", home.to_str().unwrap()),
        ("PATH", &format!(".:{}", crew.world.path("docs").display())),
    ];
    crew.world.put("docs/claude", "No program");
    // The agent's own folder is on that `PATH`, and must not be searched.
    fs::write(&planted, "#!/bin/sh\nexit 9").unwrap();
    fs::set_permissions(&planted, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    for (name, folder) in [("ann", ".npm-global/bin"), ("bob", ".local/bin")] {
        fs::create_dir_all(home.join(folder)).unwrap();
        std::os::unix::fs::symlink(STUB, home.join(folder).join("claude")).unwrap();
        let agent = crew.lead.spawn(name, crew.options().program("claude").env(env)).unwrap();
        let command = fs::read_to_string(format!("/proc/{}/cmdline", agent.pid().unwrap()));
        assert!(command.unwrap().contains(&format!("home/{folder}/claude")));
    }
}

#[test]
fn a_lost_transcript_is_named_as_the_cause() {
    let crew = Crew::new();
    let bob = crew.spawn("Hello");
    crew.next_idle();
    bob.stop().unwrap();
    let failing = ResumeOptions::new().env([("STUB_START", "echo Cannot resume >&2; exit 1")]);
    let error = refused(bob.resume_with(failing), ErrorKind::NotFound, "transcript");
    assert!(error.reason().contains(&bob.status().session_id), "{error}");
}

#[test]
fn the_link_to_a_session_lasts_as_long_as_its_transcript() {
    let crew = Crew::new();
    let [ann, _] = ["ann", "bob"].map(|name| {
        let agent = crew.lead.spawn(name, crew.options().prompt("Hello")).unwrap();
        crew.next_idle();
        agent.status().session_id
    });
    let links = || tree(&crew.world.path("hive-sessions")).values().flatten().count();
    let transcript = format!("projects/work/{ann}.jsonl");
    crew.world.put(&transcript, "");
    crew.lead.close().unwrap();
    assert_eq!((links(), crew.world.findings()), (2, vec![]));
    crew.world.team.force_delete().unwrap();
    assert_eq!(links(), 1);

    fs::remove_file(crew.world.path(&transcript)).unwrap();
    assert_eq!(crew.world.findings(), [FindingKind::Leftover]);
    crew.world.hive.repair().unwrap();
    assert!(tree(&crew.world.path("hive-sessions")).is_empty());
}

#[test]
fn a_timeout_that_equals_the_default_is_kept_as_given() {
    let crew = Crew::new();
    let slow = crew.options().env([("STUB_START", "sleep 40")]);
    let spawned = crew.lead.with_timeout(hive_core::Options::DEFAULT_TIMEOUT).spawn("bob", slow);
    assert_eq!(spawned.unwrap_err().kind(), ErrorKind::Timeout);
}
