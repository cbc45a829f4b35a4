//! Which path under a root is what, and which format reads it.

pub(crate) mod documents;

use std::path::{Path, PathBuf};

use crate::{error::Result, format::names, store::writer_lock_for};

pub(crate) const TEAMS: &str = "teams";
pub(crate) const TASKS: &str = "tasks";
/// The client's transcripts, in one folder for each working directory.
pub(crate) const PROJECTS: &str = "projects";
pub(crate) const TRANSCRIPT_EXTENSION: &str = ".jsonl";
/// In a session's folder, the transcripts of the agents that run in its process.
pub(crate) const SUBAGENTS: &str = "subagents";
/// How the name of such an agent's file starts. Its id follows.
pub(crate) const AGENT_PREFIX: &str = "agent-";
pub(crate) const META_EXTENSION: &str = ".meta.json";
/// In a session's folder, the results that were too large for its transcript.
pub(crate) const TOOL_RESULTS: &str = "tool-results";
/// The registry: one record for each running session, named `<pid>.json`.
pub(crate) const SESSIONS: &str = "sessions";
/// One record for each open peer, listed or not, so that the doctor finds what a killed one left.
pub(crate) const PEERS: &str = "hive-peers";
/// One empty file for each session that Hive has run, whose path names its team and its member.
pub(crate) const SESSION_LINKS: &str = "hive-sessions";
/// One empty file for each process that receives mail, which it keeps locked.
pub(crate) const RECEIVING: &str = "hive-receivers";
/// An empty file that marks a root of the test kit, under which no real client is started.
#[cfg(feature = "testing")]
pub(crate) const SCRATCH_MARK: &str = ".hive-scratch";
/// The folders of runs. This is the only place under a root where the client lets an agent write.
pub(crate) const WORKTREES: &str = "worktrees";
/// Where repair keeps what it changes.
pub(crate) const BACKUPS: &str = "hive-backups";

pub(crate) const CONFIG: &str = "config.json";
/// Hive's copy of the config, from which an emptied one is restored.
pub(crate) const CONFIG_COPY: &str = ".config.last";
/// The records of the agents that Hive runs.
pub(crate) const AGENTS: &str = ".agents.json";
pub(crate) const INBOXES: &str = "inboxes";

/// A task list's permanent empty file. Hive's writers lock it, and the client's lock on it guards
/// the ids.
pub(crate) const LIST_LOCK: &str = ".lock";
pub(crate) const HIGH_WATER_MARK: &str = ".highwatermark";
pub(crate) const TASK_EXTENSION: &str = ".json";

/// The id of the task that a file of that name holds.
pub(crate) fn task_id_of(file: &str) -> Option<&str> {
    file.strip_suffix(TASK_EXTENSION).filter(|_| !file.starts_with('.'))
}

/// The place of that process in the registry.
pub(crate) fn record_path(root: &Path, pid: u64) -> PathBuf {
    root.join(SESSIONS).join(format!("{pid}.json"))
}

/// Where one team's files are.
#[derive(Debug)]
pub(crate) struct TeamPaths {
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
    pub(crate) config: PathBuf,
    /// The folder that holds `inboxes`. It differs from `folder` when the team is split.
    pub(crate) mail_folder: PathBuf,
    pub(crate) inboxes: PathBuf,
    pub(crate) tasks: PathBuf,
}

impl TeamPaths {
    /// `given_name` is the name in the config, if the folder's name comes from it.
    pub(crate) fn new(root: &Path, folder_name: &str, given_name: Option<String>) -> Self {
        let folder = root.join(TEAMS).join(folder_name);
        let (mail_folder, list) = match &given_name {
            Some(name) => {
                (folder.with_file_name(names::path_name(name)), names::config_folder(name))
            }
            None => (folder.clone(), names::path_name(folder_name)),
        };
        let usable_name = given_name.filter(|name| names::check("name", name).is_ok());
        Self {
            name: usable_name.unwrap_or_else(|| folder_name.to_owned()),
            config: folder.join(CONFIG),
            inboxes: mail_folder.join(INBOXES),
            tasks: root.join(TASKS).join(list),
            folder,
            mail_folder,
        }
    }

    pub(crate) fn folder_name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn task_list_name(&self) -> &str {
        self.tasks.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub(crate) fn config_copy(&self) -> PathBuf {
        self.folder.join(CONFIG_COPY)
    }

    pub(crate) fn is_split(&self) -> bool {
        self.mail_folder != self.folder
    }

    pub(crate) fn config_writer_lock(&self) -> PathBuf {
        writer_lock_for(&self.config)
    }

    /// Where desktop apps keep what was sent to the lead.
    pub(crate) fn sent_messages(&self) -> PathBuf {
        self.folder.join("sentMessages.json")
    }

    /// Where desktop apps keep a roster of their own.
    pub(crate) fn app_roster(&self) -> PathBuf {
        self.folder.join("members.meta.json")
    }

    pub(crate) fn inbox(&self, member: &str) -> PathBuf {
        self.inboxes.join(names::path_name(member) + ".json")
    }

    /// The folder of the read mail that Hive has moved out of that member's inbox.
    pub(crate) fn archive(&self, member: &str) -> PathBuf {
        self.folder.join(".archive").join(names::path_name(member))
    }

    /// A JSON file of an app's own.
    pub(crate) fn app_file(&self, name: &str) -> Result<PathBuf> {
        names::check_app_file(name).map(|()| self.folder.join(name))
    }

    pub(crate) fn agents(&self) -> PathBuf {
        self.folder.join(AGENTS)
    }

    /// The folder through which that member gets the CLAUDE.md files of an untrusted one.
    pub(crate) fn instructions(&self, member: &str) -> PathBuf {
        self.folder.join(".instructions").join(names::path_name(member))
    }

    /// Locked for as long as a program runs that member, or waits for mail to resume it.
    pub(crate) fn agent_lock(&self, member: &str) -> PathBuf {
        self.folder.join(format!(".agent.{}.run.lock", names::path_name(member)))
    }

    /// Says which process receives that member's mail.
    pub(crate) fn receiver(&self, member: &str) -> PathBuf {
        self.folder.join(".receivers").join(names::path_name(member))
    }

    /// Where the team's run of its tasks works.
    pub(crate) fn run(&self) -> PathBuf {
        self.folder.join(".run.json")
    }

    /// Locked for as long as a program runs the team's tasks.
    pub(crate) fn run_lock(&self) -> PathBuf {
        self.folder.join(".running.lock")
    }

    /// Locked for as long as the team has a relay.
    pub(crate) fn relay_lock(&self) -> PathBuf {
        self.folder.join(".relay.lock")
    }

    /// Locked while one member waits for another's answer.
    pub(crate) fn ask_lock(&self, from: &str, to: &str) -> PathBuf {
        self.folder.join(format!(".ask.{}.{}.lock", names::path_name(from), names::path_name(to)))
    }

    /// Locked while a member answers a request.
    pub(crate) fn answer_lock(&self, member: &str) -> PathBuf {
        self.folder.join(format!(".answer.{}.lock", names::path_name(member)))
    }
}
