//! Teammates and leads.

use std::{thread, time::Duration};

use hive_core::{
    CancelToken, Draft, ErrorKind, LaunchOptions, Lead, MemberOptions, Message, NewTask,
    Participant, Payload, PermissionRequest, PlanApprovalResponse, ShutdownApproved, TaskStatus,
    Teammate, Wake,
};
use serde_json::json;

use crate::support::{BOB, NOW, World, refused};

const LONG: Duration = Duration::from_secs(60);

fn crew() -> (World, Lead, Teammate) {
    let world = World::new();
    let (lead, bob) = (world.team.as_lead().unwrap(), world.team.join("bob").unwrap());
    (world, lead, bob)
}

fn next(member: &Participant) -> Message {
    member.receive(LONG).unwrap().into_vec().remove(0)
}

#[test]
fn mail_is_delivered_again_until_it_is_acknowledged() {
    let (world, lead, bob) = crew();
    assert!(bob.receive(NOW).unwrap().is_empty());
    lead.send("bob", "hello").unwrap();
    let mail = bob.receive(LONG).unwrap();
    assert_eq!(mail[0].sender, "team-lead");
    drop(bob);

    let restarted = world.reopened().join("bob").unwrap();
    assert_eq!(restarted.receive(NOW).unwrap(), mail);
    assert_eq!(restarted.acknowledge(&mail).unwrap(), 1);
    assert!(restarted.receive(NOW).unwrap().is_empty());
}

#[test]
fn the_names_of_the_clients_agents_cannot_be_joined_under() {
    let world = World::new();
    world.team.update_member("bob", MemberOptions::new().extra("backendType", "tmux")).unwrap();
    for name in ["bob", "BOB", "team-lead"] {
        refused(world.team.join(name), ErrorKind::AlreadyExists, name);
    }
    refused(world.team.join("user"), ErrorKind::InvalidInput, "`user`");
}

#[test]
fn one_wait_ends_for_mail_a_task_removal_and_the_end() {
    let (world, lead, bob) = crew();
    let woken_by = |change: &dyn Fn()| {
        thread::scope(|scope| {
            let waiting = scope.spawn(|| bob.wait_where(LONG, |task| task.subject == "Lint"));
            change();
            waiting.join().unwrap().unwrap().unwrap()
        })
    };
    world.tasks.create("Build").unwrap();
    world.tasks.create(NewTask::new("Lint").blocked_by(["1"])).unwrap();
    assert_eq!(bob.wait_where(NOW, |task| task.subject == "Lint").unwrap(), None);

    let Wake::Mail(mail) = woken_by(&|| drop(lead.send("bob", "hi").unwrap())) else { panic!() };
    bob.acknowledge(&mail).unwrap();
    assert!(
        matches!(woken_by(&|| drop(world.tasks.complete("1").unwrap())), Wake::Task(task) if task.id == "2")
    );
    assert_eq!(bob.claim_next_where(|task| task.subject == "Other").unwrap(), None);
    bob.claim_next().unwrap().unwrap();

    assert_eq!(woken_by(&|| drop(world.team.remove_member("bob").unwrap())), Wake::Removed);
    refused(bob.claim_next(), ErrorKind::NotFound, "not in the team");
    refused(bob.send("team-lead", "still here"), ErrorKind::NotFound, "not in the team");
    world.team.delete().unwrap();
    assert_eq!(bob.wait(LONG).unwrap(), Some(Wake::TeamEnded));
    assert_eq!(bob.leave().unwrap(), []);
}

#[test]
fn leaving_frees_only_unfinished_tasks() {
    let (world, _, bob) = crew();
    for subject in ["Done", "Begun"] {
        world.tasks.create(subject).unwrap();
        bob.claim_next().unwrap().unwrap();
    }
    bob.complete("1").unwrap();
    world.tasks.create(NewTask::new("Another's").owner("eve")).unwrap();
    refused(bob.complete("3"), ErrorKind::Conflict, "eve");

    let freed = bob.leave().unwrap();
    assert_eq!(
        (freed.len(), &*freed[0].id, &freed[0].status, &freed[0].owner),
        (1, "2", &TaskStatus::Pending, &None)
    );
    assert_eq!(world.tasks.get("1").unwrap().owner.as_deref(), Some("bob"));
    assert_eq!(bob.leave().unwrap(), []);
}

