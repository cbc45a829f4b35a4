"""The native module. It is private: the package's classes are its typed face."""

from collections.abc import Callable
from typing import Any, final

__all__ = ["CancelToken", "Handle"]

@final
class CancelToken:
    """Ends the waits of the calls that it is given to."""

    def __new__(cls) -> CancelToken: ...
    def cancel(self) -> None:
        """Cancel, for good."""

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
        token: CancelToken | None,
        function: Callable[[Any], object] | None,
    ) -> Any:
        """Run any call. `function` is run on this thread whenever the call needs it. Without a
        `token` to end its waits, Ctrl-C does."""
