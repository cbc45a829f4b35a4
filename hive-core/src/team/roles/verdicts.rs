//! A lead's answers to requests for a permission, and to plans.

use super::{lead::Lead, participant::not_a};
use crate::{
    error::Result,
    json::Object,
    model::{
        Draft, Message, Payload, PermissionRequest, PermissionResponse, PlanApprovalResponse,
        Receipt,
    },
};

impl Lead {
    /// Lets the tool call of a permission request run, and acknowledges the request.
    ///
    /// ```
    /// use hive_core::Payload;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let (me, lead) = (team.join("linter")?, team.as_lead()?);
    /// # use std::time::Duration;
    /// # me.send("team-lead", hive_core::Draft::payload(hive_core::PermissionRequest::new("Read")))?;
    /// for message in &lead.receive(Duration::from_secs(60))? {
    ///     match &message.payload {
    ///         Some(Payload::PermissionRequest(it))
    ///             if it.tool_name == "Read" && it.safety_warning.is_none() => lead.allow(message)?,
    ///         Some(Payload::PermissionRequest(_)) => lead.deny(message, "Only read")?,
    ///         _ => continue,
    ///     };
    /// }
    /// # assert_eq!(me.receive(Duration::ZERO)?.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn allow(&self, request: &Message) -> Result<Receipt> {
        self.reply(request, Draft::payload(allowance(request)?))
    }

    /// [`allow`](Self::allow), but with other arguments for the tool.
    pub fn allow_with(&self, request: &Message, input: Object) -> Result<Receipt> {
        self.reply(request, Draft::payload(allowance(request)?.updated_input(input)))
    }

    /// [`allow`](Self::allow), and applies the request's `permission_suggestions`, so that the
    /// teammate does not ask again for such a call. Some of them change the project's settings. A
    /// request without any is allowed once, and so is one for which the client advises against a rule.
    pub fn allow_always(&self, request: &Message) -> Result<Receipt> {
        let asked = permission(request)?;
        let is_advised = asked.suppress_always_allow_rule != Some(true);
        let rules = if is_advised { asked.permission_suggestions.clone() } else { Vec::new() };
        self.reply(request, Draft::payload(allowance(request)?.permission_updates(rules)))
    }

    /// Refuses a permission request, and acknowledges it. The model is told the reason.
    ///
    /// If this handle's last answer allowed the request and is still unread, that is taken back.
    pub fn deny(&self, request: &Message, reason: &str) -> Result<Receipt> {
        let response =
            PermissionResponse::new(&permission(request)?.request_id, false).error(reason);
        self.reply(request, Draft::payload(response))
    }

    /// Approves a plan and acknowledges the request. The teammate goes on in that permission mode,
    /// or else in `default`.
    pub fn approve_plan(
        &self,
        request: &Message,
        permission_mode: Option<&str>,
    ) -> Result<Receipt> {
        let response = PlanApprovalResponse::new(plan_id(request)?, true)
            .permission_mode(permission_mode.unwrap_or("default"));
        self.reply(request, Draft::payload(response))
    }

    /// Sends a plan back with feedback, and acknowledges the request.
    pub fn reject_plan(&self, request: &Message, feedback: &str) -> Result<Receipt> {
        let response = PlanApprovalResponse::new(plan_id(request)?, false).feedback(feedback);
        self.reply(request, Draft::payload(response))
    }
}

fn permission(request: &Message) -> Result<&PermissionRequest> {
    match &request.payload {
        Some(Payload::PermissionRequest(request)) => Ok(request),
        _ => Err(not_a("permission_request", request)),
    }
}

fn allowance(request: &Message) -> Result<PermissionResponse> {
    let request = permission(request)?;
    // An empty input stands for the one that was asked for.
    Ok(PermissionResponse::new(&request.request_id, true).updated_input(Object::new()))
}

fn plan_id(request: &Message) -> Result<&str> {
    match &request.payload {
        Some(Payload::PlanApprovalRequest(request)) => Ok(&request.request_id),
        _ => Err(not_a("plan_approval_request", request)),
    }
}
