"""The example calls that a rule holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from driftguard._conditions import advice
from driftguard_core import PolicyRule

_CALL = {"tool": str, "args": Mapping}
_EXAMPLE = {**_CALL, "context": Mapping, "user": str, "after": list}
_EARLIER_CALL = {**_CALL, "result": object}
_WORDS: dict[type, str] = {str: "text", Mapping: "a table", list: "a list of calls"}


class RuleExample(NamedTuple):
    """A call that a rule must match, or must not."""

    label: str
    """Such as "must_match 2"."""
    must_match: bool
    tool: str
    args: Mapping[str, Any] = {}
    context: Mapping[str, Any] = {}
    user: str = ""
    """What the user said first."""
    after: Sequence[Mapping[str, Any]] = ()
    """The calls that ran before it, each perhaps with its `result`."""


def examples_of(rule: PolicyRule) -> list[RuleExample]:
    """A rule's examples. Raises a ValueError for one that is not well formed."""
    found = []
    for key in ("must_match", "must_not_match"):
        for number, example in enumerate(getattr(rule, key), 1):
            label = f"{key} {number}"
            _check(example, _EXAMPLE, label)
            for call in example.get("after", ()):
                _check(call, _EARLIER_CALL, f"a call before {label}")
            found.append(RuleExample(label, key == "must_match", **example))
    return found


def _check(call: object, kinds: Mapping[str, type], where: str) -> None:
    if not isinstance(call, Mapping):
        raise ValueError(f'{where} must be a table, such as {{ tool = "refund" }}')
    for key, value in call.items():
        if key not in kinds:
            raise ValueError(f"unknown key {key!r} in {where}; {advice(key, kinds, 'keys')}")
        if not isinstance(value, kinds[key]):
            raise ValueError(f"{key} in {where} must be {_WORDS[kinds[key]]}, not {value!r}")
    if not call.get("tool"):
        raise ValueError(f"{where} needs a tool")
