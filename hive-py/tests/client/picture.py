"""Draw docs/monitor.svg from what the monitor example shows of a real, scripted team.

cargo build --example monitor
scripts/test-client 2.1.358 -- -o python_files=picture.py
"""

from __future__ import annotations

import html
import re
from pathlib import Path

from hive_core import Hive

from .waiting import wait_until
from .world import World

REPO = Path(__file__).parents[3]
COLORS = {31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 36: "#79c0ff"}
CELL, LINE, MARGIN = 8.4, 20, 20


def to_svg(screen: str) -> str:
    lines, words, columns = screen.splitlines(), [], 0
    color, weight = None, 0
    for number, line in enumerate(lines):
        column = 0
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            for code in [] if text else map(int, (codes or "0").split(";")):
                color = COLORS.get(code, None if code in (0, 39) else color)
                weight = code if code in (0, 1, 2) else weight
            fill = color or ("#8b949e" if weight == 2 else "#e6edf3")
            bold = ' font-weight="bold"' * (weight == 1)
            # Each run of words is placed by itself, since viewers treat spaces differently.
            for run in re.finditer(r"\S+( \S+)*", text):
                x, y = MARGIN + (column + run.start()) * CELL, MARGIN + 14 + number * LINE
                words.append(
                    f'<text x="{x:.1f}" y="{y}" fill="{fill}"{bold}>{html.escape(run[0])}</text>'
                )
                columns = max(columns, column + run.end())
            column += len(text)
    width, height = round(columns * CELL) + 2 * MARGIN, len(lines) * LINE + 2 * MARGIN
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14">'
    )
    background = f'<rect width="{width}" height="{height}" rx="8" fill="#0d1117"/>'
    return "\n".join([head, background, *words, "</svg>\n"])


def test_draw(world: World, hive: Hive) -> None:
    lead = world.lead()
    for subject in ("Find the cause of the slow start", "Cache the config", "Measure again"):
        lead.call("TaskCreate", subject=subject, description=subject)
    lead.call("TaskUpdate", taskId="2", addBlockedBy=["1"])
    lead.call("TaskUpdate", taskId="3", addBlockedBy=["2"])
    ada, bob = world.agent("ada"), world.agent("bob")
    for agent, prompt in ((ada, "Find out why startup takes 4 s"), (bob, "Fix what ada finds")):
        agent.mark = prompt
        lead.call("Agent", name=agent.name, description="work", prompt=prompt)
    team = hive.team(world.team)

    ada.call("TaskUpdate", taskId="1", owner="ada", status="completed")
    ada.send("bob", "load_config() parses the same file 212 times")
    ada.send("team-lead", "Found it, and told bob")
    ada.hear("task_assignment")
    bob.hear("212 times")
    bob.call("TaskUpdate", taskId="2", owner="bob", status="in_progress")
    bob.call("Bash", command="ls")
    lead.hear("Found it")
    ada.say()
    team.send("bob", "Leave auth.ts alone")
    wait_until(lambda: team.usage()["bob"].requests == len(bob.served), "bob's rows")
    wait_until(lambda: [p.state for p in team.presence()] == ["active", "idle", "active"])
    wait_until(
        lambda: [each.state for each in team.history(sender="ada", prose_only=True)] == ["seen"] * 2
    )

    world.run("monitor", [str(REPO / "target/debug/examples/monitor"), world.team])
    wait_until(lambda: "auth.ts" in world.screen("monitor"), "the monitor to draw")
    (REPO / "docs/monitor.svg").write_text(to_svg(world.screen("monitor", "-e")))
