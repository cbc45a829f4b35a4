//! The tools that take effect when a fake agent calls them: those for mail, tasks and files.

use std::{fs, path::Path};

use serde_json::{Value, json};

use super::{host::FakeIdentity, script::FakeScript};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{
        socket::{message_lines, socket_of},
        transcript::send::{self, SendBody, SendCall},
    },
    json::{self, Object},
    model::{
        Draft, FakeCallOptions, NewTask, Payload, TaskAssignment, TaskUpdate, reflect::Builder,
    },
    session::registry,
    store::{Operation, socket},
    team::Team,
};

#[derive(Default)]
pub(super) struct FakeResult {
    /// What the model is told.
    pub(super) text: String,
    pub(super) is_error: bool,
    /// The same as data, for the transcript.
    pub(super) details: Value,
    /// It has approved a shutdown.
    pub(super) ends_client: bool,
}

impl FakeResult {
    pub(super) fn error(text: String) -> Self {
        Self { text, is_error: true, ..Self::default() }
    }

    fn of(details: Value) -> Self {
        Self { text: details.to_string(), details, ..Self::default() }
    }
}

/// As in the client, a tool that fails tells its model, and the turn goes on.
pub(super) fn run(
    script: &FakeScript,
    me: &FakeIdentity,
    tool: &str,
    call: FakeCallOptions,
) -> FakeResult {
    let FakeCallOptions { input, result, is_error, .. } = call;
    let done = match tool {
        send::TOOL => send(script.store.begin(), me, input),
        "TaskCreate" => create_task(me, input),
        "TaskUpdate" => update_task(me, input),
        _ => Ok(FakeResult { text: result.unwrap_or_default(), is_error, ..FakeResult::default() }),
    };
    done.unwrap_or_else(|error| {
        let result = FakeResult::of(json!({ "success": false, "message": error.reason() }));
        let reason = format!("its call of {tool} failed: {}", error.reason());
        script.report(Error::new(error.kind(), reason, error.remedy().to_owned()));
        result
    })
}

pub(super) fn write_file(path: &Path, text: &str) -> Result<FakeResult> {
    let failed = |error| Error::io("write it", path, error);
    let before = path.exists().then(|| fs::read(path)).transpose().map_err(failed)?;
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
    fs::write(path, text).map_err(failed)?;
    let details = json!({
        "type": if before.is_some() { "update" } else { "create" },
        "filePath": path.to_string_lossy(),
        "content": text,
        "originalFile": before.as_deref().map(String::from_utf8_lossy),
    });
    Ok(FakeResult { details, ..FakeResult::default() })
}

fn send(op: Operation<'_>, me: &FakeIdentity, input: Object) -> Result<FakeResult> {
    let input = Value::from(input).to_string();
    let call = SendCall::read(json::parse(input.as_bytes(), op.limits().depth)?);
    let (to, call) = call.and_then(|call| Some((call.to.clone()?, call))).ok_or_else(|| {
        Error::invalid("the input lacks `to` or `message`", "Give both, or reply only to a message")
    })?;
    let (id, ends_client) = (uuid::Uuid::new_v4().to_string(), call.approves_shutdown());
    let mut details = json!({ "success": true, "msg_id": id });
    match (&me.address, call.body) {
        (Some(address), SendBody::Prose(text)) => {
            let lines = message_lines([&id, &me.name, address], &text, None, None, op.limits())?;
            write_to_session(op, &to, &lines)?;
        }
        (_, SendBody::Prose(text)) => {
            let draft = Draft { summary: call.summary, ..Draft::new(text) };
            team_of(me)?.send(&to, draft.sender(&me.name).id(id))?;
            details["routing"] = json!({ "sender": me.name, "target": format!("@{to}") });
        }
        (_, SendBody::Typed(payload)) => {
            if payload.request_id() == Some("") && !matches!(*payload, Payload::ShutdownRequest(_))
            {
                let remedy = "Have it wait for the request, by ending its turn first";
                return Err(Error::invalid("it has heard no request to answer", remedy));
            }
            let receipt = team_of(me)?.send(&to, Draft::payload(*payload).sender(&me.name))?;
            let payload = Payload::parse(&receipt.text);
            let request = payload.as_ref().and_then(Payload::request_id);
            details = json!({ "success": true, "request_id": request });
        }
    }
    Ok(FakeResult { ends_client, ..FakeResult::of(details) })
}

fn write_to_session(op: Operation<'_>, to: &str, lines: &[u8]) -> Result<()> {
    let listed = || registry::record_named(op, &registry::live_records(op)?, to);
    let socket = match socket_of(to) {
        Some(socket) => socket,
        None => listed()?.socket.unwrap_or_default(),
    };
    socket::write_to(op, &socket, lines)
}

fn create_task(me: &FakeIdentity, mut input: Object) -> Result<FakeResult> {
    let task = NewTask::new(take_text(&mut input, "subject")?);
    let task = team_of(me)?.tasks().create(filled(task, input)?)?;
    let task = json!({ "id": task.id, "subject": task.subject, "description": task.description });
    Ok(FakeResult::of(json!({ "task": task })))
}

fn update_task(me: &FakeIdentity, mut input: Object) -> Result<FakeResult> {
    let (team, id) = (team_of(me)?, take_text(&mut input, "taskId")?);
    let (tasks, status) = (team.tasks(), input.get("status").cloned().unwrap_or_default());
    let before = tasks.get(&id)?;
    // The client gives a task without an owner to whoever starts it.
    if status == "in_progress" && before.owner.is_none() {
        input.entry("owner").or_insert_with(|| me.name.as_str().into());
    }
    let details =
        json!({ "success": true, "taskId": id, "updatedFields": Vec::from_iter(input.keys()) });
    let task = match status == "deleted" {
        true => tasks.delete(&id)?,
        false => tasks.update(&id, filled(TaskUpdate::new(), input)?)?,
    };
    if let Some(owner) = task.owner.as_ref().filter(|_| task.owner != before.owner) {
        let assignment = TaskAssignment::new(id, task.subject).description(task.description);
        team.send(owner, Draft::payload(assignment).sender(&me.name).allow_unknown(true))?;
    }
    Ok(FakeResult::of(details))
}

/// The tools' keys are those of Hive's own options, in camelCase.
fn filled<B: Builder>(mut builder: B, input: Object) -> Result<B> {
    for (key, value) in input {
        let option = B::OPTIONS.iter().find(|option| option.key == key).map_or(&*key, |it| it.name);
        builder.set(option, value).map_err(|error| {
            Error::invalid(format!("{key:?} cannot be used: {error}"), "Check the tool's input")
        })?;
    }
    Ok(builder)
}

fn take_text(input: &mut Object, key: &str) -> Result<String> {
    match input.remove(key) {
        Some(Value::String(text)) => Ok(text),
        _ => Err(Error::invalid(format!("the input has no text as {key:?}"), "Add it")),
    }
}

fn team_of(me: &FakeIdentity) -> Result<&Team> {
    let remedy = "Have it `join` a team, or `spawn` it";
    me.team.as_ref().ok_or_else(|| Error::new(ErrorKind::Unsupported, "it is in no team", remedy))
}
