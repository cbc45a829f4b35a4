//! The two crates that a user would pick instead.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use agent_team_mail_core::{
    io::inbox::{WriteOutcome, inbox_append, inbox_read_merged, inbox_update},
    schema::InboxMessage as Mail,
};
use agent_teams::{
    messaging::{FileInboxManager, InboxManager},
    models::{CreateTaskRequest, InboxMessage},
    task::{FileTaskManager, TaskManager},
};
use tokio::runtime::{Builder, Runtime};

use crate::{
    Contender, DESCRIPTION, RECIPIENT, Request, Result, SENDER, SUMMARY, TEAM, TIMESTAMP,
    inbox_path,
};

/// An application has its runtime already, so a fresh handle does not pay for one.
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().build().expect("a runtime starts"));

pub struct AgentTeams {
    inboxes: FileInboxManager,
    tasks: FileTaskManager,
}

impl AgentTeams {
    pub fn new(root: &Path) -> Self {
        Self {
            inboxes: FileInboxManager::new(root.join("teams")),
            tasks: FileTaskManager::new(root.join("tasks")),
        }
    }
}

impl Contender for AgentTeams {
    fn run(&mut self, request: &Request) -> Result<Vec<String>> {
        Ok(match request.op.as_str() {
            "send" => {
                let mut message = InboxMessage::new(SENDER, RECIPIENT, &request.text);
                message.summary = Some(SUMMARY.into());
                RUNTIME.block_on(self.inboxes.send_message(TEAM, message))?;
                Vec::new()
            }
            "unread" => {
                let unread = RUNTIME.block_on(self.inboxes.read_unread(TEAM, RECIPIENT))?;
                unread.into_iter().map(|message| message.content).collect()
            }
            "create" => {
                let task = CreateTaskRequest {
                    subject: request.text.clone(),
                    description: Some(DESCRIPTION.into()),
                    active_form: None,
                    metadata: None,
                };
                vec![RUNTIME.block_on(self.tasks.create_task(TEAM, task))?.id]
            }
            "list" => {
                let tasks = RUNTIME.block_on(self.tasks.list_tasks(TEAM, None))?;
                tasks.into_iter().map(|task| task.subject).collect()
            }
            other => return Err(format!("agent-teams has no work named {other}").into()),
        })
    }
}

pub struct TeamMail {
    team: PathBuf,
    inbox: PathBuf,
}

impl TeamMail {
    pub fn new(root: &Path) -> Self {
        Self { team: root.join("teams").join(TEAM), inbox: inbox_path(root) }
    }
}

impl Contender for TeamMail {
    fn run(&mut self, request: &Request) -> Result<Vec<String>> {
        Ok(match request.op.as_str() {
            "send" => {
                let message = Mail {
                    from: SENDER.into(),
                    text: request.text.clone(),
                    timestamp: TIMESTAMP.into(),
                    read: false,
                    summary: Some(SUMMARY.into()),
                    message_id: None,
                    unknown_fields: Default::default(),
                };
                match inbox_append(&self.inbox, &message, TEAM, RECIPIENT)? {
                    WriteOutcome::Queued { .. } => return Err("spooled, not delivered".into()),
                    _ => Vec::new(),
                }
            }
            "unread" => {
                let messages = inbox_read_merged(&self.team, RECIPIENT, None)?;
                messages.into_iter().filter(|message| !message.read).map(|m| m.text).collect()
            }
            "mark_read" => {
                let mut texts = Vec::new();
                inbox_update(&self.inbox, TEAM, RECIPIENT, |messages| {
                    for message in messages.iter_mut().filter(|message| !message.read) {
                        message.read = true;
                        texts.push(message.text.clone());
                    }
                })?;
                texts
            }
            other => return Err(format!("agent-team-mail-core has no work named {other}").into()),
        })
    }
}
