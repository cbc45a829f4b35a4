"""Times every public call in every language, at three sizes. benches/calls.md has the method."""

import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from ..worker import WrongAnswer
from . import agent_scenes, file_scenes, table
from .inputs import LARGE, SMALL, USUAL, Inputs, Size
from .ranking import Times
from .remote import COMMANDS, Face, Process
from .stage import Stage

ROUNDS = {SMALL: 15, USUAL: 7, LARGE: 5}
FACES = [Face(language, is_by_hand) for language in COMMANDS for is_by_hand in (False, True)]


def stand_in(stack: ExitStack) -> int:
    """The id of a process that lives until the stack closes its input."""
    return stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE)).pid


def play(size: Size, pattern: str, rounds: int, seed: int) -> dict[tuple[str, Face], float]:
    """Each call's median. A round of warming up does not count."""
    times: dict[tuple[str, Face], list[float]] = defaultdict(list)
    sizes: dict[str, set[int | None]] = defaultdict(set)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hive-calls-")))
        inputs, stages = Inputs(scratch / "inputs", size, seed), []
        inputs.add_running_sessions([stand_in(stack) for _ in range(1, size.members)])
        for number, face in enumerate(FACES):
            home = scratch / str(number)
            inputs.restore(home / ".claude", "teams", "tasks", "sessions", "projects")
            stages.append(Stage(Process(face, home), home, inputs))
            stack.callback(stages[-1].process.stop)
        for scene in (*file_scenes.SCENES, *agent_scenes.SCENES):
            if not re.search(pattern, scene.__name__):
                continue
            print(f"{size.name}: {scene.__name__}", file=sys.stderr)
            os.sync()
            has_lines = scene in file_scenes.WITH_LINES
            players = [it for it in stages if has_lines or not it.process.face.is_by_hand]
            for round in range(1 + rounds):
                for stage in random.sample(players, len(players)):
                    scene(stage)
                    stage.process.forget()
                    for sample in stage.process.samples if round else ():
                        times[sample.call, stage.process.face].append(sample.ms)
                        sizes[sample.call].add(sample.size)
                    stage.process.samples.clear()
    if differing := {call: found for call, found in sizes.items() if len(found) > 1}:
        raise WrongAnswer(f"the sizes of the results differ: {differing}")
    return {key: statistics.median(taken) for key, taken in times.items()}


def measure(pattern: str, *, quick: bool) -> Times:
    """The times of the scenes that match. Each run has inputs of its own."""
    seed = random.getrandbits(32)
    print(f"the inputs have the seed {seed}", file=sys.stderr)
    times = {size: play(size, pattern, 1 if quick else it, seed) for size, it in ROUNDS.items()}
    if not pattern and (missed := table.every_call() - {call for call, _ in times[SMALL]}):
        raise WrongAnswer(f"no scene times {', '.join(sorted(missed))}")
    return times
