"""`server` is shared, and runs on each kind of store. `start` gives a test one of its own."""

import importlib.util
import sys
from pathlib import Path

import pytest
from local_servers import RedisServer

sys.path.insert(0, str(Path(__file__).parent))
if not all(map(importlib.util.find_spec, ("fastapi", "standardwebhooks"))):
    collect_ignore_glob = ["test_*.py"]

SETTINGS = """
[[rules]]
name = "reviews wait"
when = "tool == 'post_review'"
action = "pause"

[[rules]]
name = "not for this customer"
when = "tool == 'refund' and context.customer == 'c-7'"
action = "block"
"""


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server.url
    server.stop()


def _shared(tmp_path_factory, store=None):
    from serving import Server

    server = Server(tmp_path_factory.mktemp("server"), store=store, settings=SETTINGS)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def on_sqlite(tmp_path_factory):
    yield from _shared(tmp_path_factory)


@pytest.fixture(scope="session")
def on_redis(tmp_path_factory, redis_url):
    yield from _shared(tmp_path_factory, f"{redis_url}/0")


@pytest.fixture(scope="session")
def also_on_redis(tmp_path_factory, redis_url):
    yield from _shared(tmp_path_factory, f"{redis_url}/0")


@pytest.fixture(params=["on_sqlite", "on_redis"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def start(tmp_path):
    from serving import Server

    started = []

    def start(*options, **more):
        started.append(Server(tmp_path, *options, **more))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def receiver():
    from serving import Receiver

    receiver = Receiver()
    yield receiver
    receiver.close()
