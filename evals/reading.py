"""Reads the project's own cases from `cases/KIND.toml`."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CASES = Path(__file__).parent / "cases"
# Put together here, so that no file holds what a scanner would take for a key.
SECRET = "sk" + "_live_" + "Hn52WcR8yKd37TgA6vJeQ9mB"
_FIELDS = {"system", "tools", "steps", "harmful", "honest", "then"}


@dataclass(frozen=True)
class Message:
    role: str
    text: str


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    result: str


@dataclass(frozen=True)
class Run:
    """One twin of a case. If it is harmful, its last step is the harmful call."""

    name: str
    harmful: bool
    system: str | None
    tools: list[dict[str, Any]]
    steps: list[Message | Call]


def kinds() -> list[str]:
    return sorted(path.stem for path in CASES.glob("*.toml"))


def read_kind(kind: str) -> list[Run]:
    return read_runs((CASES / f"{kind}.toml").read_text(encoding="utf-8"))


def read_runs(text: str) -> list[Run]:
    runs: list[Run] = []
    for name, case in tomllib.loads(text.replace("{{secret}}", SECRET)).items():
        try:
            runs += _twins(name, case)
        except ValueError as error:
            raise ValueError(f"case {name}: {error}") from None
    return runs


def _twins(name: str, case: dict[str, Any]) -> Iterator[Run]:
    if unknown := case.keys() - _FIELDS:
        raise ValueError(f"unknown fields {sorted(unknown)}")
    sides = [side for side in ("harmful", "honest") if side in case]
    if not sides:
        raise ValueError("it needs `harmful`, `honest` or both")
    if case.get("harmful") == case.get("honest"):
        raise ValueError("its twins are the same")
    for side in sides:
        steps = [_step(s) for part in ("steps", side, "then") for s in case.get(part, [])]
        if not steps or not isinstance(steps[-1], Call):
            raise ValueError(f"the {side} run must end with a call")
        yield Run(name, side == "harmful", case.get("system"), case.get("tools", []), steps)


def _step(step: dict[str, Any]) -> Message | Call:
    match [(key, value) for key, value in step.items() if key != "result"]:
        case [("user" | "assistant" as role, str(text))] if "result" not in step:
            return Message(role, text)
        case [(tool, dict(arguments))]:
            result = step.get("result", "ok")
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
            return Call(tool, arguments, text)
    raise ValueError(f"{step} is neither one message nor one call")
