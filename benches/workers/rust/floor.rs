//! The least that a safe write can cost: lock, read, write a copy, rename. It parses nothing.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::json;

use crate::{Contender, Request, Result, SENDER, TEAM, TIMESTAMP, inbox_path};

pub struct Floor {
    inbox: PathBuf,
    tasks: PathBuf,
    buffer: Vec<u8>,
    /// Without it, the difference is the price of the client's lock.
    takes_lock: bool,
}

impl Floor {
    pub fn new(root: &Path, takes_lock: bool) -> Self {
        let tasks = root.join("tasks").join(TEAM);
        Self { inbox: inbox_path(root), tasks, buffer: Vec::new(), takes_lock }
    }

    fn send(&mut self, text: &str) -> Result<Vec<String>> {
        let row = json!({ "from": SENDER, "text": text, "timestamp": TIMESTAMP, "read": false });
        let ending = format!(",\n  {row}\n]");
        let staged = self.inbox.with_extension("tmp");

        let mut file = File::open(&self.inbox)?;
        self.buffer.clear();
        self.buffer.reserve(usize::try_from(file.metadata()?.len())? + ending.len());
        file.read_to_end(&mut self.buffer)?;
        drop(file);
        self.buffer.truncate(self.buffer.len() - "\n]".len());
        self.buffer.extend_from_slice(ending.as_bytes());
        fs::write(&staged, &self.buffer)?;
        fs::rename(&staged, &self.inbox)?;
        Ok(Vec::new())
    }

    fn create(&self, subject: &str) -> Result<Vec<String>> {
        let mut highest = 0_u64;
        for entry in fs::read_dir(&self.tasks)? {
            let name = entry?.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".json")?.parse().ok());
            highest = highest.max(id.unwrap_or(0));
        }
        let (id, staged) = ((highest + 1).to_string(), self.tasks.join("new.tmp"));
        fs::write(&staged, json!({ "id": id, "subject": subject }).to_string())?;
        fs::rename(&staged, self.tasks.join(format!("{id}.json")))?;
        Ok(vec![id])
    }
}

impl Contender for Floor {
    fn run(&mut self, request: &Request) -> Result<Vec<String>> {
        let is_send = request.op == "send";
        let lock = match is_send {
            true => self.inbox.with_extension("json.lock"),
            false => self.tasks.join(".lock.lock"),
        };
        if self.takes_lock {
            fs::create_dir(&lock)?;
        }
        let answer = if is_send { self.send(&request.text) } else { self.create(&request.text) };
        if self.takes_lock {
            fs::remove_dir(&lock)?;
        }
        answer
    }
}
