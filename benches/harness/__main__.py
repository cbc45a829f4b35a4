"""The command behind scripts/bench."""

import argparse
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from . import (
    browsing,
    calls,
    chart,
    concurrency,
    crowds,
    growth,
    history,
    interactive,
    jobs,
    mail,
    reaching,
    report,
    roots,
    runs,
    saved,
    summary,
    tasks,
    timeline,
    transcripts,
    watching,
)
from .bench import Bench, Scenario
from .calls import ranking
from .worker import BENCHES, WrongAnswer

GROUPS = (
    mail,
    tasks,
    crowds,
    concurrency,
    growth,
    watching,
    transcripts,
    roots,
    history,
    timeline,
    reaching,
    jobs,
    runs,
    interactive,
)
DOCS = BENCHES.parent / "docs"
LAST_FULL_RUN = BENCHES / "target/results.json"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description="Compare Hive with its peers.")
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the work")
    parser.add_argument("--list", action="store_true", help="name the work, and run nothing")
    parser.add_argument("--quick", action="store_true", help="one round: checks, but rough figures")
    parser.add_argument("--write-docs", action="store_true", help="update the pages and the chart")
    parser.add_argument("--saved", action="store_true", help="use the last full run's results")
    parser.add_argument("--real-root", type=Path, metavar="PATH", help="also browse this root")
    parser.add_argument("--calls", action="store_true", help="time every public call instead")
    args = parser.parse_args()
    if args.real_root and not (args.real_root / "projects").is_dir():
        parser.error(f"--real-root: {args.real_root.absolute()} has no folder named projects")
    if (args.write_docs or args.saved) and (args.quick or args.filter):
        parser.error("--write-docs and --saved need a full run")
    if args.write_docs and not (args.real_root or args.calls):
        parser.error("--write-docs needs --real-root, or the pages would lose those results")
    if (args.saved or (args.calls and args.write_docs)) and not LAST_FULL_RUN.exists():
        parser.error("no full run has been saved")
    return args


def measure(scenarios: dict[str, Scenario], *, quick: bool) -> saved.Run:
    results, started = {}, time.perf_counter()
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hive-bench-")))
        bench = Bench(scratch, cleanup, quick=quick)
        hardware = report.hardware(scratch)
        for title, run in scenarios.items():
            print(f"{time.perf_counter() - started:4.0f} s  {title}", file=sys.stderr)
            try:
                results[title] = run(bench, title)
            except WrongAnswer as wrong:
                sys.exit(f"bench: {title}: {wrong}")
    return saved.Run(hardware, results, bench.times)


def time_calls(args: argparse.Namespace) -> None:
    """The peers' figures are those of the last full run."""
    try:
        times = calls.measure(args.filter, quick=args.quick)
    except WrongAnswer as wrong:
        sys.exit(f"bench: {wrong}")
    results = saved.load(LAST_FULL_RUN).results if LAST_FULL_RUN.exists() else {}
    text = f"{report.hardware(Path(tempfile.gettempdir()))}\n\n{ranking.render(times, results)}"
    print(text)
    if args.write_docs:
        report.fill(BENCHES / "calls.md", text)


def compare(args: argparse.Namespace) -> None:
    everything = [each for group in GROUPS for each in group.scenarios()]
    if args.real_root:
        everything += browsing.scenarios(args.real_root)
    scenarios = {title: run for title, run in everything if re.search(args.filter, title)}
    if not scenarios:
        sys.exit(f"bench: no work matches {args.filter!r}. See --list.")
    if args.list:
        print("\n".join(scenarios))
        return
    if args.write_docs and (unknown := dict(summary.CHOSEN).keys() - scenarios.keys()):
        sys.exit(f"bench: the summary names work that does not exist: {sorted(unknown)}")

    run = saved.load(LAST_FULL_RUN) if args.saved else measure(scenarios, quick=args.quick)
    text = "\n\n".join([run.hardware, report.targets(run.results), report.medians(run.times)])
    print(text)
    if not (args.saved or args.quick or args.filter):
        saved.save(run, LAST_FULL_RUN)
    picture = (DOCS if args.write_docs else BENCHES / "target") / "performance.svg"
    picture.write_text(chart.draw(run.times))
    print(f"bench: drew {picture}", file=sys.stderr)
    if args.write_docs:
        report.fill(BENCHES / "README.md", text)
        report.fill(DOCS / "performance.md", f"{run.hardware}\n\n{summary.render(run.results)}")


asked = arguments()
(time_calls if asked.calls else compare)(asked)
