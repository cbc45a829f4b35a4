"""The exceptions: one class for each error code."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from ._generated.records import RunResult


class HiveError(Exception):
    """A failure. Its message gives the path, the cause and what to do."""

    __module__ = "hive_core"

    code: str = "internal"
    """The stable name of its kind, the same in Rust and Node."""
    path: Path | None
    """The file or folder concerned."""
    written: bool
    """Whether some or all of the change is in the files. If not, the call is safe to repeat."""
    candidates: list[str]
    """The names that fit, if the error is `ambiguous` because several teams or sessions do."""
    result: RunResult | None = None
    """What a job had given and spent when it failed or ran out of time."""

    def __init__(self, message: str, path: Path | None = None, written: bool = False) -> None:
        super().__init__(message)
        self.path, self.written, self.candidates = path, written, []

    def __init_subclass__(cls) -> None:
        # Tracebacks should show the name that can be imported.
        if cls.__module__ == __name__:
            cls.__module__ = "hive_core"

    def to_dict(self) -> dict[str, Any]:
        """The error as plain data."""
        path = self.path and str(self.path)
        plain = {"code": self.code, "message": str(self), "path": path, "written": self.written}
        more = {"candidates": self.candidates, "result": self.result and self.result.to_dict()}
        return {**plain, **{key: value for key, value in more.items() if value}}


class NotFoundError(HiveError, LookupError):
    """There is no such team, member, task or session, or it has ended."""

    code = "not_found"


class AlreadyExistsError(HiveError):
    """The name is taken, perhaps in another spelling."""

    code = "already_exists"


class InvalidInputError(HiveError, ValueError):
    """An argument cannot be used."""

    code = "invalid_input"


class WrongTypeError(InvalidInputError, TypeError):
    """An argument has the wrong type."""


class AmbiguousError(HiveError, LookupError):
    """Several teams or sessions fit the question."""

    code = "ambiguous"


class ConflictError(HiveError):
    """The present state does not allow the change."""

    code = "conflict"


class CorruptError(HiveError):
    """A file is damaged. Hive has left it as it is."""

    code = "corrupt"


class TooLargeError(HiveError):
    """A file or message is past one of the limits."""

    code = "too_large"


class LockTimeoutError(HiveError, TimeoutError):
    """Another writer held a lock until the deadline."""

    code = "lock_timeout"


class WaitTimeoutError(HiveError, TimeoutError):
    """What was awaited did not happen before the deadline."""

    code = "timeout"


class CallCancelledError(HiveError):
    """The call was cancelled, or what it waited on was closed."""

    code = "cancelled"


class FileSystemError(HiveError, OSError):
    """The operating system refused."""

    code = "io"


class UnsupportedError(HiveError):
    """This system, or that release of the client, cannot do it."""

    code = "unsupported"


class JobFailedError(HiveError):
    """An agent's job has failed, was stopped or has passed a budget."""

    code = "job_failed"
    result: RunResult


BY_CODE = {error.code: error for error in HiveError.__subclasses__()}
