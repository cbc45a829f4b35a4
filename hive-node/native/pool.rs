//! Threads for calls. There is always one free, since a call may wait for long, but a thread that
//! has finished is used again, since starting one costs more than most calls.

use std::{
    io,
    sync::{
        Mutex, MutexGuard, PoisonError,
        mpsc::{self, Sender},
    },
    thread,
};

const MOST_IDLE: usize = 4;

type Job = Box<dyn FnOnce() + Send>;

pub(crate) fn run(job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut job: Job = Box::new(job);
    if let Some(thread) = idle().pop() {
        let Err(unsent) = thread.send(job) else { return Ok(()) };
        job = unsent.0;
    }
    thread::Builder::new().name("hive-call".into()).spawn(move || work(job)).map(drop)
}

fn work(first: Job) {
    first();
    let (sender, jobs) = mpsc::channel();
    while offer(&sender) {
        jobs.recv().into_iter().for_each(|job| job());
    }
}

fn offer(thread: &Sender<Job>) -> bool {
    let mut idle = idle();
    (idle.len() < MOST_IDLE).then(|| idle.push(thread.clone())).is_some()
}

fn idle() -> MutexGuard<'static, Vec<Sender<Job>>> {
    static IDLE: Mutex<Vec<Sender<Job>>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}
