# Generated from the Rust types by `scripts/generate`. Do not edit it.

"""The classes whose methods are calls into the core.

A `timeout` is in seconds. For a call that waits for something to happen, the default is for ever.
For any other, it bounds the waits for locks, and the default is the `Hive`'s.
"""

from __future__ import annotations

from .._handle import EventSource, Handle, Polled, decoded, editor, module, predicate

TYPE_CHECKING = False
if TYPE_CHECKING:
    import builtins
    from collections.abc import Awaitable, Callable, Iterable, Mapping
    from datetime import datetime
    from os import PathLike
    from pathlib import Path
    from types import EllipsisType
    from typing import Any, Literal

    from typing_extensions import Self

    from .._record import Listing
    from .records import (
        AgentExit,
        AgentStatus,
        BackgroundOutput,
        BackgroundTask,
        Batch,
        Content,
        ContextUsage,
        Delivery,
        Draft,
        Event,
        FileChange,
        Finding,
        HistoryEntry,
        Hook,
        HookOutcome,
        Launch,
        LiveSession,
        Member,
        Message,
        Payload,
        PeerMessage,
        PeerReceipt,
        PlanApprovalResponse,
        Presence,
        Price,
        Problem,
        Receipt,
        RepairReport,
        RunReport,
        RunResult,
        SearchHit,
        SessionInfo,
        ShutdownAnswer,
        Snapshot,
        Task,
        TeamConfig,
        TeamSpend,
        TimelineEntry,
        TimelineReport,
        Transcript,
        TranscriptRows,
        Turn,
        Usage,
        UsageGroup,
        UsageReport,
        Wake,
    )


