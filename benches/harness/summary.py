"""The short table in docs/performance.md: the commonest calls, the headlines and the losses."""

import sys

from .contenders import RUST
from .report import table
from .results import Row, number

# Each work, and the comparison to show. An empty one takes the work's first row.
CHOSEN = (
    ("send, 10 rows, cold", ""),
    ("send, 10 rows, changed", ""),
    ("send, 10 rows, own write", ""),
    ("send, 1,000 rows, changed", ""),
    ("lock held, 1,000 rows, changed", ""),
    ("unread, 1,000 rows, changed", ""),
    ("mark read, 1,000 rows, changed", ""),
    ("create a task among 1,000, cold", ""),
    ("create a task among 1,000, changed", ""),
    ("create a task among 1,000, changed", "claude-code-controller"),
    ("create a task among 1,000, own write", ""),
    ("list 1,000 tasks, cold", ""),
    ("list 1,000 tasks, changed", ""),
    ("8 processes sending, 1,000 rows", ""),
    ("loss beside 2 proper-lockfile writers", "agent-teams"),
    ("usage of a root, 300 sessions and 300 MB", ""),
    ("real root: all sessions", ""),
    ("real root: a last page", ""),
    ("real root: all conversations", ""),
    ("real root: search", ""),
    ("real root: usage by day", ""),
    ("watch: write to consumer, 10 rows", ""),
    ("timeline: a backlog of 1 GB", ""),
    ("500 idle asyncio receives", ""),
    ("send until the model's request", ""),
    ("a spawned agent", ""),
    *(
        (f"jobs: {work}", f"Agent SDK, {language}")
        for work in ("a whole process with one question", "1,000 tool calls", "100,000 text deltas")
        for language in ("Python", "Node")
    ),
    ("run tasks: time added to each", ""),
    ("run tasks: each of 1,000 in a repository", ""),
)


def line(title: str, first: Row, row: Row) -> tuple[str, ...]:
    """A peer's row in the test of losses has no figure of Hive's, so the first row gives it."""
    own = row if row.figure else first
    detail = own.subject.removeprefix(RUST.name).removeprefix("Hive").strip(",: ")
    speed = f"{number(row.speed)}×" if row.speed else ""
    work = f"{title} ({detail})" if detail else title
    return work, own.figure, row.against, f"**{speed}**" if row.is_loss else speed


def render(results: dict[str, list[Row]]) -> str:
    lines = []
    for title, other in CHOSEN:
        rows = results.get(title, [])
        if row := next((row for row in rows if row.against.startswith(other)), None):
            lines.append(line(title, rows[0], row))
        else:
            print(f"bench: the summary has no row for {title} {other}", file=sys.stderr)
    # No work that Hive loses is left out.
    for title, rows in results.items():
        if title not in dict(CHOSEN):
            lines += [line(title, rows[0], row) for row in rows if row.is_loss][:1]
    return table(("Work", "Hive", "Comparison", "Speed"), lines)
