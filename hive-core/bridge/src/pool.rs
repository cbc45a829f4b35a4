//! Threads for calls. There is always one free, since a call may wait for long, but a thread that
//! has finished is used again, since starting one costs more than most calls.

use std::{
    io, mem, process,
    sync::{
        Mutex, MutexGuard,
        mpsc::{self, Sender},
    },
    thread,
};

const MOST_IDLE: usize = 4;

/// It gives its last step, before which its thread is offered to the next call.
type Job = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

struct Idle {
    process: u32,
    threads: Vec<Sender<Job>>,
}

/// Runs `work` on another thread, and then `report`, which must not wait.
pub fn run<T: 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    report: impl FnOnce(T) + Send + 'static,
) -> io::Result<()> {
    let mut job: Job = Box::new(move || {
        let result = work();
        Box::new(move || report(result))
    });
    if let Some(thread) = idle().and_then(|mut idle| idle.threads.pop()) {
        let Err(unsent) = thread.send(job) else { return Ok(()) };
        job = unsent.0;
    }
    thread::Builder::new().name("hive-call".into()).spawn(move || serve(job)).map(drop)
}

/// Ends the threads that have no call.
pub fn dismiss() {
    drop(idle().map(|mut idle| mem::take(&mut idle.threads)));
}

fn serve(mut job: Job) {
    loop {
        let report = job();
        let (sender, next) = mpsc::channel();
        offer(sender);
        report();
        let Ok(next) = next.recv() else { return };
        job = next;
    }
}

fn offer(thread: Sender<Job>) {
    if let Some(mut idle) = idle().filter(|idle| idle.threads.len() < MOST_IDLE) {
        idle.threads.push(thread);
    }
}

/// Nobody waits for the list, because a forked child can inherit it locked.
fn idle() -> Option<MutexGuard<'static, Idle>> {
    static IDLE: Mutex<Idle> = Mutex::new(Idle { process: 0, threads: Vec::new() });
    let (mut idle, process) = (IDLE.try_lock().ok()?, process::id());
    if mem::replace(&mut idle.process, process) != process {
        // The parent's threads are not here, and may have left their channels locked.
        mem::forget(mem::take(&mut idle.threads));
    }
    Some(idle)
}
