"""Messages and tool schemas, in the shapes that hosts give them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from driftguard._extract.shown import shown
from driftguard._extract.structure.leaves import leaves
from driftguard_core import ToolQuery

_OWN_PARTS = (None, "text", "input_text", "output_text")


def as_text(content: object) -> str:
    """A message's text, also from a list of parts."""
    found = leaves(content)[0]
    return "\n".join(leaf.text for leaf in found if leaf.key in ("", "text", "content"))


def own_words(content: object) -> str:
    """A message without the tool results and files that some APIs carry in its parts."""
    if isinstance(content, list | tuple):
        content = [
            part for part in content if not isinstance(part, dict) or part.get("type") in _OWN_PARTS
        ]
    return as_text(content)


def read_tools(schemas: Iterable[Any]) -> Iterator[ToolQuery]:
    """Tools from OpenAI, Anthropic or MCP schemas, as dictionaries or the SDKs' own objects."""
    if isinstance(schemas, str | Mapping) or not isinstance(schemas, Iterable):
        raise TypeError(f"tools must be a list of tool schemas, not {type(schemas).__name__}")
    for position, schema in enumerate(schemas):
        if hasattr(schema, "model_dump"):
            schema = schema.model_dump(by_alias=True, exclude_none=True)
        if isinstance(schema, Mapping) and isinstance(schema.get("function"), Mapping):
            schema = schema["function"]
        if not isinstance(schema, Mapping) or not isinstance(schema.get("name"), str):
            if isinstance(schema, Mapping) and schema.get("type") not in (None, "function"):
                continue  # A tool that the provider hosts, which has no name and never gets here.
            raise ValueError(
                f"tools[{position}] is not a schema with a name: {shown(repr(schema))}"
            )
        shape = schema.get("parameters") or schema.get("input_schema") or schema.get("inputSchema")
        hints = schema.get("annotations")
        yield ToolQuery(
            name=schema["name"],
            description=str(schema.get("description") or ""),
            parameters=shape if isinstance(shape, Mapping) else {},
            annotations=hints if isinstance(hints, Mapping) else {},
        )
