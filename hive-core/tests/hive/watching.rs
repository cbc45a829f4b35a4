//! Snapshots, and the events that follow them.

use std::{collections::BTreeMap, fs, thread, time::Duration};

use hive_core::{
    CancelToken, Draft, ErrorKind, Event, Hive, MemberOptions, TaskUpdate, WatchOptions, Watcher,
};
use serde_json::json;

use crate::support::{BOB, CONFIG, TASK, World, refused, row};

const LONG: Duration = Duration::from_secs(60);

/// Polls until that many events have come.
fn events(watcher: &Watcher, count: usize) -> Vec<Event> {
    let mut events = Vec::new();
    while events.len() < count {
        let more = watcher.poll(LONG).unwrap();
        assert!(!more.is_empty(), "only {events:#?}");
        events.extend(more);
    }
    events
}

#[track_caller]
fn expect(watcher: &Watcher, kinds: &[&str]) -> Vec<Event> {
    let mut found = events(watcher, kinds.len());
    found.extend(watcher.poll(Duration::ZERO).unwrap());
    assert_eq!(found.iter().map(Event::kind).collect::<Vec<_>>(), kinds, "{found:#?}");
    found
}

fn in_both_modes(test: impl Fn(WatchOptions)) {
    test(WatchOptions::new());
    test(WatchOptions::new().polling(true).poll_interval(Duration::from_millis(10)));
}

#[test]
fn what_was_there_is_in_the_snapshot_and_not_in_the_events() {
    let world = World::new();
    world.team.send("bob", "before").unwrap();
    world.tasks.create("Build").unwrap();
    world.hive.task_list("lone").unwrap().create("Alone").unwrap();
    let before = world.tree();

    let watcher = world.hive.watch().unwrap();
    let snapshot = watcher.snapshot().unwrap();
    let crew = &snapshot.teams["crew"];
    assert_eq!(crew.members, world.team.members().unwrap().into_vec());
    assert_eq!((&*crew.inboxes["bob"][0].text, &*crew.tasks[0].subject), ("before", "Build"));
    assert_eq!(snapshot.task_lists.keys().collect::<Vec<_>>(), ["lone"]);
    expect(&watcher, &[]);
    assert_eq!(world.tree(), before, "watching writes nothing");
}

#[test]
fn each_kind_of_change_is_one_event() {
    in_both_modes(|options| {
        let World { root: _root, hive, team, tasks } = World::new();
        let watcher = hive.watch_with(options).unwrap();
        let inbox = team.inbox("bob").unwrap();

        team.add_member("eve").unwrap();
        expect(&watcher, &["member_added"]);
        team.update_member("eve", MemberOptions::new().model("small")).unwrap();
        expect(&watcher, &["member_changed"]);
        let id = team.send("bob", Draft::new("hi").sender("eve")).unwrap().id;
        expect(&watcher, &["message_added", "presence_changed"]);
        team.remove_member("eve").unwrap();
        expect(&watcher, &["member_removed"]);
        inbox.mark_read([id]).unwrap();
        expect(&watcher, &["message_read"]);
        inbox.prune(0).unwrap();
        expect(&watcher, &["message_taken"]);

        tasks.create("Build").unwrap();
        expect(&watcher, &["task_added"]);
        tasks.update("1", TaskUpdate::new().subject("Ship")).unwrap();
        let [Event::TaskChanged { team: name, task, before, .. }] =
            &expect(&watcher, &["task_changed"])[..]
        else {
            panic!()
        };
        assert_eq!(
            (name.as_deref(), &*before.subject, &*task.subject),
            (Some("crew"), "Build", "Ship")
        );
        team.force_delete().unwrap();
        expect(&watcher, &["task_removed", "team_removed"]);
        assert_eq!(watcher.snapshot().unwrap(), Default::default());
    });
}

