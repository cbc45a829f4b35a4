//! The least that a safe send can cost: lock, read, write a copy, rename. It parses nothing.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::json;

use crate::{Contender, Request, Result, SENDER, TIMESTAMP, inbox_path};

pub struct Floor {
    inbox: PathBuf,
    buffer: Vec<u8>,
}

impl Floor {
    pub fn new(root: &Path) -> Self {
        Self { inbox: inbox_path(root), buffer: Vec::new() }
    }
}

impl Contender for Floor {
    fn run(&mut self, request: &Request) -> Result<Vec<String>> {
        let row =
            json!({ "from": SENDER, "text": request.text, "timestamp": TIMESTAMP, "read": false });
        let ending = format!(",\n  {row}\n]");
        let lock = self.inbox.with_extension("json.lock");
        let staged = self.inbox.with_extension("tmp");

        fs::create_dir(&lock)?;
        let mut file = File::open(&self.inbox)?;
        self.buffer.clear();
        self.buffer.reserve(usize::try_from(file.metadata()?.len())? + ending.len());
        file.read_to_end(&mut self.buffer)?;
        drop(file);
        self.buffer.truncate(self.buffer.len() - "\n]".len());
        self.buffer.extend_from_slice(ending.as_bytes());
        fs::write(&staged, &self.buffer)?;
        fs::rename(&staged, &self.inbox)?;
        fs::remove_dir(&lock)?;
        Ok(Vec::new())
    }
}
