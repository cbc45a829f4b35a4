//! The messages that have arrived and have not been received yet.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    mem,
    path::{Path, PathBuf},
};

use crate::{
    error::{Error, ErrorKind},
    format::socket::socket_of,
    model::{FileProblems, Listing, PeerMessage, Problem},
};

const MOST_MESSAGES: usize = 1000;
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Mailbox {
    waiting: VecDeque<Unreceived>,
    bytes: usize,
    arrivals: u64,
    /// By the socket that has been asked.
    reserved: HashMap<PathBuf, Reservation>,
    pub(super) problems: FileProblems,
    returned_problems: Vec<Problem>,
}

struct Reservation {
    question: String,
    /// The number of the first arrival that could be the answer.
    first: u64,
}

struct Unreceived {
    number: u64,
    from: Option<PathBuf>,
    /// The id of the message that it answers, if it says so.
    answers: Option<String>,
    message: PeerMessage,
}

impl Mailbox {
    /// Gives the message back if there is no room for it.
    pub(super) fn add(
        &mut self,
        socket: &Path,
        message: PeerMessage,
        answers: Option<String>,
    ) -> Option<PeerMessage> {
        if self.waiting.len() >= MOST_MESSAGES || self.bytes >= MOST_BYTES {
            let reason =
                format!("a message was dropped, since {} were waiting", self.waiting.len());
            let error = || Error::new(ErrorKind::TooLarge, reason, "Call `receive` more often");
            self.problems.add(None, || error().at(socket));
            return Some(message);
        }
        let from = message.reply_to.as_deref().and_then(socket_of);
        self.bytes += size(&message);
        self.waiting.push_back(Unreceived { number: self.arrivals, from, answers, message });
        self.arrivals += 1;
        None
    }

    /// Puts received messages back at the front. None of them can answer a later question.
    pub(super) fn put_back(&mut self, Listing { entries, problems }: Listing<PeerMessage>) {
        self.returned_problems.extend(problems);
        for message in entries.into_iter().rev() {
            self.bytes += size(&message);
            self.waiting.push_front(Unreceived { number: 0, from: None, answers: None, message });
        }
    }

    /// Takes all that could not be the answer to a question.
    pub(super) fn take(&mut self) -> Vec<PeerMessage> {
        let (kept, taken): (VecDeque<_>, _) =
            mem::take(&mut self.waiting).into_iter().partition(|it| self.is_reserved(it));
        self.bytes = kept.iter().map(|arrival| size(&arrival.message)).sum();
        self.waiting = kept;
        taken.into_iter().map(|arrival| arrival.message).collect()
    }

    pub(super) fn take_all(&mut self) -> Vec<PeerMessage> {
        self.reserved.clear();
        self.take()
    }

    /// Those messages, with the problems since the last listing.
    pub(super) fn listing(&mut self, entries: Vec<PeerMessage>) -> Listing<PeerMessage> {
        let mut problems = mem::take(&mut self.returned_problems);
        problems.extend(mem::take(&mut self.problems).to_vec());
        Listing { entries, problems }
    }

    /// Keeps what comes from that socket from now on for [`take_answer`](Self::take_answer).
    pub(super) fn reserve(&mut self, from: &Path, question: &str) {
        let (question, first) = (question.to_owned(), self.arrivals);
        self.reserved.insert(from.to_owned(), Reservation { question, first });
    }

    /// A peer has only now seen those messages, so nothing that it has sent so far answers them.
    pub(super) fn note_seen(&mut self, ids: &[String]) {
        for reservation in self.reserved.values_mut().filter(|it| ids.contains(&it.question)) {
            reservation.first = self.arrivals;
        }
    }

    pub(super) fn release(&mut self, from: &Path) {
        self.reserved.remove(from);
    }

    /// Releases the first reserved messages from that socket, as far as they have those ids. Says
    /// whether there were any.
    pub(super) fn release_ids(&mut self, from: &Path, ids: &HashSet<String>) -> bool {
        let released = self.reserved_from(from).take_while(|(_, it)| ids.contains(&it.message.id));
        let Some(last) = released.last().map(|(_, arrival)| arrival.number) else { return false };
        self.reserved.entry(from.to_owned()).and_modify(|reservation| reservation.first = last + 1);
        true
    }

    /// Takes the first reserved message from that socket, if it is the answer.
    pub(super) fn take_answer(
        &mut self,
        from: &Path,
        is_answer: impl FnOnce(&PeerMessage) -> bool,
    ) -> Option<PeerMessage> {
        let (place, _) =
            self.reserved_from(from).next().filter(|(_, it)| is_answer(&it.message))?;
        let answer = self.waiting.remove(place)?.message;
        self.bytes -= size(&answer);
        Some(answer)
    }

    fn reserved_from(&self, from: &Path) -> impl Iterator<Item = (usize, &Unreceived)> {
        let waiting = self.waiting.iter().enumerate();
        waiting.filter(move |(_, it)| it.from.as_deref() == Some(from) && self.is_reserved(it))
    }

    fn is_reserved(&self, arrival: &Unreceived) -> bool {
        let reservation = arrival.from.as_ref().and_then(|from| self.reserved.get(from));
        reservation.is_some_and(|it| {
            arrival.number >= it.first
                && arrival.answers.as_ref().is_none_or(|id| *id == it.question)
        })
    }
}

fn size(message: &PeerMessage) -> usize {
    message.text.len() + message.sender.len() + message.reply_to.as_ref().map_or(0, String::len)
}
