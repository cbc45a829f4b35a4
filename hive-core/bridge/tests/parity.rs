//! Reads the core's source, and fails when the table lacks one of its calls or arguments.
//!
//! `test_parity.py` goes on from there, and compares the packages with each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use hive_bridge::{FUNCTIONS, classes, table::Call};
use hive_core::{
    AskOptions, Budget, ConversationQuery, Draft, FakeCallOptions, FakeSpend, HistoryQuery, Job,
    LaunchOptions, MemberOptions, NewTask, PeerOptions, PeerSendOptions, PresenceOptions,
    RepairOptions, ResumeOptions, RunTasksOptions, SearchQuery, SessionQuery, SpawnOptions,
    TaskUpdate, TeamOptions, TimelineOptions, UsageQuery, WatchOptions, reflect::Builder,
};
use syn::{FnArg, ImplItem, Item, Pat, Signature, Type, Visibility};

/// Calls for which each package has means of its own, such as a constructor or iteration.
const NOT_IN_THE_TABLE: [&str; 11] = [
    "ScratchRoot.new",
    "Hive.open",
    "Hive.discover",
    "Hive.run_as",
    "Hive.read_transcript_as_text",
    "Team.read_json_as_text",
    "Agent.run_as",
    "Watcher.events",
    "Timeline.entries",
    "Launch.to_command",
    ".run_hook",
];

/// The core's public functions by `Type.name`, or by `.name` if they are free.
fn core_functions() -> Vec<(String, Signature)> {
    let mut functions = Vec::new();
    for item in items_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../src")) {
        match item {
            Item::Fn(it) if matches!(it.vis, Visibility::Public(_)) => {
                functions.push((String::new(), it.sig))
            }
            Item::Impl(block) => {
                functions.extend(block.items.into_iter().filter_map(|item| match item {
                    ImplItem::Fn(it) if matches!(it.vis, Visibility::Public(_)) => {
                        Some((type_name(&block.self_ty), it.sig))
                    }
                    _ => None,
                }))
            }
            _ => {}
        }
    }
    functions
        .into_iter()
        .map(|(owner, it)| (format!("{owner}.{}", family(&it.ident.to_string())), it))
        .collect()
}

fn items_in(folder: &Path) -> Vec<Item> {
    let read = |path: &Path| syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap().items;
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_none_or(|it| it == "rs"));
    paths.flat_map(|path| if path.is_dir() { items_in(&path) } else { read(&path) }).collect()
}

/// Rust has variants of a call where the packages have options.
fn family(name: &str) -> &str {
    let name = name.trim_start_matches("force_");
    name.trim_end_matches("_with").trim_end_matches("_where").trim_end_matches("_always")
}

/// The last name in a type, so `Draft` for `impl Into<Draft>`.
fn type_name(of: &Type) -> String {
    let last = |path: &syn::Path| {
        let segment = path.segments.last().unwrap();
        let syn::PathArguments::AngleBracketed(inner) = &segment.arguments else {
            return segment.ident.to_string();
        };
        match inner.args.first() {
            Some(syn::GenericArgument::Type(inner)) => type_name(inner),
            _ => segment.ident.to_string(),
        }
    };
    match of {
        Type::Path(it) => last(&it.path),
        Type::Reference(it) => type_name(&it.elem),
        Type::ImplTrait(it) => match it.bounds.first() {
            Some(syn::TypeParamBound::Trait(bound)) => last(&bound.path),
            _ => String::new(),
        },
        _ => String::new(),
    }
}

