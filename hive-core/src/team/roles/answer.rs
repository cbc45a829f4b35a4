//! Answering a typed request, once.

use super::participant::Participant;
use crate::{
    clock,
    error::{Error, Result},
    format::{derived_uuid, inbox::ANSWERED},
    model::{Draft, Message, Payload, Receipt},
    store::Operation,
};

impl Participant {
    /// Sends the answer through `send`, and acknowledges the request. `conflict` if it has one already.
    pub(super) fn answer(
        &self,
        request: &Message,
        mut answer: Draft,
        send: impl FnOnce(Operation<'_>, Draft) -> Result<Receipt>,
    ) -> Result<Receipt> {
        // An answer can repeat much of its request, which a client may send at any size.
        let store = self.team.store.without_message_limit();
        let (op, theirs) = (store.begin(), self.team.inbox(&request.sender)?);
        let config = self.config(op)?;
        theirs.check_recipient(op, Some(&config), true)?;
        theirs.check_room(op, Some(&config), &answer.clone().sender(self.name()))?;
        let _writer_lock = op.take_writer_lock(&self.team.files.answer_lock(self.name()))?;

        let id = derived_uuid(&request.key().map(str::as_bytes));
        let own = self.inbox().load(op)?;
        let mut rows = Vec::from_iter(own.rows().copies_of(request).into_iter().map(|row| row.1));
        if rows.is_empty() {
            rows = self.inbox().archived_copies(op, request)?;
        }
        // Its program may have died with it, and then nobody has withdrawn the request.
        let has_crashed = self.team.crash_of(op, &config, &request.sender)?.is_some();
        let asked_at = rows.last().map_or(request.timestamp, |row| row.timestamp);
        let asked_at = asked_at.filter(|time| !clock::is_future(*time, clock::now()));
        // A request id can be used again, so another tool's answer counts only if it came later.
        let is_answer = |message: &Message| {
            let typed = message.payload.as_ref().zip(request.payload.as_ref());
            let fits = typed.is_some_and(|(answer, request)| answer.answers(request));
            message.id == id
                || (fits && message.sender == self.name() && message.timestamp > asked_at)
        };
        let earlier = theirs.messages_in(op)?.into_iter().find(is_answer);

        let allowed = allows(&answer);
        // A denial takes back this handle's own allowance, as long as that is still unread.
        let is_retraction =
            allowed == Some(false) && self.recent_sends()?.last_allowed.as_ref() == Some(&id);
        let has_retracted = match &earlier {
            Some(allowance) if is_retraction => theirs.mark_delivered(op, &[allowance])? > 0,
            _ => false,
        };
        let is_marked = rows.iter().any(|row| row.extra.contains_key(ANSWERED));
        if !has_retracted {
            if earlier.is_some() || has_crashed || is_marked {
                // Whoever answered may have died before acknowledging the request, which would then
                // be delivered for ever.
                self.mark_answered(request).map_err(Error::before_write)?;
                let reason =
                    format!("the request from {:?} has been answered or withdrawn", request.sender);
                let remedy = "Leave it: the first answer counts";
                return Err(Error::conflict(reason, remedy).at(theirs.path()));
            }
            answer.id.get_or_insert_with(|| id.clone());
        }

        let sent = send(op, answer.allow_unknown(true));
        let receipt = sent.map_err(|error| error.after_write_if(has_retracted))?;
        self.recent_sends()?.last_allowed = (allowed == Some(true)).then_some(id);
        self.mark_answered(request).map(|()| receipt).map_err(Error::after_write)
    }

    fn mark_answered(&self, request: &Message) -> Result<()> {
        let (inbox, op) = (self.inbox(), self.team.store.begin());
        inbox.mark_answered(op, request).map(|()| inbox.archive_if_due(op))
    }
}

/// Whether a tool may run, if that is what the answer says.
fn allows(answer: &Draft) -> Option<bool> {
    match answer.typed()? {
        Payload::PermissionResponse(response) => Some(response.allowed),
        _ => None,
    }
}
