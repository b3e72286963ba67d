"""Requests to an address, whichever program or library makes them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from driftguard._extract.commands.flow import EMPTY, Flow
from driftguard._extract.commands.shell import Shell
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_HOST = re.compile(r"(?:[\w+.-]++://)?(?:[^/?#@\\]*+@)*+(\[[^\]]*+\]|[^/?#:\\]*+)")
_LOOPBACK = re.compile(r"localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]")


def host_of(address: str) -> str:
    match = _HOST.match(address)
    return match[1].lower() if match else ""


def request(shell: Shell, method: str, addresses: Sequence[str], content: Flow) -> Flow:
    """Record a request that carries `content`, and return the response."""
    remote = tuple(str(a) for a in addresses if not _LOOPBACK.fullmatch(host_of(a)))
    if addresses and not remote:
        shell.operations.append(Operation(Effect.EXECUTE, "calls a server on this machine"))
        return EMPTY
    if method == "DELETE":
        summary, cues = "deletes through a web service", ("delete", "remove", "cancel", "revoke")
        shell.operations.append(
            Operation(Effect.DESTROY, summary, Hazard.SERIOUS, cues, remote, remote)
        )
    if content.carries_data or method in ("POST", "PUT", "PATCH"):
        shell.operations.append(content.sent("sends data over the network", *remote))
    elif method != "DELETE":
        shell.operations.append(Operation(Effect.FETCH, "fetches an address", destinations=remote))
    return Flow(downloads=remote or ("$?",))
