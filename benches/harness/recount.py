"""What a root's transcripts hold, counted with nothing but `json`. It knows of no branches."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .files import Json

# How the texts start that the client writes in a user's place.
NOT_TYPED = ("[Request interrupted", "<local-command-", "<task-notification", "<bash-std")


def blocks(row: Json) -> list[Json]:
    if row.get("type") not in ("user", "assistant"):
        return []
    content: Any = row["message"]["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def typed(row: Json) -> str | None:
    if row.get("subtype") == "local_command":
        return row["content"] if row["content"].startswith("<command-name>") else None
    if row.get("type") != "user" or row.get("isMeta") or row.get("isCompactSummary"):
        return None
    if any(block["type"] == "tool_result" for block in blocks(row)):
        return None  # A text beside a result is the client's.
    text = "\n".join(block["text"] for block in blocks(row) if block["type"] == "text")
    return text if text and not text.startswith(NOT_TYPED) else None


def strings(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def texts(row: Json) -> Iterator[list[str]]:
    """The texts of each prompt, answer, thought, call and result."""
    if prompt := typed(row):
        yield [prompt]
    for block in blocks(row):
        if block["type"] == "tool_use":
            yield list(strings(block["input"]))
        elif block["type"] == "tool_result":
            content = block.get("content", "")
            yield [content] if isinstance(content, str) else [it.get("text", "") for it in content]
        elif row["type"] == "assistant" and row["message"].get("model") != "<synthetic>":
            yield [block.get("text") or block.get("thinking") or ""]


def count(projects: Path, phrase: str) -> Counter[str]:
    """The sessions' own `calls` and `prompts`, and the `hits`, also in notes of progress."""
    counts: Counter[str] = Counter()
    pattern = re.compile(re.escape(phrase), re.IGNORECASE)
    for path in projects.glob("*/*.jsonl"):
        for line in path.read_bytes().splitlines():
            row = json.loads(line)
            counts["calls"] += sum(block["type"] == "tool_use" for block in blocks(row))
            counts["prompts"] += typed(row) is not None
            if row.get("type") == "progress" and "agentId" in row["data"]:
                row = row["data"]["message"]
            counts["hits"] += sum(any(map(pattern.search, item)) for item in texts(row))
    return counts
