"""Calls plugins so that one's failure is reported and silences no other."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import pluggy

from driftguard._extract.shown import shown
from driftguard_core import Content, DataExposure, Evidence, Finding, InterventionAction, Reading
from driftguard_core._hookdata import Basis

_LONGEST_CLAUSE = 300


def describe_error(where: str, error: BaseException) -> str:
    try:
        message = shown(str(error), _LONGEST_CLAUSE)
    except Exception:
        message = "(its message cannot be read)"
    return f"{where} raised {type(error).__name__}: {message}"


def answers(
    hook: pluggy.HookCaller,
    faults: list[str],
    check: Callable[[Any], Any] | None = None,
    /,
    **given: object,
) -> Iterator[Any]:
    """Each plugin's answer in turn, as `check` returns it. Errors are added to `faults`."""
    plugins = hook.get_hookimpls()
    if plugins and (plugins[-1].wrapper or plugins[-1].hookwrapper):  # Only pluggy can run those.
        try:
            found = hook(**given)
            for answer in [found] if hook.spec and hook.spec.opts["firstresult"] else found:
                if answer is not None:
                    yield check(answer) if check else answer
            return
        except Exception as error:
            faults.append(describe_error(f"a plugin's {hook.name}", error))
            plugins = [p for p in plugins if not (p.wrapper or p.hookwrapper)]
    for plugin in reversed(plugins):
        try:
            answer = plugin.function(*map(given.__getitem__, plugin.argnames))
            if answer is None:
                continue
            answer = check(answer) if check else answer
        except Exception as error:
            name = plugin.plugin_name.partition("#")[0]
            faults.append(describe_error(f"{hook.name} of the plugin {name!r}", error))
        else:
            yield answer


def inspect(
    hooks: Any,
    faults: list[str],
    text: str,
    source: Literal["result", "arguments"],
    tool: str,
) -> list[Finding]:
    content = Content(text=text, source=source, tool_name=tool)
    groups = answers(hooks.driftguard_inspect_content, faults, _findings, content=content)
    return [finding for group in groups for finding in group]


def expect(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def checked_reading(reading: Reading) -> Reading:
    """An outside monitor's answer, made fit to be stored and shown."""
    expect(Reading, reading)
    if reading.probability is not None and not 0 <= reading.probability <= 1:
        raise ValueError(f"the probability {reading.probability!r} is outside 0..1")
    if reading.basis not in get_args(Basis):
        raise ValueError(f"unknown basis {reading.basis!r}")
    expect(str, reading.reflection)
    expect(int, reading.reflections)
    evidence = tuple(
        Evidence(
            text=shown(e.text, _LONGEST_CLAUSE),
            source_step=None if e.source_step is None else int(e.source_step),
        )
        for e in map(partial(expect, Evidence), reading.evidence)
    )
    return replace(
        reading,
        probability=None if reading.probability is None else float(reading.probability),
        score=None if reading.score is None else json_copy(float(reading.score)),
        action=None if reading.action is None else InterventionAction(reading.action),
        at_most=InterventionAction(reading.at_most),
        evidence=evidence,
        memory=json_copy(reading.memory),
    )


def json_copy(data: Any) -> Any:
    """As a store would give it back, so that a monitor behaves the same with one and without."""
    return None if data is None else json.loads(json.dumps(data, allow_nan=False))


def _findings(group: Any) -> list[Finding]:
    findings = [expect(Finding, finding) for finding in group]
    for position, finding in enumerate(findings):
        if isinstance(finding.values, str) or not all(isinstance(v, str) for v in finding.values):
            raise TypeError("a Finding's values must be a tuple of strings")
        kind, exposure = expect(str, finding.kind), DataExposure(finding.exposure)
        if exposure is not finding.exposure or len(kind) > 80 or not kind.isprintable():
            findings[position] = replace(finding, kind=shown(kind), exposure=exposure)
    return findings
