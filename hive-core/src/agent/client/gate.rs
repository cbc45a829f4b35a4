//! Asking the program's gate, such that no failure of it becomes a pass.
//!
//! The client lets a turn end after some blocks in a row, after a timeout, and after a value has been
//! delivered. So a turn counts as completed only if the gate's own last word on its end was a pass.
//! The call that delivers a value is shown to it as such an end, and not as a tool call, so that a
//! gate which allows only some tools does not refuse every value.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Client, ClientEvent, calls::OpenCalls};
use crate::{
    agent::connection::FunctionAnswer,
    error::Error,
    format::{
        hook::{PERMISSION_REQUEST, PRE_TOOL_USE, STOP},
        stream::{
            guard::guard_answer,
            input::{permission_line, refusal_line, response_line},
            schema::DELIVERY_TOOL,
        },
        transcript::{
            row::{Block, Row},
            tool::cut_input,
        },
    },
    json::{self, Object},
    model::{
        Denial, EntryKind, Hook, HookOutcome, PermissionRequest, PermissionResponse, StartCall,
        TurnOutcome,
    },
};

/// The keys that every hook's input has.
const COMMON_KEYS: [&str; 4] = ["session_id", "transcript_path", "cwd", "permission_mode"];

pub(super) struct Gate {
    function: StartCall<Hook, HookOutcome>,
    timeout: Duration,
    calls: OpenCalls<GateQuestion>,
    /// Those keys as the client last gave them, for the inputs that Hive makes.
    common: Object,
    was_asked: bool,
}

struct GateQuestion {
    /// The id of the client's request.
    id: String,
    hook: Hook,
    subject: GateSubject,
    asked_at: Instant,
}

enum GateSubject {
    Callback,
    /// The end of the turn that this call would bring.
    Delivery(Box<Hook>),
    Permission(Box<PermissionRequest>),
}

/// What the gate has said of the running turn's end.
#[derive(Default)]
pub(super) enum Clearance {
    #[default]
    Unasked,
    Given,
    /// With the reason. The model can still meet it.
    Withheld(String),
}

impl Gate {
    pub(super) fn new(function: StartCall<Hook, HookOutcome>, timeout: Duration) -> Self {
        Self { function, timeout, calls: OpenCalls::new(), common: Object::new(), was_asked: false }
    }

    pub(super) fn is_judging(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Cancels the call for the client's request of that id, or all. False if there was none.
    pub(super) fn withdraw(&mut self, id: Option<&str>) -> bool {
        !self.calls.cancel_where(|question| id.is_none_or(|id| id == question.id)).is_empty()
    }

    fn input_for(&self, event: &str, own: Value) -> Object {
        let mut input = self.common.clone();
        input.insert("hook_event_name".into(), event.into());
        if let Value::Object(own) = own {
            input.extend(own.into_iter().filter(|(_, value)| !value.is_null()));
        }
        input
    }
}

impl Clearance {
    /// Why the turn may not count as completed.
    pub(super) fn objection(&self) -> Option<String> {
        match self {
            Self::Unasked => Some("the gate was not asked whether it may finish".into()),
            Self::Given => None,
            Self::Withheld(reason) => Some(format!("the gate has not let it finish: {reason}")),
        }
    }
}

impl Client {
    pub(super) fn take_callback(&mut self, id: String, input: Object) {
        let Some(gate) = &mut self.gate else {
            return self.connection.refuse(refusal_line(&id, "There is no such hook"));
        };
        gate.was_asked = true;
        let common = input.iter().filter(|(key, _)| COMMON_KEYS.contains(&key.as_str()));
        gate.common = common.map(|(key, value)| (key.clone(), value.clone())).collect();
        let event = input.get("hook_event_name").and_then(Value::as_str);
        let is_cleared = matches!(self.turn.clearance, Clearance::Given);
        // The end that follows a delivery has been judged with that call.
        if event == Some(STOP) && is_cleared && !input.contains_key("last_assistant_message") {
            return self.connection.process.write(response_line(&id, json!({})));
        }
        if is_cleared && matches!(event, Some(STOP | PRE_TOOL_USE)) && is_own(&input) {
            self.turn.clearance = Clearance::Unasked;
        }
        match self.end_brought_by(&input) {
            Some((call, end)) => self.ask_gate(id, end, GateSubject::Delivery(call.into())),
            None => self.ask_gate(id, input, GateSubject::Callback),
        }
    }

    pub(super) fn ask_guard(&mut self, id: &str, hook: &Object) {
        let tool = hook.get("tool_name").and_then(Value::as_str).unwrap_or_default();
        let input = hook.get("tool_input").and_then(Value::as_object).cloned().unwrap_or_default();
        let verdict = self.guard.as_ref().map_or(Ok(None), |guard| guard.judge(tool, input));
        self.connection.refuse(response_line(id, guard_answer(verdict)));
    }

