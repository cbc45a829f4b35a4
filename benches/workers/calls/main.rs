//! Makes any call of the bridge's table from Rust. `harness/calls/remote.py` describes the protocol.
//! With `--table`, it prints that table.

mod by_hand;

use std::{collections::HashMap, env, io, path::Path, sync::Arc, time::Instant};

use hive_bridge::{
    Callback, FUNCTIONS, Handle, Language, Reply, View, classes, module,
    table::{Call, Kind, Passed},
};
use hive_core::Object;
use serde::Deserialize;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Deserialize)]
struct Request {
    on: Option<u64>,
    call: String,
    names: Vec<String>,
    args: Vec<Value>,
    options: Object,
    by_hand: Option<String>,
    keep: u64,
}

fn table() -> Value {
    let row = |call: &Call| {
        let first = call.offered().into_iter().filter(|param| param.passed == Passed::First);
        json!({
            "name": call.name,
            "first": Vec::from_iter(first.map(|param| param.name)),
            "is_property": matches!(call.kind, Kind::Property | Kind::Parent | Kind::Getter),
            "method": call.method,
        })
    };
    let rows = classes().into_iter().chain([FUNCTIONS]).map(|class| {
        let offered = class.calls.iter().filter(|call| !call.is_private || call.method.is_some());
        let base = class.base.map(|base| base.name);
        (class.name, json!({ "base": base, "calls": Vec::from_iter(offered.map(row)) }))
    });
    Value::from_iter(rows)
}

#[derive(Default)]
struct Kept(HashMap<u64, Reply>);

impl Kept {
    fn handle(&self, id: Option<u64>) -> Result<Handle> {
        match id.map(|id| &self.0[&id]) {
            None => Ok(module()),
            Some(Reply::Handle(handle)) => Ok(handle.clone()),
            Some(Reply::Value(_)) => Err("a value has no calls".into()),
        }
    }

    /// The argument, with each reference replaced by what it stands for.
    fn resolve(&self, value: &Value) -> Value {
        match (value, value["kept"].as_u64().map(|id| &self.0[&id])) {
            (_, Some(Reply::Value(kept))) => {
                let pointer = value["pointer"].as_str().unwrap_or_default();
                json!(kept.as_view()).pointer(pointer).cloned().unwrap_or_default()
            }
            (Value::Array(items), _) => items.iter().map(|item| self.resolve(item)).collect(),
            _ => value.clone(),
        }
    }

    fn call(&mut self, request: Request) -> Result<Value> {
        let Request { on, call: name, names, args, options, keep, .. } = request;
        let given = names.into_iter().zip(args).chain(options);
        let mut args = Object::from_iter(given.map(|(name, value)| (name, self.resolve(&value))));
        let callback = args.remove("edit").map(|_| Arc::new(count_up) as Callback);
        // For Node, these calls would leave their JSON undecoded.
        let is_plain_json = ["read_transcript", "read_json"].contains(&&*name);
        let language = if is_plain_json { Language::Python } else { Language::Node };
        let (cancel, host) = Default::default();
        let request = hive_bridge::Request { language, name, args, cancel, callback, host };
        let handle = self.handle(on)?;

        let started = Instant::now();
        let reply = handle.call(request).map_err(|failure| failure.message)?;
        let ms = started.elapsed().as_secs_f64() * 1e3;
        let answer = match &reply {
            Reply::Handle(handle) => json!({ "ms": ms, "handle": handle.class() }),
            Reply::Value(value) => match value.as_view() {
                View::Path(path) => json!({ "ms": ms, "path": path }),
                view => json!({ "ms": ms, "size": size(&view) }),
            },
        };
        self.0.insert(keep, reply);
        Ok(answer)
    }
}

fn count_up(value: Box<dyn hive_bridge::Viewable>) -> Option<Value> {
    let mut state = json!(value.as_view());
    state["count"] = (state["count"].as_u64()? + 1).into();
    Some(json!({ "returned": state }))
}

fn size(view: &View<'_>) -> Option<usize> {
    match view {
        View::List(entries) | View::Listing { entries, .. } => Some(entries.len()),
        View::Record(shape, values) if shape.fields.first()?.name == "rows" => size(&values[0]),
        _ => None,
    }
}

fn main() -> Result<()> {
    let Some(root) = env::args().nth(1).filter(|argument| argument != "--table") else {
        println!("{}", table());
        return Ok(());
    };
    let mut kept = Kept::default();
    for line in io::stdin().lines() {
        let line = line?;
        if line.is_empty() {
            kept.0.clear();
            println!("{}", json!({ "ms": 0 }));
            continue;
        }
        let request: Request = serde_json::from_str(&line)?;
        let answer = match &request.by_hand {
            Some(name) => {
                let args = Vec::from_iter(request.args.iter().map(|it| kept.resolve(it)));
                let started = Instant::now();
                let value = by_hand::call(Path::new(&root), name, &args, &request.options)?;
                let ms = started.elapsed().as_secs_f64() * 1e3;
                json!({ "ms": ms, "size": value.as_array().map(Vec::len) })
            }
            None => kept.call(request)?,
        };
        println!("{answer}");
    }
    Ok(())
}
