//! The server, run as a user runs it. A test of the Node package compares its JSON with Node's.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
};

use hive_core::{Error, ErrorKind, Event, Hive, Receipt, Snapshot, Task, Team};
use serde_json::Value;
use tempfile::TempDir;

struct Server {
    process: Child,
    address: String,
    team: Team,
    _root: TempDir,
}

impl Server {
    fn start() -> Self {
        let root = tempfile::tempdir().unwrap();
        let team = Hive::open(&root).unwrap().create_team("crew").unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_hive-server-example"));
        command.arg("crew").env_clear().stdout(Stdio::piped());
        command.envs(["HOME", "CLAUDE_CONFIG_DIR"].map(|name| (name, root.path())));
        let mut process = command.spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address: url.replace("http://", ""), team, _root: root }
    }

    /// HTTP/1.0, so that the response comes without chunks.
    fn open(&self, request: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let headers = format!("content-type: application/json\r\ncontent-length: {}", body.len());
        write!(stream, "{request} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
        stream
    }

    fn fetch(&self, request: &str, body: &str) -> (u16, Value) {
        let mut response = String::new();
        self.open(request, body).read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[test]
fn it_returns_values_and_errors() {
    let server = Server::start();
    let task = server.team.tasks().create("Build").unwrap();
    let (status, mut listed) = server.fetch("GET /tasks", "");
    let tasks: Vec<Task> = serde_json::from_value(listed["entries"].take()).unwrap();
    assert_eq!((status, tasks), (200, vec![task]));

    let (_, receipt) = server.fetch("POST /inboxes/team-lead", r#"{"text": "hello"}"#);
    let receipt: Receipt = serde_json::from_value(receipt).unwrap();
    assert_eq!(server.team.inbox("team-lead").unwrap().unread().unwrap()[0].id, receipt.id);

    let (status, error) = server.fetch("POST /inboxes/nobody", r#"{"text": "hello"}"#);
    let error: Error = serde_json::from_value(error).unwrap();
    assert_eq!((status, error.kind()), (404, ErrorKind::NotFound));
}

#[test]
fn it_streams_events_and_stops_watching_when_the_client_leaves() {
    let server = Server::start();
    let lines = BufReader::new(server.open("GET /events", "")).lines();
    let mut data = lines.filter_map(|line| line.unwrap().strip_prefix("data: ").map(str::to_owned));
    let snapshot: Snapshot = serde_json::from_str(&data.next().unwrap()).unwrap();
    assert_eq!(snapshot.teams["crew"].members[0].name, "team-lead");

    let created = server.team.tasks().create("two\n\ndata: lines").unwrap();
    let event = serde_json::from_str(&data.next().unwrap()).unwrap();
    assert!(matches!(event, Event::TaskAdded { task, .. } if task == created));

    #[cfg(target_os = "linux")]
    {
        use std::{fs, thread, time::Duration};
        let is_watching = || {
            let open = fs::read_dir(format!("/proc/{}/fd", server.process.id())).unwrap();
            let mut targets = open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
            targets.any(|target| target.ends_with("anon_inode:inotify"))
        };
        assert!(is_watching());
        drop(data);
        let pause = |_| thread::sleep(Duration::from_millis(10));
        assert!((0..12_000).map(pause).any(|()| !is_watching()), "the poll was never cancelled");
    }
}