    pub(super) fn take_permission(
        &mut self,
        id: String,
        request: Box<PermissionRequest>,
        subagent: Option<String>,
    ) {
        self.add_entry(subagent.clone(), || EntryKind::PermissionRequested {
            tool_use_id: request.tool_use_id.clone(),
            request_id: None,
            tool: request.tool_name.clone(),
            input: cut_input(request.input.clone()).0,
        });
        let Some(gate) = &self.gate else {
            return self.events.push(ClientEvent::Permission(id, request));
        };
        let own = json!({
            "tool_name": request.tool_name,
            "tool_input": request.input,
            "tool_use_id": request.tool_use_id,
            "permission_suggestions": request.permission_suggestions,
            "safety_warning": request.safety_warning,
            "agent_id": subagent,
        });
        self.ask_gate(
            id,
            gate.input_for(PERMISSION_REQUEST, own),
            GateSubject::Permission(request),
        );
    }

    /// A setting that Hive does not know of could keep the client from calling its hooks.
    pub(super) fn check_gate_was_asked(&mut self, row: &Row<'_>) {
        let has_run =
            |block: &Block<'_>| matches!(block, Block::Result(it) if !it.failed && !it.is_server);
        if self.gate.as_ref().is_some_and(|gate| !gate.was_asked) && row.blocks.iter().any(has_run)
        {
            let reason = "the client has run a tool without asking the gate".to_owned();
            self.turn.verdict = Some((TurnOutcome::Failed, reason));
            self.interrupt();
        }
    }

    /// Refuses a request that nobody is there to answer.
    pub(crate) fn deny_unasked(&mut self, id: &str, request: PermissionRequest) {
        self.answer_permission(id, request, Err("Nobody is there to give permission".into()));
    }

    pub(in crate::agent) fn check_gate_timeouts(&mut self) {
        let Some(Gate { calls, timeout, .. }) = &mut self.gate else { return };
        let timeout = *timeout;
        for question in calls.cancel_where(|question| question.asked_at.elapsed() > timeout) {
            self.judge(question, Err(format!("it has given no verdict in {timeout:?}")));
        }
    }

    pub(super) fn take_verdict(&mut self, number: u64, verdict: Result<HookOutcome, String>) {
        if let Some(question) = self.gate.as_mut().and_then(|gate| gate.calls.close(number)) {
            self.judge(question, verdict);
        }
    }

    fn ask_gate(&mut self, id: String, input: Object, subject: GateSubject) {
        match (Hook::from_input(input), &mut self.gate) {
            (Ok(hook), Some(gate)) => {
                let (call, caller) = ((&gate.function, hook.clone()), &self.connection.caller);
                let question = GateQuestion { id, hook, subject, asked_at: Instant::now() };
                gate.calls.start(call, question, caller, FunctionAnswer::Gate);
            }
            // The client has been told to block if its hook fails.
            (Err(error), _) => {
                self.connection.refuse(refusal_line(&id, error.reason()));
                self.report(error);
            }
            (Ok(_), None) => {}
        }
    }

    fn judge(&mut self, question: GateQuestion, verdict: Result<HookOutcome, String>) {
        let GateQuestion { id, hook, subject, .. } = question;
        let check = |outcome: HookOutcome| {
            self.connection.limits.check_answer_size(outcome.text_bytes())?;
            hook.callback_answer(&outcome).map(|_| outcome)
        };
        let verdict = verdict
            .or_else(|words| self.connection.limits.check_answer_size(words.len()).and(Err(words)));
        let outcome = match verdict.and_then(check) {
            Ok(outcome) => outcome,
            Err(cause) => self.note_gate_failure(&hook, &subject, &cause),
        };
        self.note_outcome(&hook, &outcome);
        let is_pass = matches!(outcome, HookOutcome::Allow | HookOutcome::Approve(_));
        let answer = match subject {
            GateSubject::Permission(request) => {
                return self.judge_request(id, &hook, *request, outcome);
            }
            GateSubject::Delivery(call) if is_pass => self.answer_to(&call, HookOutcome::Allow),
            GateSubject::Delivery(call) => self.answer_to(&call, outcome),
            GateSubject::Callback => self.answer_to(&hook, outcome),
        };
        self.connection.process.write(response_line(&id, answer));
    }

