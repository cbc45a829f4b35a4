//! Hive beside a 2.1.47 teammate, which writes the config without a lock as it exits.

use std::{fs, thread, time::Duration};

use hive_core::{
    Draft, ErrorKind, FindingKind, Hive, MemberOptions, NewTask, Result, ShutdownApproved,
    TaskStatus, Team, TeamOptions, Timestamp,
};
use serde_json::json;

use crate::support::{CONFIG, NOW, TASK, World, refused};

const COPY: &str = "teams/crew/.config.last";

#[test]
fn a_lead_puts_back_an_emptied_config_but_never_overwrites_a_damaged_one() {
    let world = World::new();
    let lead = world.team.as_lead().unwrap();
    let whole = world.bytes(CONFIG);
    world.put(CONFIG, "");
    lead.send("bob", "hello").unwrap();
    assert_eq!(world.bytes(CONFIG), whole);
    world.put(CONFIG, [&whole[..], b"\n}"].concat());
    lead.send("bob", "hello").unwrap();
    assert_eq!(world.bytes(CONFIG), whole, "two writers in place leave the end of the longer text");
    world.put(CONFIG, whole.repeat(2));
    refused(lead.send("bob", "hello"), ErrorKind::Corrupt, "end of the file");
    world.put(CONFIG, &whole[..30]);
    refused(lead.send("bob", "hello"), ErrorKind::Corrupt, "cut off");
    assert_eq!(world.bytes(CONFIG), whole[..30]);
}

#[test]
fn a_teammate_stays_removed_when_it_writes_the_old_roster_back_or_empties_the_config() {
    for empties in [false, true] {
        let world = World::new();
        world.team.update_member("bob", MemberOptions::new().extra("isActive", true)).unwrap();
        world.tasks.claim(&world.tasks.create("Build").unwrap().id, "bob").unwrap();
        let approval = Draft::payload(ShutdownApproved::new("r")).sender("bob");
        world.team.send("team-lead", approval).unwrap();
        let (lead, old) = (world.team.as_lead().unwrap(), world.bytes(CONFIG));

        // The task's lock holds the lead up between removing Bob and freeing his task.
        let lock = world.path(TASK).with_extension("json.lock");
        fs::create_dir(&lock).unwrap();
        let shutdown = thread::spawn(move || lead.request_shutdown("bob", None, Duration::ZERO));
        while world.team.member("bob").is_ok() && !shutdown.is_finished() {
            thread::yield_now();
        }
        world.put(CONFIG, if empties { &[][..] } else { &old });
        fs::remove_dir(&lock).unwrap();

        assert!(shutdown.join().unwrap().unwrap().approved);
        let members = world.reopened().members().unwrap();
        assert_eq!(members.iter().map(|member| &*member.name).collect::<Vec<_>>(), ["team-lead"]);
        let task = world.tasks.get("1").unwrap();
        assert_eq!((task.status, task.owner), (TaskStatus::Pending, None));
    }
}

#[test]
fn every_handle_mends_an_emptied_or_torn_config() {
    let calls: [fn(&Team) -> Result<()>; 7] = [
        |team| team.members().map(drop),
        |team| team.send("bob", "hi").map(drop),
        |team| team.tasks().create("Build").map(drop),
        |team| team.update_config(TeamOptions::new()).map(drop),
        |team| team.update_json("app.json", |value| *value = 1.into()).map(drop),
        |team| team.usage_report().map(drop),
        |team| team.relay().map(drop),
    ];
    let world = World::new();
    let whole = world.bytes(CONFIG);
    for call in calls {
        for damaged in [&[][..], &[&whole[..], b"\n}"].concat()] {
            world.put(CONFIG, damaged);
            call(&world.reopened()).unwrap();
            assert_eq!(world.bytes(CONFIG), whole);
        }
    }
}

#[test]
fn the_doctor_the_watcher_and_a_search_mend_nothing_and_repair_restores_it_whole() {
    let world = World::new();
    world.team.update_config(TeamOptions::new().lead_session_id("s")).unwrap();
    let whole = world.bytes(CONFIG);
    world.put(CONFIG, "");
    let (before, hive) = (world.tree(), Hive::open(&world.root).unwrap());
    assert_eq!(world.findings(), [FindingKind::DamagedFile]);
    assert_eq!(hive.watch().unwrap().snapshot().unwrap().problems.len(), 1);
    assert_eq!(hive.team_for_session("s").unwrap().name(), "crew");
    assert_eq!(world.tree(), before);
    hive.repair().unwrap();
    assert_eq!(world.bytes(CONFIG), whole);
}

#[test]
fn a_mend_keeps_who_joined_since_and_brings_back_nobody_who_left() {
    let world = World::new();
    let lead = world.team.as_lead().unwrap();
    let other = world.reopened();
    let eve = other.add_member_with("eve", MemberOptions::new().model("small")).unwrap();
    other.remove_member("bob").unwrap();
    world.tasks.create("Build").unwrap();
    other.tasks().claim_next("eve").unwrap();
    // The client spawns a member, and Hive reads nothing before the config is emptied.
    world.put("teams/crew/inboxes/dan.json", "[]");
    world.put(CONFIG, "");

    assert_eq!(lead.reclaim_tasks().unwrap(), []);
    assert_eq!(world.names(), ["team-lead", "eve", "dan"]);
    assert_eq!(world.team.member("eve").unwrap(), eve);
}

