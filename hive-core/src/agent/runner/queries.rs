//! The control requests whose answers a caller waits for.

use std::sync::mpsc::Sender;

use super::Runner;
use crate::{
    error::{Error, Result},
    format::{
        releases,
        stream::{control::ControlAnswer, input::Control},
    },
};

pub(crate) enum Query {
    SetModel(String),
    SetMode(String),
    Context,
}

impl Runner {
    pub(super) fn ask(&mut self, query: Query, reply: Sender<Result<ControlAnswer>>) {
        let control = match &query {
            Query::SetModel(model) => Control::SetModel(model),
            Query::SetMode(mode) => match self.client.release(self.store.begin()) {
                Ok(version) if releases::takes_unknown_mode(version, mode) => {
                    let reason = format!("{mode:?} is no permission mode");
                    return drop(reply.send(Err(Error::invalid(reason, "Check its spelling"))));
                }
                Ok(_) => Control::SetMode(mode),
                Err(error) => return drop(reply.send(Err(error))),
            },
            Query::Context => Control::ContextUsage,
        };
        self.queries.insert(self.client.ask_for_caller(control), (query, reply));
    }

    pub(super) fn take_answer(&mut self, id: u64, answer: Result<ControlAnswer>) {
        let Some((query, reply)) = self.queries.remove(&id) else { return };
        if let (Query::SetMode(mode), Ok(_)) = (query, &answer) {
            self.note_mode(mode);
        }
        let _ = reply.send(answer);
    }
}
