//! Makes the calls that a test in `hive-py/tests/client` writes to it. See `driver.py` there.

use std::{env, error::Error, io, sync::mpsc, thread, time::Duration};

use hive_core::{
    Agent, CancelToken, GateResult, Hive, Hook, HookOutcome, Job, Object, ResumeOptions,
    RunTasksOptions, SpawnOptions, Tool, TypedResult, reflect::Builder,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
struct Report {
    name: String,
    #[serde(deserialize_with = "even")]
    count: u32,
}

fn even<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let count = u32::deserialize(deserializer)?;
    if count % 2 == 0 { Ok(count) } else { Err(de::Error::custom("the count is odd")) }
}

fn shown(TypedResult { value, result, .. }: TypedResult<Report>) -> Value {
    let mut shown = json!(result);
    shown["value"] = json!({ "typed": format!("{}:{}", value.name, value.count) });
    shown
}

/// Counts a part.
#[derive(Deserialize, JsonSchema)]
struct Order {
    part: String,
    boxes: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

fn note(words: &str) {
    println!("{}", json!({ "note": words.trim() }));
}

fn stock(order: Order, _: &CancelToken) -> Result<Value, Box<dyn Error>> {
    match &*order.part {
        "broken" => Err("the shelf has collapsed".into()),
        _ => Ok(json!({ "total": order.boxes * 12 })),
    }
}

fn slow(_: Nothing, cancel: &CancelToken) -> Result<(), Box<dyn Error>> {
    note("slow");
    while !cancel.is_cancelled() {
        thread::sleep(Duration::from_millis(10));
    }
    note("slow cancelled");
    Ok(())
}

fn gate(Hook { event, input, .. }: &Hook) -> GateResult {
    let tool = input.get("tool_name").and_then(Value::as_str).unwrap_or_default();
    let about = json!([input.get("tool_input"), input.get("last_assistant_message")]).to_string();
    let by = if input.contains_key("agent_id") { " by a subagent" } else { "" };
    note(&format!("{event} {tool}{by}"));
    let has = |word: &str| about.contains(&format!("{word} {event}"));
    assert!(!has("CRASH"), "the gate broke");
    if has("HANG") {
        thread::sleep(Duration::from_secs(600));
    }
    let is_welcome = about.contains("WELCOME") || tool == "AskUserQuestion";
    Ok(match event.as_str() {
        _ if has("BLOCK") => HookOutcome::Block("not like that".into()),
        _ if has("HALT") => HookOutcome::Stop("enough".into()),
        "PermissionRequest" if is_welcome => HookOutcome::approve().answer("Which?", "B"),
        _ => HookOutcome::Allow,
    })
}

fn spawn_options(given: Object) -> SpawnOptions {
    let mut options = SpawnOptions::new();
    for (name, value) in given {
        match &*name {
            "tools" => options = options.tools([Tool::of(stock), Tool::of(slow)]),
            "gate" => options = options.gate(gate),
            _ if name.ends_with("timeout") => options.set(&name, json!(seconds(&value))).unwrap(),
            _ => options.set(&name, value).unwrap(),
        }
    }
    options
}

fn run_options(mut given: Object) -> RunTasksOptions {
    let mut options =
        RunTasksOptions::new().on_entry(|entry| println!("{}", json!({ "entry": entry })));
    if given.remove("check").is_some() {
        options = options.check_by(|folder, _, _| match folder.join("bad").exists() {
            true => Err("bad is there".into()),
            false => Ok(()),
        });
    }
    options.set("retries", given.remove("retries").into()).unwrap();
    options.agents(spawn_options(given))
}

fn seconds(value: &Value) -> Duration {
    Duration::from_secs_f64(value.as_f64().unwrap())
}

fn job(prompt: &str, given: &mut Object) -> Job {
    let images = given.remove("images").unwrap_or(json!([]));
    let job = Job::new(prompt).images(images.as_array().unwrap().iter().filter_map(Value::as_str));
    let job = given.remove("timeout").iter().map(seconds).fold(job, Job::timeout);
    given.remove("schema").into_iter().fold(job, Job::schema)
}

fn make(
    hive: &Hive,
    agent: &mut Option<Agent>,
    mut given: Object,
    token: &CancelToken,
) -> hive_core::Result<Value> {
    let (call, first) = (given.remove("call").unwrap(), given.remove("first").unwrap_or_default());
    let (call, first) = (call.as_str().unwrap(), first[0].as_str().unwrap_or_default());
    let (hive, is_typed) = (hive.with_cancel(token), given.remove("typed").is_some());
    let own = || agent.as_ref().unwrap().with_cancel(token);
    Ok(match call {
        "hive.run" if is_typed => shown(hive.run_as(job(first, &mut given), spawn_options(given))?),
        "hive.run" => json!(hive.run(job(first, &mut given), spawn_options(given))?),
        "hive.spawn" => json!(agent.insert(hive.spawn(spawn_options(given))?).status()),
        "lead.spawn" => {
            let lead = hive.team("ops")?.as_lead()?;
            json!(agent.insert(lead.spawn(first, spawn_options(given))?).status())
        }
        "lead.run_tasks" => json!(hive.team("ops")?.as_lead()?.run_tasks(run_options(given))?),
        "agent.run" if is_typed => shown(own().run_as(job(first, &mut given))?),
        "agent.run" => json!(own().run(job(first, &mut given))?),
        "agent.stream" => {
            let mut stream = own().stream(job(first, &mut given))?;
            for entry in &mut stream {
                println!("{}", json!({ "entry": entry? }));
            }
            json!(stream.result()?)
        }
        "agent.set_model" => json!(own().set_model(first)?),
        "agent.set_permission_mode" => json!(own().set_permission_mode(first)?),
        "agent.context" => json!(own().context()?),
        "agent.stop" => json!(own().stop()?),
        "agent.resume" => json!(own().resume_with(ResumeOptions::new())?),
        other => panic!("{other} is unknown"),
    })
}

fn main() -> hive_core::Result<()> {
    let (hive, mut agent) = (Hive::open(env::args().nth(1).unwrap())?, None);
    let (sender, calls) = mpsc::channel();
    thread::spawn(move || {
        let mut token = CancelToken::new();
        for line in io::stdin().lines().map(Result::unwrap) {
            if line == "cancel" {
                token.cancel();
            } else {
                token = CancelToken::new();
                sender.send((serde_json::from_str(&line).unwrap(), token.clone())).unwrap();
            }
        }
    });
    for (given, token) in calls {
        match make(&hive, &mut agent, given, &token) {
            Ok(value) => println!("{}", json!({ "value": value })),
            Err(error) => println!("{}", json!({ "error": error })),
        }
    }
    Ok(())
}
