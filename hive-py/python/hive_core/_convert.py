"""What the native module calls to make and unmake Python values.

`pathlib` and `datetime` are imported on first use, to keep the package quick to import.
"""

from __future__ import annotations

import os
import sys

from ._errors import BY_CODE, HiveError, WrongTypeError
from ._generated import handles
from ._generated import records as records
from ._record import Listing as Listing
from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    import pathlib
    from typing import Any

    from ._handle import Handle
    from ._native import Handle as Native


def handle(name: str, native: Native) -> Handle:
    cls: type[Handle] = getattr(handles, name)
    return cls._of(native)


def path_class() -> type[pathlib.Path]:
    import pathlib

    return pathlib.Path


def time_class() -> tuple[type[datetime.datetime], datetime.timezone]:
    import datetime

    return datetime.datetime, datetime.timezone.utc


def error(
    code: str,
    message: str,
    path: pathlib.Path | None,
    written: bool,
    candidates: list[str],
    result: records.RunResult | None,
    wrong_type: bool,
) -> HiveError:
    raised = (WrongTypeError if wrong_type else BY_CODE.get(code, HiveError))(
        message, path, written
    )
    raised.candidates, raised.result = candidates, result
    return raised


def log(name: str, level: int, text: str) -> None:
    # A program that has not imported `logging` has no handler.
    if "logging" not in sys.modules:
        return
    import logging

    package = logging.getLogger("hive_core")
    if not package.handlers:
        # Otherwise warnings would go to standard error, where a hook's feedback goes.
        package.addHandler(logging.NullHandler())
    logging.getLogger(name).log(level, "%s", text)


def plain(what: str, value: Any) -> str | list[object] | dict[object, object] | dict[str, Any]:
    """An argument that is not JSON yet, one step closer to it."""
    import collections.abc
    import datetime

    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, collections.abc.Mapping):
        return dict(value)
    if isinstance(value, collections.abc.Iterable) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise WrongTypeError(f"{what} cannot be or hold a value of type {type(value).__name__}")
