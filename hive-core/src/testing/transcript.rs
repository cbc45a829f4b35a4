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
    model::FakeSpend,
};

/// The model of an agent that was not given one.
const MODEL: &str = "fake";

pub(super) struct FakeTranscript {
    path: PathBuf,
    /// The keys that every row has.
    common: Value,
    model: String,
    kind: HostKind,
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
        if let Some(team) = team.as_ref().filter(|_| *kind == HostKind::Terminal) {
            (common["teamName"], common["agentName"]) = (team.name().into(), (**name).into());
        }
        let project = root.join(PROJECTS).join(names::config_folder(&cwd));
        let path = project.join(format!("{session}{TRANSCRIPT_EXTENSION}"));
        Self { path, common, model: model.as_deref().unwrap_or(MODEL).to_owned(), kind: *kind }
    }

    pub(super) fn show(&mut self, prompt: &FakePrompt, is_mid_turn: bool) -> Result<()> {
        let mut shown = match is_mid_turn {
            true => {
                json!({ "type": "queued_command", "commandMode": "prompt", "prompt": prompt.text })
            }
            false => user(prompt.text.as_str().into()),
        };
        if let Some(origin) = &prompt.origin {
            (shown["origin"], shown["isMeta"]) = (origin.clone(), true.into());
        }
        let row =
            if is_mid_turn { json!({ "type": "attachment", "attachment": shown }) } else { shown };
        self.add(row).map(drop)
    }

    pub(super) fn say(&mut self, text: &str, spend: FakeSpend) -> Result<Value> {
        let block = json!({ "type": "text", "text": text });
        self.add(response(&self.model, block, "end_turn", spend.tokens()))
    }

    pub(super) fn call(
        &mut self,
        id: &str,
        tool: &str,
        input: &Object,
        spend: FakeSpend,
    ) -> Result<Value> {
        let block = json!({ "type": "tool_use", "id": id, "name": tool, "input": input });
        self.add(response(&self.model, block, "tool_use", spend.tokens()))
    }

    pub(super) fn fail(&mut self, error: &str) -> Result<Value> {
        let block = json!({ "type": "text", "text": error });
        let mut row = response("<synthetic>", block, "stop_sequence", [0, 0]);
        row["isApiErrorMessage"] = true.into();
        self.add(row)
    }

    /// `is_allowed` is the answer to its request for permission, if it made one.
    pub(super) fn result(
        &mut self,
        id: &str,
        result: &FakeResult,
        is_allowed: Option<bool>,
    ) -> Result<Value> {
        let mut row = result_row(id, result);
        row["permissionDecision"] = match is_allowed {
            Some(true) => json!({ "decision": "accept", "source": "user_temporary" }),
            Some(false) => json!({ "decision": "reject", "source": "user_reject" }),
            None => json!({ "decision": "accept", "source": "config" }),
        };
        self.add(row)
    }

    /// Ends a call that was interrupted while it waited for permission.
    pub(super) fn withdraw(&mut self, id: &str) -> Result<()> {
        let mut row = result_row(id, &FakeResult::error("The call was interrupted".into()));
        row["toolDenialKind"] = "user-rejected".into();
        self.add(row).map(drop)
    }

    pub(super) fn interrupt(&mut self) -> Result<()> {
        self.add(user(json!([{ "type": "text", "text": "[Request interrupted by user]" }])))
            .map(drop)
    }

    pub(super) fn halt(&mut self) -> Result<()> {
        let attachment = json!({ "type": "hook_stopped_continuation", "message": "halt" });
        self.add(json!({ "type": "attachment", "attachment": attachment })).map(drop)
    }

    pub(super) fn end_turn(&mut self) -> Result<()> {
        match self.kind {
            HostKind::Headless => Ok(()),
            _ => self.add(json!({ "type": "system", "subtype": "turn_duration" })).map(drop),
        }
    }

    /// Gives the whole row.
    fn add(&mut self, mut row: Value) -> Result<Value> {
        for (key, value) in self.common.as_object().into_iter().flatten() {
            row[key] = value.clone();
        }
        row["uuid"] = uuid::Uuid::new_v4().to_string().into();
        row["timestamp"] = time::spell(clock::now()).into();
        self.common["parentUuid"] = row["uuid"].clone();
        (self.path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| File::options().create(true).append(true).open(&self.path))
            .and_then(|mut file| file.write_all(format!("{row}\n").as_bytes()))
            .map_err(|error| Error::io("write the transcript", &self.path, error))?;
        Ok(row)
    }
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

fn result_row(id: &str, FakeResult { text, is_error, details, .. }: &FakeResult) -> Value {
    let block =
        json!({ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error });
    let mut row = user(json!([block]));
    row["toolUseResult"] = details.clone();
    row
}
