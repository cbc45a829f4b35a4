"""Control messages. Sending one fills in its sender, time and request id where they are empty."""

from __future__ import annotations

from ._handle import module
from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any, ClassVar


class Payload(Record):
    """The typed content of a control message. `extra` holds keys that Hive does not know."""

    type: ClassVar[str]

    @staticmethod
    def parse(text: str) -> Payload | None:
        """Read a message's text. `None` unless it is a JSON object with a `type`."""
        return module._get("parse_payload", text=text)

    def to_text(self) -> str:
        """The compact JSON that goes in a message's text."""
        return module._get("payload_to_text", payload=self)


class TaskAssignment(Payload):
    """Tells a member that it now owns a task."""

    type = "task_assignment"
    task_id: str
    subject: str
    description: str = ""
    assigned_by: str = ""
    timestamp: datetime | None = None
    extra: dict[str, Any] = {}


class IdleNotification(Payload):
    """Tells the lead that a member's turn has ended."""

    type = "idle_notification"
    sender: str = ""
    timestamp: datetime | None = None
    idle_reason: str | None = None
    summary: str | None = None
    result: str | None = None
    failure_reason: str | None = None
    extra: dict[str, Any] = {}


class ShutdownRequest(Payload):
    """Asks a member to shut down."""

    type = "shutdown_request"
    request_id: str = ""
    sender: str = ""
    reason: str | None = None
    timestamp: datetime | None = None
    extra: dict[str, Any] = {}


class ShutdownApproved(Payload):
    """A member agrees to shut down."""

    type = "shutdown_approved"
    request_id: str
    sender: str = ""
    timestamp: datetime | None = None
    pane_id: str | None = None
    backend_type: str | None = None
    extra: dict[str, Any] = {}


class ShutdownRejected(Payload):
    """A member refuses to shut down."""

    type = "shutdown_rejected"
    request_id: str
    reason: str
    sender: str = ""
    timestamp: datetime | None = None
    extra: dict[str, Any] = {}


class PlanApprovalRequest(Payload):
    """A member asks the lead to approve its plan."""

    type = "plan_approval_request"
    plan_content: str
    request_id: str = ""
    sender: str = ""
    plan_file_path: str = ""
    timestamp: datetime | None = None
    extra: dict[str, Any] = {}


class PlanApprovalResponse(Payload):
    """The lead's answer to a plan."""

    type = "plan_approval_response"
    request_id: str
    approved: bool
    feedback: str | None = None
    permission_mode: str | None = None
    timestamp: datetime | None = None
    extra: dict[str, Any] = {}


class PermissionRequest(Payload):
    """A member asks the lead whether it may use a tool."""

    type = "permission_request"
    tool_name: str
    request_id: str = ""
    agent_id: str = ""
    tool_use_id: str = ""
    description: str = ""
    input: dict[str, Any] = {}
    permission_suggestions: list[Any] = []
    extra: dict[str, Any] = {}


class PermissionResponse(Payload):
    """The lead's answer to a permission request."""

    type = "permission_response"
    request_id: str
    allowed: bool
    permission_updates: list[Any] = []
    updated_input: dict[str, Any] | None = None
    error: str | None = None
    extra: dict[str, Any] = {}


class TeammateTerminated(Payload):
    """Tells the lead that a member has ended."""

    type = "teammate_terminated"
    message: str
    extra: dict[str, Any] = {}


class UnknownPayload(Payload):
    """A payload that Hive has no class for, kept whole: its `type`, and all its other keys."""

    type = "unknown"
    type_name: str
    fields: dict[str, Any] = {}