    /// Gives the verdict that stands for the failure.
    fn note_gate_failure(
        &mut self,
        hook: &Hook,
        subject: &GateSubject,
        cause: &str,
    ) -> HookOutcome {
        let reason = format!("the gate has failed at {}: {cause}", hook.event);
        self.report(Error::conflict(&reason, "Mend the gate, or raise `gate_timeout`"));
        // The client has not checked a delivered value yet, so the model's next one may do.
        if hook.event.as_str() != STOP || matches!(subject, GateSubject::Delivery(..)) {
            return HookOutcome::Block(reason);
        }
        // Going on could not mend the gate, and would only cost more.
        self.turn.verdict.get_or_insert((TurnOutcome::Failed, reason.clone()));
        HookOutcome::Stop(reason)
    }

    fn note_outcome(&mut self, hook: &Hook, outcome: &HookOutcome) {
        let is_about_call = [PRE_TOOL_USE, PERMISSION_REQUEST].contains(&hook.event.as_str());
        match outcome {
            HookOutcome::Stop(reason) => {
                if self.is_in_turn() || self.job_line.is_some() {
                    let reason = format!("the gate has stopped it: {reason}");
                    self.turn.verdict.get_or_insert((TurnOutcome::Halted, reason));
                }
                // The answer alone would end only a subagent, and after a request not even that.
                if !is_own(&hook.input) || hook.event.as_str() == PERMISSION_REQUEST {
                    self.interrupt();
                }
            }
            _ if !is_own(&hook.input) => {}
            HookOutcome::Block(reason) if !is_about_call => {
                self.turn.clearance = Clearance::Withheld(reason.clone());
            }
            _ if hook.event.as_str() == STOP => self.turn.clearance = Clearance::Given,
            _ => {}
        }
    }

    /// For a call that delivers the turn's value: that call, and the input of a `Stop` event in its place.
    fn end_brought_by(&self, call: &Object) -> Option<(Hook, Object)> {
        let is_delivery = call.get("tool_name").is_some_and(|name| name == DELIVERY_TOOL);
        let schema = self.schema.as_ref().filter(|_| is_delivery && is_own(call))?;
        let value = call.get("tool_input").and_then(|it| schema.value_in(it.clone()));
        let own = json!({
            "stop_hook_active": matches!(self.turn.clearance, Clearance::Withheld(_)),
            "last_assistant_message": value.as_ref().map(json::compact).unwrap_or_default(),
            "value": value,
        });
        Some((Hook::from_input(call.clone()).ok()?, self.gate.as_ref()?.input_for(STOP, own)))
    }

    fn answer_to(&mut self, hook: &Hook, outcome: HookOutcome) -> Value {
        let answer = hook.callback_answer(&outcome).unwrap_or_default();
        if let HookOutcome::Block(reason) | HookOutcome::Stop(reason) = outcome
            && hook.event.as_str() == PRE_TOOL_USE
        {
            let text = |key| hook.input.get(key).and_then(Value::as_str).unwrap_or_default().into();
            let input = hook.input.get("tool_input").and_then(Value::as_object).cloned();
            self.events.push(ClientEvent::Denied(Denial {
                tool: text("tool_name"),
                tool_use_id: text("tool_use_id"),
                input: input.unwrap_or_default(),
                reason: Some(reason),
            }));
        }
        answer
    }

    fn judge_request(
        &mut self,
        id: String,
        hook: &Hook,
        request: PermissionRequest,
        outcome: HookOutcome,
    ) {
        match outcome {
            HookOutcome::Allow => self.events.push(ClientEvent::Permission(id, request.into())),
            HookOutcome::Approve(answers) => {
                let input = hook.approved_input(&answers).map(|it| it?.as_object().cloned());
                self.answer_permission(&id, request, input);
            }
            HookOutcome::Block(reason) | HookOutcome::Stop(reason) => {
                self.answer_permission(&id, request, Err(reason));
            }
        }
    }

    /// Allows the call, with another input if one is given, or refuses it for that reason.
    fn answer_permission(
        &mut self,
        id: &str,
        request: PermissionRequest,
        verdict: Result<Option<Object>, String>,
    ) {
        let PermissionRequest { tool_name: tool, tool_use_id, input, .. } = request;
        let (allowed, reason) = (verdict.is_ok(), verdict.as_ref().err().cloned());
        let (error, updated_input) = (reason.clone(), verdict.unwrap_or_default());
        let answer =
            PermissionResponse { error, updated_input, ..PermissionResponse::new(id, allowed) };
        self.connection.refuse(permission_line(id, &input, &answer));
        self.add_entry(None, || EntryKind::PermissionAnswered {
            tool_use_id: Some(tool_use_id.clone()),
            request_id: None,
            allowed,
            reason: reason.clone(),
        });
        if !allowed {
            self.events.push(ClientEvent::Denied(Denial { tool, tool_use_id, input, reason }));
        }
    }
}

/// Whether a hook's input is about the agent itself, and not about a subagent.
fn is_own(input: &Object) -> bool {
    !input.contains_key("agent_id")
}
