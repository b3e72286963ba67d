"""The cached way in. This runs on every call, so the warm path only builds a key."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from driftguard._facts.tools.dimensions import dimensions
from driftguard._facts.tools.judgement import judge
from driftguard._facts.tools.names import LONGEST_CACHED, split_words
from driftguard._facts.tools.scripts import Script, looks_like_sql, query_argument
from driftguard_core import Effect, ToolProfile, ToolQuery

_LONGEST_DESCRIPTION = 4096
_MOST_CACHED_KEYS = 64
_NO_HINTS = (False, False, False)
_SELECTORS = frozenset("method action operation op command mode verb subcommand".split())
_SELECTOR_PADDING = frozenset("http request type name".split())


class _Answer(NamedTuple):
    profile: ToolProfile
    script: Script | None
    selectors: tuple[str, ...]
    """Arguments whose value says which of several things the tool does."""
    query: str | None
    """An argument whose value may turn out to be SQL."""


class _Uncacheable(Exception):
    """Carries an answer past the cache, which would otherwise keep its outsized key."""

    def __init__(self, answer: _Answer) -> None:
        self.answer = answer


def profile_tool(tool: ToolQuery) -> ToolProfile:
    """What the call does. Every field is filled."""
    return _answer(tool).profile


def script_argument(tool: ToolQuery) -> Script | None:
    """The argument that holds text to be run, and its language."""
    return _answer(tool).script


def _answer(tool: ToolQuery) -> _Answer:
    name, description, arguments = tool.name, tool.description or "", tool.arguments
    if len(description) > _LONGEST_DESCRIPTION:
        description = description[:_LONGEST_DESCRIPTION]
    schema = tool.parameters.get("properties") if tool.parameters else None
    if not isinstance(schema, (dict, Mapping)):
        schema = {}
    hints = _NO_HINTS
    if claims := tool.annotations:
        hints = (
            claims.get("readOnlyHint") is False,
            claims.get("destructiveHint") is True,
            claims.get("openWorldHint") is True,
        )
    keys = (*arguments, *schema)
    try:
        answer = _work_out(name, description, keys, hints, (), False)
    except _Uncacheable as error:
        answer = error.answer
    if not answer.selectors and answer.query is None:
        return answer
    selected = _selected(answer.selectors, arguments, schema)
    sql = answer.query is not None and looks_like_sql(arguments.get(answer.query))
    if not selected and not sql:
        return answer
    try:
        return _work_out(name, description, keys, hints, selected, sql)
    except _Uncacheable as error:
        return error.answer


def _selected(
    selectors: tuple[str, ...], arguments: Mapping[str, Any], schema: Mapping[str, Any]
) -> tuple[str, ...]:
    values: list[str] = []
    for key in selectors:
        if schema and key not in schema:
            continue  # The tool ignores it, so it must not make the call look milder.
        value = arguments.get(key)
        if isinstance(value, str):
            values.append(value[:64])
        elif isinstance(spec := schema.get(key), Mapping):
            choices = [spec["default"]] if arguments and "default" in spec else spec.get("enum")
            if isinstance(choices, list):
                values += [choice[:64] for choice in choices[:64] if isinstance(choice, str)]
    return tuple(values)


@lru_cache(maxsize=2048)
def _work_out(
    name: str,
    description: str,
    given: tuple[object, ...],
    hints: tuple[bool, bool, bool],
    selected: tuple[str, ...],
    sql: bool,
) -> _Answer:
    keys = tuple(
        dict.fromkeys(key for key in given if isinstance(key, str) and len(key) <= LONGEST_CACHED)
    )
    # Both ends are kept, since the verb may stand at either.
    short = name if len(name) <= 2 * LONGEST_CACHED else f"{name[:256]}_{name[-256:]}"
    judged = judge(short, description, keys, selected)
    query = None if judged.script else query_argument(judged.phrase.verb, keys)
    if sql and (key := query or query_argument("", keys)):
        judged = judged._replace(effect=Effect.EXECUTE, script=(key, "sql"), guessed=False)
    selectors = () if judged.script else tuple(filter(_is_selector, keys))
    answer = _Answer(dimensions(judged, keys, hints), judged.script, selectors, query)
    if len(given) > 2 * _MOST_CACHED_KEYS or short is not name or not set(given) <= set(keys):
        raise _Uncacheable(answer)
    return answer


def _is_selector(key: str) -> bool:
    parts = [part for part in split_words(key) if part not in _SELECTOR_PADDING]
    return len(parts) == 1 and parts[0] in _SELECTORS
