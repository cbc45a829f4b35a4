//! The fold: what one agent's rows add up to, whether they are its transcript or its client's output.
//!
//! It takes each row's items, and keeps `facts`, which a later row can change, and `records`, which
//! only grow. `turns` decides where turns end, after `order` has put late rows in their places, `calls`
//! pairs calls with their results, and `responses` decides which rows are one response. It reads no file
//! and no clock. Of all texts, it keeps only those of mail, of background work and of a result that waits
//! for its call: a step has the offset of its row instead.

mod calls;
pub(crate) mod early_results;
pub(crate) mod facts;
mod order;
pub(crate) mod records;
pub(crate) mod responses;
pub(crate) mod turns;

use std::sync::Arc;

use jiff::Timestamp;

use self::{
    calls::UnpairedCalls,
    facts::{Opening, RowContext, SharedFacts, TeamTag},
    order::{OrderedRow, RowOrder},
    records::{MailRecord, MailTrace, Records, StepKind, StepPosition},
    responses::{OpenResponses, Response},
    turns::{RowAt, TurnEnd, TurnSigns},
};
use crate::{
    clock,
    format::{
        KeySet, fingerprint,
        journal::SourceKey,
        releases::TRANSCRIPT_DELAY,
        short_digest,
        transcript::{
            direct::{Shown, ShownMail},
            glance::{self, WithoutSpend},
            item::{self, Item, TurnItem},
            row::{Kind, Row},
            spend::ResponseSpend,
            task_event::TaskEvent,
        },
    },
    json::Raw,
    model::MessageRoute,
};

/// About how many rows come between two responses.
const TIP_ROWS: usize = 14;

/// What a conversation is read for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Detail {
    #[default]
    Everything,
    /// The same, from a client that is known to write its rows in order.
    InOrder,
    /// Usage alone. Most tool results and attachments are then not even parsed.
    Counts,
    /// The turns and the spend in a headless client's output.
    Stream,
}

#[derive(Default)]
pub(crate) struct Conversation {
    pub(crate) facts: SharedFacts,
    /// What has been added since its owner last took these.
    pub(crate) records: Records,
    pub(crate) detail: Detail,
    /// The name of its file, which is part of the key of a row without an id.
    file_name: String,
    responses: OpenResponses,
    subagent_responses: OpenResponses,
    /// In a stream, the response that is being written. It counts
    /// once it has a part or has been cut off, so that no budget stops what is paid for already.
    streaming: Vec<Response>,
    calls: UnpairedCalls,
    /// The fingerprints of the ids of the subagents that its notes of progress have named.
    subagents: KeySet<u64>,
    order: RowOrder,
    /// The last prompt or response, and the rows that follow from it.
    tip: KeySet<u64>,
    /// The commands that have been run during the present turn. They are no part of it, so they follow it.
    commands: Vec<RowAt>,
    has_own_response: bool,
    frames_seen: usize,
    latest: Option<Timestamp>,
}

/// The row that is being taken in, and its steps so far.
struct CurrentRow<'a> {
    row: &'a Row<'a>,
    context: RowContext,
    ordered: OrderedRow,
    mail_count: u64,
}

/// What journals know a row by. The copies of a row in other files have its id too.
pub(crate) fn row_key(row: &Row<'_>, file_name: &str, offset: u64) -> SourceKey {
    match row.uuid {
        Some(id) => SourceKey::of(&[id.bytes()]),
        None => SourceKey::of(&[file_name.as_bytes(), row.object().bytes()]).part("offset", offset),
    }
}

impl Conversation {
    pub(crate) fn new(file_name: &str, detail: Detail) -> Self {
        let mut conversation = Self { file_name: file_name.to_owned(), detail, ..Self::default() };
        conversation.facts.turns.has_verdicts = detail == Detail::Stream;
        conversation
    }