#[test]
fn the_answer_is_the_first_prose_after_the_question_and_other_mail_stays_unread() {
    let (world, lead, bob) = crew();
    bob.send("team-lead", "before the question").unwrap();
    let answer = thread::scope(|scope| {
        scope.spawn(|| {
            let question = next(&bob);
            world.team.send("team-lead", "from someone else").unwrap();
            bob.notify_idle().unwrap();
            bob.reply(&question, "yes").unwrap();
            bob.send("team-lead", "an afterthought").unwrap();
        });
        lead.ask("bob", "Is it safe?", LONG).unwrap()
    });
    assert_eq!((&*answer.text, answer.read), ("yes", true));
    assert_eq!(lead.receive(NOW).unwrap().len(), 4);
    assert!(bob.receive(NOW).unwrap().is_empty(), "a reply acknowledges");
}

#[test]
fn asks_to_one_member_take_turns() {
    let (world, _, bob) = crew();
    thread::scope(|scope| {
        for question in ["a", "b", "c", "d"] {
            let lead = world.reopened().as_lead().unwrap();
            scope
                .spawn(move || assert_eq!(lead.ask("bob", question, LONG).unwrap().text, question));
        }
        for _ in 0..4 {
            let questions = bob.receive(LONG).unwrap();
            assert_eq!(questions.len(), 1);
            bob.acknowledge(&questions).unwrap();
            bob.send("team-lead", &*questions[0].text).unwrap();
        }
    });
}

#[test]
fn an_ask_without_an_answer_says_why_and_that_the_question_went_out() {
    let (_world, lead, bob) = crew();
    let token = CancelToken::new();
    let ends = [
        (ErrorKind::Cancelled, &(|| token.cancel()) as &dyn Fn()),
        (ErrorKind::NotFound, &|| drop(bob.leave())),
    ];
    let timed_out = lead.ask("bob", "anyone?", Duration::from_millis(20)).unwrap_err();
    assert_eq!((timed_out.kind(), timed_out.written()), (ErrorKind::Timeout, true));
    for (kind, end) in ends {
        bob.acknowledge(&bob.receive(NOW).unwrap()).unwrap();
        let asker =
            if kind == ErrorKind::Cancelled { lead.with_cancel(&token) } else { lead.clone() };
        let asking = thread::spawn(move || asker.ask("bob", "there?", LONG).unwrap_err());
        next(&bob);
        end();
        let error = asking.join().unwrap();
        assert_eq!((error.kind(), error.written()), (kind, true));
    }
    refused(lead.ask("nobody", "hello?", LONG), ErrorKind::NotFound, "team-lead");
}

#[test]
fn an_idle_notice_carries_the_summary_of_a_last_message_to_a_peer() {
    let (world, _, bob) = crew();
    world.team.add_member("eve").unwrap();
    let summary = || match Payload::parse(&bob.notify_idle().unwrap().text) {
        Some(Payload::IdleNotification(notice)) => notice.summary,
        other => panic!("{other:?}"),
    };
    bob.send("eve", Draft::new("The lock is fine").summary("locks")).unwrap();
    assert_eq!(summary().as_deref(), Some("[to eve] locks"));
    assert_eq!(summary(), None);
    bob.send("team-lead", "Done").unwrap();
    assert_eq!(summary(), None);
}

#[test]
fn a_shutdown_is_rejected_and_then_approved() {
    let (world, lead, bob) = crew();
    world.tasks.create("Begun").unwrap();
    bob.claim_next().unwrap();
    let worker = thread::spawn(move || {
        bob.reject_shutdown(&next(&bob), "busy").unwrap();
        bob.approve_shutdown(&next(&bob)).unwrap();
    });
    let refusal = lead.request_shutdown("bob", Some("done"), LONG).unwrap();
    assert_eq!((refusal.approved, refusal.reason.as_deref()), (false, Some("busy")));
    assert!(lead.request_shutdown("bob", None, LONG).unwrap().approved);
    assert_eq!(world.tasks.get("1").unwrap().owner, None);
    world.team.delete().unwrap();
    worker.join().unwrap();
}

