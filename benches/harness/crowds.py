"""Many writers on one inbox: throughput, fairness, and what gets lost."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from . import files, mail
from .bench import Bench, Scenario
from .contenders import BASELINE, CLIENT, HIVES, PEERS, Contender
from .results import Row, number, under
from .worker import Reply, WrongAnswer

CLIENT_PATIENCE_MS = 700


@dataclass(frozen=True)
class Outcome:
    replies: list[Reply]
    seconds: float
    lost: int  # There at the start or acknowledged since, but not in the file exactly once.

    @property
    def sent(self) -> int:
        return sum(len(reply.values) for reply in self.replies)

    @property
    def errors(self) -> int:
        return sum(reply.errors for reply in self.replies)


def crowd(bench: Bench, writers: Sequence[Contender], size: int, **burst: float) -> Outcome:
    with bench.home() as home, ExitStack() as stack:
        workers = [stack.enter_context(bench.spawn(writer, home)) for writer in writers]
        wanted = [row["text"] for row in mail.reset(workers[0], size)]
        started = time.perf_counter()
        for index, worker in enumerate(workers):
            worker.start("burst", f"{index} {files.PROSE}", fresh=False, **burst)
        replies = [worker.finish() for worker in workers]
        seconds = time.perf_counter() - started
        try:
            rows = json.loads(files.inbox_path(workers[0].root).read_bytes())
        except ValueError:
            rows = []  # The client would overwrite such a file.
    found = Counter(row.get("text") for row in rows)
    wanted += [text for reply in replies for text in reply.values]
    return Outcome(replies, seconds, sum(found[text] != 1 for text in wanted))


def eight_senders(bench: Bench, _title: str) -> list[Row]:
    outcomes: dict[Contender, list[Outcome]] = {each: [] for each in (*HIVES, BASELINE)}

    def sample(contender: Contender) -> float:
        # A fixed count, since in a fixed time the faster writers would face a larger file.
        count = 5 if bench.quick else 30
        outcome = crowd(bench, [contender] * 8, 1_000, count=count, seconds=60, pause=0)
        if outcome.lost:
            raise WrongAnswer(f"{contender.name} lost {outcome.lost} messages to itself")
        outcomes[contender].append(outcome)
        return outcome.sent / outcome.seconds

    def slowest(contender: Contender) -> float:
        return max(reply.ms for outcome in outcomes[contender] for reply in outcome.replies)

    rates = bench.race(list(outcomes), sample, 3, warm_up=False)
    rows = []
    for hive in HIVES:
        ratio = rates[hive] / rates[BASELINE]
        rate, base = (f"{number(rates[each])} sends/s" for each in (hive, BASELINE))
        errors = sum(outcome.errors for outcome in outcomes[hive])
        against = f"baseline {number(slowest(BASELINE))} ms"
        wait = under(f"{hive.name}: slowest send", slowest(hive), CLIENT_PATIENCE_MS, "ms")
        rows += [
            Row(
                hive.name, rate, f"baseline {base}", f"{number(ratio)}×", "≥ 3×", ratio >= 3, ratio
            ),
            replace(wait, against=against),
            Row(f"{hive.name}: errors", str(errors), target="0", met=errors == 0),
        ]
    return rows


def loss(bench: Bench, _title: str) -> list[Row]:
    rows = []
    for contender in (*HIVES, *PEERS):
        seconds = 0.3 if bench.quick else 1.5
        writers = [contender, CLIENT, CLIENT]
        outcome = crowd(bench, writers, files.UNREAD, count=10_000, seconds=seconds, pause=0.005)
        lost = f"{outcome.lost} of {files.UNREAD + outcome.sent} lost"
        figure = f"{lost}, {outcome.errors} sends failed"
        if contender not in HIVES:
            rows.append(Row("", "", f"{contender.name}: {figure}"))
        elif outcome.lost:
            raise WrongAnswer(f"{contender.name}: {lost}")
        else:
            rows.append(Row(contender.name, figure, target="none", met=not outcome.errors))
    return rows


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield "8 processes sending, 1,000 rows", eight_senders
    yield "loss beside 2 proper-lockfile writers", loss
