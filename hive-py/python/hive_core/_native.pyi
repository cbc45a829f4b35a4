"""The native module. It is private: the package's classes are its typed face."""

from collections.abc import Callable
from typing import Any, final

__all__ = ["CancelToken", "Handle", "OpenCall", "stop_serving"]

@final
class CancelToken:
    """Ends the waits of one call, and can give back what that call has taken."""

    def __new__(cls) -> CancelToken: ...
    def cancel(self) -> None:
        """Cancel, for good."""

    def undo(self) -> None:
        """Give back what the call has taken, since its result has not reached the caller."""

@final
class Handle:
    """An object of the core. A new one stands for the module's own functions."""

    def __new__(cls) -> Handle: ...
    def get(self, name: str, args: dict[str, object]) -> Any:
        """Run a call that never waits, on this thread."""

    def call(
        self,
        name: str,
        args: dict[str, object],
        token: CancelToken,
        handles_signals: bool,
        function: Callable[[Any], object] | None,
        serve: Callable[[int, Any, OpenCall], None] | None,
    ) -> Any:
        """Run any call. `function` is run on this thread whenever the call needs it. If it
        `handles_signals`, Ctrl-C cancels the token. `serve` runs the functions among its options,
        each by its number."""

@final
class OpenCall:
    """One call of a function, through which that answers."""

    def give(self, value: object) -> None:
        """Answer with that value, unless it has been answered."""

    def fail(self, words: str) -> None:
        """Answer with a failure."""

    def on_cancel(self, listener: Callable[[], object]) -> None:
        """Have that function called once the answer is no longer wanted."""

def stop_serving() -> None:
    """Have no further function started, since the interpreter is exiting."""
