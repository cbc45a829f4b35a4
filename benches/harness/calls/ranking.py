"""The calls in the order of their gaps, as Markdown."""

from dataclasses import dataclass

from ..contenders import HIVES
from ..report import table
from ..results import Row, number
from .inputs import LARGE, SMALL, USUAL, Size
from .remote import COMMANDS, Face

Times = dict[Size, dict[tuple[str, Face], float]]

# The calls that a peer has too, and how the titles of that work start in the main benchmark.
PEERED: dict[str, str | tuple[str, ...]] = {
    "Team.send": "send, ",
    "Inbox.unread": "unread, ",
    "Inbox.mark_read": "mark read, ",
    "TaskList.create": "create a task",
    "TaskList.list": "list 1,000 tasks",
    "Hive.sessions": ("real root: all sessions", "real root × 10: the first 20 sessions"),
    "Session.conversation": ("real root: a last page", "real root × 10: all conversations"),
    "Hive.search": ("real root: search", "real root × 10: search"),
    "Hive.usage": ("real root: usage", "real root × 10: usage"),
    "Hive.run": "jobs: a whole process with one question",
    "Lead.run_tasks": "run tasks: time added",
}
NO_PEERS = ("floor", "baseline")

# Against Rust, a call that is quicker than this counts as taking this long. Otherwise the
# properties, which take microseconds, would lead the list.
SHORTEST_MS = 0.1


@dataclass(frozen=True, order=True)
class Gap:
    ratio: float  # How many times as long as the other Hive takes, at its worst.
    call: str
    where: str


def to_peer(call: str, results: dict[str, list[Row]]) -> list[Gap]:
    return [
        Gap(1 / row.speed, call, f"{row.subject.removeprefix('Hive, ')}, {title}, {row.against}")
        for title, rows in results.items()
        if title.startswith(PEERED.get(call, ()))
        for row in rows
        if row.speed and row.subject in [hive.name for hive in HIVES]
        if not row.against.startswith(NO_PEERS)
    ]


def to_lines(call: str, times: Times) -> list[Gap]:
    return [
        Gap(times[size][call, Face(language)] / by_hand, call, f"{language}, {size.name}")
        for size in (SMALL, LARGE)
        for language in COMMANDS
        if (by_hand := times[size].get((call, Face(language, is_by_hand=True))))
    ]


def to_rust(call: str, times: Times) -> list[Gap]:
    return [
        Gap(times[size][call, Face(language)] / rust, call, f"{language}, {size.name}")
        for size in (SMALL, LARGE)
        for rust in [max(times[size][call, Face("Rust")], SHORTEST_MS)]
        for language in list(COMMANDS)[1:]
    ]


def timings(gaps: list[Gap], times: Times) -> str:
    def cell(call: str, size: Size, language: str) -> str:
        own, by_hand = (times[size].get((call, Face(language, it))) for it in (False, True))
        assert own is not None
        if by_hand is None:
            return number(own)
        return f"{f'**{number(own)}**' if own > by_hand else number(own)} / {number(by_hand)}"

    def growth(call: str) -> float:
        return max(times[LARGE][call, Face(it)] / times[USUAL][call, Face(it)] for it in COMMANDS)

    columns = [(size, language) for size in (SMALL, LARGE) for language in COMMANDS]
    head = ("Call", "Gap", "Worst", *(f"{it}, {size.name}" for size, it in columns), "Growth")
    body = (
        (f"`{gap.call}`", f"{number(gap.ratio)}×", gap.where)
        + tuple(cell(gap.call, *column) for column in columns)
        + (f"{growth(gap.call):.1f}×",)
        for gap in sorted(gaps, reverse=True)
    )
    return table(head, body)


def render(times: Times, results: dict[str, list[Row]]) -> str:
    groups: dict[str, list[Gap]] = {"the best peer": [], "hand-written lines": [], "Rust": []}
    for call in {call for call, _ in times[SMALL]}:
        found = (to_peer(call, results), to_lines(call, times), to_rust(call, times))
        group, gaps = next(it for it in zip(groups.values(), found, strict=True) if it[1])
        group.append(max(gaps))
    parts = (f"### Against {other}\n\n{timings(it, times)}" for other, it in groups.items() if it)
    return "\n\n".join([f"{sum(map(len, groups.values()))} calls were timed.", *parts])