    /// Whether the line need not be parsed, since only counts are wanted and it cannot change them.
    pub(crate) fn passes_over(&mut self, line: &[u8]) -> bool {
        if self.detail != Detail::Counts || !self.facts.head.is_complete {
            return false;
        }
        match glance::without_spend(line) {
            Some(WithoutSpend::ToolResult) if self.calls.passes_over_result(line) => {
                self.responses.note_result();
                true
            }
            Some(WithoutSpend::Progress) => {
                glance::subagent(line).is_none_or(|id| self.subagents.contains(&fingerprint(id)))
            }
            kind => kind == Some(WithoutSpend::Context),
        }
    }

    /// Takes in the row at that offset. `now` is its time if neither it nor an earlier row has one.
    pub(crate) fn take(&mut self, row: &Row<'_>, offset: u64, now: Timestamp) {
        let mut items = Vec::new();
        item::decode(row, self.keeps_steps(), &mut items);
        let mut current = self.begin(row, &items, offset, now);
        // A call's key has its response's in it.
        let spend =
            items.iter().find_map(|item| if let Item::Spend(it) = item { Some(it) } else { None });
        let response = spend.and_then(|spend| self.spend(spend, &current));
        if let Some(key) = response.filter(|_| self.keeps_steps()) {
            current.ordered.steps.push(StepKind::Response(key));
        }
        for item in items {
            match item {
                Item::Turn(turn) => {
                    current.ordered.can_branch = turn.can_branch(current.row);
                    self.facts.has_dequeued = false;
                    self.note_turn_item(turn, &mut current);
                }
                Item::Typed(_) | Item::Text(..) => current.has_content(),
                Item::Mail(mail) => self.shown(*mail, &mut current),
                Item::Call(_, call) => self.call(&call, response, &mut current),
                Item::Result(block, result) => self.result(block, result, &mut current),
                Item::Spend(_) => {}
                Item::ResponseStarted(spend) => {
                    self.end_response();
                    self.responses.take(&spend, current.context, &mut self.streaming);
                }
                Item::ResponseEnded(tokens) => {
                    if let Some(response) = self.streaming.first_mut() {
                        response.tokens = response.tokens.merged(tokens);
                    }
                    self.end_response();
                }
                Item::Background(event) => self.background(event, &mut current),
                Item::Subagent(id) => {
                    if self.subagents.insert(fingerprint(id.as_bytes())) {
                        self.records.agents.push((id, None));
                    }
                }
                Item::Closed(total) => {
                    (self.facts.client_total, self.facts.is_closed) = (total, true)
                }
                Item::Dequeued => self.facts.has_dequeued = true,
                Item::PromptBlocked => {
                    self.facts.prompt_blocked_at = Some(current.ordered.at.time);
                    self.facts.has_dequeued = false;
                }
                Item::Compaction(_) => current.ordered.steps.push(StepKind::Compaction),
                // Only those who browse need these.
                Item::Thinking(_)
                | Item::Image(_)
                | Item::Notice(_)
                | Item::RateLimited
                | Item::Summary(_)
                | Item::UsersTitle(_)
                | Item::ClientsTitle(_)
                | Item::Leaf(..) => {}
            }
        }
        match self.detail {
            Detail::Counts => {}
            Detail::InOrder | Detail::Stream => self.take_in_order(current.ordered),
            Detail::Everything => {
                self.order.add(current.ordered);
                self.take_ready_rows();
            }
        }
    }

    /// Takes in what a stream says of a turn's start or end, and gives that end.
    pub(crate) fn take_turn_item(&mut self, item: TurnItem, now: Timestamp) -> Option<TurnEnd> {
        self.end_response();
        self.responses.note_prompt(Some(now));
        self.facts.turns.take(item, RowAt { time: now, offset: 0 })
    }

    /// Counts the response that a stream is writing, since no more of it will come.
    pub(crate) fn end_response(&mut self) {
        self.records.responses.append(&mut self.streaming);
    }

    /// Whether a silence or a sign from its process could still add a step.
    pub(crate) fn is_unsettled(&self) -> bool {
        self.order.is_holding() || self.facts.turns.is_open()
    }

