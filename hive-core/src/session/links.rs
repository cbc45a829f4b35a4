//! Which team and member each session that Hive has run belongs to.
//!
//! A headless client's transcript names neither. So Hive leaves an empty file for each session,
//! `hive-sessions/<team>/<team's creation>/<member>.<session>`, which lasts as long as its transcript.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    format::{agents::AgentsFile, names},
    layout::{AGENTS, PROJECTS, SESSION_LINKS, TEAMS, TRANSCRIPT_EXTENSION},
    logging,
    store::Operation,
};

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
    // A second try, since `remove` can take the new folder away while it is still empty.
    if !op.exists(&path)? && Error::unless_not_found(op.publish_file(&path, b""))?.is_none() {
        op.publish_file(&path, b"")?;
    }
    Ok(())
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
    let mut all = Vec::new();
    for (team, folder) in folders(op)? {
        let links = links(op.names_in(&folder)?);
        all.extend(links.map(|(session, member)| (session, (team.clone(), member))));
    }
    Ok(all)
}

/// The links to sessions that have no transcript, and that no agent could still give one.
pub(crate) fn unused(op: Operation<'_>) -> Result<Vec<PathBuf>> {
    let mut unused = BTreeMap::new();
    for (team, folder) in folders(op)? {
        // A link is made after its record, so it is listed before that is read.
        let names = op.names_in(&folder)?;
        let agents = op.root().join(TEAMS).join(names::config_folder(&team)).join(AGENTS);
        let Some(agents) = Error::unless_damaged(op.load::<AgentsFile>(&agents))? else { continue };
        let records = agents.content.iter().flat_map(|file| &file.agents);
        let in_use: HashSet<&String> = records.map(|record| &record.session).collect();
        for (session, member) in links(names).filter(|link| !in_use.contains(&link.0)) {
            let link = folder.join(format!("{member}.{session}"));
            unused.insert(format!("{session}{TRANSCRIPT_EXTENSION}"), link);
        }
    }
    if !unused.is_empty() {
        let projects = op.root().join(PROJECTS);
        for project in op.folders_in(&projects)? {
            op.for_each_name(&projects.join(project), |file| drop(unused.remove(&file)))?;
        }
    }
    Ok(unused.into_values().collect())
}

/// Removes a link, and the folders that this leaves empty.
pub(crate) fn remove(op: Operation<'_>, link: &Path) -> Result<()> {
    op.remove_file(link)?;
    for folder in link.ancestors().skip(1).take(2) {
        if !op.names_in(folder)?.is_empty() {
            break;
        }
        op.remove_empty_folder(folder)?;
    }
    Ok(())
}

/// Removes the unused links. A failure is only logged, and the doctor lists what is left.
pub(crate) fn tidy(op: Operation<'_>) {
    let removed = unused(op).and_then(|all| all.iter().try_for_each(|link| remove(op, link)));
    if let Err(error) = removed {
        logging::links_not_removed(&op.root().join(SESSION_LINKS), error.kind());
    }
}

/// Each folder of links, with the name of its team.
fn folders(op: Operation<'_>) -> Result<Vec<(String, PathBuf)>> {
    let (top, mut all) = (op.root().join(SESSION_LINKS), Vec::new());
    for team in op.folders_in(&top)? {
        for creation in op.folders_in(&top.join(&team))? {
            all.push((team.clone(), top.join(&team).join(creation)));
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
