//! The team, the session or the root that a timeline follows.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    format::{
        journal::{JournalSubject, JournalTeam, Lengths},
        names,
    },
    layout::TASKS,
    model::TimelineOptions,
    session::{Index, transcript_lengths},
    store::Operation,
    team::files::TeamFiles,
};

pub(crate) enum TimelineSubject {
    Team(FollowedTeam),
    Session(String),
    /// With the lengths of the transcripts at its start, if it leaves out what those had.
    Root(Option<Lengths>),
}

impl Default for TimelineSubject {
    fn default() -> Self {
        Self::Session(String::new())
    }
}

pub(crate) struct FollowedTeam {
    /// As it was when the first entry was made.
    pub(super) details: Box<JournalTeam>,
    /// `None` if it had ended before this timeline was resumed.
    pub(super) files: Option<Arc<TeamFiles>>,
}

impl TimelineSubject {
    pub(crate) fn of_team(op: Operation<'_>, files: &Arc<TeamFiles>) -> Result<Self> {
        let details = Box::new(JournalTeam {
            name: files.name.clone(),
            folder: files.folder_name(),
            task_list: files.task_list_name().to_owned(),
            config: files.live_config(op)?.map(Arc::unwrap_or_clone),
        });
        Ok(Self::Team(FollowedTeam { details, files: Some(Arc::clone(files)) }))
    }

    /// What a journal names. If the caller has named a subject too, they must be the same.
    pub(super) fn of_journal(
        op: Operation<'_>,
        stored: JournalSubject,
        given: Option<Self>,
    ) -> Result<Self> {
        let (what, is_usable) = match &stored {
            JournalSubject::Session(id) => (format!("session, {id:?}"), names::is_literal(id)),
            JournalSubject::Root(_) => ("root".to_owned(), true),
            JournalSubject::Team(team) => (
                format!("team, {:?}", team.name),
                names::is_literal(&team.folder) && names::is_literal(&team.task_list),
            ),
        };
        if !is_usable {
            let error = Error::corrupt("the journal's first line names a place outside the root");
            return Err(error.with_remedy("Restore it from a copy"));
        }
        let team = |details, files| Self::Team(FollowedTeam { details, files });
        match (stored, given) {
            (JournalSubject::Session(id), None) => Ok(Self::Session(id)),
            (JournalSubject::Session(id), Some(Self::Session(given))) if id == given => {
                Ok(Self::Session(id))
            }
            (JournalSubject::Root(lengths), None | Some(Self::Root(_))) => {
                Ok(Self::Root(Some(lengths)))
            }
            (JournalSubject::Team(details), None) => {
                let files = match occupant(op, &details)? {
                    Some((files, None)) => Some(Arc::new(files)),
                    _ => None,
                };
                Ok(team(details, files))
            }
            (JournalSubject::Team(details), Some(Self::Team(given)))
                if details.folder == given.details.folder
                    && created_at(&details) == created_at(&given.details) =>
            {
                Ok(team(details, given.files))
            }
            _ => Err(Error::conflict(
                format!("the journal is that of another or an earlier {what}"),
                "Name a new file, or open this one with `resume_timeline`",
            )),
        }
    }

    /// The subject of a timeline that no journal has begun.
    pub(super) fn begun(
        self,
        op: Operation<'_>,
        index: &Index,
        options: &TimelineOptions,
    ) -> Result<Self> {
        Ok(match self {
            Self::Root(None) if options.from_now == Some(true) => {
                Self::Root(Some(transcript_lengths(op, index)?))
            }
            other => other,
        })
    }

    pub(super) fn to_journal(&self) -> JournalSubject {
        match self {
            Self::Team(team) => JournalSubject::Team(team.details.clone()),
            Self::Session(id) => JournalSubject::Session(id.clone()),
            Self::Root(lengths) => JournalSubject::Root(lengths.clone().unwrap_or_default()),
        }
    }

    pub(super) fn team(&self) -> Option<&FollowedTeam> {
        if let Self::Team(team) = self { Some(team) } else { None }
    }
}

impl FollowedTeam {
    pub(super) fn task_folder(&self, op: Operation<'_>) -> PathBuf {
        op.root().join(TASKS).join(&self.details.task_list)
    }

    /// When the team was made that has taken its folder, if one has.
    pub(super) fn successor(&self, op: Operation<'_>) -> Result<Option<Timestamp>> {
        Ok(occupant(op, &self.details)?.and_then(|(_, successor)| successor))
    }
}

fn created_at(team: &JournalTeam) -> Option<Timestamp> {
    team.config.as_ref()?.created_at
}

/// The team that is in that one's folder now, and when it was made if it is another.
fn occupant(
    op: Operation<'_>,
    team: &JournalTeam,
) -> Result<Option<(TeamFiles, Option<Timestamp>)>> {
    let Some(files) = TeamFiles::at(op, &team.folder)? else { return Ok(None) };
    // A teammate's late mail can make the folder of an ended team again.
    if team.config.is_some() && !files.had_config {
        return Ok(None);
    }
    let successor = files.created_at().filter(|now| created_at(team).is_some_and(|it| it != *now));
    Ok(Some((files, successor)))
}
