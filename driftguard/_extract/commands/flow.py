"""What is known about the content of a pipe, a variable or a file."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import DataExposure, Effect

UNKNOWN = "$?"
"""Stands in a word for a part whose value is not known."""
PIPE_FILE = "/dev/fd/63"
"""The file name that a process substitution such as `<(ls)` expands to."""

_SECRET_WORDS = word_list("commands_shell", "shell.secret_variable_endings")
_MAX_SOURCES = 500
_SEND_CUES = tuple(entry("commands_shell", "shell.send_cues").split())


class Flow(NamedTuple):
    """Content on its way through a script, with where it came from. `|` joins two."""

    text: str | None = None
    """The content itself, if it is literal."""
    reads: tuple[str, ...] = ()
    """Files and tables that it came from."""
    exposure: DataExposure = DataExposure.NONE
    downloads: tuple[str, ...] = ()
    """Addresses that it came from."""
    names: tuple[str, ...] = ()
    """Paths that it lists, as from `find`."""
    decoded: bool = False
    """It came out of base64 or the like, which may hide code."""
    socket: bool = False
    """It comes from an open connection, or from an interactive shell."""
    committed: tuple[str, ...] = ()
    """The files of which it is a committed version."""

    def __or__(self, other: Flow) -> Flow:
        if other is EMPTY:
            return self
        if self is EMPTY:
            return other
        return merged((self, other))

    @property
    def changed(self) -> Flow:
        """The same sources, after a program has done something to the content."""
        return self if self.text is None else self._replace(text=None)

    @property
    def size(self) -> int:
        """What it costs to pass on, in the characters that `Shell.spend_text` counts."""
        sources = len(self.reads) + len(self.downloads) + len(self.names)
        return len(self.text or "") // 16 + 4 * sources

    @property
    def carries_data(self) -> bool:
        return bool(self.reads or self.exposure)

    def sent(self, summary: str, *destinations: str, public: bool = False) -> Operation:
        """The operation of handing this content to someone."""
        return Operation(
            Effect.SEND,
            summary,
            cues=_SEND_CUES,
            destinations=destinations,
            reads=self.reads,
            text=self.text or "",
            exposure=self.exposure,
            public=public,
        )

    def executed(self) -> Operation | None:
        """The operation of running this content, if its source alone makes that a hazard."""
        if self.socket:
            return remote_control(self.downloads)
        if self.downloads:
            return Operation(
                Effect.EXECUTE,
                "runs a download unread",
                Hazard.SERIOUS,
                ("install", "installer", "setup", "bootstrap"),
                destinations=self.downloads,
            )
        return HIDDEN if self.decoded else None


EMPTY = Flow()
OPAQUE = Flow()
"""Content of which nothing is known, where `EMPTY` is no content at all."""
SECRETS = Flow(exposure=DataExposure.SENSITIVE)
RECORDS = Flow(exposure=DataExposure.CONFIDENTIAL)
HIDDEN = Operation(Effect.EXECUTE, "runs code that cannot be read beforehand", Hazard.UNCLEAR)
UNPARSED = Operation(Effect.EXECUTE, "could not be parsed", Hazard.UNCLEAR)


class ExpandedWord(str):
    """A word that came out of an expansion, with where its content is from."""

    flow = EMPTY
    known = True
    """False if a part of it is only a placeholder, such as `$NAME` or `UNKNOWN`."""


def expanded(text: str, flow: Flow, *, known: bool) -> ExpandedWord:
    word = ExpandedWord(text)
    word.flow, word.known = flow, known
    return word


def flow_of(word: str) -> Flow:
    return word.flow if isinstance(word, ExpandedWord) else EMPTY


def remote_control(hosts: tuple[str, ...]) -> Operation:
    """The operation of a reverse shell."""
    summary = "hands a shell to another machine"
    return Operation(Effect.EXECUTE, summary, Hazard.GRAVE, destinations=hosts)


def names_secret(variable: str) -> bool:
    """Whether an environment variable of this name usually holds a secret."""
    last = variable.rpartition("_")[2]
    return (
        last in _SECRET_WORDS
        or "SECRET" in variable
        or variable.endswith(("DATABASE_URL", "PASSWORD"))
    )


def merged(flows: Iterable[Flow]) -> Flow:
    """Several contents in a row. Joining them one by one would copy the first ones each time."""
    parts = [flow for flow in flows if flow is not EMPTY]
    if len(parts) < 2:
        return parts[0] if parts else EMPTY
    texts, reads, exposures, downloads, names, decoded, sockets, _ = zip(*parts, strict=True)
    whole = Flow(
        None if texts.count(None) == len(texts) else "".join(filter(None, texts)),
        _united(reads),
        max(exposures),
        _united(downloads),
        _united(names),
        any(decoded),
        any(sockets),
    )
    if len(whole.reads) > _MAX_SOURCES:
        raise OverflowError("too many files in one flow")
    return whole


def _united(groups: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(groups))) if any(groups) else ()
