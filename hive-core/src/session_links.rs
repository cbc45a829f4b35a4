//! Which team and member each session that Hive has run belongs to.
//!
//! A headless client's transcript names neither. So Hive leaves an empty file for each session,
//! `hive-sessions/<team>/<team's creation>/<member>.<session>`, which outlasts the team as that does.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;

use crate::{error::Result, format::names, layout::SESSION_LINKS, store::Operation};

/// The member of each session, by the session's id.
pub(crate) type SessionMembers = BTreeMap<String, String>;

pub(crate) fn add(
    op: Operation<'_>,
    (team, created_at): (&str, Option<Timestamp>),
    member: &str,
    session: &str,
) -> Result<()> {
    let name = format!("{}.{}", names::path_name(member), names::path_name(session));
    let path = folder(op, team, created_at).join(name);
    if op.exists(&path)? { Ok(()) } else { op.publish_file(&path, b"").map(drop) }
}

pub(crate) fn of_team(
    op: Operation<'_>,
    team: &str,
    created_at: Option<Timestamp>,
) -> Result<SessionMembers> {
    Ok(links(op.names_in(&folder(op, team, created_at))?).collect())
}

/// Each session's id, with its team and its member.
pub(crate) fn all(op: Operation<'_>) -> Result<Vec<(String, (String, String))>> {
    let (top, mut all) = (op.root().join(SESSION_LINKS), Vec::new());
    for team in op.folders_in(&top)? {
        for creation in op.folders_in(&top.join(&team))? {
            let links = links(op.names_in(&top.join(&team).join(creation))?);
            all.extend(links.map(|(session, member)| (session, (team.clone(), member))));
        }
    }
    Ok(all)
}

fn folder(op: Operation<'_>, team: &str, created_at: Option<Timestamp>) -> PathBuf {
    let creation = created_at.unwrap_or_default().as_millisecond().to_string();
    op.root().join(SESSION_LINKS).join(names::path_name(team)).join(creation)
}

fn links(files: Vec<String>) -> impl Iterator<Item = (String, String)> {
    files.into_iter().filter_map(|file| {
        let (member, session) = file.split_once('.')?;
        let is_name = |part: &str| !part.is_empty() && names::path_name(part) == part;
        (is_name(member) && is_name(session)).then(|| (session.to_owned(), member.to_owned()))
    })
}
