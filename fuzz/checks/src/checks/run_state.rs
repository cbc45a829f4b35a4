//! What a run stores reads back the same. A damaged record is refused, and neither hides its task nor
//! is changed by an edit of that task.

use serde_json::{Value, json};

use crate::{
    error::ErrorKind,
    format::{
        names,
        task::TaskFile,
        task_run::{self, FAILED_OWNER, RUN_KEY, RunFile},
    },
    inputs::{
        Choices,
        texts::{self, text},
    },
    json,
    limits::Limits,
    model::{Dollars, RunReport, TaskRun, TaskStage, TaskUpdate},
};

const TASK: &[u8] = include_bytes!("../../../../hive-core/tests/fixtures/run-1/2.json");
const RUN_FILE: &[u8] = include_bytes!("../../../../hive-core/tests/fixtures/run-1/.run.json");

pub fn check(bytes: &[u8]) {
    check_task(bytes);
    check_run_file(bytes);
    let choices = &mut Choices::new(bytes);
    let (id, other_id) = (text(choices), text(choices));
    let name = task_run::agent_name(&id);
    names::check_new_member(&name).unwrap();
    assert_eq!(name.eq_ignore_ascii_case(&task_run::agent_name(&other_id)), id == other_id);

    let run = any_run(choices);
    let stored = with_run(&parse(TASK).unwrap(), &run);
    assert_eq!(parse(&stored).unwrap().task.run.as_deref(), Some(&run));
    check_task(&stored);
    let mut damaged = |bytes| {
        let mut value = json::parse(bytes, 64).unwrap().to_value();
        texts::damage(&mut value, choices);
        json::pretty(&value, 0)
    };
    check_run_file(&damaged(RUN_FILE));
    check_task(&damaged(&stored));
}

fn parse(bytes: &[u8]) -> Option<TaskFile> {
    TaskFile::parse("2", bytes, &Limits::new()).ok()
}

fn with_run(file: &TaskFile, run: &TaskRun) -> Vec<u8> {
    let update = TaskUpdate::new().metadata(RUN_KEY, task_run::stored(run).unwrap());
    file.updated(&update.metadata("edits", file.task.revision.clone())).unwrap()
}

fn check_task(bytes: &[u8]) {
    let Some(file) = parse(bytes) else { return };
    let task = &file.task;
    match task.stored_run() {
        Ok(run) => assert_eq!(run.as_ref(), task.run.as_deref()),
        Err(error) => assert_eq!((error.kind(), &task.run), (ErrorKind::Corrupt, &None)),
    }
    let has_failed = task.is_unfinished() && task.owner.as_deref() == Some(FAILED_OWNER);
    assert_eq!(task.failure.is_some(), has_failed);
    let edited = file.updated(&TaskUpdate::new().metadata("edits", task.revision.clone())).unwrap();
    assert_eq!(parse(&edited).unwrap().task.metadata.get(RUN_KEY), task.metadata.get(RUN_KEY));
    if let Some(run) = &task.run {
        assert_eq!(parse(&with_run(&file, run)).unwrap().task.run, task.run);
    }

    let report = RunReport { failed: vec![task.clone()], ..RunReport::default() }.to_markdown();
    assert!(!report.contains(['\u{1b}', '\0']), "a terminal would act on {report:?}");
    let headings = Vec::from_iter(outside_fences(&report).filter(|line| line.starts_with('#')));
    assert_eq!(headings.len(), if task.run.is_some() { 5 } else { 3 }, "{report}");
}

fn outside_fences(markdown: &str) -> impl Iterator<Item = &str> {
    let mut fence = 0;
    markdown.lines().filter(move |line| {
        let ticks = line.trim_start().bytes().take_while(|byte| *byte == b'`').count();
        if ticks >= fence.max(3) {
            fence = if fence == 0 { ticks } else { 0 };
        }
        fence == 0
    })
}

fn check_run_file(bytes: &[u8]) {
    let Ok(value) = json::parse(bytes, 64).map(|raw| raw.to_value()) else { return };
    match task_run::read::<RunFile>(&value) {
        Ok(file) => {
            let stored = task_run::stored(&file).unwrap();
            assert!(task_run::read::<RunFile>(&stored).unwrap() == file);
            for key in ["id", "repository", "branch", "marker", "version"] {
                assert_eq!(stored[key], value[key]);
            }
        }
        Err(error) => assert_eq!(error.kind(), ErrorKind::Corrupt),
    }
}

fn any_run(choices: &mut Choices<'_>) -> TaskRun {
    use TaskStage::*;

    let [result, reason, commit, branch, session_id] =
        [(); 5].map(|()| choices.one_in(2).then(|| text(choices)));
    let [conflicts, denied_tools] =
        [(); 2].map(|()| (0..choices.below(3)).map(|_| text(choices)).collect());
    TaskRun {
        stage: choices.pick(&[Preparing, Working, Waiting, Checking, Completed, Failed]),
        attempts: choices.count(),
        restarts: choices.count(),
        value: texts::value(choices, 3),
        waiting_until: jiff::Timestamp::from_millisecond(choices.number(6) as i64).ok(),
        duration_ms: choices.count(),
        tokens: choices.count(),
        dollars: Dollars(choices.float()),
        result,
        reason,
        commit,
        branch,
        session_id,
        conflicts,
        denied_tools,
    }
}
