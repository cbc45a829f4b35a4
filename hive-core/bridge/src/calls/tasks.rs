//! The calls of `TaskList`.

use hive_core::{NewTask, TaskList, TaskUpdate, WatchOptions};

use crate::args::Function;

calls! {
    call(tasks: &TaskList) {
        name() => tasks.name(),
        path() => tasks.path(),
        create(task: NewTask) => tasks.create(task)?,
        get(id: String) => tasks.get(&id)?,
        list() => tasks.list()?,
        list_all() => tasks.list_all()?,
        ready() => tasks.ready()?,
        blocked() => tasks.blocked()?,
        to_mermaid() => tasks.to_mermaid()?,
        update(id: String, changes: TaskUpdate) => tasks.update(&id, changes)?,
        assign(id: String, owner: String, sender: Option<String>) => {
            tasks.assign(&id, &owner, sender.as_deref().unwrap_or("user"))?
        },
        claim(id: String, owner: String) => tasks.claim(&id, &owner)?,
        claim_next(owner: String, filter: Function) => match filter.is_given() {
            true => filter.vouch(tasks.claim_next_where(&owner, |task| filter.accepts(task)))?,
            false => tasks.claim_next(&owner)?,
        },
        release(id: String) => tasks.release(&id)?,
        release_all(owner: String) => tasks.release_all(&owner)?,
        complete(id: String) => tasks.complete(&id)?,
        delete(id: String) => tasks.delete(&id)?,
        clear() => tasks.clear()?,
        watch(options: WatchOptions) => tasks.watch_with(options)?,
    }
}