#[test]
fn a_former_member_is_back_if_it_has_taken_a_task_or_had_the_clients_mail_since() {
    let world = World::new();
    for name in ["ada", "dan", "eve"] {
        world.team.add_member(name).unwrap();
        world.team.remove_member(name).unwrap();
    }
    world.tasks.create(NewTask::new("Orphan").owner("eve")).unwrap();
    world.team.remove_member("bob").unwrap();
    thread::sleep(Duration::from_millis(30)); // File times are coarse.
    world.tasks.create(NewTask::new("Build").owner("ada")).unwrap();
    world.tasks.create(NewTask::new("Test").owner("qa.bot")).unwrap();
    world.put("teams/crew/inboxes/qa-bot.json", "[]");
    let prompt =
        json!({"from": "team-lead", "text": "Go", "timestamp": Timestamp::now().to_string()});
    world.put("teams/crew/inboxes/dan.json", json!([prompt]).to_string());
    world.team.send("eve", Draft::new("Goodbye").allow_unknown(true)).unwrap();
    world.put(CONFIG, "");

    world.reopened().members().unwrap();
    assert_eq!(world.names(), ["team-lead", "ada", "qa.bot", "dan"]);
}

#[test]
fn a_mend_makes_no_member_of_an_outsider_that_was_answered() {
    let world = World::new();
    world.team.send("ci", Draft::new("Thanks").allow_unknown(true)).unwrap();
    world.put(CONFIG, "");
    assert_eq!(world.reopened().members().unwrap().len(), 2);
}

#[test]
fn another_process_restores_what_the_lead_has_read() {
    let world = World::new();
    let lead = world.team.as_lead().unwrap();
    world.edit(CONFIG, |config| config["members"][1] = json!({"name": "dan", "model": "m"}));
    lead.receive(NOW).unwrap();
    let whole = world.bytes(CONFIG);
    world.put(CONFIG, "");
    world.reopened().members().unwrap();
    assert_eq!(world.bytes(CONFIG), whole);
}

#[test]
fn a_handle_that_has_seen_a_successor_in_its_own_folder_mends_nothing() {
    let world = World::new();
    world.edit(CONFIG, |config| config["createdAt"] = 5.into());
    for text in [world.bytes(CONFIG), Vec::new()] {
        world.put(CONFIG, &text);
        assert_eq!(world.team.members().unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(world.bytes(CONFIG), text);
    }
}

#[test]
fn what_a_handle_has_read_since_the_copy_was_written_is_restored() {
    for has_copy in [true, false] {
        let world = World::new();
        if !has_copy {
            fs::remove_file(world.path(COPY)).unwrap();
        }
        world.edit(CONFIG, |config| config["members"][1] = json!({"name": "dan", "model": "m"}));
        let (team, whole) = (world.reopened(), world.bytes(CONFIG));
        world.put(CONFIG, "");
        team.members().unwrap();
        assert_eq!(world.bytes(CONFIG), whole);
    }
}

#[test]
fn without_a_sound_copy_or_with_a_name_in_the_leftover_nothing_is_mended() {
    let world = World::new();
    let torn = [&world.bytes(CONFIG)[..], br#"{"name":"eve"}]}"#].concat();
    let newer = world.text(COPY).replace(r#""version":1"#, r#""version":2"#);
    for (config, copy) in [(&torn[..], world.text(COPY)), (b"", newer), (b"", "{".into())] {
        world.put(CONFIG, config);
        world.put(COPY, copy);
        refused(world.reopened().members(), ErrorKind::Corrupt, "");
        assert_eq!(world.bytes(CONFIG), config);
    }
}

#[test]
fn an_old_handle_neither_mends_nor_deletes_its_successor() {
    let world = World::new();
    let lead = world.team.as_lead().unwrap();
    world.team.force_delete().unwrap();
    world.hive.create_team("crew").unwrap();
    for damaged in [Vec::new(), [&world.bytes(CONFIG)[..], b"}"].concat()] {
        world.put(CONFIG, &damaged);
        refused(lead.receive(NOW), ErrorKind::NotFound, "has ended");
        refused(world.team.force_delete(), ErrorKind::NotFound, "has ended");
        assert_eq!(world.bytes(CONFIG), damaged);
    }
}

#[test]
fn a_split_team_that_is_opened_while_its_config_is_empty_stays_one_team() {
    let world = World::new();
    let config = "teams/my-team/config.json";
    world.put(config, json!({"name": "My Team", "members": []}).to_string());
    world.hive.team("my-team").unwrap().add_member("bob").unwrap();
    world.put(config, "");
    Hive::open(&world.root).unwrap().team("my-team").unwrap().send("bob", "hi").unwrap();
    assert_eq!(world.json("teams/My-Team/inboxes/bob.json")[0]["text"], "hi");
}

#[test]
fn a_copy_of_version_1_is_read() {
    let world = World::new();
    let copy = r#"{"version":1,"inboxes":["bob"],"config":{"members":[{"name":"team-lead"}]}}"#;
    world.put(COPY, copy);
    world.put(CONFIG, "");
    assert_eq!(world.names(), ["team-lead"]);
}
