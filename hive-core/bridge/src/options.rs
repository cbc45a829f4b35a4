//! The core's builders, filled from keyword options.

use std::time::Duration;

use hive_core::{
    AskOptions, Budget, ConversationQuery, Draft, Durability, FakeCallOptions, FakeSpend,
    HistoryQuery, LaunchOptions, Limits, MemberOptions, NewTask, Object, Options, Payload,
    PeerOptions, PeerSendOptions, PresenceOptions, RepairOptions, SearchQuery, SessionQuery,
    TaskUpdate, TeamOptions, TimelineOptions, UsageQuery, Value, WatchOptions,
    reflect::{Builder, Reflect, Shape},
};

use crate::{
    args::{Args, Argument},
    failure::Failure,
    table::{Group, Param, Passed, Type},
};

/// A builder's options, as the TypeScript interface of that name.
pub(crate) fn options_of<B: Builder>(name: &'static str) -> Vec<Param> {
    let group = Some(Group { name, docs: B::DOCS, has_call_options: true });
    B::OPTIONS.iter().map(|option| Param { group, ..Param::of_field(option) }).collect()
}

/// The same without `CallOptions`, since the timeout of a wait is another.
pub(crate) fn options_of_wait<B: Builder>(name: &'static str) -> Vec<Param> {
    let group = Some(Group { name, docs: B::DOCS, has_call_options: false });
    options_of::<B>(name).into_iter().map(|param| Param { group, ..param }).collect()
}

/// Sets each of a builder's options that was given.
pub(crate) fn fill<B: Builder>(builder: B, args: &mut Args) -> Result<B, Failure> {
    fill_except(builder, args, &[])
}

/// The same, but those options count as unknown.
pub(crate) fn fill_except<B: Builder>(
    mut builder: B,
    args: &mut Args,
    left_out: &[&str],
) -> Result<B, Failure> {
    for option in B::OPTIONS.iter().filter(|option| !left_out.contains(&option.name)) {
        let value = args.checked(option.name, Shape::Optional(&option.shape))?;
        if !value.is_null() {
            builder.set(option.name, value).map_err(|error| args.unusable(option.name, &error))?;
        }
    }
    Ok(builder)
}

/// Builders that are nothing but their options.
macro_rules! only_options {
    ($options:ident: $($builder:ty),*) => {$(
        impl Argument for $builder {
            fn params(_: &'static str) -> Vec<Param> {
                $options::<Self>(Self::NAME)
            }

            fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
                fill(Self::new(), args)
            }
        }
    )*};
}

only_options!(
    options_of: TeamOptions,
    MemberOptions,
    WatchOptions,
    PresenceOptions,
    HistoryQuery,
    SessionQuery,
    ConversationQuery,
    UsageQuery,
    RepairOptions,
    TimelineOptions,
    PeerOptions,
    Budget
);
only_options!(options_of_wait: AskOptions, PeerSendOptions, FakeCallOptions, FakeSpend);

impl Argument for NewTask {
    fn params(_: &'static str) -> Vec<Param> {
        [String::params("subject"), options_of::<Self>("NewTaskOptions")].concat()
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        fill(Self::new(args.take::<String>("subject")?), args)
    }
}

impl Argument for SearchQuery {
    fn params(_: &'static str) -> Vec<Param> {
        [String::params("phrase"), options_of::<Self>("SearchOptions")].concat()
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        fill(Self::new(args.take::<String>("phrase")?), args)
    }
}

impl Argument for TaskUpdate {
    fn params(_: &'static str) -> Vec<Param> {
        let mut params = options_of::<Self>(Self::NAME);
        let owner = params.iter_mut().filter(|param| param.name == "owner");
        owner.for_each(|owner| owner.passed = Passed::Nullable);
        params
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        fill(if args.is_null("owner") { Self::new().owner("") } else { Self::new() }, args)
    }
}

impl Argument for LaunchOptions {
    fn params(_: &'static str) -> Vec<Param> {
        let own = options_of::<Self>(Self::NAME);
        let group = own.first().and_then(|param| param.group);
        let member = MemberOptions::params("").into_iter().map(|param| Param { group, ..param });
        member.chain(own).collect()
    }

    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        fill(Self::new().member(args.take::<MemberOptions>(name)?), args)
    }
}

pub(crate) const ADDRESSING: &[&str] = &["sender", "allow_unknown"];

