"""One run: its scratch homes, its workers, and the order in which they take turns."""

import random
import shutil
import statistics
import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from . import files
from .contenders import Contender
from .results import Row, Times
from .worker import Worker


class Bench:
    def __init__(self, scratch: Path, cleanup: ExitStack, *, quick: bool) -> None:
        self.quick = quick
        self.times: dict[str, Times] = {}
        self._scratch = scratch
        self._cleanup = cleanup
        self._kept: dict[tuple[Contender, bool], Worker] = {}
        self._random = random.Random(0)

    @contextmanager
    def home(self) -> Iterator[Path]:
        """A home folder with one team in it."""
        home = Path(tempfile.mkdtemp(dir=self._scratch))
        files.make_team(home / ".claude")
        try:
            yield home
        finally:
            shutil.rmtree(home)

    def lasting_home(self) -> Path:
        """The same, until the run ends."""
        return self._cleanup.enter_context(self.home())

    @contextmanager
    def spawn(
        self, contender: Contender, home: Path | None = None, *, time_locks: bool = False
    ) -> Iterator[Worker]:
        """A new process, with its library loaded and a handle open."""
        with ExitStack() as stack:
            home = home or stack.enter_context(self.home())
            worker = Worker(contender, home, time_locks=time_locks)
            stack.callback(worker.stop)
            worker.call("open")
            yield worker

    @contextmanager
    def spawn_all(
        self, contenders: Sequence[Contender], home: Path
    ) -> Iterator[dict[Contender, Worker]]:
        with ExitStack() as stack:
            yield {each: stack.enter_context(self.spawn(each, home)) for each in contenders}

    def worker(self, contender: Contender, *, time_locks: bool = False) -> Worker:
        """A process that lasts the run, so that its JIT and allocator are warm."""
        key = (contender, time_locks)
        if key not in self._kept:
            spawned = self.spawn(contender, time_locks=time_locks)
            self._kept[key] = self._cleanup.enter_context(spawned)
        return self._kept[key]

    def rounds(self, full: int) -> int:
        return 1 if self.quick else full

    def race[K: Hashable](
        self,
        entrants: Sequence[K],
        sample: Callable[[K], float],
        rounds: int,
        *,
        warm_up: bool = True,
    ) -> dict[K, float]:
        """Each entrant's median. A round of warming up does not count."""
        samples: dict[K, list[float]] = {entrant: [] for entrant in entrants}
        for _ in range(warm_up + self.rounds(rounds)):
            # A new order every round, so that nobody always inherits the same dirty pages.
            for entrant in self._random.sample(entrants, len(entrants)):
                samples[entrant].append(sample(entrant))
        return {entrant: statistics.median(taken[warm_up:]) for entrant, taken in samples.items()}


# Takes the run and its own title.
Scenario = Callable[[Bench, str], list[Row]]
