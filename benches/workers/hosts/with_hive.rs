//! One work of `jobs.py` or `runs.py`, with Hive.

use std::{
    env, fs,
    sync::atomic::{AtomicU64, Ordering},
    thread,
    time::Instant,
};

use hive_core::{EntryKind, Hive, RunTasksOptions, SpawnOptions, Tool};
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

static CALLS: AtomicU64 = AtomicU64::new(0);

#[derive(serde::Deserialize)]
struct Numbers {
    a: i64,
    b: i64,
}

fn megabytes(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(size.ok_or("the status lacks a field")?.parse::<f64>()? * 1024.0 / 1e6)
}

fn at_once<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> hive_core::Result<R> + Sync,
) -> hive_core::Result<Vec<R>> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(items.iter().map(|item| scope.spawn(|| work(item))));
        threads.into_iter().map(|thread| thread.join().expect("no work panics")).collect()
    })
}

fn crowd(hive: &Hive, options: SpawnOptions) -> Result<Value> {
    let agents = at_once(&vec![options; 50], |options| hive.spawn(options.clone()))?;
    let (mut done, mut sizes) = (0, Vec::new());
    for _ in 0..20 {
        done += at_once(&agents, |it| it.run("Go"))?.iter().filter(|it| it.text == "ok").count();
        sizes.push(megabytes("VmRSS")?);
    }
    at_once(&agents, |agent| agent.stop())?;
    Ok(json!({ "answer": done, "early": sizes[3], "late": sizes[19] }))
}

fn main() -> Result<()> {
    let [_, work, root, program] = &Vec::from_iter(env::args())[..] else {
        return Err("give the work, the root and the program".into());
    };
    let (hive, options) = (Hive::open(root)?, SpawnOptions::new().program(program));
    let mut found = match &**work {
        "question" => json!({ "answer": hive.run("Go", options)?.text }),
        "tools" => {
            let add = Tool::new("add", json!({ "type": "object" }), |Numbers { a, b }, _| {
                CALLS.fetch_add(1, Ordering::Relaxed);
                Ok(a + b)
            });
            hive.run("Go", options.tools([add]))?;
            json!({ "answer": CALLS.load(Ordering::Relaxed) })
        }
        "deltas" => {
            let (agent, mut deltas) = (hive.spawn(options)?, 0);
            for entry in agent.stream("Go")? {
                deltas += u64::from(matches!(entry?.kind, EntryKind::TextDelta { .. }));
            }
            agent.stop()?;
            json!({ "answer": deltas })
        }
        "tasks" => {
            let (options, started) =
                (RunTasksOptions::new().agents(options.allow(["Bash"])), Instant::now());
            hive.team("bench")?.as_lead()?.run_tasks(options.cwd("."))?;
            json!({ "wall": started.elapsed().as_secs_f64() * 1e3 })
        }
        _ => crowd(&hive, options)?,
    };
    let cpu = clock_gettime(ClockId::ProcessCPUTime);
    found["cpu"] = (cpu.tv_sec as f64 * 1e3 + cpu.tv_nsec as f64 / 1e6).into();
    found["peak"] = megabytes("VmHWM")?.into();
    println!("{found}");
    Ok(())
}