impl Argument for Draft {
    fn params(_: &'static str) -> Vec<Param> {
        let of = Type::Written { python: "str | Payload", typescript: "string | PayloadInput" };
        let options = Self::OPTIONS.iter().map(|option| {
            let (name, docs) = match ADDRESSING.contains(&option.name) {
                true => ("Addressing", &[" Who sends, and to whom it may."]),
                false => ("MessageOptions", &[" What a message can carry beside its text."]),
            };
            let group = Group { name, docs, has_call_options: false };
            Param { group: Some(group), ..Param::of_field(option) }
        });
        [Param::new("text", of, Passed::First)].into_iter().chain(options).collect()
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let draft = match args.unchecked("text") {
            Some(Value::String(text)) => Self::new(text),
            Some(fields @ Value::Object(_)) => {
                let alone = Object::from_iter([("text".to_owned(), fields)]);
                Self::payload(args.within(alone, |args| args.take::<Payload>("text"))?)
            }
            _ => {
                let message = "the message must be a string or a payload";
                return Err(Failure::wrong_type(message.into()));
            }
        };
        fill(draft, args)
    }
}

/// The fields of the packages' `Draft`, which is one message of `send_many`.
pub fn draft_fields() -> Vec<Param> {
    Draft::params("").into_iter().filter(|param| param.name != "allow_unknown").collect()
}

/// Several messages. The options given beside the list hold for each that lacks its own.
pub(crate) struct Drafts(pub(crate) Vec<Draft>);

impl Argument for Drafts {
    fn params(name: &'static str) -> Vec<Param> {
        let of = Type::Written {
            python: "Iterable[str | Payload | Draft]",
            typescript: "readonly (string | PayloadInput | Draft)[]",
        };
        let shared = Draft::params("").into_iter().filter(|it| ADDRESSING.contains(&it.name));
        [Param::new(name, of, Passed::First)].into_iter().chain(shared).collect()
    }

    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let messages: Vec<Value> = args.value(name)?;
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
            let draft = args.within(fields, |args| args.take::<Draft>("message"))?;
            Ok(draft.allow_unknown(allow_unknown))
        };
        messages.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

/// The core's [`Options`] and [`Limits`], laid flat. The handle keeps the timeout for each call.
pub(crate) struct HiveOptions {
    pub(crate) timeout: Option<Duration>,
    pub(crate) core: Options,
}

/// Each limit's name, docs and setter.
#[allow(clippy::type_complexity, reason = "it is a table")]
const LIMITS: [(&str, &[&str], fn(Limits, usize) -> Limits); 3] = [
    (
        "max_file_bytes",
        &[" The largest file or transcript line. The default is 64 MiB."],
        Limits::max_file_bytes,
    ),
    (
        "max_message_bytes",
        &[" The largest message to send. The default is 1 MiB."],
        Limits::max_message_bytes,
    ),
    (
        "max_depth",
        &[" How deeply JSON may nest, from 8 to 512. The default is 128."],
        Limits::max_depth,
    ),
];

impl Argument for HiveOptions {
    fn params(_: &'static str) -> Vec<Param> {
        let docs = &[" How a `Hive` waits, syncs and limits its input."];
        let group = Some(Group { name: "HiveOptions", docs, has_call_options: false });
        let option = |name, docs, shape| Param {
            docs,
            group,
            ..Param::new(name, Type::Value(shape), Passed::Named)
        };
        let waiting = &[" How long a call may wait for locks. The default is 15 s."];
        let syncing = &[
            " Which writes are synced to the disk: tasks and configs (the default),",
            " everything, or nothing.",
        ];
        let settings = [
            option("timeout", waiting, Duration::SHAPE),
            option("durability", syncing, Durability::SHAPE),
        ];
        let limits = LIMITS.map(|(name, docs, _)| option(name, docs, usize::SHAPE));
        settings.into_iter().chain(limits).collect()
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let timeout = args.value("timeout")?;
        let durability = args.value::<Option<Durability>>("durability")?.unwrap_or_default();
        let mut limits = Limits::new();
        for (name, _, set) in LIMITS {
            limits = args.take::<Option<usize>>(name)?.map_or(limits, |limit| set(limits, limit));
        }
        Ok(Self { timeout, core: Options::new().durability(durability).limits(limits) })
    }
}
