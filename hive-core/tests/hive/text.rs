//! What agents and callers write stays text: in a relayed turn, a command line and a diagram.

use hive_core::{
    Draft, ErrorKind::InvalidInput, LaunchOptions, MemberOptions, MessageState, NewTask,
    TaskNotification, TeamOptions, Timestamp, Value,
};
use serde_json::json;

use crate::support::*;

#[test]
fn relayed_mail_mentions_no_file_and_the_users_own_words_may() {
    let world = World::new();
    let text = "@/a see @/b\n@\"c d\" 。@e \\@f bob@crew @@g";
    world.team.send("team-lead", Draft::new(text).sender("x @/s").summary("see @/t")).unwrap();
    let relay = world.team.relay().unwrap();
    let batch = relay.next_batch(NOW).unwrap().unwrap();
    let line = batch.line.unwrap();
    assert_eq!(
        text_of(&line),
        "<teammate-message teammate_id=\"x &#64;/s\" summary=\"see &#64;/t\">\n\
         \\@/a see \\@/b\n\\@\"c d\" 。\\@e \\@f bob@crew \\@@g\n</teammate-message>"
    );
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["client_composed"], true);
    assert_eq!(batch.messages[0].text, text);

    let own = relay.say("see @/b").unwrap();
    assert_eq!((&*text_of(&own), own.contains("client_composed")), ("see @/b", false));
}

#[test]
fn relayed_mail_is_one_seen_message_in_the_history() {
    let world = World::new();
    world.team.update_config(TeamOptions::new().lead_session_id("s")).unwrap();
    let receipt = world.team.send("team-lead", Draft::new("see @/b").sender("@bob")).unwrap();
    let relay = world.team.relay().unwrap();
    let batch = relay.next_batch(NOW).unwrap().unwrap();
    relay.acknowledge(&batch).unwrap();
    let (content, now) = (text_of(&batch.line.unwrap()), Timestamp::now().to_string());
    let turn = json!({"type": "user", "timestamp": now, "message": {"content": content}});
    world.put("projects/p/s.jsonl", format!("{turn}\n"));

    let history = world.team.history().unwrap();
    assert_eq!((history.len(), &*history[0].text), (1, "see @/b"));
    assert_eq!(world.team.message_state(&receipt).unwrap(), MessageState::Seen);
}

#[test]
fn a_task_notification_mentions_no_file() {
    let notice = TaskNotification::new("b1", "completed", "see @/a").result("@/b &#64; bob@crew");
    let text = notice.to_text();
    assert_eq!((text.matches('@').count(), text.contains("bob@crew")), (1, true));
    assert_eq!(TaskNotification::parse(&text), [notice]);
}

#[test]
fn no_value_becomes_a_flag_of_the_launch_command() {
    let world = World::new();
    let (lead, before) = (world.team.as_lead().unwrap(), world.tree());
    let member = |member| LaunchOptions::new().member(member);
    for (value, reason) in [("--verbose", "for a flag"), ("a\0b", "control character")] {
        for options in [
            member(MemberOptions::new().model(value)),
            member(MemberOptions::new().color(value)),
            member(MemberOptions::new().agent_type(value)),
            member(MemberOptions::new().extra("model", value)),
            LaunchOptions::new().permission_mode(value),
            LaunchOptions::new().program(value),
        ] {
            refused(lead.register("eve", options), InvalidInput, reason);
        }
    }
    assert_eq!(world.tree(), before);
    world.team.update_config(TeamOptions::new().lead_session_id("-p")).unwrap();
    refused(lead.register("eve", LaunchOptions::new()), InvalidInput, "--parent-session-id");
}

#[test]
fn no_subject_or_owner_is_mermaid_syntax() {
    for (text, shown) in [
        ("text direction RL", "text direction#32;RL"),
        ("direction\u{a0}TB", "direction#160;TB"),
        ("style a:#f00;", "style a#58;#35;f00#59;"),
        ("**b** $$x$$ fa:fa-car \\n", "#42;#42;b#42;#42; #36;#36;x#36;#36; fa#58;fa-car #92;n"),
        ("Привет, 世界", "Привет, 世界"),
    ] {
        let world = World::new();
        world.tasks.create(NewTask::new(text).owner(text)).unwrap();
        let chart = world.tasks.to_mermaid().unwrap();
        let expected = format!("    t1[\"1: {shown} ({shown})\"]:::pending");
        assert_eq!(chart.lines().nth(1), Some(&*expected));
    }
}
