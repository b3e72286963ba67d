"""Starts the service: checks its set-up, takes its port, prints its link, and runs its workers."""

from __future__ import annotations

import gc
import json
import os
import secrets
import socket
import sys
from dataclasses import asdict, replace
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from driftguard_server._app import create_app
from driftguard_server._options import (
    AGENT_TOKEN,
    APPROVER_TOKEN,
    SECRET_VARIABLES,
    Options,
    Secrets,
)
from driftguard_server._service import Service

_FOR_WORKERS = "DRIFTGUARD_SERVE_OPTIONS"
_SHORTEST_SAFE_TOKEN = 16


def serve(options: Options, host: str, port: int, workers: int) -> None:
    """Serve until stopped. An empty `options.url` stands for the address that it listens on.

    Raises ValueError for a bad set-up, and StoreError for a store that cannot be used.
    """
    given = Secrets.read(os.environ)
    if bool(options.proxy_header) != bool(given.proxy):
        raise ValueError("--proxy-header and DRIFTGUARD_PROXY_TOKEN need each other")
    lacking = {AGENT_TOKEN: not given.agent, APPROVER_TOKEN: not (given.approvers or given.proxy)}
    made = {name: f"dg_{secrets.token_urlsafe(24)}" for name in lacking if lacking[name]}
    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        own = "127.0.0.1" if ip_address(address).is_unspecified else address
        own = f"http://[{own}]:{port}" if ":" in own else f"http://{own}:{port}"
        options = replace(options, url=options.url or own)
        os.environ.update(made, **{_FOR_WORKERS: json.dumps(asdict(options))})
        Service(options, Secrets.read(os.environ)).guard.close()  # A bad set-up fails here, once.
        _greet(options, given, made, is_local=ip_address(address).is_loopback)
        uvicorn.run(
            f"{__name__}:worker",
            factory=True,
            fd=listener.fileno(),
            workers=workers,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=75,  # Longer than most clients keep a connection.
            timeout_graceful_shutdown=5,
        )


def worker() -> ASGIApp:
    """Make one worker's application. uvicorn calls this in each worker's process."""
    options, given = Options(**json.loads(os.environ.pop(_FOR_WORKERS))), Secrets.read(os.environ)
    # A reviewer's command inherits the environment, and reads text that anyone can write.
    for name in SECRET_VARIABLES:
        os.environ.pop(name, None)
    app = create_app(Service(options, given))
    # A full collection walks every open session, and no request is answered meanwhile.
    gc.freeze()
    gc.set_threshold(5_000, 5, 200)
    return app


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2_048)
    except OSError as error:
        why = str(error.strerror).partition(" (while")[0]
        raise ValueError(f"cannot listen on {host}, port {port}: {why}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _greet(options: Options, given: Secrets, made: dict[str, str], *, is_local: bool) -> None:
    is_a_file = options.store.startswith("sqlite:")  # Another URL may hold a password.
    lines = [
        f"DriftGuard's inbox is at {options.url}",
        f"Its API is described at {options.url.rstrip('/')}/openapi.json",
        f"The store is {options.store if is_a_file else 'Redis'}. Agents that share it now keep "
        "masked excerpts there.",
    ]
    if made:
        lines.append("These tokens are shown once. To keep them over a restart, set the variables:")
        lines += [f"  {name}={token}" for name, token in made.items()]
    print("\n".join(lines), flush=True)
    if any(len(token) < _SHORTEST_SAFE_TOKEN for token in given.tokens):
        print("Warning: a token is short enough to be guessed.", file=sys.stderr)
    if not is_local and not options.url.startswith("https:"):
        advice = "Put a proxy with TLS in front, and name it with --url."
        print(f"Warning: tokens cross the network unencrypted. {advice}", file=sys.stderr)
