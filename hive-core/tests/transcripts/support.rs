use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, SystemTime},
};

use hive_core::{HistoryEntry, Hive, Team, TeamOptions, Timestamp, Value};
use serde_json::json;
use tempfile::TempDir;

pub(crate) const RELEASES: [&str; 3] = ["2.1.47", "2.1.150", "2.1.358"];
pub(crate) const SESSION: &str = "0a1b2c3d-lead";
/// No system gives this id to a process.
pub(crate) const DEAD: u32 = i32::MAX as u32;
pub(crate) const LONG: Duration = Duration::from_secs(60);

pub(crate) struct World {
    pub(crate) root: TempDir,
    pub(crate) hive: Hive,
    pub(crate) team: Team,
}

impl World {
    /// A team of `team-lead` and `bob`, with no transcripts yet.
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let hive = Hive::open(&root).unwrap();
        let team =
            hive.create_team_with("ops", TeamOptions::new().lead_session_id(SESSION)).unwrap();
        team.add_member("bob").unwrap();
        Self { root, hive, team }
    }

    /// The files of a real run: `bob` in the lead's process, `dan` in his own, `ext` from outside.
    pub(crate) fn recorded(release: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        copy(&fixtures(release), root.path());
        let hive = Hive::open(&root).unwrap();
        let team = hive.team(&hive.teams().unwrap()[0]).unwrap();
        Self { root, hive, team }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("projects").join(name)
    }

    pub(crate) fn lead_path(&self) -> PathBuf {
        self.path(&format!("p/{SESSION}.jsonl"))
    }

    pub(crate) fn lead_writes(&self, rows: &[Value]) {
        append(&self.lead_path(), lines(rows));
    }

    pub(crate) fn session_writes(&self, id: &str, rows: &[Value]) {
        let rows = Vec::from_iter(rows.iter().map(|it| with(it.clone(), json!({"sessionId": id}))));
        append(&self.path(&format!("p/{id}.jsonl")), lines(&rows));
    }

    /// As a teammate in the lead's process, on a client that names it in a meta file.
    pub(crate) fn teammate_writes(&self, session: &str, name: &str, rows: &[Value]) {
        let stem = self.path(&format!("p/{session}/subagents/agent-a{name}-1"));
        let meta = stem.with_extension("meta.json");
        append(&meta, "");
        fs::write(meta, json!({"name": name, "teamName": self.team.name()}).to_string()).unwrap();
        let rows = Vec::from_iter(rows.iter().map(|it| with(it.clone(), json!({"agentId": name}))));
        append(&stem.with_extension("jsonl"), lines(&rows));
    }

    /// Makes that process the lead's, as a recent client does.
    pub(crate) fn lead_runs_as(&self, pid: u32) {
        let path = self.team.path().join("config.json");
        let config = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        fs::write(path, with(config, json!({"leadProcess": {"pid": pid}})).to_string()).unwrap();
    }

    /// Writes a process's record in the registry.
    pub(crate) fn register(&self, pid: u32, session: &str, more: Value) {
        let record = json!({"pid": pid, "sessionId": session, "updatedAt": Timestamp::now()});
        let path = self.root.path().join(format!("sessions/{pid}.json"));
        append(&path, "");
        fs::write(path, with(record, more).to_string()).unwrap();
    }

    /// The same root, with nothing read yet.
    pub(crate) fn fresh_hive(&self) -> Hive {
        Hive::open(&self.root).unwrap()
    }

    /// As a teammate in a process of its own, on a client that drains its inbox.
    pub(crate) fn bob_writes(&self, rows: &[Value]) {
        let own = json!({"teamName": "ops", "agentName": "bob", "version": "2.1.358"});
        let rows: Vec<Value> = rows.iter().map(|row| with(row.clone(), own.clone())).collect();
        append(&self.path("elsewhere/bob.jsonl"), lines(&rows));
    }

    pub(crate) fn nested_writes(&self, id: &str, rows: &[Value]) {
        let own = |row: &Value| with(row.clone(), json!({"agentId": id}));
        let path = self.path(&format!("p/{SESSION}/subagents/agent-{id}.jsonl"));
        append(&path, lines(&rows.iter().map(own).collect::<Vec<_>>()));
    }

    pub(crate) fn drain(&self, member: &str) {
        fs::write(self.team.inbox(member).unwrap().path(), "[]").unwrap();
    }

    pub(crate) fn drain_oldest(&self, member: &str, count: usize) {
        let inbox = self.team.inbox(member).unwrap();
        let rows: Vec<Value> = serde_json::from_slice(&fs::read(inbox.path()).unwrap()).unwrap();
        fs::write(inbox.path(), serde_json::to_vec(&rows[count..]).unwrap()).unwrap();
    }

    /// A handle that remembers nothing.
    pub(crate) fn reopened(&self) -> Team {
        self.hive.team(self.team.name()).unwrap()
    }
}

pub(crate) fn fixtures(release: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts/fixtures").join(release)
}

fn copy(from: &Path, to: &Path) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            fs::create_dir(&target).unwrap();
            copy(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), &target).unwrap();
        }
        // Later than the recording, whatever this machine's clock says.
        set_modified(&target, 4_000_000_000);
    }
}

