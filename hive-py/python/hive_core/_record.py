"""The base of the package's values.

`dataclasses` and `typing` would do this job, but importing them costs more than the rest of the
package together, and a hook script pays that on every event.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, ClassVar, TypeVar

    from typing_extensions import dataclass_transform

    from ._generated.records import Problem

    T = TypeVar("T")
else:

    def dataclass_transform(**_: object) -> Callable[[T], T]:
        return lambda cls: cls


class Listing(list["T"]):
    """A list of the readable entries, with the others as `problems`."""

    problems: Sequence[Problem] = ()


@dataclass_transform(frozen_default=True)
class Record:
    """An immutable value whose fields are its class's annotations."""

    _fields: ClassVar[tuple[str, ...]] = ()
    _constants: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        """`kw_only` is for type checkers."""
        own = cls.__annotations__ if cls.__module__.startswith(f"{__package__}.") else {}
        constants = tuple(name for name, kind in own.items() if kind.startswith("ClassVar"))
        cls._fields += tuple(name for name in own if name not in constants + cls._fields)
        cls._constants += tuple(name for name in constants if name not in cls._constants)
        setattr(cls, "__match_args__", cls._fields)  # noqa: B010  # mypy forbids assigning it

    def __init__(self, *values: object, **named: object) -> None:
        cls = type(self)
        given = dict(zip(cls._fields, values, strict=False))
        wrong = [name for name in named if name in given or name not in cls._fields]
        if wrong or len(values) > len(cls._fields):
            raise TypeError(f"{cls.__name__} takes each of {', '.join(cls._fields)} at most once")
        given.update(named)
        for name in cls._fields:
            if name in given:
                vars(self)[name] = given[name]
            elif hasattr(cls, name):
                # A copy, so that no two values share a default dict or list.
                vars(self)[name] = _plain(getattr(cls, name))
            else:
                raise TypeError(f"{cls.__name__} needs `{name}`")

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain data, ready for `json.dumps`: times and paths become strings."""
        return {name: _plain(getattr(self, name)) for name in self._constants + self._fields}

    def _values(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self._fields)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record) or type(other) is not type(self):
            return NotImplemented
        return self._values() == other._values()

    def __hash__(self) -> int:
        return hash((type(self), *(value for value in self._values() if isinstance(value, str))))

    def __repr__(self) -> str:
        pairs = zip(self._fields, self._values(), strict=True)
        shown = (f"{name}={value!r}" for name, value in pairs if value not in (None, {}, []))
        return f"{type(self).__name__}({', '.join(shown)})"

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            raise AttributeError(f"{type(self).__name__} is a snapshot, and cannot be changed")

        def __delattr__(self, name: str) -> None:
            self.__setattr__(name, None)


def _plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return str(value) if hasattr(value, "__fspath__") else value
