//! The calls of `Peer`.

use hive_core::{
    Destination, DropReason, Listing, Peer, PeerMessage, PeerMessageState, PeerReceipt,
    PeerSendOptions,
};

use crate::args::Deadline;

const REPR: Option<&str> = Some("<Peer {self.name!r}, {'closed' if self.is_closed else 'open'}>");

/// Sends to one recipient keep their order, and do not wait for those to another.
const TO: Option<&str> = Some(r#"`${this.address} ${typeof to === "string" ? to : to?.pid}`"#);
const REPLY_TO: Option<&str> = Some("`${this.address} ${message?.replyTo}`");

calls! {
    /// A program with an address. It messages running sessions, in a team or not, and they can
    /// answer. It closes at the end of a block that manages it.
    PEER = Peer(me: &Peer) [closes_at_exit: true, python_repr: REPR] {
        /// The name that it sends under.
        Property name() -> String => me.name().into(),
        /// Where sessions and other peers can write to it: `uds:` and its socket's path.
        Property address() -> String => me.address().into(),
        /// Whether it has been closed.
        Getter is_closed() -> bool => me.is_closed(),
        /// Writes to a running session, or to a name, an id or an address. The receipt is no proof
        /// that the message arrives: use `wait_until_seen` for that.
        ///
        /// The client drops bursts, so after about 30 messages a send waits two seconds for its turn.
        Io send(to: Destination, text: String, options: PeerSendOptions) -> PeerReceipt [lane: TO]
            => me.send_with(to, &text, options)?,
        /// Sends to the address that a message came from.
        Io reply(message: PeerMessage, text: String) -> PeerReceipt [lane: REPLY_TO]
            => me.reply(&message, &text)?,
        /// What has become of a message, as far as is known now.
        ///
        /// The client reports the first of several drops at once, and the others up to 5 s later. A
        /// message that a hook has blocked is `refused` once the session has been idle for 2 s, and
        /// a headless session loses those that it took together with it. At an address that no
        /// record names, no message is ever `seen`.
        Io message_state(receipt: PeerReceipt) -> PeerMessageState => me.message_state(&receipt)?,
        /// Why a message was dropped. `None` in any other state.
        Io drop_reason(receipt: PeerReceipt) -> Option<DropReason> => me.drop_reason(&receipt)?,
        /// Waits until the recipient has seen a message, and waits on while it is held. It fails as
        /// `conflict` as soon as the message is dropped, refused or expired.
        Wait wait_until_seen(receipt: PeerReceipt, timeout: Deadline) -> PeerMessageState
            => me.wait_until_seen(&receipt, timeout.0)?,
        /// Sends a question, and gives the reply, or else the final text of the turn that took it.
        ///
        /// It fails as `conflict` as soon as the question cannot arrive, or that turn fails.
        ///
        /// A `Stop` hook can carry a turn on. So while the session stays busy without a further
        /// row, a text is taken as final only after 2 s, or after 30 s if no earlier turn was
        /// found.
        Wait ask(to: Destination, text: String, options: PeerSendOptions, timeout: Deadline) -> PeerMessage
            => me.ask_with(to, &text, timeout.0, options)?,
        /// The messages that have arrived, waiting for some. Each is given once. Whatever arrived
        /// and could not be used is among the problems.
        Wait receive(timeout: Deadline) -> Listing<PeerMessage>
            => me.receive(timeout.0)?,
        /// Removes its record and its sockets. Its waits end as `cancelled`. The senders of
        /// messages that it has not received are told that those were dropped.
        Now close() -> () [closes: true] => me.close()?,
    }
}
