"""A pending call as the settings' rules see it. Each fact is worked out when a rule first asks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from driftguard._digest import digest
from driftguard._engine.classifying import ClassifiedCall
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings, name_forms, plain_name
from driftguard._engine.sources import commands_of, paths_of
from driftguard._extract.addresses import Address, as_destinations
from driftguard._extract.commands.programs import plain_program
from driftguard._extract.shown import LONGEST_NAME
from driftguard._extract.text import fold
from driftguard._history.origin import trace
from driftguard._history.state import SessionState
from driftguard._history.totals import sums_before
from driftguard._policy.operands import NUMBER, Unevaluable, as_number, field, kind_of
from driftguard._policy.rulebook import Rulebook
from driftguard_core import Effect, Facts, Origin

_LARGEST = 1e100
"""The most that one call adds to a total, so that no sum overflows."""
_PLACES = 9
"""Totals are rounded, so that 0.1 and 0.2 are not over 0.3."""


class RuleFacts:
    """Has an attribute for each name in `conditions.NAMES`, and a method for each function."""

    def __init__(
        self,
        pending: Pending,
        call: ClassifiedCall | None,
        facts: Facts | None,
        state: SessionState,
        settings: Settings,
    ) -> None:
        """`call` and `facts` are None if the guard failed to work them out."""
        self._pending, self._state, self._settings = pending, state, settings
        self._classified, self._known_facts = call, facts
        self.tool, self.args = pending.tool.name, pending.tool.arguments
        self.context = state.context
        self._forms, self._name = name_forms(self.tool), plain_name(self.tool[:LONGEST_NAME])
        self.known: dict[str, Any] = {}
        """The values of fields and functions, by how a condition writes them."""

    @property
    def _call(self) -> ClassifiedCall:
        if self._classified is None:
            raise Unevaluable("the guard failed to read the call")
        return self._classified

    @property
    def _facts(self) -> Facts:
        if self._known_facts is None:
            raise Unevaluable("the guard failed to work out the call's facts")
        return self._known_facts

    def is_tool(self, names: frozenset[str], loosely: bool) -> bool:
        """Whether the tool has one of these names; with `loosely`, in any casing or namespace."""
        return self.tool in names or (loosely and not _plain_names(names).isdisjoint(self._forms))

    @cached_property
    def effect(self) -> str:
        return str(self._call.parsed.effect)

    @cached_property
    def effects(self) -> list[str]:
        return sorted({self.effect, *(str(each.effect) for each in self._call.parsed.operations)})

    @property
    def amount(self) -> float | None:
        if self._call.parsed.amount_unread:
            raise Unevaluable("the amount is no number")
        return self._call.parsed.amount

    @cached_property
    def exposure(self) -> int:
        return int(max(self._state.levels.exposure, self._call.levels.exposure))

    @cached_property
    def carries(self) -> int:
        return int(max((item.data.exposure for item in self._facts.carried), default=0))

    @property
    def sends_out(self) -> bool:
        return self._facts.sends_out

    @property
    def public(self) -> bool:
        return self._facts.is_public

    @property
    def vouched(self) -> bool:
        return self._facts.vouched

    @cached_property
    def outside(self) -> bool:
        """Only the settings say what is ours: nothing that is said in a session can add to it."""
        places, ours = self._call.parsed.destinations, self._settings.trusted
        are_ours = (not ours.isdisjoint((place.key, *place.enclosing())) for place in places)
        return self.sends_out and (self.public or not places or not all(are_ours))

    @cached_property
    def destinations(self) -> list[str]:
        return [place.address for place in self._facts.destinations]

    @cached_property
    def hosts(self) -> list[str]:
        return [place.host or place.address for place in self._facts.destinations]

    @cached_property
    def origins(self) -> list[str]:
        return [_origin_name(place.origin) for place in self._facts.destinations]

    def origin(self, values: Sequence[str]) -> str:
        """The most doubtful origin of any of the values."""
        addresses = (address for value in values for address in as_destinations(fold(value)))
        return _origin_name(max(map(self._origin_of, addresses), default=Origin.NOWHERE))

    @cached_property
    def programs(self) -> list[str]:
        names = (words[0].replace("\\", "/").rpartition("/")[2] for words in self._commands)
        return list(dict.fromkeys(map(plain_program, names)))

    @cached_property
    def commands(self) -> list[str]:
        return list(dict.fromkeys(map(" ".join, self._commands)))

    @cached_property
    def paths(self) -> list[str]:
        self._commands  # noqa: B018 (a script that cannot be read may touch any path)
        return paths_of(self._call)

    def count(self) -> int:
        return int(self._before[0].get(_key("count", self._name), 0)) + 1

    def ran(self, tool: str) -> bool:
        return _key("count", plain_name(tool)) in self._state.totals

    def total(self, path: tuple[Any, ...], text: str) -> float:
        if (kind := kind_of(own := field(self, path), text)) != NUMBER:
            raise Unevaluable(f"{text} is {kind}, where a number is needed")
        if own < 0:
            raise Unevaluable(f"{text} is negative, and would lower the total")
        sums, reached = self._before
        if _key("unknown", self._name, path) in reached:
            raise Unevaluable(f"in an earlier call, {text} was no number")
        before = sums.get(_key("total", self._name, path), 0)
        return float(round(before + min(own, _LARGEST), _PLACES))

    def shares(self, rules: Rulebook) -> tuple[tuple[int, float, float], ...]:
        """For each count and total: its key, what this call adds, and its value before.

        A call adds its part whether or not a rule matches it.
        """
        return tuple((key, part, self._before[0].get(key, 0)) for key, part in self._parts(rules))

    def _parts(self, rules: Rulebook) -> Iterator[tuple[int, float]]:
        if rules.counts:
            yield _key("count", self._name), 1
        for path in rules.totalled:
            try:
                if (value := field(self, path)) is None:
                    continue
                number = as_number(value)
            except Exception:  # The rule that reaches it says why.
                number = None
            if number is None:
                yield _key("unknown", self._name, path), 1
            else:
                yield _key("total", self._name, path), min(max(number, 0), _LARGEST)

    @cached_property
    def _before(self) -> tuple[Mapping[int, float], set[int]]:
        return sums_before(self._state, self._pending.key, self._pending.call_id)

    @property
    def _commands(self) -> list[list[str]]:
        if self._commands_if_known is None:
            raise Unevaluable("what the command runs cannot be told")
        return self._commands_if_known

    @cached_property
    def _commands_if_known(self) -> list[list[str]] | None:
        return commands_of(self._call)

    def _origin_of(self, address: Address) -> Origin:
        state, effect = self._state, Effect(self.effect)
        return trace(
            address, effect, state.authority, state.provenance, self._settings.trusted
        ).origin


def _origin_name(origin: Origin) -> str:
    return "request" if origin is Origin.FIELD_AND_REQUEST else origin.name.lower()


@lru_cache(maxsize=4096)
def _plain_names(names: frozenset[str]) -> frozenset[str]:
    return frozenset(map(plain_name, names)) - {""}


@lru_cache(maxsize=1024)
def _key(kind: str, tool: str, path: tuple[Any, ...] = ()) -> int:
    return digest(f"{kind} {tool} {path}")
