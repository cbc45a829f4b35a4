//! The root's usage in groups.

use hive_core::{ErrorKind, Price, Prices, UsageKey::*, UsageQuery};

use super::*;

#[test]
fn the_groups_add_up_in_any_zone_and_count_a_forks_copies_once() {
    let world = World::new();
    let spent = |id: &str, model, time: &str, cwd: &str| {
        with(response(id, model, 1, 1_000_000), json!({"timestamp": time, "cwd": cwd}))
    };
    let first = spent("1", "large", "2026-03-28T23:30:00Z", "/a");
    world.lead_writes(&[first.clone(), spent("2", "large", "2026-03-29T22:30:00Z", "/elsewhere")]);
    world.nested_writes("a1", &[spent("3", "small", "2026-03-29T12:00:00Z", "/elsewhere")]);
    let copy = with(first, json!({"forkedFrom": {}, "cwd": "/b"}));
    world.session_writes("fork", &[copy, spent("4", "small", "2026-03-29T12:00:00Z", "/b")]);
    let groups = |query: UsageQuery| {
        let line = |it: hive_core::UsageGroup| {
            let folder = it.folder.map(|it| it.display().to_string());
            let keys = [it.day, folder, it.model, it.session_id].into_iter().flatten();
            format!("{} {}", Vec::from_iter(keys).join(" "), it.requests)
        };
        Vec::from_iter(world.hive.usage(query).unwrap().into_iter().map(line)).join(", ")
    };
    let days = |zone| groups(UsageQuery::from([Day]).time_zone(zone));
    assert_eq!(days("UTC"), "2026-03-28 1, 2026-03-29 3");
    assert_eq!(days("+01:00"), "2026-03-29 4");
    // Its summer time starts between the two.
    assert_eq!(days("Europe/Oslo"), "2026-03-29 3, 2026-03-30 1");
    assert_eq!(groups([Folder, Model].into()), "/a large 2, /a small 1, /b small 1");
    assert_eq!(groups([Session].into()), format!("{SESSION} 3, fork 1"));
    let noon: hive_core::Timestamp = "2026-03-29T12:00:00Z".parse().unwrap();
    assert_eq!(
        [UsageQuery::new().since(noon), UsageQuery::new().until(noon)].map(groups),
        [" 3", " 1"]
    );

    let prices = Prices::new().model("large", Price::new(0.0, 5.0, 0.0, 0.0));
    let all = &world.hive.usage(UsageQuery::new().prices(prices)).unwrap()[0];
    assert_eq!(
        (all.total_tokens, all.cost, Vec::from_iter(all.unpriced.keys())),
        (4_000_044, Some(10.0), vec![&"small".into()])
    );
    assert_eq!(
        world.hive.usage(UsageQuery::new().time_zone("Mars/Olympus")).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn what_could_not_be_counted_is_listed() {
    let world = World::new();
    append(&world.lead_path(), "{\"type\":\"assistant\",\"message\":{\"usage\":\n");
    world.lead_writes(&[answer(5)]);
    let groups = world.hive.usage([Model]).unwrap();
    assert_eq!((groups[0].output_tokens, groups.problems().len()), (5, 1));
}

#[test]
fn a_count_that_is_no_number_gives_no_size_of_the_context() {
    let world = World::new();
    world.lead_writes(&[turn("go"), with_usage(says("ok"), json!({"input_tokens": "many"}))]);
    assert_eq!(world.session().context(100).unwrap().tokens, None);
}
