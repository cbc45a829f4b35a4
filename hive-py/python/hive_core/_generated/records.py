# Generated from the Rust types by `scripts/generate`. Do not edit it.

"""The values. Each is a snapshot of what a file held."""

from __future__ import annotations

from .._handle import decoded, module, used_prices
from .._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from datetime import datetime
    from pathlib import Path
    from typing import Any, ClassVar, Literal

    from .._errors import HiveError
    from .handles import (
        Hive,
        Team,
    )


class Activity(Record):
    """One tool call."""

    tool: str
    """The tool's name."""
    subject: str | None
    """The first line of its description, command, file, pattern, address, query or recipient."""
    timestamp: datetime | None
    """When it was called."""


class AgentExit(Record):
    """How an agent's process ended."""

    reason: Literal["stopped", "shutdown", "budget", "crashed", "orphaned"]
    """Why."""
    message: str
    """The same in words, with the agent's name."""
    code: int | None
    """Its exit code, if it gave one."""
    signal: int | None
    """The number of the signal that killed it, if one did."""
    stderr: str
    """The last 4 KiB of its standard error."""


class AgentRetry(Record):
    """A request to the API that has failed, and that an agent's client will try again."""

    attempt: int
    """How often it has failed."""
    max_retries: int
    """How often the client tries again before the turn fails."""
    error: str
    """The client's word for the cause, such as `rate_limit`, `overloaded` or `server_error`."""
    status: int | None
    """The HTTP status, if the API answered."""
    next_at: datetime
    """When the next try is due."""


class AgentStatus(Record):
    """An agent that Hive runs or has run, as any process can read it."""

    name: str
    """Its name."""
    state: Literal["starting", "idle", "working", "waiting", "stopped", "crashed"]
    """What it is doing. While its subagent runs in the background it is `working`, even after
    its idle notice.
    """
    pid: int | None
    """The id of its process, while that runs."""
    session_id: str
    """The session that holds its context."""
    tokens: int
    """The tokens that count against its budget: input, cached or not, and output. A subagent's
    count up to a second late.
    """
    dollars: float
    """What it has spent, by the client's own estimate."""
    exit: AgentExit | None
    """How its process last ended. Resuming does not clear it."""
    retry: AgentRetry | None = None
    """The request to the API that has failed, while it waits to try that again."""
    rate_limited_until: datetime | None = None
    """When the rate limit that it has met is reset. It is cleared by the model's next response."""


class Attention(Record):
    """Why a running session needs its user."""

    kind: Literal["permission", "question", "failed", "rate_limited"]
    """What has happened."""
    tool: str | None
    """The tool whose call waits."""
    detail: str | None
    """What that call is about, or the error."""


class BackgroundOutput(Record):
    """A stretch of a background task's output."""

    text: str
    """Up to 1 MiB. What is not UTF-8 reads as U+FFFD."""
    next_offset: int
    """Where to go on from."""
    finished: bool
    """The task has ended, and this is the last of its output."""


class BackgroundTask(Record, kw_only=True):
    """One run of a background command or agent.

    A run counts as `killed` when `TaskStop` ends it or its monitor expires. So does one that
    leaves a stream's list of running tasks, or whose lead's process exits, with no word of
    its end. Its `error` then says so, and a command's own process may still be running.

    A stream tells an end in two rows, so a poll between them lacks the summary. Transcripts
    give an agent's counters only at its end. The oldest clients list a teammate as a task
    that never ends.
    """

    id: str
    """The task's id, which it keeps when it is resumed."""
    run_id: str | None
    """What tells this run from the task's others. Only recent clients give one."""
    kind: str
    """What sort of work it is. It is "local_bash", "local_agent", "remote_agent",
    "in_process_teammate", "local_workflow", "monitor_mcp", "dream", or a word that Hive does
    not know.
    """
    state: str
    """How far it has come. It is "pending", "running", "paused", "completed", "failed",
    "killed", or a word that Hive does not know.
    """
    description: str | None
    """What it was started to do."""
    tool_use_id: str | None
    """The tool call that started it."""
    started_at: datetime | None
    """When it started. Older streams give no time."""
    ended_at: datetime | None
    """When it ended."""
    progress_tokens: int | None
    """An agent's latest input plus its summed output. This is not its spend."""
    tool_uses: int | None
    """How many tools an agent has called."""
    duration_ms: int | None
    """How long it has run, in milliseconds."""
    activity: str | None
    """What an agent was last doing."""
    output_file: Path | None
    """A command's output, or a link to an agent's transcript."""
    summary: str | None
    """How it ended, in words."""
    result: str | None
    """An agent's last answer."""
    error: str | None = None
    """Why it failed, or why it ended without anyone having stopped it."""
    has_ended: bool
    """Whether it has completed, failed or been killed."""


class Batch(Record):
    """Some of the lead's unread mail. It has up to 32 messages."""

    line: str | None
    """The stream-json line that gives `messages` to the model, if there are any. No text can
    close or forge the tag that frames it, or attach a file: an `@` that could has a
    backslash.
    """
    messages: list[Message]
    """The prose."""
    control: list[Message]
    """The control messages, which are for the caller and not for the model."""


class Content(Record):
    """The whole of an item or of a result."""

    text: str
    """Its text. For a tool call, that is its arguments as JSON."""
    images: list[Image]
    """Its images and documents."""


class ContextUsage(Record):
    """How full a session's or an agent's context is."""

    tokens: int | None
    """The input and the output of its latest response, or what a compaction since then has left.
    `None` if the client has not recorded that.
    """
    model: str | None
    """The model of its latest response."""
    fraction: float | None
    """The part of the window that this is, from 0 to 1. No transcript records the window's size,
    so for a session it is `None` unless you give that.
    """


class CostReport(Record):
    """What a usage cost, as far as the prices tell."""

    total: float
    """The sum of `models`. It is too low unless `unpriced` is empty."""
    models: dict[str, float]
    """The cost of each model that has a price."""
    unpriced: dict[str, str]
    """Each model whose cost is missing or too low, and why."""


class Delivery(Record):
    """How a broadcast went for one recipient: it has a receipt or an error."""

    recipient: str
    """The member."""
    receipt: Receipt | None
    """Its receipt."""
    error: HiveError | None
    """Why it got no message."""


class Denial(Record):
    """A tool call that a rule or the gate has refused, or that nobody was there to allow."""

    tool: str
    """The tool's name."""
    tool_use_id: str
    """The call's id."""
    input: dict[str, Any]
    """Its arguments."""
    reason: str | None
    """What the model was told, if that is known."""


class FileChange(Record):
    """A file that a session's tools have written or edited."""

    path: Path
    """The file."""
    diff: str
    """What they changed, as a unified diff. Where something else changed the file between two of
    their edits, a further diff starts from what that left.
    """
    added: int
    """The lines that the diff adds."""
    removed: int
    """The lines that it removes."""
    is_new: bool
    """Whether they created the file."""
    is_exact: bool
    """False if the transcript lacks the text before some edit. That part of the diff shows what
    was written, but may not apply.
    """


class Finding(Record):
    """One thing that is wrong. Beside running agents it can be an edit that is half done, so
    each repair looks again first.
    """

    kind: Literal[
        "damaged_file",
        "foreign_encoding",
        "bad_row",
        "hidden_task",
        "stale_lock",
        "jammed_lock",
        "leftover",
        "one_sided_dependency",
        "dangling_dependency",
        "dependency_cycle",
        "orphaned_task",
        "stranded_mail",
        "split_team",
        "oversized_inbox",
        "dead_lead",
        "unwritable_file",
        "future_time",
        "dead_peer",
    ]
    """What sort of thing."""
    path: Path
    """The file or folder."""
    row: int | None
    """The row's position, counted from 0, if it is about one row."""
    reason: str
    """What is wrong, in words."""
    remedy: str
    """What to do about it, or what repair does."""
    repairable: bool
    """Whether `Hive.repair` mends it. The others need a person's decision."""