/// What each builder comes to in the packages.
fn builders() -> BTreeMap<&'static str, Vec<&'static str>> {
    fn of<B: Builder>(more: &[&'static str]) -> (&'static str, Vec<&'static str>) {
        (B::NAME, B::OPTIONS.iter().map(|option| option.name).chain(more.iter().copied()).collect())
    }
    BTreeMap::from([
        of::<AskOptions>(&[]),
        of::<Budget>(&[]),
        of::<ConversationQuery>(&[]),
        of::<Draft>(&["text"]),
        of::<FakeCallOptions>(&[]),
        of::<FakeSpend>(&[]),
        of::<HistoryQuery>(&[]),
        of::<Job>(&["prompt", "images"]),
        of::<LaunchOptions>(&of::<MemberOptions>(&[]).1),
        of::<MemberOptions>(&[]),
        of::<NewTask>(&["subject"]),
        of::<PeerOptions>(&[]),
        of::<PeerSendOptions>(&[]),
        of::<PresenceOptions>(&[]),
        of::<RepairOptions>(&[]),
        of::<ResumeOptions>(&["tools", "gate"]),
        of::<RunTasksOptions>(
            &of::<SpawnOptions>(&["tools", "gate", "check", "options_for", "on_entry"]).1,
        ),
        of::<SearchQuery>(&["phrase"]),
        of::<SessionQuery>(&[]),
        of::<SpawnOptions>(&["tools", "gate"]),
        of::<TaskUpdate>(&[]),
        of::<TeamOptions>(&[]),
        of::<TimelineOptions>(&[]),
        of::<UsageQuery>(&[]),
        of::<WatchOptions>(&[]),
    ])
}

/// A function's arguments as the packages should name them. A call's kind gives it its `timeout`.
fn arguments(signature: &Signature) -> Vec<String> {
    let mut names = Vec::new();
    for input in &signature.inputs {
        let FnArg::Typed(input) = input else { continue };
        let Pat::Ident(name) = &*input.pat else { panic!("{} has a pattern", signature.ident) };
        match builders().get(&*type_name(&input.ty)) {
            Some(options) => names.extend(options.iter().map(|it| it.to_string())),
            // `where` is a keyword in Rust.
            None if name.ident == "filter" => names.push("where".into()),
            None => names.push(name.ident.to_string()),
        }
    }
    names.into_iter().filter(|name| name != "timeout").collect()
}

fn names(call: &Call) -> BTreeSet<String> {
    (call.params)().iter().map(|param| param.name.to_owned()).collect()
}

#[test]
fn every_call_of_a_handle_is_in_the_table_with_the_same_arguments() {
    let mut wanted: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, signature) in core_functions() {
        let (owner, _) = path.split_once('.').unwrap();
        if classes().iter().any(|class| class.name == owner) && !NOT_IN_THE_TABLE.contains(&&*path)
        {
            wanted.entry(path).or_default().extend(arguments(&signature));
        }
    }
    // Rust has a call of its own for the first two, and puts the others in each draft.
    wanted.get_mut("Lead.allow").unwrap().insert("always".into());
    wanted.get_mut("Team.delete").unwrap().insert("force".into());
    wanted.get_mut("Team.send_many").unwrap().extend(["sender".into(), "allow_unknown".into()]);
    // Rust puts that in the job, and refuses a member's options only as the call runs.
    wanted.get_mut("Agent.stream").unwrap().insert("timeout".into());
    wanted.get_mut("Hive.spawn").unwrap().remove("prompt");
    wanted.get_mut("Lead.run_tasks").unwrap().retain(|it| it != "name" && it != "resume_on_mail");
    for call in ["Hive.run", "Hive.spawn"] {
        wanted
            .get_mut(call)
            .unwrap()
            .retain(|it| it != "plan_mode_required" && it != "resume_on_mail");
    }

    let mut found = BTreeMap::new();
    for class in classes().into_iter().filter(|class| class.name != "Recorded") {
        let shared =
            class.base.filter(|base| base.name == "Recorded").map_or(&[][..], |base| base.calls);
        let calls = class.calls.iter().chain(shared);
        found.extend(calls.map(|call| (format!("{}.{}", class.name, call.name), names(call))));
    }
    let differing: BTreeSet<_> =
        wanted.keys().chain(found.keys()).filter(|it| wanted.get(*it) != found.get(*it)).collect();
    let shown = differing
        .iter()
        .map(|it| format!("{it}: {:?} in the core, {:?} here", wanted.get(*it), found.get(*it)));
    assert!(differing.is_empty(), "{}", Vec::from_iter(shown).join("\n"));
    assert!(found.len() > 100);
}

#[test]
fn every_free_function_and_every_method_of_a_record_is_in_the_table() {
    let offered = |path: &str| {
        FUNCTIONS.calls.iter().any(|call| match call.method {
            Some((record, method)) => path == format!("{record}.{method}"),
            None => path == format!(".{}", call.name),
        })
    };
    let records: BTreeSet<&str> =
        FUNCTIONS.calls.iter().filter_map(|it| Some(it.method?.0)).chain(["", "Launch"]).collect();
    let missing = core_functions().into_iter().filter(|(path, signature)| {
        let (owner, name) = path.split_once('.').unwrap();
        // A constructor, a setter and a payload's getters are fields in the packages.
        let is_setter =
            signature.receiver().is_some_and(|it| matches!(it.kind, syn::ReceiverKind::Value));
        let is_field = name == "new" || is_setter || path == "Payload.request_id";
        records.contains(owner)
            && !is_field
            && !offered(path)
            && !NOT_IN_THE_TABLE.contains(&&**path)
    });
    assert_eq!(Vec::from_iter(missing.map(|(path, _)| path)), [""; 0]);
}

#[test]
fn every_limit_is_an_option_of_the_constructor() {
    let limits = core_functions()
        .into_iter()
        .filter_map(|(path, _)| Some(path.strip_prefix("Limits.")?.to_owned()));
    let settings = core_functions()
        .into_iter()
        .filter_map(|(path, _)| Some(path.strip_prefix("Options.")?.to_owned()));
    let mut wanted: BTreeSet<String> = limits.chain(settings).chain(["root".into()]).collect();
    wanted.retain(|name| name != "new" && name != "limits");
    assert_eq!(names(FUNCTIONS.find("open").unwrap()), wanted);
}
