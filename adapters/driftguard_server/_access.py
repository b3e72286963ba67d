"""Who is calling.

There are no cookies: a browser sends those to every port of a host, so a server that the agent
starts on the approver's machine would get them. A page signs in, and sends its key as a token.
"""

from __future__ import annotations

import hmac
import json
import secrets
import time
from hashlib import sha256
from typing import Literal, NamedTuple

from starlette.datastructures import Headers

from driftguard._storage.base import Item, Store
from driftguard_server._options import Options, Secrets
from driftguard_server._threads import in_thread

Role = Literal["agent", "approver", "metrics"]
_PROXY_TOKEN_HEADER = "x-driftguard-proxy-token"
SIGN_INS = "sign-ins"
_SECONDS_SIGNED_IN = 12 * 3_600
_KEY_PREFIX = "dg_key_"


class Caller(NamedTuple):
    role: Role
    name: str
    via: Literal["token", "key", "proxy"] = "token"
    hashed: str = ""
    """The hash of the token or the key."""


class Access:
    def __init__(self, options: Options, given: Secrets, store: Store) -> None:
        self._store, self._proxy_header, self._proxy = store, options.proxy_header, given.proxy
        known: list[tuple[Role, str, str | None]] = [
            ("agent", "agent", given.agent),
            ("metrics", "metrics", given.metrics),
        ]
        known += [("approver", name, token) for name, token in given.approvers]
        # Hashes are looked up, so the time taken says nothing of a token.
        callers = (Caller(role, name, hashed=_hash(token)) for role, name, token in known if token)
        self._callers = {caller.hashed: caller for caller in callers}

    async def caller(self, headers: Headers) -> Caller | None:
        """Who sent a request. A token comes first, so an agent behind the proxy stays an agent."""
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if caller := self._callers.get(hashed := _hash(token := token.strip())):
                return caller
            if token.startswith(_KEY_PREFIX):
                return await in_thread(self._signed_in, hashed)
        if self._proxy_header and self._proxy:
            names = headers.getlist(self._proxy_header)
            proof = _hash(headers.get(_PROXY_TOKEN_HEADER, ""))
            if hmac.compare_digest(proof, _hash(self._proxy)) and len(names) == 1 and names[0]:
                name = names[0].encode("latin-1").decode(errors="replace")
                return Caller("approver", name, via="proxy")
        return None

    def sign_in(self, caller: Caller) -> tuple[str, float]:
        """A key that stands for the caller's token, and when it lapses."""
        key, expires = _KEY_PREFIX + secrets.token_urlsafe(32), time.time() + _SECONDS_SIGNED_IN
        seal = _seal(caller.hashed, _hash(key), expires)
        self._store.put([Item(SIGN_INS, _hash(key), expires, json.dumps(seal))])
        return key, expires

    def sign_out(self, caller: Caller) -> None:
        if caller.via == "key":
            self._store.put([Item(SIGN_INS, caller.hashed)])

    def _signed_in(self, hashed: str) -> Caller | None:
        """The approver whom a key stands for.

        Its seal is made with their token, so a key ends with that token, and cannot be made by
        writing to the store.
        """
        item = self._store.get(SIGN_INS, hashed)
        if item and item.due > time.time():
            for caller in self._callers.values():
                seal = json.dumps(_seal(caller.hashed, hashed, item.due))
                if caller.role == "approver" and hmac.compare_digest(seal, item.data or ""):
                    return caller._replace(via="key", hashed=hashed)
        return None


def _seal(token_hash: str, key_hash: str, expires: float) -> str:
    return hmac.new(token_hash.encode(), f"{key_hash} {expires:.0f}".encode(), sha256).hexdigest()


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
