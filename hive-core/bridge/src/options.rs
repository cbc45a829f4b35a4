//! The core's builders, filled from keyword options.

use std::{path::PathBuf, time::Duration};

use hive_core::{
    Draft, Durability, HistoryQuery, HookOutcome, LaunchOptions, Limits, MemberOptions, NewTask,
    Object, OnCrash, Options, PresenceOptions, Price, Prices, TaskNotification, TaskStatus,
    TaskUpdate, TeamOptions, Timestamp, Value, WatchOptions,
};

use crate::{
    Failure,
    args::{Args, Argument},
    payloads,
};

/// Passes each entry of an object argument to `set`.
fn with_entries<B>(
    builder: B,
    args: &mut Args,
    name: &'static str,
    set: fn(B, String, Value) -> B,
) -> Result<B, Failure> {
    let entries = args.take::<Option<Object>>(name)?.unwrap_or_default();
    Ok(entries.into_iter().fold(builder, |builder, (key, value)| set(builder, key, value)))
}

impl Argument for Options {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let durability = match args.take::<Option<String>>("durability")?.as_deref() {
            None | Some("standard") => Durability::Standard,
            Some("full") => Durability::Full,
            Some("off") => Durability::Off,
            Some(_) => return Err(args.invalid("durability", "\"standard\", \"full\" or \"off\"")),
        };
        let limits = build!(Limits::new(), args, max_file_bytes: usize, max_message_bytes: usize, max_depth: usize);
        Ok(Self::new().durability(durability).limits(limits))
    }
}

impl Argument for TeamOptions {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let options =
            build!(Self::new(), args, description: String, lead_session_id: String, cwd: PathBuf);
        with_entries(options, args, "extra", Self::extra)
    }
}

impl Argument for MemberOptions {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let options = build!(Self::new(), args, agent_type: String, model: String, prompt: String, color: String);
        let options =
            build!(options, args, plan_mode_required: bool, cwd: PathBuf, is_active: bool);
        with_entries(options, args, "extra", Self::extra)
    }
}

impl Argument for Draft {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let draft = match args.take::<Option<Value>>("text")? {
            Some(Value::String(text)) => Self::new(text),
            Some(Value::Object(fields)) => Self::payload(args.within(fields, payloads::read)?),
            _ => {
                return Err(Failure::wrong_type(
                    "the message must be a string or a payload".into(),
                ));
            }
        };
        let draft = build!(draft, args, sender: String, summary: String, color: String, id: String, allow_unknown: bool);
        with_entries(draft, args, "extra", Self::extra)
    }
}

/// Several messages. The options given beside the list hold for each that lacks its own.
pub(crate) struct Drafts(pub(crate) Vec<Draft>);

impl Argument for Drafts {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let messages: Vec<Value> = args.take(name)?;
        let sender: Option<String> = args.take("sender")?;
        let allow_unknown = args.take::<Option<bool>>("allow_unknown")?.unwrap_or(false);
        let read = |message: Value| {
            let mut fields = match message {
                Value::Object(fields) if !fields.contains_key("type") => fields,
                bare => Object::from_iter([("text".to_owned(), bare)]),
            };
            if fields.get("sender").is_none_or(Value::is_null) {
                fields.insert("sender".into(), sender.clone().into());
            }
            Ok(args
                .within(fields, |args| args.take::<Draft>("message"))?
                .allow_unknown(allow_unknown))
        };
        messages.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl Argument for NewTask {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let task = Self::new(args.take::<String>("subject")?);
        let task = build!(task, args, description: String, active_form: String, owner: String);
        let task = build!(task, args, blocked_by: Vec<String>, blocks: Vec<String>);
        with_entries(task, args, "metadata", Self::metadata)
    }
}

impl Argument for TaskUpdate {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let mut update = if args.is_null("owner") { Self::new().owner("") } else { Self::new() };
        if let Some(status) = args.take::<Option<String>>("status")? {
            update = update.status(TaskStatus::from(&*status));
        }
        let update = build!(update, args, subject: String, description: String, active_form: String, owner: String);
        let update =
            build!(update, args, add_blocked_by: Vec<String>, remove_blocked_by: Vec<String>);
        let update = build!(update, args, add_blocks: Vec<String>, remove_blocks: Vec<String>, if_revision: String);
        with_entries(update, args, "metadata", Self::metadata)
    }
}

impl Argument for WatchOptions {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        Ok(
            build!(Self::new(), args, polling: bool, poll_interval: Duration, active_within: Duration),
        )
    }
}

impl Argument for PresenceOptions {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        Ok(build!(Self::new(), args, active_within: Duration, now: Timestamp))
    }
}

impl Argument for LaunchOptions {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let options = Self::new().member(args.take::<MemberOptions>(name)?);
        Ok(build!(options, args, permission_mode: String, program: String))
    }
}

impl Argument for HistoryQuery {
    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let query = build!(Self::new(), args, sender: String, recipient: String, member: String);
        let query = build!(query, args, contains: String, since: Timestamp, until: Timestamp, prose_only: bool);
        Ok(build!(query, args, after: String, before: String, limit: usize, last: usize))
    }
}

impl Argument for HookOutcome {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        args.within(fields, |args| {
            let (kind, reason): (String, Option<String>) =
                (args.take("kind")?, args.take("reason")?);
            match (&*kind, reason) {
                ("allow", _) => Ok(Self::Allow),
                ("block", Some(reason)) => Ok(Self::Block(reason)),
                ("stop", Some(reason)) => Ok(Self::Stop(reason)),
                _ => Err(args.invalid(name, "to allow, or to block or stop with a reason")),
            }
        })
    }
}

impl Argument for OnCrash {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        // A gate with a misspelt option is one more broken gate, so it blocks.
        Ok(if args.take::<Option<Value>>(name)? == Some("allow".into()) {
            Self::Allow
        } else {
            Self::Block
        })
    }
}

fn read_price(args: &mut Args) -> Result<Price, Failure> {
    let mut rate = |name| args.take::<f64>(name);
    Ok(Price::new(rate("input")?, rate("output")?, rate("cache_creation")?, rate("cache_read")?))
}

impl Argument for Price {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        args.within(fields, read_price)
    }
}

impl Argument for Prices {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        args.take::<Object>(name)?.into_iter().try_fold(Self::new(), |prices, (model, price)| {
            let Value::Object(fields) = price else {
                return Err(args.invalid(name, "prices by model"));
            };
            Ok(prices.model(model, args.within(fields, read_price)?))
        })
    }
}

impl Argument for TaskNotification {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        args.within(fields, |args| {
            let mut text = |name| args.take::<String>(name);
            let (id, state, summary) = (text("task_id")?, text("state")?, text("summary")?);
            let notice = build!(Self::new(id, &*state, summary), args, tool_use_id: String, output_file: PathBuf);
            Ok(build!(notice, args, result: String, progress_tokens: u64, tool_uses: u64, duration_ms: u64))
        })
    }
}
