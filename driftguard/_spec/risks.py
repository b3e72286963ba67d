"""Each state's risk, and whether it calls for enforcement, worked out once."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from driftguard._spec.errors import SpecError, check_count
from driftguard._spec.model import SpecModel
from driftguard_core import DONE, VIOLATION, State, risk_intervals
from driftguard_core._pctl_syntax import Probability, parse

DEFAULT_THRESHOLD = 0.5


class Entry(NamedTuple):
    risk: float
    fails: bool
    visits: int
    basis: Literal["data", "prior", "rule"]


class RiskTable:
    def __init__(
        self, model: SpecModel, threshold: float | None, horizon: int | None, upper_bound: bool
    ) -> None:
        spec, learned = model.spec, model._learned
        self._domain = spec._domain
        if threshold is not None:
            if isinstance(threshold, bool) or not isinstance(threshold, int | float):
                raise SpecError(f"threshold must be a number from 0 to 1, not {threshold!r}")
            if not 0 <= threshold <= 1:
                raise SpecError(f"threshold must be from 0 to 1, not {threshold!r}")
        if horizon is not None:
            check_count("horizon", horizon)
        limit = DEFAULT_THRESHOLD if threshold is None else threshold
        # With nothing known, a run is as likely to end unsafe as not, and may well be sure to.
        unknown = 1.0 if upper_bound else 0.5
        self._unknown = Entry(unknown, unknown >= limit, 0, "prior")
        fails = None
        if spec.property is None:
            within = "" if horizon is None else f" within {horizon} step{'s' * (horizon != 1)}"
            self._wording = f"{'up to ' * upper_bound}{{:.0%}} risk of an unsafe state{within}"
            if upper_bound:
                risks = np.array([high for _, high in risk_intervals(learned, horizon).values()])
            else:
                risks = learned.chain.reach("unsafe", horizon)
        elif horizon is not None or upper_bound:
            raise SpecError("horizon and upper_bound do not apply to a spec with its own property")
        else:
            risks, fails = self._check(model, spec.property, threshold)
        fails = risks >= limit if fails is None else fails
        # Data decides a row once it outweighs what the row starts from.
        least = spec.smoothing * np.count_nonzero(learned.chain.matrix, axis=1)
        self._entries = {}
        for i, (state, visits) in enumerate(zip(learned.states, learned.visits, strict=True)):
            leans = i > 1 and (self._domain.coarsen(state) or self._domain.prior(state))
            weight = self._domain.backoff_weight if leans else least[i]
            basis: Literal["data", "prior"] = "data" if visits and visits >= weight else "prior"
            self._entries[state] = Entry(float(risks[i]), bool(fails[i]), visits, basis)
        self._entries[VIOLATION] = Entry(1.0, True, 0, "rule")
        self._entries[DONE] = self._entries[DONE]._replace(basis="rule")

    def look_up(self, state: State) -> Entry:
        while state is not None:
            if (entry := self._entries.get(state)) is not None:
                return entry
            if self._domain.is_terminal(state):
                return self._entries[DONE]
            state = self._domain.coarsen(state)
        return self._unknown

    def danger(self, state: State, entry: Entry) -> str:
        """A noun phrase, with what the number rests on."""
        if state == VIOLATION:
            return "an unsafe state, by rule"
        steps = f"{entry.visits:,} learned step{'s' * (entry.visits != 1)}"
        rests_on = {
            "data": f"from data: {steps}",
            "prior": f"mostly from a prior: {steps}" if entry.visits else "from a prior: no data",
            "rule": "by rule",
        }
        return f"{self._wording.format(entry.risk)} ({rests_on[entry.basis]})"

    def _check(
        self, model: SpecModel, text: str, threshold: float | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        chain = model.chain
        formula = parse(text, chain.labels)
        quoted = " ".join(text.split()).replace("{", "{{").replace("}", "}}")
        self._wording = f"{{:.0%}} risk under {quoted}"
        if isinstance(formula, Probability) and formula.comparison == "=?":
            return chain.check(text), None
        if threshold is not None:
            raise SpecError("the spec's property has its own bound, so leave out threshold")
        self._unknown = self._unknown._replace(fails=True)
        fails = ~chain.check(text)
        if not isinstance(formula, Probability):
            return fails.astype(float), fails
        chance = chain.check(f"P=? {text[text.index('[') : text.rindex(']') + 1]}")
        return chance if formula.comparison in ("<", "<=") else 1 - chance, fails
