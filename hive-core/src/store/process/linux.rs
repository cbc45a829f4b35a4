//! Processes as `/proc` shows them. A system without it can only say whether an id is in use.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use super::{Described, RunningProcess, exists};
use crate::error::{Error, Result};

const MACHINE_ID: &str = "/etc/machine-id";

/// Among a process's flags.
const KERNEL_THREAD: u64 = 0x20_0000;

pub(super) fn is_alive(pid: i32, process: Described<'_>) -> Result<Option<bool>> {
    if !process.space.map_or(Ok(true), is_own_space)? {
        return Ok(None);
    }
    Ok(match ask_system(&format!("/proc/{pid}/stat"), read_small)? {
        Some(stat) => is_running(&String::from_utf8_lossy(&stat), process.start),
        None => exists(pid),
    })
}

pub(super) fn describe_own() -> Result<(Option<String>, Option<String>)> {
    let stat = ask_system("/proc/self/stat", read_small)?.unwrap_or_default();
    let start = state_and_start(&String::from_utf8_lossy(&stat)).map(|(_, it)| it.to_owned());
    let machine = first_line(MACHINE_ID)?;
    Ok((own_namespace()?.map(|namespace| format!("linux:{machine}:{namespace}")), start))
}

pub(in crate::store) fn running(variable: &str, stamp: u64) -> Result<Vec<RunningProcess>> {
    let names = |path: &Path| fs::read_dir(path)?.map(|it| Ok(it?.file_name())).collect();
    let names: Vec<std::ffi::OsString> = ask_system("/proc", names)?.unwrap_or_default();
    let mut all = Vec::new();
    for pid in names.iter().filter_map(|name| name.to_str()?.parse::<u32>().ok()) {
        let read = |file| ask_system(&format!("/proc/{pid}/{file}"), read_small);
        let stat = read("stat")?.unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        let fields = Vec::from_iter(fields_of(&stat));
        if let [_, parent, _, session, _, _, flags, ..] = &fields[..]
            && flags.parse().is_ok_and(|flags: u64| flags & KERNEL_THREAD == 0)
            && is_running(&stat, None) == Some(true)
        {
            let environment = read("environ")?.unwrap_or_default();
            let limits = read("limits")?.unwrap_or_default();
            all.push(RunningProcess {
                pid,
                start: state_and_start(&stat).and_then(|it| it.1.parse().ok()).unwrap_or_default(),
                elders: [parent, session].iter().filter_map(|id| id.parse().ok()).collect(),
                is_marked: environment.split(|it| *it == 0).any(|it| it == variable.as_bytes())
                    || limit_on_locks(&String::from_utf8_lossy(&limits)) == Some(stamp),
            });
        }
    }
    Ok(all)
}

/// The system gives such a file no size, so `fs::read` would take it in many small pieces.
fn read_small(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    fs::File::open(path)?.take(u64::MAX).read_to_end(&mut bytes).map(|_| bytes)
}

fn limit_on_locks(limits: &str) -> Option<u64> {
    limits.split_once("Max file locks")?.1.split_whitespace().next()?.parse().ok()
}

fn is_running(stat: &str, start: Option<&str>) -> Option<bool> {
    let (state, started) = state_and_start(stat)?;
    let is_same = start.is_none_or(|then| then == started);
    Some(is_same && !matches!(state, "Z" | "X"))
}

fn state_and_start(stat: &str) -> Option<(&str, &str)> {
    let mut fields = fields_of(stat);
    Some((fields.next()?, fields.nth(18)?))
}

/// Those after the program's name, which comes second, in brackets, and may hold anything.
fn fields_of(stat: &str) -> impl Iterator<Item = &str> {
    stat.rsplit_once(')').unwrap_or_default().1.split_whitespace()
}

/// A config says `<host name>#<namespace>`, and the registry `linux:<machine id>:<namespace>`.
fn is_own_space(space: &str) -> Result<bool> {
    let (file, parts) = match space.strip_prefix("linux:") {
        Some(rest) => (MACHINE_ID, rest.split_once(':')),
        None => ("/proc/sys/kernel/hostname", space.rsplit_once('#')),
    };
    let Some((machine, namespace)) = parts else { return Ok(false) };
    Ok(first_line(file)? == machine && own_namespace()?.is_some_and(|own| own == namespace))
}

fn first_line(file: &str) -> Result<String> {
    Ok(ask_system(file, |path| fs::read_to_string(path))?.unwrap_or_default().trim().to_owned())
}

fn own_namespace() -> Result<Option<String>> {
    let link = ask_system("/proc/self/ns/pid", |path| fs::read_link(path))?;
    Ok(link.map(|link| link.to_string_lossy().into_owned()))
}

/// Reads a file of the system's. `None` if it has no such file, or hides it.
fn ask_system<T>(path: &str, read: fn(&Path) -> io::Result<T>) -> Result<Option<T>> {
    use io::ErrorKind::{NotFound, PermissionDenied};
    // The process ended between opening its entry and reading it.
    const NO_SUCH_PROCESS: i32 = 3;
    if !cfg!(target_os = "linux") {
        return Ok(None);
    }
    match read(path.as_ref()) {
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(None),
        Err(error) if error.raw_os_error() == Some(NO_SUCH_PROCESS) => Ok(None),
        read => read.map(Some).map_err(|error| Error::io("read it", path.as_ref(), error)),
    }
}