class Hive(Handle):
    """A Claude Code root folder. Opening and reading write nothing, except to restore a config
    that the client has emptied or torn.
    """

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
        opened: Hive = module._get(
            "open",
            root=root,
            timeout=timeout,
            durability=durability,
            max_file_bytes=max_file_bytes,
            max_message_bytes=max_message_bytes,
            max_depth=max_depth,
        )
        self._native = opened._native

    @property
    def root(self) -> Path:
        """The root's absolute path."""
        return self._get("root")

    def run(
        self,
        prompt: str,
        *,
        images: Iterable[str | PathLike[str] | bytes] | None = None,
        schema: object | None = None,
        name: str | None = None,
        model: str | None = None,
        agent_type: str | None = None,
        permission_mode: str | None = None,
        cwd: str | PathLike[str] | None = None,
        trust_folder: bool | None = None,
        env: Mapping[str, str] | None = None,
        args: Iterable[str] | None = None,
        program: str | PathLike[str] | None = None,
        token_budget: int | None = None,
        dollar_budget: float | None = None,
        system_prompt: str | None = None,
        append_system_prompt: str | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        builtin_tools: Iterable[str] | None = None,
        max_turns: int | None = None,
        silence_timeout: float | None = None,
        gate_timeout: float | None = None,
        resume: str | None = None,
        fork: bool | None = None,
        tools: Iterable[Callable[..., object]] | None = None,
        gate: Callable[[Hook], HookOutcome | Awaitable[HookOutcome | None] | None] | None = None,
        timeout: float | None = None,
    ) -> RunResult:
        """Starts a real client, runs one job as `Agent.run` does, and leaves no process behind.
        The job lasts until its subagents have ended, and its result is that of the last turn.

        Args:
            images: PNG, JPEG, GIF or WebP images for the prompt, each as a path or as its
                bytes.
            schema: What a job's `value` must fit: a JSON Schema, or one of the language's
                own, whose type the value then has.
            name: What an agent without a team is called in errors, and the name of the
                fake agent that plays it. The default is `agent`.
            model: The model that it runs on.
            agent_type: The name of an agent definition for the client to load. An unknown
                one is refused.
            permission_mode: The client's permission mode, such as `acceptEdits`. In
                `plan`, a member's lead approves its plan. The default is `default`, whatever
                the settings say.
            cwd: Its working directory. The default is that of the session to resume, else
                the lead's or this program's.
            trust_folder: Whether that folder's hooks, variables, MCP servers, permission
                rules, agents and skills apply even if the user has not trusted it in Claude
                Code. Its CLAUDE.md always does.
            env: Variables to add to this process's environment. Their values are never
                stored.
            args: Further arguments for the client, such as `--add-dir` and its value. One
                that would undo Hive's own is refused.
            program: The client's program. The default is `claude`, on the `PATH` or where
                its installers put it.
            token_budget: How many tokens it may spend in all its runs: input, cached or
                not, and output.
            dollar_budget: How many dollars it may spend in all its runs, by the client's
                own estimate.
            system_prompt: A system prompt in place of the client's own.
            append_system_prompt: Text to add to the system prompt.
            allow: The client's rules for the calls that need no permission, such as
                `Read` or `Bash(git log:*)`.
            deny: Such rules for the calls that are refused, whatever `allow` or the gate
                says.
            builtin_tools: The only tools of the client's own that it has. With an empty
                list it has none.
            max_turns: How often its model may be asked in one job or turn.
            silence_timeout: How long a turn may go without a word from the model or a
                tool's result, before it is interrupted and fails. A wait for this program's
                answer does not count. Give it in seconds.
            gate_timeout: How long the gate may take for one verdict. The default is 10
                minutes. Give it in seconds.
            resume: The id of a past session to go on with. Its earlier spend counts
                against no budget.
            fork: Whether to go on in a copy of that session, and leave the original as it
                is.
            tools: Functions for its model to call, as `mcp__hive__NAME`. They need no
                permission.
            gate: A function that judges each tool call, request for permission, task
                event and end of a turn, as for `run_hook`. An exception or a timeout refuses.
        """
        return self._call_adapted(
            "run",
            prompt=prompt,
            images=images,
            schema=schema,
            name=name,
            model=model,
            agent_type=agent_type,
            permission_mode=permission_mode,
            cwd=cwd,
            trust_folder=trust_folder,
            env=env,
            args=args,
            program=program,
            token_budget=token_budget,
            dollar_budget=dollar_budget,
            system_prompt=system_prompt,
            append_system_prompt=append_system_prompt,
            allow=allow,
            deny=deny,
            builtin_tools=builtin_tools,
            max_turns=max_turns,
            silence_timeout=silence_timeout,
            gate_timeout=gate_timeout,
            resume=resume,
            fork=fork,
            tools=tools,
            gate=gate,
            timeout=timeout,
        )

    def spawn(
        self,
        *,
        name: str | None = None,
        model: str | None = None,
        agent_type: str | None = None,
        permission_mode: str | None = None,
        cwd: str | PathLike[str] | None = None,
        trust_folder: bool | None = None,
        env: Mapping[str, str] | None = None,
        args: Iterable[str] | None = None,
        program: str | PathLike[str] | None = None,
        token_budget: int | None = None,
        dollar_budget: float | None = None,
        system_prompt: str | None = None,
        append_system_prompt: str | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        builtin_tools: Iterable[str] | None = None,
        max_turns: int | None = None,
        silence_timeout: float | None = None,
        gate_timeout: float | None = None,
        resume: str | None = None,
        fork: bool | None = None,
        tools: Iterable[Callable[..., object]] | None = None,
        gate: Callable[[Hook], HookOutcome | Awaitable[HookOutcome | None] | None] | None = None,
        schema: object | None = None,
        timeout: float | None = None,
    ) -> Agent:
        """Starts a real client in no team, for several jobs, and returns when it is ready. It
        fails as `unsupported` if the release could not keep to an option.

        Args:
            name: What an agent without a team is called in errors, and the name of the
                fake agent that plays it. The default is `agent`.
            model: The model that it runs on.
            agent_type: The name of an agent definition for the client to load. An unknown
                one is refused.
            permission_mode: The client's permission mode, such as `acceptEdits`. In
                `plan`, a member's lead approves its plan. The default is `default`, whatever
                the settings say.
            cwd: Its working directory. The default is that of the session to resume, else
                the lead's or this program's.
            trust_folder: Whether that folder's hooks, variables, MCP servers, permission
                rules, agents and skills apply even if the user has not trusted it in Claude
                Code. Its CLAUDE.md always does.
            env: Variables to add to this process's environment. Their values are never
                stored.
            args: Further arguments for the client, such as `--add-dir` and its value. One
                that would undo Hive's own is refused.
            program: The client's program. The default is `claude`, on the `PATH` or where
                its installers put it.
            token_budget: How many tokens it may spend in all its runs: input, cached or
                not, and output.
            dollar_budget: How many dollars it may spend in all its runs, by the client's
                own estimate.
            system_prompt: A system prompt in place of the client's own.
            append_system_prompt: Text to add to the system prompt.
            allow: The client's rules for the calls that need no permission, such as
                `Read` or `Bash(git log:*)`.
            deny: Such rules for the calls that are refused, whatever `allow` or the gate
                says.
            builtin_tools: The only tools of the client's own that it has. With an empty
                list it has none.
            max_turns: How often its model may be asked in one job or turn.
            silence_timeout: How long a turn may go without a word from the model or a
                tool's result, before it is interrupted and fails. A wait for this program's
                answer does not count. Give it in seconds.
            gate_timeout: How long the gate may take for one verdict. The default is 10
                minutes. Give it in seconds.
            resume: The id of a past session to go on with. Its earlier spend counts
                against no budget.
            fork: Whether to go on in a copy of that session, and leave the original as it
                is.
            tools: Functions for its model to call, as `mcp__hive__NAME`. They need no
                permission.
            gate: A function that judges each tool call, request for permission, task
                event and end of a turn, as for `run_hook`. An exception or a timeout refuses.
            schema: What a job's `value` must fit: a JSON Schema, or one of the language's
                own, whose type the value then has.
        """
        return self._call_adapted(
            "spawn",
            name=name,
            model=model,
            agent_type=agent_type,
            permission_mode=permission_mode,
            cwd=cwd,
            trust_folder=trust_folder,
            env=env,
            args=args,
            program=program,
            token_budget=token_budget,
            dollar_budget=dollar_budget,
            system_prompt=system_prompt,
            append_system_prompt=append_system_prompt,
            allow=allow,
            deny=deny,
            builtin_tools=builtin_tools,
            max_turns=max_turns,
            silence_timeout=silence_timeout,
            gate_timeout=gate_timeout,
            resume=resume,
            fork=fork,
            tools=tools,
            gate=gate,
            schema=schema,
            timeout=timeout,
        )

    def teams(self, *, timeout: float | None = None) -> list[str]:
        """The names of the teams, sorted."""
        return self._call("teams", timeout=timeout)

    def team(self, name: str, *, timeout: float | None = None) -> Team:
        """Opens a team by its name, or by the name of one of its folders."""
        return self._call("team", name=name, timeout=timeout)

    def create_team(
        self,
        name: str,
        *,
        description: str | None = None,
        lead_session_id: str | None = None,
        cwd: str | PathLike[str] | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Team:
        """Creates a team whose only member is `team-lead`. Use lower-case letters, digits and
        `-`.

        Args:
            description: What the team is for.
            lead_session_id: The lead's session. A new team otherwise gets a random UUID.
            cwd: The lead's working directory. A new team otherwise gets this process's.
            extra: Other keys, as they are spelled in the file. A key that is set to
                `None` is removed.
        """
        return self._call(
            "create_team",
            name=name,
            description=description,
            lead_session_id=lead_session_id,
            cwd=cwd,
            extra=extra,
            timeout=timeout,
        )

    def team_for_directory(
        self, directory: str | PathLike[str], *, timeout: float | None = None
    ) -> Team:
        """The team that works in that folder, or the nearest above it. A team whose lead has
        exited comes last. It fails as `ambiguous`, with the `candidates`, if several fit.
        """
        return self._call("team_for_directory", directory=directory, timeout=timeout)

    def team_for_session(self, session_id: str, *, timeout: float | None = None) -> Team:
        """The team that this session leads or works in, under any id that a clear has given it."""
        return self._call("team_for_session", session_id=session_id, timeout=timeout)

    def task_lists(self, *, timeout: float | None = None) -> list[str]:
        """The names of the task lists, sorted."""
        return self._call("task_lists", timeout=timeout)

    def task_list(self, name: str) -> TaskList:
        """A task list by name. If it does not exist, it is empty, and its first task creates it."""
        return self._get("task_list", name=name)

    def watch(
        self,
        *,
        polling: bool | None = None,
        poll_interval: float | None = None,
        active_within: float | None = None,
        live_sessions: bool | None = None,
        timeout: float | None = None,
    ) -> Watcher:
        """Watches every team and task list. The root need not exist yet.

        Args:
            polling: Whether to poll even where the system has notifications, as network
                folders need.
            poll_interval: The time between looks when polling. The default is 100 ms.
                Give it in seconds.
            active_within: How lately a member must have been heard from to be active. The
                default is 5 minutes. Give it in seconds.
            live_sessions: Whether to report running sessions too: all of them for a root,
                and the lead's for a team.
        """
        return self._call(
            "watch",
            polling=polling,
            poll_interval=poll_interval,
            active_within=active_within,
            live_sessions=live_sessions,
            timeout=timeout,
        )

    def session(self, id: str, *, timeout: float | None = None) -> Session:
        """Opens a session by its id, whether or not it has or still has a team. For a team whose
        folder is gone, give its oldest lead's session.
        """
        return self._call("session", id=id, timeout=timeout)

    def sessions(
        self,
        *,
        limit: int | None = None,
        after: str | None = None,
        folder: str | PathLike[str] | None = None,
        timeout: float | None = None,
    ) -> Listing[SessionInfo]:
        """The sessions of the past and the present, each with its title and its team. The one
        that was written last comes first.

        Args:
            limit: At most this many.
            after: Only those that follow the session with this cursor.
            folder: Only those that started in this folder or below it.
        """
        return self._call("sessions", limit=limit, after=after, folder=folder, timeout=timeout)

    def search(
        self,
        phrase: str,
        *,
        limit: int | None = None,
        folder: str | PathLike[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        kinds: Iterable[Literal["prompt", "text", "thinking", "tool_input", "tool_result"]]
        | None = None,
        timeout: float | None = None,
    ) -> Listing[SearchHit]:
        """Where the sessions and their subagents have that phrase, newest first and in any case.
        It is plain text of up to 1,000 characters.

        Args:
            limit: At most this many hits, from the newest.
            folder: Only in sessions that started in this folder or below it.
            since: Only from this time on.
            until: Only before this time.
            kinds: Only in these. Without any, it looks in all.
        """
        return self._call(
            "search",
            phrase=phrase,
            limit=limit,
            folder=folder,
            since=since,
            until=until,
            kinds=kinds,
            timeout=timeout,
        )

    def usage(
        self,
        *,
        by: Iterable[Literal["day", "folder", "model", "session"]] | None = None,
        time_zone: str | None = None,
        prices: Mapping[str, Price] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        timeout: float | None = None,
    ) -> Listing[UsageGroup]:
        """What the root has spent, in groups that add up to all of it.

        Args:
            by: What the groups differ in, and are sorted by. Without any, there is one
                group.
            time_zone: The zone whose days count, such as `Europe/Oslo`, `UTC` or
                `+05:30`. The default is the system's.
            prices: The prices, for each group's cost.
            since: Only responses from this time on.
            until: Only responses before this time.
        """
        return self._call(
            "usage",
            by=by,
            time_zone=time_zone,
            prices=prices,
            since=since,
            until=until,
            timeout=timeout,
        )

    def timeline(
        self,
        *,
        journal: str | PathLike[str] | None = None,
        after: int | None = None,
        from_now: bool | None = None,
        polling: bool | None = None,
        poll_interval: float | None = None,
        active_within: float | None = None,
        timeout: float | None = None,
    ) -> Timeline:
        """What every session of the root has done so far, and then what they do, until it is
        closed. It has what the transcripts tell, and each entry names its session.

        Args:
            journal: A file to keep the entries in. One that has some already is carried
                on. It is `conflict` if it has a writer, or is another or an earlier team's.
            after: Gives only what follows the entry with this `seq`. It needs a
                `journal`.
            from_now: For the root's timeline: whether to leave out what has happened so
                far. A journal keeps the choice that it was started with.
            polling: Whether to poll even where the system has notifications, as network
                folders need.
            poll_interval: The time between looks when polling. The default is 100 ms.
                Give it in seconds.
            active_within: How lately a member must have been heard from to be active. The
                default is 5 minutes. Give it in seconds.
        """
        return self._call(
            "timeline",
            journal=journal,
            after=after,
            from_now=from_now,
            polling=polling,
            poll_interval=poll_interval,
            active_within=active_within,
            timeout=timeout,
        )

    def live_sessions(self, *, timeout: float | None = None) -> Listing[LiveSession]:
        """The sessions that are running now, newest first. A record that is damaged, or is from
        another machine or container, is among the problems.
        """
        return self._call("live_sessions", timeout=timeout)

    def live_session(self, name: str, *, timeout: float | None = None) -> LiveSession:
        """The running session with that name or id. It fails as `ambiguous` if several fit."""
        return self._call("live_session", name=name, timeout=timeout)

    def live_session_for_directory(
        self, directory: str | PathLike[str], *, timeout: float | None = None
    ) -> LiveSession:
        """The running session that works in that folder, or the nearest above it."""
        return self._call("live_session_for_directory", directory=directory, timeout=timeout)

    def peer(self, name: str, *, listed: bool | None = None, timeout: float | None = None) -> Peer:
        """Gives this program an address under that name, from which it messages running
        sessions. It fails as `unsupported` on Windows.

        Args:
            listed: Whether agents can find it by its name. Otherwise they can only answer
                it.
        """
        return self._call("peer", name=name, listed=listed, timeout=timeout)

    def usage_by_session(self, *, timeout: float | None = None) -> dict[str, Usage]:
        """What each session has spent, by id. Each response counts for one id, so the entries
        add up. A folder that cannot be listed is an entry too, with only its problem.
        """
        return self._call("usage_by_session", timeout=timeout)

    def read_transcript(
        self, path: str | PathLike[str], offset: int | None = None, *, timeout: float | None = None
    ) -> TranscriptRows:
        """A few megabytes of a transcript's rows, from 0 or from an earlier `next_offset`."""
        return self._call("read_transcript", path=path, offset=offset, timeout=timeout)

    def background_tracker(self) -> BackgroundTracker:
        """A tracker that knows only what it is fed."""
        return self._get("background_tracker")

    def resume_timeline(
        self,
        path: str | PathLike[str],
        after: int | None = None,
        *,
        polling: bool | None = None,
        poll_interval: float | None = None,
        active_within: float | None = None,
        timeout: float | None = None,
    ) -> Timeline:
        """The timeline of a journal, from the entry that follows `after`. It then catches up and
        goes on, whether or not the team still exists.

        Under a root that has none of its team's files, it is only replayed, with a warning in
        the log. Its entries then stop without `team_ended`.

        It fails as `not_found` if there is no such file, as `conflict` if it has a writer, as
        `corrupt` if it is damaged or a newer Hive's, and as `invalid_input` if it ends before
        `after`.

        Args:
            polling: Whether to poll even where the system has notifications, as network
                folders need.
            poll_interval: The time between looks when polling. The default is 100 ms.
                Give it in seconds.
            active_within: How lately a member must have been heard from to be active. The
                default is 5 minutes. Give it in seconds.
        """
        return self._call(
            "resume_timeline",
            path=path,
            after=after,
            polling=polling,
            poll_interval=poll_interval,
            active_within=active_within,
            timeout=timeout,
        )

    def read_journal(
        self, path: str | PathLike[str], after: int | None = None, *, timeout: float | None = None
    ) -> list[TimelineEntry]:
        """The entries of a journal that follow `after`. It only reads, so the journal can have a
        writer.
        """
        return self._call("read_journal", path=path, after=after, timeout=timeout)

    def journal_report(
        self,
        path: str | PathLike[str],
        prices: Mapping[str, Price] | None = None,
        *,
        timeout: float | None = None,
    ) -> TimelineReport:
        """The report of a journal, with its cost if `prices` are given. It only reads."""
        return self._call("journal_report", path=path, prices=prices, timeout=timeout)

    def doctor(self, *, timeout: float | None = None) -> list[Finding]:
        """Everything that is damaged, or that the client would drop or hide. It changes nothing."""
        return self._call("doctor", timeout=timeout)

    def repair(self, *, dry_run: bool | None = None, timeout: float | None = None) -> RepairReport:
        """Mends the repairable findings, keeping copies under `hive-backups` in the root.

        Args:
            dry_run: Whether only to say what would be repaired.
        """
        return self._call("repair", dry_run=dry_run, timeout=timeout)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hive) and self.root == other.root

    def __hash__(self) -> int:
        return hash(self.root)

    def __repr__(self) -> str:
        return f"Hive({str(self.root)!r})"


class Recorded(Handle):
    """The calls that a team and a session share. A later call reads only what is new."""

    def history(
        self,
        *,
        sender: str | None = None,
        recipient: str | None = None,
        member: str | None = None,
        contains: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        prose_only: bool | None = None,
        after: str | None = None,
        before: str | None = None,
        limit: int | None = None,
        last: int | None = None,
        timeout: float | None = None,
    ) -> Listing[HistoryEntry]:
        """Who told whom what, oldest first.

        Args:
            sender: Only what this name sent.
            recipient: Only what was for this name.
            member: Only what this name sent or was sent.
            contains: Only texts that hold this, in any case.
            since: Only from this time on.
            until: Only before this time.
            prose_only: Whether to leave out payloads, such as idle notifications.
            after: Only what follows the entry with this cursor.
            before: Only what precedes the entry with this cursor.
            limit: At most this many, from the oldest.
            last: At most this many, from the newest. They are still given oldest first.
        """
        return self._call(
            "history",
            sender=sender,
            recipient=recipient,
            member=member,
            contains=contains,
            since=since,
            until=until,
            prose_only=prose_only,
            after=after,
            before=before,
            limit=limit,
            last=last,
            timeout=timeout,
        )

    def usage(self, *, timeout: float | None = None) -> dict[str, Usage]:
        """What each member has spent, by name."""
        return self._call("usage", timeout=timeout)

    def usage_report(self, *, timeout: float | None = None) -> UsageReport:
        """The members' usage, with the subagents' and the total."""
        return self._call("usage_report", timeout=timeout)

    def transcripts(self, *, timeout: float | None = None) -> Listing[Transcript]:
        """The transcripts of the lead, the teammates and their subagents."""
        return self._call("transcripts", timeout=timeout)

    def timeline(
        self,
        *,
        journal: str | PathLike[str] | None = None,
        after: int | None = None,
        polling: bool | None = None,
        poll_interval: float | None = None,
        active_within: float | None = None,
        timeout: float | None = None,
    ) -> Timeline:
        """What has happened so far, and then what happens, as entries with a rising `seq`.

        Args:
            journal: A file to keep the entries in. One that has some already is carried
                on. It is `conflict` if it has a writer, or is another or an earlier team's.
            after: Gives only what follows the entry with this `seq`. It needs a
                `journal`.
            polling: Whether to poll even where the system has notifications, as network
                folders need.
            poll_interval: The time between looks when polling. The default is 100 ms.
                Give it in seconds.
            active_within: How lately a member must have been heard from to be active. The
                default is 5 minutes. Give it in seconds.
        """
        return self._call(
            "timeline",
            journal=journal,
            after=after,
            polling=polling,
            poll_interval=poll_interval,
            active_within=active_within,
            timeout=timeout,
        )

    def background_tracker(self) -> BackgroundTracker:
        """A tracker that follows the transcripts from their start."""
        return self._get("background_tracker")


class Team(Recorded):
    """One team. Once it has ended, calls that need it fail as `not_found`. Its mail and tasks
    are still read from their paths, and so show those of a later team of the same name.
    """

    @property
    def name(self) -> str:
        """The team's name."""
        return self._get("name")

    @property
    def path(self) -> Path:
        """The folder of its config."""
        return self._get("path")

    @property
    def tasks(self) -> TaskList:
        """The team's task list."""
        return self._get("tasks")

    def inbox(self, member: str) -> Inbox:
        """A member's inbox, whether or not it exists yet."""
        return self._get("inbox", member=member)

    def inboxes(self, *, timeout: float | None = None) -> list[str]:
        """The names of the inboxes that exist, those of members who have left included."""
        return self._call("inboxes", timeout=timeout)

    def config(self, *, timeout: float | None = None) -> TeamConfig | None:
        """Reads the config. `None` for a team that has none."""
        return self._call("config", timeout=timeout)

    def update_config(
        self,
        *,
        description: str | None = None,
        lead_session_id: str | None = None,
        cwd: str | PathLike[str] | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> TeamConfig:
        """Changes the config, and gives the result.

        Args:
            description: What the team is for.
            lead_session_id: The lead's session. A new team otherwise gets a random UUID.
            cwd: The lead's working directory. A new team otherwise gets this process's.
            extra: Other keys, as they are spelled in the file. A key that is set to
                `None` is removed.
        """
        return self._call(
            "update_config",
            description=description,
            lead_session_id=lead_session_id,
            cwd=cwd,
            extra=extra,
            timeout=timeout,
        )

    def delete(self, *, force: bool | None = None, timeout: float | None = None) -> None:
        """Deletes its folders and task list. It fails as `conflict` while it has teammates,
        unless it is forced.
        """
        self._call("delete", force=force, timeout=timeout)

    def members(self, *, timeout: float | None = None) -> Listing[Member]:
        """The roster, lead included."""
        return self._call("members", timeout=timeout)

    def member(self, name: str, *, timeout: float | None = None) -> Member:
        """One member."""
        return self._call("member", name=name, timeout=timeout)

    def lead(self, *, timeout: float | None = None) -> Member | None:
        """The lead, if the config shows one."""
        return self._call("lead", timeout=timeout)

    def add_member(
        self,
        name: str,
        *,
        agent_type: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        color: str | None = None,
        plan_mode_required: bool | None = None,
        cwd: str | PathLike[str] | None = None,
        is_active: bool | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Member:
        """Adds a member with the next free colour, and creates its inbox. No process is started.

        Args:
            agent_type: Its role, such as `general-purpose`.
            model: The model that it runs on.
            prompt: The prompt that it was started with.
            color: Its colour. A new member otherwise gets the first one that is free.
            plan_mode_required: Whether it needs a plan approved before it acts.
            cwd: Its working directory. A new member otherwise gets the lead's.
            is_active: Whether it is in a turn.
            extra: Other keys, as they are spelled in the file. A key that is set to
                `None` is removed.
        """
        return self._call(
            "add_member",
            name=name,
            agent_type=agent_type,
            model=model,
            prompt=prompt,
            color=color,
            plan_mode_required=plan_mode_required,
            cwd=cwd,
            is_active=is_active,
            extra=extra,
            timeout=timeout,
        )

    def update_member(
        self,
        name: str,
        *,
        agent_type: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        color: str | None = None,
        plan_mode_required: bool | None = None,
        cwd: str | PathLike[str] | None = None,
        is_active: bool | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Member:
        """Changes a member, and gives the result.

        Args:
            agent_type: Its role, such as `general-purpose`.
            model: The model that it runs on.
            prompt: The prompt that it was started with.
            color: Its colour. A new member otherwise gets the first one that is free.
            plan_mode_required: Whether it needs a plan approved before it acts.
            cwd: Its working directory. A new member otherwise gets the lead's.
            is_active: Whether it is in a turn.
            extra: Other keys, as they are spelled in the file. A key that is set to
                `None` is removed.
        """
        return self._call(
            "update_member",
            name=name,
            agent_type=agent_type,
            model=model,
            prompt=prompt,
            color=color,
            plan_mode_required=plan_mode_required,
            cwd=cwd,
            is_active=is_active,
            extra=extra,
            timeout=timeout,
        )

    def remove_member(self, name: str, *, timeout: float | None = None) -> list[Task]:
        """Removes a member and frees its unfinished tasks, which it gives. The inbox is kept."""
        return self._call("remove_member", name=name, timeout=timeout)

    def send(
        self,
        to: str,
        text: str | Payload,
        *,
        sender: str | None = None,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        allow_unknown: bool | None = None,
        timeout: float | None = None,
    ) -> Receipt:
        """Puts prose or a payload in a member's inbox. Once it has succeeded, the message is in
        the file. A string that the client would obey as a control message is refused.

        Args:
            sender: Who it is from. Any name will do, but agents can only answer members.
                The default is `user`.
            summary: A few words for the client to show as a preview.
            color: A colour other than the one that the roster gives the sender.
            id: An id of the caller's. Until a client or `prune` removes the first
                message, sending it again does nothing, and another message under that id is
                `conflict`.
            extra: Keys of the caller's for the row.
            allow_unknown: Whether to deliver even to a name that is not in the roster.
                Those in an app's `members.meta.json` count as members here, and so does
                anyone with an inbox in a team without a config.
        """
        return self._call(
            "send",
            to=to,
            text=text,
            sender=sender,
            summary=summary,
            color=color,
            id=id,
            extra=extra,
            allow_unknown=allow_unknown,
            timeout=timeout,
        )

    def send_many(
        self,
        to: str,
        messages: Iterable[str | Payload | Draft],
        *,
        sender: str | None = None,
        allow_unknown: bool | None = None,
        timeout: float | None = None,
    ) -> list[Receipt]:
        """Sends several messages to one member in one commit: all of them, in order, or none.

        Args:
            sender: Who it is from. Any name will do, but agents can only answer members.
                The default is `user`.
            allow_unknown: Whether to deliver even to a name that is not in the roster.
                Those in an app's `members.meta.json` count as members here, and so does
                anyone with an inbox in a team without a config.
        """
        return self._call(
            "send_many",
            to=to,
            messages=messages,
            sender=sender,
            allow_unknown=allow_unknown,
            timeout=timeout,
        )

    def broadcast(
        self,
        text: str | Payload,
        *,
        sender: str | None = None,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> list[Delivery]:
        """Sends to every member but the sender. One failure does not stop the others. Let it end
        before a send that must land after it.

        Args:
            sender: Who it is from. Any name will do, but agents can only answer members.
                The default is `user`.
            summary: A few words for the client to show as a preview.
            color: A colour other than the one that the roster gives the sender.
            id: An id of the caller's. Until a client or `prune` removes the first
                message, sending it again does nothing, and another message under that id is
                `conflict`.
            extra: Keys of the caller's for the row.
        """
        return self._call(
            "broadcast",
            text=text,
            sender=sender,
            summary=summary,
            color=color,
            id=id,
            extra=extra,
            timeout=timeout,
        )

    def message_state(
        self, receipt: Receipt, *, timeout: float | None = None
    ) -> Literal["queued", "taken", "seen"]:
        """Whether a message is unread, taken, or seen in the recipient's transcript."""
        return self._call("message_state", receipt=receipt, timeout=timeout)

    def wait_until_taken(
        self, receipt: Receipt, *, timeout: float | None = None
    ) -> Literal["queued", "taken", "seen"]:
        """Waits until the recipient has read or drained a message."""
        return self._call("wait_until_taken", receipt=receipt, timeout=timeout)

    def wait_until_seen(
        self, receipt: Receipt, *, timeout: float | None = None
    ) -> Literal["queued", "taken", "seen"]:
        """Waits until a message is in the recipient's transcript."""
        return self._call("wait_until_seen", receipt=receipt, timeout=timeout)

    def watch(
        self,
        *,
        polling: bool | None = None,
        poll_interval: float | None = None,
        active_within: float | None = None,
        live_sessions: bool | None = None,
        timeout: float | None = None,
    ) -> Watcher:
        """Watches this team and its tasks.

        Args:
            polling: Whether to poll even where the system has notifications, as network
                folders need.
            poll_interval: The time between looks when polling. The default is 100 ms.
                Give it in seconds.
            active_within: How lately a member must have been heard from to be active. The
                default is 5 minutes. Give it in seconds.
            live_sessions: Whether to report running sessions too: all of them for a root,
                and the lead's for a team.
        """
        return self._call(
            "watch",
            polling=polling,
            poll_interval=poll_interval,
            active_within=active_within,
            live_sessions=live_sessions,
            timeout=timeout,
        )

    def presence(
        self,
        *,
        active_within: float | None = None,
        now: datetime | None = None,
        timeout: float | None = None,
    ) -> list[Presence]:
        """Each member's presence.

        Args:
            active_within: How lately a member must have been heard from to be active. The
                default is 5 minutes. Give it in seconds.
            now: The time to judge by, in place of the clock's.
        """
        return self._call("presence", active_within=active_within, now=now, timeout=timeout)

    def agents(self, *, timeout: float | None = None) -> list[AgentStatus]:
        """The members that a lead has spawned, running or not, in roster order."""
        return self._call("agents", timeout=timeout)

    def spend(self, *, timeout: float | None = None) -> TeamSpend:
        """What all those agents have spent, those who have left included, with the team's
        budget.
        """
        return self._call("spend", timeout=timeout)

    def live_session(self, *, timeout: float | None = None) -> LiveSession:
        """The lead's running session, to which a peer can send."""
        return self._call("live_session", timeout=timeout)

    def is_lead_alive(self, *, timeout: float | None = None) -> bool | None:
        """Whether the lead's process is running. `None` where that cannot be told."""
        return self._call("is_lead_alive", timeout=timeout)

    def join(
        self,
        name: str,
        *,
        agent_type: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        color: str | None = None,
        plan_mode_required: bool | None = None,
        cwd: str | PathLike[str] | None = None,
        is_active: bool | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Teammate:
        """Joins as an outside member. If it is in the roster already, it takes up its mail and
        tasks.

        Args:
            agent_type: Its role, such as `general-purpose`.
            model: The model that it runs on.
            prompt: The prompt that it was started with.
            color: Its colour. A new member otherwise gets the first one that is free.
            plan_mode_required: Whether it needs a plan approved before it acts.
            cwd: Its working directory. A new member otherwise gets the lead's.
            is_active: Whether it is in a turn.
            extra: Other keys, as they are spelled in the file. A key that is set to
                `None` is removed.
        """
        return self._call(
            "join",
            name=name,
            agent_type=agent_type,
            model=model,
            prompt=prompt,
            color=color,
            plan_mode_required=plan_mode_required,
            cwd=cwd,
            is_active=is_active,
            extra=extra,
            timeout=timeout,
        )

    def as_lead(self, *, timeout: float | None = None) -> Lead:
        """Acts as this team's lead."""
        return self._call("as_lead", timeout=timeout)

    def relay(self, *, timeout: float | None = None) -> Relay:
        """Becomes the relay to a headless lead. It fails as `conflict` if the team has one
        already.
        """
        return self._call("relay", timeout=timeout)

    def sent_messages(self, *, timeout: float | None = None) -> Listing[Message]:
        """The last 200 messages that a relay or a desktop app has sent to the lead."""
        return self._call("sent_messages", timeout=timeout)

    def read_json(self, name: str, *, timeout: float | None = None) -> Any:
        """Reads a JSON file of the app's own in the team's folder. `None` if it is missing."""
        return self._call("read_json", name=name, timeout=timeout)

    def update_json(
        self, name: str, edit: Callable[[Any], object], *, timeout: float | None = None
    ) -> Any:
        """Changes such a file, locked and atomically, and gives its new content.

        `edit` gets the content, or `None` if the file is missing. It returns the new content
        or changes it in place, and runs again if another writer got in first. One that
        changes it and also returns what it added or removed is refused.
        """
        return self._call("update_json", editor(edit), name=name, timeout=timeout)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Team) and self.path == other.path

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} at {self.path}>"


class Inbox(Handle):
    """One member's mail. Recent clients remove a message as they take it."""

    @property
    def name(self) -> str:
        """Whose inbox it is."""
        return self._get("name")

    @property
    def path(self) -> Path:
        """Its file."""
        return self._get("path")

    def messages(self, *, timeout: float | None = None) -> Listing[Message]:
        """Every message, oldest first. A bad row is only one of the listing's problems."""
        return self._call("messages", timeout=timeout)

    def unread(self, *, timeout: float | None = None) -> Listing[Message]:
        """The messages not yet taken, oldest first. Reading them does not mark them."""
        return self._call("unread", timeout=timeout)

    def mark_read(self, ids: Iterable[str], *, timeout: float | None = None) -> int:
        """Marks those messages read, and says how many that changed."""
        return self._call("mark_read", ids=ids, timeout=timeout)

    def prune(self, *, keep: int | None = None, timeout: float | None = None) -> list[Message]:
        """Removes the read messages, but for the newest `keep`, and gives what it removed."""
        return self._call("prune", keep=keep, timeout=timeout)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Inbox) and self.path == other.path

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} at {self.path}>"


class TaskList(Handle):
    """A task list, shared with the agents that work on it."""

    @property
    def name(self) -> str:
        """The name of its folder."""
        return self._get("name")

    @property
    def path(self) -> Path:
        """Its folder."""
        return self._get("path")

    def create(
        self,
        subject: str,
        *,
        description: str | None = None,
        active_form: str | None = None,
        owner: str | None = None,
        blocked_by: Iterable[str] | None = None,
        blocks: Iterable[str] | None = None,
        metadata: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Task:
        """Creates a task under the next id that neither Hive nor the client has ever used.

        Args:
            description: What to do, in full.
            active_form: What the client shows while it is in progress, such as "Running
                tests".
            owner: Who has it from the start. No message is sent.
            blocked_by: Tasks that it must wait for.
            blocks: Tasks that must wait for it.
            metadata: An app's own data.
        """
        return self._call(
            "create",
            subject=subject,
            description=description,
            active_form=active_form,
            owner=owner,
            blocked_by=blocked_by,
            blocks=blocks,
            metadata=metadata,
            timeout=timeout,
        )

    def get(self, id: str, *, timeout: float | None = None) -> Task:
        """One task."""
        return self._call("get", id=id, timeout=timeout)

    def list(self, *, timeout: float | None = None) -> Listing[Task]:
        """The tasks in numeric order, without the client's bookkeeping."""
        return self._call("list", timeout=timeout)

    def list_all(self, *, timeout: float | None = None) -> Listing[Task]:
        """The tasks in numeric order, with the client's bookkeeping."""
        return self._call("list_all", timeout=timeout)

    def ready(self, *, timeout: float | None = None) -> Listing[Task]:
        """The pending tasks whose blockers are all finished, owned or not, unless they have
        failed.
        """
        return self._call("ready", timeout=timeout)

    def blocked(self, *, timeout: float | None = None) -> Listing[Task]:
        """The unfinished tasks that still wait for another."""
        return self._call("blocked", timeout=timeout)

    def to_mermaid(self, *, timeout: float | None = None) -> str:
        """The dependency graph as a Mermaid flowchart."""
        return self._call("to_mermaid", timeout=timeout)

    def update(
        self,
        id: str,
        *,
        subject: str | None = None,
        description: str | None = None,
        active_form: str | None = None,
        status: Literal["pending", "in_progress", "completed"] | None = None,
        owner: str | EllipsisType | None = ...,
        if_revision: str | None = None,
        add_blocked_by: Iterable[str] | None = None,
        remove_blocked_by: Iterable[str] | None = None,
        add_blocks: Iterable[str] | None = None,
        remove_blocks: Iterable[str] | None = None,
        metadata: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Task:
        """Changes a task, and gives the result. An `owner` of `None` makes it unowned. A deleted
        task is never brought back.

        Args:
            subject: What to do, in a line.
            description: What to do, in full.
            active_form: What the client shows while it is in progress. An empty one
                removes it.
            status: How far it has come.
            owner: Who has it. An empty name makes it unowned. No message is sent.
            if_revision: Fails as `conflict` unless the task still has this `revision`.
            add_blocked_by: Makes it wait for these tasks.
            remove_blocked_by: Stops it waiting for these tasks.
            add_blocks: Makes these tasks wait for it.
            remove_blocks: Stops these tasks waiting for it.
            metadata: Keys to set in its metadata. A key that is set to `None` is removed.
        """
        return self._call(
            "update",
            id=id,
            subject=subject,
            description=description,
            active_form=active_form,
            status=status,
            owner=owner,
            if_revision=if_revision,
            add_blocked_by=add_blocked_by,
            remove_blocked_by=remove_blocked_by,
            add_blocks=add_blocks,
            remove_blocks=remove_blocks,
            metadata=metadata,
            timeout=timeout,
        )

    def assign(
        self, id: str, owner: str, *, sender: str | None = None, timeout: float | None = None
    ) -> Task:
        """Makes a member the task's owner, and sends it the `task_assignment` message from
        `sender`, or else from `user`.
        """
        return self._call("assign", id=id, owner=owner, sender=sender, timeout=timeout)

    def claim(self, id: str, owner: str, *, timeout: float | None = None) -> Task:
        """Owns a task and sets it in progress. It fails as `conflict` if the task is taken,
        finished or blocked.
        """
        return self._call("claim", id=id, owner=owner, timeout=timeout)

    def claim_next(
        self,
        owner: str,
        *,
        where: Callable[[Task], object] | None = None,
        timeout: float | None = None,
    ) -> Task | None:
        """Claims the lowest task that is pending, unblocked, and unowned or already `owner`'s.

        Args:
            where: Which tasks count. It runs while no lock is held.
        """
        return self._call("claim_next", predicate(where), owner=owner, timeout=timeout)

    def release(self, id: str, *, timeout: float | None = None) -> Task:
        """Makes a task pending and unowned again."""
        return self._call("release", id=id, timeout=timeout)

    def retry(self, id: str, *, timeout: float | None = None) -> Task:
        """Makes a task that has failed in `run_tasks` pending and unowned again. The next run
        starts from its branch. It fails as `conflict` if the task has not failed.
        """
        return self._call("retry", id=id, timeout=timeout)

    def release_all(self, owner: str, *, timeout: float | None = None) -> builtins.list[Task]:
        """Releases every unfinished task of one owner, and gives them."""
        return self._call("release_all", owner=owner, timeout=timeout)

    def complete(self, id: str, *, timeout: float | None = None) -> Task:
        """Marks a task completed."""
        return self._call("complete", id=id, timeout=timeout)

    def delete(self, id: str, *, timeout: float | None = None) -> Task:
        """Deletes a task and the dependencies on it, and gives it as it last was."""
        return self._call("delete", id=id, timeout=timeout)

    def clear(self, *, timeout: float | None = None) -> int:
        """Deletes every readable task, and says how many. Ids go on from where they were."""
        return self._call("clear", timeout=timeout)

    def watch(
        self,
        *,
        polling: bool | None = None,
        poll_interval: float | None = None,
        active_within: float | None = None,
        timeout: float | None = None,
    ) -> Watcher:
        """Watches this list alone.

        Args:
            polling: Whether to poll even where the system has notifications, as network
                folders need.
            poll_interval: The time between looks when polling. The default is 100 ms.
                Give it in seconds.
            active_within: How lately a member must have been heard from to be active. The
                default is 5 minutes. Give it in seconds.
        """
        return self._call(
            "watch",
            polling=polling,
            poll_interval=poll_interval,
            active_within=active_within,
            timeout=timeout,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TaskList) and self.path == other.path

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} at {self.path}>"


class Watcher(EventSource["Event"]):
    """A snapshot, and then every change to it. Iterate it until it is closed, or poll it.

    It reports how the files differ from its last look, so nothing piles up behind a slow
    consumer. Mail that a client drained between two looks is only in the transcripts.
    """

    @property
    def is_polling(self) -> bool:
        """Whether it polls: on request, or because the system has no watches left."""
        return self._get("is_polling")

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self._get("is_closed")

    def snapshot(self, *, timeout: float | None = None) -> Snapshot:
        """The state at its start, with every event that it has found since then applied."""
        return self._call("snapshot", timeout=timeout)

    def poll(self, timeout: float | None = None) -> list[Event]:
        """The changes since the last poll, waiting for the first. Empty at the deadline."""
        self._fill(timeout)
        return self._drain()

    def close(self) -> None:
        """Frees its watches. An iteration ends, and a poll is cancelled."""
        self._get("close")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Watcher, {'closed' if self.is_closed else 'open'}>"


class Timeline(EventSource["TimelineEntry"]):
    """What has happened so far, and then what happens. Iterate it until the team ends, or poll
    it.

    No entry is repeated, renumbered or taken back. With a journal, that holds across
    restarts.

    A lead's entries from before it made its team come before `team_started`. A change of a
    task or a member can come a moment before another member's tool call that caused it, and
    an idle notice that was removed unread can follow its sender's next message. A member who
    came and went while nobody was polling can have entries but no `member_added`.

    It keeps every message's text in memory, and at most a few hundred bytes for each other
    entry.
    """

    @property
    def has_ended(self) -> bool:
        """Whether the team has ended, and you have had its last entry. That frees the journal."""
        return self._get("has_ended") and not self._holds_items()

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self._get("is_closed")

    def poll(self, timeout: float | None = None) -> list[TimelineEntry]:
        """The entries since the last poll, waiting for the first. Empty at the deadline, and at
        once after the team's last entry.
        """
        self._fill(timeout)
        return self._drain()

    def report(
        self, prices: Mapping[str, Price] | None = None, *, timeout: float | None = None
    ) -> TimelineReport:
        """The sum of all that has happened so far, with its cost if `prices` are given."""
        return self._call("report", prices=prices, timeout=timeout)

    def close(self) -> None:
        """Frees the journal. An iteration ends, and a poll is cancelled."""
        self._get("close")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Timeline, {'closed' if self.is_closed else 'open'}>"


class Participant(Handle):
    """What a teammate and a lead both do. Once dropped from the team, their calls fail as
    `not_found`.
    """

    @property
    def name(self) -> str:
        """The member's name."""
        return self._get("name")

    @property
    def team(self) -> Team:
        """Its team."""
        return self._get("team")

    def receive(self, *, timeout: float | None = None) -> Listing[Message]:
        """The unread mail, waiting for some. It is delivered again until it is acknowledged. It
        fails as `conflict` if another process receives it, or a running client does as the
        lead.
        """
        return self._call("receive", timeout=timeout)

    def acknowledge(
        self, messages: Message | Iterable[Message], *, timeout: float | None = None
    ) -> int:
        """Marks those messages as dealt with, and says how many that changed. Older mail that
        has been dealt with leaves the inbox, and stays in the history.
        """
        return self._call("acknowledge", messages=messages, timeout=timeout)

    def send(
        self,
        to: str,
        text: str | Payload,
        *,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        allow_unknown: bool | None = None,
        timeout: float | None = None,
    ) -> Receipt:
        """`Team.send`, from this member.

        Args:
            summary: A few words for the client to show as a preview.
            color: A colour other than the one that the roster gives the sender.
            id: An id of the caller's. Until a client or `prune` removes the first
                message, sending it again does nothing, and another message under that id is
                `conflict`.
            extra: Keys of the caller's for the row.
            allow_unknown: Whether to deliver even to a name that is not in the roster.
                Those in an app's `members.meta.json` count as members here, and so does
                anyone with an inbox in a team without a config.
        """
        return self._call(
            "send",
            to=to,
            text=text,
            summary=summary,
            color=color,
            id=id,
            extra=extra,
            allow_unknown=allow_unknown,
            timeout=timeout,
        )

    def reply(
        self,
        message: Message,
        text: str | Payload,
        *,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Receipt:
        """Sends to a message's sender, and then acknowledges that message.

        Args:
            summary: A few words for the client to show as a preview.
            color: A colour other than the one that the roster gives the sender.
            id: An id of the caller's. Until a client or `prune` removes the first
                message, sending it again does nothing, and another message under that id is
                `conflict`.
            extra: Keys of the caller's for the row.
        """
        return self._call(
            "reply",
            message=message,
            text=text,
            summary=summary,
            color=color,
            id=id,
            extra=extra,
            timeout=timeout,
        )

    def ask(
        self,
        to: str,
        text: str | Payload,
        *,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        accept_final_text: bool | None = None,
        timeout: float | None = None,
    ) -> Message:
        """Sends a question, and gives its answer. It fails as `timeout` if none comes, and as
        `conflict` if the turn that took the question fails.

        An agent's answer is the first prose that it sends once it has been shown the
        question, or else the final text of that turn. A program answers with `reply`.

        Asks to one member run one at a time. Other mail, and a late answer, stay unread.

        Args:
            summary: A few words for the client to show as a preview.
            color: A colour other than the one that the roster gives the sender.
            id: An id of the caller's. Until a client or `prune` removes the first
                message, sending it again does nothing, and another message under that id is
                `conflict`.
            extra: Keys of the caller's for the row.
            accept_final_text: Whether the final text of the turn that took the question
                counts too, as it does when a model answers without sending a message. The
                default is true. A turn that fails is then an error at once. A slow `Stop`
                hook's first run in a terminal can make the text come too early.
        """
        return self._call(
            "ask",
            to=to,
            text=text,
            summary=summary,
            color=color,
            id=id,
            extra=extra,
            accept_final_text=accept_final_text,
            timeout=timeout,
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {self.team.name!r}>"


class Teammate(Participant):
    """An outside member of a team. It leaves at the end of a block that manages it."""

    def wait(
        self, *, where: Callable[[Task], object] | None = None, timeout: float | None = None
    ) -> Wake | None:
        """Waits for the end, mail or a claimable task, in that order. `None` at the deadline.

        Args:
            where: Which tasks count. It runs while no lock is held.
        """
        return self._call("wait", predicate(where), timeout=timeout)

    def claim_next(
        self, *, where: Callable[[Task], object] | None = None, timeout: float | None = None
    ) -> Task | None:
        """Claims the lowest task that is pending, unblocked, and unowned or already its own.

        Args:
            where: Which tasks count. It runs while no lock is held.
        """
        return self._call("claim_next", predicate(where), timeout=timeout)

    def complete(self, id: str, *, timeout: float | None = None) -> Task:
        """Marks a task completed. It fails as `conflict` if the task has gone to another member."""
        return self._call("complete", id=id, timeout=timeout)

    def notify_idle(self, *, timeout: float | None = None) -> Receipt:
        """Tells the lead that its turn has ended, with the summary of a last message to a peer."""
        return self._call("notify_idle", timeout=timeout)

    def request_plan_approval(
        self, plan: str, *, timeout: float | None = None
    ) -> PlanApprovalResponse:
        """Asks the lead to approve a plan, and gives its answer."""
        return self._call("request_plan_approval", plan=plan, timeout=timeout)

    def approve_shutdown(self, request: Message, *, timeout: float | None = None) -> None:
        """Agrees to a shutdown request: leaves, and tells whoever asked."""
        self._call("approve_shutdown", request=request, timeout=timeout)

    def reject_shutdown(
        self, request: Message, reason: str, *, timeout: float | None = None
    ) -> Receipt:
        """Refuses a shutdown request, and acknowledges it."""
        return self._call("reject_shutdown", request=request, reason=reason, timeout=timeout)

    def leave(self, *, timeout: float | None = None) -> list[Task]:
        """Leaves the roster and frees its unfinished tasks, which it gives. Twice is no error."""
        return self._call("leave", timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.leave()


class Lead(Participant):
    """The lead of a team. Its waits answer no requests, so receive and answer alongside them. It
    stops its agents at the end of a block that manages it.
    """

    def spawn(
        self,
        name: str,
        *,
        prompt: str | None = None,
        model: str | None = None,
        agent_type: str | None = None,
        permission_mode: str | None = None,
        plan_mode_required: bool | None = None,
        cwd: str | PathLike[str] | None = None,
        trust_folder: bool | None = None,
        env: Mapping[str, str] | None = None,
        args: Iterable[str] | None = None,
        program: str | PathLike[str] | None = None,
        token_budget: int | None = None,
        dollar_budget: float | None = None,
        resume_on_mail: bool | None = None,
        system_prompt: str | None = None,
        append_system_prompt: str | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        builtin_tools: Iterable[str] | None = None,
        max_turns: int | None = None,
        silence_timeout: float | None = None,
        gate_timeout: float | None = None,
        resume: str | None = None,
        fork: bool | None = None,
        tools: Iterable[Callable[..., object]] | None = None,
        gate: Callable[[Hook], HookOutcome | Awaitable[HookOutcome | None] | None] | None = None,
        schema: object | None = None,
        timeout: float | None = None,
    ) -> Agent:
        """Starts a real client with no terminal as a new member, and returns when it is ready.
        If it cannot start, the error has its own words, and nobody is added. Under the lead's
        own name, it starts a headless lead. By default, it waits for a minute.

        A name that is taken is `already_exists`: resume an agent of an earlier run instead.
        Once a headless lead is stopped, the program gets all the mail again. A teammate that
        its model shuts down stays in the roster until you remove it.

        Args:
            prompt: A member's first message, from the lead. Without one, it waits for
                mail.
            model: The model that it runs on.
            agent_type: The name of an agent definition for the client to load. An unknown
                one is refused.
            permission_mode: The client's permission mode, such as `acceptEdits`. In
                `plan`, a member's lead approves its plan. The default is `default`, whatever
                the settings say.
            plan_mode_required: Whether a member starts in plan mode, and needs the lead
                to approve its plan.
            cwd: Its working directory. The default is that of the session to resume, else
                the lead's or this program's.
            trust_folder: Whether that folder's hooks, variables, MCP servers, permission
                rules, agents and skills apply even if the user has not trusted it in Claude
                Code. Its CLAUDE.md always does.
            env: Variables to add to this process's environment. Their values are never
                stored.
            args: Further arguments for the client, such as `--add-dir` and its value. One
                that would undo Hive's own is refused.
            program: The client's program. The default is `claude`, on the `PATH` or where
                its installers put it.
            token_budget: How many tokens it may spend in all its runs: input, cached or
                not, and output.
            dollar_budget: How many dollars it may spend in all its runs, by the client's
                own estimate.
            resume_on_mail: Whether mail resumes a member after a stop or a crash, until
                the lead is closed. Each message does so at most once, and mail from before a
                stop does not. After the lead is closed or the program has ended, the option
                rests until the next `resume`.
            system_prompt: A system prompt in place of the client's own.
            append_system_prompt: Text to add to the system prompt.
            allow: The client's rules for the calls that need no permission, such as
                `Read` or `Bash(git log:*)`.
            deny: Such rules for the calls that are refused, whatever `allow` or the gate
                says.
            builtin_tools: The only tools of the client's own that it has. With an empty
                list it has none.
            max_turns: How often its model may be asked in one job or turn.
            silence_timeout: How long a turn may go without a word from the model or a
                tool's result, before it is interrupted and fails. A wait for this program's
                answer does not count. Give it in seconds.
            gate_timeout: How long the gate may take for one verdict. The default is 10
                minutes. Give it in seconds.
            resume: The id of a past session to go on with. Its earlier spend counts
                against no budget.
            fork: Whether to go on in a copy of that session, and leave the original as it
                is.
            tools: Functions for its model to call, as `mcp__hive__NAME`. They need no
                permission.
            gate: A function that judges each tool call, request for permission, task
                event and end of a turn, as for `run_hook`. An exception or a timeout refuses.
            schema: What a job's `value` must fit: a JSON Schema, or one of the language's
                own, whose type the value then has.
        """
        return self._call_adapted(
            "spawn",
            name=name,
            prompt=prompt,
            model=model,
            agent_type=agent_type,
            permission_mode=permission_mode,
            plan_mode_required=plan_mode_required,
            cwd=cwd,
            trust_folder=trust_folder,
            env=env,
            args=args,
            program=program,
            token_budget=token_budget,
            dollar_budget=dollar_budget,
            resume_on_mail=resume_on_mail,
            system_prompt=system_prompt,
            append_system_prompt=append_system_prompt,
            allow=allow,
            deny=deny,
            builtin_tools=builtin_tools,
            max_turns=max_turns,
            silence_timeout=silence_timeout,
            gate_timeout=gate_timeout,
            resume=resume,
            fork=fork,
            tools=tools,
            gate=gate,
            schema=schema,
            timeout=timeout,
        )

    def run_tasks(
        self,
        *,
        cwd: str | PathLike[str] | None = None,
        branch: str | None = None,
        parallel: int | None = None,
        setup: Iterable[str] | None = None,
        check_timeout: float | None = None,
        retries: int | None = None,
        restarts: int | None = None,
        blocker_timeout: float | None = None,
        check: Iterable[str | PathLike[str]] | Callable[..., object] | None = None,
        options_for: Callable[
            [Task], Mapping[str, object] | Awaitable[Mapping[str, object] | None] | None
        ]
        | None = None,
        on_entry: Callable[[TimelineEntry], object] | None = None,
        prompt: str | None = None,
        model: str | None = None,
        agent_type: str | None = None,
        permission_mode: str | None = None,
        plan_mode_required: bool | None = None,
        trust_folder: bool | None = None,
        env: Mapping[str, str] | None = None,
        args: Iterable[str] | None = None,
        program: str | PathLike[str] | None = None,
        token_budget: int | None = None,
        dollar_budget: float | None = None,
        system_prompt: str | None = None,
        append_system_prompt: str | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        builtin_tools: Iterable[str] | None = None,
        max_turns: int | None = None,
        silence_timeout: float | None = None,
        gate_timeout: float | None = None,
        resume: str | None = None,
        fork: bool | None = None,
        tools: Iterable[Callable[..., object]] | None = None,
        gate: Callable[[Hook], HookOutcome | Awaitable[HookOutcome | None] | None] | None = None,
        schema: object | None = None,
        timeout: float | None = None,
    ) -> RunReport:
        """Runs the team's task list to its end, with a fresh agent for each task.

        In a git repository each task has a worktree, and its change lands on the run's own
        branch once it passes the check together with that. The user's checkout is never
        touched. However a call ends, the same call goes on from there.

        A task that fails is in the report, and is no error. The call fails as `conflict` if
        the team's tasks are being run already, and as `job_failed` if the key is refused or a
        budget is passed.

        Args:
            cwd: The folder to work on, usually in a git repository. The default is the
                lead's.
            branch: The name of the branch to make for the run. The default is
                `hive/TEAM`, with a number if that is taken.
            parallel: How many tasks run at once, up to 256. The default is 3 in a
                repository, and 1 outside.
            setup: A program and its arguments, which make a worktree ready for an agent
                or for the check. What it writes there is not committed.
            check_timeout: How long the check may take, and how long `setup` may. The
                default is 30 minutes. Give it in seconds.
            retries: How often a failed check or a conflict goes back to a task's agent.
                The default is 2.
            restarts: How often a task's agent is resumed after a crash, a silence or a
                failure of the API. The default is 3.
            blocker_timeout: How long the run waits, with nothing to do, for a blocker
                that another worker has. The default is an hour. Give it in seconds.
            check: What a task's change must pass before it is merged: a program and its
                arguments, or a function that is given the folder to check, and the task. That
                passes by giving true or nothing. It fails by giving false, or by raising or
                giving the words for the agent.
            options_for: A function that gives the options of `spawn` for one task. Each
                replaces the one for all tasks, but `tools` are added. A `cwd` is a folder
                within the run's.
            on_entry: A function that is given the run's progress, one entry at a time:
                each change of a task, what the agents do, and each problem.
            prompt: Text that each agent is told after its task.
            model: The model that it runs on.
            agent_type: The name of an agent definition for the client to load. An unknown
                one is refused.
            permission_mode: The client's permission mode, such as `acceptEdits`. In
                `plan`, a member's lead approves its plan. The default is `default`, whatever
                the settings say.
            plan_mode_required: Whether a member starts in plan mode, and needs the lead
                to approve its plan.
            trust_folder: Whether that folder's hooks, variables, MCP servers, permission
                rules, agents and skills apply even if the user has not trusted it in Claude
                Code. Its CLAUDE.md always does.
            env: Variables to add to this process's environment. Their values are never
                stored.
            args: Further arguments for the client, such as `--add-dir` and its value. One
                that would undo Hive's own is refused.
            program: The client's program. The default is `claude`, on the `PATH` or where
                its installers put it.
            token_budget: How many tokens it may spend in all its runs: input, cached or
                not, and output.
            dollar_budget: How many dollars it may spend in all its runs, by the client's
                own estimate.
            system_prompt: A system prompt in place of the client's own.
            append_system_prompt: Text to add to the system prompt.
            allow: The client's rules for the calls that need no permission, such as
                `Read` or `Bash(git log:*)`.
            deny: Such rules for the calls that are refused, whatever `allow` or the gate
                says.
            builtin_tools: The only tools of the client's own that it has. With an empty
                list it has none.
            max_turns: How often its model may be asked in one job or turn.
            silence_timeout: How long an agent may be silent before it is resumed. The
                default is 20 minutes. Give it in seconds.
            gate_timeout: How long the gate may take for one verdict. The default is 10
                minutes. Give it in seconds.
            resume: The id of a past session to go on with. Its earlier spend counts
                against no budget.
            fork: Whether to go on in a copy of that session, and leave the original as it
                is.
            tools: Functions for its model to call, as `mcp__hive__NAME`. They need no
                permission.
            gate: A function that judges each tool call, request for permission, task
                event and end of a turn, as for `run_hook`. An exception or a timeout refuses.
            schema: What a job's `value` must fit: a JSON Schema, or one of the language's
                own, whose type the value then has.
        """
        return self._call_adapted(
            "run_tasks",
            cwd=cwd,
            branch=branch,
            parallel=parallel,
            setup=setup,
            check_timeout=check_timeout,
            retries=retries,
            restarts=restarts,
            blocker_timeout=blocker_timeout,
            check=check,
            options_for=options_for,
            on_entry=on_entry,
            prompt=prompt,
            model=model,
            agent_type=agent_type,
            permission_mode=permission_mode,
            plan_mode_required=plan_mode_required,
            trust_folder=trust_folder,
            env=env,
            args=args,
            program=program,
            token_budget=token_budget,
            dollar_budget=dollar_budget,
            system_prompt=system_prompt,
            append_system_prompt=append_system_prompt,
            allow=allow,
            deny=deny,
            builtin_tools=builtin_tools,
            max_turns=max_turns,
            silence_timeout=silence_timeout,
            gate_timeout=gate_timeout,
            resume=resume,
            fork=fork,
            tools=tools,
            gate=gate,
            schema=schema,
            timeout=timeout,
        )

    def agent(self, name: str, *, timeout: float | None = None) -> Agent:
        """The handle of a member that was spawned, in this run of the program or an earlier one."""
        return self._call("agent", name=name, timeout=timeout)

    def set_budget(
        self,
        *,
        tokens: int | None = None,
        dollars: float | None = None,
        timeout: float | None = None,
    ) -> None:
        """Limits what the team's agents spend together, those who have left included. Once it is
        spent, each agent is stopped. It replaces the earlier budget, and is stored with the
        team.

        Args:
            tokens: Tokens: input, cached or not, and output.
            dollars: Dollars, by the client's own estimate.
        """
        self._call("set_budget", tokens=tokens, dollars=dollars, timeout=timeout)

    def close(self, *, timeout: float | None = None) -> None:
        """Stops every agent of this team that this program runs, and frees their tasks. Another
        process can then receive the lead's mail.
        """
        self._call("close", timeout=timeout)

    def register(
        self,
        name: str,
        *,
        agent_type: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        color: str | None = None,
        plan_mode_required: bool | None = None,
        cwd: str | PathLike[str] | None = None,
        is_active: bool | None = None,
        extra: Mapping[str, object] | None = None,
        permission_mode: str | None = None,
        program: str | None = None,
        timeout: float | None = None,
    ) -> Launch:
        """Adds a member, and gives the command that starts a real teammate as it, in a terminal.
        A prompt becomes its first message. A value that starts with `-` or holds a control
        character is refused.

        Args:
            agent_type: Its role, such as `general-purpose`.
            model: The model that it runs on.
            prompt: The prompt that it was started with.
            color: Its colour. A new member otherwise gets the first one that is free.
            plan_mode_required: Whether it needs a plan approved before it acts.
            cwd: Its working directory. A new member otherwise gets the lead's.
            is_active: Whether it is in a turn.
            extra: Other keys, as they are spelled in the file. A key that is set to
                `None` is removed.
            permission_mode: The client's permission mode, such as `acceptEdits`. The
                default is `default`, whatever the user's settings say.
            program: The client's program. The default is `claude`.
        """
        return self._call(
            "register",
            name=name,
            agent_type=agent_type,
            model=model,
            prompt=prompt,
            color=color,
            plan_mode_required=plan_mode_required,
            cwd=cwd,
            is_active=is_active,
            extra=extra,
            permission_mode=permission_mode,
            program=program,
            timeout=timeout,
        )

    def allow(
        self,
        request: Message,
        *,
        input: Mapping[str, object] | None = None,
        always: bool | None = None,
        timeout: float | None = None,
    ) -> Receipt:
        """Lets a permission request's tool call run, with `input` as its arguments if that is
        given. With `always`, it also applies the request's suggestions, so that such a call
        needs no further answer.
        """
        return self._call("allow", request=request, input=input, always=always, timeout=timeout)

    def deny(self, request: Message, reason: str, *, timeout: float | None = None) -> Receipt:
        """Refuses a permission request. The model is told the reason. If this handle's last
        answer allowed the request and is still unread, that is taken back.
        """
        return self._call("deny", request=request, reason=reason, timeout=timeout)

    def approve_plan(
        self, request: Message, *, permission_mode: str | None = None, timeout: float | None = None
    ) -> Receipt:
        """Approves a plan. The teammate goes on in that permission mode, or else in `default`."""
        return self._call(
            "approve_plan", request=request, permission_mode=permission_mode, timeout=timeout
        )

    def reject_plan(
        self, request: Message, feedback: str, *, timeout: float | None = None
    ) -> Receipt:
        """Sends a plan back with feedback."""
        return self._call("reject_plan", request=request, feedback=feedback, timeout=timeout)

    def request_shutdown(
        self, name: str, *, reason: str | None = None, timeout: float | None = None
    ) -> ShutdownAnswer:
        """Asks a member to shut down, and waits for its answer. One that agrees is removed. It
        fails as `conflict` if the member is a spawned agent that has crashed.
        """
        return self._call("request_shutdown", name=name, reason=reason, timeout=timeout)

    def wait_until_idle(self, *, timeout: float | None = None) -> None:
        """Waits until every teammate has shut down, or gone idle since it was last written to."""
        self._call("wait_until_idle", timeout=timeout)

    def wait_until_done(
        self, ids: Iterable[str] | None = None, *, timeout: float | None = None
    ) -> None:
        """Waits until the tasks with those `ids`, or all, are completed or deleted. It fails as
        `conflict` as soon as one has failed, or only a crashed agent could finish it.
        """
        self._call("wait_until_done", ids=ids, timeout=timeout)

    def reclaim_tasks(self, *, timeout: float | None = None) -> list[Task]:
        """Frees the unfinished tasks of owners who have left or shut down, and gives them. For a
        process that died without a word, remove its member.
        """
        return self._call("reclaim_tasks", timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Agent(Handle):
    """A real client that Hive runs, alone or as a member of a team. Give it jobs with `run`.
    Write to a member as to any teammate, through the lead.

    It runs until it is stopped or this program ends. A member also stops when its lead is
    closed, and an agent without a team when its handle is freed. Its properties follow a
    process that this program runs. For any other, they are as of the last `Lead.agent`.

    Mail that a `UserPromptSubmit` hook blocks is marked read, fails its turn and is listed in
    its problems. The messages that came with it are delivered.
    """

    @property
    def name(self) -> str:
        """Its name."""
        return self._get("name")

    @property
    def state(self) -> Literal["starting", "idle", "working", "waiting", "stopped", "crashed"]:
        """What it is doing."""
        return self._get("state")

    @property
    def pid(self) -> int | None:
        """The id of its process, while that runs."""
        return self._get("pid")

    @property
    def exit(self) -> AgentExit | None:
        """How its process last ended. Resuming does not clear it."""
        return self._get("exit")

    @property
    def status(self) -> AgentStatus:
        """All of those at one moment, with its session, its spend, and any retry or rate limit."""
        return self._get("status")

    @property
    def problems(self) -> list[Problem]:
        """What it goes without, such as an untrusted folder's hooks or an MCP server that has
        failed, and what has gone wrong in serving it: the last 100.
        """
        return self._get("problems")

    def run(
        self,
        prompt: str,
        *,
        images: Iterable[str | PathLike[str] | bytes] | None = None,
        schema: object | None = None,
        timeout: float | None = None,
    ) -> RunResult:
        """Gives it a job, and waits for the result of that job's own turn. The model gets the
        prompt as it is, so `@path` attaches no file. The prompt can have 8 MiB, the schema
        100 kB, and the images 24 MiB in all.

        Jobs run one at a time, and a member's mail waits for them. A request for permission
        that neither a rule nor the gate answers is denied, and listed. A job with another
        schema than the last starts the client again, with its context.

        It fails as `job_failed` if its turn fails or is cut short, its value is missing or
        wrong, a budget is passed or the agent ends. A timeout or a cancellation interrupts
        the turn. Each of those errors has the job's `result`.

        Args:
            images: PNG, JPEG, GIF or WebP images for the prompt, each as a path or as its
                bytes.
            schema: What a job's `value` must fit: a JSON Schema, or one of the language's
                own, whose type the value then has.
        """
        return self._call_adapted(
            "run", prompt=prompt, images=images, schema=schema, timeout=timeout
        )

    def stream(
        self,
        prompt: str,
        *,
        images: Iterable[str | PathLike[str] | bytes] | None = None,
        schema: object | None = None,
        timeout: float | None = None,
    ) -> JobStream:
        """Starts a job as `run` does, and gives what happens in it as it happens. The `timeout`
        is for the whole job.

        Args:
            images: PNG, JPEG, GIF or WebP images for the prompt, each as a path or as its
                bytes.
            schema: What a job's `value` must fit: a JSON Schema, or one of the language's
                own, whose type the value then has.
        """
        return self._get_adapted(
            "stream", prompt=prompt, images=images, schema=schema, timeout=timeout
        )

    def set_model(self, model: str, *, timeout: float | None = None) -> None:
        """Has it use that model from its next request on, and after a resume."""
        self._call("set_model", model=model, timeout=timeout)

    def set_permission_mode(self, mode: str, *, timeout: float | None = None) -> None:
        """Puts it in that permission mode, such as `acceptEdits`, at once and after a resume."""
        self._call("set_permission_mode", mode=mode, timeout=timeout)

    def context(self, *, timeout: float | None = None) -> ContextUsage:
        """How full its context is, by its client's count."""
        return self._call("context", timeout=timeout)

    def interrupt(self, *, timeout: float | None = None) -> bool:
        """Ends its running command, its turn and its subagents, and says whether it was at work.
        It keeps its context. A job or mail that was waiting starts the next turn.
        """
        return self._call("interrupt", timeout=timeout)

    def say(self, text: str, *, timeout: float | None = None) -> None:
        """Gives it its user's own words, as if typed: `@path` attaches that file. They pass
        through no inbox, so they are lost if it ends before it takes them. During a job, they
        are refused.
        """
        self._call("say", text=text, timeout=timeout)

    def stop(self, *, timeout: float | None = None) -> list[Task]:
        """Ends its process and all that this has started. Stopping twice is no error. A member's
        unfinished tasks are freed, and given. It stays in the roster, and its mail waits.

        It interrupts the turn, closes the input and sends SIGTERM, and kills the process
        after 3 s. The descendants then get SIGTERM, and SIGKILL after 1 s, as they do after a
        crash.
        """
        return self._call("stop", timeout=timeout)

    def resume(
        self,
        *,
        env: Mapping[str, str] | None = None,
        trust_folder: bool | None = None,
        token_budget: int | None = None,
        dollar_budget: float | None = None,
        tools: Iterable[Callable[..., object]] | None = None,
        gate: Callable[[Hook], HookOutcome | Awaitable[HookOutcome | None] | None] | None = None,
        timeout: float | None = None,
    ) -> None:
        """Starts a stopped or crashed agent again, with its context and all that was set. It
        takes the mail that has waited, and is otherwise idle. A running one only gets the new
        budgets.

        Args:
            env: Variables in place of those that it was spawned with. A later run of the
                program must give them again.
            trust_folder: Whether to trust its folder from now on, in place of what it was
                spawned with.
            token_budget: A new budget in tokens, which includes what it has spent.
            dollar_budget: A new budget in dollars, which includes what it has spent.
            tools: Functions for its model to call, as `mcp__hive__NAME`. They need no
                permission.
            gate: A function that judges each tool call, request for permission, task
                event and end of a turn, as for `run_hook`. An exception or a timeout refuses.
        """
        self._call_adapted(
            "resume",
            env=env,
            trust_folder=trust_folder,
            token_budget=token_budget,
            dollar_budget=dollar_budget,
            tools=tools,
            gate=gate,
            timeout=timeout,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Agent {self.name!r}, {self.state}>"


class JobStream(EventSource["TimelineEntry"]):
    """What happens in one job: its prompt, each piece of text as it is written, the whole texts,
    the tool calls, the permissions, the spend and the end of its turn, as a timeline's
    entries.

    Iterate it, and then take its `result`. If the job fails, the iteration ends with that
    error. Closing or dropping it early interrupts the job, and so does cancelling a wait on
    it.
    """

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self._get("is_closed")

    def poll(self, timeout: float | None = None) -> list[TimelineEntry]:
        """The entries since the last poll, waiting for the first. Empty at the deadline, and at
        once after the last entry of a job that has succeeded.
        """
        self._fill(timeout)
        return self._drain()

    def result(self, *, timeout: float | None = None) -> RunResult:
        """Waits for the job to end, and gives what `Agent.run` would. After this call's
        `timeout`, the job goes on.
        """
        return self._call_adapted("result", timeout=timeout)

    def close(self) -> None:
        """Ends an iteration, and interrupts the job unless that has ended. It does not wait."""
        self._get("close")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Relay(Handle):
    """The one relay of a team's lead. The caller writes its lines to the lead's standard input."""

    def next_batch(self, *, timeout: float | None = None) -> Batch | None:
        """The oldest unread mail, waiting for some. It comes again until it is acknowledged."""
        return self._call("next_batch", timeout=timeout)

    def acknowledge(self, batch: Batch, *, timeout: float | None = None) -> None:
        """Keeps the batch's prose in `sentMessages.json`, and marks all of it read."""
        self._call("acknowledge", batch=batch, timeout=timeout)

    def say(
        self,
        text: str | Payload,
        *,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> str:
        """Keeps the user's own words in `sentMessages.json`, and gives the line that says them.

        Args:
            summary: A few words for the client to show as a preview.
            color: A colour other than the one that the roster gives the sender.
            id: An id of the caller's. Until a client or `prune` removes the first
                message, sending it again does nothing, and another message under that id is
                `conflict`.
            extra: Keys of the caller's for the row.
        """
        return self._call(
            "say", text=text, summary=summary, color=color, id=id, extra=extra, timeout=timeout
        )

    def close(self) -> None:
        """Lets another relay take over. Its waits end as `cancelled`."""
        self._get("close")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Peer(Handle):
    """A program with an address. It messages running sessions, in a team or not, and they can
    answer. It closes at the end of a block that manages it.
    """

    @property
    def name(self) -> str:
        """The name that it sends under."""
        return self._get("name")

    @property
    def address(self) -> str:
        """Where sessions and other peers can write to it: `uds:` and its socket's path."""
        return self._get("address")

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self._get("is_closed")

    def send(
        self,
        to: LiveSession | str,
        text: str,
        *,
        token: str | None = None,
        timeout: float | None = None,
    ) -> PeerReceipt:
        """Writes to a running session, or to a name, an id or an address. The receipt is no
        proof that the message arrives: use `wait_until_seen` for that.

        The client drops bursts, so after about 30 messages a send waits two seconds for its
        turn.

        Args:
            token: The recipient's messaging token, to present to it. Hive never looks for
                one itself.
        """
        return self._call("send", to=to, text=text, token=token, timeout=timeout)

    def reply(
        self, message: PeerMessage, text: str, *, timeout: float | None = None
    ) -> PeerReceipt:
        """Sends to the address that a message came from."""
        return self._call("reply", message=message, text=text, timeout=timeout)

    def message_state(
        self, receipt: PeerReceipt, *, timeout: float | None = None
    ) -> Literal["queued", "held", "seen", "dropped", "refused", "expired"]:
        """What has become of a message, as far as is known now.

        The client reports the first of several drops at once, and the others up to 5 s later.
        A message that a hook has blocked is `refused` once the session has been idle for 2 s,
        and a headless session loses those that it took together with it. At an address that
        no record names, no message is ever `seen`.
        """
        return self._call("message_state", receipt=receipt, timeout=timeout)

    def drop_reason(self, receipt: PeerReceipt, *, timeout: float | None = None) -> str | None:
        """Why a message was dropped. `None` in any other state."""
        return self._call("drop_reason", receipt=receipt, timeout=timeout)

    def wait_until_seen(
        self, receipt: PeerReceipt, *, timeout: float | None = None
    ) -> Literal["queued", "held", "seen", "dropped", "refused", "expired"]:
        """Waits until the recipient has seen a message, and waits on while it is held. It fails
        as `conflict` as soon as the message is dropped, refused or expired.
        """
        return self._call("wait_until_seen", receipt=receipt, timeout=timeout)

    def ask(
        self,
        to: LiveSession | str,
        text: str,
        *,
        token: str | None = None,
        timeout: float | None = None,
    ) -> PeerMessage:
        """Sends a question, and gives the reply, or else the final text of the turn that took
        it.

        It fails as `conflict` as soon as the question cannot arrive, or that turn fails.

        A `Stop` hook can carry a turn on. So while the session stays busy without a further
        row, a text is taken as final only after 2 s, or after 30 s if no earlier turn was
        found.

        Args:
            token: The recipient's messaging token, to present to it. Hive never looks for
                one itself.
        """
        return self._call("ask", to=to, text=text, token=token, timeout=timeout)

    def receive(self, *, timeout: float | None = None) -> Listing[PeerMessage]:
        """The messages that have arrived, waiting for some. Each is given once. Whatever arrived
        and could not be used is among the problems.
        """
        return self._call("receive", timeout=timeout)

    def close(self) -> None:
        """Removes its record and its sockets. Its waits end as `cancelled`. The senders of
        messages that it has not received are told that those were dropped.
        """
        self._get("close")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Peer {self.name!r}, {'closed' if self.is_closed else 'open'}>"


class Session(Recorded):
    """A session and its teammates, as the transcripts alone tell them."""

    @property
    def id(self) -> str:
        """The session's id."""
        return self._get("id")

    def conversation(
        self,
        *,
        last: int | None = None,
        limit: int | None = None,
        before: str | None = None,
        after: str | None = None,
        at: str | None = None,
        subagent: str | None = None,
        timeout: float | None = None,
    ) -> Listing[Turn]:
        """The turns of its live branch, oldest first and across compactions. The last ones cost
        the same however long it is, and a later call on this handle reads only what it adds.

        A cursor into a turn that a rewind has left behind leads to that turn's branch.

        Args:
            last: At most this many, from the newest. They are still given oldest first.
            limit: At most this many, from the oldest.
            before: Only those that start before this cursor. So a search hit's own turn
                is the last of them.
            after: Only those that start after this cursor.
            at: Only the turn that has this cursor in it, and those after it.
            subagent: The conversation of this subagent, in place of the session's own. A
                cursor knows whose it is.
        """
        return self._call(
            "conversation",
            last=last,
            limit=limit,
            before=before,
            after=after,
            at=at,
            subagent=subagent,
            timeout=timeout,
        )

    def content(self, cursor: str, *, timeout: float | None = None) -> Content:
        """The whole of the result, the image or any other item with that cursor. If the client
        kept a result in a file of its own, it fails as `not_found` if that is gone, and as
        `corrupt` if it would be outside the root.
        """
        return self._call("content", cursor=cursor, timeout=timeout)

    def context(self, window: int | None = None, *, timeout: float | None = None) -> ContextUsage:
        """How full its context is. `window` is the size of its model's, in tokens."""
        return self._call("context", window=window, timeout=timeout)

    def changes(self, *, timeout: float | None = None) -> Listing[FileChange]:
        """The files that its tools and its subagents' have written or edited, by path. They
        include the edits of turns that a rewind has left behind. What a command changes is
        not recorded.
        """
        return self._call("changes", timeout=timeout)

    def __repr__(self) -> str:
        return f"<Session {self.id}>"


class BackgroundTracker(Polled):
    """Follows background tasks through transcripts, through lines that it is fed, or both."""

    def feed(self, lines: str | bytes) -> None:
        """Takes whole lines of a headless client's output or of a transcript."""
        self._get("feed", lines=decoded(lines))

    def tasks(self, *, timeout: float | None = None) -> list[BackgroundTask]:
        """Each task's latest run."""
        return self._call("tasks", timeout=timeout)

    def get(self, id: str, *, timeout: float | None = None) -> BackgroundTask:
        """One task's latest run."""
        return self._call("get", id=id, timeout=timeout)

    def poll(self, timeout: float | None = None) -> list[BackgroundTask]:
        """The runs that have ended since the last poll, each once, waiting for the first."""
        self._fill(timeout)
        return self._drain()

    def wait(self, id: str, *, timeout: float | None = None) -> BackgroundTask:
        """Waits for a task to end. It need not have started."""
        return self._call("wait", id=id, timeout=timeout)

    def output(
        self, id: str, offset: int | None = None, *, timeout: float | None = None
    ) -> BackgroundOutput:
        """A task's output, from 0 or from an earlier `next_offset`."""
        return self._call("output", id=id, offset=offset, timeout=timeout)

    def scratchpad(self, *, timeout: float | None = None) -> Path | None:
        """The session's scratchpad folder, if it has one and an output file has shown where."""
        return self._call("scratchpad", timeout=timeout)


class ScratchRoot(Handle):
    """A temporary root for a test, in which fake agents stand in for the client. It closes at
    the end of a block that manages it.

    Under it, `run` and `spawn` start the fake agent of the agent's name, whatever its
    `program` says.
    """

    def __init__(self) -> None:
        """Makes an empty root in the system's temporary folder."""
        opened: ScratchRoot = module._get(
            "make_scratch_root",
        )
        self._native = opened._native

    @property
    def path(self) -> Path:
        """The folder, which any `Hive` can open."""
        return self._get("path")

    def fake_agent(self, name: str) -> FakeAgent:
        """The fake agent of that name. Asking again gives the same agent."""
        return self._get("fake_agent", name=name)

    def close(self, *, timeout: float | None = None) -> None:
        """Stops its fake agents, and removes the folder. Closing twice is no error."""
        self._call("close", timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ScratchRoot at {self.path}>"


class FakeAgent(Handle):
    """An agent that takes mail as the current client does, and follows a script in place of a
    model.

    Each of `say`, `send`, `call_tool` and their kin adds one response to the script, and
    returns at once. A message starts a turn, which plays responses until one ends it. With
    none left, the agent stays at work until it is given more.

    It runs once it is spawned, has joined a team or has started a session.
    """

    @property
    def name(self) -> str:
        """Its name, as a member or a session."""
        return self._get("name")

    @property
    def heard(self) -> list[str]:
        """The text of each message, prompt and objection of a gate that it has been shown,
        oldest first.
        """
        return self._get("heard")

    @property
    def problems(self) -> list[Problem]:
        """What it could not do as scripted, such as send to a name that nobody has."""
        return self._get("problems")

    def say(self, text: str) -> None:
        """Ends its turn with that text."""
        self._get("say", text=text)

    def deliver(self, value: Any) -> None:
        """Ends its turn with that value, for a job that has a schema. It does not check the
        value.
        """
        self._get("deliver", value=value)

    def keep_saying(self, text: str) -> None:
        """Has it end each turn with that text, whenever its script has run out."""
        self._get("keep_saying", text=text)

    def think(self, text: str) -> None:
        """Thinks that, and goes on with its turn."""
        self._get("think", text=text)

    def compact(self, summary: str) -> None:
        """Has its context compacted to that summary, and goes on with its turn."""
        self._get("compact", summary=summary)

    def rename(self, title: str) -> None:
        """Gives its session that title, as its user can, and goes on with its turn."""
        self._get("rename", title=title)

    def rewind(self) -> None:
        """Takes back its last turn, so that its next prompt replaces that. Add it between two
        turns.
        """
        self._get("rewind")

    def send(self, to: str, text: str) -> None:
        """Sends a message to a member or, from a session, to an address or a listed name."""
        self._get("send", to=to, text=text)

    def reply(self, text: str) -> None:
        """Sends a message to whoever wrote to it last."""
        self._get("reply", text=text)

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
        self._get(
            "call_tool",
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
        self._get("write_file", path=path, text=text)

    def approve_shutdown(self) -> None:
        """Agrees to the last shutdown request that it has heard, and exits."""
        self._get("approve_shutdown")

    def reject_shutdown(self, reason: str) -> None:
        """Refuses the last shutdown request that it has heard. Its turn goes on."""
        self._get("reject_shutdown", reason=reason)

    def fail(self, error: str, *, status: int | None = None) -> None:
        """Ends its turn as the API's refusal of a request does. The HTTP `status` is 400 by
        default, 401 for a wrong key, or 429 for a rate limit that has outlasted the client's
        own tries.
        """
        self._get("fail", error=error, status=status)

    def halt(self) -> None:
        """Ends its turn as a hook does that says not to continue."""
        self._get("halt")

    def hit_rate_limit(self, wait: float) -> None:
        """Has the API turn it away for that long. A spawned agent's status shows the wait."""
        self._get("hit_rate_limit", wait=wait)

    def crash(self, error: str) -> None:
        """Has its client die in mid-turn, with that text on its standard error."""
        self._get("crash", error=error)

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
        self._get("spend", input_tokens=input_tokens, output_tokens=output_tokens, dollars=dollars)

    def join(self, team: str, *, timeout: float | None = None) -> None:
        """Runs it as a teammate in a terminal, and adds it to that team unless it is a member."""
        self._call("join", team=team, timeout=timeout)

    def start_session(
        self, cwd: str | PathLike[str] | None = None, *, timeout: float | None = None
    ) -> LiveSession:
        """Runs it as a session that peers can message, in `cwd` or else the current folder. It
        fails as `unsupported` on Windows.
        """
        return self._call("start_session", cwd=cwd, timeout=timeout)

    def quit(self, *, timeout: float | None = None) -> None:
        """Has its client exit, as if its user had quit. It can then be started again."""
        self._call("quit", timeout=timeout)

    def wait_until_heard(self, text: str, *, timeout: float | None = None) -> str:
        """Waits until it has been shown a message that contains `text`, and gives the first such
        one.
        """
        return self._call("wait_until_heard", text=text, timeout=timeout)

    def __repr__(self) -> str:
        return f"<FakeAgent {self.name!r}>"


def user_line(text: str) -> str:
    """One turn for a client that runs with `--input-format stream-json`, with its newline.

    `@path` in it attaches that file without asking, so give it only the user's own words.
    """
    return module._get("user_line", text=text)


def prices_from_litellm(table: str | bytes) -> dict[str, Price]:
    """The prices, in dollars, in the text of LiteLLM's `model_prices_and_context_window.json`."""
    return module._get("prices_from_litellm", table=decoded(table))


def background_kind(id: str) -> str:
    """The kind that a background task's id stands for, such as `local_bash`."""
    return module._get("background_kind", id=id)