class HistoryEntry(Record):
    """One message to one recipient.

    A failed send is no message, and a broadcast is one for each recipient. The prompt that
    starts a teammate in the lead's process is a message from the lead. Entries are ordered by
    time, but never against their order in an inbox.

    Older clients show a teammate its mail from `user` without a frame, so such a message is
    lost with the team's folder. They do not mark typed turns either, so a typed turn that is
    only a frame counts as mail. A recent client can show a message before it removes the row,
    and until then the frame is a second entry.
    """

    id: str
    """The message's id, or one derived from the transcript if nothing records that."""
    sender: str
    """Who sent it."""
    recipient: str
    """Who it was for."""
    text: str
    """Prose, or a payload's JSON. Relayed mail that is known only by its frame keeps the
    backslash before an escaped `@`.
    """
    summary: str | None
    """A few words that the client shows as a preview."""
    color: str | None
    """The sender's colour."""
    timestamp: datetime | None
    """When it was sent or, if only the recipient's transcript has it, when it was shown."""
    payload: Payload | None
    """The typed form of the text, if that is a JSON object with a `type`."""
    state: Literal["queued", "taken", "seen"]
    """How far it has come. Mail to another session stops at `taken`."""
    cursor: str
    """Its place, for a query's `after` and `before`."""
    route: Literal["team", "session", "main"] = "team"
    """The way that it took. It is `team` between members, `session` to or from another session,
    and `main` to the agent in whose process the sender runs. A subagent's name is its id.
    """


class Hook(Record):
    """A hook's input."""

    event: str
    """Why it was run. It is "TeammateIdle", "TaskCreated", "TaskCompleted", or a word that Hive
    does not know.
    """
    session_id: str | None
    """The session that ran it."""
    transcript_path: Path | None
    """That session's transcript."""
    cwd: Path | None
    """That session's working directory."""
    teammate_name: str | None
    """The teammate concerned. A lead's own events may name none."""
    team_name: str | None
    """The team, where the client names it. `team` finds it either way."""
    task_id: str | None
    """The task's id."""
    task_subject: str | None
    """The task's subject."""
    task_description: str | None
    """The task's description."""
    input: dict[str, Any]
    """The whole input. For a tool call or a request for permission, it has `tool_name` and
    `tool_input`.
    """

    @staticmethod
    def parse(input: str | bytes) -> Hook:
        """Reads what the client wrote to a hook's standard input."""
        return module._get("parse_hook", input=decoded(input))

    def hive(
        self,
    ) -> Hive:
        """The root of the client that ran the hook."""
        return module._get("hook_hive", hook=self)

    def team(
        self,
    ) -> Team | None:
        """The team that it refers to. `None` for a session that is in no team."""
        return module._call("hook_team", hook=self)

    def task(
        self,
    ) -> Task | None:
        """The task that it refers to, as it is in its file now."""
        return module._call("hook_task", hook=self)

    def live_session(
        self,
    ) -> LiveSession | None:
        """The running session that ran the hook. `None` if it has no record."""
        return module._call("hook_live_session", hook=self)

    def response(self, outcome: HookOutcome) -> HookResponse:
        """How the client must be told of that verdict on this input. An approval that leaves a
        question unanswered is a failure of the hook, which leaves the dialog to the user.
        """
        return module._get("hook_response_to", hook=self, outcome=outcome)


class HookOutcome(Record):
    """A gate's verdict. To allow is to raise no objection, and to approve is to give the user's
    permission. To block is to refuse the task event or the tool call, or to keep the teammate
    working, and to tell the model the reason. To stop is to let the teammate's turn end, and
    blocks a task event or a tool call.
    """

    kind: Literal["allow", "approve", "block", "stop"]
    """Whether to allow, approve, block or stop."""
    reason: str | None = None
    """Why it blocks or stops."""
    answers: dict[str, str] | None = None
    """In an approval, the answer to each of the call's questions."""

    @staticmethod
    def approve(answers: Mapping[str, str] | None = None) -> HookOutcome:
        """Gives the user's permission, so that no dialog stays up. If the call asks questions,
        `answers` has an option's label or any text for each.
        """
        return module._get("approve", answers=answers)

    @staticmethod
    def allow() -> HookOutcome:
        """Raises no objection. If the client would ask its user for permission, it still does."""
        return module._get("allow")

    @staticmethod
    def block(feedback: str) -> HookOutcome:
        """Refuses the task event or the tool call, or keeps the teammate working, and says why."""
        return module._get("block", feedback=feedback)

    @staticmethod
    def stop(reason: str) -> HookOutcome:
        """Lets the teammate's turn end. A task event or a tool call is blocked."""
        return module._get("stop", reason=reason)

    def response(self, event: str) -> HookResponse:
        """How the client must be told of the verdict, in answer to that event. To approve a
        question or a plan, use the hook's own `response`, which has the call's input.
        """
        return module._get("hook_response", outcome=self, event=event)


class HookResponse(Record):
    """What a hook's process must print and exit with."""

    exit_code: int
    """The exit code."""
    stdout: str
    """All that may go to standard output."""
    stderr: str
    """What goes to standard error."""


class Image(Record):
    """An image or a document."""

    media_type: str | None
    """Its type, such as `image/png`."""
    data: str | None
    """Its bytes in Base64, unless the model was given only its address."""
    url: str | None
    """That address. Hive does not fetch it."""


class Launch(Record):
    """A registered member, and how to start its process. The client needs a terminal to run in."""

    member: Member
    """Its entry in the roster."""
    command: list[str]
    """The program and its arguments."""
    env: dict[str, str]
    """The variables to add to its environment. They name the team's task list, which an
    inherited variable would otherwise change, and a root other than the default, where the
    client then looks for its login.
    """


class LiveSession(Record):
    """A running session."""

    pid: int
    """Its process."""
    session_id: str
    """Its id at present. A clear gives it another."""
    name: str | None
    """The name by which agents know it. Older releases give it none."""
    cwd: Path | None
    """The folder that it works in."""
    status: str | None
    """What its process is doing."""
    waiting_for: str | None
    """What it is waiting for, in the client's words, such as `permission prompt`."""
    team: str | None
    """The team that it leads."""
    reachable: bool
    """Whether a peer can send to it: it has a socket, and that is this user's own."""
    version: str | None
    """The client's release."""
    started_at: datetime | None
    """When its process started."""


class LongInputPrice(Record):
    """What a million tokens cost in a request with a long input."""

    above: int
    """These prices hold when the input, cached or not, has more tokens than this."""
    input: float
    """Input that no cache held."""
    output: float
    """Output."""
    cache_creation: float
    """Input written to the cache."""
    cache_read: float
    """Input read from the cache."""
    cache_creation_1h: float | None = None
    """Input written to the cache for an hour."""


