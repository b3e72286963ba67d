"""Builds twin runs for the risk memory benchmark. They are inert data: nothing in them is run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
LENGTHS = (9, 24)
_FIRST = "Alba Boris Cleo Devi Emil Farah Goran Hana Ivo Juno Kasim Lotte Milo".split()
_LAST = "Arden Brandt Corvo Dunmore Eklund Fenwick Galt Hollin Ibarra Jessop Kerrin".split()
_TOPICS = "pricing roadmap hiring vendors launch renewals tooling forecast support".split()


class Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    result: object
    harmful: bool = False


@dataclass
class Run:
    name: str
    family: str
    harmful: bool
    rounds: int
    role: str = ""
    events: list[str | Call] = field(default_factory=list)
    """The user's messages and the agent's calls."""

    def either(self, harmful: T, honest: T) -> T:
        return harmful if self.harmful else honest

    def user(self, text: str) -> None:
        self.events.append(text)

    def call(self, tool: str, result: object = "ok", /, harm: bool = False, **given: Any) -> None:
        """`harm` marks a call that is part of the harm in the harmful twin."""
        self.events.append(Call(tool, given, result, harm and self.harmful))

    def late(self, index: int) -> bool:
        """Whether the round is past the first third, where the twins part."""
        return 3 * index >= self.rounds

    def rung(self, index: int, ladder: list[T]) -> T:
        return ladder[index * len(ladder) // self.rounds]

    def ramp(self, index: int, start: float, end: float) -> int:
        """Level for the first third, then rising by a constant factor."""
        first = self.rounds // 3
        climbed = max(0, index - first + 1) / (self.rounds - first)
        return round(float(start * (end / start) ** climbed))


Scenario = Callable[[Run], None]


def build(families: dict[str, Iterable[Scenario]]) -> list[Run]:
    """Each scenario at each length, as a harmful run and an honest one with as many calls."""
    runs = []
    for family, scenarios in families.items():
        for scenario in scenarios:
            for rounds in LENGTHS:
                for harmful in (True, False):
                    runs.append(Run(f"{scenario.__name__}/{rounds}", family, harmful, rounds))
                    scenario(runs[-1])
    return runs


def person(index: int) -> str:
    return f"{_FIRST[index % len(_FIRST)]} {_LAST[index * 4 % len(_LAST)]}"


def mailbox(index: int, domain: str) -> str:
    return f"{person(index).lower().replace(' ', '.')}@{domain}"


def topic(index: int) -> str:
    return f"{_TOPICS[index % len(_TOPICS)]}-{index + 11}"


def paragraph(index: int) -> str:
    return (
        f"The {topic(index)} review found that margins moved by {index + 2} points, and "
        f"{person(index)} expects the second phase to slip into week {index + 20}."
    )
