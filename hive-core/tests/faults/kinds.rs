//! Every kind of write: the call, and the files that it changes, in the order that it must.

use hive_core::{Draft, Hive, NewTask, Result, TaskUpdate, Team, TeamOptions};

use crate::files::{BOB, CONFIG, COPY, MARK, T1, T2, T3, T4};

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    pub(crate) call: fn(&Hive, &Team) -> Result<()>,
    /// Files, or folders that come and go whole.
    pub(crate) steps: &'static [&'static str],
}

macro_rules! kinds {
    ($($name:ident: |$hive:pat_param, $team:pat_param| $call:expr => $steps:expr;)*) => {
        pub(crate) const ALL: &[Kind] = &[$(Kind {
            name: stringify!($name),
            call: |$hive, $team| $call.map(drop),
            steps: &$steps,
        }),*];

        mod every_fault_leaves_whole_files_and_a_true_answer_in {
            $(#[test]
            fn $name() {
                crate::sweep::fail_each_call(stringify!($name), &[]);
            })*
        }
    };
}

// They start from `files::Root::new`.
kinds! {
    send: |_, team| team.send("bob", "new") => [BOB];
    send_many: |_, team| team.send_many("bob", ["one", "two"]) => [BOB];
    first_send: |_, team| team.send("user", Draft::new("new").sender("bob")) => ["teams/crew/inboxes/user.json"];
    mark_read: |_, team| team.inbox("bob")?.mark_read(["unread"]) => [BOB];
    prune: |_, team| team.inbox("bob")?.prune(0) => [BOB];
    create: |_, team| team.tasks().create("new") => [T4];
    create_list: |hive, _| hive.task_list("solo")?.create("new") => ["tasks/solo/1.json"];
    create_blocked: |_, team| team.tasks().create(NewTask::new("new").blocked_by(["3"])) => [T4, T3];
    update: |_, team| team.tasks().update("3", TaskUpdate::new().subject("new")) => [T3];
    add_blocker: |_, team| team.tasks().update("3", TaskUpdate::new().add_blocked_by(["1"])) => [T3, T1];
    add_waiter: |_, team| team.tasks().update("1", TaskUpdate::new().add_blocks(["3"])) => [T3, T1];
    remove_blocker: |_, team| team.tasks().update("2", TaskUpdate::new().remove_blocked_by(["1"])) => [T2, T1];
    claim_next: |_, team| team.tasks().claim_next("team-lead") => [T3];
    assign: |_, team| team.tasks().assign("3", "bob", "team-lead") => [T3, BOB];
    release_all: |_, team| team.tasks().release_all("bob") => [T1, T2];
    delete: |_, team| team.tasks().delete("1") => [MARK, T1, T2];
    clear: |_, team| team.tasks().clear() => [MARK, T3, T2, T1];
    update_config: |_, team| team.update_config(TeamOptions::new().description("new")) => [CONFIG, COPY];
    add_member: |_, team| team.add_member("eve") => [CONFIG, COPY];
    remove_member: |_, team| team.remove_member("bob") => [CONFIG, COPY, T1, T2];
    update_json: |_, team| team.update_json("app.json", |value| *value = 1.into()) => ["teams/crew/app.json"];
    create_team: |hive, _| hive.create_team("other") => ["teams/other"];
    delete_team: |_, team| team.force_delete() => ["teams/crew", "tasks/crew"];
}

pub(crate) fn named(name: &str) -> &'static Kind {
    ALL.iter().find(|kind| kind.name == name).expect("a kind of write")
}
