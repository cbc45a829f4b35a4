//! Criterion benchmarks of the core alone, for tuning. `scripts/bench` compares it with others.

use std::{fs, io::Write, path::Path, thread, time::Duration};

use criterion::{BatchSize::PerIteration, Criterion, criterion_group, criterion_main};
use hive_core::{Durability, Hive, Options, Team};
use serde_json::{Value, json};
use tempfile::TempDir;

const UNREAD: usize = 10;
const TASKS: usize = 1_000;
const PROSE: &str = "I went through the parser and the \"auth\" module.\nTwo of the tests still fail \
    when the token has expired, so please hold the merge until I have had a look.";

fn new_root() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    Hive::open(&root).unwrap().create_team("bench").unwrap().add_member("bob").unwrap();
    root
}

/// A handle with an empty cache. It does not sync, which would time only the disk.
fn open(root: &TempDir) -> Team {
    let options = Options::new().durability(Durability::Off);
    Hive::open_with(root, options).unwrap().team("bench").unwrap()
}

/// Outlasts the time in which Hive distrusts a file's timestamps.
fn rest() {
    thread::sleep(Duration::from_millis(100));
}

/// Renames a synced file into place, as another writer.
fn replace(path: &Path, bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap()).unwrap();
    file.write_all(bytes).unwrap();
    file.as_file().sync_all().unwrap();
    file.persist(path).unwrap();
}

/// Versions differ in their unread rows, which are the last.
fn inbox_bytes(rows: usize, version: usize) -> Vec<u8> {
    let row = |index: usize| {
        let read = index + UNREAD < rows;
        let number = if read { index } else { index + version * UNREAD };
        json!({
            "from": "team-lead", "text": format!("{number:08} {PROSE}"), "summary": "Status",
            "timestamp": "2026-03-01T00:00:00.000Z", "color": "blue", "msgV": 1,
            "msg_id": format!("00000000-0000-4000-8000-{number:012}"), "type": "message",
            "read": read,
        })
    };
    serde_json::to_vec_pretty(&(0..rows).map(row).collect::<Value>()).unwrap()
}

fn task_bytes(id: usize) -> Vec<u8> {
    let status = if id <= TASKS * 9 / 10 { "completed" } else { "pending" };
    let task = json!({
        "id": id.to_string(), "subject": format!("Task {id}"), "description": PROSE,
        "status": status, "blocks": [], "blockedBy": [],
    });
    serde_json::to_vec_pretty(&task).unwrap()
}

type Work = (&'static str, fn(&Team));

fn send(team: &Team) {
    team.send("bob", PROSE).unwrap();
}

fn unread(team: &Team) {
    assert!(team.inbox("bob").unwrap().unread().unwrap().len() >= UNREAD);
}

fn mark_read(team: &Team) {
    let inbox = team.inbox("bob").unwrap();
    let unread = inbox.unread().unwrap();
    assert!(inbox.mark_read(unread.iter().map(|message| &message.id)).unwrap() >= UNREAD);
}

fn mail(criterion: &mut Criterion) {
    for rows in [10, 1_000, 10_000] {
        let root = new_root();
        let team = open(&root);
        let path = team.inbox("bob").unwrap().path().to_owned();
        let versions = [inbox_bytes(rows, 0), inbox_bytes(rows, 1)];
        let mut versions = versions.iter().cycle();
        let mut change = || replace(&path, versions.next().unwrap());

        let works: [Work; 3] = [("send", send), ("unread", unread), ("mark_read", mark_read)];
        for (name, work) in works {
            criterion.bench_function(&format!("{name}/{rows}/cold"), |bencher| {
                bencher.iter_batched(&mut change, |()| cold(&root, work), PerIteration);
            });
            criterion.bench_function(&format!("{name}/{rows}/changed"), |bencher| {
                bencher.iter_batched(&mut change, |()| work(&team), PerIteration);
            });
            criterion.bench_function(&format!("{name}/{rows}/own_write"), |bencher| {
                let write = || {
                    change();
                    send(&team);
                };
                bencher.iter_batched(write, |()| work(&team), PerIteration);
            });
        }
        change();
        rest();
        criterion.bench_function(&format!("unread/{rows}/unchanged"), |bencher| {
            bencher.iter(|| unread(&team));
        });
    }
}

/// Gives the handle back, so that freeing its cache is not timed.
fn cold(root: &TempDir, work: fn(&Team)) -> Team {
    let team = open(root);
    work(&team);
    team
}

fn tasks(criterion: &mut Criterion) {
    let root = new_root();
    let team = open(&root);
    let folder = team.tasks().path().to_owned();
    let path = |id: usize| folder.join(format!("{id}.json"));
    fs::create_dir_all(&folder).unwrap();
    (1..=TASKS).for_each(|id| fs::write(path(id), task_bytes(id)).unwrap());
    rest();

    let undo = || {
        let claimed = TASKS * 9 / 10 + 1;
        let _ = fs::remove_file(path(TASKS + 1));
        replace(&path(claimed), &task_bytes(claimed));
    };
    let list: Work = ("list", |team| assert_eq!(team.tasks().list().unwrap().len(), TASKS));
    criterion.bench_function("list/1000/unchanged", |bencher| bencher.iter(|| list.1(&team)));
    let works: [Work; 3] = [
        list,
        ("create", |team| assert_eq!(team.tasks().create("New").unwrap().id, "1001")),
        ("claim", |team| assert_eq!(team.tasks().claim_next("bob").unwrap().unwrap().id, "901")),
    ];
    for (name, work) in works {
        criterion.bench_function(&format!("{name}/1000/cold"), |bencher| {
            bencher.iter_batched(undo, |()| cold(&root, work), PerIteration);
        });
        criterion.bench_function(&format!("{name}/1000/changed"), |bencher| {
            bencher.iter_batched(undo, |()| work(&team), PerIteration);
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = mail, tasks
}
criterion_main!(benches);
