//! A fake session. It has a record in the registry, and takes messages on a socket.

use std::{collections::HashMap, path::PathBuf, time::Instant};

use serde_json::{Value, json};

use super::host::{FakeEnding, FakeHost, FakeIdentity, FakeInput, FakePrompt, HostKind};
use crate::{
    clock,
    error::{Error, Result},
    format::{
        releases,
        socket::{Notice, SocketLine, address_of, socket_of},
        transcript::{direct, frame::Frame},
    },
    layout::record_path,
    model::{DropReason, PeerMessage, PeerMessageState, PermissionRequest},
    store::{
        Store,
        child::{ChildProcess, Placeholder},
        process,
        socket::{self, Listener},
    },
};

pub(super) struct SessionHost {
    store: Store,
    process: ChildProcess,
    _placeholder: Placeholder,
    listener: Listener,
    socket: PathBuf,
    record: Value,
    /// The last text from each address, and when it came.
    last_texts: HashMap<Option<String>, (String, Instant)>,
}

impl SessionHost {
    pub(super) fn open(
        store: &Store,
        name: &str,
        id: &str,
        cwd: PathBuf,
    ) -> Result<(Self, FakeIdentity)> {
        let (mut listener, folder) = (Listener::new()?, store.root().join("socks"));
        let (process, _placeholder) = ChildProcess::start_placeholder(&ChildProcess::new_marker())?;
        let socket = folder.join(format!("{}.sock", process.pid()));
        store.begin().make_private_folders(&socket)?;
        listener.bind(&socket)?;
        let record = json!({
            "pid": process.pid(),
            "pidDomain": process::describe_own()?.0,
            "sessionId": id,
            "name": name,
            "cwd": cwd.to_string_lossy(),
            "kind": "interactive",
            "version": releases::IMITATED,
            "startedAt": clock::now().as_millisecond(),
            "messagingSocketPath": socket.to_string_lossy(),
        });
        let identity = FakeIdentity {
            name: name.to_owned(),
            session: id.to_owned(),
            cwd,
            model: None,
            team: None,
            address: Some(address_of(&socket)),
            kind: HostKind::Session,
        };
        let (store, last_texts) = (store.clone(), HashMap::new());
        let mut host = Self { store, process, _placeholder, listener, socket, record, last_texts };
        host.set_status("idle", None).map(|()| (host, identity))
    }

    fn record_path(&self) -> PathBuf {
        record_path(self.store.root(), self.process.pid().into())
    }

    fn set_status(&mut self, status: &str, waiting_for: Option<&str>) -> Result<()> {
        self.record["status"] = status.into();
        self.record["waitingFor"] = waiting_for.into();
        self.record["statusUpdatedAt"] = clock::now().as_millisecond().into();
        self.store.begin().replace_file(&self.record_path(), self.record.to_string().as_bytes())
    }

    fn reason_to_drop(&mut self, message: &PeerMessage, waiting: usize) -> Option<DropReason> {
        let last = self.last_texts.get(&message.reply_to).filter(|(text, _)| *text == message.text);
        if last.is_some_and(|(_, at)| at.elapsed() < releases::REPEAT_WINDOW) {
            return Some(DropReason::Duplicate);
        }
        if waiting >= releases::MOST_QUEUED {
            return Some(DropReason::QueueFull);
        }
        self.last_texts.insert(message.reply_to.clone(), (message.text.clone(), Instant::now()));
        None
    }

    fn tell_of_drop(&self, prompt: &FakePrompt, reason: DropReason) -> Result<()> {
        let sender = prompt.messages.first().and_then(|message| socket_of(&message.sender));
        let Some(sender) = sender else { return Ok(()) };
        let (ids, drop_reason) = (vec![prompt.id.clone()], Some(reason));
        let notice = Notice { ids, state: PeerMessageState::Dropped, drop_reason };
        let line = notice.line(&uuid::Uuid::new_v4().to_string(), &address_of(&self.socket));
        // A sender that has gone has no use for it.
        Error::unless_not_found(socket::write_to(self.store.begin(), &sender, &line)).map(drop)
    }
}

impl FakeHost for SessionHost {
    fn look(&mut self, arrivals: &mut FakeInput) -> Result<()> {
        arrivals.has_ended = self.process.has_exited();
        let (limits, mut lines) = (*self.store.limits(), Vec::new());
        self.listener.read(limits.message_bytes, |_, line, failure| {
            lines.push(failure.map_or_else(|| SocketLine::parse(line, clock::now(), &limits), Err));
        })?;
        for line in lines {
            let SocketLine::Message { message, .. } = line? else { continue };
            match self.reason_to_drop(&message, arrivals.prompts.len()) {
                Some(reason) => self.tell_of_drop(&prompt_of(message), reason)?,
                None => arrivals.prompts.push(prompt_of(message)),
            }
        }
        Ok(())
    }

    fn start_turn(&mut self, _: &[FakePrompt]) -> Result<()> {
        self.set_status("busy", None)
    }

    /// It has no user, so it waits until it exits.
    fn ask_permission(&mut self, _: PermissionRequest) -> Result<()> {
        self.set_status("waiting", Some("permission prompt"))
    }

    fn end_turn(&mut self, _: &FakeEnding) -> Result<()> {
        self.set_status("idle", None)
    }

    fn exit(&mut self, unseen: &[FakePrompt]) -> Result<()> {
        // One that was killed leaves its record and its socket.
        if self.process.has_exited() {
            return Ok(());
        }
        unseen.iter().try_for_each(|prompt| self.tell_of_drop(prompt, DropReason::SessionEnded))?;
        let op = self.store.begin();
        op.remove_file(&self.record_path()).and(op.remove_file(&self.socket))
    }
}

fn prompt_of(PeerMessage { id, sender, text, reply_to, .. }: PeerMessage) -> FakePrompt {
    let address = reply_to.unwrap_or_default();
    let origin =
        json!({ "kind": "peer", "from": address, "msg_id": id, "name": sender, "body": text });
    FakePrompt {
        id,
        text: direct::render_for_session(&sender, &address, &text),
        messages: vec![Frame { sender: address, text, ..Frame::default() }],
        origin: Some(origin),
    }
}