    /// Gives up the rows that should have come by now, and ends a turn that those signs say is over.
    /// It returns the time at which either is next due.
    pub(crate) fn settle(&mut self, signs: &TurnSigns, now: Timestamp) -> Option<Timestamp> {
        let release_at = clock::after(signs.quiet_since, TRANSCRIPT_DELAY);
        if self.order.is_holding() && release_at > now && !signs.is_last {
            return Some(release_at);
        }
        self.order.release();
        self.take_ready_rows();
        let end = self.facts.turns.settle(signs, now);
        self.add_end(end);
        self.facts.turns.ends_at(signs)
    }

    fn keeps_steps(&self) -> bool {
        matches!(self.detail, Detail::Everything | Detail::InOrder)
    }

    /// Notes what the row says about whose file this is.
    fn begin<'a>(
        &mut self,
        row: &'a Row<'a>,
        items: &[Item<'_>],
        offset: u64,
        now: Timestamp,
    ) -> CurrentRow<'a> {
        let team = row.team.and_then(|team| team.as_str());
        // Only a session's first rows can be copies. A later mark is that of a request which was
        // made before a clear and answered after it.
        let is_copy = !self.has_own_response && !row.is_nested() && row.is_marked_as_copy();
        let time = row.time().or((self.detail == Detail::Stream).then_some(now));
        let context = RowContext { time, team: TeamTag::of(team.as_deref()), is_copy, offset };
        let id_of = |id: Option<Raw<'_>>| {
            id.filter(|_| self.keeps_steps()).map(|id| fingerprint(id.bytes()))
        };
        let (id, parent) = (id_of(row.uuid), id_of(row.follows()));
        let could_be_teammate =
            self.facts.opening != Some(Opening::Prompt) || self.facts.continues.is_some();
        if could_be_teammate && row.is_nested() {
            self.records.row_ids.extend(id);
        }
        if matches!(row.kind, Kind::User | Kind::Assistant | Kind::Attachment) {
            let frame = items.iter().find_map(|item| match item {
                Item::Mail(mail)
                    if mail.route == MessageRoute::Team && mail.shown != Shown::Bare =>
                {
                    Some(&mail.frame)
                }
                _ => None,
            });
            self.facts.identify(row, frame, context);
            if let Some(team) = &team {
                self.facts.name_team(team);
            }
            self.latest = self.latest.max(time);
        }
        let at = RowAt { time: time.or(self.latest).unwrap_or(now), offset };
        let is_linked = (parent.is_some() || row.is_root) && !row.is_nested() && !row.is_sidechain;
        CurrentRow {
            row,
            context,
            ordered: OrderedRow { id, parent, is_linked, at, ..OrderedRow::default() },
            mail_count: 0,
        }
    }

    fn note_turn_item(&mut self, item: TurnItem, current: &mut CurrentRow<'_>) {
        let CurrentRow { row, context, .. } = *current;
        match &item {
            TurnItem::ToolResult => self.responses.note_result(),
            _ if row.kind != Kind::User => {}
            _ if row.is_meta => self.responses.note_result(),
            _ => self.responses.note_prompt(context.time),
        }
        if matches!(row.kind, Kind::User | Kind::Assistant) {
            self.facts.note_activity(context);
            self.facts.is_closed &= row.kind != Kind::User;
        }
        if self.keeps_steps() && (!self.facts.turns.is_open() || item == TurnItem::Prompt) {
            self.facts.note_prompt(row);
        }
        current.ordered.turn = Some(item);
    }

    /// Gives the response's key, unless another session has paid for it.
    fn spend(&mut self, spend: &ResponseSpend<'_>, current: &CurrentRow<'_>) -> Option<SourceKey> {
        let context = current.context;
        let (facts, records) = (&mut *self.facts, &mut self.records.responses);
        if spend.subagent.is_some() {
            return (!context.is_copy)
                .then(|| self.subagent_responses.take(spend, context, records));
        }
        facts.first_response = facts.first_response.or(context.time);
        (facts.client_total, facts.is_closed) = (None, false);
        if context.is_copy {
            facts.copied_from.extend(current.row.copied_from());
            return None;
        }
        self.has_own_response = true;
        Some(self.responses.take(spend, context, records))
    }

    fn shown(&mut self, mail: ShownMail, current: &mut CurrentRow<'_>) {
        if mail.route == MessageRoute::Team {
            self.facts.note_mail(&mail.frame, current.context);
        }
        let row_id = current.row.uuid.map(|id| id.bytes()).unwrap_or_default();
        let id =
            format!("seen-{}", short_digest(&[row_id, self.frames_seen.to_string().as_bytes()]));
        self.frames_seen += 1;
        let number = current.next_mail_number();
        self.add_mail((MailTrace::Shown(mail), number, id, current.context.time), current);
    }

    fn add_mail(
        &mut self,
        (trace, number, derived_id, time): (MailTrace, u64, String, Option<Timestamp>),
        current: &mut CurrentRow<'_>,
    ) {
        // Usage needs the prompts of teammates too, to tell whose each file is.
        if self.keeps_steps() || matches!(trace, MailTrace::Spawned(..)) {
            let RowContext { team, offset, .. } = current.context;
            let row = row_key(current.row, &self.file_name, offset);
            let record = Arc::new(MailRecord { row, number, derived_id, team, time, trace });
            self.records.mail.push(Arc::clone(&record));
            current.ordered.steps.push(StepKind::Mail(record));
        }
    }

    fn background(&mut self, event: TaskEvent, current: &mut CurrentRow<'_>) {
        let (time, event) =
            (self.latest.unwrap_or_default().max(current.ordered.at.time), Arc::new(event));
        self.records.background.push((time.as_millisecond(), Arc::clone(&event)));
        current.ordered.steps.push(StepKind::Background(event));
    }

    fn take_ready_rows(&mut self) {
        let mut ready = std::mem::take(&mut self.order.ready);
        for row in ready.drain(..) {
            self.take_in_order(row);
        }
        self.order.ready = ready;
    }

    fn take_in_order(&mut self, row: OrderedRow) {
        let may_rewind = self.take_link(&row);
        let OrderedRow { at, turn, steps, .. } = row;
        let earlier_end = turn.as_ref().and_then(|item| self.facts.turns.end_before(item, at));
        self.add_end(earlier_end);
        if may_rewind {
            self.add_step(at, StepKind::Fork);
        }
        if turn.is_some() {
            self.facts.written_until = self.facts.written_until.max(Some(at.time));
        }
        let is_command = matches!(turn, None | Some(TurnItem::Command));
        for kind in steps {
            match kind {
                StepKind::Content if is_command => self.commands.push(at),
                kind => self.add_step(at, kind),
            }
        }
        let end = turn.and_then(|item| self.facts.turns.take(item, at));
        self.add_end(end);
    }

    /// Whether the row is a prompt that does not follow from the last prompt or response.
    fn take_link(&mut self, row: &OrderedRow) -> bool {
        let Some(id) = row.id.filter(|_| row.is_linked) else { return false };
        let follows = row.parent.is_some_and(|parent| self.tip.contains(&parent));
        let is_fork = row.can_branch && !follows && !self.tip.is_empty();
        if row.can_branch || matches!(row.turn, Some(TurnItem::Response(_))) {
            self.tip.clear();
            self.tip.shrink_to(TIP_ROWS);
            self.tip.insert(id);
        } else if follows {
            self.tip.insert(id);
        }
        is_fork
    }

    fn add_end(&mut self, end: Option<TurnEnd>) {
        if let Some(end) = end {
            self.add_step(end.at, StepKind::End(end.position));
        }
        if !self.facts.turns.is_open() {
            for at in std::mem::take(&mut self.commands) {
                self.add_step(at, StepKind::Content);
            }
        }
    }

    fn add_step(&mut self, RowAt { time, offset }: RowAt, kind: StepKind) {
        if self.keeps_steps() {
            self.records.steps.push(StepPosition { millis: time.as_millisecond(), offset, kind });
        }
    }
}

