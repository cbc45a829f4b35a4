//! Scratch roots, child processes and seeded runs.

use std::{
    collections::BTreeMap,
    env,
    fmt::Debug,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, SystemTime},
};

use hive_core::{
    Error, ErrorKind, FindingKind, Hive, Listing, Options, Result, Task, TaskList, Team, Value,
};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tempfile::TempDir;

pub(crate) const BOB: &str = "teams/crew/inboxes/bob.json";
pub(crate) const LEAD: &str = "teams/crew/inboxes/team-lead.json";
pub(crate) const CONFIG: &str = "teams/crew/config.json";
pub(crate) const MARK: &str = "tasks/crew/.highwatermark";
pub(crate) const TASK: &str = "tasks/crew/1.json";
pub(crate) const TIME: &str = "2026-02-17T15:30:00.000Z";

pub(crate) const NOW: Duration = Duration::ZERO;

/// A temporary root with the team `crew`, whose teammate is `bob`.
pub(crate) struct World {
    pub(crate) root: TempDir,
    pub(crate) hive: Hive,
    pub(crate) team: Team,
    pub(crate) tasks: TaskList,
}

impl World {
    pub(crate) fn new() -> Self {
        Self::with(Options::new())
    }

    pub(crate) fn with(options: Options) -> Self {
        let root = tempfile::tempdir().unwrap();
        let hive = Hive::open_with(&root, options).unwrap();
        let team = hive.create_team("crew").unwrap();
        team.add_member("bob").unwrap();
        Self { tasks: team.tasks(), root, hive, team }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Writes in place, and dates the file back so that Hive need not wait for it to settle.
    pub(crate) fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        backdate(&path);
    }

    pub(crate) fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    /// The team through a handle that has read nothing yet.
    pub(crate) fn reopened(&self) -> Team {
        Hive::open(&self.root).unwrap().team("crew").unwrap()
    }

    pub(crate) fn texts(&self, member: &str) -> Vec<String> {
        let messages = self.team.inbox(member).unwrap().messages().unwrap();
        messages.into_iter().map(|message| message.text).collect()
    }

    pub(crate) fn unread(&self, member: &str) -> Vec<String> {
        let messages = self.team.inbox(member).unwrap().unread().unwrap();
        messages.into_iter().map(|message| message.text).collect()
    }

    /// The roster, as a new handle reads it.
    pub(crate) fn names(&self) -> Vec<String> {
        self.reopened().members().unwrap().into_iter().map(|member| member.name).collect()
    }

    pub(crate) fn findings(&self) -> Vec<FindingKind> {
        self.hive.doctor().unwrap().into_iter().map(|finding| finding.kind).collect()
    }

    /// Changes a JSON file as another program would.
    pub(crate) fn edit(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut value = self.json(name);
        change(&mut value);
        self.put(name, value.to_string());
    }

    pub(crate) fn tree(&self) -> Tree {
        tree(self.root.path())
    }
}

/// Every path, with a file's bytes and time.
pub(crate) type Tree = BTreeMap<PathBuf, Option<(Vec<u8>, SystemTime)>>;

pub(crate) fn tree(folder: &Path) -> Tree {
    let mut found = Tree::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        if metadata.is_dir() {
            found.extend(tree(&path));
        }
        let file =
            metadata.is_file().then(|| (fs::read(&path).unwrap(), metadata.modified().unwrap()));
        found.insert(path, file);
    }
    found
}

/// Makes a file or folder a minute old.
pub(crate) fn backdate(path: &Path) {
    let mut options = File::options();
    #[cfg(windows)]
    {
        use std::os::windows::fs::OpenOptionsExt;
        const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
        const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
        options.access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    }
    let file = options.read(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
}

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub(crate) fn row(text: &str) -> Value {
    serde_json::json!({"from": "alice", "text": text, "timestamp": TIME, "read": false})
}

/// The text of a stream-json turn, which must be one line.
pub(crate) fn text_of(line: &str) -> String {
    assert_eq!(line.find(['\n', '\u{2028}']), Some(line.len() - 1));
    let turn: Value = serde_json::from_str(line).unwrap();
    assert_eq!([&turn["type"], &turn["message"]["role"]], ["user"; 2]);
    turn["message"]["content"][0]["text"].as_str().unwrap().to_owned()
}

pub(crate) fn ids(tasks: Result<Listing<Task>>) -> Vec<String> {
    tasks.unwrap().into_iter().map(|task| task.id).collect()
}

/// Checks that a call failed in that way, wrote nothing, and says what to do.
#[track_caller]
pub(crate) fn refused<T: Debug>(result: Result<T>, kind: ErrorKind, reason: &str) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.reason().contains(reason), "{error}");
    assert!(!error.written() && !error.remedy().is_empty(), "{error}");
    error
}

pub(crate) fn seeded(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

/// Clears a command's environment, so that it cannot find the developer's own root.
pub(crate) fn isolated(mut command: Command, home: &Path) -> Command {
    command.env_clear().env("HOME", home).env("USERPROFILE", home).current_dir(home);
    // Windows cannot start a process without these, nor Wine without its own.
    let needed = |name: &str| {
        cfg!(windows) && (name.eq_ignore_ascii_case("SystemRoot") || name.starts_with("WINE"))
    };
    command.envs(env::vars_os().filter(|(name, _)| needed(&name.to_string_lossy())));
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The running test again, in a process where [`role`] gives `role` and `home` is the working directory.
pub(crate) fn this_test_as(role: &str, home: &Path) -> Command {
    let mut command = isolated(Command::new(env::current_exe().unwrap()), home);
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.env("HIVE_TEST_ROLE", role);
    command
}

pub(crate) fn role() -> Option<String> {
    env::var("HIVE_TEST_ROLE").ok()
}

/// Hands a line from a child to [`reports`].
pub(crate) fn report(line: impl std::fmt::Display) {
    println!("\nreport: {line}");
}

/// Waits for all the children, checks that they succeeded, and gives what they reported.
pub(crate) fn reports(children: impl IntoIterator<Item = Child>) -> Vec<String> {
    let children: Vec<Child> = children.into_iter().collect();
    let outputs: Vec<_> =
        children.into_iter().map(|child| child.wait_with_output().unwrap()).collect();
    let mut lines = Vec::new();
    for output in outputs {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        lines.extend(
            text.lines().filter_map(|line| line.strip_prefix("report: ")).map(str::to_owned),
        );
    }
    lines
}
