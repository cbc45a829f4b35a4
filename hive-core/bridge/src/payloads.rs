//! Payloads, which travel in both directions.

use hive_core::{Object, Payload, UnknownPayload};

use crate::{
    Data, Failure,
    args::{Args, Argument},
};

/// Each row: the `type`, the struct, its required fields, those with defaults, and optional ones.
macro_rules! payloads {
    ($($wire:literal $name:ident [$($required:ident),*] [$($defaulted:ident),*] [$($optional:ident),*])*) => {
        impl From<Payload> for Data {
            fn from(payload: Payload) -> Self {
                let (wire, mut record) = match payload {
                    $(Payload::$name(payload) => ($wire, record!($name {
                        $($required: payload.$required,)*
                        $($defaulted: payload.$defaulted,)*
                        $($optional: payload.$optional,)*
                        extra: payload.extra,
                    })),)*
                    Payload::Unknown(UnknownPayload { type_name, fields, .. }) => {
                        ("unknown", record!(UnknownPayload { type_name, fields }))
                    }
                    other => return Failure::internal(other.type_name()).into(),
                };
                if let Self::Record(_, fields) = &mut record {
                    fields.insert(0, ("type", wire.into()));
                }
                record
            }
        }

        pub(crate) fn read(args: &mut Args) -> Result<Payload, Failure> {
            match &*args.take::<String>("type")? {
                $($wire => {
                    let mut payload = hive_core::$name::default();
                    $(payload.$required = args.take(stringify!($required))?;)*
                    $(payload.$defaulted = args.take::<Option<_>>(stringify!($defaulted))?.unwrap_or_default();)*
                    $(payload.$optional = args.take(stringify!($optional))?;)*
                    payload.extra = args.take::<Option<Object>>("extra")?.unwrap_or_default();
                    Ok(payload.into())
                })*
                "unknown" => {
                    let type_name: String = args.take("type_name")?;
                    Ok(UnknownPayload::new(type_name, args.take::<Option<Object>>("fields")?.unwrap_or_default()).into())
                }
                _ => Err(args.invalid("type", concat!("one of ", $($wire, ", ",)* "unknown"))),
            }
        }
    };
}

payloads! {
    "task_assignment" TaskAssignment [task_id, subject] [description, assigned_by] [timestamp]
    "idle_notification" IdleNotification [] [sender] [timestamp, idle_reason, summary, result, failure_reason]
    "shutdown_request" ShutdownRequest [] [request_id, sender] [reason, timestamp]
    "shutdown_approved" ShutdownApproved [request_id] [sender] [timestamp, pane_id, backend_type]
    "shutdown_rejected" ShutdownRejected [request_id, reason] [sender] [timestamp]
    "plan_approval_request" PlanApprovalRequest [plan_content] [request_id, sender, plan_file_path] [timestamp]
    "plan_approval_response" PlanApprovalResponse [request_id, approved] [] [feedback, permission_mode, timestamp]
    "permission_request" PermissionRequest
        [tool_name] [request_id, agent_id, tool_use_id, description, input, permission_suggestions] []
    "permission_response" PermissionResponse [request_id, allowed] [permission_updates] [updated_input, error]
    "teammate_terminated" TeammateTerminated [message] [] []
}

impl Argument for Payload {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        args.within(fields, read)
    }
}
