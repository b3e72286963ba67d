"""States made of predicates: bit i of a state is the truth of predicate i."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from driftguard._conditions import Test, advice, connectives
from driftguard._spec.domain import Domain
from driftguard._spec.errors import SpecError, check_count, check_known
from driftguard._spec.expressions import HalfObservation, NotObserved, parse, predicate
from driftguard_core import DONE, VIOLATION, State

_MAX_PREDICATES = 48
_RESERVED = ("unsafe", "done", "true", "false", "null")
_IDLE = -1


@dataclass(frozen=True, kw_only=True)
class TimedRule:
    """Each time `when` holds, `then` must hold at that step or one of the next `within`."""

    when: str
    then: str
    within: int


class _Clock(NamedTuple):
    """A timed rule as tests of the bits, and the three bits that show its progress."""

    when: Test
    then: Test
    within: int
    waiting: int
    late: int
    broken: int


class PredicateDomain(Domain):
    """The states of a spec that is given as predicates.

    The memory is the bits, then the age of each timed rule's oldest unanswered trigger.
    """

    def __init__(
        self,
        predicates: Mapping[str, Test | str],
        unsafe: str | None,
        rules: Mapping[str, TimedRule],
        *,
        never_reverts: Sequence[str],
        remembered: Sequence[str],
        excludes: Sequence[Sequence[str]],
        terminal: Sequence[str],
    ) -> None:
        self.bits: dict[str, int] = {}
        self._tests: list[tuple[str, int, Test]] = []
        for name, test in predicates.items():
            where = f"the predicate {check_name(name, 'a predicate')!r}"
            self._add(name, test if callable(test) else predicate(parse(test, where), where))
        self._clocks = [self._clock(name, rule) for name, rule in rules.items()]
        self._unsafe = (lambda _: False) if unsafe is None else self._condition(unsafe, "unsafe")
        self._broken = sum(clock.broken for clock in self._clocks)
        self._timed = sum(c.waiting | c.late | c.broken for c in self._clocks)
        self._remembered = self._mask(remembered, "remembered")
        self._sticky = self._mask(never_reverts, "never_reverts") | self._remembered
        self._terminal = self._mask(terminal, "terminal")
        self._excludes = [self._mask(group, "each group of excludes") for group in excludes]
        self._start = [0, *(_IDLE for _ in self._clocks)]

    def advance(self, memory: Any, observation: Any) -> tuple[Any, State]:
        bits, *ages = self.amend(memory, observation)
        bits &= ~self._timed
        for position, clock in enumerate(self._clocks):
            age = ages[position]
            if clock.then(bits):
                age = _IDLE
            elif age != _IDLE or clock.when(bits):
                age += 1
            if age >= clock.within:
                bits, age = bits | clock.broken, _IDLE
            elif age != _IDLE:
                bits |= clock.waiting | (clock.late if 2 * age >= clock.within else 0)
            ages[position] = age
        return [bits, *ages], VIOLATION if bits & self._broken or self._unsafe(bits) else bits

    def amend(self, memory: Any, observation: Any) -> Any:
        bits, *ages = memory or self._start
        kept, is_half = bits & self._remembered, isinstance(observation, HalfObservation)
        for name, bit, test in self._tests:
            if is_half:
                observation.was_read = False
            try:
                bits = bits | bit if test(observation) else bits & ~bit
            except NotObserved:
                pass
            except SpecError as error:
                raise SpecError(f"the predicate {name!r}: {error}{self._hint(name)}") from None
            except (LookupError, TypeError, AttributeError) as error:
                # A function has no other way to say that a result is not of its kind.
                if not (is_half and observation.sparse and observation.was_read):
                    raise SpecError(f"the predicate {name!r} raised {error!r}") from error
        return [bits | kept, *ages]

    def decode(self, state: Any) -> Mapping[str, bool]:
        return {name: bool(state & bit) for name, bit in self.bits.items()}

    def describe(self, memory: Any, state: State) -> str:
        holding = [name for name, bit in self.bits.items() if memory[0] & bit]
        return ", ".join(holding) or "no predicate holds"

    def can_reach(self, source: Any, target: Any) -> bool:
        return not (source & self._terminal or source & self._sticky & ~target)

    def prior(self, state: State) -> Mapping[State, float] | None:
        return {DONE: 1.0} if self.is_terminal(state) else None

    def is_valid(self, state: Any) -> bool:
        return all((state & group).bit_count() < 2 for group in self._excludes)

    def is_terminal(self, state: Any) -> bool:
        return bool(state & self._terminal)

    def _add(self, name: str, test: Test | None = None) -> int:
        if name in self.bits:
            raise SpecError(f"two predicates have the name {name!r}")
        if len(self.bits) == _MAX_PREDICATES:
            raise SpecError(
                f"the spec has more than the limit of {_MAX_PREDICATES} predicates (a timed rule "
                "makes three); split it into several specs"
            )
        bit = self.bits[name] = 1 << len(self.bits)
        if test:
            self._tests.append((name, bit, test))
        return bit

    def _condition(self, text: str, where: str) -> Test:
        """A function of the bits. Each atom that is not yet a predicate becomes one."""

        def atom(node: ast.expr) -> Test:
            name = ast.unparse(node)
            bit = self.bits.get(name) or self._add(name, predicate(node, where))
            return lambda bits: bits & bit

        return connectives(parse(text, where), atom)

    def _clock(self, name: str, rule: TimedRule) -> _Clock:
        where = f"rules.{check_name(name, 'a rule')}"
        if not isinstance(rule, TimedRule):
            raise SpecError(f"{where} must be a TimedRule, not {rule!r}")
        check_count(f"{where}.within", rule.within)
        return _Clock(
            self._condition(rule.when, f"{where}.when"),
            self._condition(rule.then, f"{where}.then"),
            rule.within,
            *(self._add(f"{name}_{phase}") for phase in ("waiting", "late", "broken")),
        )

    def _mask(self, names: Iterable[str], where: str) -> int:
        if not isinstance(names, list | tuple | set | frozenset):
            raise SpecError(
                f'{where} must be a list of predicates, as in ["a", "b"], not {names!r}'
            )
        check_known(names, self.bits, "predicate", where)
        return sum(self.bits[name] for name in set(names))

    def _hint(self, name: str) -> str:
        """A mistyped predicate in a condition is taken for a field."""
        hint = advice(name, self.bits.keys() - {name}, "predicates")
        return f" Or, of the predicates, {hint}" if name.isidentifier() and "?" in hint else ""


def check_name(name: object, kind: str) -> str:
    if not isinstance(name, str) or not name.isidentifier() or len(name) > 60:
        raise SpecError(
            f"the name of {kind} is up to 60 letters, digits and underscores, not {name!r}"
        )
    if name in _RESERVED:
        raise SpecError(f"{name!r} is reserved, so it cannot be the name of {kind}")
    return name
