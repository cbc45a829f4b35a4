"""The headline results as an SVG."""

from html import escape

from .contenders import HIVES, SYNCED
from .results import Times, ms

PANELS = (
    "send, 1,000 rows, changed",
    "lock held, 1,000 rows, changed",
    "unread, 1,000 rows, cold",
    "unread, 1,000 rows, changed",
    "list 1,000 tasks, cold",
    "create a task among 1,000, changed",
)
WIDTH, LABEL, BAR, LINE, MARGIN = 440, 190, 165, 19, 20

# It has its own background, since the page's theme need not be the system's.
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 14px; font-weight: 600 }
.card { fill: #ffffff } .hive { fill: #c77700 } .other { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .card { fill: #0d1117 } .hive { fill: #f0b132 } .other { fill: #6e7681 }
}
"""


def panel(title: str, times: Times, left: int, top: int) -> list[str]:
    parts = [f'<text class="title" x="{left}" y="{top}">{escape(title)}</text>']
    writes = title.startswith(("send", "create"))
    for index, (contender, time) in enumerate(sorted(times.items(), key=lambda each: each[1])):
        x, y = left + LABEL, top + (index + 1) * LINE + 4
        length = max(1, BAR * time / max(times.values()))
        kind = "hive" if contender in (*HIVES, SYNCED) else "other"
        suffix = ", fsync" if writes and contender.fsync and kind == "other" else ""
        parts += [
            f'<text x="{x - 8}" y="{y}" text-anchor="end">{contender.name}{suffix}</text>',
            f'<rect class="{kind}" x="{x}" y="{y - 11}" width="{length:.1f}" height="13"/>',
            f'<text x="{x + length + 6:.1f}" y="{y}">{ms(time)}</text>',
        ]
    return parts


def draw(races: dict[str, Times]) -> str:
    titles = [title for title in PANELS if title in races] or list(races)[: len(PANELS)]
    caption = "Median time: shorter is better. Each panel has its own scale."
    parts, top = [f'<text x="{MARGIN}" y="28">{caption}</text>'], 60
    for first in range(0, len(titles), 2):
        pair = titles[first : first + 2]
        for column, title in enumerate(pair):
            parts += panel(title, races[title], MARGIN + column * WIDTH, top)
        top += max(len(races[title]) for title in pair) * LINE + 44
    width, height = 2 * WIDTH + MARGIN, top - MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img">',
            "<title>Hive and its peers on the same work</title>",
            f"<style>{STYLE}</style>",
            f'<rect class="card" width="{width}" height="{height}" rx="8"/>',
            *parts,
            "</svg>\n",
        ]
    )
