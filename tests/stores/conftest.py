"""`place` is a store with the means to break and mend it. Tests that take it run on each kind."""

import os
import signal
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import pytest
from local_servers import RedisServer

import driftguard._storage.journal
from driftguard import Guard, PolicyConfig


class Place:
    url = None

    def __init__(self):
        self.guards = []

    def guard(self, config=None, **options):
        """Each is a worker of its own, with nothing in memory."""
        config = config or PolicyConfig(always_block={"wipe"})
        self.guards.append(Guard(config, store=self.url, **options))
        return self.guards[-1]

    def close(self):
        for guard in self.guards:
            guard.close()


class SQLitePlace(Place):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder / "store"
        self.path = self.folder / "guard.db"
        self.url = f"sqlite:///{self.path}"

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.path)) as db, db:
            return db.execute(query, values).fetchall()

    def content(self):
        tables = ("sessions", "snapshots", "batches", "audit")
        return [self.sql(f"SELECT * FROM driftguard_{table}") for table in tables]

    def raw(self):
        self.close()
        return b"".join(file.read_bytes() for file in self.folder.iterdir())

    def batches(self, name):
        query = "SELECT data FROM driftguard_batches WHERE id = ? ORDER BY number"
        return [data for (data,) in self.sql(query, name)]

    def set_last_batch(self, name, data):
        last = "(SELECT length FROM driftguard_sessions WHERE id = ?1)"
        query = f"UPDATE driftguard_batches SET data = ?2 WHERE id = ?1 AND number = {last}"
        self.sql(query, name, data)

    def drop_batches(self, name):
        self.sql("DELETE FROM driftguard_batches WHERE id = ?", name)

    def set_version(self, name, version):
        self.sql("UPDATE driftguard_sessions SET version = ? WHERE id = ?", version, name)

    def lose_sessions(self):
        for table in ("sessions", "snapshots", "batches"):
            self.sql(f"DELETE FROM driftguard_{table}")

    @contextmanager
    def unreachable(self):
        self.close()
        away = self.folder.rename(self.folder.with_name("away"))
        self.folder.touch()
        yield "File exists"
        with ExitStack() as held:  # Or a retry could make a new store between the two steps.
            for guard in self.guards:
                held.enter_context(guard._store._lock)
            self.folder.unlink()
            away.rename(self.folder)

    @contextmanager
    def locked(self):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as db:
            db.execute("BEGIN IMMEDIATE")
            yield "locked"

    @contextmanager
    def full(self):
        """No file of this process may grow, so the write-ahead log cannot."""
        resource = pytest.importorskip("resource")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
        try:
            yield "disk"
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


class RedisPlace(Place):
    def __init__(self, server):
        super().__init__()
        self.server, self.client, self.url = server, server.client, f"{server.url}/0"
        self.client.flushall()

    def content(self):
        read = {
            b"hash": self.client.hgetall,
            b"set": self.client.smembers,
            b"list": lambda key: self.client.lrange(key, 0, -1),
        }
        return {key: read[self.client.type(key)](key) for key in self.client.scan_iter()}

    def raw(self):
        return repr(self.content()).encode()

    def batches(self, name):
        return self.client.lrange(f"driftguard:batches:{name}", 0, -1)

    def set_last_batch(self, name, data):
        self.client.lset(f"driftguard:batches:{name}", -1, data)

    def drop_batches(self, name):
        self.client.delete(f"driftguard:batches:{name}")

    def set_version(self, name, version):
        self.client.hset(f"driftguard:head:{name}", "version", version)

    def lose_sessions(self):
        self.client.flushall()

    @contextmanager
    def unreachable(self):
        self.client.save()
        self.server.stop()
        try:
            yield "Connection"
        finally:
            self.server.start()

    @contextmanager
    def locked(self):
        os.kill(self.server.process.pid, signal.SIGSTOP)
        try:
            yield "Timeout"
        finally:
            os.kill(self.server.process.pid, signal.SIGCONT)

    @contextmanager
    def full(self):
        self.client.config_set("maxmemory", 1)
        try:
            yield "maxmemory"
        finally:
            self.client.config_set("maxmemory", 0)


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()


def _place(request, tmp_path):
    if request.param == "redis":
        place = RedisPlace(request.getfixturevalue("redis_server"))
    else:
        place = SQLitePlace(tmp_path) if request.param == "sqlite" else Place()
    yield place
    place.close()


place = pytest.fixture(_place, params=["sqlite", "redis"], name="place")
any_place = pytest.fixture(_place, params=["memory", "sqlite", "redis"], name="any_place")
sqlite_place = pytest.fixture(_place, params=["sqlite"], name="sqlite_place")


@pytest.fixture
def eager_compaction(monkeypatch):
    monkeypatch.setattr(driftguard._storage.journal, "_SMALLEST_TAIL", 0)
    monkeypatch.setattr(driftguard._storage.journal, "_LONGEST_COLD_TAIL", 1)
