"""No object passes for empty, or for another value, because of how it prints."""

import array
import collections
import dataclasses
import datetime
import decimal
import enum
import io
import pathlib
import sqlite3
import threading
import types
import uuid
from xml.etree import ElementTree

import numpy as np
import pytest

from driftguard._extract.structure.leaves import leaves, leaves_and_fingerprint


class Terse:
    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return "<Terse>"


class Base:
    __slots__ = ("__text",)

    def __init__(self, text):
        self.__text = text


class Inherits(Base):
    __slots__ = ()


@dataclasses.dataclass
class Hidden:
    text: str = dataclasses.field(repr=False)


def row(text):
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    found = database.execute("select ? as note, 'other' as note", (text,)).fetchone()
    database.close()
    return found


def computed(text):
    return type("Computed", (), {"text": property(lambda self: text)})()


def middle(text):
    return ["filler"] * 1000 + [text] + ["filler"] * 1000


def need(name):
    return pytest.importorskip(name)


def requests_response(text):
    response = need("requests").Response()
    response.status_code, response._content = 200, text.encode()
    return response


READ = {
    "row": row,
    "element": lambda text: ElementTree.fromstring(f"<a><b/>{text}</a>"),
    "attribute": lambda text: ElementTree.Element("a", note=text),
    "repr": Terse,
    "inherited slots": Inherits,
    "dataclass": Hidden,
    "namespace": lambda text: types.SimpleNamespace(inner=Terse(text)),
    "deque": lambda text: collections.deque([Terse(text)]),
    "user list": lambda text: collections.UserList([Terse(text)]),
    "view": lambda text: {1: Terse(text)}.values(),
    "error": lambda text: ValueError(Terse(text)),
    "array": lambda text: np.array(middle(text)),
    "frame": lambda text: need("pandas").DataFrame({"note": middle(text)}),
    "column": lambda text: need("pandas").Series(middle(text)),
    "httpx": lambda text: need("httpx").Response(200, text=text),
    "requests": requests_response,
    "lxml": lambda text: need("lxml.etree").fromstring(f"<a><!-- c --><b>{text}</b></a>"),
}
UNREAD = {
    "stream": io.StringIO,
    "property": computed,
    "native": lambda text: threading.Lock(),
    "secret": lambda text: need("pydantic").SecretStr(text),
    "large": lambda text: collections.deque([0] * 100_001 + [text]),
}


def fingerprint(value):
    return leaves_and_fingerprint({"value": value}, "tool")[1]


@pytest.mark.parametrize("make", READ.values(), ids=READ)
def test_an_object_is_read_whatever_it_prints(make):
    found, whole = leaves(make("first"))
    assert whole
    assert "first" in [leaf.text for leaf in found]
    assert fingerprint(make("first")) == fingerprint(make("first")) != fingerprint(make("other"))


@pytest.mark.parametrize("make", UNREAD.values(), ids=UNREAD)
def test_what_cannot_be_read_says_so_and_is_only_itself(make):
    item = make("first")
    found, whole = leaves(item)
    assert not whole
    assert "first" not in [leaf.text for leaf in found]
    assert fingerprint(item) == fingerprint(item)
    # Each of these is freed at once, so the next one gets its address.
    assert len({fingerprint(make("first")) for _ in range(3)}) == 3


def test_a_large_array_that_changes_is_another_value():
    ids = np.arange(150_000)
    before = fingerprint(ids)
    ids[-5] = 0
    assert fingerprint(ids) != before
    assert not leaves(ids)[1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (b"\xff", b"\\xff"),
        (pathlib.PurePath("1"), 1),
        (Hidden("a"), {"text": "a"}),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (array.array("i", [1]), array.array("i", [2])),
        (lambda: 1, lambda: 2),
    ],
)
def test_values_that_read_alike_have_their_own_fingerprints(one, other):
    assert fingerprint(one) != fingerprint(other)


@pytest.mark.parametrize(
    "value",
    [
        datetime.datetime(2027, 1, 2, 3, 4),
        uuid.UUID(int=7),
        pathlib.Path("a/b"),
        decimal.Decimal("1.50"),
        enum.Enum("Colour", "RED").RED,
        np.int64(7),
    ],
)
def test_simple_values_are_plain_text(value):
    found, whole = leaves(value)
    assert ([leaf.text for leaf in found], whole) == ([str(value)], True)


def test_json_keeps_its_stored_fingerprint():
    assert (
        fingerprint({"b": [1, 2.5, 3.0, None, True], "a": "é" * 300, "c": {}}) == 34191107405627176
    )
    assert fingerprint("text") == 59731970767639050