#[test]
fn mail_in_a_hundred_brand_new_teams_is_reported_once_each() {
    let scratch = tempfile::tempdir().unwrap();
    let hive = Hive::open(scratch.path().join("not/yet")).unwrap();
    let watcher = hive.watch().unwrap();
    let writer = thread::spawn(move || {
        for name in (0..100).map(|number| format!("team-{number}")) {
            hive.create_team(&name).unwrap().send("team-lead", &*name).unwrap();
        }
    });
    let mut seen = events(&watcher, 300);
    writer.join().unwrap();
    seen.extend(watcher.poll(Duration::ZERO).unwrap());

    let mut mail = BTreeMap::new();
    for event in &seen {
        if let Event::MessageAdded { team, message, .. } = event {
            assert_eq!(*team, message.text);
            *mail.entry(team).or_insert(0) += 1;
        }
    }
    assert_eq!((seen.len(), mail.len(), mail.values().max()), (300, 100, Some(&1)));
}

#[test]
fn a_team_that_is_made_again_is_followed_again() {
    in_both_modes(|options| {
        let world = World::new();
        let watcher = world.team.watch_with(options).unwrap();
        world.hive.create_team("other").unwrap().tasks().create("Not ours").unwrap();
        world.team.force_delete().unwrap();
        let again = world.hive.create_team("crew").unwrap();
        expect(&watcher, &["team_removed", "team_added", "member_added"]);
        again.send("team-lead", "hello").unwrap();
        expect(&watcher, &["message_added"]);
        again.tasks().create("Ours").unwrap();
        expect(&watcher, &["task_added"]);
    });
}

#[test]
fn a_list_is_followed_through_the_removal_of_the_whole_root() {
    let world = World::new();
    let list = world.hive.task_list("later").unwrap();
    let watcher = list.watch().unwrap();
    for _ in 0..2 {
        list.create("Build").unwrap();
        expect(&watcher, &["task_added"]);
        fs::remove_dir_all(&world.root).unwrap();
        expect(&watcher, &["task_removed"]);
    }
}

#[test]
fn a_half_written_file_is_neither_an_event_nor_a_loss() {
    let world = World::new();
    let watcher = world.hive.watch().unwrap();
    world.put(BOB, json!([row("one")]).to_string());
    expect(&watcher, &["message_added"]);

    let whole = json!([row("one"), row("two")]).to_string();
    fs::create_dir(world.path(BOB).with_extension("json.lock")).unwrap();
    for part in ["", &whole[..40]] {
        fs::write(world.path(BOB), part).unwrap();
        expect(&watcher, &[]);
    }
    fs::write(world.path(BOB), &whole).unwrap();
    expect(&watcher, &["message_added"]);
}

#[test]
fn damage_is_reported_once_and_removes_nothing() {
    let world = World::new();
    world.team.send("bob", "kept").unwrap();
    world.tasks.create("Kept").unwrap();
    let watcher = world.hive.watch().unwrap();
    let sound = watcher.snapshot().unwrap();
    for file in [BOB, TASK, CONFIG] {
        let whole = world.bytes(file);
        world.put(file, &whole[..20]);
        let [Event::Problem { problem, .. }] = &expect(&watcher, &["problem"])[..] else {
            panic!()
        };
        assert_eq!((problem.kind, &problem.path), (ErrorKind::Corrupt, &world.path(file)));
        assert_eq!(watcher.snapshot().unwrap().teams, sound.teams);
        world.put(file, whole);
        expect(&watcher, &[]);
        assert_eq!(watcher.snapshot().unwrap(), sound);
    }
}

#[test]
fn identical_rows_are_as_many_messages() {
    let world = World::new();
    let watcher = world.hive.watch().unwrap();
    world.put(BOB, json!([row("same"), row("same")]).to_string());
    expect(&watcher, &["message_added", "message_added"]);
    world.put(BOB, json!([row("same")]).to_string());
    expect(&watcher, &["message_taken"]);
}

