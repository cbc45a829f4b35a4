//! The payload types. Each key is named once, for reading, writing and building alike.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    UnknownPayload,
    field::{self, Field, PayloadEntries, take},
};
use crate::{json::Object, model::reflect::*};

/// `required` fields are the constructor's arguments, and a payload without one is unknown.
/// `defaulted` ones are always written and read as empty when absent. `optional` ones are left out.
macro_rules! payloads {
    ($(
        $(#[doc = $doc:literal])*
        $wire:literal => $name:ident {
            required { $($(#[doc = $r_doc:literal])* $r:ident: $r_type:ty = $r_key:literal,)* }
            defaulted { $($(#[doc = $d_doc:literal])* $d:ident: $d_type:ty = $d_key:literal,)* }
            optional { $($(#[doc = $o_doc:literal])* $o:ident: $o_type:ty = $o_key:literal,)* }
        }
    )*) => {
        /// The typed content of a control message.
        #[derive(Clone, Debug, Eq, Hash, PartialEq, serde::Deserialize)]
        #[serde(tag = "type")]
        #[non_exhaustive]
        pub enum Payload {
            $($(#[doc = $doc])* #[serde(rename = $wire)] $name($name),)*
            /// Any other type.
            #[serde(rename = "unknown")]
            Unknown(UnknownPayload),
        }

        reflect!(Payload: Shape::Union(&UnionShape {
            name: "Payload",
            docs: &[
                " The typed content of a control message.",
                " Sending one fills in its sender, time and request id where they are empty.",
            ],
            cases: &[$($name::RECORD,)* UnknownPayload::RECORD],
        }), |payload| match payload {
            $(Self::$name(payload) => payload.view(),)*
            Self::Unknown(payload) => payload.view(),
        });

        impl Payload {
            pub(super) const NAMES: &[&str] = &[$($wire),*];

            /// Its `type`, such as `shutdown_request`.
            pub fn type_name(&self) -> &str {
                match self {
                    $(Self::$name(_) => $wire,)*
                    Self::Unknown(unknown) => &unknown.type_name,
                }
            }

            pub(crate) fn read(type_name: &str, fields: &Object) -> Option<Self> {
                let mut extra = fields.clone();
                if type_name == "permission_response" {
                    field::flatten_permission(&mut extra)?;
                }
                match type_name {
                    $($wire => Some(Self::$name($name {
                        $($r: take(&mut extra, $r_key)??,)*
                        $($d: take(&mut extra, $d_key)?.unwrap_or_default(),)*
                        $($o: take(&mut extra, $o_key)?,)*
                        extra,
                    })),)*
                    _ => None,
                }
            }

            pub(crate) fn entries(&self) -> PayloadEntries<'_> {
                let mut entries = PayloadEntries::new();
                let extra = match self {
                    $(Self::$name(payload) => {
                        entries.extend([
                            $(($r_key, payload.$r.write()),)*
                            $(($d_key, payload.$d.write()),)*
                        ]);
                        $(entries.extend(payload.$o.as_ref().map(|value| ($o_key, value.write())));)*
                        &payload.extra
                    })*
                    Self::Unknown(unknown) => &unknown.fields,
                };
                let own: Vec<&str> = entries.iter().map(|(key, _)| *key).collect();
                let extra = extra.iter().filter(|(key, _)| !own.contains(&key.as_str()));
                entries.extend(extra.map(|(key, value)| (key.as_str(), value.clone())));
                match self {
                    Self::PermissionResponse(response) => field::nest_permission(entries, response.allowed),
                    _ => entries,
                }
            }
        }

        $(
            record! {
                $(#[doc = $doc])*
                #[derive(Default, Eq, Hash)]
                pub struct $name tagged ("type", $wire) {
                    $($(#[doc = $r_doc])* pub $r: $r_type,)*
                    $($(#[doc = $d_doc])* pub $d: $d_type = default,)*
                    $($(#[doc = $o_doc])* pub $o: Option<$o_type> = default,)*
                    /// Keys that Hive does not know.
                    pub extra: Object = default,
                }
            }

            impl $name {
                /// The payload with only what it cannot do without.
                pub fn new($($r: impl Into<$r_type>),*) -> Self {
                    Self { $($r: $r.into(),)* ..Self::default() }
                }

                $($(#[doc = $d_doc])*
                #[must_use]
                pub fn $d(self, $d: impl Into<$d_type>) -> Self {
                    Self { $d: $d.into(), ..self }
                })*

                $($(#[doc = $o_doc])*
                #[must_use]
                pub fn $o(self, $o: impl Into<$o_type>) -> Self {
                    Self { $o: Some($o.into()), ..self }
                })*
            }

            impl From<$name> for Payload {
                fn from(payload: $name) -> Self {
                    Self::$name(payload)
                }
            }
        )*
    };
}

payloads! {
    /// Tells a member that it now owns a task.
    "task_assignment" => TaskAssignment {
        required {
            /// The task's id.
            task_id: String = "taskId",
            /// The task's subject.
            subject: String = "subject",
        }
        defaulted {
            /// The task's description.
            description: String = "description",
            /// Who assigned it.
            assigned_by: String = "assignedBy",
        }
        optional {
            /// When it was assigned.
            timestamp: Timestamp = "timestamp",
        }
    }

    /// Tells the lead that a member's turn has ended.
    "idle_notification" => IdleNotification {
        required {}
        defaulted {
            /// The member.
            sender: String = "from",
        }
        optional {
            /// When it went idle.
            timestamp: Timestamp = "timestamp",
            /// Why, such as `available`. It is `interrupted` or `failed` if the turn did not
            /// complete.
            idle_reason: String = "idleReason",
            /// `[to <peer>] <summary>`, after a message to a peer.
            summary: String = "summary",
            /// The turn's last words.
            result: String = "result",
            /// What went wrong, if the turn failed. An agent that Hive runs gives the API's error
            /// and the end of its standard error.
            failure_reason: String = "failureReason",
        }
    }

    /// Asks a member to shut down.
    "shutdown_request" => ShutdownRequest {
        required {}
        defaulted {
            /// The id that the answer carries.
            request_id: String = "requestId",
            /// Who asks.
            sender: String = "from",
        }
        optional {
            /// Why.
            reason: String = "reason",
            /// When it was asked.
            timestamp: Timestamp = "timestamp",
        }
    }

    /// A member agrees to shut down.
    "shutdown_approved" => ShutdownApproved {
        required {
            /// The request's id.
            request_id: String = "requestId",
        }
        defaulted {
            /// The member.
            sender: String = "from",
        }
        optional {
            /// When it agreed.
            timestamp: Timestamp = "timestamp",
            /// The terminal pane for the lead to close.
            pane_id: String = "paneId",
            /// How the member runs, such as `tmux`.
            backend_type: String = "backendType",
        }
    }

    /// A member refuses to shut down.
    "shutdown_rejected" => ShutdownRejected {
        required {
            /// The request's id.
            request_id: String = "requestId",
            /// Why it refuses.
            reason: String = "reason",
        }
        defaulted {
            /// The member.
            sender: String = "from",
        }
        optional {
            /// When it refused.
            timestamp: Timestamp = "timestamp",
        }
    }

    /// A member asks the lead to approve its plan.
    "plan_approval_request" => PlanApprovalRequest {
        required {
            /// The plan.
            plan_content: String = "planContent",
        }
        defaulted {
            /// The id that the answer carries.
            request_id: String = "requestId",
            /// The member.
            sender: String = "from",
            /// The file that holds the plan.
            plan_file_path: String = "planFilePath",
        }
        optional {
            /// When it was asked.
            timestamp: Timestamp = "timestamp",
        }
    }

    /// The lead's answer to a plan.
    "plan_approval_response" => PlanApprovalResponse {
        required {
            /// The request's id.
            request_id: String = "requestId",
            /// Whether the member may go ahead.
            approved: bool = "approved",
        }
        defaulted {}
        optional {
            /// What to change.
            feedback: String = "feedback",
            /// The permission mode to work in.
            permission_mode: String = "permissionMode",
            /// When it was answered.
            timestamp: Timestamp = "timestamp",
        }
    }

    /// A member asks the lead whether it may use a tool.
    "permission_request" => PermissionRequest {
        required {
            /// The tool, such as `Bash`.
            tool_name: String = "tool_name",
        }
        defaulted {
            /// The id that the answer carries.
            request_id: String = "request_id",
            /// The member.
            agent_id: String = "agent_id",
            /// The id of the model's tool call.
            tool_use_id: String = "tool_use_id",
            /// What the call does, in words.
            description: String = "description",
            /// The tool's arguments.
            input: Object = "input",
            /// Rules that would allow such calls from now on.
            permission_suggestions: Vec<Value> = "permission_suggestions",
        }
        optional {
            /// What the client's safety check objects to, if it has flagged the call, such as a write
            /// to a git hook. Leave such a call to a person. Only a spawned agent's request has this and
            /// the fields below.
            safety_warning: String = "safety_warning",
            /// Why the client asks, if it has more to say than that the tool needs a permission.
            decision_reason: String = "decision_reason",
            /// The client's word for that reason, such as `safetyCheck`, `workingDir` or `rule`.
            decision_reason_type: String = "decision_reason_type",
            /// The path that a command may not touch unasked.
            blocked_path: String = "blocked_path",
            /// The user's own `ask` rule that has made it ask.
            matched_ask_rule: Object = "matched_ask_rule",
            /// Whether the call needs more than a yes or a no, as a question to the user does.
            requires_user_interaction: bool = "requires_user_interaction",
            /// Whether a rule for such calls would allow too much.
            suppress_always_allow_rule: bool = "suppress_always_allow_rule",
        }
    }

    /// The lead's answer to a permission request.
    "permission_response" => PermissionResponse {
        required {
            /// The request's id.
            request_id: String = "request_id",
            /// Whether the tool may run.
            allowed: bool = "allowed",
        }
        defaulted {
            /// Rules to apply from now on.
            permission_updates: Vec<Value> = "permission_updates",
        }
        optional {
            /// The arguments to run it with.
            updated_input: Object = "updated_input",
            /// Why it may not run.
            error: String = "error",
        }
    }

    /// Tells the lead that a member has ended.
    "teammate_terminated" => TeammateTerminated {
        required {
            /// The notice, in words.
            message: String = "message",
        }
        defaulted {}
        optional {}
    }
}
