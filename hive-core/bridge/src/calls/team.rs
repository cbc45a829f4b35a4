//! The calls of `Team` and `Inbox`.

use hive_core::{
    Draft, HistoryQuery, Inbox, MemberOptions, PresenceOptions, Receipt, Team, TeamOptions,
    WatchOptions,
};

use crate::{
    args::{Function, Wait},
    edit,
    options::Drafts,
};

calls! {
    call(team: &Team) {
        name() => team.name(),
        path() => team.path(),
        config() => team.config()?,
        update_config(changes: TeamOptions) => team.update_config(changes)?,
        delete(force: Option<bool>) => if force == Some(true) { team.force_delete()? } else { team.delete()? },

        members() => team.members()?,
        member(name: String) => team.member(&name)?,
        lead() => team.lead()?,
        add_member(name: String, options: MemberOptions) => team.add_member_with(&name, options)?,
        update_member(name: String, changes: MemberOptions) => team.update_member(&name, changes)?,
        remove_member(name: String) => team.remove_member(&name)?,

        send(to: String, message: Draft) => team.send(&to, message)?,
        send_many(to: String, messages: Drafts) => team.send_many(&to, messages.0)?,
        broadcast(message: Draft) => team.broadcast(message)?,
        inbox(member: String) => team.inbox(&member)?,
        inboxes() => team.inboxes()?,
        tasks() => team.tasks(),

        watch(options: WatchOptions) => team.watch_with(options)?,
        presence(options: PresenceOptions) => team.presence_with(options)?,
        is_lead_alive() => team.is_lead_alive()?,

        join(name: String, options: MemberOptions) => team.join_with(&name, options)?,
        as_lead() => team.as_lead()?,
        relay() => team.relay()?,
        sent_messages() => team.sent_messages()?,
        read_json(name: String) => team.read_json(&name)?,
        update_json(name: String, edit: Function) => edit::update_json(team, &name, &edit)?,

        history(query: HistoryQuery) => team.history_with(query)?,
        usage() => team.usage()?,
        usage_report() => team.usage_report()?,
        transcripts() => team.transcripts()?,
        background_tracker() => team.background_tracker(),
        message_state(receipt: Receipt) => team.message_state(&receipt)?,
        wait_until_taken(receipt: Receipt, timeout: Wait) => team.wait_until_taken(&receipt, timeout.0)?,
        wait_until_seen(receipt: Receipt, timeout: Wait) => team.wait_until_seen(&receipt, timeout.0)?,
    }
}

calls! {
    call_inbox(inbox: &Inbox) {
        name() => inbox.name(),
        path() => inbox.path(),
        messages() => inbox.messages()?,
        unread() => inbox.unread()?,
        mark_read(ids: Vec<String>) => inbox.mark_read(ids)?,
        prune(keep: Option<usize>) => inbox.prune(keep.unwrap_or(0))?,
    }
}
