//! Reading the files for one look.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;

use super::{Change, Follower, TeamEnd};
use crate::{
    clock,
    error::{Error, Result},
    format::{journal::TraceKind, releases::TRANSCRIPT_DELAY},
    layout::{PROJECTS, SESSIONS, TASKS, TEAMS},
    model::Payload,
    store::Operation,
    team::{
        files::{LoadedConfig, TeamFiles},
        mail::ledger::{LedgerChange, LoadedMail},
        tasks::board::TaskBoard,
    },
    watch::CONFIG_GRACE,
};

/// If the folder of all teams has changed this lately, the change is taken for this team's end.
const JUST_NOW: Duration = Duration::from_secs(5);

impl Follower {
    /// The folders whose changes concern it.
    pub(crate) fn folders(&self, op: Operation<'_>) -> HashSet<PathBuf> {
        if let Some(root) = &self.root {
            return root.folders(op);
        }
        let mut folders = HashSet::from_iter(self.reader.folders().map(PathBuf::from));
        folders.extend([PROJECTS, SESSIONS].map(|top| op.root().join(top)));
        if let Some(files) = self.team_files() {
            let own = [&files.folder, &files.mail_folder, &files.inboxes, &files.tasks];
            folders.extend([TEAMS, TASKS].map(|top| op.root().join(top)));
            folders.extend(own.map(Clone::clone));
        }
        folders
    }

    /// Whether the team, or any of its transcripts, is under this root.
    pub(crate) fn has_files_here(&mut self, op: Operation<'_>, now: Timestamp) -> Result<bool> {
        if self.follows_root() {
            return op.exists(&op.root().join(PROJECTS));
        }
        self.read_transcripts(op, now)?;
        Ok(self.has_transcripts() || self.team_files().is_some())
    }

    /// Looks at those files, and at the mail. False if they call for a [`scan`](Self::scan) instead.
    pub(crate) fn look_at(
        &mut self,
        op: Operation<'_>,
        paths: &BTreeSet<PathBuf>,
        now: Timestamp,
    ) -> Result<bool> {
        if self.follows_root() {
            return self.look_at_root(op, Some(paths), now);
        }
        let files = self.team_files();
        for path in paths {
            let is_mail = files.as_ref().is_some_and(|files| path.parent() == Some(&files.inboxes));
            if !is_mail && !self.reader.read_file(op, path, now)? {
                return Ok(false);
            }
        }
        Ok(self.read_turns_and_mail(op, now)? && self.add_entries(op, false, now).map(|()| true)?)
    }

    /// Looks at everything.
    pub(crate) fn scan(&mut self, op: Operation<'_>, now: Timestamp) -> Result<()> {
        if self.follows_root() {
            return self.look_at_root(op, None, now).map(drop);
        }
        if !(self.read_config(op)? && self.read_all(op, now)?) {
            self.read_after_end(op, now)?;
        }
        let problems = self.reader.problems().into_iter();
        self.problems.extend(problems.filter(|problem| self.steps.is_settled(problem)));
        self.add_entries(op, true, now)
    }

    /// False if the team has ended meanwhile.
    fn read_all(&mut self, op: Operation<'_>, now: Timestamp) -> Result<bool> {
        // Asked first, so that the rows which it wrote before its exit are among those read.
        let waits_on_lead = self.background.runs.waits_on_lead();
        let has_lost_lead = waits_on_lead && self.reader.has_lead_exited(op, &self.index)?;
        self.read_transcripts(op, now)?;
        self.background.has_lost_lead |= has_lost_lead;
        if let Some(files) = self.team_files() {
            self.lead = self.reader.lead_process(op, &self.index)?;
            let config = self.config.as_ref().and_then(|loaded| loaded.config());
            let members = config.map_or(&self.roster.members, |config| &config.members);
            let agents = files.agent_records(op, members);
            self.agents = self.or_problem(agents)?.unwrap_or_default();
        }
        let board = self.read_board(op)?;
        let is_running = self.read_turns_and_mail(op, now)?;
        self.take_board(board.filter(|_| is_running), now);
        Ok(is_running)
    }

    fn read_transcripts(&mut self, op: Operation<'_>, now: Timestamp) -> Result<()> {
        self.reader.refresh(op, &self.index, self.scope.clone(), now)
    }

    /// False if the team has ended. Then the mail is left, since it may be a later team's.
    fn read_turns_and_mail(&mut self, op: Operation<'_>, now: Timestamp) -> Result<bool> {
        // An idle notice in the mail can end a turn, whose end must come before it.
        for _ in 0..2 {
            self.next_due = self.reader.settle(op, &self.index, (&self.agents, false), now)?;
            let mail = self.load_mail(op)?;
            if !self.read_config(op)? {
                return Ok(false);
            }
            if !self.take_mail(mail, now) {
                break;
            }
        }
        self.problems.extend(self.messages.ledger.problems());
        self.steps.follow(&self.reader, None, false, now);
        Ok(true)
    }

    /// False if the team has ended. While its config is damaged, the last one holds.
    fn read_config(&mut self, op: Operation<'_>) -> Result<bool> {
        let Some(team) = self.subject.team() else { return Ok(true) };
        let Some(files) = team.files.as_ref().filter(|_| self.team_ended_at.is_none()) else {
            return Ok(false);
        };
        self.config = None;
        match load_config(op, files, CONFIG_GRACE) {
            Ok(Some(loaded)) => {
                self.scope = loaded.scope(&team.details.name);
                self.holds.note_clients(loaded.config(), &self.scope.lead);
                self.config = Some(loaded);
            }
            Ok(None) => return Ok(false),
            Err(error) => self.problems.push(error.into_problem()?),
        }
        Ok(true)
    }

