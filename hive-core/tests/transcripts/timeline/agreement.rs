//! Made-up histories of a team, of which the timeline, the history, presence and usage must all give
//! the same account: read live, read afterwards, and resumed from any cut of the journal.

use std::{collections::BTreeMap, fs};

use hive_core::{MessageState, PresenceReason, PresenceState, Team, Timestamp, TurnOutcome};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

const MEMBERS: [&str; 3] = ["team-lead", "bob", "eve"];

/// What a member, or a program that writes to it, does next. One that does not fit is passed over.
#[derive(Clone, Copy, Debug)]
enum Act {
    /// Its user types. A turn that was running has been killed.
    Prompt,
    GetsMail(&'static str),
    /// Its client empties the inbox, and shows that mail when it is next idle.
    Drains,
    ShowsMail,
    Calls,
    /// A subagent whose own file is missing has a response.
    Delegates,
    Sends(usize, &'static str),
    Answers,
    IsInterrupted,
    Fails,
}

fn act() -> impl Strategy<Value = Act> {
    use Act::*;

    let text = || prop::sample::select(&["a", "b"][..]);
    let plain = [Prompt, Drains, Drains, ShowsMail, ShowsMail, Calls, Delegates, Answers, Answers];
    prop_oneof![
        9 => prop::sample::select(plain.to_vec()),
        1 => prop::sample::select(vec![IsInterrupted, Fails]),
        2 => text().prop_map(GetsMail),
        3 => (1..MEMBERS.len(), text()).prop_map(|(to, text)| Sends(to, text)),
    ]
}

/// The texts and states of the messages from one name to another, in order.
type Mail = BTreeMap<(String, String), Vec<(String, MessageState)>>;
type Presences = BTreeMap<String, (PresenceState, Option<PresenceReason>)>;

#[derive(Debug, Default, PartialEq)]
struct Account {
    mail: Mail,
    presence: Presences,
    /// Output tokens, by member. Those of subagents are under an empty name.
    tokens: BTreeMap<String, u64>,
}

#[derive(Default)]
struct Agent {
    /// Whether the running turn has had a response.
    turn: Option<bool>,
    inbox: Vec<Value>,
    drained: Vec<Value>,
    ends: Vec<TurnOutcome>,
}

/// Writes the files, and keeps the true account.
struct Story {
    world: World,
    agents: [Agent; 3],
    truth: Account,
    now: Timestamp,
}

impl Story {
    fn new() -> Self {
        // Every wait for a late row is over by now, and no member counts as silent yet.
        let (world, now) = (World::new(), Timestamp::now() - Duration::from_secs(200));
        world.team.add_member("eve").unwrap();
        let path = world.team.path().join("config.json");
        let mut config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        config["createdAt"] = now.as_millisecond().into();
        for member in config["members"].as_array_mut().unwrap() {
            member["joinedAt"] = now.as_millisecond().into();
        }
        fs::write(path, config.to_string()).unwrap();
        let world = World { team: world.reopened(), ..world };
        Self { world, agents: Default::default(), truth: Account::default(), now }
    }

    fn tick(&mut self) -> Timestamp {
        self.now += Duration::from_millis(100);
        self.now
    }

    fn write(&mut self, member: usize, row: Value) {
        let mut row = with(row, json!({"timestamp": self.tick(), "version": "2.1.358"}));
        let mut path = self.world.lead_path();
        if member > 0 {
            row = with(row, json!({"teamName": "ops", "agentName": MEMBERS[member]}));
            path = self.world.path(&format!("p/{}.jsonl", MEMBERS[member]));
        }
        append(&path, lines(&[row]));
        // So that no turn is taken for abandoned, however slow this machine is.
        set_modified(&path, 4_000_000_000);
    }

    /// A response of two rows, the first of which has only the count of its start.
    fn respond(&mut self, member: usize, mut last: Value) {
        let first = response(last["uuid"].as_str().unwrap(), "m", 1, 1);
        last["message"] = with(first["message"].clone(), last["message"].take());
        (last["message"]["id"], last["message"]["usage"]["output_tokens"]) =
            (first["message"]["id"].clone(), 7.into());
        self.write(member, first);
        self.write(member, last);
        self.agents[member].turn = Some(true);
        *self.truth.tokens.entry(MEMBERS[member].into()).or_default() += 7;
    }

    fn deliver(&mut self, sender: &str, member: usize, text: &str) -> String {
        let id = format!("id-{}", self.tick().as_millisecond());
        let row = json!({"from": sender, "text": text, "timestamp": self.now, "msg_id": id});
        self.agents[member].inbox.push(with(row, json!({"read": false})));
        self.world.set_inbox(MEMBERS[member], &self.agents[member].inbox);
        let pair = (sender.to_owned(), MEMBERS[member].to_owned());
        self.truth.mail.entry(pair).or_default().push((text.into(), MessageState::Queued));
        id
    }

    fn start_turn(&mut self, member: usize, prompt: Value) {
        self.write(member, prompt);
        self.agents[member].turn = Some(false);
        let working = (PresenceState::Active, Some(PresenceReason::Working));
        self.truth.presence.insert(MEMBERS[member].into(), working);
    }

    fn end_turn(&mut self, member: usize, outcome: TurnOutcome, reason: Option<PresenceReason>) {
        self.agents[member].turn = None;
        self.agents[member].ends.push(outcome);
        self.truth.presence.insert(MEMBERS[member].into(), (PresenceState::Idle, reason));
    }

    fn show_mail(&mut self, member: usize) {
        // Else nothing could say whether a frame shows a row that is still there, or one just like it.
        self.play(member, Act::Drains);
        let mut frames = Vec::new();
        for row in std::mem::take(&mut self.agents[member].drained) {
            let [sender, text] = ["from", "text"].map(|key| row[key].as_str().unwrap());
            frames.push(frame(sender, text));
            let sent = self.truth.mail.get_mut(&(sender.into(), MEMBERS[member].into())).unwrap();
            let next = sent.iter_mut().find(|(_, state)| *state != MessageState::Seen);
            next.unwrap().1 = MessageState::Seen;
        }
        self.start_turn(member, turn(&frames.join("\n\n")));
    }

    fn play(&mut self, member: usize, act: Act) {
        let (name, id) = (MEMBERS[member], self.tick().as_millisecond().to_string());
        let agent = &mut self.agents[member];
        match (act, agent.turn) {
            (Act::GetsMail(text), _) => _ = self.deliver("program", member, text),
            (Act::Drains, _) if !agent.inbox.is_empty() => {
                agent.drained.append(&mut agent.inbox);
                self.world.set_inbox(name, &[]);
            }
            (Act::ShowsMail, None) if agent.drained.len() + agent.inbox.len() > 0 => {
                self.show_mail(member)
            }
            (Act::Prompt, None) => self.start_turn(member, turn("Go")),
            (Act::Prompt, Some(true)) => {
                self.end_turn(member, TurnOutcome::CutOff, None);
                self.start_turn(member, turn("Go on"));
            }
            (Act::Calls, Some(_)) => {
                self.respond(member, call(&id, "Read", json!({})));
                self.write(member, result(&id, json!({})));
            }
            (Act::Delegates, Some(true)) => {
                let response = answer(3);
                for _ in 0..2 {
                    self.write(member, progress("a1", &response));
                }
                *self.truth.tokens.entry(String::new()).or_default() += 3;
            }
            (Act::Sends(step, text), Some(_)) => {
                let to = (member + step) % MEMBERS.len();
                let input = json!({"to": MEMBERS[to], "message": text});
                self.respond(member, call(&id, "SendMessage", input));
                let sent = json!({"success": true, "msg_id": self.deliver(name, to, text)});
                let routing = json!({"sender": name, "target": format!("@{}", MEMBERS[to])});
                self.write(member, result(&id, with(sent, json!({"routing": routing}))));
            }
            (Act::Answers, Some(_)) => {
                self.respond(member, says("Done"));
                self.end_turn(member, TurnOutcome::Completed, None);
            }
            (Act::IsInterrupted, Some(_)) => {
                self.write(member, turn("[Request interrupted by user]"));
                self.end_turn(member, TurnOutcome::Interrupted, Some(PresenceReason::Interrupted));
            }
            (Act::Fails, Some(_)) => {
                let mut error = with(says("No"), json!({"isApiErrorMessage": true}));
                error["message"]["model"] = "<synthetic>".into();
                self.write(member, error);
                self.end_turn(member, TurnOutcome::Failed, Some(PresenceReason::Failed));
            }
            _ => {}
        }
    }

    /// Mail that has left its inbox is in no file until it has been shown.
    fn show_all_drained_mail(&mut self) {
        for member in 0..MEMBERS.len() {
            if !self.agents[member].drained.is_empty() {
                self.play(member, Act::Answers);
                self.play(member, Act::ShowsMail);
            }
        }
    }

    fn check_timeline(&self, entries: &[TimelineEntry], how: &str) -> Result<(), TestCaseError> {
        let (mut account, mut places) = (Account::default(), BTreeMap::new());
        let mut ends = MEMBERS.map(|_| Vec::new());
        for entry in entries {
            let member = entry.member.clone().unwrap_or_default();
            match entry.kind.clone() {
                EntryKind::Message { message, .. } => {
                    let pair = (message.sender, message.recipient);
                    let sent = account.mail.entry(pair.clone()).or_default();
                    places.insert(entry.seq, (pair, sent.len()));
                    sent.push((message.text, message.state));
                }
                EntryKind::MessageStateChanged { message_seq, state, .. } => {
                    let (pair, at) = &places[&message_seq];
                    account.mail.get_mut(pair).unwrap()[*at].1 = state;
                }
                EntryKind::PresenceChanged { presence, .. } => {
                    account.presence.insert(member, (presence.state, presence.reason));
                }
                EntryKind::Spend { usage, .. } => {
                    *account.tokens.entry(member).or_default() += usage.output_tokens;
                }
                EntryKind::TurnEnded { outcome, .. } => {
                    ends[MEMBERS.iter().position(|name| *name == member).unwrap()].push(outcome);
                }
                _ => {}
            }
        }
        prop_assert!(entries.iter().map(|entry| entry.seq).eq(1..=entries.len() as u64));
        let expected = self.agents.each_ref().map(|agent| agent.ends.clone());
        prop_assert_eq!(ends, expected, "the ends in a timeline {}", how);
        self.check(account, &format!("a timeline {how}"))
    }

    fn check_queries(&self, team: &Team, how: &str) -> Result<(), TestCaseError> {
        let (mut account, usage) = (Account::default(), team.usage_report().unwrap());
        for entry in team.history().unwrap() {
            let sent = account.mail.entry((entry.sender, entry.recipient)).or_default();
            sent.push((entry.text, entry.state));
        }
        for presence in team.presence().unwrap() {
            account.presence.insert(presence.name, (presence.state, presence.reason));
        }
        for (name, usage) in usage.members.into_iter().chain([(String::new(), usage.subagents)]) {
            account.tokens.insert(name, usage.output_tokens);
        }
        self.check(account, &format!("the queries {how}"))
    }

    fn check(&self, mut account: Account, what: &str) -> Result<(), TestCaseError> {
        for (name, presence) in &self.truth.presence {
            // A member starts out idle, so a timeline need not say that.
            let found = account.presence.remove(name).unwrap_or((PresenceState::Idle, None));
            prop_assert_eq!(found, *presence, "{} in {}", name, what);
        }
        prop_assert!(account.presence.values().all(|it| *it == (PresenceState::Idle, None)));
        account.tokens.retain(|_, tokens| *tokens > 0);
        prop_assert_eq!(&account.tokens, &self.truth.tokens, "{}", what);
        prop_assert_eq!(&account.mail, &self.truth.mail, "{}", what);
        Ok(())
    }
}

fn ids_in(entries: &[TimelineEntry]) -> Vec<String> {
    let mut ids = Vec::from_iter(records(entries).into_iter().map(|message| message.id));
    ids.sort();
    ids
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(64)
    })]

    #[test]
    fn all_views_agree_live_afterwards_and_resumed_from_any_cut(
        acts in prop::collection::vec((0..MEMBERS.len(), act(), any::<bool>()), 1..120),
        cuts in any::<[Index; 3]>(),
    ) {
        let mut story = Story::new();
        let (timeline, team) = (story.world.follow(), story.world.reopened());
        let mut live = Vec::new();
        for (member, act, looks) in acts {
            // Later mail waits for what a busy client has taken unseen, but only for seconds.
            if looks || matches!(act, Act::Drains) {
                live.extend(news(&timeline));
                team.history().unwrap();
                team.presence().unwrap();
                team.usage_report().unwrap();
            }
            story.play(member, act);
        }
        story.show_all_drained_mail();
        live.extend(news(&timeline));
        timeline.close();
        story.check_timeline(&live, "read live")?;
        story.check_queries(&team, "read live")?;

        let team = story.world.fresh_hive().team("ops").unwrap();
        let afterwards = news(&team.timeline().unwrap());
        story.check_timeline(&afterwards, "read afterwards")?;
        story.check_queries(&team, "read afterwards")?;
        let mut ids = Vec::from_iter(team.history().unwrap().into_iter().map(|entry| entry.id));
        ids.sort();
        prop_assert_eq!(ids_in(&afterwards), ids);

        let journal = fs::read(story.world.journal()).unwrap();
        let header = journal.iter().position(|byte| *byte == b'\n').unwrap() + 1;
        for cut in cuts {
            let kept = &journal[..header + cut.index(journal.len() - header + 1)];
            fs::write(story.world.journal(), kept).unwrap();
            let resumed = story.world.caught_up();
            let whole_lines = kept[header..].iter().filter(|byte| **byte == b'\n').count();
            prop_assert_eq!(&resumed[..whole_lines], &live[..whole_lines]);
            story.check_timeline(&resumed, &format!("resumed after {whole_lines}"))?;
        }
    }
}
