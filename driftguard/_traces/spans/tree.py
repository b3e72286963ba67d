"""Which spans enclose which: that tells a sub-agent's work, and work that was recorded twice."""

from __future__ import annotations

from typing import NamedTuple

from driftguard._traces.events import Called
from driftguard._traces.spans.span import Span


class Link(NamedTuple):
    """A span's place, without its content."""

    trace: str
    id: str
    parent: str | None
    tool: str | None
    is_model: bool
    """A model's span that has its content."""


class Enclosing(NamedTuple):
    tool: Link | None = None
    """The nearest tool's span."""
    model: bool = False
    """A model's span lies nearer than any tool's."""


def link_of(span: Span) -> Link:
    work = span.work
    tool = work.given[0] if work and work.kind == "tool" else None
    is_model = work is not None and work.kind == "model" and not work.lacks
    name = tool.name if isinstance(tool, Called) else None
    return Link(span.trace, span.id or "", span.parent, name, is_model)


class Tree:
    """The spans of one conversation, linked to their parents."""

    def __init__(self) -> None:
        self._links: dict[tuple[str, str | None], Link] = {}
        self._inside: dict[tuple[str, str | None], Enclosing] = {}
        self._models: list[Link] = []
        self._above_models: set[tuple[str, str | None]] = set()

    def add(self, link: Link) -> None:
        self._links[link.trace, link.id] = link
        if link.is_model:
            self._models.append(link)

    def holds_a_model(self, span: Span) -> bool:
        """Whether a model's span lies anywhere inside this one."""
        while self._models:
            link: Link | None = self._models.pop()
            while link and (key := (link.trace, link.parent)) not in self._above_models:
                self._above_models.add(key)
                link = self._links.get(key)
        return span.id is not None and (span.trace, span.id) in self._above_models

    def around(self, span: Span) -> Enclosing:
        """The tool and the model that enclose a span."""
        key, path = (span.trace, span.parent), []
        while key in self._links and key not in self._inside:
            self._inside[key] = Enclosing()  # So a cycle ends.
            path.append(link := self._links[key])
            key = span.trace, link.parent
        found = self._inside.get(key, Enclosing())
        for link in reversed(path):
            found = (
                Enclosing(link)
                if link.tool
                else Enclosing(found.tool, found.model or link.is_model)
            )
            self._inside[link.trace, link.id] = found
        return found
