"""What every request passes before any route sees it: its host, origin, token, rate and size."""

from __future__ import annotations

import asyncio
import time
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from driftguard._history.bounded import trim
from driftguard._storage.base import StoreError
from driftguard_server._access import Access, Caller
from driftguard_server._errors import HttpError, store_failure
from driftguard_server._options import Options

_APPROVER_RATE = 100
_STRANGER_RATE = 20
"""Requests a second. Up to two seconds' worth may come at once."""
_SECONDS_FOR_A_BODY = 30
_MOST_BUCKETS = 10_000
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Admission:
    """ASGI middleware that makes those checks, and adds the security headers to each reply."""

    def __init__(self, app: ASGIApp, options: Options, access: Access) -> None:
        self._app, self._options, self._access = app, options, access
        own = urlsplit(options.url)
        self._origin = f"{own.scheme}://{own.netloc}".lower()
        self._hosts = {"localhost", own.hostname, *map(_host_name, options.allowed_hosts)}
        self._buckets: dict[tuple[str, str], tuple[float, float]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        try:
            receive = await self._admit(scope, receive)
        except StoreError as error:
            return await store_failure(error).response(scope, receive, send_safely)
        except HttpError as error:
            return await error.response(scope, receive, send_safely)
        await self._app(scope, receive, send_safely)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        """Raise HttpError, or return a `receive` from which the route can read the body."""
        headers, path = Headers(scope=scope), scope["path"]
        if path != "/healthz":
            self._check_host(headers.get("host", ""))
        # The pages' files and the API's description hold no data, and need no token.
        if path.startswith("/v1/") or path == "/metrics":
            self._check_origin(headers)
            caller = scope.setdefault("state", {})["caller"] = await self._caller(scope, headers)
            if caller.via == "proxy" and scope["method"] != "GET" and "origin" not in headers:
                raise HttpError(403, "A change made through the proxy needs an Origin header.")
            if b"%" in (raw := scope.get("raw_path") or b""):
                # A session's id may hold a slash, so it is decoded only after routing.
                parts = (unquote(part) for part in raw.decode("latin-1").split("/"))
                scope["path"] = "/".join(p.replace("%", "%25").replace("/", "%2F") for p in parts)
            if scope["method"] in ("POST", "PUT"):
                return _replaying(await self._body(headers, receive), receive)
        return receive

    def _check_host(self, host: str) -> None:
        """Answer only to known names, since DNS rebinding gives a stranger's name our address."""
        name = _host_name(host)
        if name not in self._hosts and not _is_an_address(name):
            advice = "If that name is yours, start the service with --url or --allow-host."
            raise HttpError(403, f"The service does not answer to the host {name!r}. {advice}")

    def _check_origin(self, headers: Headers) -> None:
        origin, host = headers.get("origin"), headers.get("host", "").lower()
        own = (self._origin, f"http://{host}", f"https://{host}")
        is_own = origin is None or origin.lower() in own
        if not is_own or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise HttpError(403, "Requests from the pages of another site are refused.")

    async def _caller(self, scope: Scope, headers: Headers) -> Caller:
        if caller := await self._access.caller(headers):
            rate = self._options.rate if caller.role == "agent" else _APPROVER_RATE
            self._spend((caller.role, caller.name), rate)
            return caller
        self._spend(("stranger", (scope.get("client") or [""])[0]), _STRANGER_RATE)
        detail = "This needs a valid token, in the header 'Authorization: Bearer TOKEN'."
        raise HttpError(401, detail, {"www-authenticate": "Bearer"})

    def _spend(self, key: tuple[str, str], rate: int) -> None:
        """Count a request against the caller's rate, as a token bucket does."""
        now = time.monotonic()
        left, then = self._buckets.pop(key, (2.0 * rate, now))
        left = min(2.0 * rate, left + (now - then) * rate)
        self._buckets[key] = (left - (left >= 1), now)
        trim(self._buckets, _MOST_BUCKETS)
        if left < 1:
            who = "without a valid token" if key[0] == "stranger" else "with this token"
            detail = f"Too many requests {who}: the limit is {rate:,} a second."
            raise HttpError(429, detail, {"retry-after": "1"})

    async def _body(self, headers: Headers, receive: Receive) -> bytes:
        limit, body, more = self._options.max_body, bytearray(), True
        stated = headers.get("content-length", "")
        size = int(stated) if stated.isdecimal() else 0
        try:
            async with asyncio.timeout(_SECONDS_FOR_A_BODY):
                while more and size <= limit:
                    message = await receive()
                    if message["type"] != "http.request":
                        raise HttpError(400, "The body was cut short.")
                    body += message.get("body", b"")
                    size, more = max(size, len(body)), message.get("more_body", False)
        except TimeoutError:
            raise HttpError(408, f"The body took over {_SECONDS_FOR_A_BODY} seconds.") from None
        if size > limit:
            raise HttpError(413, f"The body is over the limit of {limit:,} bytes (--max-body).")
        kind = headers.get("content-type", "").split(";")[0].strip().lower()
        if body and kind != "application/json":
            raise HttpError(415, "The body must be JSON, with 'Content-Type: application/json'.")
        return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


@lru_cache(maxsize=64)
def _is_an_address(name: str) -> bool:
    try:
        return bool(ip_address(name))
    except ValueError:
        return False
