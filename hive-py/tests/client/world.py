"""A scratch home, a scripted model and the clients started in it."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hive_core import CorruptError, Hive

from . import releases
from .isolation import require_isolation
from .model import Agent, Json, Model
from .waiting import wait_until

MADE_UP_KEY = "not-a-real-key-" + "0" * 24


class World:
    """Where one test's clients live. `root` is their `.claude`, and `cwd` their project."""

    def __init__(self, version: str) -> None:
        require_isolation()
        command = releases.command(version)
        self.version = version
        # Not pytest's tmp_path: the sockets under it need short paths.
        self.dir = Path(tempfile.mkdtemp(prefix="hive-world-"))
        self.root, self.cwd = self.dir / "home" / ".claude", self.dir / "project"
        self.program = self.dir / "bin" / "claude"
        self.node = shutil.which("node") or "node"
        self.team = ""
        self.model = Model()
        self.env = self._environment()
        self._panes: list[str] = []
        self._children: list[subprocess.Popen[str]] = []
        self._furnish(command)

    def at_least(self, version: str) -> bool:
        """Whether the client is that release or a later one."""
        return releases.parse(self.version) >= releases.parse(version)

    def configure(self, **settings: object) -> None:
        """Set keys of the user's `settings.json`. Call it before starting a client."""
        path = self.root / "settings.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), **settings}))

    def hook(self, event: str, command: str) -> None:
        """Run a shell command on a hook event. Call it before starting a client."""
        hooks = json.loads((self.root / "settings.json").read_text()).get("hooks", {})
        hooks.setdefault(event, []).append({"hooks": [{"type": "command", "command": command}]})
        self.configure(hooks=hooks)

    def block_next_stop(self) -> Callable[[], None]:
        """Add a slow hook. After each call of the result, it once answers "Run the tests"."""
        flag = self.cwd / "block"
        self.hook("Stop", f"if rm {flag} 2>&-; then sleep 3; echo Run the tests >&2; exit 2; fi")
        return flag.touch

    def agent(self, name: str) -> Agent:
        """The script for the conversation whose first prompt holds `@@name@@`."""
        return self.model.agent(name)

    def launch(self, name: str, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Agent:
        """Run `argv` in a pane, with a first prompt added. `claude` is this world's release."""
        agent = self.agent(name)
        self.run(name, [*argv, "--", f"{agent.mark} go"], env)
        return agent

    def run(self, name: str, argv: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        """Run exactly `argv` in a pane."""
        variables = [f"{key}={value}" for key, value in (env or {}).items()]
        command = shlex.join(["env", *variables, *argv])
        self._tmux("new-session", "-d", "-s", name, "-x", "160", "-y", "50", f"exec {command}")
        self._panes.append(name)

    def type(self, name: str, line: str) -> None:
        """Type a line in that pane."""

        def is_shown() -> bool:
            return line.strip() in self.screen(name).rpartition("\u276f")[2]

        if self.at_least(releases.ENTER_WITH_TEXT):
            self._tmux("send-keys", "-t", f"={name}:", line, "Enter")
        else:
            # The oldest release takes an Enter that comes with the text for a part of a paste.
            self._tmux("send-keys", "-t", f"={name}:", line)
            wait_until(is_shown, f"{line!r} to be shown")
            self.press(name, "Enter")

    def press(self, name: str, key: str) -> None:
        """Press one key in that pane, such as `Escape`."""
        self._tmux("send-keys", "-t", f"={name}:", key)

    def press_until(self, name: str, key: str, is_done: Callable[[str], object]) -> None:
        """Press a key until the screen shows its effect.

        A dialog ignores the keys that come just after it opens, and does not show when that ends.
        """

        def has_effect() -> bool:
            self.press(name, key)
            with contextlib.suppress(TimeoutError):
                return bool(wait_until(lambda: is_done(self.screen(name)), timeout=3))
            return False

        wait_until(has_effect, f"{key} to have an effect")

    def answer(self, name: str, key: str) -> None:
        """Wait for a permission dialog in that pane, and close it with that key."""
        question = "Do you want to proceed"
        wait_until(lambda: question in self.screen(name), "the dialog")
        self.press_until(name, key, lambda screen: question not in screen)

    def clear(self, name: str) -> None:
        """Clear that pane's conversation, and wait for the transcript of its next."""
        before = set(self.root.glob("projects/*/*.jsonl"))
        self.type(name, "/clear")
        wait_until(lambda: set(self.root.glob("projects/*/*.jsonl")) - before, "a new transcript")

    def kill(self, name: str) -> None:
        """Kill what runs in that pane, so that it cleans nothing up."""
        os.killpg(wait_until(lambda: self._pid(name)), signal.SIGKILL)
        wait_until(lambda: not self.is_running(name), f"{name} to die")

    def other_root(self) -> Path:
        """A second root, which a client finds only through `CLAUDE_CONFIG_DIR`."""
        root = self.dir / "other-root"
        root.mkdir()
        shutil.copy(self.root.parent / ".claude.json", root)
        return root

    def start(self, name: str, *flags: str) -> Agent:
        """An interactive client that asks before it uses a tool."""
        return self.launch(name, ["claude", "--permission-mode", "default", *flags])

    def lead(self) -> Agent:
        """An interactive lead. Sets `team` to "alpha", or to the implicit team's name.

        The lead of an implicit team reads no mail until it has spawned a teammate.
        """
        lead = self.start("lead", "--teammate-mode", "in-process")
        pattern = "teams/session-*/config.json"
        if "TeamCreate" in lead.tools():
            lead.call("TeamCreate", team_name="alpha", description="demo")
            pattern = "teams/alpha/config.json"
        config = wait_until(lambda: next(self.root.glob(pattern), None), "the lead's team")
        self.team = config.parent.name
        return lead

    def spawn(self, lead: Agent, name: str) -> Agent:
        """An in-process teammate, spawned by the lead."""
        agent = self.agent(name)
        lead.call(
            "Agent" if "Agent" in lead.tools() else "Task",
            name=name,
            description="work",
            prompt=f"{agent.mark} work",
            subagent_type="general-purpose",
        )
        agent.request()
        return agent

    def teammate(self, team: str, name: str) -> Agent:
        """A teammate in a process of its own, in a team that someone else made.

        Wait for its `request()` before mailing it: on 2.1.47, earlier mail overtakes the mark.
        """
        identity = ["--agent-id", f"{name}@{team}", "--agent-name", name, "--team-name", team]
        return self.start(name, *identity)

    def headless(self) -> subprocess.Popen[str]:
        """A stream-json client with piped stdin and stdout. Put an agent's mark in turn one."""
        stream = ["--input-format", "stream-json", "--output-format", "stream-json"]
        child = subprocess.Popen(
            ["claude", "--permission-mode", "default", "-p", "--verbose", *stream],
            env=self.env,
            cwd=self.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )
        self._children.append(child)
        return child

    def wait_for_turn(self, hive: Hive, team: str, name: str, *, active: bool) -> None:
        """Wait for the config write that starts or ends a teammate's turn.

        A teammate that reads the config during its own write finds no lead, and asks for no
        permission. 2.1.47 also tears the file when one turn starts just as another ends.
        """

        def is_written() -> bool:
            try:
                return hive.team(team).member(name).is_active == active
            except CorruptError:
                return False

        if self.at_least(releases.CONFIG_LOCK):
            wait_until(is_written, f"isActive of {name} to be {active}")
        else:
            # Without the lock, one of its writes can undo the next, and the flag never comes.
            with contextlib.suppress(TimeoutError):
                wait_until(is_written, timeout=5)

    def is_running(self, name: str) -> bool:
        """Whether the client in that pane is alive."""
        return self._pid(name) is not None

    def screen(self, name: str, *flags: str) -> str:
        """What that pane shows. Look here first when an agent stays silent."""
        return self._tmux("capture-pane", "-p", *flags, "-t", f"={name}:", check=False).rstrip()

    def screens(self) -> dict[str, str]:
        """What every pane shows, by name."""
        return {name: self.screen(name) for name in self._panes}

    def close(self) -> None:
        """Kill the clients and remove their files."""
        pids = [self._pid(name) for name in self._panes]
        pids += [child.pid for child in self._children if child.poll() is None]
        for pid in filter(None, pids):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        self._tmux("kill-server", check=False)
        for child in self._children:
            with contextlib.suppress(BrokenPipeError), child:  # Closes its pipes and reaps it.
                pass
        self.model.close()
        shutil.rmtree(self.dir, ignore_errors=True)

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": f"{self.dir / 'bin'}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "HOME": str(self.root.parent),
            "TMPDIR": str(self.dir / "tmp"),
            "TMUX_TMPDIR": str(self.dir / "tmp"),
            "ANTHROPIC_API_KEY": MADE_UP_KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_TMPDIR": str(self.dir / "tmp"),
            "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1",
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }

    def _furnish(self, command: list[str]) -> None:
        for folder in (self.root, self.cwd, self.dir / "tmp", self.dir / "bin"):
            folder.mkdir(parents=True)
        # First on PATH, so that `claude` can never be the developer's own.
        self.program.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        self.program.chmod(0o755)
        # Older releases ask npm for updates, which takes long to fail without a network.
        (self.dir / "bin" / "npm").symlink_to("/bin/false")
        (self.dir / "tmux.conf").write_text("set -g remain-on-exit on\n")
        (self.root / "settings.json").write_text("{}")
        answered_dialogs: Json = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [MADE_UP_KEY[-20:]], "rejected": []},
            "projects": {str(self.cwd): {"hasTrustDialogAccepted": True}},
        }
        (self.root.parent / ".claude.json").write_text(json.dumps(answered_dialogs))

    def _pid(self, name: str) -> int | None:
        live_pid = "#{?pane_dead,,#{pane_pid}}"
        pids = self._tmux("list-panes", "-t", f"={name}:", "-F", live_pid, check=False).split()
        return int(pids[0]) if pids else None

    def _tmux(self, *arguments: str, check: bool = True) -> str:
        own_server = ["-S", str(self.dir / "tmux"), "-f", str(self.dir / "tmux.conf")]
        result = subprocess.run(
            [shutil.which("tmux") or "tmux", *own_server, *arguments],
            env=self.env,
            cwd=self.cwd,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if check and result.returncode:
            raise RuntimeError(f"tmux {arguments[0]} failed: {result.stderr.strip()}")
        return result.stdout