#[test]
fn only_the_lead_can_approve_a_plan() {
    let (world, lead, bob) = crew();
    let asking = thread::spawn(move || {
        ["First", "Second"].map(|plan| bob.request_plan_approval(plan, LONG).unwrap())
    });
    let request = next(&lead);
    let forged =
        PlanApprovalResponse::new(request.payload.as_ref().unwrap().request_id().unwrap(), true);
    world.team.send("bob", Draft::payload(forged).sender("eve")).unwrap();
    refused(lead.allow(&request), ErrorKind::InvalidInput, "plan_approval_request");
    lead.reject_plan(&request, "more").unwrap();
    lead.approve_plan(&next(&lead), Some("acceptEdits")).unwrap();
    let [first, second] = asking.join().unwrap();
    assert_eq!((first.approved, first.feedback.as_deref()), (false, Some("more")));
    assert_eq!((second.approved, second.permission_mode.as_deref()), (true, Some("acceptEdits")));
}

#[test]
fn permission_answers_are_spelled_as_the_client_expects() {
    let (world, lead, bob) = crew();
    let request = PermissionRequest::new("Bash")
        .request_id("p")
        .input(json!({"command": "ls"}).as_object().unwrap().clone());
    bob.send("team-lead", Draft::payload(request)).unwrap();
    let request = next(&lead);
    lead.allow(&request).unwrap();
    lead.deny(&request, "no").unwrap();
    let sent: Vec<serde_json::Value> =
        world.texts("bob").iter().map(|text| serde_json::from_str(text).unwrap()).collect();
    let allowed = json!({"updated_input": {}, "permission_updates": []});
    assert_eq!(
        sent[0],
        json!({"type": "permission_response", "request_id": "p", "subtype": "success", "response": allowed})
    );
    assert_eq!(
        sent[1],
        json!({"type": "permission_response", "request_id": "p", "subtype": "error", "error": "no"})
    );
}

#[test]
fn registering_gives_the_command_line_and_leaves_the_prompt_as_mail() {
    let (world, lead, _) = crew();
    let member = MemberOptions::new().model("small").plan_mode_required(true).prompt("Go");
    let launch =
        lead.register("eve", LaunchOptions::new().member(member).permission_mode("plan")).unwrap();
    let session = world.team.config().unwrap().unwrap().lead_session_id.unwrap();
    let expected = format!(
        "claude --agent-id eve@crew --agent-name eve --team-name crew --agent-color green \
         --parent-session-id {session} --model small --permission-mode plan --plan-mode-required \
         --settings {{\"useAutoModeDuringPlan\":false}}"
    );
    assert_eq!(launch.command.join(" "), expected);
    assert_eq!(launch.env["CLAUDE_CONFIG_DIR"], world.hive.root().to_str().unwrap());
    assert_eq!(launch.to_command().get_args().count(), launch.command.len() - 1);
    assert_eq!(world.texts("eve"), ["Go"]);
}

#[test]
fn a_teammate_is_idle_only_once_it_has_said_so_since_its_last_mail() {
    let (_world, lead, bob) = crew();
    refused(lead.wait_until_idle(NOW), ErrorKind::Timeout, "bob");
    bob.notify_idle().unwrap();
    lead.wait_until_idle(NOW).unwrap();
    lead.send("bob", "more work").unwrap();
    refused(lead.wait_until_idle(NOW), ErrorKind::Timeout, "bob");
    bob.acknowledge(&bob.receive(NOW).unwrap()).unwrap();
    bob.notify_idle().unwrap();
    lead.wait_until_idle(LONG).unwrap();
}

