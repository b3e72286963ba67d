"""Starts servers on loopback, and waits for what happens in other threads and processes."""

import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest


def until(look, seconds=60, ignoring=()):
    """What `look` gives, once that is anything. The errors in `ignoring` mean "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(ignoring):
            if found := look():
                return found
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class RedisServer:
    """A real redis-server in `folder`, with a `client`. Without one, the test is skipped."""

    def __init__(self, folder, *settings, password=None, sentinel=False):
        self._redis = pytest.importorskip("redis")
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = self._redis.Redis.from_url(self.url, password=password)
        self._folder, self._options = folder / str(self.port), ["--sentinel"] * sentinel
        lines = [f"port {self.port}", "bind 127.0.0.1", 'save ""', *settings]
        lines += [f"requirepass {password}"] if password else []
        self._folder.mkdir()
        (self._folder / "conf").write_text("\n".join(lines) + "\n")
        self.start()

    def start(self):
        line = ["redis-server", "./conf", *self._options]
        self.process = subprocess.Popen(line, cwd=self._folder, stdout=subprocess.DEVNULL)
        try:
            until(self.client.ping, ignoring=self._redis.RedisError)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.client.close()
