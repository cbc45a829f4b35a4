//! A fake agent's transcript, with the rows and keys that Hive reads in a real one.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    host::{FakeIdentity, FakePrompt, HostKind},
    tools::FakeResult,
};
use crate::{
    clock,
    error::{Error, Result},
    format::{names, releases},
    json::{Object, time},
    layout::{PROJECTS, TRANSCRIPT_EXTENSION},
    model::{FakeSpend, Transcript},
};

/// The model of an agent that was not given one.
pub(super) const MODEL: &str = "fake";

pub(super) struct FakeTranscript {
    pub(super) path: PathBuf,
    /// The keys that every row has.
    common: Value,
    pub(super) model: String,
    /// The row that each turn of the live branch has followed.
    turn_parents: Vec<Value>,
}

impl FakeTranscript {
    pub(super) fn new(root: &Path, identity: &FakeIdentity) -> Self {
        let FakeIdentity { name, session, model, team, kind, .. } = identity;
        let cwd = identity.cwd.to_string_lossy();
        let mut common = json!({
            "sessionId": session,
            "cwd": cwd,
            "version": releases::IMITATED,
            "isSidechain": false,
            "parentUuid": null,
        });
        if *kind == HostKind::Headless {
            common["entrypoint"] = "sdk-cli".into();
        }
        if let Some(team) = team.as_ref().filter(|_| *kind == HostKind::Terminal) {
            common["teamName"] = team.name().into();
            common["agentName"] = name.as_str().into();
        }
        let path = path_of(root, &identity.cwd, session);
        if let Some(keys) = common.as_object_mut().filter(|_| path.exists()) {
            // A row that names no parent follows the last one, as a resumed session's first does.
            keys.remove("parentUuid");
        }
        let model = model.as_deref().unwrap_or(MODEL).to_owned();
        Self { path, common, model, turn_parents: Vec::new() }
    }

    /// A model's response of one block.
    pub(super) fn respond(&mut self, block: Value, spend: FakeSpend) -> Result<Value> {
        let stop_reason = match block["type"].as_str() {
            Some("tool_use") => "tool_use",
            Some("thinking") => "pause_turn",
            _ => "end_turn",
        };
        self.add(response(&self.model, block, stop_reason, spend.tokens()))
    }

    /// Appends the row with the keys that every row has, and gives the whole of it.
    pub(super) fn add(&mut self, mut row: Value) -> Result<Value> {
        for (key, value) in self.common.as_object().into_iter().flatten() {
            row[key] = value.clone();
        }
        row["uuid"] = uuid::Uuid::new_v4().to_string().into();
        row["timestamp"] = time::spell(clock::now()).into();
        self.common["parentUuid"] = row["uuid"].clone();
        self.append(&row).map(|()| row)
    }

    pub(super) fn note_turn_start(&mut self) {
        self.turn_parents.extend(self.common.get("parentUuid").cloned());
    }

    /// Has the next row follow what came before the last turn. False if there is none.
    pub(super) fn rewind(&mut self) -> bool {
        self.turn_parents.pop().map(|parent| self.common["parentUuid"] = parent).is_some()
    }

    pub(super) fn compact(&mut self, summary: &str) -> Result<()> {
        self.add(json!({
            "type": "system",
            "subtype": "compact_boundary",
            "compactMetadata": { "trigger": "auto" },
        }))?;
        let mut row = user(summary.into());
        row["isCompactSummary"] = true.into();
        self.add(row).map(drop)
    }

    pub(super) fn rename(&self, title: &str) -> Result<()> {
        let session = &self.common["sessionId"];
        self.append(&json!({ "type": "custom-title", "customTitle": title, "sessionId": session }))
    }

    fn append(&self, row: &Value) -> Result<()> {
        (self.path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| File::options().create(true).append(true).open(&self.path))
            .and_then(|mut file| file.write_all(format!("{row}\n").as_bytes()))
            .map_err(|error| Error::io("write the transcript", &self.path, error))
    }
}

fn path_of(root: &Path, cwd: &Path, session: &str) -> PathBuf {
    let project = root.join(PROJECTS).join(names::config_folder(&cwd.to_string_lossy()));
    project.join(format!("{session}{TRANSCRIPT_EXTENSION}"))
}

/// Starts that session's transcript with the rows of another.
pub(super) fn fork(root: &Path, original: &Transcript, identity: &FakeIdentity) -> Result<()> {
    let path = path_of(root, &identity.cwd, &identity.session);
    let key = |session: &str| format!(r#""sessionId":"{session}""#);
    let rows = fs::read_to_string(&original.path);
    let copies = rows.map(|it| it.replace(&key(&original.session_id), &key(&identity.session)));
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(&path, copies?))
        .map_err(|error| Error::io("write the transcript", &path, error))
}

/// What a model is told when a hook has its turn go on.
pub(super) fn feedback(reason: &str) -> Value {
    let mut row = user(format!("Stop hook feedback:\n{reason}").into());
    row["isMeta"] = true.into();
    row
}

pub(super) fn delivery(value: &Object) -> Value {
    attachment(json!({ "type": "structured_output", "data": value }))
}

pub(super) fn out_of_turns() -> Value {
    attachment(json!({ "type": "max_turns_reached" }))
}

/// A prompt as a user's row or, if it joins a running turn, as an attachment.
pub(super) fn prompt(prompt: &FakePrompt, is_mid_turn: bool) -> Value {
    let mut shown = match is_mid_turn {
        true => json!({ "type": "queued_command", "commandMode": "prompt", "prompt": prompt.text }),
        false => user(prompt.text.as_str().into()),
    };
    if let Some(origin) = &prompt.origin {
        shown["origin"] = origin.clone();
        shown["isMeta"] = true.into();
    }
    if is_mid_turn { attachment(shown) } else { shown }
}

pub(super) fn tool_result(id: &str, result: &FakeResult) -> Value {
    let FakeResult { text, is_error, details, .. } = result;
    let block =
        json!({ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error });
    let mut row = user(json!([block]));
    row["toolUseResult"] = details.clone();
    row
}

/// The result of a call that was interrupted while it waited for permission.
pub(super) fn withdrawal(id: &str) -> Value {
    let mut row = tool_result(id, &FakeResult::error("The call was interrupted".into()));
    row["toolDenialKind"] = "user-rejected".into();
    row
}

pub(super) fn interruption() -> Value {
    user(json!([text("[Request interrupted by user]")]))
}

pub(super) fn halt() -> Value {
    attachment(json!({ "type": "hook_stopped_continuation", "message": "halt" }))
}

pub(super) fn api_error(error: &str) -> Value {
    let mut row = made_up_response(error);
    row["isApiErrorMessage"] = true.into();
    row
}

/// A response that the client writes in its model's place.
pub(super) fn made_up_response(words: &str) -> Value {
    response("<synthetic>", text(words), "stop_sequence", [0, 0])
}

pub(super) fn text(words: &str) -> Value {
    json!({ "type": "text", "text": words })
}

fn attachment(attachment: Value) -> Value {
    json!({ "type": "attachment", "attachment": attachment })
}

fn user(content: Value) -> Value {
    json!({ "type": "user", "message": { "role": "user", "content": content } })
}

fn response(model: &str, block: Value, stop_reason: &str, [input, output]: [u64; 2]) -> Value {
    let message = json!({
        "id": format!("msg_{}", uuid::Uuid::new_v4().simple()),
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": stop_reason,
        "usage": { "input_tokens": input, "output_tokens": output },
    });
    json!({ "type": "assistant", "message": message })
}
