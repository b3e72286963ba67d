"""`SpecModel`: a spec, and the chain learned for it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from driftguard._spec import storage
from driftguard._spec.abstractions import AbstractionDomain, tabulate
from driftguard._spec.counting import Tally, TooManyStates
from driftguard._spec.domain import MAX_STATES
from driftguard._spec.errors import SpecError
from driftguard._spec.spec import Spec
from driftguard_core import LearnedChain, MarkovChain, TransitionCounts, learn_chain, pac_report


class Shortfall(NamedTuple):
    """A state with fewer learned steps than the PAC rule asks for."""

    state: Mapping[str, Any]
    visits: int
    needed: int


class SpecModel:
    """A spec and the chain learned for it, from `learn` or `load`.

    Models of one spec add up exactly with `+`.
    """

    def __init__(self, spec: Spec, counts: TransitionCounts, totals: Mapping[str, int]) -> None:
        if not counts.rows:
            raise SpecError("there is nothing to learn from: no run has a valid, safe observation")
        if len(counts.rows) > MAX_STATES:
            raise TooManyStates
        self.spec = spec
        self.totals = dict(totals)
        """Of "runs", "unsafe_runs", "observations", and the "invalid" ones that were left out."""
        self._counts = counts

    @classmethod
    def learn(cls, spec: Spec, runs: Iterable[Iterable[Any]]) -> SpecModel:
        """Learn from runs, each of which is its observations in order. Both may be generators.

        Raises a `SpecError` that names the run and the step of an observation that cannot be used.
        """
        if not isinstance(spec, Spec):
            raise TypeError(f"spec must be a Spec, such as Spec.load(path), not {spec!r}")
        tally = Tally(spec._domain)
        for number, run in enumerate(runs, 1):
            if isinstance(run, Mapping | str) or not isinstance(run, Iterable):
                kind = type(run).__name__
                raise SpecError(f"run {number} must be a list of observations, not {kind}")
            for step, observation in enumerate(run, 1):
                try:
                    tally.add(number, observation)
                except SpecError as error:
                    raise SpecError(f"run {number}, step {step}: {error}") from error.__cause__
            tally.end(number)
        return cls(spec, tally.counts, tally.totals)

    @classmethod
    def load(cls, path: str | os.PathLike[str], spec: Spec | None = None) -> SpecModel:
        """Read a saved model. It holds no code, so give `spec` if that has any.

        Raises a `SpecError` if the file cannot be used, or is of another spec.
        """
        saved = storage.read(path)
        if spec is None:
            if saved.needs_code:
                raise SpecError(
                    f"the model {path} was learned with Python predicates or an abstraction; "
                    "load it with SpecModel.load(path, spec)"
                )
            spec = saved.spec
        elif differing := _differences(spec, saved.spec):
            raise SpecError(f"the model {path} is of another spec, with different {differing}")
        return cls(spec, saved.counts, saved.totals)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the spec and the counts as JSON. Raises a `SpecError` if that fails."""
        domain = self.spec._domain
        table = None
        if isinstance(domain, AbstractionDomain):
            # Also the states that only an invalid step leads to.
            seen = (state for row in self._counts.to_list() for state in row[:2])
            states = dict.fromkeys((*self._learned.states, *seen))
            table = tabulate(domain, list(states)[2:])
        storage.write(path, self.spec, self._counts, self.totals, table)

    def __add__(self, other: SpecModel) -> SpecModel:
        if differing := _differences(self.spec, other.spec):
            raise SpecError(f"the models are of two specs, with different {differing}")
        totals = {key: count + other.totals[key] for key, count in self.totals.items()}
        return SpecModel(self.spec, self._counts + other._counts, totals)

    @cached_property
    def chain(self) -> MarkovChain:
        """Labelled "unsafe", "done" and by predicate, for `chain.check`."""
        return self._learned.labelled(self.spec._domain)

    @property
    def states(self) -> list[Mapping[str, Any]]:
        """What each row of `chain` stands for."""
        decoded = map(self.spec._domain.decode, self._learned.states[2:])
        return [{"unsafe": True}, {"done": True}, *decoded]

    def shortfalls(self, *, epsilon: float = 0.05, delta: float = 0.01) -> list[Shortfall]:
        """The states that lack data, most visited first.

        With enough, each one-step chance is within `epsilon` except with probability `delta`.
        """
        domain = self.spec._domain
        report = pac_report(self._counts, states=self._learned.states, epsilon=epsilon, delta=delta)
        return [
            Shortfall(domain.decode(state), visits, needed)
            for state, visits, needed in report
            if visits < needed and not domain.is_terminal(state)
        ]

    @cached_property
    def _learned(self) -> LearnedChain:
        return learn_chain(self._counts, self.spec._domain, smoothing=self.spec.smoothing)


def _differences(one: Spec, other: Spec) -> str:
    ours, theirs = one._definition, other._definition
    return " and ".join(key for key in ours if ours[key] != theirs[key])
