# Generated from the Rust types by `scripts/generate`. Do not edit it.

"""The asyncio face of each class."""

from __future__ import annotations

from .._generated.handles import (
    Agent,
    BackgroundTracker,
    FakeAgent,
    Hive,
    Inbox,
    JobStream,
    Lead,
    Participant,
    Peer,
    Recorded,
    Relay,
    ScratchRoot,
    Session,
    TaskList,
    Team,
    Teammate,
    Timeline,
    Watcher,
)
from ._threads import AsyncEventSource, Face, awaitable, entering, fill, opening

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from os import PathLike
    from pathlib import Path
    from typing import Any, Literal

    from typing_extensions import Self

    from .._generated.records import (
        AgentExit,
        AgentStatus,
        BackgroundTask,
        Event,
        Problem,
        TimelineEntry,
    )


class AsyncInbox(Face):
    """`Inbox`, for asyncio."""

    sync: Inbox

    @property
    def name(self) -> str:
        """Whose inbox it is."""
        return self.sync.name

    @property
    def path(self) -> Path:
        """Its file."""
        return self.sync.path

    messages = awaitable(Inbox.messages)
    unread = awaitable(Inbox.unread)
    mark_read = awaitable(Inbox.mark_read)
    prune = awaitable(Inbox.prune)


class AsyncWatcher(AsyncEventSource["Event"]):
    """`Watcher`, for asyncio."""

    sync: Watcher

    @property
    def is_polling(self) -> bool:
        """Whether it polls: on request, or because the system has no watches left."""
        return self.sync.is_polling

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self.sync.is_closed

    snapshot = awaitable(Watcher.snapshot)

    async def poll(self, timeout: float | None = None) -> list[Event]:
        """The changes since the last poll, waiting for the first. Empty at the deadline."""
        await fill(lambda: self.sync._fill(timeout))
        return self.sync._drain()

    def close(self) -> None:
        """Frees its watches. An iteration ends, and a poll is cancelled."""
        self.sync.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class AsyncTimeline(AsyncEventSource["TimelineEntry"]):
    """`Timeline`, for asyncio."""

    sync: Timeline

    @property
    def has_ended(self) -> bool:
        """Whether the team has ended, and you have had its last entry. That frees the journal."""
        return self.sync.has_ended

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self.sync.is_closed

    async def poll(self, timeout: float | None = None) -> list[TimelineEntry]:
        """The entries since the last poll, waiting for the first. Empty at the deadline, and at
        once after the team's last entry.
        """
        await fill(lambda: self.sync._fill(timeout))
        return self.sync._drain()

    report = awaitable(Timeline.report)

    def close(self) -> None:
        """Frees the journal. An iteration ends, and a poll is cancelled."""
        self.sync.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class AsyncParticipant(Face):
    """`Participant`, for asyncio."""

    sync: Participant

    @property
    def name(self) -> str:
        """The member's name."""
        return self.sync.name

    @property
    def team(self) -> AsyncTeam:
        """Its team."""
        return AsyncTeam(self.sync.team)

    receive = awaitable(Participant.receive)
    acknowledge = awaitable(Participant.acknowledge)
    send = awaitable(Participant.send)
    reply = awaitable(Participant.reply)
    ask = awaitable(Participant.ask)


class AsyncAgent(Face):
    """`Agent`, for asyncio."""

    sync: Agent

    @property
    def name(self) -> str:
        """Its name."""
        return self.sync.name

    @property
    def state(self) -> Literal["starting", "idle", "working", "waiting", "stopped", "crashed"]:
        """What it is doing."""
        return self.sync.state

    @property
    def pid(self) -> int | None:
        """The id of its process, while that runs."""
        return self.sync.pid

    @property
    def exit(self) -> AgentExit | None:
        """How its process last ended. Resuming does not clear it."""
        return self.sync.exit

    @property
    def status(self) -> AgentStatus:
        """All of those at one moment, with its session, its spend, and any retry or rate limit."""
        return self.sync.status

    @property
    def problems(self) -> list[Problem]:
        """What it goes without, such as an untrusted folder's hooks or an MCP server that has
        failed, and what has gone wrong in serving it: the last 100.
        """
        return self.sync.problems

    run = awaitable(Agent.run)

    def stream(
        self,
        prompt: str,
        *,
        images: Iterable[str | PathLike[str] | bytes] | None = None,
        schema: object | None = None,
        timeout: float | None = None,
    ) -> AsyncJobStream:
        """Starts a job as `run` does, and gives what happens in it as it happens. The `timeout`
        is for the whole job.

        Args:
            images: PNG, JPEG, GIF or WebP images for the prompt, each as a path or as its
                bytes.
            schema: What a job's `value` must fit: a JSON Schema, or one of the language's
                own, whose type the value then has.
        """
        return AsyncJobStream(
            self.sync.stream(prompt=prompt, images=images, schema=schema, timeout=timeout)
        )

    set_model = awaitable(Agent.set_model)
    set_permission_mode = awaitable(Agent.set_permission_mode)
    context = awaitable(Agent.context)
    interrupt = awaitable(Agent.interrupt)
    say = awaitable(Agent.say)
    stop = awaitable(Agent.stop)
    resume = awaitable(Agent.resume)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()