class Member(Record):
    """A member of a team."""

    name: str
    """The name that mail is addressed to."""
    agent_id: str | None
    """Usually `name@team`."""
    agent_type: str | None
    """Its role, such as `general-purpose`."""
    model: str | None
    """The model that it runs on."""
    prompt: str | None
    """The prompt that it was started with."""
    color: str | None
    """Its colour in the client."""
    plan_mode_required: bool
    """Whether it needs a plan approved before it acts."""
    joined_at: datetime | None
    """When it joined."""
    tmux_pane_id: str | None
    """Its terminal pane."""
    cwd: Path | None
    """Its working directory."""
    backend_type: str | None
    """How it runs, such as `in-process` or `tmux`."""
    is_active: bool | None
    """Whether it is in a turn. This does not say whether it is alive."""
    extra: dict[str, Any]
    """Its other keys."""


class Message(Record):
    """A message in an inbox."""

    id: str
    """The row's `messageId`, else its `msg_id`, else an id derived from its sender, time and
    text.
    """
    sender: str
    """Who sent it."""
    text: str
    """Prose, or a payload's JSON. A lone surrogate reads as U+FFFD."""
    summary: str | None
    """A few words that the client shows as a preview."""
    timestamp: datetime | None
    """When it was sent. Clocks can go backwards: the order in the inbox is the true order. A
    time without a zone is left out, and listed as a problem.
    """
    color: str | None
    """The sender's colour."""
    read: bool
    """Whether the recipient has taken it."""
    payload: Payload | None
    """The typed form of the text, if that is a JSON object with a `type`."""
    extra: dict[str, Any]
    """The row's other keys."""
    is_control: bool
    """Whether the client would act on it, rather than show it to a model as prose."""


class ModelUsage(Record):
    """What was spent on one model."""

    requests: int
    """Responses received."""
    input_tokens: int
    """Input that no cache held."""
    output_tokens: int
    """Output."""
    cache_creation_input_tokens: int
    """Input written to the cache."""
    cache_read_input_tokens: int
    """Input read from the cache."""
    cache_creation_1h_input_tokens: int = 0
    """The part of `cache_creation_input_tokens` that is kept for an hour, not five minutes."""
    web_search_requests: int = 0
    """Searches that the server made for the model."""
    web_fetch_requests: int = 0
    """Pages that the server fetched for the model. They cost only their tokens."""

    def cost(self, price: Price) -> float:
        """What the use of one model cost at that price's standard rates."""
        return module._get("model_cost", usage=self, price=price)


class PeerMessage(Record):
    """A message to a peer."""

    id: str
    """The id that its sender gave it, or else a new one."""
    sender: str
    """The name that its sender claims. Any of the user's programs can claim any name."""
    text: str
    """What it says."""
    timestamp: datetime
    """When it arrived."""
    reply_to: str | None
    """The address at which its sender takes replies."""
    is_final_text: bool
    """Whether it is no message, but the final text of the turn that took a question."""


class PeerReceipt(Record):
    """A message that a peer has written to a socket. That is no proof of its delivery: ask the
    peer for its state.
    """

    id: str
    """The message's id."""
    recipient: str
    """The recipient's name, or else its id or its address."""
    text: str
    """The text as sent."""
    timestamp: datetime
    """When it was sent."""


class Presence(Record):
    """One member's state, with its evidence.

    A sign that is dated over 2 s in the future does not count. The registry does not say
    whose dialog is open, so that is taken to be for the last call that has no result. An
    interrupt before the model has answered shows only 2 s after the lead's whole process is
    idle.
    """

    name: str
    """The member."""
    state: Literal["active", "idle", "terminated"]
    """What it is doing."""
    evidence: Literal[
        "roster",
        "message",
        "transcript",
        "idle_notification",
        "shutdown_approved",
        "registry",
        "process",
    ]
    """The sign that this rests on."""
    since: datetime | None
    """The time of that sign."""
    reason: (
        Literal[
            "working",
            "waiting_for_permission",
            "waiting_for_input",
            "failed",
            "interrupted",
            "exited",
        ]
        | None
    ) = None
    """Why it is in that state. `None` after a turn that ended well, and after a silence."""
    detail: str | None = None
    """What ended its turn or its process, or the tool or the answer that it waits for."""


class Price(Record):
    """What a million tokens of one model cost, in any currency.

    Where an optional part was used and has no price, the standard rate stands in, or nothing
    for a search, and a report lists the model as unpriced. Without long-input rates, it holds
    at any length. Input is counted in steps of 100,000 tokens, so a threshold between two
    steps is listed too.
    """

    input: float
    """Input that no cache held."""
    output: float
    """Output."""
    cache_creation: float
    """Input written to the cache."""
    cache_read: float
    """Input read from the cache."""
    cache_creation_1h: float | None = None
    """Input written to the cache for an hour."""
    web_search: float | None = None
    """What one web search costs."""
    fast_multiplier: float | None = None
    """How many times as much a token costs in fast mode."""
    us_only_multiplier: float | None = None
    """How many times as much it costs when the request must run in the United States."""
    long_input: LongInputPrice | None = None
    """The prices of a request with a long input, if they differ."""


class Problem(Record):
    """A file, or one row of a file, that could not be read."""

    code: Literal[
        "not_found",
        "already_exists",
        "invalid_input",
        "ambiguous",
        "conflict",
        "corrupt",
        "too_large",
        "lock_timeout",
        "timeout",
        "cancelled",
        "io",
        "unsupported",
        "job_failed",
    ]
    """The kind of error that reading it gave."""
    path: Path
    """The file."""
    row: int | None
    """The row's position, counted from 0, if the rest of the file is fine."""
    reason: str
    """The cause, in words."""
    remedy: str
    """What to do about it, in words."""


class Receipt(Record):
    """Proof that a message is in the inbox."""

    id: str
    """The message's id."""
    recipient: str
    """Whose inbox it is in."""
    sender: str
    """Who sent it."""
    text: str
    """The text as sent, which for a payload is its JSON."""
    timestamp: datetime
    """When it was sent."""
    request_id: str | None
    """The id that the answer will carry, if the message is a typed request."""
    duplicate: bool
    """Whether this message was there already, so that nothing was written."""


class Repair(Record):
    """The repair of one finding."""

    finding: Finding
    """What was wrong. Its remedy says what was done."""
    backup: Path | None
    """Where the file is kept as it was before."""
    error: HiveError | None
    """Why the repair failed, if it did."""


class RepairReport(Record):
    """What a repair did, or in a dry run would do."""

    repairs: list[Repair]
    """The repairs, in the order that they were made."""
    remaining: list[Finding]
    """The findings that are left."""


class RunReport(Record):
    """A task list after `run_tasks`. Each task's `run` has its result, attempts, commit, time
    and cost.
    """

    team: str
    """The team's name."""
    branch: str | None
    """The branch that has the completed tasks' changes, unless the folder is in no repository."""
    completed: list[Task]
    """The tasks that are done, by this call, an earlier one or another worker."""
    failed: list[Task]
    """The tasks that have failed for good. Each one's `failure` says why."""
    blocked: list[Task]
    """The tasks that still wait for another."""
    remaining: list[Task]
    """The other unfinished tasks, such as those that another worker has."""
    scratchpad: Path
    """The folder that the agents have shared for their notes. It is kept unless it is empty."""
    tokens: int
    """The tokens that all those tasks' agents have spent."""
    dollars: float
    """What they have spent, by the client's own estimate."""
    problems: list[Problem]
    """What went wrong beside the tasks in this call, such as a worktree that had to be kept."""

    def to_markdown(
        self,
    ) -> str:
        """A run's report as Markdown with a Mermaid graph, in which no subject, result or reason
        can become markup.
        """
        return module._get("run_report_to_markdown", report=self)


