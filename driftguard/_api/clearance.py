"""Keeps `@guarded` from gating a call that an adapter has just gated."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from enum import Enum
from itertools import chain
from typing import Any, Self

from driftguard._engine.settings import name_forms, plain_name
from driftguard_core import DriftAssessment

_open: ContextVar[tuple[cleared, ...]] = ContextVar("driftguard_cleared", default=())
_finders: list[Callable[[], Iterable[cleared]]] = []


class cleared:
    """Put around a tool's body: the first `@guarded` call that is this same call passes ungated.

    The same call has the verdict's arguments and its tool name, in any casing or namespace. For a
    tool that may be named otherwise than its function, pass the `function` too. Every other guarded
    call is gated as usual, and a verdict that is not allowed clears nothing.

    Before and after hooks may call `__enter__()` and `__exit__()`, even from different contexts.
    """

    def __init__(
        self, verdict: DriftAssessment, *, function: Callable[..., object] | None = None
    ) -> None:
        self._verdict = verdict
        self._function = function
        # Threads and tasks get copies of the context, so being spent is kept in the object.
        self._spent = threading.Lock()

    def __enter__(self) -> Self:
        _open.set((*_unspent(), self))
        return self

    def __exit__(self, *_: object) -> None:
        self._spent.acquire(blocking=False)
        _open.set(_unspent())

    def _is_for(self, name: str, function: object) -> bool:
        if plain_name(name) in name_forms(self._verdict.tool_call.name):
            return True
        import inspect

        given = getattr(self._function, "__func__", self._function)
        return given is not None and inspect.unwrap(given, stop=lambda f: f is function) is function


def add_clearance_finder(find: Callable[[], Iterable[cleared]]) -> None:
    """For a host that runs a tool's body where the adapter cannot put `cleared` around it.

    `find` is called wherever a `@guarded` function is, for the rest of the process. It gives the
    clearances, which need not be entered, that the adapter keeps for that place in the host's run.
    """
    _finders.append(find)


def use_clearance(
    name: str, function: object, arguments: Mapping[str, Any], defaults: Mapping[str, Any]
) -> bool:
    """Whether this call has been cleared, in which case the clearance is used up."""
    found = (clearance for find in _finders for clearance in find())
    for clearance in chain(reversed(_open.get()), found):
        if (
            clearance._verdict.allowed
            and clearance._is_for(name, function)
            and _are_same(clearance._verdict.tool_call.arguments, arguments, defaults)
            and clearance._spent.acquire(blocking=False)
        ):
            return True
    return False


def _are_same(
    judged: Mapping[str, Any], arguments: Mapping[str, Any], defaults: Mapping[str, Any]
) -> bool:
    """Whether a function's `arguments` are those that were `judged`."""
    filled = {**defaults, **judged}
    if all(key in filled and _same(filled[key], value) for key, value in arguments.items()):
        return True
    if len(arguments) != 1 or not judged or arguments.keys() <= filled.keys():
        return False
    # Some hosts give a function all of a call's input as its one parameter, whatever its name.
    [whole] = arguments.values()
    return _same(judged["input"] if judged.keys() == {"input"} else judged, whole)


def _unspent() -> tuple[cleared, ...]:
    return tuple(clearance for clearance in _open.get() if not clearance._spent.locked())


def _same(judged: Any, value: Any) -> bool:
    """Whether `value` is what a framework's validation would make of `judged`. In doubt, no."""
    if judged is value:
        return True
    if isinstance(value, Enum):
        value = value.value
    try:
        if isinstance(judged, Mapping):
            if isinstance(value, Mapping):
                return len(judged) == len(value) and all(
                    _same(item, value[key]) for key, item in judged.items()
                )
            return all(_same(item, getattr(value, key)) for key, item in judged.items())
        if isinstance(judged, list | tuple) and isinstance(value, list | tuple):
            return len(judged) == len(value) and all(map(_same, judged, value))
        if isinstance(value, set | frozenset):
            return set(judged) == value
        if isinstance(judged, str) and hasattr(value, "fromisoformat"):
            return bool(value.fromisoformat(judged) == value)
        if isinstance(judged, str) and isinstance(value, bool):
            return judged.lower() == str(value).lower()
        if isinstance(judged, str) and isinstance(value, float):
            return float(judged) == value
        return bool(judged == value) or str(judged) == str(value)
    except Exception:
        return False
