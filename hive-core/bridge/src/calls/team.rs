//! The calls of `Team` and `Inbox`.

use std::path::PathBuf;

use hive_core::{
    AgentStatus, Delivery, Draft, Inbox, Lead, Listing, LiveSession, Member, MemberOptions,
    Message, MessageState, Presence, PresenceOptions, Receipt, Relay, Task, TaskList, Team,
    TeamConfig, TeamOptions, TeamSpend, Teammate, Value, WatchOptions, Watcher,
};

use super::{OWN_PATH, PLACE_REPR, transcripts::RECORDED_TEAM};
use crate::{args::Deadline, edit::Edit, language::Language, options::Drafts, own_text::AppFile};

const RECIPIENT: Option<&str> = Some("this.inbox(to).path");

calls! {
    /// One team. Once it has ended, calls that need it fail as `not_found`. Its mail and tasks are
    /// still read from their paths, and so show those of a later team of the same name.
    TEAM = Team(team: &Team) extends RECORDED_TEAM [identity: Some("path"), python_repr: PLACE_REPR] {
        /// The team's name.
        Property name() -> String => team.name().into(),
        /// The folder of its config.
        Property path() -> PathBuf => team.path().into(),
        /// The team's task list.
        Property tasks() -> TaskList => team.tasks(),
        /// A member's inbox, whether or not it exists yet.
        Now inbox(member: String) -> Inbox => team.inbox(&member)?,
        /// The names of the inboxes that exist, those of members who have left included.
        Io inboxes() -> Vec<String> [is_brief: true] => team.inboxes()?,

        /// Reads the config. `None` for a team that has none.
        Io config() -> Option<TeamConfig> [is_brief: true] => team.config()?,
        /// Changes the config, and gives the result.
        Io update_config(changes: TeamOptions) -> TeamConfig [lane: OWN_PATH]
            => team.update_config(changes)?,
        /// Deletes its folders and task list. It fails as `conflict` while it has teammates, unless
        /// it is forced.
        Io delete(force: Option<bool>) -> () [lane: OWN_PATH]
            => if force == Some(true) { team.force_delete()? } else { team.delete()? },

        /// The roster, lead included.
        Io members() -> Listing<Member> [is_brief: true] => team.members()?,
        /// One member.
        Io member(name: String) -> Member [is_brief: true] => team.member(&name)?,
        /// The lead, if the config shows one.
        Io lead() -> Option<Member> [is_brief: true] => team.lead()?,
        /// Adds a member with the next free colour, and creates its inbox. No process is started.
        Io add_member(name: String, options: MemberOptions) -> Member [lane: OWN_PATH]
            => team.add_member_with(&name, options)?,
        /// Changes a member, and gives the result.
        Io update_member(name: String, changes: MemberOptions) -> Member [lane: OWN_PATH]
            => team.update_member(&name, changes)?,
        /// Removes a member and frees its unfinished tasks, which it gives. The inbox is kept.
        Io remove_member(name: String) -> Vec<Task> [lane: OWN_PATH] => team.remove_member(&name)?,

        /// Puts prose or a payload in a member's inbox. Once it has succeeded, the message is in the
        /// file. A string that the client would obey as a control message is refused.
        Io send(to: String, message: Draft) -> Receipt [lane: RECIPIENT] => team.send(&to, message)?,
        /// Sends several messages to one member in one commit: all of them, in order, or none.
        Io send_many(to: String, messages: Drafts) -> Vec<Receipt> [lane: RECIPIENT]
            => team.send_many(&to, messages.0)?,
        /// Sends to every member but the sender. One failure does not stop the others. Let it end
        /// before a send that must land after it.
        Io broadcast(message: Draft) -> Vec<Delivery>
            [lane: Some("`${this.path}/*`"), hides: &["allow_unknown"]] => team.broadcast(message)?,
        /// Whether a message is unread, taken, or seen in the recipient's transcript.
        Io message_state(receipt: Receipt) -> MessageState => team.message_state(&receipt)?,
        /// Waits until the recipient has read or drained a message.
        Wait wait_until_taken(receipt: Receipt, timeout: Deadline) -> MessageState
            => team.wait_until_taken(&receipt, timeout.0)?,
        /// Waits until a message is in the recipient's transcript.
        Wait wait_until_seen(receipt: Receipt, timeout: Deadline) -> MessageState
            => team.wait_until_seen(&receipt, timeout.0)?,

        /// Watches this team and its tasks.
        Io watch(options: WatchOptions) -> Watcher => team.watch_with(options)?,
        /// Each member's presence.
        Io presence(options: PresenceOptions) -> Vec<Presence> => team.presence_with(options)?,
        /// The members that a lead has spawned, running or not, in roster order.
        Io agents() -> Vec<AgentStatus> => team.agents()?,
        /// What all those agents have spent, those who have left included, with the team's budget.
        Io spend() -> TeamSpend => team.spend()?,
        /// The lead's running session, to which a peer can send.
        Io live_session() -> LiveSession => team.live_session()?,
        /// Whether the lead's process is running. `None` where that cannot be told.
        Io is_lead_alive() -> Option<bool> => team.is_lead_alive()?,

        /// Joins as an outside member. If it is in the roster already, it takes up its mail and tasks.
        Io join(name: String, options: MemberOptions) -> Teammate [lane: OWN_PATH]
            => team.join_with(&name, options)?,
        /// Acts as this team's lead.
        Io as_lead() -> Lead => team.as_lead()?,
        /// Becomes the relay to a headless lead. It fails as `conflict` if the team has one already.
        Io relay() -> Relay => team.relay()?,

        /// The last 200 messages that a relay or a desktop app has sent to the lead.
        Io sent_messages() -> Listing<Message> [is_brief: true] => team.sent_messages()?,
        /// Reads a JSON file of the app's own in the team's folder. `None` if it is missing.
        Io read_json(name: String, language: Language) -> AppFile
            [is_brief: true, generic: Some("T | null")] => AppFile::read(team, &name, language)?,
        /// Changes such a file, locked and atomically, and gives its new content.
        ///
        /// `edit` gets the content, or `None` if the file is missing. It returns the new content or
        /// changes it in place, and runs again if another writer got in first. One that changes it
        /// and also returns what it added or removed is refused.
        Io update_json(name: String, edit: Edit) -> Value [generic: Some("T")]
            => edit.update_json(team, &name)?,
    }
}

calls! {
    /// One member's mail. Recent clients remove a message as they take it.
    INBOX = Inbox(inbox: &Inbox) [identity: Some("path"), python_repr: PLACE_REPR] {
        /// Whose inbox it is.
        Property name() -> String => inbox.name().into(),
        /// Its file.
        Property path() -> PathBuf => inbox.path().into(),
        /// Every message, oldest first. A bad row is only one of the listing's problems.
        Io messages() -> Listing<Message> [is_brief: true] => inbox.messages()?,
        /// The messages not yet taken, oldest first. Reading them does not mark them.
        Io unread() -> Listing<Message> [is_brief: true] => inbox.unread()?,
        /// Marks those messages read, and says how many that changed.
        Io mark_read(ids: Vec<String>) -> usize [lane: OWN_PATH] => inbox.mark_read(ids)?,
        /// Removes the read messages, but for the newest `keep`, and gives what it removed.
        Io prune(keep: Option<usize>) -> Vec<Message> [lane: OWN_PATH]
            => inbox.prune(keep.unwrap_or(0))?,
    }
}
