"""Check that this process is where `scripts/test-client` puts it."""

from __future__ import annotations

import os
import subprocess


class NotIsolatedError(RuntimeError):
    """A client started here could reach the network, or outlive the tests."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"refusing to start a client: {reason}. Use scripts/test-client.")


def require_isolation() -> None:
    """Raise unless the network and PID namespaces are new, and only loopback is up."""
    outer = os.environ.get("HIVE_CLIENT_OUTER_NAMESPACES", "").split()
    if not outer:
        raise NotIsolatedError("the tests are not isolated")
    for kind in ("net", "pid"):
        if os.readlink(f"/proc/self/ns/{kind}") in outer:
            raise NotIsolatedError(f"the {kind} namespace is not new")
    links = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True)
    names = [line.split()[0] for line in links.splitlines() if line.strip()]
    if names != ["lo"]:
        raise NotIsolatedError(f"the interfaces that are up are {names}")
