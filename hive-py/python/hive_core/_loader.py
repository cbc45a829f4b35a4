"""Imports the native module, or says how to get one that loads."""

import sys

__all__ = ["CancelToken", "Handle"]

try:
    from ._native import CancelToken, Handle
except ImportError as error:
    needs = (
        "A release's wheel needs glibc 2.28 or later, so it does not run on musl, as in Alpine. "
    )
    raise ImportError(
        f"hive_core cannot load its native module: {error}\n"
        f"{needs if sys.platform == 'linux' else ''}"
        "To build one for this system, install Rust, and then this package from its git "
        "repository.",
        name=error.name,
        path=error.path,
    ) from error
