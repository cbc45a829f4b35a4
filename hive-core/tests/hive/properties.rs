//! Seeded properties of edits and of cached reads.

use hive_core::{Durability, Options, TaskUpdate, TeamOptions, Value};
use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::{Index, select},
};

use crate::support::*;

pub(crate) fn text() -> impl Strategy<Value = String> {
    let awkward = select(&['"', '\\', '/', '\u{7f}', '\u{2028}', '\u{feff}', '🐝'][..]);
    vec(prop_oneof![any::<char>(), awkward, proptest::char::range('\0', ' ')], 0..12)
        .prop_map(String::from_iter)
}

/// Often one that JavaScript takes, or nearly takes, for an array index.
pub(crate) fn key() -> impl Strategy<Value = String> {
    let edges =
        &["0", "2", "10", "01", "-1", "+1", "1.5", "4294967294", "4294967295", "__proto__", "a"];
    prop_oneof![3 => select(&edges[..]).prop_map(str::to_owned), 1 => text()]
}

pub(crate) fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-(1_i64 << 53)..1 << 53).prop_map(Value::from),
        (-9.9..9.9, -9..24)
            .prop_map(|(digits, power): (f64, i32)| (digits * 10_f64.powi(power)).into()),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map(key(), inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Valid JSON that decoding and encoding again would respell.
fn foreign() -> impl Strategy<Value = String> {
    let odd = &[
        "1.50",
        "-0",
        "1E+400",
        "12345678901234567890123",
        r#""\ud83d""#,
        r#""\u00e9\/]""#,
        "[ ]",
        r#"{"z":1, "a":2,"z":3}"#,
    ];
    prop_oneof![
        select(&odd[..]).prop_map(str::to_owned),
        value().prop_map(|value| value.to_string())
    ]
}

fn space() -> impl Strategy<Value = &'static str> {
    select(&["", " ", "\t", "\r\n", "\n    "][..])
}

fn unsynced() -> World {
    World::with(Options::new().durability(Durability::Off))
}

#[test]
fn inbox_edits_keep_every_other_byte() {
    let world = unsynced();
    let inbox = world.team.inbox("bob").unwrap();
    let rows = vec((foreign(), space(), any::<bool>(), any::<bool>()), 1..6);
    let property = |rows: Vec<(String, &str, bool, bool)>| {
        let spell = |marked: bool, pruned: bool| {
            let kept = rows.iter().enumerate().filter(|(_, row)| !(pruned && row.2 && row.3));
            let spelled = kept.map(|(id, (odd, gap, is_message, chosen))| match is_message {
                true => format!(r#"{{{gap}"x":{odd},"read"{gap}:{},"msg_id":"{id}","text":"","from":"a"{gap}}}"#, marked && *chosen),
                false => odd.clone(),
            });
            format!(" [{}]\n", spelled.collect::<Vec<_>>().join(" ,\t"))
        };
        world.put(BOB, spell(false, false));
        inbox.mark_read((0..rows.len()).filter(|id| rows[*id].3).map(|id| id.to_string()))?;
        prop_assert_eq!(world.text(BOB), spell(true, false));
        inbox.prune(0)?;
        prop_assert_eq!(world.text(BOB), spell(true, true));

        world.put(BOB, spell(false, false));
        inbox.mark_read([world.team.send("bob", "passing through")?.id])?;
        prop_assert_eq!(inbox.prune(0)?.len(), 1);
        prop_assert_eq!(world.text(BOB), spell(false, false));
        Ok(())
    };
    seeded(150).run(&rows, property).unwrap();
}

#[test]
fn task_and_config_edits_keep_every_other_byte() {
    let world = unsynced();
    let tasks = world.hive.task_list("crew").unwrap();
    let property = |(odd, other, gap): (String, String, &str)| {
        let task = |status, number| {
            format!(
                r#"{gap}{{"x":{odd},"status":{gap}"{status}","metadata":{{"y":{other}{gap},"n":{number}}},{}}}{gap}"#,
                r#""blockedBy":[ ],"blocks":[],"description":"\ud83d","subject":"\u0073","id":"1""#
            )
        };
        world.put(TASK, task("pending", 1));
        tasks.update("1", TaskUpdate::new().subject("s").status("completed").metadata("n", 2))?;
        prop_assert_eq!(world.text(TASK), task("completed", 2));

        let config = |about| {
            format!(
                r#"{{"x":{odd},"members":[{other},{{"name":"a"{gap}}}{gap}],"description":"{about}"}}{gap}"#
            )
        };
        world.put(CONFIG, config("old"));
        let team = world.reopened();
        team.add_member("bob")?;
        team.update_config(TeamOptions::new().description("new"))?;
        team.remove_member("bob")?;
        prop_assert_eq!(world.text(CONFIG), config("new"));
        Ok(())
    };
    seeded(100).run(&(foreign(), foreign(), space()), property).unwrap();
}

#[test]
fn a_reused_handle_reads_what_a_fresh_one_reads() {
    let world = unsynced();
    let inbox = world.team.inbox("bob").unwrap();
    let steps = vec((0..8, any::<Index>(), select(&b"0 9,]}\"\\e\xff"[..]), foreign()), 1..14);
    let property = |steps: Vec<(i32, Index, u8, String)>| {
        let mut good = format!("[{},12]", row("é")).into_bytes();
        for (action, at, byte, odd) in steps {
            let (mut bytes, at, last) = (good.clone(), at.index(good.len()), good.len() - 1);
            match action {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                2 => bytes.truncate(at),
                3 => bytes.insert(last, byte),
                4 => drop(bytes.splice(last..last, format!(",{odd}").into_bytes())),
                5 => drop(bytes.splice(last..last, format!(",{}", row(&odd)).into_bytes())),
                6 => drop(bytes.splice(..0, "\u{feff}".bytes())),
                _ => bytes = String::from_utf8_lossy(&bytes).replacen("false", "true ", 1).into(),
            }
            world.put(BOB, &good);
            inbox.messages()?;
            world.put(BOB, &bytes);
            let [reused, fresh] = [inbox.clone(), world.reopened().inbox("bob")?].map(|inbox| {
                inbox
                    .messages()
                    .and_then(|all| Ok((all, inbox.unread()?)))
                    .map_err(|e| e.to_string())
            });
            prop_assert_eq!(&reused, &fresh);
            if fresh.is_ok() && !bytes.is_empty() {
                good = bytes;
            }
        }
        Ok(())
    };
    seeded(200).run(&steps, property).unwrap();
}

#[test]
fn any_value_reads_back_as_it_was_written() {
    let world = unsynced();
    world.tasks.create("Build").unwrap();
    let property = |value: Value| {
        let task = serde_json::json!({"subject": "s", "status": "pending", "x": value});
        for text in [format!("{task}"), format!("{task:#}")] {
            world.put(TASK, text);
            prop_assert_eq!(&world.tasks.get("1")?.extra["x"], &value);
        }
        Ok(())
    };
    seeded(200).run(&value(), property).unwrap();
}
