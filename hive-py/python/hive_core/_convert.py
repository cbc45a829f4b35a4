"""What the native module calls to make and unmake Python values.

`pathlib` and `datetime` are imported on first use, to keep the package quick to import.
"""

from __future__ import annotations

import os

from ._errors import BY_CODE, HiveError, WrongTypeError
from ._record import CLASSES, Record
from ._values import Listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    import pathlib
    from typing import Any

    from ._values import Problem


def record(name: str, fields: dict[str, object]) -> Record:
    cls = CLASSES[name]
    for constant in cls._constants:
        del fields[constant]
    value = cls.__new__(cls)
    vars(value).update(fields)
    return value


def listing(entries: list[object], problems: list[Problem]) -> Listing[object]:
    result = Listing(entries)
    result.problems = problems
    return result


def path(text: str) -> pathlib.Path:
    import pathlib

    return pathlib.Path(text)


def time(microseconds: int) -> datetime.datetime:
    import datetime

    epoch = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
    return epoch + datetime.timedelta(microseconds=microseconds)


def error(
    code: str, message: str, path: pathlib.Path | None, written: bool, wrong_type: bool
) -> HiveError:
    return (WrongTypeError if wrong_type else BY_CODE.get(code, HiveError))(message, path, written)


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