impl CurrentRow<'_> {
    /// One step stands for all of a row's prompt, words and calls, and for the server's results of these.
    fn has_content(&mut self) {
        if !self
            .ordered
            .steps
            .iter()
            .any(|it| matches!(it, StepKind::Content | StepKind::Response(_)))
        {
            self.ordered.steps.push(StepKind::Content);
        }
    }

    fn next_mail_number(&mut self) -> u64 {
        self.mail_count += 1;
        self.mail_count - 1
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::{Value, json};

    use super::{turns::ProcessSign, *};

    const VERSION: &str = "9.9.9";

    /// That many milliseconds into a test. It is later than any team that a test makes.
    pub(crate) fn at(millis: i64) -> Timestamp {
        clock::from_millisecond(4_000_000_000_000 + millis)
    }

    pub(crate) fn with(mut row: Value, more: Value) -> Value {
        row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        row
    }

    pub(crate) fn user(content: impl Into<Value>) -> Value {
        json!({"type": "user", "version": VERSION, "message": {"content": content.into()}})
    }

    pub(crate) fn response(block: Value, stop: Option<&str>) -> Value {
        let usage = json!({"input_tokens": 1, "output_tokens": 1});
        let message =
            json!({"model": "m", "content": [block], "stop_reason": stop, "usage": usage});
        json!({"type": "assistant", "version": VERSION, "message": message})
    }

    fn attachment(attachment: Value) -> Value {
        json!({"type": "attachment", "attachment": attachment})
    }

    /// The row that a word of a table stands for.
    pub(crate) fn row(word: &str) -> Value {
        let text = |text| json!({"type": "text", "text": text});
        let call = |kind| json!({"type": kind, "id": "t", "name": "Bash", "input": {}});
        let note = |words| with(user(words), json!({"isMeta": true}));
        match word {
            "prompt" => user("Go"),
            "command" => user("<command-name>/context</command-name>"),
            "queued" => attachment(json!({"type": "queued_command", "prompt": "And this"})),
            "answer" => response(text("Done"), Some("end_turn")),
            "empty" => response(text(""), Some("end_turn")),
            "text" => response(text("So"), None),
            "too_long" => response(text("So"), Some("max_tokens")),
            "call" => response(call("tool_use"), Some("tool_use")),
            "server_call" => response(call("server_tool_use"), None),
            "result" => user(json!([{"type": "tool_result", "tool_use_id": "t"}])),
            "escape" => user("[Request interrupted by user]"),
            "error" => with(response(text("No"), None), json!({"isApiErrorMessage": true})),
            "resumed" => json!({"type": "assistant", "message": {"model": "<synthetic>"}}),
            "go_on" => note("[Your previous response had no words]"),
            "hook_says_no" => note("Stop hook feedback:\nNo"),
            "hooks_ran" => json!({"type": "system", "subtype": "stop_hook_summary"}),
            "hook_halts" => attachment(json!({"type": "hook_stopped_continuation"})),
            "duration" => json!({"type": "system", "subtype": "turn_duration"}),
            "value" => attachment(json!({"type": "structured_output", "data": {"n": 4}})),
            _ => panic!("no row is called {word}"),
        }
    }

    /// Plays words such as `answer@20`, each at its millisecond, and gives a word for each step. Beside
    /// rows, there are signs of the process and `look`. `call@20<result@25` is written before its parent.
    fn play(script: &str) -> Vec<String> {
        let (mut conversation, mut signs) = (Conversation::default(), TurnSigns::default());
        let (mut words, mut steps) = (Vec::new(), Vec::new());
        for event in script.split_whitespace() {
            let (event, parent) =
                event.split_once('<').map_or((event, None), |(a, b)| (a, Some(b)));
            let (word, millis) = event.split_once('@').unwrap();
            let now = at(millis.parse().unwrap());
            match word {
                "look" => _ = conversation.settle(&signs, now),
                "busy" => signs.process = ProcessSign::Busy,
                "idle" => signs.process = ProcessSign::Idle { since: now, started: None },
                "unlisted" => signs.process = ProcessSign::Unlisted,
                "exit" => signs.process = ProcessSign::Exited,
                "notice" => signs.idle_notice = Some(now),
                _ => {
                    let links = json!({"uuid": event, "parentUuid": parent, "timestamp": now});
                    let line = with(row(word), links).to_string();
                    conversation.take(
                        &Row::parse(line.as_bytes()).unwrap(),
                        words.len() as u64,
                        now,
                    );
                    (signs.modified, signs.quiet_since) = (now, now);
                    words.push(word);
                }
            }
            for step in conversation.records.steps.drain(..) {
                steps.push(match step.kind {
                    StepKind::End(end) => format!("{}@{millis}", end.outcome),
                    StepKind::Background(_) => continue,
                    _ => words[step.offset as usize].to_owned(),
                });
            }
        }
        steps
    }

    #[test]
    fn every_turn_has_one_end_as_soon_as_that_is_certain() {
        for (script, ends) in [
            ("prompt@0 answer@10 look@10 look@99999", "completed@10"),
            ("prompt@0 call@10 result@20 look@99999 answer@99999 look@99999", "completed@99999"),
            ("prompt@0 server_call@10 answer@20 look@20", "completed@20"),
            ("prompt@0 call@10 queued@15 result@20 answer@30 look@30", "completed@30"),
            ("prompt@0 prompt@1 answer@10 look@10", "completed@10"),
            ("command@0 look@99999999", ""),
            // A row states the end.
            ("prompt@0 call@10 result@20 escape@20 look@99999", "interrupted@20"),
            ("prompt@0 error@10 duration@11 look@99999", "failed@10"),
            ("prompt@0 call@10 result@20 hook_halts@21", "halted@21"),
            // A later row shows it.
            ("prompt@0 text@10 prompt@20 answer@30 look@30", "completed@20 completed@30"),
            ("prompt@0 text@10 duration@11", "completed@11"),
            ("prompt@0 call@10 prompt@20", "cut_off@20"),
            ("prompt@0 call@10 result@20 resumed@30 prompt@40", "cut_off@40"),
            ("prompt@0 too_long@10 prompt@20", "halted@20"),
            ("prompt@0 prompt@5000", "interrupted@5000"),
            // A silence does.
            ("prompt@0 empty@10 look@309 look@310", "completed@310"),
            ("prompt@0 empty@10 look@100 go_on@200 answer@900 look@900", "completed@900"),
            ("prompt@0 call@10 value@20 result@20 look@30019 look@30020", "completed@30020"),
            ("prompt@0 notice@50 look@29999 look@30000", "cut_off@30000"),
            // A stop hook may carry the turn on, for as long as its process is busy.
            (
                "busy@0 prompt@0 answer@10 look@999 hook_says_no@1000 answer@1010 hooks_ran@1020",
                "completed@1020",
            ),
            ("busy@0 prompt@0 answer@10 look@20 idle@30 look@309 look@310", "completed@310"),
            // Only its process does.
            (
                "busy@0 prompt@0 call@10 look@99999999 exit@99999999 look@99999999",
                "cut_off@99999999",
            ),
            ("prompt@0 idle@500 look@2499 look@2500", "interrupted@2500"),
            ("idle@0 prompt@10 look@99999", ""),
            ("unlisted@0 prompt@0 call@10 look@10009 look@10010", "cut_off@10010"),
            ("prompt@0 text@10 exit@20 look@20", "completed@20"),
        ] {
            let steps = play(script).into_iter().filter(|step| step.contains('@'));
            assert_eq!(Vec::from_iter(steps).join(" "), ends, "{script}");
        }
    }

    #[test]
    fn steps_are_in_the_order_that_they_happened() {
        for (script, steps) in [
            ("prompt@0 result@20<call@10 call@10<prompt@0", "prompt call result"),
            ("answer@10<prompt@0 prompt@0 look@10", "prompt answer completed@10"),
            ("prompt@0 result@20<lost@10 look@319", "prompt"),
            ("prompt@0 result@20<lost@10 look@320", "prompt result"),
            (
                "prompt@0 call@10 command@20 result@30 answer@40 look@40",
                "prompt call result answer completed@40 command",
            ),
            ("prompt@0 answer@10 command@20", "prompt answer completed@20 command"),
        ] {
            assert_eq!(play(script).join(" "), steps, "{script}");
        }
    }
}
