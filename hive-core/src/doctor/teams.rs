//! The checks of a team's config and mail.

use std::{path::Path, sync::Arc};

use super::{examine::Examination, repair::Fix};
use crate::{
    clock,
    error::Result,
    format::{
        config::ConfigFile,
        inbox::{InboxIndex, Rows},
        message::Fields,
        names, releases, salvage,
    },
    json::time,
    layout::INBOXES,
    model::{FindingKind, Member, Problem, USER},
    session::registry,
    team::files::TeamFiles,
};

/// Delivery is reported to have stalled at 1,065 rows and 1.8 MB.
const MANY_ROWS: usize = 1000;
const MANY_BYTES: usize = 1_500_000;

const PRUNE: &str = "Prune its read mail";
const SEND_ON: &str = "Send it on to a member, and mark it read";

/// Why nobody reads an inbox, and what to do about its mail.
type Stranded = (&'static str, &'static str);

impl Examination<'_> {
    pub(super) fn team(&mut self, team: &Arc<TeamFiles>) -> Result<()> {
        let loaded = self.file::<ConfigFile>(&team.config, &Fix::Config(team.clone()))?;
        let config = loaded.as_ref().and_then(|loaded| loaded.config());
        let file = loaded.as_ref().and_then(|loaded| loaded.content.as_ref());
        let problems = file.map(|file| file.members(&team.config).problems);
        for Problem { row, reason, remedy, .. } in problems.unwrap_or_default() {
            self.at_row(row, |it| it.report(FindingKind::BadRow, &team.config, &reason, &remedy));
        }
        let is_alive = config.map_or(Ok(None), |it| registry::is_lead_alive(self.op(), it))?;
        if is_alive == Some(false) {
            let reason = "the lead's process has ended";
            let remedy = "Resume the lead's session, or delete the team if it is finished with";
            self.report(FindingKind::DeadLead, &team.config, reason, remedy);
        }
        // On a filesystem that ignores case, the two names can be one folder.
        if team.is_split() && !self.op().is_same_folder(&team.folder, &team.mail_folder)? {
            let reason =
                format!("the team's inboxes are in another folder, {}", team.mail_folder.display());
            let remedy = "Name the next team with lower-case letters, digits and `-`";
            self.report(FindingKind::SplitTeam, &team.folder, &reason, remedy);
            let stranded = ("teammates read the other folder", SEND_ON);
            self.inboxes(&team.folder.join(INBOXES), |_| Some(stranded))?;
        }
        let everyone = self.readable(team.everyone(self.op()))?.flatten();
        let lone_lead =
            config.filter(|_| is_alive != Some(false)).and_then(releases::lead_without_mail);
        self.inboxes(&team.inboxes, |name| {
            if lone_lead.is_some_and(|lead| names::path_name(lead) == name) {
                return Some(releases::LONE_LEAD);
            }
            if !team.had_config && team.name == names::DEFAULT_TEAM {
                return Some(("its sender did not know which team it was in", SEND_ON));
            }
            belongs_to_nobody(everyone.as_ref()?, name)
                .then_some(("no member has that name", SEND_ON))
        })?;
        self.readable(team.load_agents(self.op()))?;
        self.file::<InboxIndex>(&team.sent_messages(), &Fix::Inbox).map(drop)
    }

    fn inboxes(&mut self, folder: &Path, why: impl Fn(&str) -> Option<Stranded>) -> Result<()> {
        let mut files = self.readable(self.op().names_in(folder))?.unwrap_or_default();
        files.sort_unstable();
        for file in files.iter().filter(|file| !file.starts_with('.')) {
            if let Some(name) = file.strip_suffix(".json") {
                self.inbox(&folder.join(file), why(name))?;
            }
        }
        Ok(())
    }

    fn inbox(&mut self, path: &Path, stranded: Option<Stranded>) -> Result<()> {
        let (limits, size) = (self.op().limits(), self.readable(self.op().file_size(path))?);
        if let Some(size) = size.flatten().filter(|size| *size > limits.file_bytes as u64) {
            let error = limits.file_too_large(size);
            self.report(FindingKind::OversizedInbox, path, error.reason(), PRUNE);
            return Ok(());
        }
        let Some(loaded) = self.file::<InboxIndex>(path, &Fix::Inbox)? else { return Ok(()) };
        for (number, row) in loaded.rows().all().enumerate() {
            if let Some(fault) = salvage::row_fault(row) {
                let reason = format!("row {number} {fault}");
                self.at_row(Some(number), |exam| {
                    exam.repairable(FindingKind::BadRow, path, &reason, Fix::Inbox)
                });
            }
        }
        self.times(path, loaded.rows());
        let (rows, bytes) = (loaded.rows().all().count(), loaded.file.bytes().len());
        if rows > MANY_ROWS || bytes > MANY_BYTES {
            let reason = format!("{rows} rows and {bytes} bytes can stall the client's delivery");
            self.report(FindingKind::OversizedInbox, path, &reason, PRUNE);
        }
        if let Some((why, remedy)) = stranded
            && let unread @ 1.. = loaded.rows().unread_rows(|_| true).count()
        {
            let reason = format!("nobody will read its unread mail ({unread}), since {why}");
            self.report(FindingKind::StrandedMail, path, &reason, remedy);
        }
        Ok(())
    }

    /// Reports the first row that is dated in the future.
    fn times(&mut self, path: &Path, rows: Rows<'_>) {
        let now = clock::now();
        let times = rows.all().map(|row| Fields::of(row).timestamp.and_then(time::read));
        let mut future = times.enumerate().filter_map(|(row, time)| {
            Some((row, time.filter(|time| clock::is_future(*time, now))?))
        });
        if let Some((row, time)) = future.next() {
            let reason =
                format!("row {row} is dated {time}, in the future, as are {} more", future.count());
            let remedy = "Check its sender's clock. Presence and waits do not believe such a time";
            self.at_row(Some(row), |it| it.report(FindingKind::FutureTime, path, &reason, remedy));
        }
    }
}

fn belongs_to_nobody(everyone: &[Member], inbox: &str) -> bool {
    inbox != USER && everyone.iter().all(|member| names::path_name(&member.name) != inbox)
}