#[test]
fn a_split_team_and_one_without_a_config_are_each_one_team() {
    let world = World::new();
    let watcher = world.hive.watch().unwrap();
    world.put("teams/my-team/config.json", json!({"name": "My Team", "members": []}).to_string());
    expect(&watcher, &["team_added"]);
    world.put("teams/My-Team/inboxes/bob.json", json!([row("split")]).to_string());
    expect(&watcher, &["message_added"]);
    world.put("teams/bare/inboxes/bob.json", json!([row("bare")]).to_string());
    expect(&watcher, &["team_added", "message_added"]);
    assert_eq!(
        watcher.snapshot().unwrap().teams.into_keys().collect::<Vec<_>>(),
        world.hive.teams().unwrap()
    );
    assert_eq!(watcher.snapshot().unwrap(), world.hive.watch().unwrap().snapshot().unwrap());
}

#[test]
fn a_slow_consumer_gets_the_net_change_of_a_flood() {
    let world = World::new();
    let watcher = world.hive.watch().unwrap();
    // More than both the system's queue and the watcher's own.
    for number in 0..9000 {
        let folder = world.path(&format!("tasks/flood-{number}"));
        fs::create_dir_all(&folder).and_then(|()| fs::remove_dir(&folder)).unwrap();
    }
    world.team.send("bob", "one").unwrap();
    expect(&watcher, &["message_added"]);
    world.team.send("bob", "two").unwrap();
    expect(&watcher, &["message_added"]);
}

#[test]
fn silence_alone_makes_a_member_idle() {
    let world = World::new();
    let watcher =
        world.team.watch_with(WatchOptions::new().active_within(Duration::from_secs(2))).unwrap();
    world.team.send("team-lead", Draft::new("hi").sender("bob")).unwrap();
    expect(&watcher, &["message_added", "presence_changed", "presence_changed"]);
}

#[test]
fn closing_or_cancelling_ends_an_iteration_on_another_thread() {
    let world = World::new();
    let (watcher, token) = (world.hive.watch().unwrap(), CancelToken::new());
    let [cancelled, closed] = [watcher.with_cancel(&token), watcher.clone()]
        .map(|watcher| thread::spawn(move || watcher.events().count()));
    token.cancel();
    assert_eq!(cancelled.join().unwrap(), 0);
    watcher.close();
    assert_eq!(closed.join().unwrap(), 0);
    refused(watcher.poll(LONG), ErrorKind::Cancelled, "closed");
}

#[test]
fn a_file_that_looks_empty_and_old_in_mid_truncation_is_not_believed() {
    let world = World::new();
    world.team.send("bob", "kept").unwrap();
    let (watcher, whole) = (world.team.watch().unwrap(), world.bytes(BOB));
    fs::create_dir(world.path(BOB).with_extension("json.lock")).unwrap();
    world.put(BOB, "");
    expect(&watcher, &[]);
    world.put(BOB, whole);
    expect(&watcher, &[]);
}

#[test]
fn the_tasks_of_a_successor_come_after_its_own_arrival() {
    let world = World::new();
    world.tasks.create("Old").unwrap();
    let watcher = world.hive.watch().unwrap();
    world.team.force_delete().unwrap();
    world.hive.create_team("crew").unwrap().tasks().create("New").unwrap();
    expect(&watcher, &["task_removed", "team_removed", "team_added", "member_added", "task_added"]);
}

#[test]
#[cfg(unix)]
fn damage_dated_in_the_future_and_a_dangling_link_are_each_reported_once() {
    let world = World::new();
    let watcher = world.team.watch().unwrap();
    fs::write(world.path(BOB), "[{").unwrap();
    fs::File::open(world.path(BOB))
        .unwrap()
        .set_modified(std::time::SystemTime::now() + LONG * 10)
        .unwrap();
    expect(&watcher, &["problem"]);
    fs::create_dir_all(world.path("tasks")).unwrap();
    std::os::unix::fs::symlink("nowhere", world.path("tasks/crew")).unwrap();
    expect(&watcher, &["problem"]);
}