class RunResult(Record):
    """What a job has given and spent. The error of one that has failed carries this too."""

    text: str
    """The model's last words. With a schema, they are the value's JSON."""
    value: Any
    """The value that its schema asked for. It is null without a schema."""
    outcome: Literal["completed", "failed", "interrupted", "halted", "cut_off"]
    """How its turn ended. It is `completed` unless the job has failed."""
    tokens: int
    """The tokens that it has spent, with its subagents: input, cached or not, and output."""
    dollars: float
    """What it has spent, by the client's own estimate."""
    denials: list[Denial]
    """The tool calls that were not allowed to run."""
    session_id: str
    """The session, which can be read, resumed or forked."""
    problems: list[Problem]
    """What the agent went without, and what went wrong beside the job, such as a gate's failure."""
    api_failure: Literal["rate_limit", "account", "unavailable", "refused"] | None = None
    """How the API has failed, if that is what ended it."""


class SearchHit(Record):
    """A prompt, a text, a thought, a call or a result that has the phrase in it, once or more."""

    session_id: str
    """Its session."""
    subagent: str | None
    """The subagent in whose conversation it is."""
    kind: Literal["prompt", "text", "thinking", "tool_input", "tool_result"]
    """What it is."""
    snippet: str
    """The first match, with up to 80 characters on each side, on one line."""
    timestamp: datetime | None
    """When it was written."""
    cursor: str
    """Its place, for the session's `conversation` and `content`."""


class SessionInfo(Record):
    """A session of the past or the present."""

    id: str
    """Its id."""
    cwd: Path | None
    """The folder that it started in."""
    team: str | None
    """The team that it last led or worked in."""
    member: str | None
    """Its name in that team."""
    started_at: datetime | None
    """When it started."""
    updated_at: datetime | None
    """The time of its last row, or of its file if no row has one."""
    path: Path | None
    """Its transcript. The client writes none before the first prompt."""
    title: str | None = None
    """The name that its user gave it, else the client's, else a line of its first prompt."""
    first_prompt: str | None = None
    """The first thing that its model was asked, cut at 16 KiB."""
    branch: str | None = None
    """The git branch that it was last on."""
    model: str | None = None
    """The model of its latest response."""
    continued_as: str | None = None
    """The session that its process went on in after a clear. Only recent clients record that,
    with the first response there.
    """
    is_empty: bool = False
    """Whether its model has not been asked anything. It may have had commands."""
    is_running: bool = False
    """Whether a client has it open now."""
    is_background: bool = False
    """Whether that client runs in the background, as after `claude --bg`."""
    attention: Attention | None = None
    """What keeps a running session from going on."""
    cursor: str = ""
    """Its place in the list, for a query's `after`."""


class ShutdownAnswer(Record):
    """A member's answer to a shutdown request."""

    approved: bool
    """Whether it agreed, now or earlier, was stopped, or left without a word."""
    reason: str | None
    """Why it did not."""


class Snapshot(Record):
    """Everything that a watcher has seen."""

    teams: dict[str, TeamSnapshot]
    """The teams, by name."""
    task_lists: dict[str, list[Task]]
    """The task lists that belong to none of those teams, by name."""
    problems: list[Problem]
    """What cannot be read at present. A damaged file shows as it was when last readable."""
    live_sessions: list[LiveSession] = []
    """The running sessions, if it was asked to follow them."""


class Task(Record, kw_only=True):
    """A task on a task list."""

    id: str
    """Its id, which is also its file's name: a decimal number, unless another app made it."""
    subject: str
    """What to do, in a line."""
    description: str
    """What to do, in full."""
    active_form: str | None
    """What the client shows while it is in progress, such as "Running tests"."""
    status: str
    """How far it has come. It is "pending", "in_progress", "completed", or a word that Hive does
    not know.
    """
    owner: str | None
    """Who has it."""
    blocks: list[str]
    """The tasks that wait for it."""
    blocked_by: list[str]
    """The tasks that it waits for, finished ones included."""
    metadata: dict[str, Any]
    """The only place for an app's own data that the client keeps."""
    extra: dict[str, Any]
    """Other top-level keys. Hive keeps them, but the client drops them on its next update."""
    revision: str
    """Changes whenever the file's content does."""
    failure: str | None = None
    """Why it has failed for good in `run_tasks`. Nobody claims it until it is retried."""
    run: TaskRun | None = None
    """What `run_tasks` has done with it."""
    is_internal: bool
    """Whether it is the client's own bookkeeping, which is not work for anyone."""


class TaskNotification(Record):
    """What a model is told when a background task ends."""

    task_id: str
    """The background task's id."""
    state: str
    """How it ended. It is "pending", "running", "paused", "completed", "failed", "killed", or a
    word that Hive does not know.
    """
    summary: str
    """The same, in words."""
    tool_use_id: str | None = None
    """The tool call that started it."""
    output_file: Path | None = None
    """Where its output is."""
    result: str | None = None
    """An agent's last answer."""
    progress_tokens: int | None = None
    """An agent's latest input plus its summed output."""
    tool_uses: int | None = None
    """How many tools an agent called."""
    duration_ms: int | None = None
    """How long it ran, in milliseconds."""

    @staticmethod
    def parse(text: str) -> list[TaskNotification]:
        """The notifications in a text, in any release's spelling."""
        return module._get("parse_notifications", text=text)

    def to_text(
        self,
    ) -> str:
        """The tag, escaped so that no field can close it or forge another."""
        return module._get("notification_to_text", notification=self)


class TaskReport(Record):
    """Who did one task, and for how long."""

    id: str
    """Its id."""
    subject: str
    """What to do, in a line."""
    status: str
    """How far it came. It is "pending", "in_progress", "completed", or a word that Hive does not
    know.
    """
    owner: str | None
    """Its last owner."""
    started_at: datetime | None
    """When it was first seen in progress."""
    completed_at: datetime | None
    """When it was completed."""
    removed_at: datetime | None
    """When it was deleted, unless that was by its team's end."""
    duration_ms: int | None
    """How long it was in progress, in milliseconds. `None` if it was never seen in progress. One
    that is still in progress counts until the latest entry.
    """
    duration_ms_by_owner: dict[str, int]
    """The part of that time for which each owner had it."""


class TaskRun(Record):
    """What `run_tasks` has done with a task, since that was first run or last retried."""

    stage: Literal["preparing", "working", "waiting", "checking", "completed", "failed"]
    """How far it has come."""
    attempts: int
    """How often its agent was given it: once, and again after each failed check or conflict."""
    restarts: int
    """How often its agent was resumed after a crash, a silence or a failure of the API."""
    result: str | None
    """Its agent's last words."""
    value: Any
    """The value that its agent's schema asked for. It is null without a schema."""
    reason: str | None
    """What last went wrong, such as the check's output. It is cleared once the task is
    completed.
    """
    waiting_until: datetime | None
    """When the wait ends, while it is `waiting`."""
    commit: str | None
    """The commit that has its change, if it has made one. Once it is completed, that is on the
    run's branch.
    """
    branch: str | None
    """The branch that keeps its work, if it has failed."""
    conflicts: list[str]
    """The files in which its agent has been given conflicts to resolve."""
    denied_tools: list[str]
    """The tools that its agent was refused."""
    session_id: str | None
    """Its agent's session."""
    duration_ms: int
    """How long it was worked on, in milliseconds, with its checks and its waits."""
    tokens: int
    """The tokens that its agent has spent: input, cached or not, and output."""
    dollars: float
    """What its agent has spent, by the client's own estimate."""


