//! One write or read in a child process under `strace`. The child is this test binary again.

use std::{
    collections::HashMap,
    env, fs,
    io::{self, Read, Write},
    os::unix::process::ExitStatusExt,
    process::{self, Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use hive_core::{Durability, Hive, Options};
use rustix::{
    process::{Pid, Signal, kill_process},
    thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity},
};
use tempfile::NamedTempFile;

use crate::{files::Root, kinds, reads};

/// Long enough that only a hang reaches it.
pub(crate) const FOREVER: Duration = Duration::from_secs(120);

/// Makes the filesystem one without exchange, as NFS is.
pub(crate) const NO_EXCHANGE: &str = "renameat2:error=EINVAL";

/// A path whose lookup shows in the trace where the write begins.
const START: &str = "the-write-starts-here";

/// The exit codes of the child. Unlike output, they cannot be hit by a fault.
const DONE: i32 = 10;
const REFUSED: i32 = 11;
const FAILED_AFTER_WRITING: i32 = 12;
const ANSWERED: i32 = 13;

/// The test that every child is started as.
const CHILD: &str = "writer::a_child_tells_success_refusal_and_death_apart";

#[test]
fn a_child_tells_success_refusal_and_death_apart() {
    if let (Ok(root), Ok(kind)) = (env::var("HIVE_TEST_ROOT"), env::var("HIVE_TEST_KIND")) {
        run_as_child(&root, &kind);
    }
    let outcome = |injections| Writer::start(&Root::new(), "send", injections).finish();
    assert_eq!(outcome(&[]), Outcome::Done);
    assert!(matches!(outcome(&["renameat2:error=EIO"]), Outcome::Failed { written: false, .. }));
    assert_eq!(outcome(&["renameat2:signal=SIGKILL"]), Outcome::Killed);
}

fn run_as_child(root: &str, kind: &str) -> ! {
    let durability = match env::var("HIVE_TEST_DURABILITY").as_deref() {
        Ok("Full") => Durability::Full,
        Ok("Off") => Durability::Off,
        _ => Durability::Standard,
    };
    let hive = Hive::open_with(root, Options::new().timeout(FOREVER).durability(durability));
    let hive = hive.unwrap();
    let team = hive.team("crew").unwrap();
    // strace numbers calls for each thread. Outrun the main one, so that no fault hits it.
    for _ in 0..16 {
        let mut null = fs::File::options().read(true).write(true).open("/dev/null").unwrap();
        let _ = (null.metadata(), null.read(&mut [0]), null.read(&mut [0]), null.write(&[0]));
        let _ = fs::read_dir(".");
    }
    let _ = fs::metadata(START);
    let result = match reads::named(kind) {
        Some(read) => read(&hive, &team).map(|answer| eprint!("{answer}")).map(|()| ANSWERED),
        None => (kinds::named(kind).call)(&hive, &team).map(|()| DONE),
    };
    let error = result.map_or_else(|error| error, |code| process::exit(code));
    let _ = write!(io::stderr(), "{}: {error}", error.kind());
    process::exit(if error.written() { FAILED_AFTER_WRITING } else { REFUSED });
}

#[derive(Debug, PartialEq)]
pub(crate) enum Outcome {
    Done,
    /// What a read gave, with the root spelled `ROOT`.
    Answered(String),
    Failed {
        written: bool,
        message: String,
    },
    Killed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Once(&'static str),
    Lasting(&'static str),
}

/// One system call of a write.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) line: String,
    /// Its number among the thread's calls of that name.
    number: usize,
}

impl Call {
    /// The injection that does `what` at this call.
    pub(crate) fn inject(&self, what: &str) -> String {
        format!("{}:{what}:when={}", self.name, self.number)
    }

    /// The same, at this call and every later one of its name.
    pub(crate) fn inject_from(&self, what: &str) -> String {
        self.inject(what) + "+"
    }

    /// The same, at this call and the next ones of its name.
    pub(crate) fn inject_times(&self, what: &str, times: usize) -> String {
        format!("{}..{}", self.inject(what), self.number + times - 1)
    }

    /// The failures of the machine that can befall it: once, and from then on.
    pub(crate) fn failures(&self) -> impl Iterator<Item = Fault> + use<> {
        let lasting = if self.is("open", "") { "error=EMFILE" } else { "error=EIO" };
        [Fault::Once("error=EIO"), Fault::Lasting(lasting)].into_iter()
    }

    pub(crate) fn injection(&self, fault: Fault) -> String {
        match fault {
            Fault::Once(what) => self.inject(what),
            Fault::Lasting(what) => self.inject_from(what),
        }
    }

    pub(crate) fn is(&self, name: &str, text: &str) -> bool {
        self.name.starts_with(name) && self.line.contains(text)
    }

    pub(crate) fn takes_a_lock(&self) -> bool {
        self.is("mkdir", ".lock\"")
    }

    pub(crate) fn releases_a_lock(&self) -> bool {
        self.is("rmdir", ".lock\"") || self.is("unlinkat", ".lock\", AT_REMOVEDIR")
    }
}

pub(crate) struct Writer {
    strace: Child,
    trace: NamedTempFile,
    root: String,
}

impl Writer {
    pub(crate) fn start(root: &Root, kind: &str, injections: &[&str]) -> Self {
        Self::start_with(root, kind, injections, Durability::Standard)
    }

    pub(crate) fn start_with(
        root: &Root,
        kind: &str,
        injections: &[&str],
        durability: Durability,
    ) -> Self {
        let trace = NamedTempFile::new().unwrap();
        let mut strace = Command::new("strace");
        strace
            .args(["-fyqq", "-e", "trace=%file,%desc,clock_nanosleep", "-o"])
            .arg(trace.path())
            .args(injections.iter().map(|injection| format!("--inject={injection}")))
            .arg(env::current_exe().unwrap())
            .args(["--exact", CHILD, "--test-threads=1"])
            .arg("--nocapture")
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HIVE_TEST_ROOT", root.path())
            .env("HIVE_TEST_KIND", kind)
            .env("HIVE_TEST_DURABILITY", format!("{durability:?}"))
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let strace = spawn_on_one_core(&mut strace).expect("these tests need strace: install it");
        Self { strace, trace, root: root.path().display().to_string() }
    }

    /// Starts a write, and stops it just after the call that `choose` finds in a rehearsal.
    pub(crate) fn stopped(
        root: &Root,
        kind: &str,
        injections: &[&str],
        choose: impl Fn(&[Call]) -> Option<usize>,
    ) -> Self {
        let calls = rehearse(kind, injections);
        Self::stopped_at(root, kind, injections, &calls[choose(&calls).expect("a call to stop at")])
    }

    /// The same, for a call from a rehearsal of the caller's own.
    pub(crate) fn stopped_at(root: &Root, kind: &str, injections: &[&str], call: &Call) -> Self {
        let stop = call.inject("signal=SIGSTOP");
        let mut writer = Self::start(root, kind, &[injections, &[&stop]].concat());
        assert!(writer.stops(1), "it never stopped:\n{}", writer.trace());
        writer
    }

    /// Waits until the trace has that text. False if the writer ends first.
    pub(crate) fn reaches(&mut self, text: &str) -> bool {
        self.reaches_times(text, 1)
    }

    pub(crate) fn reaches_times(&mut self, text: &str, times: usize) -> bool {
        let started = Instant::now();
        loop {
            let ended = self.strace.try_wait().unwrap().is_some();
            let found = self.trace().matches(text).count() >= times;
            if found || ended {
                return found;
            }
            assert!(started.elapsed() < FOREVER, "no {text:?} in:\n{}", self.trace());
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Waits until it has stopped for the nth time.
    pub(crate) fn stops(&mut self, times: usize) -> bool {
        // Both of the child's threads report each stop.
        self.reaches_times("stopped by SIGSTOP", times * 2)
    }

    pub(crate) fn thaw(&mut self) -> &mut Self {
        self.signal(Signal::CONT);
        self
    }

    pub(crate) fn finish(&mut self) -> Outcome {
        let message = io::read_to_string(self.strace.stderr.take().unwrap()).unwrap();
        let status = self.strace.wait().unwrap();
        match status.code() {
            Some(DONE) => Outcome::Done,
            Some(ANSWERED) => Outcome::Answered(message.replace(&self.root, "ROOT")),
            Some(REFUSED) => Outcome::Failed { written: false, message },
            Some(FAILED_AFTER_WRITING) => Outcome::Failed { written: true, message },
            None if status.signal() == Some(Signal::KILL.as_raw()) => Outcome::Killed,
            _ => panic!("the writer ended with {status}: {message}\n{}", self.trace()),
        }
    }

    pub(crate) fn trace(&self) -> String {
        fs::read_to_string(self.trace.path()).unwrap()
    }

    /// The calls of the write that concern the root, which is spelled `ROOT`.
    pub(crate) fn calls(&self) -> Vec<Call> {
        let trace = self.trace().replace(&self.root, "ROOT");
        let (mut counts, mut calls, mut started) = (HashMap::new(), Vec::new(), false);
        for (thread, line) in trace.lines().filter_map(|line| line.split_once(' ')) {
            let Some((name, _)) = line.trim_start().split_once('(') else { continue };
            let number = *counts.entry((thread, name)).and_modify(|n| *n += 1).or_insert(1);
            started |= line.contains(START);
            // std ignores the result of `close`, and `fcntl` is its own check in debug builds.
            if started && line.contains("ROOT") && !["close", "fcntl"].contains(&name) {
                calls.push(Call { name: name.into(), line: line.trim_start().into(), number });
            }
        }
        calls
    }

    fn signal(&self, signal: Signal) {
        let first_word = self.trace().split(' ').next().and_then(|word| word.parse().ok());
        if let Some(pid) = first_word.and_then(Pid::from_raw) {
            let _ = kill_process(pid, signal);
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.strace.try_wait().unwrap().is_none() {
            self.signal(Signal::KILL);
            let _ = self.strace.wait();
        }
    }
}

/// `strace` and its child take turns at each call, which is several times as fast on one core.
fn spawn_on_one_core(command: &mut Command) -> io::Result<Child> {
    let (all, mut one) = (sched_getaffinity(None)?, CpuSet::new());
    one.set(sched_getcpu());
    sched_setaffinity(None, &one)?;
    let child = command.spawn();
    sched_setaffinity(None, &all)?;
    child
}

/// Hive reads a young file twice. Waiting that out makes every run's calls the same.
pub(crate) fn let_files_age() {
    thread::sleep(Duration::from_millis(70));
}

/// The calls of an undisturbed write. Roots made before this are as old as its own.
pub(crate) fn rehearse(kind: &str, injections: &[&str]) -> Vec<Call> {
    let root = Root::new();
    let_files_age();
    let mut writer = Writer::start(&root, kind, injections);
    assert_eq!(writer.finish(), Outcome::Done);
    writer.calls()
}

/// The last call before the first lock: the change is staged, and nothing is held.
pub(crate) fn once_staged(calls: &[Call]) -> Option<usize> {
    Some(calls.iter().position(Call::takes_a_lock)? - 1)
}

/// The last call before the first rename: every check has passed.
pub(crate) fn once_checked(calls: &[Call]) -> Option<usize> {
    Some(calls.iter().position(|call| call.name.starts_with("rename"))? - 1)
}
