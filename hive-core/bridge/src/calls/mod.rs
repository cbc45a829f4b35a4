//! Every call that the hosts can make.

mod hive;
mod story;
mod taking_part;
mod tasks;
mod team;
mod watch;

use std::{path::PathBuf, time::Duration};

use hive_core::{
    BackgroundKind, Hive, Hook, HookEvent, HookOutcome, ModelUsage, OnCrash, Options, Payload,
    Price, Prices, TaskNotification, Usage,
};

use crate::{
    Data, Failure, Handle,
    args::Args,
    handle::{Target, targets},
};

targets! {
    hive_core::Hive => hive::call;
    hive_core::Team => team::call, waits [wait_until_taken, wait_until_seen];
    hive_core::Inbox => team::call_inbox;
    hive_core::TaskList => tasks::call;
    hive_core::Watcher => watch::call, waits [poll];
    hive_core::Teammate => taking_part::call_teammate, waits [receive, ask, wait, request_plan_approval];
    hive_core::Lead => taking_part::call_lead, waits [receive, ask, request_shutdown, wait_until_idle, wait_until_done];
    hive_core::Relay => taking_part::call_relay, waits [next_batch];
    hive_core::Session => story::call_session;
    hive_core::BackgroundTracker => story::call_tracker, waits [poll, wait];
}

/// The target of the functions that belong to no handle.
pub(crate) struct Module;

impl Target for Module {
    fn call(&self, name: &str, args: &mut Args, _: Duration) -> Result<Data, Failure> {
        call(self, name, args)
    }
}

calls! {
    call(_module: &Module) {
        open(root: Option<PathBuf>, timeout: Option<Duration>, options: Options) => {
            let hive = match root {
                Some(root) => Hive::open_with(root, options)?,
                None => Hive::discover_with(options)?,
            };
            Data::Handle(Handle::new(hive).with_timeout(timeout))
        },
        version() => env!("CARGO_PKG_VERSION"),
        parse_payload(text: String) => Payload::parse(&text),
        payload_to_text(payload: Payload) => payload.to_text(),
        user_line(text: String) => hive_core::user_line(&text),

        parse_hook(input: String) => Hook::parse(input)?,
        hook_hive(hook: Hook) => hook.hive()?,
        hook_team(hook: Hook) => hook.team()?,
        hook_task(hook: Hook) => hook.task()?,
        hook_response(outcome: HookOutcome, event: String) => outcome.response(&HookEvent::from(&*event)),
        crash_response(on_crash: OnCrash, event: String, failure: String) => {
            on_crash.response_to(&HookEvent::from(&*event), &failure)
        },

        cost(usage: Usage, prices: Prices) => usage.cost(&prices)?,
        model_cost(usage: ModelUsage, price: Price) => usage.cost(&price),
        parse_notifications(text: String) => TaskNotification::parse(&text),
        notification_to_text(notification: TaskNotification) => notification.to_text(),
        background_kind(id: String) => BackgroundKind::of_id(&id),

        // Lets each package's tests show that a panic is contained.
        panic(message: String) => assert!(message.is_empty(), "{message}"),
    }
}
