//! The options of `run_tasks`: its own, its agents', and the host's functions.

use std::{path::PathBuf, sync::Arc};

use hive_core::{
    Object, RunTasksOptions, SpawnOptions, Task, Value,
    reflect::{Builder, Reflect, View},
};

use crate::{
    args::{Args, Argument},
    failure::Failure,
    jobs::{schema, with_functions, written},
    options::{fill, options_of_wait},
    reply::Viewable,
    table::{Group, Param},
};

/// The options of `spawn` that a run settles itself. Its own `cwd` stands for theirs.
const NOT_A_TASKS: &[&str] = &["name", "resume_on_mail"];
const NOT_FOR_ALL: &[&str] = &["name", "resume_on_mail", "cwd"];

const AGENTS: Group = Group {
    name: "TaskAgentOptions",
    docs: &[" How a task's agent is started. A budget is each agent's own."],
    has_call_options: false,
};

/// What the host's check is given.
struct CheckInput(PathBuf, Task);

impl Viewable for CheckInput {
    fn as_view(&self) -> View<'_> {
        View::List(vec![self.0.view(), self.1.view()])
    }
}

impl Argument for RunTasksOptions {
    fn params(_: &'static str) -> Vec<Param> {
        let mut own = options_of_wait::<Self>(Self::NAME);
        let group = own.first().and_then(|param| param.group);
        own.extend(function_params().map(|param| Param { group, ..param }));

        let mut agents = with_functions::<SpawnOptions>(AGENTS.name, NOT_FOR_ALL);
        agents.push(schema("Schema"));
        for param in &mut agents {
            param.group = Some(AGENTS);
            match param.name {
                "prompt" => param.docs = &[" Text that each agent is told after its task."],
                "silence_timeout" => {
                    param.docs = &[
                        " How long an agent may be silent before it is resumed. The default is 20 minutes.",
                    ]
                }
                _ => {}
            }
        }
        [own, agents].concat()
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let mut options = fill(Self::new(), args)?;
        options = options.agents(args.spawn_options(SpawnOptions::new(), NOT_FOR_ALL)?);
        match args.unchecked("check") {
            Some(Value::Object(function)) => {
                let check = args.within(function, |args| args.function("function"))?;
                let check = check.ok_or_else(|| Failure::internal("the check has no function"))?;
                options = options.check_started_by(Arc::new(move |(folder, task), respond| {
                    check.start(CheckInput(folder, task), respond, verdict)
                }));
            }
            Some(command) => {
                let alone = Object::from_iter([("check".to_owned(), command)]);
                options = options.check(args.within(alone, |it| it.take::<Vec<String>>("check"))?);
            }
            None => {}
        }
        if let Some(show) = args.function("on_entry")? {
            let start = move |entry, respond| show.start(entry, respond, |_| Ok(()));
            options = options.on_entry_started_by(Arc::new(start));
        }
        if let Some(choose) = args.function("options_for")? {
            let reader = Arc::new(args.nested(Object::new()));
            options = options.options_for_started_by(Arc::new(move |(task, usual), respond| {
                let reader = Arc::clone(&reader);
                choose.start(task, respond, move |chosen| changed(&reader, usual, chosen))
            }));
        }
        Ok(options)
    }
}

fn function_params() -> [Param; 3] {
    let check = written(
        "check",
        &[
            " What a task's change must pass before it is merged: a program and its arguments, or a",
            " function that is given the folder to check, and the task. That passes by giving true or",
            " nothing. It fails by giving false, or by raising or giving the words for the agent.",
        ],
        ["Iterable[str | PathLike[str]] | Callable[..., object]", "readonly string[] | TaskCheck"],
    );
    let options_for = written(
        "options_for",
        &[
            " A function that gives the options of `spawn` for one task. Each replaces the one for all tasks,",
            " but `tools` are added. A `cwd` is a folder within the run's.",
        ],
        [
            "Callable[[Task], Mapping[str, object] | Awaitable[Mapping[str, object] | None] | None]",
            "OptionsForTask",
        ],
    );
    let on_entry = written(
        "on_entry",
        &[
            " A function that is given the run's progress, one entry at a time: each change of a task,",
            " what the agents do, and each problem.",
        ],
        ["Callable[[TimelineEntry], object]", "(entry: TimelineEntry) => unknown"],
    );
    [check, options_for, on_entry]
}

/// The host gives anything but a boolean, a text or nothing as the name of its `type`.
fn verdict(answer: Value) -> Result<Option<String>, String> {
    match answer {
        Value::Null | Value::Bool(true) => Ok(None),
        Value::Bool(false) => Err("It gave false".into()),
        Value::String(words) if words.trim().is_empty() => Ok(Some("gave an empty text".into())),
        Value::String(words) => Err(words),
        other => Ok(Some(format!("gave a value of the type {}", other["type"]))),
    }
}

fn changed(reader: &Args, usual: SpawnOptions, chosen: Value) -> Result<SpawnOptions, String> {
    let Value::Object(chosen) = chosen else { return Ok(usual) };
    reader.within(chosen, |args| args.spawn_options(usual, NOT_A_TASKS)).map_err(|it| it.message)
}