class AsyncJobStream(AsyncEventSource["TimelineEntry"]):
    """`JobStream`, for asyncio."""

    sync: JobStream

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self.sync.is_closed

    async def poll(self, timeout: float | None = None) -> list[TimelineEntry]:
        """The entries since the last poll, waiting for the first. Empty at the deadline, and at
        once after the last entry of a job that has succeeded.
        """
        await fill(lambda: self.sync._fill(timeout))
        return self.sync._drain()

    result = awaitable(JobStream.result)

    def close(self) -> None:
        """Ends an iteration, and interrupts the job unless that has ended. It does not wait."""
        self.sync.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class AsyncRelay(Face):
    """`Relay`, for asyncio."""

    sync: Relay
    next_batch = awaitable(Relay.next_batch)
    acknowledge = awaitable(Relay.acknowledge)
    say = awaitable(Relay.say)

    def close(self) -> None:
        """Lets another relay take over. Its waits end as `cancelled`."""
        self.sync.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class AsyncPeer(Face):
    """`Peer`, for asyncio."""

    sync: Peer

    @property
    def name(self) -> str:
        """The name that it sends under."""
        return self.sync.name

    @property
    def address(self) -> str:
        """Where sessions and other peers can write to it: `uds:` and its socket's path."""
        return self.sync.address

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self.sync.is_closed

    send = awaitable(Peer.send)
    reply = awaitable(Peer.reply)
    message_state = awaitable(Peer.message_state)
    drop_reason = awaitable(Peer.drop_reason)
    wait_until_seen = awaitable(Peer.wait_until_seen)
    ask = awaitable(Peer.ask)
    receive = awaitable(Peer.receive)

    def close(self) -> None:
        """Removes its record and its sockets. Its waits end as `cancelled`. The senders of
        messages that it has not received are told that those were dropped.
        """
        self.sync.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class AsyncBackgroundTracker(Face):
    """`BackgroundTracker`, for asyncio."""

    sync: BackgroundTracker

    def feed(self, lines: str | bytes) -> None:
        """Takes whole lines of a headless client's output or of a transcript."""
        self.sync.feed(lines=lines)

    tasks = awaitable(BackgroundTracker.tasks)
    get = awaitable(BackgroundTracker.get)

    async def poll(self, timeout: float | None = None) -> list[BackgroundTask]:
        """The runs that have ended since the last poll, each once, waiting for the first."""
        await fill(lambda: self.sync._fill(timeout))
        return self.sync._drain()

    wait = awaitable(BackgroundTracker.wait)
    output = awaitable(BackgroundTracker.output)
    scratchpad = awaitable(BackgroundTracker.scratchpad)


