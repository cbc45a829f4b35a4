//! The same calls for a system without Unix sockets, where there can be no listener.

use std::path::Path;

use crate::{
    error::{Error, ErrorKind, Result},
    store::Operation,
};

pub(crate) enum NoListener {}

impl NoListener {
    pub(crate) fn new() -> Result<Self> {
        Err(unsupported())
    }

    pub(crate) fn bind(&mut self, _: &Path) -> Result<()> {
        match *self {}
    }

    pub(crate) fn read(
        &mut self,
        _: usize,
        _: impl FnMut(&Path, &[u8], Option<Error>),
    ) -> Result<()> {
        match *self {}
    }

    pub(crate) fn next_activity(&self) -> fn() -> Result<()> {
        match *self {}
    }
}

pub(crate) fn write_to(_: Operation<'_>, _: &Path, _: &[u8]) -> Result<()> {
    Err(unsupported())
}

fn unsupported() -> Error {
    Error::new(
        ErrorKind::Unsupported,
        "on Windows, sessions listen on named pipes that need their secret keys, so there are no peers",
        "Use `send` on the session's team, or run the client and Hive in WSL",
    )
}
