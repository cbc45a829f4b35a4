//! Which folders the user has trusted, as the client's `.claude.json` says.
//!
//! A terminal stores each answer as `projects.<path>.hasTrustDialogAccepted`. It covers the
//! folder's subfolders and worktrees.

use std::path::PathBuf;

use super::encoding;
use crate::{
    error::{Error, Result},
    json,
    limits::Limits,
};

pub(crate) const CLIENT_STATE: &str = ".claude.json";

#[derive(Clone)]
pub(crate) struct TrustedFolders(pub(crate) Vec<PathBuf>);

impl TrustedFolders {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        // The file also holds secrets, so no error quotes it.
        let damaged = |_| Error::corrupt("it is not JSON").with_remedy("Mend it by hand");
        let text = encoding::decode(bytes)?;
        let projects = json::parse(&text, limits.depth).map_err(damaged)?.get("projects");
        let projects = projects.into_iter().flat_map(|it| it.entries());
        let trusted = projects.filter(|(_, project)| project.is_true_at("hasTrustDialogAccepted"));
        Ok(Self(trusted.filter_map(|(folder, _)| folder.string()).map(PathBuf::from).collect()))
    }
}
