"""A store in Redis, for workers on many machines. Each operation is one atomic script."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from driftguard._extras import missing_extra
from driftguard._storage.base import (
    SERVICE_MARK,
    VERSION,
    Item,
    Position,
    StoreError,
    Tail,
    Unreachable,
    check_version,
)
from driftguard._storage.forking import renew_after_fork

try:
    import redis

    from driftguard._storage.redis_client import make_client
except ImportError as error:
    raise missing_extra("redis") from error

_DEMOTED = "the server is a replica"
# A write that changes nothing. A primary that has been demoted refuses it, and must not be read.
_ON_A_PRIMARY = f"""
local probe = redis.pcall('SET', KEYS[#KEYS], '', 'XX')
if type(probe) == 'table' and string.find(probe.err or '', 'READONLY') then
    return redis.error_reply('ERR {_DEMOTED}')
end
"""
_SECONDS_BETWEEN_LOOKS = 1.0
_NO_KEY = "driftguard:nothing"
_INDEX = "driftguard:sessions"
# The keys are a session's head, its batches, and the service's shelf. A reply starts with the
# stored format's version.
_HEAD = """
local version, birth, length, base =
    unpack(redis.call('HMGET', KEYS[1], 'version', 'birth', 'length', 'base'))
local absent = redis.call('EXISTS', KEYS[1]) == 0
local number = tonumber(version or '') or 0
if not absent and (number < 1 or number > tonumber(ARGV[1]) or number % 1 > 0) then
    return {version or ''}
end
length, base = tonumber(length), tonumber(base)
"""
_READ = (
    f"""
local served = redis.call('ZSCORE', KEYS[3], '{SERVICE_MARK.id}')
"""
    + """
if absent then return {ARGV[1], served} end
local start, snapshot = tonumber(ARGV[3]), {}
if birth ~= ARGV[2] or start < base or start > length then
    start, snapshot = base, {redis.call('HGET', KEYS[1], 'snapshot')}
    if not snapshot[1] then return redis.error_reply('ERR a damaged session has no snapshot') end
end
local batches = redis.call('LRANGE', KEYS[2], start - base, -1)
return {version, served, birth, length, base, snapshot, batches}
"""
)
# Redis does not roll a script back, so all that can fail comes before the first write, or is it.
_APPEND = """
local after, snapshot = tonumber(ARGV[3]), ARGV[6]
redis.call('LLEN', KEYS[2])
if absent and not snapshot or not absent and (birth ~= ARGV[2] or length ~= after) then
    return {ARGV[1], 0}
end
redis.call('HSET', KEYS[1], 'version', ARGV[1], 'birth', ARGV[2], 'length', after + 1)
if snapshot then
    redis.call('HSET', KEYS[1], 'base', after, 'snapshot', snapshot)
    redis.call('DEL', KEYS[2])
end
redis.call('RPUSH', KEYS[2], ARGV[5])
redis.call('PEXPIRE', KEYS[1], ARGV[4])
redis.call('PEXPIRE', KEYS[2], ARGV[4])
return {ARGV[1], 1}
"""
_RESET = """
length = (length or 0) + 1
redis.call('HSET', KEYS[1], 'version', ARGV[1], 'birth', birth or ARGV[2],
    'length', length, 'base', length, 'snapshot', '')
redis.call('DEL', KEYS[2])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
return {ARGV[1]}
"""
# The keys are the index, the service's shelf, the active sessions, and each record's session.
_ADD_RECORDS = f"""
local served = redis.call('ZSCORE', KEYS[2], '{SERVICE_MARK.id}')
local last = served and (redis.call('ZREVRANGE', KEYS[3], 0, 0, 'WITHSCORES')[2] or 0)
for i = 4, #KEYS - 1 do redis.call('LLEN', KEYS[i]) end
for i = 4, #KEYS - 1 do
    redis.call('SADD', KEYS[1], ARGV[2 * i - 7])
    redis.call('RPUSH', KEYS[i], ARGV[2 * i - 6])
    if served then redis.call('ZADD', KEYS[3], last + i - 3, ARGV[2 * i - 7]) end
end
return served
"""
_ACTIVE = "driftguard:v1:active"
"""Sessions in the order of their latest records, so that a reader need not look at all of them."""
_SESSIONS_AT_ONCE = 100
# A shelf is two keys: its ids by when they are due, and their data.
_PUT = """
for i = 1, #ARGV / 3 do
    local id, due, data = unpack(ARGV, 3 * i - 2, 3 * i)
    if data == '' then
        redis.call('ZREM', KEYS[2 * i - 1], id)
        redis.call('HDEL', KEYS[2 * i], id)
    else
        redis.call('ZADD', KEYS[2 * i - 1], due, id)
        redis.call('HSET', KEYS[2 * i], id, data)
    end
end
"""
_WITH_DATA = """
local items = {}
for i = 1, #ids, 2 do
    local data = redis.call('HGET', KEYS[2], ids[i])
    if data then items[#items + 1] = {ids[i], ids[i + 1], data} end
end
return {items, redis.call('ZCARD', KEYS[1])}
"""
_GET = "local ids = {ARGV[1], redis.call('ZSCORE', KEYS[1], ARGV[1]) or 0}"
_SHELF = "local ids = redis.call('ZRANGE', KEYS[1], ARGV[1], ARGV[2], 'WITHSCORES')"
_TAKE_DUE = """
local ids = redis.call('ZRANGEBYSCORE', KEYS[1], 0, ARGV[1], 'WITHSCORES', 'LIMIT', 0, ARGV[3])
for i = 1, #ids, 2 do redis.call('ZADD', KEYS[1], ARGV[2], ids[i]) end
"""


class RedisStore:
    def __init__(self, url: str, lifetime: float, timeout: float) -> None:
        self._milliseconds = max(1, round(lifetime * 1000))
        self._url, self._timeout, self._next_look = url, timeout, 0.0
        self.is_served = False
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._client = make_client(self._url, self._timeout)
        self._read, self._append, self._reset, self._add_records = (
            self._client.register_script(_ON_A_PRIMARY + body)
            for body in (_HEAD + _READ, _HEAD + _APPEND, _HEAD + _RESET, _ADD_RECORDS)
        )
        self._put, self._get, self._shelf, self._take_due = (
            self._client.register_script(_ON_A_PRIMARY + body)
            for body in (_PUT, _GET + _WITH_DATA, _SHELF + _WITH_DATA, _TAKE_DUE + _WITH_DATA)
        )

    def read(self, session_id: str, since: Position) -> Tail | None:
        served, *reply = self._run(self._read, session_id, *since)
        self._note_service(served)
        if not reply:
            return None
        birth, length, base, snapshot, batches = reply
        head = Position(birth.decode(), length)
        return Tail(head, base, snapshot[0] if snapshot else None, batches)

    def append(
        self, session_id: str, after: Position, batch: bytes, snapshot: bytes | None
    ) -> bool:
        data = (batch,) if snapshot is None else (batch, snapshot)
        return bool(self._run(self._append, session_id, *after, self._milliseconds, *data)[0])

    def reset(self, session_id: str, birth: str) -> None:
        self._run(self._reset, session_id, birth, self._milliseconds)

    def add_records(self, records: Sequence[tuple[str, str]]) -> None:
        keys = [_INDEX, _SERVICE, _ACTIVE, *(_audit_key(session_id) for session_id, _ in records)]
        parts = [part for record in records for part in record]
        self._note_service(self._on_the_primary(self._add_records, keys, parts))

    def records(self, session_id: str) -> list[str]:
        with _failing_as_store():
            lines = self._client.lrange(_audit_key(session_id), 0, -1)
        return [line.decode(errors="replace") for line in lines]

    def records_after(self, read: dict[str, int]) -> Iterator[tuple[str, str]]:
        last = self.last_record()
        with _failing_as_store():
            if 0 < read.get("", 0) <= last:
                found = self._client.zrangebyscore(_ACTIVE, read[""] + 1, "+inf")
            else:
                found = self._client.sscan_iter(_INDEX, count=1000)
            names = sorted({name.decode() for name in found})
            for start in range(0, len(names), _SESSIONS_AT_ONCE):
                some = names[start : start + _SESSIONS_AT_ONCE]
                pipeline = self._client.pipeline(transaction=False)
                for name in some:
                    pipeline.lrange(_audit_key(name), read.get(name, 0), -1)
                for name, lines in zip(some, pipeline.execute(), strict=True):
                    for line in lines:
                        read[name] = read.get(name, 0) + 1
                        yield name, line.decode(errors="replace")
        read[""] = last

    def last_record(self) -> int:
        with _failing_as_store():
            found = self._client.zrevrange(_ACTIVE, 0, 0, withscores=True)
        return int(found[0][1]) if found else 0

    def put(self, items: Sequence[Item]) -> None:
        keys = [key for item in items for key in _shelf_keys(item.shelf)]
        parts = [part for item in items for part in (item.id, item.due, item.data or "")]
        self._on_the_primary(self._put, keys, parts)

    def get(self, shelf: str, id: str) -> Item | None:
        return next(iter(self._items(self._get, shelf, id)[0]), None)

    def shelf(self, shelf: str, start: int, limit: int) -> tuple[list[Item], int]:
        items, count = self._items(self._shelf, shelf, start, start + max(limit, 1) - 1)
        return items[:limit], count

    def take_due(self, shelf: str, until: float, limit: int) -> list[Item]:
        return self._items(self._take_due, shelf, time.time(), until, limit)[0]

    def close(self) -> None:
        self._client.connection_pool.disconnect()
        for sentinel in self._sentinels():
            sentinel.close()

    def _items(self, script: Any, shelf: str, *arguments: object) -> tuple[list[Item], int]:
        rows, count = self._on_the_primary(script, _shelf_keys(shelf), arguments)
        items = [Item(shelf, id.decode(), float(due), data.decode()) for id, due, data in rows]
        return items, count

    def _note_service(self, due: bytes | None) -> None:
        self.is_served = float(due or 0) > time.time()

    def _sentinels(self) -> list[Any]:
        manager = getattr(self._client.connection_pool, "sentinel_manager", None)
        return list(manager.sentinels) if manager else []

    def _on_the_primary(self, script: Any, keys: Sequence[str], arguments: Sequence[Any]) -> Any:
        """Run a script. If the server has been demoted, a new connection finds the new primary."""
        pool = self._client.connection_pool
        with _failing_as_store():
            if time.monotonic() > self._next_look and self._sentinels():
                # A primary that was replaced while healthy takes writes for some seconds more.
                with suppress(redis.RedisError):
                    pool.get_master_address()
                self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            try:
                return script((*keys, _NO_KEY), arguments)
            except redis.ResponseError as error:
                if _DEMOTED not in str(error):
                    raise
            pool.disconnect(inuse_connections=False)
            return script((*keys, _NO_KEY), arguments)

    def _run(self, script: Any, session_id: str, *arguments: object) -> list[Any]:
        keys = (f"driftguard:head:{session_id}", f"driftguard:batches:{session_id}", _SERVICE)
        version, *reply = self._on_the_primary(script, keys, (VERSION, *arguments))
        check_version(int(version) if version.isdigit() else version.decode(errors="replace"))
        return list(reply)


def _shelf_keys(shelf: str) -> tuple[str, str]:
    return f"driftguard:v1:due:{shelf}", f"driftguard:v1:items:{shelf}"


_SERVICE = _shelf_keys(SERVICE_MARK.shelf)[0]


def _audit_key(session_id: str) -> str:
    return f"driftguard:audit:{session_id}"


@contextmanager
def _failing_as_store() -> Iterator[None]:
    try:
        yield
    except (redis.ConnectionError, redis.TimeoutError, OSError) as error:
        raise Unreachable(f"Redis: {error}") from error
    except redis.RedisError as error:
        raise StoreError(f"Redis: {error}") from error
