"""Who runs, and what each can do."""

from dataclasses import dataclass
from typing import Literal

MAIL = frozenset({"send", "unread", "mark_read"})
TASKS = frozenset({"create", "list"})
EVERYTHING = MAIL | TASKS | {"claim"}


@dataclass(frozen=True)
class Contender:
    name: str
    language: Literal["rust", "python", "node"]
    key: str  # What its worker calls it.
    ops: frozenset[str]
    fsync: bool = False
    locks_tasks: bool = True


RUST = Contender("Hive, Rust", "rust", "hive", EVERYTHING)
SYNCED = Contender(
    "Hive, Rust, fsync", "rust", "hive-fsync", EVERYTHING - {"unread", "list"}, fsync=True
)
PYTHON = Contender("Hive, Python", "python", "hive", EVERYTHING)
NODE = Contender("Hive, Node", "node", "hive", EVERYTHING)
BASELINE = Contender("baseline", "node", "baseline", MAIL | TASKS)
FLOOR = Contender("floor", "rust", "floor", frozenset({"send", "create"}))
UNLOCKED = Contender("floor, no lock", "rust", "floor-unlocked", frozenset())
CLIENT = Contender("client", "node", "client", frozenset({"send"}))
CCUSAGE = Contender("ccusage", "rust", "ccusage", frozenset())
SDK = Contender("Agent SDK", "node", "agent-sdk", frozenset())
RIPGREP = Contender("rg", "rust", "rg", frozenset())

HIVES = (RUST, PYTHON, NODE)
PEERS = (
    # It marks one row a call, by an id that the client's rows do not have.
    Contender("agent-teams", "rust", "agent-teams", (MAIL - {"mark_read"}) | TASKS),
    Contender("agent-team-mail-core", "rust", "agent-team-mail-core", MAIL, fsync=True),
    Contender(
        "claude-code-controller", "node", "claude-code-controller", MAIL | TASKS, locks_tasks=False
    ),
    Contender("cc-team", "python", "cc-team", MAIL | TASKS, fsync=True),
    Contender("claude-anyteam", "python", "claude-anyteam", MAIL | TASKS),
)
EVERYONE = (RUST, SYNCED, PYTHON, NODE, *PEERS, BASELINE, FLOOR, UNLOCKED)


def able_to(op: str) -> list[Contender]:
    return [contender for contender in EVERYONE if op in contender.ops]