pub(crate) fn set_modified(path: &Path, second: u64) {
    let mut options = File::options();
    #[cfg(unix)]
    options.read(true);
    #[cfg(windows)]
    {
        const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
        std::os::windows::fs::OpenOptionsExt::custom_flags(
            options.write(true),
            FILE_FLAG_BACKUP_SEMANTICS,
        );
    }
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
    options.open(path).unwrap().set_modified(time).unwrap();
}

pub(crate) fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(bytes.as_ref()).unwrap();
}

pub(crate) fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

pub(crate) fn with(mut row: Value, more: Value) -> Value {
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

fn row(kind: &str, message: Value) -> Value {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let uuid = COUNT.fetch_add(1, Ordering::Relaxed).to_string();
    json!({"type": kind, "uuid": uuid, "timestamp": Timestamp::now().to_string(), "message": message})
}

pub(crate) fn turn(text: &str) -> Value {
    row("user", json!({"content": text}))
}

/// A row in which the client notes something for the record.
pub(crate) fn noted(subtype: &str) -> Value {
    with(row("system", Value::Null), json!({"subtype": subtype}))
}

/// The rows in which a stop hook keeps a turn from ending.
pub(crate) fn hook_feedback() -> [Value; 2] {
    [with(turn("Stop hook feedback:\nNo"), json!({"isMeta": true})), noted("stop_hook_summary")]
}

pub(crate) fn frame(sender: &str, text: &str) -> String {
    format!("<teammate-message teammate_id=\"{sender}\">\n{text}\n</teammate-message>")
}

pub(crate) fn mail(sender: &str, text: &str) -> Value {
    turn(&frame(sender, text))
}

pub(crate) fn response(id: &str, model: &str, input: u64, output: u64) -> Value {
    let usage = json!({
        "input_tokens": input, "output_tokens": output,
        "cache_creation_input_tokens": 3, "cache_read_input_tokens": 7,
    });
    row("assistant", json!({"id": id, "model": model, "content": [], "usage": usage}))
}

/// A response that ends its turn.
pub(crate) fn answer(output: u64) -> Value {
    let mut row = response("", "m", 1, output);
    row["message"]["id"] = row["uuid"].clone();
    row["message"]["stop_reason"] = "end_turn".into();
    row
}

/// A response that ends its turn with those words.
pub(crate) fn says(text: &str) -> Value {
    let mut row = answer(5);
    row["message"]["content"] = json!([{"type": "text", "text": text}]);
    row
}

/// The row in which some releases copy a subagent's response into its parent's transcript.
pub(crate) fn progress(subagent: &str, response: &Value) -> Value {
    let data = json!({"type": "agent_progress", "agentId": subagent, "message": response});
    with(row("progress", Value::Null), json!({"data": data}))
}

/// The row as the process that started with that id writes it.
pub(crate) fn in_process(first_session: &str, row: Value) -> Value {
    with(row, json!({"session_id": first_session}))
}

pub(crate) fn ago(seconds: u64, row: Value) -> Value {
    with(row, json!({"timestamp": Timestamp::now() - Duration::from_secs(seconds)}))
}

pub(crate) fn with_usage(mut row: Value, more: Value) -> Value {
    row["message"]["usage"] = with(row["message"]["usage"].take(), more);
    row
}

pub(crate) fn call(id: &str, tool: &str, input: Value) -> Value {
    row(
        "assistant",
        json!({"content": [{"type": "tool_use", "id": id, "name": tool, "input": input}]}),
    )
}

pub(crate) fn result(id: &str, details: Value) -> Value {
    let block = json!({"type": "tool_result", "tool_use_id": id, "content": details.to_string()});
    with(row("user", json!({"content": [block]})), json!({"toolUseResult": details}))
}

pub(crate) fn send(id: &str, sender: &str, to: &str, text: &str) -> [Value; 2] {
    let routing = json!({"sender": sender, "target": format!("@{to}")});
    [
        call(id, "SendMessage", json!({"to": to, "message": text})),
        result(id, json!({"success": true, "routing": routing})),
    ]
}

/// `sender>recipient: text`, with a payload's type for its text.
pub(crate) fn told(entries: &[HistoryEntry]) -> Vec<String> {
    let line = |entry: &HistoryEntry| {
        let text = entry.payload.as_ref().map_or(&*entry.text, |payload| payload.type_name());
        format!("{}>{}: {text}", entry.sender, entry.recipient)
    };
    entries.iter().map(line).collect()
}

/// The rows, each following the one before it, and the first following `parent`.
pub(crate) fn chain(parent: Option<&Value>, rows: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut parent = parent.map_or(Value::Null, |row| row["uuid"].clone());
    let link = |row: Value| {
        let parent = std::mem::replace(&mut parent, row["uuid"].clone());
        with(row, json!({"parentUuid": parent}))
    };
    rows.into_iter().map(link).collect()
}

/// A compaction of all up to that row, and its summary.
pub(crate) fn compaction(last: &Value, summary: &str) -> Vec<Value> {
    let details = json!({"trigger": "manual", "preTokens": 900, "postTokens": 40});
    let boundary = json!({"logicalParentUuid": last["uuid"], "compactMetadata": details});
    let summary = with(turn(summary), json!({"isCompactSummary": true}));
    chain(None, [with(noted("compact_boundary"), boundary), summary])
}