    /// The client writes tasks in place, so every task's file has to be checked.
    fn read_board(&mut self, op: Operation<'_>) -> Result<Option<TaskBoard>> {
        let Some(team) = self.subject.team() else { return Ok(None) };
        self.or_problem(TaskBoard::read(op, &team.task_folder(op)))
    }

    fn take_board(&mut self, board: Option<TaskBoard>, now: Timestamp) {
        let Some(board) = board else { return };
        self.problems.extend(board.problems());
        for (time, task) in self.tasks.take_board(board, now) {
            self.pending.push((time, Change::TaskFile(task)));
        }
    }

    fn load_mail(&mut self, op: Operation<'_>) -> Result<LoadedMail> {
        let Some(files) = self.team_files() else { return Ok(LoadedMail::default()) };
        Ok(self.or_problem(self.messages.ledger.load(op, &files))?.unwrap_or_default())
    }

    /// Gives the mail to the ledger, and says whether it had a new idle notice.
    fn take_mail(&mut self, mail: LoadedMail, now: Timestamp) -> bool {
        self.messages.ledger.update(&self.reader, mail, now);
        let mut has_idle_notice = false;
        for change in std::mem::take(&mut self.messages.ledger.changes) {
            match change {
                LedgerChange::Traced { message: number, key, kind, time } => {
                    self.messages.note_trace(number, (key, kind), time, &mut self.log);
                    // A call and a frame have their steps.
                    if !matches!(kind, TraceKind::Call | TraceKind::Frame)
                        && let Some(message) = self.messages.get(number)
                    {
                        self.pending.push((time, Change::Sent(number, now)));
                        if let Some(Payload::IdleNotification(_)) = Payload::parse(&message.text) {
                            self.reader.note_idle(&message.sender, time);
                            has_idle_notice = true;
                        }
                    }
                }
                LedgerChange::Taken(number, time) if self.messages.is_queued(number) => {
                    self.pending.push((time, Change::Taken(number)));
                }
                LedgerChange::Taken(..) => {}
                LedgerChange::Replaced(inbox) => self.holds.note_replaced(inbox),
            }
        }
        has_idle_notice
    }

    fn read_after_end(&mut self, op: Operation<'_>, now: Timestamp) -> Result<()> {
        self.read_transcripts(op, now)?;
        // A client writes its last rows after it has removed its team.
        let teams = op.version(&op.root().join(TEAMS))?;
        let removed = teams.and_then(|it| it.modified().try_into().ok());
        let since_end = clock::between(removed.unwrap_or(now), now);
        if self.has_transcripts() && self.team_ended_at.is_none() {
            let wait = TRANSCRIPT_DELAY.saturating_sub(since_end);
            op.store().begin_for(wait).pause(wait)?;
        }
        let now = clock::now().max(now);
        self.read_transcripts(op, now)?;
        self.reader.settle(op, &self.index, (&[], true), now)?;
        let mut mail = Error::unless_not_found(self.load_mail(op))?.unwrap_or_default();
        // What was wrong with the team's files went with them.
        self.problems.clear();
        let board = Error::unless_not_found(self.read_board(op))?.flatten();
        let successor = self.subject.team().map(|team| team.successor(op)).transpose()?.flatten();
        let latest = successor.into_iter().chain(self.team_ended_at).min();
        mail.after_end(latest.is_some());
        self.take_mail(mail, now);
        self.take_board(board.filter(|_| latest.is_none()), now);
        self.steps.follow(&self.reader, None, true, now);
        let removed_at = removed.filter(|_| since_end < JUST_NOW && successor.is_none());
        (self.config, self.end) = (None, Some(TeamEnd { latest, removed_at }));
        Ok(())
    }

    /// The value, or else a problem if the failure is about one file.
    fn or_problem<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| {
            self.problems.push(error.into_problem()?);
            Ok(None)
        })
    }

    fn team_files(&self) -> Option<Arc<TeamFiles>> {
        self.subject.team()?.files.clone()
    }

    fn has_transcripts(&self) -> bool {
        self.reader.own_files().any(|(_, file)| file.view.is_there())
    }
}

/// `None` if the team has ended. That cannot be taken back, so while its folder is there, an editor
/// that has moved the config away gets a moment to put it back.
fn load_config(
    op: Operation<'_>,
    files: &TeamFiles,
    grace: Duration,
) -> Result<Option<LoadedConfig>> {
    let look = |_| {
        let loaded = Error::unless_not_found(files.load(op))?;
        let is_settled = loaded.is_some() || op.version(&files.folder)?.is_none();
        Ok(is_settled.then_some(loaded))
    };
    Ok(op.store().begin_for(grace).wait_for(look)?.flatten())
}

#[cfg(test)]
mod tests {
    use std::{fs, thread};

    use super::*;
    use crate::Hive;

    #[test]
    fn a_config_that_an_editor_moves_away_for_a_moment_does_not_end_the_team() {
        let root = tempfile::tempdir().unwrap();
        let team = Hive::open(&root).unwrap().create_team("crew").unwrap();
        let has_ended =
            |grace| load_config(team.store.begin(), &team.files, grace).unwrap().is_none();
        let aside = team.path().join("aside");
        fs::rename(&team.files.config, &aside).unwrap();
        assert!(has_ended(Duration::ZERO));
        thread::scope(|scope| {
            let waiting = scope.spawn(|| has_ended(Duration::MAX));
            fs::rename(&aside, &team.files.config).unwrap();
            assert!(!waiting.join().unwrap());
        });
    }
}
