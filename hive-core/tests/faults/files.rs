//! A scratch root, read and written without Hive.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const CONFIG: &str = "teams/crew/config.json";
pub(crate) const COPY: &str = "teams/crew/.config.last";
pub(crate) const BOB: &str = "teams/crew/inboxes/bob.json";
pub(crate) const MARK: &str = "tasks/crew/.highwatermark";
pub(crate) const T1: &str = "tasks/crew/1.json";
pub(crate) const T2: &str = "tasks/crew/2.json";
pub(crate) const T3: &str = "tasks/crew/3.json";
pub(crate) const T4: &str = "tasks/crew/4.json";

/// Each data file's mode and content, without what differs from run to run.
pub(crate) type State = BTreeMap<String, (u32, Value)>;

pub(crate) struct Root(TempDir);

impl Root {
    /// The team `crew`. Bob has a read and an unread message, and owns tasks 1 and 2. 1 blocks 2.
    pub(crate) fn new() -> Self {
        Self::fill(tempfile::tempdir().unwrap())
    }

    /// The same in memory if possible, for the thousands of runs that need no real disk.
    pub(crate) fn in_memory() -> Self {
        tempfile::tempdir_in("/dev/shm").map_or_else(|_| Self::new(), Self::fill)
    }

    fn fill(folder: TempDir) -> Self {
        let root = Self(folder);
        let member = |name| json!({"name": name, "agentId": format!("{name}@crew")});
        let members = [member("team-lead"), member("bob")];
        let config = json!({
            "name": "crew", "createdAt": 1, "leadAgentId": "team-lead@crew", "members": members,
        });
        let (mut first, mut second) = (task("1"), task("2"));
        (first["owner"], first["blocks"]) = (json!("bob"), json!(["2"]));
        (second["owner"], second["blockedBy"]) = (json!("bob"), json!(["1"]));
        let inbox = json!([row("read", true), row("unread", false)]);
        let files = [(CONFIG, config), (BOB, inbox), (T1, first), (T2, second), (T3, task("3"))];
        for (file, value) in files {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            root.write(file, &value);
            fs::set_permissions(root.join(file), fs::Permissions::from_mode(0o640)).unwrap();
        }
        File::create(root.join("tasks/crew/.lock")).unwrap();
        root
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn join(&self, file: &str) -> PathBuf {
        self.path().join(file)
    }

    pub(crate) fn read(&self, file: &str) -> Value {
        let bytes = fs::read(self.join(file)).unwrap();
        serde_json::from_slice(&bytes).unwrap_or_else(|error| panic!("{file} is torn: {error}"))
    }

    /// Truncates and writes in place, as the client does.
    pub(crate) fn write(&self, file: &str, value: &Value) {
        fs::write(self.join(file), format!("{value:#}")).unwrap();
    }

    /// The texts of Bob's messages.
    pub(crate) fn mail(&self) -> Vec<String> {
        let text = |row: &Value| row["text"].as_str().unwrap().to_owned();
        self.read(BOB).as_array().unwrap().iter().map(text).collect()
    }

    /// Panics if any file is not whole.
    pub(crate) fn state(&self) -> State {
        let mut state = State::new();
        for file in self.entries() {
            let metadata = fs::metadata(self.join(&file)).unwrap();
            if metadata.is_file() && !file.ends_with(".lock") && !is_temporary(&file) {
                let value = steady(self.read(&file));
                // An empty inbox and a missing one say the same.
                if value != json!([]) {
                    state.insert(file, (metadata.permissions().mode(), value));
                }
            }
        }
        state
    }

    /// The client's locks that are held.
    /// One that was renamed aside with its team guards nothing, and is among the temporaries.
    pub(crate) fn locks(&self) -> Vec<String> {
        let is_lock = |entry: &String| {
            entry.ends_with(".lock") && !is_temporary(entry) && self.join(entry).is_dir()
        };
        self.entries().into_iter().filter(is_lock).collect()
    }

    pub(crate) fn temporaries(&self) -> Vec<String> {
        self.entries().into_iter().filter(|entry| is_temporary(entry)).collect()
    }

    /// Spares a test the ten seconds that a dead writer's locks last.
    pub(crate) fn age_locks(&self) {
        self.locks().iter().for_each(|lock| self.age(lock));
    }

    pub(crate) fn age(&self, entry: &str) {
        let earlier = SystemTime::now() - Duration::from_secs(60);
        File::open(self.join(entry)).unwrap().set_modified(earlier).unwrap();
    }

    fn entries(&self) -> Vec<String> {
        let (mut entries, mut folders) = (Vec::new(), vec![self.path().to_owned()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                entries.push(path.strip_prefix(self.path()).unwrap().display().to_string());
                folders.extend(path.is_dir().then_some(path));
            }
        }
        entries
    }
}

pub(crate) fn row(text: &str, read: bool) -> Value {
    let time = "2026-02-18T02:37:16.890Z";
    json!({"from": "team-lead", "text": text, "timestamp": time, "messageId": text, "read": read})
}

pub(crate) fn task(id: &str) -> Value {
    json!({
        "id": id, "subject": "old", "description": "", "status": "pending",
        "blocks": [], "blockedBy": [],
    })
}

fn is_temporary(entry: &str) -> bool {
    entry.contains(".hive-")
}

/// Blanks times and random ids, inside payloads too.
fn steady(value: Value) -> Value {
    const VARYING: &[&str] =
        &["timestamp", "messageId", "msg_id", "createdAt", "joinedAt", "leadSessionId"];
    match value {
        Value::Array(items) => items.into_iter().map(steady).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| {
                let value = if VARYING.contains(&&*key) { Value::Null } else { steady(value) };
                (key, value)
            })
            .collect(),
        Value::String(text) if text.starts_with('{') => steady(text.parse().unwrap()),
        other => other,
    }
}
