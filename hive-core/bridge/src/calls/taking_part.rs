//! The calls of `Teammate`, `Lead` and `Relay`.

use hive_core::{
    Batch, Draft, LaunchOptions, Lead, Message, Object, Participant, Payload, Relay, Teammate,
};

use crate::{
    args::{Function, Wait},
    returned::Messages,
};

calls! {
    call_participant(me: &Participant) {
        name() => me.name(),
        team() => me.team().clone(),
        receive(timeout: Wait) => me.receive(timeout.0)?,
        acknowledge(messages: Messages) => me.acknowledge(&messages.0)?,
        send(to: String, text: Draft) => me.send(&to, text)?,
        reply(message: Message, text: Draft) => me.reply(&message, text)?,
        ask(to: String, text: Draft, timeout: Wait) => me.ask(&to, text, timeout.0)?,
    }
}

calls! {
    call_teammate(me: &Teammate) {
        wait(timeout: Wait, filter: Function) => {
            filter.vouch(me.wait_where(timeout.0, |task| filter.accepts(task)))?
        },
        claim_next(filter: Function) => match filter.is_given() {
            true => filter.vouch(me.claim_next_where(|task| filter.accepts(task)))?,
            false => me.claim_next()?,
        },
        complete(id: String) => me.complete(&id)?,
        notify_idle() => me.notify_idle()?,
        request_plan_approval(plan: String, timeout: Wait) => {
            Payload::from(me.request_plan_approval(&plan, timeout.0)?)
        },
        approve_shutdown(request: Message) => me.approve_shutdown(&request)?,
        reject_shutdown(request: Message, reason: String) => me.reject_shutdown(&request, &reason)?,
        leave() => me.leave()?,
    } else call_participant
}

calls! {
    call_lead(lead: &Lead) {
        register(name: String, options: LaunchOptions) => lead.register(&name, options)?,
        allow(request: Message, input: Option<Object>) => match input {
            Some(input) => lead.allow_with(&request, input)?,
            None => lead.allow(&request)?,
        },
        deny(request: Message, reason: String) => lead.deny(&request, &reason)?,
        approve_plan(request: Message, permission_mode: Option<String>) => {
            lead.approve_plan(&request, permission_mode.as_deref())?
        },
        reject_plan(request: Message, feedback: String) => lead.reject_plan(&request, &feedback)?,
        request_shutdown(name: String, reason: Option<String>, timeout: Wait) => {
            lead.request_shutdown(&name, reason.as_deref(), timeout.0)?
        },
        wait_until_idle(timeout: Wait) => lead.wait_until_idle(timeout.0)?,
        wait_until_done(ids: Option<Vec<String>>, timeout: Wait) => match ids {
            Some(ids) => lead.wait_until_done_with(ids, timeout.0)?,
            None => lead.wait_until_done(timeout.0)?,
        },
        reclaim_tasks() => lead.reclaim_tasks()?,
    } else call_participant
}

calls! {
    call_relay(relay: &Relay) {
        next_batch(timeout: Wait) => relay.next_batch(timeout.0)?,
        acknowledge(batch: Batch) => relay.acknowledge(&batch)?,
        say(text: Draft) => relay.say(text)?,
        close() => relay.close(),
    }
}