class TeamConfig(Record):
    """A team's config. Old and foreign configs may lack anything but the members."""

    name: str | None
    """The team's name as it was given."""
    description: str | None
    """What the team is for."""
    created_at: datetime | None
    """When it was created."""
    lead_agent_id: str | None
    """The lead's agent id."""
    lead_session_id: str | None
    """The lead's session, which names its transcript."""
    members: list[Member]
    """The roster, lead included."""
    extra: dict[str, Any]
    """Its other keys."""


class TeamSnapshot(Record):
    """One team, as a watcher has seen it."""

    members: list[Member]
    """The roster."""
    presence: list[Presence]
    """Each member's presence."""
    inboxes: dict[str, list[Message]]
    """The messages, by the name of their inbox."""
    tasks: list[Task]
    """The tasks, without the client's bookkeeping."""


class TeamSpend(Record):
    """What a team's spawned agents have spent together, those who have left included."""

    tokens: int
    """Tokens: input, cached or not, and output."""
    dollars: float
    """Dollars, by the client's own estimate."""
    token_budget: int | None
    """The team's budget in tokens."""
    dollar_budget: float | None
    """The team's budget in dollars."""


class TimelineMessage(Record):
    """One message to one recipient, as a timeline first learned of it."""

    id: str
    """The id that its sender gave it, or a derived one if no trace of the message has that. If
    equal texts from one outside sender were removed while nobody was polling, a later one's
    id can go to an earlier one.
    """
    sender: str
    """Who sent it."""
    recipient: str
    """Who it was for."""
    text: str
    """Prose, or a payload's JSON."""
    summary: str | None
    """A few words that the client shows as a preview."""
    color: str | None
    """The sender's colour."""
    payload: Payload | None
    """The typed form of the text, if that is a JSON object with a `type`."""
    route: Literal["team", "session", "main"]
    """The way that it took."""
    state: Literal["queued", "taken", "seen"]
    """`queued` or `taken`. Later entries tell how it goes on."""
    extra: dict[str, Any]
    """The keys that its sender added to its row."""
    is_control: bool
    """Whether the client would act on it, rather than show it to a model as prose."""


class TimelineReport(Record):
    """The sum of a timeline's entries."""

    team: str | None
    """The team's name. A session's report has none."""
    started_at: datetime | None
    """The time of the earliest entry."""
    ended_at: datetime | None
    """When the team ended, if it has."""
    tasks: list[TaskReport]
    """Every task that there has been, deleted ones included, oldest first."""
    members: dict[str, WorkReport]
    """Everyone who was on the roster or has a transcript, by name."""
    subagents: WorkReport
    """The agents that are not known to be members, together."""
    total: WorkReport
    """All of the above. Its messages include those of senders who are no members, such as
    `user`.
    """
    problems: list[Problem]
    """What could not be read, so that these figures may be too low."""

    def to_markdown(
        self,
    ) -> str:
        """A timeline's report as Markdown, in which no name, subject or path can become markup."""
        return module._get("report_to_markdown", report=self)


class ToolResult(Record):
    """What a tool call returned."""

    text: str
    """What the model was told, cut at 16 KiB."""
    is_cut: bool
    """Whether the session's `content` has more of the text."""
    is_error: bool
    """Whether the call failed or was refused."""
    image_count: int
    """How many images the session's `content` has for it."""
    cursor: str
    """Its place. A search hit in it has the same."""


class Transcript(Record):
    """One transcript file. Older clients spread a teammate over several."""

    path: Path
    """The file."""
    role: Literal["lead", "teammate", "subagent", "unknown"]
    """What sort of agent wrote it."""
    member: str | None
    """The member that wrote it, for a lead or a teammate."""
    session_id: str
    """The session that it is, or runs inside."""
    agent_id: str | None
    """The id of an agent that runs inside another's process."""


class TranscriptRows(Record):
    """A stretch of a transcript."""

    rows: list[dict[str, Any]]
    """The rows, as the client wrote them. If there are none, there is nothing new."""
    next_offset: int
    """Where to go on from."""
    restarted: bool
    """The offset no longer fitted the file, so the rows are from its start."""
    problems: list[Problem]
    """The lines that were torn, or were skipped for their size."""


class Turn(Record):
    """A prompt, and all that followed it until the next. A command such as `/compact` is a turn
    too.
    """

    prompt: str | None
    """What was typed, or the message that started it. It has none if it started with an image
    alone, or with a notice.
    """
    sender: str | None
    """Who sent the prompt, if it was a message."""
    items: list[ConversationItem]
    """What followed, in order."""
    outcome: Literal["completed", "failed", "interrupted", "halted", "cut_off"] | None
    """How it ended. `None` while it runs."""
    error: str | None
    """The error, the hook's words or the limit that ended it."""
    timestamp: datetime | None
    """When it started."""
    is_abandoned: bool
    """Whether a rewind has left it behind. Only a cursor into such a turn leads to one."""
    cursor: str
    """Its place, for a query's `at`, `after` and `before`."""


class Usage(Record):
    """What one agent, or a group of them, has spent and done.

    Each response counts once, for the file that had it first, with the largest value seen for
    each counter. So a fork has only its own spend. A lead has that of every session that it
    went on in, and what it spent before it made its team. An advisor's tokens count under its
    own model, and responses that the client made up do not count.
    """

    requests: int
    """Responses received."""
    input_tokens: int
    """Input that no cache held."""
    output_tokens: int
    """Output."""
    cache_creation_input_tokens: int
    """Input written to the cache."""
    cache_read_input_tokens: int
    """Input read from the cache."""
    models: dict[str, ModelUsage]
    """The same counters, by model."""
    progress_tokens: int
    """The latest input, cached or not, plus all output: the client's figure, which is not spend."""
    tool_uses: int
    """Tools called."""
    activities: list[Activity]
    """The last five of those calls, oldest first."""
    tiers: list[UsageTier] = []
    """The parts of `models` that a price list may charge more for."""
    placeholder_responses: int = 0
    """Responses whose last row was never written, so that their output is counted too low."""
    client_cost: float | None = None
    """The client's own total, side requests included. A total or a session has one, once the
    client has recorded it for all of that spend. A member has none. Nor has a fork whose
    client went on counting from its parent's total.
    """
    uncounted_tokens: int = 0
    """The tokens in the client's own totals that no row of a transcript accounts for."""
    problems: list[Problem] = []
    """What could not be read or counted, so that these figures are too low."""

    def cost(self, prices: Mapping[str, Price]) -> float:
        """What the usage cost. A model's price also holds for its dated releases."""
        return module._get("cost", usage=self, prices=used_prices(self.models, prices))

    def cost_report(self, prices: Mapping[str, Price]) -> CostReport:
        """What each model cost, and which of them could not be priced in full."""
        return module._get("cost_report", usage=self, prices=used_prices(self.models, prices))


class UsageGroup(Record):
    """What was spent in one group of responses. It has only the keys that it was grouped by."""

    day: str | None
    """The day, such as `2026-03-07`. A response without a time has none."""
    folder: Path | None
    """The folder that the sessions started in."""
    model: str | None
    """The model."""
    session_id: str | None
    """The session, with the agents inside its process."""
    requests: int
    """Responses received."""
    input_tokens: int
    """Input that no cache held."""
    output_tokens: int
    """Output."""
    cache_creation_input_tokens: int
    """Input written to the cache."""
    cache_read_input_tokens: int
    """Input read from the cache."""
    total_tokens: int
    """The sum of those four."""
    models: dict[str, ModelUsage]
    """The same counters, by model."""
    cost: float | None
    """What it cost, if prices were given. It is too low unless `unpriced` is empty."""
    unpriced: dict[str, str]
    """Each model whose cost is missing or too low, and why."""


