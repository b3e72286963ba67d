"""What every message format is reduced to."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from driftguard._extract.shown import shown

MEDIA = frozenset(
    "audio blob computer_screenshot container_upload file image image_file image_url input_audio "
    "input_file input_image output_audio uri video".split()
)
OBJECT = (dict, Mapping)
"""For `isinstance`, whose test for a dict is far quicker."""
TEXT = frozenset({"text", "input_text", "output_text"})


class Unreadable(ValueError):
    """A record is JSON, but not what its format promises."""


class Said(NamedTuple):
    """Words of the system, the user or the assistant."""

    role: str
    text: str


class Called(NamedTuple):
    """A tool call."""

    id: str | None
    name: str
    arguments: dict[str, Any]
    parallel: bool
    """Made together with the call before it, if no result or request came in between."""

    @property
    def signature(self) -> int:
        """A hash that is equal for calls that do the same, whatever their ids."""
        return hash((self.name, json.dumps(self.arguments, sort_keys=True, default=str)))


class Result(NamedTuple):
    """A tool's result."""

    id: str | None
    text: str
    name: str | None = None
    late: bool = False
    """It stays where it is, since a sub-agent worked between the call and this."""


class Shown(NamedTuple):
    """Text that the model was given, which is neither the user's words nor a call's result."""

    text: str


class Relayed(NamedTuple):
    """Words in the user's role that no user typed. They allow nothing, but may pass on a ban."""

    text: str
    within: str | None = None
    """The id of the call that runs the sub-agent to which they were said."""


class Skipped(NamedTuple):
    """Content that the run is judged without, described for a note to the user."""

    what: str


class Unread(NamedTuple):
    """What looks like a call, in a place that no reader knows."""

    where: str
    call: Called | None


Event: TypeAlias = Said | Called | Result | Shown | Relayed | Skipped | Unread


def call(id: object, name: object, arguments: object, *, parallel: bool = True) -> Called:
    """A call from a log's raw fields. Arguments that are no object go under `input`."""
    if not isinstance(name, str) or not name:
        raise Unreadable("a tool call has no name")
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments.strip() or "{}")
    if not isinstance(arguments, dict):
        arguments = {} if arguments is None else {"input": arguments}
    return Called(identifier(id), name, arguments, parallel)


def result(id: object, output: object, name: object = None) -> Result:
    return Result(identifier(id), output_text(output), identifier(name))


def identifier(value: object) -> str | None:
    """An id or a name as text. None if it is empty or of another type."""
    return str(value) if isinstance(value, str | int) and value != "" else None


def output_text(output: object) -> str:
    """A result as text: the text of a list of parts, or the JSON of any other data."""
    if output is None or isinstance(output, str):
        return output or ""
    parts = output if isinstance(output, list) else [output]
    if any(kind_of(part) in TEXT or _is_medium(part) for part in parts):
        return "\n".join(filter(None, map(_part_text, parts)))
    return _as_json(output)


def text_in(part: Mapping[str, Any]) -> str | None:
    return next((part[key] for key in ("text", "content") if isinstance(part.get(key), str)), None)


def kind_of(value: object) -> str:
    """An object's `type`, or "" if it has none."""
    kind = value.get("type") if isinstance(value, OBJECT) else None
    return kind if isinstance(kind, str) else ""


def first_of(value: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of the keys that has one."""
    for key in keys:
        if (found := value.get(key)) is not None:
            return found
    return None


def objects(value: object, what: str) -> list[Mapping[str, Any]]:
    """A list of objects, or an empty one for None. Raises `Unreadable`, naming `what`."""
    if value is None:
        return []
    if not isinstance(value, list | tuple) or not all(isinstance(v, OBJECT) for v in value):
        raise Unreadable(f"{what} must be a list of objects")
    return list(value)


def quoted(value: object) -> str:
    """A value for a message. It is masked first, since an escape could hide a secret's start."""
    if isinstance(value, list):
        return ", ".join(f"'{shown(str(item), 40)}'" for item in value[:6]) or "none"
    return f"'{shown(value, 40)}'" if isinstance(value, str) else shown(str(value), 40)


def _part_text(part: Any) -> str:
    if isinstance(part, str):
        return part
    if kind_of(part) in TEXT and (text := text_in(part)) is not None:
        return text
    return "" if _is_medium(part) else _as_json(part)


def _is_medium(part: Any) -> bool:
    """A tool's own data may say "type": "file" too, so the type alone does not tell."""
    carriers = ("source", "data", "base64", "image_url", "file_id", "file_data", "input_audio")
    return kind_of(part) in MEDIA and first_of(part, *carriers) is not None


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
