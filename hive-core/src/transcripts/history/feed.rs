//! Taking in each new trace of a message, from wherever it is left.

use std::collections::HashSet;

use super::{
    mail_files::MailFiles,
    table::{KnownMessage, MessageTable},
    traces::MailWriter,
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::Problem,
    store::Operation,
    team_files::{KEPT_BYTES, KEPT_MESSAGES, TeamFiles},
    transcripts::{attribution::Owner, index::records::MailTrace, reader::Reader},
};

#[derive(Default)]
pub(crate) struct Feed {
    pub(super) table: MessageTable,
    pub(super) files: MailFiles,
    transcripts: TakenIn,
    own_sends: usize,
    forgotten: Option<Problem>,
}

#[derive(Default)]
struct TakenIn {
    restarts: u64,
    /// For each file, how many of its records, and whose the file was then.
    files: Vec<(usize, Owner)>,
    keys: HashSet<u64>,
}

impl Feed {
    /// The most exact traces come first, since a message keeps the details of its first.
    pub(super) fn refresh(
        &mut self,
        op: Operation<'_>,
        reader: &Reader,
        team: Option<&TeamFiles>,
    ) -> Result<()> {
        let mut owners = self.transcripts.files.iter().zip(&reader.files);
        let has_new_owner = owners.any(|((taken, owner), file)| *taken > 0 && *owner != file.owner);
        if has_new_owner || self.transcripts.restarts != reader.restarts {
            self.transcripts = TakenIn { restarts: reader.restarts, ..TakenIn::default() };
            self.table.forget_transcripts();
        }
        if let Some(team) = team {
            // The inboxes are read after the transcripts and the sends. Then the rows are as
            // recent as the frames, and a send without its row has been taken.
            let (sends, count) = team.own_sends.after(self.own_sends)?;
            let known = self.table.len();
            // The client takes the oldest, so a taken send goes before the rows of its millisecond.
            let numbers = Vec::from_iter(sends.iter().map(|_| self.table.new_number()));
            self.files.refresh(op, team, &reader.scope, &mut self.table)?;
            for (send, number) in sends.iter().zip(numbers) {
                self.table.add_numbered(number, KnownMessage::of_own_send(send), None);
            }
            // The sends that are no longer kept are missing, unless their rows were still there.
            let new = count - std::mem::replace(&mut self.own_sends, count);
            if new > sends.len() {
                self.table.forgotten += (known + new).saturating_sub(self.table.len());
            }
        }
        self.take_transcripts(reader);
        self.table.trim();
        self.forgotten = team.filter(|_| self.table.forgotten > 0).map(|team| {
            let reason = format!(
                "{} messages that no inbox holds are forgotten: a handle keeps {KEPT_MESSAGES}, or {} MiB",
                self.table.forgotten,
                KEPT_BYTES >> 20
            );
            let error = Error::new(ErrorKind::TooLarge, reason, "Store the entries that must last");
            Problem::new(&error.at(&team.inboxes), None)
        });
        Ok(())
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.files.problems().chain(self.forgotten.clone())
    }

    fn take_transcripts(&mut self, reader: &Reader) {
        let TakenIn { files, keys, .. } = &mut self.transcripts;
        files.resize(reader.files.len(), (0, Owner::Unknown));
        let (team, mut frames) = (reader.team_tag(), Vec::new());
        // A file whose writer is unknown waits until that is settled.
        for (number, file) in reader.own_files().filter(|(_, file)| file.owner != Owner::Unknown) {
            let (taken, owner) = &mut files[number];
            owner.clone_from(&file.owner);
            for record in file.view.records_after(taken).iter().flat_map(|records| &records.mail) {
                let mut is_new =
                    || team.admits(record.team) && record.key.is_none_or(|key| keys.insert(key));
                match (&record.trace, file.owner.name()) {
                    (MailTrace::Sent(sent), _) if is_new() => {
                        let calls =
                            KnownMessage::of_call(sent, &MailWriter::of(file, reader)).into_iter();
                        calls.for_each(|call| _ = self.table.add_sending(call, sent.returned));
                    }
                    (MailTrace::Seen(seen), Some(name)) if is_new() => {
                        frames.push(KnownMessage::of_frame(seen, name))
                    }
                    _ => {}
                }
            }
        }
        frames.sort_by_key(|frame| frame.timestamp);
        self.table.add_frames(frames);
    }
}
