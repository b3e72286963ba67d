"""Works out a tool's profile. This runs on every call, so the answers are cached."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from driftguard._extract.tools.dimensions import Hints, dimensions
from driftguard._extract.tools.hosts import holds_steps
from driftguard._extract.tools.inference import infer_effect
from driftguard._extract.tools.names import LONGEST_CACHED
from driftguard._extract.tools.roles import Role, argument_role, is_selector
from driftguard._extract.tools.schema import json_object, properties
from driftguard._extract.tools.script_argument import (
    ScriptArgument,
    looks_like_sql,
    may_hold_script,
    query_argument,
)
from driftguard_core import Effect, ToolProfile, ToolQuery

_LONGEST_DESCRIPTION = 4096
_MOST_KEYS = 128
_LONGEST_KEY = 128
_LONGEST_KEYS = 4096
_NO_HINTS = Hints()


class _Answer(NamedTuple):
    """A profile, with the arguments whose values could still change it."""

    profile: ToolProfile
    selectors: tuple[str, ...]
    """Arguments whose value says which of several things the tool does."""
    query: str | None
    """An argument whose value may turn out to be SQL."""


def profile_tool(tool: ToolQuery) -> ToolProfile:
    """A call's effect and levels, and which arguments hold its destinations or its script."""
    name, description, arguments = tool.name, tool.description or "", tool.arguments
    if len(description) > _LONGEST_DESCRIPTION:
        description = description[:_LONGEST_DESCRIPTION]
    schema = properties(tool)
    if len(arguments) == 1 and (inner := _inner_selectors(*arguments.values())):
        arguments, schema = {**inner, **arguments}, schema and {**inner, **schema}
    hints = _NO_HINTS
    if claims := tool.annotations:
        hints = Hints(
            writes=claims.get("readOnlyHint") is False,
            destroys=claims.get("destructiveHint") is True,
            open_world=claims.get("openWorldHint") is True,
        )
    keys = (*schema, *arguments)
    try:
        outsized = len(keys) > _MOST_KEYS or len("".join(keys)) > _LONGEST_KEYS
    except TypeError:
        outsized = True
    if outsized:
        keys = _telling_keys(keys)
    if len(name) > 2 * LONGEST_CACHED:  # The verb may stand at either end.
        name = f"{name[:LONGEST_CACHED]}_{name[-LONGEST_CACHED:]}"

    if name == "update_plan" and holds_steps(arguments, schema):
        # The same tool as another agent's to-do list, under a name that billing tools use too.
        name, keys = "write_todos", tuple(k for k in keys if k not in ("plan", "explanation"))

    answer = _work_out(name, description, keys, hints, (), None)
    if not answer.selectors and answer.query is None:
        return answer.profile
    selected = _selected(answer.selectors, arguments, schema)
    sql = answer.query if answer.query and looks_like_sql(arguments.get(answer.query)) else None
    if selected or sql:
        answer = _work_out(name, description, keys, hints, selected, sql)
    return answer.profile


def _inner_selectors(value: object) -> dict[str, str]:
    """The selectors inside a lone argument that is an object, or the JSON text of one."""
    if type(value) is str:
        value = json_object(value)
    if type(value) is not dict:
        return {}
    texts = {key: text for key, text in value.items() if type(key) is str and type(text) is str}
    return {key: text for key, text in texts.items() if is_selector(key[:_LONGEST_KEY])}


def _telling_keys(keys: tuple[object, ...]) -> tuple[str, ...]:
    """Few enough names to cache, chosen so that padding cannot hide a recipient or a command."""
    names = [key for key in keys if isinstance(key, str) and len(key) <= _LONGEST_KEY]
    ranked = sorted(dict.fromkeys(names), key=_rank)
    return tuple(ranked[:_MOST_KEYS])


def _rank(key: str) -> tuple[bool, int]:
    telling = argument_role(key) is Role.DESTINATION or may_hold_script(key) or is_selector(key)
    return not telling, len(key)


def _selected(
    selectors: tuple[str, ...], arguments: Mapping[str, Any], schema: Mapping[str, Any]
) -> tuple[str, ...]:
    """The selectors' values. With no arguments at all, every value that the schema offers."""
    values: list[str] = []
    for key in selectors:
        if schema and key not in schema:
            continue  # The tool ignores it, so it must not make the call look milder.
        value = arguments.get(key)
        if isinstance(value, str):
            values.append(value[:64])
        elif isinstance(spec := schema.get(key), Mapping):
            choices = [spec.get("default")] if arguments else spec.get("enum")
            if isinstance(choices, list):
                values += [choice[:64] for choice in choices[:64] if isinstance(choice, str)]
    return tuple(values)


@lru_cache(maxsize=1024)
def _work_out(
    name: str,
    description: str,
    given: tuple[str, ...],
    hints: Hints,
    selected: tuple[str, ...],
    sql: str | None,
) -> _Answer:
    """The cached part. `sql` names an argument whose value was found to be SQL."""
    keys = tuple(key for key in dict.fromkeys(given) if len(key) <= _LONGEST_KEY)
    inferred = infer_effect(name, description, keys, selected)
    if sql:
        script = ScriptArgument(sql, "sql")
        inferred = inferred._replace(effect=Effect.EXECUTE, script=script, guessed=False)
    profile = dimensions(inferred, keys, hints)
    if inferred.script:
        return _Answer(_with_script(profile, inferred.script), (), None)
    selectors = tuple(filter(is_selector, keys))
    return _Answer(profile, selectors, query_argument(inferred.phrase.verb, keys))


def _with_script(profile: ToolProfile, script: ScriptArgument) -> ToolProfile:
    key, language = script
    if language == "shell":
        return replace(profile, shell=key)
    if language == "sql":
        return replace(profile, sql=key)
    return replace(profile, code=key, language=None if language == "code" else language)