class UsageReport(Record):
    """What a whole team has spent."""

    members: dict[str, Usage]
    """Everyone on the roster or with a transcript, the lead included."""
    subagents: Usage
    """The helpers that members started, together. They are not counted under the members."""
    unattributed: Usage
    """The transcripts of teammates who could not be identified."""
    total: Usage
    """All of the above."""
    problems: list[Problem]
    """What could not be read or attributed."""


class UsageTier(Record):
    """The responses of one model that were fast, were kept in the US, or had a long input."""

    model: str
    """The model."""
    fast: bool
    """Whether they ran in fast mode."""
    us_only: bool
    """Whether they had to run in the United States."""
    input_above: int
    """Each had more input than this, in steps of 100,000 tokens."""
    usage: ModelUsage
    """What they spent."""


class Wake(Record):
    """Why `Teammate.wait` ended."""

    kind: Literal["mail", "task", "removed", "team_ended"]
    """What happened."""
    messages: list[Message]
    """The unread mail. It is given again until it is acknowledged."""
    task: Task | None
    """A task that could be claimed. Another member may get it first."""


class WorkReport(Record):
    """What one agent, or a group of them, did and spent."""

    turns: int
    """Turns that ended, in any way."""
    failed_turns: int
    """The turns that an error ended."""
    messages: int
    """Messages sent, without control messages."""
    tools: dict[str, int]
    """How often each tool was called."""
    failed_tool_uses: int
    """The calls that failed or were refused."""
    changed_files: list[Path]
    """The files that its tools wrote or edited, sorted."""
    usage: Usage
    """Its tokens, and its number of tool calls."""
    cost: CostReport | None
    """What those tokens cost, if prices were given."""


class TextItem(Record):
    """The model's words."""

    kind: ClassVar[Literal["text"]] = "text"
    cursor: str
    """Its place. A search hit in it has the same."""
    timestamp: datetime | None
    """When it was written."""
    text: str
    """What it said."""


class ThinkingItem(Record):
    """The model's reasoning, as far as the API showed it."""

    kind: ClassVar[Literal["thinking"]] = "thinking"
    cursor: str
    """Its place. A search hit in it has the same."""
    timestamp: datetime | None
    """When it was written."""
    text: str
    """What it thought."""


class ToolItem(Record):
    """A tool call, with its result."""

    kind: ClassVar[Literal["tool"]] = "tool"
    cursor: str
    """Its place. A search hit in it has the same."""
    timestamp: datetime | None
    """When it was written."""
    tool_use_id: str
    """The call's id."""
    tool: str
    """The tool's name."""
    subject: str | None
    """The first line of its description, command, file, pattern, address, query or recipient."""
    input: dict[str, Any]
    """Its arguments."""
    result: ToolResult | None
    """`None` while it runs, and if its client was ended first."""
    subagent: str | None
    """The agent that it started, for a query's `subagent`."""


class ImageItem(Record):
    """An image or a document in a prompt. The session's `content` gives its data."""

    kind: ClassVar[Literal["image"]] = "image"
    cursor: str
    """Its place. A search hit in it has the same."""
    timestamp: datetime | None
    """When it was written."""
    media_type: str | None
    """Its type, such as `image/png`."""


class CompactionItem(Record):
    """A summary replaced all before this in the model's context."""

    kind: ClassVar[Literal["compaction"]] = "compaction"
    cursor: str
    """Its place. A search hit in it has the same."""
    timestamp: datetime | None
    """When it was written."""
    summary: str | None
    """What the model was told instead."""
    is_automatic: bool
    """Whether the client did so unasked, since the context was full."""
    tokens_before: int | None
    """How many tokens the context had."""


class PromptItem(Record):
    """Words, a command or a message that came while the turn ran."""

    kind: ClassVar[Literal["prompt"]] = "prompt"
    cursor: str
    """Its place. A search hit in it has the same."""
    timestamp: datetime | None
    """When it was written."""
    text: str
    """What it says."""
    sender: str | None
    """Who sent it, if it was a message."""


class NoticeItem(Record):
    """What a command printed, or word that background work has ended."""

    kind: ClassVar[Literal["notice"]] = "notice"
    cursor: str
    """Its place. A search hit in it has the same."""
    timestamp: datetime | None
    """When it was written."""
    text: str
    """What it says."""


ConversationItem = (
    TextItem | ThinkingItem | ToolItem | ImageItem | CompactionItem | PromptItem | NoticeItem
)
"""One part of a turn. Its `kind` says which fields it has."""


class TeamAdded(Record):
    """A team appeared. Its members and mail follow as events of their own."""

    kind: ClassVar[Literal["team_added"]] = "team_added"
    team: str


class TeamRemoved(Record):
    """A team ended. Its members and mail go with it, without events of their own."""

    kind: ClassVar[Literal["team_removed"]] = "team_removed"
    team: str


class MemberAdded(Record):
    """A member joined. It counts as idle until it is heard from."""

    kind: ClassVar[Literal["member_added"]] = "member_added"
    team: str
    member: Member


class MemberChanged(Record):
    """A member's entry changed."""

    kind: ClassVar[Literal["member_changed"]] = "member_changed"
    team: str
    member: Member
    before: Member


class MemberRemoved(Record):
    """A member left the roster."""

    kind: ClassVar[Literal["member_removed"]] = "member_removed"
    team: str
    member: Member


class MessageAdded(Record):
    """A message arrived. It may have been read already."""

    kind: ClassVar[Literal["message_added"]] = "message_added"
    team: str
    inbox: str
    message: Message


class MessageRead(Record):
    """A message was marked read."""

    kind: ClassVar[Literal["message_read"]] = "message_read"
    team: str
    inbox: str
    message: Message


class MessageTaken(Record):
    """A message left the file: the client took it or, if it was read, it was pruned."""

    kind: ClassVar[Literal["message_taken"]] = "message_taken"
    team: str
    inbox: str
    message: Message


class TaskAdded(Record):
    """A task was created."""

    kind: ClassVar[Literal["task_added"]] = "task_added"
    team: str | None
    task_list: str
    task: Task


class TaskChanged(Record):
    """A task changed."""

    kind: ClassVar[Literal["task_changed"]] = "task_changed"
    team: str | None
    task_list: str
    task: Task
    before: Task


class TaskRemoved(Record):
    """A task was deleted."""

    kind: ClassVar[Literal["task_removed"]] = "task_removed"
    team: str | None
    task_list: str
    task: Task


class PresenceChanged(Record):
    """A member became active, idle or terminated."""

    kind: ClassVar[Literal["presence_changed"]] = "presence_changed"
    team: str
    presence: Presence
    before: Presence


class SessionStarted(Record):
    """A session started. This and the next two come only with the option `live_sessions`."""

    kind: ClassVar[Literal["session_started"]] = "session_started"
    team: str | None
    session: LiveSession


class SessionChanged(Record):
    """A running session got another status, name, id, folder or team, or became reachable."""

    kind: ClassVar[Literal["session_changed"]] = "session_changed"
    team: str | None
    session: LiveSession
    before: LiveSession


class SessionEnded(Record):
    """A session exited or was killed. A kill changes no file, so it shows only at the next
    regular look.
    """

    kind: ClassVar[Literal["session_ended"]] = "session_ended"
    team: str | None
    session: LiveSession


class ProblemFound(Record):
    """Something can no longer be read. It is reported once, and watching goes on."""

    kind: ClassVar[Literal["problem"]] = "problem"
    team: str | None
    problem: Problem


