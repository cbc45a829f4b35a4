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
    model::{Payload, Problem},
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
    pub(in crate::timeline) fn folders(&self, op: Operation<'_>) -> HashSet<PathBuf> {
        let mut folders = HashSet::from_iter(self.reader.folders().map(PathBuf::from));
        folders.extend([PROJECTS, SESSIONS].map(|top| op.root().join(top)));
        if let Some(files) = self.team_files() {
            folders.extend([TEAMS, TASKS].map(|top| op.root().join(top)));
            folders.extend(
                [&files.folder, &files.mail_folder, &files.inboxes, &files.tasks].map(Clone::clone),
            );
        }
        folders
    }

    /// Whether the team, or any of its transcripts, is under this root.
    pub(in crate::timeline) fn has_files_here(
        &mut self,
        op: Operation<'_>,
        now: Timestamp,
    ) -> Result<bool> {
        self.reader.refresh(op, &self.index, self.scope.clone(), now)?;
        Ok(self.has_transcripts() || self.team_files().is_some())
    }

    /// Looks at those files, and at the mail. False if they call for a [`scan`](Self::scan) instead.
    pub(in crate::timeline) fn look_at(
        &mut self,
        op: Operation<'_>,
        paths: &BTreeSet<PathBuf>,
        now: Timestamp,
    ) -> Result<bool> {
        let files = self.team_files();
        for path in paths {
            let is_mail = files.as_ref().is_some_and(|files| path.parent() == Some(&files.inboxes));
            if !is_mail && !self.reader.read_file(op, path, now)? {
                return Ok(false);
            }
        }
        let mut problems = Vec::new();
        if !self.read_turns_and_mail(op, &mut problems, now)? {
            return Ok(false);
        }
        self.add_entries(op, problems, false, now).map(|()| true)
    }

    /// Looks at everything.
    pub(in crate::timeline) fn scan(&mut self, op: Operation<'_>, now: Timestamp) -> Result<()> {
        let mut problems = Vec::new();
        let is_running = self.read_config(op, &mut problems)? && {
            // Asked first, so that the rows which it wrote before its exit are among those read.
            let has_lost_lead = self.background.runs.waits_on_lead()
                && self.reader.has_lead_exited(op, &self.index)?;
            self.reader.refresh(op, &self.index, self.scope.clone(), now)?;
            self.background.has_lost_lead |= has_lost_lead;
            self.read_processes(op, &mut problems)?;
            let board = self.read_board(op, &mut problems)?;
            let is_running = self.read_turns_and_mail(op, &mut problems, now)?;
            self.take_board(board.filter(|_| is_running), &mut problems, now);
            is_running
        };
        if !is_running {
            problems = self.read_after_end(op, now)?;
        }
        let mut of_transcripts = self.reader.problems();
        of_transcripts.retain(|problem| self.steps.is_settled(problem));
        problems.extend(of_transcripts);
        self.add_entries(op, problems, true, now)
    }

    /// False if the team has ended. Then the mail is left, since it may be a later team's.
    fn read_turns_and_mail(
        &mut self,
        op: Operation<'_>,
        problems: &mut Vec<Problem>,
        now: Timestamp,
    ) -> Result<bool> {
        // An idle notice in the mail can end a turn, whose end must come before it.
        for _ in 0..2 {
            self.next_due = self.reader.settle(op, &self.index, (&self.agents, false), now)?;
            let mail = self.load_mail(op, problems)?;
            if !self.read_config(op, problems)? {
                return Ok(false);
            }
            if !self.take_mail(mail, now) {
                break;
            }
        }
        problems.extend(self.messages.ledger.problems());
        self.steps.follow(&self.reader, None, false, now);
        Ok(true)
    }

    /// False if the team has ended. While its config is damaged, the last one holds.
    fn read_config(&mut self, op: Operation<'_>, problems: &mut Vec<Problem>) -> Result<bool> {
        let Some(team) = self.subject.team() else { return Ok(true) };
        let Some(files) = team.files.as_ref().filter(|_| self.team_ended_at.is_none()) else {
            return Ok(false);
        };
        self.config = None;
        match load_config(op, files) {
            Ok(Some(loaded)) => {
                self.scope = loaded.scope(&team.details.name);
                self.holds.note_clients(loaded.config(), &self.scope.lead);
                self.config = Some(loaded);
            }
            Ok(None) => return Ok(false),
            Err(error) => problems.push(error.into_problem()?),
        }
        Ok(true)
    }

    fn read_processes(&mut self, op: Operation<'_>, problems: &mut Vec<Problem>) -> Result<()> {
        let Some(files) = self.team_files() else { return Ok(()) };
        self.lead = self.reader.lead_process(op, &self.index)?;
        let config = self.config.as_ref().and_then(|loaded| loaded.config());
        let members = config.map_or(&self.roster.members, |config| &config.members);
        self.agents = listed(files.agent_records(op, members), problems)?.unwrap_or_default();
        Ok(())
    }

    /// The client writes tasks in place, so every task's file has to be checked.
    fn read_board(
        &self,
        op: Operation<'_>,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<TaskBoard>> {
        let Some(team) = self.subject.team() else { return Ok(None) };
        listed(TaskBoard::read(op, &team.task_folder(op)), problems)
    }

    fn take_board(
        &mut self,
        board: Option<TaskBoard>,
        problems: &mut Vec<Problem>,
        now: Timestamp,
    ) {
        let Some(board) = board else { return };
        problems.extend(board.problems());
        for (time, task) in self.tasks.take_board(board, now) {
            self.pending.push((time, Change::TaskFile(task)));
        }
    }

    fn load_mail(&self, op: Operation<'_>, problems: &mut Vec<Problem>) -> Result<LoadedMail> {
        let Some(files) = self.team_files() else { return Ok(LoadedMail::default()) };
        Ok(listed(self.messages.ledger.load(op, &files), problems)?.unwrap_or_default())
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
                    let is_in_file = !matches!(kind, TraceKind::Call | TraceKind::Frame);
                    let Some(message) = self.messages.get(number).filter(|_| is_in_file) else {
                        continue;
                    };
                    self.pending.push((time, Change::Sent(number, now)));
                    if let Some(Payload::IdleNotification(_)) = Payload::parse(&message.text) {
                        self.reader.note_idle(&message.sender, time);
                        has_idle_notice = true;
                    }
                }
                LedgerChange::Taken(number, time) if self.messages.is_queued(number) => {
                    self.pending.push((time, Change::Taken(number)));
                }
                LedgerChange::Taken(..) => {}
                LedgerChange::Replaced { recipient, written, had_rows, first_new } => {
                    self.holds.note_replaced(recipient, written, had_rows, first_new);
                }
            }
        }
        has_idle_notice
    }

    fn read_after_end(&mut self, op: Operation<'_>, now: Timestamp) -> Result<Vec<Problem>> {
        self.reader.refresh(op, &self.index, self.scope.clone(), now)?;
        // A client writes its last rows after it has removed its team.
        let removed =
            op.version(&op.root().join(TEAMS))?.and_then(|it| it.modified().try_into().ok());
        let since_end = removed.map(|time| clock::between(time, now)).unwrap_or_default();
        if self.has_transcripts() && self.team_ended_at.is_none() {
            op.store()
                .begin_for(TRANSCRIPT_DELAY.saturating_sub(since_end))
                .pause(TRANSCRIPT_DELAY)?;
        }
        let now = clock::now();
        self.reader.refresh(op, &self.index, self.scope.clone(), now)?;
        self.reader.settle(op, &self.index, (&[], true), now)?;
        let mut mail =
            Error::unless_not_found(self.load_mail(op, &mut Vec::new()))?.unwrap_or_default();
        let mut problems = Vec::new();
        let board = Error::unless_not_found(self.read_board(op, &mut problems))?.flatten();
        let successor = self.subject.team().map(|team| team.successor(op)).transpose()?.flatten();
        let latest = successor.into_iter().chain(self.team_ended_at).min();
        mail.after_end(latest.is_some());
        self.take_mail(mail, now);
        self.take_board(board.filter(|_| latest.is_none()), &mut problems, now);
        self.steps.follow(&self.reader, None, true, now);
        let removed_at = removed.filter(|_| since_end < JUST_NOW && successor.is_none());
        (self.config, self.end) = (None, Some(TeamEnd { latest, removed_at }));
        Ok(problems)
    }

    fn team_files(&self) -> Option<Arc<TeamFiles>> {
        self.subject.team()?.files.clone()
    }

    fn has_transcripts(&self) -> bool {
        self.reader.own_files().any(|(_, file)| file.view.is_there())
    }
}

/// The value, or else a problem if the failure is about one file.
fn listed<T>(result: Result<T>, problems: &mut Vec<Problem>) -> Result<Option<T>> {
    match result {
        Ok(value) => return Ok(Some(value)),
        Err(error) => problems.push(error.into_problem()?),
    }
    Ok(None)
}

/// `None` if the team has ended. That cannot be taken back, so while its folder is there, an editor
/// that has moved the config away gets a moment to put it back.
fn load_config(op: Operation<'_>, files: &TeamFiles) -> Result<Option<LoadedConfig>> {
    let look = |_| {
        let loaded = Error::unless_not_found(files.load(op))?;
        let is_settled = loaded.is_some() || op.version(&files.folder)?.is_none();
        Ok(is_settled.then_some(loaded))
    };
    Ok(op.store().begin_for(CONFIG_GRACE).wait_for(look)?.flatten())
}
