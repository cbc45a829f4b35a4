//! The few lines that a user would write in place of a call. `by_hand.py` says what they leave out.

use std::{fs, path::Path};

use hive_core::Object;
use serde_json::{Value, json};

use crate::Result;

fn read(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn items(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { Vec::new() }
}

fn names(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

fn read_all(folder: &Path) -> Result<Vec<Value>> {
    let names = names(folder)?.into_iter().filter(|name| name.ends_with(".json"));
    names.map(|name| read(&folder.join(name))).collect()
}

fn rows(path: &Path) -> Result<Vec<Value>> {
    let text = fs::read_to_string(path)?;
    Ok(text.lines().map(serde_json::from_str).collect::<serde_json::Result<_>>()?)
}

fn locked<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let lock = path.with_added_extension("lock");
    fs::create_dir(&lock)?;
    let result = work();
    fs::remove_dir(lock)?;
    result
}

fn write(path: &Path, value: &Value) -> Result<()> {
    let staged = path.with_added_extension("tmp");
    fs::write(&staged, serde_json::to_vec_pretty(value)?)?;
    Ok(fs::rename(staged, path)?)
}

fn change(path: &Path, edit: impl FnOnce(&mut Value)) -> Result<Value> {
    locked(path, || {
        let mut value = read(path)?;
        edit(&mut value);
        write(path, &value).map(|()| Value::Null)
    })
}

fn change_list(path: &Path, edit: impl FnOnce(&mut Vec<Value>)) -> Result<Value> {
    change(path, |value| value.as_array_mut().map_or((), edit))
}

fn message(text: &Value) -> Value {
    json!({ "from": "user", "text": text, "timestamp": "2026-03-01T00:00:00.000Z", "read": false })
}

fn open_tasks(folder: &Path, is_blocked: bool) -> Result<Vec<Value>> {
    let mut tasks = read_all(folder)?;
    tasks.retain(|task| task["status"] != "completed");
    let open: std::collections::HashSet<_> = tasks.iter().map(|task| task["id"].clone()).collect();
    let waits = |task: &Value| items(task["blockedBy"].clone()).iter().any(|id| open.contains(id));
    tasks.retain(|task| waits(task) == is_blocked);
    Ok(tasks)
}

fn tokens(path: &Path) -> Result<u64> {
    let mut spent = std::collections::HashMap::new();
    for row in rows(path)? {
        let message = &row["message"];
        spent.insert(message["id"].clone(), message["usage"]["output_tokens"].as_u64());
    }
    Ok(spent.into_values().flatten().sum())
}

pub(crate) fn call(root: &Path, name: &str, args: &[Value], options: &Object) -> Result<Value> {
    let (team, tasks) = (root.join("teams/crew"), root.join("tasks/crew"));
    let (config, inbox) = (team.join("config.json"), team.join("inboxes/bob.json"));
    let first = args.first().and_then(Value::as_str).unwrap_or_default();
    let members = || Ok::<_, Box<dyn std::error::Error>>(items(read(&config)?["members"].take()));
    let set = |value: &mut Value| options.iter().for_each(|(key, it)| value[key] = it.clone());
    let change_task = |key: &str, value: Value| {
        change(&tasks.join(format!("{first}.json")), |task| task[key] = value)
    };
    Ok(match name {
        "Hive.teams" => names(&root.join("teams"))?.into(),
        "Hive.task_lists" => names(&root.join("tasks"))?.into(),
        "Hive.team" | "Team.config" => read(&config)?,
        "Hive.live_sessions" => read_all(&root.join("sessions"))?.into(),
        "Hive.read_transcript" => rows(Path::new(first))?.into(),
        "Hive.read_journal" => rows(Path::new(first))?.split_off(1).into(),
        "Hive.usage_by_session" => {
            let mut spent = Object::new();
            for project in names(&root.join("projects"))? {
                let folder = root.join("projects").join(project);
                for name in names(&folder)? {
                    spent.insert(name.clone(), tokens(&folder.join(name))?.into());
                }
            }
            spent.into()
        }
        "Recorded.usage" => {
            let id = read(&config)?["leadSessionId"].as_str().unwrap_or_default().to_owned();
            tokens(&root.join(format!("projects/-project-0/{id}.jsonl")))?.into()
        }
        "Team.members" => members()?.into(),
        "Team.member" => members()?.into_iter().find(|it| it["name"] == first).into(),
        "Team.lead" => members()?.into_iter().next().into(),
        "Team.inboxes" => names(&team.join("inboxes"))?.into(),
        "Team.read_json" => read(&team.join(first))?,
        "Team.sent_messages" => read(&team.join("sentMessages.json"))?,
        "Team.update_config" => change(&config, set)?,
        "Team.update_member" => change(&config, |config| set(&mut config["members"][1]))?,
        "Team.update_json" => change(&team.join(first), |state| {
            state["count"] = state["count"].as_u64().map(|count| count + 1).into();
        })?,
        "Team.send" => change_list(&inbox, |rows| rows.push(message(&args[1])))?,
        "Team.send_many" => {
            let sent = Vec::from_iter(items(args[1].clone()).iter().map(message));
            change_list(&inbox, |rows| rows.extend(sent.clone())).map(|_| sent)?.into()
        }
        "Inbox.messages" => read(&inbox)?,
        "Inbox.unread" => {
            items(read(&inbox)?).into_iter().filter(|it| it["read"] != true).collect()
        }
        "Inbox.mark_read" => change_list(&inbox, |rows| {
            let ids = std::collections::HashSet::<_>::from_iter(items(args[0].clone()));
            let chosen = rows.iter_mut().filter(|row| ids.contains(&row["msg_id"]));
            chosen.for_each(|row| row["read"] = true.into());
        })?,
        "Inbox.prune" => {
            let mut gone = Vec::new();
            change_list(&inbox, |rows| gone.extend(rows.extract_if(.., |it| it["read"] == true)))?;
            gone.into()
        }
        "TaskList.get" => read(&tasks.join(format!("{first}.json")))?,
        "TaskList.list" | "TaskList.list_all" => read_all(&tasks)?.into(),
        "TaskList.ready" => open_tasks(&tasks, false)?.into(),
        "TaskList.blocked" => open_tasks(&tasks, true)?.into(),
        "TaskList.create" => locked(&tasks.join(".lock"), || {
            let names = names(&tasks)?;
            let ids = names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok());
            let id = (ids.max().unwrap_or(0_u64) + 1).to_string();
            let task = json!({ "id": id, "subject": first, "description": "", "status": "pending",
                "blocks": [], "blockedBy": [] });
            write(&tasks.join(format!("{id}.json")), &task).map(|()| task)
        })?,
        "TaskList.update" => change(&tasks.join(format!("{first}.json")), set)?,
        "TaskList.claim" => change_task("owner", args[1].clone())?,
        "TaskList.release" => change_task("owner", Value::Null)?,
        "TaskList.complete" => change_task("status", "completed".into())?,
        "Module.parse_payload" | "Module.parse_hook" => serde_json::from_str(first)?,
        "Module.user_line" => {
            let line = json!({ "type": "user", "message": { "role": "user", "content": first } });
            format!("{line}\n").into()
        }
        _ => return Err(format!("{name} is not written by hand").into()),
    })
}