class AsyncScratchRoot(Face):
    """`ScratchRoot`, for asyncio."""

    sync: ScratchRoot

    def __init__(self) -> None:
        """Makes an empty root in the system's temporary folder."""
        self.sync = ScratchRoot()

    @property
    def path(self) -> Path:
        """The folder, which any `Hive` can open."""
        return self.sync.path

    def fake_agent(self, name: str) -> AsyncFakeAgent:
        """The fake agent of that name. Asking again gives the same agent."""
        return AsyncFakeAgent(self.sync.fake_agent(name=name))

    close = awaitable(ScratchRoot.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncFakeAgent(Face):
    """`FakeAgent`, for asyncio."""

    sync: FakeAgent

    @property
    def name(self) -> str:
        """Its name, as a member or a session."""
        return self.sync.name

    @property
    def heard(self) -> list[str]:
        """The text of each message, prompt and objection of a gate that it has been shown,
        oldest first.
        """
        return self.sync.heard

    @property
    def problems(self) -> list[Problem]:
        """What it could not do as scripted, such as send to a name that nobody has."""
        return self.sync.problems

    def say(self, text: str) -> None:
        """Ends its turn with that text."""
        self.sync.say(text=text)

    def deliver(self, value: Any) -> None:
        """Ends its turn with that value, for a job that has a schema. It does not check the
        value.
        """
        self.sync.deliver(value=value)

    def keep_saying(self, text: str) -> None:
        """Has it end each turn with that text, whenever its script has run out."""
        self.sync.keep_saying(text=text)

    def think(self, text: str) -> None:
        """Thinks that, and goes on with its turn."""
        self.sync.think(text=text)

    def compact(self, summary: str) -> None:
        """Has its context compacted to that summary, and goes on with its turn."""
        self.sync.compact(summary=summary)

    def rename(self, title: str) -> None:
        """Gives its session that title, as its user can, and goes on with its turn."""
        self.sync.rename(title=title)

    def rewind(self) -> None:
        """Takes back its last turn, so that its next prompt replaces that. Add it between two
        turns.
        """
        self.sync.rewind()

    def send(self, to: str, text: str) -> None:
        """Sends a message to a member or, from a session, to an address or a listed name."""
        self.sync.send(to=to, text=text)

    def reply(self, text: str) -> None:
        """Sends a message to whoever wrote to it last."""
        self.sync.reply(text=text)

    def call_tool(
        self,
        tool: str,
        *,
        input: Mapping[str, object] | None = None,
        result: str | None = None,
        is_error: bool | None = None,
        needs_permission: bool | None = None,
        safety_warning: str | None = None,
    ) -> None:
        """Calls a tool. `SendMessage`, `TaskCreate`, `TaskUpdate` and the program's own
        `mcp__hive__NAME` take effect, and give results of their own. No other tool is run.

        Args:
            input: The tool's input.
            result: What the tool gives back. The default is an empty text.
            is_error: Whether that result is an error.
            needs_permission: Whether it asks its lead first, and waits for the answer.
            safety_warning: What the client's safety check objects to. A spawned agent
                then asks its lead, with that warning.
        """
        self.sync.call_tool(
            tool=tool,
            input=input,
            result=result,
            is_error=is_error,
            needs_permission=needs_permission,
            safety_warning=safety_warning,
        )

    def write_file(self, path: str | PathLike[str], text: str) -> None:
        """Calls `Write`, and really writes that file, with its folders. The path is relative to
        its own folder.
        """
        self.sync.write_file(path=path, text=text)

    def approve_shutdown(self) -> None:
        """Agrees to the last shutdown request that it has heard, and exits."""
        self.sync.approve_shutdown()

    def reject_shutdown(self, reason: str) -> None:
        """Refuses the last shutdown request that it has heard. Its turn goes on."""
        self.sync.reject_shutdown(reason=reason)

    def fail(self, error: str, *, status: int | None = None) -> None:
        """Ends its turn as the API's refusal of a request does. The HTTP `status` is 400 by
        default, 401 for a wrong key, or 429 for a rate limit that has outlasted the client's
        own tries.
        """
        self.sync.fail(error=error, status=status)

    def halt(self) -> None:
        """Ends its turn as a hook does that says not to continue."""
        self.sync.halt()

    def hit_rate_limit(self, wait: float) -> None:
        """Has the API turn it away for that long. A spawned agent's status shows the wait."""
        self.sync.hit_rate_limit(wait=wait)

    def crash(self, error: str) -> None:
        """Has its client die in mid-turn, with that text on its standard error."""
        self.sync.crash(error=error)

    def spend(
        self,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        dollars: float | None = None,
    ) -> None:
        """Sets what each response spends that is added from now on.

        Args:
            input_tokens: The default is 100.
            output_tokens: The default is 10.
            dollars: What a spawned agent's client says that it cost. The default is 0.
        """
        self.sync.spend(input_tokens=input_tokens, output_tokens=output_tokens, dollars=dollars)

    join = awaitable(FakeAgent.join)
    start_session = awaitable(FakeAgent.start_session)
    quit = awaitable(FakeAgent.quit)
    wait_until_heard = awaitable(FakeAgent.wait_until_heard)


class AsyncRecorded(Face):
    """`Recorded`, for asyncio."""

    sync: Recorded
    history = awaitable(Recorded.history)
    usage = awaitable(Recorded.usage)
    usage_report = awaitable(Recorded.usage_report)
    transcripts = awaitable(Recorded.transcripts)
    timeline = entering(Recorded.timeline, AsyncTimeline)

    def background_tracker(self) -> AsyncBackgroundTracker:
        """A tracker that follows the transcripts from their start."""
        return AsyncBackgroundTracker(self.sync.background_tracker())


class AsyncTaskList(Face):
    """`TaskList`, for asyncio."""

    sync: TaskList

    @property
    def name(self) -> str:
        """The name of its folder."""
        return self.sync.name

    @property
    def path(self) -> Path:
        """Its folder."""
        return self.sync.path

    create = awaitable(TaskList.create)
    get = awaitable(TaskList.get)
    list = awaitable(TaskList.list)
    list_all = awaitable(TaskList.list_all)
    ready = awaitable(TaskList.ready)
    blocked = awaitable(TaskList.blocked)
    to_mermaid = awaitable(TaskList.to_mermaid)
    update = awaitable(TaskList.update)
    assign = awaitable(TaskList.assign)
    claim = awaitable(TaskList.claim)
    claim_next = awaitable(TaskList.claim_next)
    release = awaitable(TaskList.release)
    retry = awaitable(TaskList.retry)
    release_all = awaitable(TaskList.release_all)
    complete = awaitable(TaskList.complete)
    delete = awaitable(TaskList.delete)
    clear = awaitable(TaskList.clear)
    watch = entering(TaskList.watch, AsyncWatcher)


class AsyncTeammate(AsyncParticipant):
    """`Teammate`, for asyncio."""

    sync: Teammate
    wait = awaitable(Teammate.wait)
    claim_next = awaitable(Teammate.claim_next)
    complete = awaitable(Teammate.complete)
    notify_idle = awaitable(Teammate.notify_idle)
    request_plan_approval = awaitable(Teammate.request_plan_approval)
    approve_shutdown = awaitable(Teammate.approve_shutdown)
    reject_shutdown = awaitable(Teammate.reject_shutdown)
    leave = awaitable(Teammate.leave)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.leave()


class AsyncLead(AsyncParticipant):
    """`Lead`, for asyncio."""

    sync: Lead
    spawn = entering(Lead.spawn, AsyncAgent)
    run_tasks = awaitable(Lead.run_tasks)
    agent = entering(Lead.agent, AsyncAgent)
    set_budget = awaitable(Lead.set_budget)
    close = awaitable(Lead.close)
    register = awaitable(Lead.register)
    allow = awaitable(Lead.allow)
    deny = awaitable(Lead.deny)
    approve_plan = awaitable(Lead.approve_plan)
    reject_plan = awaitable(Lead.reject_plan)
    request_shutdown = awaitable(Lead.request_shutdown)
    wait_until_idle = awaitable(Lead.wait_until_idle)
    wait_until_done = awaitable(Lead.wait_until_done)
    reclaim_tasks = awaitable(Lead.reclaim_tasks)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncTeam(AsyncRecorded):
    """`Team`, for asyncio."""

    sync: Team

    @property
    def name(self) -> str:
        """The team's name."""
        return self.sync.name

    @property
    def path(self) -> Path:
        """The folder of its config."""
        return self.sync.path

    @property
    def tasks(self) -> AsyncTaskList:
        """The team's task list."""
        return AsyncTaskList(self.sync.tasks)

    def inbox(self, member: str) -> AsyncInbox:
        """A member's inbox, whether or not it exists yet."""
        return AsyncInbox(self.sync.inbox(member=member))

    inboxes = awaitable(Team.inboxes)
    config = awaitable(Team.config)
    update_config = awaitable(Team.update_config)
    delete = awaitable(Team.delete)
    members = awaitable(Team.members)
    member = awaitable(Team.member)
    lead = awaitable(Team.lead)
    add_member = awaitable(Team.add_member)
    update_member = awaitable(Team.update_member)
    remove_member = awaitable(Team.remove_member)
    send = awaitable(Team.send)
    send_many = awaitable(Team.send_many)
    broadcast = awaitable(Team.broadcast)
    message_state = awaitable(Team.message_state)
    wait_until_taken = awaitable(Team.wait_until_taken)
    wait_until_seen = awaitable(Team.wait_until_seen)
    watch = entering(Team.watch, AsyncWatcher)
    presence = awaitable(Team.presence)
    agents = awaitable(Team.agents)
    spend = awaitable(Team.spend)
    live_session = awaitable(Team.live_session)
    is_lead_alive = awaitable(Team.is_lead_alive)
    join = entering(Team.join, AsyncTeammate)
    as_lead = entering(Team.as_lead, AsyncLead)
    relay = entering(Team.relay, AsyncRelay)
    sent_messages = awaitable(Team.sent_messages)
    read_json = awaitable(Team.read_json)
    update_json = awaitable(Team.update_json)


class AsyncSession(AsyncRecorded):
    """`Session`, for asyncio."""

    sync: Session

    @property
    def id(self) -> str:
        """The session's id."""
        return self.sync.id

    conversation = awaitable(Session.conversation)
    content = awaitable(Session.content)
    context = awaitable(Session.context)
    changes = awaitable(Session.changes)


class AsyncHive(Face):
    """`Hive`, for asyncio."""

    sync: Hive

    def __init__(
        self,
        root: str | PathLike[str] | None = None,
        *,
        timeout: float | None = None,
        durability: Literal["standard", "full", "off"] | None = None,
        max_file_bytes: int | None = None,
        max_message_bytes: int | None = None,
        max_depth: int | None = None,
    ) -> None:
        """Opens `root`, else `CLAUDE_CONFIG_DIR`, else `~/.claude`.

        Args:
            timeout: How long a call may wait for locks. The default is 15 s. Give it in
                seconds.
            durability: Which writes are synced to the disk: tasks and configs (the
                default), everything, or nothing.
            max_file_bytes: The largest file or transcript line. The default is 64 MiB.
            max_message_bytes: The largest message to send. The default is 1 MiB.
            max_depth: How deeply JSON may nest, from 8 to 512. The default is 128.
        """
        self.sync = Hive(
            root=root,
            timeout=timeout,
            durability=durability,
            max_file_bytes=max_file_bytes,
            max_message_bytes=max_message_bytes,
            max_depth=max_depth,
        )

    @property
    def root(self) -> Path:
        """The root's absolute path."""
        return self.sync.root

    run = awaitable(Hive.run)
    spawn = entering(Hive.spawn, AsyncAgent)
    teams = awaitable(Hive.teams)
    team = opening(Hive.team, AsyncTeam)
    create_team = opening(Hive.create_team, AsyncTeam)
    team_for_directory = opening(Hive.team_for_directory, AsyncTeam)
    team_for_session = opening(Hive.team_for_session, AsyncTeam)
    task_lists = awaitable(Hive.task_lists)

    def task_list(self, name: str) -> AsyncTaskList:
        """A task list by name. If it does not exist, it is empty, and its first task creates it."""
        return AsyncTaskList(self.sync.task_list(name=name))

    watch = entering(Hive.watch, AsyncWatcher)
    session = opening(Hive.session, AsyncSession)
    sessions = awaitable(Hive.sessions)
    search = awaitable(Hive.search)
    usage = awaitable(Hive.usage)
    timeline = entering(Hive.timeline, AsyncTimeline)
    live_sessions = awaitable(Hive.live_sessions)
    live_session = awaitable(Hive.live_session)
    live_session_for_directory = awaitable(Hive.live_session_for_directory)
    peer = entering(Hive.peer, AsyncPeer)
    usage_by_session = awaitable(Hive.usage_by_session)
    read_transcript = awaitable(Hive.read_transcript)

    def background_tracker(self) -> AsyncBackgroundTracker:
        """A tracker that knows only what it is fed."""
        return AsyncBackgroundTracker(self.sync.background_tracker())

    resume_timeline = entering(Hive.resume_timeline, AsyncTimeline)
    read_journal = awaitable(Hive.read_journal)
    journal_report = awaitable(Hive.journal_report)
    doctor = awaitable(Hive.doctor)
    repair = awaitable(Hive.repair)
