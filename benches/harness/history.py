"""What one more message costs a handle that follows a long history."""

import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial

from . import files
from .bench import Bench, Scenario
from .contenders import RUST
from .results import Row, within
from .transcripts import line
from .worker import Worker

SMALL, LARGE = 1_000, 100_000


class Conversation:
    """A lead on a client that removes mail from its inbox, and then shows it in its transcript."""

    def __init__(self, worker: Worker, size: int, *, is_identical: bool) -> None:
        self._worker, self._is_identical = worker, is_identical
        self._path = worker.root / f"projects/-project/{files.SESSION}.jsonl"
        self._path.parent.mkdir(parents=True)
        start = time.time() - size / 1e3 - 1
        self._path.write_bytes(b"".join(shown(self._text(), start + n / 1e3) for n in range(size)))
        worker.call("history")

    def _text(self) -> str:
        return "Tests pass" if self._is_identical else f"Test {files.serial()} passes"

    def sample(self, op: str) -> float:
        text = self._text()
        self._worker.call("tell_lead", text)
        (self._worker.root / f"teams/{files.TEAM}/inboxes/{files.SENDER}.json").write_text("[]")
        with self._path.open("ab") as transcript:
            transcript.write(shown(text, time.time()))
        reply = self._worker.call(op, text)
        wanted = (20, text) if op == "history" else (1, "seen")
        self._worker.check((len(reply.values), reply.values[-1]) == wanted, "missed the new row")
        return reply.ms


def shown(text: str, when: float) -> bytes:
    frame = f'<teammate-message teammate_id="{files.RECIPIENT}">\n{text}\n</teammate-message>'
    row = {"type": "user", "message": {"role": "user", "content": frame}, "version": "2.1.358"}
    timestamp = datetime.fromtimestamp(when, UTC).isoformat()
    return line({**row, "uuid": str(uuid.uuid4()), "timestamp": timestamp})


def one_more(op: str, bench: Bench, _title: str) -> list[Row]:
    rows = []
    for is_identical in (False, True):
        with ExitStack() as stack:
            talks = {
                size: Conversation(
                    stack.enter_context(bench.spawn(RUST)), size, is_identical=is_identical
                )
                for size in (SMALL, LARGE)
            }
            files.rest()
            medians = bench.race(list(talks.values()), lambda talk: talk.sample(op), 101)
        subject = f"{RUST.name}: {'identical' if is_identical else 'distinct'} texts"
        small, large = (medians[talks[size]] for size in (SMALL, LARGE))
        rows.append(within(subject, large, f"at {SMALL:,}:", small, 2, "ms"))
    return rows


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield "last 20 of 100,000 messages, one new", partial(one_more, "history")
    yield "a message's state among 100,000, one new", partial(one_more, "message_state")
