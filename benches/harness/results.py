"""Figures, and how they stand against their targets."""

from collections.abc import Callable
from dataclasses import dataclass

from .contenders import FLOOR, PEERS, RUST, UNLOCKED, Contender

Times = dict[Contender, float]


@dataclass(frozen=True)
class Row:
    subject: str
    figure: str
    against: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None
    speed: float | None = None  # How many times as fast as the other Hive is.
    is_loss: bool = False  # Whether a peer is faster.


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def ms(value: float) -> str:
    return f"{number(value)} ms"


def fastest_peer(times: Times, among: Callable[[Contender], bool] = lambda _: True) -> Contender:
    return min((peer for peer in PEERS if peer in times and among(peer)), key=times.__getitem__)


def faster(times: Times, hive: Contender, other: Contender, target: float | None = None) -> Row:
    """Hive should be `target` times as fast as the other."""
    ratio = times[other] / times[hive]
    return Row(
        hive.name,
        ms(times[hive]),
        f"{other.name} {ms(times[other])}",
        f"{number(ratio)}× the speed",
        f"≥ {target:g}×" if target else "",
        ratio >= target if target else None,
        ratio,
        ratio < 1 and other in PEERS,
    )


def within(subject: str, value: float, other: str, base: float, target: float, unit: str) -> Row:
    """Hive should take at most `target` times as much as the other."""
    return Row(
        subject,
        f"{number(value)} {unit}",
        f"{other} {number(base)} {unit}",
        f"{number(value / base)}× the {'time' if unit == 'ms' else 'size'}",
        f"≤ {target:g}×",
        value / base <= target,
        base / value if unit == "ms" else None,
    )


def beside_the_floor(times: Times) -> list[Row]:
    """Hive's distance from the floor, and what the client's lock alone adds to that floor."""
    rows = [within(RUST.name, times[RUST], FLOOR.name, times[FLOOR], 1.5, "ms")]
    return [*rows, faster(times, FLOOR, UNLOCKED)] if UNLOCKED in times else rows


def under(subject: str, value: float, limit: float, unit: str) -> Row:
    return Row(subject, f"{number(value)} {unit}", target=f"< {limit:g} {unit}", met=value < limit)
