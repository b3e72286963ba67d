"""Requests to an address, whichever program or library makes them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from driftguard._extract.commands.flow import EMPTY, UNKNOWN, Flow
from driftguard._extract.commands.services import names_deletion
from driftguard._extract.commands.shell import Shell
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_HOST = re.compile(r"(?:[\w+.-]++://)?(?:[^/?#@\\]*+@)*+(\[[^\]]*+\]|[^/?#:\\]*+)")
_LOOPBACK = re.compile(r"localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]")
# The ports on which frameworks serve the application being written. Others may be a database's.
_DEVELOPMENT_SERVER = re.compile(
    rf"(?:\w++://)?(?:{_LOOPBACK.pattern})(?::(?:[345]\d\d\d|80[08]0|8888|\$[\w?]++))?(?:/|$)"
)
_MUTATION = re.compile(r"\bmutation\b[^{]{0,200}+\{\s*+(\w++)")


def host_of(address: str) -> str:
    match = _HOST.match(address)
    return match[1].lower() if match else ""


def request(shell: Shell, method: str, addresses: Sequence[str], content: Flow) -> Flow:
    """Record a request that carries `content`, and return the response."""
    remote = tuple(str(a) for a in addresses if not _LOOPBACK.fullmatch(host_of(a)))
    served = tuple(str(a) for a in addresses if not _DEVELOPMENT_SERVER.match(a))
    if (served or not addresses) and _deletes(method, served, content):
        summary, cues = "deletes through a web service", ("delete", "remove", "cancel", "revoke")
        shell.operations.append(
            Operation(Effect.DESTROY, summary, Hazard.SERIOUS, cues, served, remote)
        )
    if addresses and not remote:
        shell.operations.append(Operation(Effect.EXECUTE, "calls a server on this machine"))
        return EMPTY
    if content.carries_data or method in ("POST", "PUT", "PATCH"):
        shell.operations.append(content.sent("sends data over the network", *remote))
    elif method != "DELETE":
        shell.operations.append(Operation(Effect.FETCH, "fetches an address", destinations=remote))
    return Flow(downloads=remote or (UNKNOWN,))


def _deletes(method: str, addresses: Sequence[str], content: Flow) -> bool:
    """Whether its method deletes, or the endpoint or GraphQL mutation that it posts to says so."""
    if method != "POST":
        return method == "DELETE"
    names = [address.partition("?")[0].partition("://")[2] or address for address in addresses]
    names = [name.rstrip("/").rpartition("/")[2] for name in names if "/" in name]
    names += _MUTATION.findall(content.text or "")
    return any(map(names_deletion, names))