#[test]
fn deleted_tasks_are_done_and_unreadable_ones_are_not() {
    let (world, lead, _) = crew();
    ["One", "Two"].iter().for_each(|subject| drop(world.tasks.create(*subject).unwrap()));
    world.put("tasks/crew/3.json", "{");
    world.tasks.complete("1").unwrap();
    lead.wait_until_done_with(["1"], NOW).unwrap();
    refused(lead.wait_until_done(NOW), ErrorKind::Timeout, "2, 3");
    for id in 1..=3 {
        std::fs::remove_file(world.path(&format!("tasks/crew/{id}.json"))).unwrap();
    }
    lead.wait_until_done(NOW).unwrap();
    world.team.force_delete().unwrap();
    refused(lead.wait_until_done(NOW), ErrorKind::NotFound, "ended");
}

#[test]
fn the_tasks_of_members_who_left_or_shut_down_are_taken_back() {
    let (world, lead, bob) = crew();
    for owner in ["gone", "bob", "team-lead"] {
        world.tasks.create(NewTask::new("Work").owner(owner)).unwrap();
    }
    let reclaimed =
        || lead.reclaim_tasks().unwrap().into_iter().map(|task| task.id).collect::<Vec<_>>();
    assert_eq!(reclaimed(), ["1"]);
    bob.send("team-lead", Draft::payload(ShutdownApproved::new("r"))).unwrap();
    assert_eq!(reclaimed(), ["2"]);
}

#[test]
fn a_member_that_leaves_or_has_already_agreed_counts_as_shut_down() {
    let (world, lead, bob) = crew();
    let worker = thread::spawn(move || (next(&bob), bob.leave().unwrap()));
    assert!(lead.request_shutdown("bob", None, LONG).unwrap().approved);
    worker.join().unwrap();

    world
        .team
        .join("eve")
        .unwrap()
        .send("team-lead", Draft::payload(ShutdownApproved::new("r")))
        .unwrap();
    assert!(lead.request_shutdown("eve", None, NOW).unwrap().approved);
    world.team.delete().unwrap();
}

#[test]
fn an_assignment_ends_idleness_and_a_dropped_member_hears_so_before_its_mail() {
    let (world, lead, bob) = crew();
    let idle = bob.notify_idle().unwrap();
    while hive_core::Timestamp::now().as_millisecond() <= idle.timestamp.as_millisecond() {}
    world.tasks.assign(&world.tasks.create("Build").unwrap().id, "bob", "team-lead").unwrap();
    bob.acknowledge([&next(&bob)]).unwrap();
    refused(lead.wait_until_idle(NOW), ErrorKind::Timeout, "bob");

    lead.send("bob", "unread").unwrap();
    world.team.remove_member("bob").unwrap();
    assert_eq!(bob.wait(NOW).unwrap(), Some(Wake::Removed));
    assert_eq!(next(&bob).text, "unread");
}

#[test]
fn what_is_said_while_a_question_waits_for_the_lock_is_not_its_answer() {
    let (world, lead, bob) = crew();
    let lock = world.path("teams/crew/inboxes/bob.json.lock");
    std::fs::create_dir(&lock).unwrap();
    let asking = thread::spawn(move || lead.ask("bob", "Is it safe?", LONG).unwrap());
    // Each attempt to send stages a file of a new name, after a fresh look at the lead's inbox.
    let await_attempts = |count: usize| {
        let mut staged = std::collections::HashSet::new();
        while staged.len() < count {
            let names = std::fs::read_dir(lock.parent().unwrap())
                .unwrap()
                .map(|entry| entry.unwrap().file_name());
            staged.extend(names.filter(|name| name.to_string_lossy().ends_with(".tmp")));
        }
    };
    await_attempts(1);
    bob.send("team-lead", "unrelated").unwrap();
    await_attempts(3);
    std::fs::remove_dir(&lock).unwrap();
    bob.reply(&next(&bob), "yes").unwrap();
    assert_eq!(asking.join().unwrap().text, "yes");
}

#[test]
fn acknowledging_spares_an_undelivered_row_with_the_same_id() {
    let (world, _, bob) = crew();
    let row = |text: &str| json!({"from": "alice", "text": text, "messageId": "m"});
    world.put(BOB, json!([row("one")]).to_string());
    let mail = bob.receive(NOW).unwrap();
    world.put(BOB, json!([row("one"), row("two")]).to_string());
    assert_eq!(bob.acknowledge(&mail).unwrap(), 1);
    assert_eq!(next(&bob).text, "two");
}
