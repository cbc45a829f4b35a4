"""Giving a tool what its function does not say."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec, TypeVar

    P = ParamSpec("P")
    R = TypeVar("R")


def tool(
    function: Callable[P, R],
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool = False,
) -> Callable[P, R]:
    """The same function, with another name or description as a tool.

    Any function is a tool without this. If it is `read_only`, the client may run several of its
    calls at once.
    """
    import functools

    renamed = functools.partial(function)
    named = getattr(function, "func", function)
    vars(renamed).update(
        __name__=name or getattr(named, "__name__", ""),
        __doc__=named.__doc__ if description is None else description,
        read_only=read_only,
    )
    return renamed
