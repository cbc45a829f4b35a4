//! A lead beside a 2.1.47 teammate, which writes the config without a lock as it exits.

use std::{fs, thread, time::Duration};

use hive_core::{Draft, ErrorKind, MemberOptions, ShutdownApproved, TaskStatus};

use crate::support::{CONFIG, TASK, World, refused};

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