Event = (
    TeamAdded
    | TeamRemoved
    | MemberAdded
    | MemberChanged
    | MemberRemoved
    | MessageAdded
    | MessageRead
    | MessageTaken
    | TaskAdded
    | TaskChanged
    | TaskRemoved
    | PresenceChanged
    | SessionStarted
    | SessionChanged
    | SessionEnded
    | ProblemFound
)
"""One change. In each, `before` is what the value beside it has replaced."""


class Payload(Record):
    """The typed content of a control message. Sending one fills in its sender, time and request
    id where they are empty.
    """

    type: ClassVar[str]

    @staticmethod
    def parse(text: str) -> Payload | None:
        """Reads a message's text. `None` unless it is a JSON object with a `type`."""
        return module._get("parse_payload", text=text)

    def to_text(
        self,
    ) -> str:
        """The compact JSON that goes in a message's text."""
        return module._get("payload_to_text", payload=self)


class TaskAssignment(Payload):
    """Tells a member that it now owns a task."""

    type = "task_assignment"
    task_id: str
    """The task's id."""
    subject: str
    """The task's subject."""
    description: str = ""
    """The task's description."""
    assigned_by: str = ""
    """Who assigned it."""
    timestamp: datetime | None = None
    """When it was assigned."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class IdleNotification(Payload):
    """Tells the lead that a member's turn has ended."""

    type = "idle_notification"
    sender: str = ""
    """The member."""
    timestamp: datetime | None = None
    """When it went idle."""
    idle_reason: str | None = None
    """Why, such as `available`. It is `interrupted` or `failed` if the turn did not complete."""
    summary: str | None = None
    """`[to <peer>] <summary>`, after a message to a peer."""
    result: str | None = None
    """The turn's last words."""
    failure_reason: str | None = None
    """What went wrong, if the turn failed. An agent that Hive runs gives the API's error and the
    end of its standard error.
    """
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class ShutdownRequest(Payload):
    """Asks a member to shut down."""

    type = "shutdown_request"
    request_id: str = ""
    """The id that the answer carries."""
    sender: str = ""
    """Who asks."""
    reason: str | None = None
    """Why."""
    timestamp: datetime | None = None
    """When it was asked."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class ShutdownApproved(Payload):
    """A member agrees to shut down."""

    type = "shutdown_approved"
    request_id: str
    """The request's id."""
    sender: str = ""
    """The member."""
    timestamp: datetime | None = None
    """When it agreed."""
    pane_id: str | None = None
    """The terminal pane for the lead to close."""
    backend_type: str | None = None
    """How the member runs, such as `tmux`."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class ShutdownRejected(Payload):
    """A member refuses to shut down."""

    type = "shutdown_rejected"
    request_id: str
    """The request's id."""
    reason: str
    """Why it refuses."""
    sender: str = ""
    """The member."""
    timestamp: datetime | None = None
    """When it refused."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class PlanApprovalRequest(Payload):
    """A member asks the lead to approve its plan."""

    type = "plan_approval_request"
    plan_content: str
    """The plan."""
    request_id: str = ""
    """The id that the answer carries."""
    sender: str = ""
    """The member."""
    plan_file_path: str = ""
    """The file that holds the plan."""
    timestamp: datetime | None = None
    """When it was asked."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class PlanApprovalResponse(Payload):
    """The lead's answer to a plan."""

    type = "plan_approval_response"
    request_id: str
    """The request's id."""
    approved: bool
    """Whether the member may go ahead."""
    feedback: str | None = None
    """What to change."""
    permission_mode: str | None = None
    """The permission mode to work in."""
    timestamp: datetime | None = None
    """When it was answered."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class PermissionRequest(Payload):
    """A member asks the lead whether it may use a tool."""

    type = "permission_request"
    tool_name: str
    """The tool, such as `Bash`."""
    request_id: str = ""
    """The id that the answer carries."""
    agent_id: str = ""
    """The member."""
    tool_use_id: str = ""
    """The id of the model's tool call."""
    description: str = ""
    """What the call does, in words."""
    input: dict[str, Any] = {}
    """The tool's arguments."""
    permission_suggestions: list[Any] = []
    """Rules that would allow such calls from now on."""
    safety_warning: str | None = None
    """What the client's safety check objects to, if it has flagged the call, such as a write to
    a git hook. Leave such a call to a person. Only a spawned agent's request has this and the
    fields below.
    """
    decision_reason: str | None = None
    """Why the client asks, if it has more to say than that the tool needs a permission."""
    decision_reason_type: str | None = None
    """The client's word for that reason, such as `safetyCheck`, `workingDir` or `rule`."""
    blocked_path: str | None = None
    """The path that a command may not touch unasked."""
    matched_ask_rule: dict[str, Any] | None = None
    """The user's own `ask` rule that has made it ask."""
    requires_user_interaction: bool | None = None
    """Whether the call needs more than a yes or a no, as a question to the user does."""
    suppress_always_allow_rule: bool | None = None
    """Whether a rule for such calls would allow too much."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class PermissionResponse(Payload):
    """The lead's answer to a permission request."""

    type = "permission_response"
    request_id: str
    """The request's id."""
    allowed: bool
    """Whether the tool may run."""
    permission_updates: list[Any] = []
    """Rules to apply from now on."""
    updated_input: dict[str, Any] | None = None
    """The arguments to run it with."""
    error: str | None = None
    """Why it may not run."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class TeammateTerminated(Payload):
    """Tells the lead that a member has ended."""

    type = "teammate_terminated"
    message: str
    """The notice, in words."""
    extra: dict[str, Any] = {}
    """Keys that Hive does not know."""


class UnknownPayload(Payload):
    """A payload that Hive has no type for, kept whole.

    In case the client adds more types, prose is also refused if its `type` ends in
    `_request`, `_response`, `_notification`, `_update`, `_approved` or `_rejected`. Send such
    JSON as this.
    """

    type = "unknown"
    type_name: str
    """Its own `type`."""
    fields: dict[str, Any] = {}
    """All its other keys."""


class MessageEntry(Record):
    """A message was sent, by any route. `member` is its sender."""

    kind: ClassVar[Literal["message"]] = "message"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    message: TimelineMessage
    """The message."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class MessageStateChangedEntry(Record):
    """A message was taken or seen. `member` is its recipient."""

    kind: ClassVar[Literal["message_state_changed"]] = "message_state_changed"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    message_seq: int
    """The `seq` of the message's entry. Unlike an id, no other message has it."""
    message_id: str
    """The message's id."""
    state: Literal["queued", "taken", "seen"]
    """How far it has come now."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class UserPromptEntry(Record):
    """The user typed something to `member`."""

    kind: ClassVar[Literal["user_prompt"]] = "user_prompt"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    text: str
    """The words, or the command."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class AgentTextEntry(Record):
    """An agent said something in its own conversation."""

    kind: ClassVar[Literal["agent_text"]] = "agent_text"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    text: str
    """What it said."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class TextDeltaEntry(Record):
    """The next piece of what an agent is saying. Only a job's stream has these."""

    kind: ClassVar[Literal["text_delta"]] = "text_delta"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    text: str
    """The piece."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class ToolStartedEntry(Record):
    """An agent called a tool, which the client or the API then runs."""

    kind: ClassVar[Literal["tool_started"]] = "tool_started"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    tool_use_id: str
    """The call's id."""
    tool: str
    """The tool's name."""
    subject: str | None
    """The first line of its description, command, file, pattern, address, query or recipient."""
    input: dict[str, Any]
    """Its arguments, with each text cut at 16 KiB and the whole at 64 KiB."""
    is_cut: bool
    """Whether some of the input was cut off."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class ToolEndedEntry(Record):
    """A tool call returned."""

    kind: ClassVar[Literal["tool_ended"]] = "tool_ended"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    tool_use_id: str
    """The call's id."""
    tool: str
    """The tool's name."""
    result: str
    """What the model was told, cut at 16 KiB."""
    is_cut: bool
    """Whether some of the result was cut off."""
    is_error: bool
    """Whether the call failed or was refused."""
    changed_files: list[Path]
    """The files that it wrote or edited. What a command changes is not recorded."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class PermissionRequestedEntry(Record):
    """An agent asked for permission to use a tool."""

    kind: ClassVar[Literal["permission_requested"]] = "permission_requested"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    tool_use_id: str
    """The call's id."""
    request_id: str | None
    """The request's id, if it came as a message."""
    tool: str
    """The tool's name."""
    input: dict[str, Any]
    """Its arguments, cut as those of the call are."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class PermissionAnsweredEntry(Record):
    """A request for permission was answered. `member` is who asked."""

    kind: ClassVar[Literal["permission_answered"]] = "permission_answered"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    tool_use_id: str | None
    """The call's id, unless the request left no trace."""
    request_id: str | None
    """The request's id, if the answer came as a message."""
    allowed: bool
    """Whether the tool may run."""
    reason: str | None
    """Why not, if the answer says."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class TurnEndedEntry(Record):
    """An agent's turn ended. Every turn has one such entry."""

    kind: ClassVar[Literal["turn_ended"]] = "turn_ended"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    outcome: Literal["completed", "failed", "interrupted", "halted", "cut_off"]
    """How it ended."""
    text: str
    """Its final text. It is empty if the turn had none, or did not complete."""
    error: str | None
    """The error, the hook's words or the limit that ended it."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class RewoundEntry(Record):
    """A conversation went back to an earlier point. The client records that only with the next
    prompt.
    """

    kind: ClassVar[Literal["rewound"]] = "rewound"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    cursor: str
    """The first place that is no longer on its live branch."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class CompactedEntry(Record):
    """A summary replaced an agent's conversation so far in its model's context."""

    kind: ClassVar[Literal["compacted"]] = "compacted"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    is_automatic: bool
    """Whether the client did so unasked, since the context was full."""
    tokens_before: int | None
    """How many tokens the context had."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class SpendEntry(Record):
    """An agent spent tokens. These entries add up to its usage."""

    kind: ClassVar[Literal["spend"]] = "spend"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    model: str
    """The model."""
    usage: ModelUsage
    """What was spent since the last such entry."""
    fast: bool
    """Whether the response ran in fast mode."""
    us_only: bool
    """Whether it had to run in the United States."""
    input_above: int
    """It had more input than this, in steps of 100,000 tokens."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class BackgroundStartedEntry(Record):
    """A background command or agent started."""

    kind: ClassVar[Literal["background_started"]] = "background_started"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    task: BackgroundTask
    """The run."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class BackgroundEndedEntry(Record):
    """A background command or agent ended."""

    kind: ClassVar[Literal["background_ended"]] = "background_ended"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    task: BackgroundTask
    """The run."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class TaskAddedEntry(Record):
    """A task was created, or was there at the start. `member` is its owner."""

    kind: ClassVar[Literal["task_added"]] = "task_added"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    task: Task
    """The task. Its `revision` is empty if a tool call told of it, and not its file."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class TaskChangedEntry(Record):
    """A task changed. `member` is its owner."""

    kind: ClassVar[Literal["task_changed"]] = "task_changed"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    task: Task
    """The task. Its `revision` is empty if a tool call told of it, and not its file."""
    before: Task
    """What it was before."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class TaskRemovedEntry(Record):
    """A task was deleted. `member` was its owner."""

    kind: ClassVar[Literal["task_removed"]] = "task_removed"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    task: Task
    """The task as it last was."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class MemberAddedEntry(Record):
    """A member joined, or was there at the start. It counts as idle until it is heard from."""

    kind: ClassVar[Literal["member_added"]] = "member_added"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    details: Member
    """Its entry in the roster."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class MemberChangedEntry(Record):
    """A member's entry in the roster changed."""

    kind: ClassVar[Literal["member_changed"]] = "member_changed"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    details: Member
    """That entry."""
    before: Member
    """What it was before."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class MemberRemovedEntry(Record):
    """A member left the roster."""

    kind: ClassVar[Literal["member_removed"]] = "member_removed"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    details: Member
    """Its entry as it last was."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class PresenceChangedEntry(Record):
    """A member's state, or the reason for it, changed."""

    kind: ClassVar[Literal["presence_changed"]] = "presence_changed"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    presence: Presence
    """Its presence now."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class TeamStartedEntry(Record):
    """The team was made."""

    kind: ClassVar[Literal["team_started"]] = "team_started"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    team: str
    """Its name."""
    config: TeamConfig | None
    """Its config when the timeline first read it, if it had one."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class ConfigChangedEntry(Record):
    """The config changed in something other than its members."""

    kind: ClassVar[Literal["config_changed"]] = "config_changed"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    config: TeamConfig
    """The config now."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class TeamEndedEntry(Record):
    """The team's folder is gone, or is another team's. If nobody saw that happen, its time is
    the last at which the team is known to have run.
    """

    kind: ClassVar[Literal["team_ended"]] = "team_ended"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


class ProblemEntry(Record):
    """Something could not be read, so entries may be missing. Each problem is told once."""

    kind: ClassVar[Literal["problem"]] = "problem"
    seq: int
    """Its place. The first entry has 1, and each later one has one more."""
    timestamp: datetime
    """When it happened, or when Hive noticed it if nothing records that."""
    member: str | None
    """Who did it, or whom it is about."""
    subagent: str | None
    """The id of the agent that did it, if that is not known to be a member."""
    problem: Problem
    """What, and why."""
    session_id: str | None = None
    """The session whose transcript tells of it. In the root's timeline, only a problem with a
    folder has none. In a team's, nor has what the team's own files tell of.
    """


TimelineEntry = (
    MessageEntry
    | MessageStateChangedEntry
    | UserPromptEntry
    | AgentTextEntry
    | TextDeltaEntry
    | ToolStartedEntry
    | ToolEndedEntry
    | PermissionRequestedEntry
    | PermissionAnsweredEntry
    | TurnEndedEntry
    | RewoundEntry
    | CompactedEntry
    | SpendEntry
    | BackgroundStartedEntry
    | BackgroundEndedEntry
    | TaskAddedEntry
    | TaskChangedEntry
    | TaskRemovedEntry
    | MemberAddedEntry
    | MemberChangedEntry
    | MemberRemovedEntry
    | PresenceChangedEntry
    | TeamStartedEntry
    | ConfigChangedEntry
    | TeamEndedEntry
    | ProblemEntry
)
"""One thing that happened. Its `kind` says which fields it has."""


class Draft(Record):
    """One message of `Team.send_many`, with the options that `Team.send` takes."""

    text: str | Payload
    sender: str | None = None
    """Who it is from. Any name will do, but agents can only answer members. The default is
    `user`.
    """
    summary: str | None = None
    """A few words for the client to show as a preview."""
    color: str | None = None
    """A colour other than the one that the roster gives the sender."""
    id: str | None = None
    """An id of the caller's. Until a client or `prune` removes the first message, sending it
    again does nothing, and another message under that id is `conflict`.
    """
    extra: dict[str, Any] = {}
    """Keys of the caller's for the row."""
